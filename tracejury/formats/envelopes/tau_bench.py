"""Runs of tau-bench and of its successor. The hidden instruction and expected actions are metadata."""

from typing import Any

from tracejury.domain.traces import Message
from tracejury.formats.dialects import read_messages
from tracejury.formats.dialects.parts import as_failure
from tracejury.formats.pieces import Conversation, Piece, new_trace
from tracejury.formats.records import BadRecordError, Rejection
from tracejury.formats.values import Fields, as_list, as_text, dig, filled, objects

TITLE = "tau-bench"
SIGNS = ({"task_id", "traj"}, {"simulations"})

_STOP_MARKS = ("###STOP###", "###TRANSFER###", "###OUT-OF-SCOPE###")


def read(fields: Fields) -> list[Piece] | None:
    if fields.has("traj"):
        task = dig(fields.json("info"), "task")
        metadata = fields.pick("task_id", "trial", "reward") | filled(instruction=dig(task, "instruction"))
        metadata |= _expected(task)
        name = f"{fields.text('task_id')}-{fields.text('trial') or 0}"
        trace = new_trace(name, _messages(as_list(fields.get("traj"))), metadata)
        return [Conversation(trace, has_local_id=True)]
    model, pieces = dig(fields.get("info"), "agent_info", "llm"), list[Piece]()
    criteria = {
        as_text(task.get("id")): task.get("evaluation_criteria") for task in objects(fields.get("tasks"))
    }
    for run in map(Fields, objects(fields.get("simulations"))):
        metadata = run.pick("task_id", "trial", "termination_reason") | filled(
            reward=dig(run.get("reward_info"), "reward"), model=model, time=run.get("start_time")
        )
        metadata |= _expected(criteria.get(run.text("task_id")))
        try:
            messages = _messages([_as_chat(one) for one in objects(run.get("messages"))])
            pieces.append(Conversation(new_trace(run.get("id"), messages, metadata)))
        except BadRecordError as error:
            pieces.append(Rejection(f"task {run.text('task_id')}", str(error)))
    return pieces or None


def _expected(task: Any) -> dict[str, Any]:
    """An empty list is kept, because it says that the agent should change nothing."""
    actions = dig(task, "actions")
    return {"expected_actions": actions} if isinstance(actions, list) else {}


def _as_chat(message: dict[str, Any]) -> dict[str, Any]:
    if message.get("role") != "tool":
        return message
    text = as_text(message.get("content"))
    return message | {
        "tool_call_id": message.get("id"),
        "content": as_failure(text) if message.get("error") else text,
    }


def _messages(items: list[Any]) -> tuple[Message, ...]:
    """The simulated user ends with a marker, which is nobody's words."""
    messages = list(read_messages(items))
    if messages and messages[-1].role == "user":
        text = messages[-1].text
        for mark in _STOP_MARKS:
            text = text.replace(mark, "")
        messages[-1:] = [messages[-1]._replace(text=text.strip())] * bool(
            text.strip() or messages[-1].tool_calls
        )
    return tuple(messages)
