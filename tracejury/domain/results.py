"""What a scorer says to one question about one trace: an answer, or a failure with its cause."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tracejury.domain.questions import BEHAVIOR_OUTCOMES, NOT_APPLICABLE, Wording
from tracejury.domain.scopes import SCOPE_NAMES


@dataclass(frozen=True)
class Probabilities:
    """A behavior's answer. None is a probability that the scorer does not give.

    `stated` is the outcome named by a scorer that gave no probabilities at all.
    """

    present: float | None
    absent: float | None
    not_observable: float | None
    stated: str | None = None

    def __post_init__(self) -> None:
        known = self.known().values()
        if self.stated in BEHAVIOR_OUTCOMES and not known:
            return
        complete = len(known) == len(BEHAVIOR_OUTCOMES)
        # Services round their probabilities, hence the slack.
        if not known or not all(0 <= p <= 1 for p in known) or not 0.95 * complete <= sum(known) <= 1.05:
            raise ValueError(f"Not a distribution: {self}")

    def known(self) -> dict[str, float]:
        chances = {"present": self.present, "absent": self.absent, "not_observable": self.not_observable}
        return {outcome: p for outcome, p in chances.items() if p is not None}

    @property
    def verdict(self) -> str | None:
        """The likeliest outcome, unless one of unknown probability could be likelier."""
        if not (known := self.known()):
            return self.stated
        leader = max(reversed(known), key=known.__getitem__)
        unassigned = 1 - sum(known.values()) if len(known) < len(BEHAVIOR_OUTCOMES) else 0
        return leader if known[leader] > unassigned else None


@dataclass(frozen=True)
class Rating:
    """A dimension's answer on its rubric's scale. No score means not applicable, unless `blocked`.

    `blocked` is a service's verdict on the whole text, given in place of scores.
    """

    score: float | None
    confidence: float | None = None
    blocked: bool = False

    @property
    def verdict(self) -> str:
        if self.blocked:
            return "blocked"
        return NOT_APPLICABLE if self.score is None else str(int(self.score + 0.5))

    def is_unsure(self, confidence_limit: float) -> bool:
        return self.confidence is not None and self.confidence < confidence_limit


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str


Answer = Probabilities | Rating


class Evidence(NamedTuple):
    """A passage that drove a result: a message's position, and the characters of its text if known.

    Unless `found`, the passage shows nothing, and is only the nearest thing that was read.
    """

    message: int
    span: tuple[int, int] | None = None
    found: bool = True

    def plain(self) -> dict[str, Any]:
        start, end = self.span or (None, None)
        return {"message": self.message, "start": start, "end": end, "found": self.found}

    @classmethod
    def from_plain(cls, fields: Mapping[str, Any]) -> "Evidence":
        span = None if fields["start"] is None else (fields["start"], fields["end"])
        return cls(fields["message"], span, fields["found"])


@dataclass(frozen=True)
class Result:
    """`findings` explain the answer, in words. `response` is all that the scorer returned.

    A service's response is kept once, with its call, and `call_id` points to it.
    `features` are little-endian 16-bit floats from inside the model, for learning from labels.
    """

    value: Answer | Failure
    model: str
    findings: tuple[str, ...] = ()
    response: Mapping[str, Any] = field(default_factory=dict)
    call_id: int | None = None
    features: bytes = field(default=b"", repr=False)
    evidence: tuple[Evidence, ...] = ()

    def plain(self) -> dict[str, Any]:
        """Under the names of the exported columns."""
        value = self.value
        explained = {"findings": list(self.findings), "evidence": [one.plain() for one in self.evidence]}
        if isinstance(value, Failure):
            return {"status": "failed", "error": value.message, **explained}
        if isinstance(value, Probabilities):
            numbers = {f"p_{outcome}": value.known().get(outcome) for outcome in BEHAVIOR_OUTCOMES}
        else:
            numbers = {"score": value.score, "confidence": value.confidence}
        return {"status": "ok", "verdict": value.verdict, **numbers, **explained}

    def corrected(self, learned: Answer | None) -> "Result":
        """With the answer that learning gives, and the scorer's own among its findings."""
        if learned is None or isinstance(self.value, Failure):
            return self
        own = self.value
        said = f"{own.score:.1f}" if isinstance(own, Rating) else f"{own.present:.0%} present"
        note = f"Corrected from labels. The scorer itself said {said}."
        return replace(self, value=learned, findings=(*self.findings, note))


def nothing_to_judge(wording: Wording, model: str) -> Result:
    """Every scorer's result for a trace with no message in the question's scope."""
    answer = Rating(None) if wording.scale else Probabilities(0.0, 0.0, 1.0)
    return Result(answer, model, (f"The trace does not have {SCOPE_NAMES[wording.scope]} to judge.",))


@dataclass(frozen=True)
class ScorerStatus:
    """`state` is idle, downloading, loading, ready, unavailable or no_key."""

    state: str
    message: str
    progress: float | None = None
