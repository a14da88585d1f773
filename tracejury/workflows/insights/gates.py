"""Checks rates against limits, for CI. Whatever is unknown counts against passing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeGuard

from tracejury.domain.audits import PENDING
from tracejury.domain.definitions import refs_named
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.intervals import Interval, difference, widest_difference
from tracejury.domain.questions import in_words
from tracejury.domain.rounding import in_percent, in_points
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights import (
    figures,
    mean_gates,
    measuring,
    metrics,
    narrowing,
    rates,
    student_shares,
)
from tracejury.workflows.insights.accounting import AUDIT, LABELS, SCORER
from tracejury.workflows.insights.mean_gates import MeanResult
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.rates import NONE_FOUND_YET, Rates
from tracejury.workflows.pairing.request import Pairing

if TYPE_CHECKING:
    from tracejury.workflows.pairing.chance_gates import ChanceResult

Outcome: TypeAlias = "GateResult | MeanResult | ChanceResult"

PAIRED_KINDS = ("no_rise", "no_fall")
KINDS = ("max_rate", "min_rate", "min_pass_rate", "max_rise", "max_fall", *mean_gates.KINDS)
_CHANGES = ("max_rise", "max_fall")
_ABOUT_THE_RATE = (
    "scorer",
    "basis",
    "unchecked",
    "labels",
    "corrected_by",
    "track_record",
    "students",
    "where",
    "selective",
    "traces",
    "counted",
    "left_out",
)


class Gate(NamedTuple):
    """`kind` is one of KINDS, `name` an id or "choice=option", and `limit` a share from 0 to 1.

    For a mean, `name` is a field and `limit` is in its unit. PAIRED_KINDS take either, and no limit.
    """

    kind: str
    name: str
    limit: float = 0


class Terms(NamedTuple):
    """An audit is read at the size that it was planned with, or at `audit_size`, and never part-way."""

    baseline: str = ""
    scorer: str | None = None
    accept_unchecked: bool = False
    audit_size: int | None = None
    where: str = ""
    pair_by: str = ""
    baseline_where: str = ""

    def pairing(self, dataset: str) -> Pairing:
        return Pairing(dataset, self.baseline, self.pair_by, self.where, self.baseline_where, self.scorer)


@dataclass(frozen=True)
class GateResult:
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
            measure = f"the change in {measure}"
            worst, bound = (high, limit) if kind == "max_rise" else (low, -limit)
        else:
            worst, bound = self.worst, limit

        def write(share: float) -> str:
            return f"{in_points(share, bound)} points" if kind in _CHANGES else in_percent(share, bound)

        found = "unknown" if estimate is None else write(estimate)
        if self.rates.basis == SCORER and self.rates.is_none_found_yet and kind not in _CHANGES:
            found = f"{found} ({NONE_FOUND_YET})"
        record = self.rates.track_record if self.rates.basis == SCORER else None
        at_worst = f", and at worst {write(worst)}" * (worst != estimate)
        return " ".join(
            [
                f"{'PASS' if self.passed else 'FAIL'} {name}: {measure} is {found}{at_worst}.",
                f"The limit is {write(bound)}. {self.rates.basis_in_words}",
                *([str(record)] if record else []),
                *self.remarks,
            ]
        )

    def as_json(self) -> dict[str, Any]:
        kind, name, limit = self.gate
        basis = {key: value for key, value in self.rates.as_json().items() if key in _ABOUT_THE_RATE}
        found = {"measure": self.measure, "estimate": self.found.estimate, "worst": self.worst}
        notes = {"notes": list(self.remarks)} if self.remarks else {}
        return {"id": name, "gate": kind, "limit": limit, "passed": self.passed} | found | basis | notes


def check(context: Context, dataset: str, gates: Sequence[Gate], terms: Terms) -> list[Outcome]:
    baseline, scorer, accept_unchecked, audit_size, where = terms[:5]
    if not gates:
        raise TraceJuryError("Give at least one limit, such as --max-rate BEHAVIOR 5%.")
    paired = [(gate.kind, gate.name) for gate in gates if gate.kind in PAIRED_KINDS]
    has_limit_on_change = any(gate.kind in (*_CHANGES, *mean_gates.CHANGES) for gate in gates)
    if bool(baseline) != bool(paired or has_limit_on_change):
        raise TraceJuryError(
            "--max-rise and --max-fall need --baseline, as do --max-mean-rise, --max-mean-fall, --no-rise "
            "and --no-fall, and --baseline needs one of them."
        )
    if terms.baseline_where and (has_limit_on_change or not paired):
        raise TraceJuryError(
            "--baseline-where is only for --no-rise and --no-fall. Check other changes apart."
        )
    outcomes: list[Outcome] = []
    for gate in (gate for gate in gates if gate.kind not in PAIRED_KINDS):
        if gate.kind in mean_gates.KINDS:
            field = measuring.field(context, dataset, gate.name, scorer).among(where)
            outcomes.append(mean_gates.check(context, field, gate.kind, gate.limit, baseline))
            continue
        metric = metric_of(context, dataset, gate, scorer).among(where)
        sides = [metric, *([metrics.elsewhere(context, metric, baseline)] if gate.kind in _CHANGES else [])]
        whole = [rates.of(context, side) for side in sides]
        found = [_at_fixed_size(side, audit_size, accept_unchecked) for side in whole]
        if not all(side.labels for side in found):
            found = [side.by_scorer() for side in found]
        options = [
            option
            for measure in filter(None, (metric.main, metric.decided_name))
            for option in _readings(context, gate, found, whole, measure)
        ]
        worst = min(options, key=lambda option: option.slack)
        remarks = [remark for side in found for remark in _remarks(side)]
        remarks += (
            f"In “{side.metric.dataset.name}”: {side.students_in_words} The worst case allows for that."
            for side in found
            if side.basis == SCORER and side.students_in_words
        )
        outcomes.append(replace(worst, remarks=[*worst.remarks, *remarks]))
    if paired:
        from tracejury.workflows.pairing import chance_gates  # NumPy and SciPy are slow to import.

        outcomes += chance_gates.check(
            context, terms.pairing(dataset), paired, accept_unchecked=accept_unchecked, audit_size=audit_size
        )
    return outcomes


def is_paired(outcome: Outcome) -> TypeGuard[ChanceResult]:
    return not isinstance(outcome, GateResult | MeanResult)


def scored_metric(context: Context, dataset: str, gate: Gate, scorer: str | None) -> Metric | None:
    """What a gate needs answers to. A field needs none."""
    if gate.kind in PAIRED_KINDS:
        from tracejury.workflows.exploring.filtering import Table
        from tracejury.workflows.pairing import measures

        return measures.single(context, Table(context, dataset), gate.name, scorer).metric
    return None if gate.kind in mean_gates.KINDS else metric_of(context, dataset, gate, scorer)


def as_json(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    return {"passed": all(one.passed for one in outcomes), "checks": [one.as_json() for one in outcomes]}


def metric_of(context: Context, dataset: str, gate: Gate, scorer: str | None) -> Metric:
    if gate.kind not in KINDS:
        raise unknown("gate", gate.kind, (*KINDS, *PAIRED_KINDS), "")
    if not 0 <= gate.limit <= 1:
        raise TraceJuryError(f"The limit for “{gate.name}” must be a share, such as 0.05 or 5%.")
    name = refs_named(gate.name)[-1].name if gate.kind == "min_pass_rate" else gate.name
    if len((metric := metrics.find(context, dataset, name, scorer)).leading) > 1:
        raise TraceJuryError(f"A limit is on one option of a choice. Name it, as in {name}={metric.main}.")
    return metric


def _at_fixed_size(found: Rates, size: int | None, accept_unchecked: bool) -> Rates:
    """Looking again after every label would let a failing rate pass by luck, sooner or later."""
    metric = found.metric
    what = f"“{metric.ref.id}” in “{metric.dataset.name}”"
    problem = f"The rate of {what} is the scorer's, and unchecked. Audit it"
    if audited := found.accounting.audited_part:
        problem = f"The audit of {what} is of {quoted(audited)} only. "
        problem += "Check with that filter, audit all of these traces"
    if found.reading:
        size = min(size or found.reading.audit.planned, found.reading.audit.size)
        reading = found.reading.first(size)
        left = size - len(reading.draws) + reading.count(PENDING)
        if not left and reading.labels:
            return found.read_as(reading)
        problem = (
            f"The audit of {what} is read at {size:,} traces, and {left or size:,} lack a label. Finish it"
        )
        if not left and reading.inside == frozenset():
            problem = f"The audit of {what} drew no trace with {quoted(metric.where)}. Audit those traces"
    found = found.read_as(None)
    if not (found.basis == LABELS or accept_unchecked or metric.is_exact):
        raise TraceJuryError(f"{problem}, or pass --accept-unchecked.")
    return found


def _readings(
    context: Context, gate: Gate, found: Sequence[Rates], whole: Sequence[Rates], measure: str
) -> Iterator[GateResult]:
    """The figure that the gate goes by, and then each way in which labels may contradict it."""
    first = found[0]

    def outcome(sides: Sequence[Interval], *remarks: str) -> GateResult:
        is_sampled = all(side.basis == AUDIT and not side.revised for side in found)
        subtract = difference if is_sampled else widest_difference
        return GateResult(gate, first, measure, subtract(*sides) if sides[1:] else sides[0], remarks)

    limits = [_as_teachers(context, side, measure, _limits(side, measure)) for side in found]
    if first.basis == SCORER and first.overruled and first.overruled.traces:
        remark = (
            f"Traces where a label has taken the place of the scorer's answer: {first.overruled.traces:,}."
        )
        ours = _as_teachers(context, first, measure, figures.counted(first.overruled.breakdown).of(measure))
        if len(found) == 1:
            yield outcome([ours], remark)
        else:
            # Labels on this side alone must not excuse a change, nor must the baseline's make one up.
            other = found[1].overruled
            theirs = [limits[1], *([figures.counted(other.breakdown).of(measure)] if other else [])]
            yield outcome(limits)
            yield max((outcome([ours, side], remark) for side in theirs), key=lambda option: option.slack)
    else:
        yield outcome(limits)

    if first.basis == SCORER and (record := first.track_record) and record.state == "failing":
        yield outcome([Interval(None, 0, 1)] * len(found), "A failing scorer passes no gate. Audit the rate.")

    # The best that the labels still allow, whatever the other traces turn out to be.
    certain = [figures.counted(side.accounting.labels).of(measure) for side in found]
    _, low, high = widest_difference(*certain) if certain[1:] else certain[0]
    best = low if gate.kind in ("max_rate", "max_rise") else high
    proven = GateResult(gate, first, measure, Interval(best, best, best), ["Labels alone already show that."])
    if not proven.passed:
        yield proven

    # An audit that is under way cannot pass a gate, but it can show that the scorer is wrong.
    if len(found) == 1 and first.basis == SCORER and whole[0].basis == AUDIT:
        audited, said = whole[0].figures.of(measure), limits[0].estimate
        if audited.estimate is not None and said is not None and not audited.low <= said <= audited.high:
            remark = "The audit is not finished, but it already rules out the scorer's count."
            so_far = Interval(*[audited.estimate] * 3)
            if not (refuted := GateResult(gate, whole[0], measure, so_far, [remark])).passed:
                yield refuted


def _remarks(found: Rates) -> list[str]:
    """Why a gate may fail, or pass, for a reason other than the rate."""
    where, breakdown = f"In “{found.metric.dataset.name}”:", found.breakdown
    if found.basis == AUDIT or not breakdown.missing:
        return [f"{where} {note}" for note in found.notes if found.tools]
    parts = ", ".join(map(str, breakdown.left_out))
    remedy = (
        "Score them, as --score does."
        if breakdown.missing > breakdown.counts["declined"]
        else "Use a judge, or audit it."
    )
    remedy = "Label or settle them." if found.labels else remedy
    return [f"{where} {breakdown.missing:,} of {found.traces:,} traces have no answer ({parts}). {remedy}"]


def _as_teachers(context: Context, found: Rates, measure: str, limits: Interval) -> Interval:
    """A gate is on the scorer's count, of which a student's answers give only limits."""
    if found.basis != SCORER or not found.accounting.students:
        return limits
    metric = found.metric
    members = narrowing.part_of(context, metric).members if metric.where else None
    size = found.traces if measure in found.figures.shares else found.traces - found.counts[metric.unclear]
    return student_shares.widened(context.database.connection, metric, members, limits, size)


def _limits(found: Rates, measure: str) -> Interval:
    """A trace that was revised after the audit froze it could now be anything."""
    estimate, low, high = found.figures.of(measure)
    if found.basis == AUDIT and found.revised:
        unclear = 0 if measure in found.figures.shares else found.figures.shares[found.metric.unclear].high
        moved = found.revised / max(1, found.traces * (1 - unclear))
        low, high = max(0, low - moved), min(1, high + moved)
    return Interval(estimate, low, high)
