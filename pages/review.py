"""The labeling desk, for the whole queue, for a filter's traces or for one audit."""

import streamlit as st

from components import desk, filter_box, markup, session
from tracejury.domain.errors import UnknownError
from tracejury.workflows.review import audit_progress

TAKING_TURNS, BY_TRACE = "", "*"

if not session.view().name:
    st.title("Review")
view, context = session.require_dataset(), session.context()


def show_audit(name: str) -> None:
    try:
        audit = audit_progress.of(context, view.name, name)
    except UnknownError as error:
        st.title("Review")
        markup.notice(error.on_page, "warning")
        with st.container(horizontal=True):
            session.link("insights", "Rates and audits", ":material/insights:")
            session.link("review", "Review the whole queue", ":material/rate_review:")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            markup.show("heading", f"Audit of {audit.name}", level=1)
        if comparison := audit.comparison:
            for other in {comparison["baseline"], comparison["dataset"]} - {view.name}:
                session.link(
                    "review", "Label the other run", ":material/rate_review:", dataset=other, audit=name
                )
            session.link("compare", "Back to the comparison", ":material/compare_arrows:", **comparison)
        else:
            session.link("review", "Review the whole queue", ":material/rate_review:")
    desk.show(context, view, audit=audit.audit)


def show_queue() -> None:
    modes = {TAKING_TURNS: "All questions, taking turns", BY_TRACE: "Every open question on one trace"}
    modes |= session.questions().titles()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Review", width="stretch")
        where = filter_box.show()
        mode = st.selectbox(
            "What to label",
            list(modes),
            format_func=modes.__getitem__,
            label_visibility="collapsed",
            width=320,
            **session.in_url("question", list(modes)),
        )
    with st.container():
        if where and not filter_box.check(where):
            return
    audits = audit_progress.of_all(context, view.name)
    with st.container():  # Always there, so that an audit's start or end does not draw the desk anew.
        markup.show("audit_offers", [audit for audit in audits if audit.own_left or audit.own_skipped], view)
    desk.show(
        context, view, question="" if mode == BY_TRACE else mode, by_trace=mode == BY_TRACE, where=where
    )
    if context.user.is_admin and not audits:
        session.link("insights", "For a rate that you can trust, start a random audit", ":material/casino:")


if asked := st.query_params.get("audit"):
    show_audit(asked)
else:
    show_queue()
