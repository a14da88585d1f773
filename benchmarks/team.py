"""Twenty reviewers label through a real server, while another process imports and the model scores.

    python -m benchmarks.team [--traces 100000] [--reviewers 20] [--pace 1]

They go on while the workspace is backed up, and while the imported dataset is deleted.
"""

import argparse
import json
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles

from benchmarks.conversations import conversations
from benchmarks.timing import CACHED, command, seconds
from tests import team
from tests.support import UNOBSERVED, Server, add, define, plant, rows, wait_for
from tracejury.domain.users import User
from tracejury.store import traces
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.scoring import planning, runs

QUEUED = 10_000
BEHAVIORS = [
    {"id": "fix", "definition": "The customer accepts the fix."},
    {"id": "apology", "definition": "The assistant apologises."},
]


def prepare(context):
    """A long queue to label, from results that are made up. The model scores the other behavior."""
    add(context, *conversations(QUEUED))
    define(context, behaviors=BEHAVIORS)
    plant(context, "fix", {f"c{number}": UNOBSERVED for number in range(QUEUED)})
    with context.database.write() as db:
        traces.set_review_policy(db, replace(context.dataset("d"), review_budget=QUEUED))


def measure(context, server, options, title, action):
    before = {row["id"] for row in rows(context, "labels", history=True)}
    with team.labeling(
        context, server, "d", reviewers=options.reviewers, seconds_an_item=options.pace
    ) as tally:
        wait_for(lambda: len(tally.confirmed) >= options.reviewers or tally.errors)
        took = seconds(action)
    stored = {row["id"] for row in rows(context, "labels", history=True)} - before
    assert stored >= tally.confirmed.keys(), "A confirmed label was lost."
    waits = tally.label_times
    figures = (median(waits), quantiles(waits, n=20)[-1], max(waits), max(tally.top_up_times))
    cells = [title, f"{took:.1f} s", len(waits), len(stored), len(tally.errors)]
    print("|", " | ".join([*map(str, cells), *(f"{one * 1000:,.0f} ms" for one in figures)]), "|", flush=True)
    return tally.errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=100_000)
    parser.add_argument("--reviewers", type=int, default=20)
    parser.add_argument("--pace", type=float, default=1, help="A reviewer's seconds for an item.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, file = Path(scratch, "workspace"), Path(scratch, "traces.jsonl")
        with file.open("w") as lines:
            lines.writelines(json.dumps(one) + "\n" for one in conversations(options.traces, seed=1))
        with closing(open_workspace(folder, User("lead"))) as context:
            prepare(context)
            with Server(folder, env=CACHED) as server:
                print("| During | Took | Sent | Stored | Errors | Median | 95% | Worst | Worst top-up |")
                print("|---" * 9 + "|")
                errors = measure(context, server, options, "Nothing", lambda: time.sleep(10))
                run = runs.start(context, planning.plan(context, "d", ["apology"]))
                scored = wait_for(lambda: runs.get(context, run.id).answered, 600)
                for title, arguments in {
                    f"Scoring, and importing {options.traces:,} traces": ("import", file, "--dataset", "big"),
                    "Scoring, and a backup": ("backup",),
                    "Scoring, and deleting those traces": ("delete-dataset", "big", "--yes"),
                }.items():
                    errors += measure(
                        context, server, options, title, lambda line=arguments: command(folder, *line)
                    )
                run = runs.get(context, run.id)
                print(
                    f"\nThe model scored {run.answered - scored:,} traces meanwhile; its run is {run.state}."
                )
                print(
                    *errors[:10],
                    server.log.read_text().partition("URL:")[2].partition("\n")[2].strip(),
                    sep="\n",
                )


if __name__ == "__main__":
    main()
