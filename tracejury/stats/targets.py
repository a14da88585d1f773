"""Which outcomes a promise is about, and the ways in which a student can be wrong about them."""

from typing import NamedTuple

import numpy as np

from tracejury.domain.questions import Wording, in_words
from tracejury.domain.results import Answer, Declined, Failure

UNASKED, FAILED, DECLINED = -1, -2, -3
"""In place of an outcome's position."""


class Target(NamedTuple):
    """One outcome, or one end of a scale. `has` says of each outcome whether it belongs."""

    name: str
    has: np.ndarray
    is_sought: bool
    """Whether the question is asked in order to find it. Then it is promised however rare it is."""

    @property
    def false_alarms(self) -> np.ndarray:
        """By the student's outcome, and then the teacher's."""
        return np.outer(self.has, ~self.has)

    @property
    def misses(self) -> np.ndarray:
        return np.outer(~self.has, self.has)


def targets_of(wording: Wording) -> list[Target]:
    names = np.array([_name(wording, outcome) for outcome in wording.outcomes])
    sought = flags(wording)
    return [
        Target(name, names == name, bool(sought[names == name].any()))
        for name in dict.fromkeys(names.tolist())
    ]


def flags(wording: Wording) -> np.ndarray:
    """Whether each outcome flags a trace. A choice's options only sort them."""
    can_flag = bool(wording.cleared_as) or wording.is_ordered
    return np.array([can_flag and wording.is_positive(outcome) for outcome in wording.outcomes])


def agreements(wording: Wording) -> np.ndarray:
    """By the student's outcome, and then the teacher's. Near levels of a scale agree."""
    stated = map(wording.stated, wording.outcomes)
    return np.array([[wording.agrees(answer, outcome) for outcome in wording.outcomes] for answer in stated])


def code_of(wording: Wording, value: Answer | Failure) -> int:
    if isinstance(value, Failure):
        return DECLINED if isinstance(value, Declined) else FAILED
    return wording.outcomes.index(value.verdict) if value.verdict in wording.outcomes else FAILED


def _name(wording: Wording, outcome: str) -> str:
    if wording.is_ordered and outcome != wording.unclear:
        return "low scores" if wording.is_positive(outcome) else "high scores"
    return outcome if not wording.unclear else in_words(outcome).lower()
