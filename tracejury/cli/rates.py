"""Commands for rates: audits and the report."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tracejury.cli.common import (
    Command,
    answer,
    baseline_where_option,
    dataset_option,
    in_workspace,
    output_file,
    pair_by_option,
    refuse,
    say,
    shared_options,
    single_option,
    task_field_option,
    usual_scorer_option,
    where_option,
)

if TYPE_CHECKING:
    from tracejury.workflows.context import Context
    from tracejury.workflows.insights.field_metrics import Mean
    from tracejury.workflows.insights.metrics import Metric
    from tracejury.workflows.insights.rates import Rates
    from tracejury.workflows.pairing.pair_auditing import Reading
    from tracejury.workflows.pairing.request import Pairing


def metric_options(command: Command) -> Command:
    command = click.option("--rubric", metavar="ID", help="A rubric's id.")(usual_scorer_option(command))
    return dataset_option(single_option(command))


def chosen_metric(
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


def _lines(found: Rates) -> list[str]:
    rows = [f"{row.name}: {row.text}" for row in found.rows if found.has_rate]
    parts = [f"{caption}: {breakdown}" for caption, breakdown in found.breakdowns if not found.is_empty]
    by = f" Scorer: {found.metric.scorer.profile.name}." * (found.answered > 0 and not found.metric.is_exact)
    return [
        f"{found.metric.ref.id}. {found.basis_in_words}{by}",
        *(f"  {line}" for line in rows + parts + found.notes),
    ]


def mean_line(name: str, found: Mean) -> str:
    figure = found.main.text if found.has_rate else "no value"
    doubt = (", roughly" if found.has_range else ", too few for a range") * found.is_thin
    left_out = f", leaving out {' and '.join(map(str, found.left_out.values()))}" * bool(found.missing)
    return f"{name}, {found.size_in_words}: {figure}{doubt}{left_out}"


def _answer_with_rates(context: Context, metric: Metric) -> None:
    from tracejury.workflows.insights import rates

    found = rates.of(context, metric)
    answer(found.as_json() | {"audit": found.audit_as_json()}, "\n".join(_lines(found)))


def _pair_options(command: Command) -> Command:
    baseline = click.option(
        "--baseline",
        default="",
        metavar="NAME",
        help="Audit the change from this dataset, in pairs of traces.",
    )
    return baseline(pair_by_option(baseline_where_option(command)))


def _pairing(chosen: dict[str, Any]) -> Pairing | None:
    """Takes its own options out of `chosen`."""
    from tracejury.workflows.pairing.request import Pairing

    baseline, by, before = (chosen.pop(name) for name in ("baseline", "pair_by", "baseline_where"))
    if (by or before) and not baseline:
        refuse("--pair-by and --baseline-where need --baseline.")
    return (
        Pairing(chosen["dataset"], baseline, by, chosen["where"], before, chosen["scorer"])
        if baseline
        else None
    )


def _answer_with_pairs(reading: Reading) -> None:
    claims = [
        f"  tracejury queue next --dataset {shlex.quote(name)} --audit {reading.name}"
        for name in reading.datasets
    ]
    answer(reading.as_json(), "\n".join([f"{reading} Label them on the Review page, or with:", *claims]))


@click.group()
@shared_options
def audit() -> None:
    """Start, extend or stop a random audit. Its items come through the queue."""


@audit.command()
@metric_options
@where_option
@_pair_options
@click.option(
    "--size", type=int, help="How many traces or pairs to draw. Default: 100, or 50 for a rubric or pairs."
)
@click.option("--again", is_flag=True, help="Close the audit that is open, and draw afresh.")
@in_workspace
def start(context: Context, size: int | None, again: bool, **chosen: str) -> None:
    """Freeze a random order of the dataset's traces, or of a filter's, by strata of their scores."""
    from tracejury.workflows.review import auditing

    pairing, metric = _pairing(chosen), chosen_metric(context, **chosen)
    if pairing:
        from tracejury.workflows.pairing import pair_auditing

        _answer_with_pairs(pair_auditing.start(context, pairing, metric.name, size, again=again))
        return
    auditing.start(context, metric, size, again=again)
    _answer_with_rates(context, metric)


@audit.command()
@metric_options
@where_option
@_pair_options
@click.option("--more", type=int, default=0, help="How many more traces or pairs to draw.")
@in_workspace
def extend(context: Context, more: int, **chosen: str) -> None:
    """Draw more traces, and take in those imported since the audit began."""
    from tracejury.workflows.review import auditing

    pairing, metric = _pairing(chosen), chosen_metric(context, **chosen)
    if pairing:
        from tracejury.workflows.pairing import pair_auditing

        _answer_with_pairs(pair_auditing.extend(context, pairing, metric.name, more))
        return
    _answer_with_rates(context, metric.among(auditing.extend(context, metric, more).filter))


@audit.command()
@metric_options
@where_option
@_pair_options
@in_workspace
def stop(context: Context, **chosen: str) -> None:
    """Take an audit's items out of the queue. Its labels stay, and its rate goes."""
    from tracejury.workflows.review import auditing

    pairing, metric = _pairing(chosen), chosen_metric(context, **chosen)
    if pairing:
        from tracejury.workflows.pairing import pair_auditing

        pair_auditing.stop(context, pairing, metric.name)
        answer({"stopped": metric.name}, "The audit is stopped. Its labels stay.")
        return
    auditing.stop(context, metric)
    _answer_with_rates(context, metric)


@click.command()
@dataset_option
@usual_scorer_option
@where_option
@click.option("--html", type=click.Path(dir_okay=False, path_type=Path), help="Write a page to send on.")
@click.option("--no-examples", is_flag=True, help="Keep the text of traces and notes out of the report.")
@click.option("--baseline", default="", metavar="NAME", help="Compare with this dataset, case by case.")
@pair_by_option
@baseline_where_option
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
    lines += [mean_line(mean.title, mean) for mean in means]
    lines += dict.fromkeys(filter(None, (mean.trials_in_words for mean in means)))
    lines = lines or ["Nothing is defined yet. Use `tracejury define`, or name a --field."]
    caveat = [reporting.CAVEAT] * any(one.labels for one in found)
    findings = [f"{number}. {finding}" for number, finding in enumerate(report.findings, start=1)]
    parts = [report.summary.text, "\n".join(findings), "\n".join(lines + caveat)]
    answer(composing.as_json(context, report), "\n\n".join(filter(None, parts)))


COMMANDS = (audit, report)
