"""One-off System One questions, which are charted and never stored as results."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tracejury.domain.written import Keyword, Written, refuse_repeats


class FreeQuestion(Written):
    """`options` are a choice's options, or a score's levels from the lowest up."""

    type: Annotated[Literal["noul", "choice", "score"], Keyword]
    text: Annotated[str, Field(min_length=3, max_length=2000)]
    options: tuple[Annotated[str, Field(min_length=1, max_length=500)], ...] = ()

    @classmethod
    def from_line(cls, line: str) -> Self:
        """From "choice: Which team? | billing | technical"."""
        kind, _, rest = line.partition(":")
        text, *options = rest.split("|")
        return cls.parse({"type": kind, "text": text, "options": options})

    @model_validator(mode="after")
    def _check(self) -> Self:
        fewest, most = {"noul": (0, 0), "choice": (2, 255), "score": (2, 10)}[self.type]
        if not fewest <= len(self.options) <= most:
            raise ValueError(
                f"a {self.type} question takes {f'{fewest} to {most}' if most else 'no'} options"
            )
        refuse_repeats("option", self.options)
        return self


@dataclass(frozen=True)
class FreeAnswer:
    """`shares` is empty if the service gave no probabilities. `score` counts levels from 0."""

    shares: dict[str, float] = field(default_factory=dict)
    choice: str | None = None
    score: float | None = None
    confidence: float | None = None
    error: str | None = None
