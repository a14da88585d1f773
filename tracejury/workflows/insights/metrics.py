"""What a rate is of: a definition, in one dataset or the part that a filter meets, as one scorer sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tracejury.domain import filters
from tracejury.domain.audits import USUAL_RUBRIC_SIZE, USUAL_SIZE
from tracejury.domain.definitions import Definition, Rubric
from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import QuestionKey, Ref
from tracejury.store import audits, labels, summaries
from tracejury.store.summaries import Graded, Target
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context, Dataset
from tracejury.workflows.definitions import belonging

RUBRIC_OUTCOMES = ("passed", "not_passed", "undecided")


@dataclass(frozen=True)
class Metric:
    dataset: Dataset
    scorer: NamedScorer
    definition: Definition
    questions: Sequence[SavedQuestion]
    as_of: str = ""
    is_one_dimension: bool = False
    option: str = ""
    where: str = ""
    with_means: bool = True  # Each slice's means take far longer to work out than its shares.

    @property
    def ref(self) -> Ref:
        return self.definition.ref

    @property
    def name(self) -> str:
        """What `find` takes."""
        return self.ref.name if self.rubric else self.ref.id

    @property
    def link(self) -> dict[str, str]:
        """The parameters of the list of its traces."""
        link = {"dataset": self.dataset.name, "scorer": self.scorer.profile.name, "question": self.name}
        return link | {name: value for name, value in (("as_of", self.as_of), ("where", self.where)) if value}

    @property
    def scope(self) -> Target | Graded:
        """Where its outcomes are counted."""
        if self.rubric:
            return Graded(self.dataset.id, self.scorer.id, self.rubric.id)
        return self.target(self.questions[0])

    @property
    def rubric(self) -> Rubric | None:
        return self.definition if isinstance(self.definition, Rubric) and not self.is_one_dimension else None

    @property
    def outcomes(self) -> tuple[str, ...]:
        """Yes, no, and cannot tell; or a choice's options; or one dimension's levels."""
        return RUBRIC_OUTCOMES if self.rubric else self.questions[0].question.wording.outcomes

    @property
    def main(self) -> str:
        """The outcome that a comparison, a trend or a gate is about."""
        return self.option or self.outcomes[0]

    @property
    def unclear(self) -> str:
        """The outcome that says neither yes nor no. Empty for options, which all stand alike."""
        return RUBRIC_OUTCOMES[-1] if self.rubric else self.questions[0].question.wording.unclear

    @property
    def decided_name(self) -> str:
        """What the share of yes is called, once the traces that cannot be told are set aside."""
        return self.unclear and ("passed_among_decided" if self.rubric else "present_among_observable")

    @property
    def leading(self) -> tuple[str, ...]:
        """The outcomes whose ranges say how firm the rates are."""
        return (self.main,) if self.unclear or self.option else self.outcomes

    @property
    def usual_audit_size(self) -> int:
        return USUAL_RUBRIC_SIZE if self.rubric else USUAL_SIZE

    @property
    def meaning_ids(self) -> list[int]:
        return sorted(saved.version.meaning_id for saved in self.questions)

    @property
    def version_ids(self) -> list[int]:
        return [saved.version.id for saved in self.questions]

    @property
    def follows_labels(self) -> bool:
        """Whether the traces that its filter meets can change as people review it."""
        names = {
            f"{kind}.{saved.question.key}".casefold()
            for saved in self.questions
            for kind in ("label", "choice")
        }
        return any(
            condition.field.casefold() in (*names, "note", *["label"] * (condition.operator == filters.HAS))
            for condition in filters.parse(self.where).conditions
        )

    @property
    def is_exact(self) -> bool:
        return bool(self.questions[0].question.wording.rule)

    @property
    def called_tools(self) -> tuple[str, ...]:
        """Those of a rule that a single call can meet."""
        rule = self.questions[0].question.wording.rule
        return rule.tool_called if rule and rule.needed == 1 else ()

    @property
    def scale(self) -> tuple[int, int]:
        return self.rubric.scale if self.rubric else (0, 1)

    def share_of_scale(self, score: float) -> float:
        return (score - self.scale[0]) / (self.scale[1] - self.scale[0])

    def question(self, key: QuestionKey) -> SavedQuestion:
        return next(saved for saved in self.questions if saved.question.key == key)

    def only(self, key: QuestionKey) -> "Metric":
        return replace(self, questions=[self.question(key)], is_one_dimension=bool(key.rubric))

    def among(self, where: str) -> "Metric":
        """Of only the traces that meet a filter."""
        return replace(self, where=str(filters.parse(where)))

    def target(self, saved: SavedQuestion) -> Target:
        return Target(self.dataset.id, self.scorer.id, saved.version.id)


def usual_scorer(context: Context, dataset: str) -> str:
    """The local one, unless only others have results in the dataset: then the one added last."""
    db, dataset_id = context.database.connection, context.dataset(dataset).id
    names = [DEFAULT_SCORER, *reversed(catalog.profiles(context))]
    used = (name for name in names if summaries.has_results(db, dataset_id, catalog.scorer(context, name).id))
    return next(used, DEFAULT_SCORER)


def find(context: Context, dataset: str, name: str, scorer: str | None = None) -> Metric:
    """A `name` such as "intent=billing" is about one option of a choice."""
    current, (name, _, option) = catalog.load(context), name.partition("=")
    (metric,) = _metrics(context, current, dataset, [current.definition(name)], scorer)
    if option and metric.unclear:
        raise TraceJuryError(f"“{name}” is a {metric.ref.kind}, which has no options. Name it alone.")
    return replace(metric, option=metric.questions[0].question.wording.outcome(option)) if option else metric


def of_question(context: Context, dataset: str, question: QuestionKey, scorer: str | None = None) -> Metric:
    return find(context, dataset, catalog.load(context).question(question).question.ref.name, scorer)


def elsewhere(context: Context, metric: Metric, dataset: str) -> Metric:
    """The same in another dataset, and by the same scorer."""
    found = find(context, dataset, metric.name, metric.scorer.profile.name)
    return replace(found, option=metric.option, where=metric.where)


def as_of(context: Context, metric: Metric, source: str) -> Metric:
    """A behavior as another scorer or an earlier wording answered it. `source` has their ids: "3-7"."""
    (scorer_id, _, version_id), (question, _) = source.partition("-"), metric.questions[0]
    versions = {str(version.id): version for version in catalog.history(context, question.key)}
    if metric.rubric or version_id not in versions or not (scorer_id.isdecimal() and len(scorer_id) < 10):
        raise UnknownError("Those earlier results are not in this workspace. Open the chart again.")
    version = versions[version_id]
    # An earlier version of a choice may have other options.
    asked = [SavedQuestion(replace(question, wording=version.wording), version)]
    scorer = metric.scorer._replace(id=int(scorer_id))
    return replace(metric, scorer=scorer, questions=asked, as_of=source)


def defined(
    context: Context, dataset: str, scorer: str | None = None, among: catalog.Catalog | None = None
) -> list[Metric]:
    """By default all that are open to the dataset.

    A built-in rubric is left out until it is scored, labelled or audited here.
    """
    with context.database.snapshot() as db:
        current = among or belonging.open_to(context, dataset)
        audited = [audit.meaning_ids for audit in audits.open_in(db, context.dataset(dataset).id)]
        return [
            metric
            for metric in _metrics(context, current, dataset, current.active, scorer)
            if not current.is_built_in(metric.ref)
            or metric.meaning_ids in audited
            or any(summaries.has_results(db, *metric.target(saved)) for saved in metric.questions)
            or labels.votes(db, metric.dataset.id, metric.meaning_ids[0])
        ]


def exact_rules(context: Context, dataset: str, scorer: str) -> list[Metric]:
    current = catalog.load(context)
    rules = [behavior for behavior in current.behaviors.values() if behavior.rule]
    return _metrics(context, current, dataset, rules, scorer) if rules else []


def scorers_with_answers(context: Context, metric: Metric) -> list[NamedScorer]:
    """Those that have answered some of the metric, the one with the most answers first."""
    db, dataset_id = context.database.connection, metric.dataset.id
    answers = summaries.answers_by_scorer(db, dataset_id, metric.version_ids)
    named = (catalog.scorer(context, name) for name in (catalog.profiles(context) if answers else ()))
    return sorted(
        (scorer for scorer in named if scorer.id in answers), key=lambda scorer: -answers[scorer.id]
    )


def _metrics(
    context: Context, current: catalog.Catalog, dataset: str, chosen: Sequence[Definition], scorer: str | None
) -> list[Metric]:
    """With no scorer named, one that has results takes the place of one that has none.

    An exact rule answers the same under every scorer, so it is always read where it has the most answers.
    """
    db, settings = context.database.connection, context.dataset(dataset)
    named, found = catalog.scorer(context, scorer or usual_scorer(context, dataset)), []
    for definition in chosen:
        metric = Metric(settings, named, definition, current.asked_by(definition.ref))
        answers = summaries.answers_by_scorer(db, settings.id, metric.version_ids)
        own = answers.get(named.id, 0)
        if own < max(answers.values(), default=0) and (metric.is_exact or not (scorer or own)):
            metric = replace(metric, scorer=next(iter(scorers_with_answers(context, metric)), named))
        found.append(metric)
    return found
