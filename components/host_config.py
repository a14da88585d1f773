"""Tells Streamlit's frontend not to open its error dialogs."""

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class NoErrorDialogs:
    """Its "Connection error" dialog would cover the desk and take its focus, though the desk works offline.

    Streamlit has no option for this, and reserves the route, so it is answered here.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        config = {
            "allowedOrigins": [],
            "useExternalAuthToken": False,
            "metricsUrl": "",
            "blockErrorDialogs": True,
        }
        is_asked = scope.get("path") == "/_stcore/host-config"
        await (JSONResponse(config) if is_asked else self._app)(scope, receive, send)
