"""What a rate is of: a behavior or a rubric, in one dataset, as one scorer sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracejury.domain.definitions import Definition, Ref, Rubric
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import BEHAVIOR_OUTCOMES, QuestionKey
from tracejury.store import audits, summaries
from tracejury.store.summaries import Target
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context, Dataset

RUBRIC_OUTCOMES = ("passed", "not_passed", "undecided")


@dataclass(frozen=True)
class Topic:
    dataset: Dataset
    scorer: NamedScorer
    definition: Definition
    questions: Sequence[SavedQuestion]

    @property
    def ref(self) -> Ref:
        return self.definition.ref

    @property
    def name(self) -> str:
        """What `find` takes. A rubric's ends in a slash."""
        return self.ref.id + "/" * bool(self.rubric)

    @property
    def rubric(self) -> Rubric | None:
        return self.definition if isinstance(self.definition, Rubric) else None

    @property
    def outcomes(self) -> tuple[str, ...]:
        """Yes, no, and cannot tell."""
        return RUBRIC_OUTCOMES if self.rubric else BEHAVIOR_OUTCOMES

    @property
    def decided_name(self) -> str:
        """What the share of yes is called, once the traces that cannot be told are set aside."""
        return "passed_among_decided" if self.rubric else "present_among_observable"

    @property
    def meaning_ids(self) -> list[int]:
        return sorted(saved.version.meaning_id for saved in self.questions)

    @property
    def is_exact(self) -> bool:
        return bool(self.questions[0].question.wording.rule)

    @property
    def called_tools(self) -> tuple[str, ...]:
        """Those of a rule that a single call meets."""
        rule = self.questions[0].question.wording.rule
        return rule.tool_called if rule and rule.needed == 1 else ()

    @property
    def scale(self) -> tuple[int, int]:
        return self.rubric.scale if self.rubric else (0, 1)

    def share_of_scale(self, score: float) -> float:
        return (score - self.scale[0]) / (self.scale[1] - self.scale[0])

    def question(self, key: QuestionKey) -> SavedQuestion:
        return next(saved for saved in self.questions if saved.question.key == key)

    def target(self, saved: SavedQuestion) -> Target:
        return Target(self.dataset.id, self.scorer.id, saved.version.id)


def usual_scorer(context: Context, dataset: str) -> str:
    """The local one, unless only others have results in the dataset: then the one added last."""
    db, dataset_id = context.database.connection, context.dataset(dataset).id
    names = [DEFAULT_SCORER, *reversed(catalog.profiles(context))]
    used = (name for name in names if summaries.has_results(db, dataset_id, catalog.scorer(context, name).id))
    return next(used, DEFAULT_SCORER)


def find(context: Context, dataset: str, name: str, scorer: str | None = None) -> Topic:
    current = catalog.load(context)
    named = catalog.scorer(context, scorer or usual_scorer(context, dataset))
    return _topic(current, context.dataset(dataset), named, current.definition(name))


def of_question(context: Context, dataset: str, question: QuestionKey, scorer: str | None = None) -> Topic:
    catalog.load(context).question(question)
    return find(context, dataset, f"{question.rubric}/" if question.rubric else question.id, scorer)


def defined(context: Context, dataset: str, scorer: str | None = None) -> list[Topic]:
    """Behaviors, then rubrics. A built-in rubric is left out until it is scored or audited here."""
    with context.database.snapshot() as db:
        current, settings = catalog.load(context), context.dataset(dataset)
        named = catalog.scorer(context, scorer or usual_scorer(context, dataset))
        audited = [audit.meaning_ids for audit in audits.open_in(db, settings.id)]
        everything: list[Definition] = [*current.behaviors.values(), *current.rubrics.values()]
        return [
            topic
            for topic in (_topic(current, settings, named, one) for one in everything)
            if not current.is_built_in(topic.ref)
            or topic.meaning_ids in audited
            or summaries.has_results(db, *topic.target(topic.questions[0]))
        ]


def _topic(current: catalog.Catalog, dataset: Dataset, named: NamedScorer, definition: Definition) -> Topic:
    is_rubric = isinstance(definition, Rubric)
    questions = current.dimensions(definition.id) if is_rubric else current.select([definition.id], ())
    return Topic(dataset, named, definition, questions)
