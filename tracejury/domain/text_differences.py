"""Finds the stretches in which two texts differ: by words, or by values if both are JSON."""

import json
import re
from difflib import SequenceMatcher
from typing import NamedTuple

from tracejury.domain.highlights import Span

# Chinese and Japanese have no spaces, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_WORD_OR_SIGN = re.compile(rf"{WORD.pattern}|\S")
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+')

LONGEST_COMPARED = 200_000
_MOST_WORDS, _MOST_SPANS = 3000, 200
_LEAST_SHARED = 0.5  # With less in common, marks would cover nearly everything.
_SHORT_VALUE = 24


class Differences(NamedTuple):
    """The stretches of each text that the other lacks, and for JSON the paths of the values that differ."""

    first: list[Span]
    second: list[Span]
    paths: list[str]


class _Leaf(NamedTuple):
    value: object
    start: int
    end: int


def differences(first: str, second: str) -> Differences:
    """Nothing is marked in texts that are very long, or have too little in common."""
    if first == second or len(first) + len(second) > LONGEST_COMPARED:
        return Differences([], [], [])
    leaves, other_leaves = _leaves(first), _leaves(second)
    if leaves is None or other_leaves is None:
        found = Differences(*_in_words(first, second), [])
    else:
        found = _in_values(first, second, leaves, other_leaves)
    if max(len(found.first), len(found.second)) > _MOST_SPANS:
        return Differences([], [], found.paths)
    return found


def _in_words(first: str, second: str) -> tuple[list[Span], list[Span]]:
    found, other_found = list(_WORD_OR_SIGN.finditer(first)), list(_WORD_OR_SIGN.finditer(second))
    words, other_words = [word[0] for word in found], [word[0] for word in other_found]
    start = _shared_start(words, other_words)
    end = _shared_start(words[start:][::-1], other_words[start:][::-1])
    middle, other_middle = words[start : len(words) - end], other_words[start : len(other_words) - end]
    if min(len(middle), len(other_middle)) > _MOST_WORDS:
        return [], []
    spans, other_spans, shared = [], [], start + end
    for change, begin, stop, other_begin, other_stop in SequenceMatcher(
        None, middle, other_middle
    ).get_opcodes():
        if change == "equal":
            shared += stop - begin
            continue
        if stop > begin:
            spans.append((found[start + begin].start(), found[start + stop - 1].end()))
        if other_stop > other_begin:
            other_spans.append(
                (other_found[start + other_begin].start(), other_found[start + other_stop - 1].end())
            )
    if 2 * shared < _LEAST_SHARED * (len(words) + len(other_words)):
        return [], []
    return spans, other_spans


def _shared_start(words: list[str], other_words: list[str]) -> int:
    pairs = enumerate(zip(words, other_words, strict=False))
    return next((at for at, (word, other) in pairs if word != other), min(len(words), len(other_words)))


def _in_values(first: str, second: str, leaves: dict[str, _Leaf], others: dict[str, _Leaf]) -> Differences:
    """The order of keys and the spacing make no difference."""
    found = Differences([], [], [])
    for path in leaves | others:
        leaf, other = leaves.get(path), others.get(path)
        if leaf and other and is_same_value(leaf.value, other.value):
            continue
        found.paths.append(path)
        inner: tuple[list[Span], list[Span]] = [], []
        if leaf and other and leaf.end - leaf.start > _SHORT_VALUE:
            inner = _in_words(first[leaf.start : leaf.end], second[other.start : other.end])
        for spans, place, within in zip(found[:2], (leaf, other), inner, strict=True):
            if place and any(inner):
                spans += [(place.start + start, place.start + end) for start, end in within]
            elif place:
                spans.append((place.start, place.end))
    return found


def is_same_value(value: object, other: object) -> bool:
    """As they are written in JSON, where true is not 1."""
    return json.dumps(value) == json.dumps(other)


def _leaves(text: str) -> dict[str, _Leaf] | None:
    """Each plain value of a JSON object or array, by a path such as flights[0].date. None for other text."""
    try:
        if not isinstance(json.loads(text), dict | list):
            return None
    except (ValueError, RecursionError):
        return None
    leaves = {}
    steps: list[int | str | None] = []  # A position in an array, a key, or None while a key is awaited.
    for token in _JSON_TOKEN.finditer(text):
        match token[0]:
            case "{":
                steps.append(None)
            case "[":
                steps.append(0)
            case "}" | "]":
                steps.pop()
            case ",":
                steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else None
            case ":":
                pass
            case key if steps and steps[-1] is None:
                steps[-1] = json.loads(key)
            case value:
                path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
                leaves[path.removeprefix(".")] = _Leaf(json.loads(value), *token.span())
    return leaves
