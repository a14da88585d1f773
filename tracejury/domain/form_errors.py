"""Says what is wrong with a form's values, in the words on the screen."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from tracejury.domain.screen_words import SCORER_FIELDS, for_page

DEFINITION_FIELDS = {
    "id": "Id",
    "name": "Name",
    "datasets": "Only for these datasets",
    "definition": "Definition",
    "absent_when": "Absent when",
    "read_as": "How it is read",
    "rule": "Exact rule",
    "tool_called": "Tools",
    "tool_failed": "Tools",
    "call_repeated": "Tools",
    "text_matches": "Pattern",
    "error_pattern": "A failure matches this pattern",
    "times": "At least this many times",
    "where": "Filter",
    "arguments": "With these arguments",
    "without_earlier": "Unless this came earlier",
    "same_argument": "With the same argument",
    "steps_over": "More than",
    "calls_match": "Field with the expected calls",
    "argument_mode": "Their arguments",
    "argument_modes": "Arguments of particular tools",
    "only_tools": "Compare only these tools",
    "ignore_tools": "Leave out these tools",
    "scope": "Which messages are judged",
    "guidance": "Guidance for reviewers",
    "examples": "Pinned examples",
    "read_system_prompt": "Judge the system prompt too",
    "read_reasoning": "Judge reasoning too",
    "name_from_wording": "Named by its wording",
    "description": "Description",
    "as_statements": "Check each option as a statement",
    "style": "Pass rule",
    "pass_threshold": "Pass mark",
    "threshold": "Minimum",
    "levels": "What the levels mean",
    "always_applicable": "Always applies",
    "policy": "Policy for pasted text",
    "fallback": "Fallback",
    "max_attempts": "Tries",
    "min": "lowest score",
}
_LABELS = SCORER_FIELDS | DEFINITION_FIELDS
# What one entry of a list is called. A form shows one definition, so those lists need no mention.
_ENTRIES = {
    "dimensions": "dimension",
    "problems": "problem",
    "strengths": "strength",
    "examples": "example",
    "options": "option",
    "bands": "band",
    "datasets": "dataset",
    "levels": "level",
    "tool_called": "tool",
    "tool_failed": "tool",
    "call_repeated": "tool",
    "only_tools": "tool",
    "ignore_tools": "tool",
    "in_order": "step",
    "all": "rule",
    "any": "rule",
}
_UNSEEN = ("behaviors", "choices", "rubrics", "scorers", "rule", "not", "text")
_REMEDIES = {
    "missing": "fill this in",
    "string_too_short": "write at least {min_length} characters",
    "string_too_long": "shorten it to {max_length:,} characters",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length:,}",
    "greater_than": "give a number above {gt:g}",
    "greater_than_equal": "give {ge:g} or more",
    "less_than_equal": "give {le:g} or less",
    "float_parsing": "give a number",
    "finite_number": "give a number",
    "int_parsing": "give a whole number",
}


class FieldError(ValueError):
    """For a validator whose message names a file's fields. `on_page` is for those who filled in a form."""

    def __init__(self, message: str, on_page: str) -> None:
        super().__init__(message)
        self.on_page = on_page


def explain_on_page(error: ValidationError, fields: Any) -> str:
    """`fields` is what was validated, in which a dimension's name is found."""
    items = error.errors(include_input=False, include_url=False)
    # A list whose entries were all refused is also reported as too short.
    causes = [item for item in items if item["type"] != "too_short"] or items
    sentences = (": ".join(filter(None, [_place(item["loc"], fields), _remedy(item)])) for item in causes[:5])
    return " ".join(f"{sentence[:1].upper()}{sentence[1:].rstrip('.')}." for sentence in sentences)


def label_of(field: str) -> str:
    return _LABELS.get(field) or field.replace("_", " ").capitalize()


def _place(path: Sequence[str | int], value: Any) -> str:
    words: list[str] = []
    for parent, step in zip([None, *path], path, strict=False):
        value = _child(value, step)
        if parent in _ENTRIES:
            names = (
                str(_child(value, field) or "").strip()
                for field in ("name", "id" if parent == "options" else "description")
            )
            name = parent in ("dimensions", "options") and next(filter(None, names), "")[:120]
            number = step + 1 if isinstance(step, int) else step
            words[-1] = f"{_ENTRIES[str(parent)]} {f'“{name}”' if name else number}"
        elif isinstance(step, str) and step not in _UNSEEN:
            words.append(label_of(step))
    return ", ".join(words)


def _child(value: Any, step: str | int) -> Any:
    if isinstance(value, Mapping):
        return value.get(step)
    return value[step] if isinstance(value, list | tuple) and isinstance(step, int) else None


def _remedy(item: Mapping[str, Any]) -> str:
    context = item.get("ctx", {})
    if isinstance(cause := context.get("error"), FieldError):
        return cause.on_page
    if context.get("min_length") == 1 and item["type"] == "string_too_short":
        return _REMEDIES["missing"]
    if item["type"] in _REMEDIES:
        return _REMEDIES[item["type"]].format(**context)
    return for_page(item["msg"].removeprefix("Value error, "))
