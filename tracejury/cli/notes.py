"""Commands that write notes, and bring them in from a file."""

from __future__ import annotations

from typing import IO, TYPE_CHECKING

import click

from tracejury.cli.common import answer, dataset_option, in_workspace, refuse, report_import, source

if TYPE_CHECKING:
    from tracejury.workflows.context import Context


@click.command()
@click.argument("text", default="")
@dataset_option
@click.option("--trace", "trace_id", default="", metavar="ID", help="The trace that it is about.")
@click.option("--message", type=int, metavar="N", help="The message that it is about, counted from 0.")
@click.option("--pin", is_flag=True, help="Also pin the new note to the report, as an example.")
@click.option("--edit", default="", metavar="NOTE", help="Give your note with this id the new text.")
@click.option("--withdraw", default="", metavar="NOTE", help="Take back the note with this id.")
@click.option("--reviewer", metavar="NAME", help="Whose note it is. Default: yours.")
@in_workspace
def note(
    context: Context,
    text: str,
    dataset: str,
    trace_id: str,
    message: int | None,
    pin: bool,
    edit: str,
    withdraw: str,
    reviewer: str | None,
) -> None:
    """Write a note on a trace, or on one of its messages. `export notes` lists them, with their ids."""
    from tracejury.workflows.exploring import notes
    from tracejury.workflows.reports import pins

    context = context.as_claimed(reviewer)
    if sum(map(bool, (trace_id, edit, withdraw))) != 1 or (message is not None and not trace_id):
        refuse("Give --trace for a new note, or else --edit or --withdraw with a note's id.")
    if pin and not trace_id:
        refuse("--pin is for a new note. Pin an earlier one with `tracejury pin`.")
    if withdraw:
        if text:
            refuse("--withdraw takes no text. To change the note, use --edit.")
        notes.withdraw(context, dataset, withdraw)
        answer({"id": withdraw}, "Withdrawn. `export notes --history` still has it.")
    elif edit:
        notes.edit(context, dataset, edit, text)
        answer({"id": edit}, "Edited.")
    elif pin:
        note_id = pins.write(context, dataset, trace_id, text, message=message)
        answer({"id": note_id}, f"Noted and pinned to the report, with the id {note_id}.")
    else:
        note_id = notes.write(context, dataset, trace_id, text, message=message)
        answer({"id": note_id}, f"Noted, with the id {note_id}.")


@click.command("import-notes")
@click.argument("file", type=click.File("rb"))
@dataset_option
@click.option("--reviewer", default="", metavar="NAME", help="Whose notes they are, if no row says.")
@in_workspace
def import_notes(context: Context, file: IO[bytes], dataset: str, reviewer: str) -> None:
    """Merge notes from JSON Lines, CSV or Excel: rows with trace_id and text."""
    from tracejury.workflows.imports import note_import

    report_import(note_import.import_notes(context, dataset, source(file), reviewer=reviewer), "Notes")


COMMANDS = (note, import_notes)
