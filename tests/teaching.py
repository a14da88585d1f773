"""Traces whose answers lie in their words, and a loopback judge that reads them, to teach students."""

import json
import random

from tests.services import completion, judgment, questions_in
from tests.support import chat
from tracejury.domain.promises import Bound, Guess, Promise, Shown
from tracejury.domain.questions import QuestionKey
from tracejury.store import definitions, runs, students, traces
from tracejury.store.summaries import Target
from tracejury.store.workloads import Workload
from tracejury.workflows import catalog
from tracejury.workflows.scoring.students import as_answer, briefing_of, record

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


def plant_student(context, question, answers, dataset="d", where="", outcome="present", scorer="local"):
    """Store these answers, by trace id, as those of a student that has kept its promise for `outcome`."""
    named, saved = (
        catalog.scorer(context, scorer),
        catalog.load(context).question(QuestionKey.parse(question)),
    )
    shown = Shown("kept", Promise(), len(answers), 0, 0, (Bound(outcome, 0.9, 0.9),))
    with context.database.write() as db:
        scorer_id = definitions.ensure_scorer(db, named.profile, named.scorer.fingerprint)
        target = Target(context.dataset(dataset).id, scorer_id, saved.version.id)
        about = {"pairs": 0, "seconds": 0, "budget": None, "urgent": True, "author": "lead"}
        workload = Workload(*target[:2], (saved.version.id,))
        run_id = runs.start(db, workload, **about, is_anothers=bool, promise=shown.promise)
        runs.set_state(db, run_id, "done")
        students.add(db, target, run_id, where, briefing_of(named, saved.question))
        (stored,) = students.of_run(db, run_id)
        students.update(db, stored.id, shown=shown, is_done=True)
        given = [
            as_answer(
                saved, traces.revisions(db, target.dataset_id, name)[-1].id, stored.id, Guess(answer, 0)
            )
            for name, answer in answers.items()
        ]
        record(context, scorer_id, given)
    return stored
