"""A question: what a behavior and a rubric dimension have in common for scoring and labeling."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.hashing import canonical_json, content_hash
from tracejury.domain.rules import Rule
from tracejury.domain.scopes import Scope, judged_indexes
from tracejury.domain.traces import Trace

PRESENT, ABSENT, NOT_OBSERVABLE, NOT_APPLICABLE = "present", "absent", "not_observable", "not_applicable"
BEHAVIOR_OUTCOMES = (PRESENT, ABSENT, NOT_OBSERVABLE)

Probability = Annotated[float, Field(ge=0, le=1)]


def in_words(identifier: str) -> str:
    return identifier.replace("_", " ").capitalize()


class QuestionKey(NamedTuple):
    """A behavior's id, or a dimension's id and its rubric's."""

    id: str
    rubric: str = ""

    def __str__(self) -> str:
        return f"{self.rubric}/{self.id}" if self.rubric else self.id

    @classmethod
    def parse(cls, text: str) -> "QuestionKey":
        rubric, _, identifier = text.rpartition("/")
        return cls(identifier, rubric)

    @property
    def dimension(self) -> str:
        """Empty for a behavior."""
        return self.id if self.rubric else ""

    def columns(self) -> dict[str, str | None]:
        """How exported rows name the question."""
        if self.rubric:
            return {"behavior": None, "rubric": self.rubric, "dimension": self.id}
        return {"behavior": self.id, "rubric": None, "dimension": None}


class Wording(BaseModel):
    """Everything that a scorer sees of a question, and so everything that makes a version."""

    model_config = ConfigDict(frozen=True)

    text: str
    scope: Scope
    absent_when: str = ""
    scale: tuple[int, int] | None = None
    levels: dict[str, str] = {}
    problems: tuple[str, ...] = ()
    strengths: tuple[str, ...] = ()
    read_system_prompt: bool = False
    read_reasoning: bool = False
    may_not_apply: bool = False
    rule: Rule | None = None

    def stored(self) -> str:
        """Defaults are left out, so that adding a field keeps existing version hashes."""
        return canonical_json(self.model_dump(exclude_defaults=True))

    @cached_property
    def version(self) -> str:
        return content_hash(self.stored())

    @property
    def outcomes(self) -> tuple[str, ...]:
        if self.scale is None:
            return BEHAVIOR_OUTCOMES
        return (*(str(level) for level in range(self.scale[0], self.scale[1] + 1)), NOT_APPLICABLE)

    def outcome(self, spelling: str) -> str:
        """Return the outcome that "Not observable" or "4.0" means, or refuse it."""
        outcome = "_".join(spelling.lower().replace("-", " ").split()).removesuffix(".0")
        if outcome == "n/a" and self.scale:
            return NOT_APPLICABLE
        if outcome not in self.outcomes or spelling.lstrip().startswith("-"):
            raise TraceJuryError(f"“{spelling}” is not a label here. Use one of: {', '.join(self.outcomes)}.")
        return outcome

    def judged(self, trace: Trace) -> list[int]:
        return judged_indexes(trace.messages, self.scope, system_prompt=self.read_system_prompt)


class QueueLimits(BaseModel):
    """When a result needs a person."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    not_observable: Probability = 0.4
    certainty: Probability = 0.7
    confidence: Probability = 0.5


class Example(BaseModel):
    """A pinned example, shown to reviewers only."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    text: Annotated[str, Field(min_length=1, max_length=2000)]
    label: str


@dataclass(frozen=True)
class Question:
    """The wording, and around it what can be edited without rescoring."""

    key: QuestionKey
    wording: Wording
    name: str
    guidance: str = ""
    examples: tuple[Example, ...] = ()
    limits: QueueLimits = QueueLimits()  # noqa: RUF009  It is frozen.
    weight: float = 1
    data_schema: Mapping[str, Any] = field(default_factory=dict)
