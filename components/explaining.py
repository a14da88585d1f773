"""The Explain tab of the Traces page: what sets the filtered traces apart."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from components import markup, session
from tracejury.domain.explanations import CAVEAT, NONE, OPENING, Explanation, Finding
from tracejury.workflows.datasets.browsing import Filter
from tracejury.workflows.exploring import cases, explaining, finding_rules, first_look, offers

_TASK_HELP = (
    "Runs of one task tend to go alike, so four trials of it are not four times the evidence. "
    "Traces with the same value here are taken as one task."
)


def show(chosen: Filter) -> None:
    st.html(markup.FOLDER / "explaining.css")
    context, view = session.context(), session.view()
    if not (where := offers.filter_of(context, chosen)):
        _show_offers()
        return
    answer, below = st.container(), st.container()
    with below:
        within, task_field = _options(chosen.dataset)
    with answer, session.refusals_shown():
        with st.spinner("Comparing these traces with the others"):
            found = explaining.explain(
                context, chosen.dataset, where, within=within, task_field=task_field, scorer=chosen.scorer
            )
        markup.show("explanation_lead", found, view.parameters)
        show_found(found)


def show_found(found: Explanation) -> None:
    _show_findings(found, found.findings)
    if found.hints:
        label = f"Weaker links, which could well be chance ({len(found.hints)})"
        with st.expander(label, key=f"hints {found.where}"):
            _show_findings(found, found.hints)
    markup.show("muted", " ".join([*[CAVEAT] * bool(found.findings), *found.remarks]))


def _show_offers() -> None:
    context, view = session.context(), session.view()
    look = first_look.take(context, view.name)
    others = offers.beside_outcomes(context, view.name, view.scorer_name)
    markup.show("explain_offers", look, others, view.parameters)


def _options(dataset: str) -> tuple[str, str | None]:
    names = {OPENING: "Their opening words", NONE: "Nothing: each trace stands alone"}
    offered = [*cases.offered(session.context(), dataset), *names]
    is_set = any(st.query_params.get(name) for name in ("within", "task"))
    with st.expander("Change what is compared", is_set), st.container(horizontal=True):
        within = st.text_input(
            "Compare only among",
            placeholder="All traces, or a filter such as tools>0",
            **session.in_url("within"),
        )
        task_field = st.selectbox(
            "Trials of one task share",
            offered,
            None,
            lambda name: names.get(name, name),
            placeholder="Found from the data",
            help=_TASK_HELP,
            **session.in_url("task", offered, optional=True),
        )
    return within, task_field


def _show_findings(found: Explanation, findings: Sequence[Finding]) -> None:
    context, view = session.context(), session.view()
    for finding in findings:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            markup.show("finding", finding, found.where, view.parameters, found.outcome)
            with st.container(width=150):
                if not finding.can_be_rule:
                    continue
                if saved := finding_rules.saved(context, view.name, finding):
                    session.link("insights", "Saved. See its rate", ":material/check:", question=saved.id)
                elif context.user.is_admin:
                    st.button(
                        "Save as a rule",
                        icon=":material/add:",
                        **session.once(f"rule {finding.where}", partial(_save, view.name, finding)),
                    )


def _save(dataset: str, finding: Finding) -> None:
    finding_rules.save(session.context(), dataset, finding)
