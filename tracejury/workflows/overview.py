"""A dataset at a glance: what one scorer has said so far, and how much it has not scored."""

from collections import Counter
from dataclasses import dataclass

from tracejury.domain.definitions import DEFAULT_SCORER, Rubric
from tracejury.domain.questions import Question
from tracejury.store import labels, results, summaries, traces
from tracejury.store.summaries import MeanRating, Target
from tracejury.workflows import catalog
from tracejury.workflows.context import Context


@dataclass(frozen=True)
class BehaviorSummary:
    """`counts` has each verdict, and failed and unscored. Together they are the whole dataset."""

    question: Question
    counts: Counter[str]
    histogram: list[int]
    labelled: int


@dataclass(frozen=True)
class RubricSummary:
    """`counts` has passed, not_passed, undecided and unscored."""

    rubric: Rubric
    counts: Counter[str]
    bands: Counter[str]
    mean_score: float | None
    means: dict[str, MeanRating]
    failed: int


@dataclass(frozen=True)
class Overview:
    """Holds only the behaviors and rubrics that have results here."""

    traces: int
    behaviors: list[BehaviorSummary]
    rubrics: list[RubricSummary]


def summarise(context: Context, dataset: str, scorer: str = DEFAULT_SCORER) -> Overview:
    with context.database.snapshot() as db:
        dataset_id, scorer_id = context.dataset(dataset).id, catalog.scorer(context, scorer).id
        current, total = catalog.load(context), traces.count(db, dataset_id)
        labelled = labels.labelled_counts(db, dataset_id)
        behaviors = []
        for question, version in current.select(current.behaviors, ()):
            target = Target(dataset_id, scorer_id, version.id)
            if counts := summaries.verdict_counts(db, target):
                counts["unscored"] = total - counts.total()
                histogram = summaries.presence_histogram(db, target)
                behaviors.append(
                    BehaviorSummary(question, counts, histogram, labelled.get(version.meaning_id, 0))
                )
        rubrics = []
        for rubric in current.rubrics.values():
            if grades := summaries.grade_counts(db, dataset_id, scorer_id, rubric.id):
                targets = {
                    saved.question.key.id: Target(dataset_id, scorer_id, saved.version.id)
                    for saved in current.dimensions(rubric.id)
                }
                counts, bands, scored = Counter[str](), Counter[str](), sum(row["scored"] for row in grades)
                for row in grades:
                    counts[results.grade_of(row).verdict] += row["traces"]
                    bands[row["band"]] += row["traces"]
                counts["unscored"] = total - counts.total()
                mean = sum(row["score"] or 0 for row in grades) / scored if scored else None
                means = {name: summaries.mean_rating(db, target) for name, target in targets.items()}
                failed = sum(summaries.verdict_counts(db, target)["failed"] for target in targets.values())
                rubrics.append(RubricSummary(rubric, counts, bands, mean, means, failed))
    return Overview(total, behaviors, rubrics)
