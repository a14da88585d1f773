"""The HTTP interface: every route that is not Streamlit's."""

from collections.abc import Callable
from importlib.metadata import version
from sqlite3 import DatabaseError

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.responses import Response

from tracejury.api import (
    comparing,
    datasets,
    desk,
    downloads,
    explaining,
    fields,
    notes,
    otlp,
    reading_changes,
    reports,
    reviews,
    sign_in,
    topics,
    upkeep,
    vendors,
)
from tracejury.api.common import Error
from tracejury.api.replies import error_response
from tracejury.domain.errors import (
    BusyError,
    NotAllowedError,
    NotSignedInError,
    ScorerUnavailableError,
    TraceJuryError,
    UnknownError,
    explain_items,
)
from tracejury.workflows.context import Context, StorageError

_STATUSES = {
    NotSignedInError: 401,
    NotAllowedError: 403,
    UnknownError: 404,
    BusyError: 429,
    ScorerUnavailableError: 503,
    StorageError: 503,
}
_RETRY_SECONDS = 5


def build(workspace: Callable[[], Context]) -> FastAPI:
    # The documentation pages would load their scripts from another site.
    app = FastAPI(title="TraceJury", version=version("tracejury"), docs_url=None, redoc_url=None)
    app.state.workspace = workspace
    app.router.redirect_slashes = False
    app.add_route(sign_in.PATH, sign_in.sign_in, ["GET", "POST"], include_in_schema=False)
    app.add_route(sign_in.OUT_PATH, sign_in.sign_out, ["GET", "POST"], include_in_schema=False)
    app.add_route(sign_in.FIRST_ADMIN_PATH, sign_in.first_admin, ["GET", "POST"], include_in_schema=False)
    for private in (desk.router, downloads.router):
        app.include_router(private, include_in_schema=False)
    for router in (
        datasets.router,
        fields.router,
        upkeep.router,
        reviews.router,
        notes.router,
        reports.router,
        comparing.router,
        reading_changes.router,
        topics.router,
        explaining.router,
        otlp.router,
        *vendors.ROUTERS,
    ):
        app.include_router(
            router,
            dependencies=[Depends(HTTPBearer(auto_error=False))],  # Describes what the guard has checked.
            responses={"4XX": {"model": Error}, 503: {"model": Error}},
        )

    @app.get("/health")
    def health() -> dict[str, str]:
        """Answers while the workspace can be read. It needs no token."""
        workspace().datasets()
        return {"status": "ok", "service": "TraceJury"}

    @app.exception_handler(TraceJuryError)
    async def refused(_: Request, error: TraceJuryError) -> Response:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)
        return error_response(
            status, str(error), retry_after=_RETRY_SECONDS if status in (429, 503) else None
        )

    @app.exception_handler(DatabaseError)
    async def unreadable(request: Request, error: DatabaseError) -> Response:
        if not isinstance(failure := workspace().database.explain(error), TraceJuryError):
            raise error
        return await refused(request, failure)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        """What was sent is not repeated: it may be huge, or not be valid text."""
        items = [{name: item[name] for name in ("loc", "msg", "type")} for item in error.errors()[:20]]
        return error_response(422, explain_items(items), detail=items)

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> Response:
        response = error_response(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(UnicodeEncodeError)
    async def not_text(_: Request, error: UnicodeEncodeError) -> Response:
        return error_response(400, "The text has half of a surrogate pair. Send whole characters.")

    return app
