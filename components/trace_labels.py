"""One trace's labels, and the form that adds one: on its page, and beside another run."""

import streamlit as st

from components import markup, session
from components.label_form import label_form, undo_button
from tracejury.domain.labels import LabelKind
from tracejury.domain.questions import QuestionKey
from tracejury.workflows import catalog
from tracejury.workflows.datasets.browsing import TraceView
from tracejury.workflows.definitions import belonging
from tracejury.workflows.review.subjects import Subject


def show(dataset: str, trace_id: str, shown: TraceView, first: str = "") -> None:
    """`first` names the question to begin with."""
    context = session.context()
    current = belonging.own_first(context, dataset)
    titles = current.titles()
    if elsewhere := shown.labels_by_revision.total() - shown.labels_by_revision[shown.revision.id]:
        st.caption(f"Labels on other revisions, which are linked under the transcript: {elsewhere:,}.")
    everything = catalog.load(context)
    for placed in shown.labels:
        is_old = placed.meaning_id not in everything.by_meaning
        about = (
            everything.titles().get(str(placed.question), str(placed.question))
            + " (earlier wording)" * is_old
        )
        with st.container(horizontal=True):
            markup.show("label_line", placed.label, about)
            if placed.label.reviewer == context.user.name:
                undo_button(dataset, placed.label)
    if not titles:
        st.info("There is nothing to label it for. Define a behavior first.")
        return
    names = list(titles)
    begun = names.index(first) if first in titles else 0
    asked = st.selectbox("Label this trace for", names, begun, format_func=titles.__getitem__)
    question, version = current.question(QuestionKey.parse(asked))
    about_it = [placed.label for placed in shown.labels if placed.meaning_id == version.meaning_id]
    markup.show("muted", question.wording.text)
    can_rule = context.user.is_admin and any(
        label.kind == "adjudication" or label.reviewer != context.user.name for label in about_it
    )
    is_ruling = can_rule and st.toggle("Give a ruling, which decides it over the reviewers' labels")
    kind: LabelKind = "adjudication" if is_ruling else "label"
    given = (
        label
        for label in about_it
        if label.kind == kind and (is_ruling or label.reviewer == context.user.name)
    )
    subject = Subject(dataset, trace_id, asked, shown.revision.hash, version.hash)
    label_form(subject, question, shown.trace, next(given, None), kind)
