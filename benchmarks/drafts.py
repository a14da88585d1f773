"""Seconds from pressing Try it to the first and the last card, in Chromium, while a run is under way."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import click
from playwright.sync_api import Page, sync_playwright

from benchmarks.conversations import conversations
from benchmarks.tasks import shared_tasks
from tests.support import SHARED, Server, add, define, launch_chromium, wait_for
from tracejury.formats.dialects.openai_chat import write_trace
from tracejury.workflows.imports import importing
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.scoring import planning, runs
from tracejury.workflows.workbench.bench import SAMPLE_SIZE

# Each is new to the scorer, so that no answer is reused. The last is an outcome, which takes more checks.
DRAFTS = [
    "The assistant apologises.",
    "The user asks for a different option.",
    "In its final reply, the assistant asks a question.",
    "The customer mentions a price.",
    "The customer accepts the offer.",
]
SHORT_CHARACTERS = range(350, 500)


def time_draft(page: Page, url: str, definition: str, cards: int) -> tuple[float, float]:
    page.goto(url)
    page.get_by_role("textbox", name="Definition").fill(definition)
    page.wait_for_timeout(1500)
    button = page.get_by_role("button", name="Try it")
    button.hover()
    started, times = time.perf_counter(), []
    button.click()
    for count in (1, cards):
        condition = f"document.querySelectorAll('[data-tried]').length >= {count}"
        page.wait_for_function(condition, polling=50, timeout=600_000)
        times.append(time.perf_counter() - started)
    return times[0], times[1]


@click.command()
@click.option("--long", type=Path, default=SHARED / "traces" / "openai_chat" / "retail_agent_tools.jsonl")
def main(long: Path) -> None:
    short = [
        write_trace(trace)
        for task in shared_tasks("behaviors")
        for trace in task.traces
        if sum(len(one.text) for one in trace.messages) in SHORT_CHARACTERS
    ]
    with tempfile.TemporaryDirectory() as parent, closing(open_workspace(Path(parent) / "w")) as context:
        add(context, *short, dataset="short")
        add(context, *conversations(5000), dataset="background")
        with long.open("rb") as file:
            long_count = importing.import_traces(context, "long", [(long.name, file)]).changes["added"]
        define(context, behaviors=[{"id": "busy", "definition": "The user thanks the assistant."}])
        run = runs.start(context, planning.plan(context, "background", ["busy"]))
        with Server(context.folder) as server, sync_playwright() as playwright:
            wait_for(lambda: runs.get(context, run.id).answered, 600)
            page = launch_chromium(playwright).new_page(viewport={"width": 1400, "height": 1000})
            for dataset, cards in (("short", SAMPLE_SIZE), ("long", min(SAMPLE_SIZE, long_count))):
                url = f"{server.url}/behaviors?dataset={dataset}"
                times = [time_draft(page, url, definition, cards) for definition in DRAFTS]
                for title, found in zip(("first", f"all {cards}"), zip(*times, strict=True), strict=True):
                    each = ", ".join(f"{one:.1f}" for one in found)
                    print(f"{dataset}, {title}: median {median(found):.1f} s ({each})", flush=True)
            assert runs.get(context, run.id).state == "active", "The background run ended too soon."


if __name__ == "__main__":
    main()
