"""What is around every page: navigation, the sidebar's choices, and errors."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

import streamlit as st

from components import markup, open_tabs, scoring, session
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.users import clean_name
from tracejury.workflows import catalog
from tracejury.workflows.insights import topics

_REVIEWER_COOKIE = "tracejury_reviewer"


class _Page(NamedTuple):
    name: str
    title: str
    icon: str
    for_admins: bool = False


_SECTIONS = {
    "": [
        _Page("overview", "Overview", "dashboard"),
        _Page("traces", "Traces", "forum"),
        _Page("insights", "Insights", "insights"),
        _Page("try_it", "Try", "science"),
    ],
    "Define": [
        _Page("behaviors", "Behaviors", "checklist"),
        _Page("rubrics", "Rubrics", "radar"),
        _Page("what_if", "What if", "tune", for_admins=True),
    ],
    "Label": [
        _Page("review", "Review", "rate_review"),
        _Page("queue", "Queue", "groups"),
        _Page("my_labels", "My labels", "history"),
    ],
    "Workspace": [
        _Page("import_traces", "Import", "upload", for_admins=True),
        _Page("export", "Export", "download"),
        _Page("settings", "Settings", "settings", for_admins=True),
    ],
}
_TRACE_PAGE = _Page("trace", "Trace", "forum")
# "try" and "import" cannot be the names of modules.
_PATHS = {"try_it": "try", "import_traces": "import", "my_labels": "my-labels", "what_if": "what-if"}


def run() -> None:
    logo = markup.FOLDER / "logo.svg"
    listed = [page for pages in _SECTIONS.values() for page in pages]
    page = st.navigation(
        [
            st.Page(
                f"pages/{one.name}.py",
                title=one.title,
                url_path=_PATHS.get(one.name, one.name),
                default=one is listed[0],
            )
            for one in [*listed, _TRACE_PAGE]
        ],
        position="hidden",
    )
    st.set_page_config(f"{page.title} · TraceJury", str(logo), "wide", initial_sidebar_state=230)
    st.html(markup.style())
    with st.sidebar:
        _sidebar(shows_trace=page.title == _TRACE_PAGE.title)
        _script((markup.FOLDER / "links.js").read_text(encoding="utf-8"))
        open_tabs.clear_browser_storage()
    flashed = st.empty()  # Always there, so that a message does not move the page's elements.
    if "flash" in st.session_state:
        with flashed:
            markup.show("flash", *st.session_state.pop("flash"))
    elif trouble := session.workspace().database.trouble:  # Work in the background has no other voice.
        with flashed:
            markup.notice(trouble, "error")
    with session.refusals_shown():
        if any(one.for_admins and one.title == page.title for one in listed):
            session.context().user.require_admin(f"open {page.title}")
        page.run()


def show_error(error: Exception) -> bool:
    """Streamlit has already logged the traceback."""
    unexpected = "Something went wrong, and nothing was lost. Reload the page; the terminal has the details."
    markup.notice(str(error) if isinstance(error, TraceJuryError) else unexpected, "error")
    return True


def _sidebar(*, shows_trace: bool) -> None:
    user = session.context().user
    st.logo(str(markup.FOLDER / "wordmark.svg"), icon_image=str(markup.FOLDER / "logo.svg"))
    dataset = _choice(
        "dataset",
        [dataset.name for dataset in session.workspace().datasets()],
        fewest=1,
        shows_trace=shows_trace,
    )
    scorer = _choice("scorer", _scorers(dataset), fewest=2)
    st.session_state["view"] = session.View(dataset, "" if scorer == DEFAULT_SCORER else scorer)
    with st.container(gap="xxsmall"):
        for section, pages in _SECTIONS.items():
            if section:
                st.html(f'<div class="tj-label">{section}</div>')
            for page in pages:
                if user.is_admin or not page.for_admins:
                    session.link(page.name, page.title, f":material/{page.icon}:")
    if user.signed_in:
        markup.show("signed_in", user, session.door().user_header in st.context.headers)
    else:
        _reviewer()
    _script((markup.FOLDER / "signed_in.js").read_text(encoding="utf-8"))
    scoring.sidebar_progress()


def _scorers(dataset: str) -> list[str]:
    """The one that has results in the dataset comes first."""
    context, usual = session.workspace(), DEFAULT_SCORER
    with suppress(TraceJuryError):  # The page says that there is no such dataset.
        usual = topics.usual_scorer(context, dataset)
    return list(dict.fromkeys([usual, *catalog.profiles(context)]))


def _choice(name: str, options: list[str], *, fewest: int, shows_trace: bool = False) -> str:
    """The URL decides, then the tab's last choice. An unknown name is left for the page to refuse."""
    key = f"{name}_box"
    chosen: str = st.query_params.get(name) or st.session_state.get(key) or next(iter(options), "")

    def choose() -> None:
        st.query_params[name] = st.session_state[key]
        if name == "dataset":  # What was open belongs to the one before.
            for stale in ("revision", "page", "like", "from", *["id"] * shows_trace):
                st.query_params.pop(stale, None)

    if len(options) >= fewest:
        st.session_state[key] = chosen if chosen in options else None
        st.selectbox(name.capitalize(), options, key=key, on_change=choose)
    return chosen


def _reviewer() -> None:
    """Kept in a cookie and not in the URL, so that a shared link does not carry a name along."""

    def rename(name: str) -> None:
        with session.refusals_flashed():
            st.session_state["reviewer"] = clean_name(name, "reviewer")

    if "reviewer" not in st.session_state:
        st.session_state["reviewer"] = session.workspace().user.name
        if remembered := st.context.cookies.get(_REVIEWER_COOKIE):
            rename(unquote(remembered))
    name = st.session_state["reviewer_box"] = st.session_state["reviewer"]
    st.text_input(
        "Your name",
        key="reviewer_box",
        on_change=lambda: rename(st.session_state["reviewer_box"]),
        help="Labels are saved under this name.",
    )
    cookie = f"{_REVIEWER_COOKIE}={quote(name, safe='')}; path=/; max-age=31536000; samesite=strict"
    _script(f'document.cookie = "{cookie}"')


def _script(code: str) -> None:
    st.html(f"<script>{code}</script>", unsafe_allow_javascript=True)
