"""One sentence on whether to trust a scorer on a question, and what to do next.

It goes by the ends of the ranges, so that luck in a few labels neither clears a scorer nor condemns it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from tracejury.domain.intervals import Interval
from tracejury.domain.rounding import in_percent
from tracejury.stats import quality
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights.rate_notes import some

if TYPE_CHECKING:
    from tracejury.workflows.insights.quality import Labelled

State = Literal["trust", "care", "distrust", "unknown"]

FEWEST_LABELS, FEWEST_CASES = 20, 5
# For each measure: the least that will do, and what is good.
_BARS = {"precision": (0.7, 0.85), "recall": (0.7, 0.85), "agreement": (0.7, 0.85), "kappa": (0.4, 0.6)}
_NARROW, _MOST_UNANSWERED = 0.2, 0.1


class Trust(NamedTuple):
    """`finding` and `next_step` are the sentence's halves. It `needs_labels` if more could change it."""

    state: State
    finding: str
    next_step: str
    needs_labels: bool = False

    def __str__(self) -> str:
        return f"{self.finding}; {self.next_step}."

    def as_json(self) -> dict[str, str]:
        return {"state": self.state, "sentence": str(self)}


def of(seen: Labelled, measures: Mapping[str, Interval]) -> Trust:
    who = "the rule" if seen.wording.rule else "the scorer"
    if seen.by_students:
        who = "the scorer with its student"
    if not seen.cases:
        finding = f"It is not known whether {who} is right, as no trace has both its answer and a label"
        return _unknown(finding, "run an audit, after scoring the dataset if you have not")
    right = sum(seen.said(case.shown) == case.label for case in seen.cases)
    matches = f"it matches {right:,} of {some(len(seen.cases), 'label')}"
    if not (seen.is_random or seen.is_whole):
        finding = f"It is not known whether to trust {who}: {matches}, but those are no random sample"
        return _unknown(finding, "go by an audit, or start one")
    more = "label more traces in the audit" if seen.is_random else "import and label more traces"
    if len(seen.cases) < FEWEST_LABELS:
        return _unknown(f"It is too early to judge {who}: {matches}, which are too few", more)
    if seen.where:
        who += f" on traces with {quoted(seen.where)}"
    return _by_ranges(seen, _deciding(seen, measures), who, more)


def _unknown(finding: str, next_step: str) -> Trust:
    return Trust("unknown", finding, next_step, needs_labels=True)


def _by_ranges(seen: Labelled, measures: Mapping[str, Interval], who: str, more: str) -> Trust:
    mend = "change the rule" if seen.wording.rule else "reword the question or try another scorer"
    failed = {name: found for name, found in measures.items() if found.high < _BARS[name][0]}
    if failed:
        finding = f"Do not rely on {who}: {_in_words(seen, failed)}"
        return Trust("distrust", finding, f"go by people's labels for now, and {mend}")
    if scarcity := _scarcity(seen):
        return _unknown(f"It is too early to judge {who}: {scarcity}", more)
    record = _in_words(seen, measures)
    labels = len(seen.cases) + seen.unanswered
    if seen.unanswered > _MOST_UNANSWERED * labels:
        # One that answers only where it is sure would look perfect.
        gap = f"but it has no answer for {seen.unanswered:,} of the {labels:,} labelled traces"
        finding = f"Use {who} with care: where it answers, {record}, {gap}"
        return Trust("care", finding, "score any that are unscored, and leave the rest to people or a judge")
    is_good = all((found.estimate or 0) >= _BARS[name][1] for name, found in measures.items())
    if is_good and all(found.low >= _BARS[name][0] for name, found in measures.items()):
        return Trust("trust", f"You can trust {who}: {record}", "audit it again when the traces change")
    weakest = min(measures, key=lambda name: measures[name].low - _BARS[name][0])
    if is_good:
        doubt = f"but with so few labels {_at_worst(weakest, measures[weakest])}"
        return _unknown(f"It is likely, but not shown, that you can trust {who}: {record}, {doubt}", more)
    is_wide = measures[weakest].width > _NARROW
    next_step = f"read its mistakes, and {more if is_wide else mend}"
    return Trust("care", f"Use {who} with care: {record}", next_step, needs_labels=is_wide)


def _looks_for_cases(seen: Labelled) -> bool:
    """A behavior looks for where it is present, and a scale for its low levels. Options all stand alike."""
    return bool(seen.wording.unclear)


def _deciding(seen: Labelled, measures: Mapping[str, Interval]) -> dict[str, Interval]:
    """Agreement alone would flatter a scorer that always gives the commonest answer."""
    if not _looks_for_cases(seen):
        return {name: measures[name] for name in ("agreement", "kappa") if name in measures}
    if seen.wording.is_ordered:
        cases = seen.arrays([case.shown for case in seen.cases])
        sides = np.array([0 if seen.wording.is_positive(outcome) else 1 for outcome in seen.outcomes])
        no_losses = np.full((len(seen.cases), 3), np.nan)
        measures = quality.measures(
            cases._replace(said=sides[cases.said], truth=sides[cases.truth], losses=no_losses)
        )
    return {name: measures[name] for name in ("recall", "precision") if name in measures}


def _scarcity(seen: Labelled) -> str:
    """Empty unless the labels are so one-sided that a scorer could match them without reading."""
    labels = [case.label for case in seen.cases]
    total = some(len(labels), "label")
    if not _looks_for_cases(seen):
        if len(labels) - max(Counter(labels).values()) < FEWEST_CASES:
            return f"nearly all of the {total} have the same option, which is easy to match"
        return ""
    cases, what = sum(map(seen.wording.is_positive, labels)), _case_in_words(seen)
    if cases < FEWEST_CASES:
        count = f"only {cases}" if cases else "none"
        return f"{count} of the {total} found {what}, which is too few to show what it misses"
    if len(labels) - cases < FEWEST_CASES:
        return f"nearly all of the {total} found {what}, which is easy to match"
    return ""


def _case_in_words(seen: Labelled) -> str:
    return "a low score" if seen.wording.is_ordered else "the behavior"


def _in_words(seen: Labelled, measures: Mapping[str, Interval]) -> str:
    def share(name: str) -> str:
        return in_percent(measures[name].estimate or 0, digits=0)

    parts = []
    if "recall" in measures:
        parts.append(f"finds {share('recall')} of the traces with {_case_in_words(seen)}")
    if "precision" in measures:
        parts.append(f"is right on {share('precision')} of the traces that it flags")
    if "agreement" in measures:
        parts.append(f"picks the same option as people {share('agreement')} of the time")
    if "kappa" in measures and (measures["kappa"].estimate or 0) < _BARS["kappa"][1]:
        parts.append("does not beat guessing by much")
    return "it " + " and ".join(parts)


def _at_worst(name: str, found: Interval) -> str:
    low = in_percent(found.low, _BARS[name][0], digits=0)
    return {
        "recall": f"it could be finding only {low}",
        "precision": f"as few as {low} of its flags could be right",
        "agreement": f"that could be as low as {low}",
        "kappa": "much of that could be luck",
    }[name]
