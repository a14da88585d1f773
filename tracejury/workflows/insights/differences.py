"""Compares a rate or a mean across datasets or slices, and follows it week by week."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.intervals import Interval, difference, wilson, with_chance
from tracejury.domain.questions import in_words
from tracejury.store import summaries
from tracejury.workflows import catalog
from tracejury.workflows.context import Context
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights import measuring, metrics, narrowing, rates, slicing
from tracejury.workflows.insights.field_metrics import FieldMetric, Mean, on_one_axis
from tracejury.workflows.insights.measuring import AnyMetric
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.insights.sides import (
    CHANCE,
    LUCK,
    NOTABLE_GAP,
    Compared,
    Found,
    MeanComparison,
    Side,
)
from tracejury.workflows.scoring import refreshing

if TYPE_CHECKING:
    from tracejury.workflows.pairing.changes import Changes

_IN_NO_WEEK = {slicing.NO_VALUE: "undated", slicing.EARLIER: "earlier"}


class Comparison(Compared[Rates]):
    """A rate from labels is never set against an unchecked one."""

    @property
    def is_by_labels(self) -> bool:
        return (
            bool(self.found[self.reference].labels)
            and sum(bool(one.labels) for one in self.found.values()) > 1
        )

    @cached_property
    def sides(self) -> list[Side[Rates]]:
        found = {name: one if self.is_by_labels else one.by_scorer() for name, one in self.found.items()}
        base = found[self.reference]
        return [
            Side(name, one, {})
            if one is base or bool(one.labels) != bool(base.labels) or not (one.has_rate and base.has_rate)
            else _against(name, one, base, self.reference, self.worth)
            for name, one in found.items()
        ]

    @property
    def _finding(self) -> str:
        base, *others = sorted(self.sides, key=lambda side: side.name != self.reference)
        if len(others) != 1 or not others[0].gaps or others[0].gap_rows[0].place.estimate is None:
            return ""
        (side,) = others
        if len(side.rates.metric.leading) > 1:
            moved = [f"{row.name} is {row.meaning}" for row in side.gap_rows if row.meaning != CHANCE]
            found = "; ".join(moved) or "no option differs by more than chance allows"
            luck = (
                f" Among {len(side.gaps)} options, about one in twenty would differ by chance alone."
                * bool(moved)
            )
            by = ", by the unchecked scorer" * side.rates.is_unchecked
            return f"In {side.name}, against {base.name}{by}: {found}.{luck}"
        ours, theirs = side.rates.main, base.rates.main
        ours_of, theirs_of = (
            {slicing.REST: "the rest"}.get(each.name, each.name)
            + f" ({each.rates.size_in_words})" * bool(each.rates.breakdown.missing)
            for each in (side, base)
        )
        return (
            f"{ours.name} in {ours.estimate} of {ours_of}, against {theirs.estimate} of {theirs_of}. "
            f"{side.verdict}{', by the unchecked scorer' * ours.is_unchecked}."
        )

    @property
    def _method(self) -> str:
        selective = [side.name for side in self.sides if side.rates.breakdown.is_selective]
        note = (
            f"No rate is given for {', '.join(selective)}: "
            "a filter or an unfinished fast run chose which traces were scored. " * bool(selective)
        )
        if self.worth:
            note += "The ranges allow for repeated trials of one task, which tend to go alike. "
        note += LUCK
        if self.is_by_labels:
            return f"{note}, and for those that have no label."
        if self.found[self.reference].metric.is_exact:
            return f"{note}."
        unused = " Labels are used only when both sides have some." * any(
            one.labels for one in self.found.values()
        )
        return f"{note}, but not for the scorer's mistakes: these rates are unchecked.{unused}"


class Week(NamedTuple, Generic[Found]):
    """`changes` say how its definition or scorer differs from the week before's."""

    start: str
    rates: Found
    changes: list[str]

    @property
    def highest(self) -> float:
        """The most that its chart of rates must reach."""
        assert isinstance(self.rates, Rates)
        own, shown = (
            figures.of(self.rates.metric.main) for figures in (self.rates.unchecked, self.rates.figures)
        )
        return max(own.estimate or 0, shown.high * bool(self.rates.labels))


class Trend(NamedTuple, Generic[Found]):
    """`left_out` has the traces that are in no week, by the reason: undated or earlier."""

    weeks: list[Week[Found]]
    left_out: dict[str, Found]
    notes: Sequence[str]

    @property
    def left_out_with_notes(self) -> list[tuple[Found, str]]:
        return list(zip(self.left_out.values(), self.notes, strict=True))

    def as_json(self) -> dict[str, Any]:
        return {
            "weeks": [
                {"week": week.start, **week.rates.as_json(), "changes": week.changes} for week in self.weeks
            ],
            "left_out": {reason: found.traces for reason, found in self.left_out.items()},
        }


def compare(
    context: Context,
    metric: AnyMetric,
    *,
    baseline: str = "",
    field: str = "",
    period: str = "",
    reference: str = "",
) -> Comparison | MeanComparison:
    """With a `baseline` dataset, by the values of a `field` or a choice, or by its dates in each `period`.

    A metric's filter narrows every side. With nothing else to compare by, its traces are set against the
    rest. The usual reference is the baseline, the largest slice, the first period or the rest.
    """
    if (baseline and (field or period)) or not (baseline or field or period or metric.where):
        raise TraceJuryError(
            "Compare either with a baseline dataset, or by a field or a period, "
            "or a filter's traces with the rest."
        )
    notes: list[str]
    measured: list[tuple[AnyMetric, slicing.Slices | None]]
    if not (baseline or field or period):
        slices = slicing.by_part(context, metric.dataset, narrowing.part_of(context, metric))
        if slicing.REST not in slices.named:
            raise TraceJuryError(
                f"Every trace meets {quoted(metric.where)}, so there is no rest. Narrow the filter."
            )
        found, notes = measuring.of_slices(context, metric.among(""), slices), []
        measured = [(metric.among(""), slices)]
    elif baseline:
        if (other := context.dataset(baseline)) == metric.dataset:
            raise TraceJuryError("Choose another dataset to compare with.")
        sides = measuring.elsewhere(context, metric, other.name), metric
        found, notes = {side.dataset.name: measuring.of(context, side) for side in sides}, []
        measured = [(side, None) for side in sides]
    else:
        field = field or slicing.date_field(context, metric.dataset)
        slices = slicing.by_cut(context, metric.dataset, f"{period or 'value'}:{field}")
        slices = narrowing.narrowed(context, metric, slices)
        found, notes = measuring.of_slices(context, metric, slices), slices.notes
        measured = [(metric, slices)]
    reference = reference or next(iter(found))
    if not isinstance(metric, Metric):
        return MeanComparison(found, "", notes).against(reference)
    from tracejury.workflows.insights import repeated_trials  # NumPy and SciPy are slow to import.

    worth: dict[str, float] = {}
    for side, sliced in measured:
        assert isinstance(side, Metric)
        worth |= repeated_trials.worth(context, side, sliced)
    return Comparison(found, "", notes, worth).against(reference)


def paired(context: Context, metric: AnyMetric, baseline: str, by: str = "") -> "Changes | None":
    """The same change, case by case. None with no baseline, or if `by` is left open and nothing pairs."""
    if not baseline:
        if by:
            raise TraceJuryError("Pairing needs another run. Name it as the baseline.")
        return None
    from tracejury.workflows.pairing import cases, changes  # NumPy and SciPy are slow to import.

    if isinstance(metric, Metric):
        name, scorer = (
            metric.name + (f"={metric.option}" if metric.option else ""),
            metric.scorer.profile.name,
        )
        pairing = cases.Pairing(metric.dataset.name, baseline, by, metric.where, scorer=scorer)
    else:
        name, pairing = (
            metric.name,
            cases.Pairing(metric.dataset.name, baseline, by, metric.where, scorer=metric.scorer),
        )
    try:
        return changes.compare(context, pairing, [name])
    except cases.NoPairsError:
        if by:
            raise
        return None


def weekly_means(context: Context, metric: FieldMetric, slices: slicing.Slices) -> Trend[Mean]:
    slices = narrowing.narrowed(context, metric, slices)
    by_week = measuring.of_slices(context, metric, slices)
    left_out = {reason: by_week.pop(name) for name, reason in _IN_NO_WEEK.items() if name in by_week}
    return Trend([Week(*week, []) for week in on_one_axis(by_week).items()], left_out, slices.notes)


def weekly(context: Context, metric: Metric, slices: slicing.Slices) -> Trend[Rates]:
    """A week that the present definition and scorer have not scored shows the latest results that it has."""
    slices = narrowing.narrowed(context, metric, slices)
    histories = [catalog.history(context, saved.question.key) for saved in metric.questions]
    edited = {date.fromisoformat(version.created_at[:10]) for one in histories for version in one[1:]}
    edits = {slicing.start_of(day, "week").isoformat(): day for day in sorted(edited)}
    versions = {version.id: version for version in histories[0]}

    @cache
    def as_answered(scorer_id: int, version_id: int) -> dict[str, Rates]:
        earlier = metrics.as_of(context, replace(metric, option=metric.main), f"{scorer_id}-{version_id}")
        return rates.of_slices(context, earlier, slices)

    weeks, before = [], None
    with refreshing.snapshot(context, metric.version_ids) as db:
        by_slice = summaries.sources(db, metric.dataset.id, list(versions), slices.partition)
        by_week = rates.of_slices(context, metric, slices)
        left_out = {reason: by_week.pop(name) for name, reason in _IN_NO_WEEK.items() if name in by_week}
        for start, found in by_week.items():
            sources = by_slice[slices.named[start].number]
            own = metric.target(metric.questions[0])[1:]
            source = next((one for one in sources if (one["scorer_id"], one["version_id"]) == own), None)
            usable = (row for row in sources if metric.main in versions[row["version_id"]].wording.outcomes)
            if not (source or found.labels or metric.rubric) and (source := next(usable, None)):
                found = as_answered(source["scorer_id"], source["version_id"])[start].by_scorer()
            changes = [f"The definition was edited on {edits[start]}."] if start in edits else []
            # A first week that shows other results than the present ones must say so too.
            last = before or (source and {**source, "scorer_id": own[0], "version_id": own[1]})
            if source and last and source["version_id"] != last["version_id"]:
                changes.append(f"Scored from here as: {versions[source['version_id']].wording.text}")
            if (
                source
                and last
                and (source["scorer_id"], source["model"]) != (last["scorer_id"], last["model"])
            ):
                changes.append(f"Scored from here by {source['name']} ({source['model']}).")
            weeks.append(Week(start, found, changes))
            before = source or before
    return Trend(weeks, left_out, slices.notes)


def _against(name: str, side: Rates, base: Rates, reference: str, worth: Mapping[str, float]) -> Side[Rates]:
    def gap_in(outcome: str) -> Interval:
        ours = _as_sample(side, outcome, worth.get(name, 1))
        return difference(ours, _as_sample(base, outcome, worth.get(reference, 1)))

    metric = side.metric
    unclear = metric.unclear
    measures = (metric.main, unclear) if unclear else dict.fromkeys((metric.main, *metric.outcomes))
    gaps = {measure: gap_in(measure) for measure in measures}
    if not unclear:
        return Side(name, side, gaps)
    gaps[metric.decided_name] = gap_in("")
    gap, low, high = gaps[unclear]
    if gap is None or (abs(gap) < NOTABLE_GAP and low <= 0 <= high):
        return Side(name, side, gaps)
    ours, theirs = (one.figures.shares[unclear].estimate or 0 for one in (side, base))
    caution = (
        f"{in_words(unclear)} differs: {ours:.0%} in {name}, and {theirs:.0%} in {reference}. "
        f"That alone moves the rate, so compare {in_words(side.metric.decided_name).lower()} too."
    )
    return Side(name, side, gaps, caution)


def _as_sample(side: Rates, outcome: str, worth: float) -> Interval:
    """An outcome's share, or with none that among decided traces, as a sample of what a system does."""
    figures = side.figures
    share = figures.of(outcome)
    part = 1 if outcome else 1 - (figures.shares[side.metric.unclear].estimate or 0)
    part *= worth
    if side.labels:
        return with_chance(share, round(side.traces * part))
    return Interval(None, 0, 1) if share.estimate is None else wilson(share.estimate, side.answered * part)
