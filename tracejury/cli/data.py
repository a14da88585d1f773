"""Commands that move traces, results and labels in and out."""

from __future__ import annotations

import gc
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from tracejury.cli.common import (
    PARTLY_DONE,
    Command,
    Progress,
    answer,
    dataset_option,
    in_workspace,
    output_file,
    refuse,
    report_import,
    say,
    shared,
    source,
    where_option,
)
from tracejury.terminal import standard_output

if TYPE_CHECKING:
    from tracejury.workflows.context import Context
    from tracejury.workflows.imports.importing import Options, Part, Sources, Summary

_FORMATS = ("jsonl", "csv", "xlsx")
_COLUMNS = {
    "prompt": "The user's text, where a record is one exchange.",
    "reply": "The assistant's text.",
    "messages": "The whole conversation, where a record is one.",
    "text": "The text, where a record is one message.",
    "role": "Who says it.",
    "conversation": "The conversation's id.",
    "id": "The record's own id.",
    "time": "When it was said.",
    "order": "The turn's number, or (reversed) if the newest comes first.",
    "parent": "The id of the message that it answers.",
}


def _pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in given]
    if not all(name and value for name, _, value in pairs):
        raise click.BadParameter(f"Write it as {option.metavar}.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def _pairs_option(flag: str, name: str, metavar: str, words: str) -> Callable[[Command], Command]:
    return click.option(flag, name, multiple=True, metavar=metavar, callback=_pairs, help=words)


def _reading_options(command: Command) -> Command:
    """How to read a file of traces. A column may also be a dotted path into JSON, or (none)."""
    for option in reversed(
        [
            *(
                click.option(f"--{name}-column", name, default="", metavar="NAME", help=words)
                for name, words in _COLUMNS.items()
            ),
            _pairs_option(
                "--role",
                "roles",
                "SPEAKER=ROLE",
                "Who a speaker is: user, assistant, system or tool. * is everyone else.",
            ),
            click.option(
                "--records", default="", metavar="PATH", help="Where a JSON document lists its records."
            ),
            click.option(
                "--skip", multiple=True, metavar="FIELD=VALUE", help="Pass over such messages or events."
            ),
            click.option(
                "--include", multiple=True, metavar="PATH", help="A further field for the conversation."
            ),
            click.option("--guess", is_flag=True, help="Forget the columns chosen for such files before."),
            click.option(
                "--encoding", default="", metavar="NAME", help="If not UTF-8 or UTF-16: windows-1252, say."
            ),
            click.option("--no-join", is_flag=True, help="Keep traces that share a conversation id apart."),
            _pairs_option(
                "--label-column", "label_columns", "COLUMN=QUESTION", "A column that holds labels."
            ),
            _pairs_option(
                "--label-value", "label_values", "TEXT=LABEL", "The label that a cell's text means."
            ),
            click.option(
                "--reviewer", default="", metavar="NAME", help="Whose labels they are, if no row says."
            ),
            click.option(
                "--rejected",
                type=click.Path(dir_okay=False, path_type=Path),
                help="Write rejected records, with reasons, to this file.",
            ),
        ]
    ):
        command = option(command)
    return command


def _options(given: dict[str, Any]) -> Options:
    from tracejury.workflows.imports import importing

    columns = {f"{name}_column": given[name] for name in _COLUMNS}
    layout = importing.layout(
        columns, given["roles"], **{name: given[name] for name in ("records", "skip", "include")}
    )
    reading = layout, given["encoding"], not given["no_join"], given.get("same_id", "auto"), given["guess"]
    return importing.Options(*reading, as_is=given.get("as_is", False), can_undo=True)


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Records make many objects and no cycles, and looking for cycles took a sixth of an import's time."""
    before = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _format_of(path: Path | None, default: str) -> str:
    ending = path.suffix.lower().removeprefix(".") if path else ""
    return ending if ending in _FORMATS else default


def _report(context: Context, summary: Summary, noun: str, rejected: Path | None) -> None:
    if rejected:
        with output_file(context, rejected) as file:
            summary.write_rejected(file, _format_of(rejected, "csv"))
    report_import(summary, noun)


@click.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True, path_type=Path)
)
@dataset_option
@click.option("--preview", is_flag=True, help="Say what would change, and store nothing.")
@click.option(
    "--same-id",
    type=click.Choice(["auto", "revise", "keep-both"]),
    default="auto",
    help="For an id that the dataset has with other content. auto revises, unless it is a reused row number.",
)
@click.option("--as-is", is_flag=True, help="Import a file even if it does not look like conversations.")
@_reading_options
@_fewer_collections()
@in_workspace
def import_traces(
    context: Context, files: tuple[Path, ...], dataset: str, preview: bool, **given: Any
) -> None:
    """Add traces from files or folders, in any known format. A column may be a dotted path, or (none)."""
    from tracejury.workflows.imports import importing

    options = _options(given)
    with ExitStack() as stack:
        sources = [
            (click.format_filename(path.resolve(), shorten=True), path)
            if path.is_file() or path.is_dir()
            else source(stack.enter_context(click.open_file(path, "rb")))
            for path in files
        ]
        if preview:
            shown = importing.preview(context, dataset, sources, options)
            for part in shown.parts[:20]:
                say(_described(part))
            _report(context, shown.summary, "If imported", given["rejected"])
            return
        summary = _import(context, dataset, sources, options, given)
    if summary.changes["revised"]:
        say("A revised trace replaces the one with its id. To compare two runs, give each a dataset.")
    if summary.import_id and (summary.warnings or summary.rejected or summary.changes["revised"]):
        command = f"tracejury undo-import {summary.import_id} --dataset {shlex.quote(dataset)}"
        say(f"To take this import back: {command}")
    _report(context, summary, "Traces", given["rejected"])


def _import(
    context: Context, dataset: str, sources: Sources, options: Options, given: dict[str, Any]
) -> Summary:
    from tracejury.workflows.imports import importing

    with closing(Progress()) as progress:

        def show(share: float, so_far: Summary) -> None:
            progress.show(f"Importing: {share:.0%}, {so_far.accepted:,} traces")

        try:
            if not given["label_columns"]:
                return importing.import_traces(context, dataset, sources, options, show)
            from tracejury.workflows.imports import label_import

            columns = label_import.LabelColumns(
                given["label_columns"], given["label_values"], given["reviewer"], options
            )
            return label_import.import_with_labels(context, dataset, sources, columns, show)
        except KeyboardInterrupt:
            say("Cancelled. What was stored stays, and importing again doubles nothing.")
            sys.exit(PARTLY_DONE)


def _described(part: Part) -> str:
    columns = "".join(f"; {use}: {name}" for use, name in part.layout.columns().items())
    return f"{part.name}: {part.title}{columns * part.has_layout}"


@click.command("undo-import")
@click.argument("import_id", default="", metavar="[ID]")
@dataset_option
@in_workspace
def undo_import(context: Context, import_id: str, dataset: str) -> None:
    """Take back a dataset's latest import, or the one with this id, unless it has labels or notes."""
    from tracejury.workflows.imports import undoing

    undone = undoing.undo(context, dataset, import_id)
    answer(undone.as_json(), undone.in_words)


@click.command("import-labels")
@click.argument("file", type=click.File("rb"))
@dataset_option
@_reading_options
@in_workspace
def import_labels(context: Context, file: IO[bytes], dataset: str, **given: Any) -> None:
    """Merge label rows, or the labels in a spreadsheet's columns or a Label Studio export."""
    from tracejury.workflows.imports import label_import

    columns = label_import.LabelColumns(
        given["label_columns"], given["label_values"], given["reviewer"], _options(given)
    )
    _report(
        context,
        label_import.import_labels(context, dataset, source(file), columns),
        "Labels",
        given["rejected"],
    )


@click.command()
@click.argument(
    "what",
    type=click.Choice(["traces", "results", "labels", "notes", "settled", "review", "audits", "picks"]),
)
@dataset_option
@click.option(
    "--format",
    "file_format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="Default: from --output's ending, or jsonl.",
)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: standard output.")
@click.option("--scorer", metavar="NAME", help="Only this scorer's results.")
@click.option("--history", is_flag=True, help="Add earlier revisions, stale results, and what was undone.")
@click.option("--search", default="", metavar="WORDS", help="Only traces with these words.")
@where_option
@click.option(
    "--behavior",
    "--choice",
    default="",
    metavar="ID",
    help="Only this behavior or choice, or RUBRIC/DIMENSION.",
)
@click.option("--rubric", default="", metavar="ID", help="Only this rubric.")
@click.option(
    "--show",
    default="",
    metavar="VERDICT",
    help="Only traces scored so; or failed, unscored, labelled_present...",
)
@_fewer_collections()
@in_workspace
def export(
    context: Context,
    what: str,
    dataset: str,
    file_format: str | None,
    output: Path | None,
    scorer: str | None,
    history: bool,
    **narrowing: str,
) -> None:
    """Write a dataset's traces, results, labels or notes.

    labels has a row for each reviewer's label, and settled one for each item, with the label that stands.
    review has text, results and labels in one table. audits has the open audits' draws.
    picks has the blind picks between this dataset's runs and another's.
    """
    from tracejury.workflows.datasets import exporting

    only = exporting.narrowed(dataset, scorer, **narrowing)
    table = exporting.table(context, what, dataset, history=history, scorer=scorer, only=only)
    file_format = file_format or _format_of(output, "jsonl")
    if output and str(output) != "-":
        with output_file(context, output) as file:
            rows = exporting.write(context, table, file, file_format)
        answer({"rows": rows, "output": str(output)}, f"Wrote {rows:,} rows to {output}.")
    elif shared("json"):
        answer([{column: row.get(column) for column in table.columns} for row in table.rows], "")
    elif file_format == "xlsx" and sys.stdout.isatty():
        refuse("An Excel workbook needs a file. Add --output FILE.")
    else:
        with standard_output() as file:
            exporting.write(context, table, file, file_format)


COMMANDS = (import_traces, undo_import, import_labels, export)
