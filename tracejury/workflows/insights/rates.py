"""A behavior's or a rubric's rates: from its audit where there is one, or else the scorer's, unchecked."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tracejury.domain.audits import PENDING, UNRESOLVED
from tracejury.domain.intervals import Figure, Interval
from tracejury.domain.questions import in_words
from tracejury.store import audits, labels, summaries, traces
from tracejury.store.database import Connection
from tracejury.store.summaries import Partition, Tally
from tracejury.workflows.context import Context
from tracejury.workflows.insights import audit_reading
from tracejury.workflows.insights.audit_reading import Finding, Reading, as_score
from tracejury.workflows.insights.slicing import Slices
from tracejury.workflows.insights.topics import Topic
from tracejury.workflows.workbench import sampling

MARGIN = 0.03
_TOOL_TRACES, _MOST_TOOLS = 30, 12
_SHARE = "{:.1%}"


@dataclass(frozen=True)
class Figures:
    """`shares` are by outcome. `decided` is the first outcome among the first two. Means are on the scale."""

    shares: Mapping[str, Interval]
    decided: Interval
    mean: Interval | None = None
    dimensions: Mapping[str, Interval] = field(default_factory=dict)

    @property
    def main(self) -> Interval:
        """Present, or passed."""
        return next(iter(self.shares.values()))


@dataclass(frozen=True)
class Rates:
    """`counts` are the scorer's verdicts, and unscored, failed and unknown. They add up to `traces`.

    The limits of `unchecked` allow only for the traces with no answer, not for the scorer's mistakes.
    `labelled` traces have labels that no audit uses. `tools` are those called instead of a rule's.
    """

    topic: Topic
    traces: int
    counts: Counter[str]
    unchecked: Figures
    reading: Reading | None
    revised: int = 0
    labelled: int = 0
    tools: Sequence[str] = ()

    @property
    def labels(self) -> int:
        return self.reading.labels if self.reading else 0

    @property
    def basis(self) -> str:
        return "audit" if self.labels else "scorer"

    @property
    def answered(self) -> int:
        return self.traces - self.counts["unscored"] - self.counts["failed"]

    @property
    def is_census(self) -> bool:
        """The audit has a label for every trace, so nothing is left to chance."""
        return self.labels == self.traces

    @property
    def is_unchecked(self) -> bool:
        return not self.labels and not self.topic.is_exact

    @cached_property
    def figures(self) -> Figures:
        return audited(self.reading) if self.reading and self.labels else self.unchecked

    @cached_property
    def more_labels(self) -> int | None:
        """About how many more would give the main share within MARGIN. None if no number would."""
        from tracejury.stats.rates import labels_needed

        sample = self.reading.share_of(self.topic.outcomes[0]) if self.reading and self.labels else None
        return labels_needed(sample, MARGIN) if sample else None

    @property
    def waiting(self) -> int:
        """How many of the audit's traces are yet to be labelled."""
        audit = self.reading and self.reading.audit
        return audit.wanted - audit.drawn + self.reading.count(PENDING) if self.reading and audit else 0

    @cached_property
    def rows(self) -> list[Figure]:
        """The three shares, the share among decided traces, then any means."""
        topic, figures = self.topic, self.figures
        shares = {**figures.shares, topic.decided_name: figures.decided}
        rows = [Figure.of(key, in_words(key), share, _SHARE) for key, share in shares.items()]
        means = {"Mean score": figures.mean} | {
            f"Mean of {saved.question.name}": figures.dimensions.get(saved.question.key.id)
            for saved in topic.questions
        }
        for name, mean in means.items():
            if mean and mean.estimate is not None:
                place = Interval(*map(topic.share_of_scale, (mean.estimate, mean.low, mean.high)))
                rows.append(Figure.of("mean", name, mean, "{:.2f}")._replace(place=place))
        if self.labels and not self.is_census:
            return rows
        return [row._replace(limits="", is_unchecked=self.is_unchecked) for row in rows]

    @property
    def own_row(self) -> Figure:
        """The first row as the scorer alone has it."""
        return replace(self, reading=None).rows[0]

    @property
    def basis_in_words(self) -> str:
        if self.labels:
            how = "which is all of them" if self.is_census else "with 95% ranges"
            return f"From a random audit of {self.labels:,} trace{'s' * (self.labels != 1)}, {how}."
        if not self.answered:
            return "Not scored here yet."
        part = f", on {self.answered:,} of {self.traces:,} traces" * (self.answered < self.traces)
        if self.topic.is_exact:
            return f"Counted by an exact rule{part}."
        return f"Unchecked: the scorer's own count{part}. It can be far off until there is an audit."

    @property
    def notes(self) -> list[str]:
        """What is left to do in the audit, and what its ranges allow for."""
        if self.tools:
            named, others = " or ".join(self.topic.called_tools), ", ".join(one[:60] for one in self.tools)
            return [f"No scored trace calls {named}. Check the name: they call {others}."]
        if not self.reading:
            unused = (
                f"Labels on {self.labelled:,} of the {self.traces:,} traces are not in these figures. "
                "Start an audit, and the blind ones count wherever it draws them."
            )
            return [unused] * bool(self.labelled)
        audit, unresolved = self.reading.audit, self.reading.count(UNRESOLVED)
        waiting, newcomers, own = self.waiting, self.reading.sizes[-1], self.unchecked.main.estimate
        points = f"±{MARGIN * 100:g} points"
        notes = {
            f"The scorer's own count, unchecked, is {own or 0:.1%}.": self.labels and own is not None,
            f"{waiting:,} of the audit's {audit.wanted:,} traces wait in the queue.": waiting,
            f"About {self.more_labels or 0:,} more labels for {points}.": self.more_labels,
            f"It is within {points}.": self.more_labels == 0 and not self.is_census,
            f"Drawn but skipped, excluded or not labelled blind: {unresolved:,}. "
            "The ranges allow for either answer.": unresolved,
            f"Imported since the audit began: {newcomers:,}. "
            "The ranges allow for any answer until it is extended.": newcomers,
            f"Revised since the audit began: {self.revised:,}. It describes them as they were.": self.revised,
        }
        return [note for note, applies in notes.items() if applies]

    def as_json(self) -> dict[str, Any]:
        def plain(interval: Interval) -> dict[str, float | None]:
            return interval._asdict() | ({"low": None, "high": None} if self.is_unchecked else {})

        topic, figures = self.topic, self.figures
        value = {
            "id": topic.ref.id,
            "name": topic.definition.title,
            "basis": self.basis,
            "unchecked": self.is_unchecked,
            "labels": self.labels,
            "traces": self.traces,
            **{outcome: plain(share) for outcome, share in figures.shares.items()},
            topic.decided_name: plain(figures.decided),
            "scorer_counts": dict(+self.counts),
        }
        if figures.mean:
            value["mean"] = plain(figures.mean)
            value["dimensions"] = [
                {"id": name, "mean": plain(one)} for name, one in figures.dimensions.items()
            ]
        return value

    def audit_as_json(self) -> dict[str, Any] | None:
        if not (reading := self.reading):
            return None
        return {
            "opened_at": reading.audit.opened_at,
            "planned": reading.audit.planned,
            "size": reading.audit.wanted,
            "drawn": reading.audit.drawn,
            "unresolved": reading.count(UNRESOLVED),
            "imported_since": reading.sizes[-1],
            "revised_since": self.revised,
            "more_labels_for_3_points": self.more_labels,
        }


def of(context: Context, topic: Topic) -> Rates:
    with context.database.snapshot() as db:
        reading = audit_reading.of(context, topic)
        revised = audits.count_revised(db, reading.audit) if reading else 0
        total = traces.count(db, topic.dataset.id)
        found = Rates(
            topic, total, *_unchecked(topic, total, *_tallies(db, topic, None)(0)), reading, revised
        )
        if topic.called_tools and found.answered and not found.counts["present"]:
            return replace(
                found, tools=sampling.tools_in(context, topic.dataset.name, _TOOL_TRACES)[:_MOST_TOOLS]
            )
        if reading or topic.is_exact:
            return found
        by_meaning = labels.labelled_counts(db, topic.dataset.id)
        return replace(found, labelled=min(by_meaning.get(one, 0) for one in topic.meaning_ids))


def of_slices(context: Context, topic: Topic, slices: Slices) -> dict[str, Rates]:
    with context.database.snapshot() as db:
        reading, tallies = audit_reading.of(context, topic), _tallies(db, topic, slices.partition)
        narrowed = audit_reading.slicer(context, reading, slices.partition) if reading else lambda _: None
    return {
        name: Rates(topic, size, *_unchecked(topic, size, *tallies(number)), narrowed(number))
        for name, (number, size) in slices.named.items()
    }


def headline(reading: Reading) -> Figure:
    """The audited share that is present, or that passes, alone."""
    from tracejury.stats.rates import mean

    outcome = reading.topic.outcomes[0]
    return Figure.of(outcome, in_words(outcome), mean(reading.share_of(outcome)), _SHARE)


def audited(reading: Reading) -> Figures:
    import numpy as np

    from tracejury.stats.rates import mean, mean_among

    topic = reading.topic

    def mean_score(found: Sequence[Finding], score_of: Callable[[Sequence[str]], float | None]) -> Interval:
        """Over the traces that have a score: a dimension may not apply."""
        scores = [score_of(verdicts) if verdicts else np.nan for _, verdicts in found]
        shares = [
            (draw, 0 if one is None else topic.share_of_scale(one))
            for (draw, _), one in zip(found, scores, strict=True)
        ]
        applies = np.array([one is not None for one in scores], dtype=bool)
        return mean_among(reading.sample(shares), applies).on_scale(topic.scale)

    shares = {outcome: mean(reading.share_of(outcome)) for outcome in topic.outcomes}
    is_decided = np.array([outcome != topic.outcomes[2] for _, outcome in reading.outcomes], dtype=bool)
    decided = mean_among(reading.share_of(topic.outcomes[0]), is_decided)
    if not topic.rubric:
        return Figures(shares, decided)
    whole = mean_score(reading.findings(topic.questions), lambda levels: reading.grade(levels).score)
    dimensions = {
        saved.question.key.id: mean_score(reading.findings([saved]), lambda levels: as_score(levels[0]))
        for saved in topic.questions
    }
    return Figures(shares, decided, whole, dimensions)


def _tallies(db: Connection, topic: Topic, partition: Partition | None) -> Callable[[int], list[Tally]]:
    """For a slice's number: the topic's own tally, and then for a rubric each dimension's."""
    found = [summaries.tallies(db, topic.target(saved), partition) for saved in topic.questions]
    if topic.rubric:
        found.insert(
            0, summaries.grade_tallies(db, topic.dataset.id, topic.scorer.id, topic.ref.id, partition)
        )
    return lambda number: [one[number] for one in found]


def _unchecked(topic: Topic, total: int, own: Tally, *dimensions: Tally) -> tuple[Counter[str], Figures]:
    counts = own.counts + Counter(unscored=total - own.counts.total())
    shares = _shares(topic, counts, total - min(one.answered for one in dimensions or [own]))
    if not topic.rubric:
        return counts, Figures(*shares)
    means = {
        saved.question.key.id: Interval(one.mean.score, *topic.scale)
        for saved, one in zip(topic.questions, dimensions, strict=True)
    }
    return counts, Figures(*shares, Interval(own.mean.score, *topic.scale), means)


def _shares(topic: Topic, counts: Counter[str], missing: int) -> tuple[dict[str, Interval], Interval]:
    """Estimates are of the answered traces. For the limits, `missing` ones could have any answer."""
    total, unknown = max(1, counts.total()), counts["unknown"]
    answered = counts.total() - counts["unscored"] - counts["failed"]
    shares = {}
    for outcome in topic.outcomes:
        # An unknown verdict is that of a scorer which cannot tell the other two outcomes apart.
        doubt = unknown * (outcome != topic.outcomes[0])
        estimate = counts[outcome] / answered if answered and not doubt else None
        most = min(1, (counts[outcome] + missing + doubt) / total)
        shares[outcome] = Interval.around(estimate, counts[outcome] / total, most)
    yes, no = (counts[outcome] for outcome in topic.outcomes[:2])
    low, high = yes / max(1, yes + no + missing + unknown), 1 - no / max(1, yes + no + missing)
    return shares, Interval.around(yes / (yes + no) if yes + no and not unknown else None, low, high)
