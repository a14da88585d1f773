"""An upper limit on the errors left among a student's answers, which holds however often it is looked at.

In a round, each trace is drawn independently, with the chance 1 - exp(-hazard). A bettor's wealth is
multiplied by exp(stake) for each error that exists, and divided by exp(loss) for each one that is drawn.
`loss` makes that a fair bet, so by Ville's inequality the wealth ever reaches 1 / alpha with a chance
of at most alpha. Any number of errors at which it would have done so is ruled out.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

RISKS = 1 / (1 + np.exp(-np.arange(-12, 4.1, 0.4)))
"""The chances of error that traces are sorted by."""

# Hazards, as multiples of the stake. Near 1, a single error that nobody expected would lose all.
_MULTIPLES = np.array([1.15, 1.3, 1.5, 1.8, 2.2, 2.8, 3.6, 5, 7, 10, 15, 25, 50, np.inf])
_PRICES = np.geomspace(1e-2, 1e6, 70)
_STAKES = np.geomspace(0.05, 40, 22)


class Design(NamedTuple):
    """A stake, and the hazard for each of RISKS. Infinity means that the teacher is simply asked."""

    stake: float
    hazards: np.ndarray


def risk_levels(chances: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sqrt(RISKS[1:] * RISKS[:-1]), chances).astype(np.uint8)


def loss(stake: float | np.ndarray, hazard: np.ndarray) -> np.ndarray:
    """Solves chance * exp(-loss) + 1 - chance = exp(-stake). The hazard must be above the stake."""
    return np.asarray(stake + np.log(-np.expm1(-hazard)) - np.log(-np.expm1(stake - hazard)))


@dataclass
class Bet:
    """The log of the wealth is `staked` times the errors left, less `lost`."""

    alpha: float
    staked: float = 0.0
    lost: float = 0.0

    @property
    def limit(self) -> float:
        """The most errors that can be left among the traces that the teacher has not seen."""
        if not self.staked:
            return math.inf
        return max(0, math.floor((self.lost - math.log(self.alpha)) / self.staked))

    def settle(self, stake: float, hazards: np.ndarray, copies: np.ndarray, is_certain: np.ndarray) -> None:
        """End a round, given its draws that were errors or, unless `is_certain`, may have been."""
        self.staked += stake
        # An error that is found was there for every stake so far, and is now put right.
        net = loss(stake * copies, hazards * copies) - self.staked * copies
        self.lost += float(np.where(is_certain, net, np.maximum(net, 0)).sum())

    def design(self, counts: np.ndarray, allowed: float) -> Design:
        """The fewest draws that should bring the limit down to `allowed`, from the traces at each of RISKS.

        The risks are only a student's guesses. Wrong ones cost draws, but cannot make the limit wrong.
        """
        best, fewest = Design(10.0, np.full(len(RISKS), np.inf)), float(counts.sum())
        for stake in _STAKES / max(allowed, 0.5):
            hazards = stake * _MULTIPLES
            drawn = -np.expm1(-hazards)
            lost = RISKS[:, None] * drawn * (loss(stake, hazards) - self.staked - stake)
            # At each price of a loss in draws, every level of risk takes its cheapest hazard.
            chosen = (drawn + _PRICES[:, None, None] * lost).argmin(axis=2)
            expected = self.lost + lost[np.arange(len(RISKS)), chosen] @ counts
            is_enough = expected - math.log(self.alpha) <= allowed * (self.staked + stake)
            draws = np.where(is_enough, drawn[chosen] @ counts, np.inf)
            if draws.min() < fewest:
                best, fewest = Design(float(stake), hazards[chosen[draws.argmin()]]), draws.min()
        return best
