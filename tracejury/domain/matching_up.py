"""Matches up the items of two sequences, in order, so that what stands together is most alike."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Match = tuple[int | None, int | None]
"""A position in each sequence, or None where the other's item stands alone."""

# Longer sequences are matched so many items at a time, so that the work grows only with their length.
# A stretch of over a quarter as many, on one side only, may leave its neighbours matched less well.
WINDOW = 600
_SAME_KIND, _SCALE = 0.05, 10_000


class Item(NamedTuple):
    """Only items of one `kind` are matched. Their likeness is the dot product of their `features`."""

    kind: str
    features: Mapping[Hashable, float]


def match_up(first: Sequence[Item], second: Sequence[Item]) -> list[Match]:
    """Needleman and Wunsch's alignment, with no cost for a gap. Each item is in exactly one match."""
    (kinds, vectors), (other_kinds, other_vectors) = _as_arrays(first, second)
    matches: list[Match] = []
    here = there = 0
    while here < len(first) and there < len(second):
        rows, columns = slice(here, here + WINDOW), slice(there, there + WINDOW)
        likeness = (vectors[rows] @ other_vectors[columns].T).toarray() + _SAME_KIND
        # Whole numbers make ties exact.
        scores = np.rint(_SCALE * likeness).astype(np.int64)
        scores[kinds[rows, None] != other_kinds[columns]] = -1
        is_last = rows.stop >= len(first) and columns.stop >= len(second)
        for takes_first, takes_second in _best_path(scores):
            matches.append((here if takes_first else None, there if takes_second else None))
            here, there = here + takes_first, there + takes_second
            # What lies beyond a window may change how its second half is best matched.
            if not is_last and max(here - rows.start, there - columns.start) >= WINDOW // 2:
                break
    matches += [(position, None) for position in range(here, len(first))]
    return matches + [(None, position) for position in range(there, len(second))]


def _as_arrays(*sequences: Sequence[Item]) -> Iterator[tuple[NDArray[np.int64], csr_array]]:
    items = [item for sequence in sequences for item in sequence]
    numbers: dict[Hashable, int] = {}
    kinds = np.array([numbers.setdefault(item.kind, len(numbers)) for item in items], np.int64)
    columns = [numbers.setdefault(feature, len(numbers)) for item in items for feature in item.features]
    weights = [weight for item in items for weight in item.features.values()]
    starts = np.cumsum([0, *(len(item.features) for item in items)])
    vectors = csr_array((weights, columns, starts), shape=(len(items), len(numbers) + 1), dtype=float)
    start = 0
    for sequence in sequences:
        rows = slice(start, start + len(sequence))
        yield kinds[rows], vectors[rows]
        start = rows.stop


def _best_path(scores: NDArray[np.int64]) -> Iterator[tuple[bool, bool]]:
    """Whether each step takes an item of the first sequence, and of the second. Ties match early."""
    height, width = scores.shape
    best = np.zeros((height + 1, width + 1), np.int64)  # The most that is left to gain from each place.
    for row in reversed(range(height)):
        gains = np.maximum(best[row + 1, :-1], best[row + 1, 1:] + scores[row])
        best[row, :-1] = np.maximum.accumulate(gains[::-1])[::-1]
    row = column = 0
    while row < height and column < width:
        if best[row, column] == best[row + 1, column + 1] + scores[row, column]:
            step = True, True
        elif best[row, column] == best[row + 1, column]:
            step = True, False
        else:
            step = False, True
        yield step
        row, column = row + step[0], column + step[1]
