"""What a scorer says to one question about one trace: an answer, or why there is none."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

Origin = Literal["rule", "student", "model", "judge", "imported"]
STUDENT: Origin = "student"
BY_STUDENT = "A student gave this: a small model that was taught to copy the scorer."
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Answer:
    """The one form of every type's answers. The question's type makes and reads them.

    `verdict` is None if the scorer cannot tell which outcome is likeliest. `probabilities` has those that
    it gave, by outcome. `score` ranks traces: it is a place on a scale, or the chance of present.
    """

    status: ClassVar[str] = "ok"

    verdict: str | None
    probabilities: Mapping[str, float] = field(default_factory=dict)
    score: float | None = None
    confidence: float | None = None

    def is_unsure(self, confidence_limit: float) -> bool:
        return self.confidence is not None and self.confidence < confidence_limit


@dataclass(frozen=True)
class Failure:
    """No answer. It is in no rate, and the next run asks again."""

    status: ClassVar[str] = "failed"

    kind: str
    message: str


@dataclass(frozen=True)
class Declined(Failure):
    """The scorer cannot tell, and would say so again. It is in no rate either, and goes to a person."""

    status: ClassVar[str] = "declined"


class Doubt(NamedTuple):
    """Why a result needs a person. A higher priority comes sooner."""

    reason: str
    priority: float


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
    A judge's `reason` is also its first finding, and `briefing` is that of the question as it was shown.
    """

    value: Answer | Failure
    model: str
    findings: tuple[str, ...] = ()
    response: Mapping[str, Any] = field(default_factory=dict)
    call_id: int | None = None
    features: bytes = field(default=b"", repr=False)
    evidence: tuple[Evidence, ...] = ()
    origin: Origin = "model"
    reason: str = ""
    briefing: str = ""


@dataclass(frozen=True)
class ScorerStatus:
    """`state` is idle, downloading, loading, ready, unavailable or no_key."""

    state: str
    message: str
    progress: float | None = None
