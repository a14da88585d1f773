"""Takes live spans, and makes traces of them, however late or out of order they come."""

import io
import logging
import zlib
from collections import defaultdict

from tracejury.domain.errors import BusyError
from tracejury.domain.hashing import canonical_json, content_hash
from tracejury.domain.users import MAX_NAME_LENGTH, clean_name
from tracejury.formats.otlp import Body, Signal, batches
from tracejury.store import imports, live, traces
from tracejury.workflows.context import Context, StorageError
from tracejury.workflows.imports import importing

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
        # A trace whose spans keep coming waits on. One that has its root does not.
        live.postpone(db, {row[:2] for row in rows}, now + _WAIT_SECONDS[True], now + _WAIT_SECONDS[False])


def join_due(context: Context) -> bool:
    """Rebuild, from all of their spans, some of the traces that have new ones. False if there were none."""
    due = live.due_traces(context.database.connection, context.clock(), _TRACES_A_ROUND)
    groups = defaultdict(list)
    for dataset, trace in due:
        groups[dataset, not _stands_alone(context, dataset, trace)].append(trace)
    for (dataset, may_join), names in groups.items():
        _rebuild(context, dataset, names, importing.Options(join=may_join))
    return bool(due)


def problems(context: Context) -> list[str]:
    """About received traces that held no conversation."""
    return [
        f"Received for “{dataset}” but not readable, so far: {traces:,}. The latest: {reason}"
        for dataset, reason, traces in live.problems(context.database.connection)
    ]


def _stands_alone(context: Context, dataset: str, trace: str) -> bool:
    """Stored before any span named its conversation. Joining it now would count its turns twice."""
    db = context.database.connection
    if not (found := traces.find_dataset(db, dataset)):
        return False
    return bool(traces.revisions(db, found.id, trace)) and not imports.is_joined(db, found.id, trace)


def _rebuild(context: Context, dataset: str, names: list[str], options: importing.Options) -> None:
    stored = live.batches(context.database.connection, dataset, names)
    lines = io.BytesIO(b"\n".join(zlib.decompress(body) for _, body in stored))
    try:
        reasons = [
            one.reason
            for one in importing.import_traces(context, dataset, [("OTLP", lines)], options).rejected
        ]
    except StorageError:
        raise
    except Exception as error:  # One trace that breaks the reader must not hold up those behind it.
        if len(names) > 1:
            for trace in names:
                _rebuild(context, dataset, [trace], options)
            return
        logging.getLogger(__name__).exception("Received spans could not be read")
        reasons = [f"Reading it failed unexpectedly ({type(error).__name__})."]
    with context.database.write() as db:
        live.mark_joined(db, [batch_id for batch_id, _ in stored])
        if reasons:
            live.note_problem(db, dataset, reasons[-1], len(reasons))
