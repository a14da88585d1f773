"""Where OpenInference, which Phoenix uses, keeps a span's messages."""

from typing import Any

from tracejury.formats.envelopes.attributes import Attributes
from tracejury.formats.values import decoded, dig


def messages(attributes: Attributes, side: str) -> list[dict[str, Any]]:
    """`side` is input or output."""
    return [_message(one, side) for one in attributes.listed(f"llm.{side}_messages")]


def documents(attributes: Attributes) -> str:
    return "\n\n".join(one.text("document.content") for one in attributes.listed("retrieval.documents"))


def _message(message: Attributes, side: str) -> dict[str, Any]:
    calls = [
        {
            "id": call.get("tool_call.id"),
            "name": call.get("tool_call.function.name"),
            "arguments": call.get("tool_call.function.arguments"),
        }
        for call in message.listed("message.tool_calls")
    ]
    if name := message.get("message.function_call_name"):
        calls.append({"name": name, "arguments": message.get("message.function_call_arguments_json")})
    parts = [
        {"type": part.get("message_content.type") or "text", "text": part.get("message_content.text")}
        for part in message.listed("message.contents")
        if part.get("message_content.type") != "tool_use"  # The list of calls repeats these.
    ]
    role, call_id = (
        message.get("message.role") or ("user" if side == "input" else "assistant"),
        message.get("message.tool_call_id"),
    )
    content = message.get("message.content")
    if dig(decoded(content), 0, "type") in ("text", "tool_use", "tool_result"):
        content = decoded(content)
    return {
        "role": "tool" if call_id else role,  # Anthropic's results keep the role of user.
        "content": content or parts,
        "tool_calls": [call for call in calls if call["name"]],
        "tool_call_id": call_id,
        "name": message.get("message.name"),
    }
