"""Commands for what an author adds to the report: its summary, and its examples."""

from __future__ import annotations

from typing import IO, TYPE_CHECKING

import click

from tracejury.cli.common import answer, dataset_option, in_workspace, refuse

if TYPE_CHECKING:
    from tracejury.workflows.context import Context
    from tracejury.workflows.reports.summary import Summary


@click.command()
@click.argument("text", required=False)
@dataset_option
@click.option("--file", type=click.File("rb"), help="Read the text from this file, or with - from a pipe.")
@click.option(
    "--replaces", type=int, metavar="VERSION", help="Save only if this is still the latest version."
)
@click.option("--overwrite", is_flag=True, help="Replace it even if someone else wrote it.")
@click.option("--history", is_flag=True, help="List every version, the newest first.")
@in_workspace
def summary(
    context: Context,
    text: str | None,
    dataset: str,
    file: IO[bytes] | None,
    replaces: int | None,
    overwrite: bool,
    history: bool,
) -> None:
    """Write the summary that opens a dataset's report, or with no text show it. "" clears it."""
    from tracejury.workflows.reports import summary

    if sum((text is not None, file is not None, history)) > 1:
        refuse("Give only one of a text, --file and --history.")
    if file:
        try:
            text = file.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            refuse("The file is not UTF-8 text. Save it as that.")
    if history:
        saves = summary.history(context, dataset)
        answer([save._asdict() for save in saves], "\n\n".join(map(_in_words, saves or [summary.Summary()])))
    elif text is None:
        found = summary.current(context, dataset)
        answer(found._asdict(), _in_words(found))
    else:
        saved = summary.save(context, dataset, text, replaces=replaces, overwrite=overwrite)
        answer(saved._asdict(), f"Saved as version {saved.version}.")


def _in_words(save: Summary) -> str:
    if not save.version:
        return 'There is no summary yet. Write one with `tracejury summary "TEXT"`.'
    return f"Version {save.version}, by {save.author} at {save.time}:\n{save.text or '(cleared)'}"


@click.command()
@click.argument("note_ids", nargs=-1, metavar="[NOTE]...")
@dataset_option
@click.option("--remove", is_flag=True, help="Take these notes off the report.")
@in_workspace
def pin(context: Context, note_ids: tuple[str, ...], dataset: str, remove: bool) -> None:
    """Pin notes to the report as its examples, by their ids, and list those that are pinned."""
    from tracejury.workflows.reports import pins

    if remove and not note_ids:
        refuse("Give the ids of the notes to take off the report.")
    if note_ids:
        with context.database.write():
            for note_id in note_ids:
                pins.pin(context, dataset, note_id, pinned=not remove)
    rows = pins.rows(context, dataset)
    lines = [f"{row['id']}  {row['trace_id']}: {' '.join(row['text'].split())[:80]}" for row in rows]
    answer(rows, "\n".join(lines) or "No note is pinned. `tracejury export notes` gives their ids.")


COMMANDS = (summary, pin)
