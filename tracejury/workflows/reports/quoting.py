"""The traces that a report quotes: pinned notes at their messages, and other examples at their evidence.

A trace in which nothing points to a message is not quoted, since any message of it could mislead.
"""

from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

from tracejury.domain.highlights import Span, stretches
from tracejury.domain.labels import Label, standing
from tracejury.domain.results import Answer, Evidence, Result
from tracejury.domain.traces import Message, ToolCall, Trace, pair_tool_results
from tracejury.store import items, labels, results, summaries, traces
from tracejury.workflows.catalog import SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import notes
from tracejury.workflows.exploring.notes import Note
from tracejury.workflows.insights import accounting, narrowing
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.review import blindness
from tracejury.workflows.review.subjects import find_revision

_MARKED_LENGTH, _CONTEXT_LENGTH, _LEAD_IN = 900, 300, 200
_MOST_MARKED, _MOST_CALLS, _MOST_FINDINGS = 2, 3, 4
_MOST_LABELLED, _MOST_READ = 1000, 40


class Excerpt(NamedTuple):
    """Part of the message at `position`. Each of its `pieces` says whether it is highlighted."""

    position: int
    role: str
    pieces: list[tuple[str, bool]]
    calls: list[ToolCall]
    is_marked: bool


class Example(NamedTuple):
    """`source` says who or what pointed at the marked messages. `findings` are a rule's reasons."""

    trace_id: str
    excerpts: list[Excerpt]
    source: str
    note: str = ""
    findings: Sequence[str] = ()


class _Pointer(NamedTuple):
    evidence: Sequence[Evidence]
    source: str
    note: str = ""
    findings: Sequence[str] = ()


def of_notes(context: Context, dataset: str, pinned: Sequence[Note]) -> list[Example]:
    """Each in the revision that it was written on. A note on a whole trace comes with how that starts."""
    examples = []
    for note in pinned:
        revision = find_revision(context, dataset, note.trace_id, note.revision)
        trace, source = traces.load(context.database.connection, revision.id), f"Noted by {note.reviewer}"
        if note.message is None:
            opening = next((at for at, message in enumerate(trace.messages) if message.role == "user"), None)
            shown = [] if opening is None else [_excerpt(trace, opening)]
            source += " on the whole trace, which opens as shown" if shown else " on the whole trace"
        else:
            shown = _excerpts(trace, [Evidence(note.message)])
        if not revision.is_current:
            source += ", before the trace was revised"
        examples.append(Example(note.trace_id, shown, source, note.text))
    notes.mark_seen(context, dataset, pinned)
    return examples


def of_outcome(context: Context, found: Rates, outcome: str, count: int) -> list[Example]:
    """Traces that people labelled so come first, and then the scorer's surest."""
    metric, db = found.metric, context.database.connection
    candidates = _candidates(context, found, outcome)
    # Even an admin is not shown a trace that waits for their label: it would no longer be blind.
    open_items = items.open_to(db, metric.dataset.id, context.user.name, candidates)
    waiting = {revision for revision, meaning in open_items if meaning in metric.meaning_ids}
    # For a reviewer any open question hides it, as a colleague's note on a label may give that away.
    waiting.update(blindness.hidden_items(context, metric.dataset.id, candidates))
    examples: dict[int, Example] = {}
    for revision_id in islice((revision for revision in candidates if revision not in waiting), _MOST_READ):
        trace = traces.load(db, revision_id)
        if pointer := next(_pointers(context, metric, outcome, revision_id, trace), None):
            shown = _excerpts(trace, pointer.evidence)
            examples[revision_id] = Example(trace.id, shown, pointer.source, pointer.note, pointer.findings)
        if len(examples) == count:
            break
    told = [saved.question.key for saved in metric.questions]
    blindness.note_listed(context, metric.dataset.name, dict.fromkeys(examples, told))
    return list(examples.values())


def _candidates(context: Context, found: Rates, outcome: str) -> list[int]:
    metric, db = found.metric, context.database.connection
    part = narrowing.part_of(context, metric).members if metric.where else None

    def labelled(show: str) -> list[int]:
        members = accounting.members(context, metric, show) if found.accounting.verdicts else None
        return sorted(members.revision_ids) if members else []

    chosen = labelled(f"labelled_{outcome}")
    if part and chosen:
        chosen = list(compress(chosen, part.slices_of(chosen) == summaries.INSIDE))
    chosen = chosen[:_MOST_LABELLED]
    marked = {
        revision_id
        for meaning_id in metric.meaning_ids
        for revision_id, events in labels.events_by_revision(db, meaning_id, chosen).items()
        if any(label.marked_message is not None for label in standing(events))
    }
    chosen.sort(key=lambda revision_id: revision_id not in marked)
    if found.labels:  # The rate rests on people's labels, and so do its examples.
        return chosen
    if isinstance(metric.scope, summaries.Graded):
        scored = summaries.lowest_grades(db, metric.scope, _MOST_READ, part)
    else:
        scored = summaries.surest(db, metric.scope, outcome, _MOST_READ, part)
    judged_by_people = set(labelled("labelled"))
    return chosen[: _MOST_READ // 2] + [revision for revision in scored if revision not in judged_by_people]


def _pointers(
    context: Context, metric: Metric, outcome: str, revision_id: int, trace: Trace
) -> Iterator[_Pointer]:
    """What points to where the trace shows the outcome: reviewers' marks first, then the scorer."""
    db, by_scorer = context.database.connection, []
    scored = results.detailed(db, revision_id, metric.scorer.id)
    for saved in metric.questions:
        events = labels.events_by_revision(db, saved.version.meaning_id, [revision_id]).get(revision_id, [])
        given = [label for label in standing(events) if label.verdict]
        agreeing = [label for label in given if _shows(metric, saved, outcome, label.verdict)]
        about = f"{saved.question.name}: " if metric.rubric else ""
        for label in agreeing:
            if label.marked_message is not None:
                yield _Pointer([Evidence(label.marked_message)], f"{about}Marked by a reviewer", label.note)
        evidence, score = [], None
        result, _ = scored.get(saved.version.id, (None, None))
        answer = result.value if result and isinstance(result.value, Answer) else None
        # Evidence is for the scorer's own answer, which learning or a label may have overruled.
        if result and answer and _shows(metric, saved, outcome, answer.verdict) and (agreeing or not given):
            evidence, score = _found(result, trace) or _sole_message(saved, trace), answer.score
        elif agreeing:
            evidence = _sole_message(saved, trace)
        if evidence:
            findings = result.findings[:_MOST_FINDINGS] if result and result.origin == "rule" else ()
            by_scorer.append(
                (score or 0, _Pointer(evidence, about + _source(metric, agreeing), "", findings))
            )
    yield from (pointer for _, pointer in sorted(by_scorer, key=lambda pair: pair[0]))


def _shows(metric: Metric, saved: SavedQuestion, outcome: str, verdict: str | None) -> bool:
    """A dimension shows why a trace does not pass if it is under the pass mark or its own minimum."""
    if not (rubric := metric.rubric):
        return verdict == outcome
    dimension = next(part for part in rubric.dimensions if part.id == saved.question.key.id)
    least = max(rubric.pass_mark, rubric.minimum(dimension) or 0)
    return verdict is not None and verdict.isdecimal() and int(verdict) < least


def _found(result: Result, trace: Trace) -> list[Evidence]:
    """Not a passage that only came nearest, nor one that an imported result places outside the trace."""
    positions = range(len(trace.messages))
    return [passage for passage in result.evidence if passage.found and passage.message in positions]


def _sole_message(saved: SavedQuestion, trace: Trace) -> list[Evidence]:
    """A question that reads only one message can rest on no other. A rule may rest on a field."""
    judged = saved.question.wording.judged(trace)
    return [Evidence(judged[0])] if len(judged) == 1 and not saved.question.wording.rule else []


def _source(metric: Metric, agreeing: Sequence[Label]) -> str:
    if agreeing:
        return "Confirmed by a reviewer"
    return "Found by the rule" if metric.is_exact else "Found by the scorer, and not checked"


def _excerpts(trace: Trace, evidence: Sequence[Evidence]) -> list[Excerpt]:
    """The first few marked messages, after the one that they answer, and before a marked call's result."""
    marked = sorted(list(dict.fromkeys(passage.message for passage in evidence))[:_MOST_MARKED])
    before = _answered(trace.messages, marked[0])
    shown = [] if before is None else [_excerpt(trace, before)]
    for position in marked:
        spans = [passage.span for passage in evidence if passage.message == position and passage.span]
        shown.append(_excerpt(trace, position, spans, is_marked=True))
    answers = [at for at, (call, _) in pair_tool_results(trace.messages).items() if call == marked[-1]]
    return shown + [_excerpt(trace, at) for at in answers[:1]]


def _answered(messages: tuple[Message, ...], position: int) -> int | None:
    """A result's call, or else what the other side last said."""
    if call := pair_tool_results(messages).get(position):
        return call[0]
    other = "assistant" if messages[position].role == "user" else "user"
    earlier = reversed(range(position))
    return next((at for at in earlier if messages[at].role == other and messages[at].text.strip()), None)


def _excerpt(trace: Trace, position: int, spans: Sequence[Span] = (), *, is_marked: bool = False) -> Excerpt:
    """A long message is cut around its first highlight."""
    message, length = trace.messages[position], _MARKED_LENGTH if is_marked else _CONTEXT_LENGTH
    text, start = message.text, 0
    if spans and len(text) > length:
        start = max(0, min(min(spans)[0] - _LEAD_IN, len(text) - length))
    shifted = [(low - start, high - start) for low, high in spans]
    pieces = [piece for piece in stretches(text[start : start + length], shifted) if piece[0]]
    if start:
        pieces.insert(0, ("…", False))
    if start + length < len(text):
        pieces.append(("…", False))
    calls = [
        call._replace(arguments=_clipped(call.arguments, length // 3))
        for call in message.tool_calls[:_MOST_CALLS]
    ]
    return Excerpt(position, message.role, pieces, calls, is_marked)


def _clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
