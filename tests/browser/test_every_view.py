"""Every page, tab, popover and dialog, the report and the sign-in pages, all full of hostile text."""

from pathlib import Path
from urllib.parse import quote

from tests.browser import axe
from tests.browser.tour import Tour
from tests.hostile import FLAG, Hostile, fill
from tests.services import ROUTES

MISHANDLED = Path(__file__).with_name("hostile_text.js").read_text(encoding="utf-8")


def test_hostile_text_stays_text_and_axe_finds_nothing(visit, server, context, services):
    text = Hostile(services.server_port)
    fill(context, services, text)
    # The Content-Security-Policy is only a second layer, and would hide a fault in the first.
    page = visit(
        f"{server.url}/health", quote(text.name("B"), safe=""), bypass_csp=True, reduced_motion="reduce"
    )

    def faults():
        return page.evaluate(MISHANDLED, [FLAG, text.markup]) + axe.violations(page)

    # A view with faults is looked at again, in case a rerun was fading it.
    assert {name: found for name in Tour(page, text) if faults() and (found := faults())} == {}
    assert {seen.path for seen in services.seen} <= set(ROUTES)
    assert "\x1b" not in server.log.read_text()
