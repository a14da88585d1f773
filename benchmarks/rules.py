"""Exact rules against the labels of the three tau-bench tasks, and their speed through a whole run."""

import json
import subprocess
import tempfile
from contextlib import closing
from functools import partial
from itertools import cycle, islice

import click

from benchmarks.conversations import conversations
from benchmarks.tasks import Task, shared_tasks
from benchmarks.timing import seconds
from tests.starters import with_real_calls
from tests.support import TRACEJURY, add, define, rows, run
from tracejury.formats.dialects.openai_chat import write_trace
from tracejury.workflows.context import Context
from tracejury.workflows.opening import open_workspace

TASKS = {
    "agent_hands_off": {"tool_called": "transfer_to_human_agents"},
    "tool_call_fails": {"tool_failed": "*"},
    "agent_repeats_failing_call": {"tool_failed": "*", "times": 2},
}
OTHERS = {"repeats": {"call_repeated": "*"}, "pattern": {"text_matches": r"gift_card_\d{7}|\bref7\d+x"}}


def records_of(task: Task) -> list[dict]:
    return [write_trace(with_real_calls(trace)) for trace in task.traces]


def define_rules(context: Context, rules: dict[str, dict], prefix: str = "") -> None:
    behaviors = [{"id": prefix + name, "definition": name, "rule": rule} for name, rule in rules.items()]
    define(context, behaviors=behaviors)


def accuracy(task: Task) -> None:
    truth = {trace.id: label for trace, label in zip(task.traces, task.labels, strict=True)}
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        add(context, *records_of(task))
        define_rules(context, {task.id: TASKS[task.id]})
        run(context, "local")
        right = sum(truth[row["trace_id"]] == row["verdict"] for row in rows(context, "results"))
    print(f"{task.id}: {right} of {len(truth)} match")


def speed(title: str, records: list[dict]) -> None:
    """Planning, reading, applying and storing are all timed. So is Python's start, for the command."""
    size = sum(len(json.dumps(record)) for record in records) / len(records) / 1000
    print(f"Traces a second, on {len(records):,} {title} of {size:.1f} kB")
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        add(context, *records)
        define_rules(context, TASKS | OTHERS)
        for name in TASKS | OTHERS:
            taken = seconds(partial(run, context, "local", singles=[name]))
            print(f"  {name}: {len(records) / taken:,.0f}")
        define_rules(context, TASKS, prefix="again_")
        command = [*TRACEJURY, "--workspace", folder, "score", "--dataset", "d"]
        taken = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        print(f"  the three tasks at once, by the command: {len(records) / taken:,.0f}")


@click.command()
@click.option("--traces", "count", default=20_000)
def main(count: int) -> None:
    tasks = [task for task in shared_tasks("behaviors") if task.id in TASKS]
    for task in tasks:
        accuracy(task)
    copies = islice(cycle([record["messages"] for task in tasks for record in records_of(task)]), count)
    speed("tau-bench traces", [{"id": f"t{n}", "messages": one} for n, one in enumerate(copies)])
    speed("conversations", list(conversations(count)))


if __name__ == "__main__":
    main()
