"""Starts and steers scoring runs. The executor carries them out."""

import math
import re
from collections.abc import Sequence
from typing import Any

from tracejury.domain.errors import TraceJuryError
from tracejury.store import definitions, results, runs
from tracejury.store.runs import Run, Workload
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import rule_runs, services
from tracejury.workflows.scoring.planning import Plan, measure

__all__ = ["Run"]


def start(
    context: Context,
    planned: Plan,
    *,
    accept_cost: bool = False,
    budget: float | None = None,
    resend: bool = False,
    cluster: str = "",
) -> Run:
    """`budget` is in the scorer's unit, and defaults to its profile's. `cluster` is a Dask scheduler."""
    context.user.require_admin("start a run")
    if cluster and planned.scorer.profile.kind != "local":
        raise TraceJuryError("A cluster runs only the local model. Leave it out for this scorer.")
    if cluster and not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", cluster):
        raise TraceJuryError("Give the cluster as its scheduler's address, such as tcp://10.0.0.5:8786.")
    if planned.is_paid and not accept_cost:
        raise TraceJuryError(f"This run is paid. {planned.price_in_words} Accept that, with --yes, to go on.")
    budget = planned.scorer.profile.budget if budget is None else budget
    if budget is not None and (planned.cost is None or not 0 <= budget < math.inf):
        raise TraceJuryError(
            "A budget is an amount of 0 or more, and needs the scorer's input_price to be set."
        )
    needs_scorer = planned.pairs and not rule_runs.needs_no_scorer(context, planned.workload)
    if needs_scorer and (status := planned.scorer.scorer.status()).state == "no_key":
        raise TraceJuryError(status.message)
    if resend:
        services.allow_resending(context, planned.scorer.profile.name)
    return _start(context, planned, urgent=False, budget=budget, cluster=cluster)


def rescore_trace(
    context: Context, dataset_id: int, trace_id: str, scorer: NamedScorer, questions: Sequence[SavedQuestion]
) -> Run:
    """Score one trace ahead of every other run."""
    place = runs.shuffle_of(context.database.connection, dataset_id, trace_id)
    workload = Workload(
        dataset_id, scorer.id, tuple(saved.version.id for saved in questions), place - 1, place
    )
    return _start(context, measure(context, scorer, workload, questions), urgent=True)


def get(context: Context, run_id: int) -> Run:
    return runs.get(context.database.connection, run_id)


def outcome(context: Context, run: Run) -> dict[str, Any]:
    """In pairs. `remaining` is what the whole dataset still lacks, failures included."""
    _, remaining = runs.count_pending(context.database.connection, Workload(*run.workload[:3]))
    counts = {"state": run.state, "scored": run.answered, "failed": run.failed, "remaining": remaining}
    named = catalog.scorer(context, run.scorer)
    return (
        counts
        if not named.profile.is_hosted
        else counts | {"spent": round(run.spent, 9), "unit": named.scorer.unit}
    )


def a_failure(context: Context, run: Run) -> str | None:
    return results.latest_failure(
        context.database.connection, run.workload.dataset_id, run.workload.scorer_id
    )


def active(context: Context) -> list[Run]:
    return runs.active(context.database.connection)


def unfinished(context: Context) -> list[Run]:
    return runs.unfinished(context.database.connection)


def pause(context: Context, run_id: int) -> None:
    _steer(context, run_id, "paused")


def resume(context: Context, run_id: int) -> None:
    _steer(context, run_id, "active")


def cancel(context: Context, run_id: int) -> None:
    """Its results so far are kept."""
    _steer(context, run_id, "cancelled")


def _start(
    context: Context, planned: Plan, *, urgent: bool, budget: float | None = None, cluster: str = ""
) -> Run:
    with context.database.write() as db:
        scorer_id = definitions.ensure_scorer(db, planned.scorer.profile, planned.scorer.scorer.fingerprint)
        workload = planned.workload._replace(scorer_id=scorer_id)
        run_id = runs.start(
            db,
            workload,
            pairs=planned.pairs,
            seconds=planned.seconds,
            budget=budget,
            urgent=urgent,
            author=context.user.name,
            cluster=cluster,
        )
    context.run_submitted.set()
    return get(context, run_id)


def _steer(context: Context, run_id: int, state: str) -> None:
    context.user.require_admin("pause, resume or cancel a run")
    with context.database.write() as db:
        runs.set_state(db, run_id, state)
    context.run_submitted.set()
