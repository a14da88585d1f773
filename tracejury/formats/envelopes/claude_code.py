"""Claude Code's session logs, and its SDK's stream: one event a line, with the message under `message`."""

from typing import Any

from tracejury.domain.traces import Message
from tracejury.formats.dialects import is_message, read_messages
from tracejury.formats.layouts import Layout, resolve
from tracejury.formats.pieces import BOOKKEEPING, Line, Piece, read_thread
from tracejury.formats.values import Fields, dig, filled

TITLE = "Claude Code log"
SIGNS = (
    {"type", "session_id"},
    {"type", "uuid"},
    {"type", "leaf_uuid"},
    {"type", "snapshot"},
    {"type", "message"},
)


def read(fields: Fields) -> list[Piece] | None:
    message, kind = fields.get("message"), fields.text("type")
    if kind in ("user", "assistant", "system") and dig(message, "role"):
        metadata = fields.pick("session_id", "cwd", "git_branch", "version") | filled(
            model=message.get("model")
        )
        session = read_thread(fields.get("session_id"))
        return [Line(session, _messages(message, fields), metadata=metadata, event_id=fields.text("uuid"))]
    is_someone_elses = (
        fields.from_table
        or isinstance(message, str)
        or is_message(fields.raw)
        or resolve(Layout(), tuple(fields.raw), False).shape
    )
    return None if is_someone_elses else [BOOKKEEPING]


def _messages(message: dict[str, Any], fields: Fields) -> list[Message]:
    messages = read_messages([message | {"time": fields.get("timestamp")}])
    if fields.get("is_meta", "is_compact_summary"):  # Written by the program, in the user's place.
        return [one._replace(role="system") if one.role == "user" else one for one in messages]
    if not fields.get("is_sidechain", "parent_tool_use_id"):
        return list(messages)
    # A sub-agent's prompt and answer are already there, as its caller's arguments and result.
    steps = [one for one in messages if one.tool_calls or one.role == "tool"]
    return [
        one._replace(name="sub-agent", text="", reasoning=one.text) if one.tool_calls else one
        for one in steps
    ]
