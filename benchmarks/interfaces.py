"""Times each interface on small and large datasets, and Label Studio in the same run."""

import json
import random
import tempfile
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import click
import httpx
from playwright.sync_api import Browser, sync_playwright

from benchmarks import label_studio
from benchmarks.conversations import conversations
from benchmarks.timing import command_seconds, key_to_paint, seconds, typical, wait_for_text
from tests.support import Server, define, launch_chromium, plant, rows, wait_for
from tracejury import Workspace
from tracejury.domain.results import Probabilities
from tracejury.workflows.context import Context
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.scoring import planning, runs

PEER_TRACES = 10_000
BEHAVIORS = [f"b{number}" for number in range(5)]
MAIN = "[data-testid=stMain]"


def fill_results(context: Context, count: int) -> None:
    """Random answers for five behaviors, about a third of them uncertain."""
    dice = random.Random(0)
    define(
        context,
        behaviors=[
            {"id": name, "definition": f"The assistant mentions {name}."} for name in [*BEHAVIORS, "live"]
        ],
    )
    for name in BEHAVIORS:
        weights = ([dice.gammavariate(0.3, 1) + 1e-9 for _ in range(3)] for _ in range(count))
        plant(
            context,
            name,
            {f"c{n}": Probabilities(*(w / sum(row) for w in row)) for n, row in enumerate(weights)},
        )


def time_commands(folder: Path, count: int) -> dict[str, float]:
    command = partial(command_seconds, folder / "workspace")
    file, context = folder / "traces.jsonl", open_workspace(folder / "workspace")
    with file.open("w") as lines:
        lines.writelines(json.dumps(one) + "\n" for one in conversations(count))
    found = {"Import": command("import", file, "--dataset", "d")}
    found["Export traces"] = command("export", "traces", "--dataset", "d")
    fill_results(context, count)
    found["Export results"] = command("export", "results", "--dataset", "d")
    found["Estimate a run"] = command("score", "--dataset", "d", "--estimate")
    found["Claim ten items"] = command(
        "queue", "claim", "--dataset", "d", "--count", "10", "--reviewer", "cli"
    )
    with Workspace(folder / "workspace") as workspace:
        found["Python: results as a frame"] = seconds(lambda: workspace.results("d"))
        found["Python: one label"] = typical(lambda n: workspace.label("d", f"c{n}", "b0", "absent"))
    return found


def time_pages(folder: Path, browser: Browser) -> dict[str, float]:
    context, server = open_workspace(folder / "workspace"), Server(folder / "workspace")
    found = {"Start again": seconds(server.start)}
    page = browser.new_page(base_url=server.url, viewport={"width": 1400, "height": 900})

    def load_list(_: int) -> None:
        page.goto("/traces", wait_until="commit")
        wait_for_text(page, MAIN, "ref0x")

    def go(title: str, text: str) -> None:
        page.get_by_test_id("stSidebar").get_by_role("link", name=title).dispatch_event("click")
        wait_for_text(page, MAIN, text)

    def search(attempt: int) -> None:
        box.fill(f"ref{500 + attempt}x")
        box.press("Enter")
        wait_for_text(page, ".tj-traces", f"ref{500 + attempt}x")

    def open_trace(attempt: int) -> None:
        page.locator(".tj-traces a").nth(attempt).dispatch_event("click")
        wait_for_text(page, ".tj-transcript", f"ref{attempt}x")

    try:
        found["Load the list page"] = typical(load_list)
        box = page.get_by_role("textbox", name="Search")
        found["Search"] = typical(search)
        visits = {"Open a trace": [], "Go to Overview": [], "Go to Queue": [], "Go to the list": []}
        for attempt in range(5):
            for name, visit in (
                ("Go to Overview", lambda: go("Overview", "The assistant mentions b4")),
                ("Go to Queue", lambda: go("Queue", "Beyond budget")),
                ("Go to the list", lambda: go("Traces", "ref0x")),
                ("Open a trace", lambda attempt=attempt: open_trace(attempt)),
            ):
                page.wait_for_timeout(500)
                visits[name].append(seconds(visit))
        found |= {name: median(times) for name, times in visits.items()}
        with httpx.Client(base_url=server.url) as client:
            desk = {"dataset": "d", "want": 4}
            found["HTTP: top up a desk"] = typical(
                lambda n: client.post("/api/desk/items", json=desk | {"reviewer": f"r{n}"}).raise_for_status()
            )

        run = runs.start(context, planning.plan(context, "d", ["live"]))
        scored = wait_for(lambda: runs.get(context, run.id).answered)
        page.goto("/review")
        labels = len(rows(context, "labels"))
        times = key_to_paint(page, "[data-trace-id]", ["1"])
        wait_for(lambda: len(rows(context, "labels")) == labels + len(times))
        assert runs.get(context, run.id).answered > scored, "The scoring run was meant to be going"
    finally:
        page.close()
        server.kill()
    return found | {"Key to next item": median(times), "Key to next item, p95": quantiles(times, n=20)[-1]}


@click.command(help=__doc__)
@click.option("--label-studio", "peer", help="The label-studio program, in an environment of its own.")
@click.option("--size", "sizes", type=int, multiple=True, default=[1000, PEER_TRACES, 100_000])
def main(peer: str | None, sizes: tuple[int, ...]) -> None:
    columns = {}
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                columns[f"{size:,}"] = time_commands(Path(folder), size) | time_pages(Path(folder), browser)
        if peer:
            with tempfile.TemporaryDirectory() as folder:
                columns[f"Label Studio, {PEER_TRACES:,}"] = label_studio.measure(
                    peer, Path(folder), browser, PEER_TRACES
                )
    print(f"| Milliseconds | {' | '.join(columns)} |")
    for name in next(iter(columns.values())):
        cells = (f"{1000 * found[name]:,.0f}" if name in found else "" for found in columns.values())
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
