"""Starting and following the audits that check a model's view of a change."""

from functools import partial

import streamlit as st

from components import markup, session
from tracejury.domain.audits import PENDING, USUAL_PAIRS
from tracejury.workflows.pairing import pair_auditing
from tracejury.workflows.pairing.changes import Changes
from tracejury.workflows.pairing.pair_auditing import Reading
from tracejury.workflows.pairing.request import Pairing


def show(found: Changes) -> None:
    rows = [row for row in (*found.compared, *found.waiting) if row.is_unchecked or row.reading]
    by_metric = {row.measure.metric.name: row for row in rows if row.measure.metric}
    titles = {
        name: row.measure.metric.definition.title for name, row in by_metric.items() if row.measure.metric
    }
    readings = {name: row.reading for name, row in by_metric.items() if row.reading}
    is_worth_auditing = {name for name, row in by_metric.items() if row.paired or not row.is_unscored}
    offered = [name for name in by_metric if name in is_worth_auditing and name not in readings]
    if not (readings or (offered and session.is_admin())):
        return
    markup.show(
        "heading",
        "Check the scorer's changes",
        f"An audit draws {USUAL_PAIRS} pairs, most of them where the scorer sees a change. Once people have "
        "labelled them blind, the row rests on those labels.",
    )
    for name, reading in readings.items():
        _show_audit(found.pairing, name, titles[name], reading)
    if offered and session.is_admin():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.selectbox("Question to audit", offered, format_func=titles.__getitem__, width=310)
            st.button("Audit the change", **session.once("audit_pairs", partial(_start, found.pairing, name)))


def _show_audit(pairing: Pairing, name: str, title: str, reading: Reading) -> None:
    is_waiting = not reading.is_outdated and reading.having(PENDING).any()
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(width="stretch"):
            markup.show("line", f"{title}: {reading}")
        for dataset in reading.datasets if is_waiting else ():
            label = f"Label them in {markup.as_label(markup.clipped(dataset, 30))}"
            session.link("review", label, ":material/rate_review:", dataset=dataset, audit=reading.name)
        if not session.is_admin():
            return
        if reading.is_outdated:
            st.button("Start again", **session.once(f"again_{name}", partial(_start, pairing, name)))
        elif reading.can_grow and not is_waiting:
            st.button("Draw more pairs", **session.once(f"more_{name}", partial(_extend, pairing, name)))
        st.button("Stop the audit", **session.once(f"stop_{name}", partial(_stop, pairing, name)))


def _start(pairing: Pairing, name: str) -> None:
    pair_auditing.start(session.context(), pairing, name)


def _extend(pairing: Pairing, name: str) -> None:
    pair_auditing.extend(session.context(), pairing, name, USUAL_PAIRS)


def _stop(pairing: Pairing, name: str) -> None:
    pair_auditing.stop(session.context(), pairing, name)
    session.flash("The audit is stopped. Its labels stay.")
