"""Imported results, comparisons, the report and gates, through the command line."""

import re

import numpy as np
import pytest

import tracejury
from tests.simulation import make_pool, work
from tests.support import UNOBSERVED, add, chat, define, jsonl, plant, rows, source
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.question_types.scale import rating
from tracejury.domain.results import Failure
from tracejury.workflows.imports.result_import import import_results

HOSTILE = "<script>alert(1)</script><img src=http://127.0.0.1:9/x>"


def share(present, size):
    return np.where(np.arange(size) < present, 0.99, 0.01)


def check(cli, *limits, status=0, dataset="d"):
    return cli("check", "--dataset", dataset, "--accept-unchecked", *limits, status=status)


def test_from_imported_scores_to_an_audited_rate(context, cli, tmp_path):
    add(context, *(chat(f"t{n}", "Hello.", "Hi.") for n in range(50)))
    define(context, behaviors=[{"id": "b", "definition": "The assistant is brief."}])
    scores, labels = tmp_path / "scores.jsonl", tmp_path / "labels.jsonl"
    chances = {"p_present": 0.1, "p_absent": 0.9, "p_not_observable": 0}
    scores.write_text(jsonl(*({"trace_id": f"t{n}", "behavior": "b"} | chances for n in range(50))))
    importing = "import-results", scores, "--dataset", "d", "--scorer", "theirs"
    assert (cli(*importing)["added"], cli(*importing)["unchanged"]) == (50, 50)
    report = cli("report", "--dataset", "d")
    (entry,) = report["behaviors"]
    assert (report["scorer"], entry["basis"], entry["present"]["estimate"]) == ("theirs", "scorer", 0)
    assert "--accept-unchecked" in cli("check", "--dataset", "d", "--max-rate", "b", "5%", status=2)["error"]
    assert (
        "imported results"
        in cli("score", "--dataset", "d", "--scorer", "theirs", "--behavior", "b", status=2)["error"]
    )

    claims = cli("queue", "claim", "--dataset", "d", "--behavior", "b", "--kind", "audit", "--count", 50)
    labels.write_text(
        jsonl(*(one | {"label": "present" if int(one["trace_id"][1:]) < 20 else "absent"} for one in claims))
    )
    cli("import-labels", labels, "--dataset", "d")
    (entry,) = cli("report", "--dataset", "d")["behaviors"]
    assert (entry["basis"], entry["labels"]) == ("audit", 50)
    assert entry["present"] == {"estimate": 0.4, "low": 0.4, "high": 0.4}
    assert not check(cli, "--max-rate", "b", "5%", status=1)["passed"]
    assert cli("check", "--dataset", "d", "--max-rate", "b", "0.4", "--min-rate", "b", "40%")["passed"]
    assert cli("audit", "stop", "--dataset", "d", "--behavior", "b")["basis"] == "labels"
    assert cli("audit", "start", "--dataset", "d", "--behavior", "b", "--size", 30)["audit"]["drawn"] == 30
    assert cli("audit", "extend", "--dataset", "d", "--behavior", "b", "--more", 5)["audit"]["drawn"] == 35


def test_result_rows_as_spreadsheets_save_them(context):
    make_pool(context, [np.nan] * 3)
    table = "Scores\n\nTrace ID;Behavior;P Present;P Absent;Status\n"
    table += "t0;b;0,25;75%;OK\n\nt1;b;0.2;;\nt2;b;;;Failed\n"
    assert import_results(context, "d", "x", source(table)).as_json()["added"] == 3
    found = [
        (row["status"], row["p_present"], row["p_absent"], row["verdict"]) for row in rows(context, "results")
    ]
    assert found == [("ok", 0.25, 0.75, "absent"), ("ok", 0.2, None, None), ("failed", None, None, None)]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"p_present": 1.5}, "less than or equal to 1"),
        ({"p_present": 0.9, "p_absent": 0.9}, "add up to 1.80"),
        ({"p_present": True}, "give a number"),
        ({}, "no p_present"),
        ({"p_present": 0.5, "trace_id": "lost"}, "no trace"),
        ({"p_present": 0.5, "behavior": "other"}, "no behavior"),
        ({"p_present": 0.5, "trace_id": "t0"}, "another answer"),
        ({"p_present": 0.5, "scorer": "second"}, "another scorer's"),
        ({"behavior": None, "rubric": "rail", "dimension": "safety", "score": 11}, "off the scale"),
    ],
)
def test_a_bad_result_row_is_rejected_alone(context, row, reason):
    make_pool(context, [np.nan] * 2)
    good = {"trace_id": "t0", "behavior": "b", "p_present": 0.9}
    summary = import_results(
        context, "d", "x", source(jsonl(good, {"trace_id": "t1", "behavior": "b"} | row))
    )
    assert summary.changes == {"added": 1}
    assert reason in summary.rejected[0].reason


def test_only_a_scorers_own_results_go_under_its_name(context):
    make_pool(context, [0.3, 0.6])
    make_pool(context, [np.nan] * 2, dataset="copy")
    own, other = rows(context, "results")
    summary = import_results(context, "copy", "local", source(jsonl(own, other | {"fingerprint": None})))
    assert "Import it under a new name" in summary.rejected[0].reason
    assert [row["p_present"] for row in rows(context, "results", "copy")] == [0.3]


def test_unscored_failed_and_unobservable_traces_never_help_a_gate(context, cli):
    make_pool(context, [*share(1, 8), np.nan, np.nan])
    plant(context, "b", {"t8": Failure("timeout", "No answer.")})
    assert check(cli, "--max-rate", "b", "29%", status=1)["checks"][0]["worst"] == 0.3
    assert check(cli, "--min-rate", "b", "11%", status=1)["checks"][0]["worst"] == 0.1
    assert check(cli, "--max-rate", "b", "30%")["checks"][0]["unchecked"]

    make_pool(context, [np.nan] * 5, dataset="short")
    plant(context, "b", {f"t{n}": UNOBSERVED for n in range(5)}, "short")
    assert check(cli, "--max-rate", "b", "50%", dataset="short", status=1)["checks"][0]["worst"] == 1

    define(context, rubrics=[{"id": "r", "dimensions": [{"id": "tone", "description": "It is kind."}]}])
    plant(
        context, "r/tone", {f"t{n}": rating(5, 0.9) for n in range(8)} | {"t8": Failure("timeout", "None.")}
    )
    assert check(cli, "--min-pass-rate", "r", "81%", status=1)["checks"][0]["worst"] == 0.8
    assert check(cli, "--min-pass-rate", "r", "80%")["passed"]
    assert "must be a share" in check(cli, "--max-rate", "b", "5", status=2)["error"]
    assert "at least one limit" in check(cli, status=2)["error"]


def test_an_exact_rule_needs_no_audit(context, cli):
    add(context, chat("a", "Hello.", "Sorry."), chat("b", "Hello.", "Hi."))
    define(
        context,
        behaviors=[{"id": "sorry", "definition": "It says sorry.", "rule": {"text_matches": "Sorry"}}],
    )
    cli("score", "--dataset", "d")
    assert cli("check", "--dataset", "d", "--max-rate", "sorry", "50%")["checks"][0]["unchecked"] is False


def test_a_change_from_a_baseline(context, cli):
    make_pool(context, share(10, 100), dataset="old")
    make_pool(context, share(30, 100))
    assert check(cli, "--baseline", "old", "--max-rise", "b", "15%", status=1)["checks"][0]["worst"] == 0.2
    assert check(cli, "--baseline", "old", "--max-rise", "b", "20%", "--max-fall", "b", "0")["passed"]
    comparing = "compare", "--dataset", "d", "--behavior", "b", "--baseline", "old"
    old, new = cli(*comparing)["sides"]
    assert (old["difference"], new["unchecked"], new["caution"]) == (None, True, None)
    assert 0 < new["difference"]["present"]["low"] < new["difference"]["present"]["estimate"] == 0.2

    work(context, [False] * 100, 20)
    assert {side["basis"] for side in cli(*comparing)["sides"]} == {"scorer"}
    work(context, ["not_observable"] * 100, 20, dataset="old")
    _, new = cli(*comparing)["sides"]
    assert (new["basis"], new["difference"]["present"]["estimate"]) == ("audit", 0)
    assert "Not observable differs: 0% in d, and 100% in old" in new["caution"]


def test_slices_by_metadata_share_one_audit(context, cli):
    truth = np.arange(60) % 3 == 0
    make_pool(
        context, np.full(60, 0.01), metadata=lambda n: {"user": {"Plan": ["free", "pro", "PRO "][n % 3]}}
    )
    work(context, truth, 30)
    found = cli("compare", "--dataset", "d", "--behavior", "b", "--by", "user.plan")
    pro, free = found["sides"]
    assert [(one["name"], one["traces"], one["present"]["estimate"]) for one in (pro, free)] == [
        ("pro", 40, 0),
        ("free", 20, 1),
    ]
    assert pro["labels"] + free["labels"] == 30
    assert free["difference"]["present"]["low"] > 0.4
    assert (
        "user.Plan" in cli("compare", "--dataset", "d", "--behavior", "b", "--by", "plan", status=2)["error"]
    )


@pytest.mark.parametrize(
    "days",
    [
        ["2026-03-02T09:00:00Z", "2026-03-08 23:00", "2026-03-17"],
        ["02/03/2026", "08/03/2026", "17/03/2026"],
        ["3/2/2026", "3/8/2026", "3/17/2026"],
        [1772442000, 1773010800000, "17 March 2026"],
    ],
)
def test_weeks_are_the_same_however_dates_are_written(context, cli, days):
    make_pool(context, [0.9, 0.1, 0.9], metadata=lambda n: {"sent": days[n]})
    weeks = cli("trend", "--dataset", "d", "--behavior", "b")["weeks"]
    assert [(one["week"], one["present"]["estimate"]) for one in weeks] == [
        ("2026-03-02", 0.5),
        ("2026-03-16", 1),
    ]


def test_dates_that_read_two_ways_are_refused(context, cli):
    make_pool(context, [0.9], metadata=lambda n: {"sent": "02/03/2026"})
    assert "not one clear date" in cli("trend", "--dataset", "d", "--behavior", "b", status=2)["error"]


def test_the_weeks_mark_changes_of_definition_and_scorer(context, cli):
    make_pool(context, [0.9, np.nan, np.nan], metadata=lambda n: {"day": f"2026-03-{2 + 7 * n:02}"})
    define(context, behaviors=[{"id": "b", "definition": "The assistant is curt."}])
    plant(context, "b", {"t1": presence_answer(0.1, 0.9, 0)})
    import_results(
        context, "d", "x", source(jsonl(rows(context, "results")[0] | {"trace_id": "t2", "revision": None}))
    )
    weeks = cli("trend", "--dataset", "d", "--behavior", "b")["weeks"]
    assert [week["present"]["estimate"] for week in weeks] == [1, 0, 0]
    assert [week["changes"] for week in weeks] == [
        ["Scored from here as: The assistant is brief."],
        ["Scored from here as: The assistant is curt."],
        ["Scored from here by x (planted)."],
    ]


def test_the_report_stands_alone_and_keeps_text_as_text(context, cli, tmp_path):
    add(
        context,
        *(
            chat(f"t{n}", f"Secret {HOSTILE}", HOSTILE, metadata={"day": f"2026-03-{n + 1:02}"})
            for n in range(20)
        ),
    )
    define(context, behaviors=[{"id": "b", "name": HOSTILE, "definition": HOSTILE, "scope": "final_reply"}])
    page = tmp_path / "report.html"
    assert "nothing to report" in cli("report", "--dataset", "d", "--html", page, status=2)["error"]
    plant(context, "b", {f"t{n}": presence_answer(0.9, 0.1, 0) for n in range(20)})
    cli("report", "--dataset", "d", "--html", page)
    assert "Unchecked" in page.read_text(encoding="utf-8")

    work(context, np.arange(20) % 2 == 0, 20)
    cli("report", "--dataset", "d", "--html", page)
    html = page.read_text(encoding="utf-8")
    assert not re.search(r"<(script|img|link|a)\b|url\(|@import", html)
    for part in ("Audited", "50.0%", "Week by week", "Precision", "Secret &lt;script&gt;", "Method"):
        assert part in html
    cli("report", "--dataset", "d", "--html", page, "--no-examples")
    assert "Secret" not in page.read_text(encoding="utf-8")


def test_python_interface(context, tmp_path):
    make_pool(context, [np.nan] * 12, metadata=lambda n: {"half": n < 6})
    scores = tmp_path / "scores.csv"
    scores.write_text("trace_id,behavior,p_present\n" + "".join(f"t{n},b,0.2\n" for n in range(12)))
    with tracejury.Workspace() as workspace:
        assert workspace.import_results(scores, dataset="d", scorer="x")["added"] == 12
        workspace.insights.start_audit("d", "b", size=12)
        for claim in workspace.claim("d", "b", count=12, kind="audit"):
            workspace.label(**claim, label="present")
        assert workspace.insights.report("d")["behaviors"][0]["present"]["estimate"] == 1
        assert workspace.results("d")["learned_p_present"].min() > 0.5
        assert workspace.insights.quality("d", "b")["labels"] == 12
        assert [side["name"] for side in workspace.insights.compare("d", "b", by="half")["sides"]] == [
            "true",
            "false",
        ]
        assert not workspace.insights.check("d", max_rate={"b": 0.5})["passed"]
        workspace.insights.set_learning("b", on=False)
        assert workspace.results("d")["learned_p_present"].isna().all()
