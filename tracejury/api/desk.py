"""The labeling desk's routes. Plain HTTP, so that a label's fate never hangs on a page rerun."""

import logging
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field, ValidationError

from tracejury.api.common import Caller
from tracejury.domain.errors import NotSignedInError, TraceJuryError, UnknownError, explain
from tracejury.domain.questions import QuestionKey
from tracejury.templating import render
from tracejury.workflows.context import Context, StorageError
from tracejury.workflows.exploring import notes, parts
from tracejury.workflows.reports import pins
from tracejury.workflows.review import audit_progress, auditing, evidence, labeling, queue, staleness
from tracejury.workflows.review.empty_states import EmptyState
from tracejury.workflows.review.queue import ClaimedItem
from tracejury.workflows.review.staleness import Seen
from tracejury.workflows.review.subjects import Subject

router = APIRouter(prefix="/api/desk")

_RECENT_LABELS = 5
_ITEM_CHARACTERS_A_REPLY = 3_000_000


class _About(BaseModel):
    reviewer: str
    subject: Subject


class _Event(_About):
    id: Annotated[str, Field(min_length=1, max_length=200)]
    type: Literal[
        "label",
        "exclude",
        "rule",
        "undo",
        "skip",
        "unskip",
        "add_turns",
        "note",
        "edit_note",
        "withdraw_note",
        "pick",
        "undo_pick",
        "pin_note",
        "unpin_note",
    ]
    verdict: str = ""
    note: str = ""
    marked_message: int | None = None
    undoes: str = ""
    text: str = ""
    message: int | None = None
    note_id: str = ""
    pair_id: str = ""
    # What was on screen: the user's own earlier labels at the desk, and the whole item for a ruling.
    own_label_ids: list[str] | None = None
    seen: Seen = Seen((), "", "")


class _Events(BaseModel):
    # Checked one by one, so that a bad event cannot hold up the rest of an outbox.
    events: Annotated[list[dict[str, Any]], Field(max_length=100)]


class _Shown(BaseModel):
    key: str
    subject: Subject


class _Desk(BaseModel):
    dataset: str
    reviewer: str
    question: str = ""
    audit: str = ""
    where: str = ""
    scorer: str = ""
    by_trace: bool = False
    shown: _Shown | None = None
    have: list[str] = []
    want: Annotated[int, Field(ge=0, le=50)] = 0
    release: list[Annotated[int, Field(ge=0, lt=2**63)]] = []
    active: bool = False
    recent: bool = False
    restore_skipped: bool = False


@router.post("/events")
def _store_events(context: Caller, body: _Events) -> dict[str, Any]:
    """Everything not refused is stored by the time this returns.

    A storage failure is no refusal, and nor is another person's sign-in: the events are sent again.
    """
    refused = {}
    for fields in body.events:
        try:
            event = _Event.model_validate(fields)
            with context.database.explained():
                _apply(context.as_shown(event.reviewer), event)
        except (StorageError, NotSignedInError):
            raise
        except (TraceJuryError, ValidationError) as error:
            refused[str(fields.get("id"))] = (
                explain(error) if isinstance(error, ValidationError) else error.on_page
            )
        except Exception as error:  # Resending it for ever would hold up every label behind it.
            logging.getLogger(__name__).exception("A desk event failed")
            refused[str(fields.get("id"))] = f"It failed unexpectedly ({type(error).__name__}). Try it again."
    return {"refused": refused}


def _apply(context: Context, event: _Event) -> None:
    subject, known = event.subject, event.own_label_ids
    match event.type:
        case "label" | "exclude":
            labeling.label(
                context,
                subject,
                event.verdict,
                kind="label" if event.type == "label" else "exclusion",
                note=event.note,
                marked_message=event.marked_message,
                from_queue=True,
                event_id=event.id,
                check=staleness.against_desk(known) if event.type == "label" and known is not None else None,
            )
        case "rule":
            remedy = "Reload the page. If it is settled by then, you can rule again on the trace's own page."
            labeling.label(
                context,
                subject,
                event.verdict,
                kind="adjudication",
                note=event.note,
                event_id=event.id,
                check=staleness.against_page(event.seen, remedy),
            )
        case "undo":
            labeling.undo(context, subject.dataset, event.undoes, keep_item=True, event_id=event.id)
        case "skip" | "unskip":
            queue.skip(context, subject, skipped=event.type == "skip")
        case "add_turns":
            evidence.add_turns(context, subject.dataset, subject.trace_id, subject.revision, event.text)
        case "note":
            notes.write(
                context,
                subject.dataset,
                subject.trace_id,
                event.text,
                message=event.message,
                revision=subject.revision,
                event_id=event.id,
            )
        case "edit_note":
            notes.edit(context, subject.dataset, event.note_id, event.text, event_id=event.id)
        case "withdraw_note":
            notes.withdraw(context, subject.dataset, event.note_id, event_id=event.id)
        case "pick" | "undo_pick":
            from tracejury.workflows.pairing import preferring  # NumPy is slow to import.

            if event.type == "pick":
                preferring.pick(context, event.pair_id, event.verdict, note=event.note, event_id=event.id)
            else:
                preferring.undo(context, event.undoes)
        case "pin_note" | "unpin_note":
            pinned = event.type == "pin_note"
            pins.pin(context, subject.dataset, event.note_id, pinned=pinned, event_id=event.id)


@router.post("/items")
def _items(context: Caller, desk: _Desk) -> dict[str, Any]:
    """Top up a desk. No scorer's answer, queue reason or other person's label or note is in the reply."""
    context, dataset, audit = context.as_shown(desk.reviewer), desk.dataset, desk.audit
    question = QuestionKey.parse(name) if (name := auditing.metric_name(audit) or desk.question) else None
    key = partial(_key, context.dataset(dataset).id)
    if desk.release:
        queue.release(context, desk.release)
    closed = _why_closed(context, dataset, question, audit)
    try:
        part = parts.find(context, dataset, desk.where, desk.scorer or None)
    except UnknownError as error:  # A question that the filter names may be archived too.
        part, closed = None, closed or EmptyState("closed", error.on_page)
    if closed:
        return {"held": [], "items": [], "recent": [], "closed": True, "empty_states": [closed._asdict()]}
    if desk.restore_skipped:
        queue.restore_skipped(context, dataset, question, part)
    held = queue.held(context, dataset, question, renew=desk.active, audit=audit, part=part)
    if (wanted := desk.want - sum(key(claim) not in desk.have for claim in held)) > 0:
        held += queue.claim(
            context, dataset, question, count=wanted, by_trace=desk.by_trace, audit=audit, part=part
        )
        # The desk that this one replaces may have claimed them all a moment ago.
        held = held or queue.held(context, dataset, question, audit=audit, part=part)

    new, characters = [], 0
    for claim in [claim for claim in held if key(claim) not in desk.have][
        : max(desk.want, 30) * bool(desk.want)
    ]:
        new.append(_item(context, claim, key(claim)))
        if (characters := characters + len(new[-1]["transcript"])) > _ITEM_CHARACTERS_A_REPLY:
            break
    recent = (
        queue.last_labelled(context, dataset, question, _RECENT_LABELS, audit=audit) if desk.recent else []
    )
    reply: dict[str, Any] = {
        "held": [key(claim) for claim in held],
        "items": new,
        "recent": [
            _item(context, claim, key(claim)) | {"given": list(map(asdict, given))} for claim, given in recent
        ],
    }
    if desk.shown and desk.shown.key not in reply["held"]:
        reply["outdated"] = {desk.shown.key: staleness.why_outdated(context, desk.shown.subject)}
    if audit:
        now = audit_progress.of(context, dataset, audit)
        reply["progress"] = {"labelled": now.own_labelled, "left": now.own_left}
        reply["audit"] = {"text": str(now), "labelled": now.labelled, "size": now.size}
        empty_states = [] if held else now.ending()
    else:
        reply["progress"] = queue.own_progress(context, dataset, question, part)
        empty_states = [] if held else [queue.why_nothing(context, dataset, question, part)]
    return reply | {"empty_states": [empty_state._asdict() for empty_state in empty_states]}


def _why_closed(
    context: Context, dataset: str, question: QuestionKey | None, audit: str
) -> EmptyState | None:
    """Its audit or its question may end while a desk is open."""
    try:
        if audit:
            auditing.named(context, dataset, audit)
        elif question:
            queue.meanings(context, question)
    except StorageError:
        raise
    except TraceJuryError as error:
        archived = (
            "This question has been archived, removed or given another id, so it has no more items here. "
            "Your labels are kept."
        )
        return EmptyState("closed", error.on_page if audit else archived)
    return None


def _key(dataset_id: int, claim: ClaimedItem) -> str:
    """An item's id alone may mean another item after a restore. forget.js reads the dataset's."""
    return f"{dataset_id}:{claim.item_id}:{claim.subject.version}:{claim.subject.revision}"


def _item(context: Context, claim: ClaimedItem, key: str) -> dict[str, Any]:
    trace, question = evidence.load_trace(context, claim.revision_id), claim.saved.question
    return {
        "key": key,
        "id": claim.item_id,
        "subject": asdict(claim.subject),
        "name": question.name,
        "type": question.wording.type,
        "outcomes": question.wording.outcomes,
        "descriptions": question.wording.descriptions(),
        "transcript": render("transcript", trace, question.wording.judged(trace), markable=True),
        "beside": notes.beside(
            context, claim.subject.dataset, trace.id, claim.subject.revision, only_own=True
        ),
        "question": render("question", question),
        "guidance": render("guidance", question),
    }


@router.post("/reveal")
def _reveal(context: Caller, about: _About) -> dict[str, Any]:
    seen = evidence.reveal(context.as_shown(about.reviewer), about.subject)
    passages = {f"Evidence for {scorer}": result.evidence for scorer, result in seen.results.items()}
    judged = seen.wording.judged(seen.trace)
    return {
        "html": render("revealed", seen),
        "transcript": render("transcript", seen.trace, judged, markable=True, evidence=passages),
    }
