"""The form in which a behavior is written: a sentence for a model to judge, or an exact rule."""

import streamlit as st

from components import editing, session
from components.editing import Editor, Fields, Submission
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.rules import ANY_TOOL, KINDS, Rule
from tracejury.workflows.workbench import sampling

_BY_MODEL = "model"
_METHODS = {_BY_MODEL: "The scorer, from the definition"} | {
    kind: f"Exact rule: {words.lower()}" for kind, words in KINDS.items()
}


def behavior_form(editor: Editor) -> Submission | None:
    saved, key = editor.fields, editor.key
    rule = Rule.parse(saved["rule"]) if saved.get("rule") else None
    method = st.selectbox(
        "Decided by",
        list(_METHODS),
        list(_METHODS).index(rule.kind if rule else _BY_MODEL),
        _METHODS.__getitem__,
        key=f"{key}method",
        help="An exact rule needs no model, costs nothing and is instant.",
    )
    with st.form(key, enter_to_submit=False):
        fields: Fields = {
            "name": st.text_input("Name", editor.title, placeholder="Fix accepted", key=f"{key}name"),
            "definition": st.text_area(
                "Definition",
                saved.get("definition", ""),
                height=80,
                key=f"{key}definition",
                placeholder="One concrete sentence that says who does what: "
                "The customer confirms that the fix worked.",
            ),
        }
        if method == _BY_MODEL:
            fields["absent_when"] = st.text_input(
                "Absent when (optional)",
                saved.get("absent_when", ""),
                key=f"{key}absent",
                placeholder="The customer says that the problem is still there.",
                help="For an outcome that a trace can end before. A trace that shows neither is then "
                "**not observable**.",
            )
        else:
            fields["rule"] = _rule_fields(method, rule, key)
        if method in (_BY_MODEL, "text_matches"):
            fields |= editing.scope_field(saved, key)
        elif st.checkbox(
            "A trace with no tool calls is not observable",
            saved.get("scope") == "tool_calls",
            key=f"{key}blind",
        ):
            fields["scope"] = "tool_calls"
        elif saved.get("scope") == "conversation":
            fields["scope"] = "conversation"
        with st.expander("For reviewers and the queue"):
            fields |= editing.reviewer_fields(saved, key, is_dimension=False)
        fields |= editing.meaning_field(editor, "")
        if submission := editing.submit_row(editor, "behavior"):
            with session.refusals_shown():
                if method != _BY_MODEL and fields["definition"].strip() in ("", str(rule)):
                    fields["definition"] = str(Rule.parse(fields["rule"]))
                if not fields["definition"].strip():
                    raise TraceJuryError("Write a definition first.")
                return submission._replace(fields=editing.with_examples(fields))
    return None


def _rule_fields(kind: str, rule: Rule | None, key: str) -> Fields:
    fields: Fields = {}
    if kind == "text_matches":
        fields[kind] = st.text_input(
            "Pattern",
            rule.text_matches if rule else "",
            placeholder=r"ORD-\d{6}",
            key=f"{key}pattern",
            help="A regular expression in RE2's syntax, which has no lookarounds or backreferences.",
        )
    else:
        named = [name for name in rule.tools if name != ANY_TOOL] if rule else []
        dataset = session.view().name
        names = st.multiselect(
            "Tools",
            list(
                dict.fromkeys([*named, *(sampling.tools_in(session.context(), dataset) if dataset else ())])
            ),
            named,
            placeholder="Any tool",
            accept_new_options=True,
            key=f"{key}tools",
            help="Choose from this dataset's tools, or type a name. In a name, * stands for any characters.",
        )
        fields[kind] = names or ANY_TOOL
    if kind == "tool_failed":
        fields["error_pattern"] = st.text_input(
            "A failure matches this pattern (optional)",
            rule.error_pattern if rule else "",
            placeholder="Left empty: a result that opens with Error, or reports one in JSON",
            key=f"{key}error",
        )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        fewest = 2 if kind == "call_repeated" else 1
        shown = max(fewest, rule.times or 0) if rule else fewest
        times = st.number_input(
            "At least this many times", fewest, 100, shown, key=f"{key}times{fewest}", width=180
        )
        if times != fewest or (rule and rule.times == times):
            fields["times"] = times
        if kind in ("text_matches", "tool_failed"):
            ignores = st.checkbox("Any letter case", bool(rule and rule.ignore_case), key=f"{key}case")
            fields["ignore_case"] = ignores and bool(
                fields.get("text_matches") or fields.get("error_pattern")
            )
    return fields
