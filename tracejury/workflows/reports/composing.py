"""Gathers what a report says, and puts its findings in the order of their importance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from tracejury.domain import filters
from tracejury.domain.errors import TraceJuryError
from tracejury.workflows.context import Context
from tracejury.workflows.insights import measuring, reporting
from tracejury.workflows.insights.field_metrics import Mean
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.pairing import changes, measures
from tracejury.workflows.pairing.changes import Changes
from tracejury.workflows.pairing.request import Pairing
from tracejury.workflows.reports import failures, sentences, summary
from tracejury.workflows.reports.failures import BadEnding, Theme, Unwanted
from tracejury.workflows.reports.request import Request
from tracejury.workflows.reports.summary import Summary

_USUAL_FINDINGS, _MOST_FINDINGS, _LEADING_MODES = 5, 7, 3


@dataclass(frozen=True)
class Report:
    request: Request
    summary: Summary
    rates: list[Rates]
    means: Sequence[Mean]
    changes: Changes | None
    ending: BadEnding | None
    unwanted: list[Unwanted]
    themes: list[Theme]

    @cached_property
    def findings(self) -> list[str]:
        """What changed, then what goes wrong and why, and then the other figures, the firmest first."""
        troubles = list(self._troubles())
        others = [sentence for sentence in self._figures() if sentence not in troubles]
        return (troubles + others[: max(2, _USUAL_FINDINGS - len(troubles))])[:_MOST_FINDINGS]

    def _troubles(self) -> Iterator[str]:
        if self.changes:
            yield self.changes.conclusion
        if self.ending:
            yield self.ending.sentence
            yield from (link.sentence for link in self.ending.links[:1])
        credible = [mode for mode in self.unwanted if sentences.doubt(mode.rates) != sentences.WEAK]
        yield from (mode.sentence for mode in credible[:_LEADING_MODES])
        yield from (theme.sentence for theme in self.themes[:1])
        yield from (mode.sentence for mode in credible[_LEADING_MODES:])

    def _figures(self) -> list[str]:
        ranked = []
        for rates in (rates for rates in self.rates if rates.has_rate):
            outcome = leading_outcome(rates)
            is_neutral = not any(measure.good for measure in measures.of_metric(rates.metric))
            order = sentences.doubt(rates), is_neutral, -failures.share(rates, outcome)
            ranked.append((order, sentences.of_rate(rates, outcome)))
        # The mean of a field of 0s and 1s would only say again how many traces failed by it.
        said = [mode.rule_filter for mode in self.unwanted]
        if self.ending:
            said.append(self.ending.explanation.where)
        told = {term.field.casefold() for where in said for term in filters.parse(where).conditions}
        for mean in (mean for mean in self.means if mean.has_rate):
            if not (mean.is_binary and mean.metric.field.casefold() in told):
                # A length or a cost says less than even an unchecked rate.
                ranked.append(((sentences.UNSURE, True, 1.0), sentences.of_mean(mean)))
        return [sentence for _, sentence in sorted(ranked, key=lambda pair: pair[0])]


def leading_outcome(found: Rates) -> str:
    """The one that a report speaks of: present, not passed, or the commonest option."""
    return "not_passed" if found.metric.rubric else found.rows[0].key


def compose(context: Context, request: Request) -> Report:
    if (request.pair_by or request.baseline_where) and not request.baseline:
        raise TraceJuryError("Pairing needs a dataset to compare with. Give a baseline too.")
    request = replace(request, where=filters.joined(request.where))
    dataset, scorer, where = request.dataset, request.scorer, request.where
    found = reporting.all_rates(context, dataset, scorer, where)
    pairing = Pairing(dataset, request.baseline, request.pair_by, where, request.baseline_where, scorer)
    unwanted = failures.unwanted(context, request, found)
    return Report(
        request,
        summary.current(context, dataset),
        found,
        measuring.field_means(context, dataset, request.fields, scorer, where, request.task_field),
        changes.compare(context, pairing) if request.baseline else None,
        failures.bad_ending(context, request, unwanted),
        unwanted,
        failures.themes(context, request),
    )


def as_json(context: Context, report: Report) -> dict[str, Any]:
    request = report.request
    modes: list[BadEnding | Unwanted | Theme] = [*filter(None, [report.ending])]
    modes += [*report.unwanted, *report.themes]
    comparison = None
    if report.changes:
        # The whole of it lists cases, which may go by their opening words.
        comparison = (
            report.changes.as_json() if request.examples else {"conclusion": report.changes.conclusion}
        )
    return reporting.as_json(context, request.dataset, request.scorer, report.rates, report.means) | {
        "summary": report.summary._asdict(),
        "findings": report.findings,
        "comparison": comparison,
        "failure_modes": [mode.as_json() for mode in modes],
    }
