"""Checks contrast, names, landmarks and roles with axe-core, under all of its default rules."""

from axe_playwright_python.base import AXE_SCRIPT

from tests.browser.actions import come_to_rest

# What no setting or style can change: a rule, and the element of Streamlit's that breaks it.
STREAMLITS_OWN = {("presentation-role-conflict", "stFileUploaderDropzone")}

_RUN = """async (options) => {
  const brief = { resultTypes: ["violations"], selectors: false, elementRef: true };
  const { violations } = await axe.run({ ...brief, ...options });
  return violations.flatMap(({ id, nodes }) => nodes.map(({ element, failureSummary }) =>
    [id, element.dataset.testid, `${element.outerHTML.slice(0, 120)} ${failureSummary}`]));
}"""
_HAS_SCHEME = """(scheme) =>
  getComputedStyle(document.querySelector(".stApp") ?? document.body).colorScheme.includes(scheme)"""


def violations(page):
    """In light, and for the rules on colour also in dark, which the page follows without a reload."""
    come_to_rest(page, 0)
    if page.evaluate("!window.axe"):
        page.evaluate(AXE_SCRIPT)
    found = page.evaluate(_RUN, {})
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(_HAS_SCHEME, arg="dark")
    come_to_rest(page, 0)
    found += page.evaluate(_RUN, {"runOnly": ["color-contrast", "link-in-text-block"]})
    page.emulate_media(color_scheme="light")
    page.wait_for_function(_HAS_SCHEME, arg="light")
    return [f"{rule}: {detail}" for rule, element, detail in found if (rule, element) not in STREAMLITS_OWN]
