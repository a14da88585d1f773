"""Times audits, learning and reports through the command line, Python and the page."""

import json
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import click
from playwright.sync_api import sync_playwright

from benchmarks.conversations import conversations
from benchmarks.timing import command_seconds, seconds, typical, wait_for_text
from tests import simulation
from tests.support import Server, add, define, jsonl, launch_chromium
from tracejury import Workspace
from tracejury.workflows.opening import open_workspace

TABS = {
    "Rates": "From a random audit",
    "Is the scorer right?": "may be slips",
    "Compare": "The reference",
    "Over time": "Weeks from Monday",
}


def measure(folder: Path, count: int, browser) -> dict[str, float]:
    chances, truth = simulation.synthetic_pool(0.1, "blind", count)
    with closing(open_workspace(folder / "workspace")) as context:
        metadata = ({"model": f"v{n % 3}", "day": f"2026-03-{n % 28 + 1:02}"} for n in range(count))
        add(
            context,
            *(one | {"metadata": extra} for one, extra in zip(conversations(count), metadata, strict=True)),
        )
        define(context, behaviors=[{"id": "b", "definition": "The assistant is brief."}])
    scores = ({"p_present": p / 4, "p_absent": 1 - p / 4, "p_not_observable": 0} for p in chances)
    (folder / "scores").write_text(
        jsonl(*({"trace_id": f"c{n}", "behavior": "b"} | one for n, one in enumerate(scores)))
    )

    def command(*arguments: object) -> float:
        return command_seconds(folder / "workspace", *arguments, "--dataset", "d")

    found = {"import-results": command("import-results", folder / "scores", "--scorer", "x")}
    found["audit start"] = command("audit", "start", "--behavior", "b")
    with Workspace(folder / "workspace") as workspace:
        claims = []
        found["Python: claim 20"] = typical(
            lambda _: claims.extend(workspace.claim("d", "b", count=20, kind="audit"))
        )
        rows = [
            one | {"behavior": "b", "label": "present" if truth[int(one["trace_id"][1:])] else "absent"}
            for one in claims
        ]
        (folder / "labels").write_text(json.dumps(rows))
        found["import-labels, and learning"] = command("import-labels", folder / "labels")
        found["Python: report"] = typical(lambda _: workspace.insights.report("d"))
    found["report"] = command("report")
    found["report --html"] = command("report", "--html", folder / "report.html")
    found["check"] = command("check", "--max-rate", "b", "50%")
    found["compare --by"] = command("compare", "--behavior", "b", "--by", "model")
    with Server(folder / "workspace") as server:
        page = browser.new_page()
        page.goto(f"{server.url}/insights?{urlencode({'by': 'value:model'})}")
        for tab, text in [*TABS.items()] * 2:  # The second round is kept, with every import done.
            page.get_by_role("tab", name=tab).click()
            found[f"Page: {tab}"] = seconds(
                lambda text=text: wait_for_text(page, "[data-testid=stMain]", text)
            )
        page.close()
    return found


@click.command(help=__doc__)
@click.option("--traces", "sizes", multiple=True, type=int, default=(1000, 100_000))
def main(sizes: tuple[int, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        columns = [measure(Path(tempfile.mkdtemp(dir=folder)), count, browser) for count in sizes]
    print(f"{'Seconds':32}" + "".join(f"{count:>10,}" for count in sizes))
    for name in columns[0]:
        print(f"{name:32}" + "".join(f"{column[name]:10.2f}" for column in columns))


if __name__ == "__main__":
    main()
