"""The OTLP/HTTP receiver. Logs are taken too, since GenAI instrumentations often put messages there."""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Header
from starlette.responses import JSONResponse, Response

from tracejury.api.common import Caller, Upload, error_response
from tracejury.api.identity import header_text
from tracejury.workflows.imports import receiving

router = APIRouter(prefix="/v1", tags=["OTLP"])

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_BODY: dict[str, Any] = {
    "requestBody": {"content": {_JSON: {"schema": {"type": "object"}}, _PROTOBUF: {}}, "required": True},
    "responses": {"200": {"content": {_JSON: {}, _PROTOBUF: {}}}},
}


def _add_route(signal: receiving.Signal) -> None:
    @router.post(f"/{signal}", name=f"receive_{signal}", openapi_extra=_BODY)
    def receive(
        context: Caller,
        content: Upload,
        content_type: Annotated[str, Header(include_in_schema=False)] = "",
        x_tracejury_dataset: Annotated[str, Header(description="Default: the resource's service.name.")] = "",
    ) -> Response:
        """An OTLP export request. It is stored by the time this answers."""
        media_type = content_type.partition(";")[0].strip().lower()
        if media_type not in (_PROTOBUF, _JSON):
            return error_response(415, f"Send {_PROTOBUF} or {_JSON}.")
        dataset = unquote(header_text(x_tracejury_dataset))  # Python's exporter can send only Latin-1.
        body = receiving.Body(content, signal, media_type == _PROTOBUF)
        receiving.receive(context, body, dataset)
        # An export response that reports nothing has no bytes in protobuf.
        return Response(media_type=_PROTOBUF) if body.is_protobuf else JSONResponse({})


_add_route("traces")
_add_route("logs")
