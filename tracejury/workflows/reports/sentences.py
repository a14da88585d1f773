"""Puts a report's figures into plain sentences. Each says how far it can be relied on."""

from functools import partial

from tracejury.domain.explanations import Explanation, Finding
from tracejury.domain.questions import in_words
from tracejury.domain.rounding import in_percent
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights.accounting import AUDIT
from tracejury.workflows.insights.field_metrics import Mean
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.insights.rates import Rates

FIRM, UNSURE, WEAK = range(3)
"""How much doubt there is about a figure."""
_percent = partial(in_percent, digits=0)
_MANY_UNCLEAR, _FEW_TRACES = 0.1, 20


def is_discredited(found: Rates) -> bool:
    return bool(found.is_unchecked and found.track_record and found.track_record.state == "failing")


def doubt(found: Rates) -> int:
    """WEAK is for a failing scorer's count, and for one of only a handful of the traces."""
    is_a_handful = found.breakdown.missing and found.breakdown.counted < _FEW_TRACES
    if is_discredited(found) or is_a_handful:
        return WEAK
    return UNSURE if found.is_unchecked or found.is_thin else FIRM


def of_rate(found: Rates, outcome: str) -> str:
    """Given that it has a rate."""
    metric, title = found.metric, quoted(found.metric.definition.title)
    if found.is_unchecked and found.is_none_found_yet:
        return f"The scorer found no trace with {title}, but it has not been shown to find it."
    amount = _amount(found, outcome)
    if metric.rubric:
        claim = f"{amount[0].upper()}{amount[1:]} did not pass {title}"
    elif metric.unclear:
        claim = f"{title} shows in {amount}"
    else:
        answer = "commonest answer" if outcome == found.rows[0].key else "answer"
        claim = f"The {answer} to {title} is {quoted(in_words(outcome))} in {amount}"
    return claim + _caveats(found)


def of_extent(found: Rates, outcome: str) -> str:
    """The same, under a heading that names the outcome."""
    return f"In {_amount(found, outcome)}{_caveats(found)}"


def of_mean(found: Mean) -> str:
    """Given that it has a value."""
    figure, field = found.main, quoted(found.metric.field)
    limits = f" (likely {figure.limits})" if figure.limits and not found.is_thin else ""
    if found.is_share:
        return f"{field} is true in {figure.estimate}{limits} of {found.size_in_words}."
    return f"The average {field} is {figure.estimate}{limits}, over {found.size_in_words}."


def of_ending(explained: Explanation) -> str:
    overall = explained.overall
    sentence = (
        f"{overall.met:,} of {some(overall.traces, 'trace')} ({overall.percent}) ended badly, "
        f"going by {quoted(explained.where)}."
    )
    if explained.unknown:
        sentence += f" For another {explained.unknown:,} it is not known."
    return sentence


def of_link(finding: Finding, verb: str) -> str:
    return (
        f"{finding.inside.percent} of the {finding.inside.traces:,} traces that {finding.phrase} {verb}, "
        f"against {finding.outside.percent} of the others."
    )


def of_theme(name: str, traces: int) -> str:
    return f"Reviewers' notes on {some(traces, 'trace')} are about {quoted(name)}."


def _amount(found: Rates, outcome: str) -> str:
    estimate, low, high = found.figures.of(outcome)
    if estimate is None:
        return f"between {_percent(low)} and {_percent(high)} of traces"
    if found.basis == AUDIT and not found.is_census:
        if not estimate:
            return f"at most {_percent(high)} of traces"
        return f"about {_percent(estimate)} of traces (likely {_percent(low)} to {_percent(high)})"
    counted = found.breakdown.counted
    noun = "trace" if counted == found.traces else "labelled trace" if found.labels else "scored trace"
    return f"{found.breakdown.counts[outcome]:,} of {some(counted, noun)} ({_percent(estimate)})"


def _caveats(found: Rates) -> str:
    """The end of a sentence about a rate."""
    unclear = found.figures.of(found.metric.unclear).estimate if found.metric.unclear else None
    if unclear and unclear >= _MANY_UNCLEAR:
        return f"{_basis(found)}. In another {_percent(unclear)} it cannot be told."
    return f"{_basis(found)}."


def _basis(found: Rates) -> str:
    if found.basis == AUDIT and not found.is_census:
        audit = f", by a random audit of {found.labels:,}"
        return f"{audit}, which is too few to be sure" if found.is_thin else audit
    if found.labels:
        return ", by people's labels"
    if found.metric.is_exact:
        return ""
    if is_discredited(found):
        return ", by a scorer that has done badly on known cases, so do not rely on it"
    return ", by the scorer's unchecked count"
