"""Gives, checks and revokes personal tokens. Once anyone has had one, the server needs a login."""

import hashlib
import secrets
from dataclasses import replace
from typing import NamedTuple

from tracejury.domain.errors import NotSignedInError, TraceJuryError
from tracejury.domain.users import Role, User
from tracejury.store import accounts, leases, reviewers
from tracejury.store.accounts import Account
from tracejury.workflows.context import Context, unknown

__all__ = ["Account"]


class Invitation(NamedTuple):
    """The only time that the token can be seen."""

    name: str
    role: Role
    token: str

    def link(self, address: str) -> str:
        """The token is in the fragment, which no server or proxy is sent, and so none can log."""
        return f"{address.rstrip('/')}/sign-in#{self.token}"


def needs_login(context: Context) -> bool:
    return accounts.any_exists(context.database.connection)


def listed(context: Context) -> list[Account]:
    context.user.require_admin("list users")
    return accounts.listed(context.database.connection)


def add(context: Context, name: str, role: Role) -> Invitation:
    """Labels given under this name before there was a login become this user's."""
    context.user.require_admin("add a user")
    with context.database.write() as db:
        name = context.acting_as(name).user.name
        if (known := accounts.named(db, name)) and not known.revoked:
            raise TraceJuryError(f"“{known.name}” is a user already. For a new token or role, reset theirs.")
        return _invite(context, known.name if known else name, role)


def reset(context: Context, name: str, role: Role | None = None) -> Invitation:
    """A new token, in place of the one before."""
    context.user.require_admin("give a user a new token")
    with context.database.write():
        account = _account(context, name)
        if role == "reviewer":
            _refuse_if_self(context, account)
        return _invite(context, account.name, role or account.role)


def revoke(context: Context, name: str) -> str:
    """Their labels stay, and the items that they hold go back to the queue. Returns the name."""
    context.user.require_admin("revoke a user")
    with context.database.write() as db:
        account = _account(context, name)
        _refuse_if_self(context, account)
        accounts.save(db, account.name, account.role, None)
        leases.release_all(db, account.name)
    return account.name


def with_token(context: Context, token: str) -> Context:
    if account := accounts.with_token(context.database.connection, _hashed(token)):
        return replace(context, user=User(account.name, account.role, signed_in=True))
    raise NotSignedInError("This token is wrong or has been revoked. Ask an admin for a new one.")


def vouched_for(context: Context, name: str) -> Context:
    """Someone whom a trusted proxy has signed in. With no account here, they are a reviewer."""
    name = context.acting_as(name).user.name
    account = accounts.named(context.database.connection, name)
    if account and account.revoked:
        raise NotSignedInError("Your access has been revoked. Ask an admin to give it back.")
    return replace(context, user=User(name, account.role if account else "reviewer", signed_in=True))


def _invite(context: Context, name: str, role: Role) -> Invitation:
    db, token = context.database.connection, f"tj_{secrets.token_urlsafe(32)}"
    reviewers.remember(db, name)
    accounts.save(db, name, role, _hashed(token))
    return Invitation(name, role, token)


def _hashed(token: str) -> str:
    """A token has 256 random bits, so a salted or slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _account(context: Context, name: str) -> Account:
    db = context.database.connection
    if account := accounts.named(db, context.acting_as(name).user.name):
        return account
    raise unknown("user", name, (one.name for one in accounts.listed(db)), "Add one first.")


def _refuse_if_self(context: Context, account: Account) -> None:
    if context.user.signed_in and context.user.name == account.name:
        raise TraceJuryError("That would lock you out. Ask another admin, or use the command line.")
