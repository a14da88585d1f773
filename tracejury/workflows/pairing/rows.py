"""One row of a comparison: a measure before and after, its paired difference, and a verdict in words."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tracejury.domain.columns import Ids, Numbers
from tracejury.domain.directions import HIGHER, LOWER
from tracejury.domain.intervals import Figure, Interval
from tracejury.domain.rounding import in_digits, in_percent, in_points
from tracejury.stats.paired import ALPHA, Differences
from tracejury.workflows.insights.accounting import AUDIT, SCORER
from tracejury.workflows.insights.field_metrics import plain
from tracejury.workflows.insights.rate_notes import MARGIN, some
from tracejury.workflows.insights.student_shares import StudentShare, in_brief
from tracejury.workflows.pairing.cases import Cases
from tracejury.workflows.pairing.measures import Measure, Values
from tracejury.workflows.pairing.pair_auditing import Audited, Reading
from tracejury.workflows.pairing.trials import TrialLine, reliability

ROSE, FELL = "rose", "fell"
BETTER, WORSE, SAME, UNCLEAR, NOT_MEASURED = "better", "worse", "about the same", "unclear", "not measured"
_TINY = 1e-9  # Of a case's value. Means of the same numbers in another order can differ by less.


@dataclass(eq=False)
class Change:
    """`values` are each run's, by trace. `is_hidden` marks the cases whose answers this user may not know.

    `reading` is its audit of pairs, and `audited` what that found once it was labelled.
    `is_clear` says whether its change is beyond chance, among the `tested` rows that stand with it.
    """

    cases: Cases
    measure: Measure
    values: tuple[Values, Values]
    is_hidden: np.ndarray
    basis: str = SCORER
    reading: Reading | None = None
    audited: Audited | None = None
    why_withheld: str = ""
    is_clear: bool = False
    tested: int = 1
    students: tuple[StudentShare, ...] = ()

    def judge(self, is_clear: bool, tested: int) -> None:
        self.is_clear, self.tested = is_clear, max(1, tested)

    def withheld(self, why: str) -> "Change":
        """Without the scorer's values."""
        before, after = (side._replace(numbers=side.numbers * np.nan) for side in self.values)
        return replace(self, values=(before, after), why_withheld=why)

    @property
    def name(self) -> str:
        return self.measure.name

    @property
    def title(self) -> str:
        return self.measure.title

    @property
    def good(self) -> str:
        return self.measure.good

    @property
    def is_unchecked(self) -> bool:
        return self.measure.is_judged and self.basis == SCORER and not self.audited

    @cached_property
    def sums(self) -> list[tuple[Numbers, Numbers]]:
        """For each run, by case: the sum of the trials' values, and how many have one."""
        runs, count = (self.cases.before, self.cases.after), len(self.cases.keys)
        return [run.sums(side.numbers, count) for run, side in zip(runs, self.values, strict=True)]

    @cached_property
    def means(self) -> list[Numbers]:
        """For each run, by case. NaN where no trial has a value."""
        return [np.divide(sums, counts, out=sums * np.nan, where=counts > 0) for sums, counts in self.sums]

    @cached_property
    def counted(self) -> Ids:
        """The cases that have a value on both sides."""
        return np.flatnonzero(~np.isnan(self.means[0] + self.means[1]))

    @property
    def paired(self) -> int:
        return len(self.counted)

    @property
    def is_measured(self) -> bool:
        return bool(self.paired or self.audited)

    @cached_property
    def gaps(self) -> Numbers:
        """After minus before, for each counted case."""
        before, after = (means[self.counted] for means in self.means)
        return np.where(np.isclose(before, after, rtol=_TINY, atol=0), 0, after - before)

    @cached_property
    def is_share(self) -> bool:
        """Every value is 0 or 1. A count that happens to be, such as that of errors, is no share."""
        if self.measure.metric:
            return not self.measure.is_score
        are_binary = (np.isin(side.numbers[~np.isnan(side.numbers)], (0, 1)).all() for side in self.values)
        return not self.measure.is_count and all(are_binary)

    @cached_property
    def differences(self) -> Differences:
        if self.is_share:
            return Differences.of(self.gaps, 1)
        # Where no case has moved, one might move as far as cases lie apart.
        values = self.means[0][self.counted]
        bound = np.abs(self.gaps).max(initial=0) or (np.ptp(values) or abs(values[0]) if values.size else 0)
        return Differences.of(self.gaps, float(bound) or 1)

    @cached_property
    def interval(self) -> Interval:
        if self.audited:
            return self.audited.difference
        estimate, low, high = self.differences.interval()
        return (
            Interval(estimate, max(low, -1), min(high, 1)) if self.is_share else Interval(estimate, low, high)
        )

    @property
    def p_value(self) -> float:
        return self.audited.p_value if self.audited else self.differences.p_value

    @property
    def can_be_tested(self) -> bool:
        return bool(self.audited or self.gaps.any())

    @cached_property
    def levels(self) -> tuple[float | None, float | None]:
        """The mean over the counted cases, before and after."""
        if self.audited:
            return self.audited.before, self.audited.after
        before, after = (float(means[self.counted].mean()) if self.paired else None for means in self.means)
        return before, after

    @property
    def is_unused_option(self) -> bool:
        return bool(self.measure.option and self.paired and self.levels == (0, 0))

    @property
    def is_unscored(self) -> bool:
        """Whether scoring could give some paired trace a value."""
        return any(
            side.is_unscored is not None and self.cases.is_paired[run.cases[side.is_unscored]].any()
            for run, side in zip((self.cases.before, self.cases.after), self.values, strict=True)
        )

    def moved(self, direction: str) -> Ids:
        """The cases that ROSE or FELL, the largest change first."""
        gaps = self.gaps if direction == ROSE else -self.gaps
        places = np.flatnonzero(gaps > 0)
        return self.counted[places[np.argsort(-gaps[places], kind="stable")]]

    def listed(self, direction: str) -> Ids:
        """Those of them that this user may be told of."""
        moved = self.moved(direction)
        return moved.compress(~self.is_hidden[moved])

    def count(self, direction: str) -> int:
        return int(np.count_nonzero(self.gaps > 0 if direction == ROSE else self.gaps < 0))

    @property
    def directions(self) -> tuple[str, str]:
        """The bad one first."""
        return (ROSE, FELL) if self.good == LOWER else (FELL, ROSE)

    def in_words(self, direction: str) -> str:
        """Worse or better, or with no good direction, higher or lower."""
        if not self.good:
            return HIGHER if direction == ROSE else LOWER
        return WORSE if direction == self.directions[0] else BETTER

    @property
    def margin(self) -> float:
        """A smaller change counts as none: three points, or as much of a scale or of the mean before."""
        if self.is_share:
            return MARGIN
        if metric := self.measure.metric:
            return MARGIN * (metric.scale[1] - metric.scale[0])
        return MARGIN * abs(self.levels[0] or 0)

    @property
    def verdict(self) -> str:
        estimate, low, high = self.interval
        if estimate is None:
            return NOT_MEASURED
        if self.is_clear:
            return self.in_words(ROSE if estimate > 0 else FELL)
        # Cases with no answer could hide a change as large as their share.
        is_whole = self.audited or self.left_out.get("unanswered", 0) <= MARGIN * len(self.cases.paired)
        return SAME if is_whole and -self.margin <= low and high <= self.margin else UNCLEAR

    @cached_property
    def more_cases(self) -> tuple[int, bool] | None:
        """About how many more would settle an unclear row, and whether by showing the change."""
        if self.verdict != UNCLEAR or self.audited:
            return None
        showing = self.differences.cases_to_show(ALPHA / self.tested)
        needed = min(showing, self.differences.cases_to_rule_out(self.margin))
        if not math.isfinite(needed) or needed <= self.paired:
            return None
        more = math.ceil(needed) - self.paired
        step = 10 ** max(0, len(str(more)) - 2)
        return math.ceil(more / step) * step, needed == showing

    @property
    def advice(self) -> str:
        """What would settle it."""
        if self.verdict == UNCLEAR and self.audited:
            return "Audit more pairs, or run more cases, to narrow the range."
        if not self.more_cases:
            return ""
        more, would_show = self.more_cases
        if not would_show:
            margin = self.write_gap(self.margin).lstrip("+")
            return f"About {some(more, 'more case')} would rule out a change of {margin}."
        alone = f"Alone it is beyond chance, but not among {self.tested:,} measures. "
        needed = f"About {some(more, 'more case')} would show a change of this size."
        return alone + needed if self.p_value < ALPHA else needed

    def write(self, value: float | None) -> str:
        if value is None:
            return "unknown"
        return in_percent(value) if self.is_share else in_digits(value, self._width, 0)

    def write_gap(self, gap: float) -> str:
        return f"{in_points(gap)} points" if self.is_share else in_digits(gap, self._width, 0, sign="+")

    @property
    def before(self) -> str:
        return self.write(self.levels[0])

    @property
    def after(self) -> str:
        return self.write(self.levels[1])

    @property
    def difference(self) -> Figure:
        """Its `place` is on an axis that has zero in the middle."""
        estimate, low, high = self.interval
        if estimate is None or not math.isfinite(low):
            written = "unknown" if estimate is None else self.write_gap(estimate)
            return Figure(self.name, self.title, written, "", Interval(None, 0, 1))
        reach = 2.1 * max(-low, high, self.margin, _TINY)
        place = Interval(0.5 + estimate / reach, 0.5 + low / reach, 0.5 + high / reach)
        figure = Figure.of(self.name, self.title, self.interval, self.write_gap)
        return figure._replace(limits=figure.limits.replace(" points", ""), place=place)

    @cached_property
    def left_out(self) -> dict[str, int]:
        """Paired cases with no value on a side, by the reason."""
        is_waiting = np.zeros(len(self.cases.keys), bool)
        for run, side, means in zip(
            (self.cases.before, self.cases.after), self.values, self.means, strict=True
        ):
            lacking = run.cases[side.is_unanswered]
            is_waiting[lacking[np.isnan(means[lacking])]] = True
        waiting = int(np.count_nonzero(is_waiting & self.cases.is_paired))
        found = {"unanswered": waiting, "no_value": len(self.cases.paired) - self.paired - waiting}
        return {reason: count for reason, count in found.items() if count}

    @property
    def left_out_in_words(self) -> str:
        if self.why_withheld:
            return "" if self.audited else self.why_withheld
        reasons = {
            "unanswered": "with no answer" if self.basis == SCORER else "with no label",
            "no_value": self.measure.no_value_in_words,
        }
        parts = [f"{some(count, 'case')} {reasons[reason]}" for reason, count in self.left_out.items()]
        return f"Left out: {' and '.join(parts)}." if parts else ""

    @property
    def basis_in_words(self) -> str:
        if self.audited:
            return f"From an audit of {some(self.audited.pairs, 'pair')}."
        if self.is_unchecked:
            return f"Unchecked: these are the scorer's answers. {in_brief(self.students)}".strip()
        return "" if self.basis == SCORER else "From people's labels."

    @property
    def moves_in_words(self) -> str:
        bad, good = (f"{self.count(way):,} {self.in_words(way)}" for way in self.directions)
        by = ", by the scorer" if self.audited else ""
        return f"Of {some(self.paired, 'case')}{by}: {bad}, {good}." if self.paired else ""

    @property
    def sentence(self) -> str:
        if self.verdict == NOT_MEASURED:
            why = self.why_withheld or f"No case has a value on both sides. {self.left_out_in_words}"
            return f"{self.title} is not measured. {why}".strip()
        verdicts = {UNCLEAR: "That may be chance.", SAME: "That is about the same."}
        parts = [
            f"{self.title}: {self.before} before and {self.after} after, {self.difference.text}.",
            verdicts.get(self.verdict, f"That is {self.verdict}, beyond chance."),
            self.moves_in_words,
            self.advice,
            self.left_out_in_words,
            self.basis_in_words,
        ]
        return " ".join(filter(None, parts))

    @cached_property
    def trial_lines(self) -> list[TrialLine]:
        """Before and after, over the counted cases. None unless trials pass or fail."""
        is_pass = self.is_share and (self.good or not self.measure.option)
        if not (is_pass and self.paired and self.cases.has_trials) or self.audited:
            return []
        cases, measure = self.cases, self.measure
        return [
            TrialLine(cases, run, name, measure, reliability(*sums, self.counted, self.good, self.is_hidden))
            for run, name, sums in zip((cases.before, cases.after), cases.names, self.sums, strict=True)
        ]

    def as_json(self) -> dict[str, Any]:
        found = {
            "id": self.name,
            "name": self.title,
            "cases": self.paired,
            "before": self.levels[0],
            "after": self.levels[1],
            "difference": plain(self.interval),
            "p_value": self.p_value if self.is_measured else None,
            "verdict": self.verdict,
            "good": self.good or None,
            "basis": AUDIT if self.audited else self.basis if self.measure.metric else "field",
            "audit": self.reading and self.reading.as_json(),
            "unchecked": self.is_unchecked,
            "students": [share.plain() for share in self.students],
            "more_cases": self.more_cases and self.more_cases[0],
            "left_out": self.left_out,
            ROSE: self.cases.keys_of(self.listed(ROSE)),
            FELL: self.cases.keys_of(self.listed(FELL)),
            "conclusion": self.sentence,
        }
        if self.trial_lines:
            before, after = (line.as_json() for line in self.trial_lines)
            found["trials"] = {"before": before, "after": after}
        return found

    @property
    def _width(self) -> float:
        """For its digits: a range so wide that it would round the levels away is no guide."""
        size = max(abs(level or 0) for level in self.levels)
        return min(self.interval.width, size) if size else self.interval.width
