"""A trace's fields: its metadata by dotted path, and what follows from its messages."""

import math
import re
from collections import Counter
from collections.abc import Callable, Container
from itertools import pairwise
from typing import Any

from tracejury.domain.dates import moment_of
from tracejury.domain.tool_uses import looks_like_error, same_form, tool_uses
from tracejury.domain.traces import JOINED_IDS, Trace

Value = str | int | float
Fields = list[tuple[str, Value | None]]

DERIVED = {
    "messages": "The number of messages",
    "tokens": "The tokens that were recorded, or else a quarter of the characters",
    "duration": "The seconds that were recorded, or else those from the first message to the last",
    "tools": "The number of tool calls",
    "errors": "The number of tool calls that failed",
    "repeats": "The number of tool calls that repeat an earlier one, with the same arguments",
    "tool": "The name of each tool that was called",
    "failed_tool": "The name of each tool that failed",
    "repeated_tool": "The name of each tool whose call was repeated",
    "tool_order": "Each two different tools that were called in a row, as “first > second”",
}
TOOL_FIELDS = frozenset(DERIVED) - {"messages", "tokens", "duration"}
TRACE_ID, IMPORTED, NOTE = "id", "imported", "note"
OWN_PREFIX = "metadata."
"""Before a name, it reaches a field of the file's whose name the filter language uses otherwise."""
LONGEST_VALUE = 200
TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}

_HAS = {"error": "failed_tool", "loop": "repeated_tool"}
_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_TOKENS, _SECONDS = ("usage.total_tokens", "total_tokens"), ("usage.seconds", "seconds")
_EXACT_INTEGERS = 10**15


def fields_of(trace: Trace) -> Fields:
    """A list gives its name once for each item, and with None if it is empty.

    A field of the file's own takes the place of a derived one of the same name.
    """
    own: Fields = []
    for name, value in trace.metadata.items():
        if name != JOINED_IDS:  # It grows with every turn.
            _flatten(name.strip(), value, own)
    named = {name.lower(): value for name, value in own}
    return own + [field for field in _derived(trace, named) if field[0] not in named]


def whole_value(trace: Trace, field: str) -> str:
    """A text of the file's, unclipped. Empty if the trace has none by that name."""
    found: Fields = []
    for name, value in trace.metadata.items():
        _flatten(name.strip(), value, found, str)
    named = {name.casefold(): value for name, value in found}
    return str(named.get(stored_name(field, named)) or "")


def stored_name(typed: str, known: Container[str]) -> str:
    """`known` has the fields' names, case-folded."""
    name = typed.casefold()
    return name if name in known else _HAS.get(name) or name.removeprefix(OWN_PREFIX)


def name_words(name: str) -> list[str]:
    """Of the last part of its path: info.taskID gives task and id."""
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name.rpartition(".")[2])]


def typed_name(stored: str) -> str:
    """How a filter names a field of the file's."""
    return OWN_PREFIX * (stored.casefold() in (TRACE_ID, NOTE)) + stored


def as_number(value: Value) -> float:
    """NaN if it is none. Digits with a leading zero, or too many to be held exactly, are an id."""
    return float(value) if not isinstance(value, str) or _NUMBER.fullmatch(value) else math.nan


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"


def folded(value: Value) -> str:
    """Values are the same if they differ only in letter case, or as 1 and 1.0 do."""
    text = str(value).casefold()
    return text[:-2] if text.endswith(".0") and text[:-2].lstrip("-").isdecimal() else text


def _flatten(name: str, value: Any, found: Fields, kept: Callable[[str], str] = clipped) -> None:
    if isinstance(value, str):
        if value := value.strip():
            found.append((name, kept(value)))
    elif isinstance(value, bool):
        found.append((name, "true" if value else "false"))
    elif isinstance(value, int):
        found.append((name, value if abs(value) < _EXACT_INTEGERS else clipped(str(value))))
    elif isinstance(value, float):
        if math.isfinite(value):
            found.append((name, value))
    elif isinstance(value, dict):
        for key, inner in value.items():
            _flatten(f"{name}.{key}", inner, found, kept)
    elif isinstance(value, list | tuple):
        if not value:
            found.append((name, None))
        for inner in value:
            _flatten(name, inner, found, kept)


def _derived(trace: Trace, own: dict[str, Value | None]) -> Fields:
    messages, characters, uses_tools = trace.messages, 0, False
    for message in messages:
        characters += len(message.text)
        if message.tool_calls or message.role == "tool":
            uses_tools = True
            characters += sum(len(call.arguments) for call in message.tool_calls)
    tokens = own.get(_TOKENS[0]) or own.get(_TOKENS[1]) or (characters + 3) // 4
    found: Fields = [("messages", len(messages)), ("tokens", tokens)]
    if (seconds := own.get(_SECONDS[0], own.get(_SECONDS[1]))) is not None:
        found.append(("duration", seconds))
    elif len(times := [message.time for message in messages if message.time]) > 1:
        start, end = moment_of(times[0]), moment_of(times[-1])
        if start and end and end >= start:
            found.append(("duration", round((end - start) / 1e9, 3)))
    return found + (_of_tools(trace) if uses_tools else [("tools", 0), ("errors", 0), ("repeats", 0)])


def _of_tools(trace: Trace) -> Fields:
    uses = [use._replace(name=clipped(use.name) or "(unnamed)") for use in tool_uses(trace.messages)]
    names = [use.name for use in uses]
    failed = [
        use.name
        for use in uses
        if use.result is not None and looks_like_error(trace.messages[use.result].text)
    ]
    sizes = Counter(names)
    calls = Counter(
        (use.name, same_form(use.arguments))
        for use in uses
        if sizes[use.name] > 1 and use.arguments is not None
    )
    repeated = [name for (name, _), count in calls.items() for _ in range(count - 1)]
    in_a_row = dict.fromkeys(
        clipped(f"{first} > {second}") for first, second in pairwise(names) if first != second
    )
    return [
        ("tools", len(names)),
        ("errors", len(failed)),
        ("repeats", len(repeated)),
        *(("tool", name) for name in names),
        *(("failed_tool", name) for name in failed),
        *(("repeated_tool", name) for name in repeated),
        *(("tool_order", pair) for pair in in_a_row),
    ]
