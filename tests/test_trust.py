"""The sentence that opens “Is the scorer right?” claims no more than the labels show."""

import numpy as np
import pytest
from click.testing import CliRunner

from tests.simulation import make_pool, work
from tracejury.cli import main
from tracejury.domain.definitions import Behavior, Choice, Rubric
from tracejury.domain.results import Answer
from tracejury.workflows.insights import trust
from tracejury.workflows.insights.quality import Labelled, LabelledAnswer
from tracejury.workflows.review import labeling
from tracejury.workflows.review.subjects import Subject

OPTIONS = [{"id": "a", "description": "A charge"}, {"id": "b", "description": "Signing in"}]
BEHAVIOR, RULE, CHOICE, SCALE = (
    definition.questions()[0].wording
    for definition in (
        Behavior.parse({"id": "b", "definition": "It is brief."}),
        Behavior.parse({"id": "b", "definition": "It is brief.", "rule": {"where": "tokens<9"}}),
        Choice.parse({"id": "c", "question": "What is wanted?", "options": OPTIONS}),
        Rubric.parse({"id": "r", "scale": [1, 5], "dimensions": [{"id": "t", "description": "It is kind."}]}),
    )
)


def judge(cells, wording=BEHAVIOR, *, is_random=True):
    """`cells` count the labels by what the scorer said and what the label is."""
    pairs = [pair for pair, count in cells.items() for _ in range(count)]
    cases = [LabelledAnswer(0, label, 0, Answer(said), Answer(said), False) for said, label in pairs]
    seen = Labelled(wording, cases, {0: 50}, is_random, 0)
    return trust.of(seen, seen.measures([case.shown for case in cases]) if cases else {})


def table(found, missed, false_alarms, cleared):
    yes, no = "present", "absent"
    return {(yes, yes): found, (no, yes): missed, (yes, no): false_alarms, (no, no): cleared}


@pytest.mark.parametrize(
    ("counts", "state", "words"),
    [
        ((0, 0, 0, 0), "unknown", "no trace has both"),
        ((6, 0, 0, 6), "unknown", "12 of 12 labels, which are too few"),
        ((0, 0, 0, 200), "unknown", "none of the 200 labels found the behavior"),
        ((2, 0, 0, 198), "unknown", "only 2 of the 200 labels"),
        ((99, 0, 1, 0), "unknown", "easy to match"),
        ((6, 0, 0, 94), "unknown", "likely, but not shown"),
        ((48, 2, 2, 48), "trust", "it finds 96% of the traces with the behavior"),
        ((15, 5, 3, 77), "care", "label more traces"),
        ((750, 250, 20, 980), "care", "reword the question"),
        ((0, 10, 0, 190), "distrust", "it finds 0%"),  # Though it agrees with 95% of the labels.
        ((2, 0, 20, 178), "distrust", "right on 9% of the traces that it flags"),
    ],
)
def test_a_behavior(counts, state, words):
    found = judge(table(*counts))
    assert found.state == state
    assert words in str(found)
    assert str(found).count(". ") == 0


@pytest.mark.parametrize("counts", [(100, 0, 0, 100), (0, 100, 100, 0)])
def test_labels_that_are_no_sample_neither_clear_nor_condemn(counts):
    found = judge(table(*counts), is_random=False)
    assert (found.state, found.next_step) == ("unknown", "go by an audit, or start one")


def test_a_scorer_that_answers_only_the_easy_traces_is_not_cleared(context, cli):
    truth = np.arange(90) % 2 == 0
    make_pool(context, [*np.where(truth[:60], 0.99, 0.01), *[np.nan] * 30])
    work(context, truth, 90)
    found = cli("quality", "--dataset", "d", "--behavior", "b")
    assert (found["recall"]["estimate"], found["trust"]["state"]) == (1, "care")
    assert "no answer for 30 of the 90" in found["trust"]["sentence"]


def test_other_kinds_of_question():
    assert judge(table(0, 30, 0, 30), RULE).next_step.endswith("change the rule")
    assert judge({("a", "a"): 50, ("b", "b"): 48, ("a", "b"): 2}, CHOICE).state == "trust"
    assert judge({("a", "a"): 98, ("a", "b"): 2}, CHOICE).state == "unknown"
    assert "guessing" in judge({("a", "a"): 180, ("a", "b"): 20}, CHOICE).finding
    # On a scale, being one level out matters little, and missing the low scores matters much.
    assert judge({("2", "1"): 40, ("4", "5"): 60}, SCALE).state == "trust"
    assert judge({("5", "1"): 10, ("5", "5"): 190}, SCALE).state == "distrust"


def test_luck_seldom_clears_a_scorer_that_misses_a_third():
    random, chances = np.random.default_rng(0), [0.1 * 2 / 3, 0.1 / 3, 0, 0.9]
    states = [judge(table(*random.multinomial(100, chances))).state for _ in range(20)]
    assert states.count("trust") <= 1


def test_the_command_leads_with_it_and_labels_on_every_trace_need_no_audit(context, cli):
    truth = np.arange(60) % 2 == 0
    make_pool(context, np.where(truth, 0.99, 0.01))
    asking = "quality", "--dataset", "d", "--behavior", "b"

    def label(numbers):
        for number in numbers:
            labeling.label(context, Subject("d", f"t{number}", "b"), "present" if truth[number] else "absent")

    label(range(40))
    sentence = cli(*asking)["trust"]["sentence"]
    assert "40 of 40 labels, but those are no random sample" in sentence
    assert CliRunner().invoke(main, asking).stdout.splitlines()[0] == sentence
    label(range(40, 60))
    assert cli(*asking)["trust"]["state"] == "trust"

    make_pool(context, np.full(60, 0.01), dataset="blind")
    work(context, np.arange(60) % 4 == 0, 60, dataset="blind")
    assert cli("quality", "--dataset", "blind", "--behavior", "b")["trust"]["state"] == "distrust"
