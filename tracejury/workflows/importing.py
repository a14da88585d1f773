"""Brings traces into a dataset, or shows what doing so would change."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.traces import Trace
from tracejury.domain.users import clean_name
from tracejury.formats.records import Rejection, size_of
from tracejury.formats.traces import Columns, UnknownColumnsError, read_traces
from tracejury.store import traces
from tracejury.workflows.context import Context

__all__ = ["Columns", "Preview", "Rejection", "Source", "Summary", "import_traces", "preview"]

Source = tuple[str, IO[bytes]]
"""A file's name and its content."""

_BATCH_TRACES, _BATCH_CHARACTERS = 1000, 4_000_000
_PREVIEW_TRACES = 3
_GUESS = Columns()


@dataclass
class Summary:
    changes: Counter[str] = field(default_factory=Counter)
    rejected: list[Rejection] = field(default_factory=list)

    @property
    def accepted(self) -> int:
        return self.changes.total()

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(self.changes + other.changes, self.rejected + other.rejected)

    def in_words(self) -> str:
        counts = self.as_json() | {"rejected": len(self.rejected)}
        return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == "added")

    def as_json(self) -> dict[str, Any]:
        counts = {change: self.changes[change] for change in ("added", "unchanged", "revised")}
        return counts | {"rejected": [rejection._asdict() for rejection in self.rejected]}


@dataclass
class Preview:
    """`header` lists a table's columns, and `columns` are the two that would be read."""

    summary: Summary = field(default_factory=Summary)
    first: list[Trace] = field(default_factory=list)
    header: Sequence[str] = ()
    columns: Columns | None = None


def import_traces(
    context: Context,
    dataset: str,
    sources: Sequence[Source],
    columns: Columns = _GUESS,
    on_progress: Callable[[float, Summary], None] = lambda share, summary: None,
) -> Summary:
    """Each batch is its own transaction. If interrupted, import again: nothing is doubled."""
    context.user.require_admin("import traces")
    dataset, summary = clean_name(dataset, "dataset"), Summary()
    for position, (name, file) in enumerate(sources):
        size = size_of(file) or 1
        try:
            entries = read_traces(name, file, columns).entries
        except TraceJuryError as error:
            summary.rejected.append(Rejection(name, str(error)))
            continue
        for batch in _batches(name, entries, summary):
            with context.database.write() as db:
                summary.changes += traces.save(db, traces.ensure_dataset(db, dataset), batch, name)
            on_progress((position + min(1, file.tell() / size)) / len(sources), summary)
    return summary


def preview(context: Context, dataset: str, source: Source, columns: Columns = _GUESS) -> Preview:
    """Read a whole file as an import would, and store nothing."""
    name, file = source
    db, shown = context.database.connection, Preview()
    try:
        opened = read_traces(name, file, columns)
    except TraceJuryError as error:
        shown.summary.rejected.append(Rejection(name, str(error)))
        shown.header = error.columns if isinstance(error, UnknownColumnsError) else ()
        return shown
    shown.header, shown.columns = opened.header, opened.columns
    existing = traces.find_dataset(db, " ".join(dataset.split()))
    known: dict[str, set[str]] = {}
    for batch in _batches(name, opened.entries, shown.summary):
        for trace_id, hashes in traces.known_hashes(db, existing.id if existing else 0, batch).items():
            known.setdefault(trace_id, hashes)
        shown.summary.changes.update(traces.classify(known, trace) for trace in batch)
        shown.first += batch[: _PREVIEW_TRACES - len(shown.first)]
    return shown


def _batches(name: str, entries: Iterator[Trace | Rejection], summary: Summary) -> Iterator[list[Trace]]:
    """Group a file's traces, and put its rejections in the summary."""
    batch: list[Trace] = []
    characters, is_empty = 0, True
    for entry in entries:
        is_empty = False
        if isinstance(entry, Rejection):
            summary.rejected.append(Rejection(f"{name}, {entry.where}", entry.reason))
            continue
        batch.append(entry)
        characters += len(entry.messages_json) + len(entry.metadata_json)
        if len(batch) >= _BATCH_TRACES or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
    if is_empty:
        summary.rejected.append(Rejection(name, "The file holds no records. Choose another."))
