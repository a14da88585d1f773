"""Write, draft, edit and convert rubrics."""

import json

import streamlit as st

from components import editing, markup, session
from components.rubric_form import rubric_form
from tracejury.workflows import catalog, defining, drafting, services

st.title("Rubrics")
context, view = session.context(), session.view()
current = catalog.load(context)
editing_now = current.rubrics.get(st.query_params.get("id", ""))


def draft_form() -> None:
    with st.expander("Draft one for me"), st.form("draft", border=False):
        description = st.text_area(
            "What the assistant does, and what matters", placeholder="A billing support bot."
        )
        system_prompt = st.text_area("Its system prompt (optional)", height=68)
        use_traces = view.name and st.checkbox("Look at a few traces of this dataset")
        writer = st.selectbox(
            "Written by",
            ["", *services.chat_judges(context)],
            format_func=lambda one: one or "Picked from the starter library",
            help="A chat judge is sent what you give here. The library needs no model.",
        )
        if st.form_submit_button("Draft"):
            with session.refusals_shown(), st.spinner("Drafting"):
                drafted = drafting.draft_rubric(
                    context,
                    description=description,
                    system_prompt=system_prompt,
                    dataset=view.name if use_traces else "",
                    writer=writer,
                )
                editing.reset_forms()
                st.session_state["rubric_draft"] = drafted.model_dump()
                session.flash("Here is a draft. Edit it, then save it.")
                markup.go_to("rubrics", **view.parameters)


left, right = st.columns([1, 2.6], gap="large")
with left:
    entries = [("", "+ New rubric", "")] + [
        (one.id, one.title, ", ".join(dimension.title for dimension in one.dimensions))
        for one in current.rubrics.values()
    ]
    markup.show("chooser", "rubrics", "id", entries, editing_now.id if editing_now else "", view.name)
    draft_form()
    editing.definitions_upload()

with right:
    saved = editing_now.model_dump() if editing_now else st.session_state.get("rubric_draft", {})
    key = editing.form_key(f"rubric{saved.get('id')}")
    if written := rubric_form(saved, key, is_new=not editing_now, taken=current.rubrics):
        with session.refusals_shown():
            editing.save({"rubrics": [written]})
            st.session_state.pop("rubric_draft", None)
            markup.go_to("rubrics", **view.parameters, id=written["id"])
    if editing_now:
        editing.show_versions([question.key for question in editing_now.questions()])
        with st.container(horizontal=True, vertical_alignment="center"):
            session.link(
                "what_if", "See what other weights would block", ":material/tune:", rubric=editing_now.id
            )
            if editing_now.style != "weighted":
                document = json.dumps(defining.as_azure(editing_now), indent=2, ensure_ascii=False)
                st.download_button(
                    "Download as Azure JSON", document, f"{editing_now.id}.json", icon=":material/download:"
                )
