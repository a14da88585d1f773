"""The labeling desk."""

import streamlit as st

from components import desk, session
from tracejury.workflows import catalog
from tracejury.workflows.review import auditing

TAKING_TURNS, BY_TRACE = "", "*"

if not session.view().name:
    st.title("Review")
view, context = session.require_dataset(), session.context()
modes = {TAKING_TURNS: "All questions, taking turns", BY_TRACE: "Every open question on one trace"}
modes |= catalog.load(context).titles()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Review", width="stretch")
    mode = st.selectbox(
        "What to label",
        list(modes),
        format_func=modes.__getitem__,
        label_visibility="collapsed",
        width=320,
        **session.in_url("question", list(modes)),
    )
desk.show(context, view.name, question="" if mode == BY_TRACE else mode, by_trace=mode == BY_TRACE)
if context.user.is_admin and not auditing.any_open(context, view.name):
    session.link("insights", "For a rate that you can trust, mix in a random audit", ":material/casino:")
