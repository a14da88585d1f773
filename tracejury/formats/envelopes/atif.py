"""Harbor's Agent Trajectory Interchange Format. A step holds its calls and their results."""

from collections.abc import Iterator
from typing import Any

from tracejury.formats.dialects import read_messages
from tracejury.formats.dialects.parts import result_text
from tracejury.formats.pieces import Conversation, Piece, new_trace
from tracejury.formats.records import Note
from tracejury.formats.values import Fields, as_dict, dig, filled, objects

TITLE = "Harbor ATIF"
SIGNS = ({"schema_version", "steps"},)


def read(fields: Fields) -> list[Piece] | None:
    if not fields.text("schema_version").upper().startswith("ATIF"):
        return None
    steps, agent = objects(fields.get("steps")), as_dict(fields.get("agent"))
    results = [result for step in steps for result in objects(dig(step, "observation", "results"))]
    elsewhere = [
        ref.get("trajectory_path") for one in results for ref in objects(one.get("subagent_trajectory_ref"))
    ]
    elsewhere = list(filter(None, [*elsewhere, fields.get("continued_trajectory_ref")]))
    metadata = fields.pick("session_id", "final_metrics", "notes") | filled(
        agent=agent.get("name"),
        agent_version=agent.get("version"),
        model=agent.get("model_name"),
        time=dig(steps, 0, "timestamp"),
        not_included=elsewhere,
        subagent_trajectories=fields.get("subagent_trajectories"),
    )
    messages = read_messages(item for step in steps for item in _items(step))
    # A continuation has the session's id too, so the id is only as good as a row number.
    trace = new_trace(fields.get("trajectory_id", "session_id"), messages, metadata)
    notes = [Note("Trajectories that name other files, which were not opened")] * bool(elsewhere)
    return [Conversation(trace, has_local_id=True), *notes]


def _items(step: dict[str, Any]) -> Iterator[dict[str, Any]]:
    calls = [call | {"id": call.get("tool_call_id")} for call in objects(step.get("tool_calls"))]
    yield {
        "role": step.get("source"),
        "content": step.get("message"),
        "tool_calls": calls,
        "reasoning": step.get("reasoning_content"),
        "time": step.get("timestamp"),
    }
    for result in objects(dig(step, "observation", "results")):
        if result.get("content") is not None:
            call_id = result.get("source_call_id") or (calls[0]["id"] if len(calls) == 1 else None)
            yield {"role": "tool", "content": result_text(result["content"]), "tool_call_id": call_id}
