"""Who can sign in, on the Settings page."""

from urllib.parse import urlsplit

import streamlit as st

from components import markup, session
from tracejury.domain.users import Role
from tracejury.workflows import accounts
from tracejury.workflows.accounts import Account, Invitation

_ROLES: dict[Role, str] = {"reviewer": "Reviewer: labels and reads", "admin": "Admin: does everything"}


def show() -> None:
    context = session.context()
    if not context.user.signed_in:
        markup.show("heading", "Users", "There is no login, so only this machine can reach the dashboard.")
        st.write("To serve a team, turn the login on. Everyone then needs a personal link, you included.")
        markup.show("own_token_form", context.user)
        return
    markup.show("heading", "Users", "Each has a personal link, and a token for the API.")
    with (
        st.form("add_user", clear_on_submit=True),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.text_input("Name")
        role = st.selectbox("Role", list(_ROLES), format_func=_ROLES.__getitem__)
        if st.form_submit_button("Add user", type="primary"):
            with session.refusals_shown():
                st.session_state["invitation"] = accounts.add(context, name, role)
    if invitation := st.session_state.pop("invitation", None):
        _hand_over(invitation)
    for account in accounts.listed(context):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{account.name} · {'revoked' if account.revoked else account.role}", width="stretch")
            if account.name == context.user.name:
                with st.container(width="content"):
                    markup.show("own_token_form", context.user)
            else:
                _controls(account)


def _hand_over(invitation: Invitation) -> None:
    markup.notice(
        f"Send {invitation.name} this link. It is shown only once, and what follows the # is their token.",
        "success",
    )
    st.code(invitation.link(session.address()), None, wrap_lines=True)
    if urlsplit(session.address()).hostname in ("127.0.0.1", "localhost", "::1"):
        st.warning(
            "This address works only on this machine. For a colleague elsewhere, start the dashboard with "
            "`--host 0.0.0.0`, or behind a TLS proxy with `--public-url`, and use that address in the link."
        )


def _controls(account: Account) -> None:
    def reset(role: Role) -> None:
        with session.refusals_flashed():
            st.session_state["invitation"] = accounts.reset(session.context(), account.name, role)

    def revoke() -> None:
        with session.refusals_flashed():
            session.flash(f"Revoked {accounts.revoke(session.context(), account.name)}. Their labels stay.")

    with st.popover("New link", key=f"reset{account}"):
        st.caption("The link that they have stops working.")
        for role in _ROLES:
            st.button(f"As {role}", key=f"{role}{account.name}", on_click=reset, args=(role,))
    st.button("Revoke", key=f"revoke{account.name}", on_click=revoke, disabled=account.revoked)
