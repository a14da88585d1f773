"""Reads a tool call's arguments, and the values at a dotted path in them."""

import ast
import json
import warnings
from collections.abc import Iterator
from typing import Any

from tracejury.domain.fields import Value
from tracejury.domain.hashing import canonical_json

_LONGEST_PYTHON, _DEEPEST = 100_000, 64
_SHOWN_CHARACTERS = 80


def python_syntax(text: str) -> ast.expr:
    """Nothing is run. Raises ValueError."""
    if len(text) > _LONGEST_PYTHON:
        raise ValueError("It is too long.")
    try:
        with warnings.catch_warnings(action="ignore"):  # A stray backslash would be reported on the terminal.
            return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError("It is not Python.") from error


def python_value(node: ast.expr) -> Any:
    """As JSON would have it. Raises ValueError."""
    try:
        return json.loads(json.dumps(ast.literal_eval(node)))
    except (TypeError, RecursionError) as error:
        raise ValueError("It is not a plain value.") from error


def decoded(value: Any) -> Any:
    """A list or an object from its JSON, or from how Python prints it. Anything else stays as it is."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        found = json.loads(value)
    except (ValueError, RecursionError):
        try:
            found = python_value(python_syntax(value))
        except ValueError:
            return value
    return value if value.count("{") + value.count("[") > _DEEPEST and _is_too_deep(found) else found


def read_arguments(text: str | None) -> dict[str, Any] | None:
    """None if they were not recorded, were cut short, or have no names."""
    found = decoded(text)
    return found if isinstance(found, dict) else None


def values_at(value: Any, path: str) -> list[Any]:
    """Names are in any letter case. A list stands for each of its items, unless a number picks one."""
    if not path:
        return [value]
    value = decoded(value)
    if isinstance(value, list):
        first, _, rest = path.partition(".")
        if first.isdecimal() and len(first) < 10:
            return values_at(value[int(first)], rest) if int(first) < len(value) else []
        return [found for item in value for found in values_at(item, path)]
    if not isinstance(value, dict):
        return []
    if path in value:
        return [value[path]]
    found, wanted = [], path.casefold() + "."
    for name, inner in value.items():
        if wanted.startswith(opening := name.strip().casefold() + "."):  # A name may have dots of its own.
            found += values_at(inner, wanted[len(opening) : -1])
    return found


def plain_values(value: Any, path: str) -> list[Value]:
    """As a filter compares them: each item of a list on its own, and nothing for an empty value."""
    return list(_plain(values_at(value, path)))


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every text, number and truth value in it, with its path."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from leaves(inner, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    elif value is not None:
        yield path, value


def shortened(text: str, length: int = _SHOWN_CHARACTERS) -> str:
    """JSON can spell half an emoji, which cannot be stored."""
    kept = text[:length].encode(errors="replace").decode()
    return f"{kept}…" if len(text) > length else kept


def shown(value: Any) -> str:
    return shortened(json.dumps(value, ensure_ascii=False))


def _plain(value: Any) -> Iterator[Value]:
    if isinstance(value, list):
        for item in value:
            yield from _plain(item)
    elif isinstance(value, bool | dict):
        yield canonical_json(value)
    elif isinstance(value, int):
        yield str(value)  # A long one is an id, which a float would round.
    elif isinstance(value, float):
        yield value
    elif value is not None and value.strip():
        yield value.strip()


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(_DEEPEST):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return False
    return True
