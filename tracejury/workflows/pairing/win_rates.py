"""How often people's blind picks go to the new run. A case counts once, however many picks it has."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from tracejury.domain.columns import Ids, as_ids
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.intervals import Figure, Interval
from tracejury.domain.rounding import in_percent
from tracejury.stats import means
from tracejury.stats.paired import Differences
from tracejury.workflows.context import Context
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import cases, preferring
from tracejury.workflows.pairing.cases import Cases, Pairing
from tracejury.workflows.pairing.preferring import BASELINE, CANNOT_TELL, NEW, TIE, Drawn
from tracejury.workflows.pairing.rows import BETTER, NOT_MEASURED, UNCLEAR, WORSE

WON, LOST, EVEN = OUTCOMES = ("won", "lost", "even")
_SCORES = {NEW: 1.0, TIE: 0.5, BASELINE: 0.0}


@dataclass(frozen=True)
class WinRate:
    """`picks` are those that stand on the present runs, and `outdated` counts the others."""

    cases: Cases
    picks: list[Drawn]
    outdated: int

    @cached_property
    def counted(self) -> list[Drawn]:
        return [each for each in self.picks if each.verdict != CANNOT_TELL]

    @cached_property
    def scores(self) -> dict[int, float]:
        """By case: the mean of its reviewers' means, so that none weighs more for picking more."""
        given = defaultdict[int, dict[str, list[float]]](dict)
        for each in self.counted:
            assert each.case is not None and each.verdict
            given[each.case].setdefault(each.pair.reviewer, []).append(_SCORES[each.verdict])
        return {case: round(fmean(map(fmean, own.values())), 12) for case, own in sorted(given.items())}

    @cached_property
    def interval(self) -> Interval:
        return win_interval(np.array(list(self.scores.values())))

    @property
    def figure(self) -> Figure:
        return Figure.of("win_rate", "Win rate", self.interval, lambda share: in_percent(share, digits=0))

    @property
    def verdict(self) -> str:
        if not self.scores:
            return NOT_MEASURED
        if self.interval.low > 0.5:
            return BETTER
        return WORSE if self.interval.high < 0.5 else UNCLEAR

    def listed(self, outcome: str) -> Ids:
        """The cases that the new run WON or LOST, the clearest first, or those that came out EVEN."""
        if outcome not in OUTCOMES:
            raise TraceJuryError(f"A case is {WON}, {LOST} or {EVEN}, and “{outcome[:40]}” is none of those.")
        sign = {WON: 1, LOST: -1, EVEN: 0}[outcome]
        found = [case for case, score in self.scores.items() if np.sign(score - 0.5) == sign]
        return as_ids(sorted(found, key=lambda case: -sign * self.scores[case]))

    @property
    def conclusion(self) -> str:
        before, after = self.cases.names
        if not (self.picks or self.outdated):
            return f"Nobody has picked between {before} and {after} yet."
        if not self.scores:
            return f"There is no win rate yet, because no pick between {before} and {after} counts."
        lead = {
            BETTER: f"Reviewers prefer {after} to {before}, beyond chance.",
            WORSE: f"Reviewers prefer {before} to {after}, beyond chance.",
            UNCLEAR: f"It is not clear whether reviewers prefer {after} or {before}.",
        }[self.verdict]
        figure = self.figure
        return (
            f"{lead} On {some(len(self.scores), 'case')}, {after} wins {figure.estimate} of the time "
            f"({figure.limits}), with a tie as half a win."
        )

    @property
    def reviewers(self) -> int:
        return len({each.pair.reviewer for each in self.counted})

    @property
    def not_blind(self) -> int:
        return sum(not each.pick.blind for each in self.counted if each.pick)

    @property
    def remarks(self) -> list[str]:
        found = []
        if self.counted:
            found.append(
                f"From {some(len(self.counted), 'pick')} by {some(self.reviewers, 'reviewer')}, on "
                f"{len(self.scores):,} of {some(len(self.cases.paired), 'case')}. Each case counts once. "
                "The range holds the true rate 95 times in 100."
            )
        if self.not_blind:
            found.append(
                f"Counted, though made after seeing which run was which: {some(self.not_blind, 'pick')}."
            )
        if untold := len(self.picks) - len(self.counted):
            found.append(f"Left out, because the reviewer could not tell: {some(untold, 'pick')}.")
        if self.outdated:
            found.append(f"Left out, because the runs have since changed: {some(self.outdated, 'pick')}.")
        return found

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": self.cases.after.name,
            "baseline": self.cases.before.name,
            "pair_by": self.cases.pairing.by,
            "win_rate": self.interval._asdict(),
            "verdict": self.verdict,
            "cases": len(self.scores),
            "paired_cases": len(self.cases.paired),
            **{outcome: self.cases.keys_of(self.listed(outcome)) for outcome in OUTCOMES},
            "picks": len(self.counted),
            "reviewers": self.reviewers,
            "not_blind": self.not_blind,
            "cannot_tell": len(self.picks) - len(self.counted),
            "outdated": self.outdated,
            "conclusion": self.conclusion,
            "remarks": self.remarks,
        }


def win_rate(context: Context, pairing: Pairing) -> WinRate:
    found = cases.pair(context, pairing)
    with context.database.snapshot() as db:
        picked = [each for each in preferring.drawn(db, found) if each.pick]
    present = [each for each in picked if each.case is not None]
    return WinRate(found, present, len(picked) - len(present))


def win_interval(scores: np.ndarray) -> Interval:
    """Wins less losses is a paired difference between -1 and 1, so it takes the same range.

    With only wins and losses there is an exact range, which holds better for rates near 0 or 1.
    """
    if (extent := means.Extent.of(scores)).is_binary:
        return means.mean(scores, None, extent)[0]
    lead, low, high = Differences.of(2 * scores - 1, 1).interval()
    rate = None if lead is None else (lead + 1) / 2
    return Interval.around(rate, max(0, (low + 1) / 2), min(1, (high + 1) / 2))
