"""Reading a comparison's cases side by side, and picking between runs blind."""

import re

from playwright.sync_api import expect

from tests.bakery import two_runs
from tests.browser.actions import PAIR_READ_MS, press, settle
from tests.support import define, rows, wait_for


def test_cases_are_read_noted_labelled_and_picked_between(context, server, visit):
    two_runs(context, trials=2)
    define(context, behaviors=[{"id": "curt", "definition": "The reply is curt."}])
    page, frames = visit(f"{server.url}/health"), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    page.goto("/compare?dataset=new&baseline=old&row=reward&moved=fell")
    keys, case, parting = page.keyboard, page.locator("[data-case]"), page.locator(".tj-parting")
    expect(case).to_have_text("task_id 1")
    expect(parting).to_contain_text("the baseline calls check_stock, and the new run calls place_order")
    expect(page.get_by_text("two rye loaves").first).to_be_hidden()
    expect(page.locator("[data-side='1'] .tj-call mark").first).to_contain_text("Monday")

    # A note that is left half typed stays with the side and the case that it was about.
    page.locator("[data-side='0'] [data-message='6']").click()
    keys.press("m")
    keys.type("Right day")
    page.get_by_role("link", name="Next").click()
    expect(case).to_have_text("task_id 3")
    expect(page).to_have_url(re.compile("case=3"))
    (note,) = wait_for(lambda: rows(context, "notes", "old"))
    assert [note[name] for name in ("trace_id", "message", "reviewer", "text")] == [
        "old-1-0",
        6,
        "ana",
        "Right day",
    ]

    keys.press("ArrowRight")
    keys.press("t")
    expect(parting).to_contain_text("the same from start to end")
    keys.press("l")
    page.get_by_role("dialog").get_by_role("radio", name="Absent").click()
    press(page, "Save label")
    expect(page.get_by_text("Saved: absent")).to_be_visible()
    assert [(row["trace_id"], row["reviewer"]) for row in rows(context, "labels", "new")] == [
        ("new-3-0", "ana")
    ]

    page.get_by_role("link", name="What changed").click()
    page.get_by_role("link", name="Pick the better").click()
    start = page.get_by_role("link", name="Start picking")
    start.wait_for()
    settle(page)
    frames.clear()
    start.click()
    progress = page.locator("[data-part=progress]")
    expect(progress).to_contain_text("0 of 6")
    first = page.locator("[data-part=rows]").text_content()
    for key, picked in (("1", "1 of 6"), ("u", "0 of 6"), ("3", "1 of 6")):
        if key == "3":
            assert page.locator("[data-part=rows]").text_content() == first
        page.wait_for_timeout(PAIR_READ_MS)
        keys.press(key)
        expect(progress).to_contain_text(picked)
    # Each run's ids, speakers' names and fields begin with its side. The page's own boxes name the fields.
    assert not re.search(rb"(old|new)-\w", b"".join(frames))
    pairs = [frame for frame in frames if b"rye loaves" in frame]
    assert pairs
    assert not any(b"reward" in frame for frame in pairs)
    assert [(row["reviewer"], row["pick"]) for row in rows(context, "picks", "new")] == [("ana", "tie")]
    page.get_by_role("link", name="The win rate").click()
    page.locator("[data-outcome=even]").click()
    expect(parting).to_contain_text("ana called it a tie")
