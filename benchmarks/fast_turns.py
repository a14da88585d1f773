"""Real turns of customer service, and the six behaviors that fast runs are measured on."""

import json

from benchmarks.tasks import Task, shared_tasks, wide_tasks
from tests.support import SHARED
from tracejury.domain.traces import Message, Trace


def behaviors() -> list[Task]:
    """Those with true labels on turns of the same corpus. They were fixed before any was scored."""
    wide = [task for task in wide_tasks("sentence") if task.source == "sgd"]
    return [*wide, *(task for task in shared_tasks("behaviors") if task.id == "assistant_reports_failure")]


def turns() -> list[Trace]:
    """Each user's message with its reply, and the reply before it as context. No turn is judged twice."""
    return [
        Trace(f"{dialogue.id}-{end}", dialogue.messages[max(0, end - 3) : end])
        for dialogue in _dialogues()
        for end in range(2, len(dialogue.messages) + 1, 2)
    ]


def stretches() -> list[Trace]:
    """Every run of consecutive turns. They overlap, which is the only way to get 100,000 real traces."""
    return [
        Trace(f"{dialogue.id}-{start}-{end}", dialogue.messages[start:end])
        for dialogue in _dialogues()
        for end in range(2, len(dialogue.messages) + 1, 2)
        for start in range(0, end, 2)
    ]


def _dialogues() -> list[Trace]:
    rows = map(json.loads, (SHARED / "data" / "topics_services.jsonl").read_bytes().splitlines())
    return [
        Trace(row["id"], tuple(Message(m["role"], m["content"]) for m in row["messages"])) for row in rows
    ]
