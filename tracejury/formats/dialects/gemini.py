"""Gemini's parts. They have no type: the key says what they are, in camelCase or snake_case."""

from typing import Any

from tracejury.formats.dialects.parts import Part, Thought, attachment, tool_call, tool_result
from tracejury.formats.values import Fields, as_dict


def read_part(kind: str, part: dict[str, Any]) -> list[Part] | None:
    if kind:
        return None
    fields = Fields(part)
    if call := as_dict(fields.get("function_call")):
        return [tool_call(call.get("name"), call.get("args") or {}, call.get("id"))]
    if result := as_dict(fields.get("function_response")):
        return [tool_result(result.get("response"), result.get("id"), result.get("name"))]
    if fields.get("thought"):
        return [Thought(fields.text("text"))]
    if data := as_dict(fields.get("inline_data", "file_data")):
        return [attachment("file", Fields(data).get("mime_type")) or ""]
    if code := as_dict(fields.get("executable_code")):
        return [tool_call("code_execution", code.get("code"))]
    if run := as_dict(fields.get("code_execution_result")):
        failed = run.get("outcome") not in (None, "OUTCOME_OK")
        return [tool_result(run.get("output"), None, "code_execution", failed=failed)]
    return [] if fields.has("thought_signature") and not fields.get("text") else None
