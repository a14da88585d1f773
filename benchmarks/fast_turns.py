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
    found = []
    for line in (SHARED / "data" / "topics_services.jsonl").read_bytes().splitlines():
        dialogue = json.loads(line)
        messages = [Message(message["role"], message["content"]) for message in dialogue["messages"]]
        for end in range(2, len(messages) + 1, 2):
            found.append(Trace(f"{dialogue['id']}-{end}", tuple(messages[max(0, end - 3) : end])))
    return found
