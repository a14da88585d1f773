"""A comparison's cases: opening them side by side, and explaining those that got worse."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from tests.bakery import order, two_runs
from tests.support import BORDERLINE, CLEAR, SHARED, add, define, needs_shared, plant, rows
from tracejury import Workspace
from tracejury.cli import main
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.users import User
from tracejury.workflows.datasets import browsing
from tracejury.workflows.exploring.filtering import Table
from tracejury.workflows.pairing import reading, regressions
from tracejury.workflows.pairing.cases import Pairing
from tracejury.workflows.review import labeling
from tracejury.workflows.review.subjects import Subject

PAIRING = Pairing("new", "old", "task_id")
RUNS = ("--dataset", "new", "--baseline", "old")
ABSENT = presence_answer(0.01, 0.99, 0)


def listed(context, where, dataset="new"):
    return {row["trace_id"] for row in browsing.search(context, dataset, "", where=where, limit=200)}


def test_a_row_opens_the_trials_that_show_its_worst_change(context, cli, http):
    two_runs(context, trials=3)
    found = cli("side-by-side", *RUNS, "--row", "reward")
    assert (found["case"], found["baseline"]["trace_id"], found["dataset"]["trace_id"]) == (
        1,
        "old-1-0",
        "new-1-2",
    )
    assert [trial["value"] for trial in found["dataset"]["trials"]] == [1, 1, 0]
    assert found["parting"] == {"row": 3, "kind": "alone", "baseline": 4, "dataset": None}
    assert [found["action_parting"][side]["name"] for side in ("baseline", "dataset")] == [
        "check_stock",
        "place_order",
    ]
    assert found["calls"][-1]["differing_arguments"] == ["day"]
    asked = {"dataset": "new", "baseline": "old", "name": "reward"}
    with Workspace() as workspace:
        assert workspace.comparing.side_by_side(**asked) == found
    assert http.get("/api/v1/side-by-side", params=asked).json() == found

    better = reading.side_by_side(context, PAIRING, "5.0", row="reward")
    assert (better.before.trace.id, better.move_in_words) == ("old-5-2", "reward: 2 of 3 → 3 of 3")
    chosen = cli("side-by-side", *RUNS, "--trace", "new-1-1", "--baseline-trace", "old-1-2")
    assert (chosen["case"], chosen["parting"], chosen["action_parting"]) == (1, None, None)
    printed = CliRunner().invoke(main, ["side-by-side", "3", *RUNS, "--trace", "new-3-2"]).stdout
    assert "Their actions part after 1 call in common" in printed


def test_a_case_that_cannot_be_opened_says_why(context):
    two_runs(context, worse=())
    add(context, order(9, side="new"), {"id": "stray", "messages": order(0)["messages"]}, dataset="new")
    for asked, cause in [
        ({"case": "7"}, "no case “7”. Cases go by task_id"),
        ({"case": 9}, "Only new has that case"),
        ({"trace_id": "stray"}, "is in no case"),
        ({"case": 0, "trace_id": "new-1-0"}, "no trial of that case"),
        ({"row": "reward"}, "got worse"),
        ({}, "Name a case"),
    ]:
        with pytest.raises(TraceJuryError, match=cause):
            reading.side_by_side(context, PAIRING, **asked)


def test_a_reviewer_stays_blind_and_what_an_admin_sees_is_noted(context):
    two_runs(context)
    define(context, behaviors=[{"id": "curt", "definition": "The reply is curt.", "good": "lower"}])
    plant(context, "curt", {f"old-{case}-0": ABSENT for case in range(6)}, "old")
    answers = [ABSENT, BORDERLINE, ABSENT, CLEAR, ABSENT, ABSENT]
    plant(context, "curt", {f"new-{case}-0": answer for case, answer in enumerate(answers)}, "new")
    ana = replace(context, user=User("ana", "reviewer"))

    opened = reading.side_by_side(ana, PAIRING, 1, row="curt")
    assert (opened.move_in_words, opened.as_json()["dataset"]["trials"][0]["value"]) == ("", None)
    assert "new-1-0" not in listed(ana, "change.curt@old=rose") | listed(ana, "-change.curt@old=rose")
    labeling.label(ana, Subject("new", "new-1-0", "curt"), "present")

    assert reading.side_by_side(context, PAIRING, 1, row="curt").move_in_words == "Curt: absent → present"
    labeling.label(context, Subject("new", "new-1-0", "curt"), "present")
    assert {row["reviewer"]: row["blind"] for row in rows(context, "labels", "new")} == {
        "ana": True,
        "lead": False,
    }
    assert list(map(str, Table(context, "new").questions_in(["change.curt@old"]))) == ["curt"]


def test_regressions_are_explained_and_each_finding_opens_its_traces(context, cli, http):
    worse = range(0, 40, 4)
    two_runs(context, 40, worse=worse)
    add(context, order(99, passes=False, side="new"), dataset="new")
    found = cli("regressions", *RUNS, "--row", "reward")
    assert (found["matching"], found["traces"], found["unknown"], found["moved"]) == (10, 40, 1, "fell")
    assert found["conclusion"].startswith("reward got worse in 10 of 40 cases. 1 thing sets")
    (finding,) = found["findings"]
    assert "are in a case that got worse" in finding["sentence"]
    assert not any("reward" in each["where"] for each in (finding, *finding["similar"]))
    for share in (finding["inside_counts"], finding["outside_counts"]):
        assert len(listed(context, share["where"])) == share["traces"]
        assert len(listed(context, share["met_where"])) == share["met"]
    assert listed(context, found["where"]) == {f"new-{case}-0" for case in worse}
    asked = {"dataset": "new", "baseline": "old", "name": "reward"}
    assert http.get("/api/v1/regressions", params=asked).json() == found
    assert "too few" in regressions.explain(context, PAIRING, "reward", "rose").conclusion


def test_a_change_is_a_filter_whatever_its_runs_are_called(context):
    runs = [
        order(case, passes=(side, case) != ("new", 2), side=side)
        for side in ("old", "new")
        for case in range(4)
    ]
    add(context, *runs, dataset="a/b @ 100%")
    pairing = Pairing("a/b @ 100%", "a/b @ 100%", "opening", 'build="new-build"', "build=old-build")
    where = regressions.explain(context, pairing, "reward").explanation.where
    assert listed(context, where, pairing.dataset) == {"new-2-0"}
    for wrong, cause in [(f"{where}x", "Did you mean fell"), ("change.reward@x/y=fell", "names no change")]:
        with pytest.raises(TraceJuryError, match=cause):
            listed(context, wrong, pairing.dataset)


@needs_shared
def test_the_airline_runs_part_where_the_file_says(context):
    runs = json.loads((SHARED / "data" / "airline_runs.json").read_text(encoding="utf-8"))
    sides = [{run["task_id"]: run for run in runs if run["trial"] == trial} for trial in (0, 1)]
    for name, side in zip(("old", "new"), sides, strict=True):
        add(context, *side.values(), dataset=name)

    def actions(run):
        calls = [call["function"] for message in run["traj"] for call in message.get("tool_calls") or ()]
        return [(call["name"], json.loads(call["arguments"])) for call in calls]

    for task in sides[0]:
        before, after = (actions(side[task]) for side in sides)
        shared = max(
            size for size in range(min(len(before), len(after)) + 1) if before[:size] == after[:size]
        )
        parting = reading.side_by_side(context, PAIRING, task).alignment.action_parting
        assert (parting and parting.shared) == (None if before == after else shared)
