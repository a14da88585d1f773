"""A figure says what it rests on and what it leaves out, and never says what did not happen."""

import re
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from tests.simulation import make_pool, synthetic_pool, work
from tests.support import CLEAR, add, chat, define, jsonl, main_share, plant, rows, run, source
from tracejury.cli import main
from tracejury.domain.intervals import Interval
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.question_types.scale import rating
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Failure
from tracejury.domain.rounding import apart, in_percent
from tracejury.domain.users import User
from tracejury.insights import Insights
from tracejury.stats.rates import Sample, mean
from tracejury.store import calibrations
from tracejury.templating import render
from tracejury.workflows import catalog
from tracejury.workflows.datasets import browsing
from tracejury.workflows.imports.label_import import import_labels
from tracejury.workflows.imports.result_import import import_results
from tracejury.workflows.insights import differences, metrics, overview, quality, rates, slicing
from tracejury.workflows.review import auditing, labeling, learning
from tracejury.workflows.review.subjects import Subject

DIMENSIONS = [
    {"id": "tone", "description": "It is kind.", "threshold": 2.5},
    {"id": "facts", "description": "True."},
]
FAILED = Failure("server", "It answered 500.")


def printed(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False).output


def words(page):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]+>", "", page, flags=re.S).split())


def rates_of(context, name="b", scorer=None):
    return rates.of(context, metrics.find(context, "d", name, scorer))


def listed(context, address):
    chosen = browsing.Filter.from_address("d", address["scorer"], address)
    return [trace.row.id for trace in browsing.page(context, chosen, 1)]


def give(context, verdicts, dataset="d", **question):
    given = (
        {"trace_id": f"t{n}", "label": verdict} | (question or {"behavior": "b"})
        for n, verdict in verdicts.items()
    )
    assert not import_labels(context, dataset, source(jsonl(*given))).rejected


def with_rubric(context, count, dataset="d", **fields):
    add(context, *(chat(f"t{n}", f"Hello {n}.", "Hi.") for n in range(count)), dataset=dataset)
    define(context, rubrics=[{"id": "r", "dimensions": DIMENSIONS, **fields}])


def test_failed_calls_give_no_pass_rate(context, cli, hosted, services):
    hosted("chat")
    with_rubric(context, 3, "old")
    with_rubric(context, 3)
    define(context, behaviors=[{"id": "b", "definition": "The assistant is brief."}])
    services.intercept = lambda seen: (400, {"error": {"message": "No."}})
    assert run(context).failed == 9
    entry = cli("report", "--dataset", "d")["rubrics"][0]
    assert (entry["passed"]["estimate"], entry["counted"], entry["left_out"]) == (None, 0, {"failed": 3})
    assert {(row["status"], row["verdict"]) for row in rows(context, "results")} == {("failed", None)}
    report = words(Insights(context).report_html("d"))
    assert report.count("There is no rate: scoring failed for 3 traces.") == 2
    assert "%" not in report
    assert cli("compare", "--dataset", "d", "--rubric", "r", "--baseline", "old")["conclusion"] is None


def test_a_trace_with_only_some_dimensions_is_in_no_rate_even_if_it_cannot_pass(context):
    with_rubric(context, 4)
    plant(context, "r/tone", {f"t{n}": rating(score, 0.9) for n, score in enumerate([1, 5, 5, 1])})
    plant(context, "r/facts", {"t2": rating(5, 0.9), "t3": FAILED})
    found = rates_of(context, "r")
    assert (found.counts, main_share(found)) == ({"passed": 1, "failed": 1, "unscored": 2}, (1, 0.25, 1))
    exported = jsonl(*rows(context, "results"))
    with_rubric(context, 4, "copy")
    assert not import_results(context, "copy", "local", source(exported)).rejected


def test_the_scorers_own_count_is_told_from_the_corrected_one(context, cli, monkeypatch):
    make_pool(context, [0.9] * 4 + [0.1] * 6)
    with context.database.write() as db:
        calibrations.save_answers(db, [(result, presence_answer(0.2, 0.8, 0)) for result in (1, 2, 3)])
    monkeypatch.setattr(learning, "status", lambda *_: learning.Status(True, 12, "calibration"))
    (entry,) = cli("report", "--dataset", "d")["behaviors"]
    assert (entry["corrected_by"], entry["scorer_counts"]["present"], entry["raw_counts"]["present"]) == (
        12,
        1,
        4,
    )
    text = printed("report", "--dataset", "d")
    assert "Unchecked: the scorer's count, corrected by 12 labels." in text
    assert "The scorer's own count, unchecked, is 40.0%." in text
    found = rates_of(context)
    assert listed(context, found.accounting.link | {"show": "raw_present"}) == ["t0", "t1", "t2", "t3"]
    assert "corrected by 12 labels" in render("question_cards", overview.summarise(context, "d"), "behavior")


@pytest.fixture
def never_failing(monkeypatch):
    """A failing track record would fail these gates before labels were weighed."""
    monkeypatch.setattr("tracejury.domain.track_records._ENOUGH_MISSED", 1000)


def test_a_gate_never_passes_against_the_labels(context, cli, never_failing):
    def check(*limits, status):
        return cli("check", "--dataset", "d", "--accept-unchecked", *limits, status=status)["checks"][0]

    for dataset in ("old", "d"):
        make_pool(context, np.full(12, 0.01), dataset)
    assert check("--max-rate", "b", "5%", status=0)["estimate"] == 0
    give(context, {0: "present", 1: "present"})
    assert check("--max-rate", "b", "5%", status=1)["estimate"] == pytest.approx(2 / 12)
    assert check("--baseline", "old", "--max-rise", "b", "5%", status=1)["worst"] == pytest.approx(2 / 12)
    give(context, {0: "present", 1: "present"}, "old")
    assert check("--baseline", "old", "--max-rise", "b", "5%", status=0)["worst"] == 0

    with_rubric(context, 4, "rated")
    for name in ("r/tone", "r/facts"):
        plant(context, name, {f"t{n}": rating(5, 0.9) for n in range(4)}, "rated")
    give(context, {0: "1"}, "rated", rubric="r", dimension="tone")
    failed = cli("check", "--dataset", "rated", "--accept-unchecked", "--min-pass-rate", "r", "90%", status=1)
    assert failed["checks"][0]["worst"] == 0.75


def test_an_unfinished_audit_can_fail_a_gate_and_other_labels_a_finished_one(context, cli, never_failing):
    metric = make_pool(context, np.full(400, 0.01))
    learning.switch(context, QuestionKey("b"), on=False)
    auditing.start(context, metric, 100, seed=1)
    work(context, np.arange(400) % 2 == 0, 12)
    (checked,) = cli("check", "--dataset", "d", "--accept-unchecked", "--max-rate", "b", "5%", status=1)[
        "checks"
    ]
    assert (checked["basis"], checked["labels"]) == ("audit", 12)

    drawn = {int(row["trace_id"][1:]) for row in rows(context, "labels")}
    drawn.update(work(context, [False] * 400, 88))
    assert cli("check", "--dataset", "d", "--max-rate", "b", "20%")["passed"]
    give(context, dict.fromkeys(sorted(set(range(400)) - drawn)[:100], "present"))
    assert cli("check", "--dataset", "d", "--max-rate", "b", "20%", status=1)["checks"][0]["worst"] > 0.25


def test_a_fully_labelled_dataset_has_its_rates_with_no_audit_and_no_scorer(context, cli):
    with_rubric(context, 4)
    give(context, dict(enumerate("1555")), rubric="r", dimension="tone")
    give(context, dict(enumerate("5553")), rubric="r", dimension="facts")
    (entry,) = cli("report", "--dataset", "d")["rubrics"]
    assert (entry["basis"], entry["labels"], entry["mean"]["estimate"]) == ("labels", 4, 4.25)
    assert entry["not_passed"] == {"estimate": 0.25, "low": 0.25, "high": 0.25}
    assert cli("check", "--dataset", "d", "--min-pass-rate", "r", "75%")["passed"]
    found = rates_of(context, "r")
    assert listed(context, found.accounting.link | {"show": found.breakdown.part("not_passed").show}) == [
        "t0"
    ]
    card = words(render("rubric_counts", overview.summarise(context, "d").rubrics[0]))
    assert "Labels 3 passed 1 not passed 0 undecided ✓ Labelled: 75.0% passed 4 labelled" in card

    labeling.label(context, Subject("d", "t1", "r/tone"), "", kind="exclusion")
    (entry,) = cli("report", "--dataset", "d")["rubrics"]
    assert (entry["counted"], entry["left_out"], entry["passed"]["low"]) == (3, {"excluded": 1}, 0.5)


def test_a_reviewer_is_told_how_many_of_a_figures_traces_are_hidden(context):
    make_pool(context, [0.55, 0.99])
    reviewer = replace(context, user=User("kim", "reviewer"))
    chosen = browsing.Filter("d", question=QuestionKey("b"), show="present")
    assert (browsing.count(reviewer, chosen), browsing.count_hidden(reviewer, chosen)) == (1, 1)


def test_a_comparison_says_how_many_traces_each_rate_is_of(context):
    make_pool(
        context, [0.9, 0.1, np.nan, np.nan, 0.9], metadata=lambda n: {"plan": "free" if n < 4 else "pro"}
    )
    text = printed("compare", "--dataset", "d", "--by", "plan")
    assert "free, 2 of 4 traces: 50.0% (unchecked), leaving out 2 unscored" in text
    assert "against 50.0% of free (2 of 4 traces)" in text


def test_no_trace_drops_out_of_a_cut_by_date(context, cli):
    days = [str(date(2026, 1, 1) + timedelta(n)) for n in range(70)] + ["n/a", None]
    make_pool(context, np.full(72, 0.9), metadata=lambda n: {"phone": 2125550100 + n, "Seen": days[n]})
    found = cli("compare", "--dataset", "d", "--period", "day")
    assert [(side["name"], side["traces"]) for side in found["sides"][-3:]] == [
        ("2026-03-11", 1),
        ("(earlier)", 10),
        ("(none)", 2),
    ]
    assert cli("trend", "--dataset", "d")["left_out"] == {"undated": 2}
    note = "Traces with no date in “Seen”: 2. Some have instead: “n/a”."
    assert note in printed("trend", "--dataset", "d")
    assert note in words(Insights(context).report_html("d"))
    assert "n/a" not in Insights(context).report_html("d", examples=False)


@pytest.mark.parametrize(
    ("field", "value", "is_date"),
    [
        ("order", 1772442000, False),
        ("account_no", "1234567890", False),
        ("ticket", 20260302, False),
        ("created_by_id", 1772442000, False),
        ("createdAt", 1772442000, True),
        ("meta.ts", "1773010800000", True),
        ("anything", "2 March 2026", True),
    ],
)
def test_a_number_is_a_date_only_in_a_field_named_for_one(context, field, value, is_date):
    metric = make_pool(context, [0.9], metadata=lambda n: {field: value})
    assert slicing.fields(context, metric.dataset) == {field: is_date}


def test_a_week_that_shows_earlier_results_opens_those(context):
    metric = make_pool(context, [0.9, 0.1], metadata=lambda n: {"day": "2026-03-02"})
    define(context, behaviors=[{"id": "b", "definition": "The assistant is curt."}])
    slices = slicing.by_date(context, metric.dataset, "day", "week")
    (week,) = differences.weekly(context, metrics.find(context, "d", "b"), slices).weeks
    assert listed(context, week.rates.accounting.link | {"show": "present"}) == ["t0"]


def test_thin_evidence_gets_no_green_badge_and_no_forecast(context):
    chances, truth = synthetic_pool(0.15, "good", 2000)
    auditing.start(context, make_pool(context, chances), 1, seed=1)
    learning.switch(context, QuestionKey("b"), on=False)
    work(context, truth, 1)
    found = rates_of(context)
    assert (found.badge, found.more_labels) == (("Too few labels", ""), None)
    auditing.start(context, found.metric, 60, again=True, seed=2)
    work(context, truth, 30)
    assert (rates_of(context).badge, rates_of(context).more_labels) == (("Audit under way", ""), None)
    work(context, truth, 30)
    assert rates_of(context).badge == ("✓ Audited", "passed")
    totals = []
    for _ in range(6):
        totals.append((found := rates_of(context)).labels + found.more_labels)
        work(context, truth, 10)
    assert max(totals) < 2 * min(totals)


def test_a_few_hits_do_not_make_a_measure_certain(context):
    metric = make_pool(context, [0.9] * 4 + [0.1] * 20)
    give(context, dict.fromkeys(range(4), "present"))
    measures = quality.assess(context, metric, metric.questions[0]).measures
    for name in ("recall", "precision", "agreement"):
        assert (measures[name].estimate, measures[name].low) == (1, pytest.approx(0.4, abs=0.1))


def test_a_slice_takes_no_rate_from_labels_outside_it():
    strata, values = np.array([0] * 5 + [1] * 4), np.array([0.0] * 5 + [1.0] * 4)
    assert mean(Sample(np.array([95.0, 5]), strata, values, strata == 0)).estimate == 0
    assert mean(Sample(np.array([80.0, 20]), strata, values, strata == 0)).estimate is None


def test_a_judges_cost_is_that_of_its_own_answers(context, hosted, services):
    hosted("chat", input_price=100, output_price=0)
    metric = make_pool(context, [0.9] * 4)
    define(
        context, behaviors=[{"id": "asks", "definition": "It asks.", "rule": {"text_matches": "Question"}}]
    )
    services.intercept = lambda seen: (
        (400, {"error": {"message": "No."}}) if "Question 0" in str(seen.body) else None
    )
    finished = run(context)
    give(context, dict.fromkeys(range(4), "present"))
    (saved,) = metric.questions
    _, (_, judge) = quality.rivals(context, quality.labelled(context, metric, saved), saved)
    assert (finished.answered, finished.failed, judge.cost) == (7, 1, pytest.approx(10))


def test_rounding_never_contradicts_a_verdict(context):
    assert [apart(4.16, 4.2), apart(4.2, 4.2), apart(4.1996, 4.2), apart(3.04, 4.2)] == [
        "4.16",
        "4.2",
        "4.1996",
        "3.0",
    ]
    assert [in_percent(share) for share in (0, 0.0002, 0.5, 0.9997)] == ["0.0%", "0.02%", "50.0%", "99.97%"]
    side = differences.Side("new", None, {"present": Interval(-0.05, -0.114, -0.0003)})
    assert (side.gap_rows[0].limits, side.gap_rows[0].meaning) == ("-11.4 to -0.03", "lower")

    with_rubric(context, 1, pass_threshold=0.8)
    for name in ("r/tone", "r/facts"):
        plant(context, name, {"t0": rating(4.16, 0.9)})
    grade, rubric = browsing.open_trace(context, "d", "t0").grades["r"], catalog.load(context).rubric("r")
    assert "4.16 of 5 ✕ Not passed Under the pass mark of 4.2" in words(
        render("grade_line", rubric, grade, [])
    )

    make_pool(context, [0.9] + [0.1] * 2, dataset="third")
    text = printed("check", "--dataset", "third", "--accept-unchecked", "--max-rate", "b", "33.3%")
    assert "FAIL b: present is 33.33%. The limit is 33.3%." in text


def test_the_report_gives_a_rubrics_minimums(context):
    with_rubric(context, 1)
    for name in ("r/tone", "r/facts"):
        plant(context, name, {"t0": rating(4, 0.9)})
    assert "a mean of 3 or more and meets each minimum: Tone 2.5." in words(
        Insights(context).report_html("d")
    )


def test_results_under_another_scorer_are_found(context, cli):
    make_pool(context, [np.nan] * 2)
    rule = {"id": "asks", "definition": "It asks.", "rule": {"text_matches": "Question 0"}}
    define(context, behaviors=[rule, {"id": "c", "definition": "The assistant is curt."}])
    plant(context, "c", {"t0": CLEAR})
    cli("score", "--dataset", "d", "--behavior", "asks")
    import_results(
        context, "d", "theirs", source(jsonl({"trace_id": "t0", "behavior": "b", "p_present": 0.9}))
    )

    assert rates_of(context, "b", "local").basis_in_words == "Scored by theirs, but not by local."
    by = {
        entry["id"]: (entry["scorer"], entry["counted"])
        for entry in cli("report", "--dataset", "d")["behaviors"]
    }
    assert by == {"b": ("theirs", 1), "asks": ("local", 2), "c": ("local", 1)}
    assert rates_of(context, "asks", "theirs").basis_in_words == "Counted by an exact rule."
    assert listed(context, {"scorer": "theirs", "question": "asks", "show": "present"}) == ["t0"]
    assert QuestionKey("asks") in browsing.open_trace(context, "d", "t0", scorer="theirs").results


def test_a_trace_too_long_for_excel_is_named_on_a_page_that_offers_csv(context, http):
    add(context, chat("short", "Hello."), chat("<long>", "word " * 7000))
    refused = http.get("/api/download", params={"what": "traces", "dataset": "d", "format": "xlsx"})
    assert (refused.status_code, refused.headers["content-type"]) == (400, "text/html; charset=utf-8")
    assert "The trace “&lt;long&gt;” does not fit in Excel" in refused.text
    link = re.search(r'href="([^"]+)">Download it as CSV', refused.text)[1]
    assert "<long>" in http.get(link.replace("&amp;", "&")).text
