"""What every kind of rule needs: the trace's calls and matches, and a verdict that may be open."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from tracejury.domain import filters, memos
from tracejury.domain.arguments import plain_values, read_arguments
from tracejury.domain.fields import clipped
from tracejury.domain.questions import Wording
from tracejury.domain.results import Evidence
from tracejury.domain.rules import ANY_TOOL, Rule, compiled
from tracejury.domain.scopes import SCOPE_NAMES, Scope, judged_indexes
from tracejury.domain.tool_uses import ToolUse, looks_like_error, tool_uses, why_unrecorded
from tracejury.domain.traces import Message, Trace

MOST_EVIDENCE = 10
_MARKED_CHARACTERS = 300

Place = tuple[int, int]
"""A message, and a rank within it. Its text comes first, and then its calls as they are listed."""


class Verdict(NamedTuple):
    """`holds` is None if the trace lacks what would tell."""

    holds: bool | None
    findings: tuple[str, ...]
    evidence: tuple[Evidence, ...] = ()


@dataclass(frozen=True)
class Call:
    use: ToolUse
    place: Place

    @cached_property
    def arguments(self) -> dict[str, Any] | None:
        return read_arguments(self.use.arguments)

    @property
    def gap(self) -> str:
        """What a rule could not read of it."""
        if self.use.call is None:
            return "A result has no call in the trace."
        return "A call's arguments are not recorded in full." if self.arguments is None else ""


class Reading:
    """One trace, read once for all the parts of a rule."""

    def __init__(self, trace: Trace, wording: Wording) -> None:
        self.trace, self.wording = trace, wording
        self.messages: tuple[Message, ...] = trace.messages

    @cached_property
    def uses(self) -> list[ToolUse]:
        return list(tool_uses(self.messages))

    @cached_property
    def blindness(self) -> str | None:
        return why_unrecorded(self.messages)

    def calls_of(self, names: tuple[str, ...] = (ANY_TOOL,)) -> list[Call]:
        """With those whose tool is not known."""
        is_named = name_matcher(names)
        return [
            Call(use, (use.result or 0 if use.call is None else use.call, rank))
            for rank, use in enumerate(self.uses)
            if not use.name or is_named(use.name)
        ]

    def judged(self, scope: Scope) -> list[int]:
        return judged_indexes(self.messages, scope, system_prompt=self.wording.read_system_prompt)

    def nothing_in(self, scope: Scope) -> Verdict:
        return Verdict(None, (f"The trace does not have {SCOPE_NAMES[scope]} to judge.",))

    def matches(self, rule: Rule, scope: Scope, index: int) -> Iterator[tuple[Place, Evidence]]:
        """Of a rule's pattern in one message."""
        pattern, message = compiled(rule.text_matches, rule.ignore_case), self.messages[index]
        if message.text and (scope != "tool_calls" or message.role == "tool"):
            yield from (
                ((index, -1), Evidence(index, match.span())) for match in pattern.finditer(message.text)
            )
        if self.wording.read_reasoning:
            yield from (((index, -1), Evidence(index)) for _ in pattern.finditer(message.reasoning))
        if scope in ("conversation", "tool_calls"):
            # What a call says is not earlier than that call.
            for call in message.tool_calls:
                yield from (((index, sys.maxsize), Evidence(index)) for _ in pattern.finditer(call.arguments))

    def meets(self, rule: Rule, call: Call) -> tuple[bool | None, str]:
        """Whether a call has a rule's outcome and arguments. If that is open, also why."""
        doubt = ""
        if rule.tool_failed:
            if call.use.result is None:
                doubt = "A call has no result in the trace."
            elif not _is_error(rule, self.messages[call.use.result].text):
                return False, ""
        if rule.call_repeated and call.use.arguments is None:
            doubt = call.gap
        if rule.arguments:
            if call.arguments is None:
                return None, call.gap
            holds, why = _has_arguments(call.arguments, rule.arguments)
            if not holds:
                return holds, why
        return (None, doubt) if doubt else (True, "")

    def evidence(self, rule: Rule, call: Call) -> Evidence:
        use = call.use
        if use.result is not None and (rule.tool_failed or use.call is None):
            return Evidence(use.result, (0, min(_MARKED_CHARACTERS, len(self.messages[use.result].text))))
        return Evidence(use.call or 0)


@memos.forgettable
@lru_cache(maxsize=256)
def name_matcher(names: tuple[str, ...]) -> Callable[[str], bool]:
    """In a name, only * is special."""
    import re2

    either = "|".join(".*".join(map(re2.escape, name.split(ANY_TOOL))) for name in names)
    pattern = compiled(f"(?s){either}", True)
    return lru_cache(maxsize=1024)(lambda name: bool(pattern.fullmatch(name)))


def _is_error(rule: Rule, text: str) -> bool:
    if rule.error_pattern:
        return bool(compiled(rule.error_pattern, rule.ignore_case).search(text))
    return looks_like_error(text)


def _has_arguments(arguments: dict[str, Any], wanted: str) -> tuple[bool | None, str]:
    """The call is there to be read, so an argument that it lacks was not given."""
    from tracejury.domain.columns import Column  # NumPy is slow to import.

    doubt = ""
    for condition in filters.parse(wanted).conditions:
        values = plain_values(arguments, condition.field)
        if condition.operator != filters.CONTAINS:
            values = [clipped(value) if isinstance(value, str) else value for value in values]
        column = Column.of(condition.field, [(0, value) for value in values])
        if values and not column.can_compare(condition):
            doubt = f"A call's “{condition.field}” cannot be compared with {condition.values[0].text}."
        elif bool(values and column.meeting(condition).size) == condition.is_negated:
            return False, ""
    return (None, doubt) if doubt else (True, "")
