"""TraceJury: score, inspect and label AI conversations and agent traces."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracejury.domain.errors import TraceJuryError
    from tracejury.domain.users import User
    from tracejury.workspace import Workspace

__all__ = ["TraceJuryError", "User", "Workspace"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `tracejury --help` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'tracejury' has no attribute {name!r}")
    from tracejury import workspace

    return getattr(workspace, name)
