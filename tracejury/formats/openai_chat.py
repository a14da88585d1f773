"""Reads and writes messages in OpenAI's chat form."""

import json
from collections.abc import Mapping
from typing import Any

from tracejury.domain.traces import Message, Role, ToolCall
from tracejury.formats.records import BadRecordError

ROLES: dict[str, Role] = {
    **dict.fromkeys(["user", "human", "customer", "client"], "user"),
    **dict.fromkeys(["assistant", "agent", "ai", "bot", "model"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
_ATTACHMENTS = {"image_url": "[image]", "image": "[image]", "input_audio": "[audio]", "file": "[file]"}
_CONTENT_FIELDS = frozenset({"content", "tool_calls", "function_call", "refusal", "audio"})
_CONVERT = "Convert the trace to OpenAI chat messages."


def read_messages(items: list[Any]) -> tuple[Message, ...]:
    messages = []
    for number, item in enumerate(items, start=1):
        try:
            messages.append(_read_message(item))
        except BadRecordError as error:
            raise BadRecordError(f"Message {number} {error}") from None
    return tuple(messages)


def write_message(message: Message) -> dict[str, Any]:
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.tool_calls
    ]
    optional = message.stored() | ({"tool_calls": calls} if calls else {})
    optional.pop("text", None)
    return {"role": message.role, "content": message.text} | optional


def _read_message(item: Any) -> Message:
    if not isinstance(item, dict):
        raise BadRecordError("is not an object with a role and content. Correct it.")
    if "role" not in item or "content" not in item:
        item = {key.strip().lower(): value for key, value in item.items()}
    role = ROLES.get(str(item.get("role")).strip().lower())
    if role is None:
        found = f"the unknown role “{str(item['role'])[:40]}”" if item.get("role") else "no role"
        raise BadRecordError(f"has {found}. Use user, assistant, system or tool.")
    if len(item) == 2 and isinstance(content := item.get("content"), str):
        return Message(role, content)
    if _CONTENT_FIELDS.isdisjoint(item):
        raise BadRecordError(f"has no content and no tool_calls. {_CONVERT}")
    calls = item.get("tool_calls") or ([item["function_call"]] if item.get("function_call") else [])
    if not isinstance(calls, list):
        raise BadRecordError("has tool_calls that are not a list. Correct it.")
    return Message(
        role,
        _read_content(item.get("content"), role)
        or _text(item.get("refusal"))
        or "[audio]" * bool(item.get("audio")),
        tuple(map(_read_call, calls)),
        _text(item.get("tool_call_id")),
        _text(item.get("name")),
        _text(item.get("reasoning") or item.get("reasoning_content")),
    )


def _read_content(content: Any, role: Role) -> str:
    def is_part(part: Any) -> bool:
        if role == "tool":  # Its own records may well have a field called type or text.
            return isinstance(part, dict) and part.get("type") == "text" and part.keys() == {"type", "text"}
        return isinstance(part, str) or (isinstance(part, dict) and ("type" in part or "text" in part))

    # Anything else, such as a tool's list of records, is data, and is shown as JSON.
    if not isinstance(content, list) or not all(map(is_part, content)):
        return _text(content)
    return "\n".join(part if isinstance(part, str) else _read_part(part) for part in content)


def _read_part(part: Mapping[str, Any]) -> str:
    kind = str(part.get("type", "text"))
    if kind in ("text", "input_text", "output_text", "refusal"):
        return _text(part.get("text", part.get("refusal")))
    if kind not in _ATTACHMENTS:
        raise BadRecordError(f"has a content part of type “{kind[:40]}”, which cannot be read. {_CONVERT}")
    return _ATTACHMENTS[kind]


def _read_call(call: Any) -> ToolCall:
    target = (call.get("function") or call.get("custom") or call) if isinstance(call, dict) else None
    if not isinstance(target, dict) or not target.get("name"):
        raise BadRecordError("has a tool call with no function name. Add it.")
    arguments = target.get("arguments", target.get("args", target.get("input")))
    return ToolCall(_text(target["name"]), _text(arguments), _text(call.get("id")))


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
