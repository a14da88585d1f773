"""What the lead of a review sees and sets: progress, who holds what, disputes and agreement."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.labels import standing
from tracejury.domain.questions import Question, QuestionKey
from tracejury.domain.queueing import ENDINGS, MAX_REVIEWS, REASONS, Counts
from tracejury.stats.agreement import Agreement, agreement
from tracejury.store import items, labels, leases, traces
from tracejury.store.database import timestamp
from tracejury.workflows import catalog
from tracejury.workflows.context import Context, Dataset, unknown
from tracejury.workflows.review import auditing, queue
from tracejury.workflows.review.labeling import settle
from tracejury.workflows.review.subjects import Case, Subject
from tracejury.workflows.scoring import recording

_MAX_BUDGET = 10**9


class Line(NamedTuple):
    question: Question
    reason: str
    counts: Counts


class Holder(NamedTuple):
    reviewer: str
    trace_id: str
    question: Question
    expires_at: str


class Throughput(NamedTuple):
    reviewer: str
    labels: int
    last_hour: int
    latest: str


class UnknownGroup(NamedTuple):
    """Not-observable items of one question whose traces end the same way."""

    question: Question
    ending: str
    kept: bool
    size: int


@dataclass(frozen=True)
class QueueStatus:
    dataset: Dataset
    total: Counts
    budget_used: int
    lines: list[Line]
    holders: list[Holder]
    throughput: list[Throughput]
    unknown_groups: list[UnknownGroup]


def status(context: Context, dataset: str) -> QueueStatus:
    with context.database.snapshot() as db:
        settings, now = context.dataset(dataset), context.clock()
        questions = {meaning: saved.question for meaning, saved in catalog.load(context).by_meaning.items()}
        tallied = queue.tally(context, settings)
        lines = [
            Line(question, reason, counts)
            for meaning, question in questions.items()
            for reason in REASONS
            if (counts := tallied.counts[meaning][reason]) != Counts()
        ]
        holders = []
        for holding in leases.holdings(db, settings.id, list(questions), now):
            item = items.get(db, holding.item_id)
            holders.append(
                Holder(holding.reviewer, item.trace_id, questions[item.meaning_id], _utc(holding.expires_at))
            )
        unknowns = Counter[tuple[int, str, bool]]()
        for group in items.groups(db, settings.id, list(questions), now):
            if group.reason == "not_observable" and (group.is_untouched or group.state == "kept_unknown"):
                unknowns[group.meaning_id, group.ending, not group.is_untouched] += group.size
        groups = [
            UnknownGroup(questions[meaning], ending, kept, size)
            for (meaning, ending, kept), size in unknowns.most_common()
        ]
        pace = [Throughput(*row) for row in labels.throughput(db, settings.id, _utc(now - 3600))]
    return QueueStatus(
        settings, tallied.total(list(questions)), tallied.spent.total(), lines, holders, pace, groups
    )


def set_policy(
    context: Context, dataset: str, *, budget: int | None = None, reviews: int | None = None
) -> Dataset:
    """A new number of reviews applies to every item, so finished ones may open again."""
    context.user.require_admin("set the review budget and the number of reviews")
    with context.database.write() as db:
        before = context.dataset(dataset)
        after = replace(
            before,
            review_budget=before.review_budget if budget is None else budget,
            reviews_needed=before.reviews_needed if reviews is None else reviews,
        )
        if not (1 <= after.reviews_needed <= MAX_REVIEWS and 0 <= after.review_budget <= _MAX_BUDGET):
            raise TraceJuryError(
                f"Choose 1 to {MAX_REVIEWS} reviews an item, and a budget of 0 to {_MAX_BUDGET:,}."
            )
        traces.set_review_policy(db, after)
        if after.reviews_needed != before.reviews_needed:
            reviewed = items.reviewed_ids(db, after.id)
            for item_id in reviewed:
                settle(db, item_id)
            recording.requeue(context, reviewed)
    return after


def keep_unknown(
    context: Context, dataset: str, question: QuestionKey, ending: str, *, keep: bool = True
) -> int:
    """Take a whole group out of the queue, or put it back. No label is written."""
    context.user.require_admin("keep a group as unknown")
    if ending not in ENDINGS:
        raise unknown("ending", ending, ENDINGS, "")
    with context.database.write() as db:
        (meaning,) = queue.meanings(context, question)
        return items.keep_unknown(
            db, context.dataset(dataset).id, meaning, ending, keep=keep, now=context.clock()
        )


def cases(context: Context, dataset: str, state: str, limit: int = 200) -> list[Case]:
    """Items that are "disputed" or "excluded", each with its standing labels."""
    with context.database.snapshot() as db:
        by_meaning, found = catalog.load(context).by_meaning, []
        for item in items.in_state(db, context.dataset(dataset).id, list(by_meaning), state, limit):
            question, version = by_meaning[item.meaning_id]
            subject = Subject(dataset, item.trace_id, str(question.key), item.revision, version.hash)
            found.append(Case(subject, item.revision_id, question, standing(labels.events(db, item.id))))
    return found


def to_settle(context: Context, dataset: str) -> list[Case]:
    """Disagreements, and for an admin the audits' draws that have no blind label."""
    draws = auditing.all_unresolved(context, dataset) if context.user.is_admin else []
    return list({case.subject: case for case in cases(context, dataset, "disputed") + draws}.values())


def agreements(context: Context, dataset: str) -> list[tuple[Question, Agreement]]:
    """For each question that two people have labelled on the same trace."""
    with context.database.snapshot() as db:
        dataset_id = context.dataset(dataset).id
        overlaps = [
            (saved.question, labels.overlapping_reviews(db, dataset_id, meaning))
            for meaning, saved in catalog.load(context).by_meaning.items()
        ]
    return [(question, agreement(found, question.wording.outcomes)) for question, found in overlaps if found]


def _utc(seconds: float) -> str:
    return timestamp(datetime.fromtimestamp(seconds, UTC))
