"""The draft's answers on its sample, each with buttons to label the trace."""

from collections import Counter
from functools import partial
from itertools import takewhile
from typing import cast

import streamlit as st

from components import escalation, markup, session
from components.label_form import outcome_control
from components.workbench.excerpts import excerpt
from components.workbench.place import Place, has_traces, rerun_with, watch
from tracejury.domain.advice import NEEDS_REASONING, advise
from tracejury.domain.definitions import Behavior
from tracejury.domain.draft_checks import agrees, group_title
from tracejury.workflows.exploring import notes
from tracejury.workflows.workbench import drafts
from tracejury.workflows.workbench.bench import MAX_SAMPLE_SIZE, SAMPLE_SIZE, TEST_SIZE, Bench, Tried
from tracejury.workflows.workbench.drafts import Draft
from tracejury.workflows.workbench.previews import DraftRun

_SHOWN_NOTES = 3


def advice(draft: Draft, dimension: str) -> None:
    for one in advise(draft.question(dimension).wording):
        with st.container(horizontal=True, vertical_alignment="center"):
            markup.show("advice", one)
            if one.scope and st.button("Change the scope"):
                drafts.keep(session.context(), draft.definition.with_part(dimension, scope=one.scope))
                st.session_state["wants_answers"] = True
                rerun_with("The scope is changed in your draft.")
            if one.kind == NEEDS_REASONING:
                session.link("settings", "Add a judge", ":material/gavel:")
                if st.button("Reading is enough", help="The local scorer will then clear traces too."):
                    read_as = cast(Behavior, draft.definition).read_as.model_copy(
                        update={"needs_reasoning": False}
                    )
                    drafts.keep(session.context(), draft.definition.edited(read_as=read_as))
                    st.session_state["wants_answers"] = True
                    rerun_with("Your draft now says that it needs no reasoning.")


def show(place: Place) -> None:
    if not has_traces():
        return
    bench = place.bench()
    is_test = bool(st.query_params.pop("test", ""))
    is_wanted, size = (
        st.session_state.pop("wants_answers", False) or is_test,
        TEST_SIZE if is_test else SAMPLE_SIZE,
    )
    sample = bench.sample()
    if is_wanted and len(sample) < size:
        with st.spinner("Picking traces"):
            sample = bench.draw(size, like="" if sample else st.query_params.get("from", ""))
    if not sample:
        if is_wanted:
            st.info("Every trace here is in an audit or held back. Choose another dataset to try it on.")
        else:
            st.info(
                f"Press **Try it** to see what this wording makes of {SAMPLE_SIZE} varied traces, and to "
                "label them on the spot. Nothing changes for anyone else until you save."
            )
        return
    watch(
        "sample", bench.preview(sample), partial(_answers, place, bool(bench.own_labels())), starts=is_wanted
    )
    if TEST_SIZE <= len(sample) < MAX_SAMPLE_SIZE and st.button(f"Try {SAMPLE_SIZE} more traces"):
        if len(bench.draw(len(sample) + SAMPLE_SIZE)) == len(sample):
            session.flash("There are no more traces to try in this dataset.")
        st.session_state["wants_answers"] = True
        st.rerun()


def _answers(place: Place, had_labels: bool, preview: DraftRun) -> None:
    """In the sample's order and not by group, so that no card moves while it is being labelled."""
    bench = place.bench()
    sample = bench.sample()
    if preview.is_running:  # An answer that overtook another waits for it.
        sample = list(takewhile(lambda one: preview.result(one, bench.question), sample))
    tried = list(bench.tried(preview, sample))
    if not tried:
        return
    counts = Counter(one.group for one in tried)
    order = ("high", "middle", "low", *bench.question.wording.outcomes)
    group = st.pills(
        "Show only",
        sorted(counts, key=lambda name: order.index(name) if name in order else len(order)),
        format_func=lambda name: f"{markup.as_label(group_title(bench.question, name))} {counts[name]}",
        key="trial_group",
        label_visibility="collapsed",
    )
    marks = [agrees(bench.question.wording, one.result.value, one.label) for one in tried if one.label]
    st.caption(
        f"It agrees with {marks.count(True)} of the {len(marks)} labelled here. Reword it, try it again, "
        "and see **Fixed and broken**."
        if marks
        else "Picked for variety, so these counts are not rates. Label each as you would answer it."
    )
    markup.show("track_record", bench.track_record(tried))
    with st.container():  # Always there, so that the link moves no card.
        is_declined = any(one.result.value.status == "declined" for one in tried)
        if is_declined and escalation.is_offered() and (judge := escalation.a_judge()):
            here = st.query_params.to_dict() | {"scorer": judge}
            session.link(f"{place.ref.kind}s", "Try it with the judge", ":material/gavel:", **here)
    own = bench.own_labels()
    for one in tried:
        if group in (None, one.group):
            _card(place, bench, one, can_undo=one.revision_id in own)
    if bool(own) != had_labels:  # The form asks about labels only when there are some.
        st.rerun()


def _card(place: Place, bench: Bench, tried: Tried, *, can_undo: bool) -> None:
    question, key = bench.question, f"card{place.ref.id}_{bench.dimension}_{tried.revision_id}"
    # The control is never set from here, which would wipe out a click that is still on its way.
    # It is replaced instead: after an undo, and when the wording or the saved meaning changes.
    undos = st.session_state.get(f"{key}undos", 0)
    meaning = bench.saved_version and bench.saved_version.meaning_id
    control = f"{key}label{undos}_{question.wording.version}_{meaning}"

    def give() -> None:
        """Under the wording that was on screen, even if another tab has changed the draft since."""
        with session.refusals_flashed():
            # After an interrupted run, Streamlit reports a control's old value as a change.
            if st.session_state.get(f"{key}undos", 0) != undos:
                return
            verdict = st.session_state[control]
            if verdict not in (None, place.bench().labels.in_view.get(tried.revision_id)):
                bench.label(tried.revision_id, verdict)

    def take_back() -> None:
        with session.refusals_flashed():
            place.bench().take_back(tried.revision_id)
            st.session_state[f"{key}undos"] = undos + 1

    with st.container(border=True, gap="xsmall", key=key):
        short = excerpt(tried.trace, question.wording, tried.result)
        is_open = st.session_state.get(f"{key}whole", False)
        is_right = tried.label and agrees(question.wording, tried.result.value, tried.label)
        answer = (group_title(question, tried.group), tried.group, is_right)
        markup.show("tried", session.view(), tried, question, *answer, None if is_open else short)
        written = notes.listed(bench.context, bench.dataset, [tried.revision_id])[-_SHOWN_NOTES:]
        notes.mark_seen(bench.context, bench.dataset, written)
        markup.show("noted", written)
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            outcome_control(
                "Your label",
                question.wording.outcomes,
                tried.label,
                required=True,
                key=control,
                on_change=give,
                label_visibility="collapsed",
            )
            if can_undo:
                st.button("Undo", key=f"{key}undo", on_click=take_back, type="tertiary")
            if not short.is_whole:
                st.toggle("Whole trace", key=f"{key}whole")
