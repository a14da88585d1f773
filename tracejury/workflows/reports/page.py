"""A report as one page that can be sent on. It loads nothing and runs nothing."""

from dataclasses import replace
from typing import NamedTuple

from tracejury.assets import COMPONENTS_FOLDER
from tracejury.domain.errors import TraceJuryError
from tracejury.store.database import timestamp
from tracejury.templating import render
from tracejury.workflows.context import Context
from tracejury.workflows.definitions import belonging
from tracejury.workflows.exploring import filtering, notes
from tracejury.workflows.insights import differences, quality, reporting, slicing
from tracejury.workflows.insights.differences import Trend
from tracejury.workflows.insights.field_metrics import Mean
from tracejury.workflows.insights.quality import Quality
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.reports import composing, pins, quoting
from tracejury.workflows.reports.composing import Report
from tracejury.workflows.reports.failures import Unwanted
from tracejury.workflows.reports.quoting import Example

_EXAMPLES, _CHARTED_MEANS = 2, 3
_SHEETS = ("style.css", "figures.css", "insights.css", "changes.css", "report.css")


class Section(NamedTuple):
    """A definition. Its `examples` are of `outcome`, unless it has some among the failure modes."""

    rates: Rates
    outcome: str
    quality: Quality | None
    trend: Trend[Rates] | None
    examples: list[Example]


class Page(NamedTuple):
    """`omissions` say what the reader might expect and will not find."""

    report: Report
    dataset: str
    traces: int
    time: str
    modes: list[tuple[Unwanted, list[Example]]]
    pinned: list[Example]
    sections: list[Section]
    mean_trends: list[Trend[Mean]]
    omissions: list[str]


def has_content(context: Context, report: Report) -> bool:
    is_measured = not all(rates.is_empty for rates in report.rates) or report.means or report.findings
    return bool(is_measured or report.summary.text or pins.listed(context, report.request.dataset))


def as_html(context: Context, report: Report) -> str:
    if not has_content(context, report):
        raise TraceJuryError(
            "There is nothing to report yet. Score the dataset, import its results, or name a field."
        )
    request, dataset = report.request, context.dataset(report.request.dataset)
    inside = set(filtering.matching(context, dataset.name, request.where, request.scorer).tolist())
    pinned = pins.listed(context, dataset.name)
    shown = [note for note in pinned if request.examples and note.current_revision_id in inside]
    measured = [rates for rates in report.rates if not rates.is_empty]

    weeks, omissions = _weeks(context, report)
    own = belonging.own(context, dataset.name).definitions
    unscored = [rates for rates in report.rates if rates.is_empty and rates.metric.ref in own]
    omissions += [f"{rates.metric.definition.title}: {rates.basis_in_words}" for rates in unscored]
    if not request.examples:
        omissions.append("The text of traces and notes is left out, and so are findings that would name it.")
    elif outside := len(pinned) - len(shown):
        omissions.append(f"Left out by the filter: {some(outside, 'pinned note')}.")

    notes.mark_seen(context, dataset.name, filter(None, (theme.typical for theme in report.themes)))
    charted = [mean.metric for mean in report.means[:_CHARTED_MEANS]]
    trends = [differences.weekly_means(context, metric, weeks) for metric in charted if weeks]
    page = Page(
        report,
        dataset.name,
        len(inside),
        timestamp(),
        [(mode, _examples(context, report, mode.rates, mode.outcome)) for mode in report.unwanted],
        quoting.of_notes(context, dataset.name, shown),
        [_section(context, report, rates, weeks) for rates in measured],
        [trend for trend in trends if len(trend.weeks) > 1],
        omissions,
    )
    style = "\n".join((COMPONENTS_FOLDER / name).read_text(encoding="utf-8") for name in _SHEETS)
    return render("report", page, reporting.CAVEAT, style)


def _weeks(context: Context, report: Report) -> tuple[slicing.Slices | None, list[str]]:
    """None unless there are several, and then why if the dates are at fault."""
    dataset, has_text = context.dataset(report.request.dataset), report.request.examples
    try:
        weeks = slicing.by_date(context, dataset, slicing.date_field(context, dataset), "week")
    except TraceJuryError as error:
        return None, [f"There are no weekly charts. {error if has_text else 'The dates cannot be read.'}"]
    undated = weeks.named.get(slicing.NO_VALUE)
    # A date that most traces lack is about something in them, such as a booking, and not about the trace.
    if len(weeks.named) < 2 or (
        undated and 2 * undated.traces > sum(week.traces for week in weeks.named.values())
    ):
        return None, []
    return weeks if has_text else weeks._replace(unread=()), []


def _section(context: Context, report: Report, found: Rates, weeks: slicing.Slices | None) -> Section:
    metric, outcome, trend = found.metric, composing.leading_outcome(found), None
    if weeks and found.has_rate:
        # Of a choice's options, the commonest is followed.
        trend = differences.weekly(context, replace(metric, option=found.rows[0].key), weeks)
    is_a_mode = any(mode.rates is found for mode in report.unwanted)
    return Section(
        replace(found, tools=()),  # Their names are text of the traces.
        outcome,
        None if metric.rubric else quality.assess(context, metric, metric.questions[0]),
        trend if trend and len(trend.weeks) > 1 else None,
        [] if is_a_mode else _examples(context, report, found, outcome),
    )


def _examples(context: Context, report: Report, found: Rates, outcome: str) -> list[Example]:
    return quoting.of_outcome(context, found, outcome, _EXAMPLES) if report.request.examples else []
