"""The steps that the walk-throughs rest on: gates in a fresh workspace, settling, and settled labels."""

import pytest

from tests.support import CLEAR, add, agent_run, chat, define, fill_queue, plant, rows
from tracejury.domain.questions import QuestionKey
from tracejury.workflows.datasets import browsing
from tracejury.workflows.insights import metrics, rates
from tracejury.workflows.review import auditing, blindness, labeling, queue, team
from tracejury.workflows.review.subjects import Subject

RUBRIC = {
    "id": "r",
    "scale": [1, 3],
    "dimensions": [{"id": one, "description": f"It is {one}."} for one in "ab"],
}


@pytest.fixture
def two_runs(context):
    """Of 50 traces each, 20 of "old" and 7 of "new" hand off."""
    for dataset, handoffs in (("old", 20), ("new", 7)):
        add(context, *agent_run(handoffs), dataset=dataset)
    define(
        context,
        behaviors=[{"id": "handoff", "definition": "Hands off.", "rule": {"tool_called": "transfer*"}}],
    )


def test_compare_scores_both_sides_and_says_what_it_found(cli, two_runs):
    found = cli("compare", "--dataset", "new", "--baseline", "old", "--score")
    assert (
        found["conclusion"] == "Present in 14.0% of new, against 40.0% of old. That is lower, beyond chance."
    )
    gap = found["sides"][1]["difference"]["present"]
    assert gap == pytest.approx({"estimate": -0.26, "low": -0.415, "high": -0.086}, abs=0.001)  # Newcombe's.


def test_compare_pairs_cases_and_a_gate_on_chance_writes_files_for_ci(cli, two_runs, tmp_path):
    runs = ("--dataset", "old", "--baseline", "new", "--pair-by", "id")
    files = ("--junit", tmp_path / "gate.xml", "--markdown", tmp_path / "gate.md")
    assert "as --score does" in cli("check", *runs, "--no-rise", "handoff", *files, status=2)["error"]
    assert 'errors="1"' in (tmp_path / "gate.xml").read_text()
    (check,) = cli("check", *runs, "--no-rise", "handoff", "--score", *files, status=1)["checks"]
    assert check["rose"] == [f"t{number}" for number in range(7, 20)]
    assert 'failures="1"' in (tmp_path / "gate.xml").read_text()
    assert "| 14.0% | 40.0% |" in (tmp_path / "gate.md").read_text()
    assert cli("check", *runs, "--no-fall", "handoff")["passed"]
    paired = cli("compare", *runs, "--behavior", "handoff")["paired"]
    assert (paired["cases"], paired["rose"], paired["fell"]) == (50, check["rose"], [])
    assert paired["difference"] == pytest.approx({"estimate": 0.26, "low": 0.157, "high": 0.399}, abs=0.001)
    assert [row["id"] for row in cli("compare", *runs)["changes"]] == ["handoff"]


def test_a_gate_names_the_unscored_side_and_can_score_it(cli, two_runs):
    gate = ("--max-rise", "handoff", "2%")
    cli("score", "--dataset", "new")
    (check,) = cli("check", "--dataset", "new", "--baseline", "old", *gate, status=1)["checks"]
    assert "“old”: 50 of 50 traces have no answer" in check["notes"][0]
    assert cli("check", "--dataset", "new", "--baseline", "old", *gate, "--score")["passed"]
    (check,) = cli("check", "--dataset", "old", "--baseline", "new", *gate, status=1)["checks"]
    assert check["estimate"] == pytest.approx(0.26)


def test_a_gate_on_a_tool_that_is_never_called_says_so(cli, context, two_runs):
    define(
        context, behaviors=[{"id": "typo", "definition": "Hands off.", "rule": {"tool_called": "trasnfer"}}]
    )
    (check,) = cli("check", "--dataset", "old", "--max-rate", "typo", "1%", "--score")["checks"]
    assert (
        "No scored trace calls trasnfer. Check the name: they call book, transfer_to_human_agents."
        in check["notes"][0]
    )


@pytest.mark.parametrize(
    "arguments", [["check"], ["nonsense"], ["--nonsense"], ["queue", "claim", "--count", "x"]]
)
def test_a_mistake_in_the_arguments_is_json_too(cli, arguments):
    assert list(cli(*arguments, status=2)) == ["error"]


def test_someone_alone_settles_the_draws_whose_answers_they_saw(context):
    fill_queue(context, 4, value=CLEAR)
    browsing.open_trace(context, "d", "t0")
    metric = metrics.find(context, "d", "fix")
    auditing.start(context, metric)
    for claim in queue.claim(context, "d", count=9):
        labeling.label(context, claim.subject, "absent")
    assert queue.why_nothing(context, "d").cause == "unresolved"
    (case,) = team.to_settle(context, "d")
    labeling.label(context, case.subject, "present", kind="adjudication")
    found = rates.of(context, metric)
    assert (found.rows[0].text, found.is_census, team.to_settle(context, "d")) == ("25.0%", True, [])


def test_a_bar_in_the_list_reveals_only_its_own_queued_item(context):
    fill_queue(context, 2)
    first = browsing.page(context, browsing.Filter("d"), 1)[0].row
    blindness.note_listed(context, "d", {first.revision_id: [QuestionKey("fix")]})
    for trace_id in ("t0", "t1"):
        labeling.label(context, Subject("d", trace_id, "fix"), "absent")
    assert {row["trace_id"]: row["blind"] for row in rows(context, "labels")} == {"t0": False, "t1": True}


def test_labels_that_no_audit_uses_are_pointed_out(context):
    fill_queue(context, 2)
    plant(context, "fix", {"t0": CLEAR})
    labeling.label(context, Subject("d", "t0", "fix"), "absent")
    changed, unused = rates.of(context, metrics.find(context, "d", "fix")).notes
    assert changed == "Labels give another answer for 1 trace. With those, it is 0.0% present."
    assert unused.startswith("Labels on 1 of the 2 traces give no rate")


def test_settled_labels_have_one_row_an_item(cli, context):
    add(context, *(chat(f"t{n}", "Hello.", f"Reply {n}.") for n in range(6)))
    define(context, rubrics=[RUBRIC])
    assert cli("queue", "send", "--dataset", "d", "--rubric", "r") == {"sent": 12}
    team.set_policy(context, "d", reviews=3)
    for number, levels in enumerate(["333", "113", "123", "2", "22", "111"]):
        for name, level in zip(("ana", "ben", "cy"), levels, strict=False):
            labeling.label(context.acting_as(name), Subject("d", f"t{number}", "r/a"), level)
    labeling.label(context, Subject("d", "t2", "r/a"), "2", kind="adjudication", note="Mild")
    labeling.label(context, Subject("d", "t4", "r/a"), "", kind="exclusion")
    add(context, chat("t5", "Hello.", "Reply 5.", "A later turn."))
    found = cli("export", "settled", "--dataset", "d")
    assert [(row["trace_id"], row["label"], row["state"], row["label_by_cy"]) for row in found] == [
        ("t0", "3", "agreed", "3"),
        ("t1", None, "disputed", "3"),
        ("t2", "2", "ruled", "3"),
        ("t3", None, "open", None),
        ("t4", None, "excluded", None),
        ("t5", "1", "agreed", "1"),
    ]
    assert [row["current"] for row in found] == [True] * 5 + [False]
    assert (found[2]["ruled_by"], found[2]["note"]) == ("lead", "Mild")
