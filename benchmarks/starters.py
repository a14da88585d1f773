"""The starter library on its own examples, and on fresh ones that played no part in choosing it."""

import tempfile
from contextlib import closing
from pathlib import Path

import click
import yaml

from benchmarks.tasks import cache_option
from tests.starters import mistakes, shipped
from tracejury.workflows.definitions import library
from tracejury.workflows.opening import open_workspace


@click.command()
@click.argument("ids", nargs=-1)
@click.option("--fresh/--no-fresh", default=True, help="Score the fresh examples too.")
@cache_option
def main(ids: tuple[str, ...], fresh: bool) -> None:
    entries = {name: one for name, one in library.entries().items() if name in ids or not ids}
    sets = {"shipped": shipped(entries.values())}
    if fresh:
        written = yaml.safe_load(Path(__file__).with_name("starters_fresh.yaml").read_text(encoding="utf-8"))
        sets["fresh"] = [
            (entries[name].questions()[0], text, label)
            for name in entries
            for label, text in written.get(name, {}).items()
        ]
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        for name, examples in sets.items():
            wrong = mistakes(context, examples)
            for question, text, label, answer in wrong:
                print(f"{question}: {text!r} is {label}, but got {answer}")
            print(f"Right on {len(examples) - len(wrong)} of {len(examples)} {name} examples")


if __name__ == "__main__":
    main()
