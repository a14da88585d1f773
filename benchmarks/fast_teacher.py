"""The real local teacher's answers that a fast run is held against. They are kept, so it can be resumed."""

import json
import os
import random
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.fast_turns import behaviors, turns
from benchmarks.tasks import local_scorer
from tracejury.scorers import Request


def cpu_seconds() -> float:
    """Of this process, with its children, living and ended."""
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)])


def sample(count: int) -> list[Request]:
    """Random turns, each with all six behaviors, as a full run would take them."""
    traces, questions = turns(), tuple(task.behavior().question() for task in behaviors())
    random.Random(777).shuffle(traces)
    return [Request(trace, questions) for trace in traces[:count]]


def labelled() -> list[Request]:
    return [Request(trace, (task.behavior().question(),)) for task in behaviors() for trace in task.traces]


def answers(requests: Sequence[Request], path: Path) -> list[dict]:
    """For each request, its `verdicts`, and the `seconds`, `cpu` and `load` that they took."""
    kept = [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
    found = {row["id"]: row for row in kept}
    if left := [request for request in requests if request.trace.id not in found]:
        with closing(local_scorer()) as scorer, path.open("a", encoding="utf-8") as file:
            scorer.prepare()
            before = time.monotonic(), cpu_seconds()
            for finished in scorer.stream(left):
                now = time.monotonic(), cpu_seconds()
                seconds, cpu = ((end - start) / len(finished) for start, end in zip(before, now, strict=True))
                before = now
                for position, results in finished.items():
                    verdicts = [getattr(result.value, "verdict", None) for result in results]
                    row = {"id": left[position].trace.id, "verdicts": verdicts}
                    found[row["id"]] = row | {"seconds": seconds, "cpu": cpu, "load": os.getloadavg()[0]}
                    print(json.dumps(found[row["id"]]), file=file, flush=True)
    return [found[request.trace.id] for request in requests]
