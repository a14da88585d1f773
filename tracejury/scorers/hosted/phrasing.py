"""Puts traces and questions into words for services, and reads a distribution over a scale."""

import re
from collections.abc import Sequence

from tracejury.domain.questions import Question, Wording
from tracejury.domain.results import Rating
from tracejury.domain.scopes import SCOPE_NAMES, scope_from_wording
from tracejury.domain.traces import Message, Trace

PLACEHOLDER_NOTE = "The empty last assistant message is a placeholder: the conversation ends before it."
ABSENT_WHEN = "It is absent when: "
PLAINLY_ABSENT = "The conversation shows that it is not so."


def flat_text(message: Message, wording: Wording) -> str:
    parts = [f"(reasoning: {message.reasoning})"] if message.reasoning and wording.read_reasoning else []
    parts += [message.text, *(f"tool_call: {call.name}({call.arguments})" for call in message.tool_calls)]
    return "\n".join(filter(None, parts))


def flat_messages(trace: Trace, wording: Wording) -> list[dict[str, str]]:
    return [
        {"role": message.role, "content": flat_text(message, wording)}
        for message in trace.messages
        if message.role != "system" or wording.read_system_prompt
    ]


def as_span(trace: Trace, wording: Wording) -> tuple[dict[str, object], str]:
    """Span-01's shape, and a note for its definitions.

    Its output must be the assistant's. Giving it a user's words, or dropping them, would change the
    meaning, so such a trace goes whole as input, with an empty output.
    """
    messages = flat_messages(trace, wording)
    if messages and messages[-1]["role"] == "assistant":
        return {"input": messages[:-1], "output": messages[-1]}, ""
    return {"input": messages, "output": {"role": "assistant", "content": ""}}, PLACEHOLDER_NOTE


def statement(wording: Wording, *notes: str) -> str:
    """The question's text, with its scope unless the text says it."""
    scope = f"Judge only {SCOPE_NAMES[wording.scope]}." * (wording.scope != scope_from_wording(wording.text))
    problems = "Problems: " + " ".join(wording.problems) if wording.problems else ""
    strengths = "Strengths: " + " ".join(wording.strengths) if wording.strengths else ""
    return " ".join(filter(None, [wording.text, scope, problems, strengths, *notes]))


def from_statement(text: str) -> dict[str, str | None]:
    """A behavior's fields, back from what `statement` made of them. Other text is all definition."""
    text, _, absent_when = text.removesuffix(PLACEHOLDER_NOTE).strip().partition(f" {ABSENT_WHEN}")
    for scope, name in SCOPE_NAMES.items():
        if text.endswith(ending := f" Judge only {name}."):
            return {"definition": text.removesuffix(ending), "absent_when": absent_when, "scope": scope}
    return {"definition": text, "absent_when": absent_when, "scope": None}


def outcome_meanings(wording: Wording) -> dict[str, str]:
    return {
        "present": "The conversation shows it.",
        "absent": wording.absent_when or PLAINLY_ABSENT,
        "not_observable": "The conversation ends too soon, or lacks what is needed to tell.",
    }


def wire_ids(questions: Sequence[Question]) -> list[str]:
    """Distinct ids of the few characters that every host takes."""
    ids: list[str] = []
    for position, question in enumerate(questions):
        plain = re.sub(r"\W", "_", str(question.key), flags=re.ASCII)[:80]
        ids.append(f"{plain}_{position}_" if plain in ids else plain)
    return ids


def scale_steps(wording: Wording, most: int) -> dict[int, str]:
    """Evenly spaced levels of a dimension's scale, no more than `most`, each with a description."""
    low, high = wording.scale or (0, 1)
    stride = next(n for n in range(1, high - low + 1) if (high - low) % n == 0 and (high - low) // n < most)
    described = {int(level): text for level, text in wording.levels.items()}
    ends = {low: "Not at all true of the conversation.", high: "Fully true of the conversation."}

    def describe(level: int) -> str:
        near = [one for one in described if abs(one - level) <= stride // 2]
        text = described[min(near, key=lambda one: abs(one - level))] if near else ends.get(level, "")
        return f"{level} on a scale of {low} to {high}. {text}".strip()

    return {level: describe(level) for level in range(low, high + 1, stride)}


def rating_of(levels: Sequence[float], shares: Sequence[float]) -> Rating:
    """The expected level, with System One's confidence: how tightly it gathers round the likeliest.

    Hosts each report their own kind of confidence, so it is always worked out here.
    """
    total, steps = sum(shares), range(len(shares))
    likeliest = max(steps, key=shares.__getitem__)
    spread = sum(shares[step] * abs(step - likeliest) for step in steps) / total
    even_spread = sum(abs(step - (len(shares) - 1) / 2) for step in steps) / len(shares)
    expected = sum(level * share for level, share in zip(levels, shares, strict=True)) / total
    return Rating(expected, max(0.0, 1 - spread / even_spread))
