"""What Explain returns, and how it is put into words."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.rounding import in_percent

OPENING, NONE = "(opening)", "(none)"
"""In place of a task's field: traces that open with the same words are one task, or each is its own."""
CAVEAT = "These are associations. Read some of the traces before you take one for a cause."

# The kinds whose filters rest only on a trace itself, as a rule's must.
_RULE_KINDS = frozenset({"tool", "error", "repeat", "order", "size", "field"})
_MANY_TASKS = 100


class Share(NamedTuple):
    """`met` of `traces` meet the explained filter. `met_where` lists the first, and `where` the second."""

    met: int
    traces: int
    met_where: str
    where: str

    @property
    def rate(self) -> float:
        return self.met / self.traces if self.traces else 0

    @property
    def percent(self) -> str:
        return in_percent(self.rate, digits=0)


class Finding(NamedTuple):
    """`phrase` completes "traces that". The `similar` ones add nothing to it."""

    kind: str
    where: str
    phrase: str
    inside: Share
    outside: Share
    p_value: float
    q_value: float
    similar: Sequence["Finding"] = ()

    @property
    def name(self) -> str:
        statement = as_statement(self.phrase)
        return statement[0].upper() + statement[1:]

    @property
    def can_be_rule(self) -> bool:
        return self.kind in _RULE_KINDS

    def in_words(self, explained: str, outcome: str = "") -> str:
        return (
            f"{self.inside.percent} of traces that {self.phrase} {outcome or f'meet {explained}'}, "
            f"against {self.outside.percent} of the others."
        )

    def as_json(self, explained: str, outcome: str = "") -> dict[str, Any]:
        return {
            "name": self.name,
            "where": self.where,
            "inside": self.inside.rate,
            "outside": self.outside.rate,
            "kind": self.kind,
            "sentence": self.in_words(explained, outcome),
            "inside_counts": self.inside._asdict(),
            "outside_counts": self.outside._asdict(),
            "p_value": self.p_value,
            "q_value": self.q_value,
            "similar": [other.as_json(explained, outcome) for other in self.similar],
        }


class Explanation(NamedTuple):
    """`unknown` traces may or may not meet `where`, and are in no figure. `hints` could well be chance.

    `outcome` can say in words what it is to meet the filter, such as "are in a case that got worse".
    """

    where: str
    within: str
    overall: Share
    unknown: int
    task_field: str
    tasks: int
    findings: Sequence[Finding] = ()
    hints: Sequence[Finding] = ()
    tested: int = 0
    restated: Sequence[str] = ()
    searched: int = 0
    untested_fields: int = 0
    has_topics: bool = True
    outcome: str = ""

    @property
    def verdict(self) -> str:
        met, traces = self.overall[:2]
        if count := len(self.findings):
            return f"{count} thing{'s set' if count > 1 else ' sets'} them apart."
        if self.searched:
            few = f", with only {self.tasks} tasks to go by" * (self.tasks < min(traces, _MANY_TASKS))
            return f"Nothing sets them apart by more than chance could{few}."
        if 2 * met <= traces:
            return "That is too few to explain. Widen the filter."
        advice = "To compare them with the traces that lack the field, use has: and its name."
        return f"That leaves too few to compare them with. {advice if self.unknown else 'Narrow the filter.'}"

    @property
    def trials_in_words(self) -> str:
        """Empty if no task was tried twice."""
        if not self.searched or self.tasks >= self.overall.traces:
            return ""
        alike = "opening" if self.task_field == OPENING else self.task_field
        return (
            f"Traces with the same {alike} are taken as trials of one task. "
            f"The evidence is that of {self.tasks:,} tasks."
        )

    @property
    def remarks(self) -> list[str]:
        """What was allowed for, and what was left out."""
        found = []
        if self.unknown:
            found.append(
                f"Left out, because it is not known whether they meet the filter: {self.unknown:,} "
                f"trace{'s' * (self.unknown != 1)}."
            )
        if self.trials_in_words:
            found.append(self.trials_in_words)
        if self.restated:
            found.append(f"Left out, because they only say the filter again: {', '.join(self.restated)}.")
        if 0 < self.searched < self.overall.traces:
            found.append(f"A sample of {self.searched:,} traces was searched. The figures count them all.")
        if self.untested_fields:
            found.append(f"The {self.untested_fields:,} rarest fields were not tested.")
        if not self.has_topics:
            found.append("Topics are tested too, once they have been found.")
        return found

    def numbered(self, number: int, *, hints: bool = False) -> Finding:
        """From 1, with any hints after the findings."""
        listed = [*self.findings, *(self.hints if hints else ())]
        if not 1 <= number <= len(listed):
            raise TraceJuryError(f"There is no finding {number}. This filter has {len(listed)}.")
        return listed[number - 1]

    def as_json(self, *, hints: bool = False) -> dict[str, Any]:
        found = {
            "where": self.where,
            "within": self.within,
            "traces": self.overall.traces,
            "matching": self.overall.met,
            "unknown": self.unknown,
            "task_field": None if self.task_field == NONE else self.task_field,
            "tasks": self.tasks,
            "tested": self.tested,
            "restated": list(self.restated),
            "remarks": self.remarks,
            "findings": [finding.as_json(self.where, self.outcome) for finding in self.findings],
        }
        return found | (
            {"hints": [hint.as_json(self.where, self.outcome) for hint in self.hints]} if hints else {}
        )


def as_statement(phrase: str) -> str:
    """Of one trace: "calls find", from "call find"."""
    verb, _, rest = phrase.partition(" ")
    return f"{ {'have': 'has', 'are': 'is'}.get(verb, verb + 's') } {rest}"
