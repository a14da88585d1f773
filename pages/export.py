"""Download results, labels and traces, and merge labels from elsewhere."""

import io
from functools import partial

import streamlit as st

from components import markup, session
from components.result_upload import result_upload
from tracejury.domain.written import new_identifier
from tracejury.workflows import exporting, label_import

FORMAT_NAMES = {"jsonl": "JSON Lines", "csv": "CSV", "xlsx": "Excel"}
TABLES = {
    "results": "Each probability and score, with the definition's version and the model that gave it.",
    "labels": "Each label with its reviewer and note, beside the scorer's answer.",
    "traces": "The conversations, in a form that can be imported again.",
}

st.title("Export")
view, context = session.require_dataset(), session.context()
file_format = st.segmented_control(
    "Format", exporting.FORMATS, default="jsonl", required=True, format_func=FORMAT_NAMES.__getitem__
)
history = st.checkbox(
    "Include history", help="Earlier revisions, stale results, raw responses, and undone or corrected labels."
)


def content(what: str) -> bytes:
    file = io.BytesIO()
    exporting.write(context, exporting.table(context, what, view.name, history=history), file, file_format)
    return file.getvalue()


for column, (what, description) in zip(st.columns(3, border=True), TABLES.items(), strict=True):
    with column, session.refusals_shown():
        st.subheader(what.capitalize(), anchor=False)
        st.write(description)
        name = f"{new_identifier(view.name)}-{what}.{file_format}"
        download = partial(
            st.download_button,
            f"Download {what}",
            file_name=name,
            icon=":material/download:",
            on_click="ignore",
        )
        if file_format != "xlsx":
            download(partial(content, what))
        # A workbook can be refused for its size, and a download button has no place to say so.
        elif st.button(f"Prepare {what}"):
            with st.spinner("Writing the workbook"):
                download(content(what), type="primary")

st.subheader("Merge labels", anchor=False)
file = st.file_uploader("A colleague's export, or a table with trace_id, behavior and label columns")
if file and st.button("Merge labels", type="primary"):
    with st.spinner("Merging"):
        summary = label_import.import_labels(context, view.name, (file.name, file))
    markup.notice(f"Labels: {summary.in_words()}.", "warning" if summary.rejected else "success")
    markup.show("rejections", summary.rejected)

st.subheader("Import results", anchor=False)
result_upload(view.name)
