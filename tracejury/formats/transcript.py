"""Reads pasted text: turns that start with "User:" or "Assistant:", or else one reply."""

import re
from collections.abc import Iterable

from tracejury.domain.traces import Message, Role
from tracejury.formats.dialects.parts import ROLES

# "Model:" and "Function:" start ordinary lines too often to count as speakers.
_SPEAKERS = "agent|ai|assistant|bot|client|customer|human|system|tool|user"
_TIME = r"(?:[\[(]?\d{1,4}[:/-]\d[\d:./T ,-]{1,24}(?:[AP]M)?[\])]?[ \t-]{0,3})?"
_LABEL = re.compile(
    rf"^[ \t]{{0,8}}{_TIME}(\*\*)?({_SPEAKERS}|tool result)(?:\*\*)?[ \t]?[:：](?(1)(?:\*\*)?)[ \t]*",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)


def has_speakers(text: str) -> bool:
    return _LABEL.search(text) is not None


def read_transcript(text: str, *, due: Role | None = None) -> tuple[Message, ...]:
    """Text before any label is from the speaker who is `due`, when continuing a conversation.

    Otherwise it is a title, kept as a system note; or, with under two turns below it, it starts a reply.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    turns: list[tuple[Role, re.Match[str]]] = []
    for label in _LABEL.finditer(text):
        role = ROLES[label[2].lower().split()[0]]
        # Further down, "System: Windows 11" is someone's words, which must not be hidden from scorers.
        if role != "system" or not (turns or due):
            turns.append((role, label))
    starts = [*(label.start() for _, label in turns), len(text)]
    before = text[: starts[0]].strip()
    if before and not due and len(turns) < 2:
        return (Message("assistant", text.strip()),)
    messages = [Message(due or "system", before)] if before else []
    for (role, label), end in zip(turns, starts[1:], strict=True):
        messages.append(Message(role, text[label.end() : end].strip()))
    return tuple(messages)


def write_transcript(messages: Iterable[Message]) -> str:
    """For people to read in a cell. System prompts and reasoning would crowd out what was said."""
    turns = []
    for message in messages:
        speaker = "Tool result" if message.role == "tool" else message.role.capitalize()
        calls = (f"[calls {call.name} {call.arguments}]" for call in message.tool_calls)
        if message.role != "system":
            turns.append(f"{speaker}: " + "\n".join(filter(None, [message.text, *calls])))
    return "\n\n".join(turns)
