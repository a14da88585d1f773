"""What a fast run promises about its student, and what it has shown."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.results import Answer

State = Literal["learning", "checking", "kept", "not_shown"]


@dataclass(frozen=True)
class Promise:
    """Precision and recall of at least `target` against the teacher, with that `confidence`."""

    target: float = 0.9
    confidence: float = 0.95

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0.5 <= value < 1:
                raise TraceJuryError(f"A promise's {name} must be at least 0.5 and under 1, not {value:g}.")


class Guess(NamedTuple):
    """A student's answer, and the position of the message that weighed most in it."""

    answer: Answer
    message: int


@dataclass(frozen=True)
class Bound:
    """Lower limits for one outcome, or for one end of a scale."""

    name: str
    precision: float
    recall: float


@dataclass(frozen=True)
class Shown:
    """The limits hold together, and are of all answers: the teacher's own and the student's."""

    state: State
    promise: Promise
    traces: int
    asked: int
    calls_to_finish: int
    bounds: tuple[Bound, ...] = ()
    agreement: float = 0.0
    unchecked: tuple[str, ...] = ()
    """Outcomes that are too rare for limits of their own."""
    may_clear: bool = True
    unanswered: int = 0

    @property
    def is_kept(self) -> bool:
        return self.state == "kept"

    @property
    def sentence(self) -> str:
        if self.state == "learning":
            return f"The student is learning from {self.asked:,} of the teacher's answers."
        if self.state == "checking":
            return "The student is being checked against the teacher on random traces."
        target, confidence = (f"{100 * share:g}%" for share in (self.promise.target, self.promise.confidence))
        if self.is_kept:
            names = ", ".join(bound.name for bound in self.bounds)
            held = f"Precision and recall ({names}) are" if names else "Agreement is"
            rare = f" Too rare to check separately: {_listed(self.unchecked)}." if self.unchecked else ""
            return f"{held} at least {target} against the teacher, with {confidence} confidence.{rare}"
        finishing = f"Finishing takes about {self.calls_to_finish:,} more of the teacher's answers."
        if not self.may_clear:
            return f"The teacher declines some traces, so the student clears none. {finishing}"
        short = [
            f"{measure} of at least {_percent(limit)} for {bound.name}"
            for bound in self.bounds
            for measure, limit in (("precision", bound.precision), ("recall", bound.recall))
            if limit < self.promise.target
        ]
        found = _listed(tuple(short)) or f"agreement of at least {_percent(self.agreement)}"
        return f"The promise of {target} was not shown, only {found}. {finishing}"

    def plain(self) -> dict[str, Any]:
        lists = {"bounds": [asdict(bound) for bound in self.bounds], "unchecked": list(self.unchecked)}
        return asdict(self) | lists

    @classmethod
    def from_plain(cls, fields: Mapping[str, Any]) -> "Shown":
        parts: dict[str, Any] = {
            "promise": Promise(**fields["promise"]),
            "bounds": tuple(Bound(**bound) for bound in fields["bounds"]),
            "unchecked": tuple(fields["unchecked"]),
        }
        return cls(**{**fields, **parts})


def usual_calls(traces: int) -> int:
    """A rough number of the teacher's answers that one question takes, for before anything is known."""
    return min(traces, 1000 + round(8 * math.sqrt(traces)))


def _percent(limit: float) -> str:
    """Rounded down, so that it claims no more than was shown."""
    return f"{math.floor(100 * limit)}%"


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if names[4:] else "")
