"""Write and edit rubrics."""

import streamlit as st

from components import editing, markup, session
from components.editing import Fields
from tracejury.domain.definitions import TOP_LEVEL, new_identifier
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import in_words
from tracejury.workflows import catalog

st.title("Rubrics")
view, rubrics = session.view(), catalog.load(session.context()).rubrics
editing_now = rubrics.get(st.query_params.get("id", ""))
saved = editing_now.model_dump() if editing_now else {}
key = f"rubric{saved.get('id')}{st.session_state.get('saves', 0)}"


def dimension_fields(saved: Fields, key: str) -> Fields:
    def lines(name: str, label: str, placeholder: str) -> list[str]:
        text = st.text_area(
            label, "\n".join(saved.get(name, ())), "content", placeholder=placeholder, key=f"{key}{name}"
        )
        return [line for line in text.splitlines() if line.strip()]

    first, second, third = st.columns([2, 1, 1])
    fields: Fields = {
        "id": saved.get("id"),
        "name": first.text_input(
            "Dimension name", saved.get("name") or in_words(saved.get("id", "")), key=f"{key}name"
        ),
        "weight": second.number_input(
            "Weight", value=float(saved.get("weight", 1)), step=1.0, format="%g", key=f"{key}weight"
        ),
        "threshold": third.number_input(
            "Minimum",
            value=saved.get("threshold"),
            step=0.5,
            format="%g",
            placeholder="None",
            key=f"{key}threshold",
            help="A score under this fails the trace, whatever the mean.",
        ),
        "description": st.text_input(
            "Description",
            saved.get("description", ""),
            placeholder="The reply is courteous.",
            key=f"{key}description",
        ),
    }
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
    if saved and st.checkbox(
        "Remove this dimension", key=f"{key}remove", help="Its results and labels are kept."
    ):
        return {}
    return fields if saved or fields["name"] or fields["description"] else {}


def as_written(fields: Fields, dimensions: list[Fields], meaning_changed: bool) -> Fields:
    if not fields["name"].strip() or not dimensions:
        raise TraceJuryError("Give the rubric a name, and at least one dimension with a description.")
    taken = [one["id"] for one in saved.get("dimensions", ())]
    written = []
    for one in dimensions:
        taken.append(one["id"] or new_identifier(one["name"] or one["description"], taken))
        levels = dict(editing.parse_pairs(one["levels"], "5: Warm and polite"))
        written.append(
            editing.with_examples(one)
            | {"id": taken[-1], "levels": levels, "meaning_changed": meaning_changed}
        )
    bands = [{"min": low, "name": name} for low, name in editing.parse_pairs(fields["bands"], "7: Good")]
    identifier = saved.get("id") or new_identifier(fields["name"], rubrics)
    return fields | {"id": identifier, "bands": bands, "dimensions": written}


left, right = st.columns([1, 2.6], gap="large")
with left:
    entries = [("", "+ New rubric", "")] + [
        (one.id, one.title, ", ".join(dimension.title for dimension in one.dimensions))
        for one in rubrics.values()
    ]
    markup.show("chooser", "rubrics", "id", entries, saved.get("id", ""), view.name)
    editing.definitions_upload()

with right:
    with st.form(key, enter_to_submit=False):
        first, second = st.columns(2, gap="medium")
        fields: Fields = {
            "name": first.text_input(
                "Name",
                editing_now.title if editing_now else "",
                placeholder="Support quality",
                key=f"{key}name",
            ),
            "description": first.text_area(
                "What it is for (optional)", saved.get("description", ""), height=68, key=f"{key}description"
            ),
            "bands": first.text_area(
                "Bands, each with its lowest score (optional)",
                editing.pairs_as_text((f"{band['min']:g}", band["name"]) for band in saved.get("bands", ())),
                height="content",
                placeholder="4: Good\n1: Poor",
                key=f"{key}bands",
            ),
            "scale": second.slider("Scale", 0, TOP_LEVEL, saved.get("scale", (1, 5)), key=f"{key}scale"),
            "pass_threshold": second.slider(
                "Pass mark, as a share of the scale",
                0.0,
                1.0,
                saved.get("pass_threshold", 0.5),
                key=f"{key}pass",
                help="The weighted mean must reach this. On a scale of 1 to 5, 0.5 is a mean of 3.",
            ),
        }
        second.caption("Changing weights, minimums, bands or the pass mark rescores nothing.")
        existing = list(saved.get("dimensions", ()))
        slots = existing + [{}] * st.session_state.get(f"{key}added", 0 if existing else 1)
        # Tab names are Markdown, so they are made from ids, which hold nothing that it could fetch.
        names = [in_words(one["id"]) if one else f"New {number}" for number, one in enumerate(slots, start=1)]
        newest = names[-1] if len(slots) > len(existing) else None
        dimensions = []
        for position, tab in enumerate(st.tabs(names, default=newest, key=f"{key}tabs{len(slots)}")):
            with tab:
                dimensions.append(
                    dimension_fields(slots[position], f"{key}{slots[position].get('id', position)}")
                )
        meaning_changed = editing.meaning_field(key) if editing_now else True
        with st.container(horizontal=True):
            is_saved = st.form_submit_button("Save rubric", type="primary")
            added = {f"{key}added": len(slots) - len(existing) + 1}
            st.form_submit_button("Add a dimension", on_click=st.session_state.update, args=(added,))
        if is_saved:
            with session.refusals_shown():
                written = as_written(fields, list(filter(None, dimensions)), meaning_changed)
                editing.save({"rubrics": [written]})
                markup.go_to("rubrics", **view.parameters, id=written["id"])
    if editing_now:
        editing.show_versions([question.key for question in editing_now.questions()])
