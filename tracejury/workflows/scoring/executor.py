"""Carries out runs, in a thread. A file lock lets one process a workspace do so at a time."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

from filelock import FileLock, Timeout

from tracejury.domain.errors import BudgetReachedError, OvertakenError, TraceJuryError
from tracejury.domain.questions import Question
from tracejury.domain.results import Failure, Result
from tracejury.scorers import Request
from tracejury.store import deleting, failures, runs, workloads
from tracejury.store.results import Pair
from tracejury.store.runs import Run
from tracejury.store.workloads import Pending, Workload
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.review import learning
from tracejury.workflows.scoring import asking, escalating, recording, rule_runs, students
from tracejury.workflows.scoring.planning import request_for
from tracejury.workflows.scoring.runs import (
    close_finished,
    count_to_escalate,
    pause,
    questions_of,
    still_learning,
    to_escalate,
    untaught,
)

if TYPE_CHECKING:
    from tracejury.workflows.scoring.teaching import Teaching

Item = TypeVar("Item")

_POLL_SECONDS = 1.0
_CHECK_SECONDS = 0.25
_TURN_SECONDS = {False: 30, True: 5}  # By whether another run is waiting.
_PAGE_TRACES = 64

log = logging.getLogger(__name__)


class Executor:
    """With `only`, it serves that run and urgent ones, and leaves the rest to other processes."""

    def __init__(self, context: Context, only: int | None = None) -> None:
        self._context = context
        self._only = only
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="tracejury-executor", daemon=True)
        self._turn = 0
        self._teaching: dict[int, tuple[object, Teaching]] = {}
        """By fast run, with what it was made for."""
        self.error: Exception | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Calls in flight get a moment to land. If results are lost, their pairs are simply still missing."""
        self._stopping.set()
        self._context.run_submitted.set()
        self._thread.join(timeout=2)

    def _serve(self) -> None:
        lock = FileLock(self._context.folder / "executor.lock", timeout=0)
        while not self._stopping.is_set():
            try:
                if self._next_run():
                    with failures.explained_with_files(self._context.folder), suppress(Timeout), lock:
                        while not self._stopping.is_set() and (run := self._next_run()):
                            self._step_or_stop(run)
                self.error = None
            except Exception as error:  # A full disk, say. The run stays active for when it clears.
                before, self.error = self.error, self._context.database.explain(error)
                if str(before) != str(self.error):
                    log.error("Scoring is held up: %s", self.error)
            self._teaching.clear()  # Another process may take the runs on from here.
            self._context.run_submitted.wait(_POLL_SECONDS)
            self._context.run_submitted.clear()
        self._context.database.close()

    def _wanted_runs(self) -> list[Run]:
        """Urgent runs, or else all that are active, but for those whose key another process may have."""
        active = runs.active(self._context.database.connection)
        mine = [run for run in active if self._only in (None, run.id)]
        return [run for run in active if run.urgent] or [
            run
            for run in mine
            if self._only
            or catalog.scorer(self._context, run.payer).scorer.status().state != "no_key"
            or rule_runs.needs_no_scorer(self._context, run.workload)
        ]

    def _next_run(self) -> Run | None:
        self._context = self._context.pinned()
        wanted = self._wanted_runs()
        if not any(run.urgent for run in wanted):
            self._teaching = {run.id: self._teaching[run.id] for run in wanted if run.id in self._teaching}
        self._turn += 1
        return wanted[self._turn % len(wanted)] if wanted else None

    def _step_or_stop(self, run: Run) -> None:
        try:
            self._step(run)
            if runs.get(self._context.database.connection, run.id).state == "paused":
                close_finished(self._context, run)  # The batch in flight may have been its last.
        except Exception as error:
            self._teaching.pop(run.id, None)
            if self._stopping.is_set() or _was_overtaken(self._context, run):
                return
            failure = self._context.database.explain(error)
            message = str(failure)
            if not isinstance(failure, TraceJuryError):
                log.exception("Run %s failed", run.id)
                message = f"Scoring failed unexpectedly ({error!r}). Resume to try again."
            with self._context.database.write() as db:
                out_of_budget = isinstance(failure, BudgetReachedError)
                runs.set_state(db, run.id, "stopped", message, out_of_budget=out_of_budget)

    def _step(self, run: Run) -> None:
        """Score until the run is over or should give way, storing results as they come."""
        context = self._context
        named = catalog.scorer(context, run.scorer)
        questions = {saved.version.id: saved.question for saved in questions_of(context, run)}
        workload = untaught(context, run)
        if named.id != workload.scorer_id:
            with context.database.write() as db:
                runs.set_state(db, run.id, "cancelled", "The scorer's model was changed. Score again.")
            return
        if run.is_escalating:
            self._escalate(run, questions)
            return
        if run.id not in self._teaching and (rules := rule_runs.unanswered(context, workload)):
            rule_runs.apply(context, run, self._turn_of(run, _pending(context, rules)), questions)
        elif taught := still_learning(context, run):
            self._teach(run, named, taught)
        elif workload.version_ids and any(workloads.pending(context.database.connection, workload, 1)):
            self._score(run, named, questions, _for_teacher(context, run, named, workload))
        else:
            (_begin_escalating if run.judge else close_finished)(context, run)

    def _score(
        self, run: Run, named: NamedScorer, questions: Mapping[int, Question], upcoming: Iterable[Pending]
    ) -> None:
        context = self._context
        named = named._replace(scorer=context.scorers.get(named.profile, run.cluster))
        named.scorer.prepare([question for question in questions.values() if not question.wording.rule])
        self._ask(run, named, questions, upcoming, partial(recording.record, context, named.id))

    def _teach(self, run: Run, teacher: NamedScorer, taught: Sequence[SavedQuestion]) -> None:
        from tracejury.workflows.scoring.teaching import Teaching  # SciPy is slow to import.

        questions = {saved.version.id: saved.question for saved in taught}
        briefings = {
            version: students.briefing_of(teacher, question) for version, question in questions.items()
        }
        made_for = self._context.database, run.finishes, briefings
        if run.id not in self._teaching or self._teaching[run.id][0] != made_for:
            self._teaching[run.id] = made_for, Teaching(self._context, run, teacher, taught)
        _, teaching = self._teaching[run.id]
        teaching.step(partial(self._score, run, teacher, questions), partial(self._turn_of, run))
        if not still_learning(self._context, run):
            del self._teaching[run.id]

    def _escalate(self, run: Run, questions: Mapping[int, Question]) -> None:
        context, judge = self._context, catalog.scorer(self._context, run.judge)
        causes: dict[int, dict[int, str]] = {}

        def upcoming() -> Iterator[Pending]:
            for candidate in to_escalate(context, run):
                causes[candidate.revision_id] = candidate.causes
                yield candidate.pending

        def record(found: Mapping[Pair, Result]) -> None:
            caused = {pair: (one, causes[pair.revision_id][pair.version_id]) for pair, one in found.items()}
            escalating.record(context, run.workload.scorer_id, judge, caused)
            answered = sum(one.value.status != "failed" for one in found.values())
            runs.add_escalated(context.database.connection, run.id, answered)

        self._ask(run, judge, questions, upcoming(), record)
        if not causes:
            close_finished(context, run)

    def _ask(
        self,
        run: Run,
        named: NamedScorer,
        questions: Mapping[int, Question],
        upcoming: Iterable[Pending],
        record: Callable[[Mapping[Pair, Result]], None],
    ) -> None:
        context, taken = self._context, list[tuple[Pending, float]]()

        def requests() -> Iterator[Request]:
            for pending in self._turn_of(run, upcoming):
                request = request_for(context, pending, questions)
                taken.append((pending, named.scorer.estimate(request).work))
                yield request

        since = time.monotonic()
        for finished in asking.stream(asking.StoredLedger(context, named, run.id), requests()):
            found = {
                Pair(taken[position][0].revision_id, version_id): result
                for position, results in finished.items()
                for version_id, result in zip(taken[position][0].version_ids, results, strict=True)
            }
            causes = {pair: one.value.message for pair, one in found.items() if type(one.value) is Failure}
            failed = set(causes)
            answered = found.keys() - failed
            judged = sum(not questions[pair.version_id].wording.rule for pair in answered)
            work, seconds, since = (
                sum(taken[one][1] for one in finished),
                time.monotonic() - since,
                time.monotonic(),
            )
            with context.database.write() as db:
                record(found)
                if causes:
                    runs.note_failure(db, run.id, causes.popitem()[1])
                runs.add_progress(
                    db, run.id, answered=answered, failed=failed, judged=judged, work=work, seconds=seconds
                )
        if taken:
            with context.database.write() as db:
                runs.move_cursor(db, run, taken[-1][0].shuffle)

    def _turn_of(self, run: Run, upcoming: Iterable[Item]) -> Iterator[Item]:
        """The run's next traces or steps, until it is paused or another run is due."""
        started = checked = time.monotonic()
        for count, pending in enumerate(upcoming):
            if self._stopping.is_set():
                return
            # Finding the first may take long, and a turn that ended then would get nowhere.
            if count and (now := time.monotonic()) - checked > _CHECK_SECONDS:
                checked, wanted = now, {one.id: _task(one) for one in self._wanted_runs()}
                if wanted.get(run.id) != _task(run) or now - started > _TURN_SECONDS[len(wanted) > 1]:
                    return
            yield pending


def _task(run: Run) -> object:
    """It changes when the run is restarted."""
    return run.workload, run.cluster, run.is_escalating, run.finishes


def _pending(context: Context, workload: Workload) -> Iterator[Pending]:
    while page := list(workloads.pending(context.database.connection, workload, _PAGE_TRACES)):
        yield from page
        workload = workload._replace(cursor=page[-1].shuffle)


def _for_teacher(context: Context, run: Run, named: NamedScorer, workload: Workload) -> Iterator[Pending]:
    """All that is pending, but for what students answer in a watch's run."""
    upcoming = _pending(context, workload)
    if not run.is_live:
        return upcoming
    questions = [
        saved for saved in questions_of(context, run) if students.for_live(context, named, workload, saved)
    ]
    if not questions:
        return upcoming
    from tracejury.workflows.scoring import live_students  # SciPy is slow to import.

    return live_students.left_to_teacher(context, run, named, questions, upcoming)


def _begin_escalating(context: Context, run: Run) -> None:
    learning.catch_up(context)  # What labels have corrected or declined decides what is in doubt.
    pairs = count_to_escalate(context, run)
    with context.database.write() as db:
        runs.begin_escalating(db, run, pairs)


def _was_overtaken(context: Context, run: Run) -> bool:
    """By a restore, or by the deletion of its dataset. Whatever went wrong then is no failure of its own."""
    is_restored = context.database.pinned() != context.database
    return is_restored or run.workload.dataset_id in deleting.deleted_ids(context.database.connection)


def finish(context: Context, run: Run, on_progress: Callable[[Run], None] = lambda run: None) -> Run:
    """Wait for a run, carrying it out here unless another process is. Ctrl-C pauses it."""
    context = context.pinned()
    try:
        with Executor(context, only=run.id) as executor:
            while True:
                with context.database.snapshot() as db:
                    if _was_overtaken(context, run):
                        raise OvertakenError(
                            "Scoring stopped, because the dataset was deleted or a backup was restored."
                        )
                    if (run := runs.get(db, run.id)).state != "active":
                        break
                if error := executor.error:
                    raise error
                on_progress(run)
                time.sleep(0.1)
    except KeyboardInterrupt:
        pause(context, run.id)
        raise
    learning.catch_up(context)  # Labelled traces may be among those just scored.
    return run
