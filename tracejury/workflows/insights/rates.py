"""A definition's rates, from the best source: labels on all traces, an audit, or the scorer."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from tracejury.domain.audits import PENDING, UNRESOLVED
from tracejury.domain.intervals import Figure, Interval
from tracejury.domain.questions import in_words
from tracejury.domain.rounding import in_percent
from tracejury.domain.track_records import TrackRecord, weakest
from tracejury.store import audits, escalations
from tracejury.store.summaries import INSIDE
from tracejury.workflows.context import Context
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights import (
    accounting,
    audit_reading,
    figures,
    metrics,
    narrowing,
    rate_notes,
    student_shares,
)
from tracejury.workflows.insights.accounting import AUDIT, LABELS, SCORER, Accounting, Breakdown, Overruled
from tracejury.workflows.insights.audit_reading import AuditSample
from tracejury.workflows.insights.figures import Figures
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.rate_notes import MARGIN, some
from tracejury.workflows.insights.slicing import Slices
from tracejury.workflows.scoring import refreshing
from tracejury.workflows.workbench import sampling
from tracejury.workflows.workbench.tool_survey import ToolSurvey

NONE_FOUND_YET = "none found yet"
_MOST_UNLABELLED = (
    0.1  # Up to here the labels' own range, which is certain, is about as narrow as an audit's.
)
_FIRM_LABELS, _FIRM_WIDTH = 20, 0.4
_TOOL_TRACES, _MOST_TOOLS = 30, 12


class Badge(NamedTuple):
    """`tone` is passed only for a figure that can be relied on."""

    text: str
    tone: str = ""


@dataclass(frozen=True)
class Rates:
    """`is_by_scorer` sets people's labels aside, to compare like with like.

    `tools` are those called instead of a rule's. `other_scorers` have results where this one has none.
    `judged` is how many of the results each judge gave in the local model's place.
    """

    accounting: Accounting
    revised: int = 0
    overruled: Overruled | None = None
    tools: Sequence[str] = ()
    other_scorers: Sequence[str] = ()
    is_by_scorer: bool = False
    judged: Mapping[str, int] = field(default_factory=dict)

    @property
    def metric(self) -> Metric:
        return self.accounting.metric

    @property
    def traces(self) -> int:
        return self.accounting.traces

    @property
    def reading(self) -> AuditSample | None:
        return self.accounting.reading

    @property
    def counts(self) -> Counter[str]:
        """The scorer's verdicts, and unscored, failed and unknown. They add up to `traces`."""
        return self.accounting.scorer.counts

    @property
    def answered(self) -> int:
        return self.accounting.scorer.counted

    @cached_property
    def basis(self) -> str:
        """Labels on some traces are no sample, so they give a rate only once nearly all have one."""
        if self.is_by_scorer:
            return SCORER
        labels, reading, leading = self.accounting.labels, self.reading, self.metric.leading
        are_enough = labels.counted and labels.counts["unlabelled"] <= _MOST_UNLABELLED * self.traces
        if not (reading and reading.labels):
            return LABELS if are_enough else SCORER
        # An audit of every trace reads the same labels, and knows which were given blind.
        is_whole = reading.audit.wanted >= sum(reading.sizes) and not self.waiting and reading.inside is None
        is_wider = are_enough and self._audited.widest(leading) > figures.counted(labels).widest(leading)
        return LABELS if is_wider and not is_whole else AUDIT

    @property
    def breakdown(self) -> Breakdown:
        """The traces behind `figures`."""
        return self.breakdowns[0][1]

    @cached_property
    def breakdowns(self) -> list[tuple[str, Breakdown]]:
        """All that there are, each with its caption, and that of the basis first."""
        found = self.accounting
        captions = [
            ("Audit, before weighting", found.audit),
            (self.scorer_in_words, found.scorer),
            *([("Scorer's own count", found.raw)] if found.raw else []),
            ("Labels", found.labels),
        ]
        is_used = {
            AUDIT: found.audit.counts["unaudited"] < self.traces,
            SCORER: found.scorer.counts["unscored"] < self.traces,
            # An audit's own labels need no second line.
            LABELS: found.verdicts.total() > self.traces - found.audit.counts["unaudited"],
        }
        used = [
            pair for pair in captions if pair[1].source == self.basis or is_used.get(pair[1].source, True)
        ]
        return sorted(used, key=lambda pair: pair[1].source != self.basis)

    @property
    def labels(self) -> int:
        """The labelled traces that `figures` rest on."""
        return 0 if self.basis == SCORER else self.breakdown.counted

    @property
    def has_rate(self) -> bool:
        return bool(self.breakdown.counted) and not (self.breakdown.only_flags or self.breakdown.is_selective)

    @property
    def track_record(self) -> TrackRecord | None:
        """An exact rule needs none."""
        return None if self.metric.is_exact else weakest(self.accounting.records)

    @property
    def is_none_found_yet(self) -> bool:
        """From a scorer that has not been shown to work, a count of zero is no finding."""
        record, wording = self.track_record, self.metric.questions[0].question.wording
        is_zero = wording.cleared_as and self.answered and not self.counts[self.metric.main]
        return bool(is_zero and record and record.state != "working")

    @property
    def is_empty(self) -> bool:
        """Nothing was scored, tried or labelled."""
        return self.counts["unscored"] == self.traces and not (self.accounting.verdicts or self.labels)

    @property
    def is_census(self) -> bool:
        """Every trace has a label, so nothing is left to chance."""
        return self.labels == self.traces

    @property
    def is_unchecked(self) -> bool:
        return not self.labels and not self.metric.is_exact

    @property
    def is_thin(self) -> bool:
        """People's labels are too few for the estimate to mean much."""
        if not self.labels or self.is_census:
            return False
        return self.figures.widest(self.metric.leading) > _FIRM_WIDTH or (
            self.basis == AUDIT and self.labels < _FIRM_LABELS
        )

    @cached_property
    def figures(self) -> Figures:
        if self.basis == AUDIT:
            return self._audited
        return figures.by_labels(self.accounting) if self.basis == LABELS else self.unchecked

    @cached_property
    def unchecked(self) -> Figures:
        """Its limits allow only for the traces with no answer, not for the scorer's mistakes."""
        return figures.by_scorer(self.accounting)

    @cached_property
    def _audited(self) -> Figures:
        assert self.reading
        return figures.by_audit(self.reading)

    def by_scorer(self) -> Rates:
        return replace(self, is_by_scorer=True)

    def read_as(self, reading: AuditSample | None) -> Rates:
        return replace(self, accounting=replace(self.accounting, reading=reading))

    @cached_property
    def more_labels(self) -> int | None:
        """About how many more would give the leading shares within MARGIN.

        None until the audit has its size: from fewer labels, the number swings with each one.
        """
        from tracejury.stats.rates import labels_needed

        if self.basis != AUDIT or not self.reading or self.waiting or self.is_thin:
            return None
        if self.reading.inside is not None:  # Further draws would fall outside the slice too.
            return None
        loosest = max(self.metric.leading, key=lambda outcome: self.figures.shares[outcome].width)
        if self.figures.shares[loosest].width <= 2 * MARGIN:
            return 0
        needed = labels_needed(self.reading.share_of(loosest), MARGIN)
        return min(10 * math.ceil(needed / 10), self.traces - self.labels) if needed else None

    @property
    def waiting(self) -> int:
        """How many of the audit's traces are yet to be labelled."""
        audit = self.reading and self.reading.audit
        return audit.wanted - audit.drawn + self.reading.count(PENDING) if self.reading and audit else 0

    @cached_property
    def rows(self) -> list[Figure]:
        """The shares, then that among decided traces, then any means. Options come the largest first."""
        metric, found = self.metric, self.figures
        shares = {**found.shares, metric.decided_name: found.decided}
        if not metric.unclear:
            shares = dict(sorted(found.shares.items(), key=lambda share: -(share[1].estimate or 0)))
        rows = [Figure.of(key, in_words(key), share, in_percent) for key, share in shares.items()]
        means = {"Mean score": found.mean} | {
            f"Mean of {saved.question.name}": found.dimensions.get(saved.question.key.id)
            for saved in metric.questions
        }
        for name, mean in means.items():
            if mean and mean.estimate is not None:
                place = Interval(*map(metric.share_of_scale, (mean.estimate, mean.low, mean.high)))
                rows.append(Figure.of("mean", name, mean, "{:.2f}".format)._replace(place=place))
        if self.labels and not self.is_census:
            return rows
        if self.is_none_found_yet:
            leading = (metric.main, metric.decided_name)
            rows = [row._replace(estimate=NONE_FOUND_YET) if row.key in leading else row for row in rows]
        return [row._replace(limits="", is_unchecked=self.is_unchecked and self.has_rate) for row in rows]

    def row(self, measure: str) -> Figure:
        return next(row for row in self.rows if row.key == measure)

    @property
    def main(self) -> Figure:
        return self.row(self.metric.main)

    @property
    def badge(self) -> Badge:
        if self.basis == AUDIT and self.reading and self.waiting and self.labels < self.reading.audit.planned:
            return Badge("Audit under way")
        if self.labels:
            name = "Audited" if self.basis == AUDIT else "Labelled"
            return Badge("Too few labels") if self.is_thin else Badge(f"✓ {name}", "passed")
        if not self.has_rate:
            return Badge("Scoring failed", "not_passed") if self.counts["failed"] else Badge("No rate yet")
        if self.metric.is_exact:
            return Badge("Exact rule")
        return Badge("Corrected, unchecked" if self.accounting.corrected_by else "Unchecked", "unchecked")

    @property
    def scorer_in_words(self) -> str:
        if self.metric.is_exact:
            return "Exact rule"
        by = self.accounting.corrected_by
        if self.accounting.students:
            return "Scorer and its student"
        return f"Scorer, corrected by {some(by, 'label')}" if by else "Scorer's own count"

    @property
    def size_in_words(self) -> str:
        counted, traces = self.breakdown.counted, some(self.traces, "trace")
        if self.basis == AUDIT:
            return f"{traces}, {counted:,} audited"
        return traces if counted == self.traces else f"{counted:,} of {traces}"

    @property
    def basis_in_words(self) -> str:
        where = self.metric.where
        return (
            f"Of the {some(self.traces, 'trace')} with {quoted(where)}. " * bool(where)
            + self._source_in_words
        )

    @property
    def _source_in_words(self) -> str:
        if self.basis == AUDIT:
            how = "which is all of them" if self.is_census else "with 95% ranges"
            return f"From a random audit of {some(self.labels, 'trace')}, {how}."
        if self.basis == LABELS:
            if self.is_census:
                return f"From people's labels on every trace, {self.traces:,} in all."
            return f"From people's labels on {self.size_in_words}. The ranges allow for the rest."
        if failed := self.counts["failed"] * (not self.answered):
            return f"There is no rate: scoring failed for {some(failed, 'trace')}."
        if self.breakdown.only_flags:
            flagged = f"the scorer flagged {some(self.counts[self.metric.main], 'trace')}"
            declined_too = f"cannot clear {self.counts['declined']:,}"
            return f"There is no rate: {flagged}, and {declined_too}. Use a judge, or label."
        if declined := self.counts["declined"] * (not self.answered):
            return f"There is no rate: the scorer declined {some(declined, 'trace')}. Use a judge, or label."
        if not self.answered:
            if self.other_scorers:
                others, name = " and ".join(self.other_scorers), self.metric.scorer.profile.name
                return f"Scored by {others}, but not by {name}."
            return "Not scored here yet."
        part = f", on {self.size_in_words}" * (self.answered < self.traces)
        if self.accounting.is_picked:
            return (
                f"There is no rate: {self.size_in_words} are scored, but a fast run picked the hard ones, so "
                "they are no random sample. Let it finish, score the rest, or audit it."
            )
        if self.breakdown.is_selective:
            return (
                f"There is no rate: {self.size_in_words} are scored, but a filter chose some of them "
                f"({quoted(self.accounting.scored_part)}), so they are no random sample. "
                "Score the rest, or audit it."
            )
        if self.metric.is_exact:
            return f"Counted by an exact rule{part}."
        by = self.accounting.corrected_by
        whose = f"the scorer's count, corrected by {some(by, 'label')}" if by else "the scorer's own count"
        if self.accounting.students:
            whose = "the count of the scorer and its student"
        return f"Unchecked: {whose}{part}. It can be far off until there is an audit."

    @property
    def students_in_words(self) -> str:
        """Empty if no student has answered, or while one is at it."""
        found = self.accounting
        if found.is_picked and not any(share.checked for share in found.students):
            return ""
        is_elsewhere = any(
            part.where != self.metric.where for share in found.students for part in share.checked
        )
        is_part = found.link != self.metric.link or (bool(self.metric.where) and is_elsewhere)
        return student_shares.in_words(found.students, is_part=is_part)

    @property
    def notes(self) -> list[str]:
        """What the figures leave unsaid, and what is left to do in the audit."""
        return rate_notes.of(self)

    def as_json(self) -> dict[str, Any]:
        def plain(interval: Interval) -> dict[str, float | None]:
            return interval._asdict() | ({"low": None, "high": None} if self.is_unchecked else {})

        metric, found, breakdown, raw = self.metric, self.figures, self.breakdown, self.accounting.raw
        shares = {outcome: plain(share) for outcome, share in found.shares.items()}
        value: dict[str, Any] = {
            "id": metric.ref.id,
            "name": metric.definition.title,
            "scorer": metric.scorer.profile.name,
            "basis": self.basis,
            "unchecked": self.is_unchecked,
            "thin": self.is_thin,
            "labels": self.labels,
            "corrected_by": self.accounting.corrected_by,
            "judged": dict(self.judged),
            "students": [share.plain() for share in self.accounting.students],
            "track_record": self.track_record and self.track_record.plain(),
            "where": metric.where or None,
            "selective": self.accounting.is_selective,
            "traces": self.traces,
            "counted": breakdown.counted,
            "left_out": {part.key: part.traces for part in breakdown.left_out},
            **(
                shares | {metric.decided_name: plain(found.decided)}
                if metric.unclear
                else {"options": shares}
            ),
            "scorer_counts": dict(self.counts),
            "raw_counts": dict(raw.counts) if raw else None,
            "label_counts": dict(self.accounting.labels.counts),
            "audit_counts": dict(self.accounting.audit.counts) if self.reading else None,
        }
        if found.mean:
            value["mean"] = plain(found.mean)
            value["dimensions"] = [
                {"id": name, "mean": plain(mean)} for name, mean in found.dimensions.items()
            ]
        return value

    def audit_as_json(self) -> dict[str, Any] | None:
        if not (reading := self.reading):
            return None
        return {
            "opened_at": reading.audit.opened_at,
            "where": reading.audit.filter or None,
            "planned": reading.audit.planned,
            "size": reading.audit.wanted,
            "drawn": reading.audit.drawn,
            "unresolved": reading.count(UNRESOLVED),
            "imported_since": reading.sizes[-1],
            "revised_since": self.revised,
            "more_labels_for_3_points": self.more_labels,
        }


def of(context: Context, metric: Metric) -> Rates:
    part = narrowing.narrowed(context, metric) if metric.where else None
    with refreshing.snapshot(context, metric.version_ids) as db:
        members = part.partition if part else None
        judged = escalations.by_judge(db, metric.dataset.id, metric.scorer.id, metric.version_ids, members)
        found = Rates(
            accounting.of_slices(context, metric, part)[metric.where]
            if part
            else accounting.of(context, metric),
            judged=judged,
        )
        if found.reading and members:
            revised = audit_reading.revised(context, metric, found.reading.audit)
            found = replace(found, revised=int((members.slices_of(revised) == INSIDE).sum()))
        elif found.reading:
            found = replace(found, revised=audits.count_revised(db, found.reading.audit))
        if found.accounting.verdicts:
            found = replace(found, overruled=accounting.overruled(context, found.accounting, members))
        if not found.answered and not found.counts["declined"]:
            others = metrics.scorers_with_answers(context, metric)
            names = [scorer.profile.name for scorer in others if scorer.id != metric.scorer.id]
            return replace(found, other_scorers=names)
        if metric.called_tools and not found.counts["present"] and _may_be_misspelled(context, metric):
            tools = sampling.tools_in(context, metric.dataset.name, _TOOL_TRACES)
            return replace(found, tools=tools[:_MOST_TOOLS])
        return found


def of_slices(context: Context, metric: Metric, slices: Slices) -> dict[str, Rates]:
    return {name: Rates(found) for name, found in accounting.of_slices(context, metric, slices).items()}


def _may_be_misspelled(context: Context, metric: Metric) -> bool:
    """A rule that asks more of a call can find none though its tool is called."""
    rule = metric.questions[0].question.wording.rule
    return bool(rule and rule.is_plain) or all(
        map(ToolSurvey(context, metric.dataset.name).lacks, metric.called_tools)
    )
