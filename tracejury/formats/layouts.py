"""Which columns of a table, or fields of a record, hold what. What the user does not choose is guessed."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from tracejury.domain.hashing import content_hash
from tracejury.formats.dialects.sharegpt import SPEAKER_FIELDS, TEXT_FIELDS
from tracejury.formats.pieces import ORDER_FIELDS, THREAD_FIELDS, TIME_FIELDS
from tracejury.formats.records import field_key, fold
from tracejury.formats.values import by_folded_name

NONE = "(none)"
"""Chosen for a column that is not there, where one would be guessed."""

# In order of preference. Reference answers, such as `expected_output`, are metadata.
# Stored revisions depend on these guesses, so new names go into the second tier.
_PROMPTS = (
    "prompt", "input", "question", "query", "user_message", "user_input", "user_prompt", "user_query",
    "customer_message", "instruction", "request", "message",
)  # fmt: skip
_REPLIES = (
    "reply", "response", "output", "ai_response", "assistant_reply", "assistant_response",
    "assistant_message", "agent_reply", "agent_response", "bot_reply", "bot_response", "model_response",
    "model_output", "generated_text", "completion", "answer",
)  # fmt: skip
_WHOLES = ("messages", "conversation", "transcript")
# Beside a whole conversation, columns called these hold people's names.
_USERS, _ASSISTANTS = ("user", "customer", "human"), ("assistant", "agent", "bot", "ai")

# The second tier, for records in which the first finds no conversation.
_OTHER_WHOLES = (
    "conversations", "contents", "chat_messages", "dialogue", "dialog", "chat", "turns", "utterances",
    "chat_history", "conversation_history", "history", "chat_log", "all_messages", "trajectory",
)  # fmt: skip
_PROMPT_WORDS = frozenset({"prompt", "question", "query", "input", "inputs", "request", "user", "customer"})
_REPLY_WORDS = frozenset(
    {"reply", "response", "output", "outputs", "answer", "completion", "generation", "assistant", "chosen"}
)
_NOT_TEXT_WORDS = frozenset({
    "id", "ids", "number", "no", "name", "email", "type", "category", "time", "date", "at", "ms", "tokens",
    "token", "length", "count", "cost", "score", "rating", "expected", "golden", "gold", "reference",
    "ideal", "ground", "correct", "target", "non", "rejected", "status", "code", "model",
})  # fmt: skip


class Layout(NamedTuple):
    """A record is an exchange (`prompt`, `reply`), a conversation (`messages`) or a message (`text`).

    With `messages`, `role` and `text` are fields of its items. `roles` says who each speaker is.
    """

    prompt: str = ""
    reply: str = ""
    messages: str = ""
    text: str = ""
    role: str = ""
    conversation: str = ""
    id: str = ""
    time: str = ""
    order: str = ""
    roles: tuple[tuple[str, str], ...] = ()

    @property
    def shape(self) -> str:
        if self.messages:
            return "conversation"
        return "message" if self.text else "exchange" if self.prompt or self.reply else ""

    def columns(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value and name != "roles"}

    def missing_from(self, names: Iterable[str]) -> list[str]:
        folded, inner = by_folded_name(tuple(names)), ("role", "text") if self.messages else ()
        chosen = (value for name, value in self.columns().items() if value != NONE and name not in inner)
        return [value for value in chosen if field_key(value) not in folded]


def signature(names: Iterable[str]) -> str:
    """Equal for files with the same columns, in any order."""
    return content_hash(*sorted(field_key(name) for name in names if name))


@lru_cache(maxsize=256)
def resolve(chosen: Layout, names: tuple[str, ...], from_table: bool) -> Layout:
    """The layout with the record's own spelling of each name. It has no shape if nothing was found."""
    known = by_folded_name(names)

    def find(choice: str, *usual: str) -> str:
        candidates = [field_key(choice)] if choice else usual
        return "" if choice == NONE else next((known[key] for key in candidates if key in known), "")

    around = Layout(
        conversation=find(chosen.conversation, *THREAD_FIELDS),
        id=find(chosen.id, "id", "trace_id"),
        time=find(chosen.time, *TIME_FIELDS),
        order=find(chosen.order, *ORDER_FIELDS),
        roles=chosen.roles,
    )
    if chosen.messages:
        return around._replace(messages=find(chosen.messages), role=chosen.role, text=chosen.text)
    rows = around._replace(
        text=find(chosen.text, *TEXT_FIELDS, "transcript"),
        role=find(chosen.role, *SPEAKER_FIELDS, "speaker_role", "direction", "who", "party"),
        conversation=find(
            chosen.conversation, *THREAD_FIELDS, "conversation", "session", "thread", "ticket_id"
        ),
    )
    if chosen.text or chosen.role:
        return rows if rows.text else around

    whole = find("", *_WHOLES)
    prompt = find(chosen.prompt, *_PROMPTS, *_USERS * (not whole))
    reply = find(chosen.reply, *_REPLIES, *_ASSISTANTS * (not whole))
    is_chosen = bool(chosen.prompt or chosen.reply)
    is_exchange = all(
        found or choice == NONE for found, choice in ((prompt, chosen.prompt), (reply, chosen.reply))
    )
    if is_exchange and (from_table or fold(whole) != "messages"):
        return around._replace(prompt=prompt, reply=reply)
    if from_table and is_chosen:
        return around
    if rows.text and rows.role and (not whole or (from_table and whole in (rows.conversation, rows.text))):
        return rows
    if whole:
        return around._replace(messages=whole, reply=reply)
    if is_chosen:
        return around
    prompt, reply = (
        prompt or _by_word(known, _PROMPT_WORDS, _REPLY_WORDS),
        reply or _by_word(known, _REPLY_WORDS),
    )
    if prompt and reply:
        return around._replace(prompt=prompt, reply=reply)
    if whole := find("", *_OTHER_WHOLES):
        return around._replace(messages=whole)
    return rows if from_table and rows.text and rows.conversation else around


def _by_word(known: Mapping[str, str], words: frozenset[str], others: frozenset[str] = frozenset()) -> str:
    """ "Customer question" or "GPT answer", if only one column could be meant."""
    found: Sequence[str] = [
        name
        for folded, name in known.items()
        if len(parts := set(folded.split("_"))) <= 4
        and parts & words
        and not parts & (_NOT_TEXT_WORDS | others)
    ]
    return found[0] if len(found) == 1 else ""
