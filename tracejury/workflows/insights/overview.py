"""A dataset at a glance: what one scorer has said so far, and how much it has not scored."""

from collections import Counter
from dataclasses import dataclass

from tracejury.domain.definitions import Rubric
from tracejury.domain.intervals import Figure
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import Question, QuestionKey
from tracejury.store import audits, labels, summaries, traces
from tracejury.store.database import Connection
from tracejury.store.summaries import MeanRating, Tally, Target
from tracejury.workflows import catalog
from tracejury.workflows.context import Context
from tracejury.workflows.insights import audit_reading, rates, topics


@dataclass(frozen=True)
class BehaviorSummary:
    """`counts` has each verdict, and failed and unscored. Together they are the whole dataset."""

    question: Question
    counts: Counter[str]
    histogram: list[int]
    labelled: int


@dataclass(frozen=True)
class RubricSummary:
    """`counts` has passed, not_passed, undecided and unscored.

    `failed` counts dimension results, and `answered` the traces of the least scored dimension.
    """

    rubric: Rubric
    counts: Counter[str]
    bands: Counter[str]
    violations: Counter[str]
    mean_score: float | None
    means: dict[str, MeanRating]
    failed: int
    answered: int


@dataclass(frozen=True)
class Overview:
    """Holds only the behaviors and rubrics that have results here.

    `is_complete` means that they, and all else that users have defined, cover every trace.
    `audited` has the rates that audits give, by the name of the behavior or "rubric/".
    """

    traces: int
    behaviors: list[BehaviorSummary]
    rubrics: list[RubricSummary]
    is_complete: bool
    audited: dict[str, Figure]


def summarise(context: Context, dataset: str, scorer: str = DEFAULT_SCORER) -> Overview:
    with context.database.snapshot() as db:
        dataset_id, scorer_id = context.dataset(dataset).id, catalog.scorer(context, scorer).id
        current, total = catalog.load(context), traces.count(db, dataset_id)
        labelled = labels.labelled_counts(db, dataset_id)
        targets = {
            key: Target(dataset_id, scorer_id, version.id) for key, version in current.versions.items()
        }
        behaviors = []
        for question, version in current.select(current.behaviors, ()):
            if counts := summaries.tallies(db, targets[question.key])[0].counts:
                counts["unscored"] = total - counts.total()
                histogram = summaries.presence_histogram(db, targets[question.key])
                behaviors.append(
                    BehaviorSummary(question, counts, histogram, labelled.get(version.meaning_id, 0))
                )
        rubrics = [
            _rubric_summary(db, rubric, grades, targets, total)
            for rubric in current.rubrics.values()
            if (grades := summaries.grade_tallies(db, dataset_id, scorer_id, rubric.id)[0]).counts
        ]
    usual_behaviors, usual_rubrics = current.usual_choice()
    gaps = [one.counts["unscored"] + one.counts["failed"] for one in behaviors]
    gaps += [total - one.answered for one in rubrics]
    all_begun = len(behaviors) == len(usual_behaviors) and set(usual_rubrics) <= {
        one.rubric.id for one in rubrics
    }
    is_complete = bool(gaps) and all_begun and not any(gaps)
    return Overview(total, behaviors, rubrics, is_complete, _audited(context, dataset, scorer))


def edited_since_scored(context: Context, dataset: str, scorer: str = DEFAULT_SCORER) -> list[str]:
    """The titles of the questions that have more results here in an earlier wording than in the present."""
    with context.database.snapshot() as db:
        current, ids = (
            catalog.load(context),
            (context.dataset(dataset).id, catalog.scorer(context, scorer).id),
        )

        def answered(version_id: int) -> int:
            return summaries.tallies(db, Target(*ids, version_id))[0].answered

        return [
            current.titles()[str(key)]
            for key, (_, now) in current.questions.items()
            if any(
                answered(one.id) > answered(now.id)
                for one in catalog.history(context, key)
                if one.id != now.id
            )
        ]


def _audited(context: Context, dataset: str, scorer: str) -> dict[str, Figure]:
    if not audits.open_in(context.database.connection, context.dataset(dataset).id):
        return {}
    readings = (audit_reading.of(context, topic) for topic in topics.defined(context, dataset, scorer))
    return {one.topic.name: rates.headline(one) for one in readings if one and one.labels}


def _rubric_summary(
    db: Connection, rubric: Rubric, grades: Tally, targets: dict[QuestionKey, Target], total: int
) -> RubricSummary:
    own = {key.id: summaries.tallies(db, one)[0] for key, one in targets.items() if key.rubric == rubric.id}
    return RubricSummary(
        rubric,
        grades.counts + Counter(unscored=total - grades.counts.total()),
        grades.bands,
        grades.violations,
        mean_score=grades.mean.score,
        means={name: one.mean for name, one in own.items()},
        failed=sum(one.counts["failed"] for one in own.values()),
        answered=min(one.answered for one in own.values()),
    )
