"""Exact rules, as users write them. `scorers/exact/` applies them."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from tracejury.domain import filters
from tracejury.domain.arguments import leaves
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.fields import LONGEST_VALUE, OWN_PREFIX
from tracejury.domain.form_errors import FieldError
from tracejury.domain.input_models import InputModel, Keyword
from tracejury.domain.rule_words import ANY_TOOL as ANY_TOOL
from tracejury.domain.rule_words import sentence
from tracejury.domain.scopes import Scope
from tracejury.domain.searches import words_of

KINDS = {
    "tool_called": "A tool was called",
    "tool_failed": "A tool failed",
    "call_repeated": "A call was repeated",
    "text_matches": "Text matches a pattern",
    "where": "The trace meets a filter",
    "in_order": "Calls or messages came in an order",
    "steps_over": "There were too many steps",
    "calls_match": "The calls match the expected ones",
    "all": "All of several rules hold",
    "any": "Any of several rules holds",
    "not": "A rule does not hold",
}
STEP_KINDS = ("tool_called", "tool_failed", "text_matches")
"""Those that happen at one place in a trace."""
ARGUMENT_MODES = ("exact", "ignore", "extra_allowed", "missing_allowed")
MOST_LEVELS, MOST_RULES = 4, 50

_TOOL_KINDS = ("tool_called", "tool_failed", "call_repeated")
_GOES_WITH = {
    "error_pattern": ("tool_failed",),
    "times": (*_TOOL_KINDS, "text_matches"),
    "arguments": _TOOL_KINDS,
    "without_earlier": STEP_KINDS,
    "same_argument": ("tool_called", "tool_failed"),
    "scope": ("text_matches",),
    "steps": ("steps_over",),
    **dict.fromkeys(
        ("mode", "argument_mode", "argument_modes", "only_tools", "ignore_tools"), ("calls_match",)
    ),
}
# What agentevals does under these names. Its subset swaps the two sides, and its unordered asks both ways.
_AGENTEVALS_MODES = {
    "subset": {"subset": "extra_allowed", "superset": "missing_allowed"},
    "any_order": {"subset": "exact", "superset": "exact"},
}
_USUAL_AGENTEVALS_MODES = {"subset": "missing_allowed", "superset": "extra_allowed"}
_COMPARISON = re.compile(r"([<>]=?)\s*([+-]?\d\S*)")
_CHANGING = re.compile(
    r"(behavior|choice|rubric|label|score|topic)\..+|change\..+@.+|note|imported", re.IGNORECASE
)


@lru_cache(maxsize=256)
def compiled(pattern: str, ignore_case: bool = False) -> Any:
    """RE2 takes time in step with the text's length, whatever the pattern."""
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = not ignore_case, False, True
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(
            f"the pattern cannot be read ({cause}). Use RE2's syntax, which has no lookarounds or "
            "backreferences, and put \\ before punctuation that is meant literally"
        ) from error


def _as_names(value: Any) -> Any:
    """A list, or names with commas between. `true` is any tool, and YAML files give it as text."""
    if value is True or (isinstance(value, str) and value.strip().lower() == "true"):
        return (ANY_TOOL,)
    if isinstance(value, str):
        return [name for name in value.split(",") if name.strip()]
    return value if isinstance(value, list | tuple) else (value,)


ToolNames = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=200)], ...],
    BeforeValidator(_as_names),
    Field(max_length=50),
]
# Spaces at the ends of a pattern are part of it.
Pattern = Annotated[str, Field(max_length=2000), StringConstraints(strip_whitespace=False)]


def _parsed(where: str) -> filters.Query:
    try:
        return filters.parse(where)
    except TraceJuryError as error:
        raise ValueError(str(error)) from error


def _as_filter(value: Any) -> Any:
    """Arguments can be given with their values. A list has the values that will do."""
    if not isinstance(value, Mapping):
        return value
    wanted: dict[str, list[str]] = {}
    for path, given in leaves(dict(value)):
        wanted.setdefault(str(path), []).append(str(given).lower() if isinstance(given, bool) else str(given))
    if any(given in (None, "", [], {}) for given in value.values()):
        raise ValueError("an argument has no value; for one that is left out, write a filter: -has:NAME")
    terms = []
    for path, texts in wanted.items():
        if len(texts) == 1 and (found := _COMPARISON.fullmatch(texts[0])):
            terms.append(filters.Condition(path, found[1], (filters.Literal(found[2]),)))
        else:
            terms.append(filters.equals(path, *texts))
    return " ".join(map(str, terms))


def _check_arguments(arguments: str) -> str:
    query = _parsed(arguments)
    if query.words or (arguments and not query.conditions):
        raise ValueError('name an argument in each term, as in cabin=business amount>500 note~"a few words"')
    if any(len(value.text) > LONGEST_VALUE for term in query.conditions for value in term.values):
        raise ValueError(f"a value can have up to {LONGEST_VALUE} characters; look for a part of it with ~")
    return arguments


def _as_steps(value: Any) -> Any:
    """A name alone is a call of that tool."""
    return [_as_step(step) for step in _as_names(value)]


def _as_step(value: Any) -> Any:
    return {"tool_called": value} if isinstance(value, str | list) else value


def _as_mode(value: Any) -> Any:
    return "any_order" if value == "unordered" else value


def _argument_mode(value: Any, mode: str) -> str | tuple[str, ...]:
    if isinstance(value, list | tuple) and value and all(isinstance(name, str) and name for name in value):
        return tuple(value)
    name = "_".join(str(value).lower().replace("-", " ").split())
    name = _AGENTEVALS_MODES.get(mode, _USUAL_AGENTEVALS_MODES).get(name, name)
    if name not in ARGUMENT_MODES:
        raise ValueError(
            f"give {', '.join(ARGUMENT_MODES)}, subset, superset, or a list of arguments that must be equal"
        )
    return name


def _inside(rule: Any, names: tuple[str, ...]) -> Iterator[Any]:
    """The rules that one holds under these fields, before or after it is checked."""
    if isinstance(rule, Rule):
        rule = {name: getattr(rule, _attribute(name)) for name in names}
    for name, value in rule.items() if isinstance(rule, Mapping) else ():
        if value and str(name).lower() in names:
            yield from value if isinstance(value, list | tuple) else [value]


def _attribute(field: str) -> str:
    return "not_" if field == "not" else field


def _check_filter(where: str) -> None:
    query = _parsed(where)
    for condition in query.conditions:
        if _CHANGING.fullmatch(condition.field) or (condition.operator, condition.field) == (
            filters.HAS,
            "label",
        ):
            raise ValueError(
                f"a rule's answer is stored, so it can rest only on a trace's own fields and words, and "
                f"“{condition.field}” can change. If a field of your file has that name, put "
                f"{OWN_PREFIX} before it"
            )
    if not query.conditions and not any(words_of(word.text) for word in query.words):
        raise ValueError("the filter has no term; write one such as reward=0")


class Rule(InputModel):
    """One of the kinds. `times` is counted for each tool, or each identical call, on its own."""

    model_config = ConfigDict(serialize_by_alias=True)

    tool_called: ToolNames = ()
    tool_failed: ToolNames = ()
    call_repeated: ToolNames = ()
    text_matches: Pattern = ""
    where: str = ""
    in_order: Annotated[tuple["Rule", ...], BeforeValidator(_as_steps)] = ()
    steps_over: Annotated[int, Field(ge=1, le=100_000)] | None = None
    calls_match: Annotated[str, Field(max_length=200)] = ""
    all: tuple["Rule", ...] = ()
    any: tuple["Rule", ...] = ()
    not_: "Rule | None" = Field(default=None, alias="not")
    error_pattern: Pattern = ""
    ignore_case: bool = False
    times: Annotated[int, Field(ge=1, le=100)] | None = None
    scope: Annotated[Scope, Keyword] | None = None
    arguments: Annotated[str, BeforeValidator(_as_filter), AfterValidator(_check_arguments)] = ""
    same_argument: ToolNames = ()
    without_earlier: Annotated["Rule | None", BeforeValidator(_as_step)] = None
    steps: Annotated[Literal["calls", "turns"], Keyword] = "calls"
    mode: Annotated[
        Literal["exact", "in_order", "any_order", "subset", "superset", "strict"],
        BeforeValidator(_as_mode),
        Keyword,
    ] = "exact"
    argument_mode: str | tuple[str, ...] = "exact"
    argument_modes: dict[str, str | tuple[str, ...]] = {}
    only_tools: ToolNames = ()
    ignore_tools: ToolNames = ()

    @model_validator(mode="before")
    @classmethod
    def _check_size(cls, fields: Any) -> Any:
        """Before the parts are read, so that a huge rule is refused at once."""
        level, count = [fields], 0
        for _ in range(MOST_LEVELS + 1):
            count += len(level) + sum(
                len([*_inside(rule, ("in_order", "without_earlier"))]) for rule in level
            )
            if count > MOST_RULES:
                raise ValueError(f"a rule can be made of up to {MOST_RULES} rules and steps; split it")
            if not (level := [part for rule in level for part in _inside(rule, ("all", "any", "not"))]):
                return fields
        raise ValueError(f"all, any and not can be nested {MOST_LEVELS} deep; make the rule flatter")

    @field_validator("argument_mode", mode="before")
    @classmethod
    def _read_argument_mode(cls, value: Any, info: ValidationInfo) -> Any:
        return _argument_mode(value, info.data.get("mode", ""))

    @field_validator("argument_modes", mode="before")
    @classmethod
    def _read_argument_modes(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, Mapping) or len(value) > MOST_RULES:
            raise ValueError(f"give up to {MOST_RULES} tools, each with its way, as in {{search: ignore}}")
        if not all(str(tool).strip() and len(str(tool)) <= 200 for tool in value):
            raise ValueError("name a tool before each way, as in search: ignore")
        ways = {str(tool): _argument_mode(how, info.data.get("mode", "")) for tool, how in value.items()}
        return dict(sorted(ways.items()))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(bool(getattr(self, _attribute(kind))) for kind in KINDS) != 1:
            raise FieldError(f"give exactly one of {', '.join(KINDS)}", "Fill in what the rule looks for")
        if self.where:
            _check_filter(self.where)
            if self.times:
                raise ValueError(
                    "times does not go with where; compare a count in the filter, as in errors>=2"
                )
        for option, kinds in _GOES_WITH.items():
            if self.kind not in kinds and getattr(self, option) != Rule.model_fields[option].default:
                raise ValueError(f"{option} goes only with {' or '.join(kinds)}")
        if self.call_repeated and self.times == 1:
            raise ValueError("a repeated call is made at least twice; give times as 2 or more")
        if self.mode == "strict" and (self.only_tools or self.ignore_tools):
            raise FieldError(
                "the mode strict compares every message, so no tool can be left out; make it exact",
                "No tool can be left out when every message is compared",
            )
        if pattern := self.text_matches or self.error_pattern:
            if compiled(pattern, self.ignore_case).search(""):
                raise ValueError("the pattern matches empty text; make it ask for at least one character")
        elif self.ignore_case:
            raise ValueError("ignore_case goes only with a pattern; tool names match in any case")
        self._check_steps()
        return self

    def _check_steps(self) -> None:
        if len(self.in_order) == 1:
            raise FieldError("in_order needs at least two steps", "An order needs at least two steps")
        for step in filter(None, [*self.in_order, self.without_earlier]):
            if step.kind not in STEP_KINDS or step.times or step.without_earlier:
                raise ValueError(
                    f"a step of in_order or without_earlier is one of {', '.join(STEP_KINDS)}, "
                    "with no times or without_earlier of its own"
                )
        unpaired = [*self.parts, *self.in_order, self.without_earlier if self.text_matches else None]
        for rule in filter(None, unpaired):
            rule._refuse_same_argument()
        for name in self.same_argument:
            if name.count("=") > 1 or "" in name.replace(" ", "").split("=") or name == ANY_TOOL:
                raise ValueError("same_argument names an argument, or two as in booking_id=id")

    def check_as_whole(self, scope: Scope | None) -> None:
        """As the rule of a behavior that has this scope."""
        self._refuse_same_argument()
        if self.unnegated.scope and scope not in (None, "conversation"):
            raise ValueError("the pattern has a scope of its own; remove one of the two")
        if self.unnegated.where and scope not in (None, "conversation"):
            raise ValueError("a rule with a filter reads the whole trace; remove scope")
        if not self.heeds_scope and scope not in (None, "conversation", "tool_calls"):
            raise ValueError("a rule on tools reads every call; remove scope, or make it tool_calls")

    def _refuse_same_argument(self) -> None:
        """For a rule that has no later call to be compared with."""
        if self.same_argument:
            raise ValueError("same_argument goes only inside the without_earlier of a rule on tools")

    @model_serializer(mode="wrap")
    def _one_name_alone(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields: dict[str, Any] = serialize(self)
        for field in (*_TOOL_KINDS, "same_argument", "only_tools", "ignore_tools"):
            names = getattr(self, field)
            if len(names) == 1 and _as_names(names[0]) == [names[0]]:
                fields[field] = names[0]
        return fields

    @cached_property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, _attribute(kind)))

    @property
    def tools(self) -> tuple[str, ...]:
        return self.tool_called or self.tool_failed or self.call_repeated

    @property
    def parts(self) -> tuple["Rule", ...]:
        return (self.not_,) if self.not_ else self.all or self.any

    @property
    def unnegated(self) -> "Rule":
        return self.not_.unnegated if self.not_ else self

    @property
    def needed(self) -> int:
        return self.times or (2 if self.call_repeated else 1)

    @property
    def is_plain(self) -> bool:
        """Whether it asks nothing of a call's arguments, or of what came before."""
        return not (self.arguments or self.without_earlier)

    @property
    def heeds_scope(self) -> bool:
        """Whether it has a pattern that reads the messages in its behavior's scope."""
        return bool(self.text_matches and not self.scope) or any(part.heeds_scope for part in self.parts)

    @property
    def is_lone_pattern(self) -> bool:
        """Only then can its behavior's sentence say which messages are meant, since no others are named."""
        return bool(self.unnegated.text_matches) and self.unnegated.is_plain and self.heeds_scope

    def __hash__(self) -> int:
        """Pydantic's own would fail on `argument_modes`."""
        return hash(str(self))

    def __str__(self) -> str:
        return sentence(self)
