"""How often a fast run's promise is claimed and false, in simulations, and its memory at a million."""

import random
import resource
import time
from collections import defaultdict
from statistics import median
from typing import NamedTuple

import click
import numpy as np

from benchmarks.fast_turns import turns
from tests.cues import carry_out, features_of, precision_and_recall, replies
from tracejury.domain.question_types.presence import PresenceWording
from tracejury.domain.results import Answer
from tracejury.domain.traces import Trace
from tracejury.stats.features import Features
from tracejury.stats.teaching import Plan

WORDING = PresenceWording(text="The assistant apologises.", scope="conversation")
TEACHERS = ("good", "noisy", "unlearnable")
_CUES = [first + second for first in "abcde" for second in "vwxyz"]


class Outcome(NamedTuple):
    is_claimed: bool
    is_false: bool
    is_overstated: bool
    """Whether any limit that was reported is above the truth."""
    asked: float


def verdict(is_present: bool) -> Answer:
    return Answer("present" if is_present else "absent")


def simulate(seed: int, teacher: str, traces: int) -> Outcome:
    """A noisy teacher departs from the words for 3% to 20% of the cases, either side of the promise."""
    generator = np.random.default_rng(seed)
    rate = 0.005 * 100 ** generator.random()
    has_cue = generator.random(traces) < rate
    weights = 1 / np.arange(1, len(_CUES) + 1)
    cues = np.where(has_cue, generator.choice(_CUES, traces, p=weights / weights.sum()), "")
    truth, slips = has_cue, generator.random(traces)
    if teacher == "noisy":
        truth = has_cue ^ (slips < generator.uniform(0.03, 0.2) * np.where(has_cue, 1, rate / (1 - rate)))
    elif teacher == "unlearnable":
        truth = slips < rate
    # Half may ask as much as they need. They always end in a claim, and stop as near the edge as they can.
    most_calls = traces if seed % 2 else None
    plan = Plan(WORDING, features_of(WORDING, replies(cues, seed)), seed=seed, most_calls=most_calls)
    given = carry_out(plan, lambda position: verdict(truth[position]))
    said, shown = np.array([given[position].verdict == "present" for position in range(traces)]), plan.shown
    real = {"present": precision_and_recall(said, truth), "absent": precision_and_recall(~said, ~truth)}
    pairs = [((said == truth).mean(), shown.agreement)]
    for bound in shown.bounds:
        pairs += zip(real[bound.name], (bound.precision, bound.recall), strict=True)
    is_false = shown.is_kept and min(true for true, _ in pairs) < shown.promise.target
    return Outcome(
        shown.is_kept, is_false, any(true < limit - 1e-9 for true, limit in pairs), shown.asked / traces
    )


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--runs", default=200)
@click.option("--traces", default=5000)
def simulations(runs: int, traces: int) -> None:
    found = defaultdict(list)
    for seed in range(runs):
        outcome = simulate(seed, TEACHERS[seed % 3], traces)
        found[TEACHERS[seed % 3]].append(outcome)
        found["all"].append(outcome)
    print("teacher       runs  claimed  false  a limit too high  median asked")
    for teacher in (*TEACHERS, "all"):
        *counts, asked = zip(*found[teacher], strict=True)
        print(
            "{:12} {:5} {:8} {:6} {:17} {:13.0%}".format(
                teacher, len(asked), *map(sum, counts), median(asked)
            )
        )


@main.command()
@click.option("--traces", default=1_000_000)
def memory(traces: int) -> None:
    """Each trace is the start of one real turn and the reply of another, so that nearly all differ."""
    real, generator, truth = turns(), random.Random(0), []

    def mixed() -> Trace:
        reply = generator.choice(real).messages[-1]
        truth.append("anything else" in reply.text.lower() or "sorry" in reply.text.lower())
        return Trace("", (*generator.choice(real).messages[:-1], reply))

    started, features = time.process_time(), Features(WORDING)
    features.add(mixed() for _ in range(traces))
    read, plan = time.process_time(), Plan(WORDING, features)
    while positions := plan.wanted():
        saved = len(plan.dump())
        plan.record({position: verdict(truth[position]) for position in positions})
    taught = time.process_time()
    answers = sum(1 for _ in plan.answers())
    print(f"{plan.shown.asked:,} asked, {answers:,} answered by the student. {plan.shown.sentence}")
    stages = read - started, taught - read, time.process_time() - taught
    print("CPU seconds: {:.0f} reading, {:.0f} in rounds, {:.0f} answering".format(*stages))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Peak memory {peak:.0f} MB; saved plan {saved / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
