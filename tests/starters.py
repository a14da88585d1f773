"""Scores the starter library's examples, for its test and its benchmark."""

import re

from tracejury.domain.traces import ToolCall, Trace
from tracejury.domain.trials import agrees
from tracejury.formats.transcript import read_transcript
from tracejury.scorers import Request
from tracejury.workflows import asking, catalog

WRITTEN_CALL = re.compile(r"^tool_call: ([\w.-]+)\((.*)\)$", re.M)


def with_real_calls(message):
    """Turns lines like `tool_call: name({...})` back into calls."""
    calls = tuple(
        ToolCall(*call) for call in WRITTEN_CALL.findall(message.text) if message.role == "assistant"
    )
    return (
        message._replace(text=WRITTEN_CALL.sub("", message.text).strip(), tool_calls=calls)
        if calls
        else message
    )


def mistakes(context, examples):
    """Of (question, text, label), those that the local scorer gets wrong, each with its answer."""
    requests = [
        Request(Trace("example", tuple(map(with_real_calls, read_transcript(text)))), (question,))
        for question, text, _ in examples
    ]
    wrong = []
    for finished in asking.stream(asking.StoredLedger(context, catalog.scorer(context)), requests):
        for position, (result,) in finished.items():
            question, text, label = examples[position]
            if not agrees(question.wording, result.value, label):
                wrong.append((str(question.key), text, label, result.value))
    return wrong


def shipped(definitions):
    return [
        (question, example.text, example.label)
        for definition in definitions
        for question in definition.questions()
        for example in question.examples
    ]
