"""Plans, starts and steers scoring runs. The executor carries them out."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tracejury.domain.definitions import Rubric
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import Question
from tracejury.formats.input_schemas import complaint
from tracejury.scorers import Request
from tracejury.store import definitions, results, runs, traces
from tracejury.store.runs import Pending, Run, Span
from tracejury.workflows import catalog, services
from tracejury.workflows.asking import StoredLedger, in_money
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context

__all__ = ["Plan", "Run"]

SAMPLE_SECONDS = 600
_MEASURED_TRACES, _MEASURED_CHARACTERS = 50, 3_000_000


@dataclass(frozen=True)
class Plan:
    """What a run would do. `timed` says whether the estimate rests on this machine's own speed.

    `calls` and `cost` leave out what stored replies will save.
    """

    scorer: NamedScorer
    span: Span
    traces: int
    pairs: int
    seconds: float
    timed: bool
    calls: int
    cost: float | None
    caveat: str | None

    @property
    def is_paid(self) -> bool:
        """A price that is unknown may not be zero."""
        return self.calls > 0 and self.cost != 0

    @property
    def price_in_words(self) -> str:
        cost = (
            "at a price that is not known"
            if self.cost is None
            else f"for about {in_money(self.cost, self.scorer.scorer.unit)}"
        )
        return f"About {self.calls:,} calls, {cost if self.is_paid else 'free'}."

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
    named = catalog.scorer(context, scorer)
    if not behaviors and not rubrics:
        behaviors, rubrics = answerable(context, named, *current.usual_choice())
    if not (questions := current.select(behaviors, rubrics)):
        raise TraceJuryError(
            "There is nothing to score with this scorer. Define a behavior, or name the built-in rubric, rail."
        )
    check_askable(context, named, [saved.question for saved in questions], map(current.rubric, rubrics))
    span = Span(dataset_id, named.id, tuple(saved.version.id for saved in questions))
    if sample is not None:
        if sample < 1:
            raise TraceJuryError("A sample needs at least one trace.")
        drawn = list(runs.pending(context.database.connection, span, sample))
        span = span._replace(last_shuffle=drawn[-1].shuffle) if drawn else span
    return _measure(context, named, span, questions)


def request_for(context: Context, pending: Pending, questions: Mapping[int, Question]) -> Request:
    trace = traces.load(context.database.connection, pending.revision_id)
    return Request(trace, tuple(questions[version_id] for version_id in pending.version_ids))


def answerable(
    context: Context, named: NamedScorer, behaviors: Iterable[str], rubrics: Iterable[str]
) -> tuple[list[str], list[str]]:
    """Those of these behaviors and rubrics that the scorer can answer."""
    current, ledger = catalog.load(context), StoredLedger(context, named)

    def can_answer(questions: Sequence[SavedQuestion]) -> bool:
        return not any(named.scorer.cannot_answer(saved.question, ledger) for saved in questions)

    return (
        [one for one in behaviors if can_answer(current.select([one], ()))],
        [one for one in rubrics if can_answer(current.dimensions(one))],
    )


def check_askable(
    context: Context, named: NamedScorer, questions: Iterable[Question], rubrics: Iterable[Rubric]
) -> None:
    """Refuse what the scorer cannot answer, and rubrics whose init_parameters are not met."""
    for question in questions:
        if why := named.scorer.cannot_answer(question, StoredLedger(context, named)):
            raise TraceJuryError(f"“{question.key}” cannot be scored. {why}")
    for rubric in rubrics:
        if schema := rubric.input_schema("init_parameters"):
            ours = dict.fromkeys(["model", "deployment_name"], named.scorer.model)
            ours |= dict.fromkeys(["threshold", "pass_threshold"], rubric.pass_threshold)  # type: ignore[arg-type]
            wanted = [*schema.get("properties", ()), *schema.get("required", ())]
            if wrong := complaint(
                schema, {name: ours[name] for name in wanted if name in ours} | rubric.parameters
            ):
                raise TraceJuryError(
                    f"“{rubric.id}” does not meet its init_parameters ({wrong}). Set its parameters."
                )


def start(
    context: Context,
    planned: Plan,
    *,
    accept_cost: bool = False,
    budget: float | None = None,
    resend: bool = False,
) -> Run:
    """`budget` is in the scorer's unit, and defaults to its profile's."""
    context.user.require_admin("start a run")
    if planned.is_paid and not accept_cost:
        raise TraceJuryError(f"This run is paid. {planned.price_in_words} Accept that, with --yes, to go on.")
    budget = planned.scorer.profile.budget if budget is None else budget
    if budget is not None and (planned.cost is None or not 0 <= budget < math.inf):
        raise TraceJuryError(
            "A budget is an amount of 0 or more, and needs the scorer's input_price to be set."
        )
    if planned.pairs and (status := planned.scorer.scorer.status()).state == "no_key":
        raise TraceJuryError(status.message)
    if resend:
        services.allow_resending(context, planned.scorer.profile.name)
    return _start(context, planned, urgent=False, budget=budget)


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
    counts = {"state": run.state, "scored": run.answered, "failed": run.failed, "remaining": remaining}
    named = catalog.scorer(context, run.scorer)
    return (
        counts
        if named.profile.kind == "local"
        else counts | {"spent": round(run.spent, 9), "unit": named.scorer.unit}
    )


def a_failure(context: Context, run: Run) -> str | None:
    return results.latest_failure(context.database.connection, run.span.dataset_id, run.span.scorer_id)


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
    by_version = {saved.version.id: saved.question for saved in questions}
    with context.database.snapshot() as db:
        trace_count, pairs = runs.count_pending(db, span)
        sizes, characters = [], 0
        for pending in runs.pending(db, span, min(trace_count, _MEASURED_TRACES)):
            request = request_for(context, pending, by_version)
            sizes.append(named.scorer.estimate(request))
            if (characters := characters + len(request.trace.messages_json)) > _MEASURED_CHARACTERS:
                break
        speed = runs.measured_speed(db, named.id)
    scale, costs = trace_count / max(1, len(sizes)), [size.cost for size in sizes]
    calls, cost = scale * sum(size.calls for size in sizes), scale * sum(filter(None, costs))
    if named.profile.kind != "local" and not calls and trace_count > len(sizes):
        calls, costs = trace_count - len(sizes), [None]  # Those measured need no call, but the rest may.
    return Plan(
        named,
        span,
        trace_count,
        pairs,
        seconds=scale * sum(size.work for size in sizes) / (speed or named.scorer.usual_speed),
        timed=speed is not None,
        calls=round(calls),
        cost=None if None in costs else cost,
        caveat=named.scorer.caveat(StoredLedger(context, named)),
    )


def _start(context: Context, planned: Plan, *, urgent: bool, budget: float | None = None) -> Run:
    with context.database.write() as db:
        scorer_id = definitions.ensure_scorer(db, planned.scorer.profile, planned.scorer.scorer.fingerprint)
        span = planned.span._replace(scorer_id=scorer_id)
        run_id = runs.start(
            db,
            span,
            pairs=planned.pairs,
            seconds=planned.seconds,
            budget=budget,
            urgent=urgent,
            author=context.user.name,
        )
    context.run_submitted.set()
    return get(context, run_id)


def _steer(context: Context, run_id: int, state: str) -> None:
    context.user.require_admin("pause, resume or cancel a run")
    with context.database.write() as db:
        runs.set_state(db, run_id, state)
    context.run_submitted.set()
