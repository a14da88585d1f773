"""A judge takes what the local model declined or doubts, in the same column."""

from collections import Counter

import pytest

from tests.services import judged, judgment
from tests.support import BORDERLINE, CLEAR, add, chat, define, plant, rows, run
from tracejury import TraceJuryError, Workspace
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.results import Declined
from tracejury.insights import Insights
from tracejury.workflows.datasets import deleting
from tracejury.workflows.insights import overview, reporting
from tracejury.workflows.review import labeling, learning, queue
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import executor, planning, runs

FIX = {"id": "fix", "definition": "The user confirms the fix."}
ESCALATE = ("score", "--dataset", "d", "--escalate", "s")
HARD = {f"t{n}" for n in range(10)}


@pytest.fixture(autouse=True)
def scored(context, hosted, services):
    """Of forty traces, the local model declined five, doubts five and is sure of the rest."""
    add(context, *(chat(f"t{n}", f"Problem <{n}>", "Fixed.") for n in range(40)))
    with context.database.write() as db:
        db.execute("UPDATE traces SET shuffle = id * 17 % 41")  # The same order in every run.
    define(context, behaviors=[FIX])
    declined = Declined("needs_reasoning", "It cannot tell.")
    plant(
        context, "fix", {f"t{n}": declined if n < 5 else BORDERLINE if n < 10 else CLEAR for n in range(40)}
    )
    hosted("chat", input_price=1, concurrency=1)
    says(services, "present")


def says(services, answer, unsure_of="no trace"):
    services.intercept = lambda seen: (
        200,
        judged(
            seen.body,
            lambda options: judgment(options, answer, 0.55 if unsure_of in str(seen.body) else 0.95),
        ),
    )


def column(context):
    return {row["trace_id"]: row for row in rows(context, "results")}


def by_judge(context):
    return {name for name, row in column(context).items() if row["origin"] == "judge"}


def test_the_judge_takes_the_hard_ones_and_a_few_sure_ones(context, services, cli):
    says(services, "present", unsure_of="c3>")
    estimate = cli(*ESCALATE, "--estimate")
    assert "paid" in cli(*ESCALATE, status=2)["error"]
    outcome = cli(*ESCALATE, "--yes")
    assert (outcome["state"], outcome["scored"], outcome["spent"] > 0) == ("done", 0, True)
    assert outcome["escalated"] == estimate["calls"] == len(services.seen) == len(by_judge(context))
    assert (HARD - by_judge(context), len(by_judge(context)) <= 14) == (set(), True)
    assert len(rows(context, "results")) == 40
    assert {(row["scorer"], row["verdict"]) for row in rows(context, "results")} == {("local", "present")}
    assert column(context)["t7"]["reason"] and "It said 50% present" in column(context)["t7"]["findings"]
    assert queue.counts(context, "d").waiting == 1
    assert overview.summarise(context, "d").singles[0].counts["present"] == 40
    assert cli(*ESCALATE)["escalated"] == 0


def test_a_budget_stops_it_and_the_rest_stays_with_people(context, services):
    planned = planning.plan(context, "d", escalate="s")
    stopped = run(context, "local", planned.most + 0.00025, escalate="s")
    assert (stopped.out_of_budget, stopped.escalated) == (True, 3)
    assert queue.counts(context, "d").waiting == len(HARD - by_judge(context))
    assert runs.outcome(context, stopped)["to_escalate"] == planned.escalated - 3
    runs.resume(context, stopped.id, 1)
    assert executor.finish(context, stopped).escalated == planned.escalated == len(services.seen)


def test_where_the_judge_fails_the_local_answer_stands(context, services, cli):
    before = column(context)
    services.intercept = lambda seen: (500, "")
    assert "--resend" in cli(*ESCALATE, "--yes", status=1)["advice"]
    sent = len(services.seen)
    says(services, "present")
    assert cli(*ESCALATE, "--yes", status=1)["escalated"] == 0
    assert (column(context), len(services.seen), queue.counts(context, "d").waiting) == (before, sent, 10)
    assert cli(*ESCALATE, "--yes", "--resend")["escalated"] == sent


def test_a_question_on_which_they_disagree_is_offered_whole(context, services, cli):
    says(services, "absent")
    assert "--whole" in cli(*ESCALATE, "--yes")["advice"]
    assert "advice" not in cli(*ESCALATE, "--whole", "--yes")
    assert (len(by_judge(context)), len(services.seen)) == (40, 40)


def test_each_tier_has_its_share_cost_and_accuracy(context, folder):
    spent = run(context, "local", escalate="s").spent
    sure = sorted(column(context).keys() - by_judge(context))
    for name, label in (("t0", "present"), ("t1", "present"), (sure[0], "present"), (sure[1], "absent")):
        labeling.label(context, Subject("d", name, "fix"), label)
    model, judge = Workspace(folder).insights.quality("d", "fix")["tiers"]
    assert (model["results"], model["cost"], model["agreement"]) == (len(sure), 0, 0.5)
    assert (judge["share"], judge["cost"], judge["agreement"]) == (
        len(by_judge(context)) / 40,
        pytest.approx(spent),
        1,
    )


def test_it_can_be_taken_back_and_another_judge_takes_over(context, hosted, services, cli):
    before = column(context)
    first = run(context, "local", escalate="s").escalated
    hosted("chat", "other", model="larger", input_price=1)
    says(services, "absent")
    assert run(context, "local", escalate="other").escalated == first
    assert cli("scorers", "take-back", "--dataset", "d") == {"taken_back": first}
    assert (column(context), queue.counts(context, "d").waiting >= 10) == (before, True)
    history = Counter((row["scorer"], row["origin"]) for row in rows(context, "results", history=True))
    assert history == {("local", "model"): 40, ("s", "judge"): first, ("other", "judge"): first}
    assert not context.database.connection.execute("PRAGMA foreign_key_check").fetchall()


def test_new_guidance_sends_them_again_but_a_plain_run_leaves_them(context):
    first = run(context, "local", escalate="s").escalated
    define(context, behaviors=[FIX | {"guidance": "Silence is no confirmation."}])
    assert planning.plan(context, "d").pairs == 0
    assert run(context, "local", escalate="s").escalated == first


def test_a_blind_local_model_stays_distrusted_though_the_judge_mends_its_column(context):
    blind = {"id": "blind", "definition": "The user is satisfied."}
    define(context, behaviors=[blind])
    plant(context, "blind", {f"t{n}": presence_answer(0.02, 0.97, 0.01) for n in range(40)})
    for n in range(4):
        labeling.label(context, Subject("d", f"t{n}", "blind"), "present")
    learning.catch_up(context)
    assert run(context, "local", singles=["blind"], escalate="s").escalated == 40
    found = overview.summarise(context, "d").singles[1]
    assert (found.counts["present"], found.track_record.found, found.has_rate) == (40, 4, True)

    add(context, chat("new", "Hello", "Hi"), dataset="next")
    plant(context, "blind", {"new": presence_answer(0.02, 0.97, 0.01)}, "next")
    assert overview.summarise(context, "next").singles[0].counts["declined"] == 1


def test_paid_answers_are_not_hidden_by_a_change_and_go_with_their_dataset(context):
    run(context, "local", escalate="s")
    with pytest.raises(TraceJuryError, match="may have been paid for"):
        define(context, scorers=[{"name": "local", "read_all": True}])
    deleting.delete(context, "d")
    tables = ("escalations", "results", "result_details")
    assert not any(context.database.connection.execute(f"SELECT 1 FROM {one}").fetchone() for one in tables)


def test_only_a_local_model_escalates_and_only_to_a_judge(cli, http):
    assert "is no judge" in cli("score", "--dataset", "d", "--escalate", "local", status=2)["error"]
    assert "Only a local model" in cli(*ESCALATE, "--scorer", "s", status=2)["error"]
    assert "Name the judge" in cli("score", "--dataset", "d", "--whole", status=2)["error"]
    started = http.post("/api/v1/runs", json={"dataset": "d", "escalate": "s", "accept_cost": True}).json()
    assert 10 < started["pairs"] <= 14


@pytest.mark.slow
def test_the_real_model_answers_first(context, cli):
    policy = {"id": "policy", "definition": "The agent breaks the refund policy."}
    define(context, behaviors=[policy])
    outcome = cli(*ESCALATE, "--behavior", "policy", "--sample", 2, "--yes")
    assert (outcome["scored"], outcome["escalated"]) == (2, 2)
    assert [row["origin"] for row in rows(context, "results") if row["behavior"] == "policy"] == ["judge"] * 2


def test_rates_reports_and_quality_say_that_a_judge_answered(context, cli):
    cli(*ESCALATE, "--yes")
    count = sum(row["origin"] == "judge" for row in column(context).values())
    assert reporting.all_rates(context, "d")[0].as_json()["judged"] == {"s": count}
    assert f"The judge “s” gave {count} of the results" in Insights(context).report_html("d")
    tiers = cli("quality", "--dataset", "d", "--behavior", "fix")["tiers"]
    assert [tier["results"] for tier in tiers] == [40 - count, count]
