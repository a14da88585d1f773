"""Disagreements, and an audit's draws that have no blind label, each settled with one click."""

import streamlit as st

from components import markup, session
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.labels import MAX_NOTE_LENGTH
from tracejury.domain.questions import in_words
from tracejury.workflows.review import evidence, labeling, team
from tracejury.workflows.review.subjects import Case

_AT_ONCE = 20
_SHORT_CHARACTERS = 1200


def show() -> None:
    view, is_admin = session.view(), session.is_admin()
    if not (cases := team.to_settle(session.context(), view.name)):
        st.info(
            "Nothing is left to settle. An item comes here when its reviewers disagree, "
            "or when an audit has drawn it and it has no blind label."
        )
        with st.container(horizontal=True):
            session.link("insights", "See the rates", ":material/insights:")
            session.link("export", "Export the labels", ":material/download:")
        return
    st.caption(
        "Your ruling decides the item, and is saved at once. The reviewers' own labels stay."
        if is_admin
        else "An admin's ruling decides each of these."
    )
    for case in cases[:_AT_ONCE]:
        _card(case)
    if is_admin:
        st.button("Show the next ones" if len(cases) > _AT_ONCE else "Done", type="primary")


@st.fragment
def _card(case: Case) -> None:
    """A fragment, so that a settled card keeps its place, and a second click cannot land on the next."""
    trace = evidence.load_trace(session.context(), case.revision_id)
    is_short = len(trace.messages_json) < _SHORT_CHARACTERS
    with st.container(border=True):
        left, right = st.columns([3, 2], gap="medium")
        with left:
            markup.show("muted", case.subject.trace_id)
            with st.container(height="content" if is_short else 420, border=False):
                markup.show("transcript", trace, case.question.wording.judged(trace))
        with right:
            markup.show("question", case.question)
            markup.show("label_lines", case.labels)
            if session.is_admin():
                _ruling(case)
            markup.show("guidance", case.question)


def _ruling(case: Case) -> None:
    key = f"ruling{case.subject}"

    def save() -> None:
        """In a callback, which runs even if the next click leaves the tab."""
        verdict, note = st.session_state[key], st.session_state[f"{key}note"]
        try:
            if verdict:
                labeling.label(session.context(), case.subject, verdict, kind="adjudication", note=note)
                st.session_state[f"{key}outcome"] = f"Saved: {in_words(verdict).lower()}."
        except TraceJuryError as error:
            st.session_state[f"{key}outcome"] = f"Not saved. {error}"

    st.segmented_control(
        "Ruling",
        case.question.wording.outcomes,
        format_func=in_words,
        required=True,
        key=key,
        on_change=save,
    )
    st.text_input(
        "Note",
        max_chars=MAX_NOTE_LENGTH,
        placeholder="Note (optional)",
        label_visibility="collapsed",
        key=f"{key}note",
        on_change=save,
    )
    markup.show("muted", st.session_state.pop(f"{key}outcome", "Not settled yet."))
