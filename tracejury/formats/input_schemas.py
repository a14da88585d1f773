"""Checks inputs against the JSON Schemas that an Azure rubric brings with it."""

import re
from collections.abc import Mapping
from typing import Any

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.scopes import judged_indexes
from tracejury.domain.traces import Trace
from tracejury.formats.dialects.openai_chat import write_message


def check_schema(name: str, schema: Any) -> None:
    import jsonschema

    if not isinstance(schema, dict):
        raise TraceJuryError(f"{name} must be a JSON Schema object. Correct it.")
    try:
        jsonschema.Draft202012Validator.check_schema(schema, format_checker=None)
    except jsonschema.SchemaError as error:
        raise TraceJuryError(
            f"{name} is not a valid JSON Schema: {error.message[:200]}. Correct it."
        ) from error


def named_fields(schema: Mapping[str, Any]) -> list[str]:
    return [*schema.get("properties", ()), *schema.get("required", ())]


def complaint(schema: Mapping[str, Any], value: object) -> str | None:
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With an empty registry, a $ref to an address is an error and is never fetched.
    validator = jsonschema.Draft202012Validator(schema, registry=Registry())
    try:
        error = jsonschema.exceptions.best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError):
        return "the schema has a $ref that cannot be followed inside it"
    except re.error:
        return "the schema has a pattern that Python cannot read"
    return f"{error.json_path}: {error.message[-200:]}" if error else None


def trace_complaint(schema: Mapping[str, Any], trace: Trace) -> str | None:
    """The input is the trace's metadata, with its query and response as text or as messages."""
    messages = [write_message(message) for message in trace.messages]
    asked = judged_indexes(trace.messages, "last_user_message")
    replied = judged_indexes(trace.messages, "final_reply")
    split = replied[0] if replied else len(messages)
    as_text = {
        name: trace.messages[at[0]].text for name, at in (("query", asked), ("response", replied)) if at
    }
    as_messages = {
        name: part for name, part in (("query", messages[:split]), ("response", messages[split:])) if part
    }
    known = {"messages": messages, "tool_definitions": trace.metadata.get("tools"), **trace.metadata}
    wanted = named_fields(schema)
    is_closed = schema.get("additionalProperties") is False
    complaints = [
        complaint(
            schema,
            {
                name: value
                for name, value in (known | exchange).items()
                if value is not None and (name in wanted or not is_closed)
            },
        )
        for exchange in (as_text, as_messages)
    ]
    if all(complaints):
        return (
            f"The trace does not meet the rubric's data_schema ({complaints[0]}). Add that to its metadata."
        )
    return None
