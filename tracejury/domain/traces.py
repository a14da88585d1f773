"""A trace: messages and metadata, immutable and identified by their content."""

import json
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json, to_json

from tracejury.domain.hashing import canonical_json, content_hash

Role = Literal["system", "user", "assistant", "tool"]

JOINED_IDS = "joined_ids"
"""The metadata field that lists the ids of a conversation's turns, with spaces between them."""


class ToolCall(NamedTuple):
    name: str
    arguments: str = ""
    id: str = ""


class Message(NamedTuple):
    """`extra` is a JSON object of the other fields that its file gave it. No scorer sees them."""

    role: Role
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    name: str = ""
    reasoning: str = ""
    time: str = ""
    extra: str = ""

    def stored(self) -> dict[str, Any]:
        """In the order of the names, without empty fields, so that adding one keeps revision hashes."""
        role, text, tool_calls, tool_call_id, name, reasoning, time, extra = self
        if text and not (tool_calls or tool_call_id or name or reasoning or time or extra):
            return {"role": role, "text": text}
        fields = {"extra": extra, "name": name, "reasoning": reasoning, "role": role, "text": text}
        fields |= {"time": time, "tool_call_id": tool_call_id}
        return {key: value for key, value in (*fields.items(), ("tool_calls", tool_calls)) if value}


_TIME, _EXTRA = attrgetter("time"), attrgetter("extra")


def _messages_json(messages: Iterable[Message]) -> str:
    """The same text as canonical_json gives, several times sooner."""
    return to_json([message.stored() for message in messages]).decode()


@dataclass(frozen=True)
class Trace:
    id: str
    messages: tuple[Message, ...]
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def messages_json(self) -> str:
        return _messages_json(self.messages)

    @cached_property
    def metadata_json(self) -> str:
        return canonical_json(self.metadata) if self.metadata else "{}"

    @cached_property
    def revision(self) -> str:
        return content_hash(self.untimed_json, self.metadata_json)

    @property
    def size(self) -> int:
        return len(self.messages_json) + len(self.metadata_json)

    @property
    def untimed_json(self) -> str:
        """The same words, logged with or without their times and extra fields, are one revision."""
        if any(map(_TIME, self.messages)) or any(map(_EXTRA, self.messages)):
            return _messages_json(Message(*message[:-2]) for message in self.messages)
        return self.messages_json

    @classmethod
    def from_json(cls, trace_id: str, messages_json: str, metadata_json: str) -> "Trace":
        messages = from_json(messages_json, cache_strings="keys")
        for fields in messages:
            if "tool_calls" in fields:
                fields["tool_calls"] = tuple(starmap(ToolCall, fields["tool_calls"]))
        return cls(trace_id, tuple([Message(**fields) for fields in messages]), json.loads(metadata_json))

    def with_id(self, trace_id: str) -> "Trace":
        renamed = copy(self)  # Keeps the cached hash, which the id is no part of.
        object.__setattr__(renamed, "id", trace_id)
        return renamed

    def opening(self, length: int = 200) -> str:
        """The start of the first thing the user said, or else of anything said."""
        first = next((message for message in self.messages if message.role == "user" and message.text), None)
        if first is None:
            spoken = [message for message in self.messages if message.text]
            first = min(spoken, key=lambda message: message.role == "system", default=None)
        return " ".join(first.text[: 2 * length].split())[:length] if first else ""


def pair_tool_results(messages: tuple[Message, ...]) -> dict[int, tuple[int, int]]:
    """Map each tool result's index to its call: (index of the calling message, position in it).

    A result cites its call by id. With no ids, calls are answered in order.
    """
    unanswered: dict[str, list[tuple[int, int]]] = {}
    pairs = {}
    for index, message in enumerate(messages):
        if message.tool_calls:
            latest: dict[str, list[tuple[int, int]]] = {}
            for position, call in reversed(list(enumerate(message.tool_calls))):
                latest.setdefault(call.id, []).append((index, position))
            unanswered.update(latest)
        elif message.role == "tool" and unanswered.get(message.tool_call_id):
            pairs[index] = unanswered[message.tool_call_id].pop()
    return pairs


def nested_results(messages: tuple[Message, ...]) -> dict[int, tuple[int, int]]:
    """Those of `pair_tool_results` that follow their call at once. A transcript draws them inside it."""
    nested: dict[int, tuple[int, int]] = {}
    for index, call in pair_tool_results(messages).items():
        if index - 1 == call[0] or (index - 1 in nested and nested[index - 1][0] == call[0]):
            nested[index] = call
    return nested
