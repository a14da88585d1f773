"""Users' text reaches a page only through templates, which escape it.

Streamlit's Markdown would format it, and fetch the images that it names.
"""

from typing import Literal

import streamlit as st

from tracejury.assets import COMPONENTS_FOLDER as FOLDER
from tracejury.templating import minute, percent, render, url

__all__ = ["FOLDER", "go_to", "minute", "notice", "percent", "render", "show", "url"]


def show(macro: str, *arguments: object, **options: object) -> None:
    if html := render(macro, *arguments, **options):
        st.html(html)


def go_to(page: str, **parameters: str) -> None:
    st.switch_page(f"pages/{page}.py", query_params=parameters)


def notice(text: str, tone: Literal["info", "success", "warning", "error"] = "info") -> None:
    show("notice", text, tone)
