"""Upload files, see what they would add, and import them."""

from pathlib import Path

import streamlit as st
from streamlit.typing import UploadedFile

from components import markup, session
from tracejury.workflows import importing
from tracejury.workflows.importing import Columns, Preview

EXAMPLE = """\
{"id": "t1", "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}
{"input": [{"role": "user", "content": "Hi"}], "output": {"role": "assistant", "content": "Hello"}}"""

st.title("Import traces")
context = session.context()


@st.cache_data(max_entries=20, ttl=120, show_spinner="Reading the file", scope="session")
def preview(_file: UploadedFile, file_id: str, dataset: str, columns: Columns) -> Preview:
    return importing.preview(context, dataset, (_file.name, _file), columns)


def choose_columns(file: UploadedFile, guess: Preview) -> Columns:
    header, guessed = [name for name in guess.header if name], guess.columns or Columns()
    if not header or (guess.summary.accepted and not guess.columns):
        return Columns()
    chosen = [
        column.selectbox(label, header, header.index(name) if name else None, key=f"{label}{file.file_id}")
        or ""
        for column, label, name in zip(st.columns(2), ("Prompt column", "Reply column"), guessed, strict=True)
    ]
    return Columns(*chosen) if all(chosen) and Columns(*chosen) != guessed else Columns()


def show_preview(file: UploadedFile, dataset: str) -> tuple[Columns, int]:
    with st.container(border=True):
        title = st.container()
        columns = choose_columns(file, preview(file, file.file_id, dataset, Columns()))
        shown = preview(file, file.file_id, dataset, columns)
        with title:
            markup.show("heading", file.name, f"If imported: {shown.summary.in_words()}.")
        if revised := shown.summary.changes["revised"]:
            st.warning(
                f"{revised:,} of these ids are in the dataset with other content, and would be revised. "
                "If they are different conversations, import into another dataset."
            )
        markup.show("rejections", shown.summary.rejected)
        tabs = st.tabs(["First trace", "Second", "Third"][: len(shown.first)]) if shown.first else []
        for tab, trace in zip(tabs, shown.first, strict=True):
            with tab, st.container(height=340 if len(trace.messages) > 4 else "content", border=False):
                markup.show("transcript", trace)
    return columns, shown.summary.accepted


def import_all(dataset: str, files: list[UploadedFile], columns: list[Columns]) -> None:
    # Leaving the page ends this script, and the next page then shows the message.
    st.session_state["flash"] = "The import was cut short. Import again: nothing is doubled.", "warning"
    bar, total = st.progress(0.0, "Importing"), importing.Summary()

    def show_progress(share: float, so_far: importing.Summary) -> None:
        bar.progress(share, f"Importing: {total.accepted + so_far.accepted:,} traces")

    for file, chosen in zip(files, columns, strict=True):
        total += importing.import_traces(context, dataset, [(file.name, file)], chosen, show_progress)
    del st.session_state["flash"]
    preview.clear()
    st.session_state["imports"] = st.session_state.get("imports", 0) + 1
    st.session_state["imported"] = total
    markup.go_to("import_traces", dataset=context.dataset(dataset).name)


if done := st.session_state.pop("imported", None):
    markup.notice(
        f"Imported into “{session.view().name}”: {done.in_words()}.",
        "warning" if done.rejected else "success",
    )
    with st.container(horizontal=True):
        session.link("behaviors", "Next, define what to look for", ":material/checklist:")
        session.link("overview", "Score them", ":material/dashboard:")
        session.link("traces", "Browse them", ":material/forum:")
    markup.show("rejections", done.rejected)

files = st.file_uploader(
    "JSON, JSON Lines, CSV, Excel or a text transcript",
    accept_multiple_files=True,
    key=f"files{st.session_state.get('imports', 0)}",
)
if not files:
    st.write(
        "A record is one conversation: OpenAI chat messages with any tool calls, or `input` and `output`:"
    )
    st.code(EXAMPLE, "json", wrap_lines=True)
    st.write("A table needs a prompt column and a reply column. Its other columns become metadata.")
    st.stop()

with st.container(horizontal=True, vertical_alignment="bottom"):
    dataset = st.text_input(
        "Dataset name", Path(files[0].name).stem[:100], help="A new name, or an existing dataset to add to."
    )
    button = st.container(width="content")
progress = st.container()
columns, accepted = zip(*(show_preview(file, dataset) for file in files), strict=True)
if button.button(
    f"Import {sum(accepted):,} trace{'s' * (sum(accepted) != 1)}", type="primary", disabled=not sum(accepted)
):
    with progress, session.refusals_shown():
        import_all(dataset, files, list(columns))
