"""Checks contrast, names, landmarks and roles with axe-core, under all of its default rules."""

from axe_playwright_python.base import AXE_SCRIPT

from tests.browser.actions import come_to_rest

# What no setting or style can change: a rule, and the element of Streamlit's that breaks it.
STREAMLITS_OWN = {("presentation-role-conflict", "stFileUploaderDropzone")}

_RUN = """async (options) => {
  const brief = { resultTypes: ["violations"], selectors: false, elementRef: true };
  const { violations, incomplete } = await axe.run({ ...brief, ...options });
  // It only asks for a second look at a page that lacks one of these.
  const lacking = incomplete.filter(({ id }) => ["page-has-heading-one", "landmark-one-main"].includes(id));
  return [...violations, ...lacking].flatMap(({ id, nodes }) => nodes.map(({ element, failureSummary }) =>
    [id, element.dataset.testid, `${element.outerHTML.slice(0, 120)} ${failureSummary}`]));
}"""
_HAS_SCHEME = "(scheme) => getComputedStyle(document.querySelector('main')).colorScheme.includes(scheme)"


def violations(page):
    """The rules on colour are run in both light and dark. The page is left in the other of the two."""
    come_to_rest(page, 0)
    if page.evaluate("!window.axe"):
        page.evaluate(AXE_SCRIPT)
    found = page.evaluate(_RUN, {})
    other = "light" if page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches") else "dark"
    page.emulate_media(color_scheme=other)
    page.wait_for_function(_HAS_SCHEME, arg=other)
    come_to_rest(page, 0)
    found += page.evaluate(_RUN, {"runOnly": ["color-contrast", "link-in-text-block"]})
    return [f"{rule}: {detail}" for rule, element, detail in found if (rule, element) not in STREAMLITS_OWN]
