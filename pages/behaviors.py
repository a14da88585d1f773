"""Write and edit behaviors."""

import streamlit as st

from components import editing, markup, session
from tracejury.domain.definitions import Definitions
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import QuestionKey
from tracejury.domain.written import new_identifier
from tracejury.workflows import catalog, defining

st.title("Behaviors")
context, view = session.context(), session.view()
behaviors = catalog.load(context).behaviors
editing_now = behaviors.get(st.query_params.get("id", ""))
saved = editing_now.model_dump() if editing_now else {}

left, right = st.columns([1, 2], gap="large")
with left:
    entries = [
        ("", "+ New behavior", ""),
        *((one.id, one.title, one.definition) for one in behaviors.values()),
    ]
    markup.show("chooser", "behaviors", "id", entries, saved.get("id", ""), view.name)
    starters = tuple(one for one in defining.starter_behaviors() if one.id not in behaviors)
    if starters and st.button(
        f"Add {len(starters)} starter behaviors", help="Common ones for support conversations."
    ):
        defining.define(context, Definitions(behaviors=starters))
        st.rerun()
    editing.definitions_upload()

key = editing.form_key(f"behavior{saved.get('id')}")
with right:
    with st.form(key, enter_to_submit=False):
        fields: editing.Fields = {
            "name": st.text_input(
                "Name", editing_now.title if editing_now else "", placeholder="Fix accepted", key=f"{key}name"
            ),
            "definition": st.text_area(
                "Definition",
                saved.get("definition", ""),
                height=80,
                key=f"{key}definition",
                placeholder="One concrete sentence that says who does what: "
                "The customer confirms that the fix worked.",
            ),
            "absent_when": st.text_input(
                "Absent when (optional)",
                saved.get("absent_when", ""),
                key=f"{key}absent",
                placeholder="The customer says that the problem is still there.",
            ),
        }
        st.caption(
            "Fill this in for an outcome that a trace can end before. A trace that shows neither is then "
            "**not observable**. Left empty, a trace that does not show it is usually **absent**."
        )
        fields |= editing.scope_field(saved, key)
        with st.expander("For reviewers and the queue"):
            fields |= editing.reviewer_fields(saved, key, is_dimension=False)
        if editing_now:
            fields["meaning_changed"] = editing.meaning_field(key)
        if st.form_submit_button("Save behavior", type="primary"):
            with session.refusals_shown():
                if not fields["definition"].strip():
                    raise TraceJuryError("Write a definition first.")
                if any(
                    one.title.casefold() == fields["name"].strip().casefold()
                    for one in behaviors.values()
                    if one is not editing_now
                ):
                    raise TraceJuryError("Another behavior has this name. Choose a different one.")
                identifier = saved.get("id") or new_identifier(
                    fields["name"] or fields["definition"], behaviors
                )
                editing.save({"behaviors": [editing.with_examples(fields) | {"id": identifier}]})
                markup.go_to("behaviors", **view.parameters, id=identifier)
    if editing_now:
        editing.show_versions([QuestionKey(editing_now.id)])
