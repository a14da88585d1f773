"""Buttons that download a dataset's tables, whole or as a filtered view."""

import io
from functools import partial

import streamlit as st

from components import session
from tracejury.domain.written import new_identifier
from tracejury.workflows.datasets import exporting
from tracejury.workflows.datasets.browsing import Filter

TABLES = {
    "review": "One sheet to read or to fill in: text, definition, scorer, probabilities, labels and notes.",
    "results": "Each probability and score, with the definition's version and the model that gave it.",
    "labels": "Each reviewer's labels and notes, one a row, beside the scorer's answer and the text.",
    "settled": "One row an item: the agreed label or the ruling, and a column for each reviewer.",
    "traces": "The conversations, in a form that can be imported again.",
}
_FORMAT_NAMES = {"jsonl": "JSON Lines", "csv": "CSV", "xlsx": "Excel"}


def choose_format(default: str) -> str:
    return st.segmented_control(
        "Format", exporting.FORMATS, default=default, required=True, format_func=_FORMAT_NAMES.__getitem__
    )


def download(what: str, file_format: str, *, history: bool = False, only: Filter | None = None) -> None:
    context, view = session.context(), session.view()
    scorer = view.scorer or None if what != "results" or only else None

    def content() -> bytes:
        table = exporting.table(context, what, view.name, history=history, scorer=scorer, only=only)
        exporting.write(context, table, file := io.BytesIO(), file_format)
        return file.getvalue()

    button = partial(
        st.download_button,
        f"Download {what}",
        file_name=f"{new_identifier(view.name)}-{what}.{file_format}",
        icon=":material/download:",
        on_click="ignore",
    )
    if file_format != "xlsx":
        button(content)
    # A workbook can be refused for its size, and a download button has no place to say so.
    elif st.button(f"Prepare {what}"):
        with st.spinner("Writing the workbook"), session.refusals_shown():
            button(content(), type="primary")


@st.fragment
def export_view(chosen: Filter) -> None:
    with st.popover("Export", icon=":material/download:"):
        what = st.segmented_control(
            "What", list(TABLES), default="review", required=True, format_func=str.capitalize
        )
        st.caption(TABLES[what])
        download(what, choose_format("csv"), only=chosen)
