"""Blind picks between two runs, and the win rate that they give."""

import json
import sqlite3
from dataclasses import replace

import numpy as np
import pytest

from tests.bakery import order, two_runs
from tests.filling import assert_sound, table_sizes
from tests.support import add, jsonl, rows, source
from tracejury import Workspace
from tracejury.domain.errors import NotAllowedError, TraceJuryError
from tracejury.domain.users import User
from tracejury.store import picks
from tracejury.workflows.datasets import deleting
from tracejury.workflows.imports import importing, undoing
from tracejury.workflows.pairing import preferring, reading, win_rates
from tracejury.workflows.pairing.cases import Pairing

PAIRING = Pairing("new", "old", "task_id")
RUNS = ("--dataset", "new", "--baseline", "old")


def case_of(offer):
    return int(offer.runs.a.opening().split()[1].rstrip(":"))


def pick_all(context, choose, pairing=PAIRING):
    """`choose` gives a case's verdict: new, baseline, tie or cannot_tell. Returns the cases, in order."""
    cases = []
    while (offer := preferring.next_pair(context, pairing)).runs:
        new = picks.find_pair(context.database.connection, offer.id).new_side
        verdict = choose(case_of(offer))
        preferring.pick(
            context, offer.id, {"new": new, "baseline": {"a": "b", "b": "a"}[new]}.get(verdict, verdict)
        )
        cases.append(case_of(offer))
    return cases


def test_nothing_in_a_pair_tells_which_run_is_new(context):
    two_runs(context, 1, worse=(), prompt="This is the new prompt.")
    offer = preferring.next_pair(context, PAIRING)
    sent = offer.as_json()
    assert sent["a"] == sent["b"]
    assert sent["system_prompts_left_out"]
    for telling in ("new", "old-", "reward", "build", "You take"):
        assert telling not in json.dumps(sent) + offer.in_words
    assert preferring.next_pair(context, PAIRING).id == offer.id


def test_every_case_comes_once_in_a_random_order_with_its_sides_shuffled(context):
    two_runs(context, 40)
    cases = pick_all(context, lambda case: "tie")
    assert sorted(cases) == list(range(40)) != cases
    assert {row["new_side"] for row in rows(context, "picks", "new")} == {"a", "b"}


def test_colleagues_begin_with_other_cases_and_trials_come_once_each(context):
    two_runs(context, 3, trials=2)
    first = {case_of(preferring.next_pair(context.acting_as(name), PAIRING)) for name in ("ana", "bo", "cy")}
    assert first == {0, 1, 2}
    cases = pick_all(context, lambda case: "new")
    assert sorted(cases[:3]) == sorted(cases[3:]) == [0, 1, 2]
    given = rows(context, "picks", "old")
    assert len({row[side] for row in given for side in ("trace_id", "baseline_trace_id")}) == 12


def test_a_pick_is_stored_once_under_its_author_and_can_be_undone(context):
    two_runs(context)
    ana, bo = (replace(context, user=User(name, "reviewer")) for name in ("ana", "bo"))
    offer = preferring.next_pair(ana, PAIRING)
    with pytest.raises(NotAllowedError):
        preferring.pick(bo, offer.id, "a")
    for event_id in ("e1", "e1", ""):
        assert preferring.pick(ana, offer.id, "a", note="Kinder.", event_id=event_id) == "e1"
    for event_id, cause in [("", "Undo it"), ("e1", "a different pick")]:
        with pytest.raises(TraceJuryError, match=cause):
            preferring.pick(ana, offer.id, "b", event_id=event_id)
    assert preferring.next_pair(ana, PAIRING).last_pick == "e1"
    assert rows(bo, "picks", "new") == []

    with pytest.raises(NotAllowedError):
        preferring.undo(bo, "e1")
    for _ in range(2):
        preferring.undo(ana, "e1")
        preferring.pick(
            ana, offer.id, "a", note="Kinder.", event_id="e1"
        )  # A late repeat does not revive it.
    again = preferring.next_pair(ana, PAIRING)
    assert (again.id, again.runs, again.note) == (offer.id, offer.runs, "Kinder.")
    preferring.pick(ana, offer.id, "tie")
    preferring.undo(ana, "e1")
    assert [(row["reviewer"], row["pick"], row["blind"]) for row in rows(context, "picks", "new")] == [
        ("ana", "tie", True)
    ]
    assert [row["undoes"] for row in rows(context, "picks", "new", history=True)] == [None, "e1", None]
    for sql in ("DELETE FROM picks", "UPDATE picks SET note = ''", "DELETE FROM blind_pairs"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            context.database.connection.execute(sql)


def test_a_case_counts_once_however_many_trials_and_reviewers_it_has(context):
    two_runs(context, 8, trials=2)
    verdicts = ["new"] * 4 + ["baseline", "tie", "tie", "cannot_tell"]
    pick_all(context, verdicts.__getitem__)
    alone = win_rates.win_rate(context, PAIRING)
    assert alone.interval.estimate == pytest.approx(5 / 7)
    pick_all(context.acting_as("bo"), verdicts.__getitem__)
    found = win_rates.win_rate(context, PAIRING).as_json()
    assert found["win_rate"] == alone.interval._asdict()
    assert [found[name] for name in ("won", "lost", "even")] == [[0, 1, 2, 3], [4], [5, 6]]
    assert [found[name] for name in ("cases", "picks", "cannot_tell", "verdict")] == [7, 28, 4, "unclear"]
    assert "On 7 cases, new wins 71% of the time (" in found["conclusion"]

    swapped = Pairing("old", "new", "task_id")
    assert win_rates.win_rate(context, swapped).interval.estimate == pytest.approx(2 / 7)
    assert preferring.next_pair(context, swapped).runs is None
    assert win_rates.win_rate(context, replace(PAIRING, where="trial=0")).interval.estimate is None


def test_picks_after_reading_a_case_or_about_an_earlier_revision_are_told_apart(context):
    two_runs(context, 12)
    reading.side_by_side(context, PAIRING, 1)
    pick_all(context, lambda case: "baseline")
    add(context, order(2, passes=False, side="new"), dataset="new")
    found = win_rates.win_rate(context, PAIRING)
    assert (len(found.scores), found.not_blind, found.outdated) == (11, 1, 1)
    assert found.conclusion.startswith("Reviewers prefer old to new, beyond chance.")
    assert pick_all(context, lambda case: "new") == [2]


@pytest.mark.parametrize("dataset", ["old", "new"])
def test_picks_keep_an_import_and_go_with_either_dataset(context, dataset):
    for side in ("old", "new"):
        options = importing.Options(can_undo=True)
        importing.import_traces(context, side, [source(jsonl(order(0, side=side)))], options)
    pick_all(context, lambda case: "new")
    with pytest.raises(TraceJuryError, match="picks are kept"):
        undoing.undo(context, dataset)
    assert deleting.delete(context, dataset).contents.picks == 1
    sizes = table_sizes(context.database.path)
    assert (sizes["picks"], sizes["blind_pairs"]) == (0, 0)
    assert_sound(context)


def test_commands_python_and_http_agree(context, cli, http):
    two_runs(context, 3)
    runs = {"dataset": "new", "baseline": "old"}
    offer = cli("pick", "next", *RUNS, "--reviewer", "ana")
    assert http.post("/api/v1/picks/next", json=runs | {"reviewer": "ana"}).json() == offer
    cli("pick", "undo", cli("pick", "give", offer["pair"], "A", "--reviewer", "ana")["id"])
    given = http.post("/api/v1/picks", json={"pair": offer["pair"], "choice": "b", "reviewer": "ana"})
    assert http.delete(f"/api/v1/picks/{given.json()['id']}").status_code == 204
    with Workspace() as workspace:
        workspace.comparing.pick(workspace.comparing.next_pair(**runs)["pair"], "tie", note="Alike.")
        found = workspace.comparing.win_rate(**runs, pair_by="task_id")
        assert workspace.picks("old")["note"].tolist() == ["Alike."]
    assert found == cli("win-rate", *RUNS) == http.get("/api/v1/win-rate", params=runs).json()
    assert found["win_rate"] == {"estimate": 0.5, "low": 0, "high": 1}
    assert [http.get("/api/v1/picks?dataset=new").json()] == cli("export", "picks", "--dataset", "new")


@pytest.mark.parametrize(
    ("cases", "chances"), [(10, (0.1, 0, 0.9)), (25, (0.3, 0.3, 0.4)), (25, (0, 0.9, 0.1))]
)
def test_the_range_holds_the_true_rate(cases, chances):
    truth, chance = chances[1] / 2 + chances[2], np.random.default_rng(0)
    samples, times = np.unique(chance.multinomial(cases, chances, 2000), axis=0, return_counts=True)
    ranges = (win_rates.win_interval(np.repeat([0, 0.5, 1], counts)) for counts in samples)
    assert np.average([low <= truth <= high for _, low, high in ranges], weights=times) > 0.93
