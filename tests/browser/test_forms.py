"""What is typed into a form is neither lost nor misread."""

import re

from playwright.sync_api import expect

from tests.browser.actions import choose, go, press, settle
from tests.support import add, agent_run, define
from tracejury.workflows import catalog

STORED = "Object.values(localStorage).join()"
TONE = {"id": "tone", "description": "The reply is courteous.", "weight": 3, "threshold": 2}


def box(page, label, role="textbox"):
    return page.get_by_role(role, name=label, exact=True)


def write(page, texts):
    """The last box is not left, so the server has not heard of it."""
    page.wait_for_function("window.tracejuryTyped !== undefined")
    for label, text in texts.items():
        box(page, label).fill(text)


def expect_texts(page, texts):
    for label, text in texts.items():
        expect(box(page, label)).to_have_value(text)


def test_a_rule_is_built_from_the_datasets_tools(visit, server, context):
    def calls(trace_id, *made):
        called = [{"role": "assistant", "tool_calls": [{"name": name, "args": {"id": 7}}]} for name in made]
        return {"id": trace_id, "messages": called, "gold": ["look", "cancel"]}

    def pick(box_number, option):
        page.get_by_role("button", name="Pick").nth(box_number).click()
        page.get_by_role("menuitem", name=option).click()
        settle(page)

    add(context, calls("blind", "cancel"), calls("careful", "look", "cancel"))
    page = visit(f"{server.url}/behaviors")
    choose(page, "Decided by", "all of several")
    choose(page, "Rule 1", "A tool was called")
    pick(0, "cancel")
    choose(page, "Unless this came earlier", "A call")
    pick(2, "look")
    pick(4, "id")
    choose(page, "Rule 2", "match the expected")
    page.get_by_text("Reverse this rule").last.click()
    expect(page.locator("[data-rule-sentence]")).to_contain_text(
        "cancel is called, with no earlier call of look with the same id), and the calls do not include"
    )
    press(page, "Try it")
    expect(page.locator("[data-tried=blind][data-group=present]")).to_contain_text("Missing: look")
    expect(page.locator("[data-tried=careful]")).to_contain_text("Absent")


def test_the_behavior_form(visit, server, context):
    def saved(identifier):
        return catalog.load(context).behaviors[identifier]

    add(context, *agent_run(3))
    page = visit(f"{server.url}/behaviors")
    choose(page, "Decided by", "a tool was called")
    box(page, "Tools").fill("refund")
    page.keyboard.press("Tab")
    page.get_by_role("radio", name="book").click()
    expect_texts(page, {"Tools": "refund, book"})
    write(page, {"Tools": "refund"})
    held = []  # The text comes back before the list above it has loaded.
    page.route("**/Selectbox.*.js", lambda route: held.append(route))
    page.reload()
    expect_texts(page, {"Tools": "refund"})
    page.wait_for_timeout(1000)
    held.pop().continue_()
    page.unroute_all()
    settle(page)
    press(page, "Try it")
    expect(page.locator("[data-tried]").first).to_contain_text("Absent")
    press(page, "Save behavior")
    expect(page.get_by_text(": created.")).to_be_visible()
    assert saved("the_tool_refund_is_called").rule.tools == ("refund",)

    write(page, {"Tools": "book"})
    press(page, "Save behavior")
    expect(page.get_by_role("heading", name="The tool book is called")).to_be_visible()
    while "draft-" not in page.url:
        page.go_back()
    expect(page.get_by_text("That draft has been saved or discarded.")).to_be_visible()
    expect(page.get_by_role("link", name="The tool book is called")).to_be_visible()
    expect_texts(page, {"Name": "", "Definition": ""})

    define(context, behaviors=[{"id": "swears", "definition": "The user swears.", "scope": "final_reply"}])
    page.goto("/behaviors?id=swears")
    typed = {"Name": "Strong words", "Definition": "The user swears or curses."}
    write(page, typed)
    go(page, "Traces")
    page.go_back()
    expect_texts(page, typed)
    press(page, "More")
    write(page, {"New id": "b_017"})
    press(page, "Change id")
    expect(page.get_by_text("The id is changed.")).to_be_visible()
    page.keyboard.press("Escape")
    press(page, "Change the scope")
    expect(page.get_by_text("The scope is changed")).to_be_visible()
    press(page, "Save behavior")
    expect(page.get_by_text("Behavior b_017: updated.")).to_be_visible()
    found = saved("b_017")
    assert (found.name, found.definition, found.scope) == (*typed.values(), "any_user_message")

    settle(page)
    write(page, {"Definition": "Not to be kept.", "Name": "Nor this"})
    settle(page)  # The server must hear of the edit before the colleague's save.
    define(context, behaviors=[found.edited(guidance="Mild words count.").model_dump()])
    page.reload()
    expect(page.get_by_text("saved again after you began")).to_be_visible()
    expect_texts(page, {"Name": "Nor this"})
    page.wait_for_function(f"""{STORED}.includes('"sent":"Nor this"')""")
    settle(page)
    press(page, "Undo these edits")
    expect_texts(page, typed)
    page.wait_for_function(f"!{STORED}.includes('Nor this')")
    settle(page)
    page.reload()
    expect_texts(page, typed)


def test_a_slider_that_loads_during_a_rerun_keeps_its_value(visit, server, context):
    define(context, behaviors=[{"id": "swears", "definition": "The user swears."}])
    page, held = visit(f"{server.url}/settings"), []
    page.route("**/Slider.*.js", lambda route: held.append(route))
    page.goto("/behaviors?id=swears")
    page.get_by_role("tab", name="History").click()
    expect(page).to_have_url(re.compile("tab=History"))
    page.wait_for_timeout(1000)
    held.pop().continue_()
    page.unroute_all()
    settle(page)
    press(page, "Save behavior")
    expect(page.get_by_text(": unchanged.")).to_be_visible()


def test_the_rubric_form(visit, server, context):
    define(context, rubrics=[{"id": "support", "dimensions": [TONE]}])
    page = visit(f"{server.url}/rubrics?id=support")
    box(page, "Weight", "spinbutton").fill("4")
    choose(page, "Pass rule", "Boolean")
    press(page, "Try it")
    expect(page.get_by_text("unsaved changes")).to_be_visible()
    choose(page, "Pass rule", "Weighted")
    expect(box(page, "Weight", "spinbutton")).to_have_value("4")
    expect(box(page, "Minimum", "spinbutton")).to_have_value("2")

    press(page, "Add a dimension")
    expect(box(page, "Dimension 2", "tab")).to_have_attribute("aria-selected", "true")
    write(page, {"Problems, one a line": "No"})
    press(page, "Save rubric")
    expect(page.get_by_text("Dimension 2, Description: say what it judges")).to_be_visible()
    name = "Plain *words* :smile: www.example.com"
    write(page, {"Dimension name": name, "Description": "The reply is"})
    tab = page.get_by_role("tab", name="Plain *words*")
    expect(tab).to_have_attribute("aria-selected", "true")
    assert (tab.inner_text().strip().replace("\u2060", ""), tab.get_by_role("link").count()) == (name, 0)
    page.keyboard.type(" clear.")
    press(page, "Save rubric")
    expect(page.get_by_text(f"Dimension “{name}”, problem 1: write at least 3 characters.")).to_be_visible()

    write(page, {"Problems, one a line": "It uses jargon."})
    page.reload()
    tab.click()
    expect_texts(page, {"Problems, one a line": "It uses jargon."})
    settle(page)
    press(page, "Save rubric")
    expect(page.get_by_text("Rubric support: updated.")).to_be_visible()
    tone, plain = catalog.load(context).rubrics["support"].dimensions
    assert (tone.weight, tone.threshold) == (4, 2)
    assert (plain.name, plain.description, plain.problems) == (
        name,
        "The reply is clear.",
        ("It uses jargon.",),
    )


def test_the_form_says_how_a_sentence_is_read_and_takes_another_reading(visit, server, context):
    page = visit(f"{server.url}/behaviors")
    page.get_by_role("textbox", name="Definition").fill("The agent issues a refund.")
    page.get_by_text("Change how it is read").click()
    expect(page.get_by_text("If the trace ends first: it is judged as it stands.")).to_be_visible()
    choose(page, "Looks for", "How an attempt turns out")
    expect(page.get_by_text("If the trace ends first: not observable.")).to_be_visible()
    page.get_by_text("Change how it is read").click()
    settle(page)
    press(page, "Save behavior")
    expect(page.get_by_text("created")).to_be_visible()
    assert [saved.read_as.kind for saved in catalog.load(context).behaviors.values()] == ["result"]
