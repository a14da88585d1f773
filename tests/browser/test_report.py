"""Pinning a note and writing a summary, while a colleague saves another."""

from pathlib import Path

from playwright.sync_api import expect

from tests.browser.actions import go, press, settle
from tests.support import add, chat, wait_for
from tracejury.workflows.exploring import notes
from tracejury.workflows.reports import pins, summary


def test_from_a_note_to_the_report(context, server, visit):
    add(context, chat("t", "Where is my parcel?", "Find it yourself.", "Thanks for the help!"))
    note_id = notes.write(context, "d", "t", "Sends the customer away", message=1)
    page = visit(f"{server.url}/trace?dataset=d&id=t")
    press(page, "Pin to report")
    expect(page.locator(".tj-own-note")).to_contain_text("In the report")
    wait_for(lambda: pins.ids(context, "d") == [note_id])

    go(page, "Insights")
    page.get_by_role("tab", name="Share").click()
    expect(page.locator(".tj-listed-note")).to_contain_text("Sends the customer away")
    settle(page)
    page.get_by_role("textbox", name="Your summary").fill("Hold the release.")
    summary.save(context.acting_as("ben"), "d", "Ship it.")
    press(page, "Save summary")
    expect(page.get_by_role("cell", name="Ship it.")).to_be_visible()
    expect(page.get_by_role("textbox", name="Your summary")).to_have_value("Hold the release.")
    assert summary.current(context, "d").text == "Ship it."
    press(page, "Save summary")
    expect(page.get_by_text("The summary is saved.")).to_be_visible()
    settle(page)

    with page.expect_download() as arriving:
        press(page, "Download the report")
    report = Path(arriving.value.path()).read_text(encoding="utf-8")
    assert report.index("Hold the release.") < report.index("Sends the") < report.index("Find it yourself.")
    assert "Thanks for the help!" not in report
    press(page, "Unpin")
    expect(page.locator(".tj-listed-note")).to_have_count(0)
