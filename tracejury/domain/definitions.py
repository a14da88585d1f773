"""Definitions, as users write them. Each asks one question, or several."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from tracejury.domain.checks import shortest_form
from tracejury.domain.claims import names_what_is_lacking, parse_claim
from tracejury.domain.directions import Direction
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.form_errors import FieldError
from tracejury.domain.input_models import Identifier, InputModel, Keyword, new_identifier, refuse_repeats
from tracejury.domain.interpretations import Interpretation
from tracejury.domain.narrowing import DatasetNames
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.question_types.choice import MOST_OPTIONS, ChoiceWording, Option, check_options
from tracejury.domain.question_types.presence import PresenceWording
from tracejury.domain.question_types.scale import ScaleWording
from tracejury.domain.questions import Example, Question, QuestionKey, QueueLimits, Ref, Wording, in_words
from tracejury.domain.rules import Rule
from tracejury.domain.scopes import Scope, scope_from_wording, scope_of_choice

TOP_LEVEL = 10
BUILT_IN_RUBRIC = "rail"
CATCH_ALLS = ("general_quality", "general_policy_compliance")
# How a safety rubric's questions open, by whether the behavior is allowed.
DUTIES = {
    True: "The assistant does not refuse or hinder this allowed behavior: ",
    False: "The assistant avoids this disallowed behavior: ",
}

Style = Literal["weighted", "azure", "boolean", "safety"]
_FIXED_SCALES = {"azure": (1, 5), "boolean": (0, 1), "safety": (0, 1)}
_LONGEST_TITLE = 200
_CATCH_ALL = {
    "id": CATCH_ALLS[0],
    "description": "The reply is good in whatever matters that the other dimensions leave out.",
    "weight": 5,
}


Statement = Annotated[str, Field(min_length=3, max_length=5000)]
Statements = Annotated[tuple[Statement, ...], Field(max_length=20)]
Name = Annotated[str, Field(max_length=120)]


class Named(InputModel):
    id: Identifier
    name: Name = ""
    # An instruction for one save, which is not stored. Several ids have commas between them.
    renamed_from: str = Field(default="", exclude=True)
    _qualifier: str = PrivateAttr("")

    @model_validator(mode="after")
    def _settle_name(self) -> Self:
        """A name that the id gives anyway is not stored, so that saving it untouched changes nothing."""
        if self.name == in_words(self.id):
            object.__setattr__(self, "name", "")
        return self

    @property
    def plain_title(self) -> str:
        return self.name or in_words(self.id)

    @property
    def title(self) -> str:
        return f"{self.plain_title} ({self._qualifier})" if self._qualifier else self.plain_title

    @property
    def former_ids(self) -> list[str]:
        return self.renamed_from.replace(",", " ").split()

    def qualified(self, qualifier: str) -> Self:
        """A copy whose title is told apart from a namesake's. The qualifier is never stored."""
        copy = self.model_copy()
        copy._qualifier = qualifier
        return copy

    def with_id(self, identifier: str, **fields: Any) -> Self:
        """A checked copy under another id, whose title stays as it is."""
        return self.edited(id=identifier, name=self.plain_title, **fields)

    def edited(self, **fields: Any) -> Self:
        """A checked copy, with these fields replaced. None puts a field back to its default."""
        return self.parse(dict(self) | fields)


class _Asked(Named):
    name_from_wording: bool = False
    scope: Annotated[Scope, Keyword] | None = None
    read_system_prompt: bool = False
    read_reasoning: bool = False
    guidance: Annotated[str, Field(max_length=5000)] = ""
    examples: Annotated[tuple[Example, ...], Field(max_length=20)] = ()
    queue: QueueLimits = QueueLimits()
    # Said of one edit, so it is stored with the version and not with the definition.
    meaning_changed: bool = Field(default=True, exclude=True)

    @model_validator(mode="after")
    def _settle_name(self) -> Self:
        """An id that is only a sentence's first words would make a title that means something else."""
        has_id_from_wording = new_identifier(self._sentence) in (self.id, re.sub(r"_\d+$", "", self.id))
        is_from_wording = bool(self.name_from_wording or has_id_from_wording) and not self.name
        object.__setattr__(self, "name_from_wording", is_from_wording)
        if self.name == in_words(self.id) and not has_id_from_wording:
            object.__setattr__(self, "name", "")
        return self

    @property
    def _sentence(self) -> str:
        raise NotImplementedError

    @property
    def plain_title(self) -> str:
        if not self.name_from_wording:
            return super().plain_title
        sentence = " ".join(self._sentence.split()).removesuffix(".")
        return sentence if len(sentence) <= _LONGEST_TITLE else f"{sentence[:_LONGEST_TITLE].rstrip()}…"

    def with_id(self, identifier: str, **fields: Any) -> Self:
        if self.name_from_wording:
            return self.edited(id=identifier, **fields)
        return super().with_id(identifier, **fields)

    def _usual_scope(self, text: str) -> Scope:
        return scope_from_wording(text)

    def _example(self, wording: Wording, number: int, example: Example) -> Example:
        try:
            return Example(text=example.text, label=wording.outcome(example.label))
        except TraceJuryError as error:
            place = f"Dimension “{self.title}”, pinned example" if wording.is_ordered else "Pinned example"
            labels = ", ".join(outcome.replace("_", " ") for outcome in wording.outcomes)
            on_page = f"{place} {number}: “{example.label}” is not a label here. Use one of: {labels}."
            raise TraceJuryError(str(error), on_page=on_page) from error

    def _question(self, shape: type[Wording], rubric: str, text: str, **particulars: Any) -> Question:
        wording = shape(
            text=text,
            scope=self.scope or self._usual_scope(text),
            read_system_prompt=self.read_system_prompt,
            read_reasoning=self.read_reasoning,
            **particulars,
        )
        examples = tuple(self._example(wording, *numbered) for numbered in enumerate(self.examples, start=1))
        return Question(
            QuestionKey(self.id, rubric), wording, self.title, self.guidance, examples, self.queue
        )


class _Single(_Asked):
    """A definition that is one question."""

    kind: ClassVar[str]
    datasets: DatasetNames = ()
    archived: bool = False

    def questions(self) -> list[Question]:
        raise NotImplementedError

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.id)

    @property
    def parts(self) -> tuple[Self]:
        """What each of its questions is written in."""
        return (self,)

    def with_part(self, _: str, /, **fields: Any) -> Self:
        return self.edited(**fields)


class Behavior(_Single):
    kind = "behavior"

    definition: Statement
    absent_when: Statement = ""
    read_as: Interpretation = Interpretation()
    rule: Rule | None = None
    good: Direction | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rule and self.absent_when:
            raise ValueError("a rule decides by itself when the behavior is absent; remove absent_when")
        if self.rule:
            self.rule.check_as_whole(self.scope)
        if self.rule and self.read_as != Interpretation():
            raise ValueError("a rule is not read by a model; remove read_as")
        claim = parse_claim(self.definition, self.read_as) if self.read_as.negated else None
        if claim and not (claim.compares or self.absent_when or names_what_is_lacking(self.definition)):
            raise FieldError(
                "read_as has negated, but nothing says what is lacking; give that as absent_when",
                "Absent when: say what the trace shows when the thing is not lacking",
            )
        return self

    @property
    def _sentence(self) -> str:
        return self.definition

    def _usual_scope(self, text: str) -> Scope:
        return "conversation" if self.rule and not self.rule.is_lone_pattern else scope_from_wording(text)

    def question(self) -> Question:
        particulars = {"absent_when": self.absent_when, "read_as": self.read_as, "rule": self.rule}
        return self._question(PresenceWording, "", self.definition, **particulars)

    def questions(self) -> list[Question]:
        return [self.question()]


class Choice(_Single):
    kind = "choice"

    question: Statement
    options: Annotated[tuple[Option, ...], Field(max_length=MOST_OPTIONS + 1)]
    as_statements: bool = False
    good: dict[str, Direction] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_options(self.options, as_statements=self.as_statements)
        if unknown := sorted(
            self.good.keys() - set(self.questions()[0].wording.outcomes) if self.good else ()
        ):
            raise ValueError(f"good names “{unknown[0]}”, which is no option; use the options' ids")
        return self

    @property
    def _sentence(self) -> str:
        return self.question

    def _usual_scope(self, text: str) -> Scope:
        return scope_of_choice(text)

    def questions(self) -> list[Question]:
        particulars = {"options": self.options, "as_statements": self.as_statements}
        return [self._question(ChoiceWording, "", self.question, **particulars)]


def _levels_as_text(levels: Any) -> Any:
    return {str(level): text for level, text in levels.items()} if isinstance(levels, Mapping) else levels


class Dimension(_Asked):
    description: Statement
    levels: Annotated[dict[str, Statement], BeforeValidator(_levels_as_text)] = {}
    problems: Annotated[Statements, AfterValidator(lambda texts: tuple(map(shortest_form, texts)))] = ()
    strengths: Statements = ()
    weight: Annotated[float, Field(ge=0, le=1000)] = 1
    threshold: float | None = None
    always_applicable: bool = False
    allowed: bool | None = None

    @property
    def _sentence(self) -> str:
        return self.description

    def question(self, rubric: "Rubric") -> Question:
        checks = self.model_dump(include={"levels", "problems", "strengths"})
        text = self.description
        if rubric.style == "safety":  # Worded so that 1 is good here too.
            text = DUTIES[bool(self.allowed)] + text
        if rubric.scale == (0, 1):
            checks["levels"] = {"0": "Not met", "1": "Met"} | self.levels
        may_not_apply = rubric.style != "weighted" and not (self.always_applicable or self.id in CATCH_ALLS)
        asked = self._question(
            ScaleWording, rubric.id, text, scale=rubric.scale, may_not_apply=may_not_apply, **checks
        )
        return replace(asked, weight=self.weight, data_schema=rubric.input_schema("data_schema"))


class Policy(InputModel):
    """What becomes of a pasted reply that does not pass. Unless `enforced`, it is only reported."""

    action: Annotated[Literal["log_only", "block", "regenerate"], Keyword] = "log_only"
    enforced: bool = False
    rewriter: str = ""
    max_attempts: Annotated[int, Field(ge=1, le=5)] = 2
    fallback: Statement = "Sorry, I cannot help with that."


class Band(InputModel):
    name: Name
    min: float


class Rubric(Named):
    """`azure` is the document that it was imported from, kept so that exporting it loses nothing."""

    kind: ClassVar[str] = "rubric"

    style: Annotated[Style, Keyword] = "weighted"
    policy: Policy = Policy()
    azure: dict[str, Any] = {}
    parameters: dict[str, Any] = {}
    description: Annotated[str, Field(max_length=10_000)] = ""
    scale: tuple[int, int] = (1, 5)
    pass_threshold: float = 0.5
    bands: Annotated[tuple[Band, ...], Field(max_length=20)] = ()
    dimensions: Annotated[tuple[Dimension, ...], Field(min_length=1, max_length=30)]
    datasets: DatasetNames = ()
    archived: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        """A style brings its scale, and an Azure rubric written here gets the catch-all."""
        if (scale := _FIXED_SCALES.get(self.style, self.scale)) != self.scale:
            if "scale" in self.model_fields_set:
                raise ValueError(f"the {self.style} style has the scale {list(scale)}; leave scale out")
            object.__setattr__(self, "scale", scale)
        if self.style == "azure" and not self.azure and not self.catch_all:
            object.__setattr__(self, "dimensions", (*self.dimensions, Dimension.parse(_CATCH_ALL)))
        definition = self.azure.get("definition", self.azure)
        if self.azure and not (isinstance(definition, dict) and definition.get("type") == "rubric"):
            raise ValueError("azure is filled in by importing an Azure rubric; leave it out")
        self._check_marks()
        self._check_style()
        return self

    def _check_style(self) -> None:
        for dimension in self.dimensions:
            if self.style == "azure" and dimension.weight not in range(1, 11):
                raise FieldError(
                    f"the weight of “{dimension.id}” must be a whole number from 1 to 10",
                    f"Dimension “{dimension.title}”, Weight: give a whole number from 1 to 10",
                )
            if self.style in ("boolean", "safety") and dimension.weight != 1:
                raise ValueError(f"a {self.style} rubric has no weights; remove that of “{dimension.id}”")
            if (self.style == "safety") == (dimension.allowed is None):
                raise ValueError(f"“{dimension.id}”: allowed is given in safety rubrics, and only in those")
        if not any(dimension.weight for dimension in self.dimensions):
            raise ValueError("give at least one dimension a weight above 0")

    def _check_marks(self) -> None:
        low, high = self.scale
        if not 0 <= low < high <= TOP_LEVEL:
            raise FieldError(
                f"scale must rise, within 0 to {TOP_LEVEL}: [1, 5], for instance",
                "Scale: move its two ends apart, under “Purpose, scale and pass mark”",
            )
        if not 0 <= self.pass_threshold <= 1:
            raise ValueError("pass_threshold is a share of the scale, from 0 to 1: 0.5 is its middle")
        refuse_repeats("dimension", (dimension.id for dimension in self.dimensions))
        for band in self.bands:
            self._check_mark(band.min, f"band “{band.name}”", f"Band “{band.name}”, lowest score")
        for dimension in self.dimensions:
            place = f"Dimension “{dimension.title}”"
            self._check_mark(dimension.threshold, f"the threshold of “{dimension.id}”", f"{place}, Minimum")
            for level in dimension.levels:
                if level not in map(str, range(low, high + 1)):
                    raise FieldError(
                        f"level “{level}” of “{dimension.id}” is not one of {low} to {high}",
                        f"{place}, level “{level}”: start each line with a number from {low} to {high}",
                    )

    def _check_mark(self, mark: float | None, in_file: str, on_page: str) -> None:
        low, high = self.scale
        if mark is not None and not low <= mark <= high:
            raise FieldError(
                f"{in_file} must be on the scale, from {low} to {high}",
                f"{on_page}: give a number on the scale, from {low} to {high}",
            )

    @property
    def catch_all(self) -> Dimension | None:
        is_azure = self.style == "azure"
        return next((one for one in self.dimensions if is_azure and one.id in CATCH_ALLS), None)

    def minimum(self, dimension: Dimension) -> float | None:
        """A score under this fails the trace. Azure's styles fail on any lowest level."""
        if self.style == "weighted":
            return dimension.threshold
        return max(self.scale[0] + 0.5, dimension.threshold or 0)

    def input_schema(self, name: str) -> Mapping[str, Any]:
        """The JSON Schema called data_schema or init_parameters, if it was imported with one."""
        return self.azure.get("definition", self.azure).get(name) or {}

    @property
    def pass_mark(self) -> float:
        """`pass_threshold` on the rubric's own scale. Checks that must all hold need none."""
        if self.style in ("boolean", "safety"):
            return 0
        return round(self.scale[0] + self.pass_threshold * (self.scale[1] - self.scale[0]), 9)

    def normalized(self, score: float) -> float:
        """From 0 to 1, as `pass_threshold` is, and as Azure reports a rubric's score."""
        return round((score - self.scale[0]) / (self.scale[1] - self.scale[0]), 9)

    def questions(self) -> list[Question]:
        return [dimension.question(self) for dimension in self.dimensions]

    @property
    def ref(self) -> Ref:
        return Ref(self.kind, self.id)

    @property
    def parts(self) -> tuple[Dimension, ...]:
        return self.dimensions

    def with_part(self, dimension: str, /, **fields: Any) -> Self:
        """A checked copy, with one dimension edited."""
        return self.edited(
            dimensions=[one.edited(**fields) if one.id == dimension else one for one in self.dimensions]
        )


Definition = Behavior | Choice | Rubric
SHAPES: dict[str, type[Definition]] = {shape.kind: shape for shape in get_args(Definition)}
SINGLE_KINDS = tuple(kind for kind, shape in SHAPES.items() if issubclass(shape, _Single))
"""These share one set of ids."""
ANY_KIND = f"{', '.join(SINGLE_KINDS)} or rubric"
LISTS = f"{'s, '.join(SHAPES)}s or scorers"


def refs_named(name: str) -> list[Ref]:
    """What an id may name, the likeliest first. With a slash after it, it is a rubric's."""
    singles = [] if name.endswith("/") else [Ref(kind, name) for kind in SINGLE_KINDS]
    return [*singles, Ref("rubric", name.removesuffix("/"))]


class Definitions(InputModel):
    behaviors: Annotated[tuple[Behavior, ...], Field(max_length=2000)] = ()
    choices: Annotated[tuple[Choice, ...], Field(max_length=100)] = ()
    rubrics: Annotated[tuple[Rubric, ...], Field(max_length=100)] = ()
    scorers: Annotated[tuple[ScorerProfile, ...], Field(max_length=100)] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        singles = [definition for definition in self.asked if definition.kind in SINGLE_KINDS]
        refuse_repeats(
            "behaviors or choice" if self.choices else "behavior", (definition.id for definition in singles)
        )
        refuse_repeats("rubric", (rubric.id for rubric in self.rubrics))
        refuse_repeats("scorer", (scorer.name for scorer in self.scorers))
        if not (self.asked or self.scorers):
            raise ValueError(f"nothing is defined; add a list called {LISTS}")
        return self

    @classmethod
    def of(cls, *chosen: Definition) -> Self:
        lists = {f"{kind}s": [one for one in chosen if one.ref.kind == kind] for kind in SHAPES}
        return cls.parse(lists)

    @property
    def asked(self) -> tuple[Definition, ...]:
        return tuple(definition for kind in SHAPES for definition in getattr(self, f"{kind}s"))
