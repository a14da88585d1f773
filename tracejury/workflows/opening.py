"""Opens a workspace, making it if it is new."""

import getpass
import os
from pathlib import Path

import platformdirs

from tracejury.domain.users import User
from tracejury.store.database import Database
from tracejury.workflows.context import Context
from tracejury.workflows.definitions import defining

WORKSPACE_VARIABLE = "TRACEJURY_WORKSPACE"


def open_workspace(folder: str | Path | None = None, user: User | None = None) -> Context:
    chosen = folder or os.environ.get(WORKSPACE_VARIABLE) or platformdirs.user_data_dir("tracejury", False)
    path = Path(os.path.expanduser(chosen)).resolve()  # noqa: PTH111  Path's raises for an unknown user.
    context = Context(path, Database(path), user or User(_system_user()))
    defining.install_built_ins(context)
    return context.acting_as(context.user.name)


def _system_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under an id that has no name.
        return "reviewer"
