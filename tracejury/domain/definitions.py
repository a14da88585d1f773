"""Behaviors, rubrics and scorer profiles, as users write them."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from itertools import count
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tracejury.domain.errors import TraceJuryError, explain
from tracejury.domain.questions import Example, Question, QuestionKey, QueueLimits, Wording, in_words
from tracejury.domain.scopes import Scope, scope_from_wording

DEFAULT_SCORER = "local"
TOP_LEVEL = 10


def new_identifier(name: str, taken: Container[str] = ()) -> str:
    """An id made from the first words of a name or a sentence, numbered if it is taken."""
    stem = "_".join(re.findall(r"[^\W_]+", name.lower())[:6])[:58] or "untitled"
    numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(identifier for identifier in numbered if identifier not in taken)


def _check_identifier(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", text):
        raise ValueError("use 1 to 64 letters, digits, dots, dashes or underscores, and no spaces")
    return text


def _fold(value: Any) -> Any:
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


def _refuse_repeats(kind: str, identifiers: Iterable[str]) -> None:
    for identifier, times in Counter(identifiers).items():
        if times > 1:
            raise ValueError(f"{times} {kind}s are called “{identifier}”; give each its own id")


Identifier = Annotated[str, AfterValidator(_check_identifier)]
Statement = Annotated[str, Field(min_length=3, max_length=1000)]
Statements = Annotated[tuple[Statement, ...], Field(max_length=20)]
Name = Annotated[str, Field(max_length=120)]


class Written(BaseModel):
    """A shape typed by people: field names in any case, and empty fields as good as missing."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, fields: Any) -> Any:
        if not isinstance(fields, Mapping):
            return fields
        _refuse_repeats("field", map(_fold, fields))
        return {_fold(key): value for key, value in fields.items() if value is not None and value != ""}

    @classmethod
    def parse(cls, fields: Any) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise TraceJuryError(explain(error)) from error


class Named(Written):
    id: Identifier
    name: Name = ""

    @field_validator("name")
    @classmethod
    def _drop_default_name(cls, name: str, known: ValidationInfo) -> str:
        """Forms fill it in, and saving one untouched should change nothing."""
        return "" if name == in_words(known.data.get("id", "")) else name

    @property
    def title(self) -> str:
        return self.name or in_words(self.id)


class _Asked(Named):
    scope: Annotated[Scope, BeforeValidator(_fold)] | None = None
    read_system_prompt: bool = False
    read_reasoning: bool = False
    guidance: Annotated[str, Field(max_length=5000)] = ""
    examples: Annotated[tuple[Example, ...], Field(max_length=20)] = ()
    queue: QueueLimits = QueueLimits()
    # Said of one edit, so it is stored with the version and not with the definition.
    meaning_changed: bool = Field(default=True, exclude=True)

    def _question(self, rubric: str, text: str, **particulars: Any) -> Question:
        wording = Wording(
            text=text,
            scope=self.scope or scope_from_wording(text),
            read_system_prompt=self.read_system_prompt,
            read_reasoning=self.read_reasoning,
            **particulars,
        )
        examples = tuple(Example(text=one.text, label=wording.outcome(one.label)) for one in self.examples)
        return Question(
            QuestionKey(self.id, rubric), wording, self.title, self.guidance, examples, self.queue
        )


class Behavior(_Asked):
    definition: Statement
    absent_when: Statement = ""

    def question(self) -> Question:
        return self._question("", self.definition, absent_when=self.absent_when)


def _levels_as_text(levels: Any) -> Any:
    return {str(level): text for level, text in levels.items()} if isinstance(levels, Mapping) else levels


class Dimension(_Asked):
    description: Statement
    levels: Annotated[dict[str, Statement], BeforeValidator(_levels_as_text)] = {}
    problems: Statements = ()
    strengths: Statements = ()
    weight: Annotated[float, Field(gt=0, le=1000)] = 1
    threshold: float | None = None

    def question(self, rubric: "Rubric") -> Question:
        checks = self.model_dump(include={"levels", "problems", "strengths"})
        return self._question(rubric.id, self.description, scale=rubric.scale, **checks)


class Band(Written):
    name: Name
    min: float


class Rubric(Named):
    description: Annotated[str, Field(max_length=1000)] = ""
    scale: tuple[int, int] = (1, 5)
    pass_threshold: float = 0.5
    bands: Annotated[tuple[Band, ...], Field(max_length=20)] = ()
    dimensions: Annotated[tuple[Dimension, ...], Field(min_length=1, max_length=30)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.scale
        if not 0 <= low < high <= TOP_LEVEL:
            raise ValueError(f"scale must rise, within 0 to {TOP_LEVEL}: [1, 5], for instance")
        if not 0 <= self.pass_threshold <= 1:
            raise ValueError("pass_threshold is a share of the scale, from 0 to 1: 0.5 is its middle")
        _refuse_repeats("dimension", (dimension.id for dimension in self.dimensions))
        marks = {f"band “{band.name}”": band.min for band in self.bands}
        for dimension in self.dimensions:
            if dimension.threshold is not None:
                marks[f"the threshold of “{dimension.id}”"] = dimension.threshold
            for level in dimension.levels:
                if level not in map(str, range(low, high + 1)):
                    raise ValueError(f"level “{level}” of “{dimension.id}” is not one of {low} to {high}")
        for what, mark in marks.items():
            if not low <= mark <= high:
                raise ValueError(f"{what} must be on the scale, from {low} to {high}")
        return self

    @property
    def pass_mark(self) -> float:
        """`pass_threshold` on the rubric's own scale."""
        return round(self.scale[0] + self.pass_threshold * (self.scale[1] - self.scale[0]), 9)

    def questions(self) -> list[Question]:
        return [dimension.question(self) for dimension in self.dimensions]


class ScorerProfile(Written):
    """An empty `model` is the kind's default. `folder` holds a copy of the model's files."""

    name: Identifier
    kind: Annotated[Literal["local"], BeforeValidator(_fold)] = "local"
    model: str = ""
    revision: str = ""
    folder: str = ""


class Definitions(Written):
    behaviors: Annotated[tuple[Behavior, ...], Field(max_length=500)] = ()
    rubrics: Annotated[tuple[Rubric, ...], Field(max_length=100)] = ()
    scorers: Annotated[tuple[ScorerProfile, ...], Field(max_length=100)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        _refuse_repeats("behavior", (behavior.id for behavior in self.behaviors))
        _refuse_repeats("rubric", (rubric.id for rubric in self.rubrics))
        _refuse_repeats("scorer", (scorer.name for scorer in self.scorers))
        if not (self.behaviors or self.rubrics or self.scorers):
            raise ValueError("nothing is defined; add a list called behaviors, rubrics or scorers")
        return self
