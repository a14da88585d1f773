"""Commands that score a dataset and list what a workspace holds."""

from __future__ import annotations

import json
import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from tracejury.cli.common import (
    PARTLY_DONE,
    Progress,
    answer,
    dataset_option,
    in_workspace,
    refuse,
    say,
    scorer_option,
    share,
    singles_option,
    where_option,
)

if TYPE_CHECKING:
    from tracejury.workflows.context import Context
    from tracejury.workflows.scoring.planning import Plan
    from tracejury.workflows.scoring.runs import Run


_SEE = "To see the exact request first, add --show-request."


def finish_run(context: Context, planned: Plan, run: Run) -> Run:
    """Wait for it, and show its progress."""
    from tracejury.workflows.scoring import executor, fast_planning, planning

    def show(run: Run) -> None:
        status = planned.scorer.scorer.status()
        counts = f"{run.finished_pairs:,} of {run.pairs:,} scored, {planning.in_words(run.seconds_left)} left"
        counts = fast_planning.progress_in_words(run) or counts
        progress.show(status.message if status.state in ("downloading", "loading") else counts)

    with closing(Progress()) as progress:
        return executor.finish(context, run, show)


@click.command()
@dataset_option
@singles_option
@click.option("--rubric", "rubrics", multiple=True, metavar="ID", help="May be repeated.")
@scorer_option
@where_option
@click.option("--sample", type=click.IntRange(1, 10**9), metavar="N", help="Score only N random traces.")
@click.option("--fast", is_flag=True, help="Have the scorer teach a small student, which answers the rest.")
@click.option(
    "--target",
    type=share,
    metavar="SHARE",
    help="With --fast, the precision and recall to show against the scorer. Default: 0.9.",
)
@click.option("--confidence", type=share, metavar="SHARE", help="With --fast, how surely. Default: 0.95.")
@click.option("--finish", is_flag=True, help="With --fast, go on until that is shown, whatever it takes.")
@click.option("--escalate", default="", metavar="JUDGE", help="Send this judge what is declined or doubted.")
@click.option("--whole", is_flag=True, help="With --escalate, send the sure answers too.")
@click.option(
    "--show-request", is_flag=True, help="Print what would be sent for one trace, and score nothing."
)
@click.option("--estimate", is_flag=True, help="Say how long it would take, and score nothing.")
@click.option("--yes", is_flag=True, help="Accept a paid run's estimate.")
@click.option(
    "--budget", type=float, metavar="AMOUNT", help="Stop at this cost, in dollars or RAIL's credits."
)
@click.option("--resend", is_flag=True, help="Send again the calls that failed and may have been charged.")
@click.option(
    "--cluster", default="", metavar="ADDRESS", help="Spread the run over this Dask scheduler's workers."
)
@in_workspace
def score(
    context: Context,
    dataset: str,
    singles: tuple[str, ...],
    rubrics: tuple[str, ...],
    scorer: str,
    where: str,
    sample: int | None,
    fast: bool,
    target: float | None,
    confidence: float | None,
    finish: bool,
    escalate: str,
    whole: bool,
    show_request: bool,
    estimate: bool,
    yes: bool,
    budget: float | None,
    resend: bool,
    cluster: str,
) -> None:
    """Score the traces that have no answer yet.

    With no --behavior, --choice or --rubric, scores all that you have defined, but for what is narrowed to
    other datasets. Ctrl-C pauses; the same command goes on from there.
    """
    from tracejury.workflows.definitions import misread
    from tracejury.workflows.scoring import asking, fast_planning, planning, previewing, runs

    planned = planning.plan(
        context,
        dataset,
        singles,
        rubrics,
        scorer=scorer,
        sample=sample,
        resend=resend,
        escalate=escalate,
        whole=whole,
        where=where,
    )
    planned = fast_planning.as_asked(
        context, planned, fast=fast, target=target, confidence=confidence, finish=finish
    )
    if show_request:
        sent = previewing.first_requests(context, planned)
        answer(
            {"requests": sent},
            json.dumps(sent, indent=2, ensure_ascii=False) if sent else "Nothing would be sent.",
        )
        return
    for warning in filter(None, [*misread.warnings(context), planned.part_in_words]):
        say(warning)
    duration = planning.in_words(planned.seconds)
    words = f"To score: {planned.pairs:,} results for {planned.traces:,} traces, {duration}."
    fits = planned.traces_in(planning.SAMPLE_SECONDS)
    if planned.fast:
        words = "\n".join(filter(None, [words, planned.fast.aim_in_words, planned.fast.in_full_in_words]))
    elif fits < planned.traces:
        words += f" A random sample that fits in ten minutes: --sample {fits}"
        if planned.traces >= fast_planning.WORTH_IT_FROM and not escalate:
            words += "\nTo have a student answer most of them, add --fast."
    if cluster:
        words += f"\nThat is on this machine alone. Messages and definitions will be sent to {cluster}."
    if escalate:
        bound = "about" if planned.is_exact else "at most"
        sending = f"To escalate to {escalate}: {bound} {planned.escalated:,} results"
        words = f"{words}\n{sending}." if planned.pairs else f"{sending}, {duration}."
    if planned.by_students and not fast:
        words += f"\nThat replaces {planned.by_students:,} results that a student gave."
    if planned.outdated:
        words += f"\n{planned.outdated_in_words}"
    if planned.calls:
        price, payer = planned.price_in_words, planned.payer
        if planned.is_paid and (limit := planned.usual_budget if budget is None else budget) is not None:
            price += f" It stops at a budget of {asking.in_money(limit, payer.scorer.unit)}."
        words = "\n".join(filter(None, [words, price, payer.profile.what_leaves, planned.caveat, _SEE]))
    if planned.withheld:
        words += f"\n{planned.withheld_in_words} {runs.HOW_TO_RESEND}"
    if estimate:
        sizes = {"traces": planned.traces, "pairs": planned.pairs, "seconds": round(planned.seconds)}
        answer(
            sizes
            | {
                "ten_minute_sample": fits,
                "calls": planned.calls,
                "withheld": planned.withheld,
                "cost": planned.cost,
                "unit": planned.payer.scorer.unit,
            }
            | ({"escalated": planned.escalated} if escalate else {})
            | ({"by_teacher": planned.fast.asked} if planned.fast else {}),
            words,
        )
        return
    if planned.pairs or planned.escalated:
        say(words)
    if planned.is_paid and not yes and sys.stdin.isatty():
        yes = click.confirm("Go on?", err=True)
    run = runs.start(context, planned, accept_cost=yes, budget=budget, cluster=cluster)
    run = finish_run(context, planned, run)
    outcome = runs.outcome(context, run)
    advice = outcome.get("advice", "")
    if run.state == "stopped" and not run.finished_pairs:
        refuse(f"{run.message} {advice}".strip())
    if run.state != "done":
        say(f"The run was {run.state}. {run.message}")
    if run.failed:
        say(f"One failure: {runs.without_remedy(run.failure) or runs.a_failure(context, run.workload)}")
        say(
            "Where the judge failed, the earlier answer stands."
            if run.judge or planned.outdated
            else "`tracejury export results` gives the cause of each."
        )
    if (caveat := planned.payer.scorer.caveat(asking.StoredLedger(context, planned.payer))) != planned.caveat:
        say(caveat or "")
    if run.spent:
        say(f"Spent: {asking.in_money(run.spent, planned.payer.scorer.unit)}.")
    if advice and advice not in words:
        say(advice)
    summary = "Results: {scored:,} scored, {failed:,} failed, {remaining:,} still to score.".format(**outcome)
    if escalate:
        summary += " Escalated: {escalated:,}, with {to_escalate:,} still to send.".format(**outcome)
    if fast:
        summary = "\n".join([summary, *fast_planning.outcome_in_words(outcome)])
    answer(outcome, summary)
    if run.failed or run.state != "done":
        sys.exit(PARTLY_DONE)


@click.command("list")
@in_workspace
def list_all(context: Context) -> None:
    """Name the workspace's datasets, definitions and scorers."""
    from tracejury.domain.definitions import SHAPES
    from tracejury.workflows import catalog

    current = catalog.load(context)
    names = {
        "datasets": [dataset.name for dataset in context.datasets()],
        **{f"{kind}s": [found.id for found in current.active if found.kind == kind] for kind in SHAPES},
        "scorers": list(catalog.profiles(context)),
    }
    lines = [f"{kind.capitalize()}: {', '.join(found) or 'none'}" for kind, found in names.items()]
    answer({"workspace": str(context.folder)} | names, "\n".join([f"Workspace: {context.folder}", *lines]))


COMMANDS = (score, list_all)
