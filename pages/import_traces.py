"""Upload files or a folder, see what they would add, and import them."""

import io
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

import streamlit as st
from streamlit.typing import UploadedFile

from components import import_forms, import_questions, markup, session
from components.import_questions import Answers
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.users import MAX_NAME_LENGTH, clean_name
from tracejury.workflows import catalog
from tracejury.workflows.imports import importing, label_import, undoing
from tracejury.workflows.imports.import_jobs import ImportJob
from tracejury.workflows.imports.importing import Layout, Options, Part, Preview, SameId, Source
from tracejury.workflows.imports.label_columns import LabelColumns

PREVIEWED_RECORDS, MOST_CARDS = 20_000, 8
EXAMPLE = (
    '{"id": "t1", "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}'
)
FORMATS = """
- **Tracing tools:** OpenTelemetry, Phoenix, Langfuse, LangSmith, MLflow, Braintrust, Respan
- **Model APIs:** OpenAI chat, Responses and Batch, Anthropic, Gemini, Bedrock, LangChain, ShareGPT
- **Evaluations and agents:** Inspect, Azure, tau-bench, ATIF, SWE-agent, OpenHands, Claude Code, Codex
- **Exports:** ChatGPT, Claude, Label Studio, and those of many chat apps, help desks and voice agents
- **Tables:** CSV, Excel or Parquet, with one exchange or one message a row
"""
ENCODINGS = {
    "windows-1252": "Western European (Windows)",
    "mac-roman": "Western European (Mac)",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}
SAME_ID: dict[SameId, str] = {
    "auto": "Revise, unless the id is a reused row number",
    "revise": "Always revise",
    "keep-both": "Always keep both",
}

st.title("Import traces")
context = session.context()


@st.cache_resource
def jobs() -> dict[str, tuple[ImportJob, str]]:
    """Each with its first file's id. By user, and not by tab, so that it is found again after a reload."""
    return {}


def sources_of(files: list[UploadedFile]) -> list[Source]:
    """Each with a position of its own, since an import and a preview may read at once."""
    return [(file.name, io.BytesIO(file.getvalue())) for file in files]


@st.cache_resource(max_entries=12, ttl=120, show_spinner="Reading", scope="session")
def _preview(_files: list[UploadedFile], _options: Options, dataset: str, key: str) -> Preview:
    """What does not look like conversations is shown all the same, beside the question about it."""
    return importing.preview(
        context, dataset, sources_of(_files), replace(_options, as_is=True), PREVIEWED_RECORDS
    )


def preview(files: list[UploadedFile], dataset: str, options: Options) -> Preview:
    return _preview(files, options, dataset, repr(([file.file_id for file in files], options)))


def choose_encodings(files: list[UploadedFile], shown: Preview) -> dict[str, str]:
    """An encoding cannot be told for sure from the bytes, so the user picks one and sees the text."""
    unread = {one.where for one in shown.summary.rejected if importing.NOT_UTF8 in one.reason}
    names = [file.name for file in files if any(where.startswith(file.name) for where in unread)]
    if not names:
        return {}
    markup.notice(
        f"Not saved as UTF-8: {', '.join(names[:5])}. Choose the language, and check the text below. "
        "For English, choose Western European.",
        "warning",
    )
    encoding = st.selectbox(
        "Encoding", list(ENCODINGS), None, ENCODINGS.__getitem__, placeholder="Choose", width=280
    )
    return dict.fromkeys(names, encoding) if encoding else {}


def alike(parts: list[Part]) -> list[list[Part]]:
    groups: dict[str, list[Part]] = {}
    for part in parts:
        groups.setdefault(part.signature if part.is_plain else part.title, []).append(part)
    return list(groups.values())[:MOST_CARDS]


def choose_layouts(
    files: list[UploadedFile], dataset: str, options: Options
) -> tuple[Options, list[Answers]]:
    all_answers = []
    for part, *others in alike(preview(files, dataset, options).parts):

        def read_with(layout: Layout, part: Part = part, options: Options = options) -> list[Part]:
            chosen = replace(options, layouts={**options.layouts, part.signature: layout})
            read = preview(files, dataset, options if layout == part.chosen else chosen).parts
            return [one for one in read if one.signature == part.signature]

        with st.container(border=True, gap="small"):
            more = f" and {len(others):,} more like it" if others else ""
            markup.show("heading", f"{part.name}{more}", part.title)
            if not (part.is_plain and part.signature):
                continue
            key = f"{part.signature}{files[0].file_id}"
            layout = choose_fields(part, key) if part.has_layout else part.chosen
            all_answers.append(answers := import_questions.ask(layout, read_with, key))
            if answers.layout != part.chosen:
                options = replace(options, layouts={**options.layouts, part.signature: answers.layout})
    return options, all_answers


def choose_fields(part: Part, key: str) -> Layout:
    if part.formats and not part.is_table and not part.chosen.shape:
        with st.expander("Choose other fields"):
            return import_forms.choose_more(part, import_forms.choose_layout(part, key), key)
    layout = import_forms.choose_layout(part, key)
    shown = layout if layout.shape else part.layout
    if part.is_table and not shown.shape:
        st.caption("Choose the column with what the user wrote, the one with the reply, or both.")
    elif (
        part.is_table and shown.shape == "exchange" and {shown.id, shown.conversation} <= {"", importing.NONE}
    ):
        st.caption("To find a trace in your own records, choose a **Trace id**, such as a ticket number.")
    with st.expander("More choices"):
        return import_forms.choose_more(part, layout, key)


def choose_joining(shown: Preview, options: Options) -> Options:
    summary = shown.summary
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if summary.turns:
            label = f"Join {summary.unjoined:,} traces into {summary.accepted:,} conversations"
            options = replace(
                options,
                join=st.toggle(label, True, key="join", help="By their conversation ids, in time order."),
            )
        if summary.changes["revised"] or summary.notes[importing.KEPT_APART.text]:
            same_id = st.selectbox(
                "Where the dataset has the id already", list(SAME_ID), 0, SAME_ID.__getitem__, width=380
            )
            options = replace(options, same_id=same_id)
    return options


def show_preview(shown: Preview) -> None:
    scope = f"Of the first {PREVIEWED_RECORDS:,} records" if shown.is_partial else "If imported"
    markup.show("heading", "Preview", f"{scope}: {shown.summary.in_words()}.")
    if revised := shown.summary.changes["revised"]:
        st.warning(
            f"{revised:,} would get a new revision, in place of the earlier one, which keeps its "
            "results and labels. To compare two runs, import each into a dataset of its own."
        )
    asked = {
        one._replace(stops=False)
        for group in alike(shown.parts)
        for part in group
        if part.signature
        for one in part.concerns
    }
    unasked = [concern for concern in shown.summary.warnings if concern not in asked]
    import_forms.show_details(replace(shown.summary, warnings=unasked), "preview")
    tabs = st.tabs(["First trace", "Second", "Third"][: len(shown.first)]) if shown.first else []
    for tab, trace in zip(tabs, shown.first, strict=True):
        with tab, st.container(height=420 if len(trace.messages) > 5 else "content", border=False):
            markup.show("transcript", trace, with_extra=True)


def name_problem(dataset: str) -> str:
    try:
        clean_name(dataset, "dataset")
    except TraceJuryError:
        if not dataset:
            return "Fill in “Dataset name”, then press Import. Your file and choices are kept."
        return f"“Dataset name” takes up to {MAX_NAME_LENGTH} visible characters. Shorten or retype it."
    return ""


def start(files: list[UploadedFile], dataset: str, labels: LabelColumns) -> None:
    if labels.questions:
        work = partial(label_import.import_with_labels, context, dataset, sources_of(files), labels)
    else:
        work = partial(importing.import_traces, context, dataset, sources_of(files), labels.options)
    job = ImportJob(context, dataset, work)
    jobs()[context.user.name] = job, files[0].file_id
    job.is_done(wait_seconds=0.5)
    st.rerun()


@st.fragment(run_every=0.4)
def show_progress(job: ImportJob) -> None:
    if job.is_done():
        st.rerun()
    st.progress(job.share, f"Importing: {job.summary.accepted:,} traces so far")
    st.write("You can leave this page. The import goes on, and so can labeling.")
    st.button("Cancel", on_click=job.cancel)


def show_outcome(job: ImportJob) -> None:
    summary = job.summary
    if job.error:
        markup.notice(job.error, "error")
    elif job.was_cancelled:
        markup.notice(f"Cancelled after {summary.in_words()}. Importing again doubles nothing.", "warning")
    else:
        markup.notice(
            f"Imported into “{job.dataset}”: {summary.in_words()}.",
            "warning" if summary.rejected or summary.warnings else "success",
        )
    if summary.accepted:
        with st.container(horizontal=True, vertical_alignment="center"):
            session.link(
                "overview", "**Next, take a first look at them**", ":material/arrow_forward:", look="1"
            )
            session.link("traces", "Browse them", ":material/forum:")
            if len(session.context().datasets()) > 1:
                session.link("compare", "Compare with another run", ":material/compare_arrows:")
            is_undoing = bool(summary.import_id) and confirm_undoing()
        if is_undoing:
            undo(job)
    import_forms.show_details(summary, "outcome")


def confirm_undoing() -> bool:
    with st.popover("Undo this import", icon=":material/undo:", type="tertiary"):
        st.write("The traces that it added go, with any results. Those that it revised are put back.")
        return st.button("Yes, undo it")


def undo(job: ImportJob) -> None:
    with session.refusals_shown(), st.spinner("Undoing"):
        undone = undoing.undo(context, job.dataset, job.summary.import_id)
        st.session_state["undone"] = undone.in_words
        st.session_state.pop("imported", None)
        _preview.clear()
        markup.go_to("import_traces", **{} if undone.dataset_deleted else {"dataset": job.dataset})


def upload_key(is_folder: bool) -> str:
    return f"files{st.session_state.get('imports', 0)}{is_folder}"


def uploaded_ids() -> list[str]:
    return [file.file_id for kind in (False, True) for file in st.session_state.get(upload_key(kind)) or ()]


def finish(job: ImportJob, file_id: str) -> None:
    """The upload is cleared only once it is in, so that a refused or cancelled one can be tried again."""
    uploaded = uploaded_ids()
    if job.has_succeeded and file_id in uploaded:
        st.session_state["imports"] = st.session_state.get("imports", 0) + 1
    st.session_state["imported"] = job
    jobs().pop(context.user.name, None)
    _preview.clear()
    if job.dataset in [dataset.name for dataset in context.datasets()] and (
        job.has_succeeded or not uploaded
    ):
        markup.go_to("import_traces", dataset=job.dataset)


started = jobs().get(context.user.name)
is_running = bool(started and not started[0].is_done())
with st.container():
    if started and is_running:
        show_progress(started[0])
    elif started:
        finish(*started)
    # An outcome stays until the next upload or import, so that the traces can be looked at before undoing.
    done = st.session_state.get("imported")
    if is_running or uploaded_ids():
        st.session_state.pop("undone", None)
    if done and (is_running or (done.has_succeeded and uploaded_ids())):
        del st.session_state["imported"]
    elif done:
        show_outcome(done)
    elif words := st.session_state.get("undone"):
        markup.notice(words, "success")

# These are drawn during an import too, because Streamlit forgets what it does not draw.
is_folder = st.toggle("Upload a whole folder", key="is_folder", disabled=is_running)
files = st.file_uploader(
    "JSON, JSON Lines, CSV, Excel, Parquet, YAML or text, also in zip, tar or gzip",
    accept_multiple_files="directory" if is_folder else True,
    key=upload_key(is_folder),
    disabled=is_running,
)
if not files:
    st.write("Bring the files as your tools wrote them. The format is recognised by itself:")
    st.markdown(FORMATS)
    st.write("For anything else, you pick the fields in the preview. The plainest form is a line like this:")
    st.code(EXAMPLE, "json", wrap_lines=True)
    if session.view().name:
        session.link("export", "Labels, notes and results are merged on the Export page.", ":material/merge:")
    st.stop()

if is_folder:
    wanted, notes = importing.data_files([file.name for file in files])
    names = set(wanted)
    files = sorted((file for file in files if file.name in names), key=lambda file: file.name)
    for note in notes:
        markup.show("muted", f"{note.text}: {note.times:,}.")
    if not files:
        st.info("The folder holds no JSON, CSV, Excel, Parquet or text file. Choose another.")
        st.stop()

suggested = PurePosixPath(files[0].name).parts[0].partition(".")[0][:MAX_NAME_LENGTH]
dataset = st.text_input("Dataset name", suggested, help="A new name, or an existing dataset to add to.")
dataset = " ".join(dataset.split())
options = Options(encodings=choose_encodings(files, preview(files, dataset, Options())))
options, answers = choose_layouts(files, dataset, options)
options = choose_joining(preview(files, dataset, options), options)
shown, labels = preview(files, dataset, options), LabelColumns(options=options)
if shown.summary.accepted and len(files) == 1:
    with st.expander("Bring in labels that the file has"), session.refusals_shown():
        if catalog.load(context).questions:
            labels = import_forms.choose_labels(sources_of(files)[0], files[0].file_id, options)
        else:
            session.link("behaviors", "First define what they are labels for", ":material/checklist:")
with st.container():
    show_preview(shown)
count, is_open = shown.summary.accepted, any(one.open for one in answers)
wording = "Import all" if shown.is_partial else f"Import {count:,} trace{'s' * (count != 1)}"
with st.container():
    if problem := name_problem(dataset):
        markup.notice(problem, "error")
    if is_open:
        st.caption("Answer the question above the preview first.")
is_disabled = is_running or is_open or not count
if st.button(wording, type="primary", disabled=is_disabled) and not (is_disabled or problem):
    options = replace(options, as_is=any(one.waived for one in answers), can_undo=True)
    start(files, dataset, replace(labels, options=options))
