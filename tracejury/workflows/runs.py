"""Plans, starts and steers scoring runs. The executor carries them out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from tracejury.domain.definitions import DEFAULT_SCORER
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import Wording
from tracejury.scorers import Request
from tracejury.store import definitions, runs, traces
from tracejury.store.runs import Pending, Run, Span
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context

__all__ = ["Plan", "Run"]

SAMPLE_SECONDS = 600
_MEASURED_TRACES, _MEASURED_CHARACTERS = 50, 3_000_000


@dataclass(frozen=True)
class Plan:
    """What a run would do. `timed` says whether the estimate rests on this machine's own speed."""

    scorer: NamedScorer
    span: Span
    traces: int
    pairs: int
    seconds: float
    timed: bool

    def traces_in(self, seconds: float) -> int:
        """The size of a random sample that fits in the time."""
        return min(self.traces, max(1, int(self.traces * seconds / max(self.seconds, 1e-9))))


def plan(
    context: Context,
    dataset: str,
    behaviors: Sequence[str] = (),
    rubrics: Sequence[str] = (),
    *,
    scorer: str = DEFAULT_SCORER,
    sample: int | None = None,
) -> Plan:
    """Count and time the pairs that have no answer, in all traces or in a random `sample` of them."""
    dataset_id, current = context.dataset(dataset).id, catalog.load(context)
    questions = current.select(*((behaviors, rubrics) if behaviors or rubrics else current.usual_choice()))
    if not questions:
        raise TraceJuryError(
            "There is nothing to score. Define a behavior, or name the built-in rubric, rail."
        )
    named = catalog.scorer(context, scorer)
    span = Span(dataset_id, named.id, tuple(saved.version.id for saved in questions))
    if sample is not None:
        if sample < 1:
            raise TraceJuryError("A sample needs at least one trace.")
        drawn = list(runs.pending(context.database.connection, span, sample))
        span = span._replace(last_shuffle=drawn[-1].shuffle) if drawn else span
    return _measure(context, named, span, questions)


def request_for(context: Context, pending: Pending, wordings: Mapping[int, Wording]) -> Request:
    trace = traces.load(context.database.connection, pending.revision_id)
    return Request(trace, tuple(wordings[version_id] for version_id in pending.version_ids))


def start(context: Context, planned: Plan) -> Run:
    context.user.require_admin("start a run")
    return _start(context, planned, urgent=False)


def rescore_trace(
    context: Context, dataset_id: int, trace_id: str, scorer: NamedScorer, questions: Sequence[SavedQuestion]
) -> Run:
    """Score one trace ahead of every other run."""
    place = runs.shuffle_of(context.database.connection, dataset_id, trace_id)
    span = Span(dataset_id, scorer.id, tuple(saved.version.id for saved in questions), place - 1, place)
    return _start(context, _measure(context, scorer, span, questions), urgent=True)


def get(context: Context, run_id: int) -> Run:
    return runs.get(context.database.connection, run_id)


def outcome(context: Context, run: Run) -> dict[str, Any]:
    """In pairs. `remaining` is what the whole dataset still lacks, failures included."""
    _, remaining = runs.count_pending(context.database.connection, Span(*run.span[:3]))
    return {"state": run.state, "scored": run.answered, "failed": run.failed, "remaining": remaining}


def unfinished(context: Context) -> list[Run]:
    return runs.unfinished(context.database.connection)


def pause(context: Context, run_id: int) -> None:
    _steer(context, run_id, "paused")


def resume(context: Context, run_id: int) -> None:
    _steer(context, run_id, "active")


def cancel(context: Context, run_id: int) -> None:
    """Its results so far are kept."""
    _steer(context, run_id, "cancelled")


def in_words(seconds: float) -> str:
    if seconds < 50:
        return "under a minute"
    for unit, size, limit in (("minute", 60, 90), ("hour", 3600, 48)):
        if (count := max(1, round(seconds / size))) < limit:
            return f"about {count} {unit}{'s' * (count > 1)}"
    return f"about {round(seconds / 86400)} days"


def _measure(context: Context, named: NamedScorer, span: Span, questions: Sequence[SavedQuestion]) -> Plan:
    wordings = {saved.version.id: saved.question.wording for saved in questions}
    with context.database.snapshot() as db:
        trace_count, pairs = runs.count_pending(db, span)
        sizes, characters = [], 0
        for pending in runs.pending(db, span, min(trace_count, _MEASURED_TRACES)):
            request = request_for(context, pending, wordings)
            sizes.append(named.scorer.work(request))
            if (characters := characters + len(request.trace.messages_json)) > _MEASURED_CHARACTERS:
                break
        speed = runs.measured_speed(db, named.id)
    seconds = trace_count * fmean(sizes or [0]) / (speed or named.scorer.usual_speed)
    return Plan(named, span, trace_count, pairs, seconds, timed=speed is not None)


def _start(context: Context, planned: Plan, *, urgent: bool) -> Run:
    with context.database.write() as db:
        scorer_id = definitions.ensure_scorer(db, planned.scorer.profile, planned.scorer.scorer.fingerprint)
        span = planned.span._replace(scorer_id=scorer_id)
        run_id = runs.start(
            db, span, pairs=planned.pairs, seconds=planned.seconds, urgent=urgent, author=context.user.name
        )
    context.run_submitted.set()
    return get(context, run_id)


def _steer(context: Context, run_id: int, state: str) -> None:
    context.user.require_admin("pause, resume or cancel a run")
    with context.database.write() as db:
        runs.set_state(db, run_id, state)
    context.run_submitted.set()
