"""Aligns two traces turn by turn and call by call, and finds where they part."""

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from tracejury.domain.matching_up import Item, Match, match_up
from tracejury.domain.text_differences import WORD
from tracejury.domain.tool_uses import same_form
from tracejury.domain.traces import Message, Trace, nested_results, pair_tool_results

RowKind = Literal["same", "words", "result", "action", "alone"]
CallKind = Literal["same", "result", "arguments", "moved", "alone"]

_READ_CHARACTERS = 2000  # Of a text, to judge how alike two are.
PAGE_ROWS, _PAGE_CHARACTERS = 300, 1_500_000
_WORDS, _TOOLS, _CALLS = 1.0, 1.0, 1.5  # What each adds to the likeness of two turns that share all of it.


class Call(NamedTuple):
    """`position` is its place among its message's calls, and `result` is the message that answers it."""

    message: int
    position: int
    name: str
    arguments: str
    result: int | None

    @property
    def action(self) -> tuple[str, str]:
        return self.name, self.arguments


class Turn(NamedTuple):
    """A message, together with the results that a transcript draws inside its calls."""

    message: int
    calls: list[Call]
    results: list[int]


Part = TypeVar("Part", Turn, Call)


class Row(NamedTuple):
    """The messages that begin two turns in a row, and the gravest way in which the turns differ."""

    first: int | None
    second: int | None
    kind: RowKind


class CallPair(NamedTuple):
    """A `moved` call is made by both, at different points. A `result` is another answer to the same call."""

    first: Call | None
    second: Call | None
    kind: CallKind


class ActionParting(NamedTuple):
    """After so many `shared` calls, each side's next one, if it makes any."""

    shared: int
    first: Call | None
    second: Call | None


class Run:
    """A trace as turns and calls. Ids, times, names, reasoning and extra fields are not compared."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.messages = trace, trace.messages
        results = {call: result for result, call in pair_tool_results(self.messages).items()}
        nested = nested_results(self.messages)
        self.turns: list[Turn] = []
        for index, message in enumerate(self.messages):
            if index in nested:
                continue
            calls = [
                Call(index, position, call.name, same_form(call.arguments), results.get((index, position)))
                for position, call in enumerate(message.tool_calls)
            ]
            inside = [call.result for call in calls if call.result is not None and call.result in nested]
            self.turns.append(Turn(index, calls, inside))
        self.calls = [call for turn in self.turns for call in turn.calls]

    def said(self, turn: Turn) -> Message:
        return self.messages[turn.message]

    def size(self, turn: Turn | None) -> int:
        if turn is None:
            return 0
        texts = (self.messages[index].text for index in (turn.message, *turn.results))
        return sum(map(len, texts)) + sum(len(call.arguments) for call in turn.calls)

    def answer(self, call: Call) -> str | None:
        return None if call.result is None else self.messages[call.result].text


class Alignment:
    def __init__(self, first: Trace, second: Trace) -> None:
        self.first, self.second = Run(first), Run(second)

    @cached_property
    def shared(self) -> int:
        """The number of turns at the start that are the same."""
        count = 0
        for turn, other in zip(self.first.turns, self.second.turns, strict=False):
            if self._kind(turn, other) != "same":
                break
            count += 1
        return count

    @cached_property
    def turns(self) -> list[tuple[Turn | None, Turn | None]]:
        sides = self.first.turns, self.second.turns
        items = [
            [_turn_item(run.said(turn), turn) for turn in run.turns[self.shared :]]
            for run in (self.first, self.second)
        ]
        return _matched(sides, self.shared, match_up(*items))

    @cached_property
    def rows(self) -> list[Row]:
        return [
            Row(turn.message if turn else None, other.message if other else None, self._kind(turn, other))
            for turn, other in self.turns
        ]

    @property
    def parting(self) -> Row | None:
        """The first row that differs."""
        return next((row for row in self.rows if row.kind != "same"), None)

    @cached_property
    def action_parting(self) -> ActionParting | None:
        """Wording aside: the first call that is not the same tool with the same arguments."""
        calls, others = self.first.calls, self.second.calls
        for shared in range(max(len(calls), len(others))):
            call = calls[shared] if shared < len(calls) else None
            other = others[shared] if shared < len(others) else None
            if not _is_same_action(call, other):
                return ActionParting(shared, call, other)
        return None

    @property
    def action_row(self) -> int | None:
        """The position of the first row that has a call with which their actions part."""
        if not (parting := self.action_parting):
            return None
        for position, row in enumerate(self.rows):
            if (parting.first and parting.first.message == row.first) or (
                parting.second and parting.second.message == row.second
            ):
                return position
        return None

    @cached_property
    def calls(self) -> list[CallPair]:
        """Matched apart from the turns: one run may make at once the calls that another makes in turn."""
        sides = self.first.calls, self.second.calls
        shared = self.action_parting.shared if self.action_parting else len(sides[0])
        items = [[_call_item(call) for call in calls[shared:]] for calls in sides]
        matched = _matched(sides, shared, match_up(*items))
        moved = _moved([pair for pair in matched if not _is_same_action(*pair)])
        arrived, pairs = set(moved.values()), []
        for call, other in matched:
            if call and call in moved:
                pairs.append(CallPair(call, moved[call], "moved"))
                call = None
            if other in arrived:
                other = None
            if call or other:
                pairs.append(CallPair(call, other, self._call_kind(call, other)))
        return pairs

    def page(self, row: int) -> range:
        """The rows to show with this one: all, or if they are many a page. One begins where they part."""
        sizes = [self.first.size(turn) + self.second.size(other) for turn, other in self.turns]
        is_long = len(sizes) > PAGE_ROWS or sum(sizes) > _PAGE_CHARACTERS
        start = characters = 0
        for position, size in enumerate(sizes):
            is_full = position - start >= PAGE_ROWS or characters + size > _PAGE_CHARACTERS
            if position > start and (is_full or (is_long and position == self.shared)):
                if position > row:
                    return range(start, position)
                start, characters = position, 0
            characters += size
        return range(start, len(sizes))

    def messages_in(self, rows: range) -> tuple[range, range]:
        """The positions of each side's messages in these rows."""
        found = []
        for side in (0, 1):
            turns = [turn for pair in self.turns[rows.start : rows.stop] if (turn := pair[side])]
            last = max([turns[-1].message, *turns[-1].results]) if turns else -1
            found.append(range(turns[0].message if turns else 0, last + 1))
        return found[0], found[1]

    @property
    def rows_with_other_calls(self) -> list[int]:
        unlike = [pair for pair in self.calls if pair.kind != "same"]
        first = {pair.first.message for pair in unlike if pair.first}
        second = {pair.second.message for pair in unlike if pair.second}
        return [at for at, row in enumerate(self.rows) if row.first in first or row.second in second]

    def _kind(self, turn: Turn | None, other: Turn | None) -> RowKind:
        if not (turn and other):
            return "alone"
        if [call.action for call in turn.calls] != [call.action for call in other.calls]:
            return "action"
        results = [self.first.messages[index].text for index in turn.results]
        if results != [self.second.messages[index].text for index in other.results]:
            return "result"
        said, other_said = self.first.said(turn), self.second.said(other)
        if (said.role, said.text) == (other_said.role, other_said.text):
            return "same"
        return "result" if said.role == "tool" else "words"

    def _call_kind(self, call: Call | None, other: Call | None) -> CallKind:
        if not (call and other):
            return "alone"
        if call.action != other.action:
            return "arguments"
        return "same" if self.first.answer(call) == self.second.answer(other) else "result"


def _matched(
    sides: tuple[Sequence[Part], Sequence[Part]], shared: int, rest: Iterable[Match]
) -> list[tuple[Part | None, Part | None]]:
    """The `shared` ones one to one, and then the others as `rest` matches them."""
    first, second = sides
    pairs: list[tuple[Part | None, Part | None]] = list(zip(first[:shared], second[:shared], strict=True))
    for here, there in rest:
        pairs.append(
            (
                None if here is None else first[shared + here],
                None if there is None else second[shared + there],
            )
        )
    return pairs


def _is_same_action(call: Call | None, other: Call | None) -> bool:
    return bool(call and other and call.action == other.action)


def _moved(unlike: Sequence[tuple[Call | None, Call | None]]) -> dict[Call, Call]:
    """The first run's calls that have a twin elsewhere among these."""
    waiting = defaultdict[tuple[str, str], deque[Call]](deque)
    for _, other in unlike:
        if other:
            waiting[other.action].append(other)
    return {call: waiting[call.action].popleft() for call, _ in unlike if call and waiting[call.action]}


def _turn_item(message: Message, turn: Turn) -> Item:
    arguments = " ".join(call.arguments[:_READ_CHARACTERS] for call in turn.calls)
    features = _words(f"{message.text[:_READ_CHARACTERS]} {arguments}")
    features |= _weighted((("tool", call.name) for call in turn.calls), _TOOLS)
    features |= _weighted((("call", *call.action) for call in turn.calls), _CALLS)
    return Item(message.role, features)


def _call_item(call: Call) -> Item:
    return Item(call.name, _words(call.arguments[:_READ_CHARACTERS]) | _weighted([call.action], _CALLS))


def _words(text: str) -> dict[Hashable, float]:
    return _weighted(WORD.findall(text.casefold()), _WORDS)


def _weighted(features: Iterable[Hashable], weight: float) -> dict[Hashable, float]:
    """So that the dot product of two such sets is `weight` times their cosine."""
    distinct = dict.fromkeys(features)
    return dict.fromkeys(distinct, math.sqrt(weight / max(1, len(distinct))))
