"""Checks rates against limits, for CI. Whatever is unknown counts against passing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tracejury.domain.audits import PENDING
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.intervals import Interval, difference, widest_difference
from tracejury.domain.questions import in_words
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.insights import rates, topics
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.insights.topics import Topic

KINDS = ("max_rate", "min_rate", "min_pass_rate", "max_rise", "max_fall")
_CHANGES = ("max_rise", "max_fall")


class Gate(NamedTuple):
    """`kind` is one of KINDS, `name` a behavior or a rubric, and `limit` a share from 0 to 1."""

    kind: str
    name: str
    limit: float


class Terms(NamedTuple):
    """An audit is read at the size that it was planned with, or at `audit_size`, and never part-way."""

    baseline: str = ""
    scorer: str | None = None
    accept_unchecked: bool = False
    audit_size: int | None = None


@dataclass(frozen=True)
class Outcome:
    """`found` is the less favourable of the rate among all traces and that among the decided ones."""

    gate: Gate
    rates: Rates
    measure: str
    found: Interval
    remarks: Sequence[str] = ()

    @property
    def worst(self) -> float:
        if self.gate.kind == "max_fall":
            return -self.found.low
        return self.found.low if self.gate.kind.startswith("min") else self.found.high

    @property
    def slack(self) -> float:
        return round((self.worst - self.gate.limit) * (1 if self.gate.kind.startswith("min") else -1), 9)

    @property
    def passed(self) -> bool:
        return self.slack >= 0

    def __str__(self) -> str:
        (kind, name, limit), (estimate, low, high) = self.gate, self.found
        measure = in_words(self.measure).lower()
        if kind in _CHANGES:
            measure, form = f"the change in {measure}", "{:+z.1f} points"
            worst, bound = (high, limit) if kind == "max_rise" else (low, -limit)
        else:
            form, worst, bound = "{:.1f}%", self.worst, limit
        found = "unknown" if estimate is None else form.format(100 * estimate)
        at_worst = f", and at worst {form.format(100 * worst)}" * (worst != estimate)
        return " ".join(
            [
                f"{'PASS' if self.passed else 'FAIL'} {name}: {measure} is {found}{at_worst}.",
                f"The limit is {form.format(100 * bound)}. {self.rates.basis_in_words}",
                *self.remarks,
            ]
        )

    def as_json(self) -> dict[str, Any]:
        kind, name, limit = self.gate
        basis = {"basis": self.rates.basis, "unchecked": self.rates.is_unchecked, "labels": self.rates.labels}
        found = {"measure": self.measure, "estimate": self.found.estimate, "worst": self.worst}
        notes = {"notes": list(self.remarks)} if self.remarks else {}
        return {"id": name, "gate": kind, "limit": limit, "passed": self.passed} | found | basis | notes


def check(context: Context, dataset: str, gates: Sequence[Gate], terms: Terms) -> list[Outcome]:
    baseline, scorer, accept_unchecked, audit_size = terms
    if not gates:
        raise TraceJuryError("Give at least one limit, such as --max-rate BEHAVIOR 5%.")
    if bool(baseline) != any(gate.kind in _CHANGES for gate in gates):
        raise TraceJuryError("--max-rise and --max-fall need --baseline, and --baseline needs one of them.")
    outcomes = []
    for gate in gates:
        topic = topic_of(context, dataset, gate, scorer)
        sides = [
            topic,
            *([replace(topic, dataset=context.dataset(baseline))] if gate.kind in _CHANGES else []),
        ]
        found = [_at_fixed_size(context, one, audit_size, accept_unchecked) for one in sides]
        if not all(one.labels for one in found):
            found = [replace(one, reading=None) for one in found]
        subtract = (
            difference if found[0].labels and not any(one.revised for one in found) else widest_difference
        )
        options = []
        for measure in (topic.outcomes[0], topic.decided_name):
            first, *others = (_limits(one, measure) for one in found)
            options.append(Outcome(gate, found[0], measure, subtract(first, *others) if others else first))
        remarks = [remark for one in found for remark in _remarks(one)]
        outcomes.append(replace(min(options, key=lambda one: one.slack), remarks=remarks))
    return outcomes


def as_json(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {"passed": all(one.passed for one in outcomes), "checks": [one.as_json() for one in outcomes]}


def topic_of(context: Context, dataset: str, gate: Gate, scorer: str | None) -> Topic:
    if gate.kind not in KINDS:
        raise unknown("gate", gate.kind, KINDS, "")
    if not 0 <= gate.limit <= 1:
        raise TraceJuryError(f"The limit for “{gate.name}” must be a share, such as 0.05 or 5%.")
    name = gate.name.removesuffix("/") + "/" if gate.kind == "min_pass_rate" else gate.name
    return topics.find(context, dataset, name, scorer)


def _at_fixed_size(context: Context, topic: Topic, size: int | None, accept_unchecked: bool) -> Rates:
    """Looking again after every label would let a failing rate pass by luck, sooner or later."""
    found, what = rates.of(context, topic), f"“{topic.ref.id}” in “{topic.dataset.name}”"
    problem = f"The rate of {what} is the scorer's own, and unchecked. Audit it"
    if found.reading:
        size = min(size or found.reading.audit.planned, sum(found.reading.sizes[:-1]))
        reading = found.reading.first(size)
        left = size - len(reading.draws) + reading.count(PENDING)
        if not left and reading.labels:
            return replace(found, reading=reading)
        problem = (
            f"The audit of {what} is read at {size:,} traces, and {left or size:,} lack a label. Finish it"
        )
    if not (accept_unchecked or topic.is_exact):
        raise TraceJuryError(f"{problem}, or pass --accept-unchecked.")
    return replace(found, reading=None)


def _remarks(found: Rates) -> list[str]:
    """Why a gate may fail, or pass, for a reason other than the rate."""
    where, missing = f"In “{found.topic.dataset.name}”:", found.traces - found.answered
    if missing and not found.labels:
        return [
            f"{where} {missing:,} of {found.traces:,} traces have no answer. Score them, as --score does."
        ]
    return [f"{where} {note}" for note in found.notes if found.tools]


def _limits(found: Rates, measure: str) -> Interval:
    """A trace that was revised after the audit froze it could now be anything."""
    estimate, low, high = found.figures.shares.get(measure, found.figures.decided)
    if found.labels and found.revised:
        unclear = 0 if measure in found.figures.shares else found.figures.shares[found.topic.outcomes[2]].high
        moved = found.revised / max(1, found.traces * (1 - unclear))
        low, high = max(0, low - moved), min(1, high + moved)
    return Interval(estimate, low, high)
