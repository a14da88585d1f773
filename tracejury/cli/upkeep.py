"""Commands that back the workspace up, restore it, and delete a dataset."""

from __future__ import annotations

import sys
from contextlib import closing
from typing import TYPE_CHECKING

import click

from tracejury.cli.common import Progress, answer, in_workspace, refusals, refuse, say, shared, shared_options

if TYPE_CHECKING:
    from tracejury.workflows.context import Context

_yes_option = click.option("--yes", is_flag=True, help="Do not ask.")


def _ask(warning: str, question: str) -> None:
    if not sys.stdin.isatty():
        refuse(f"{warning} To go on, add --yes.")
    say(warning)
    if not click.confirm(question, err=True):
        refuse("Nothing was changed.")


@click.command()
@click.argument("file", required=False)
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@in_workspace
def backup(context: Context, file: str | None, overwrite: bool) -> None:
    """Copy the whole workspace to FILE, or into a folder, even while it is in use.

    With no FILE, it goes under a dated name to the workspace's own folder `backups`.
    """
    from tracejury.workflows import backups

    made = backups.back_up(context, file, overwrite=overwrite)
    answer(made.as_json(), f"Backed up to {made.path} ({made.size_in_words}).")


@click.command("backups")
@shared_options
def list_backups() -> None:
    """Name the workspace's backups, newest first."""
    from tracejury.workflows import backups, opening

    with refusals():
        found = backups.listed(opening.folder_of(shared("workspace")), opening.system_user())
    lines = [f"{one.path}\t{one.size_in_words}\t{one.datasets_in_words}" for one in found]
    answer([one.as_json() for one in found], "\n".join(lines) or "None yet. `tracejury backup` makes one.")


@click.command()
@click.argument("file")
@_yes_option
@shared_options
def restore(file: str, yes: bool) -> None:
    """Put a backup in the workspace's place, even while it is in use. What it replaces is kept."""
    from tracejury.workflows import backups, opening

    with refusals():
        folder = opening.folder_of(shared("workspace"))
        path = backups.source(folder, file)
        if not yes and opening.exists(folder):
            _ask(f"This replaces all of {folder} with {path}. A copy of it is kept.", "Restore?")
        restored = backups.restore(folder, opening.system_user(), path)
    answer(restored.as_json(), str(restored))


@click.command("delete-dataset")
@click.argument("name")
@_yes_option
@in_workspace
def delete_dataset(context: Context, name: str, yes: bool) -> None:
    """Erase a dataset, with its results and labels. It first says what will go."""
    from tracejury.workflows.datasets import deleting

    if not yes:
        _ask(deleting.preview(context, name).warning, "Delete it?")
    with closing(Progress()) as progress:
        gone = deleting.delete(context, name, on_progress=progress.show)
    answer(gone.as_json(), f"Deleted “{gone.dataset}”: {gone.in_words}.\n{gone.copies_in_words}")


COMMANDS = (backup, list_backups, restore, delete_dataset)
