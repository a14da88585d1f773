"""Opens every page of a workspace that tests/hostile.py has filled, and every view within each."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.actions import choose, come_to_rest, press
from tests.browser.runs import runs_of
from tests.hostile import BEHAVIOR, CHOICE, FLAG, RUBRIC, SCORER
from tests.support import chat, jsonl, wait_for
from tracejury.domain import filters
from tracejury.templating import url

_FOLLOW = """(address) => {
  history.pushState({}, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}"""
_ADDRESSES = "(links) => links.map((link) => link.href)"


class Tour:
    """Yields the name of each view while it is on screen. It finds tabs and popovers by itself."""

    def __init__(self, page, text):
        self.page, self.text = page, text
        self._paths, self._popovers = set(), set()

    def __iter__(self):
        self.page.goto("/import")
        come_to_rest(self.page)
        listed = self.page.get_by_test_id("stSidebar").get_by_role("link").evaluate_all(_ADDRESSES)
        yield from self._reviewing()  # First, because an admin who has browsed is given fewer items.
        yield from self._browsing()
        yield from self._reading_changes()
        yield from self._defining()
        yield from self._bringing_in()
        yield from self._settings()
        assert {urlsplit(one).path.strip("/") for one in listed} <= self._paths
        yield from self._outside_streamlit()

    def _reviewing(self):
        self._open("review", question=BEHAVIOR)
        expect(self.page.locator("[data-trace-id]")).to_be_visible()
        self.page.keyboard.press("v")
        expect(self.page.locator("[data-part=revealed] .tj-label").first).to_be_visible()
        yield from self._views("review")
        yield from self._dialog("Keys")
        self._open("review", question=CHOICE)
        expect(self.page.locator("[data-part=outcomes].choice")).to_be_visible()
        yield "review of a choice"
        yield from self._at("queue")
        yield from self._at("my-labels")
        yield from self._dialog("Correct")

    def _browsing(self):
        text = self.text
        yield from self._at("", "overview")
        where = text.where
        yield from self._at("traces", where=where, count=text.title("k"), question=BEHAVIOR)
        for of in ("requests", "notes"):
            self._open("traces", tab="Topics", of=of, rate=text.title("k"))
            expect(self.page.locator(".tj-typical")).to_be_visible()
            yield from self._unfolded(f"topics of {of}")
        self._open("traces", where=str(filters.equals(text.title("x"), 1)))
        yield from self._unfolded("unknown field")
        yield from self._at("trace", id=text.trace_id(0), search="img")
        for key, shown in (
            ("f", ".tj-fields table"),
            ("Shift+X", ".tj-reasoning[open]"),
            ("w", ".tj-written"),
        ):
            self.page.keyboard.press(key)
            expect(self.page.locator(shown).first).to_be_visible()
        yield from self._unfolded("trace as written, with all its fields")
        self.page.keyboard.press("w")
        yield from self._dialog("Keys")
        yield from self._at("traces", "notes", tab="Notes")
        self._open("", dataset=text.name("e"))
        expect(self.page.get_by_role("heading", name="A few to read")).to_be_visible()
        yield from self._unfolded("first look")
        self._open("traces", dataset=text.name("e"), tab="Explain")
        yield from self._unfolded("what to explain")
        self._follow(self.page.locator(".tj-explain").first.get_attribute("href"))
        expect(self.page.locator(".tj-finding").first).to_be_visible()
        yield from self._unfolded("explanation")
        yield from self._at("insights")
        self._open("insights", tab="Compare", by=f"value:{text.title('k')}")
        expect(self.page.locator(".tj-comparison")).to_be_visible()
        yield from self._unfolded("comparison by metadata")
        self._open("insights", tab="Compare", question=CHOICE, by=f"value:{text.title('k')}")
        yield from self._unfolded("comparison of options")
        for tab in ("Compare", "Over time"):
            self._open(
                "insights", tab=tab, question=f"field.{text.title('m')}", by=f"value:{text.title('k')}"
            )
            expect(self.page.get_by_role("columnheader", name="Mean")).to_be_visible()
            yield from self._unfolded(f"a field's mean, {tab}")
        for path in ("insights", "queue"):
            self._open(path, where=text.filter)
            yield from self._unfolded(f"{path} with a filter")
        for number, scorer in ((1, "rail"), (7, SCORER)):  # With explanations, and with an error.
            self._open("trace", id=text.trace_id(number), scorer=scorer)
            self.page.get_by_role("tab", name="Results").click()
            yield from self._unfolded(f"trace scored by {scorer}")
        yield from self._at("trace", "trace that a student answered", id=text.trace_id(3))
        self._open("trace", dataset=text.name("l"), id=f"{1:032x}")
        yield from self._unfolded("live trace")
        yield from self._at("trace", "unknown trace", id=text.prose("x"))
        yield from self._at("traces", "unknown dataset", dataset=text.name("x"))

    def _reading_changes(self):
        runs = {"baseline": self.text.name("e"), "pair_by": self.text.title("k")}
        self._open("compare", **runs)
        expect(self.page.locator(".tj-changes").first).to_be_visible()
        yield from self._unfolded("what changed")
        self._open("compare", **runs, row=BEHAVIOR, moved="all")
        expect(self.page.locator(".tj-trial-list").first).to_be_visible()
        yield "two runs side by side"
        yield from self._dialog("Keys")
        yield from self._dialog("Label")
        self._open("compare", **runs, row="tokens", moved="rose", view="explain")
        yield from self._unfolded("regressions")
        for view, shown in (("", ".tj-legend"), ("even", ".tj-parting"), ("pick", ".tj-blind .tj-parting")):
            self._open("compare", **runs, tab="prefer", view=view)
            expect(self.page.locator(shown)).to_be_visible()
            yield from self._unfolded(f"blind picks {view}")

    def _defining(self):
        yield from self._at("behaviors")
        yield from self._at("behaviors", "behavior from a trace", **{"from": self.text.trace_id(0)})
        yield from self._at("behaviors", "behavior", id=BEHAVIOR, scorer=SCORER)
        self._open("behaviors", id="rule")
        expect(self.page.locator("[data-rule-sentence]")).to_contain_text("Present when")
        yield from self._unfolded("exact rule")
        yield from self._at("choices", "choice", id=CHOICE)
        yield from self._at("rubrics")
        self._open("rubrics", id=RUBRIC, scorer=SCORER)
        expect(self.page.get_by_role("tab", name="Fixed and broken")).to_be_visible()
        press(self.page, "Try it")
        expect(self.page.get_by_text("labelled here")).to_be_visible()
        yield from self._views("rubric")
        self._open("rubrics", section="What if", rubric=RUBRIC)
        yield from self._unfolded("what if")

    def _bringing_in(self):
        page, name = self.page, self.text.name
        self._open("try", scorer=SCORER)
        page.get_by_role("textbox", name="A reply, or").fill(f"User: {name('u')}\nAssistant: {name('a')}")
        page.get_by_role("textbox", name="Or type your own").fill(name("o"))
        page.get_by_text("Ask a one-off question").click()
        page.get_by_role("textbox", name="Free questions").fill(f"choice: {name('q')} | {name('c')} | b")
        page.get_by_role("button", name="Score", exact=True).click()
        expect(page.get_by_role("button", name="Save to dataset")).to_be_visible()
        yield from self._views("try")
        yield from self._at("import")
        page.locator("input[type=file]").set_input_files(_files(self.text))
        expect(page.get_by_role("heading", name="Preview")).to_be_visible()
        yield from self._views("import preview")
        yield from self._at("export")
        with page.expect_download() as arriving:
            page.get_by_role("link", name="Download labels").click()
        assert re.fullmatch(r"\w+-labels\.jsonl", arriving.value.suggested_filename)

    def _settings(self):
        yield from self._at("settings")
        for address in self.page.locator(".tj-chooser a[aria-current=false]").evaluate_all(_ADDRESSES):
            self._follow(address)
            yield from self._views(f"settings {address.rpartition('=')[2]}")
        self._open("settings", id="/delete")
        choose(self.page, "Dataset to delete", self.text.dataset[:2])
        yield from self._views("deleting")
        self._open("settings", id="/backups")
        press(self.page, "Back up now")
        expect(self.page.get_by_text("Backed up as")).to_be_visible()
        yield from self._views("backups")

    def _outside_streamlit(self):
        page, text = self.page, self.text
        page.goto(url("settings", id="/users"))
        press(page, "Turn the login on")
        expect(page.get_by_role("heading", name="You are signed in")).to_be_visible()
        yield "own token"
        page.goto(url("api/v1/report.html", dataset=text.dataset))
        yield "report"
        page.goto(url("settings", id="/users"))
        page.get_by_role("textbox", name="Name", exact=True).fill(text.name("A"))
        press(page, "Add user")
        expect(page.get_by_text("It is shown only once")).to_be_visible()
        link = page.get_by_test_id("stCode").inner_text()
        yield from self._views("users")
        page.get_by_role("button", name="Sign out").dispatch_event("click")  # The sidebar may be closed.
        page.get_by_label("Your link or token").fill(text.name("t"))
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_be_visible()
        yield "sign in"
        page.goto(link)
        expect(page.get_by_role("heading", level=1, name=FLAG)).to_be_visible()
        yield from self._at("behaviors", "behaviors, as a reviewer reads them")

    def _open(self, path, **parameters):
        self._paths.add(path)
        self._follow(url(path, **{"dataset": self.text.dataset} | parameters))

    def _follow(self, address):
        """As a link does. The page before stays on screen, at rest, until the server starts on this one."""
        come_to_rest(self.page, 0)
        before = runs_of(self.page).finished
        self.page.evaluate(_FOLLOW, address)
        wait_for(lambda: self.page.wait_for_timeout(1) or runs_of(self.page).finished > before)

    def _at(self, path, name="", **parameters):
        self._open(path, **parameters)
        yield from self._views(name or path)

    def _views(self, name):
        """A form's tabs are alike, so only the first of those is opened."""
        yield from self._unfolded(name)
        tabs = self.page.locator("main [role=tab][aria-selected=false]:not([data-testid=stForm] *)")
        # This one takes the place of the tabs within its neighbour, and has a visit of its own.
        for title in (title for title in tabs.all_inner_texts() if title != "What if"):
            self.page.get_by_role("tab", name=title, exact=True).click()
            panel = self.page.get_by_role("tabpanel", name=title, exact=True)
            expect(panel.get_by_test_id("stElementContainer").first).to_be_attached()
            yield from self._unfolded(f"{name}, {title}")

    def _unfolded(self, name):
        page = self.page
        come_to_rest(page, 50)
        folds = page.locator("main .stExpander details:not([open]) > summary").filter(visible=True)
        for _ in range(folds.count()):
            folds.first.click()
            come_to_rest(page)
        yield name
        buttons = page.get_by_test_id("stPopoverButton").filter(visible=True)
        for title in buttons.get_by_test_id("stMarkdownContainer").all_inner_texts():
            if title not in self._popovers:
                self._popovers.add(title)
                buttons.filter(has_text=title).first.click()
                yield from self._until_closed(page.get_by_test_id("stPopoverBody"), f"{name}, {title}")

    def _dialog(self, button):
        press(self.page, button)
        yield from self._until_closed(self.page.get_by_role("dialog"), f"dialog {button}")

    def _until_closed(self, overlay, name):
        expect(overlay).to_be_visible()
        come_to_rest(self.page)
        yield name
        self.page.keyboard.press("Escape")
        expect(overlay).to_be_hidden()


def _files(text):
    """A table with an odd column and speaker, and records of which one is rejected for its role."""
    column, said, value = ('"' + text.name(tag).replace('"', '""') + '"' for tag in "ctv")
    role = "![](/leak) <B> _a_ $m$"  # Messages quote only the start of a longer one.
    table = f"conversation_id,role,text,{column}\n1,{role},{said},{value}\n1,user,Hi,\n"
    records = jsonl(chat("new", text.prose("u")), {"messages": [{"role": role, "content": "Hi"}]})
    stem = text.name("f").replace("/", "")
    return [
        {"name": f"{stem}.{kind}", "mimeType": "text/plain", "buffer": content.encode()}
        for kind, content in (("csv", table), ("jsonl", records))
    ]
