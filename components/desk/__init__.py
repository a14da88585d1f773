"""The labeling desk, the cards under To settle, the panel on a trace's page, and two runs side by side.

They run in the browser, because a Streamlit rerun is too slow to label by key, and can drop a note.
"""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from components.session import View
from tracejury.domain.hashing import content_hash
from tracejury.domain.labels import MAX_NOTE_LENGTH
from tracejury.workflows.context import Context
from tracejury.workflows.scoring.trying import MAX_PASTED_CHARACTERS

PANEL, SIDES = "panel", "sides"

# Each component's are joined into one module, in this order, so that there is no build step.
_SHARED = ("outbox.js", "shared.js", "outline.js", "reader.js")
_SCRIPTS = {
    "desk": ("stack.js", "desk.js"),
    "settling": ("settling.js",),
    "page": ("page.js",),
    "sides": ("aligned.js", "sides.js"),
    "preferring": ("aligned.js", "preferring.js"),
}


def show(
    context: Context,
    view: View,
    *,
    question: str = "",
    by_trace: bool = False,
    audit: str = "",
    where: str = "",
) -> None:
    _component("desk")(
        key="desk",
        data={
            **_settings(context),
            "query": {
                "dataset": view.name,
                "reviewer": context.user.name,
                "question": question,
                "audit": audit,
                "where": where,
                "scorer": view.scorer_name,
                "by_trace": by_trace or audit.endswith("/"),
            },
            "view": view.parameters,
            "is_admin": context.user.is_admin,
        },
    )


def show_cards(context: Context, dataset: str, cases: Sequence[dict[str, Any]]) -> None:
    """New cases join those on screen. A ruling reruns the page, to keep its counts right."""
    _component("settling")(
        key="settling",
        data=_settings(context) | {"dataset": dataset, "cases": cases},
        on_ruled_change=lambda: None,
    )


def show_panel(context: Context, trace: dict[str, Any]) -> None:
    _component("page")(key=PANEL, data=_settings(context) | {"trace": trace})


def show_sides(context: Context, pair: dict[str, Any]) -> dict[str, str] | None:
    """Returns the subject of a side whose Label button has just been pressed."""
    subject: dict[str, str] | None = _show_pair(SIDES, context, pair, on_label_change=lambda: None).label
    return subject


def show_blind_pair(context: Context, pair: dict[str, Any], on_picked: Callable[[], None]) -> None:
    """Once a pick is stored, the page runs again for the next pair."""
    _show_pair("preferring", context, pair, on_picked_change=on_picked)


def row_asked_for(key: str) -> int | None:
    """The row of this pair that the browser last wanted to go to, and did not have."""
    asked = st.session_state.get("row_asked_for") or {}
    return int(asked["row"]) if asked.get("key") == key else None


def _show_pair(name: str, context: Context, pair: dict[str, Any], **callbacks: Callable[[], None]) -> Any:
    def remember() -> None:
        st.session_state["row_asked_for"] = st.session_state[name].get("row")

    if row_asked_for(pair["key"]) is None:  # A pair that is opened again begins where it parts.
        st.session_state.pop("row_asked_for", None)
    data = _settings(context) | {"pair": pair}
    return _component(name)(key=name, data=data, on_row_change=remember, **callbacks)


def storage_name(context: Context) -> str:
    """Another workspace may be served on this port later, and must not get this one's outbox.

    Nor must another person who signs in here: it would be sent under their name.
    """
    return content_hash(str(context.folder), *[context.user.name] * context.user.signed_in)


def _settings(context: Context) -> dict[str, Any]:
    """A change of any starts the component afresh."""
    return {
        "workspace": storage_name(context),
        "restore": context.database.restore_id,
        "reviewer": context.user.name,
        "limits": {"note": MAX_NOTE_LENGTH, "turns": MAX_PASTED_CHARACTERS},
    }


@cache
def _component(name: str) -> Any:
    def read(*files: str) -> str:
        return "\n".join(Path(__file__).with_name(file).read_text(encoding="utf-8") for file in files)

    return st.components.v2.component(
        name,
        html=read(f"{name}.html", "reader.html"),
        css=read("desk.css", "reader.css", "pair.css"),
        js=read(*_SHARED, *_SCRIPTS[name]),
        isolate_styles=False,
    )
