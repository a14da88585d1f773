"""Says what an exact rule does, in a sentence."""

from typing import TYPE_CHECKING

from tracejury.domain import filters
from tracejury.domain.scopes import SCOPE_NAMES

if TYPE_CHECKING:
    from tracejury.domain.rules import Rule

ANY_TOOL = "*"
STEP_UNITS = {"calls": "tool calls", "turns": "turns of the assistant"}
_MODES = {
    "exact": "The calls {are} just those in {field}, in that order",
    "strict": "The calls {are} just those in {field}, message for message",
    "any_order": "The calls {are} just those in {field}, in any order",
    "in_order": "The calls {include} all those in {field}, in that order",
    "superset": "The calls {include} all those in {field}, in any order",
    "subset": "The calls {are} all among those in {field}",
}
_ARGUMENT_MODES = {
    "exact": "with the same arguments",
    "ignore": "whatever their arguments",
    "extra_allowed": "with at least the expected arguments",
    "missing_allowed": "with no arguments but expected ones",
}
_OPERATORS = {
    "=": ("is", "is not"),
    "~": ("contains", "does not contain"),
    "<": ("is under", "is not under"),
    ">": ("is over", "is not over"),
    "<=": ("is at most", "is not at most"),
    ">=": ("is at least", "is not at least"),
    filters.HAS: ("is given", "is not given"),
}
_LATEST = {"last_user_message": "the user's latest message", "final_reply": "the assistant's latest reply"}
_MESSAGES = {
    "any_user_message": "message of the user's",
    "any_assistant_message": "message of the assistant's",
    "tool_calls": "tool call or result",
}


def sentence(rule: "Rule") -> str:
    return f"{_clause(rule)}."


def step_in_words(step: "Rule") -> str:
    """As a noun, with no article."""
    if step.text_matches:
        return f"{_MESSAGES.get(step.scope or '', 'message')} that matches {_pattern(step)}"
    tools = "" if step.tools == (ANY_TOOL,) else f" of {' or '.join(step.tools)}"
    same = " and ".join(name.replace("=", " as its ") for name in step.same_argument)
    words = [f"failed call{tools}" if step.tool_failed else f"call{tools}"]
    if same:
        words.append(f"with the same {same}")
    if step.arguments:
        words.append(_arguments(step))
    if step.error_pattern:
        words.append(f"with a result that matches {_pattern(step)}")
    return " ".join(words)


def lacking_in_words(step: "Rule") -> str:
    if step.scope in _LATEST:
        return f"when {_LATEST[step.scope]} does not match {_pattern(step)}"
    return f"with no earlier {step_in_words(step)}"


def earlier_in_words(step: "Rule") -> str:
    if step.scope in _LATEST:
        return f"a match of {_pattern(step)} in {_LATEST[step.scope]}"
    return f"a {step_in_words(step)}"


def _clause(rule: "Rule", *, negated: bool = False) -> str:
    """Stored definitions are compared with these words, so those of a plain rule must stay as they are."""
    if rule.calls_match:
        return _expected(rule, negated)
    if negated:
        if rule.tool_called and rule.needed == 1 and rule.is_plain:
            return "No tool is called" if rule.tools == (ANY_TOOL,) else _never(rule)
        return f"It is not so that {_inner(rule)}"
    if rule.not_:
        return _clause(rule.not_, negated=True)
    if rule.parts:
        text = (", and " if rule.all else ", or ").join(map(_inner, rule.parts))
        return text if text.startswith("(") else text[0].upper() + text[1:]
    if rule.where:
        return f"The trace meets the filter {rule.where}"
    if rule.steps_over:
        return f"There are more than {rule.steps_over:,} {STEP_UNITS[rule.steps]}"
    if rule.in_order:
        return "There is " + ", and later ".join(map(_step_in_order, rule.in_order))
    return _event(rule)


def _never(rule: "Rule") -> str:
    if len(rule.tools) == 1:
        return f"The tool {rule.tools[0]} is never called"
    return f"None of the tools {', '.join(rule.tools)} is called"


def _inner(rule: "Rule") -> str:
    """In brackets if the words after it could be taken for its own."""
    text = _clause(rule)
    is_open_ended = rule.all or rule.any or rule.in_order or rule.without_earlier or rule.calls_match
    inner = text[0].lower() + text[1:]
    return f"({inner})" if is_open_ended or text.startswith("It is not so") else inner


def _event(rule: "Rule") -> str:
    often = f" at least {rule.needed} times" if rule.needed > 1 else ""
    tool = "A tool" if rule.tools == (ANY_TOOL,) else f"The tool {' or '.join(rule.tools)}"
    if rule.text_matches:
        place = f" in {SCOPE_NAMES[rule.scope]}" if rule.scope else ""
        text = f"Text{place} matches “{rule.text_matches}”{often}"
        if rule.ignore_case:
            text += ", in any letter case"
    elif rule.tool_failed:
        text = f"{tool} fails{often}"
        if rule.error_pattern:
            text += f", with a result that matches “{rule.error_pattern}”"
    else:
        text = f"{tool} is called{often}"
        if rule.call_repeated:
            text += " with the same arguments"
    if rule.arguments:
        text += f" {_arguments(rule)}"
    return f"{text}, {lacking_in_words(rule.without_earlier)}" if rule.without_earlier else text


def _step_in_order(step: "Rule") -> str:
    if step.scope in _LATEST:
        return f"a match of {_pattern(step)} in {SCOPE_NAMES[step.scope]}"
    return f"a {step_in_words(step)}"


def _pattern(rule: "Rule") -> str:
    quoted = f"“{rule.text_matches or rule.error_pattern}”"
    return f"{quoted} in any letter case" if rule.ignore_case else quoted


def _arguments(rule: "Rule") -> str:
    tests = []
    for condition in filters.parse(rule.arguments).conditions:
        verb = _OPERATORS[condition.operator][condition.is_negated]
        tests.append(f"{condition.field} {verb} {' or '.join(map(str, condition.values))}".rstrip())
    return f"where {' and '.join(tests)}"


def _expected(rule: "Rule", negated: bool) -> str:
    verbs = (
        {"are": "are not", "include": "do not include"} if negated else {"are": "are", "include": "include"}
    )
    text = f"{_MODES[rule.mode].format(field=rule.calls_match, **verbs)}, {_how(rule.argument_mode)}"
    if rule.argument_modes:
        text += f" ({'; '.join(f'{tool}: {_how(how)}' for tool, how in rule.argument_modes.items())})"
    if rule.only_tools:
        text += f", counting only {', '.join(rule.only_tools)}"
    if rule.ignore_tools:
        text += f", leaving out {', '.join(rule.ignore_tools)}"
    return text


def _how(how: str | tuple[str, ...]) -> str:
    return _ARGUMENT_MODES[how] if isinstance(how, str) else f"with the same {' and '.join(how)}"
