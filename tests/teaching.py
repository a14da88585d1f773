"""Traces whose answers lie in their words, and a loopback judge that reads them, to teach students."""

import json
import random

from tests.services import completion, judgment, questions_in
from tests.support import chat

REFUND = {"id": "refund", "definition": "The user asks for their money back."}
TOPIC = {"id": "topic", "question": "What is the user's message about?", "options": ["parcel", "lamp"]}
TONE = {
    "id": "tone",
    "dimensions": [{"id": "polite", "description": "The reply is polite."}],
}
_THINGS = ("parcel", "lamp")
_FILLERS = ("today", "again", "here", "now", "late", "broken", "blue", "small", "new", "old", "missing")


def tickets(count, first=0, asking="refund", share=0.2):
    """No two are the same. A `share` of them have the word `asking` in their third message."""
    rng = random.Random(first)
    for number in range(first, first + count):
        about = " ".join(rng.sample(_FILLERS, 3))
        wish = asking if rng.random() < share else "check"
        reply = rng.choice(["Gladly.", "Gladly.", "Whatever."])
        yield chat(
            f"t{number}",
            f"The {rng.choice(_THINGS)} number {number} is {about}.",
            "What would you like?",
            f"A {wish} please.",
            reply,
            half=number % 2,
        )


def verdict(options, text):
    if "present" in options:
        return "present" if "refund" in text or "chargeback" in text else "absent"
    if "parcel" in options:
        return "parcel" if "parcel" in text else "lamp"
    return options[0] if "Whatever" in text else options[-1]


def teacher(seen, decide=verdict):
    """An `intercept` for the loopback services."""
    instructions, text = (message["content"] for message in seen.body["messages"][:2])
    conversation = text.rpartition("\n\n")[0]
    answers = {
        name: judgment(options, decide(options, conversation), 0.97)
        for name, options in questions_in(instructions).items()
    }
    return 200, completion(json.dumps(answers))
