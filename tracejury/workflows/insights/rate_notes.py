"""The notes under a rate: what its figures leave unsaid, and what is left to do in its audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tracejury.domain.audits import UNRESOLVED
from tracejury.domain.questions import in_words
from tracejury.domain.rounding import in_percent
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights import figures
from tracejury.workflows.insights.accounting import LABELS, SCORER, Breakdown

if TYPE_CHECKING:
    from tracejury.workflows.insights.rates import Rates

MARGIN = 0.03


def of(rates: Rates) -> list[str]:
    if rates.tools:
        named, others = " or ".join(rates.metric.called_tools), ", ".join(tool[:60] for tool in rates.tools)
        return [f"No scored trace calls {named}. Check the name: they call {others}."]
    return [note for note, applies in (_count_notes(rates) | _audit_notes(rates)).items() if applies]


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _count_notes(rates: Rates) -> dict[str, object]:
    found, name = rates.accounting, in_words(rates.metric.main).lower()
    has_one_rate = len(rates.metric.leading) == 1
    notes: dict[str, object] = {}

    def share(breakdown: Breakdown) -> str:
        return in_percent(figures.counted(breakdown).of(rates.metric.main).estimate or 0)

    notes[rates.students_in_words] = rates.students_in_words
    notes["Labels correct the scorer's own answers, but not those that its student has already given."] = (
        found.students and found.corrected_by
    )
    for judge, count in rates.judged.items():
        notes[f"The judge “{judge}” gave {count:,} of the results, in the local model's place."] = True
    if (
        rates.answered
        and has_one_rate
        and not (rates.metric.is_exact or found.scorer.only_flags or found.is_selective)
    ):
        own = found.raw if found.corrected_by else found.scorer
        if own and (rates.labels or found.corrected_by):
            whose = "count of the scorer and its student" if found.students else "scorer's own count"
            notes[f"The {whose}, unchecked, is {share(own)}."] = True
        by = some(found.corrected_by, "label")
        corrected = f"The scorer's count, corrected by {by} but unchecked, is {share(found.scorer)}."
        notes[corrected] = rates.labels and found.corrected_by
    if rates.basis == SCORER and rates.has_rate and rates.overruled and rates.overruled.traces:
        changed, figure = some(rates.overruled.traces, "trace"), share(rates.overruled.breakdown)
        notes[
            f"Labels give another answer for {changed}."
            + f" With those, it is {figure} {name}." * has_one_rate
        ] = True
    notes[
        f"Labels on {found.labels.counted:,} of the {rates.traces:,} traces give no rate, as they are not "
        "a random sample. Label the rest, or start an audit: blind labels count wherever it draws them."
    ] = (
        rates.basis == SCORER
        and found.labels.counted
        and not (rates.reading or found.audited_part or rates.metric.is_exact)
    )
    notes[f"The open audit is of {quoted(found.audited_part)} only. Its rate is given with that filter."] = (
        found.audited_part
    )
    return notes


def _audit_notes(rates: Rates) -> dict[str, object]:
    if not rates.reading or rates.basis == LABELS:
        return {}
    audit, unresolved = rates.reading.audit, rates.reading.count(UNRESOLVED)
    waiting, newcomers, points = rates.waiting, rates.reading.sizes[-1], f"±{MARGIN * 100:g} points"
    came = "Newly meeting the filter" if audit.filter else "Imported"
    return {
        f"{waiting:,} of the audit's {audit.wanted:,} traces wait in the queue.": waiting,
        "The labels are too few for a firm rate. Go by the ranges, or draw more.": rates.is_thin
        and not waiting,
        f"About {rates.more_labels or 0:,} more labels for {points}.": rates.more_labels,
        f"It is within {points}.": rates.more_labels == 0 and not rates.is_census,
        f"Drawn but skipped, excluded or not labelled blind: {unresolved:,}. "
        "The ranges allow for either answer.": unresolved,
        f"{came} since the audit began: {newcomers:,}. "
        "The ranges allow for any answer until it is extended.": newcomers,
        f"Revised since the audit began: {rates.revised:,}. It describes them as they were.": rates.revised,
    }
