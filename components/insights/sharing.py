"""The report, and the command for a gate."""

import shlex
from collections.abc import Sequence

import streamlit as st

from components import markup, session
from tracejury.domain.written import new_identifier
from tracejury.workflows.insights import reporting
from tracejury.workflows.insights.topics import Topic


def show(defined: Sequence[Topic]) -> None:
    context, view = session.context(), session.view()
    markup.show(
        "heading",
        "A report to send on",
        "One page with the rates, charts, definitions and method. It opens offline.",
    )
    found = reporting.all_rates(context, view.name, view.scorer_name)
    if any(one.answered or one.labels for one in found):
        examples = st.checkbox("Quote a few traces as examples", True)
        st.download_button(
            "Download the report",
            lambda: reporting.as_html(context, found, examples=examples),
            f"{new_identifier(view.name)}-report.html",
            "text/html",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
    else:
        session.link("overview", "Score this dataset first, on the Overview page", ":material/dashboard:")

    markup.show(
        "heading",
        "A gate for CI",
        "It fails when a rate may be past its limit. Unscored traces count against it.",
    )
    first = defined[0]
    limit = ["--min-pass-rate", first.ref.id, "90%"] if first.rubric else ["--max-rate", first.ref.id, "5%"]
    scorer = ["--scorer", view.scorer] * bool(view.scorer)
    st.code(
        shlex.join(["tracejury", "check", "--dataset", view.name, *scorer, *limit]), None, wrap_lines=True
    )
    st.caption("It needs a finished audit. Add `--accept-unchecked` to go by the scorer's own count.")
