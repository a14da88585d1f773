"""Exact rules against the labels of the three tau-bench tasks, and their speed through a whole run."""

import json
import subprocess
import tempfile
from collections import Counter
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import click

from benchmarks.conversations import conversations
from benchmarks.timing import seconds
from tests.starters import with_real_calls
from tests.support import SHARED, TRACEJURY, add, define, rows, run
from tracejury.domain.traces import Message
from tracejury.workflows.context import Context
from tracejury.workflows.opening import open_workspace

TASKS = {
    "agent_hands_off": {"tool_called": "transfer_to_human_agents"},
    "tool_call_fails": {"tool_failed": "*"},
    "agent_repeats_failing_call": {"tool_failed": "*", "times": 2},
}
OTHERS = {"repeats": {"call_repeated": "*"}, "pattern": {"text_matches": r"gift_card_\d{7}|\bref7\d+x"}}


def as_record(item: dict) -> dict:
    messages = [
        with_real_calls(Message(one["role"], one["content"])) for one in (*item["input"], item["output"])
    ]
    return {
        "id": item["id"],
        "messages": [
            {"role": one.role, "content": one.text, "tool_calls": [call._asdict() for call in one.tool_calls]}
            for one in messages
        ],
    }


def define_rules(context: Context, rules: dict[str, dict], prefix: str = "") -> None:
    behaviors = [{"id": prefix + name, "definition": name, "rule": rule} for name, rule in rules.items()]
    define(context, behaviors=behaviors)


def accuracy(items: list[dict]) -> None:
    for task, rule in TASKS.items():
        truth = {item["id"]: item["label"] for item in items if item["task"] == task}
        with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
            add(context, *(as_record(item) for item in items if item["id"] in truth))
            define_rules(context, {task: rule})
            run(context, "local")
            pairs = Counter((truth[row["trace_id"]], row["verdict"]) for row in rows(context, "results"))
        right = sum(count for (label, verdict), count in pairs.items() if label == verdict)
        print(f"{task}: {right} of {len(truth)} match; (label, verdict): {dict(pairs)}")


def speed(title: str, records: list[dict]) -> None:
    """Planning, reading, applying and storing are all timed. So is Python's start, for the command."""
    size = sum(len(json.dumps(record)) for record in records) / len(records) / 1000
    print(f"Traces a second, on {len(records):,} {title} of {size:.1f} kB")
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        add(context, *records)
        define_rules(context, TASKS | OTHERS)
        for name in TASKS | OTHERS:
            taken = seconds(partial(run, context, "local", behaviors=[name]))
            print(f"  {name}: {len(records) / taken:,.0f}")
        define_rules(context, TASKS, prefix="again_")
        command = [*TRACEJURY, "--workspace", folder, "score", "--dataset", "d"]
        taken = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        print(f"  the three tasks at once, by the command: {len(records) / taken:,.0f}")


@click.command()
@click.option("--data", type=Path, default=SHARED / "data" / "behaviors.jsonl")
@click.option("--traces", "count", default=20_000)
def main(data: Path, count: int) -> None:
    items = [json.loads(line) for line in data.read_text(encoding="utf-8").splitlines()]
    items = [item for item in items if item["task"] in TASKS]
    accuracy(items)
    copies = islice(cycle([as_record(item) for item in items]), count)
    speed("tau-bench traces", [record | {"id": f"t{number}"} for number, record in enumerate(copies)])
    speed("conversations", list(conversations(count)))


if __name__ == "__main__":
    main()
