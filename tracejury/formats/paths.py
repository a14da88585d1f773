"""Dotted paths, with which a user picks fields out of JSON of an unknown shape."""

from collections.abc import Iterable, Iterator
from typing import Any

from tracejury.formats.layouts import Layout
from tracejury.formats.values import dig

_DEEPEST, _MOST_PATHS = 4, 200


def field_paths(records: Iterable[dict[str, Any]]) -> list[str]:
    """Of a list of objects, the list's own path and the names of its items' fields."""
    return list(dict.fromkeys(path for record in records for path in _paths(record, "", 0)))[:_MOST_PATHS]


def _paths(record: dict[str, Any], prefix: str, depth: int) -> Iterator[str]:
    for name, value in record.items():
        yield prefix + name
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _paths(value, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, list) and isinstance(dig(value, 0), dict):
            yield from value[0]


def lifted(record: Any, layout: Layout) -> Any:
    """The record, with each nested value that the layout names moved to the top, under its path."""
    if any(layout) and isinstance(record, dict):
        for path in layout.columns().values():
            steps = [int(step) if step.isdecimal() and len(step) < 9 else step for step in path.split(".")]
            if path not in record and steps[1:] and (value := dig(record, *steps)) is not None:
                record = _without(record, steps) | {path: value}
    return record


def _without(value: Any, steps: list[Any]) -> Any:
    if isinstance(value, list):
        return [
            _without(inner, steps[1:]) if at == steps[0] and steps[1:] else inner
            for at, inner in enumerate(value)
        ]
    rest = {name: inner for name, inner in value.items() if name != steps[0]}
    inner = _without(value[steps[0]], steps[1:]) if steps[1:] else None
    return rest | {steps[0]: inner} if inner else rest
