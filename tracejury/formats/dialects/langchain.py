"""LangChain's messages: flat, under `data`, or in constructor form, which is read as plain data."""

from typing import Any

from tracejury.formats.dialects.parts import as_failure, result_text, role_of
from tracejury.formats.values import as_dict, as_list, dig, first


def as_chat(item: dict[str, Any]) -> dict[str, Any] | None:
    if isinstance(item.get("kwargs"), dict):
        kind, fields = dig(item, "id", -1), item["kwargs"]
    else:
        kind, fields = item.get("type"), item["data"] if isinstance(item.get("data"), dict) else item
    if not isinstance(kind, str) or fields.keys().isdisjoint(("content", "tool_calls")):
        return None
    if kind in ("remove", "RemoveMessage"):  # An instruction to a graph's state.
        return {"role": "system", "content": "[a message was removed]"}
    role = role_of(fields.get("role") or kind.removesuffix("Chunk").removesuffix("Message"))
    if role is None:
        return None
    extra, content = as_dict(fields.get("additional_kwargs")), fields.get("content")
    calls = as_list(fields.get("tool_calls")) + as_list(fields.get("invalid_tool_calls"))
    if role == "tool":
        content = result_text(content)
        content = as_failure(content) if fields.get("status") == "error" else content
    return {
        "role": role,
        "content": content,
        "tool_calls": calls or extra.get("tool_calls"),
        "function_call": extra.get("function_call"),
        "tool_call_id": fields.get("tool_call_id") or extra.get("tool_call_id"),
        "name": fields.get("name"),
        "reasoning": first(extra, "reasoning_content"),
        "refusal": extra.get("refusal"),
    }
