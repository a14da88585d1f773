"""The form in which a behavior is written: a sentence for a model to judge, or an exact rule."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

import streamlit as st

from components import editing, markup, rule_form
from components.editing import Editor, Fields, FormPart
from tracejury.domain.definitions import Behavior
from tracejury.domain.directions import HIGHER, LOWER
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.interpretations import FIELD_WORDS
from tracejury.domain.paraphrases import paraphrase
from tracejury.domain.question_types.presence import PresenceWording
from tracejury.domain.rules import KINDS, Rule
from tracejury.domain.scopes import SPEAKERS, scope_from_wording

_BY_MODEL = "model"
_METHODS = {_BY_MODEL: "The scorer, from the definition"} | {
    kind: f"Exact rule: {words.lower()}" for kind, words in KINDS.items()
}
_STATEMENT_LABELS = {
    "statements": "Plain statements, one a line. Any one of them makes it present",
    "exclusions": "Statements of what does not count, one a line",
}
_DIRECTIONS = {"": "Neither way is better", LOWER: "Less of it is better", HIGHER: "More of it is better"}
_LONGEST_DEFINITION = 5000


def behavior_form(editor: Editor) -> Callable[[], Fields]:
    part = editor.whole
    rule = Rule.parse(part.saved["rule"]) if part.saved.get("rule") else None
    method = st.selectbox(
        "Decided by",
        [_BY_MODEL, *rule_form.kinds_for(rule)],
        format_func=_METHODS.__getitem__,
        help="An exact rule needs no model, costs nothing and is instant.",
        **part.box("method", rule_form.shown_kind(rule) if rule else _BY_MODEL),
    )
    fields = editing.name_fields(part, "Name")
    fields["definition"] = st.text_area(
        "Definition",
        height=80,
        placeholder="One concrete sentence that says who does what: The customer confirms the fix."
        if method == _BY_MODEL
        else "Optional. Left empty, it says what the rule does.",
        **part.field("definition"),
    )
    typed = None
    if method == _BY_MODEL:
        fields["absent_when"] = st.text_input(
            "Absent when (optional)",
            placeholder="The customer says that the problem is still there.",
            help="For an outcome that a trace can end before. A trace that shows neither is then "
            "**not observable**.",
            **part.field("absent_when"),
        )
    else:
        typed = rule_form.show(part, method, rule)
    if typed is None or typed.heeds_scope:
        by_wording = typed.rule.is_lone_pattern if typed and typed.rule else True
        fields |= editing.scope_field(part, by_wording=by_wording)
    elif method not in ("where", "text_matches") and st.checkbox(
        "A trace with no tool calls is not observable",
        **part.box("needs_calls", part.saved.get("scope") == "tool_calls"),
    ):
        fields["scope"] = "tool_calls"
    elif part.saved.get("scope") == "conversation":
        fields["scope"] = "conversation"
    if method == _BY_MODEL:
        fields["read_as"] = _interpretation_fields(part, fields)
    fields["good"] = st.selectbox(
        "When runs are compared",
        list(_DIRECTIONS),
        format_func=_DIRECTIONS.__getitem__,
        **part.box("good", part.saved.get("good") or ""),
    )
    with st.expander("Examples, reviewers and the queue"):
        fields |= editing.reviewer_fields(part, PresenceWording, "present: That did it, thanks!")
    fields |= editing.meaning_field(editor, "")
    return partial(_as_written, fields, typed, rule)


def _as_written(fields: Fields, typed: rule_form.TypedRule | None, saved: Rule | None) -> Fields:
    """A definition that only says what the saved rule does follows the rule when that changes."""
    if typed:
        fields["rule"] = typed.read()
        if fields["definition"].strip() in ("", str(saved)[:_LONGEST_DEFINITION].strip()):
            fields["definition"] = str(fields["rule"])[:_LONGEST_DEFINITION]
    if not fields["definition"].strip():
        raise TraceJuryError("Write a definition first.")
    return editing.with_examples(fields)


def _interpretation_fields(part: FormPart, fields: Fields) -> Fields:
    """Says how the sentence is read, and lets each part of that be set by hand."""
    summary, saved, chosen = st.container(), part.saved.get("read_as") or {}, Fields()
    fold = st.expander("Change how it is read", key="read_as", on_change="rerun")
    prefilled = paraphrase(
        fields["definition"], SPEAKERS.get(fields["scope"] or scope_from_wording(fields["definition"]))
    )
    for name, label in _STATEMENT_LABELS.items():
        # The box follows the definition until its statements are changed by hand.
        usual = getattr(prefilled, name) if fields["definition"].strip() else ()
        start = "\n".join(usual if saved.get(name) is None else saved[name])
        if fold.open:
            fold.text_area(label, height=68, **part.box(f"read_{name}", start))
        lines = tuple(filter(None, map(str.strip, part.values.value(f"read_{name}", start).splitlines())))
        chosen[name] = None if lines == usual or not (lines or name == "exclusions") else lines
    grid = fold.grid(2, min_column_width=220)
    for name, (label, words) in FIELD_WORDS.items():
        # As text, because a list cannot tell False from no choice.
        options = {"As the sentence says": None} | {text.capitalize(): value for value, text in words.items()}
        start = next(text for text, value in options.items() if value == saved.get(name))
        if fold.open:  # Drawing six lists that nobody sees would slow the page.
            grid.selectbox(label, list(options), **part.box(f"read_{name}", start))
        chosen[name] = options[part.values.value(f"read_{name}", start)]
    with summary, suppress(TraceJuryError):  # Try it and Save say what is wrong.
        written = {name: fields[name] for name in ("definition", "absent_when", "scope")}
        wording = cast(
            PresenceWording, Behavior.parse(written | {"id": "typed", "read_as": chosen}).question().wording
        )
        if wording.statements_tested() or wording.interpretation.exclusions:
            markup.show("statements", wording.interpretation)
        markup.show("muted", wording.reading_in_words())
    return chosen
