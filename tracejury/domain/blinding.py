"""Takes out of two runs all that could tell which is which, apart from what they say and do."""

from typing import NamedTuple

from tracejury.domain.tool_uses import same_form
from tracejury.domain.traces import Message, ToolCall, Trace, pair_tool_results


class Blinded(NamedTuple):
    a: Trace
    b: Trace
    lacks_prompts: bool


def blinded(a: Trace, b: Trace) -> Blinded:
    """A new version often has a new system prompt, so those are kept only if the two have the same."""
    prompts = [[message.text for message in trace.messages if message.role == "system"] for trace in (a, b)]
    differ = prompts[0] != prompts[1]
    return Blinded(_bare("A", a, with_prompts=not differ), _bare("B", b, with_prompts=not differ), differ)


def _bare(name: str, trace: Trace, *, with_prompts: bool) -> Trace:
    """Names, times, reasoning, and the forms of calls' ids and arguments all go with a model or a vendor."""
    messages = tuple(message for message in trace.messages if with_prompts or message.role != "system")
    answered, bare = pair_tool_results(messages), []
    for index, message in enumerate(messages):
        calls = tuple(
            ToolCall(call.name, same_form(call.arguments), f"{index}.{position}")
            for position, call in enumerate(message.tool_calls)
        )
        call_id = "{}.{}".format(*answered[index]) if index in answered else ""
        tool = message.name if message.role == "tool" and not call_id else ""
        bare.append(Message(message.role, message.text, calls, call_id, tool))
    return Trace(name, tuple(bare))
