"""Nothing takes a student's answer for its teacher's."""

import pytest

from tests.support import BORDERLINE, CLEAR, add, chat, define, plant, rows
from tests.teaching import plant_student
from tracejury.domain.promises import Promise
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Failure
from tracejury.domain.traces import Message, Trace
from tracejury.store import calibrations, students
from tracejury.store.calibrations import CalibrationKey
from tracejury.workflows import catalog
from tracejury.workflows.insights import gates, metrics, quality, rates, tiers
from tracejury.workflows.review import labeling, learning, queue
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import fast_planning, planning

FIX = {"id": "fix", "definition": "The user confirms the fix."}
ABSENT = presence_answer(0.02, 0.98, 0)


@pytest.fixture
def student(context):
    """The scorer cleared t0 to t9. Its student flagged t10 to t19, doubts t20, and cleared up to t99."""
    add(context, *(chat(f"t{n}", f"Problem {n}", "Fixed.") for n in range(100)))
    define(context, behaviors=[FIX])
    plant(context, "fix", {f"t{n}": ABSENT for n in range(10)})
    answers = {f"t{n}": CLEAR if n < 20 else ABSENT for n in range(100)}
    return plant_student(context, "fix", answers | {"t20": presence_answer(0.4, 0.5, 0.1)})


def label(context, numbers, verdict):
    for number in numbers:
        labeling.label(context, Subject("d", f"t{number}", "fix"), verdict)
    learning.catch_up(context)


def metric(context):
    return metrics.find(context, "d", "fix")


def test_it_stands_until_the_teacher_answers_and_is_never_queued(context, student):
    assert rates.of(context, metric(context)).counts["present"] == 10
    define(context, behaviors=[FIX | {"queue": {"certainty": 0.8}}])
    assert queue.counts(context, "d").total == 0
    plant(context, "fix", {"t10": Failure("timeout", "Too slow."), "t11": BORDERLINE})
    found = {row["trace_id"]: row["origin"] for row in rows(context, "results")}
    assert [found[name] for name in ("t0", "t10", "t11")] == ["model", "student", "model"]
    assert queue.counts(context, "d").total == 1
    add(context, chat("t12", "Problem 12", "Fixed.", "Thanks."))
    assert students.counts(context.database.connection, student.target) == {student.id: 88}


def test_its_mistakes_are_not_the_scorers(context, student):
    label(context, range(30, 45), "present")
    found, saved = metric(context), metric(context).questions[0]
    assert rates.of(context, found).track_record.state == "untested"
    assert learning.status(context, saved, found.scorer.id).labels == 0
    label(context, [0], "absent")
    seen = quality.labelled(context, found, saved)
    assert "A student gave 15 of those answers" in str(seen)
    assert len(quality.rivals(context, seen, saved)[0].cases) == 1
    by_tier = [(tier.origin, tier.results, tier.agreement) for tier in tiers.of(context, found, saved)]
    assert by_tier == [("student", 90, 0), ("model", 10, 1)]


def test_it_clears_nothing_once_its_teacher_may_not(context, student):
    label(context, range(3), "present")
    key = CalibrationKey(student.version_id, student.scorer_id)
    assert calibrations.track_record(context.database.connection, key).misses_most
    counts = rates.of(context, metric(context)).counts
    assert (counts["absent"], counts["present"]) == (0, 10)
    planned = fast_planning.plan(context, planning.plan(context, "d"), Promise())
    assert (planned.fast.taught, planned.fast.in_full) == ((), ("Fix",))


def test_a_gate_allows_for_its_mistakes(context, student):
    def worst(kind, where=""):
        terms = gates.Terms(accept_unchecked=True, where=where)
        return gates.check(context, "d", [gates.Gate(kind, "fix", 0.1)], terms)[0].worst

    assert (worst("max_rate"), worst("min_rate")) == pytest.approx((0.1 / 0.9, 0.1 * 0.9))
    assert (worst("max_rate", "id=t0,t50"), worst("min_rate", "id=t0,t10")) == (0.5, 0)
    plant_student(context, "fix", {"t50": ABSENT}, where="id=t50")
    assert (worst("max_rate"), worst("min_rate")) == pytest.approx((0.9, 0))


def test_a_teacher_keeps_what_it_might_decline(context):
    define(context, behaviors=[FIX, {"id": "policy", "definition": "The agent breaks the refund policy."}])
    add(context, *(chat(f"t{n}", f"Problem {n}") for n in range(101)))
    planned = fast_planning.plan(context, planning.plan(context, "d", ["fix", "policy"], ["rail"]), Promise())
    assert {"Policy", "Reliability"} <= set(planned.fast.in_full) and "Fix" not in planned.fast.in_full

    question = catalog.load(context).question(QuestionKey("fix")).question
    said = [
        "Thanks, that is the fix.",
        "Danke, jetzt funktioniert es wieder.",
        "Kiitos, nyt se toimii taas hyvin.",
    ]
    traces = [Trace("", (Message("user", text),)) for text in said]
    assert [planned.scorer.scorer.surely_reads(trace, question) for trace in traces] == [True, True, False]
