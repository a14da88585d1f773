"""How a question's results divide among a student, the scorer and a judge, and how each has done."""

from collections.abc import Collection
from typing import Any, NamedTuple

from tracejury.domain.escalation import is_disputed
from tracejury.domain.results import STUDENT
from tracejury.store import escalations, students, summaries
from tracejury.workflows.catalog import SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.scoring.asking import in_money


class Tier(NamedTuple):
    """`agreement` is with its `labels`, weighted as an audit's are. None is not known."""

    origin: str
    name: str
    results: int
    share: float
    cost: float | None
    labels: int = 0
    agreement: float | None = None

    @property
    def cost_in_words(self) -> str:
        return "Not known" if self.cost is None else in_money(self.cost, "USD")

    @property
    def agreement_in_words(self) -> str:
        if self.agreement is None:
            return "No labels yet"
        return f"{self.agreement:.0%} of {self.labels:,} label{'s' * (self.labels != 1)}"

    def __str__(self) -> str:
        size = f"{self.results:,} results ({self.share:.0%})"
        merits = f"Cost: {self.cost_in_words}. Right: {self.agreement_in_words}."
        return f"{self.origin.capitalize()} {self.name}: {size}. {merits}"


class Checks(NamedTuple):
    """Of the local model's sure answers. `left` are those that the judge has not taken."""

    judge: str
    checked: int
    disagreed: int
    left: int

    @property
    def calls_for_whole(self) -> bool:
        return self.left > 0 and is_disputed(self.checked, self.disagreed)

    def __str__(self) -> str:
        return (
            f"The judge “{self.judge}” disagreed with {self.disagreed:,} of {self.checked:,} answers that "
            "the local model was sure of."
        )


def checks(context: Context, metric: Metric, saved: SavedQuestion) -> Checks | None:
    """None if nothing has been escalated."""
    db, target = context.database.connection, metric.target(saved)
    if not (tally := escalations.tally(db, target)).judge:
        return None
    counted = summaries.tallies(db, target)[0]
    left = counted.answered + counted.counts["declined"] - tally.escalated
    left -= students.counts(db, target).total()
    return Checks(tally.judge, tally.checked, tally.disagreed, left)


def disputed(context: Context, metrics: list[Metric]) -> list[tuple[Metric, Checks]]:
    """The definitions that are better escalated whole, each with the checks that show it."""
    found = ((metric, checks(context, metric, saved)) for metric in metrics for saved in metric.questions)
    return list({metric.ref: (metric, one) for metric, one in found if one and one.calls_for_whole}.values())


def of(context: Context, metric: Metric, saved: SavedQuestion, *, all_labels: bool = False) -> list[Tier]:
    """Empty if the scorer itself gave every result."""
    from tracejury.workflows.insights import quality  # NumPy is slow to import.

    db, target, profile = context.database.connection, metric.target(saved), metric.scorer.profile
    escalated, by_students = escalations.tally(db, target), students.counts(db, target).total()
    if not (escalated.judge or by_students):
        return []
    seen, counted = (
        quality.labelled(context, metric, saved, all_labels=all_labels),
        summaries.tallies(db, target)[0],
    )
    revision_ids, total = (
        [case.revision_id for case in seen.cases],
        counted.answered + counted.counts["declined"],
    )
    judged = escalations.values(db, revision_ids, target.version_id, target.scorer_id, first=False).keys()
    copied = students.answered_among(db, revision_ids, target.version_id, target.scorer_id)

    def tier(origin: str, name: str, results: int, cost: float | None, answered: Collection[int]) -> Tier:
        cases = [case for case in seen.cases if case.revision_id in answered]
        weights = [seen.weights[case.stratum] for case in cases]
        right = sum(
            w * seen.wording.agrees(case.shown, case.label) for w, case in zip(weights, cases, strict=True)
        )
        return Tier(
            origin, name, results, results / total, cost, len(cases), right / sum(weights) if cases else None
        )

    own, own_cost = total - by_students - escalated.escalated, None if profile.may_charge else 0
    found = [tier(profile.can.origin, profile.name, own, own_cost, set(revision_ids) - copied - judged)]
    if by_students:
        found.insert(0, tier(STUDENT, f"of {profile.name}", by_students, 0, copied))
    if escalated.judge:
        each = escalations.cost_of_one(db, target.dataset_id)
        found.append(
            tier("judge", escalated.judge, escalated.escalated, each and each * escalated.escalated, judged)
        )
    return found


def plain(
    context: Context, metric: Metric, saved: SavedQuestion, *, all_labels: bool = False
) -> dict[str, Any]:
    found = checks(context, metric, saved)
    return {
        "tiers": [tier._asdict() for tier in of(context, metric, saved, all_labels=all_labels)],
        "checks": found and found._asdict() | {"calls_for_whole": found.calls_for_whole},
    }
