"""Reads the calls that a trace was expected to make from one of its fields, however they are written."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from tracejury.domain.arguments import decoded, python_syntax, python_value, shown, values_at
from tracejury.domain.fields import OWN_PREFIX
from tracejury.domain.speakers import ROLES

# These are compared in lower case, without underscores.
_NAMES = ("toolname", "functionname", "name", "tool", "function", "action")
_ARGUMENTS = (
    "arguments", "kwargs", "args", "input", "inputs", "parameters", "params", "toolinput", "toolargs",
    "toolarguments", "inputparameters", "actioninput",
)  # fmt: skip
_WRAPPERS = ("function", "functioncall", "tooluse", "toolcall")
_LISTS = ("messages", "toolcalls", "tooluses", "calls", "actions", "tools")
_CALL_TYPES = ("tool_use", "tool_call", "tool-call", "function_call")
_RESULT_TYPES = ("function_call_output", "tool_result", "reasoning")
_MESSAGE_TYPES = ("human", "ai", "system")
_BLANKS = ("", "n/a", "na", "nan", "none", "null", "-", "?")
_NAME = re.compile(r"\w[\w.:/-]*")
_SPACED_NAME = re.compile(r"\w[\w -]{0,63}")
_BETWEEN_NAMES = re.compile(r"->|[,;|>→\n]")


class ExpectedCall(NamedTuple):
    """With no `arguments`, any will do."""

    name: str
    arguments: dict[str, Any] | None = None


class Turn(NamedTuple):
    """Calls that may be made in any order. `role` is empty unless they were written as a message."""

    role: str
    calls: list[ExpectedCall]


def expected_turns(metadata: Mapping[str, Any], field: str) -> list[Turn] | None:
    """None if the field is missing or blank. An empty list expects no call. Raises ValueError."""
    found = values_at(metadata, field) or values_at(metadata, field.removeprefix(OWN_PREFIX))
    given = [value for value in found if not _is_blank(value)]
    return [turn for value in given for turn in _turns(value)] if given else None


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _BLANKS)


def _turns(value: Any) -> Iterator[Turn]:
    value = decoded(value)
    if isinstance(value, list):
        for item in value:
            if isinstance(item, str) and _SPACED_NAME.fullmatch(item):  # Elsewhere it would be a sentence.
                yield Turn("", [ExpectedCall(item.strip())])
            else:
                yield from _turns(item)
    elif isinstance(value, str):
        yield from (Turn("", [call]) for call in _written_calls(value))
    elif not isinstance(value, dict):
        raise _unreadable(value)
    elif role := _role(fields := _folded(value)):
        yield Turn(role, _calls_of_message(fields))
    elif fields.get("type") in _RESULT_TYPES:
        return
    elif not _name(fields) and (key := next((key for key in _LISTS if key in fields), None)):
        yield from _turns(fields[key])
    else:
        yield Turn("", [_call(value)])


def _role(fields: dict[str, Any]) -> str:
    role, kind = fields.get("role"), fields.get("type")
    if kind in _MESSAGE_TYPES or (kind == "tool" and "content" in fields):  # LangChain's.
        role = kind
    return ROLES.get(role.lower(), role.lower()) if isinstance(role, str) else ""


def _calls_of_message(fields: dict[str, Any]) -> list[ExpectedCall]:
    if isinstance(fields.get("data"), dict):
        fields = _folded(fields["data"])
    if listed := decoded(fields.get("toolcalls") or fields.get("functioncall")):
        return [_call(call) for call in (listed if isinstance(listed, list) else [listed])]
    parts = fields.get("content") or fields.get("parts")
    return [_call(part) for part in parts if _is_call(part)] if isinstance(parts, list) else []


def _is_call(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    return part.get("type") in _CALL_TYPES or any(map(_folded(part).get, _WRAPPERS))


def _call(value: Any) -> ExpectedCall:
    if isinstance(value, str):
        return ExpectedCall(value.strip())
    if not isinstance(value, dict):
        raise _unreadable(value)
    fields = _folded(value)
    for key in _WRAPPERS:
        if isinstance(fields.get(key), dict):
            return _call(fields[key])
    if name := _name(fields):
        given = [decoded(fields[key]) for key in _ARGUMENTS if fields.get(key) not in (None, "")]
        if given and not isinstance(given[0], dict):
            raise ValueError(f"the arguments {shown(given[0])} have no names")
        return ExpectedCall(name, given[0] if given else None)
    if len(value) == 1:
        ((name, arguments),) = value.items()
        if isinstance(arguments, dict):
            return ExpectedCall(name, arguments)
    raise _unreadable(value)


def _name(fields: dict[str, Any]) -> str:
    return next((fields[key].strip() for key in _NAMES if isinstance(fields.get(key), str)), "")


def _written_calls(text: str) -> list[ExpectedCall]:
    """Names with commas or arrows between them, or calls as Python writes them."""
    names = [name.strip() for name in _BETWEEN_NAMES.split(text.strip().strip("[]")) if name.strip()]
    if names and all(map(_NAME.fullmatch, names)):
        return [ExpectedCall(name) for name in names]
    with suppress(ValueError):
        node = python_syntax(text)
        return list(map(_python_call, node.elts if isinstance(node, ast.List | ast.Tuple) else [node]))
    raise _unreadable(text)


def _python_call(node: ast.expr) -> ExpectedCall:
    if not isinstance(node, ast.Call) or node.args or not isinstance(node.func, ast.Name | ast.Attribute):
        raise ValueError("It is not a call with named arguments.")
    arguments = {str(keyword.arg): python_value(keyword.value) for keyword in node.keywords}
    return ExpectedCall(ast.unparse(node.func), arguments)


def _folded(fields: dict[str, Any]) -> dict[str, Any]:
    return {name.lower().replace("_", ""): value for name, value in fields.items()}


def _unreadable(value: Any) -> ValueError:
    return ValueError(f"{shown(value)} is not a tool's name, a call or a message")
