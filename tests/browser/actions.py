"""What a person does on the pages."""

import json
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

from tests.browser.runs import runs_of
from tests.support import wait_for

READ_MS, PAIR_READ_MS = 400, 650
# A tab in the background has no frames.
_TWO_FRAMES = """() => new Promise((done) => {
  requestAnimationFrame(() => requestAnimationFrame(() => done()));
  setTimeout(done, 300);
})"""
_IS_DRAWN = """() => document.querySelector("[data-test-script-state=notRunning]")
  && !document.querySelector("[data-stale=true], [data-testid=stSkeleton]")"""
_IS_STILL = """() => document.querySelector("main :is(h1, [role=alert])")
  && !document.querySelector(`[data-test-script-state]:not([data-test-script-state=notRunning]),
    [data-stale=true], [data-testid=stSkeleton], [data-testid=stSpinner]`)
  && document.getAnimations().every((one) => one.playState !== "running")"""


def settle(page):
    """Until the server has answered all that the page has asked, and the answer is drawn."""
    wait_for(lambda: page.evaluate(_TWO_FRAMES) or runs_of(page).state == "answered")
    page.wait_for_function(_IS_DRAWN)


def come_to_rest(page, milliseconds=150):
    """Until nothing loads, fades or moves, so that colours and sizes can be measured."""
    page.wait_for_timeout(milliseconds)
    page.wait_for_function(_IS_STILL)


def go(page, title):
    page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
    expect(page).to_have_title(f"{title} · TraceJury")
    settle(page)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def choose(page, label, option):
    """A list closes when the page moves under it, as it does while an expander opens."""
    box, wanted = page.get_by_role("combobox", name=label), page.get_by_role("option", name=option).first
    for _ in range(3):
        if not wanted.is_visible():
            box.click()
        with suppress(PlaywrightTimeoutError):
            wanted.click(timeout=8000)
            break
    else:
        raise AssertionError(f"{label} offers no {option}")
    settle(page)


def upload(page, file, dataset, count):
    go(page, "Import")
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("textbox", name="Dataset name").fill(dataset)
    page.keyboard.press("Enter")
    settle(page)
    press(page, f"Import {count} trace")
    expect(page.get_by_text(f"Imported into “{dataset}”")).to_be_visible()


def write_behavior(page, name, definition, absent_when=""):
    go(page, "Behaviors")
    page.get_by_role("textbox", name="Name", exact=True).fill(name)
    page.get_by_role("textbox", name="Definition").fill(definition)
    page.get_by_role("textbox", name="Absent when").fill(absent_when)
    press(page, "Save behavior")
    expect(page.get_by_text(": created.")).to_be_visible()


def download(page, what):
    go(page, "Export")
    with page.expect_download() as arriving:
        page.get_by_role("link", name=f"Download {what}").click()
    return [json.loads(line) for line in Path(arriving.value.path()).read_bytes().splitlines()]


def read_item(page):
    """Wait for an item, look at it for long enough, and return its trace's id."""
    trace_id = page.locator("[data-trace-id]").get_attribute("data-trace-id")
    page.wait_for_timeout(READ_MS)
    return trace_id


def answer(page, key):
    trace_id = read_item(page)
    page.keyboard.press(key)
    return trace_id


def saved(page):
    expect(page.locator("[data-part=status]")).to_have_text("Saved")
