"""From two files to the worst regression, and from an unchecked change to an audited one."""

from playwright.sync_api import expect

from tests.bakery import order
from tests.browser.actions import answer, press, saved
from tests.support import define, jsonl, plant
from tracejury.domain.question_types.presence import presence_answer


def test_two_files_lead_to_the_worst_regression_and_a_models_change_is_audited(context, server, visit):
    page, actions = visit(server.url), []

    def act(action, *arguments):
        actions.append(action(*arguments))

    act(page.get_by_test_id("stSidebar").get_by_role("link", name="Import").click)
    for side, failing in (("old", {(0, 0)}), ("new", {(1, 0), (2, 0), (2, 1)})):
        runs = (
            order(*run, passes=run not in failing, side=side) for run in [(n // 2, n % 2) for n in range(6)]
        )
        file = {"name": f"{side}.jsonl", "mimeType": "text/plain", "buffer": jsonl(*runs).encode()}
        act(page.locator("input[type=file]").set_input_files, file)
        expect(page.get_by_role("textbox", name="Dataset name")).to_have_value(side)
        act(press, page, "Import 6 traces")
        expect(page.get_by_text(f"Imported into “{side}”")).to_be_visible()
    act(page.get_by_role("link", name="Compare with another run").click)
    expect(page.locator("[data-change]").first).to_have_attribute("data-change", "field.reward")
    expect(page.locator("[data-trials='field.reward']").last).to_contain_text("1 of 3")
    act(page.locator("[data-change='field.reward']").get_by_role("link", name="2 worse").click)
    expect(page.locator("[data-case]")).to_have_text("task_id 2")
    expect(page.locator(".tj-parting")).to_contain_text("the new run calls place_order")
    assert len(actions) == 7

    define(context, behaviors=[{"id": "curt", "definition": "The reply is curt."}])
    for side, said in (("old", presence_answer(0.01, 0.99, 0)), ("new", presence_answer(0.99, 0.01, 0))):
        plant(context, "curt", {f"{side}-{case}-0": said for case in (0, 1)}, side)
    page.goto("/compare?dataset=new&where=trial%3D0+task_id%3C2")
    curt = page.locator("[data-change=curt]")
    expect(curt).to_contain_text("Unchecked")
    press(page, "Audit the change")
    for link in ("Label them in old", "Label the other run"):
        page.get_by_role("link", name=link).click()
        expect(page.get_by_text("0 of 2 traces labelled")).to_be_visible()
        labelled = answer(page, "2")
        expect(page.locator("[data-trace-id]")).not_to_have_attribute("data-trace-id", labelled)
        answer(page, "2")
        expect(page.get_by_text("part of the audit is complete")).to_be_visible()
        saved(page)
    page.get_by_role("link", name="Back to the comparison").click()
    expect(curt).to_contain_text("From people's labels")
    expect(curt.locator(".change b")).to_have_text("+0.0 points")
