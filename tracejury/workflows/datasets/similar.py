"""Search by meaning, and "more like this". Each trace is read by the embedding model once."""

import math
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.store import revisions, search, traces, vectors
from tracejury.store.database import Database
from tracejury.workflows.context import Context
from tracejury.workflows.review.subjects import revisions_of

MAX_QUERY_CHARACTERS = 1000
_BATCH_TRACES, _STEP_TRACES, _READ_FIRST = 8, 2000, 300


class Coverage(NamedTuple):
    """How many of a dataset's traces a search by meaning can find."""

    read: int
    total: int

    @property
    def is_whole(self) -> bool:
        return self.read >= self.total


def read_more(
    context: Context,
    dataset: str,
    *,
    meaning: str = "",
    like: str = "",
    seconds: float = math.inf,
    on_progress: Callable[[Coverage], None] = lambda coverage: None,
) -> Coverage:
    """Read unread traces for about this long. Those that share words with the search go first."""
    from tracejury.scorers.local import closeness  # NumPy is slow to import.

    db, dataset_id = context.database.connection, context.dataset(dataset).id
    coverage = Coverage(vectors.count(db, closeness.METHOD, dataset_id), traces.count(db, dataset_id))
    if coverage.is_whole or seconds <= 0:
        return coverage
    first = [revisions_of(context, dataset, like)[-1].id] if like else []
    words = " ".join(closeness.passages(traces.load(db, first[0]))) if first else meaning
    first += search.sharing_words(db, dataset_id, words, _READ_FIRST)
    deadline = time.monotonic() + seconds
    while unread := vectors.unread(db, closeness.METHOD, dataset_id, first, _STEP_TRACES):
        for start in range(0, len(unread), _BATCH_TRACES):
            batch = unread[start : start + _BATCH_TRACES]
            found = closeness.stored_vectors([traces.load(db, one) for one in batch])
            with context.database.write():
                vectors.save(db, closeness.METHOD, dict(zip(batch, found, strict=True)))
            on_progress(coverage := coverage._replace(read=coverage.read + len(batch)))
            if time.monotonic() > deadline:
                return coverage
    return coverage


def closest_first(context: Context, dataset: str, *, meaning: str = "", like: str = "") -> list[int]:
    """The revisions that have been read, by closeness to a trace's id or else to a text."""
    if len(meaning) > MAX_QUERY_CHARACTERS:
        raise TraceJuryError(f"Search for up to {MAX_QUERY_CHARACTERS:,} characters. Shorten it.")
    coverage = read_more(context, dataset, seconds=0)
    model = revisions_of(context, dataset, like)[-1].id if like else 0
    newest = revisions.newest(context.database.connection)
    return _ranked(context.database, context.dataset(dataset).id, meaning.strip(), model, (coverage, newest))


@lru_cache(maxsize=4)
def _ranked(database: Database, dataset_id: int, meaning: str, like: int, _state: object) -> list[int]:
    """A page asks several times over. `_state` changes whenever the answer could."""
    from tracejury.scorers.local import closeness

    measure = partial(closeness.to_text, meaning)
    if like:
        if not (own := vectors.load(database.connection, closeness.METHOD, like)):
            return []
        measure = partial(closeness.to_trace, own)
    scores: dict[int, float] = {}
    for page in vectors.pages(database.connection, closeness.METHOD, dataset_id):
        revision_ids, stored = zip(*page, strict=True)
        scores.update(zip(revision_ids, measure(stored).tolist(), strict=True))
    scores.pop(like, None)
    return sorted(scores, key=scores.__getitem__, reverse=True)
