"""Starting a run, and watching it."""

from collections.abc import Callable

import streamlit as st

from components import markup, session
from components.session import View
from tracejury.workflows import catalog, runs
from tracejury.workflows.runs import Run

REFRESH_SECONDS = 2


def live(draw: Callable[..., None], *arguments: object) -> None:
    """Draw something now, and again every little while if results are arriving."""
    st.fragment(draw, run_every=REFRESH_SECONDS if session.is_scoring() else None)(*arguments)


def sidebar_progress() -> None:
    """Also reruns the page when scoring starts or ends, here or in another process."""
    was_scoring = session.is_scoring()

    @st.fragment(run_every=REFRESH_SECONDS)
    def poll() -> None:
        active = [run for run in runs.unfinished(session.workspace()) if run.state == "active"]
        if bool(active) != was_scoring:
            st.rerun()
        if active:
            largest = max(active, key=lambda run: run.pairs)
            st.progress(largest.progress, f"Scoring: {largest.progress:.0%}")

    poll()


def run_panel(run: Run) -> None:
    context = session.context()
    status = catalog.scorer(context, run.scorer).scorer.status()
    counts = f"{run.finished_pairs:,} of {run.pairs:,} results" + (
        f", {run.failed:,} failed" if run.failed else ""
    )
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        if run.state != "active":
            st.progress(run.progress, f"{run.state.capitalize()} at {counts}")
        elif status.state in ("downloading", "loading"):
            st.progress(status.progress or run.progress, f"{status.message}. Every page works meanwhile.")
        else:
            left = runs.in_words(run.seconds_left)
            st.progress(run.progress, f"Scoring: {counts}, {left} left. You can close this tab.")
        label, steer = ("Pause", runs.pause) if run.state == "active" else ("Resume", runs.resume)
        for name, action in ((label, steer), ("Cancel", runs.cancel)):
            if st.button(name, key=f"{name}_{run.id}", type="primary" if name == "Resume" else "secondary"):
                action(context, run.id)
                st.rerun()
    if run.message:
        markup.notice(run.message, "error")


def score_form(view: View) -> None:
    context = session.context()
    current = catalog.load(context)
    usual_behaviors, usual_rubrics = current.usual_choice()
    left, right = st.columns([2, 1])
    behaviors = left.multiselect(
        "Behaviors",
        list(current.behaviors),
        list(usual_behaviors),
        lambda one: current.behaviors[one].title,
        wrap=True,
    )
    rubrics = right.multiselect(
        "Rubrics", list(current.rubrics), list(usual_rubrics), lambda one: current.rubrics[one].title
    )
    if not current.behaviors:
        session.link("behaviors", "Define a behavior to look for", ":material/add:")
    if not behaviors and not rubrics:
        st.caption("Choose what to score, to see how long it will take.")
        return
    planned = runs.plan(context, view.name, behaviors, rubrics, scorer=view.scorer_name)
    if not planned.pairs:
        st.caption("Every trace has these results already.")
        return
    rough = "" if planned.timed else " That is a rough guess, until this machine has been timed."
    st.write(
        f"{planned.pairs:,} results for {planned.traces:,} traces: "
        f"**{runs.in_words(planned.seconds)}**.{rough}"
    )
    fits = planned.traces_in(runs.SAMPLE_SECONDS)
    with st.container(horizontal=True):
        if fits < planned.traces and st.button(
            f"Score a ten-minute sample ({fits:,} traces)", type="primary"
        ):
            runs.start(
                context,
                runs.plan(context, view.name, behaviors, rubrics, scorer=view.scorer_name, sample=fits),
            )
            st.rerun()
        if st.button(
            f"Score all {planned.traces:,} traces", type="secondary" if fits < planned.traces else "primary"
        ):
            runs.start(context, planned)
            st.rerun()
