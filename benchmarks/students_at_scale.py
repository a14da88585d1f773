"""A fast run in a large workspace: how long each stage takes, its memory, and how long a label waits.

The teacher is the loopback judge, which answers by a word. With --workspace, give a copy: it is written to.
"""

import json
import multiprocessing
import os
import resource
import tempfile
import time
from collections import Counter
from contextlib import closing
from itertools import count, islice

import click

from benchmarks.timing import seconds
from tests.services import Services, completion, judgment, questions_in
from tests.support import KEY, add, define
from tests.teaching import tickets
from tracejury.domain.promises import Promise
from tracejury.store import traces
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import labeling
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import executor, fast_planning, planning, runs

WORDS = ("refund", "parcel", "Whatever", "broken", "blue", "missing")
LABELLED = {"id": "labelled", "definition": "The assistant is brief."}


def serve(words, scope, address, stopping):
    """In a process of its own, so that its time and memory are not counted."""

    def answer(seen):
        instructions, text = (message["content"] for message in seen.body["messages"][:2])
        conversation = text.rpartition("\n\n")[0]
        if scope == "final_reply":
            conversation = conversation.rpartition("assistant")[2]
        verdicts = {
            name: "present" if words[int(name.removeprefix("word"))] in conversation else "absent"
            for name in questions_in(instructions)
        }
        services.seen.clear()
        answers = {name: judgment(["present", "absent"], verdict, 0.97) for name, verdict in verdicts.items()}
        return 200, completion(json.dumps(answers))

    with Services() as services:
        services.intercept = answer
        address.put(services.url)
        stopping.wait()


def keep_labeling(folder, names, longest, stopping):
    with closing(open_workspace(folder)) as context:
        for number in count():
            subject = Subject("d", names[number % len(names)], LABELLED["id"])
            taken = seconds(lambda subject=subject: labeling.label(context, subject, "present"))
            longest.value = max(longest.value, taken)
            if stopping.wait(0.05):
                return


def fill(folder, size):
    with closing(open_workspace(folder)) as context:
        upcoming = tickets(size)
        while batch := list(islice(upcoming, 20_000)):
            add(context, *batch)


def measure(context, words, scope, url, longest):
    behaviors = [
        {"id": f"word{n}", "definition": f"It says {word}.", "scope": scope} for n, word in enumerate(words)
    ]
    judge = {"name": "s", "kind": "chat", "model": "judge", "base_url": url, "api_key_env": "TEST_KEY"}
    define(context, behaviors=behaviors, scorers=[judge | {"input_price": 1, "output_price": 1}])
    wall, processor, waits = Counter(), Counter(), Counter()
    last = [time.perf_counter(), time.process_time()]

    def note(stage):
        now = [time.perf_counter(), time.process_time()]
        wall[stage] += now[0] - last[0]
        processor[stage] += now[1] - last[1]
        waits[stage], longest.value = max(waits[stage], longest.value), 0
        last[:] = now

    full = planning.plan(context, "d", [behavior["id"] for behavior in behaviors], scorer="s")
    planned = fast_planning.plan(context, full, Promise())
    note("planning")
    run = runs.start(context, planned, accept_cost=True, budget=1e6)
    run = executor.finish(context, run, lambda run: note(run.stage or "first sample"))
    assert run.state == "done", run.message
    print(f"{'':14}{'seconds':>9}{'processor':>11}{'longest label':>15}")
    for stage in wall:
        print(f"{stage:14}{wall[stage]:9.1f}{processor[stage]:11.1f}{waits[stage]:15.2f}")
    calls = context.database.connection.execute("SELECT count(*) FROM calls WHERE run_id = ?", (run.id,))
    print(f"{full.traces:,} traces. Calls: {calls.fetchone()[0]:,}, of {planned.calls:,} estimated.")
    print(f"Answers: {run.answered:,} by the teacher, and {run.by_students:,} by students.")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB.")
    print(*fast_planning.outcome_in_words(fast_planning.outcome(context, run))[1:], sep="\n")


@click.command(help=__doc__)
@click.option("--traces", "size", default=100_000, show_default=True)
@click.option("--workspace", help="One that has a dataset named d, in place of made-up traces.")
@click.option("--word", "words", multiple=True, default=WORDS, help="One for each behavior.")
@click.option("--scope", type=click.Choice(["conversation", "final_reply"]), default="conversation")
def main(size: int, workspace: str | None, words: tuple[str, ...], scope: str) -> None:
    os.environ["TEST_KEY"] = KEY
    spawning = multiprocessing.get_context("spawn")
    longest, stopping, address = spawning.Value("d"), spawning.Event(), spawning.Queue()
    with tempfile.TemporaryDirectory() as temporary:
        folder = workspace or temporary
        if not workspace:
            (filling := spawning.Process(target=fill, args=(folder, size))).start()
            filling.join()
        with closing(open_workspace(folder)) as context:
            define(context, behaviors=[LABELLED])
            some = traces.sample(context.database.connection, context.dataset("d").id, 500)
            others = [
                spawning.Process(target=serve, args=(words, scope, address, stopping)),
                spawning.Process(
                    target=keep_labeling, args=(folder, [t.id for t in some], longest, stopping)
                ),
            ]
            for process in others:
                process.start()
            try:
                measure(context, words, scope, address.get(), longest)
            finally:
                stopping.set()
                for process in others:
                    process.join()


if __name__ == "__main__":
    main()
