"""Commands that give and revoke personal tokens."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from tracejury.cli.common import answer, in_workspace, shared_options

if TYPE_CHECKING:
    from tracejury.domain.users import Role
    from tracejury.workflows.accounts import Invitation
    from tracejury.workflows.context import Context

_ROLES = click.Choice(["admin", "reviewer"], case_sensitive=False)
_url_option = click.option(
    "--url",
    envvar="TRACEJURY_PUBLIC_URL",
    default="http://127.0.0.1:8501",
    show_default=True,
    help="Where the dashboard is, for the link.",
)


def _hand_over(invitation: Invitation, url: str) -> None:
    value = invitation._asdict() | {"link": invitation.link(url)}
    answer(
        value,
        "{name} is {role}. This is shown only once.\nToken: {token}\nSign-in link: {link}".format(**value),
    )


@click.group()
@shared_options
def user() -> None:
    """Add and revoke users. Once there is one, the dashboard and the API need a login."""


@user.command()
@click.argument("name")
@click.option("--role", type=_ROLES, default="reviewer", show_default=True, help="Reviewers label and read.")
@_url_option
@in_workspace
def add(context: Context, name: str, role: Role, url: str) -> None:
    """Give someone a personal token and a sign-in link."""
    from tracejury.workflows import accounts

    _hand_over(accounts.add(context, name, role), url)


@user.command()
@click.argument("name")
@click.option("--role", type=_ROLES, help="Default: the role that they have.")
@_url_option
@in_workspace
def reset(context: Context, name: str, role: Role | None, url: str) -> None:
    """Give a user a new token, and perhaps a new role. The old token stops working."""
    from tracejury.workflows import accounts

    _hand_over(accounts.reset(context, name, role), url)


@user.command()
@click.argument("name")
@in_workspace
def revoke(context: Context, name: str) -> None:
    """Stop a user's token and open tabs. Their labels stay."""
    from tracejury.workflows import accounts

    name = accounts.revoke(context, name)
    answer({"revoked": name}, f"Revoked {name}.")


@user.command("list")
@in_workspace
def list_users(context: Context) -> None:
    """Name the users and their roles."""
    from tracejury.workflows import accounts

    found = accounts.listed(context)
    lines = [f"{one.name}\t{'revoked' if one.revoked else one.role}" for one in found]
    answer([one._asdict() for one in found], "\n".join(lines) or "There are no users, so there is no login.")
