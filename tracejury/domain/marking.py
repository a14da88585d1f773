"""What to mark in two aligned traces, and how to say where they part."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracejury.domain.alignment import Alignment, Call, CallPair, Row, Run
from tracejury.domain.highlights import Span
from tracejury.domain.text_differences import differences

Place = tuple[int, int | None]
"""A message, and the position of one of its calls or None for its text."""
Names = tuple[str, str]
"""What a sentence calls each side, such as "the baseline"."""

FLAGS = {
    "alone": "Only here",
    "arguments": "Other arguments",
    "moved": "In another order",
    "result": "Other result",
}
_MOST_WORK = 800_000  # For one page. Calls come first, and what is left over gets no marks.
_MOST_NAMED, _LONGEST_NAME = 3, 60
_WHOSE = {"system": "the system prompt", "user": "the user's words", "assistant": "the assistant's words"}


class Marks(NamedTuple):
    """For one side, as the transcript's template takes them."""

    marks: dict[Place, list[Span]]
    flags: dict[Place, str]


def marks(alignment: Alignment, rows: range) -> tuple[Marks, Marks]:
    """For a page of the alignment."""
    shown, other_shown = alignment.messages_in(rows)
    sides = Marks({}, {}), Marks({}, {})
    for pair in alignment.calls:
        for side, call in zip(sides, (pair.first, pair.second), strict=True):
            if call and pair.kind in FLAGS:
                side.flags[call.message, call.position] = FLAGS[pair.kind]
    room = _MOST_WORK
    for place, other_place in _comparable(alignment):
        if place[0] not in shown and other_place[0] not in other_shown:
            continue
        text, other_text = _text(alignment.first, place), _text(alignment.second, other_place)
        if text != other_text and (work := _work(len(text) + len(other_text))) <= room:
            room -= work
            sides[0].marks[place], sides[1].marks[other_place], _ = differences(text, other_text)
    return sides


def differing_arguments(call: Call, other: Call) -> list[str]:
    """Their paths, such as flights[0].date. There are none unless the arguments are JSON."""
    return differences(call.arguments, other.arguments).paths


def in_words(alignment: Alignment, names: Names) -> tuple[str, str, str]:
    """Where they part, where their actions part, and which tools only one calls. Some may be empty."""
    if alignment.parting is None:
        return "They say and do the same from start to end.", "", ""
    return _parting(alignment, alignment.parting, names), _actions(alignment, names), _tools(alignment, names)


def _parting(alignment: Alignment, row: Row, names: Names) -> str:
    if row.first is None or row.second is None:
        side = int(row.first is None)
        run, index = (alignment.first, alignment.second)[side], row[side]
        assert isinstance(index, int)
        other = (alignment.second, alignment.first)[side]
        if len(other.turns) == alignment.shared:
            return (
                f"They are the same until {names[1 - side]} ends, and {names[side]} goes on at #{index + 1}."
            )
        whose = "a system prompt" if run.messages[index].role == "system" else "a turn"
        return f"They part at #{index + 1}, {whose} that only {names[side]} has."
    return f"They part at #{row.second + 1}, in {_what_differs(alignment, row)}."


def _actions(alignment: Alignment, names: Names) -> str:
    parting, count = alignment.action_parting, len(alignment.first.calls)
    if parting is None:
        return f"Their actions are the same: {count:,} {_calls(count)}, arguments and all." if count else ""
    shared, call, other = parting
    when = f"after {shared:,} {_calls(shared)} in common" if shared else "at the first call"
    if call and other and call.name == other.name:
        paths = differing_arguments(call, other)
        what = f"differ in {_listed(paths)}" if any(paths) else "their arguments differ"
        how = f"both call {_listed([call.name])}, but {what}"
    else:
        none = "makes no more calls" if shared else "makes none"
        acts = [f"calls {_listed([made.name])}" if made else none for made in (call, other)]
        how = f"{names[0]} {acts[0]}, and {names[1]} {acts[1]}"
    return f"Their actions part {when}: {how}."


def _tools(alignment: Alignment, names: Names) -> str:
    tools = [dict.fromkeys(call.name for call in run.calls) for run in (alignment.first, alignment.second)]
    sentences = []
    for name, own, others in zip(names, tools, reversed(tools), strict=True):
        if only := [tool for tool in own if tool not in others]:
            sentences.append(f"Only {name} ever calls {_listed(only)}.")
    return " ".join(sentences)


def _work(characters: int) -> int:
    """Comparing words can take time by the square of their number, up to the most that are compared."""
    return characters + min(characters, 30_000) ** 2 // 5000


def _comparable(alignment: Alignment) -> Iterator[tuple[Place, Place]]:
    """The texts that stand for each other, those that matter most first."""
    for call, other in _both(alignment.calls, "arguments"):
        yield (call.message, call.position), (other.message, other.position)
    for row in alignment.rows:
        if row.first is not None and row.second is not None and row.kind != "same":
            yield (row.first, None), (row.second, None)
    # Another question is bound to get another answer, so only the same call's are compared.
    for call, other in _both(alignment.calls, "result"):
        if call.result is not None and other.result is not None:
            yield (call.result, None), (other.result, None)


def _both(pairs: Sequence[CallPair], kind: str) -> Iterator[tuple[Call, Call]]:
    for pair in pairs:
        if pair.kind == kind and pair.first and pair.second:
            yield pair.first, pair.second


def _text(run: Run, place: Place) -> str:
    message, position = run.messages[place[0]], place[1]
    return message.text if position is None else message.tool_calls[position].arguments


def _what_differs(alignment: Alignment, row: Row) -> str:
    assert row.second is not None
    if row.kind == "words":
        return _WHOSE[alignment.second.messages[row.second].role]
    return "a tool's result" if row.kind == "result" else "a tool call"


def _calls(count: int) -> str:
    return "call" if count == 1 else "calls"


def _listed(names: Sequence[str]) -> str:
    shown = [
        name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…" for name in names[:_MOST_NAMED]
    ]
    if len(names) > _MOST_NAMED:
        shown.append(f"{len(names) - _MOST_NAMED:,} more")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
