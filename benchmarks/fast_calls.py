"""How many of a stand-in judge's calls a fast run takes, against BARGAIN, and on long traces."""

import json
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import fast_turns, long_tasks
from benchmarks.fast_promise import verdict
from benchmarks.tasks import is_long, shared_tasks
from tests.cues import features_of, precision_and_recall
from tests.starters import with_real_calls
from tracejury.domain.question_types.presence import PresenceWording
from tracejury.domain.questions import Wording
from tracejury.domain.traces import Trace
from tracejury.scorers.local.embedding import embed
from tracejury.stats.features import Features
from tracejury.stats.fitting import fit
from tracejury.stats.students import Student
from tracejury.stats.teaching import Plan

_TRAINING_SIZES = (1000, 2000, 4000)


class Case(NamedTuple):
    name: str
    wording: Wording
    features: Features
    truth: np.ndarray


class Run(NamedTuple):
    calls: int
    precision: float
    recall: float

    def __str__(self) -> str:
        return f"{self.calls:7,} ({self.precision:.2f}/{self.recall:.2f})"


def ours(case: Case, seed: int) -> tuple[Run, Plan, list[int]]:
    """Also the plan, and the traces that its student learned from."""
    plan, learned = Plan(case.wording, case.features, seed=seed), []
    while positions := plan.wanted():
        if plan.shown.state == "learning":
            learned += positions
        plan.record({position: verdict(case.truth[position]) for position in positions})
    said = case.truth.copy()
    for position, guess in plan.answers():
        said[position] = guess.answer.verdict == "present"
    return Run(plan.shown.asked, *precision_and_recall(said, case.truth)), plan, learned


def bargain(python: Path, case: Case, student: Student, learned: list[int], seed: int, most: int) -> Run:
    """It is not charged twice for what the student learned from, and is stopped after `most` calls."""
    logits = np.vstack([student.logits(rows) for _, rows in case.features.chunks()]).astype(float)
    chances = 1 / (1 + np.exp(logits[:, 1] - logits[:, 0]))
    chances[learned] = case.truth[learned]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            job := Path(folder, "job.npz"),
            chances=chances,
            truth=case.truth,
            asked=learned,
            seed=seed,
            most=most,
        )
        script = Path(__file__).with_name("bargain_peer.py")
        reply = json.loads(
            subprocess.run([python, "-I", script, job], check=True, stdout=subprocess.PIPE).stdout
        )
    return Run(
        reply["calls"], *precision_and_recall(np.isin(np.arange(len(chances)), reply["found"]), case.truth)
    )


def trained_at_random(case: Case, size: int) -> tuple[Student, list[int]]:
    truth = case.truth[:size]
    lessons = np.column_stack([truth, ~truth, np.zeros(size)]).astype(np.float32)
    return fit(case.wording, case.features.take(np.arange(size)), lessons), list(range(size))


def judged_by_stand_ins(traces: list[Trace], cache: Path | None) -> Iterator[Case]:
    """Each judge is a classifier of embeddings, fitted to true labels. The student sees no embeddings."""
    tasks = fast_turns.behaviors()
    everything = fast_turns.turns() + [trace for task in tasks for trace in task.traces]
    rows = {
        text: row for row, text in enumerate(sorted({m.text for trace in everything for m in trace.messages}))
    }
    vectors = np.load(cache) if cache and cache.exists() else embed(list(rows), in_batches=True)
    if cache:
        np.save(cache, vectors)
    features: dict[str, Features] = {}
    for task in tasks:
        wording = task.behavior().question().wording
        taught, asked = (
            [rows[trace.messages[wording.judged(trace)[0]].text] for trace in some]
            for some in (task.traces, traces)
        )
        judge = LogisticRegression(C=10).fit(vectors[taught], np.array(task.labels) == "present")
        if wording.scope not in features:
            features[wording.scope] = features_of(wording, traces)
        yield Case(task.id, wording, features[wording.scope], judge.predict(vectors)[asked])


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--traces", default=100_000, help="0 takes the real turns, of which none overlap.")
@click.option("--peer", type=click.Path(path_type=Path), help="A Python that has the bargain package.")
@click.option("--cache", type=click.Path(path_type=Path), help="A .npy file that keeps the embeddings.")
@click.option("--seed", default=0)
def judge(traces: int, peer: Path | None, cache: Path | None, seed: int) -> None:
    pool = fast_turns.stretches() if traces else fast_turns.turns()
    chosen = random.Random(seed).sample(pool, traces or len(pool))
    print("Calls (precision/recall): ours; BARGAIN with our student; BARGAIN with its best random training")
    totals = []
    for case in judged_by_stand_ins(chosen, cache):
        run, plan, learned = ours(case, seed)
        runs = [run]
        if peer:
            runs.append(bargain(peer, case, plan.student, learned, seed, len(chosen)))
            best = Run(len(chosen), 1, 1)
            for size in _TRAINING_SIZES:
                if size < best.calls:
                    best = min(best, bargain(peer, case, *trained_at_random(case, size), seed, best.calls))
            runs.append(best)
        totals.append([run.calls for run in runs])
        print(f"{case.name:26} {case.truth.mean():5.1%} {plan.shown.state:9}", *runs, flush=True)
    print(
        "Share of a full run's calls:", *(f"{calls / len(chosen):.1%}" for calls in np.mean(totals, axis=0))
    )


@main.command()
def airline() -> None:
    """Rules over the tool calls and words stand in for the teacher."""
    tasks = filter(is_long, shared_tasks("behaviors"))
    runs = list({trace.messages: with_real_calls(trace) for task in tasks for trace in task.traces}.values())
    cut = [
        Trace(run.id, run.messages[: end + 1])
        for run in runs
        for end, message in enumerate(run.messages)
        if message.role == "assistant"
    ]
    for title, traces in (("Whole runs", runs), ("Cut after each of the agent's turns", cut)):
        random.Random(0).shuffle(traces)
        print(f"{title}: {len(traces):,} traces")
        features = features_of(PresenceWording(text="Any.", scope="conversation"), traces)
        for name, (text, holds) in long_tasks.CONCRETE.items():
            wording = PresenceWording(text=text, scope="conversation")
            case = Case(name, wording, features, np.array([holds(trace) for trace in traces]))
            run, plan, _ = ours(case, 0)
            gain = len(traces) / run.calls
            print(f"{name:20} {case.truth.mean():5.1%} {plan.shown.state:9} {run} {gain:.1f}x", flush=True)


if __name__ == "__main__":
    main()
