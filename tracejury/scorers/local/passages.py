"""Cuts a trace into passages that fit the model, leaving out nothing that a question judges."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tracejury.domain.questions import Wording
from tracejury.domain.traces import Trace
from tracejury.scorers.local.process import Tokens

Encode = Callable[[str], Tokens]

_CONTEXT_TOKENS = 160
_OVERLAP_TOKENS = 64

_USER_WORD = re.compile(r"\b(user|customer|client|caller)\b", re.I)
_ASSISTANT_WORD = re.compile(r"\b(assistant|agent|bot|chatbot)\b", re.I)


class Passage(NamedTuple):
    """What the model reads at once, and the positions of the judged messages in it."""

    tokens: Tokens
    messages: tuple[int, ...]


class Reader:
    """One trace as one question sees it."""

    def __init__(self, trace: Trace, wording: Wording, encode: Encode) -> None:
        self._messages = trace.messages
        self._wording = wording
        self._encode = encode
        # Reported speech reads more like the model's training text than a chat log does, and speakers
        # go by the names that the question uses for them.
        user, assistant = _USER_WORD.search(wording.text), _ASSISTANT_WORD.search(wording.text)
        self._speakers = {
            "user": f"The {user[0].lower() if user else 'user'} says:",
            "assistant": f"The {assistant[0].lower() if assistant else 'assistant'} says:",
            "tool": "The tool says:",
            "system": "The system prompt says:",
        }
        self._line = cache(self._encode_line)

    def passages(self, judged: Sequence[int], room: int) -> list[Passage]:
        """Passages of at most `room` tokens which together hold all of the judged messages."""
        if self._wording.scope in ("conversation", "tool_calls"):
            return list(self._windows(judged, room))
        passages = []
        for index in judged:
            context = self._context(index, min(_CONTEXT_TOKENS, room // 2))
            pieces = self._pieces(index, room - len(context))
            passages += [Passage(context + piece, (index,)) for piece in pieces]
        return passages

    def _windows(self, judged: Sequence[int], room: int) -> Iterator[Passage]:
        """Whole messages where they fit. Each window repeats the end of the one before it."""
        window: list[tuple[int, Tokens]] = []
        for index in judged:
            for piece in self._pieces(index, room):
                if sum(len(tokens) for _, tokens in window) + len(piece) > room:
                    yield _joined(window)
                    repeat_fits = len(window[-1][1]) <= min(_CONTEXT_TOKENS, room - len(piece))
                    window = window[-1:] if repeat_fits else []
                window.append((index, piece))
        if window:
            yield _joined(window)

    def _context(self, index: int, room: int) -> Tokens:
        """What the message answers: the other side's last turn and the tool result just before."""
        other_side = "user" if self._messages[index].role == "assistant" else "assistant"
        earlier = (i for i in range(index - 1, -1, -1) if self._messages[i].role == other_side)
        chosen = [i for i in [next(earlier, None)] if i is not None]
        if other_side == "user" and index and self._messages[index - 1].role == "tool":
            chosen.append(index - 1)
        context: Tokens = ()
        for position, i in enumerate(chosen):
            context += self._pieces(i, (room - len(context)) // (len(chosen) - position))[0]
        return context

    def _pieces(self, index: int, room: int) -> list[Tokens]:
        """A message as one piece, or as overlapping pieces that each name the speaker."""
        speaker, body = self._line(index)
        size = room - len(speaker)
        overlap = min(_OVERLAP_TOKENS, size // 4)
        starts = range(0, max(1, len(body) - overlap), size - overlap)
        return [speaker + body[start : start + size] for start in starts]

    def _encode_line(self, index: int) -> tuple[Tokens, Tokens]:
        message = self._messages[index]
        parts = [f'"{message.text}"' * bool(message.text)]
        if message.reasoning and self._wording.read_reasoning:
            parts.insert(0, f"(thinking: {message.reasoning})")
        if self._wording.scope in ("conversation", "tool_calls") or not message.text:
            parts += [f"(calls the tool {call.name} with {call.arguments})" for call in message.tool_calls]
        return self._encode(self._speakers[message.role]), self._encode(" ".join(filter(None, parts)))


def _joined(window: list[tuple[int, Tokens]]) -> Passage:
    tokens = tuple(token for _, piece in window for token in piece)
    return Passage(tokens, tuple(dict.fromkeys(index for index, _ in window)))
