"""One model-written conversation, told in each dialect, must come out the same."""

import json

import pytest

from tests.reading import only, told
from tests.support import chat, jsonl
from tracejury.domain.hashing import canonical_json
from tracejury.domain.traces import Message, ToolCall, Trace, pair_tool_results

CITY = {"city": "Oslo"}
ARGUMENTS = json.dumps(CITY)
TOLD = [
    "system: Be brief.",
    "user: Weather?",
    f"assistant: weather({ARGUMENTS})",
    "tool: Cold",
    "assistant: It is cold.",
]


def text(words, kind="text"):
    return [{"type": kind, "text": words}]


def constructor(name, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", name], "kwargs": fields}


def typed_parts(call, result):
    return [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": text("Weather?")},
        {"role": "assistant", "content": [call]},
        {"role": "tool", "content": [result]},
        {"role": "assistant", "content": "It is cold."},
    ]


DIALECTS = {
    "older function calls": {
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": "Weather?"},
            {"role": "assistant", "function_call": {"name": "weather", "arguments": ARGUMENTS}},
            {"role": "function", "name": "weather", "content": "Cold"},
            {"role": "assistant", "content": "", "refusal": "It is cold."},
        ]
    },
    "responses": {
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": text("Weather?", "input_text")},
            {"type": "reasoning", "summary": text("Look it up.", "summary_text")},
            {"type": "function_call", "id": "fc", "call_id": "c", "name": "weather", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "c", "output": "Cold"},
            {"type": "reasoning", "summary": []},
            {"type": "message", "role": "assistant", "content": text("It is cold.", "output_text")},
        ],
    },
    "anthropic": {
        "system": text("Be brief."),
        "messages": [
            {"role": "user", "content": "Weather?"},
            {
                "role": "assistant",
                "content": [
                    {"type": "redacted_thinking", "data": "x"},
                    {"type": "tool_use", "id": "c", "name": "weather", "input": CITY},
                ],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "c", "content": text("Cold")}],
            },
            {"role": "assistant", "content": text("It is cold.")},
        ],
    },
    "bedrock": {
        "system": [{"text": "Be brief."}],
        "messages": [
            {"role": "user", "content": [{"text": "Weather?"}]},
            {
                "role": "assistant",
                "content": [{"toolUse": {"toolUseId": "c", "name": "weather", "input": CITY}}],
            },
            {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "Cold"}]}}]},
        ],
        "output": {"message": {"role": "assistant", "content": [{"text": "It is cold."}]}},
    },
    "gemini": {
        "system_instruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"parts": [{"text": "Weather?"}]},
            {
                "role": "model",
                "parts": [
                    {"text": "Hmm", "thought": True},
                    {"function_call": {"name": "weather", "args": CITY, "id": "c"}},
                ],
            },
            {
                "role": "user",
                "parts": [{"function_response": {"name": "weather", "response": {"text": "Cold"}}}],
            },
        ],
        "candidates": [{"content": {"role": "model", "parts": [{"text": "It is cold."}]}}],
    },
    "langchain": [
        ["system", "Be brief."],
        {"type": "human", "data": {"content": "Weather?"}},
        constructor(
            "AIMessageChunk",
            content=[{"type": "tool_use", "id": "c", "name": "weather", "input": CITY}],
            tool_calls=[{"name": "weather", "args": CITY, "id": "c"}],
        ),
        {"type": "tool", "content": "Cold", "tool_call_id": "c"},
        constructor("AIMessage", content="It is cold."),
    ],
    "sharegpt": {
        "system": "Be brief.",
        "conversations": [
            {"from": "human", "value": "Weather?"},
            {"from": "function_call", "value": json.dumps({"name": "weather", "arguments": CITY})},
            {"from": "observation", "value": "Cold"},
            {"from": "gpt", "value": "It is cold."},
        ],
    },
    "azure": typed_parts(
        {"type": "tool_call", "tool_call_id": "c", "name": "weather", "arguments": CITY},
        {"type": "tool_result", "tool_result": "Cold"},
    ),
    "vercel": typed_parts(
        {"type": "tool-call", "toolCallId": "c", "toolName": "weather", "input": CITY},
        {"type": "tool-result", "toolCallId": "c", "output": {"type": "text", "value": "Cold"}},
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("layout", ["line", "indented"])
def test_dialects_tell_the_same_conversation(dialect, layout):
    record = DIALECTS[dialect]
    record = {"messages": record} if isinstance(record, list) else record
    trace = only(json.dumps(record, indent=2 if layout == "indented" else None))
    assert told(trace) == TOLD
    assert pair_tool_results(trace.messages) == {3: (2, 0)}


def test_a_turn_with_a_result_and_words_is_split_and_a_failure_shows():
    result = {"type": "tool_result", "tool_use_id": "c", "content": "No such city", "is_error": True}
    trace = only({"messages": [{"role": "user", "content": [result, *text("Try Rome")]}]})
    assert told(trace) == ["tool: Error: No such city", "user: Try Rome"]


def test_attachments_and_unknown_parts_leave_a_mark_but_no_data():
    blob = "A" * 5000
    parts = [
        {"inlineData": {"mimeType": "image/png", "data": blob}},
        {"type": "sketch", "data": blob, "alt": "cat"},
    ]
    (message,) = only({"contents": [{"role": "user", "parts": parts}]}).messages
    assert message.text.startswith("[image]\n[sketch]")
    assert "cat" in message.text
    assert len(message.text) < 100


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"model": "m", "input": "Hi"}, ["user: Hi"]),
        ({"choices": [{"message": {"role": "assistant", "content": "Yo"}}]}, ["assistant: Yo"]),
        (
            {
                "request": chat("x", "Hi"),
                "response": {"choices": [{"message": {"role": "assistant", "content": "Yo"}}]},
            },
            ["user: Hi", "assistant: Yo"],
        ),
        (
            {
                "input": chat("x", "Hi"),
                "preferred_output": [{"role": "assistant", "content": "Yo"}],
                "non_preferred_output": [{"role": "assistant", "content": "No"}],
            },
            ["user: Hi", "assistant: Yo"],
        ),
        ({"inputs": {"question": "Hi"}, "outputs": {"answer": "Yo"}}, ["user: Hi", "assistant: Yo"]),
        (
            {"inputs.query": "Hi", "inputs.response": "Yo", "outputs.fluency.score": 4},
            ["user: Hi", "assistant: Yo"],
        ),
        (
            {"prompt": "Hi", "reply": "Yo", "examples": [{"input": "a", "output": "b"}]},
            ["user: Hi", "assistant: Yo"],
        ),
        ({"turns": [{"user": "Hi", "bot": "Yo"}]}, ["user: Hi", "assistant: Yo"]),
        ({"chosen": "\n\nHuman: Hi\n\nAssistant: Yo", "rejected": "x"}, ["user: Hi", "assistant: Yo"]),
        (
            {"input": json.dumps(chat("x", "Hi")), "output": '{"answer": 42}'},
            ["user: Hi", 'assistant: {"answer": 42}'],
        ),
        (
            {"output": [{"type": "web_search_call", "id": "w", "action": {"query": "q"}}]},
            ['assistant: web_search({"action": {"query": "q"}})'],
        ),
    ],
)
def test_bodies_and_exchanges(record, expected):
    assert told(only(record)) == expected


def test_what_stands_beside_the_text_is_kept():
    trace = only({"input": {"question": "Hi", "context": "A page"}, "output": "Yo", "expected": "Hello"})
    assert trace.metadata == {"input": {"question": "Hi", "context": "A page"}, "expected": "Hello"}


def test_revisions_are_those_of_the_first_release_and_leave_times_out():
    timed = chat("a", "Hi", "Yo", session_id="s")
    plain = only(jsonl(timed))
    timed["messages"][0]["timestamp"] = 1_790_000_000_123
    assert only(timed).messages[0].time == "2026-09-21T14:13:20.123Z"
    assert only(timed).revision == plain.revision == "h0bd565fd5cd7c5d0"


def test_stored_messages_are_canonical_json():
    odd = "".join(map(chr, [*range(200), 0x2028, 0xFFFF, 0x1F600]))
    message = Message("tool", odd, (ToolCall(odd, "", "c"),), "c", "n", "r", "t")
    written = Trace("", (message, Message("user"))).messages_json
    assert written == canonical_json(json.loads(written))
