"""What commands share: their options, their workspace, and how they speak and end."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from tracejury.terminal import harmless

if TYPE_CHECKING:
    from tracejury.workflows.context import Context
    from tracejury.workflows.imports.importing import Source, Summary

PARTLY_DONE, REFUSED = 1, 2

Command = TypeVar("Command", bound=Callable[..., Any])

_REJECTIONS_SHOWN = 20

dataset_option = click.option("--dataset", required=True, metavar="NAME", help="The dataset's name.")
scorer_option = click.option(
    "--scorer", default="local", show_default=True, metavar="NAME", help="The scorer's name."
)


where_option = click.option(
    "--where", default="", metavar="FILTER", help="Only the traces that meet a filter, such as reward=0."
)
task_field_option = click.option(
    "--task-field",
    metavar="FIELD",
    help="What trials of one task share: a field, (opening) or (none). Default: found from the data.",
)
pair_by_option = click.option(
    "--pair-by",
    default="",
    metavar="FIELD",
    help="What the traces of one case share: a field, id or opening. Default: suggested from the data.",
)
baseline_where_option = click.option(
    "--baseline-where",
    default="",
    metavar="FILTER",
    help="The baseline's own filter. With it, the baseline can be another part of the same dataset.",
)
single_option = click.option(
    "--behavior", "--choice", "single", metavar="ID", help="A behavior's or a choice's id."
)
singles_option = click.option(
    "--behavior", "--choice", "singles", multiple=True, metavar="ID", help="May be repeated."
)


def share(typed: str | float) -> float:
    """An option's type: 0.05 or 5%."""
    text = str(typed).strip()
    return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)


usual_scorer_option = click.option(
    "--scorer", metavar="NAME", help="Default: local, or else the one that has results."
)


def shared_options(command: Command) -> Command:
    """--workspace and --json, which may stand before or after a command's name."""

    def remember(click_context: click.Context, option: click.Parameter, value: object) -> None:
        if value:
            click_context.meta[str(option.name)] = value

    remembered: dict[str, Any] = {"expose_value": False, "callback": remember}
    folder_help = "The workspace folder. Default: TRACEJURY_WORKSPACE, or your data folder."
    command = click.option("--json", is_flag=True, help="Print one JSON value.", **remembered)(command)
    return click.option("--workspace", metavar="FOLDER", help=folder_help, **remembered)(command)


def shared(name: str) -> Any:
    return click.get_current_context().meta.get(name)


def in_workspace(command: Callable[..., None]) -> Callable[..., None]:
    """Pass the open workspace as the first argument."""

    @wraps(command)
    def run(**options: Any) -> None:
        from tracejury.workflows.opening import open_workspace

        with (
            refusals(),
            closing(open_workspace(shared("workspace"))) as context,
            context.database.explained(),
        ):
            command(context.pinned(), **options)

    return shared_options(run)


@contextmanager
def refusals() -> Iterator[None]:
    """Turn a refusal into a message and status 2."""
    from tracejury.domain.errors import TraceJuryError

    try:
        yield
    except TraceJuryError as error:
        refuse(str(error))
    except UnicodeEncodeError:
        refuse("An argument or the terminal is not UTF-8. Use a UTF-8 locale.")
    except BrokenPipeError:
        raise  # Click ends quietly, as `| head` expects.
    except OSError as error:
        refuse(f"{error}. Check the path, its permissions and the free space.")


def source(file: IO[bytes]) -> "Source":
    """Readers look at a file more than once, so a pipe is copied to a temporary one."""
    name = click.format_filename(file.name, shorten=True)
    if file.seekable():
        return name, file
    import shutil
    import tempfile

    copy = click.get_current_context().with_resource(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    return name, copy


def refuse(message: str) -> NoReturn:
    say(f"Error: {message}")
    if shared("json"):
        click.echo(json.dumps({"error": message}))
    sys.exit(REFUSED)


def say(message: str, *, to_stdout: bool = False) -> None:
    click.echo(harmless(message), err=not to_stdout)


def answer(value: object, words: str) -> None:
    say(json.dumps(value) if shared("json") else words, to_stdout=True)


def report_import(summary: "Summary", noun: str) -> None:
    for where, reason, _ in summary.rejected[:_REJECTIONS_SHOWN]:
        say(f"Rejected {where}: {reason}")
    if len(summary.rejected) > _REJECTIONS_SHOWN and not shared("json"):
        say(f"And {len(summary.rejected) - _REJECTIONS_SHOWN:,} more. --json lists them all.")
    for remark in summary.remarks():
        say(remark)
    for warning in summary.warnings:
        say(f"Warning: {warning.in_words()}")
    answer(summary.as_json(), f"{noun}: {summary.in_words()}.")
    if summary.rejected:
        sys.exit(PARTLY_DONE if summary.accepted else REFUSED)


@contextmanager
def output_file(context: "Context", path: Path) -> Iterator[IO[bytes]]:
    """A failure leaves the earlier file whole. Devices and pipes are written directly."""
    if path.resolve().parent == context.folder and path.name.startswith(context.database.path.name):
        refuse("That is the workspace's own database. Choose another file.")
    if not path.resolve().parent.is_dir():
        refuse(f"There is no folder {path.parent}. Make it, or choose another.")
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("wb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Progress:
    """One line that rewrites itself on a terminal, and a line every few seconds in a log."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._shown_at = time.monotonic()

    def show(self, message: str) -> None:
        if time.monotonic() - self._shown_at > (0.2 if self._on_terminal else 5):
            self._shown_at = time.monotonic()
            click.echo(
                f"\r{message}\x1b[K" if self._on_terminal else message, err=True, nl=not self._on_terminal
            )

    def close(self) -> None:
        if self._on_terminal:
            click.echo("\r\x1b[K", err=True, nl=False)
