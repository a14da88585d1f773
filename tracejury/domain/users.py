"""Who is acting, and what they may do."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Literal

from tracejury.domain.errors import NotAllowedError, TraceJuryError

MAX_NAME_LENGTH = 120
Role = Literal["admin", "reviewer"]


def clean_name(name: str, kind: str) -> str:
    """Return a dataset's or a reviewer's name without stray spaces, or refuse it."""
    name = " ".join(name.split())
    if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise TraceJuryError(f"Give the {kind} a name of 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


@dataclass(frozen=True)
class User:
    """Unless `signed_in`, the name is taken on trust."""

    name: str
    role: Role = "admin"
    signed_in: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", clean_name(self.name, "reviewer"))

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    def require_admin(self, action: str) -> None:
        if not self.is_admin:
            raise NotAllowedError(f"Only an admin can {action}. Ask one to do it.")


def is_loopback(host: str) -> bool:
    """With no login, only people on this machine may be users."""
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
