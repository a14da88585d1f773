"""The workspace's scorers, server settings and upkeep."""

import streamlit as st

from components import live, markup, scoring_api, session, upkeep, users
from components.scorer_forms import hosted_form, local_form
from tracejury.domain.profiles import DEFAULT_SCORER, PRESETS
from tracejury.domain.written import new_identifier
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer
from tracejury.workflows.scoring import services

NEW = "+"
# Their ids are ones that no scorer can have.
SERVER = {
    "/users": ("Users", "Login and roles", users.show),
    "/live": ("Live traces", "OpenTelemetry, and scoring what is new", live.show),
    "/apis": ("Scoring APIs", "Span-01, System One and RAIL", scoring_api.show),
}
WORKSPACE = {
    "/backups": ("Backups", "Back up and restore", upkeep.show_backups),
    "/delete": ("Delete a dataset", "With its results and labels", upkeep.show_deleting),
}
SECTIONS = SERVER | WORKSPACE

st.title("Settings")
context = session.context()
profiles = catalog.profiles(context)
chosen = st.query_params.get("id", DEFAULT_SCORER)


@st.fragment(run_every=1)
def show_model_status(named: NamedScorer) -> None:
    status = named.scorer.status()
    if status.state in ("downloading", "loading"):
        st.progress(status.progress or 0, status.message)
        return
    markup.notice(status.message, "error" if status.state == "unavailable" else "info")
    if status.state != "ready":
        st.button("Start the model now", on_click=catalog.warm_up, args=(named.scorer,))


def show_service(named: NamedScorer) -> None:
    name, status = named.profile.name, named.scorer.status()
    markup.notice(status.message, "warning" if status.state == "no_key" else "info")
    buttons, replies = st.container(horizontal=True, vertical_alignment="center"), st.container()
    with replies, session.refusals_shown():
        if buttons.button("Test connection", help="Sends one built-in question, and none of your traces."):
            with st.spinner("Asking"):
                markup.notice(services.check_connection(context, name), "success")
        if named.profile.kind == "rail" and buttons.button("Load its application as a rubric"):
            change = services.load_rail_application(context, name, new_identifier(f"{name} application"))
            markup.notice(str(change), "success")
    buttons.text(services.spending_in_words(context, name))
    if withheld := services.spending(context, name).withheld:
        st.warning(
            f"Requests that may have been charged but gave no answer: {withheld:,}. "
            "They are not sent again by themselves."
        )
        st.button(
            "Allow the next run to send them again", on_click=services.allow_resending, args=(context, name)
        )


left, right = st.columns([1, 2.6], gap="large")
with left:
    entries = [
        (name, name, "On this machine" if one.is_on_this_machine else one.host)
        for name, one in profiles.items()
    ]
    groups = {"Scorers": [*entries, (NEW, "+ Add a scorer", "")]} | {
        title: [(one, *rest[:2]) for one, rest in sections.items()]
        for title, sections in (("Server", SERVER), ("Workspace", WORKSPACE))
    }
    for title, listed in groups.items():
        st.html(f'<div class="tj-label">{title}</div>')
        markup.show("chooser", "settings", "id", listed, chosen, session.view().name)
with right:
    if chosen in SECTIONS:
        SECTIONS[chosen][2]()
    elif chosen not in profiles:
        preset = PRESETS[st.selectbox("Service", list(PRESETS))]
        name = str(preset["name"])
        hosted_form(
            preset | {"name": new_identifier(name, profiles) if name in profiles else name}, is_new=True
        )
    else:
        named = catalog.scorer(context, chosen)
        markup.show("heading", f"Scorer: {chosen}", named.scorer.model)
        st.text(named.profile.what_leaves)
        if named.profile.kind == "local":
            show_model_status(named)
            local_form(named.profile)
        elif named.profile.is_hosted:
            show_service(named)
            hosted_form(named.profile.model_dump(exclude_defaults=True), is_new=False)
