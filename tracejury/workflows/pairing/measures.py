"""The rows of a comparison: each is one number that a trace can have, from a question or from a field."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tracejury.domain import directions
from tracejury.domain.columns import Column, Ids, Numbers, among, as_ids
from tracejury.domain.definitions import Behavior, Choice, Definitions
from tracejury.domain.directions import HIGHER, LOWER, NEITHER
from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.domain.fields import DERIVED
from tracejury.domain.questions import in_words
from tracejury.domain.verdicts import settled
from tracejury.store import directions as stored_directions
from tracejury.store import labels, summaries
from tracejury.workflows import catalog
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.definitions import belonging, defining
from tracejury.workflows.exploring import outcomes
from tracejury.workflows.exploring.filtering import SCORE, Table
from tracejury.workflows.insights import audit_reading, means, metrics, numeric_fields
from tracejury.workflows.insights.field_metrics import FIELD
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.pairing.cases import Cases, Run
from tracejury.workflows.review import blindness
from tracejury.workflows.scoring import refreshing

SCORE_OF = f"{SCORE}."
"""Before a rubric's id, it names the rubric's mean score and not its pass rate."""


class Values(NamedTuple):
    """One for each of a run's traces. NaN is no value, and `is_unanswered` says where one is yet to come.

    So a trace where a behavior is not observable has no value, and is not unanswered. Of the unanswered,
    a run could answer those that the scorer has not declined.
    """

    numbers: Numbers
    is_unanswered: np.ndarray
    is_unscored: np.ndarray | None = None


@dataclass(frozen=True)
class Measure:
    """Of a `metric` in the new run, or else of a `field`. `good` is HIGHER, LOWER or empty."""

    name: str
    title: str
    good: str
    metric: Metric | None = None
    field: str = ""
    is_score: bool = False

    @property
    def is_judged(self) -> bool:
        """By a model, and so unchecked until people have looked."""
        return self.metric is not None and not self.metric.is_exact

    @property
    def is_count(self) -> bool:
        return self.field.casefold() in DERIVED

    @property
    def has_direction(self) -> bool:
        """Whether it is for someone to say which way is good."""
        return not (self.metric and self.metric.rubric)

    @property
    def option(self) -> str:
        return self.metric.option if self.metric else ""

    @property
    def passing_in_words(self) -> str:
        if not self.metric:
            return f"{self.field} is {'0 or false' if self.good == LOWER else '1 or true'}"
        if self.metric.rubric:
            return f"It passes {self.metric.definition.title}"
        return f"“{self.title}” is {'absent' if self.good == LOWER else 'present'}"

    @property
    def no_value_in_words(self) -> str:
        if not self.metric:
            return f"with no {self.field}"
        return f"marked {in_words(self.metric.unclear).lower()}"

    def of_verdicts(self, verdicts: list[str]) -> float:
        """The value that people's verdicts, one for each of the metric's questions, give a trace."""
        assert self.metric
        outcome = verdicts[0]
        if rubric := self.metric.rubric:
            grade = audit_reading.graded(rubric, verdicts)
            if self.is_score:
                return np.nan if grade.score is None else grade.score
            outcome = grade.verdict
        return np.nan if outcome == self.metric.unclear else float(outcome == self.metric.main)


class Reader:
    """Reads measures off one run. A choice's options share one reading."""

    def __init__(self, run: Run) -> None:
        self._run, self._context = run, run.table.context
        self._metrics: dict[str, Metric] = {}
        self._shown: dict[str, dict[str, np.ndarray]] = {}

    def metric(self, metric: Metric) -> Metric:
        """As this run's dataset has it."""
        if metric.name not in self._metrics:
            self._metrics[metric.name] = metrics.elsewhere(self._context, metric, self._run.name)
        return replace(self._metrics[metric.name], option=metric.option)

    def values(self, measure: Measure) -> Values:
        if not measure.metric:
            return Values(self._of_field(measure.field), np.zeros(len(self._run.revision_ids), bool))
        metric, revision_ids = self.metric(measure.metric), self._run.revision_ids
        shown, numbers = self._by_shown(metric), np.full(len(revision_ids), np.nan)
        is_answered = np.zeros(len(revision_ids), bool)
        for outcome in shown.keys() & set(metric.outcomes):
            is_answered |= shown[outcome]
            if outcome != metric.unclear:
                numbers[shown[outcome]] = outcome == metric.main
        if measure.is_score:
            with refreshing.snapshot(self._context, metric.version_ids) as db:
                scored, scores = summaries.scores(db, metric.scope)
            numbers = Column("", as_ids(scored), np.arange(len(scores)), scores).numbers_of(revision_ids)
            numbers[~is_answered] = np.nan
        return Values(numbers, ~is_answered, ~is_answered & ~shown.get("declined", is_answered))

    def outcomes(self, metric: Metric) -> Ids:
        """For each trace, the place of the scorer's verdict among the metric's outcomes, or -1."""
        shown, found = self._by_shown(self.metric(metric)), np.full(len(self._run.revision_ids), -1)
        for place, outcome in enumerate(metric.outcomes):
            if outcome in shown:
                found[shown[outcome]] = place
        return found

    def labelled(self, measure: Measure, fewest: int) -> Values | None:
        """By people's settled labels, unless under `fewest` of the dataset's traces have one."""
        assert measure.metric
        metric, db = self.metric(measure.metric), self._context.database.connection
        verdicts = []
        for question, version in metric.questions:
            votes = labels.votes(db, metric.dataset.id, version.meaning_id)
            if len(votes) < fewest:
                return None
            given = {revision_id: settled(stands) for revision_id, stands in votes.items()}
            verdicts.append({key: said for key, said in given.items() if said in question.wording.outcomes})
        whole = sorted(set(verdicts[0]).intersection(*verdicts[1:]))
        numbers = [measure.of_verdicts([str(said[key]) for said in verdicts]) for key in whole]
        column = Column.of("", zip(whole, numbers, strict=True))
        return Values(column.numbers_of(self._run.revision_ids), ~among(self._run.revision_ids, whole))

    def hidden(self, measure: Measure) -> Ids:
        """The traces whose answer this user may not know yet."""
        if not measure.metric:
            return as_ids(())
        keys = {saved.question.key for saved in measure.metric.questions}
        items = blindness.hidden_items(self._context, self._run.table.dataset.id)
        return as_ids(revision_id for revision_id, asked in items.items() if asked & keys)

    def _by_shown(self, metric: Metric) -> dict[str, np.ndarray]:
        if metric.name not in self._shown:
            with refreshing.snapshot(self._context, metric.version_ids) as db:
                groups = summaries.by_shown(db, metric.scope)
            self._shown[metric.name] = {
                shown: among(self._run.revision_ids, revision_ids) for shown, revision_ids in groups.items()
            }
        return self._shown[metric.name]

    def _of_field(self, field: str) -> Numbers:
        column = self._run.table.index.find(field)
        if not (column and (found := means.numeric(column))):
            return np.full(len(self._run.revision_ids), np.nan)
        return means.by_trace(column, found.numbers, self._run.revision_ids)


def chosen(context: Context, found: Cases, names: Sequence[str]) -> list[Measure]:
    """Those with these names. With none, both runs' questions, and the fields that measure something."""
    runs, scorer = (found.before, found.after), found.pairing.scorer
    if names:
        return [measure for name in names for measure in named(context, found.after.table, name, scorer)]
    refs = dict.fromkeys(
        metric.ref
        for run in reversed(runs)
        for metric in metrics.defined(context, run.name, scorer, belonging.own(context, run.name))
    )
    defined = [metrics.find(context, runs[-1].name, ref.name, scorer) for ref in refs]
    fields = [numeric_fields.find(context, run.name) for run in reversed(runs)]
    names = [name for side in fields for name in side.measured] + [
        name for side in fields for name in side.derived
    ]
    once = {name.casefold(): name for name in reversed(names)}
    asked = [measure for metric in defined for measure in of_metric(metric)]
    measured = [of_field(context, once[name]) for name in dict.fromkeys(map(str.casefold, names))]
    # How a run turned out, such as its reward, comes before everything else.
    return sorted(asked + measured, key=lambda measure: not outcomes.is_named_as_outcome(measure.field))


def named(context: Context, table: Table, name: str, scorer: str | None) -> list[Measure]:
    """A definition's id, "choice=option", "score.RUBRIC" or a field. A choice alone gives all its options."""
    current, dataset = catalog.load(context), table.dataset.name
    definitions = [definition.ref for definition in current.active]
    if name.partition("=")[0] in {form for ref in definitions for form in (ref.id, ref.name)}:
        return [
            measure
            for measure in of_metric(metrics.find(context, dataset, name, scorer))
            if not measure.is_score
        ]
    if name in {SCORE_OF + rubric_id for rubric_id in current.rubrics}:
        return of_metric(metrics.find(context, dataset, f"{name.removeprefix(SCORE_OF)}/", scorer))[1:]
    field = name.removeprefix(FIELD)
    if (column := table.index.find(field)) and column.values:
        if not means.numeric(column):
            raise TraceJuryError(
                f"“{field}” has values such as “{str(column.values[0])[:40]}” in “{dataset}”, so it has no "
                "mean. Choose a field of numbers, or of true and false."
            )
        return [of_field(context, field)]
    known = [*(ref.id for ref in definitions), *numeric_fields.find(context, dataset).offered]
    raise unknown(f"question or field in “{dataset}” called", field, known, "")


def single(context: Context, table: Table, name: str, scorer: str | None) -> Measure:
    first, *others = named(context, table, name, scorer)
    if others:
        raise TraceJuryError(f"“{name}” is a choice. Name one of its options, as in {first.name}.")
    return first


def of_metric(metric: Metric) -> list[Measure]:
    definition = metric.definition
    if isinstance(definition, Behavior):
        return [Measure(metric.name, definition.title, definition.good or "", metric)]
    if isinstance(definition, Choice):
        return [
            Measure(
                f"{metric.name}={option}",
                f"{definition.title}: {in_words(option)}",
                definition.good.get(option, ""),
                replace(metric, option=option),
            )
            for option in metric.leading
        ]
    return [
        Measure(metric.name, f"{definition.title}: passes", HIGHER, metric),
        Measure(SCORE_OF + definition.id, f"{definition.title}: score", HIGHER, metric, is_score=True),
    ]


def of_field(context: Context, field: str) -> Measure:
    said = stored_directions.of_fields(context.database.connection).get(field.casefold())
    good = directions.of_field(field) if said is None else said
    return Measure(FIELD + field, field, "" if good == NEITHER else good, field=field)


def set_direction(context: Context, dataset: str, name: str, good: str) -> None:
    """Say which way is good for a behavior, a choice's option or a field, in every dataset."""
    context.user.require_admin("say which way is good")
    if good not in (HIGHER, LOWER, NEITHER):
        raise UnknownError(f"“{good[:40]}” is no direction. Use {HIGHER}, {LOWER} or {NEITHER}.")
    with context.database.write() as db:
        measure = single(context, Table(context, dataset), name, None)
        if not (metric := measure.metric):
            stored_directions.put(db, measure.field, good)
            return
        definition, said = metric.definition, None if good == NEITHER else good
        if isinstance(definition, Choice):
            options = {option: way for option, way in (definition.good | {metric.main: said}).items() if way}
            definition = definition.edited(good=options)
        elif isinstance(definition, Behavior):
            definition = definition.edited(good=said)
        else:
            raise TraceJuryError(f"“{metric.ref.id}” is a rubric, and for a rubric higher is always better.")
        defining.define(context, Definitions.of(definition))
