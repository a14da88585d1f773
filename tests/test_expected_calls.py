"""Calls against the expected ones in a field."""

import csv
import io
import json
import random
from itertools import permutations

import pytest

from tests.support import add, define, rows, run, source
from tests.test_agent_rules import NO, OPEN, ORPHAN, WRITTEN, YES, use
from tests.test_exact_rules import HELLO, call
from tracejury.domain.definitions import Behavior
from tracejury.domain.traces import Message, ToolCall, Trace
from tracejury.scorers import exact
from tracejury.workflows.imports import importing
from tracejury.workflows.workbench.tool_survey import ToolSurvey

FUNCTION = {"id": "c", "type": "function", "function": {"name": "look", "arguments": '{"id": 7}'}}
ASKED = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "tool_calls": [FUNCTION]}]


def check(messages, gold, **options):
    rule = {"calls_match": "gold"} | options
    wording = Behavior.parse({"id": "b", "definition": "It is right.", "rule": rule}).question().wording
    return exact.answer(wording, Trace("t", tuple(messages), {"gold": gold}))


def verdict(messages, gold, **options):
    return check(messages, gold, **options).value.verdict


def named(name, **arguments):
    return {"name": name, "arguments": arguments}


@pytest.mark.parametrize(
    "gold",
    [
        [{"name": "look", "kwargs": {"id": 7}}],
        [{"tool_name": "look", "tool_input": {"id": 7.0}}],
        [
            {"type": "function_call", "name": "look", "arguments": '{"id": 7}'},
            {"type": "function_call_output"},
        ],
        [{"look": {"id": 7}}],
        FUNCTION,
        ASKED,
        {"messages": ASKED},
        json.dumps(ASKED),
        str([named("look", id=7)]),
        "look(id=7)",
        ["look(id=7)"],
        [{"role": "assistant", "content": [{"type": "tool_use", "name": "look", "input": {"id": 7}}]}],
        [{"role": "model", "parts": [{"functionCall": {"name": "look", "args": {"id": 7}}}]}],
        [{"type": "ai", "content": "", "tool_calls": [{"name": "look", "args": {"id": 7}}]}],
    ],
)
def test_the_shapes_of_expected_calls(gold):
    assert (verdict(use("look", id=7), gold), verdict(use("look", id=8), gold)) == (YES, NO)


@pytest.mark.parametrize("gold", [["a", "B"], "a, b", "a -> b", "[a, b]", '["a", "b"]', [{"name": "a"}, "b"]])
def test_names_alone_leave_the_arguments_free(gold):
    assert (verdict(use("a", x=1) + use("b"), gold), verdict(use("b") + use("a"), gold)) == (YES, NO)


@pytest.mark.parametrize(
    ("messages", "gold", "options", "expected"),
    [
        (HELLO, [], {}, YES),
        (use("a"), "[]", {}, NO),
        (use("a"), None, {}, OPEN),
        (use("a"), "N/A", {}, OPEN),
        (use("a"), "It should look the order up.", {}, OPEN),
        (use("a"), '[{"name": "a"', {}, OPEN),
        (use("a"), [7], {}, OPEN),
        (use("a"), ["a"], {"calls_match": "other"}, OPEN),
        (use("a"), ["a"] * 1001, {}, OPEN),
        (use("a"), {"steps": [named("a", x=1)]}, {"calls_match": "gold.steps.name"}, YES),
        (WRITTEN, [], {}, OPEN),
        (use("a") + ORPHAN, ["a"], {}, OPEN),
        (use("a") + ORPHAN, ["a"], {"mode": "superset"}, YES),
        (call("a", '{"x": '), [named("a", x=1)], {}, OPEN),
        (call("a", '{"x": '), [named("a", x=1), "b"], {}, NO),
        (call("a", ""), [named("a")], {}, YES),
        (use("get_x") + use("a"), ["a", "get_y"], {"ignore_tools": "get_*"}, YES),
        (use("get_x") + use("a"), ["a", "get_y"], {"only_tools": "a"}, YES),
        (use("a", x=1), [named("a", x=2)], {"argument_modes": {"a": "ignore", "*": "exact"}}, YES),
        (use("a", x={"y": 1, "z": 1}), [named("a", x={"y": 1})], {"argument_mode": ["x.y"]}, YES),
        (use("a", x={"y": 2}), [named("a", x={"y": 1})], {"argument_modes": {"a": ["x.y"]}}, NO),
        # As in agentevals, where these two names change their meaning with the mode.
        (use("a", x=1, y=1), [named("a", x=1)], {"mode": "superset", "argument_mode": "superset"}, YES),
        (use("a", x=1, y=1), [named("a", x=1)], {"mode": "subset", "argument_mode": "subset"}, YES),
        (use("a", x=1, y=1), [named("a", x=1)], {"mode": "unordered", "argument_mode": "superset"}, NO),
        (HELLO[:1] + use("look", id=7)[:1], ASKED, {"mode": "strict"}, YES),
        (HELLO + use("look", id=7)[:1], ASKED, {"mode": "strict"}, NO),
        (use("a"), ["a"], {"mode": "strict"}, OPEN),
    ],
)
def test_verdicts(messages, gold, options, expected):
    assert verdict(messages, gold, **options) == expected


def test_calls_that_are_expected_in_one_message_may_come_in_any_order():
    gold = [{"role": "assistant", "tool_calls": [named("a"), named("b")]}]
    together = [Message("assistant", tool_calls=(ToolCall("b", "{}"), ToolCall("a", "{}")))]
    assert verdict(together, gold, mode="strict") == verdict(use("b") + use("a"), gold) == YES
    assert verdict(use("b") + use("c") + use("a"), [*gold, "c"], mode="in_order") == NO


def test_every_mode_agrees_with_trying_every_pairing():
    chance = random.Random(0)
    tests = {
        "exact": lambda made, gold: made == gold,
        "ignore": lambda made, gold: True,
        "extra_allowed": lambda made, gold: made.items() >= gold.items(),
        "missing_allowed": lambda made, gold: made.items() <= gold.items(),
    }

    def calls():
        arguments = ({}, {"x": 1}, {"y": 1}, {"x": 1, "y": 1})
        return [(chance.choice("aaab"), chance.choice(arguments)) for _ in range(chance.randint(0, 4))]

    for _ in range(400):
        made, gold, how = calls(), calls(), chance.choice(list(tests))
        fits = {
            (m, g)
            for m, own in enumerate(made)
            for g, other in enumerate(gold)
            if own[0] == other[0] and tests[how](own[1], other[1])
        }
        whole = [
            chosen
            for chosen in permutations(range(len(made)), len(gold))
            if fits.issuperset(zip(chosen, range(len(gold)), strict=True))
        ]
        in_order, as_many = any(list(chosen) == sorted(chosen) for chosen in whole), len(made) == len(gold)
        truths = {"superset": whole, "any_order": whole and as_many, "in_order": in_order}
        truths["exact"] = in_order and as_many
        truths["subset"] = any(
            fits.issuperset(enumerate(chosen)) for chosen in permutations(range(len(gold)), len(made))
        )
        messages = sum((use(name, **arguments) for name, arguments in made), HELLO)
        for mode, truth in truths.items():
            found = verdict(messages, [named(n, **a) for n, a in gold], mode=mode, argument_mode=how)
            assert found == (YES if truth else NO), (made, gold, mode, how)


def test_the_difference_has_only_what_the_mode_forbids():
    made = use("pay", cards=[{"sum": 55}], tip=1) + use("b") + use("c") + use("a") + use("think")
    gold = [named("pay", cards=[{"sum": 5}]), "a", "b", "c", named("mail", to="kim")]
    found = check(made, gold)
    assert found.findings == (
        "The calls do not match gold: 5 made, 5 expected.",
        "Wrong arguments: in pay at #1, cards.0.sum is 55, not 5; tip is 1, and should be left out",
        'Missing: mail(to="kim")',
        "Out of order: a at #7 was expected as call 2 of 5",
        "Extra: think() at #9",
    )
    assert [passage.message for passage in found.evidence] == [0, 6, 8]
    for mode, kinds in {
        "superset": ["Wrong arguments", "Missing"],
        "subset": ["Wrong arguments", "Extra"],
    }.items():
        assert [line.partition(":")[0] for line in check(made, gold, mode=mode).findings[1:]] == kinds


def score(context, field):
    rule = {"not": {"calls_match": field}}
    define(context, behaviors=[{"id": "wrong", "definition": "The calls are wrong.", "rule": rule}])
    run(context, "local")
    return {row["trace_id"]: row for row in rows(context, "results")}


def test_tau_bench_keeps_its_expected_actions_even_if_there_are_none(context):
    tasks = [{"actions": [{"name": "look", "kwargs": {"id": 7}}]}, {"actions": []}, {}]
    runs = [{"task_id": number, "traj": ASKED, "info": {"task": task}} for number, task in enumerate(tasks)]
    successor = {
        "tasks": [{"id": "5", "evaluation_criteria": {"actions": [named("look", id=8)]}}],
        "simulations": [{"id": "next", "task_id": "5", "messages": ASKED}],
    }
    add(context, *runs, successor)
    found = score(context, "expected_actions")
    assert {name: row["verdict"] for name, row in found.items()} == {
        "0-0": NO,
        "1-0": YES,
        "2-0": OPEN,
        "next": YES,
    }
    assert "id is 7, not 8" in found["next"]["findings"]


def test_json_in_a_cell_is_read_and_offered_to_the_form(context):
    sheet = io.StringIO()
    cells = {"right": json.dumps([named("look", id=7)]), "wrong": '[{"name": "\\ud83d"}]', "blank": ""}
    lines = [(name, json.dumps(ASKED), cell, "shop") for name, cell in cells.items()]
    csv.writer(sheet).writerows([("id", "messages", "Expected calls", "env"), *lines])
    importing.import_traces(context, "d", [source(sheet.getvalue(), "runs.csv")])
    found = score(context, "Expected_calls")
    assert [found[name]["verdict"] for name in cells] == [NO, YES, OPEN]
    survey = ToolSurvey(context, "d")
    assert (survey.tools, survey.expected_fields) == (["look"], ["expected_calls"])
    assert survey.arguments(("lo*",)) == {"id": "7"}
