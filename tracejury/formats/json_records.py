"""Reads JSON and JSON Lines record by record, so that a broken record costs only itself."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from tracejury.domain.errors import TraceJuryError
from tracejury.formats.records import (
    MAX_DOCUMENT_BYTES,
    MAX_RECORD_CHARACTERS,
    NOT_UTF8,
    TOO_LARGE,
    Record,
    Rejection,
    has_bad_bytes,
    open_text,
    size_of,
)
from tracejury.formats.transcript import has_speakers

TOO_DEEP = "The record is nested too deeply. Flatten it."

_SNIFFED_LINES, _SNIFFED_CHARACTERS = 20, 1_000_000
_SEPARATORS = re.compile(r"[\s,]*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# NaN and Infinity are common in logs but are not JSON, so they would spoil exports.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def _head(file: IO[bytes]) -> list[str]:
    lines = (line.rstrip() for line in open_text(file).read(_SNIFFED_CHARACTERS).split("\n"))
    return list(islice(filter(None, lines), _SNIFFED_LINES))


def is_json(file: IO[bytes]) -> bool:
    head = _head(file)
    starts_as_json = re.match(r"\s*(\{|\[\s*([\[{\]]|$))", "".join(head[:2]))
    # JSON Lines under a title, but not JSON quoted in a table's cell or in someone's turn.
    under_title = any(re.match(r'\{"[^"]', line) for line in head[:3]) and not has_speakers("\n".join(head))
    return bool(starts_as_json) or under_title


def read_json(file: IO[bytes]) -> Iterator[Record | Rejection]:
    """Yield each line of JSON Lines, each item of a top-level list, or each top-level object."""
    head = [line.strip() for line in _head(file)]
    if len(head) == 1 and size_of(file) <= MAX_DOCUMENT_BYTES and len(head[0]) > _SNIFFED_CHARACTERS / 2:
        return _read_document(open_text(file).read())  # One huge line may hold many records.
    is_list = head[0].startswith("[") and not (len(head) > 1 and _is_value(head[0]))
    is_wrapped = head[0].endswith(("[", "{", ":")) and _ends_on_a_closing_line(file)
    if not is_list and not is_wrapped and sum(map(_is_value, head)) * 2 >= len(head) - 1 and head[0] != "{":
        return _read_lines(file)
    if size_of(file) > MAX_DOCUMENT_BYTES:
        raise TraceJuryError(
            f"A JSON document can be up to {MAX_DOCUMENT_BYTES // 10**6} MB. "
            "Save it as JSON Lines, one record a line, which has no limit."
        )
    return _read_document(open_text(file).read())


def parse_json(text: str) -> Any:
    """Parse one value. Raises ValueError with a message for users."""
    try:
        return _checked(_DECODER.decode(text), text)
    except json.JSONDecodeError as error:
        raise ValueError(_syntax(error, f"column {error.colno}")) from error
    except RecursionError as error:
        raise ValueError(TOO_DEEP) from error


def _ends_on_a_closing_line(file: IO[bytes]) -> bool:
    file.seek(max(0, size_of(file) - 200))
    return re.search(rb"\n[\s\]}\0]*[\]}][\s\0]*\Z", file.read()) is not None


def _is_value(line: str) -> bool:
    return line[0] + line.rstrip(",")[-1:] in ("{}", "[]")


def _read_lines(file: IO[bytes]) -> Iterator[Record | Rejection]:
    text = open_text(file)
    for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_CHARACTERS + 1), ""), start=1):
        where = f"line {number}"
        if len(line) > MAX_RECORD_CHARACTERS:
            while line and not line.endswith(("\n", "\r")):
                line = text.readline(MAX_RECORD_CHARACTERS)
            yield Rejection(where, TOO_LARGE)
        elif line := line.rstrip("\r\n\t ,"):
            try:
                yield Record(where, parse_json(line))
            except ValueError as error:
                yield Rejection(where, str(error))


def _read_document(text: str) -> Iterator[Record | Rejection]:
    position = len(text) - len(text.lstrip())
    in_list = text.startswith("[", position)
    position += in_list
    line, line_start, counted_to, item = 1, 0, 0, 0
    while (position := _skip_separators(text, position)) < len(text):
        if in_list and text[position] == "]":
            position, in_list = position + 1, False
            continue
        if newlines := text.count("\n", counted_to, position):
            line, line_start = line + newlines, text.rindex("\n", counted_to, position) + 1
        counted_to, item = position, item + 1
        where = f"line {line}, item {item}" if in_list else f"line {line}"
        # A record ends before the next one that starts at its indentation. Parsing no further
        # than that keeps the cost of each error to its own record.
        indent = text[line_start:position] if position - line_start < 40 else "unknown"
        following = -1 if indent.strip() else text.find(f"\n{indent}{text[position]}", position)
        try:
            value, end = _decode_at(text, position, following)
        except (ValueError, RecursionError) as error:
            reason = TOO_DEEP if isinstance(error, RecursionError) else f"{error}."
            if isinstance(error, json.JSONDecodeError):
                first_line = 1 if error.doc is text else line
                reason = _syntax(error, f"line {first_line + error.lineno - 1}, column {error.colno}")
            if following < 0:
                yield Rejection(where, f"{reason} Nothing after it could be read.")
                return
            yield Rejection(where, reason)
            position = following
            continue
        try:
            yield Record(where, _checked(value, text[position:end]))
        except ValueError as error:
            yield Rejection(where, str(error))
        position = end
    if in_list:
        yield Rejection(f"line {line}", "The list is never closed, so the file may be cut short. Check it.")


def _decode_at(text: str, position: int, following: int) -> tuple[Any, int]:
    if following < 0:
        return _DECODER.raw_decode(text, position)
    try:
        value, length = _DECODER.raw_decode(text[position:following])
    except json.JSONDecodeError as error:
        if error.pos < following - position or not text[position:following].rstrip().endswith(("[", ":")):
            raise
        return _DECODER.raw_decode(text, position)  # With no indentation, that was an inner object.
    return value, position + length


def _skip_separators(text: str, position: int) -> int:
    separators = _SEPARATORS.match(text, position)
    return separators.end() if separators else position


def _syntax(error: json.JSONDecodeError, place: str) -> str:
    return f"Not valid JSON ({error.msg.removesuffix(' at')} at {place}). Correct it and import again."


def _checked(value: Any, source: str) -> Any:
    if has_bad_bytes(source):
        raise ValueError(NOT_UTF8)
    if not _ESCAPED_SURROGATE.search(source):
        return value
    # Loggers that cut text can leave half an emoji, which cannot be stored. It becomes U+FFFD.
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))
