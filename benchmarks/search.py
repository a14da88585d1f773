"""Search by meaning beside search by word: what the first twenty hold, and how long it takes."""

import tempfile
import time
from contextlib import closing
from functools import partial

from benchmarks.tasks import shared_tasks
from benchmarks.timing import seconds
from tests.support import add
from tracejury.domain.traces import Trace
from tracejury.formats.dialects.openai_chat import write_trace
from tracejury.workflows.datasets import browsing, similar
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


def main() -> None:
    tasks = [task for task in shared_tasks("behaviors") if task.id in SEARCHES]
    # Ids are searched too, so they must not give the task away.
    names = {trace.id: f"t{n}" for n, trace in enumerate(one for task in tasks for one in task.traces)}
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        add(
            context,
            *(write_trace(Trace(names[one.id], one.messages)) for task in tasks for one in task.traces),
        )
        first = similar.read_more(context, "d", seconds=0.001).read  # Loads the model.
        rate = (len(names) - first) / seconds(partial(similar.read_more, context, "d"))
        print(f"Read {len(names)} traces at {rate:.0f} a second")
        for task in tasks:
            labelled = zip(task.traces, task.labels, strict=True)
            wanted, text = [names[one.id] for one, label in labelled if label == "present"], SEARCHES[task.id]
            ways = {"word": {"text": text}, "meaning": {"text": text, "by_meaning": True}}
            for way, options in (ways | {"likeness": {"like": wanted[0]}}).items():
                started = time.perf_counter()
                found = browsing.search(context, "d", limit=SHOWN, **options)
                taken = 1000 * (time.perf_counter() - started)
                hits = sum(one["trace_id"] in wanted for one in found)
                print(f"{task.id} by {way}: {hits} wanted among {len(found)} found, in {taken:.0f} ms")


if __name__ == "__main__":
    main()
