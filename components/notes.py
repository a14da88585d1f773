"""The Notes tab of the Traces page, and the upload of notes that were written elsewhere."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from components import addresses, import_forms, markup, session
from tracejury.domain import filters
from tracejury.workflows.datasets import browsing
from tracejury.workflows.datasets.browsing import Filter
from tracejury.workflows.exploring import notes, reading, tabulating
from tracejury.workflows.exploring.filtering import Table
from tracejury.workflows.exploring.notes import Note
from tracejury.workflows.imports import note_import
from tracejury.workflows.reports import pins
from tracejury.workflows.review import blindness

_PAGE_SIZE = 25


def show(chosen: Filter) -> None:
    context = session.context()
    table = Table(context, chosen.dataset, chosen.scorer)
    written = notes.listed(context, chosen.dataset, tabulating.listed_ids(context, chosen, table).tolist())[
        ::-1
    ]
    if not written:
        _show_empty(chosen)
        return
    pages = range(1, math.ceil(len(written) / _PAGE_SIZE) + 1)
    paging = session.in_url("notes_page", pages)
    start = ((st.session_state[paging["key"]] or 1) - 1) * _PAGE_SIZE
    shown, traces = written[start : start + _PAGE_SIZE], len({note.trace_id for note in written})
    notes.mark_seen(context, chosen.dataset, shown)
    revision_ids = [note.current_revision_id for note in shown]
    told = reading.questions_told(chosen, table)
    blindness.note_listed(context, chosen.dataset, dict.fromkeys(revision_ids, told))
    links = {note.id: addresses.of_trace(note.trace_id, via="notes", note=note.id) for note in shown}
    markup.show(
        "notes_summary",
        len(written),
        traces,
        addresses.narrowed("has:note", tab=""),
        addresses.of_list(tab="Topics", of="notes"),
    )
    search = filters.parse(chosen.where).search
    show_list(chosen.dataset, shown, links, search)
    if len(pages) > 1:
        st.pagination(len(pages), max_visible_pages=5, width=280, **paging)


def show_list(dataset: str, shown: Sequence[Note], links: Mapping[str, str], search: str = "") -> None:
    """Each note opens its address in `links`, and has a button that pins it to the report or unpins it."""
    context = session.context()
    pinned, can_pin = pins.ids(context, dataset), context.user.is_admin
    openings = reading.openings(context, [note.current_revision_id for note in shown])
    with st.container(key="note_list", gap=None):
        for note in shown:
            row, is_pinned = st.container(horizontal=True, vertical_alignment="center"), note.id in pinned
            with row.container(width="stretch"):
                opening = openings[note.current_revision_id]
                markup.show("listed_note", note, links[note.id], opening, search, is_pinned)
            if can_pin and is_pinned:
                unpin = partial(pins.pin, context, dataset, note.id, pinned=False)
                row.button("Unpin", type="tertiary", **session.once(f"unpin{note.id}", unpin))
            elif can_pin:
                pin = partial(pins.pin, context, dataset, note.id)
                row.button("Pin to report", type="tertiary", **session.once(f"pin{note.id}", pin))


def upload(dataset: str) -> None:
    if not (
        file := st.file_uploader("Notes from elsewhere: an export of notes, or rows with trace_id and text")
    ):
        return
    if st.button("Merge notes", type="primary"):
        with session.refusals_shown():
            with st.spinner("Merging"):
                summary = note_import.import_notes(session.context(), dataset, (file.name, file))
            markup.notice(f"Notes: {summary.in_words()}.", "warning" if summary.rejected else "success")
            import_forms.show_details(summary, "notes")


def _show_empty(chosen: Filter) -> None:
    if not (listed := browsing.page(session.context(), chosen, 1)):
        st.info("No trace matches. Clear the search or the filter.")
        return
    markup.show("no_notes", addresses.of_trace(listed[0].row.id))
