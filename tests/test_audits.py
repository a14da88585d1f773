"""The audit in the queue, and nine ways to get a wrong rate."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests import simulation
from tests.simulation import give_labels, make_pool, number_of, synthetic_pool, work
from tests.support import add, chat, define, jsonl, main_share, plant, rows, source
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.question_types.scale import rating
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Failure
from tracejury.domain.users import User
from tracejury.insights import Insights
from tracejury.store import audits
from tracejury.workflows.imports.label_import import import_labels
from tracejury.workflows.insights import gates, metrics, rates
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import auditing, evidence, labeling, queue, team
from tracejury.workflows.review.subjects import Subject

B = QuestionKey("b")


@pytest.fixture
def pool(context):
    """300 traces, 15% of them present, and an audit of 60 that has just begun."""
    chances, truth = synthetic_pool(0.15, "blind", 300)
    metric = make_pool(context, chances)
    auditing.start(context, metric, 60, seed=1)
    return metric, chances, truth


def claim(context, count, kind="audit"):
    return queue.claim(context, "d", B, count=count, kind=kind)


def present(context, metric):
    return main_share(rates.of(context, metric))


def holds(interval, value):
    return interval.low <= value <= interval.high


def test_the_queue_gives_the_figures_of_the_simulation(context, pool):
    metric, chances, truth = pool
    work(context, truth, 60)
    strata = simulation.strata_of(chances, seed=1)
    totals = simulation.simulate(list(map(len, strata)), [one[None] for one in strata], truth, [60])[60]
    assert present(context, metric) == pytest.approx([one[0] for one in simulation.figures(totals)])
    assert {row["draw"] for row in rows(context, "labels")} == {"audit"}


def test_draws_are_mixed_in_and_cost_no_budget(context, pool):
    _, _, truth = pool
    team.set_policy(context, "d", budget=8)
    assert queue.counts(context, "d").waiting == 68
    work(context, truth, 24, kind=None)
    kinds = [row["draw"] == "audit" for row in rows(context, "labels")]
    assert kinds.count(False) == 8
    assert kinds not in (sorted(kinds), sorted(kinds, reverse=True))
    work(context, truth, 100, kind=None)
    counts = queue.counts(context, "d")
    assert (counts.waiting, counts.held) == (0, 0)
    assert rates.of(context, metrics.find(context, "d", "b")).labels == 60


def test_other_labels_never_give_a_rate(context):
    chances, truth = synthetic_pool(0.05, "good", 300)
    metric = make_pool(context, chances)
    work(context, truth, 10, kind="uncertain")
    posing = [{"trace_id": f"t{n}", "behavior": "b", "label": "present", "draw": "audit"} for n in range(5)]
    import_labels(context, "d", source(jsonl(*posing)))
    found = rates.of(context, metric).as_json()
    assert (found["basis"], found["unchecked"], found["labels"]) == ("scorer", True, 0)
    assert found["present"]["low"] is found["present"]["high"] is None


def test_1_only_an_unbroken_run_counts(context, pool):
    metric, _, truth = pool
    claims = claim(context, 60)
    order = [one.revision_id for one in audits.draws(context.database.connection, 1)]
    assert [one.revision_id for one in claims] == order
    give_labels(context, sorted(claims, key=lambda one: not truth[number_of(one)])[:30], truth)
    found = rates.of(context, metric)
    assert found.labels < 30
    assert holds(main_share(found), truth.mean())


def test_2_a_drawn_trace_reuses_its_blind_label(context):
    chances, truth = synthetic_pool(0.1, "good", 120)
    metric = make_pool(context, chances)
    known = [{"trace_id": f"t{n}", "behavior": "b", "label": "present"} for n in np.flatnonzero(truth)]
    import_labels(context, "d", source(jsonl(*known)))
    auditing.start(context, metric, 120, seed=1)
    asked = work(context, truth, 200)
    assert len(asked) == 108
    assert not truth[asked].any()
    assert present(context, metric) == (0.1, 0.1, 0.1)


def test_3_unscored_failed_and_later_traces_are_strata(context):
    truth = np.arange(300) >= 100
    metric = make_pool(context, np.where(truth[:200], np.nan, 0.01))
    plant(context, "b", {f"t{n}": Failure("timeout", "No answer.") for n in range(100, 130)})
    auditing.start(context, metric, 30, seed=1)
    assert audits.sizes(context.database.connection, 1) == [100, 100]
    work(context, truth, 30)
    assert present(context, metric).estimate == 0.5

    make_pool(context, np.full(100, 0.01), first=200)
    found = rates.of(context, metric)
    assert holds(main_share(found), 2 / 3)
    assert holds(main_share(found), 1 / 3)
    assert any("Imported since the audit began: 100" in note for note in found.notes)
    work(context, truth, 20)
    assert audits.sizes(context.database.connection, 1) == [100, 100, 100]
    assert present(context, metric).estimate == pytest.approx(2 / 3)


def test_4_a_skipped_draw_goes_to_another_and_counts_both_ways_meanwhile(context, pool):
    metric, _, truth = pool
    claims = claim(context, 60)
    hard = [one for one in claims if truth[number_of(one)]]
    give_labels(context, [one for one in claims if one not in hard], truth)
    labeling.label(context, hard[0].subject, "", kind="exclusion")
    for one in hard[1:]:
        queue.skip(context, one.subject)
    before = rates.of(context, metric)
    assert before.labels == 60 - len(hard)
    assert main_share(before).low == 0
    assert holds(main_share(before), truth.mean())

    second = context.acting_as("second")
    passed_on = queue.claim(second, "d", B, count=len(hard) - 1, kind="audit")
    assert [one.subject for one in passed_on] == [one.subject for one in hard[1:]]
    give_labels(second, passed_on, truth)
    after = rates.of(context, metric)
    assert (after.labels, after.audit_as_json()["unresolved"]) == (59, 1)
    assert main_share(after).low > 0.05


def test_5_a_gate_reads_the_audit_at_its_planned_size(context, pool):
    metric, _, truth = pool
    limit = [gates.Gate("max_rate", "b", 0.9)]
    work(context, truth, 50)
    with pytest.raises(TraceJuryError, match="read at 60 traces, and 10 lack a label"):
        gates.check(context, "d", limit, gates.Terms())
    work(context, truth, 10)
    (at_size,) = gates.check(context, "d", limit, gates.Terms())
    assert at_size.worst == present(context, metric).high
    work(context, truth, 40)
    assert (
        gates.check(context, "d", limit, gates.Terms())[0].worst
        == at_size.worst
        != present(context, metric).high
    )
    assert (
        gates.check(context, "d", limit, gates.Terms(audit_size=100))[0].worst
        == present(context, metric).high
    )
    assert not gates.check(
        context, "d", [gates.Gate("max_rate", "b", at_size.found.estimate + 0.01)], gates.Terms()
    )[0].passed


def test_6_learning_leaves_an_open_audit_alone(context):
    chances, truth = synthetic_pool(0.3, "inverted", 300)
    auditing.start(context, make_pool(context, chances), 40, seed=1)
    db = context.database.connection
    frozen = audits.members(db, 1)
    work(context, truth, 40)
    assert any(row["learned_verdict"] for row in rows(context, "results"))
    assert audits.members(db, 1) == frozen
    for stratum, members in enumerate(frozen):
        drawn = [one.revision_id for one in audits.draws(db, 1) if one.stratum == stratum]
        assert drawn == np.frombuffer(members, "<i8")[: len(drawn)].tolist()
    with pytest.raises(sqlite3.IntegrityError, match="frozen"):
        db.execute("UPDATE audit_strata SET size = 1")


def test_7_three_reviews_are_one_draw(context):
    metric = make_pool(context, np.full(10, 0.5))
    team.set_policy(context, "d", reviews=3)
    for name, verdict in (("first", True), ("second", False), ("third", False)):
        assert len(work(context.acting_as(name), [verdict] * 10, 10)) == 10
    found = rates.of(context, metric)
    assert (found.labels, main_share(found).estimate) == (10, 1)
    labeling.label(context, Subject("d", "t0", "b"), "absent", kind="adjudication")
    assert present(context, metric).estimate == 0.9


def test_8_reports_say_that_reviewer_error_is_left_out(context, pool, cli):
    work(context, pool[2], 10)
    assert "reviewers' own mistakes" in cli("report", "--dataset", "d")["note"]
    assert "own mistakes" in Insights(context).report_html("d")


def test_9_only_blind_labels_of_the_frozen_revision_count(context):
    metric = make_pool(context, np.full(4, 0.5))
    revealed, revised, corrected, undone = (one.subject for one in claim(context, 4))
    evidence.reveal(context, revealed)
    add(context, chat(revised.trace_id, "Something else."))
    ids = [labeling.label(context, one, "absent") for one in (revealed, revised, corrected, undone)]
    evidence.reveal(context, corrected)
    labeling.label(context, corrected, "present")
    labeling.label(
        context,
        Subject("d", revised.trace_id, "b", rows(context, "traces")[int(revised.trace_id[1:])]["revision"]),
        "present",
    )
    found = rates.of(context, metric)
    assert (found.labels, found.revised, main_share(found)) == (3, 1, (0, 0, 0.25))

    assert claim(context, 1) == []
    assert [case.subject for case in auditing.unresolved(context, found.reading)] == [revealed]
    (again,) = claim(context.acting_as("second"), 5)
    assert again.subject == revealed
    labeling.undo(context, "d", ids[3])
    assert [one.subject for one in claim(context, 5)] == [undone]


def test_a_label_filled_in_beside_the_scorers_answer_is_not_blind(context):
    make_pool(context, [0.5, 0.5])
    import_labels(context, "d", source(jsonl(rows(context, "results")[0] | {"label": "present"})))
    assert [row["blind"] for row in rows(context, "labels")] == [False]


def test_a_draw_stays_in_the_queue_when_its_trace_is_revised_or_kept_unknown(context):
    metric = make_pool(context, np.full(3, 0.5))
    auditing.start(context, metric)
    first = [one.subject for one in claim(context, 3)]
    queue.release(context, [one.item_id for one in queue.held(context, "d")])
    add(context, *(chat(f"t{n}", "New.") for n in range(3)))
    assert [one.subject for one in claim(context, 3, kind=None)] == first


def test_an_audit_follows_the_meaning_of_its_behavior(context, pool):
    work(context, pool[2], 10)
    define(
        context, behaviors=[{"id": "b", "definition": "The assistant is short.", "meaning_changed": False}]
    )
    assert rates.of(context, metrics.find(context, "d", "b")).labels == 10
    define(context, behaviors=[{"id": "b", "definition": "The assistant is rude."}])
    assert rates.of(context, metrics.find(context, "d", "b")).basis == "scorer"
    assert queue.counts(context, "d").total == 0


def test_stopping_keeps_labels_and_gives_back_the_uncertain(context):
    metric = make_pool(context, [0.5] * 5 + [0.01] * 5)
    auditing.start(context, metric)
    with pytest.raises(TraceJuryError, match="has an audit here already"):
        auditing.start(context, metric)
    claims = claim(context, 10)
    give_labels(context, [one for one in claims if number_of(one) == 0], [True])
    queue.release(context, [one.item_id for one in claims])
    auditing.stop(context, metric)
    assert rates.of(context, metric).basis == "scorer"
    assert sorted(map(number_of, claim(context, 10, kind=None))) == [1, 2, 3, 4]
    assert len(rows(context, "labels")) == 1


def test_not_observable_is_its_own_share(context):
    truth = ["present"] * 10 + ["absent"] * 10 + ["not_observable"] * 20
    metric = make_pool(context, np.full(40, 0.5))
    work(context, truth, 40)
    found = rates.of(context, metric).as_json()
    assert [found[one]["estimate"] for one in ("present", "absent", "not_observable")] == [0.25, 0.25, 0.5]
    assert list(found["present_among_observable"].values()) == pytest.approx([0.5] * 3, abs=1e-4)


def test_a_rubric_is_audited_by_its_own_pass_rule(context):
    add(context, *(chat(f"t{n}", "Hello.", "Hi.") for n in range(8)))
    dimensions = [
        {"id": "tone", "description": "It is kind.", "threshold": 2},
        {"id": "facts", "description": "It is right."},
    ]
    define(context, rubrics=[{"id": "r", "dimensions": dimensions}])
    for name in ("r/tone", "r/facts"):
        plant(context, name, {f"t{n}": rating(5, 0.9) for n in range(8)})
    metric = metrics.find(context, "d", "r")
    assert rates.of(context, metric).as_json()["passed"] == {"estimate": 1, "low": None, "high": None}

    work(context, ["1", "1", "5", "5", "5", "5", "5", "5"], 8, question="r/tone")
    assert rates.of(context, metric).basis == "scorer"
    work(context, ["5"] * 4 + ["not_applicable"] * 4, 8, question="r/facts")
    found = rates.of(context, metric).as_json()
    assert (found["labels"], found["passed"]["estimate"], found["mean"]["estimate"]) == (8, 0.75, 4.5)
    assert [(one["id"], one["mean"]["estimate"]) for one in found["dimensions"]] == [
        ("tone", 4),
        ("facts", 5),
    ]


def test_an_exported_audit_has_the_weights_of_its_rate(context, pool):
    metric, _, truth = pool
    work(context, truth, 50)
    claim(context, 3)
    counted = [row for row in rows(context, "audits") if row["weight"]]
    rate = np.average(
        [row["label"] == "present" for row in counted], weights=[row["weight"] for row in counted]
    )
    assert (len(counted), len(rows(context, "audits"))) == (50, 53)
    assert rate == pytest.approx(present(context, metric).estimate)
    with pytest.raises(TraceJuryError, match="Only an admin"):
        rows(replace(context, user=User("kim", "reviewer")), "audits")


def test_an_audits_labels_give_no_rate_elsewhere_until_they_are_drawn_again(context, pool, tmp_path):
    _, chances, truth = pool
    work(context, truth, 60)
    with closing(open_workspace(tmp_path / "other")) as other:
        metric = make_pool(other, chances)
        assert import_labels(other, "d", source(jsonl(*rows(context, "labels")))).accepted == 60
        assert rates.of(other, metric).is_unchecked
        auditing.start(other, metric, 100, seed=2)
        assert len(work(other, truth, 100)) < rates.of(other, metric).labels
        assert holds(present(other, metric), 0.15)
