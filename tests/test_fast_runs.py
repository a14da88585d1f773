"""Fast runs, with the loopback judge as the teacher."""

import shutil
import threading
import zlib
from collections import Counter
from functools import partial

import pytest

from tests.services import Services
from tests.support import KEY, add, define, rows, run
from tests.teaching import REFUND, TONE, TOPIC, teacher, tickets, verdict
from tracejury import TraceJuryError, Workspace
from tracejury.domain.promises import Promise
from tracejury.domain.users import User
from tracejury.stats import teaching
from tracejury.workflows.insights import metrics, rates
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.scoring import executor, fast_planning, live_students, planning, runs, watching, ways

TRACES = 500
MODEST = Promise(0.7, 0.8)
FAST = ("score", "--dataset", "d", "--scorer", "s", "--fast", "--target", "70%", "--confidence", "0.8")


@pytest.fixture(scope="module")
def judge():
    with Services() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEST_KEY", KEY)
        yield running


@pytest.fixture(scope="module")
def workspaces(judge, new_workspace, tmp_path_factory):
    """Before and after a fast run, with its outcome and the number of its calls."""
    before, after = (tmp_path_factory.mktemp("fast") / "workspace" for _ in range(2))
    context = open_workspace(shutil.copytree(new_workspace, before), User("lead"))
    add(context, *tickets(TRACES))
    profile = {
        "name": "s",
        "kind": "chat",
        "model": "judge",
        "base_url": judge.url,
        "api_key_env": "TEST_KEY",
    }
    define(
        context, behaviors=[REFUND], choices=[TOPIC], rubrics=[TONE], scorers=[profile | {"input_price": 1}]
    )
    with context.database.write() as db:
        db.execute("UPDATE traces SET shuffle = id * 211 % 503")  # The same draws in every run.
    context.close()
    judge.intercept = teacher
    with Workspace(shutil.copytree(before, after)) as workspace:
        outcome = workspace.score("d", scorer="s", fast=True, target=0.7, confidence=0.8, accept_cost=True)
    return before, after, outcome, len(judge.seen)


def opened(source, folder, judge):
    judge.seen.clear()
    judge.intercept = teacher
    return open_workspace(shutil.copytree(source, folder), User("lead"))


@pytest.fixture
def unscored(workspaces, folder, judge):
    context = opened(workspaces[0], folder, judge)
    yield context
    context.close()


@pytest.fixture
def taught(workspaces, folder, judge):
    context = opened(workspaces[1], folder, judge)
    yield context
    context.close()


def start(context, promise=MODEST, *, finish=False, budget=None, **options):
    full = planning.plan(context, "d", ["refund"], scorer="s", **options)
    planned = fast_planning.plan(context, full, promise, finish=finish)
    return runs.start(context, planned, accept_cost=True, budget=budget)


def column(context):
    return {
        row["trace_id"]: row for row in rows(context, "results", scorer="s") if row["behavior"] == "refund"
    }


def origins(context):
    return Counter(row["origin"] for row in column(context).values())


def rate(context, where=""):
    return rates.of(context, metrics.find(context, "d", "refund", "s").among(where))


def test_students_answer_every_type_of_question_as_their_teacher_would(taught, workspaces):
    *_, outcome, calls = workspaces
    assert (outcome["state"], outcome["scored"], outcome["remaining"]) == ("done", 3 * TRACES, 0)
    assert {entry["question"]: entry["kept"] for entry in outcome["students"]} == dict.fromkeys(
        ["refund", "topic", "tone/polite"], True
    )
    assert calls < 0.8 * TRACES and outcome["by_students"] >= 3 * (TRACES - calls)
    texts = {ticket["id"]: str(ticket) for ticket in tickets(TRACES)}
    options = {"refund": ["present"], "topic": ["parcel"], "polite": ["1", "5"]}
    exported = rows(taught, "results", scorer="s")
    copied = [row for row in exported if row["origin"] == "student"]
    assert len(copied) == outcome["by_students"]
    for row in copied:
        question = row["behavior"] or row["choice"] or row["dimension"]
        assert row["verdict"] == verdict(options[question], texts[row["trace_id"]])
    pointed = [passage for row in copied if row["verdict"] == "present" for passage in row["evidence"]]
    assert {(passage["message"], passage["found"]) for passage in pointed} == {(2, True)}
    graded = rates.of(taught, metrics.find(taught, "d", "tone/", "s"))
    assert graded.counts["not_passed"] == sum("Whatever" in text for text in texts.values())


def test_the_same_command_asks_nothing_more_and_says_what_was_shown(taught, judge, cli):
    again = cli(*FAST)
    assert (again["scored"], judge.seen) == (0, [])
    assert "at least 70% against the teacher, with 80% confidence" in again["students"][0]["sentence"]
    assert again["students"][0]["sentence"] in " ".join(rate(taught).notes)
    assert "may not hold for a part" in " ".join(rate(taught, "half=1").notes)
    stricter = cli(*FAST[:6], "--estimate")
    assert 0 < stricter["by_teacher"] <= stricter["pairs"]


def test_a_full_run_replaces_the_students_results(taught, judge):
    copied = origins(taught)["student"]
    assert planning.plan(taught, "d", ["refund"], scorer="s").pairs == copied
    some = [name for name, row in column(taught).items() if row["origin"] == "student"][:3]
    finished = run(taught, singles=["refund"], where=f"id={','.join(some)}")
    assert (finished.answered, origins(taught)["student"]) == (3, copied - 3)
    assert column(taught)[some[0]]["reason"] and rate(taught).accounting.students[0].results == copied - 3
    assert rate(taught).has_rate and rate(taught).accounting.students[0].is_kept


def test_a_run_that_stops_at_its_budget_gives_no_rate_and_goes_on_with_no_call_twice(unscored, judge):
    stopped = executor.finish(unscored, start(unscored, Promise(), budget=0.014))
    assert stopped.out_of_budget and stopped.spent <= 0.014 and len(judge.seen) > 100
    assert not rate(unscored).has_rate and "a fast run picked" in rate(unscored).basis_in_words
    assert not rate(unscored, "half=1").has_rate
    runs.cancel(unscored, stopped.id)
    assert not rate(unscored).has_rate

    assert executor.finish(unscored, start(unscored)).state == "done"
    assert rate(unscored).has_rate and rate(unscored).answered == TRACES
    assert len({str(seen.body) for seen in judge.seen}) == len(judge.seen) == origins(unscored)["judge"]


def test_a_filtered_run_is_paused_and_taken_up_by_another_process(unscored, judge):
    reached, gate = threading.Event(), threading.Event()

    def slow(seen):
        if len(judge.seen) > 110:
            reached.set()
            gate.wait(60)
        return teacher(seen)

    judge.intercept = slow
    begun = start(unscored, where="half=1")
    with executor.Executor(unscored):
        assert reached.wait(60)
        runs.pause(unscored, begun.id)
        gate.set()
    finished = executor.finish(unscored, start(unscored, where="half=1"))
    assert (finished.id, finished.state) == (begun.id, "done")
    assert {int(name[1:]) % 2 for name in column(unscored)} == {1} and len(column(unscored)) == TRACES / 2
    assert not rate(unscored).has_rate and rate(unscored, "half=1").has_rate
    assert "may not hold" not in rate(unscored, "half=1").students_in_words != ""


def test_a_promise_that_is_not_shown_is_not_claimed_and_can_be_finished(unscored, judge, cli, monkeypatch):
    def at_random(options, text):
        return "present" if zlib.crc32(text.encode()) % 2 else "absent"

    judge.intercept = partial(teacher, decide=at_random)
    monkeypatch.setitem(teaching.Plan.__init__.__kwdefaults__, "most_calls", 120)
    command = (*FAST[:6], "--behavior", "refund", "--where", "half=1", "--yes")
    outcome = cli(*command)
    (entry,) = outcome["students"]
    assert not entry["kept"] and "was not shown" in entry["sentence"] and outcome["finishing"]["cost"] > 0
    assert entry["sentence"] in rate(unscored, "half=1").students_in_words
    assert cli(*command)["scored"] == 0

    (finished,) = cli(*command, "--finish")["students"]
    assert finished["kept"] and finished["asked"] == len(judge.seen) > entry["asked"]
    assert all(share.is_kept for share in rate(unscored, "half=1").accounting.students)


def test_a_fast_run_starts_over_http(unscored, http):
    asked = {"dataset": "d", "behaviors": ["refund"], "scorer": "s", "fast": True, "target": 0.8}
    started = http.post("/api/v1/runs", json=asked | {"accept_cost": True}).json()
    assert (started["state"], started["by_students"]) == ("active", 0)
    assert runs.get(unscored, started["id"]).promise == Promise(0.8)


def test_an_edit_retires_the_student(taught):
    define(taught, behaviors=[REFUND | {"guidance": "A chargeback counts."}])
    (share,) = rate(taught).accounting.students
    assert not share.is_kept and "No promise covers them" in share.sentence
    watching.set_watch(taught, "d", 1, ["refund"], "s", budget=1)
    assert Counter(row["origin"] for row in arrive(taught, 10, 1000)) == {"judge": 10}


def arrive(context, count, first, **options):
    """New traces, scored by the dataset's watch. Returns their results."""
    new = list(tickets(count, first, **options))
    add(context, *new)
    with context.database.write() as db:
        db.execute("UPDATE traces SET shuffle = id WHERE id > ?", (TRACES,))
    watching.score_new(context)
    (started,) = runs.active(context)
    assert executor.finish(context, started).state == "done"
    found = column(context)
    return [found[ticket["id"]] for ticket in new]


def test_live_traces_use_the_student_which_is_taught_again_after_a_drift(taught, monkeypatch):
    monkeypatch.setattr(live_students, "CHECK_ONE_IN", 4)
    monkeypatch.setattr(live_students, "LESSONS_AFTER_DRIFT", 30)
    watching.set_watch(taught, "d", 1, ["refund"], "s", budget=1)
    assert Counter(row["origin"] for row in arrive(taught, 40, 1000)) == {"student": 30, "judge": 10}
    (share,) = rate(taught).accounting.students
    assert (share.unchecked, share.is_kept) == (30, False)

    drifted = partial(arrive, taught, asking="check, or a chargeback,", share=0.7)
    assert any(row["verdict"] == "absent" for row in drifted(80, 2000, share=1))
    assert {row["origin"] for row in drifted(30, 3000)} == {"judge"}
    copied = [row for row in drifted(20, 4000, share=1) if row["origin"] == "student"]
    assert copied and {row["verdict"] for row in copied} == {"present"}
    assert "taught again once" in rate(taught).students_in_words


def test_the_page_suggests_a_way_by_time_and_cost(unscored, monkeypatch):
    def offered():
        return ways.offered(unscored, planning.plan(unscored, "d", ["refund"], scorer="s"), Promise())

    assert offered() is None
    monkeypatch.setattr(fast_planning, "WORTH_IT_FROM", TRACES)
    monkeypatch.setattr(fast_planning, "usual_calls", lambda traces: 200)
    plans, suggested = offered()
    assert suggested == "fast" and plans["fast"].cost == pytest.approx(0.4 * plans["full"].cost)
    monkeypatch.setattr(ways, "_LONGEST_FAST_SECONDS", 1)
    assert offered().suggested == "sample"
    monkeypatch.setattr(ways, "SAMPLE_SECONDS", 10**6)
    assert offered().suggested == "full"


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ({"fast": True}, "This run is paid"),
        ({"fast": True, "sample": 5}, "Leave out --sample"),
        ({"fast": True, "scorer": "local", "escalate": "s"}, "cannot escalate"),
        ({"fast": True, "target": 1}, "at least 0.5 and under 1"),
        ({"finish": True}, "Add --fast"),
    ],
)
def test_what_a_fast_run_refuses(unscored, folder, options, refusal):
    with Workspace(folder) as workspace, pytest.raises(TraceJuryError, match=refusal):
        workspace.score("d", **{"scorer": "s"} | options)
