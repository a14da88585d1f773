"""One trace: its fields, transcript, notes, results and labels."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from components import escalation, markup, result_views, scoring, session, students, trace_labels
from components.trace_page import TracePage
from tracejury.domain.errors import TraceJuryError
from tracejury.workflows.datasets import browsing
from tracejury.workflows.review import evidence

view, context = session.require_dataset(), session.context()
current = session.questions()
trace_id, revision = st.query_params.get("id", ""), st.query_params.get("revision", "")


def open_trace(revision: str) -> browsing.TraceView:
    return browsing.open_trace(context, view.name, trace_id, revision=revision, scorer=view.scorer_name)


def once_opened(name: str, part: Any, draw: Callable[[], object]) -> None:
    """What is folded away is not drawn until it is opened. It then stays, with what was typed in it."""
    if part.open:
        st.session_state[f"{name}_opened_on"] = trace_id
    if st.session_state.get(f"{name}_opened_on") == trace_id:
        with part:
            draw()


def show_results() -> None:
    seen = open_trace(shown.revision.hash)
    missing = {
        key: "Scored before an edit; score again" if key in seen.stale else "Not scored"
        for key in current.questions
    } | dict.fromkeys(seen.hidden, "Hidden until you label it")
    markup.show(
        "answers",
        [one.question for one in current.select(current.singles, ())],
        seen.results,
        missing,
    )
    for rubric in current.rubrics.values():
        if any(key.rubric == rubric.id for key in [*seen.results, *seen.stale, *seen.hidden]):
            result_views.show_rubric(
                rubric, seen.grades.get(rubric.id), seen.results, missing, trace_id * seen.revision.is_current
            )
    result_views.show_provenance(seen.results)
    if seen.results or seen.hidden:
        return
    if session.is_scoring():
        st.caption("Scoring is under way. Results appear here as they arrive.")
    else:
        session.link("overview", "Score this dataset on the Overview page", ":material/dashboard:")


def add_turns_form() -> None:
    with st.form(f"turns{view.name}{trace_id}{shown.revision.hash}", border=False):
        text = st.text_area("What came next", placeholder="User: That fixed it, thanks.")
        st.caption("This makes a new revision and scores it. This one keeps its results and labels.")
        if st.form_submit_button("Add and score"):
            with session.refusals_shown():
                evidence.add_turns(context, view.name, trace_id, shown.revision.hash, text)
                markup.go_to("trace", **view.parameters, id=trace_id)


if not trace_id:
    markup.go_to("traces", **view.parameters)
try:
    shown = open_trace(revision)
except TraceJuryError as error:
    st.title("Trace")
    markup.notice(str(error), "error")
    session.link("traces", "Browse the traces", ":material/forum:")
    st.stop()
st.html(markup.FOLDER / "trace_page.css")
head = st.container(gap="xsmall")
with head:
    page = TracePage(shown)
    page.show_way_back()
detail = (
    f"{len(shown.trace.messages):,} messages · from {shown.revision.source} · revision {shown.revision.hash}"
)
with head, st.container(horizontal=True, vertical_alignment="bottom"):
    with st.container(width="stretch"):
        markup.show("heading", trace_id, detail, level=1)
    session.link("traces", "More like this", ":material/manage_search:", like=trace_id)
    if context.user.is_admin:
        session.link("behaviors", "Make a behavior from this", ":material/add:", **{"from": trace_id})
with head:
    page.show_fields()
    if not shown.revision.is_current:
        st.warning("This is an earlier revision. It is not counted on the Overview page.")

left, right = st.columns([3, 2], gap="medium")
with right:  # First, so that the keys work while a long transcript arrives.
    page.show_panel()
with left:
    result_views.show_transcript(
        shown.trace,
        (saved.question for saved in current.questions.values()),
        shown.results,
        labels=[placed.label for placed in shown.labels],
        search=page.search,
        key=page.key,
    )
    if shown.revision.is_current:
        turns = st.expander("Add later turns or a tool result", on_change="rerun")
        once_opened("turns", turns, add_turns_form)
    if shown.trace.metadata:
        metadata = st.expander("Metadata", on_change="rerun")
        once_opened("metadata", metadata, lambda: markup.show("json_text", shown.trace.metadata_json))
    if len(shown.revisions) > 1:
        rows = [
            (
                {
                    "text": one.hash,
                    "href": markup.url("trace", **view.parameters, id=trace_id, revision=one.hash),
                },
                one.message_count,
                shown.labels_by_revision[one.id],
                one.source,
                markup.minute(one.created_at),
            )
            for one in shown.revisions
        ]
        markup.show("table", ["Revision", "Messages", "Labels", "From", "Added"], rows)
with right:
    results_tab, labels_tab = st.tabs(["Results", "Labels"], key="trace_tab", on_change="rerun")
    with results_tab:
        declined = [
            key
            for key, result in shown.results.items()
            if result.value.status == "declined" and key in current.questions
        ]
        with st.container():  # Always there, so that the offer moves nothing else.
            if shown.revision.is_current:
                escalation.for_trace(trace_id, [current.questions[key] for key in declined])
        scoring.live(show_results)
        if shown.revision.is_current:
            students.offer_teacher(trace_id, shown.results)
    once_opened("labels", labels_tab, lambda: trace_labels.show(view.name, trace_id, shown))
