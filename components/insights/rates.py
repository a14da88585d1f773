"""Each behavior's and rubric's rates, with the controls of its audit."""

from collections.abc import Callable, Sequence

import streamlit as st

from components import markup, session
from components.label_form import label_dialog
from tracejury.domain.audits import MAX_DRAWS, USUAL_SIZES
from tracejury.workflows.insights import rates, reporting
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.insights.topics import Topic
from tracejury.workflows.review import auditing

_MOST_UNRESOLVED = 20


def show(defined: Sequence[Topic]) -> None:
    context = session.context()
    found = [rates.of(context, topic) for topic in defined]
    if not any(one.reading for one in found):
        st.info(
            "A scorer's own count can be ten times off. An **audit** mixes randomly drawn traces into the "
            "review queue, and turns your labels on them into a rate with a range."
        )
    for one in found:
        with st.container(border=True):
            markup.show("rates_card", one, session.view())
            if session.is_admin():
                with st.container(horizontal=True, vertical_alignment="center"):
                    (_audit_controls if one.reading else _start_controls)(one)
    if any(one.labels for one in found):
        st.caption(reporting.CAVEAT)


def _button(
    label: str, topic: Topic, done: str, action: Callable[[], object], *, primary: bool = False
) -> None:
    if st.button(label, key=f"{label}{topic.name}", type="primary" if primary else "secondary"):
        with session.refusals_flashed(), st.spinner("Drawing"):
            action()
            session.flash(done)
        st.rerun()


def _size(label: str, topic: Topic, usual: int, most: int) -> int:
    most = max(1, min(most, MAX_DRAWS))
    size = st.number_input(label, 1, most, min(usual, most), 10, key=f"{label}{topic.name}{most}")
    if len(topic.questions) > 1:
        st.caption(f"Each trace takes {len(topic.questions)} labels, one for each dimension.")
    return size


def _start_controls(found: Rates) -> None:
    topic = found.topic
    with st.popover("Audit this", icon=":material/casino:"):
        size = _size("Traces to draw", topic, USUAL_SIZES[topic.ref.kind], found.traces)
        if found.answered < found.traces:
            st.caption("Unscored traces are drawn too. Scoring them first would narrow the range.")
        done = "The audit has started. Its items are mixed into the queue on the Review page."
        _button(
            "Start the audit",
            topic,
            done,
            lambda: auditing.start(session.context(), topic, size),
            primary=True,
        )
    if not found.answered:
        session.link("overview", "Score it on the Overview page", ":material/dashboard:")


def _audit_controls(found: Rates) -> None:
    context, topic, reading = session.context(), found.topic, found.reading
    assert reading
    if found.waiting:
        only = {} if topic.rubric else {"question": topic.name}
        session.link("review", "Label them", ":material/rate_review:", **only)
    if reading.sizes[-1]:
        done = "The new traces have draws of their own in the queue."
        _button("Take in the new traces", topic, done, lambda: auditing.extend(context, topic), primary=True)
    if (undrawn := sum(reading.sizes[:-1]) - reading.audit.wanted) > 0:
        with st.popover("Draw more", icon=":material/add:"):
            more = _size("More traces", topic, max(10, (found.more_labels or 50) - found.waiting), undrawn)
            _button(
                "Add to the queue",
                topic,
                f"Added {more:,} draws.",
                lambda: auditing.extend(context, topic, more),
            )
    if unresolved := auditing.unresolved(context, reading):
        with st.popover(f"Settle {len(unresolved):,} unresolved", icon=":material/gavel:"):
            st.caption("A blind label from another reviewer settles these, and so does your ruling.")
            for case in unresolved[:_MOST_UNRESOLVED]:
                with st.container(horizontal=True, vertical_alignment="center"):
                    markup.show("muted", f"{case.subject.trace_id}, {case.question.name}")
                    if st.button("Rule on it", key=f"rule{case.subject}"):
                        label_dialog(
                            case.subject, case.revision_id, case.question, case.labels, "adjudication"
                        )
    with st.popover("Start again or stop", type="tertiary"):
        st.caption("Either way the labels stay, and this audit's rate goes. A new audit draws afresh.")
        size = reading.audit.planned
        _button(
            "Start again",
            topic,
            "A new audit has started.",
            lambda: auditing.start(context, topic, size, again=True),
        )
        _button("Stop the audit", topic, "The audit is stopped.", lambda: auditing.stop(context, topic))
