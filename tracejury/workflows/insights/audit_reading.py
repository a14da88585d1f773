"""What an audit has found so far, as samples that rates can be worked out from."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from tracejury.domain.audits import PENDING, UNRESOLVED, counted_draws, draw_state
from tracejury.domain.definitions import Rubric
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.grading import Grade, grade
from tracejury.domain.question_types.scale import NOT_APPLICABLE, rating
from tracejury.domain.results import Answer, Failure
from tracejury.store import audits, labels, listing
from tracejury.store.audits import Audit, Draw
from tracejury.store.database import Connection
from tracejury.store.summaries import Partition
from tracejury.workflows.catalog import SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.insights.metrics import Metric

if TYPE_CHECKING:
    from tracejury.domain.columns import Ids
    from tracejury.stats.rates import Sample

Finding = tuple[Draw, Sequence[str] | None]
"""A draw that counts, and its verdict on each question asked for. None if it is unresolved."""


@dataclass(frozen=True)
class AuditSample:
    """The last of `sizes` is the traces that are in no stratum, having come since. It has no draws.

    `states` has a verdict, PENDING or UNRESOLVED by question meaning and revision. With `inside`, only
    the slice that has those draws is described.
    """

    metric: Metric
    audit: Audit
    sizes: Sequence[int]
    draws: Sequence[Draw]
    states: Mapping[int, Mapping[int, str]]
    inside: frozenset[int] | None = None

    def findings(self, questions: Sequence[SavedQuestion]) -> list[Finding]:
        states = [
            [self.states[one.version.meaning_id][draw.revision_id] for one in questions]
            for draw in self.draws
        ]
        counted = counted_draws([draw.stratum for draw in self.draws], [PENDING in one for one in states])
        return [
            (self.draws[at], None if {PENDING, UNRESOLVED} & set(states[at]) else states[at])
            for at in counted
        ]

    @cached_property
    def outcomes(self) -> list[tuple[Draw, str | None]]:
        """The metric's outcome for each draw that counts."""

        def outcome(verdicts: Sequence[str]) -> str:
            return graded(self.metric.rubric, verdicts).verdict if self.metric.rubric else verdicts[0]

        return [(draw, outcome(one) if one else None) for draw, one in self.findings(self.metric.questions)]

    @cached_property
    def outcomes_inside(self) -> list[tuple[Draw, str | None]]:
        return [(draw, outcome) for draw, outcome in self.outcomes if self._is_inside(draw)]

    @cached_property
    def labels(self) -> int:
        return sum(outcome is not None for _, outcome in self.outcomes_inside)

    def sample(self, found: Sequence[tuple[Draw, float | None]]) -> Sample:
        import numpy as np

        from tracejury.stats.rates import Sample

        return Sample(
            np.array(self.sizes, dtype=float),
            np.array([draw.stratum for draw, _ in found], dtype=int),
            np.array([value for _, value in found], dtype=float),
            np.array([self._is_inside(draw) for draw, _ in found], dtype=bool),
        )

    def share_of(self, outcome: str) -> Sample:
        return self.sample([(draw, None if one is None else one == outcome) for draw, one in self.outcomes])

    def first(self, draws: int) -> AuditSample:
        return replace(self, draws=self.draws[:draws])

    def count(self, state: str) -> int:
        """How many draws have a question in this state."""
        return sum(any(one[draw.revision_id] == state for one in self.states.values()) for draw in self.draws)

    def _is_inside(self, draw: Draw) -> bool:
        return self.inside is None or draw.revision_id in self.inside


def as_score(level: str) -> float | None:
    return None if level == NOT_APPLICABLE else float(level)


def as_ratings(rubric: Rubric, levels: Sequence[str | None]) -> dict[str, Answer | Failure]:
    """By dimension id, for those that have a level."""
    pairs = zip(rubric.dimensions, levels, strict=True)
    return {dimension.id: rating(as_score(level)) for dimension, level in pairs if level}


def graded(rubric: Rubric, levels: Sequence[str | None]) -> Grade:
    """The rubric's own rules, applied to what reviewers said."""
    return grade(rubric, as_ratings(rubric, levels))


def find(context: Context, metric: Metric) -> Audit | None:
    opened = audits.open_in(context.database.connection, metric.dataset.id)
    return next((audit for audit in opened if audit.meaning_ids == metric.meaning_ids), None)


def require(context: Context, metric: Metric) -> Audit:
    if audit := find(context, metric):
        return audit
    raise TraceJuryError(f"“{metric.ref.id}” has no audit in “{metric.dataset.name}”. Start one first.")


def read(context: Context, metric: Metric, audit: Audit) -> AuditSample:
    with context.database.snapshot() as db:
        draws = audits.draws(db, audit.id)
        states = states_of(context, metric, [draw.revision_id for draw in draws])
        # Which traces a filter meets by now is for `slicer` to count.
        sizes = [*audits.sizes(db, audit.id), 0 if audit.filter else audits.count_later_traces(db, audit)]
    return AuditSample(metric, audit, sizes, draws, states)


def states_of(context: Context, metric: Metric, revision_ids: Sequence[int]) -> dict[int, dict[int, str]]:
    """A verdict, PENDING or UNRESOLVED, by question meaning and drawn revision."""
    db, states = context.database.connection, {}
    for question, version in metric.questions:
        events = labels.events_by_revision(db, version.meaning_id, revision_ids)
        passed_on = labels.passed_on(db, version.meaning_id, revision_ids)
        states[version.meaning_id] = {
            revision_id: draw_state(
                events.get(revision_id, ()), question.wording.outcomes, is_passed_on=revision_id in passed_on
            )
            for revision_id in revision_ids
        }
    return states


def of(context: Context, metric: Metric) -> AuditSample | None:
    with context.database.snapshot():
        audit = find(context, metric)
        return read(context, metric, audit) if audit else None


def slicer(context: Context, reading: AuditSample, partition: Partition) -> Callable[[int], AuditSample]:
    """Narrows a reading to a slice. Within it, each stratum's draws are still a random sample."""
    import numpy as np

    db, audit = context.database.connection, reading.audit
    slices_of = partition.slices_of
    strata = [np.frombuffer(members, "<i8") for members in audits.members(db, audit.id)]
    later = outsiders(context, reading.metric, audit)
    sizes = np.array([np.bincount(slices_of(members), minlength=256) for members in (*strata, later)])
    drawn = np.array([draw.revision_id for draw in reading.draws], dtype=int)

    def narrowed(number: int) -> AuditSample:
        inside = frozenset(drawn[slices_of(drawn) == number].tolist())
        is_all = audit.filter and sizes[:-1, number].sum() == audit.size
        return replace(reading, sizes=sizes[:, number].tolist(), inside=None if is_all else inside)

    return narrowed


def outsiders(context: Context, metric: Metric, audit: Audit) -> Ids:
    """The current revisions of the dataset's traces that are in none of its strata."""
    import numpy as np

    from tracejury.domain.columns import among, as_ids
    from tracejury.workflows.exploring import fields

    db = context.database.connection
    if not audit.filter:
        return as_ids(later for _, later in audits.later_traces(db, audit.dataset_id, audit.last_trace_id))
    everything, members = fields.index(context, metric.dataset).revision_ids, _members(db, audit)
    successors = as_ids(listing.current_revisions(db, revised(context, metric, audit).tolist()).values())
    return everything[~among(everything, np.concatenate([members, successors]))]


def revised(context: Context, metric: Metric, audit: Audit) -> Ids:
    """The revisions in its strata that have been replaced."""
    from tracejury.domain.columns import among
    from tracejury.workflows.exploring import fields

    members = _members(context.database.connection, audit)
    return members[among(members, fields.index(context, metric.dataset).replaced_ids)]


def _members(db: Connection, audit: Audit) -> Ids:
    import numpy as np

    return np.frombuffer(b"".join(audits.members(db, audit.id)), "<i8")
