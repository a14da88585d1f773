"""Choosing among a sample, a fast run and a full run, and asking a student's teacher."""

from collections.abc import Mapping

import streamlit as st

from components import markup, session
from tracejury.domain.promises import Promise
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import STUDENT, Result
from tracejury.workflows import catalog
from tracejury.workflows.scoring import runs, ways
from tracejury.workflows.scoring.fast_planning import effort_in_words
from tracejury.workflows.scoring.planning import Plan
from tracejury.workflows.scoring.ways import Name

_TARGETS, _CONFIDENCES = (0.8, 0.85, 0.9, 0.95, 0.98, 0.99), (0.8, 0.9, 0.95, 0.99)
_USUAL = Promise()


def choose_way(full: Plan) -> tuple[Name, Plan] | None:
    """None where there is no choice to make."""
    state = st.session_state
    promise = Promise(
        state.get("fast_target", _USUAL.target), state.get("fast_confidence", _USUAL.confidence)
    )
    if not (offered := ways.offered(session.context(), full, promise)):
        return None
    plans, fast = offered.plans, offered.plans["fast"].fast
    assert fast
    titles = {
        "sample": f"A random sample of {plans['sample'].traces:,} traces",
        "fast": "Finish the fast run's check"
        if fast.finishes
        else f"A fast run on all {full.traces:,} traces",
        "full": f"A full run on all {full.traces:,} traces",
    }
    meanings = {
        "sample": "Enough for a rough rate. The other traces stay as they are.",
        "fast": f"The scorer gives about {fast.asked:,} results. A student that it teaches gives the rest.",
        "full": f"The scorer itself gives all {full.pairs:,} results.",
    }
    name = st.radio(
        "How to score",
        list(plans),
        list(plans).index(offered.suggested),
        format_func=titles.__getitem__,
        captions=[f"**{_effort(plans[name])}.** {meanings[name]}" for name in plans],
        key=f"way {offered.suggested} {full.workload[:3]}",
    )
    if full.timing_in_words:
        st.caption(full.timing_in_words)
    if name == "fast":
        _promise_inputs()
        if fast.in_full:
            markup.show("muted", fast.in_full_in_words)
    return name, plans[name]


def _effort(planned: Plan) -> str:
    words = effort_in_words(planned) if planned.is_paid else f"{effort_in_words(planned)}, free"
    return (words[0].upper() + words[1:]).replace("$", r"\$")


def _promise_inputs() -> None:
    why = (
        "The student is checked against the scorer on fresh random traces. The run then says whether this "
        "was shown. A higher target takes more of the scorer's answers."
    )
    with st.container(horizontal=True):
        for label, key, options, usual in (
            ("Precision and recall to show", "fast_target", _TARGETS, _USUAL.target),
            ("With confidence", "fast_confidence", _CONFIDENCES, _USUAL.confidence),
        ):
            st.selectbox(label, options, options.index(usual), "{:.0%}".format, key, why, width=230)


def offer_teacher(trace_id: str, results: Mapping[QuestionKey, Result]) -> None:
    """On a trace's page, where a student gave some of its results."""
    context, view = session.context(), session.view()
    current, teacher = catalog.load(context).questions, catalog.scorer(context, view.scorer_name)
    asked = [current[key] for key, result in results.items() if result.origin == STUDENT and key in current]
    if not (asked and context.user.is_admin and teacher.profile.can.types):
        return
    if any(run.urgent for run in runs.active(context)):
        st.caption("Asking the scorer. Its answers will take the student's place here.")
        return
    with session.refusals_shown(), st.container(border=True, gap="xsmall"):
        planned = runs.plan_trace(context, context.dataset(view.name).id, trace_id, teacher, asked)
        price = f" {planned.price_in_words}" if planned.calls else ""
        markup.show("line", f"A student of “{view.scorer_name}” gave {len(asked):,} of these results.{price}")
        if planned.calls:
            markup.show("muted", teacher.profile.what_leaves)
        if st.button("Ask the teacher", key="ask_teacher", icon=":material/school:"):
            runs.start(context, planned, accept_cost=True, urgent=True)
            st.rerun()
