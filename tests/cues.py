"""Made-up traces and teachers of known answers, for trying a student on."""

import random
from collections.abc import Callable, Sequence

import numpy as np

from tracejury.domain.questions import Wording
from tracejury.domain.results import Answer, Failure
from tracejury.domain.traces import Message, Trace
from tracejury.stats.features import Features
from tracejury.stats.teaching import Plan

_FILLERS = ["".join(random.Random(number).choices("bdfgklmnprstaeiou", k=6)) for number in range(300)]


def chatter(generator: random.Random, cue: str = "") -> str:
    """Words that mean nothing, with the cue among them."""
    words = generator.choices(_FILLERS, k=6)
    words.insert(generator.randrange(7), cue)
    return " ".join(words)


def replies(cues: Sequence[str], seed: int = 0) -> list[Trace]:
    generator = random.Random(seed)
    return [Trace(str(at), (Message("assistant", chatter(generator, cue)),)) for at, cue in enumerate(cues)]


def features_of(wording: Wording, traces: Sequence[Trace]) -> Features:
    features = Features(wording)
    features.add(traces)
    return features


def carry_out(plan: Plan, teacher: Callable[[int], Answer | Failure]) -> dict[int, Answer | Failure]:
    """Every position that was answered, by the teacher or by the student."""
    given: dict[int, Answer | Failure] = {}
    while positions := plan.wanted():
        values = {position: teacher(position) for position in positions}
        plan.record(values)
        given |= values
    return given | {position: guess.answer for position, guess in plan.answers()}


def precision_and_recall(said: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Of nothing, nothing is wrong."""
    right = int((said & truth).sum())
    return right / said.sum() if said.any() else 1.0, right / truth.sum() if truth.any() else 1.0
