"""The one record behind every figure: which traces it counts, which it leaves out, and why.

The scorer, people's labels and an audit each sort all of a dataset's traces into parts. A figure is worked
out from those parts, and each part is a filter of the list of traces.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from tracejury.domain.audits import UNRESOLVED
from tracejury.domain.definitions import Rubric
from tracejury.domain.grading import grade
from tracejury.domain.labels import EXCLUDED
from tracejury.domain.questions import in_words
from tracejury.domain.results import UNKNOWN, Answer, Failure
from tracejury.domain.track_records import TrackRecord
from tracejury.domain.verdicts import DISPUTED, settled
from tracejury.store import calibrations, escalations, labels, listing, results, summaries, traces
from tracejury.store.calibrations import CalibrationKey
from tracejury.store.database import Connection
from tracejury.store.summaries import INSIDE, UNANSWERED, Graded, Partition, Tally, Target
from tracejury.workflows.context import Context
from tracejury.workflows.exploring.parts import lies_within
from tracejury.workflows.insights import audit_reading, narrowing, student_shares
from tracejury.workflows.insights.audit_reading import AuditSample, as_ratings, graded
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.slicing import Slices
from tracejury.workflows.insights.student_shares import StudentShare
from tracejury.workflows.review import learning
from tracejury.workflows.scoring import refreshing

SCORER, RAW, LABELS, AUDIT = "scorer", "raw", "labels", "audit"
_ALWAYS_LISTED = 3  # Of more outcomes than this, only those that occur are listed, the commonest first.

Verdicts = tuple[str | None, ...]
"""What people have made of each of a metric's questions, for one trace."""


class _Source(NamedTuple):
    """`counted` is the filter for all that it counts. The last of `reasons` holds all other traces."""

    prefix: str
    counted: str
    reasons: tuple[str, ...]


_SOURCES = {
    SCORER: _Source("", "answered", UNANSWERED),
    RAW: _Source("raw_", "answered", UNANSWERED),
    LABELS: _Source("labelled_", "settled", (EXCLUDED, DISPUTED, "unlabelled")),
    AUDIT: _Source("audited_", "audited", (UNRESOLVED, "unaudited")),
}


class TraceCount(NamedTuple):
    """`show` is the filter that lists its traces."""

    key: str
    traces: int
    show: str

    @property
    def name(self) -> str:
        """Beside "not passed", a bare "failed" would read as a verdict."""
        return {"failed": "failed to score", "declined": "declined by the scorer"}.get(self.key) or in_words(
            self.key
        ).lower()

    def __str__(self) -> str:
        return f"{self.traces:,} {self.name}"


@dataclass(frozen=True)
class Breakdown:
    """Every trace, by its outcome or by the reason why it has none.

    With `only_flags`, the scorer declined the traces in which it found nothing, so the rest give no rate.
    Nor do they if it `is_selective`: a filter or a student chose the scored traces, so they are no sample.
    """

    source: str
    outcomes: Sequence[str]
    counts: Counter[str]
    only_flags: bool = False
    is_selective: bool = False

    @classmethod
    def of(cls, source: str, outcomes: Sequence[str], found: Counter[str], total: int) -> "Breakdown":
        rest = Counter({_SOURCES[source].reasons[-1]: total - found.total()})
        return cls(source, outcomes, found + rest)

    @property
    def counted(self) -> int:
        return self.counts.total() - self.missing

    @property
    def missing(self) -> int:
        return sum(part.traces for part in self.left_out)

    @property
    def parts(self) -> list[TraceCount]:
        """Unknown is the answer of a scorer that cannot tell the last two outcomes apart."""
        is_long = len(self.outcomes) > _ALWAYS_LISTED
        needed = () if is_long else self.outcomes[: 1 if self.counts[UNKNOWN] else None]
        listed = [self.part(key) for key in (*self.outcomes, UNKNOWN) if self.counts[key] or key in needed]
        return sorted(listed, key=lambda part: -part.traces) if is_long else listed

    @property
    def left_out(self) -> list[TraceCount]:
        return [self.part(reason) for reason in _SOURCES[self.source].reasons if self.counts[reason]]

    @property
    def all_counted(self) -> TraceCount:
        return TraceCount("counted", self.counted, _SOURCES[self.source].counted)

    def part(self, key: str) -> TraceCount:
        source = _SOURCES[self.source]
        return TraceCount(key, self.counts[key], key if key in source.reasons else source.prefix + key)

    def __str__(self) -> str:
        counted = ", ".join(map(str, self.parts)) if self.counted else "none"
        return f"{counted}." + f" Left out: {', '.join(map(str, self.left_out))}." * bool(self.missing)


@dataclass(frozen=True)
class Accounting:
    """Of a whole dataset, or of one slice. `link` has the parameters that list its traces.

    `tallies` are the scorer's: the metric's own, and then for a rubric each dimension's. `verdicts` counts
    the traces that have labels. `corrected_by` is how many labels learning has corrected the scorer with.
    `records` are the scorer's, on each question. `scored_part` is the filter of a run that has left the
    results no random sample, and `audited_part` that of an open audit that gives no rate of these traces.
    `students` are those of the whole dataset.
    """

    metric: Metric
    traces: int
    tallies: Sequence[Tally]
    verdicts: Counter[Verdicts]
    reading: AuditSample | None
    corrected_by: int
    records: Sequence[TrackRecord]
    link: Mapping[str, str] = field(default_factory=dict)
    scored_part: str = ""
    audited_part: str = ""
    students: Sequence[StudentShare] = ()

    @property
    def is_selective(self) -> bool:
        return bool(self.scored_part)

    @property
    def is_picked(self) -> bool:
        """Whether it is an unfinished fast run, and not a filter, that has left no random sample."""
        return self.scored_part == narrowing.PICKED

    @cached_property
    def scorer(self) -> Breakdown:
        counts, wording = self.tallies[0].counts, self.metric.questions[0].question.wording
        is_beyond_it = wording.needs_reasoning or (wording.cleared_as and self.records[0].misses_most)
        return replace(self._breakdown(SCORER, counts), only_flags=bool(is_beyond_it and counts["declined"]))

    @property
    def raw(self) -> Breakdown | None:
        """The scorer's verdicts before learning. A rubric is graded only as corrected."""
        is_known = self.corrected_by and not self.metric.rubric
        return self._breakdown(RAW, self.tallies[0].raw) if is_known else None

    @cached_property
    def labels(self) -> Breakdown:
        found = Counter[str]()
        for verdicts, count in self.verdicts.items():
            found[_labelled_part(self.metric.rubric, verdicts)] += count
        return self._breakdown(LABELS, found)

    @property
    def settled_verdicts(self) -> dict[Verdicts, int]:
        """Those that `labels` counts."""
        parts = {verdicts: _labelled_part(self.metric.rubric, verdicts) for verdicts in self.verdicts}
        return {
            verdicts: self.verdicts[verdicts]
            for verdicts, part in parts.items()
            if part in self.metric.outcomes
        }

    @cached_property
    def audit(self) -> Breakdown:
        return self._breakdown(AUDIT, Counter(_audited_parts(self.reading).values()))

    def _breakdown(self, source: str, found: Counter[str]) -> Breakdown:
        counted = Breakdown.of(source, self.metric.outcomes, found, self.traces)
        return replace(counted, is_selective=self.is_selective and source in (SCORER, RAW))


class Overruled(NamedTuple):
    """The scorer's breakdown with people's labels in the place of its answers, and how many that moved."""

    breakdown: Breakdown
    traces: int


def of(context: Context, metric: Metric) -> Accounting:
    """Of the whole dataset. A metric with a filter is a slice."""
    with refreshing.snapshot(context, metric.version_ids) as db:
        tallies, verdicts = _tallies(db, metric), Counter(_verdicts(db, metric).values())
        total, (reading, audited_part) = traces.count(db, metric.dataset.id), _audit(context, metric)
        return Accounting(
            metric,
            total,
            tallies,
            verdicts,
            reading,
            _corrected_by(context, metric, tallies),
            _records(db, metric),
            metric.link,
            narrowing.selective_slices(context, metric, None).get(0, "")
            if _lacks_results(tallies, total)
            else "",
            audited_part,
            student_shares.of(db, metric),
        )


def of_slices(context: Context, metric: Metric, slices: Slices) -> dict[str, Accounting]:
    slices = narrowing.narrowed(context, metric, slices)
    partition, by_slice = slices.partition, defaultdict[int, Counter[Verdicts]](Counter)
    with refreshing.snapshot(context, metric.version_ids) as db:
        tallies, (reading, audited_part) = _sliced_tallies(db, metric, slices), _audit(context, metric)
        is_partial = any(_lacks_results(tallies(number), size) for number, size in slices.named.values())
        selective = narrowing.selective_slices(context, metric, partition) if is_partial else {}
        narrowed = audit_reading.slicer(context, reading, partition) if reading else lambda _: None
        records, students = _records(db, metric), student_shares.of(db, metric)
        corrected_by, verdicts = (
            _corrected_by(context, metric, _tallies(db, metric)),
            _verdicts(db, metric),
        )
    for number, given in zip(partition.slices_of(list(verdicts)).tolist(), verdicts.values(), strict=True):
        by_slice[number][given] += 1
    return {
        name: Accounting(
            metric,
            size,
            tallies(number),
            by_slice[number],
            narrowed(number),
            corrected_by,
            records,
            metric.link | slices.link(name),
            selective.get(number, ""),
            audited_part,
            students,
        )
        for name, (number, size) in slices.named.items()
    }


def overruled(context: Context, whole: Accounting, members: Partition | None = None) -> Overruled:
    """`members` are the traces that it is of, if not all."""
    metric, counts, moved = whole.metric, whole.scorer.counts.copy(), 0
    with refreshing.snapshot(context, metric.version_ids) as db:
        verdicts = _verdicts(db, metric)
        if members:
            verdicts = dict(compress(verdicts.items(), members.slices_of(list(verdicts)) == INSIDE))
        said = summaries.shown(db, metric.scope, list(verdicts))
        decided = _labelled_parts(metric, verdicts)
        partly = {revision: verdicts[revision] for revision, part in decided.items() if part == "unlabelled"}
        decided |= _with_the_scorers_rest(db, metric, partly)
    for revision, outcome in decided.items():
        if outcome in metric.outcomes and outcome != (before := said.get(revision, "unscored")):
            counts.update({before: -1, outcome: 1})
            moved += 1
    return Overruled(replace(whole.scorer, counts=+counts), moved)


def filters(source: str, outcomes: Sequence[str]) -> list[str]:
    prefix, counted, reasons = _SOURCES[source]
    unknown = [UNKNOWN] * (source == RAW)
    return [*(prefix + outcome for outcome in (*outcomes, *unknown)), counted, *reasons]


def members(context: Context, metric: Metric, show: str) -> listing.Members | None:
    """The traces of a part that people decide. None for the scorer's parts, which the database lists."""
    db = context.database.connection
    if show in filters(AUDIT, metric.outcomes):
        source, drawn = _SOURCES[AUDIT], _audited_parts(audit_reading.of(context, metric))
        # An audit describes traces as they were, and the list has them as they are.
        parts = {now: drawn[then] for then, now in listing.current_revisions(db, list(drawn)).items()}
    elif show in (*filters(LABELS, metric.outcomes), "labelled"):
        source, parts = _SOURCES[LABELS], _labelled_parts(metric, _verdicts(db, metric))
    else:
        return None
    if show == source.reasons[-1]:
        return listing.Members(tuple(revision for revision, part in parts.items() if part != show), True)
    wanted = {source.counted: metric.outcomes, "labelled": set(parts.values())}.get(
        show, [show.removeprefix(source.prefix)]
    )
    return listing.Members(tuple(revision for revision, part in parts.items() if part in wanted))


def _audit(context: Context, metric: Metric) -> tuple[AuditSample | None, str]:
    """The audit if it is a sample of the metric's traces, or else the filter that it is of."""
    if not (audit := audit_reading.find(context, metric)):
        return None, ""
    # A filter on labels or notes would pick the draws for having been drawn.
    if lies_within(metric.where, audit.filter) and not metric.follows_labels:
        return audit_reading.read(context, metric, audit), ""
    return None, audit.filter


def _lacks_results(tallies: Sequence[Tally], total: int) -> bool:
    return tallies[0].counts.total() - tallies[0].counts["unscored"] < total


def _labelled_part(rubric: Rubric | None, verdicts: Verdicts) -> str:
    if reason := next((reason for reason in (EXCLUDED, DISPUTED) if reason in verdicts), None):
        return reason
    if None in verdicts:
        return "unlabelled"
    return graded(rubric, verdicts).verdict if rubric else str(verdicts[0])


def _labelled_parts(metric: Metric, verdicts: Mapping[int, Verdicts]) -> dict[int, str]:
    parts = {given: _labelled_part(metric.rubric, given) for given in set(verdicts.values())}
    return {revision: parts[given] for revision, given in verdicts.items()}


def _audited_parts(reading: AuditSample | None) -> dict[int, str]:
    """By the revision that was drawn."""
    outcomes = reading.outcomes_inside if reading else ()
    return {draw.revision_id: outcome or UNRESOLVED for draw, outcome in outcomes}


def _with_the_scorers_rest(db: Connection, metric: Metric, partly: Mapping[int, Verdicts]) -> dict[int, str]:
    """The outcomes of traces that have labels for only some of a rubric's dimensions."""
    if not (metric.rubric and partly):
        return {}
    names = {saved.version.id: saved.question.key.id for saved in metric.questions}
    answers = defaultdict[int, dict[str, Answer | Failure]](dict)
    for (revision, version), value in results.values(db, list(partly), metric.scorer.id).items():
        if version in names:
            answers[revision][names[version]] = value
    grades = {
        revision: grade(metric.rubric, answers[revision] | as_ratings(metric.rubric, given))
        for revision, given in partly.items()
    }
    return {revision: found.verdict for revision, found in grades.items() if found.status == "ok"}


def _verdicts(db: Connection, metric: Metric) -> dict[int, Verdicts]:
    """By current revision, of the traces that have a label."""
    given = []
    for question, version in metric.questions:
        votes, known = labels.votes(db, metric.dataset.id, version.meaning_id), question.wording.outcomes
        found = {revision: settled(stands) for revision, stands in votes.items()}
        # A label for an option that has since been removed counts as none.
        given.append(
            {
                revision: verdict
                for revision, verdict in found.items()
                if verdict in known or verdict in (EXCLUDED, DISPUTED)
            }
        )
    return {revision: tuple(each.get(revision) for each in given) for revision in set[int]().union(*given)}


def _scopes(metric: Metric) -> list[Target | Graded]:
    return [metric.scope, *(metric.target(saved) for saved in metric.questions if metric.rubric)]


def _tallies(db: Connection, metric: Metric) -> list[Tally]:
    return [summaries.tallies(db, scope)[0] for scope in _scopes(metric)]


def _sliced_tallies(db: Connection, metric: Metric, slices: Slices) -> Callable[[int], list[Tally]]:
    """For a slice's number. A dimension's are read only for its mean."""
    means, sizes = bool(metric.rubric and metric.with_means), dict(slices.named.values())
    found = [
        summaries.sliced_tallies(db, scope, slices.partition, sizes, means=means)
        if means or scope == metric.scope
        else defaultdict(Tally)
        for scope in _scopes(metric)
    ]
    return lambda number: [by_slice[number] for by_slice in found]


def _records(db: Connection, metric: Metric) -> list[TrackRecord]:
    return [
        calibrations.track_record(
            db,
            CalibrationKey(saved.version.id, metric.scorer.id),
            combined=escalations.exist(db, metric.target(saved)),
        )
        for saved in metric.questions
    ]


def _corrected_by(context: Context, metric: Metric, tallies: Sequence[Tally]) -> int:
    by_question = zip(metric.questions, tallies[-len(metric.questions) :], strict=True)
    return sum(
        # While learning steps back, some results are still corrected though its labels no longer count.
        max(1, learning.status(context, saved, metric.scorer.id).labels)
        for saved, tally in by_question
        if tally.corrected
    )
