"""Commands that move traces, results and labels in and out."""

from __future__ import annotations

import sys
from contextlib import closing
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from tracejury.cli.common import (
    Progress,
    answer,
    dataset_option,
    in_workspace,
    output_file,
    refuse,
    report_import,
    shared,
    source,
)

if TYPE_CHECKING:
    from tracejury.workflows.context import Context

_FORMATS = ("jsonl", "csv", "xlsx")


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.File("rb"))
@dataset_option
@click.option("--prompt-column", default="", help="The column with the user's text, if the guess is wrong.")
@click.option("--reply-column", default="", help="The column with the assistant's text.")
@click.option("--no-join", is_flag=True, expose_value=False, help="Keep each record its own trace.")
@click.option("--preview", is_flag=True, help="Say what would change, and store nothing.")
@in_workspace
def import_traces(
    context: Context,
    files: tuple[IO[bytes], ...],
    dataset: str,
    prompt_column: str,
    reply_column: str,
    preview: bool,
) -> None:
    """Add traces from JSON, JSON Lines, CSV, Excel or transcript files."""
    from tracejury.workflows import importing

    sources, columns = [source(file) for file in files], importing.Columns(prompt_column, reply_column)
    if preview:
        summaries = (importing.preview(context, dataset, source, columns).summary for source in sources)
        report_import(sum(summaries, importing.Summary()), "If imported")
        return
    with closing(Progress()) as progress:
        summary = importing.import_traces(
            context,
            dataset,
            sources,
            columns,
            lambda share, so_far: progress.show(f"Importing: {share:.0%}, {so_far.accepted:,} traces"),
        )
    report_import(summary, "Traces")


@click.command("import-labels")
@click.argument("file", type=click.File("rb"))
@dataset_option
@in_workspace
def import_labels(context: Context, file: IO[bytes], dataset: str) -> None:
    """Merge labels from JSON Lines, CSV or Excel."""
    from tracejury.workflows import label_import

    report_import(label_import.import_labels(context, dataset, source(file)), "Labels")


@click.command()
@click.argument("what", type=click.Choice(["traces", "results", "labels"]))
@dataset_option
@click.option(
    "--format",
    "file_format",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="Default: from --output's ending, or jsonl.",
)
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: standard output.")
@click.option("--scorer", metavar="NAME", help="Only this scorer's results.")
@click.option("--history", is_flag=True, help="Add earlier revisions, stale results and undone labels.")
@in_workspace
def export(
    context: Context,
    what: str,
    dataset: str,
    file_format: str | None,
    output: Path | None,
    scorer: str | None,
    history: bool,
) -> None:
    """Write a dataset's traces, results or labels."""
    from tracejury.workflows import exporting

    table = exporting.table(context, what, dataset, history=history, scorer=scorer)
    ending = output.suffix.lower().removeprefix(".") if output else ""
    file_format = file_format or (ending if ending in _FORMATS else "jsonl")
    if output and str(output) != "-":
        with output_file(context, output) as file:
            rows = exporting.write(context, table, file, file_format)
        answer({"rows": rows, "output": str(output)}, f"Wrote {rows:,} rows to {output}.")
    elif shared("json"):
        answer([{column: row.get(column) for column in table.columns} for row in table.rows], "")
    elif file_format == "xlsx" and sys.stdout.isatty():
        refuse("An Excel workbook needs a file. Add --output FILE.")
    else:
        exporting.write(context, table, sys.stdout.buffer, file_format)


COMMANDS = (import_traces, import_labels, export)
