"""What is around every page: the sidebar's choices, and errors."""

from contextlib import suppress
from functools import cache
from urllib.parse import quote, unquote

import streamlit as st

from components import markup, navigation, open_tabs, scoring, session, typed_text
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.users import clean_name
from tracejury.workflows import catalog
from tracejury.workflows.insights import metrics

REVIEWER_COOKIE = "tracejury_reviewer"


def run() -> None:
    logo = markup.FOLDER / "logo.svg"
    page = st.navigation(
        [
            st.Page(f"pages/{one.name}.py", title=title, url_path=one.path, default=one is navigation.HOME)
            for title, one in navigation.PAGES.items()
        ],
        position="hidden",
    )
    current = navigation.PAGES[page.title]
    st.set_page_config(f"{page.title} · TraceJury", str(logo), "wide", initial_sidebar_state=230)
    st.html(markup.style())
    with st.sidebar:
        _sidebar(current)
        markup.run_script(_script("links.js") + _script("clicks.js") + _script("transcript.js"))
        open_tabs.clear_browser_storage()
        typed_text.install()
    flashed = st.empty()  # Always there, so that a message does not move the page's elements.
    if "flash" in st.session_state:
        with flashed:
            markup.show("flash", *st.session_state.pop("flash"))
    elif trouble := session.workspace().database.trouble:  # Work in the background has no other voice.
        with flashed:
            markup.notice(trouble, "error")
    with session.refusals_shown():
        if current.for_admins:
            session.context().user.require_admin(f"open {page.title}")
        page.run()


def show_error(error: Exception) -> bool:
    """Streamlit has already logged the traceback."""
    unexpected = "Something went wrong, and nothing was lost. Reload the page; the terminal has the details."
    markup.notice(error.on_page if isinstance(error, TraceJuryError) else unexpected, "error")
    return True


def _sidebar(current: navigation.NavigationItem) -> None:
    user = session.context().user
    st.logo(str(markup.FOLDER / "wordmark.svg"), icon_image=str(markup.FOLDER / "logo.svg"))
    dataset = _choice(
        "dataset",
        [dataset.name for dataset in session.workspace().datasets()],
        fewest=1,
        shows_trace=current is navigation.TRACE,
    )
    scorer = _choice("scorer", _scorers(dataset), fewest=2)
    st.session_state["view"] = view = session.View.of(dataset, scorer)
    st.html(navigation.render(user, view, current))
    if user.signed_in:
        markup.show("signed_in", user, session.access().user_header in st.context.headers)
    else:
        _reviewer()
    shown = quote(user.name, safe="") if user.signed_in else ""
    markup.run_script(f'({_script("signed_in.js")})(decodeURIComponent("{shown}"))')
    scoring.sidebar_progress()


@cache
def _script(name: str) -> str:
    return (markup.FOLDER / name).read_text(encoding="utf-8")


def _scorers(dataset: str) -> list[str]:
    """The one that has results in the dataset comes first."""
    context, usual = session.workspace(), DEFAULT_SCORER
    with suppress(TraceJuryError):  # The page says that there is no such dataset.
        usual = metrics.usual_scorer(context, dataset)
    return list(dict.fromkeys([usual, *catalog.profiles(context)]))


def _choice(name: str, options: list[str], *, fewest: int, shows_trace: bool = False) -> str:
    """The URL decides, then the tab's last choice. An unknown name is left for the page to refuse."""
    key = f"{name}_box"
    last = st.session_state.get(key)
    chosen: str = st.query_params.get(name) or (last if last in options else None) or next(iter(options), "")

    def choose() -> None:
        st.query_params[name] = st.session_state[key]
        st.query_params.pop("as_of", None)
        if name == "dataset":  # What was open belongs to the one before.
            for stale in (
                "revision",
                "page",
                "like",
                "from",
                "slice_by",
                "slice",
                "columns",
                "sort",
                "selected",
                "baseline",
                "case",
                "trace",
                "baseline_trace",
                *["id"] * shows_trace,
            ):
                st.query_params.pop(stale, None)

    if len(options) >= fewest or (options and chosen not in options):
        st.session_state[key] = chosen if chosen in options else None
        st.selectbox(name.capitalize(), options, key=key, on_change=choose)
    return chosen


def _reviewer() -> None:
    """Kept in a cookie and not in the URL, so that a shared link does not carry a name along."""

    def rename(name: str) -> None:
        with session.refusals_flashed():
            st.session_state["reviewer"] = clean_name(name, "reviewer")

    if is_known := "reviewer" in st.session_state:
        st.session_state["reviewer_box"] = st.session_state["reviewer"]
    usual = session.workspace().user.name
    shown = st.text_input(
        "Your name",
        unquote(st.context.cookies.get(REVIEWER_COOKIE, "")) or usual,
        key="reviewer_box",
        on_change=lambda: rename(st.session_state["reviewer_box"]),
        help="Labels are saved under this name.",
    )
    if not is_known:  # A tab that outlived the server sends its own name, whatever the cookie has become.
        st.session_state["reviewer"] = usual
        rename(shown)
    name = st.session_state["reviewer"]
    cookie = f"{REVIEWER_COOKIE}={quote(name, safe='')}; path=/; max-age=31536000; samesite=strict"
    markup.run_script(f'document.cookie = "{cookie}"')
