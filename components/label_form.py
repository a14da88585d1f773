"""Labeling away from the desk: on a trace's page, and in one's history."""

from collections.abc import Sequence

import streamlit as st

from components import markup, session
from tracejury.domain.labels import MAX_NOTE_LENGTH, Label, LabelKind
from tracejury.domain.questions import Question, in_words
from tracejury.domain.traces import Trace
from tracejury.workflows.review import evidence, labeling
from tracejury.workflows.review.subjects import Subject


def label_form(
    subject: Subject, question: Question, trace: Trace, mine: Label | None, kind: LabelKind = "label"
) -> None:
    """Its widgets are keyed by what is on screen, so nothing typed can move to another item."""
    key = f"{subject}{kind}{mine.id if mine else ''}"
    numbers = range(len(trace.messages))

    def save() -> None:
        """A callback keeps the subject that was shown, even if the trace has been revised since."""
        verdict, note, marked = (st.session_state[key + name] for name in ("verdict", "note", "marked"))
        if verdict:
            with session.refusals_flashed():
                labeling.label(
                    session.context(), subject, verdict, kind=kind, note=note, marked_message=marked
                )
                session.flash(f"Saved: {in_words(verdict).lower()} for {question.name}.")

    with st.form(key, border=False):
        st.segmented_control(
            "Ruling" if kind == "adjudication" else "Your label",
            question.wording.outcomes,
            default=mine.verdict if mine and mine.verdict in question.wording.outcomes else None,
            format_func=in_words,
            key=f"{key}verdict",
        )
        st.text_area(
            "Note", mine.note if mine else "", height=68, max_chars=MAX_NOTE_LENGTH, key=f"{key}note"
        )
        st.selectbox(
            "The message that shows it",
            numbers,
            index=mine.marked_message if mine else None,
            format_func=lambda index: (
                f"#{index + 1} {trace.messages[index].role}: "
                + markup.clipped(trace.messages[index].text, 60)
            ),
            placeholder="Optional",
            key=f"{key}marked",
        )
        if st.form_submit_button(
            "Save ruling" if kind == "adjudication" else "Save label", type="primary", on_click=save
        ):
            if st.session_state[f"{key}verdict"]:
                st.rerun()  # Closes the dialog, if this is in one.
            st.error("Choose a label first.")


@st.dialog("Correct it", width="large")
def label_dialog(
    subject: Subject, revision_id: int, question: Question, labels: Sequence[Label], kind: LabelKind
) -> None:
    """Shows the trace and the given labels, but no scorer's answer."""
    trace = evidence.load_trace(session.context(), revision_id)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        markup.show("muted", subject.trace_id)
        markup.show("transcript", trace, question.wording.judged(trace))
    with right:
        markup.show("question", question)
        markup.show("label_lines", labels)
        label_form(subject, question, trace, labels[0] if kind == "label" else None, kind)
        markup.show("guidance", question)


def undo_button(dataset: str, label: Label, caption: str = "Undo") -> None:
    def undo() -> None:
        with session.refusals_flashed():
            labeling.undo(session.context(), dataset, label.id)
            session.flash("Undone.")

    st.button(caption, key=f"undo_{label.id}", on_click=undo, icon=":material/undo:", type="tertiary")
