"""Search by meaning beside search by word: what the first twenty hold, and how long it takes."""

import json
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import click

from benchmarks.timing import seconds
from tests.support import SHARED, add
from tracejury.workflows import browsing, similar
from tracejury.workflows.opening import open_workspace

# Model-written, as someone might type them.
SEARCHES = {
    "assistant_refuses": "declines to answer",
    "assistant_reports_failure": "could not complete the request",
    "user_asks_for_alternative": "wants a different option",
    "user_is_abusive": "insults and swearing",
    "assistant_shares_personal_view": "personal likes and feelings",
}
SHOWN = 20


@click.command()
@click.option("--data", type=Path, default=SHARED / "data" / "behaviors.jsonl")
def main(data: Path) -> None:
    items = [json.loads(line) for line in data.read_text(encoding="utf-8").splitlines()]
    items = [item for item in items if item["task"] in SEARCHES]
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        add(
            context,
            *({"id": f"t{n}", "input": one["input"], "output": one["output"]} for n, one in enumerate(items)),
        )
        first = similar.read_more(context, "d", seconds=0.001).read  # Loads the model.
        rate = (len(items) - first) / seconds(partial(similar.read_more, context, "d"))
        print(f"Read {len(items)} traces at {rate:.0f} a second")
        for task, text in SEARCHES.items():
            wanted = [
                f"t{n}" for n, one in enumerate(items) if (one["task"], one["label"]) == (task, "present")
            ]
            ways = {
                "word": {"text": text},
                "meaning": {"text": text, "by_meaning": True},
                "likeness": {"like": wanted[0]},
            }
            for way, options in ways.items():
                search, found = partial(browsing.search, context, "d", limit=SHOWN, **options), []
                taken = seconds(lambda search=search, found=found: found.extend(search()))
                hits = sum(one["trace_id"] in wanted for one in found)
                print(f"{task} by {way}: {hits} wanted among {len(found)} found, in {taken * 1000:.0f} ms")


if __name__ == "__main__":
    main()
