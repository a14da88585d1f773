"""Traces as hashed words, message by message, for a student to learn from."""

import hashlib
import re
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse

from tracejury.domain.questions import Wording
from tracejury.domain.traces import Message, Trace

_BUCKETS = 2**18
# The same word means another thing from another speaker, so each has columns of its own.
_SLOTS = {"user": 0, "assistant": 1, "tool": 2, "system": 2, "context": 3}
COLUMNS = _BUCKETS * 4

_WORD = re.compile(r"[^\W_]+|[?!$%]")
_LONG_NUMBER = re.compile(r"\d{2,}")
_PASSAGE_WORDS = 120
_CONTEXT_CHARACTERS = 600
_CHUNK_WORDS = 500_000


def view_of(wording: Wording) -> tuple[str, str, bool, bool]:
    """Questions with the same view have the same features."""
    return wording.type, wording.scope, wording.read_system_prompt, wording.read_reasoning


class Rows(NamedTuple):
    """Some traces. Each has a row of `context`, and one or more `passages`, which begin at its `starts`."""

    passages: sparse.csr_array
    context: sparse.csr_array
    starts: np.ndarray
    messages: np.ndarray
    """The message of each passage. It is -1 for a trace with nothing to judge."""

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.messages))

    def take(self, traces: np.ndarray) -> "Rows":
        lengths = self.lengths[traces]
        starts = np.cumsum(lengths) - lengths
        rows = np.repeat(self.starts[traces] - starts, lengths) + np.arange(lengths.sum())
        return Rows(self.passages[rows], self.context[traces], starts, self.messages[rows])


def joined(parts: Sequence[Rows]) -> Rows:
    lengths = np.concatenate([part.lengths for part in parts])
    return Rows(
        sparse.vstack([part.passages for part in parts], format="csr"),
        sparse.vstack([part.context for part in parts], format="csr"),
        np.cumsum(lengths) - lengths,
        np.concatenate([part.messages for part in parts]),
    )


class Features:
    """Chunks of rows wait in a temporary file, so memory does not grow with the traces' length."""

    def __init__(self, wording: Wording) -> None:
        self._wording = wording
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  It lives as long as this object.
        self.close = weakref.finalize(self, self._file.close)
        self._chunks: list[tuple[int, int, int]] = []
        self._digests = bytearray()
        self._is_empty = bytearray()

    def __len__(self) -> int:
        return len(self._is_empty)

    def add(self, traces: Iterable[Trace]) -> None:
        for rows in chunks_of(self._wording, map(self._noted, traces)):
            self._chunks.append((self._file.seek(0, 2), len(self), len(self) + len(rows.starts)))
            self._is_empty += (rows.messages[rows.starts] < 0).tobytes()
            for matrix in (rows.passages, rows.context):
                np.save(self._file, matrix.indices)
                np.save(self._file, matrix.indptr)
            np.save(self._file, rows.starts)
            np.save(self._file, rows.messages)

    @property
    def digests(self) -> np.ndarray:
        """Equal for traces whose messages are the same."""
        return np.frombuffer(bytes(self._digests), np.uint64)

    @property
    def is_empty(self) -> np.ndarray:
        """Whether a trace has nothing to judge."""
        return np.frombuffer(bytes(self._is_empty), bool)

    def chunks(self) -> Iterator[tuple[slice, Rows]]:
        for offset, start, end in self._chunks:
            yield slice(start, end), self._read(offset)

    def take(self, positions: np.ndarray) -> Rows:
        """The positions must be in rising order."""
        parts = []
        for offset, start, end in self._chunks:
            if len(inside := positions[slice(*np.searchsorted(positions, [start, end]))]):
                parts.append(self._read(offset).take(inside - start))
        return joined(parts)

    def _noted(self, trace: Trace) -> Trace:
        self._digests += hashlib.blake2b(trace.untimed_json.encode(), digest_size=8).digest()
        return trace

    def _read(self, offset: int) -> Rows:
        self._file.seek(offset)
        arrays = [np.load(self._file) for _ in range(6)]
        return Rows(_unit_rows(*arrays[:2]), _unit_rows(*arrays[2:4]), *arrays[4:])


def chunks_of(wording: Wording, traces: Iterable[Trace]) -> Iterator[Rows]:
    passages: list[list[int]] = []
    context: list[list[int]] = []
    starts: list[int] = []
    messages: list[int] = []
    size = 0
    for trace in traces:
        starts.append(len(passages))
        judged = wording.judged(trace)
        for index in judged:
            message = trace.messages[index]
            words = _words(_text(message, wording))
            for start in range(0, len(words), _PASSAGE_WORDS):
                passages.append(_columns(words[start : start + _PASSAGE_WORDS + 1], message.role))
                messages.append(index)
                size += len(passages[-1])
        if not judged:
            passages.append([])
            messages.append(-1)
        context.append(_context(trace, judged))
        size += len(context[-1]) + 1
        if size >= _CHUNK_WORDS:
            yield Rows(_matrix(passages), _matrix(context), np.array(starts), np.array(messages))
            passages, context, starts, messages, size = [], [], [], [], 0
    if starts:
        yield Rows(_matrix(passages), _matrix(context), np.array(starts), np.array(messages))


def _text(message: Message, wording: Wording) -> str:
    parts = [message.name] if message.role == "tool" else []
    if wording.scope != "tool_calls" or message.role == "tool":
        parts.append(message.text)
    if wording.read_reasoning:
        parts.append(message.reasoning)
    if wording.scope in ("conversation", "tool_calls"):
        parts += [f"toolcall {call.name} {call.arguments}" for call in message.tool_calls]
    return " ".join(parts)


def _context(trace: Trace, judged: Sequence[int]) -> list[int]:
    """What a lone message answers. Of several, how they end, which tells "no" from "not yet"."""
    if len(judged) > 1:
        message = trace.messages[-1]
    elif judged and judged[0] > 0:
        message = trace.messages[judged[0] - 1]
    else:
        return []
    return _columns([message.role, *_words(message.text[-_CONTEXT_CHARACTERS:])], "context")


def _words(text: str) -> list[str]:
    return ["^", *_WORD.findall(_LONG_NUMBER.sub("00", text.lower()))]


def _columns(words: list[str], slot: str) -> list[int]:
    """Of the words and the pairs of words. Python's own hash differs from one process to the next."""
    hashes = [crc32(word.encode()) for word in words]
    pairs = [first * 31 + second // 7 for first, second in pairwise(hashes)]
    offset = _SLOTS[slot] * _BUCKETS
    return list({offset + value % _BUCKETS for value in hashes + pairs})


def _matrix(rows: list[list[int]]) -> sparse.csr_array:
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return _unit_rows(np.fromiter(chain.from_iterable(rows), np.int32, ends[-1]), ends)


def _unit_rows(columns: np.ndarray, ends: np.ndarray) -> sparse.csr_array:
    counts = np.diff(ends)
    values = np.repeat((1 / np.sqrt(np.maximum(counts, 1))).astype(np.float32), counts)
    return sparse.csr_array((values, columns, ends), shape=(len(counts), COLUMNS))
