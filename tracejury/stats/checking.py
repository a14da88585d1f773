"""The check of a promise: a bet against each kind of error, and the draws that should settle them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracejury.domain.promises import Bound, Promise
from tracejury.domain.questions import Wording
from tracejury.stats.betting import RISKS, Bet, risk_levels
from tracejury.stats.targets import UNASKED, agreements, targets_of

_COMMON = 0.05  # The share from which an outcome is promised, if it is not what the question seeks.
_HEADROOM = 0.97
_BLOCK = 20_000


class Column(NamedTuple):
    """A question's answers so far, by trace. Of identical traces, the first has all the `copies`."""

    teacher: np.ndarray
    student: np.ndarray
    copies: np.ndarray

    @property
    def open(self) -> np.ndarray:
        return np.asarray((self.teacher == UNASKED) & (self.copies > 0))

    def counts(self, outcomes: int) -> tuple[np.ndarray, np.ndarray]:
        """How many traces have each outcome from the teacher, and how many from the student."""
        is_answered, is_open = self.teacher >= 0, self.open
        return (
            np.bincount(self.teacher[is_answered], self.copies[is_answered], outcomes),
            np.bincount(self.student[is_open], self.copies[is_open], outcomes),
        )

    def expected(self, chances: np.ndarray) -> np.ndarray:
        """How many traces the teacher would give each outcome."""
        weights = self.copies * self.open
        guessed = [weights[block] @ chances[block].astype(np.float32) for block in _blocks(len(weights))]
        return np.asarray(self.counts(chances.shape[1])[0] + np.sum(guessed, axis=0))


class Draws(NamedTuple):
    """A stake for each bet, and a hazard for each copy of each trace."""

    stakes: np.ndarray
    hazards: np.ndarray

    def calls(self, column: Column) -> float:
        is_open = column.open
        return float(-np.expm1(-self.hazards[is_open] * column.copies[is_open]).sum())


class Check:
    """Bets on the false alarms and the misses of each promised target, and a last one on disagreements."""

    def __init__(self, wording: Wording, promise: Promise, promised: Sequence[int]) -> None:
        self.promise = promise
        self.promised = list(promised)
        self._outcomes = len(wording.outcomes)
        self._all_targets = targets_of(wording)
        self._targets = [self._all_targets[place] for place in promised]
        kinds = [kind for target in self._targets for kind in (target.false_alarms, target.misses)]
        self._kinds = np.array([*kinds, ~agreements(wording)])
        self.bets: list[Bet] = []

    @classmethod
    def begin(cls, wording: Wording, promise: Promise, column: Column, chances: np.ndarray) -> "Check":
        expected = column.expected(chances)
        promised = [
            place
            for place, target in enumerate(targets_of(wording))
            if target.is_sought or expected[target.has].sum() >= _COMMON * expected.sum()
        ]
        check = cls(wording, promise, promised)
        # The bets share the chance of a false claim, and the dearest get most of it.
        costs = ((check._exposed(column) + 1) / (check._allowed(column, expected) + 1)) ** 2
        parts = costs / costs.sum() + 0.002
        check.bets = [Bet((1 - promise.confidence) * part) for part in (parts / parts.sum()).tolist()]
        return check

    def bounds(self, column: Column) -> tuple[tuple[Bound, ...], float]:
        """Those of each target, and that of agreement."""
        taught, guessed = column.counts(self._outcomes)
        limits, given = self._limits(column), taught + guessed
        bounds = []
        for target, alarms, misses in zip(self._targets, limits[:-1:2], limits[1::2], strict=True):
            flagged = given[target.has].sum()
            right = flagged - alarms
            bounds.append(Bound(target.name, _share(right, flagged), _share(right, right + misses)))
        return tuple(bounds), _share(given.sum() - limits[-1], given.sum())

    def unchecked(self, column: Column) -> tuple[str, ...]:
        given = np.sum(column.counts(self._outcomes), axis=0)
        rest = [target for place, target in enumerate(self._all_targets) if place not in self.promised]
        return tuple(target.name for target in rest if given[target.has].any())

    def unmet(self, column: Column) -> np.ndarray:
        """Whether each bet has more to show."""
        bounds, agreement = self.bounds(column)
        limits = [limit for bound in bounds for limit in (bound.precision, bound.recall)]
        return np.array([*limits, agreement]) < self.promise.target

    def design(self, column: Column, chances: np.ndarray) -> Draws:
        """The draws that should show the whole promise, if the teacher answers by these `chances`."""
        allowed = np.minimum(self._allowed(column, column.expected(chances)), 0.95 * self._limits(column))
        stakes, hazards = np.zeros(len(self.bets)), np.zeros(len(chances))
        is_open = column.open
        for place in np.flatnonzero(self.unmet(column)):
            kind = self._kinds[place]
            is_exposed = is_open & kind.any(axis=1)[column.student]
            risks = [
                (chances[block] * kind[column.student[block]]).sum(axis=1, dtype=np.float32)
                for block in _blocks(len(chances))
            ]
            levels = risk_levels(np.concatenate(risks)[is_exposed])
            counts = np.bincount(levels, column.copies[is_exposed], len(RISKS))
            stakes[place], by_level = self.bets[place].design(counts, allowed[place])
            hazards[is_exposed] = np.maximum(hazards[is_exposed], by_level[levels])
        return Draws(stakes, hazards)

    def least_calls(self, column: Column, chances: np.ndarray) -> float:
        """Roughly what the check would take of a student that made no errors."""
        allowed = self._allowed(column, column.expected(chances))
        stakes = -np.log([bet.alpha for bet in self.bets]) / np.maximum(allowed, 0.5)
        return float((-np.expm1(-1.15 * stakes) * self._exposed(column)).max())

    def survey(self, column: Column, calls: float) -> Draws:
        """About that many even draws, to show what can be shown when the promise is out of reach."""
        _, guessed = column.counts(self._outcomes)
        # Half are spread over the traces, and half over the outcomes.
        sizes = np.maximum(guessed, 1)
        by_outcome = calls / 2 * (1 / sizes.sum() + 1 / (sizes * (sizes > 1).sum().clip(1)))
        stakes = [0.3 * by_outcome[kind.any(axis=1)].min() for kind in self._kinds]
        return Draws(np.array(stakes), by_outcome[column.student])

    def settle(self, column: Column, stakes: np.ndarray, drawn: np.ndarray, hazards: np.ndarray) -> None:
        """A draw that got no verdict counts as every error that it could have been."""
        said, truth, copies = column.student[drawn], column.teacher[drawn], column.copies[drawn]
        has_verdict = truth >= 0
        for bet, kind, stake in zip(self.bets, self._kinds, stakes.tolist(), strict=True):
            is_error = np.where(has_verdict, kind[said, np.maximum(truth, 0)], kind.any(axis=1)[said])
            bet.settle(stake, hazards[is_error], copies[is_error], has_verdict[is_error])

    def _exposed(self, column: Column) -> np.ndarray:
        """How many of the student's answers could be each kind of error."""
        return np.asarray(self._kinds.any(axis=2) @ column.counts(self._outcomes)[1])

    def _limits(self, column: Column) -> np.ndarray:
        return np.asarray(np.minimum([bet.limit for bet in self.bets], self._exposed(column)))

    def _allowed(self, column: Column, expected: np.ndarray) -> np.ndarray:
        """How many errors of each kind the promise should turn out to have room for."""
        sizes = [_HEADROOM * expected[target.has].sum() for target in self._targets for _ in range(2)]
        return np.asarray((1 - self.promise.target) * np.array([*sizes, expected.sum()]))


def _share(part: float, whole: float) -> float:
    """Of nothing, nothing is wrong."""
    return float(part / whole) if whole else 1.0


def _blocks(length: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, length, _BLOCK)]
