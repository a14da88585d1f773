"""Starting a run, and watching it."""

import math
from collections.abc import Callable, Sequence

import streamlit as st

from components import first_behavior, markup, session
from components.session import View
from tracejury.domain.definitions import ref_of
from tracejury.workflows import catalog
from tracejury.workflows.scoring import planning, runs
from tracejury.workflows.scoring.asking import in_money
from tracejury.workflows.scoring.runs import Run

REFRESH_SECONDS = 2


def live(draw: Callable[..., None], *arguments: object) -> None:
    """Draw something now, and again every little while if results are arriving."""
    st.fragment(draw, run_every=REFRESH_SECONDS if session.is_scoring() else None)(*arguments)


def sidebar_progress() -> None:
    """Also reruns the page when scoring starts or ends, here or in another process."""
    was_scoring = session.is_scoring()

    @st.fragment(run_every=REFRESH_SECONDS)
    def poll() -> None:
        active = runs.active(session.workspace())
        if bool(active) != was_scoring:
            st.rerun()
        if active:
            largest = max(active, key=lambda run: run.pairs)
            st.progress(largest.progress, f"Scoring: {largest.progress:.0%}")

    poll()


def _titles(run: Run) -> list[str]:
    """Of the behaviors and rubrics that it scores."""
    current = catalog.load(session.context())
    asked = (
        current.by_version[one].question.key for one in run.workload.version_ids if one in current.by_version
    )
    return [current.definitions[ref].title for ref in dict.fromkeys(map(ref_of, asked))]


def run_panels(unfinished: Sequence[Run]) -> None:
    problems = [_run_panel(run, is_named=len(unfinished) > 1) for run in unfinished]
    for problem in dict.fromkeys(filter(None, problems)):
        markup.notice(problem, "error")


def _run_panel(run: Run, *, is_named: bool) -> str:
    """Returns what holds the run up, if anything does."""
    context = session.context()
    scorer = catalog.scorer(context, run.scorer).scorer
    status = scorer.status()
    counts = f"{run.finished_pairs:,} of {run.pairs:,} results" + (
        f", {run.failed:,} failed" if run.failed else ""
    )
    if run.scorer != session.view().scorer_name:
        counts += f" from `{run.scorer}`"
    if run.spent:
        counts += f", {in_money(run.spent, scorer.unit)} spent".replace("$", r"\$")
    panel = st.container(border=True, gap="xsmall")
    if is_named:
        with panel:
            markup.show("muted", markup.clipped(", ".join(_titles(run)), 150))
    with panel.container(horizontal=True, vertical_alignment="center"):
        if run.state != "active":
            st.progress(run.progress, f"{run.state.capitalize()} at {counts}")
        elif status.state in ("downloading", "loading"):
            st.progress(status.progress or run.progress, f"{status.message}. Every page works meanwhile.")
        else:
            left = planning.in_words(run.seconds_left)
            st.progress(run.progress, f"Scoring: {counts}, {left} left. You can close this tab.")
        label, steer = ("Pause", runs.pause) if run.state == "active" else ("Resume", runs.resume)
        for name, action in ((label, steer), ("Cancel", runs.cancel)) if context.user.is_admin else ():
            if st.button(name, key=f"{name}_{run.id}", type="primary" if name == "Resume" else "secondary"):
                action(context, run.id)
                st.rerun()
    return run.message or status.message * (status.state == "no_key")


def score_form(view: View, begun_rubrics: Sequence[str]) -> None:
    """A built-in rubric is chosen at first only if it has been begun here."""
    context = session.context()
    current = catalog.load(context)
    named = catalog.scorer(context, view.scorer_name)
    offered_behaviors, offered_rubrics = planning.answerable(
        context, named, current.behaviors, current.rubrics
    )
    own_behaviors, own_rubrics = current.usual_choice()
    usual = planning.answerable(context, named, own_behaviors, dict.fromkeys([*own_rubrics, *begun_rubrics]))
    if not (own_behaviors or own_rubrics):
        first_behavior.show()
    behaviors: list[str] = []
    left, right = st.columns([2, 1])
    if current.behaviors:
        behaviors = left.multiselect(
            "Behaviors", offered_behaviors, usual[0], lambda one: current.behaviors[one].title, wrap=True
        )
    rubrics = (right if current.behaviors else left).multiselect(
        "Rubrics", offered_rubrics, usual[1], lambda one: current.rubrics[one].title, placeholder="None"
    )
    if not behaviors and not rubrics:
        st.caption("You will see how long scoring takes before it starts.")
        return
    planned = planning.plan(context, view.name, behaviors, rubrics, scorer=view.scorer_name)
    if not planned.pairs:
        st.caption("Every trace has these results already.")
        return
    rough = "" if planned.timed else " That is a rough guess, until this scorer has been timed."
    st.write(
        f"{planned.pairs:,} results for {planned.traces:,} traces: "
        f"**{planning.in_words(planned.seconds)}**.{rough}"
    )
    budget = _terms(planned) if planned.calls else None

    fits = planned.traces_in(planning.SAMPLE_SECONDS)
    choices = {f"Score a ten-minute sample ({fits:,} traces)": fits} if fits < planned.traces else {}
    buttons = st.container(horizontal=True)
    for position, (label, sample) in enumerate(
        {**choices, f"Score all {planned.traces:,} traces": None}.items()
    ):
        if buttons.button(label, type="secondary" if position else "primary"):
            with session.refusals_shown():
                chosen = planning.plan(
                    context, view.name, behaviors, rubrics, scorer=view.scorer_name, sample=sample
                )
                runs.start(context, chosen, accept_cost=True, budget=budget)
                st.rerun()


def _terms(planned: planning.Plan) -> float | None:
    """Say what a hosted run sends and costs, and return its budget."""
    profile, unit = planned.scorer.profile, planned.scorer.scorer.unit
    markup.notice(f"{planned.price_in_words} {profile.what_leaves}", "warning" if planned.is_paid else "info")
    if planned.caveat:
        markup.notice(planned.caveat, "warning")
    if not planned.cost:
        return None
    # The last call too needs room for four times its estimate.
    roomy = planned.cost * (2 + 4 / planned.calls)
    suggested = max(0.01, math.ceil(100 * roomy) / 100) if profile.budget is None else profile.budget
    return st.number_input(f"Stop at this cost, in {unit}", 0.0, value=float(suggested), width=240)
