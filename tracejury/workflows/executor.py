"""Carries out runs, in a thread. A file lock lets one process a workspace do so at a time."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from filelock import FileLock, Timeout

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.results import Failure
from tracejury.scorers import Request
from tracejury.store import runs
from tracejury.store.results import Pair
from tracejury.store.runs import Pending, Run
from tracejury.workflows import catalog, recording
from tracejury.workflows.context import Context
from tracejury.workflows.runs import pause, request_for

_POLL_SECONDS = 1.0
_BATCH_TRACES = 32

log = logging.getLogger(__name__)


class Executor:
    """With `only`, it serves that run and urgent ones, and leaves the rest to other processes."""

    def __init__(self, context: Context, only: int | None = None) -> None:
        self._context = context
        self._only = only
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="tracejury-executor", daemon=True)
        self._turn = 0
        self.error: Exception | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """A batch in flight is not waited for. If it is lost, its pairs are simply still missing."""
        self._stopping.set()
        self._context.run_submitted.set()
        self._thread.join(timeout=0.5)

    def _serve(self) -> None:
        lock = FileLock(self._context.folder / "executor.lock", timeout=0)
        while not self._stopping.is_set():
            try:
                if self._next_run():
                    with suppress(Timeout), lock:
                        while not self._stopping.is_set() and (run := self._next_run()):
                            self._step_or_stop(run)
            except Exception as error:  # A full disk, say. The run stays active for when it clears.
                self.error = error
                log.error("Scoring is held up: %s", error)
            self._context.run_submitted.wait(_POLL_SECONDS)
            self._context.run_submitted.clear()
        self._context.database.close()

    def _next_run(self) -> Run | None:
        active = [run for run in runs.unfinished(self._context.database.connection) if run.state == "active"]
        wanted = [run for run in active if run.urgent] or [
            run for run in active if self._only in (None, run.id)
        ]
        self._turn += 1
        return wanted[self._turn % len(wanted)] if wanted else None

    def _step_or_stop(self, run: Run) -> None:
        try:
            self._step(run)
        except Exception as error:
            if self._stopping.is_set():
                return
            message = str(error)
            if not isinstance(error, TraceJuryError):
                log.exception("Run %s failed", run.id)
                message = f"Scoring failed unexpectedly ({error!r}). Resume to try again."
            with self._context.database.write() as db:
                runs.set_state(db, run.id, "stopped", message)

    def _step(self, run: Run) -> None:
        """Score one batch, and store its results together with the run's place."""
        context = self._context
        named = catalog.scorer(context, run.scorer)
        # Questions reworded since the run began are dropped: their results would be stale at once.
        wordings = {version.id: version.wording for version in catalog.load(context).versions.values()}
        span = run.span._replace(version_ids=tuple(one for one in run.span.version_ids if one in wordings))
        batch: list[tuple[Pending, Request]] = []
        work = 0.0
        for pending in runs.pending(context.database.connection, span, _BATCH_TRACES):
            batch.append((pending, request_for(context, pending, wordings)))
            if (work := work + named.scorer.work(batch[-1][1])) >= named.scorer.batch_work:
                break
        if not batch or named.id != span.scorer_id:
            with context.database.write() as db:
                if named.id != span.scorer_id:
                    runs.set_state(db, run.id, "cancelled", "The scorer's model was changed. Score again.")
                elif runs.get(db, run.id).span == run.span:  # Otherwise it has just been restarted.
                    runs.set_state(db, run.id, "done")
            return

        named.scorer.prepare()
        started = time.monotonic()
        scored = named.scorer.score([request for _, request in batch])
        seconds = time.monotonic() - started
        found = {
            Pair(pending.revision_id, version_id): result
            for (pending, _), results in zip(batch, scored, strict=True)
            for version_id, result in zip(pending.version_ids, results, strict=True)
        }
        failed = sum(isinstance(result.value, Failure) for result in found.values())
        with context.database.write() as db:
            recording.record(context, named.id, found)
            counts = {"answered": len(found) - failed, "failed": failed}
            runs.advance(db, run, batch[-1][0].shuffle, **counts, work=work, seconds=seconds)


def finish(context: Context, run: Run, on_progress: Callable[[Run], None] = lambda run: None) -> Run:
    """Wait for a run, carrying it out here unless another process is. Ctrl-C pauses it."""
    try:
        with Executor(context, only=run.id) as executor:
            while (run := runs.get(context.database.connection, run.id)).state == "active":
                if executor.error:
                    raise executor.error
                on_progress(run)
                time.sleep(0.1)
    except KeyboardInterrupt:
        pause(context, run.id)
        raise
    return run
