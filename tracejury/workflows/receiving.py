"""Takes live spans, and makes traces of them, however late or out of order they come."""

import io
import logging
import zlib
from itertools import groupby

from tracejury.domain.errors import BusyError
from tracejury.domain.hashing import canonical_json, content_hash
from tracejury.domain.users import MAX_NAME_LENGTH, clean_name
from tracejury.formats.otlp import Body, Signal, batches
from tracejury.store import live
from tracejury.workflows import importing
from tracejury.workflows.context import Context, StorageError

__all__ = ["Body", "Signal"]

DEFAULT_DATASET = "Live"
MAX_WAITING_BATCHES = 50_000
# A trace's root span ends last. Without it, more is likely to come, and each rebuilding is a revision.
_WAIT_SECONDS = {True: 1, False: 30}
_TRACES_A_ROUND = 500


def receive(context: Context, body: Body, dataset: str = "") -> None:
    """With no dataset named, each service's spans go to a dataset of its name."""
    context.user.require_admin("import traces")
    if live.count_new(context.database.connection) >= MAX_WAITING_BATCHES:
        raise BusyError("Spans are coming faster than they can be joined. Send them again shortly.")
    rows, now = [], context.clock()
    for batch in batches(body):
        service = "" if batch.service.startswith("unknown_service") else batch.service[:MAX_NAME_LENGTH]
        name, text = (
            clean_name(dataset or service.strip() or DEFAULT_DATASET, "dataset"),
            canonical_json(batch.request),
        )
        due_at = now + _WAIT_SECONDS[batch.has_root]
        rows.append((name, batch.trace_id, content_hash(text), due_at, zlib.compress(text.encode(), 1)))
    with context.database.write() as db:
        live.add_batches(db, rows)


def join_due(context: Context) -> bool:
    """Rebuild, from all of their spans, some of the traces that have new ones. False if there were none."""
    due = live.due_traces(context.database.connection, context.clock(), _TRACES_A_ROUND)
    for dataset, own in groupby(sorted(due), lambda one: one[0]):
        _join(context, dataset, [trace for _, trace in own])
    return bool(due)


def problems(context: Context) -> list[str]:
    """About received traces that held no conversation."""
    return [
        f"Received for “{dataset}” but not readable, so far: {traces:,}. The latest: {reason}"
        for dataset, reason, traces in live.problems(context.database.connection)
    ]


def _join(context: Context, dataset: str, traces: list[str]) -> None:
    stored = live.batches(context.database.connection, dataset, traces)
    lines = io.BytesIO(b"\n".join(zlib.decompress(body) for _, body in stored))
    try:
        reasons = [one.reason for one in importing.import_traces(context, dataset, [("OTLP", lines)]).rejected]
    except StorageError:
        raise
    except Exception as error:  # One trace that breaks the reader must not hold up those behind it.
        if len(traces) > 1:
            for trace in traces:
                _join(context, dataset, [trace])
            return
        logging.getLogger(__name__).exception("Received spans could not be read")
        reasons = [f"Reading it failed unexpectedly ({type(error).__name__})."]
    with context.database.write() as db:
        live.mark_joined(db, [batch_id for batch_id, _ in stored])
        if reasons:
            live.note_problem(db, dataset, reasons[-1], len(reasons))
