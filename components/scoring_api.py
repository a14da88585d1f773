"""The scoring APIs: where to point a client, and how its calls are answered and recorded."""

from typing import get_args

import streamlit as st

from components import markup, session
from tracejury.domain.api_settings import ApiSettings
from tracejury.domain.profiles import RailDomain, RailMode
from tracejury.workflows import catalog
from tracejury.workflows.scoring_api import settings

_CLIENTS = {
    "Span-01": (
        "from respan import RespanClient",
        "RespanClient(base_url={url}, respan_api_key={key}, authorization='')",
    ),
    "System One": (
        "from typesafe_sdk import TypeSafeClient",
        "TypeSafeClient(base_url={url}, api_key={key})",
    ),
    "RAIL": ("from rail_score_sdk import RailScoreClient", "RailScoreClient(base_url={url}, api_key={key})"),
}


def show() -> None:
    context = session.context()
    markup.show("heading", "Scoring APIs", "A client of these services only has to change its base URL.")
    key = "YOUR_TOKEN" if context.user.signed_in else "anything"
    for tab, (imported, made) in zip(st.tabs(list(_CLIENTS)), _CLIENTS.values(), strict=True):
        client = made.format(url=repr(session.address()), key=repr(key))
        tab.code(f"{imported}\nclient = {client}", "python", wrap_lines=True)
    chosen, used = settings.load(context), settings.usage(context)
    for note in used.notes:
        markup.notice(note, "info")
    if any(used.spent.values()):
        st.button("Renew the budgets", on_click=settings.renew_budget, args=(context,))
    _form(chosen, used.behaviors_defined)


def _form(chosen: ApiSettings, defined: int) -> None:
    context = session.context()
    scorers = [name for name, profile in catalog.profiles(context).items() if profile.kind != "imported"]
    rubrics = {one.id: one.title for one in catalog.load(context).rubrics.values() if one.style != "safety"}
    datasets = [one.name for one in context.datasets()]

    def at(options: list[str], value: str) -> int | None:
        return options.index(value) if value in options else None

    with st.form(f"scoring_api{chosen}", enter_to_submit=False):
        first, second = st.columns(2)
        fields = {
            "scorer": first.selectbox(
                "Scorer that answers",
                scorers,
                at(scorers, chosen.scorer),
                help="A call that gives another scorer's name as its model gets that one.",
            ),
            "backlog": second.number_input(
                "Calls that may wait", 1, 1000, chosen.backlog, help="Further ones are told to try again."
            ),
        }
        first, second = st.columns(2)
        fields["dataset"] = first.selectbox(
            "Record calls into",
            datasets,
            at(datasets, chosen.dataset),
            placeholder="Not recorded. Choose or type a dataset",
            accept_new_options=True,
            key=f"recorded_into{chosen.dataset}",
        )
        fields["new_behaviors"] = second.number_input(
            f"Behaviors that calls may define ({defined} so far)", 0, 500, chosen.new_behaviors
        )
        st.caption("Uncertain results of recorded calls go to the queue. Only admins' calls are recorded.")
        first, second, third = st.columns(3)
        fields["rubric"] = first.selectbox(
            "RAIL's rubric",
            list(rubrics),
            at(list(rubrics), chosen.rubric),
            rubrics.__getitem__,
            help="Its weights, thresholds and policy are the application's. Edit them on the Rubrics page.",
        )
        modes, domains = list(get_args(RailMode)), list(get_args(RailDomain))
        fields["mode"] = second.selectbox("Usual mode", modes, at(modes, chosen.mode))
        fields["domain"] = third.selectbox("Usual domain", domains, at(domains, chosen.domain))
        fields["locked"] = st.checkbox("Ignore a RAIL call's own mode, domain and weights", chosen.locked)
        with st.container(horizontal=True):
            is_saved = st.form_submit_button("Save", type="primary")
            is_ended = bool(chosen.dataset) and st.form_submit_button("Stop recording")
        if is_saved or is_ended:
            with session.refusals_shown():
                saved = settings.change(context, **fields | ({"dataset": ""} if is_ended else {}))
                session.flash(
                    "Saved. Calls are recorded." if saved.dataset else "Saved. Calls are not recorded."
                )
                st.rerun()
