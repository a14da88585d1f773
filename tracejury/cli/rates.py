"""Commands for rates: audits, the report, gates and comparisons."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tracejury.cli.common import (
    PARTLY_DONE,
    Command,
    answer,
    dataset_option,
    in_workspace,
    output_file,
    refuse,
    say,
    share,
    shared_options,
    single_option,
    task_field_option,
    usual_scorer_option,
    where_option,
)
from tracejury.cli.scoring import finish_run

if TYPE_CHECKING:
    from tracejury.workflows.context import Context
    from tracejury.workflows.insights.differences import Comparison
    from tracejury.workflows.insights.field_metrics import Mean
    from tracejury.workflows.insights.measuring import AnyMetric
    from tracejury.workflows.insights.metrics import Metric
    from tracejury.workflows.insights.rates import Rates
    from tracejury.workflows.insights.sides import MeanComparison


_LIMITS: dict[str, Any] = {"type": (str, share), "multiple": True}
_score_option = click.option("--score", is_flag=True, help="First score what has no answer yet.")
_AMOUNTS: dict[str, Any] = {"type": (str, float), "multiple": True, "metavar": "FIELD NUMBER"}
_field_option = click.option(
    "--field", "measured", default="", metavar="FIELD", help="A numeric or true/false field, for its mean."
)


def _metric_options(command: Command) -> Command:
    command = click.option("--rubric", metavar="ID", help="A rubric's id.")(usual_scorer_option(command))
    return dataset_option(single_option(command))


def _metric(
    context: Context,
    dataset: str,
    single: str | None,
    rubric: str | None,
    scorer: str | None,
    where: str = "",
) -> Metric:
    from tracejury.workflows.insights import metrics

    if not (single or rubric) and len(defined := metrics.defined(context, dataset, scorer)) == 1:
        return defined[0].among(where)
    if bool(single) == bool(rubric):
        refuse("Name one --behavior, --choice or --rubric. `tracejury list` gives their ids.")
    return metrics.find(context, dataset, single or f"{rubric}/", scorer).among(where)


def _any_metric(context: Context, measured: str, task_field: str | None, **chosen: Any) -> AnyMetric:
    from tracejury.workflows.insights import measuring

    if not measured:
        return _metric(context, **chosen)
    if chosen["single"] or chosen["rubric"]:
        refuse("Name either a --field or a definition, and not both.")
    return measuring.field(context, chosen["dataset"], measured, chosen["scorer"], task_field).among(
        chosen["where"]
    )


def _score(context: Context, metric: Metric, baseline: str, where: str) -> None:
    """Both sides by the same scorer."""
    from tracejury.workflows.scoring import planning, runs

    asked = ([], [metric.ref.id]) if metric.rubric else ([metric.ref.id], [])
    for dataset in filter(None, (baseline, metric.dataset.name)):
        planned = planning.plan(context, dataset, *asked, scorer=metric.scorer.profile.name, where=where)
        if planned.is_paid:
            refuse(f"This run is paid. {planned.price_in_words} Start it with `tracejury score --yes`.")
        if planned.pairs:
            say(f"Scoring {metric.ref.id} in {dataset}: {planning.in_words(planned.seconds)}.")
            if (run := finish_run(context, planned, runs.start(context, planned))).state != "done":
                refuse(f"The run was {run.state}. {run.message}")


def _lines(found: Rates) -> list[str]:
    rows = [f"{row.name}: {row.text}" for row in found.rows if found.has_rate]
    parts = [f"{caption}: {breakdown}" for caption, breakdown in found.breakdowns if not found.is_empty]
    by = f" Scorer: {found.metric.scorer.profile.name}." * (found.answered > 0 and not found.metric.is_exact)
    return [
        f"{found.metric.ref.id}. {found.basis_in_words}{by}",
        *(f"  {line}" for line in rows + parts + found.notes),
    ]


def _mean_line(name: str, found: Mean) -> str:
    figure = found.main.text if found.has_rate else "no value"
    doubt = (", roughly" if found.has_range else ", too few for a range") * found.is_thin
    left_out = f", leaving out {' and '.join(map(str, found.left_out.values()))}" * bool(found.missing)
    return f"{name}, {found.size_in_words}: {figure}{doubt}{left_out}"


def _slice_line(name: str, found: Rates) -> str:
    name += f" ({found.main.name.lower()})" * (not found.metric.unclear)
    figure = found.main.text + ", from too few labels" * found.is_thin if found.has_rate else "no rate"
    missing = [] if found.basis == "audit" else found.breakdown.left_out
    left_out = f", leaving out {' and '.join(map(str, missing))}" * bool(missing)
    return f"{name}, {found.size_in_words}: {figure}{left_out}"


def _answer_with_rates(context: Context, metric: Metric) -> None:
    from tracejury.workflows.insights import rates

    found = rates.of(context, metric)
    answer(found.as_json() | {"audit": found.audit_as_json()}, "\n".join(_lines(found)))


@click.group()
@shared_options
def audit() -> None:
    """Start, extend or stop a random audit. Its items come through the queue."""


@audit.command()
@_metric_options
@where_option
@click.option("--size", type=int, help="How many traces to draw. Default: 100, or 50 for a rubric.")
@click.option("--again", is_flag=True, help="Close the audit that is open, and draw afresh.")
@in_workspace
def start(context: Context, size: int | None, again: bool, **chosen: str) -> None:
    """Freeze a random order of the dataset's traces, or of a filter's, by strata of their scores."""
    from tracejury.workflows.review import auditing

    metric = _metric(context, **chosen)
    auditing.start(context, metric, size, again=again)
    _answer_with_rates(context, metric)


@audit.command()
@_metric_options
@click.option("--more", type=int, default=0, help="How many more traces to draw.")
@in_workspace
def extend(context: Context, more: int, **chosen: str) -> None:
    """Draw more traces, and take in those imported since the audit began."""
    from tracejury.workflows.review import auditing

    metric = _metric(context, **chosen)
    _answer_with_rates(context, metric.among(auditing.extend(context, metric, more).filter))


@audit.command()
@_metric_options
@in_workspace
def stop(context: Context, **chosen: str) -> None:
    """Take an audit's items out of the queue. Its labels stay, and its rate goes."""
    from tracejury.workflows.review import auditing

    metric = _metric(context, **chosen)
    auditing.stop(context, metric)
    _answer_with_rates(context, metric)


@click.command()
@dataset_option
@usual_scorer_option
@where_option
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write a page to send on.")
@click.option("--no-examples", is_flag=True, help="Keep the text of traces and notes out of the report.")
@click.option("--baseline", default="", metavar="NAME", help="Compare with this dataset, case by case.")
@click.option(
    "--pair-by", default="", metavar="FIELD", help="What a case's traces share. Default: suggested."
)
@click.option(
    "--failure",
    metavar="FILTER",
    help='The traces that ended badly, such as "rating<3", or "" for none. Default: found from the data.',
)
@click.option(
    "--field",
    "fields",
    multiple=True,
    metavar="FIELD",
    help="Give this field's mean. May be repeated. Default: the files' own measurements.",
)
@task_field_option
@in_workspace
def report(
    context: Context, html: Path | None, no_examples: bool, fields: tuple[str, ...], **chosen: Any
) -> None:
    """Give the findings, each definition's rates, audited or else marked as unchecked, and fields' means."""
    from tracejury.workflows.insights import reporting
    from tracejury.workflows.reports import composing, page
    from tracejury.workflows.reports.request import Request

    report = composing.compose(context, Request(examples=not no_examples, fields=fields or None, **chosen))
    if html:
        text = page.as_html(context, report)
        with output_file(context, html) as file:
            file.write(text.encode())
        say(f"Wrote {html}.")
    found, means = report.rates, report.means
    lines = [line for one in found for line in _lines(one)]
    lines += [_mean_line(mean.title, mean) for mean in means]
    lines += dict.fromkeys(filter(None, (mean.trials_in_words for mean in means)))
    lines = lines or ["Nothing is defined yet. Use `tracejury define`, or name a --field."]
    caveat = [reporting.CAVEAT] * any(one.labels for one in found)
    findings = [f"{number}. {finding}" for number, finding in enumerate(report.findings, start=1)]
    parts = [report.summary.text, "\n".join(findings), "\n".join(lines + caveat)]
    answer(composing.as_json(context, report), "\n\n".join(filter(None, parts)))


@click.command()
@dataset_option
@usual_scorer_option
@where_option
@click.option(
    "--max-rate",
    metavar="ID SHARE",
    help="Present, or with CHOICE=OPTION that option, in at most this share.",
    **_LIMITS,
)
@click.option(
    "--min-rate",
    metavar="ID SHARE",
    help="Present, or with CHOICE=OPTION that option, in at least this share.",
    **_LIMITS,
)
@click.option("--min-pass-rate", metavar="RUBRIC SHARE", help="At least this share passes.", **_LIMITS)
@click.option("--baseline", default="", metavar="NAME", help="The dataset that changes are measured from.")
@click.option("--max-rise", metavar="ID SHARE", help="A rate rises by at most this much.", **_LIMITS)
@click.option("--max-fall", metavar="ID SHARE", help="A rate falls by at most this much.", **_LIMITS)
@click.option("--max-mean", help="A field's mean is at most this.", **_AMOUNTS)
@click.option("--min-mean", help="A field's mean is at least this.", **_AMOUNTS)
@click.option("--max-mean-rise", help="A mean rises by at most this much, in its own unit.", **_AMOUNTS)
@click.option("--max-mean-fall", help="A mean falls by at most this much, in its own unit.", **_AMOUNTS)
@click.option("--accept-unchecked", is_flag=True, help="Go by the scorer where no audit is finished.")
@click.option("--audit-size", type=click.IntRange(1), help="Read audits at this size, not the planned one.")
@_score_option
@in_workspace
def check(context: Context, dataset: str, score: bool, **options: Any) -> None:
    """Exit with 1 if a rate or a mean may be past a limit. A SHARE is like 0.05 or 5%. Limits may repeat."""
    from tracejury.workflows.insights import gates, mean_gates, metrics

    wanted = [gates.Gate(kind, *one) for kind in gates.KINDS for one in options.pop(kind)]
    terms = gates.Terms(**options)
    if score:
        terms = terms._replace(scorer=terms.scorer or metrics.usual_scorer(context, dataset))
    for gate in (gate for gate in wanted if score and gate.kind not in mean_gates.KINDS):
        _score(context, gates.metric_of(context, dataset, gate, terms.scorer), terms.baseline, terms.where)
    outcomes = gates.check(context, dataset, wanted, terms)
    answer(gates.as_json(outcomes), "\n".join(map(str, outcomes)))
    if not all(one.passed for one in outcomes):
        sys.exit(PARTLY_DONE)


@click.command()
@_metric_options
@_field_option
@task_field_option
@where_option
@click.option("--baseline", default="", metavar="NAME", help="Another dataset.")
@click.option(
    "--by", "field", default="", metavar="FIELD", help="A metadata field, such as user.plan, or choice.ID."
)
@click.option("--period", type=click.Choice(["day", "week", "month"]), help="Slice by date.")
@click.option("--reference", default="", metavar="SLICE", help="Default: the largest, or the first period.")
@_score_option
@in_workspace
def compare(
    context: Context,
    baseline: str,
    field: str,
    period: str | None,
    reference: str,
    score: bool,
    measured: str,
    task_field: str | None,
    **chosen: str,
) -> None:
    """Compare a rate or a mean with another dataset's, or across slices by a metadata field or by date.

    --where narrows every side. Given alone, it sets its traces against the rest.
    """
    from tracejury.workflows.insights import differences, metrics

    if score and not measured:
        chosen["scorer"] = chosen["scorer"] or metrics.usual_scorer(context, chosen["dataset"])
        _score(
            context, _metric(context, **chosen), baseline, chosen["where"] * bool(baseline or field or period)
        )
    metric = _any_metric(context, measured, task_field, **chosen)  # A scorer has no id until its first run.
    found = differences.compare(
        context, metric, baseline=baseline, field=field, period=period or "", reference=reference
    )
    lines = [found.conclusion] * bool(found.conclusion) + [f"Differences are from {found.reference}."]
    lines += _rate_lines(found) if isinstance(found, differences.Comparison) else _mean_lines(found)
    answer(found.as_json(), "\n".join([*lines, *found.notes, found.note]))


def _mean_lines(found: MeanComparison) -> list[str]:
    lines = []
    for side in found.sides:
        lines += [
            _mean_line(side.name, side.rates),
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
        lines += [_slice_line(side.name, side.rates), *gaps]
        lines += [f"  {side.caution}"] * bool(side.caution)
        if not side.rates.labels and (side.rates.counts["unscored"] or side.rates.counts["failed"]):
            lines.append("  Add --score to score those with no answer.")
        elif side.rates.tools:
            lines += [f"  {note}" for note in side.rates.notes]
    return lines


@click.command()
@_metric_options
@_field_option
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

    metric = _any_metric(context, **chosen)
    field = field or slicing.date_field(context, metric.dataset)
    weeks = slicing.by_date(context, metric.dataset, field, "week")
    found: differences.Trend[Any]
    if isinstance(metric, Metric):
        found = differences.weekly(context, metric, weeks)
        lines = [" ".join([f"{_slice_line(week.start, week.rates)}.", *week.changes]) for week in found.weeks]
    else:
        found = differences.weekly_means(context, metric, weeks)
        lines = [f"{_mean_line(week.start, week.rates)}." for week in found.weeks]
    heading = f"Dated by {field}" + f", among the traces with {metric.where}" * bool(metric.where)
    answer({"by": field} | found.as_json(), "\n".join([f"{heading}.", *lines, *found.notes]))


COMMANDS = (audit, report, check, compare, trend)
