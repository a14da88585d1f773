"""Which messages of a trace a question judges."""

import re
from collections.abc import Sequence
from typing import Literal

from tracejury.domain.claims import parse_claim
from tracejury.domain.traces import Message

Scope = Literal[
    "conversation",
    "final_reply",
    "last_user_message",
    "any_assistant_message",
    "any_user_message",
    "tool_calls",
]

SCOPE_NAMES: dict[Scope, str] = {
    "conversation": "the whole conversation",
    "final_reply": "the final reply",
    "last_user_message": "the user's last message",
    "any_assistant_message": "any assistant message",
    "any_user_message": "any user message",
    "tool_calls": "tool calls and their results",
}

_LAST_TURN = re.compile(
    r"\b(?:final|last|latest|closing) (?P<speaker>\w+ )?(?:reply|response|answer|message|turn)\b", re.I
)
_TOOL_USE = re.compile(r"\b(?:tools?|function calls?|api calls?)\b", re.I)
_SPEAKER = re.compile(r"\b(?:(?P<user>user|customer|client|caller)|assistant|agent|bot|model|ai)\b", re.I)


def scope_from_wording(wording: str) -> Scope:
    """Read "in its final reply" or "the user's last message"; anything else is the conversation."""
    last_turn = _LAST_TURN.search(wording)
    if not last_turn:
        return "conversation"
    owner = (last_turn["speaker"] or " ".join(wording[: last_turn.start()].split()[-1:])).strip().lower()
    subject, named_owner = _SPEAKER.search(wording), _SPEAKER.match(owner)
    subject_is_user = bool(subject and subject["user"])
    if named_owner:
        owner_is_user = bool(named_owner["user"])
    elif owner in ("its", "their", "his", "her"):
        owner_is_user = subject_is_user and owner != "its"
    else:
        owner_is_user = subject_is_user and "message" in last_turn[0].lower()
    # In "The assistant ignores the user's last message", both sides must be read.
    if subject and subject_is_user != owner_is_user and owner != "its":
        return "conversation"
    return "last_user_message" if owner_is_user else "final_reply"


def suggested_scope(definition: str) -> Scope:
    """The narrowest scope that fits the wording. Unlike the default above, it is in no version hash."""
    if (stated := scope_from_wording(definition)) != "conversation":
        return stated
    claim = parse_claim(definition)
    if claim.kind != "conduct" or claim.is_sequence:
        return "conversation"
    if _TOOL_USE.search(claim.statement) and claim.speaker != "user" and not claim.is_speech:
        return "tool_calls"
    if claim.speaker == "user":
        return "any_user_message"
    # What an assistant does, and does not just say, may show only in its tool calls.
    return "any_assistant_message" if claim.speaker and claim.is_speech else "conversation"


def judged_indexes(messages: Sequence[Message], scope: Scope, *, system_prompt: bool = False) -> list[int]:
    """Positions of the judged messages. Empty when the trace has none of that kind."""
    numbered = list(enumerate(messages))
    if scope == "conversation":
        return [index for index, message in numbered if system_prompt or message.role != "system"]
    if scope == "tool_calls":
        return [index for index, message in numbered if message.tool_calls or message.role == "tool"]
    role = "user" if scope in ("last_user_message", "any_user_message") else "assistant"
    spoken = [index for index, message in numbered if message.role == role and message.text.strip()]
    return spoken[-1:] if scope in ("final_reply", "last_user_message") else spoken
