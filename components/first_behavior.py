"""The shortest way from traces to something to score: one sentence, or a starter."""

import streamlit as st

from components import session
from tracejury.domain.definitions import Definitions
from tracejury.domain.written import new_identifier
from tracejury.workflows import catalog
from tracejury.workflows.definitions import defining, library


def show() -> None:
    context = session.context()
    taken = catalog.load(context).ids("behavior")
    with st.form("first_behavior", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        sentence = st.text_input(
            "What do you want to find? Write it as a statement about one conversation.",
            placeholder="The customer is frustrated.",
        )
        if st.form_submit_button("Look for this", type="primary") and sentence.strip():
            with session.refusals_shown():
                written = {"id": new_identifier(sentence, taken), "definition": sentence}
                defining.define(context, Definitions.parse({"behaviors": [written]}))
                st.rerun()
    starters = {one.id: one.title for one in defining.starter_behaviors() if one.id not in taken}
    if chosen := st.pills("Or take a starter", list(starters), format_func=starters.__getitem__):
        library.add(context, [chosen])
        st.rerun()
    session.link(
        "behaviors", "More starters, exact rules on tools, and trying a wording first", ":material/checklist:"
    )
