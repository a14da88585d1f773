"""Starts and steers scoring runs. The executor carries them out."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import psutil

from tracejury.domain.errors import TraceJuryError
from tracejury.scorers.hosted.failures import RESEND
from tracejury.store import definitions, results, runs, students, uses, workloads
from tracejury.store.runs import Run
from tracejury.store.summaries import Target
from tracejury.store.workloads import Workload
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.insights import metrics, tiers
from tracejury.workflows.review import spot_checks
from tracejury.workflows.scoring import escalating, fast_planning, rule_runs, services
from tracejury.workflows.scoring.asking import in_money
from tracejury.workflows.scoring.escalating import Candidate, Escalation
from tracejury.workflows.scoring.planning import Plan, measure, with_escalation
from tracejury.workflows.scoring.students import briefing_of

__all__ = ["Run"]

HOW_TO_RESEND = (
    "To send the failed calls again, score with --resend, or with `resend` in Python and over HTTP."
)


def start(
    context: Context,
    planned: Plan,
    *,
    accept_cost: bool = False,
    budget: float | None = None,
    cluster: str = "",
    urgent: bool = False,
) -> Run:
    """`budget` is in the scorer's unit, and defaults to the plan's. `cluster` is a Dask scheduler."""
    context.user.require_admin("start a run")
    if cluster and not planned.scorer.profile.can.is_model:
        raise TraceJuryError("A cluster runs only the local model. Leave it out for this scorer.")
    if cluster and not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", cluster):
        raise TraceJuryError("Give the cluster as its scheduler's address, such as tcp://10.0.0.5:8786.")
    if planned.is_paid and not accept_cost:
        raise TraceJuryError(f"This run is paid. {planned.price_in_words} Accept that, with --yes, to go on.")
    budget = planned.usual_budget if budget is None else budget
    if budget is not None:
        _check_budget(budget, planned)
    needs_scorer = (planned.pairs or planned.escalated) and not rule_runs.needs_no_scorer(
        context, planned.workload
    )
    if needs_scorer and (status := planned.payer.scorer.status()).state == "no_key":
        raise TraceJuryError(status.message)
    if planned.resend:
        services.allow_resending(context, planned.payer.profile.name)
    run = _start(context, planned, urgent=urgent, budget=budget, cluster=cluster)
    with context.database.write() as db:
        uses.note_versions(db, planned.workload.dataset_id, planned.workload.version_ids)
    return run


def rescore_trace(
    context: Context, dataset_id: int, trace_id: str, scorer: NamedScorer, questions: Sequence[SavedQuestion]
) -> Run:
    """Score one trace ahead of every other run."""
    return _start(context, plan_trace(context, dataset_id, trace_id, scorer, questions), urgent=True)


def plan_trace(
    context: Context, dataset_id: int, trace_id: str, scorer: NamedScorer, questions: Sequence[SavedQuestion]
) -> Plan:
    workload = _one_trace(context, Workload(dataset_id, scorer.id, _versions(questions)), trace_id)
    return measure(context, scorer, workload, questions)


def plan_escalation(
    context: Context,
    dataset: str,
    scorer: str,
    judge: str,
    questions: Sequence[SavedQuestion],
    *,
    whole: bool = False,
    trace_id: str = "",
) -> Plan:
    """For a page's offer, which must be quick: of the whole dataset, or of one trace."""
    named = catalog.scorer(context, scorer)
    workload = Workload(context.dataset(dataset).id, named.id, _versions(questions))
    planned = measure(
        context, named, _one_trace(context, workload, trace_id) if trace_id else workload, questions
    )
    to = escalating.escalation(context, named, judge, whole=whole)
    return with_escalation(context, planned, to, questions, is_rough=True)


def _versions(questions: Sequence[SavedQuestion]) -> tuple[int, ...]:
    return tuple(saved.version.id for saved in questions)


def _one_trace(context: Context, workload: Workload, trace_id: str) -> Workload:
    place = workloads.shuffle_of(context.database.connection, workload.dataset_id, trace_id)
    return workload._replace(cursor=place - 1, last_shuffle=place)


def get(context: Context, run_id: int) -> Run:
    return runs.get(context.database.connection, run_id)


def outcome(context: Context, run: Run) -> dict[str, Any]:
    """In pairs. `remaining` is what the dataset or the filter's traces still lack, failures included."""
    _, remaining = workloads.count_pending(context.database.connection, run.workload.unsampled)
    scored = run.answered - run.escalated + run.by_students
    counts = {"state": run.state, "scored": scored, "failed": run.failed, "remaining": remaining}
    if run.judge:
        counts |= {"escalated": run.escalated, "to_escalate": count_to_escalate(context, run)}
    if run.promise:
        counts |= fast_planning.outcome(context, run)
    named = catalog.scorer(context, run.payer)
    spending = (
        {"spent": round(run.spent, 9), "unit": named.scorer.unit} if named.profile.can.is_hosted else {}
    )
    return counts | spending | ({"advice": words} if (words := advice(context, run)) else {})


def advice(context: Context, run: Run) -> str:
    """For commands and programs: the way on, where scoring again just as before would get nowhere."""
    if run.out_of_budget:
        return "To go on, score again with a larger budget: --budget, or `budget` in Python and over HTTP."
    if run.judge and run.failure.endswith(RESEND):
        return HOW_TO_RESEND
    if run.judge and run.state == "done" and not run.urgent:
        asked = {saved.question.ref for saved in questions_of(context, run)}
        defined = [one for one in metrics.defined(context, run.dataset, run.scorer) if one.ref in asked]
        return " ".join(
            f"{metric.ref.id}: {checks} To have the judge answer all of it, add --whole, or `whole`."
            for metric, checks in tiers.disputed(context, defined)
        )
    if (
        run.failed
        and not run.judge
        and run.state in ("stopped", "done")
        and run.scorer in catalog.profiles(context)
    ):
        whole = rest(context, replace(run, workload=run.workload._replace(cursor=-1)))
        return whole.withheld_in_words and f"{whole.withheld_in_words} {HOW_TO_RESEND}"
    return ""


def rest(context: Context, run: Run) -> Plan:
    """What it would do if it were resumed."""
    questions = questions_of(context, run)
    workload = run.workload._replace(version_ids=_versions(questions))
    planned = measure(context, catalog.scorer(context, run.scorer), workload, questions)
    if run.promise:
        return fast_planning.rest(context, run, planned)
    return with_escalation(context, planned, escalation_of(context, run), questions) if run.judge else planned


def escalation_of(context: Context, run: Run) -> Escalation:
    return Escalation(catalog.scorer(context, run.judge), run.whole)


def to_escalate(context: Context, run: Run) -> Iterator[Candidate]:
    questions = {saved.version.id: saved.question for saved in questions_of(context, run)}
    return escalating.waiting(context, escalation_of(context, run), run.workload, questions)


def count_to_escalate(context: Context, run: Run) -> int:
    """In pairs, over all of the run's traces."""
    from_start = replace(run, workload=run.workload._replace(cursor=run.first_cursor))
    return sum(len(candidate.causes) for candidate in to_escalate(context, from_start))


def a_failure(context: Context, workload: Workload) -> str | None:
    """The latest one's cause. Whoever shows it names the way to send it again."""
    message = results.latest_failure(context.database.connection, workload.dataset_id, workload.scorer_id)
    return message and without_remedy(message)


def without_remedy(failure: str) -> str:
    return failure.removesuffix(f" {RESEND}")


def active(context: Context) -> list[Run]:
    return runs.active(context.database.connection)


def unfinished(context: Context) -> list[Run]:
    return runs.unfinished(context.database.connection)


def pause(context: Context, run_id: int) -> None:
    _steer(context, run_id, "paused")
    close_finished(context, get(context, run_id))


def resume(context: Context, run_id: int, budget: float | None = None) -> None:
    """`budget` replaces the run's, and so includes what it has spent."""
    context.user.require_admin("pause, resume or cancel a run")
    run = get(context, run_id)
    if run.out_of_budget and (budget or 0) <= (run.budget or 0):
        unit = catalog.scorer(context, run.payer).scorer.unit
        cause = f"This run would stop again at its budget of {in_money(run.budget or 0, unit)}."
        raise TraceJuryError(f"{cause} Resume it with a larger `budget`.", on_page=f"{cause} Raise it.")
    if budget is not None:
        _check_budget(budget, rest(context, run))
    with context.database.write() as db:
        if budget is not None:
            runs.set_budget(db, run_id, budget)
        _steer(context, run_id, "active")


def cancel(context: Context, run_id: int) -> None:
    """Its results so far are kept."""
    _steer(context, run_id, "cancelled")


def close_finished(context: Context, last: Run) -> None:
    """End as done each run of the same dataset and scorer that has nothing left, though it be paused."""
    for run in unfinished(context):
        if run.workload[:2] != last.workload[:2]:
            continue
        if _is_finished(context, run):
            for saved in questions_of(context, run) if not run.urgent else ():
                spot_checks.queue(context, run.workload.dataset_id, run.workload.scorer_id, saved)
            with context.database.write() as db:
                if runs.get(db, run.id).workload == run.workload:  # Otherwise it has just been restarted.
                    runs.set_state(db, run.id, "done")
                    runs.make_up_for_selections(db, run)


def _is_finished(context: Context, run: Run) -> bool:
    if run.judge:
        return bool(run.is_escalating) and not any(to_escalate(context, run))
    left = untaught(context, run)
    return not still_learning(context, run) and not (
        left.version_ids and any(workloads.pending(context.database.connection, left, 1))
    )


def still_learning(context: Context, run: Run) -> list[SavedQuestion]:
    """The questions whose students have yet to give their answers."""
    found = students.of_run(context.database.connection, run.id)
    versions = {student.version_id for student in found if not student.is_done}
    return [saved for saved in questions_of(context, run) if saved.version.id in versions]


def untaught(context: Context, run: Run) -> Workload:
    """Of its questions that have no student in it."""
    taught = {student.version_id for student in students.of_run(context.database.connection, run.id)}
    asked = _versions(questions_of(context, run))
    return run.workload._replace(version_ids=tuple(version for version in asked if version not in taught))


def questions_of(context: Context, run: Run) -> list[SavedQuestion]:
    """Those reworded since it began are dropped: their results would be stale at once."""
    current = {saved.version.id: saved for saved in catalog.load(context).questions.values()}
    return [current[version_id] for version_id in run.workload.version_ids if version_id in current]


def _check_budget(budget: float, planned: Plan) -> None:
    if not 0 <= budget < math.inf:
        raise TraceJuryError("A budget is an amount of 0 or more.")
    if planned.cost is None:
        raise TraceJuryError(
            f"The price of “{planned.payer.profile.name}” is not known, so a budget cannot be kept. "
            "Set its input_price and output_price, or leave the budget out."
        )


def _is_anothers(run: Run) -> bool:
    """Whether it is under way for another process, which may be waiting to report what it scored."""
    starter = run.process_id or os.getpid()
    return run.state == "active" and starter != os.getpid() and psutil.pid_exists(starter)


def _start(
    context: Context, planned: Plan, *, urgent: bool, budget: float | None = None, cluster: str = ""
) -> Run:
    with context.database.write() as db:
        scorer_id = definitions.ensure_scorer(db, planned.scorer.profile, planned.scorer.scorer.fingerprint)
        workload, fast = planned.workload._replace(scorer_id=scorer_id), planned.fast
        run_id = runs.start(
            db,
            workload,
            pairs=fast.asked if fast else planned.pairs + planned.escalated,
            seconds=planned.seconds,
            budget=budget,
            urgent=urgent,
            author=context.user.name,
            is_anothers=_is_anothers,
            cluster=cluster,
            judge=planned.payer.profile.name if planned.escalation else "",
            whole=bool(planned.escalation and planned.escalation.whole),
            promise=fast.promise if fast else None,
            finishes=bool(fast and fast.finishes),
        )
        current = catalog.load(context).by_version
        for saved in filter(None, map(current.get, fast.taught if fast else ())):
            target = Target(*workload[:2], saved.version.id)
            students.add(db, target, run_id, workload.filter, briefing_of(planned.scorer, saved.question))
    context.run_submitted.set()
    return get(context, run_id)


def _steer(context: Context, run_id: int, state: str) -> None:
    context.user.require_admin("pause, resume or cancel a run")
    with context.database.write() as db:
        runs.set_state(db, run_id, state)
    context.run_submitted.set()
