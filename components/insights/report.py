"""The report under Share: its summary, its pinned examples, what it will say, and its download."""

from dataclasses import replace

import streamlit as st

from components import markup, notes, session
from components.insights import CHOICE_WIDTH, means
from components.saving import Form
from tracejury.domain.input_models import new_identifier
from tracejury.workflows.exploring.notes import listed as listed_notes
from tracejury.workflows.exploring.notes import mark_seen
from tracejury.workflows.insights import measuring
from tracejury.workflows.reports import composing, failures, page, pins, summary
from tracejury.workflows.reports.composing import Report
from tracejury.workflows.reports.request import Request

_MOST_VERSIONS = 20


def show() -> None:
    detail = "One page for someone who was not there. It opens offline, and prints to PDF."
    markup.show("heading", "A report to send on", detail)
    _summary()
    request = _options()
    with session.refusals_shown():
        with st.spinner("Working out the findings"):
            report = composing.compose(session.context(), request)
        _findings(report)
    _pinned()


def usual_request() -> Request:
    """For the dataset, the filter and the fields that the page is showing."""
    context, view = session.context(), session.view()
    fields = measuring.having_means(context, view.name, means.chosen())
    return Request(view.name, view.scorer_name, st.query_params.get("where", ""), fields=fields)


def download_button(request: Request, *, primary: bool = False) -> None:
    context = session.context()
    row = st.container(horizontal=True, vertical_alignment="center")
    button = row.container(width="content")
    why = "Without this, the report has no text from any trace or note. The summary stays as it was written."
    request = replace(request, examples=row.checkbox("Quote traces and notes", True, help=why))
    button.download_button(
        "Download the report",
        lambda: page.as_html(context, composing.compose(context, request)),
        f"{new_identifier(request.dataset)}-report.html",
        "text/html",
        type="primary" if primary else "secondary",
        icon=":material/download:",
        on_click="ignore",
    )


def _summary() -> None:
    context, dataset = session.context(), session.view().name
    saves = summary.history(context, dataset)
    stored = saves[0] if saves else summary.Summary()
    if not session.is_admin():
        markup.show("summary_history", saves[:1])
        return
    form = Form(f"summary {dataset}", {"text": stored.text}, {"text": "Your summary"})
    with st.form(form.key("form"), border=False):
        st.text_area(
            **form.widget("text"),
            placeholder="What did you find, and what should be done? The report opens with this.",
            max_chars=summary.MAX_LENGTH,
            height="content",
        )
        form.show_newer_save()
        if st.form_submit_button("Save summary", key=form.button_key()):
            with session.refusals_shown():
                summary.save(context, dataset, **form.values, replaces=stored.version)
                form.reset()
                session.flash("The summary is saved.")
                st.rerun()
    if len(saves) > 1:
        with st.expander("Earlier versions of the summary"):
            markup.show("summary_history", saves[1 : _MOST_VERSIONS + 1])


def _options() -> Request:
    context, request = session.context(), usual_request()
    # The Compare page can set two parts of one dataset against each other, and link here with them.
    part = st.query_params.get("baseline_where", "")
    others = [
        "",
        *(dataset.name for dataset in context.datasets() if part or dataset.name != request.dataset),
    ]
    with st.container(horizontal=True):
        baseline = st.selectbox(
            "Compare with",
            others,
            format_func=lambda name: name or "No other dataset",
            width=CHOICE_WIDTH,
            **session.in_url("baseline", others, resets=["pair_by", "baseline_where"]),
        )
        pair_by = ""
        if baseline:
            pair_by = st.text_input(
                "Pair cases by",
                placeholder="Found from the data",
                width=200,
                autocomplete="off",
                **session.in_url("pair_by"),
            )
        failure = st.text_input(
            "A trace ended badly if",
            placeholder=failures.failure_filter(context, request.dataset) or "A filter, such as rating<3",
            width=CHOICE_WIDTH,
            autocomplete="off",
            **session.in_url("failure"),
        )
    if baseline:
        request = replace(request, baseline=baseline, pair_by=pair_by.strip(), baseline_where=part)
    return replace(request, failure=failure.strip() or None)


def _findings(report: Report) -> None:
    context, request = session.context(), report.request
    if report.findings:
        markup.show("heading", "Its findings", level=3)
        markup.show("report_findings", report.findings)
    else:
        session.link("overview", "Score this dataset first, on the Overview page", ":material/dashboard:")
    if page.has_content(context, report):
        download_button(request, primary=True)
    is_undirected = not any(failures.bad_outcomes(rates.metric) for rates in report.rates)
    if report.rates and is_undirected and session.is_admin():
        session.link(
            "behaviors", "Say which behaviors are bad, to list them as failures", ":material/checklist:"
        )
    if not report.themes and len(listed_notes(context, request.dataset)) > 1:
        label = "Group the notes into topics, to list what reviewers saw most"
        session.link("traces", label, ":material/category:", tab="Topics", of="notes")


def _pinned() -> None:
    context, view = session.context(), session.view()
    pinned = pins.listed(context, view.name)
    detail = "Each is shown at the message that its note marks, in this order."
    if not pinned:
        detail = "None yet. Write a note on the message that shows a problem, and press Pin to report."
    markup.show("heading", "Pinned examples", detail, level=3)
    mark_seen(context, view.name, pinned)
    links = {
        note.id: markup.url("trace", **view.parameters, id=note.trace_id, note=note.id) for note in pinned
    }
    notes.show_list(view.name, pinned, links)
    session.link("traces", "Choose among the notes", ":material/push_pin:", tab="Notes")
