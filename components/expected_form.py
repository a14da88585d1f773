"""The boxes of a rule that checks a trace's calls against the expected ones."""

import streamlit as st

from components import rule_boxes
from components.editing import Fields, FormPart
from tracejury.domain.rules import ANY_TOOL, ARGUMENT_MODES, Rule

_MODES = {
    "superset": "All the expected calls are made, and maybe others",
    "in_order": "All the expected calls are made in order, and maybe others",
    "any_order": "Just the expected calls are made, in any order",
    "exact": "Just the expected calls are made, in order",
    "strict": "Just the expected calls are made, message for message",
    "subset": "No call is made but expected ones",
}
_LISTED = "listed"
_ARGUMENT_MODES = {
    "exact": "Must be the same",
    "ignore": "Do not matter",
    "extra_allowed": "Must be the same, but a call may have more",
    "missing_allowed": "Must be the same, but a call may have fewer",
    _LISTED: "Only some must be the same",
}


def show(part: FormPart, saved: Rule, boxes: rule_boxes.Boxes) -> Fields:
    label, found = "Field with the expected calls", boxes.survey.expected_fields if boxes.survey else []
    field = rule_boxes.text(
        part,
        "expected",
        label,
        saved.calls_match or next(iter(found), ""),
        found if found[1:] or saved.calls_match not in ("", *found) else (),
        lambda _, picked: picked,
        placeholder="expected_calls",
        help="It can hold tools' names, calls with their arguments, or messages. A trace that lacks it "
        "is **not observable**.",
    )
    if not field.strip():
        boxes.needs(label)
    fields: Fields = {"calls_match": field}
    fields["mode"] = rule_boxes.choice(
        part, "mode", "They match if", _MODES, saved.mode if saved.calls_match else "superset"
    )
    listed = () if isinstance(saved.argument_mode, str) else saved.argument_mode
    how = rule_boxes.choice(
        part,
        "argument_mode",
        "Their arguments",
        _ARGUMENT_MODES,
        _LISTED if listed else str(saved.argument_mode),
    )
    fields["argument_mode"] = how
    if how == _LISTED:
        label, offered = "Arguments that must be the same", list(boxes.arguments_of((ANY_TOOL,)))
        fields["argument_mode"] = rule_boxes.names(
            part, "keys", label, listed, offered, placeholder="order_id"
        )
        if not fields["argument_mode"]:
            boxes.needs(label)
    has_exceptions = bool(saved.only_tools or saved.ignore_tools or saved.argument_modes)
    with st.expander("Exceptions for some tools", expanded=has_exceptions):
        for name, label, placeholder in (
            ("ignore_tools", "Leave out these tools", "get_*, think"),
            ("only_tools", "Compare only these tools", "Left empty: all of them"),
        ):
            fields[name] = boxes.tools(part, name, label, getattr(saved, name), placeholder)
        fields["argument_modes"] = _argument_modes(part, saved)
    return fields


def _argument_modes(part: FormPart, saved: Rule) -> Fields:
    """A line that is not changed keeps what it was made from."""
    lines = {
        f"{tool}: {how if isinstance(how, str) else ', '.join(how)}": (tool, how)
        for tool, how in saved.argument_modes.items()
    }
    typed = st.text_area(
        "Arguments of particular tools, one a line",
        height=68,
        placeholder="transfer_to_human: ignore\nbook: flight, passengers.name",
        help=f"After the tool comes {', '.join(ARGUMENT_MODES)}, or the arguments that must be the same.",
        **part.box("argument_modes", "\n".join(lines)),
    )
    ways: Fields = {}
    for line in filter(str.strip, typed.splitlines()):
        tool, _, rest = (text.strip() for text in line.rpartition(":"))
        is_mode = rest.lower() in (*ARGUMENT_MODES, "subset", "superset")
        tool, how = lines.get(line) or (tool, rest if is_mode else [name.strip() for name in rest.split(",")])
        ways[tool] = how
    return ways
