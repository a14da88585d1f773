"""After a restore or a deletion, by any process, clears what the server and the open tabs still hold."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import streamlit as st
from streamlit import runtime
from streamlit.proto.ClientState_pb2 import ClientState

from components import desk, markup, session
from tracejury.domain import memos
from tracejury.domain.errors import StorageError
from tracejury.workflows.context import Context
from tracejury.workflows.datasets import deleting

_POLL_SECONDS = 1
_HOLDS_TRACES = ("previews", "trial", "imported", "searched")
_FORGET = Path(__file__).with_name("forget.js")


@asynccontextmanager
async def kept_right(workspace: Context) -> AsyncIterator[None]:
    task = asyncio.create_task(_watch(workspace))
    try:
        yield
    finally:
        task.cancel()


def clear_browser_storage() -> None:
    """On every page, because a browser may have been closed when the dataset was deleted."""
    context = session.context()
    if deleted := deleting.deleted_ids(context):
        code = f"({_FORGET.read_text(encoding='utf-8')})({desk.storage_name(context)!r}, {deleted})"
        markup.run_script(code)


async def _watch(workspace: Context) -> None:
    def read() -> object:
        context = workspace.pinned()
        return context.database.restore_id, deleting.deleted_ids(context)

    seen = None
    while True:
        try:
            with suppress(StorageError):  # Each request is refused with the reason.
                before, seen = seen, read()
                if before not in (None, seen):
                    _clear()
        except Exception:
            logging.getLogger(__name__).exception("Open tabs could not be brought up to date")
        await asyncio.sleep(_POLL_SECONDS)


def _clear() -> None:
    """Streamlit has no public way to reach other sessions."""
    memos.forget()
    st.cache_data.clear()
    server = runtime.get_instance()
    for info in server._session_mgr.list_sessions():
        tab = info.session
        for key in _HOLDS_TRACES:
            with suppress(KeyError):
                del tab.session_state[key]
        server.media_file_mgr.clear_session_refs(tab.id)
        if server.is_active_session(tab.id):
            place = tab._client_state
            tab.request_rerun(
                ClientState(query_string=place.query_string, page_script_hash=place.page_script_hash)
            )
    for _ in range(2):  # The first time only marks a download.
        server.media_file_mgr.remove_orphaned_files()
