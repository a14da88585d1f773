"""Turns a personal token into a browser's cookie."""

from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tracejury.api.identity import cookie_name
from tracejury.domain.errors import NotSignedInError
from tracejury.templating import render
from tracejury.workflows import accounts
from tracejury.workflows.context import Context

PATH, OUT_PATH, OWN_TOKEN_PATH = "/sign-in", "/sign-out", "/own-token"
_COOKIE_SECONDS = 30 * 86_400
_NOT_KEPT = {"Cache-Control": "no-store"}


def page(status: int = 200, message: str = "", next_url: str = "/") -> Response:
    return HTMLResponse(render("sign_in", message, next_url), status, _NOT_KEPT)


async def sign_in(request: Request) -> Response:
    if request.method != "POST":
        return page()
    form = await _form(request)
    token = form.get("token", "").rpartition("#")[2].strip()  # The whole link will do.
    next_url = "/" + form.get("next", "").lstrip("/\\")  # Never another site.
    try:
        accounts.with_token(request.app.state.workspace(), token)
    except NotSignedInError as error:
        return page(401, str(error), next_url)
    return _with_cookie(request, RedirectResponse(next_url, 303), token)


async def own_token(request: Request) -> Response:
    """The first admin's token, or an admin's new one. Either ends the tab that asked for it."""
    context: Context = request.scope["caller"]
    user, name = context.user, (await _form(request)).get("user", "")
    invitation = await run_in_threadpool(
        lambda: accounts.reset(context, user.name) if user.signed_in else accounts.add(context, name, "admin")
    )
    html = render("own_token", invitation, invitation.link(request.headers.get("origin", "")))
    return _with_cookie(request, HTMLResponse(html, headers=_NOT_KEPT), invitation.token)


async def sign_out(request: Request) -> Response:
    response = RedirectResponse(PATH, 303)
    response.delete_cookie(cookie_name(request.app.state.workspace()))
    return response


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


def _with_cookie(request: Request, response: Response, token: str) -> Response:
    name, is_secure = (
        cookie_name(request.app.state.workspace()),
        request.headers.get("origin", "").startswith("https:"),
    )
    response.set_cookie(name, token, _COOKIE_SECONDS, secure=is_secure, httponly=True, samesite="lax")
    return response
