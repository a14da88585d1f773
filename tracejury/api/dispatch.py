"""Sends the API's paths to it, within the limit on a body's size, and the rest on to Streamlit."""

import asyncio
import gzip
import io
import sys
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tracejury.api.replies import error_response, is_api
from tracejury.workflows.context import Context

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_UNPACKERS: dict[str, Callable[[io.BytesIO], io.BufferedIOBase]] = {"gzip": gzip.open, "zstd": zstd.open}
MAX_BODY_BYTES = 4_000_000
MAX_FILE_BYTES = 64_000_000
_FILE_PATHS = ("/api/v1/traces", "/api/v1/results", "/api/v1/labels/import", "/v1/traces", "/v1/logs")


class Dispatch:
    def __init__(self, app: ASGIApp, workspace: Callable[[], Context]) -> None:
        def build() -> ASGIApp:
            from tracejury.api.app import build

            return build(workspace)

        self._app = app
        self._api = ThreadPoolExecutor(1).submit(
            build
        )  # It takes a second, which the first page need not wait.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not is_api(scope["path"]):
            await self._app(scope, receive, send)
            return
        api = self._api.result() if self._api.done() else await asyncio.to_thread(self._api.result)
        limit = MAX_FILE_BYTES if scope["path"] in _FILE_PATHS and "caller" in scope else MAX_BODY_BYTES
        try:
            messages = [{"type": "http.request", "body": await _body(Request(scope, receive), limit)}]
        except HTTPException as error:
            await error_response(error.status_code, error.detail)(scope, receive, send)
        except ClientDisconnect:
            return
        else:

            async def replay() -> Message:
                return messages.pop() if messages else await receive()

            await api(scope, replay, send)


async def _body(request: Request, limit: int) -> bytes:
    """The limit holds both as sent and as unpacked."""
    too_large = HTTPException(413, f"This request can be up to {limit // 10**6} MB. Send it in parts.")
    coding, content = request.headers.get("content-encoding", "identity").lower(), bytearray()
    if coding not in ("identity", *_UNPACKERS):
        raise HTTPException(415, "Send the body plain, or packed with gzip or zstd.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    async for chunk in request.stream():
        content += chunk
        if len(content) > limit:
            raise too_large
    if coding == "identity":
        return bytes(content)
    try:
        unpacked = await asyncio.to_thread(_UNPACKERS[coding](io.BytesIO(content)).read, limit + 1)
    except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
        raise HTTPException(400, f"The body is not whole {coding}. Check its Content-Encoding.") from error
    if len(unpacked) > limit:
        raise too_large
    return unpacked
