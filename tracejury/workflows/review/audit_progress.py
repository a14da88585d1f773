"""How far an audit has come, and who must do what is left of it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from tracejury.domain.audits import PENDING, UNRESOLVED
from tracejury.domain.labels import EXCLUDED
from tracejury.store import audits, pair_audits
from tracejury.workflows.context import Context
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights import audit_reading, metrics
from tracejury.workflows.review import auditing
from tracejury.workflows.review.empty_states import EmptyState


@dataclass(frozen=True)
class AuditProgress:
    """In traces, `labelled`, `waiting`, `unresolved` and `excluded` add up to `size`.

    The other counts are of items, but for `imported_since`. Those that start with `own` are the user's.
    One side of an audit of pairs has the address of its `comparison`.
    """

    audit: str
    title: str
    where: str
    size: int
    labelled: int
    waiting: int
    unresolved: int
    excluded: int
    second_reviews: int
    disputed: int
    imported_since: int
    own_labelled: int
    own_left: int
    own_skipped: int
    comparison: Mapping[str, str] | None = None

    def __str__(self) -> str:
        among = f", drawn from those with {quoted(self.where)}" * bool(self.where)
        return f"{self.labelled:,} of {self.size:,} traces labelled{among}"

    @property
    def name(self) -> str:
        if self.comparison:
            return f"{self.title}, from {self.comparison['baseline']} to {self.comparison['dataset']}"
        return self.title + f", among {quoted(self.where)}" * bool(self.where)

    @property
    def is_complete(self) -> bool:
        return self.labelled == self.size and not (self.second_reviews or self.disputed)

    def ending(self) -> list[EmptyState]:
        """What to tell someone who can be given no more of its items: a headline, then what remains."""
        state = "is complete" if self.is_complete else "has nothing more for you now"
        headline = EmptyState("audited", f"The audit {state}: {self}.")
        if self.comparison:
            headline = EmptyState("compared", f"This dataset's part of the audit {state}: {self}.")
        remaining = {
            "skipped": (self.own_skipped, "Items that you skipped: {:,}. You can still label them."),
            "held": (
                self.waiting,
                "Traces that other reviewers are working on: {:,}. They come back here if they stop.",
            ),
            "unresolved": (
                self.unresolved,
                "Traces that were skipped, or seen beside an answer: {:,}. "
                "Each needs another reviewer's label, or an admin's ruling.",
            ),
            "excluded": (
                self.excluded,
                "Excluded traces: {:,}. They widen the rate's range until an admin, "
                "or whoever excluded them, puts them back.",
            ),
            "others": (
                self.second_reviews,
                "Items that need a further review by someone else: {:,}. The rate counts their first label.",
            ),
            "disputed": (self.disputed, "Disagreements that need an admin's ruling: {:,}."),
            "imported": (
                self.imported_since,
                "Traces imported since the audit began: {:,}. An admin can take them in on Insights.",
            ),
        }
        lines = [
            EmptyState(cause, words.format(count)) for cause, (count, words) in remaining.items() if count
        ]
        return [headline, *lines]


def of_all(context: Context, dataset: str) -> list[AuditProgress]:
    with context.database.snapshot():
        return [of(context, dataset, name) for name in auditing.all_open(context, dataset)]


def of(context: Context, dataset: str, name: str) -> AuditProgress:
    """Of the open audit of a behavior or a rubric."""
    with context.database.snapshot() as db:
        name, audit = auditing.named(context, dataset, name)
        metric = metrics.find(context, dataset, auditing.metric_name(name))
        reading = audit_reading.read(context, metric, audit)
        drawn = audits.drawn_items(db, reading.audit, context.user.name)
        comparison = pair_audits.link(db, audit.pair_audit) if audit.pair_audit else None
    undrawn = reading.audit.wanted - reading.audit.drawn
    excluded = {item.revision_id for item in drawn if item.state == EXCLUDED}
    traces = Counter({PENDING: undrawn})
    for draw in reading.draws:
        states = {by_revision[draw.revision_id] for by_revision in reading.states.values()}
        states |= {EXCLUDED} if draw.revision_id in excluded else set()
        traces[next((state for state in (EXCLUDED, PENDING, UNRESOLVED) if state in states), "")] += 1
    open_to_user = [item for item in drawn if item.state == "open" and not (item.labelled or item.revealed)]
    skipped = sum(item.skipped for item in open_to_user)
    return AuditProgress(
        audit=name,
        title=metric.definition.title,
        where=audit.filter,
        size=reading.audit.wanted,
        labelled=traces[""],
        waiting=traces[PENDING],
        unresolved=traces[UNRESOLVED],
        excluded=traces[EXCLUDED],
        second_reviews=sum(item.state == "open" and item.reviews > 0 for item in drawn),
        disputed=sum(item.state == "disputed" for item in drawn),
        imported_since=reading.sizes[-1],
        own_labelled=sum(item.labelled for item in drawn),
        own_left=len(open_to_user) - skipped + undrawn * len(metric.questions),
        own_skipped=skipped,
        comparison=comparison,
    )
