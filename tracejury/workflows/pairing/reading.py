"""Opens one case of a comparison: a trial from each run, and where the two part."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tracejury.domain import marking
from tracejury.domain.alignment import Alignment, Call, Run, Turn
from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.domain.explanations import OPENING
from tracejury.domain.fields import TRACE_ID, Value, folded
from tracejury.domain.questions import QuestionKey
from tracejury.domain.traces import Trace
from tracejury.store import revisions, traces
from tracejury.store.revisions import Brief
from tracejury.workflows.context import Context
from tracejury.workflows.pairing import cases, changes, preferring
from tracejury.workflows.pairing.cases import Cases, Pairing
from tracejury.workflows.pairing.rows import FELL, ROSE, Change
from tracejury.workflows.review import blindness
from tracejury.workflows.review.subjects import revisions_of

NAMES = ("the baseline", "the new run")
MOST_TRIALS = 50
_LONGEST_KEY = 80


class Trial(NamedTuple):
    """`number` counts a case's trials in one run, from 1. `value` is the row's, or None."""

    number: int
    brief: Brief
    value: float | None


class Side(NamedTuple):
    """`trials` are the first few of `total`, and the `shown` one."""

    dataset: str
    trials: list[Trial]
    total: int
    shown: Trial
    trace: Trace


@dataclass(frozen=True)
class OpenCase:
    """`change` is the row that it is read for, unless there is none or this user may not know its answers."""

    cases: Cases
    number: int
    change: Change | None
    before: Side
    after: Side

    @property
    def key(self) -> Value:
        return self.cases.keys[self.number]

    @property
    def title(self) -> str:
        by = self.cases.pairing.by
        key = str(self.key) if len(str(self.key)) <= _LONGEST_KEY else f"{str(self.key)[:_LONGEST_KEY]}…"
        return f"“{key}”" if by == OPENING else f"{'Trace' if by == TRACE_ID else by} {key}"

    @cached_property
    def alignment(self) -> Alignment:
        return Alignment(self.before.trace, self.after.trace)

    @property
    def move_in_words(self) -> str:
        """The case's value before and after. With trials, those are their counts or their means."""
        if not self.change:
            return ""
        if self.before.total == self.after.total == 1:
            before, after = (self.value_in_words(side.shown) for side in (self.before, self.after))
        elif self.change.is_share:
            before, after = (
                f"{sums[self.number]:,.0f} of {counts[self.number]:,.0f}" for sums, counts in self.change.sums
            )
        else:
            means = (_known(by_case[self.number]) for by_case in self.change.means)
            before, after = map(self.change.write, means)
        return f"{self.change.title}: {before} → {after}"

    def value_in_words(self, trial: Trial) -> str:
        if not self.change:
            return ""
        if trial.value is None:
            return "no value"
        measure = self.change.measure
        if not measure.metric or measure.is_score:
            return f"{trial.value:,.6g}"
        if measure.metric.rubric:
            return "passes" if trial.value else "fails"
        if measure.option:
            return "chosen" if trial.value else "not chosen"
        return "present" if trial.value else "absent"

    @property
    def conclusion(self) -> str:
        return " ".join(filter(None, marking.in_words(self.alignment, NAMES)))

    def as_json(self) -> dict[str, Any]:
        alignment, actions = self.alignment, self.alignment.action_parting
        rows = [
            {
                "kind": row.kind,
                "baseline": _turn_as_json(alignment.first, turns[0]),
                "dataset": _turn_as_json(alignment.second, turns[1]),
            }
            for row, turns in zip(alignment.rows, alignment.turns, strict=True)
        ]
        return {
            "case": self.key,
            "pair_by": self.cases.pairing.by,
            "baseline": _side_as_json(self.before),
            "dataset": _side_as_json(self.after),
            "conclusion": self.conclusion,
            "parting": alignment.parting and {"row": alignment.shared} | _places(*alignment.parting),
            "action_parting": actions and {"shared_calls": actions.shared} | _calls_as_json(*actions[1:]),
            "rows": rows,
            "calls": [{"kind": pair.kind} | _calls_as_json(*pair[:2]) for pair in alignment.calls],
        }


def side_by_side(
    context: Context,
    pairing: Pairing,
    case: Value | None = None,
    *,
    row: str = "",
    trace_id: str = "",
    baseline_trace_id: str = "",
) -> OpenCase:
    """The case with this key, or that of a trace. With only a `row`, the case that got worse the most."""
    change = changes.row_of(context, pairing, row) if row else None
    found = change.cases if change else cases.pair(context, pairing)
    number = find_case(context, found, case, trace_id, baseline_trace_id)
    if number is None:
        if not change:
            raise TraceJuryError("Name a case or a trace, or a row to read its worst case.")
        if not (worse := change.listed(change.directions[0])).size:
            moved = moved_in_words(change, change.directions[0])
            raise TraceJuryError(f"No case that you may see {moved} on “{change.title}”. Name a case.")
        number = int(worse[0])
    return open_case(context, found, number, change, trace_id=trace_id, baseline_trace_id=baseline_trace_id)


def find_case(
    context: Context, found: Cases, key: Value | None, trace_id: str = "", baseline_trace_id: str = ""
) -> int | None:
    """The number of the case with this key, or of a trace's case. None if given neither."""
    if key is not None and key != "":
        number = _with_key(found, key)
    elif trace_id or baseline_trace_id:
        run, name = (found.after, trace_id) if trace_id else (found.before, baseline_trace_id)
        numbers = run.cases[run.revision_ids == revisions_of(context, run.name, name)[-1].id]
        if not numbers.size:
            raise UnknownError(
                f"“{name}” is in no case: it has nothing to pair by, or the filter leaves it out."
            )
        number = int(numbers[0])
    else:
        return None
    if not found.is_paired[number]:
        only = found.names[1 if found.trials[1][number] else 0]
        raise UnknownError(f"Only {only} has that case, so there is nothing to set beside it.")
    return number


def link_to(context: Context, found: Cases, number: int) -> dict[str, str]:
    """The parameters that name a case. If its key is too long for an address, a trace stands for it."""
    if len(key := str(found.keys[number])) <= _LONGEST_KEY:
        return {"case": key}
    first = int(found.after.revision_ids[found.after.cases == number].min())
    return {"trace": revisions.briefs(context.database.connection, [first])[first].trace_id}


def open_case(
    context: Context,
    found: Cases,
    number: int,
    change: Change | None = None,
    *,
    trace_id: str = "",
    baseline_trace_id: str = "",
) -> OpenCase:
    """Unless trials are named, it takes the two that show the row's change most clearly."""
    if change and (change.is_hidden[number] or change.why_withheld):
        change = None
    is_rise = bool(change and change.means[1][number] > change.means[0][number])
    before = _side(
        context, found.before, number, change, baseline_trace_id, is_new=False, highest=not is_rise
    )
    after = _side(context, found.after, number, change, trace_id, is_new=True, highest=is_rise)
    if change and (metric := change.measure.metric):
        valued = [trial.brief.id for trial in (*before.trials, *after.trials) if trial.value is not None]
        blindness.note_shown(context, product(valued, metric.meaning_ids))
    preferring.note_revealed(context, [before.shown.brief.id, after.shown.brief.id])
    return OpenCase(found, number, change, before, after)


def questions_of(change: Change | None) -> list[QuestionKey]:
    metric = change.measure.metric if change else None
    return [saved.question.key for saved in metric.questions] if metric else []


def moved_in_words(change: Change, direction: str) -> str:
    """Got worse or got better, or with no good direction, rose or fell."""
    return f"got {change.in_words(direction)}" if change.good else direction


def checked_direction(change: Change, moved: str) -> str:
    """With none, the bad one."""
    if moved not in ("", ROSE, FELL):
        raise TraceJuryError(f"A case either {ROSE} or {FELL}, and “{moved[:40]}” is neither.")
    return moved or change.directions[0]


def _with_key(found: Cases, key: Value) -> int:
    """As it is written, or else in another letter case, or as 1.0 for 1."""
    for same in (str, folded):
        wanted = same(key)
        for number, known in enumerate(found.keys):
            if same(known) == wanted:
                return number
    example = str(found.keys[int(found.paired[0])])[:_LONGEST_KEY]
    raise UnknownError(
        f"There is no case “{str(key)[:_LONGEST_KEY]}”. Cases go by {found.pairing.by}, such as “{example}”."
    )


def _side(
    context: Context,
    run: cases.Run,
    number: int,
    change: Change | None,
    trace_id: str,
    *,
    is_new: bool,
    highest: bool,
) -> Side:
    places = np.flatnonzero(run.cases == number)
    places = places[np.argsort(run.revision_ids[places])]
    ids = run.revision_ids[places].tolist()
    values = change.values[is_new].numbers[places] if change else np.full(len(ids), np.nan)
    if trace_id:
        if (revision_id := revisions_of(context, run.name, trace_id)[-1].id) not in ids:
            raise UnknownError(f"“{trace_id}” is no trial of that case in “{run.name}”. Leave it out.")
        chosen = ids.index(revision_id)
    else:
        chosen = int(np.argsort(-values if highest else values, kind="stable")[0])  # NaN sorts last.
    listed = sorted({*range(min(len(ids), MOST_TRIALS)), chosen})
    with context.database.snapshot() as db:
        briefs = revisions.briefs(db, [ids[at] for at in listed])
        trials = {at: Trial(at + 1, briefs[ids[at]], _known(values[at])) for at in listed}
        return Side(run.name, list(trials.values()), len(ids), trials[chosen], traces.load(db, ids[chosen]))


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _side_as_json(side: Side) -> dict[str, Any]:
    return {
        "name": side.dataset,
        "trace_id": side.shown.brief.trace_id,
        "revision": side.shown.brief.hash,
        "trials": [{"trace_id": trial.brief.trace_id, "value": trial.value} for trial in side.trials],
    }


def _places(first: int | None, second: int | None, kind: str) -> dict[str, Any]:
    return {"kind": kind, "baseline": first, "dataset": second}


def _turn_as_json(run: Run, turn: Turn | None) -> dict[str, Any] | None:
    if turn is None:
        return None
    said = run.said(turn)
    calls = [
        {"name": call.name, "arguments": call.arguments, "result": run.answer(call)} for call in turn.calls
    ]
    return {"message": turn.message, "role": said.role, "text": said.text, "calls": calls}


def _calls_as_json(first: Call | None, second: Call | None) -> dict[str, Any]:
    found: dict[str, Any] = {
        side: call and {"message": call.message, "name": call.name, "arguments": call.arguments}
        for side, call in (("baseline", first), ("dataset", second))
    }
    paths = (
        marking.differing_arguments(first, second) if first and second and first.name == second.name else []
    )
    return found | {"differing_arguments": paths}
