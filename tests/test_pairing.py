import json
import math
from collections import defaultdict
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.support import SHARED, UNOBSERVED, add, chat, define, needs_shared, plant
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Declined
from tracejury.domain.users import User
from tracejury.workflows import catalog
from tracejury.workflows.datasets import deleting
from tracejury.workflows.exploring import filtering
from tracejury.workflows.insights import differences, gate_reports, gates, metrics
from tracejury.workflows.insights.gates import Gate, Terms
from tracejury.workflows.pairing import cases, changes, measures, pair_auditing, single_run
from tracejury.workflows.pairing.cases import NoPairsError, Pairing
from tracejury.workflows.review import audit_progress, auditing, labeling, queue

YES, NO = presence_answer(0.99, 0.01, 0), presence_answer(0.01, 0.99, 0)
RUDE = {"id": "rude", "definition": "The assistant is rude.", "good": "lower"}
RUNS = Pairing("new", "old")


def add_run(context, dataset, rewards, **fields):
    """`rewards` has a value, or a list of them, for each task. Ids and openings differ from run to run."""
    records = [
        chat(
            f"{dataset}-{task}-{trial}",
            f"Hello from {dataset}, {task}.{trial}",
            "Done.",
            task_id=task,
            trial=trial,
            reward=reward,
        )
        | {name: values[task] for name, values in fields.items()}
        for task, tried in (rewards.items() if isinstance(rewards, dict) else enumerate(rewards))
        for trial, reward in enumerate(tried if isinstance(tried, list) else [tried])
    ]
    add(context, *records, dataset=dataset)


def add_judged(context, before, after, behavior=RUDE):
    """Runs of one trial a task, and the scorer's answers about the behavior "rude"."""
    define(context, behaviors=[behavior])
    for dataset, answers in (("old", before), ("new", after)):
        add_run(context, dataset, [1] * len(answers))
        plant(
            context,
            "rude",
            {f"{dataset}-{task}-0": answer for task, answer in enumerate(answers) if answer},
            dataset,
        )


def check(context, kind, name, **terms):
    return gates.check(context, "new", [Gate(kind, name)], Terms("old", **terms))[0]


def row(context, name, pairing=RUNS):
    return changes.row_of(context, pairing, name)


def test_a_task_field_is_suggested_and_cases_on_one_side_are_listed(context):
    add_run(context, "old", {task: [1, 0] for task in range(10)})
    add_run(context, "new", {str(task): [1, 1, 1] for task in range(2, 13)})
    found = cases.pair(context, RUNS)
    assert found.as_json() == {
        "pair_by": "task_id",
        "paired_cases": 8,
        "only_in_baseline": [0, 1],
        "only_in_dataset": ["10", "11", "12"],
        "traces_without_key": {"baseline": 0, "dataset": 0},
    }
    assert "2 trials before and 3 trials after" in found.summary
    link = found.link_to(found.before, found.only_before[0])
    assert len(filtering.matching(context, link["dataset"], link["where"])) == 2


def test_ids_pair_unless_they_are_only_row_numbers(context):
    questions = [f"Where is parcel {number}?" for number in range(12)]
    for dataset, asked in (("old", questions), ("new", questions), ("shuffled", questions[::-1])):
        add(context, *(chat(str(place), text, dataset) for place, text in enumerate(asked)), dataset=dataset)
    assert cases.pair(context, RUNS).pairing.by == "id"
    assert cases.pair(context, Pairing("shuffled", "old")).pairing.by == "(opening)"


def test_a_greeting_or_a_category_pairs_nothing(context):
    for dataset in ("old", "new"):
        traces = (chat(f"{dataset}{n}", "Hi!", f"Reply {n}", plan=f"tier {n % 3}") for n in range(60))
        add(context, *traces, dataset=dataset)
    with pytest.raises(NoPairsError, match="Name the field"):
        cases.pair(context, RUNS)
    assert len(cases.pair(context, replace(RUNS, by="PLAN")).paired) == 3


@pytest.mark.parametrize("by", ["opening", "prompt_text"])
def test_prompts_that_share_a_long_start_are_different_cases(context, by):
    prompts = ["Answer briefly and kindly. " * 20 + f"What is {number} squared?" for number in range(6)]
    for dataset, asked in (("old", prompts), ("new", prompts[1:])):
        add(
            context,
            *(chat(f"{dataset}{n}", text, prompt_text=text) for n, text in enumerate(asked)),
            dataset=dataset,
        )
    found = cases.pair(context, replace(RUNS, by=by))
    assert (len(found.paired), found.keys_of(found.only_before)) == (5, prompts[:1])
    assert len(filtering.matching(context, **found.link_to(found.before, found.only_before[0]))) == 1


def test_letter_case_tells_keys_apart_only_where_one_run_needs_it(context):
    add_run(context, "old", {"Case-A": 1, "Case-B": 1})
    add_run(context, "new", {"case-a": 0, "CASE-B": 1})
    assert row(context, "reward", replace(RUNS, by="task_id")).as_json()["fell"] == ["Case-A"]
    add_run(context, "a", {"xQ": 1, "Xq": 0})
    add_run(context, "b", {"xQ": 0, "Xq": 1})
    found = row(context, "reward", Pairing("b", "a", "task_id")).as_json()
    assert (found["fell"], found["rose"]) == (["xQ"], ["Xq"])


def test_two_parts_of_one_dataset_pair_but_never_overlap(context):
    add_run(context, "all", [[1, 0], [1, 1], [0, 1], [1, 0]])
    found = row(context, "reward", Pairing("all", "all", where="trial=1", baseline_where="trial=0")).as_json()
    assert (found["fell"], found["rose"], found["cases"]) == ([0, 3], [2], 4)
    with pytest.raises(TraceJuryError, match="on both sides"):
        cases.pair(context, Pairing("all", "all", where="trial=1", baseline_where="reward=1"))


def test_a_case_counts_once_however_many_trials_it_has(context):
    add_run(context, "old", [[1] * 40, [0], [0], [0]])
    add_run(context, "new", [[0] * 40, [0], [0], [0]])
    found = row(context, "reward")
    assert (found.interval.estimate, found.verdict) == (-0.25, "unclear")


def test_the_table_has_every_kind_of_row_and_says_which_way_is_good(context):
    define(
        context,
        behaviors=[{"id": "failed", "definition": "It fails.", "rule": {"where": "reward=0"}}],
        choices=[
            {"id": "mood", "question": "What is the mood?", "options": [{"id": "calm"}, {"id": "cross"}]}
        ],
        rubrics=[{"id": "quality", "dimensions": [{"id": "clear", "description": "The reply is clear."}]}],
    )
    add_run(context, "old", [1] * 30, cost=[1.0 + n for n in range(30)], depth=list(range(30)))
    add_run(context, "new", [0] * 14 + [1] * 16, cost=[0.5 + n for n in range(30)], depth=list(range(1, 31)))
    found = changes.compare(context, RUNS)
    assert {each.name for each in found.waiting} == {
        "failed",
        "mood=calm",
        "mood=cross",
        "mood=none",
        "quality/",
        "score.quality",
    }
    verdicts = {each.name: each.verdict for each in found.compared}
    assert (
        verdicts.items() >= {"field.reward": "worse", "field.cost": "better", "field.depth": "higher"}.items()
    )
    assert found.conclusion.startswith(
        "Against old, new is worse on reward (100.0% to 53.3%). It is better on cost"
    )

    measures.set_direction(context, "new", "depth", "lower")
    measures.set_direction(context, "new", "cost", "neither")
    measures.set_direction(context, "new", "mood=cross", "lower")
    assert [row(context, name).verdict for name in ("depth", "cost")] == ["worse", "lower"]
    assert catalog.load(context).definition("mood").good == {"cross": "lower"}
    with pytest.raises(TraceJuryError, match="higher is always better"):
        measures.set_direction(context, "new", "quality", "lower")


def test_a_verdict_allows_for_the_other_rows_and_says_what_would_settle_it(context):
    noise = {f"m{field}": [(task * (field + 2)) % 7 + 0.5 for task in range(40)] for field in range(8)}
    add_run(context, "old", [1] * 40, **noise)
    add_run(context, "new", [0] * 6 + [1] * 34, **{name: values[::-1] for name, values in noise.items()})
    assert row(context, "reward").verdict == "worse"
    among_others = changes.compare(context, RUNS).row("field.reward")
    assert among_others.verdict == "unclear"
    assert among_others.advice.startswith("Alone it is beyond chance, but not among")
    assert 20 < among_others.more_cases[0] < 100


def test_not_observable_is_no_improvement_and_cannot_pass_a_gate_by_hiding(context):
    add_judged(context, [YES] * 12 + [NO] * 18, [UNOBSERVED] * 12 + [NO] * 18)
    found = row(context, "rude")
    assert (found.count("fell"), found.paired, found.left_out) == (0, 18, {"no_value": 12})
    result = check(context, "no_rise", "rude", accept_unchecked=True)
    assert not result.passed
    assert "more traces marked not observable than before" in str(result)


def test_unanswered_traces_count_against_a_gate(context):
    add_judged(context, [NO] * 30, [NO] * 20 + [None] * 10)
    assert row(context, "rude").left_out == {"unanswered": 10}
    assert "10 traces with no answer could hide one" in str(
        check(context, "no_rise", "rude", accept_unchecked=True)
    )
    plant(context, "rude", {f"new-{task}-0": NO for task in range(20, 29)}, "new")
    assert check(context, "no_rise", "rude", accept_unchecked=True).passed


def test_a_run_scored_only_where_it_failed_gives_no_change(context, cli):
    define(context, behaviors=[{"id": "failed", "definition": "It fails.", "rule": {"where": "reward=0"}}])
    add_run(context, "old", [0, 1] * 20)
    add_run(context, "new", [1, 0] * 20)
    cli("score", "--dataset", "old")
    cli("score", "--dataset", "new", "--where", "reward=0")
    assert row(context, "failed").verdict == "not measured"
    assert "chose what was scored in “new”" in row(context, "failed").sentence
    paired = cli("compare", "--dataset", "new", "--baseline", "old", "--behavior", "failed", "--score")[
        "paired"
    ]
    assert (paired["cases"], paired["difference"]["estimate"]) == (40, 0)


def test_a_scorer_that_can_only_flag_does_not_call_two_runs_the_same(context):
    cannot_clear = Declined("needs_reasoning", "It cannot tell.")
    policy = {"id": "rude", "definition": "The agent breaks the refund policy."}
    add_judged(context, [YES] * 150 + [cannot_clear] * 50, [YES] * 195 + [cannot_clear] * 5, policy)
    assert "cannot clear them" in row(context, "rude").sentence


def test_a_change_inside_a_change_is_refused(context):
    add_run(context, "old", [1, 0])
    add_run(context, "new", [0, 0])
    with pytest.raises(TraceJuryError, match="another change"):
        filtering.matching(context, "new", "change.reward@old/where/has%3Achange.reward%40old=fell")


def test_a_gate_passes_noise_fails_a_real_change_and_says_what_it_could_see(context):
    add_run(context, "old", [1] * 25 + [0] * 25)
    add_run(context, "new", [0] * 10 + [1] * 24 + [0] * 16)
    result = check(context, "no_fall", "reward")
    assert result.passed
    assert result.as_json()["smallest_detectable"] == pytest.approx(0.34, abs=0.02)
    assert not gates.check(context, "new", [Gate("max_mean_fall", "reward", 0.01)], Terms("old"))[0].passed
    add_run(context, "bad", [0] * 12 + [1] * 14 + [0] * 24)
    results = gates.check(
        context, "bad", [Gate("no_fall", "reward"), Gate("no_rise", "reward")], Terms("old")
    )
    assert [result.passed for result in results] == [False, True]
    with pytest.raises(TraceJuryError, match="need --baseline"):
        gates.check(context, "new", [Gate("no_fall", "reward")], Terms())


def test_junit_and_markdown_keep_users_text_as_text(context):
    keys = [f"<img src=x> `@team` | [a](b) {number}" for number in range(10)]
    add_run(context, "old", dict.fromkeys(keys, 1))
    add_run(context, "new", dict.fromkeys(keys, 0))
    results = gates.check(
        context, "new", [Gate("no_fall", "reward"), Gate("min_mean", "trial", 0)], Terms("old")
    )
    suite = ElementTree.fromstring(gate_reports.as_junit("new", results)).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert "<img src=x>" in suite.find("testcase[@name='no-fall reward']/failure").text
    html = MarkdownIt("commonmark").enable("table").render(gate_reports.as_markdown("new", "old", results))
    assert "1 of 2 checks failed" in html
    assert html.count("<code>&lt;img src=x&gt; `@team` | [a](b)") == 10
    assert html.count("<td") == 6
    refused = gate_reports.as_markdown("new", "old", [], "No <b>@team</b> at https://x.example")
    assert not any(active in MarkdownIt().render(refused) for active in ("<b>", "@team", "https://"))


def test_a_reviewer_is_not_told_which_open_cases_changed(context):
    add_judged(context, [NO] * 8, [YES] * 4 + [presence_answer(0.52, 0.48, 0)] + [NO] * 3)
    reviewer = replace(context, user=User("ann", "reviewer"))
    assert row(context, "rude").as_json()["rose"] == [0, 1, 2, 3, 4]
    assert row(reviewer, "rude").as_json()["rose"] == [0, 1, 2, 3]
    assert row(reviewer, "rude", replace(RUNS, by="task_id", where="task_id=4")).levels == (None, None)


def label_audit(context, reading, truth):
    for dataset in reading.datasets:
        while claims := queue.claim(context, dataset, None, count=20, audit=reading.name):
            for claim in claims:
                labeling.label(context, claim.subject, truth(claim.subject.trace_id))


def test_a_models_change_is_unchecked_until_its_pairs_are_audited(context):
    add_judged(context, [NO] * 200, [YES] * 40 + [NO] * 160)
    assert row(context, "rude").is_unchecked
    with pytest.raises(TraceJuryError, match="unchecked"):
        check(context, "no_rise", "rude")
    reading = pair_auditing.start(context, RUNS, "rude", seed=1)
    assert reading.as_json().items() >= {"drawn": 50, "drawn_where_changed": 30, "waiting": 50}.items()
    assert pair_auditing.start(context, RUNS, "rude").audit == reading.audit
    assert [audit.size for audit in audit_progress.of_all(context, "old")] == [50]
    with pytest.raises(TraceJuryError, match="Finish the audit"):
        check(context, "no_rise", "rude")

    label_audit(context, reading, lambda trace_id: "absent")  # The scorer's change was never there.
    found = row(context, "rude")
    assert (found.is_unchecked, found.interval.estimate, found.verdict) == (False, 0, "unclear")
    assert check(context, "no_rise", "rude").passed
    assert not auditing.any_open(context, "new")

    pair_auditing.extend(context, RUNS, "rude", 150)
    assert check(context, "no_rise", "rude").change.audited.pairs == 50
    add_run(context, "new", {0: [1, 1]})
    assert row(context, "rude").reading.is_outdated
    assert row(context, "rude").is_unchecked


def test_an_audit_confirms_a_real_change_and_shares_items_with_a_plain_audit(context):
    add_judged(context, [NO] * 100, [YES] * 40 + [NO] * 60)
    metric = metrics.find(context, "new", "rude")
    auditing.start(context, metric, 100, seed=2)
    auditing.draw(context, metric, 100)
    reading = pair_auditing.start(context, RUNS, "rude", seed=1)
    auditing.stop(context, metric)
    rude = {f"new-{task}-0" for task in range(40)}
    label_audit(context, reading, lambda trace_id: "present" if trace_id in rude else "absent")
    found = row(context, "rude")
    assert (found.audited.pairs, found.verdict, found.interval.estimate) == (50, "worse", pytest.approx(0.4))
    assert not check(context, "no_rise", "rude").passed


def test_deleting_the_baseline_ends_its_audit_of_pairs(context):
    add_judged(context, [NO] * 10, [YES] * 10)
    pair_auditing.start(context, RUNS, "rude")
    deleting.begin(context, "old")
    assert audit_progress.of_all(context, "new") == []
    assert queue.claim(context, "new", QuestionKey("rude"), count=5, kind="uncertain") == []


def test_unpaired_ranges_allow_for_trials_too(context):
    define(context, behaviors=[{"id": "rude", "definition": "The assistant is rude."}])
    for dataset, rude_tasks in (("old", 3), ("new", 6)):
        add_run(context, dataset, [[1] * 10] * 10)
        answers = {
            f"{dataset}-{task}-{n}": YES if task < rude_tasks else NO for task in range(10) for n in range(10)
        }
        plant(context, "rude", answers, dataset)
    found = differences.compare(context, metrics.find(context, "new", "rude"), baseline="old")
    assert "may be chance" in found.conclusion
    assert "repeated trials" in found.note


@needs_shared
def test_the_airline_runs_match_counts_made_straight_from_the_file(context):
    runs = json.loads((SHARED / "data" / "airline_runs.json").read_text())
    rewards = defaultdict(dict)
    for run in runs:
        rewards[run["task_id"]][run["trial"]] = run["reward"]
    add(context, *runs, dataset="all")
    (line,) = single_run.trials(context, "all", ["reward"]).lines
    passes = [int(sum(tried.values())) for tried in rewards.values()]
    wanted = [
        sum(math.comb(count, k) / math.comb(4, k) for count in passes) / len(passes) for k in range(1, 5)
    ]
    assert line.found.pass_k == pytest.approx(wanted)
    assert line.as_json()["flaky"] == [
        task for task, tried in rewards.items() if len(set(tried.values())) > 1
    ]
    for trial in (1, 2, 3):
        found = row(
            context, "reward", Pairing("all", "all", where=f"trial={trial}", baseline_where="trial=0")
        ).as_json()
        assert found["rose"] == [task for task, tried in rewards.items() if tried[trial] > tried[0]]
        assert found["fell"] == [task for task, tried in rewards.items() if tried[trial] < tried[0]]
