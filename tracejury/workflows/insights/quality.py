"""Is the scorer right? Its answers against labels: an audit's, weighted, or else all of them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from tracejury.domain.intervals import Figure, Interval
from tracejury.domain.labels import Label, standing
from tracejury.domain.questions import Wording
from tracejury.domain.results import UNKNOWN, Answer, Failure
from tracejury.domain.rounding import in_percent
from tracejury.domain.track_records import NOT_CLEARED
from tracejury.domain.verdicts import majority
from tracejury.stats import quality
from tracejury.store import labels, listing, results, revisions, students, summaries, traces
from tracejury.store.database import Connection
from tracejury.store.revisions import Brief
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights import audit_reading, trust
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.trust import Trust
from tracejury.workflows.review import blindness, learning
from tracejury.workflows.scoring import refreshing
from tracejury.workflows.scoring.asking import in_money

_MOST_SLIPS = 20
_NEARLY_ALL = 0.9
_share = partial(in_percent, digits=0)
_MEASURES: dict[str, tuple[str, Callable[[float], str], str]] = {
    "precision": ("Precision", _share, "Right, when it says present"),
    "recall": ("Recall", _share, "Found, of all that is present"),
    "agreement": ("Agreement", _share, "Same answer as the label"),
    "kappa": ("Kappa", "{:z.2f}".format, "Beyond chance; 1 is perfect"),
    "brier": ("Brier score", "{:.3f}".format, "Error in its probabilities; 0 is perfect"),
    "mean_gap": ("Mean gap", "{:.2f}".format, "Levels between its score and the label"),
}


class LabelledAnswer(NamedTuple):
    """A labelled trace. `shown` is `raw` as corrected by a calibration that never saw this label.

    One that `is_hidden` is still open to this reviewer: it is counted, but not named.
    """

    revision_id: int
    label: str
    stratum: int
    raw: Answer
    shown: Answer
    is_hidden: bool


@dataclass(frozen=True)
class Labelled:
    """`weights` say how many traces a case of each stratum stands for. Unless `is_random`, just itself.

    It `is_whole` if nearly every trace of the dataset is a case, so that no draw is needed.
    `unanswered` traces have a label but no answer, and are no cases.
    """

    wording: Wording
    cases: Sequence[LabelledAnswer]
    weights: Mapping[int, float]
    is_random: bool
    meaning_id: int
    where: str = ""
    is_whole: bool = False
    unanswered: int = 0
    by_students: int = 0

    def __str__(self) -> str:
        if not self.by_students:
            return self._source_in_words
        return f"{self._source_in_words} A student gave {self.by_students:,} of those answers."

    @property
    def _source_in_words(self) -> str:
        if self.is_random:
            audited = f"the traces with {quoted(self.where)}" if self.where else "the whole dataset"
            return f"On {len(self.cases):,} audit labels, weighted to stand for {audited}."
        if self.is_whole:
            return f"On {len(self.cases):,} labels, which cover all or nearly all of the dataset."
        return (
            f"On {len(self.cases):,} labels that were not drawn at random. The figures describe those "
            "traces, often the hard ones, and not the dataset."
        )

    @property
    def outcomes(self) -> list[str]:
        return [*self.wording.outcomes, UNKNOWN]

    def said(self, answer: Answer) -> str:
        return answer.verdict if answer.verdict in self.wording.outcomes else UNKNOWN

    def arrays(self, answers: Sequence[Answer]) -> quality.Cases:
        place = self.outcomes.index
        return quality.Cases(
            np.array([case.stratum for case in self.cases]),
            np.array([self.weights[case.stratum] for case in self.cases]),
            np.array([place(self.said(answer)) for answer in answers]),
            np.array([place(case.label) for case in self.cases]),
            np.array([[self.wording.loss(one, truth) for truth in self.outcomes] for one in answers]),
        )

    def measures(self, answers: Sequence[Answer]) -> dict[str, Interval]:
        found, wording = quality.measures(self.arrays(answers)), self.wording
        if loss := found.get("loss"):  # On a scale it is given in levels.
            levels = len(wording.outcomes) - 2 if wording.is_ordered else 1
            found[wording.measures[-1]] = loss.on_scale((0, levels))
        return {name: interval for name, interval in found.items() if name in wording.measures}

    def with_chances(self) -> "Labelled":
        return replace(self, cases=[case for case in self.cases if self.wording.forecast(case.shown)])

    def chances(self) -> tuple[quality.Floats, np.ndarray, quality.Floats]:
        """Each case's forecast (or NaN), whether that came true, and its weight."""
        rows = []
        for case in self.cases:
            outcome, chance = self.wording.forecast(case.shown) or (None, None)
            rows.append((chance, case.label == outcome, self.weights[case.stratum]))
        chances, came_true, weights = np.array(rows, dtype=float).reshape(-1, 3).T
        return chances, came_true > 0, weights


class Cell(NamedTuple):
    said: str
    label: str
    labels: int
    share: float


class Rival(NamedTuple):
    """Seconds and cost are for a thousand results. None if it has never been run here."""

    scorer: NamedScorer
    measures: Mapping[str, Interval]
    seconds: float | None
    cost: float | None

    @property
    def effort(self) -> str:
        if self.seconds is None or self.cost is None:
            return "Not run here, so its time and cost are not known."
        cost = in_money(self.cost, self.scorer.scorer.unit) if self.cost else "no known cost"
        return f"{self.seconds:,.0f} s and {cost} for a thousand results."

    def as_json(self) -> dict[str, Any]:
        effort = {"seconds_a_thousand": self.seconds, "cost_a_thousand": self.cost}
        return {"scorer": self.scorer.profile.name} | plain(self.measures) | effort


class Slip(NamedTuple):
    trace: Brief
    verdict: str
    answer: Answer
    labels: list[Label]


@dataclass(frozen=True)
class Quality:
    """`before` has the measures of the scorer's own answers, if learning has changed any."""

    labelled: Labelled
    cells: Sequence[Cell]
    measures: Mapping[str, Interval]
    before: Mapping[str, Interval]
    reliability: Sequence[quality.Bin]
    learning: learning.Status

    @property
    def rows(self) -> list[Figure]:
        return rows(self.measures)

    @property
    def rows_before(self) -> list[Figure]:
        return rows(self.before)

    @cached_property
    def trust(self) -> Trust:
        return trust.of(self.labelled, self.measures)

    def as_json(self) -> dict[str, Any]:
        return {
            "trust": self.trust.as_json(),
            "basis": "audit" if self.labelled.is_random else "not_random",
            "where": self.labelled.where or None,
            "labels": len(self.labelled.cases),
            "by_students": self.labelled.by_students,
            **plain(self.measures),
            "confusion": [cell._asdict() for cell in self.cells],
            "reliability": [one._asdict() | {"found": one.found._asdict()} for one in self.reliability],
            "learning": self.learning._asdict() | {"before": plain(self.before) or None},
        }


def rows(measures: Mapping[str, Interval]) -> list[Figure]:
    return [
        Figure.of(key, name, measures[key], form)._replace(meaning=meaning)
        for key, (name, form, meaning) in _MEASURES.items()
        if key in measures
    ]


def plain(measures: Mapping[str, Interval]) -> dict[str, Any]:
    return {name: interval._asdict() for name, interval in measures.items()}


def labelled(context: Context, metric: Metric, saved: SavedQuestion, *, all_labels: bool = False) -> Labelled:
    """Only what the scorer has answered is a case."""
    with refreshing.snapshot(context, [saved.version.id]) as db:
        reading = None if all_labels else audit_reading.of(context, metric)
        drawn = [(draw, one[0]) for draw, one in (reading.findings([saved]) if reading else ()) if one]
        if reading and drawn:
            counts = Counter(draw.stratum for draw, _ in drawn)
            weights = {stratum: reading.sizes[stratum] / count for stratum, count in counts.items()}
            verdicts = [(draw.revision_id, verdict, draw.stratum) for draw, verdict in drawn]
        else:
            weights = {0: 1}
            verdicts = [(one, verdict, 0) for one, (verdict, _) in _verdicts(context, metric, saved).items()]
        answers = _answers(db, [one for one, _, _ in verdicts], saved.version.id, metric.scorer.id)
        hidden = blindness.hidden_items(context, metric.dataset.id, list(answers))
    cases = []
    for revision_id, verdict, stratum in verdicts:
        raw, shown = answers.get(revision_id, (None, None))
        if isinstance(raw, Answer) and isinstance(shown, Answer):
            cases.append(
                LabelledAnswer(
                    revision_id, verdict, stratum, raw, shown, hidden.hides(revision_id, saved.question.key)
                )
            )
    where = reading.audit.filter if reading and drawn else ""
    seen = Labelled(saved.question.wording, cases, weights, bool(drawn), saved.version.meaning_id, where)
    seen = replace(seen, unanswered=len(verdicts) - len(cases))
    copied = students.answered_among(
        db, [case.revision_id for case in cases], saved.version.id, metric.scorer.id
    )
    seen = replace(seen, by_students=len(copied))
    if drawn:
        return seen
    # A trace that was labelled in two of its revisions is still one trace.
    covered = set(listing.current_revisions(db, [case.revision_id for case in cases]).values())
    return replace(seen, is_whole=len(covered) >= _NEARLY_ALL * traces.count(db, metric.dataset.id))


def assess(context: Context, metric: Metric, saved: SavedQuestion, *, all_labels: bool = False) -> Quality:
    seen, status = (
        labelled(context, metric, saved, all_labels=all_labels),
        learning.status(context, saved, metric.scorer.id),
    )
    if not seen.cases:
        return Quality(seen, (), {}, {}, (), status)
    raw, shown = [case.raw for case in seen.cases], [case.shown for case in seen.cases]
    counts, shares = quality.confusion(seen.arrays(shown))
    cells = [
        Cell(seen.outcomes[said], seen.outcomes[label], int(counts[said, label]), float(shares[said, label]))
        for said, label in np.argwhere(counts)
    ]
    before = seen.measures(raw) if raw != shown else {}
    return Quality(seen, cells, seen.measures(shown), before, quality.reliability(*seen.chances()), status)


def traces_in(context: Context, seen: Labelled, said: str, label: str) -> list[Brief]:
    """Those in one cell of the confusion matrix."""
    said, label = UNKNOWN if said == UNKNOWN else seen.wording.outcome(said), seen.wording.outcome(label)
    inside = [
        one.revision_id
        for one in seen.cases
        if (seen.said(one.shown), one.label) == (said, label) and not one.is_hidden
    ]
    blindness.note_shown(context, ((revision_id, seen.meaning_id) for revision_id in inside))
    return list(revisions.briefs(context.database.connection, inside).values())


def rivals(context: Context, seen: Labelled, saved: SavedQuestion) -> tuple[Labelled, list[Rival]]:
    """Every scorer that has itself answered some of the cases, on those that all of them have."""
    db, answered = context.database.connection, []
    for name in catalog.profiles(context):
        named = catalog.scorer(context, name)
        found = _answers(db, [case.revision_id for case in seen.cases], saved.version.id, named.id)
        for revision_id in students.answered_among(db, list(found), saved.version.id, named.id):
            del found[revision_id]
        if answers := {one: shown for one, (_, shown) in found.items() if not isinstance(shown, Failure)}:
            answered.append((named, answers))
    cases = [case for case in seen.cases if all(case.revision_id in answers for _, answers in answered)]
    shared = replace(seen, cases=cases, by_students=0)
    return shared, [
        Rival(
            named,
            shared.measures([answers[case.revision_id] for case in cases]),
            *summaries.effort(db, named.id) or (None, None),
        )
        for named, answers in answered
        if cases
    ]


def slips(context: Context, metric: Metric, saved: SavedQuestion) -> list[Slip]:
    """Labels with no ruling that the scorer finds very unlikely, the unlikeliest first."""
    context.user.require_admin("look for slips")
    db, wording, found = context.database.connection, saved.question.wording, []
    verdicts = _verdicts(context, metric, saved)
    for revision_id, (_, answer) in _answers(db, list(verdicts), saved.version.id, metric.scorer.id).items():
        verdict, given = verdicts[revision_id]
        if isinstance(answer, Failure) or any(one.kind == "adjudication" for one in given):
            continue
        if surprise := wording.surprise(answer, verdict, saved.question.limits):
            found.append((-surprise, revision_id, answer))
    found = sorted(found, key=lambda one: one[:2])[:_MOST_SLIPS]
    briefs = revisions.briefs(db, [revision_id for _, revision_id, _ in found])
    blindness.note_shown(context, ((revision_id, saved.version.meaning_id) for revision_id in briefs))
    return [Slip(briefs[one], verdicts[one][0], answer, verdicts[one][1]) for _, one, answer in found]


def _answers(
    db: Connection, revision_ids: list[int], version_id: int, scorer_id: int
) -> dict[int, tuple[Answer | Failure, Answer | Failure]]:
    """Raw and as shown. A scorer that has been stopped from clearing traces still answers for its misses."""
    found = results.of_revisions(db, revision_ids, version_id, scorer_id)
    return {one: (raw, raw if shown == NOT_CLEARED else shown) for one, (raw, shown) in found.items()}


def _verdicts(context: Context, metric: Metric, saved: SavedQuestion) -> dict[int, tuple[str, list[Label]]]:
    """By revision in this dataset: its majority's verdict, and its standing labels."""
    db, meaning_id = context.database.connection, saved.version.meaning_id
    votes = labels.votes(db, metric.dataset.id, meaning_id, current=False)
    outcomes, events = saved.question.wording.outcomes, labels.events_by_revision(db, meaning_id, list(votes))
    return {
        one: (verdict, standing(events[one])) for one in events if (verdict := majority(votes[one], outcomes))
    }
