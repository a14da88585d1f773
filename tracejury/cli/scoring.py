"""Commands that score a dataset and list what a workspace holds."""

from __future__ import annotations

import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from tracejury.cli.common import PARTLY_DONE, Progress, answer, dataset_option, in_workspace, refuse, say

if TYPE_CHECKING:
    from tracejury.workflows.context import Context


@click.command()
@dataset_option
@click.option("--behavior", "behaviors", multiple=True, metavar="ID", help="May be repeated.")
@click.option("--rubric", "rubrics", multiple=True, metavar="ID", help="May be repeated.")
@click.option("--scorer", default="local", show_default=True, metavar="NAME", help="The scorer's name.")
@click.option("--sample", type=click.IntRange(1, 10**9), metavar="N", help="Score only N random traces.")
@click.option("--estimate", is_flag=True, help="Say how long it would take, and score nothing.")
@click.option(
    "--yes", is_flag=True, expose_value=False, help="Accept a paid run's estimate. Local runs are free."
)
@in_workspace
def score(
    context: Context,
    dataset: str,
    behaviors: tuple[str, ...],
    rubrics: tuple[str, ...],
    scorer: str,
    sample: int | None,
    estimate: bool,
) -> None:
    """Score the pairs of trace and question that have no answer yet.

    With no --behavior or --rubric, scores all that you have defined. Ctrl-C pauses; the same
    command goes on from there.
    """
    from tracejury.workflows import executor, runs

    planned = runs.plan(context, dataset, behaviors, rubrics, scorer=scorer, sample=sample)
    words = (
        f"To score: {planned.pairs:,} pairs in {planned.traces:,} traces, {runs.in_words(planned.seconds)}."
    )
    if (fits := planned.traces_in(runs.SAMPLE_SECONDS)) < planned.traces:
        words += f" A random sample that fits in ten minutes: --sample {fits}"
    if estimate:
        sizes = {"traces": planned.traces, "pairs": planned.pairs, "seconds": round(planned.seconds)}
        answer(sizes | {"ten_minute_sample": fits}, words)
        return
    if planned.pairs:
        say(words)

    def show(run: runs.Run) -> None:
        status = planned.scorer.scorer.status()
        counts = f"{run.finished_pairs:,} of {run.pairs:,} scored, {runs.in_words(run.seconds_left)} left"
        progress.show(status.message if status.state in ("downloading", "loading") else counts)

    with closing(Progress()) as progress:
        run = executor.finish(context, runs.start(context, planned), show)
    if run.state == "stopped" and not run.finished_pairs:
        refuse(run.message)
    if run.state != "done":
        say(f"The run was {run.state}. {run.message}")
    if run.failed:
        say("`tracejury export results` gives the cause of each failure.")
    outcome = runs.outcome(context, run)
    answer(
        outcome,
        "Pairs: {scored:,} scored, {failed:,} failed, {remaining:,} still to score.".format(**outcome),
    )
    if run.failed or run.state != "done":
        sys.exit(PARTLY_DONE)


@click.command("list")
@in_workspace
def list_all(context: Context) -> None:
    """Name the workspace's datasets, behaviors, rubrics and scorers."""
    from tracejury.workflows import catalog

    current = catalog.load(context)
    names = {
        "datasets": [dataset.name for dataset in context.datasets()],
        "behaviors": list(current.behaviors),
        "rubrics": list(current.rubrics),
        "scorers": list(catalog.profiles(context)),
    }
    lines = [f"{kind.capitalize()}: {', '.join(found) or 'none'}" for kind, found in names.items()]
    answer({"workspace": str(context.folder)} | names, "\n".join([f"Workspace: {context.folder}", *lines]))


COMMANDS = (score, list_all)
