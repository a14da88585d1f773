"""Commands that hold a scorer up against labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tracejury.cli.common import (
    answer,
    dataset_option,
    in_workspace,
    refuse,
    share,
    single_option,
    usual_scorer_option,
)
from tracejury.cli.queue import named_question, question_options

if TYPE_CHECKING:
    from tracejury.workflows.context import Context


@click.command()
@question_options
@usual_scorer_option
@click.option("--all-labels", is_flag=True, help="Use every label, unweighted, and not only an audit's.")
@click.option("--cell", type=(str, str), metavar="SAID LABEL", help="List one cell's traces instead.")
@in_workspace
def quality(
    context: Context,
    dataset: str,
    single: str | None,
    dimension: str | None,
    scorer: str | None,
    all_labels: bool,
    cell: tuple[str, str] | None,
) -> None:
    """Say how right each scorer is, what learning has gained, and which labels look like slips."""
    from tracejury.workflows.insights import metrics, quality, tiers

    key = named_question(single, dimension)
    metric = metrics.of_question(context, dataset, key, scorer)
    saved = metric.question(key)
    if cell:
        seen = quality.labelled(context, metric, saved, all_labels=all_labels)
        inside = [
            {"trace_id": one.trace_id, "revision": one.hash}
            for one in quality.traces_in(context, seen, *cell)
        ]
        answer(inside, "\n".join(one["trace_id"] for one in inside))
        return
    found = quality.assess(context, metric, saved, all_labels=all_labels)
    by_tier = tiers.plain(context, metric, saved, all_labels=all_labels)
    shares = [str(tiers.Tier(**one)) for one in by_tier["tiers"]]
    if not found.cells:
        missing = f"No trace has both a label and a result for “{key}”."
        if not shares:
            refuse(f"{missing} Score it, and label some in the queue.")
        answer({"trust": found.trust.as_json()} | by_tier, "\n".join([str(found.trust), *shares]))
        return
    (shared, rivals), slips = (
        quality.rivals(context, found.labelled, saved),
        quality.slips(context, metric, saved),
    )
    value = (
        found.as_json()
        | by_tier
        | {
            "scorers": [one.as_json() | {"labels": len(shared.cases)} for one in rivals],
            "slips": [
                {"trace_id": one.trace.trace_id, "label": one.verdict, "said": one.answer.verdict}
                for one in slips
            ],
        }
    )
    lines = [str(found.trust), str(found.labelled), *(f"  {row.name}: {row.text}" for row in found.rows)]
    lines += [
        f"  Said {one.said}, labelled {one.label}: {one.labels:,} ({one.share:.1%})" for one in found.cells
    ]
    lines += [
        str(found.learning),
        *(f"  {row.name} before: {row.text}" for row in quality.rows(found.before)),
    ]
    lines += shares
    for rival in rivals if len(rivals) > 1 else ():
        lines.append(f"Scorer {rival.scorer.profile.name}, on {len(shared.cases):,} labels. {rival.effort}")
        lines += [f"  {row.name}: {row.text}" for row in quality.rows(rival.measures)]
    lines += [
        f"Possible slip: {one.trace.trace_id}, labelled {one.verdict}, scored {one.answer.verdict}"
        for one in slips
    ]
    answer(value, "\n".join(lines))


@click.command()
@dataset_option
@click.option("--behavior", required=True, metavar="ID", help="A behavior's id.")
@usual_scorer_option
@click.option("--precision", type=share, default=0.9, show_default=True, help="Of what is taken as present.")
@click.option("--recall", type=share, default=0.9, show_default=True, help="Once the rest is reviewed.")
@click.option("--send", is_flag=True, help="Queue the traces between the cut-offs.")
@in_workspace
def thresholds(
    context: Context,
    dataset: str,
    behavior: str,
    scorer: str | None,
    precision: float,
    recall: float,
    send: bool,
) -> None:
    """Find the cut-offs that keep a precision and a recall, and the review load that they bring."""
    from tracejury.workflows.insights import metrics, quality, thresholds

    metric = metrics.find(context, dataset, behavior, scorer)
    found = thresholds.choose(context, metric, precision, recall)
    value, lines = found.as_json(), ["{}: {}, {:,} traces.".format(*band) for band in found.bands]
    lines.append(str(found.labelled))
    lines += [f"  {row.name}: {row.text}" for row in quality.rows(found.reached)]
    if send:
        value["sent"] = thresholds.send_between(context, metric, found)
        lines.append(f"Queued {value['sent']:,} items.")
    answer(value, "\n".join(lines))


@click.command()
@click.argument("setting", type=click.Choice(["on", "off"]))
@single_option
@click.option("--dimension", metavar="RUBRIC/ID", help="A rubric's dimension.")
@in_workspace
def learning(context: Context, setting: str, single: str | None, dimension: str | None) -> None:
    """Switch learning from labels on or off for a question. It is on until switched off."""
    from tracejury.workflows.review import learning

    key = named_question(single, dimension)
    learning.switch(context, key, on=setting == "on")
    answer({"question": str(key), "learning": setting == "on"}, f"Learning is {setting} for {key}.")


COMMANDS = (quality, thresholds, learning)
