"""The labeling desk. It runs in the browser, because a Streamlit rerun is too slow to label by key."""

from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from tracejury.domain.hashing import content_hash
from tracejury.domain.labels import MAX_NOTE_LENGTH
from tracejury.workflows.context import Context
from tracejury.workflows.scoring.trying import MAX_PASTED_CHARACTERS

# Joined into one module, in this order, so that there is no build step.
_SCRIPTS = ("outbox.js", "stack.js", "desk.js")


def show(context: Context, dataset: str, *, question: str, by_trace: bool) -> None:
    _component()(
        key="desk",
        data={
            "workspace": storage_name(context),
            "restore": context.database.restore_id,  # A change starts the desk afresh.
            "query": {
                "dataset": dataset,
                "reviewer": context.user.name,
                "question": question,
                "by_trace": by_trace,
            },
            "limits": {"note": MAX_NOTE_LENGTH, "turns": MAX_PASTED_CHARACTERS},
        },
    )


def storage_name(context: Context) -> str:
    """Another workspace may be served on this port later, and must not get this one's outbox.

    Nor must another person who signs in here: it would be sent under their name.
    """
    return content_hash(str(context.folder), *[context.user.name] * context.user.signed_in)


@cache
def _component() -> Any:
    def read(*names: str) -> str:
        return "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)

    return st.components.v2.component(
        "desk", html=read("desk.html"), css=read("desk.css"), js=read(*_SCRIPTS), isolate_styles=False
    )
