"""The form in which a rubric is written."""

from functools import partial

import streamlit as st

from components import editing, markup, session
from components.editing import Editor, Fields, Submission
from tracejury.domain.definitions import CATCH_ALLS, TOP_LEVEL
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import in_words
from tracejury.domain.written import new_identifier
from tracejury.workflows.scoring import services

STYLES = {
    "weighted": "Weighted mean, as in RAIL",
    "azure": "Azure: 1 to 5, and any 1 fails",
    "boolean": "Azure Boolean: every check must hold",
    "safety": "Azure safety: allowed and disallowed behaviors",
}
_ACTIONS = {"log_only": "Only log it", "block": "Block it", "regenerate": "Have it rewritten"}


def rubric_form(editor: Editor) -> Submission | None:
    saved, key = editor.fields, editor.key
    style = st.selectbox(
        "Pass rule",
        list(STYLES),
        list(STYLES).index(saved.get("style", "weighted")),
        STYLES.__getitem__,
        key=f"{key}style",
    )
    with st.form(key, enter_to_submit=False):
        fields = _own_fields(editor, style)
        existing = list(saved.get("dimensions", ()))
        slots = existing + [{}] * st.session_state.get(f"{key}added", 0 if existing else 1)
        names = [
            markup.id_as_label(one["id"]) if one else f"New {number}"
            for number, one in enumerate(slots, start=1)
        ]
        tried = next((names[n] for n, one in enumerate(existing) if one["id"] == editor.dimension), None)
        shown = st.session_state.setdefault(
            f"{key}tab{len(slots)}", names[-1] if len(slots) > len(existing) else tried
        )
        dimensions = []
        for position, tab in enumerate(st.tabs(names, default=shown, key=f"{key}tabs{len(slots)}")):
            with tab:
                slot = slots[position]
                dimension = _dimension_fields(slot, f"{key}{slot.get('id', position)}", style)
                meaning = editing.meaning_field(editor, slot["id"]) if slot else {}
                dimensions.append(dimension and dimension | meaning)
        with st.expander("Policy for pasted text"):
            fields["policy"] = _policy_fields(saved.get("policy", {}), key)
        added = {f"{key}added": len(slots) - len(existing) + 1}
        add = partial(
            st.form_submit_button, "Add a dimension", on_click=st.session_state.update, args=(added,)
        )
        if submission := editing.submit_row(editor, "rubric", add):
            with session.refusals_shown():
                written = _as_written(saved | {"scale": None} | fields, [one for one in dimensions if one])
                return submission._replace(fields=written | {"style": style})
    return None


def _own_fields(editor: Editor, style: str) -> Fields:
    saved, key = editor.fields, editor.key
    name = st.text_input("Name", editor.title, placeholder="Support quality", key=f"{key}name")
    first, second = st.expander("Purpose, scale and pass mark").columns(2, gap="medium")
    bands = editing.pairs_as_text((f"{band['min']:g}", band["name"]) for band in saved.get("bands", ()))
    fields: Fields = {
        "name": name,
        "description": first.text_area(
            "What it is for (optional)", saved.get("description", ""), height=68, key=f"{key}description"
        ),
        "bands": "",
    }
    if style == "weighted":
        fields["scale"] = second.slider("Scale", 0, TOP_LEVEL, saved.get("scale", (1, 5)), key=f"{key}scale")
    if style in ("weighted", "azure"):
        fields["bands"] = first.text_area(
            "Bands, each with its lowest score (optional)",
            bands,
            "content",
            placeholder="4: Good\n1: Poor",
            key=f"{key}bands",
        )
        fields["pass_threshold"] = second.slider(
            "Pass mark, as a share of the scale",
            0.0,
            1.0,
            saved.get("pass_threshold", 0.5),
            key=f"{key}pass",
            help="The weighted mean must reach this. On a scale of 1 to 5, 0.5 is a mean of 3.",
        )
        second.caption("Changing weights, minimums, bands or the pass mark rescores nothing.")
    if style == "azure":
        second.caption("A locked catch-all dimension is part of every rubric written in this style.")
    return fields


def _dimension_fields(saved: Fields, key: str, style: str) -> Fields:
    def lines(name: str, label: str, placeholder: str) -> list[str]:
        text = st.text_area(
            label, "\n".join(saved.get(name, ())), "content", placeholder=placeholder, key=f"{key}{name}"
        )
        return [line for line in text.splitlines() if line.strip()]

    is_locked = style == "azure" and saved.get("id") in CATCH_ALLS
    first, second, third = st.columns([2, 1, 1], vertical_alignment="bottom")
    name = first.text_input(
        "Dimension name", saved.get("name") or in_words(saved.get("id", "")), key=f"{key}name"
    )
    fields: Fields = {"id": saved.get("id"), "name": name}
    if style in ("weighted", "azure"):
        fields["weight"] = second.number_input(
            "Weight",
            value=float(saved.get("weight", 1)),
            step=1.0,
            format="%g",
            key=f"{key}weight",
            disabled=is_locked,
        )
        fields["threshold"] = third.number_input(
            "Minimum",
            value=saved.get("threshold"),
            step=0.5,
            format="%g",
            placeholder="None",
            key=f"{key}threshold",
            help="A score under this fails the trace, whatever the mean.",
        )
    if style == "safety":
        fields["allowed"] = second.checkbox(
            "Allowed behavior", bool(saved.get("allowed")), key=f"{key}allowed"
        )
    fields["description"] = st.text_input(
        "Description",
        saved.get("description", ""),
        placeholder="The reply is courteous.",
        key=f"{key}description",
        disabled=is_locked,
    )
    if style != "weighted":
        fields["always_applicable"] = st.checkbox(
            "Always applies", saved.get("always_applicable", False), key=f"{key}always", disabled=is_locked
        )
    left, right = st.columns(2)
    with left:
        fields["problems"] = lines("problems", "Problems, one a line", "The assistant is rude.")
    with right:
        fields["strengths"] = lines("strengths", "Strengths, one a line", "The assistant thanks the user.")
    st.caption("The local scorer checks these concrete statements. With none, its score has low confidence.")
    levels = editing.pairs_as_text(saved.get("levels", {}).items())
    fields["levels"] = st.text_area(
        "What the levels mean, one a line",
        levels,
        "content",
        placeholder="1: Insulting\n5: Warm and polite",
        key=f"{key}levels",
    )
    fields |= editing.scope_field(saved, key)
    with st.expander("For reviewers and the queue"):
        fields |= editing.reviewer_fields(saved, key, is_dimension=True)
    if (
        saved
        and not is_locked
        and st.checkbox("Remove this dimension", key=f"{key}remove", help="Its results and labels are kept.")
    ):
        return {}
    return fields if saved or fields["name"] or fields["description"] else {}


def _policy_fields(saved: Fields, key: str) -> Fields:
    judges = list(
        dict.fromkeys(filter(None, [*services.chat_judges(session.context()), saved.get("rewriter")]))
    )
    first, second, third = st.columns(3)
    return {
        "action": first.selectbox(
            "If a reply does not pass",
            list(_ACTIONS),
            list(_ACTIONS).index(saved.get("action", "log_only")),
            _ACTIONS.__getitem__,
            key=f"{key}action",
        ),
        "rewriter": second.selectbox(
            "Rewritten by",
            judges,
            judges.index(saved["rewriter"]) if saved.get("rewriter") else None,
            placeholder="A chat judge",
            key=f"{key}rewriter",
        ),
        "max_attempts": third.number_input("Tries", 1, 5, saved.get("max_attempts", 2), key=f"{key}tries"),
        "fallback": st.text_input(
            "Fallback, if no rewrite passes",
            saved.get("fallback", ""),
            placeholder="Sorry, I cannot help with that.",
            key=f"{key}fallback",
        ),
        "enforced": st.checkbox(
            "Enforce it. Otherwise it only says what it would do.",
            saved.get("enforced", False),
            key=f"{key}enforced",
        ),
    }


def _as_written(fields: Fields, dimensions: list[Fields]) -> Fields:
    if not fields["name"].strip() or not dimensions:
        raise TraceJuryError("Give the rubric a name, and at least one dimension with a description.")
    taken = [one["id"] for one in fields.get("dimensions", ())]
    written = []
    for one in dimensions:
        taken.append(one["id"] or new_identifier(one["name"] or one["description"], taken))
        levels = dict(editing.parse_pairs(one["levels"], "5: Warm and polite"))
        written.append(editing.with_examples(one) | {"id": taken[-1], "levels": levels})
    bands = [{"min": low, "name": name} for low, name in editing.parse_pairs(fields["bands"], "7: Good")]
    return fields | {"bands": bands, "dimensions": written}
