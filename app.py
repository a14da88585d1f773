"""The dashboard: pages, the desk's routes, the guard and the background workers, in one process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import streamlit as st
from starlette.middleware import Middleware

from components import markup, session, shell
from components.host_config import NoErrorDialogs
from tracejury.api.desk import desk_routes
from tracejury.api.guard import LocalOnly
from tracejury.workflows.executor import Executor
from tracejury.workflows.learning import Learner


def main() -> None:
    shell.run()


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    with closing(session.workspace()) as workspace, Executor(workspace), Learner(workspace):
        yield


# `streamlit run` finds the app by this literal assignment.
app = st.App(
    main,
    lifespan=lifespan,
    routes=desk_routes(session.workspace, markup.render),
    middleware=[Middleware(LocalOnly), Middleware(NoErrorDialogs)],
    on_script_error=shell.show_error,
)
