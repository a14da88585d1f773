"""The form in which a choice is written."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from components import editing
from components.editing import Editor, Fields
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.question_types.choice import MOST_OPTIONS, MOST_STATEMENTS, NONE, ChoiceWording
from tracejury.domain.questions import folded

_PLACEHOLDER = """\
Billing: Charges, refunds and invoices
- I was charged twice.
- Where is my receipt?

Access: Signing in
- I forgot my password."""
_EXAMPLE = re.compile(r"\s*[-*•]\s+|\s+")


def choice_form(editor: Editor) -> Callable[[], Fields]:
    part = editor.whole
    fields, saved = editing.name_fields(part, "Name"), part.saved.get("options", ())
    fields["question"] = st.text_input(
        "Question", placeholder="What does the user want?", **part.field("question")
    )
    typed = st.text_area(
        "Options", height=260, placeholder=_PLACEHOLDER, **part.box("options", _as_text(saved))
    )
    st.caption(
        f"Write 2 to {MOST_OPTIONS} options, one a line. Under each, give about three examples that "
        "start with a dash. “None” is always there."
    )
    fields["as_statements"] = st.checkbox(
        "Check each option as a statement",
        help="The local scorer usually matches a trace with the examples, which suits subjects. Tick this "
        f"for moods or outcomes. It is slower, and takes up to {MOST_STATEMENTS} options.",
        **part.field("as_statements", False),
    )
    fields |= editing.scope_field(part, "the user's messages")
    with st.expander("For reviewers and the queue"):
        fields |= editing.reviewer_fields(part, ChoiceWording, "billing: My card was declined.")
    fields["good"] = part.saved.get("good", {})  # The Compare page sets it.
    fields |= editing.meaning_field(editor, "")
    return partial(_as_written, fields, typed, saved)


def _as_text(options: Sequence[Fields]) -> str:
    lines = []
    for option in options:
        lines.append(": ".join(filter(None, [option["id"], option["description"]])))
        lines += [f"- {example}" for example in option["examples"]]
        lines += [""] * bool(option["examples"])
    return "\n".join(" ".join(line.split()) for line in lines).strip()


def _as_written(fields: Fields, typed: str, saved: Sequence[Fields]) -> Fields:
    if not fields["question"].strip():
        raise TraceJuryError("Write a question first.")
    options: list[Fields] = []
    for line in filter(str.strip, typed.splitlines()):
        if not (mark := _EXAMPLE.match(line)):
            name, *description = re.split(r":(?:\s|$)", line, maxsplit=1)
            is_saved = any(option["id"] == name for option in saved)
            identifier = name if is_saved else folded(name.replace(",", " "))
            options.append({"id": identifier, "description": "".join(description).strip(), "examples": []})
        elif options:
            options[-1]["examples"].append(line[mark.end() :])
        else:
            raise TraceJuryError(
                "Options: start with an option's name, with no dash. Its examples go under it."
            )
    kept = {NONE, *(option["id"] for option in options)}
    fields = fields | {"good": {option: way for option, way in fields["good"].items() if option in kept}}
    # The box cannot show a line break inside an example, so options that were not touched stay as they are.
    return editing.with_examples(fields) | {"options": saved if typed == _as_text(saved) else options}
