"""ShareGPT's `from` and `value`, and other chat logs that name a speaker and a text."""

from typing import Any

from tracejury.formats.records import fold
from tracejury.formats.values import Fields, as_list, decoded, dig

SPEAKER_FIELDS = ("role", "speaker", "sender", "from", "author", "sender_type", "author_type", "participant")
TEXT_FIELDS = ("content", "text", "message", "utterance", "value", "body", "message_text", "msg")


def as_chat(item: dict[str, Any]) -> dict[str, Any] | None:
    fields = Fields(item)
    speaker = fields.get(*SPEAKER_FIELDS, "source")
    speaker = dig(speaker, "role") or dig(speaker, "type") or speaker
    if not isinstance(speaker, str) or fields.names.keys().isdisjoint(TEXT_FIELDS):
        return None
    return item | as_turn(speaker, fields.get(*TEXT_FIELDS))


def as_turn(speaker: str, content: Any) -> dict[str, Any]:
    """A call is a speaker of its own here, and its text is the call, or several, in JSON."""
    if fold(speaker[:40]) not in ("function_call", "tool_call"):
        return {"role": speaker, "content": content}
    calls = as_list(content) or [decoded(content)]
    if not all(dig(call, "name") or dig(call, "function") for call in calls):
        calls = [{"name": "tool", "arguments": dig(content, 0, "text") or content}]
    return {"role": "assistant", "content": None, "tool_calls": calls}
