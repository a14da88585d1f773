"""A dataset's traces: searched by word or by meaning, filtered and paged."""

import math
from functools import partial

import streamlit as st

from components import downloads, markup, scoring, sending, session
from tracejury.domain.questions import QuestionKey, in_words
from tracejury.workflows import catalog
from tracejury.workflows.datasets import browsing, similar
from tracejury.workflows.review import blindness

MOST_COLUMNS = 6
READING_SECONDS = 1.5

st.title("Traces")
view, context = session.require_dataset(), session.context()
current = catalog.load(context)
# A rubric as a whole is "rubric/".
names = current.titles() | {f"{rubric.id}/": rubric.title for rubric in current.rubrics.values()}

search, asked, show, like = (st.query_params.get(name, "") for name in ("search", "question", "show", "like"))
by_meaning = st.query_params.get("by") == "meaning" and not like
key = QuestionKey.parse(asked)
chosen = browsing.Filter(
    view.name,
    "" if by_meaning else search,
    key if key.id else None,
    "" if key.id else key.rubric,
    show,
    view.scorer_name,
    meaning=search.strip() if by_meaning else "",
    like=like,
)

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.text_input(
        "Search",
        placeholder="What happens, in your own words" if by_meaning else "Words, an id, or a metadata value",
        icon=":material/search:",
        **session.in_url("search", resets=["page"]),
    )
    if not like:
        ways = ["word", "meaning"]
        st.selectbox(
            "By", ways, format_func=in_words, width=125, **session.in_url("by", ways, resets=["page"])
        )
    st.selectbox(
        "Behavior or rubric",
        list(names),
        None,
        names.__getitem__,
        placeholder="Any",
        **session.in_url("question", list(names), optional=True, resets=["page", "show"]),
    )
    verdicts = browsing.show_options(current, chosen)
    st.selectbox(
        "Scored as",
        verdicts,
        None,
        in_words,
        placeholder="Anything",
        disabled=not asked,
        width=190,
        **session.in_url("show", verdicts, optional=True, resets=["page"]),
    )

read_more = partial(similar.read_more, context, view.name, meaning=chosen.meaning, like=like)
coverage = None
with st.container():
    if like:
        with st.container(horizontal=True, vertical_alignment="center"):
            markup.notice(f"Traces like {like}, the closest first.")
            session.link("behaviors", "Make a behavior from it", ":material/add:", **{"from": like})
            session.link("traces", "Show all", ":material/close:")
    if like or chosen.meaning:
        if st.session_state.get("searched") != (view.name, like, chosen.meaning):
            with st.spinner("Reading traces. The first time, a 90 MB model is downloaded."):
                read_more(seconds=READING_SECONDS)
            st.session_state["searched"] = view.name, like, chosen.meaning
        coverage = read_more(seconds=0)
        if not coverage.is_whole:
            st.progress(
                coverage.read / coverage.total,
                f"Searched {coverage.read:,} of {coverage.total:,} traces so far, the likeliest first. "
                "Each is read only once, while this page is open.",
            )
total = browsing.count(context, chosen)
pages = range(1, max(1, math.ceil(total / browsing.PAGE_SIZE)) + 1)


def show_list(page: int) -> None:
    listed = browsing.page(context, chosen, page)
    scored = {key for trace in listed for key in (*trace.values, *trace.stale)}
    columns = [saved.question for key, saved in current.questions.items() if key in scored and not key.rubric]
    if chosen.question:
        columns = [
            current.question(chosen.question).question,
            *(one for one in columns if one.key != chosen.question),
        ]
    rubrics = [
        rubric for rubric in current.rubrics.values() if any(rubric.id in trace.grades for trace in listed)
    ]
    if listed:
        markup.show("trace_list", view, listed, columns[:MOST_COLUMNS], rubrics)
        bars = {one.key for one in columns[:MOST_COLUMNS]}
        shown = {
            trace.row.revision_id: [key for key in trace.values if key in bars or key.rubric in trace.grades]
            for trace in listed
        }
        blindness.note_listed(context, view.name, shown)
    else:
        st.info(
            "No trace matches. Clear the search or the filter"
            + ", or search by meaning" * bool(chosen.search)
            + "."
        )
    if listed and not scored:
        session.link(
            "overview",
            "These traces are not scored yet. Score them on the Overview page.",
            ":material/dashboard:",
        )


page = 1
with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(f"**{total:,}** {'closest ' * bool(coverage)}trace{'s' * (total != 1)}", width="content")
    markup.show("legend")
    if len(pages) > 1:
        page = st.pagination(len(pages), max_visible_pages=5, width=280, **session.in_url("page", pages))
    if total and current.questions and context.user.is_admin:
        with st.popover("Send to the queue", icon=":material/playlist_add:"):
            sending.send_form(chosen, total)
    if total:
        downloads.export_view(chosen)
scoring.live(show_list, page)
if coverage and not coverage.is_whole:  # Last, so that the list can be read meanwhile.
    read_more(seconds=READING_SECONDS)
    st.rerun()
