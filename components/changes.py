"""The table of what changed between two runs, and the view of one of its rows."""

from functools import partial

import streamlit as st

from components import markup, pair_audits, session, side_by_side
from tracejury.domain.directions import HIGHER, LOWER, NEITHER
from tracejury.workflows.pairing import changes, measures, scoring_both, single_run
from tracejury.workflows.pairing.changes import Changes
from tracejury.workflows.pairing.request import Pairing
from tracejury.workflows.pairing.rows import Change

_DIRECTIONS = {HIGHER: "Higher is better", LOWER: "Lower is better", NEITHER: "Neither"}


def show(pairing: Pairing) -> None:
    name, moved = st.query_params.get("row", ""), st.query_params.get("moved", "")
    if name or moved:
        side_by_side.show(pairing, name, moved)
    else:
        _show_table(pairing)


def show_one_run() -> None:
    """What there is to say before a second run comes."""
    st.info(
        "Compare needs two runs of the same cases. Import the other run as a dataset of its own. "
        "If both are in this dataset, give a filter for each above."
    )
    if session.is_admin():
        session.link("import_traces", "Import another run", ":material/upload:")
    view = session.view()
    if found := single_run.trials_if_any(session.context(), view.name, view.scorer_name):
        markup.show("heading", "How steady this run is", found.summary)
        markup.show("trials_table", found.lines, linked=True)


def _show_table(pairing: Pairing) -> None:
    with st.spinner("Pairing"):
        found = changes.compare(session.context(), pairing)
    markup.notice(found.conclusion, "warning" if found.has_worse else "info")
    markup.show("changes_table", found, linked=True)
    markup.show("muted", f"{found.cases.summary} {found.method}")
    markup.show("lone_cases", found.cases)
    _show_actions(found)
    _offer_scoring(found)
    pair_audits.show(found)
    if lines := found.trial_lines:
        markup.show("heading", "How steady each run is")
        markup.show("trials_table", lines, linked=True)


def _offer_scoring(found: Changes) -> None:
    for row in found.waiting:
        if row.why_withheld or not row.is_unscored:
            markup.show("muted", row.sentence)
    if not (titles := scoring_both.titles(found)):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            markup.show("muted", f"Not yet scored in both runs: {markup.clipped(', '.join(titles), 300)}.")
        if session.is_scoring():
            st.caption("A run is under way. The table is drawn again when it ends.", width="content")
        elif session.is_admin():
            st.button("Score both runs", **session.once("score_both", partial(_score, found)))


def _score(found: Changes) -> None:
    session.flash(scoring_both.start(session.context(), found))


def _show_actions(found: Changes) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if session.is_admin() and (rows := [row for row in found.compared if row.measure.has_direction]):
            with st.popover("Which way is good", icon=":material/swap_vert:"):
                _choose_direction(found.pairing, rows)
        link = found.pairing.link
        session.link("compare", "Read every case", ":material/view_column_2:", **link, moved=side_by_side.ALL)
        session.link("compare", "Pick the better, blind", ":material/thumbs_up_down:", **link, tab="prefer")
        session.link("insights", "Write a report", ":material/description:", **link, tab="Share")
        st.link_button(
            "Open as JSON",
            markup.url("api/v1/changes", **link),
            icon=":material/data_object:",
            type="tertiary",
        )


def _choose_direction(pairing: Pairing, rows: list[Change]) -> None:
    by_name = {row.name: row for row in sorted(rows, key=lambda row: row.name)}
    name = st.selectbox("Measure", list(by_name), format_func=lambda name: by_name[name].title, key="turned")
    key = f"good_{name}"

    def save() -> None:
        with session.refusals_flashed():
            measures.set_direction(session.context(), pairing.dataset, name, st.session_state[key])

    st.session_state[key] = by_name[name].good or NEITHER
    st.radio("Direction", list(_DIRECTIONS), format_func=_DIRECTIONS.__getitem__, key=key, on_change=save)
    st.caption("It holds in every dataset. It decides whether a change is called better or worse.")
