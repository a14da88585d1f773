"""OpenHands' events. An observation answers the action that is its `cause`."""

from typing import Any

from tracejury.domain.traces import Message, ToolCall
from tracejury.formats.dialects.parts import as_failure, without_blobs
from tracejury.formats.pieces import BOOKKEEPING, Conversation, Line, Piece, new_trace, read_order
from tracejury.formats.values import Fields, as_dict, as_text, dig, filled, first, objects

TITLE = "OpenHands"
SIGNS = (
    {"source", "action", "args"},
    {"source", "observation", "content"},
    {"instance_id", "history", "instruction"},
)

_BOOKKEEPING = frozenset({"change_agent_state", "agent_state_changed", "null", "recall", "condensation"})


def read(fields: Fields) -> list[Piece]:
    if fields.has("history"):  # A benchmark's output, with a whole run in each record.
        messages = tuple(filter(None, map(_message, objects(fields.get("history")))))
        metadata = fields.pick("metrics", "report", "error") | filled(
            model=dig(fields.get("metadata"), "llm_config", "model")
        )
        return [Conversation(new_trace(fields.get("instance_id"), messages, metadata))]
    if message := _message(fields.raw):
        return [Line("", [message], fields.get("timestamp"), read_order(fields.get("id")))]
    return [BOOKKEEPING]


def _message(event: dict[str, Any]) -> Message | None:
    """The event's own `message` is often a stock phrase."""
    kind, arguments = as_text(first(event, "action", "observation")), as_dict(event.get("args"))
    if kind in _BOOKKEEPING:
        return None
    tool = as_text(dig(event, "tool_call_metadata", "function_name"))
    if "observation" in event:
        text = without_blobs(event.get("content") or event.get("message"))
        return Message(
            "tool", as_failure(text) if kind == "error" else text, (), as_text(event.get("cause")), tool
        )
    if kind in ("message", "system"):
        text = as_text(arguments.get("content") or event.get("message"))
        return Message(
            "system" if kind == "system" else "user" if event.get("source") == "user" else "assistant", text
        )
    if kind == "finish":
        said = filter(None, (arguments.get("thought"), arguments.get("final_thought")))
        return Message("assistant", "\n\n".join(map(as_text, said)) or as_text(event.get("message")))
    # The arguments as the model wrote them, and not as the program filled them out.
    calls = objects(dig(event, "tool_call_metadata", "model_response", "choices", 0, "message", "tool_calls"))
    written = (
        dig(one, "function", "arguments")
        for one in calls
        if one.get("id") == dig(event, "tool_call_metadata", "tool_call_id")
    )
    given = next(written, None) or {
        name: value for name, value in filled(**arguments).items() if name != "thought"
    }
    call = ToolCall(tool or kind, as_text(given), as_text(event.get("id")))
    return Message("assistant", as_text(arguments.get("thought")), (call,))
