"""A filter narrows runs, the queue, audits and rates, and none of them passes a part off as the whole."""

from dataclasses import replace

import pytest

from tests.support import BORDERLINE, add, chat, define, plant, rows, run
from tracejury import TraceJuryError, Workspace
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.questions import QuestionKey
from tracejury.domain.users import User
from tracejury.insights import Insights
from tracejury.templating import render
from tracejury.workflows.datasets import browsing
from tracejury.workflows.exploring import parts
from tracejury.workflows.insights import metrics, narrowing, overview, rates
from tracejury.workflows.review import auditing, labeling, queue
from tracejury.workflows.scoring import executor, planning, runs, watching

D, PROD = ("--dataset", "d"), ("--where", "env=prod")
YES, NO = presence_answer(0.99, 0.01, 0), presence_answer(0.01, 0.99, 0)
IN_PROD = {f"t{number}" for number in range(10)}


def traces(numbers, **metadata):
    """The first ten are in prod, where eight fail. Of the others, one in ten does."""
    return [
        chat(
            f"t{number}",
            f"Order {number}",
            "It is late." if number < 8 or number % 10 == 5 else "It is here.",
            metadata={"env": "prod" if number < 10 else "dev", "plan": "ab"[number % 2]} | metadata,
        )
        for number in numbers
    ]


@pytest.fixture(autouse=True)
def filled(context):
    add(context, *traces(range(40)))
    late = {"id": "late", "definition": "It is late.", "rule": {"text_matches": "late"}}
    define(context, behaviors=[late, {"id": "b", "definition": "It is rude."}])


def scored(context):
    return {row["trace_id"] for row in rows(context, "results")}


def entry(cli, name, *options):
    return next(found for found in cli("report", *D, *options)["behaviors"] if found["id"] == name)


def label_the_audit(context):
    """Present in prod, and absent elsewhere."""
    drawn = set()
    while claims := queue.claim(context, "d", audit="b", count=50):
        for claim in claims:
            drawn.add(name := claim.subject.trace_id)
            labeling.label(context, claim.subject, "present" if name in IN_PROD else "absent")
    return drawn


def test_a_filtered_run_gives_a_rate_of_its_traces_and_none_of_the_dataset(context, cli):
    score = ("score", *D, "--behavior", "late")
    assert cli(*score, *PROD, "--estimate")["traces"] == 10
    assert cli(*score, *PROD, "--sample", 4) == {"state": "done", "scored": 4, "failed": 0, "remaining": 6}
    assert entry(cli, "late", *PROD)["present"]["estimate"] is not None  # A sample of prod is one.
    assert (cli(*score, *PROD)["remaining"], scored(context)) == (0, IN_PROD)

    whole, prod = entry(cli, "late"), entry(cli, "late", *PROD)
    assert (whole["selective"], whole["present"]["estimate"]) == (True, None)
    assert (prod["selective"], prod["present"]["estimate"], prod["traces"]) == (False, 0.8, 10)
    by_env, by_plan = (
        cli("compare", *D, "--behavior", "late", "--by", by)["sides"] for by in ("env", "plan")
    )
    assert {side["name"]: side["present"]["estimate"] for side in by_env} == {"dev": None, "prod": 0.8}
    assert [side["present"]["estimate"] for side in by_plan] == [None, None]
    assert cli("check", *D, "--min-rate", "late", "50%", status=1)["checks"][0]["estimate"] is None
    assert cli("check", *D, *PROD, "--min-rate", "late", "50%")["passed"]
    assert "a filter chose" in render("question_cards", overview.summarise(context, "d"), "behavior")
    assert "80.0%" not in Insights(context).report_html("d")

    metric = metrics.find(context, "d", "late")
    for where, is_selective in (("plan=a", True), ("env=prod plan=a", False)):
        assert (
            narrowing.is_selective(context, metric, parts.find(context, "d", where).revision_ids)
            == is_selective
        )

    cli(*score, "--sample", 20)
    assert entry(cli, "late")["selective"]
    cli(*score)
    add(context, *traces([40]))
    assert entry(cli, "late")["present"]["estimate"] == 11 / 40


def test_two_filtered_runs_that_cover_the_dataset_give_its_rate(context, cli):
    with Workspace() as workspace:
        for where in ("env=prod", "-env=prod"):
            workspace.score("d", behaviors=["late"], where=where)
    add(context, *traces([40]))
    assert entry(cli, "late")["present"]["estimate"] == 11 / 40


def test_a_run_keeps_the_traces_that_it_began_with(context, hosted, http):
    hosted("systemone")
    plant(context, "late", dict.fromkeys(IN_PROD, YES))
    where = "behavior.b=unscored behavior.late=present"
    asked = {"dataset": "d", "behaviors": ["b"], "scorer": "s", "where": where, "accept_cost": True}
    first, again = (http.post("/api/v1/runs", json=asked).json() for _ in range(2))
    assert (first["id"], first["where"], first["pairs"]) == (again["id"], where, 10)
    runs.pause(context, first["id"])
    plant(context, "late", {"t20": YES})
    other = runs.start(context, planning.plan(context, "d", ["b"], scorer="s"), accept_cost=True)
    assert other.id != first["id"]
    runs.cancel(context, other.id)
    runs.resume(context, first["id"])
    assert executor.finish(context, runs.get(context, first["id"])).answered == 10
    assert {row["trace_id"] for row in rows(context, "results") if row["scorer"] == "s"} == IN_PROD


def test_a_judge_is_sent_only_the_filters_traces(context, hosted, services):
    hosted("chat", input_price=1)
    plant(context, "b", {f"t{number}": BORDERLINE for number in range(40)})
    assert planning.plan(context, "d", ["b"], escalate="s", where="env=prod").escalated == 10
    assert run(context, "local", singles=["b"], escalate="s", where="env=prod").escalated == 10
    assert {row["trace_id"] for row in rows(context, "results") if row["origin"] == "judge"} == IN_PROD
    metric = metrics.find(context, "d", "b")
    assert rates.of(context, metric.among("plan=a")).judged == {"s": 5}


def test_a_list_is_scored_as_it_is_shown(context):
    plant(context, "b", {"t3": YES, "t30": YES, "t4": NO})
    part = browsing.as_part(context, browsing.Filter("d", question=QuestionKey("b"), show="present"))
    executor.finish(context, runs.start(context, planning.plan(context, "d", ["late"], where=part)))
    assert {row["trace_id"] for row in rows(context, "results") if row["behavior"] == "late"} == {"t3", "t30"}


def test_a_watch_scores_the_new_traces_that_meet_its_filter(context, cli):
    assert cli("watch", *D, "--share", 1, "--behavior", "late", *PROD)["where"] == "env=prod"
    for number in (50, 60):
        add(context, *traces([number], env="prod"), *traces([number + 1]))
        watching.score_new(context)
        executor.finish(context, *runs.active(context))
    assert (scored(context), entry(cli, "late")["selective"]) == ({"t50", "t60"}, True)


def test_the_queue_counts_and_hands_out_only_a_filters_items(context, cli, http):
    plant(context, "b", {f"t{number}": BORDERLINE for number in range(5, 40)})
    assert cli("queue", "send", *D, "--behavior", "b", "--where", "env=prod plan=a") == {"sent": 5}
    assert http.get("/api/v1/queue", params={"dataset": "d", "where": "env=prod"}).json()["waiting"] == 8
    cli("queue", "claim", *D, "--where", "env=dev")
    claimed = {row["trace_id"] for row in cli("queue", "claim", *D, *PROD, "--count", 50)}
    assert claimed == IN_PROD - {"t1", "t3"}
    status = cli("queue", "status", *D, *PROD)
    assert (status["held"], status["total"], len(status["holders"])) == (8, 8, 8)
    desk = {"dataset": "d", "reviewer": status["holders"][0]["reviewer"], "where": "env=prod", "want": 20}
    reply = http.post("/api/desk/items", json=desk).json()
    assert {item["subject"]["trace_id"] for item in reply["items"]} == claimed
    assert reply["progress"] == {"labelled": 0, "left": 8}

    cli("queue", "set", *D, "--budget", 6)  # Four doubts are held already.
    assert len(cli("queue", "claim", *D, "--where", "env=dev", "--count", 50)) == 2
    assert "order drawn" in cli("queue", "claim", *D, *PROD, "--kind", "audit", status=2)["error"]


def test_a_filter_tells_a_reviewer_no_answer_and_is_noted_for_an_admin(context):
    plant(context, "b", {"t0": YES, "t1": NO, "t20": YES})
    queue.send_named(context, browsing.Filter("d", where="env=prod"), "b")
    reviewer = replace(context, user=User("ann", "reviewer"))
    for where in ("behavior.b=present", "-behavior.b=present", "score.b>0.5"):
        part = parts.find(reviewer, "d", where)
        assert (queue.claim(reviewer, "d", part=part), queue.counts(reviewer, "d", part=part).total) == (
            [],
            0,
        )
        assert "hidden from you" in queue.why_nothing(reviewer, "d", part=part).message
    metric = metrics.find(reviewer, "d", "b")
    with pytest.raises(TraceJuryError, match="still open to you"):
        rates.of(reviewer, metric.among("id=t0"))
    assert rates.of(reviewer, metric.among("env=dev")).answered == 1

    (told,) = queue.claim(context, "d", part=parts.find(context, "d", "behavior.b=present"))
    (blind,) = queue.claim(context, "d", part=parts.find(context, "d", "id=t1"))
    for claim in (told, blind):
        labeling.label(context, claim.subject, "present")
    assert {row["trace_id"]: row["blind"] for row in rows(context, "labels")} == {"t0": False, "t1": True}


def test_an_audit_of_a_part_is_no_audit_of_the_whole(context, cli):
    plant(context, "b", {f"t{number}": NO for number in range(40)})
    asked = (*D, "--behavior", "b")
    assert cli("audit", "start", *asked, *PROD, "--size", 6)["audit"]["where"] == "env=prod"
    assert len(label_the_audit(context) & IN_PROD) == 6
    prod, whole = entry(cli, "b", *PROD), entry(cli, "b")
    assert (prod["basis"], prod["labels"], prod["present"]["estimate"]) == ("audit", 6, 1)
    assert (whole["basis"], whole["audit"], whole["unchecked"]) == ("scorer", None, True)
    assert entry(cli, "b", "--where", "plan=a env=prod")["basis"] == "audit"
    assert entry(cli, "b", "--where", "plan=a")["basis"] == "scorer"
    assert cli("check", *D, *PROD, "--min-rate", "b", "50%")["passed"]
    assert "“env=prod” only" in cli("check", *D, "--min-rate", "b", "10%", status=2)["error"]
    assert cli("quality", *asked)["where"] == "env=prod"
    assert {row["where"] for row in rows(context, "audits")} == {"env=prod"}
    assert "one at a time" in cli("audit", "start", *asked, status=2)["error"]

    # A new trace, an old one that has moved in, and one that has been revised where it was.
    add(context, *traces([50, 20, 0], env="prod", again=1), *traces([51]))
    assert entry(cli, "b", *PROD)["audit"].items() >= {"imported_since": 2, "revised_since": 1}.items()
    extended = cli("audit", "extend", *asked)
    assert (extended["traces"], extended["audit"]["imported_since"], extended["audit"]["size"]) == (12, 0, 12)
    assert label_the_audit(context) - IN_PROD == {"t50", "t20"}
    assert entry(cli, "b", *PROD)["present"]["estimate"] == pytest.approx(10 / 12)


def test_an_audit_of_the_whole_gives_a_parts_range_but_not_by_its_own_labels(context, cli):
    metric = metrics.find(context, "d", "b")
    with pytest.raises(TraceJuryError, match="would change"):
        auditing.start(context, metric.among("-has:label"))
    auditing.start(context, metric, 20, seed=1)
    drawn = label_the_audit(context)
    prod = entry(cli, "b", *PROD)
    assert (prod["basis"], prod["labels"], prod["present"]["high"]) == ("audit", len(drawn & IN_PROD), 1)
    assert entry(cli, "b", "--where", "label.b=absent,unlabelled")["basis"] == "scorer"
    rest, inside = cli("compare", *D, "--behavior", "b", *PROD)["sides"]
    assert (rest["name"], rest["traces"], inside["difference"]["present"]["estimate"]) == (
        "(the rest)",
        30,
        1,
    )


def test_a_filter_narrows_both_datasets_and_refuses_what_it_cannot_compare(context, cli, http):
    add(context, *traces(range(5, 30)), dataset="old")
    compare = ("compare", *D, "--behavior", "late")
    found = cli(*compare, "--baseline", "old", *PROD, "--score")
    assert [(side["traces"], side["present"]["estimate"]) for side in found["sides"]] == [(5, 0.6), (10, 0.8)]
    assert ("env=prod" in found["conclusion"], scored(context)) == (True, IN_PROD)
    asked = {"dataset": "d", "name": "late", "baseline": "old", "where": "env=prod"}
    assert http.get("/api/v1/comparison", params=asked).json() == found
    assert "no rest" in cli(*compare, "--where", "has:env", status=2)["error"]
    assert "No trace" in cli("check", *D, "--where", "env=qa", "--max-rate", "late", 0, status=2)["error"]
    assert "Did you mean env" in cli("report", *D, "--where", "evn=prod", status=2)["error"]
    page = Insights(context).report_html("d", where="plan=b env=prod")
    assert ("5 traces with “plan=b env=prod”" in page, "Order 0" in page, "Order 1" in page) == (
        True,
        False,
        True,
    )
