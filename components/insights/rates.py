"""Each definition's rates, with the controls of its audit."""

from collections.abc import Callable, Sequence

import streamlit as st

from components import markup, session
from components.insights import means, report, say_nothing_is_defined
from tracejury.domain.audits import MAX_DRAWS
from tracejury.workflows.exploring import parts
from tracejury.workflows.insights import rates, reporting
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.review import auditing


def show(defined: Sequence[Metric]) -> None:
    context = session.context()
    found = sorted((rates.of(context, metric) for metric in defined), key=lambda rates: rates.is_empty)
    if not any(one.reading for one in found) and any(one.is_unchecked and one.answered for one in found):
        st.info(
            "A scorer's own count can be ten times off. An **audit** draws traces at random, "
            "and turns your labels on them into a rate with a range."
        )
    for one in found:
        with st.container(border=True):
            markup.show("rates_card", one, linked=True)
            if session.is_admin():
                with st.container(horizontal=True, vertical_alignment="center"):
                    (_audit_controls if one.reading else _start_controls)(one)
    if any(one.labels for one in found):
        st.caption(reporting.CAVEAT)
    means.show()
    if not defined:
        say_nothing_is_defined()
    request = report.usual_request()
    if request.fields or not all(rates.is_empty for rates in found):
        report.download_button(request)
        session.link(
            "insights",
            "Add a summary, a comparison and examples",
            ":material/edit:",
            tab="Share",
            where=request.where,
        )


def _button(
    label: str, metric: Metric, done: str, action: Callable[[], object], *, primary: bool = False
) -> None:
    if st.button(label, key=f"{label}{metric.name}", type="primary" if primary else "secondary"):
        with session.refusals_flashed(), st.spinner("Drawing"):
            action()
            session.flash(done)
        st.rerun()


def _size(label: str, metric: Metric, usual: int, most: int) -> int:
    most = max(1, min(most, MAX_DRAWS))
    size = st.number_input(label, 1, most, min(usual, most), 10, key=f"{label}{metric.name}{most}")
    if len(metric.questions) > 1:
        st.caption(f"Each trace takes {len(metric.questions)} labels, one for each dimension.")
    return size


def _start_controls(found: Rates) -> None:
    context, metric = session.context(), found.metric
    if audited := found.accounting.audited_part:
        session.link("insights", "See the open audit", ":material/filter_list:", where=audited)
        return
    with st.popover("Audit this", icon=":material/casino:"):
        usual = found.traces if found.is_census else metric.usual_audit_size
        size = _size("Traces to draw", metric, usual, found.traces)
        if metric.where:
            st.caption("It draws only from the filter's traces, and gives no rate of the whole dataset.")
        st.caption("You label each with one key. The range of the rate narrows as you go.")
        if found.answered < found.traces:
            st.caption("Unscored traces are drawn too. Scoring them first would narrow the range.")
        if st.button("Start the audit", key=f"start{metric.name}", type="primary"):
            with session.refusals_flashed(), st.spinner("Drawing"):
                auditing.start(context, metric, size)
                if rates.of(context, metric).waiting:
                    markup.go_to("review", **session.view().parameters, audit=metric.name)
            st.rerun()
    if (where := found.accounting.scored_part) and where != parts.A_LIST and not found.accounting.is_picked:
        session.link("insights", "See the rate of the filter's traces", ":material/filter_list:", where=where)
    if where:
        session.link("overview", "Score the rest on the Overview page", ":material/dashboard:")
    elif not found.answered and found.counts["declined"] < found.traces:
        again = " again" * bool(found.counts["failed"])
        session.link("overview", f"Score it{again} on the Overview page", ":material/dashboard:")


def _audit_controls(found: Rates) -> None:
    assert found.reading
    context, metric, reading = (
        session.context(),
        found.metric.among(found.reading.audit.filter),
        found.reading,
    )
    if found.waiting:
        session.link("review", "Label them", ":material/rate_review:", audit=metric.name)
    if reading.sizes[-1]:
        done = "The new traces have draws of their own in the queue."
        _button(
            "Take in the new traces", metric, done, lambda: auditing.extend(context, metric), primary=True
        )
    if (undrawn := reading.audit.size - reading.audit.wanted) > 0:
        with st.popover("Draw more", icon=":material/add:"):
            more = _size("More traces", metric, max(10, (found.more_labels or 50) - found.waiting), undrawn)
            _button(
                "Add to the queue",
                metric,
                f"Added {more:,} draws.",
                lambda: auditing.extend(context, metric, more),
            )
    if unresolved := auditing.unresolved(context, reading):
        session.link("queue", f"Settle {len(unresolved):,} unresolved", ":material/gavel:", tab="To settle")
    with st.popover("Start again or stop", type="tertiary"):
        st.caption("Either way the labels stay, and this audit's rate goes. A new audit draws afresh.")
        size = reading.audit.planned
        _button(
            "Start again",
            metric,
            "A new audit has started.",
            lambda: auditing.start(context, metric, size, again=True),
        )
        _button("Stop the audit", metric, "The audit is stopped.", lambda: auditing.stop(context, metric))
