"""Draws pairs of runs for a person to pick between, blind, and stores the picks. A repeat is stored once."""

import secrets
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from tracejury.domain.blinding import Blinded, blinded
from tracejury.domain.errors import NotAllowedError, TraceJuryError, UnknownError
from tracejury.domain.labels import MAX_NOTE_LENGTH
from tracejury.formats.dialects.openai_chat import write_message
from tracejury.formats.transcript import write_transcript
from tracejury.store import picks, revisions, traces
from tracejury.store.database import Connection, timestamp
from tracejury.store.picks import BlindPair, Event, Source
from tracejury.workflows.context import Context, StorageError
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import cases
from tracejury.workflows.pairing.cases import Cases, Pairing, Run

SIDES = ("a", "b")
NEW, BASELINE, TIE, CANNOT_TELL = "new", "baseline", "tie", "cannot_tell"
CHOICES = (*SIDES, TIE, CANNOT_TELL)


class Drawn(NamedTuple):
    """A stored pair, as one comparison sees it. It has no `case` once a run of it has been revised."""

    pair: BlindPair
    pick: Event | None
    is_reversed: bool
    before: int
    after: int
    case: int | None

    @property
    def verdict(self) -> str | None:
        verdict = self.pick.verdict if self.pick else None
        if self.is_reversed and verdict in (NEW, BASELINE):
            return BASELINE if verdict == NEW else NEW
        return verdict


class Offer(NamedTuple):
    """All that the person who picks may be told. With no `runs`, nothing is left for them.

    `note` is that of a pick which they undid, and `last_pick` the id of their latest that stands.
    """

    id: str
    runs: Blinded | None
    note: str
    cases_picked: int
    cases: int
    is_another_trial: bool
    last_pick: str

    @property
    def progress(self) -> str:
        picked = f"You have picked in {self.cases_picked:,} of {some(self.cases, 'case')}."
        return f"{picked} These are other trials of one of them." if self.is_another_trial else picked

    @property
    def remarks(self) -> list[str]:
        if self.runs and self.runs.lacks_prompts:
            return ["System prompts are left out: they differ, and could tell which run is which."]
        return []

    @property
    def in_words(self) -> str:
        if not self.runs:
            return f"{self.progress} No pair is left for you."
        runs = [
            f"=== Run {run.id} ===\n{write_transcript(run.messages)}" for run in (self.runs.a, self.runs.b)
        ]
        return "\n\n".join([*runs, " ".join([*self.remarks, self.progress, f"This pair's id is {self.id}"])])

    def as_json(self) -> dict[str, Any]:
        found = {"cases_picked": self.cases_picked, "cases": self.cases, "last_pick": self.last_pick or None}
        if not self.runs:
            return found | {"pair": None}
        runs = {
            "a": list(map(write_message, self.runs.a.messages)),
            "b": list(map(write_message, self.runs.b.messages)),
        }
        return found | {"pair": self.id, **runs, "system_prompts_left_out": self.runs.lacks_prompts}


def next_pair(context: Context, pairing: Pairing) -> Offer:
    """The same pair until it has a pick. Nothing that was measured has a say in which it is."""
    found, reviewer = cases.pair(context, pairing), context.user.name
    with context.database.write() as db:
        everyone = [each for each in drawn(db, found) if each.case is not None]
        own = [each for each in everyone if each.pair.reviewer == reviewer]
        waiting = next((each for each in own if not each.pick), None) or _draw(db, found, everyone, reviewer)
    picked = {each.case for each in own if each.pick}
    last = max((each.pick for each in own if each.pick), key=lambda pick: pick.time, default=None)
    offer = Offer("", None, "", len(picked), len(found.paired), False, last.id if last else "")
    if not waiting:
        return offer
    with context.database.snapshot() as db:
        pair = waiting.pair
        new, old = traces.load(db, pair.revision_id), traces.load(db, pair.baseline_revision_id)
        notes = [event.note for event in picks.events(db, pair.id) if event.verdict]
    return offer._replace(
        id=pair.id,
        runs=blinded(new, old) if pair.new_side == SIDES[0] else blinded(old, new),
        note=notes[-1] if notes else "",
        is_another_trial=waiting.case in picked,
    )


def pick(context: Context, pair_id: str, choice: str, *, note: str = "", event_id: str = "") -> str:
    """Record that "a" or "b" is better, a "tie", or "cannot_tell". Returns the pick's id."""
    if choice not in CHOICES:
        raise TraceJuryError(f"“{choice[:40]}” is no pick. Use {', '.join(CHOICES[:-1])} or {CHOICES[-1]}.")
    if len(note := note.strip().encode(errors="replace").decode()) > MAX_NOTE_LENGTH:
        raise TraceJuryError(f"A note can have up to {MAX_NOTE_LENGTH:,} characters. Shorten it.")
    reviewer = context.user.name
    with context.database.write() as db:
        if not (pair := picks.find_pair(db, pair_id)):
            raise UnknownError(f"There is no pair “{pair_id[:80]}”. Ask for the next pair, and use its id.")
        if pair.reviewer != reviewer:
            raise NotAllowedError("That pair was drawn for someone else. Ask for a pair of your own.")
        verdict = choice
        if choice in SIDES:
            verdict = NEW if choice == pair.new_side else BASELINE
        if sent_before := picks.find(db, event_id):
            if (sent_before.pair_id, sent_before.verdict) != (pair_id, verdict):
                raise TraceJuryError(
                    f"The id “{event_id}” belongs to a different pick. Use another, or none."
                )
            return event_id
        events = picks.events(db, pair_id)
        if events and events[-1].verdict:
            if (events[-1].verdict, events[-1].note) == (verdict, note):
                return events[-1].id
            raise TraceJuryError(
                "You have picked for this pair already, and that stands. Undo it to change it."
            )
        is_blind = not picks.revealed(db, [pair.revision_id, pair.baseline_revision_id], reviewer)
        event = Event(event_id or uuid.uuid4().hex, pair_id, _now(context), reviewer, verdict, note, is_blind)
        picks.append(db, event)
    return event.id


def undo(context: Context, pick_id: str) -> None:
    """Take a pick back. It stays in the history, and its pair is offered again."""
    with context.database.write() as db:
        if not (undone := picks.find(db, pick_id)) or undone.undoes:
            raise UnknownError(f"There is no pick “{pick_id[:80]}” to undo.")
        if undone.reviewer != context.user.name:
            context.user.require_admin("undo someone else's pick")
        if picks.events(db, undone.pair_id)[-1] == undone:
            event = Event(uuid.uuid4().hex, undone.pair_id, _now(context), context.user.name, None)
            picks.append(db, event._replace(undoes=pick_id))


def visible(context: Context, given: Sequence[Drawn]) -> list[Drawn]:
    """A reviewer is not shown who else picked what, or why."""
    return [each for each in given if context.user.is_admin or each.pair.reviewer == context.user.name]


def trace_ids(context: Context, each: Drawn) -> tuple[str, str]:
    """The baseline's, and the new run's."""
    briefs = revisions.briefs(context.database.connection, [each.before, each.after])
    return briefs[each.before].trace_id, briefs[each.after].trace_id


def rows(
    context: Context, dataset: str, revision_ids: Sequence[int] | None, *, history: bool
) -> list[dict[str, Any]]:
    """For an export, with the dataset on either side. A reviewer gets only the picks that are their own."""
    wanted, found = None if revision_ids is None else set(revision_ids), []
    for row in picks.export_rows(context.database.connection, context.dataset(dataset).id, history=history):
        is_allowed = context.user.is_admin or row["picker"] == context.user.name
        if is_allowed and (wanted is None or row["current_id"] in wanted):
            found.append(
                row | {"pick": row["verdict"], "blind": bool(row["blind"]) if row["verdict"] else None}
            )
    told: list[Any] = [row[side] for row in found for side in ("revision_id", "baseline_revision_id")]
    note_revealed(context, told)
    return found


def note_revealed(context: Context, revision_ids: Sequence[int]) -> None:
    """The user has been told which side these runs are on."""
    reviewer = context.user.name
    if set(revision_ids) - picks.revealed(context.database.connection, revision_ids, reviewer):
        with suppress(StorageError), context.database.write() as db:  # Picks can be rescued from a full disk.
            picks.note_reveals(db, revision_ids, reviewer)


def drawn(db: Connection, found: Cases) -> list[Drawn]:
    """Those drawn from these two runs, whichever was the baseline then.

    Pairs that were drawn under other filters are no random sample of these cases.
    """
    before, after = _source(found.before), _source(found.after)
    stored = [
        Drawn(pair, event, False, pair.baseline_revision_id, pair.revision_id, None)
        for pair, event in picks.between(db, after, before)
    ] + [
        Drawn(pair, event, True, pair.revision_id, pair.baseline_revision_id, None)
        for pair, event in picks.between(db, before, after)
    ]
    cases_before = _cases_of(found.before, [each.before for each in stored])
    cases_after = _cases_of(found.after, [each.after for each in stored])
    return [
        each._replace(case=cases_after.get(each.after))
        if cases_before.get(each.before) == cases_after.get(each.after)
        else each
        for each in stored
    ]


def _draw(db: Connection, found: Cases, everyone: Sequence[Drawn], reviewer: str) -> Drawn | None:
    """At random among the cases that this person, and then anyone, has had least often.

    A case comes again only with a new trial on each side, because a run seen twice would give its side away.
    """
    own, count = [each for each in everyone if each.pair.reviewer == reviewer], len(found.keys)
    had, had_by_all = (
        np.bincount(np.array([each.case for each in pairs], np.int64), minlength=count)
        for pairs in (own, everyone)
    )
    left = np.flatnonzero(had < np.minimum(*found.trials))
    if not left.size:
        return None
    for counts in (had, had_by_all):
        left = left[counts[left] == counts[left].min()]
    case = int(secrets.choice(left.tolist()))
    seen = {revision_id for each in own for revision_id in (each.before, each.after)}
    before, after = (
        secrets.choice([trial for trial in run.revision_ids[run.cases == case].tolist() if trial not in seen])
        for run in (found.before, found.after)
    )
    sources = *_source(found.after), after, *_source(found.before), before
    pair = BlindPair(uuid.uuid4().hex, reviewer, secrets.choice(SIDES), *sources)
    picks.add_pair(db, pair)
    return Drawn(pair, None, False, before, after, case)


def _source(run: Run) -> Source:
    return Source(run.table.dataset.id, run.where)


def _cases_of(run: Run, revision_ids: Sequence[int]) -> dict[int, int]:
    is_asked = np.isin(run.revision_ids, revision_ids)
    return dict(zip(run.revision_ids[is_asked].tolist(), run.cases[is_asked].tolist(), strict=True))


def _now(context: Context) -> str:
    return timestamp(datetime.fromtimestamp(context.clock(), UTC))
