"""SWE-agent's .traj files. Their `history` has the task; `trajectory` tells the same story without it."""

from collections.abc import Iterator
from typing import Any

from tracejury.formats.dialects import read_messages
from tracejury.formats.dialects.parts import result_text
from tracejury.formats.pieces import Conversation, Piece, new_trace
from tracejury.formats.records import Note
from tracejury.formats.values import Fields, as_dict, as_text, dig, filled, objects

TITLE = "SWE-agent"
SIGNS = ({"trajectory", "info"},)


def read(fields: Fields) -> list[Piece] | None:
    history, steps = objects(fields.get("history")), objects(fields.get("trajectory"))
    if not history and "action" not in as_dict(dig(steps, 0)):
        return None
    own = [item for item in history if not item.get("is_demo")] or [
        item for step in steps for item in _retold(step)
    ]
    info, setting = as_dict(fields.get("info")), fields.json("replay_config")
    metadata = filled(
        model=dig(setting, "agent", "model", "name"),
        instance_id=fields.get("instance_id") or dig(setting, "problem_statement", "id"),
        **{name: info.get(name) for name in ("exit_status", "submission", "model_stats")},
    )
    demonstrations = sum(bool(item.get("is_demo")) for item in history)
    notes = [Note("Messages of a demonstration in the prompt, left out", demonstrations)] * bool(
        demonstrations
    )
    return [Conversation(new_trace("", read_messages(_items(own)), metadata)), *notes]


def _retold(step: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        step | {"role": "assistant", "content": step.get("response")},
        {"role": "user", "content": step.get("observation")},
    ]


def _items(history: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """In older files the command is in `action`, and its output comes back as the user's message."""
    is_output_due = False
    for item in history:
        action = as_text(item.get("action")).strip()
        if item.get("role") == "tool" or (is_output_due and item.get("role") == "user"):
            yield {
                "role": "tool",
                "content": result_text(item.get("content")),
                "tool_call_id": dig(item, "tool_call_ids", 0),
            }
        elif action and not item.get("tool_calls"):
            call = {"name": action.split()[0], "arguments": action}
            yield {
                "role": "assistant",
                "content": item.get("thought", item.get("content")),
                "tool_calls": [call],
            }
        else:
            yield item
        is_output_due = bool(action)
