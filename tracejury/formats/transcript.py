"""Reads pasted text: turns that start with "User:" or "Assistant:", or else one reply."""

import re

from tracejury.domain.traces import Message, Role
from tracejury.formats.openai_chat import ROLES

# "Model:" and "Function:" start ordinary lines too often to count as speakers.
_SPEAKERS = "|".join(sorted(set(ROLES) - {"model", "function", "developer"}))
_TIME = r"(?:[\[(]?\d[\d:./T ,-]{2,24}(?:[AP]M)?[\])]?[ \t-]{0,3})?"
_LABEL = re.compile(
    rf"^[ \t]{{0,8}}{_TIME}(\*\*)?({_SPEAKERS}|tool result)(?:\*\*)?[ \t]?[:：](?(1)(?:\*\*)?)[ \t]*",
    re.I | re.M,
)


def has_speakers(text: str) -> bool:
    return _LABEL.search(text) is not None


def read_transcript(text: str, *, due: Role | None = None) -> tuple[Message, ...]:
    """Text before any label is from the speaker who is `due`, when continuing a conversation.

    Otherwise it is the reply if there are no labels, or else a title, kept as a system note.
    """
    before, *turns = _LABEL.split(text.replace("\r\n", "\n").replace("\r", "\n"))
    opener: Role = due or ("system" if turns else "assistant")
    messages = [Message(opener, before.strip())] if before.strip() else []
    for speaker, said in zip(turns[1::3], turns[2::3], strict=True):
        messages.append(Message(ROLES[speaker.casefold().split()[0]], said.strip()))
    return tuple(messages)
