"""Times every page, and one whole job through commands, HTTP and Python, beside Label Studio."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

from benchmarks import label_studio
from benchmarks.interfaces import calls, pages
from benchmarks.interfaces.inputs import Inputs
from tests.support import launch_chromium

PEER_TRACES = 10_000
PARTS = ("page", "command", "http", "python", "long")

Table = defaultdict[str, dict[str, float]]
"""Seconds, by column and row."""


def keep(table: Table, column: str, timings: calls.Timings) -> None:
    for name, taken in timings:
        table[column][name] = taken
        click.echo(f"{column}: {name}: {1000 * taken:,.0f}", err=True)


def show(title: str, columns: Mapping[str, Mapping[str, float]]) -> None:
    if columns:
        print(f"\n| {title}, in milliseconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in dict.fromkeys(name for found in columns.values() for name in found):
        cells = (f"{1000 * found[name]:,.0f}" if name in found else "" for found in columns.values())
        print(f"| {name} | {' | '.join(cells)} |")


@click.command(help=__doc__)
@click.option("--label-studio", "peer", help="The label-studio program, in an environment of its own.")
@click.option("--size", "sizes", type=int, multiple=True, default=[1000, PEER_TRACES, 100_000])
@click.option("--only", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--seed", default=0, help="Another seed makes other traces and results.")
def main(peer: str | None, sizes: tuple[int, ...], only: tuple[str, ...], seed: int) -> None:
    on_pages, by_calls, long = (Table(dict) for _ in range(3))
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, browser = Path(name), launch_chromium(playwright)
        for size in sizes:
            inputs = Inputs(folder / "ours", size)
            inputs.write(seed)
            keep(by_calls, f"Command, {size:,}", calls.fill(inputs))
            if "page" in only:
                keep(on_pages, f"{size:,}", pages.by_pages(inputs, browser))
            if peer and size == PEER_TRACES:
                keep(on_pages, "Label Studio", label_studio.measure(peer, folder / "peer", browser, size))
            for title, timed in {
                "Command": calls.by_commands,
                "HTTP": calls.by_http,
                "Python": calls.by_python,
            }.items():
                if title.lower() in only:
                    keep(by_calls, f"{title}, {size:,}", timed(inputs))
            shutil.rmtree(inputs.folder)
        if "long" in only:
            keep(long, "Time", pages.one_long_trace(folder, browser))
    show("Pages", on_pages)
    show("Calls", by_calls)
    show("A long trace", long)


if __name__ == "__main__":
    main()
