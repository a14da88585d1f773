"""Takes live spans, and makes traces of them, even if they come late or out of order."""

import io
import logging
import zlib
from collections import defaultdict
from functools import cache, partial

from tracejury.domain.errors import BusyError
from tracejury.domain.hashing import canonical_json, content_hash
from tracejury.domain.users import MAX_NAME_LENGTH, clean_name
from tracejury.formats.envelopes.opentelemetry import names_a_conversation
from tracejury.formats.otlp import Body, Signal, batches
from tracejury.store import imports, live
from tracejury.workflows.context import Context, StorageError
from tracejury.workflows.imports import importing

__all__ = ["Body", "Signal"]

DEFAULT_DATASET = "Live"
MAX_WAITING_BATCHES = 50_000
# A trace's root span ends last. Without it, more is likely to come, and each rebuilding is a revision.
_WAIT_SECONDS = {True: 1, False: 30}
# Often only the root names the conversation, and a trace that is built without that cannot be merged later.
_WAIT_FOR_CONVERSATION_SECONDS = 3600
_TRACES_A_ROUND = 500
_TOO_LATE = f"A span came over {live.KEPT_DAYS} days after its trace, which stays as it was."


def receive(context: Context, body: Body, dataset: str = "") -> None:
    """With no dataset named, each service's spans go to a dataset of its name."""
    context.user.require_admin("import traces")
    db = context.database.connection
    if (waiting := live.count_new(db)) >= MAX_WAITING_BATCHES:
        raise BusyError("Spans are coming faster than they can be joined. Send them again shortly.")
    rows, now, has_conversations = [], context.clock(), cache(partial(imports.has_conversations, db))
    for batch in batches(body):
        service = "" if batch.service.startswith("unknown_service") else batch.service[:MAX_NAME_LENGTH]
        name, text = (
            clean_name(dataset or service.strip() or DEFAULT_DATASET, "dataset"),
            canonical_json(batch.request),
        )
        may_learn_conversation = (
            not batch.has_root
            and waiting < MAX_WAITING_BATCHES // 2
            and has_conversations(name)
            and not live.was_built(db, name, batch.trace_id)
            and not any(map(names_a_conversation, batch.items))
        )
        due_at = now + (
            _WAIT_FOR_CONVERSATION_SECONDS if may_learn_conversation else _WAIT_SECONDS[batch.has_root]
        )
        rows.append((name, batch.trace_id, content_hash(text), due_at, zlib.compress(text.encode(), 1)))
    with context.database.write():
        live.add_batches(db, rows)
        # A trace whose spans keep coming waits on. One that has its root does not.
        live.postpone(db, {row[:2] for row in rows}, now + _WAIT_SECONDS[True], now + _WAIT_SECONDS[False])


def join_due(context: Context) -> bool:
    """Rebuild, from all of their spans, some of the traces that have new ones. False if there were none."""
    due = live.due_traces(context.database.connection, context.clock(), _TRACES_A_ROUND)
    groups = defaultdict(list)
    for dataset, trace in due:
        groups[dataset].append(trace)
    for dataset, names in groups.items():
        _rebuild(context, dataset, names)
    return bool(due)


def problems(context: Context) -> list[str]:
    """About received traces that held no conversation."""
    return [
        f"Received for “{dataset}” but not readable, so far: {traces:,}. The latest: {reason}"
        for dataset, reason, traces in live.problems(context.database.connection)
    ]


def _rebuild(context: Context, dataset: str, names: list[str]) -> None:
    stored = live.batches(context.database.connection, dataset, names)
    too_late = {trace for _, trace, body in stored if not body}  # Rebuilding would leave only a fragment.
    lines = b"\n".join(zlib.decompress(body) for _, trace, body in stored if trace not in too_late)
    options = importing.Options(same_id="revise")
    try:
        sources = [("OTLP", io.BytesIO(lines))] if lines else []
        reasons = [one.reason for one in importing.import_traces(context, dataset, sources, options).rejected]
        reasons += [_TOO_LATE] * len(too_late)
    except StorageError:
        raise
    except Exception as error:  # One trace that breaks the reader must not hold up those behind it.
        if len(names) > 1:
            for trace in names:
                _rebuild(context, dataset, [trace])
            return
        logging.getLogger(__name__).exception("Received spans could not be read")
        reasons = [f"Reading it failed unexpectedly ({type(error).__name__})."]
    with context.database.write() as db:
        live.mark_joined(db, [batch_id for batch_id, _, _ in stored], context.clock())
        if reasons:
            live.note_problem(db, dataset, reasons[-1], len(reasons))
