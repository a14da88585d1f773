"""A fast run, from choosing it to asking its teacher about one trace."""

from playwright.sync_api import expect

from tests.browser.actions import choose, press
from tests.support import add, define, rows
from tests.teaching import REFUND, teacher, tickets
from tracejury.workflows.scoring.fast_planning import WORTH_IT_FROM


def test_a_fast_run_is_suggested_and_says_what_it_has_shown(context, hosted, services, server, visit):
    add(context, *tickets(WORTH_IT_FROM))
    define(context, behaviors=[REFUND])
    hosted("chat", input_price=1)
    services.intercept = teacher
    page = visit(f"{server.url}/?dataset=d&scorer=s&question=refund")
    expect(page.get_by_role("radio", name="A fast run on all 2,000 traces")).to_be_checked()
    choose(page, "Precision and recall to show", "80%")
    press(page, "Start scoring")
    shown = page.locator("[data-student=kept]")
    expect(shown).to_contain_text("at least 80% against the teacher", timeout=120_000)
    assert len(services.seen) < WORTH_IT_FROM / 2

    copied = next(row for row in rows(context, "results", scorer="s") if row["origin"] == "student")
    page.goto(f"/trace?dataset=d&scorer=s&id={copied['trace_id']}")
    expect(page.locator("[data-origin=student]")).to_be_visible()
    press(page, "Ask the teacher")
    expect(page.get_by_text("The last message shows it.")).to_be_visible()
    expect(page.locator("[data-origin=student]")).to_have_count(0)
