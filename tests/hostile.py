"""A workspace in which every field that a user or a service can fill holds hostile text."""

import json
from dataclasses import replace

from tests.services import ROUTES
from tests.support import BORDERLINE, CLEAR, UNOBSERVED, chat, define, jsonl, plant, plant_topics, source
from tests.teaching import plant_student
from tests.test_api import model_call, otlp
from tracejury.domain import filters
from tracejury.domain.question_types.choice import choice_answer
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.question_types.scale import rating
from tracejury.domain.questions import QuestionKey, Ref
from tracejury.domain.results import Declined, Evidence, Failure, Result
from tracejury.workflows.exploring import topic_editing, views
from tracejury.workflows.imports import importing, receiving
from tracejury.workflows.insights import metrics
from tracejury.workflows.pairing import preferring
from tracejury.workflows.pairing.cases import Pairing
from tracejury.workflows.reports import pins, summary
from tracejury.workflows.review import auditing, labeling, queue, team
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import executor, planning, runs
from tracejury.workflows.workbench import drafts

# Stands just before the markup, so that a test can find each place where that is shown.
FLAG = "§"
# NUL, a terminal's colour, title, link and screen wipe, and right-to-left text that is never closed.
CONTROLS = "\0\x1b[31m\x1b]0;t\x07\x1b]8;;file:\x1b\\\x9b2J\b\r\u2067\u202e"
# Ids allow little, but Markdown would still make italics of one, and a link of the other.
BEHAVIOR, RUBRIC, SCORER, DIMENSIONS = "_b_", "_r_", "_s_", ("www.a.invalid", "__b__", "c")
CHOICE, OPTIONS = "_c_", ("a<B>![](/leak)", "b**b**$m$:red[r]")
TRACES = 8
_FORMATTING = '<B>_a_ **b** $m$ :red[r] :material/home: :x: %{x} &lt; "OR*'


class Hostile:
    """Its images and links point at `port` on loopback, where the test listens."""

    def __init__(self, port):
        here = f"//127.0.0.1:{port}"
        self.markup = f"{FLAG}![]({here}) <img src={here}> {_FORMATTING}"

    def name(self, tag):
        """Short and printable, as names of datasets and people must be. It starts as a formula does."""
        return f"={tag}{self.markup}"

    def title(self, tag):
        return f"@{tag}{self.markup}\x1b[31m\u202e"

    def prose(self, tag):
        return f"={tag}{self.markup}\n\n    [link](/leak) {{{{7*7}}}} </script>{'W' * 150}\n# {CONTROLS}."

    def trace_id(self, number):
        return f"+{number}{self.markup}"

    @property
    def filter(self):
        """Every trace meets it."""
        return str(filters.equals("id", self.name("w"), as_text=True)._replace(is_negated=True))

    @property
    def where(self):
        return filters.joined(filters.equals(self.title("k"), self.title(0)), FLAG)

    @property
    def dataset(self):
        return self.name("d")


def fill(context, services, text):
    """Traces, definitions, results, a paused run, labels, a dispute, an audit, a draft and live spans."""
    _define(context, services, text)
    _import(context, text)
    _score(context, services, text)
    _label(context, text)
    _find_topics(context, text)
    picker = context.acting_as(text.name("A"))
    offer = preferring.next_pair(picker, Pairing(text.dataset, text.name("e"), text.title("k")))
    preferring.pick(picker, offer.id, "tie", note=text.prose("why"))
    saved = drafts.get(context, Ref("rubric", RUBRIC)).definition
    reworded = saved.with_part(DIMENSIONS[0], description=text.prose("reworded"))
    drafts.keep(context.acting_as(text.name("B")), reworded)


def _find_topics(context, text):
    """A name that is found is a part of a text, so each is given one with the markup."""
    for options in ({}, {"of": "notes"}, {"where": text.where}):
        found = plant_topics(context, text.dataset, **options)
        for topic in topic_editing.to_be_named(found):
            found = topic_editing.rename(found, topic, f"{text.name(topic.id)[:99]}…")


def _define(context, services, text):
    asked = {"guidance": text.prose("guidance")}
    behavior = {
        "id": BEHAVIOR,
        "name": text.title("b"),
        "definition": text.prose("definition"),
        "scope": "final_reply",
        "absent_when": text.prose("absent"),
        "examples": [{"label": "present", "text": text.prose("example")}],
    }
    rule = {"id": "rule", "name": text.title("e"), "definition": text.prose("rule")}
    parts = [
        {
            "tool_failed": "*",
            "without_earlier": {"tool_called": text.name("w"), "arguments": {"a": text.name("a")}},
        },
        {"calls_match": text.title("k"), "argument_modes": {text.name("t"): [text.name("a")]}},
    ]
    dimension = {
        "description": text.prose("description"),
        "levels": {1: text.prose("level")},
        "problems": [text.title("problem")],
        "threshold": 2,
    }
    rubric = {
        "id": RUBRIC,
        "name": text.title("r"),
        "description": text.prose("purpose"),
        "bands": [{"name": text.title("n"), "min": 1}],
        "policy": {"fallback": text.title("fallback")},
        "dimensions": [
            {"id": one, "name": text.title(n)} | dimension | asked for n, one in enumerate(DIMENSIONS)
        ],
    }
    options = [
        {"id": name, "description": text.prose("option"), "examples": [text.prose("x")]} for name in OPTIONS
    ]
    service = {"base_url": services.url, "model": text.title("m"), "input_price": 0}
    define(
        context,
        behaviors=[behavior | asked, rule | {"rule": {"any": [{"tool_called": text.name("t")}, *parts]}}],
        choices=[
            asked
            | {"id": CHOICE, "name": text.title("c"), "question": text.prose("question"), "options": options}
        ],
        rubrics=[rubric],
        scorers=[
            service | {"name": SCORER, "kind": "systemone"},
            service | {"name": "rail", "kind": "rail", "mode": "deep", "model": ""},
        ],
    )


def _import(context, text):
    call = {"id": text.name("c"), "name": text.name("t"), "arguments": text.prose("arguments")}
    later = [
        {"role": "assistant", "tool_calls": [call], "reasoning": text.prose("reasoning")},
        {"role": "tool", "tool_call_id": call["id"], "name": call["name"], "content": text.prose("result")},
        {"role": "assistant", "name": text.title("speaker"), "content": text.prose("reply")},
    ]
    records = []
    for n in range(TRACES):
        metadata = {text.title("k"): text.title(n % 2), "day": f"2026-03-{2 + 3 * n:02}"}
        metadata |= {text.title("m"): n * n} if n else {}
        record = chat(text.trace_id(n), text.prose(f"user{n}"), metadata=metadata)
        records.append(record | {"messages": record["messages"] + later})
    summary = importing.import_traces(context, text.dataset, [source(jsonl(*records), text.title("file"))])
    assert (summary.accepted, summary.rejected) == (TRACES, [])

    # Enough for Explain to find something.
    telling = (
        {
            "reward": text.title(n % 2),
            text.title("k"): text.title(n % 2 or n < 3),
            text.title("w"): n % 6 == 1,
            text.title("m"): n % 5,
        }
        for n in range(30)
    )
    records = [records[0] | {"id": text.trace_id(n), "metadata": fields} for n, fields in enumerate(telling)]
    importing.import_traces(context, text.name("e"), [source(jsonl(*records))])

    shown = {
        "where": str(filters.equals(text.title("k"), text.title(0))),
        "columns": filters.as_list([text.title("k")]),
    }
    views.save(context, text.dataset, text.name("v"), shown)

    attributes = model_call(text.prose("span"), text.prose("span"), **{text.title("a"): text.prose("value")})
    for spans in (otlp(1, 1, 0, attributes), otlp(2, 1, 0, {text.title("a"): text.prose("value")})):
        body = receiving.Body(json.dumps(spans).encode(), "traces", False)
        receiving.receive(context, body, text.name("l"))
    receiving.join_due(replace(context, clock=lambda: context.clock() + 60))


def _score(context, services, text):
    def results(*values):
        found = (text.prose("finding"),)
        return {
            text.trace_id(n): Result(value, text.title("m"), found, evidence=(Evidence(0, (0, 4)),))
            for n, value in enumerate(values)
        }

    absent, failure = presence_answer(0.001, 0.999, 0), Failure("server_error", text.prose("failure"))
    answers = results(CLEAR, CLEAR, absent, absent, BORDERLINE, UNOBSERVED, UNOBSERVED, failure)
    plant(context, BEHAVIOR, answers, text.dataset)
    unsure = choice_answer({OPTIONS[0]: 0.5, OPTIONS[1]: 0.3, "none": 0.2})
    plant(
        context, CHOICE, results(unsure, unsure, Declined("language", text.prose("declined"))), text.dataset
    )
    for n, one in enumerate(DIMENSIONS):
        plant(context, f"{RUBRIC}/{one}", results(rating(1 + n, 0.9), rating(4, 0.2), failure), text.dataset)

    plant_student(context, CHOICE, {text.trace_id(3): unsure}, text.dataset, text.filter, OPTIONS[0])

    def answer(seen):
        if "user7" in json.dumps(seen.body):
            return 400, {"error": {"message": text.prose("error") + "\ud800"}}
        reply = ROUTES[seen.path](seen.body) | {"model": text.title("m") + "\ud800"}
        for one in reply.get("result", {}).get("dimension_scores", {}).values():
            one.update(explanation=text.prose("why") + "\ud800", issues=[text.prose("issue")])
        return 200, reply

    services.intercept = answer
    for scorer, behaviors, rubrics in ((SCORER, [BEHAVIOR, "rule"], [RUBRIC]), ("rail", [], ["rail"])):
        planned = planning.plan(context, text.dataset, behaviors, rubrics, scorer=scorer)
        executor.finish(context, runs.start(context, planned, accept_cost=True))
    planned = planning.plan(context, text.dataset, [BEHAVIOR], [], scorer=SCORER, where=text.filter)
    with context.database.write():  # At once, so that a server does not take it up.
        runs.pause(context, runs.start(context, planned, accept_cost=True).id)


def _label(context, text):
    team.set_policy(context, text.dataset, reviews=2)
    auditing.start(context, metrics.find(context, text.dataset, BEHAVIOR), TRACES, seed=1)
    first, second = (context.acting_as(text.name(tag)) for tag in "AB")

    def label(reviewer, number, verdict, question=BEHAVIOR, **options):
        subject = Subject(text.dataset, text.trace_id(number), question)
        labeling.label(reviewer, subject, verdict, note=text.prose("note"), **options)

    queue.claim(first, text.dataset, QuestionKey(BEHAVIOR), count=TRACES)
    for number, verdict in enumerate(["present", "present", "absent", "present", "absent"]):
        label(first, number, verdict)
    for author, message in ((context, None), (first, 1)):
        pins.write(author, text.dataset, text.trace_id(0), text.prose("remark"), message=message)
        summary.save(author, text.dataset, text.prose(f"summary {message}"), overwrite=True)
    label(second, 0, "absent")
    label(second, 1, "present")
    label(first, 5, "excluded", kind="exclusion")
    for number in range(4):
        label(first, number, "3", f"{RUBRIC}/{DIMENSIONS[0]}")
