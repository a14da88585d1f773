"""Turns traces into stored vectors, and measures how close those are to a text or to another trace."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tracejury.domain.traces import Trace
from tracejury.scorers.local.embedding import DIMENSIONS, SOURCE, embed

Vectors = NDArray[np.float32]

# Raise the number with any change to how a trace is cut or stored.
METHOD = f"{SOURCE.revision[:12]}/1"

# Short passages keep one remark from drowning in the rest. The longest is about what the model reads.
_SHORTEST, _LONGEST, _MOST_PASSAGES = 80, 1000, 10
_TOOL_CHARACTERS = 100
# No number of a unit vector this long comes near 0.5, so steps of 1/254 fit a byte.
_STEPS = 254


def passages(trace: Trace) -> list[str]:
    """What was said, and which tools were used. A very long trace is read at evenly spaced places."""
    lines = []
    for message in trace.messages:
        if message.role != "system":
            lines.append(message.text[:_TOOL_CHARACTERS] if message.role == "tool" else message.text)
            lines += (call.name.replace("_", " ") for call in message.tool_calls)
    size = min(_LONGEST, max(_SHORTEST, 2 * sum(map(len, lines)) // _MOST_PASSAGES))
    cut = list(_packed(lines, size))
    if len(cut) <= _MOST_PASSAGES:
        return cut
    return [cut[round(place)] for place in np.linspace(0, len(cut) - 1, _MOST_PASSAGES)]


def stored_vectors(traces: Sequence[Trace]) -> list[bytes]:
    cut = [passages(trace) for trace in traces]
    rows = np.clip(np.rint(embed([text for texts in cut for text in texts]) * _STEPS), -127, 127)
    ends = np.cumsum([len(texts) for texts in cut])
    return [part.astype(np.int8).tobytes() for part in np.split(rows, ends[:-1])]


def to_text(text: str, stored: Sequence[bytes]) -> Vectors:
    """For each trace, that of its closest passage."""
    rows, starts = _unpacked(stored)
    closest: Vectors = np.maximum.reduceat(rows @ _vector_of(text), starts)
    return closest


def to_trace(one: bytes, stored: Sequence[bytes]) -> Vectors:
    """Between whole traces, each the mean of its passages."""
    cosines: Vectors = _means(stored) @ _means([one])[0]
    return cosines


@lru_cache(maxsize=32)
def _vector_of(text: str) -> Vectors:
    vector: Vectors = embed([text])[0]
    return vector


def _packed(lines: Sequence[str], size: int) -> Iterator[str]:
    """Whole lines where they fit."""
    passage = ""
    for line in filter(str.strip, lines):
        for start in range(0, len(line), size):
            piece = line[start : start + size]
            if passage and len(passage) + len(piece) > size:
                yield passage
                passage = ""
            passage = f"{passage}\n{piece}" if passage else piece
    if passage:
        yield passage


def _unpacked(stored: Sequence[bytes]) -> tuple[Vectors, NDArray[np.int64]]:
    """All the rows, and where each trace's begin."""
    rows = np.frombuffer(b"".join(stored), np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
    return rows / np.float32(_STEPS), np.cumsum([0, *(len(blob) // DIMENSIONS for blob in stored[:-1])])


def _means(stored: Sequence[bytes]) -> Vectors:
    sums: Vectors = np.add.reduceat(*_unpacked(stored))
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    return sums
