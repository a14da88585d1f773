"""Decodes an OTLP export request, and splits it by trace."""

import base64
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tracejury.domain.errors import TraceJuryError

Signal = Literal["traces", "logs"]

_SHAPES: dict[Signal, tuple[Any, str, str, str]] = {
    "traces": (ExportTraceServiceRequest, "resourceSpans", "scopeSpans", "spans"),
    "logs": (ExportLogsServiceRequest, "resourceLogs", "scopeLogs", "logRecords"),
}
_IDS = ("traceId", "spanId", "parentSpanId")


class Body(NamedTuple):
    content: bytes
    signal: Signal
    is_protobuf: bool


class Batch(NamedTuple):
    """What one resource says of one trace, as an OTLP/JSON request of its own."""

    trace_id: str
    service: str
    has_root: bool
    items: list[dict[str, Any]]
    request: dict[str, Any]


def batches(body: Body) -> Iterator[Batch]:
    """Log records that belong to no trace are left out."""
    _, resources, scopes, items = _SHAPES[body.signal]
    for resource in _decoded(body).get(resources, ()):
        attributes = resource.get("resource", {}).get("attributes", ())
        named = (
            one.get("value", {}).get("stringValue", "")
            for one in attributes
            if one.get("key") == "service.name"
        )
        service, by_trace = next(named, ""), dict[str, list[Any]]()
        for item in (item for scope in resource.get(scopes, ()) for item in scope.get(items, ())):
            item |= {name: _as_hex(item[name], body) for name in _IDS if name in item}
            if item.get("traceId", "").strip("0"):
                by_trace.setdefault(item["traceId"], []).append(item)
            elif body.signal == "traces":
                raise TraceJuryError("A span has no trace id. Give each span one.")
        for trace_id, own in by_trace.items():
            has_root = body.signal == "traces" and any("parentSpanId" not in span for span in own)
            yield Batch(trace_id, service, has_root, own, {resources: [resource | {scopes: [{items: own}]}]})


def _decoded(body: Body) -> dict[str, Any]:
    """JSON goes through the same message type, which checks it and gives each field one spelling."""
    request = _SHAPES[body.signal][0]()
    try:
        if body.is_protobuf:
            request.ParseFromString(body.content)
        else:
            json_format.Parse(body.content, request, ignore_unknown_fields=True)
        return dict(json_format.MessageToDict(request, use_integers_for_enums=True))
    except (DecodeError, json_format.Error, ValueError, RecursionError) as error:
        raise TraceJuryError(
            f"This is not an OTLP request ({str(error)[:200]}). Check the exporter."
        ) from error


def _as_hex(written: str, body: Body) -> str:
    """OTLP/JSON has ids in hex, which protobuf takes for base 64 and gives back as they were."""
    is_hex = not body.is_protobuf and len(written) in (16, 32)
    return written.lower() if is_hex else base64.b64decode(written).hex()
