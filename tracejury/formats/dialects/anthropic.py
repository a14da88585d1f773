"""Anthropic's content blocks, and those of Bedrock's Converse. Tool results arrive in a user turn."""

from typing import Any

from tracejury.formats.dialects.parts import Part, Thought, tool_call, tool_result
from tracejury.formats.values import as_text, dig, first


def read_part(kind: str, part: dict[str, Any]) -> list[Part] | None:
    if kind.endswith("tool_use"):
        return [tool_call(part.get("name"), first(part, "input", "arguments") or {}, part.get("id"))]
    if kind.endswith("tool_result") and "tool_use_id" in part:
        return [tool_result(part.get("content"), part["tool_use_id"], failed=part.get("is_error"))]
    if kind == "thinking":
        return [Thought(as_text(first(part, "thinking", "content", "text")))]
    if kind == "redacted_thinking":
        return [Thought("[redacted]")]
    return None if kind else _converse(part)


def _converse(part: dict[str, Any]) -> list[Part] | None:
    if isinstance(use := part.get("toolUse"), dict):
        return [tool_call(use.get("name"), use.get("input"), use.get("toolUseId"))]
    if isinstance(result := part.get("toolResult"), dict):
        failed = result.get("status") == "error"
        return [tool_result(result.get("content"), result.get("toolUseId"), failed=failed)]
    if "reasoningContent" in part:
        return [Thought(as_text(dig(part, "reasoningContent", "reasoningText", "text")))]
    if "cachePoint" in part:
        return []
    return (
        ["[image]"]
        if dig(part, "image", "source")
        else ["[file]"]
        if dig(part, "document", "source")
        else None
    )
