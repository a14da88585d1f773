"""Starting a run, and watching it."""

import json
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import streamlit as st

from components import markup, open_tabs, question_picker, session, students
from components.session import View
from tracejury.domain.screen_words import for_page
from tracejury.terminal import harmless
from tracejury.workflows import catalog
from tracejury.workflows.context import Context
from tracejury.workflows.datasets import browsing
from tracejury.workflows.exploring.parts import Part, quoted
from tracejury.workflows.scoring import escalating, fast_planning, planning, previewing, runs, services
from tracejury.workflows.scoring.asking import in_money
from tracejury.workflows.scoring.runs import Run

REFRESH_SECONDS = 2
_ESCALATION_HELP = (
    "The local model answers first. The judge's answers then stand in the same column, and what it doubts "
    "too goes to the queue. It also checks a few sure answers, drawn at random."
)


def live(draw: Callable[..., None], *arguments: object) -> None:
    """Draw something now, and again every little while if results are arriving."""
    st.fragment(draw, run_every=REFRESH_SECONDS if session.is_scoring() else None)(*arguments)


def sidebar_progress() -> None:
    """Also reruns the page when scoring starts or ends, or traces are deleted, by any process."""
    was_scoring = session.is_scoring()
    open_tabs.drop_what_is_gone()  # The whole page is being drawn now, so it needs no second run.

    @st.fragment(run_every=REFRESH_SECONDS)
    def poll() -> None:
        active = runs.active(session.workspace())
        if open_tabs.drop_what_is_gone() or bool(active) != was_scoring:
            st.rerun()
        if active:
            largest = max(active, key=lambda run: run.pairs)
            st.progress(largest.progress, f"Scoring: {largest.progress:.0%}")

    poll()


def _titles(run: Run) -> list[str]:
    """Of the definitions that it scores."""
    current = catalog.load(session.context())
    asked = filter(None, map(current.by_version.get, run.workload.version_ids))
    return [current.definitions[ref].title for ref in dict.fromkeys(saved.question.ref for saved in asked)]


def run_panels(unfinished: Sequence[Run]) -> None:
    problems = [_run_panel(run, is_named=len(unfinished) > 1) for run in unfinished]
    for problem in dict.fromkeys(filter(None, problems)):
        markup.notice(problem, "error")


def _run_panel(run: Run, *, is_named: bool) -> str:
    """Returns what holds the run up, if anything does."""
    context = session.context()
    scorer = catalog.scorer(context, run.scorer).scorer
    payer = catalog.scorer(context, run.payer).scorer
    status = scorer.status()
    counts = f"{run.finished_pairs:,} of {run.pairs:,} results" + (
        f", {run.failed:,} failed" if run.failed else ""
    )
    if run.scorer != session.view().scorer_name:
        counts += f" from `{run.scorer}`"
    if run.spent:
        counts += f", {in_money(run.spent, payer.unit)} spent".replace("$", r"\$")
    panel = st.container(border=True, gap="xsmall")
    if is_named or run.workload.filter:
        among = f", for {quoted(run.workload.filter)}" * bool(run.workload.filter)
        with panel:
            markup.show("muted", markup.clipped(", ".join(_titles(run)), 150) + among)
    with panel.container(horizontal=True, vertical_alignment="center"):
        if run.state != "active":
            st.progress(run.progress, f"{run.state.capitalize()} at {counts}")
        elif status.state in ("downloading", "loading"):
            st.progress(status.progress or run.progress, f"{status.message}. Every page works meanwhile.")
        elif stage := fast_planning.progress_in_words(run):
            spent = f" {in_money(run.spent, payer.unit)} spent.".replace("$", r"\$") if run.spent else ""
            st.progress(run.stage_progress, f"{stage}.{spent} You can close this tab.")
        else:
            left = planning.in_words(run.seconds_left)
            doing = f"Asking `{run.judge}`" if run.is_escalating else "Scoring"
            st.progress(run.progress, f"{doing}: {counts}, {left} left. You can close this tab.")
        if context.user.is_admin:
            if run.state == "active":
                _steer_button("Pause", run, runs.pause)
            elif _can_resume(run):
                _steer_button("Resume", run, runs.resume, "primary")
            _steer_button("Cancel", run, runs.cancel)
    if run.out_of_budget and context.user.is_admin:
        with panel, session.refusals_shown():
            _raise_budget(run)
        return ""
    key = payer.status()
    return for_page(run.message or key.message * (key.state == "no_key"))


def _steer_button(
    label: str,
    run: Run,
    steer: Callable[[Context, int], None],
    kind: Literal["primary", "secondary"] = "secondary",
) -> None:
    if st.button(label, key=f"{label}_{run.id}", type=kind):
        steer(session.context(), run.id)
        st.rerun()


def _can_resume(run: Run) -> bool:
    """Not if it would stop again at once, or has only what is held back left."""
    if run.state != "stopped" or not run.failed or run.out_of_budget or run.judge:
        return not run.out_of_budget
    rest = runs.rest(session.context(), run)
    return rest.withheld < rest.pairs


def _raise_budget(run: Run) -> None:
    rest = runs.rest(session.context(), run)
    markup.notice(
        f"{run.message} What is left: {rest.price_in_words[0].lower()}{rest.price_in_words[1:]}", "warning"
    )
    with st.form(f"budget{run.id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        suggested = _rounded_up(max(run.spent, run.budget or 0) + rest.roomy_budget)
        budget = _budget_input("New budget for the whole run", rest, suggested)
        is_raised = st.form_submit_button("Raise the budget and go on", type="primary")
    if is_raised:
        runs.resume(session.context(), run.id, budget)
        st.rerun()


def score_filtered(chosen: browsing.Filter) -> None:
    """The form for the traces of a list."""
    view, part = session.view(), browsing.as_part(session.context(), chosen)
    with session.refusals_shown():
        score_form(view, [chosen.rubric] * bool(chosen.rubric), part)
    if part:
        st.caption("A filter's traces are no random sample, so they give a rate of those traces alone.")
    if part and chosen.is_only_filter:
        session.link("insights", "See their rates", ":material/insights:", where=part.where)


def score_form(view: View, begun_rubrics: Sequence[str], part: Part | None = None) -> None:
    context = session.context()
    named = catalog.scorer(context, view.scorer_name)
    singles, rubrics = question_picker.choose(view, named, begun_rubrics)
    if not singles and not rubrics:
        st.caption("You will see how long scoring takes before it starts.")
        return
    judge = _judge_switch() if named.profile.can.is_model else ""
    plan = partial(
        planning.plan,
        context,
        view.name,
        singles,
        rubrics,
        scorer=view.scorer_name,
        escalate=judge,
        where=part or "",
    )
    planned = plan()
    if not planned.pairs and not planned.escalated:
        st.caption(f"{'Each of these' if part else 'Every trace'} has these results already.")
        return
    everything = f"Score all {planned.traces:,} traces" if planned.pairs else "Send them to the judge"
    if (
        judge
        and services.spending(context, judge).withheld
        and st.checkbox("Send the failed calls again too")
    ):
        planned = plan(resend=True)
    if planned.outdated:
        markup.notice(planned.outdated_in_words)
    if withheld := planned.withheld:
        markup.notice(planned.withheld_in_words, "warning")
        if cause := runs.a_failure(context, planned.workload):
            markup.show("muted", f"The latest failure: {for_page(cause)}")
        if withheld == planned.pairs:
            everything, planned = "Send the failed calls again", plan(resend=True)
        elif st.checkbox("Send the failed calls again too"):
            planned = plan(resend=True)
        else:
            everything = "Score the rest"
    if way := students.choose_way(planned):
        _start_way(*way, partial(plan, resend=planned.resend))
        return
    if planned.by_students:
        markup.show("muted", f"This replaces the {planned.by_students:,} results that a student gave.")
    among = "" if planned.withheld else f" for {planned.traces:,} traces"
    count = planned.pairs - planned.withheld
    amounts = [f"{count:,} results{among}"] * bool(planned.pairs)
    amounts += [
        f"{'about' if planned.is_exact else 'at most'} {planned.escalated:,} results for the judge"
    ] * bool(judge)
    duration = planning.in_words(planned.seconds)
    st.write(f"{', and '.join(amounts).capitalize()}: **{duration}**. {planned.timing_in_words}")
    budget = _terms(planned) if planned.calls else None

    fits = planned.traces_in(planning.SAMPLE_SECONDS)
    choices = {f"Score a ten-minute sample ({fits:,} traces)": fits} if fits < planned.traces else {}
    awaits_budget = any(run.out_of_budget and run.dataset == view.name for run in runs.unfinished(context))
    buttons = st.container(horizontal=True)
    for position, (label, sample) in enumerate({**choices, everything: None}.items()):
        if buttons.button(label, type="secondary" if position or awaits_budget else "primary"):
            with session.refusals_shown():
                chosen = plan(sample=sample, resend=planned.resend)
                runs.start(context, chosen, accept_cost=True, budget=budget)
                st.rerun()
    if planned.calls:
        with buttons:
            request_popover(planned, "form")


def _start_way(name: str, planned: planning.Plan, plan: Callable[..., planning.Plan]) -> None:
    budget = _terms(planned) if planned.calls else None
    with st.container(horizontal=True):
        is_started = st.button("Start scoring", type="primary")
        if planned.calls:
            request_popover(planned, "form")
    if is_started:
        with session.refusals_shown():
            chosen = plan(sample=planned.traces) if name == "sample" else planned
            runs.start(session.context(), chosen, accept_cost=True, budget=budget)
            st.rerun()


def request_popover(planned: planning.Plan, key: str) -> None:
    """It is worked out only once it is opened."""
    popover = st.popover("See the exact request", type="tertiary", key=f"request {key}", on_change="rerun")
    if popover.open:
        with popover, st.container(key=f"exact_request {key}"), session.refusals_shown():
            st.caption("This is what would be sent for one trace. The key is added, and nothing else.")
            for request in previewing.first_requests(session.context(), planned):
                st.code(harmless(json.dumps(request, indent=2, ensure_ascii=False)), None, wrap_lines=True)


def _judge_switch() -> str:
    """The judge to escalate to, if any."""
    if not (judges := escalating.judges(session.context())):
        return ""
    with st.container(horizontal=True, vertical_alignment="center"):
        is_on = st.toggle("Send what it declines or doubts to a judge", help=_ESCALATION_HELP)
        return st.selectbox("Judge", judges, label_visibility="collapsed", width=240) if is_on else ""


def _terms(planned: planning.Plan) -> float | None:
    """Say what a hosted run sends and costs, and return its budget."""
    profile = planned.payer.profile
    markup.notice(f"{planned.price_in_words} {profile.what_leaves}", "warning" if planned.is_paid else "info")
    if planned.caveat:
        markup.notice(for_page(planned.caveat), "warning")
    suggested = suggested_budget(planned)
    return None if suggested is None else _budget_input("Stop at this cost", planned, suggested)


def suggested_budget(planned: planning.Plan) -> float | None:
    """None where nothing is known to be charged."""
    if not planned.cost:
        return None
    own = planned.payer.profile.budget
    return _rounded_up(planned.roomy_budget) if own is None else own


def _rounded_up(amount: float) -> float:
    return max(0.01, math.ceil(100 * amount) / 100)


def _budget_input(label: str, planned: planning.Plan, suggested: float) -> float:
    # Streamlit's own format has two decimals, and would show 0.002 as 0.00.
    unit = planned.payer.scorer.unit
    return st.number_input(f"{label}, in {unit}", 0.0, value=float(suggested), format="%g", width=260)
