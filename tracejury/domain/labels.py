"""Labels are events. What stands at any time is worked out from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

MAX_NOTE_LENGTH = 10_000

LabelKind = Literal["label", "adjudication", "exclusion", "undo"]
EXCLUDED = "excluded"
_PICKED_BY_HAND = ("direct", "draft")


@dataclass(frozen=True)
class Label:
    """One event. An undo has no verdict, and names the event that it takes back.

    `draw` says how the item came to the reviewer: a queue reason, "direct", "draft" or "imported".
    `extra` marks a review given when the item had no slot left for it.
    """

    id: str
    time: str
    reviewer: str
    kind: LabelKind = "label"
    verdict: str | None = None
    note: str = ""
    marked_message: int | None = None
    draw: str = "direct"
    blind: bool = False
    extra: bool = False
    undoes: str | None = None


def not_undone(events: Sequence[Label]) -> list[Label]:
    undone = {event.undoes for event in events}
    return [event for event in events if event.kind != "undo" and event.id not in undone]


def standing(events: Sequence[Label]) -> list[Label]:
    """Of one item's events, oldest first: each reviewer's latest label, and the latest of the rest.

    Undoing a correction brings back the label before it.
    """
    latest = {(one.kind, one.reviewer if one.kind == "label" else None): one for one in not_undone(events)}
    return list(latest.values())


def agreed_verdict(events: Sequence[Label]) -> str | None:
    """The ruling, or else what most reviewers say. None if they are tied, or the item is excluded."""
    stands = standing(events)
    votes = Counter(one.verdict for one in [one for one in stands if one.kind != "label"] or stands)
    leaders = [verdict for verdict, count in votes.items() if count == max(votes.values())]
    return leaders[0] if len(leaders) == 1 and EXCLUDED not in votes else None


def teaching_verdict(events: Sequence[Label]) -> str | None:
    """None for an item that was only picked with the scorer's answer in sight: people pick its mistakes."""
    is_fair = any(one.blind or one.draw not in _PICKED_BY_HAND for one in not_undone(events))
    return agreed_verdict(events) if is_fair else None


def review_state(labels: Sequence[Label], reviews_needed: int) -> str:
    """Whether an item with these standing labels is open, disputed, done or excluded."""
    kinds = {label.kind for label in labels}
    if kinds - {"label"}:
        return EXCLUDED if "exclusion" in kinds else "done"
    verdicts = [label.verdict for label in labels]
    if len(verdicts) < reviews_needed:
        return "open"
    return "done" if len(set(verdicts)) == 1 else "disputed"
