"""Commands that compare: two runs, slices, weeks, and the trials of one run."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from tracejury.cli.common import (
    answer,
    baseline_where_option,
    dataset_option,
    in_workspace,
    pair_by_option,
    refuse,
    say,
    task_field_option,
    usual_scorer_option,
    where_option,
)
from tracejury.cli.rates import chosen_metric, mean_line, metric_options
from tracejury.cli.scoring import finish_run

if TYPE_CHECKING:
    from tracejury.workflows.context import Context
    from tracejury.workflows.insights.differences import Comparison
    from tracejury.workflows.insights.measuring import AnyMetric
    from tracejury.workflows.insights.metrics import Metric
    from tracejury.workflows.insights.rates import Rates
    from tracejury.workflows.insights.sides import MeanComparison
    from tracejury.workflows.pairing.changes import Changes
    from tracejury.workflows.pairing.request import Pairing


_MOST_KEYS = 20
score_option = click.option("--score", is_flag=True, help="First score what has no answer yet.")
field_option = click.option(
    "--field", "measured", default="", metavar="FIELD", help="A numeric or true/false field, for its mean."
)


def any_metric(context: Context, measured: str, task_field: str | None, **chosen: Any) -> AnyMetric:
    from tracejury.workflows.insights import measuring

    if not measured:
        return chosen_metric(context, **chosen)
    if chosen["single"] or chosen["rubric"]:
        refuse("Name either a --field or a definition, and not both.")
    return measuring.field(context, chosen["dataset"], measured, chosen["scorer"], task_field).among(
        chosen["where"]
    )


def score_sides(context: Context, metric: Metric, pairing: Pairing) -> None:
    """Both sides by the same scorer."""
    from tracejury.domain.errors import TraceJuryError
    from tracejury.workflows.scoring import planning, runs

    asked = ([], [metric.ref.id]) if metric.rubric else ([metric.ref.id], [])
    sides = [(pairing.baseline, pairing.filter_before), (pairing.dataset, pairing.where)]
    for dataset, where in sides if pairing.baseline else sides[1:]:
        planned = planning.plan(context, dataset, *asked, scorer=metric.scorer.profile.name, where=where)
        if planned.is_paid:
            raise TraceJuryError(
                f"This run is paid. {planned.price_in_words} Start it with `tracejury score --yes`."
            )
        if planned.pairs:
            say(f"Scoring {metric.ref.id} in {dataset}: {planning.in_words(planned.seconds)}.")
            if (run := finish_run(context, planned, runs.start(context, planned))).state != "done":
                raise TraceJuryError(f"The run was {run.state}. {run.message}")


def slice_line(name: str, found: Rates) -> str:
    name += f" ({found.main.name.lower()})" * (not found.metric.unclear)
    figure = found.main.text + ", from too few labels" * found.is_thin if found.has_rate else "no rate"
    missing = [] if found.basis == "audit" else found.breakdown.left_out
    left_out = f", leaving out {' and '.join(map(str, missing))}" * bool(missing)
    return f"{name}, {found.size_in_words}: {figure}{left_out}"


@click.command()
@metric_options
@field_option
@task_field_option
@where_option
@click.option("--baseline", default="", metavar="NAME", help="Another dataset.")
@pair_by_option
@baseline_where_option
@click.option(
    "--by", "field", default="", metavar="FIELD", help="A metadata field, such as user.plan, or choice.ID."
)
@click.option("--period", type=click.Choice(["day", "week", "month"]), help="Slice by date.")
@click.option("--reference", default="", metavar="SLICE", help="Default: the largest, or the first period.")
@score_option
@in_workspace
def compare(
    context: Context,
    baseline: str,
    pair_by: str,
    baseline_where: str,
    field: str,
    period: str | None,
    reference: str,
    score: bool,
    measured: str,
    task_field: str | None,
    **chosen: str,
) -> None:
    """Compare two runs case by case, or a rate or a mean across slices by a metadata field or by date.

    With --baseline and nothing named, it gives every question and measured field.
    --where narrows every side. Given alone, it sets its traces against the rest.
    """
    from tracejury.workflows.insights import differences, metrics
    from tracejury.workflows.pairing.request import Pairing

    dataset, where = chosen["dataset"], chosen["where"]
    if score:
        chosen["scorer"] = chosen["scorer"] or metrics.usual_scorer(context, dataset)
    pairing = Pairing(dataset, baseline, pair_by, where, baseline_where, chosen["scorer"])
    names = [
        name for name in (chosen["single"], chosen["rubric"] and f"{chosen['rubric']}/", measured) if name
    ]
    if baseline_where and not baseline:
        refuse("--baseline-where needs --baseline, which can be the same dataset.")
    if baseline and (baseline_where or not names) and not (field or period):
        _compare_runs(context, pairing, names, score)
        return
    if score and not measured:
        # A filter that is set against the rest needs the rest scored too.
        scored = pairing if baseline or field or period else replace(pairing, where="")
        score_sides(context, chosen_metric(context, **chosen), scored)
    metric = any_metric(context, measured, task_field, **chosen)  # A scorer has no id until its first run.
    found = differences.compare(
        context, metric, baseline=baseline, field=field, period=period or "", reference=reference
    )
    paired, lines = differences.paired(context, metric, baseline, pair_by), _unpaired_lines(found)
    if paired and paired.compared:
        lines = [*_change_lines(paired), "", "Over all traces, with no pairing:", *lines]
    answer(found.as_json() | {"paired": paired and paired.as_one_row()}, "\n".join(lines))


def _compare_runs(context: Context, pairing: Pairing, names: list[str], score: bool) -> None:
    """Where a dataset has one definition, it need not be named, and so it is given unpaired too."""
    from tracejury.workflows.insights import differences, metrics
    from tracejury.workflows.pairing import cases, changes, scoring_both

    def sole_metric() -> Metric | None:
        defined = [] if pairing.baseline_where else metrics.defined(context, pairing.dataset, pairing.scorer)
        return defined[0].among(pairing.where) if len(defined) == 1 else None

    if score and (metric := sole_metric()):
        score_sides(context, metric, pairing)
    metric = sole_metric()
    unpaired = metric and differences.compare(context, metric, baseline=pairing.baseline)
    try:
        found = changes.compare(context, pairing, names)
    except cases.NoPairsError as error:
        if pairing.by or not unpaired:
            refuse(f"{error} To compare them unpaired, name a --behavior, --choice, --rubric or --field.")
        answer(unpaired.as_json() | {"paired": None}, "\n".join(_unpaired_lines(unpaired)))
        return
    if score and (unscored := scoring_both.unscored(found)):
        for each in unscored:
            score_sides(context, each, pairing)
        found = changes.compare(context, pairing, names)
    value = found.as_json()
    if metric and unpaired:
        paired = differences.paired(context, metric, pairing.baseline, found.pairing.by)
        value |= unpaired.as_json() | {"paired": paired and paired.as_one_row()}
    elif names:
        value["paired"] = found.as_one_row()
    answer(value, "\n".join(_change_lines(found)))


def _change_lines(found: Changes) -> list[str]:
    def listed(numbers: Any) -> str:
        keys = ", ".join(str(key)[:60] for key in found.cases.keys_of(numbers[:_MOST_KEYS]))
        return keys + (f", and {len(numbers) - _MOST_KEYS:,} more" if len(numbers) > _MOST_KEYS else "")

    lines = [found.conclusion] if len(found.compared) > 1 else []
    for row in [*found.compared, *found.waiting]:
        lines.append(row.sentence)
        for direction in row.directions if len(found.rows) == 1 else ():
            if (numbers := row.listed(direction)).size:
                lines.append(f"  {row.in_words(direction).capitalize()}: {listed(numbers)}")
        lines += [f"  {line.run_name}: {line}" for line in row.trial_lines]
        if row.reading and not row.audited:
            lines.append(f"  {row.reading}")
    if any(row.is_unscored for row in found.rows):
        lines.append("Add --score to score the traces with no answer.")
    lines.append(found.cases.summary)
    for name, numbers in zip(
        found.cases.names, (found.cases.only_before, found.cases.only_after), strict=True
    ):
        if numbers.size:
            lines.append(f"  Only in {name}: {listed(numbers)}")
    return [*lines, found.method]


def _unpaired_lines(found: Comparison | MeanComparison) -> list[str]:
    from tracejury.workflows.insights.differences import Comparison

    lines = [found.conclusion] if found.conclusion else []
    lines.append(f"Differences are from {found.reference}.")
    lines += _rate_lines(found) if isinstance(found, Comparison) else _mean_lines(found)
    return [*lines, *found.notes, found.note]


def _mean_lines(found: MeanComparison) -> list[str]:
    lines = []
    for side in found.sides:
        lines += [
            mean_line(side.name, side.rates),
            *(f"  {row.text}, {row.meaning}" for row in side.gap_rows),
        ]
        lines += [f"  {side.caution}"] * bool(side.caution)
    return lines


def _rate_lines(found: Comparison) -> list[str]:
    metric, lines = found.sides[0].rates.metric, []
    has_unclear = metric.unclear and any(
        side.rates.figures.of(metric.unclear).estimate for side in found.sides
    )
    listed = None if has_unclear else len(metric.leading)
    for side in found.sides:
        # With nothing that cannot be told, the other two rows would only repeat the first.
        known = [row for row in side.gap_rows[:listed] if row.place.estimate is not None]
        gaps = [f"  {row.name}: {row.text}, {row.meaning}" for row in known]
        lines += [slice_line(side.name, side.rates), *gaps]
        lines += [f"  {side.caution}"] * bool(side.caution)
        if not side.rates.labels and (side.rates.counts["unscored"] or side.rates.counts["failed"]):
            lines.append("  Add --score to score those with no answer.")
        elif side.rates.tools:
            lines += [f"  {note}" for note in side.rates.notes]
    return lines


@click.command()
@metric_options
@field_option
@task_field_option
@where_option
@click.option(
    "--by", "field", default="", metavar="FIELD", help="Default: a field of dates, or the import date."
)
@in_workspace
def trend(context: Context, field: str, **chosen: Any) -> None:
    """Give a rate or a mean week by week, with the changes of definition and scorer."""
    from tracejury.workflows.insights import differences, slicing
    from tracejury.workflows.insights.metrics import Metric

    metric = any_metric(context, **chosen)
    field = field or slicing.date_field(context, metric.dataset)
    weeks = slicing.by_date(context, metric.dataset, field, "week")
    found: differences.Trend[Any]
    if isinstance(metric, Metric):
        found = differences.weekly(context, metric, weeks)
        lines = [" ".join([f"{slice_line(week.start, week.rates)}.", *week.changes]) for week in found.weeks]
    else:
        found = differences.weekly_means(context, metric, weeks)
        lines = [f"{mean_line(week.start, week.rates)}." for week in found.weeks]
    heading = f"Dated by {field}" + f", among the traces with {metric.where}" * bool(metric.where)
    answer({"by": field} | found.as_json(), "\n".join([f"{heading}.", *lines, *found.notes]))


@click.command()
@click.argument("names", nargs=-1)
@dataset_option
@usual_scorer_option
@where_option
@pair_by_option
@in_workspace
def trials(context: Context, names: tuple[str, ...], pair_by: str, **chosen: str) -> None:
    """Give pass^k and the flaky cases of a run that tried each case several times.

    NAMES are definitions' ids or fields of 0s and 1s. By default it gives all that there are.
    """
    from tracejury.workflows.pairing import single_run

    found = single_run.trials(context, names=names, by=pair_by, **chosen)
    lines = [f"{line.measure.passing_in_words}: {line}" for line in found.lines]
    answer(found.as_json(), "\n".join([found.summary, *lines]))


@click.command()
@click.argument("name")
@click.argument("good", type=click.Choice(["higher", "lower", "neither"]))
@dataset_option
@in_workspace
def direction(context: Context, name: str, good: str, dataset: str) -> None:
    """Say which way is good for a behavior, a CHOICE=OPTION or a field. It holds in every dataset."""
    from tracejury.workflows.pairing import measures

    measures.set_direction(context, dataset, name, good)
    answer(
        {"id": name, "good": good}, f"For {name}, {'neither way' if good == 'neither' else good} is better."
    )


COMMANDS = (compare, trials, direction, trend)
