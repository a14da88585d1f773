"""The dashboard's pages, and the sidebar's list of them."""

from typing import NamedTuple

from components import markup
from components.session import View
from tracejury.domain.users import User

# "try" and "import" cannot be the names of modules.
_PATHS = {"try_it": "try", "import_traces": "import", "my_labels": "my-labels", "what_if": "what-if"}


class NavigationItem(NamedTuple):
    name: str
    title: str
    icon: str
    for_admins: bool = False

    @property
    def path(self) -> str:
        return _PATHS.get(self.name, self.name)


HOME, LIST = NavigationItem("overview", "Overview", "dashboard"), NavigationItem("traces", "Traces", "forum")
TRACE = NavigationItem("trace", "Trace", "forum")
_WHAT_IF = NavigationItem("what_if", "What if", "tune", for_admins=True)  # It leads to a tab of Rubrics.
_SECTIONS = {
    "": [
        HOME,
        LIST,
        NavigationItem("insights", "Insights", "insights"),
        NavigationItem("compare", "Compare", "compare_arrows"),
        NavigationItem("try_it", "Try", "science"),
    ],
    "Define": [
        NavigationItem("behaviors", "Behaviors", "checklist"),
        NavigationItem("choices", "Choices", "category"),
        NavigationItem("rubrics", "Rubrics", "radar"),
    ],
    "Label": [
        NavigationItem("review", "Review", "rate_review"),
        NavigationItem("queue", "Queue", "groups"),
        NavigationItem("my_labels", "My labels", "history"),
    ],
    "Workspace": [
        NavigationItem("import_traces", "Import", "upload", for_admins=True),
        NavigationItem("export", "Export", "download"),
        NavigationItem("settings", "Settings", "settings", for_admins=True),
    ],
}
PAGES = {page.title: page for pages in (*_SECTIONS.values(), [TRACE, _WHAT_IF]) for page in pages}


def render(user: User, view: View, current: NavigationItem) -> str:
    """One element, because the browser draws each of Streamlit's page links anew at every rerun."""
    sections = {
        section: [
            (page, markup.url("" if page is HOME else page.path, **view.parameters))
            for page in pages
            if user.is_admin or not page.for_admins
        ]
        for section, pages in _SECTIONS.items()
    }
    return markup.render("navigation", sections, LIST if current is TRACE else current)
