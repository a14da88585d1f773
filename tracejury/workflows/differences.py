"""Compares a rate across datasets or slices, and follows it week by week."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.intervals import Interval, difference, wilson, with_chance
from tracejury.domain.questions import in_words
from tracejury.store import summaries
from tracejury.workflows import catalog, rates, slicing
from tracejury.workflows.catalog import SavedQuestion
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.rates import Rates
from tracejury.workflows.topics import Topic

_NOTABLE_GAP = 0.05


class Side(NamedTuple):
    """`gaps` are against the reference, by measure. `caution` is about the share that cannot be told."""

    name: str
    rates: Rates
    gaps: Mapping[str, Interval]
    caution: str = ""


@dataclass(frozen=True)
class Comparison:
    """Its sides have one basis: an audited rate is never set against an unchecked one."""

    reference: str
    sides: list[Side]
    note: str

    def as_json(self) -> dict[str, Any]:
        return {
            "reference": self.reference,
            "note": self.note,
            "sides": [
                one.rates.as_json()
                | {"name": one.name, "caution": one.caution or None}
                | {"difference": {measure: gap._asdict() for measure, gap in one.gaps.items()} or None}
                for one in self.sides
            ],
        }


class Week(NamedTuple):
    """`changes` say how its definition or scorer differs from the week before's."""

    start: str
    rates: Rates
    changes: list[str]


def with_dataset(context: Context, topic: Topic, baseline: str) -> Comparison:
    other = replace(topic, dataset=context.dataset(baseline))
    if other.dataset == topic.dataset:
        raise TraceJuryError("Choose another dataset to compare with.")
    return _compare({one.dataset.name: rates.of(context, one) for one in (other, topic)}, other.dataset.name)


def by_field(
    context: Context, topic: Topic, field: str, *, period: str = "", reference: str = ""
) -> Comparison:
    """By its values, or with a `period` by its dates. The usual reference is the largest, or the first."""
    if period:
        slices = slicing.by_date(context, topic.dataset, field, period)
    else:
        slices = slicing.by_value(context, topic.dataset, field)
    if reference and reference not in slices:
        raise unknown("slice", reference, slices, "")
    return _compare(rates.of_slices(context, topic, slices), reference or next(iter(slices)))


def weekly(context: Context, topic: Topic, field: str) -> list[Week]:
    """A week that the present definition and scorer have not scored shows the latest results that it has."""
    slices = slicing.by_date(context, topic.dataset, field, "week")
    slices.pop(slicing.NO_VALUE, None)
    histories = [catalog.history(context, saved.question.key) for saved in topic.questions]
    edited = {date.fromisoformat(version.created_at[:10]) for one in histories for version in one[1:]}
    edits = {slicing.start_of(day, "week").isoformat(): day for day in sorted(edited)}
    versions = {version.id: version for version in histories[0]}
    weeks, before = [], None
    with context.database.snapshot() as db:
        for start, found in rates.of_slices(context, topic, slices).items():
            sources = summaries.sources(db, list(versions), slices[start])
            own = topic.target(topic.questions[0])[1:]
            source = next((one for one in sources if (one["scorer_id"], one["version_id"]) == own), None)
            if sources and not (source or found.labels or topic.rubric):
                source = sources[0]
                earlier = replace(
                    topic,
                    scorer=topic.scorer._replace(id=source["scorer_id"]),
                    questions=[SavedQuestion(topic.questions[0].question, versions[source["version_id"]])],
                )
                found = replace(rates.of_slices(context, earlier, {"": slices[start]})[""], reading=None)
            changes = [f"The definition was edited on {edits[start]}."] if start in edits else []
            if source and before and source["version_id"] != before["version_id"]:
                changes.append(f"Scored from here as: {versions[source['version_id']].wording.text}")
            if (
                source
                and before
                and (source["scorer_id"], source["model"]) != (before["scorer_id"], before["model"])
            ):
                changes.append(f"Scored from here by {source['name']} ({source['model']}).")
            weeks.append(Week(start, found, changes))
            before = source or before
    return weeks


def _compare(sides: dict[str, Rates], reference: str) -> Comparison:
    audited = [bool(one.labels) for one in sides.values()]
    note = "Ranges on differences allow for the audit's sampling, and for the luck of which traces came up."
    if not (sides[reference].labels and sum(audited) > 1):
        sides = {name: replace(one, reading=None) for name, one in sides.items()}
        note = "Ranges on differences allow for the luck of which traces came up"
        note += (
            "."
            if sides[reference].topic.is_exact
            else ", but not for the scorer's mistakes: these are unchecked."
        )
        note += " Only one side has audit labels, so they are not used." * any(audited)
    base = sides[reference]
    return Comparison(
        reference,
        [
            Side(name, one, {})
            if one is base or one.basis != base.basis
            else _against(name, one, base, reference)
            for name, one in sides.items()
        ],
        note,
    )


def _against(name: str, side: Rates, base: Rates, reference: str) -> Side:
    yes, _, unclear = side.topic.outcomes
    gaps = {
        measure: difference(_as_sample(side, measure), _as_sample(base, measure))
        for measure in (yes, unclear)
    }
    gaps[side.topic.decided_name] = difference(_as_sample(side, ""), _as_sample(base, ""))
    gap, low, high = gaps[unclear]
    if gap is None or (abs(gap) < _NOTABLE_GAP and low <= 0 <= high):
        return Side(name, side, gaps)
    ours, theirs = (one.figures.shares[unclear].estimate or 0 for one in (side, base))
    caution = (
        f"{in_words(unclear)} differs: {ours:.0%} in {name}, and {theirs:.0%} in {reference}. "
        f"That alone moves the rate, so compare {in_words(side.topic.decided_name).lower()} too."
    )
    return Side(name, side, gaps, caution)


def _as_sample(side: Rates, outcome: str) -> Interval:
    """An outcome's share, or with none that among decided traces, as a sample of what a system does."""
    figures = side.figures
    share = figures.shares[outcome] if outcome else figures.decided
    part = 1 if outcome else 1 - (figures.shares[side.topic.outcomes[2]].estimate or 0)
    if side.labels:
        return with_chance(share, round(side.traces * part))
    return Interval(None, 0, 1) if share.estimate is None else wilson(share.estimate, side.answered * part)
