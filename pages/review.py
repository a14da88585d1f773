"""The labeling desk."""

import streamlit as st

from components import desk, session
from tracejury.workflows import catalog

TAKING_TURNS, BY_TRACE = "", "*"

if not session.view().name:
    st.title("Review")
view, context = session.require_dataset(), session.context()
modes = {TAKING_TURNS: "All questions, taking turns", BY_TRACE: "Every open question on one trace"}
modes |= catalog.load(context).titles()


def choose() -> None:
    st.query_params["question"] = st.session_state["review_mode"]


mode = st.session_state["review_mode"] = (
    asked if (asked := st.query_params.get("question", "")) in modes else ""
)
with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Review", width="stretch")
    st.selectbox(
        "What to label",
        list(modes),
        format_func=modes.__getitem__,
        key="review_mode",
        on_change=choose,
        label_visibility="collapsed",
        width=320,
    )
desk.show(context, view.name, question="" if mode == BY_TRACE else mode, by_trace=mode == BY_TRACE)
