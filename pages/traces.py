"""A searchable, filterable, paged list of a dataset's traces."""

import math
from typing import Any

import streamlit as st

from components import markup, scoring, session
from tracejury.domain.questions import QuestionKey, in_words
from tracejury.workflows import browsing, catalog, queue

MOST_COLUMNS = 6

st.title("Traces")
view, context = session.require_dataset(), session.context()
current = catalog.load(context)
# A rubric as a whole is "rubric/".
names = current.titles() | {f"{rubric.id}/": rubric.title for rubric in current.rubrics.values()}


def update_url(name: str) -> None:
    st.query_params[name] = st.session_state[f"filter_{name}"] or ""
    for stale in {"search": ["page"], "question": ["page", "show"], "show": ["page"], "page": []}[name]:
        st.query_params.pop(stale, None)


def from_url(name: str, value: object) -> dict[str, Any]:
    """The URL holds the filter, and widgets only show it."""
    st.session_state[f"filter_{name}"] = value
    return {"key": f"filter_{name}", "on_change": update_url, "args": (name,)}


search, asked, show = (st.query_params.get(name, "") for name in ("search", "question", "show"))
key = QuestionKey.parse(asked)
chosen = browsing.Filter(
    view.name, search, key if key.id else None, "" if key.id else key.rubric, show, view.scorer_name
)
total = browsing.count(context, chosen)
pages = max(1, math.ceil(total / browsing.PAGE_SIZE))
page = (
    min(pages, max(1, int(text)))
    if (text := st.query_params.get("page", ""))[:9].isdecimal() and len(text) < 10
    else 1
)

first, second, third = st.columns([2, 2, 1.3])
first.text_input(
    "Search",
    placeholder="Words, an id, or a metadata value",
    icon=":material/search:",
    **from_url("search", search),
)
second.selectbox(
    "Behavior or rubric",
    list(names),
    None,
    names.__getitem__,
    placeholder="Any",
    **from_url("question", asked or None),
)
third.selectbox(
    "Scored as",
    browsing.show_options(current, chosen),
    None,
    in_words,
    placeholder="Anything",
    disabled=not asked,
    **from_url("show", show or None),
)


def show_list() -> None:
    listed = browsing.page(context, chosen, page)
    scored = {key for trace in listed for key in trace.values}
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
    else:
        st.info("No trace matches. Clear the search or the filter.")
    if listed and not scored:
        session.link(
            "overview",
            "These traces are not scored yet. Score them on the Overview page.",
            ":material/dashboard:",
        )


with st.container(horizontal=True, vertical_alignment="center"):
    st.markdown(f"**{total:,}** trace{'s' * (total != 1)}", width="content")
    markup.show("legend")
    if pages > 1:
        st.pagination(pages, max_visible_pages=5, width=280, **from_url("page", page))
    if total and current.questions:
        with st.popover("Send to the queue", icon=":material/playlist_add:"):
            titles = current.titles()
            question = st.selectbox(
                "Ask reviewers about",
                list(titles),
                list(titles).index(asked) if key.id else 0,
                titles.__getitem__,
            )
            if st.button(f"Queue all {total:,}", type="primary"):
                sent = queue.send(context, chosen, QuestionKey.parse(question))
                session.flash(f"Queued {sent:,}. Any others were labelled or sent already.")
                st.rerun()
scoring.live(show_list)
