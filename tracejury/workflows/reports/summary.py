"""The author's summary, which opens a dataset's report. Every save of it is kept."""

from tracejury.domain.errors import NewerSaveError, TraceJuryError
from tracejury.store import reports
from tracejury.store.database import timestamp
from tracejury.store.reports import Summary
from tracejury.workflows.context import Context

__all__ = ["MAX_LENGTH", "Summary", "current", "history", "save"]

MAX_LENGTH = 10_000


def current(context: Context, dataset: str) -> Summary:
    latest = reports.summaries(context.database.connection, context.dataset(dataset).id, 1)
    return latest[0] if latest else Summary()


def history(context: Context, dataset: str) -> list[Summary]:
    """The newest first."""
    return reports.summaries(context.database.connection, context.dataset(dataset).id)


def save(
    context: Context, dataset: str, text: str, *, replaces: int | None = None, overwrite: bool = False
) -> Summary:
    """An empty text clears it. `replaces` is the version that the author began from.

    Without that, it replaces only the author's own, unless told to `overwrite`.
    """
    context.user.require_admin("write the report's summary")
    text = text.replace("\r\n", "\n").strip().encode(errors="replace").decode()
    if len(text) > MAX_LENGTH:
        raise TraceJuryError(f"A summary can have up to {MAX_LENGTH:,} characters. Shorten it.")
    with context.database.write() as db:
        stored = current(context, dataset)
        if text == stored.text:
            return stored
        if not overwrite:
            _check_seen(stored, replaces, context.user.name)
        saved = Summary(stored.version + 1, timestamp(), context.user.name, text)
        reports.add_summary(db, context.dataset(dataset).id, saved)
    return saved


def _check_seen(stored: Summary, replaces: int | None, author: str) -> None:
    if replaces is None:
        if stored.text and stored.author != author:
            raise NewerSaveError(
                f"{stored.author} wrote the present summary, so nothing was saved. "
                f"Read it, and say that yours replaces version {stored.version}, or overwrite it."
            )
    elif replaces != stored.version:
        raise NewerSaveError(
            f"The summary is at version {stored.version}, and you began from version {replaces}. "
            "Nothing was saved. Read it as it is now, and save again."
        )
