"""Rules on arguments, order and steps, and rules made of rules."""

import io
import json
from itertools import product

import pytest

from tests.support import add, agent_run, define, run
from tests.test_exact_rules import HELLO, answer, call
from tracejury import TraceJuryError
from tracejury.domain.definitions import Behavior
from tracejury.domain.rules import MOST_LEVELS, MOST_RULES, Rule
from tracejury.domain.traces import Message, ToolCall
from tracejury.formats.definitions import read_definitions, write_definitions

YES, NO, OPEN = "present", "absent", "not_observable"
BLIND = {"tool_called": "cancel", "without_earlier": {"tool_called": "look"}}
SAME = {"tool_called": "cancel", "without_earlier": {"tool_called": "look", "same_argument": "id"}}
UNASKED = {"tool_called": "cancel", "without_earlier": {"text_matches": "yes", "scope": "last_user_message"}}
UNDONE = {"text_matches": "refunded", "without_earlier": "refund"}
ORPHAN = (Message("tool", "ok", tool_call_id="lost"),)
WRITTEN = (Message("assistant", "tool_call: look({})"),)
BOOKING = {"cabin": "Business", "pay": [{"amount": 20}, {"amount": 700}], "bags": 0, "insured": False}

# Between them they have every field. Each comes back whole from a file, and from the form.
EVERY_FIELD = [
    {"tool_called": ["a,b", "*"], "times": 1},
    {"tool_failed": "*", "error_pattern": "no\nway ", "ignore_case": True, "arguments": "id=007"},
    {"call_repeated": "a", "times": 3, "arguments": {"pay": {"amount": ">5"}, "cabin": ["a b", "c"]}},
    {"tool_called": "a", "without_earlier": {"tool_failed": "b", "same_argument": ["id", "who=name"]}},
    {"text_matches": "done", "without_earlier": {"text_matches": "go", "scope": "conversation"}},
    {
        "in_order": [
            "a",
            {"tool_called": "b", "arguments": "x=1"},
            {"text_matches": "c", "scope": "final_reply"},
        ]
    },
    {"not": {"text_matches": "sorry", "scope": "final_reply"}},
    {"not": {"not": {"not": {"steps_over": 7, "steps": "turns"}}}},
    {"calls_match": "gold", "mode": "subset", "argument_mode": "subset", "only_tools": "a*"},
    {
        "not": {
            "calls_match": "task.calls",
            "argument_mode": ["id"],
            "argument_modes": {"x:y": ["exact"], "b": "ignore"},
            "ignore_tools": ["think", "get_*"],
        }
    },
    {"any": [{"all": [UNASKED, {"not": {"where": "reward=1"}}]}, {"all": [{"text_matches": "sorry"}]}]},
    {"all": [{"any": [{"all": [{"any": [{"text_matches": "a", "scope": "any_user_message"}]}]}]}]},
]


def use(name, **arguments):
    return call(name, json.dumps(arguments))


def says(role, text):
    return (Message(role, text),)


def verdict(rule, messages, **fields):
    return answer(rule, messages, **fields).value.verdict


@pytest.mark.parametrize(
    ("rule", "messages", "expected"),
    [
        (BLIND, use("cancel"), YES),
        (BLIND, use("look") + use("cancel"), NO),
        (BLIND, use("cancel") + use("look") + use("cancel"), YES),
        (BLIND, use("look"), NO),
        (BLIND, [Message("assistant", tool_calls=(ToolCall("look"), ToolCall("cancel")))], NO),
        (BLIND, ORPHAN + use("cancel"), OPEN),
        (BLIND, use("cancel") + ORPHAN, YES),
        (BLIND, use("look") + ORPHAN, NO),
        (BLIND, WRITTEN, OPEN),
        (BLIND | {"times": 2}, use("cancel") + use("look") + use("cancel"), NO),
        ({"tool_called": "a", "without_earlier": "a"}, use("a"), YES),
        (SAME, use("look", id="A") + use("cancel", id="A"), NO),
        (SAME, use("look", id=7) + use("cancel", id="7"), NO),
        (SAME, use("look", id="A") + use("cancel", id="B") + use("look", id="B"), YES),
        (SAME, use("look", id=10**20) + use("cancel", id=10**20 + 1), YES),
        (SAME, use("look", id="A") + use("look", id="B") + use("cancel", id=["A", "B"]), NO),
        (SAME, use("look", id="A") + use("cancel", id=["A", "B"]), YES),
        (SAME, call("look", '{"id": "A') + use("cancel", id="A"), OPEN),
        (SAME, use("look", id="A") + use("cancel", code="A"), OPEN),
        (
            {
                "tool_called": "cancel",
                "without_earlier": {"tool_called": "look", "same_argument": "trip.id=id"},
            },
            use("look", id="A") + use("cancel", trip={"id": "A"}),
            NO,
        ),
        (UNASKED, says("user", "yes") + use("look") + use("cancel"), NO),
        (UNASKED, says("user", "yes") + says("user", "wait") + use("cancel"), YES),
        (UNASKED, says("assistant", "say yes") + use("cancel") + says("user", "yes"), YES),
        (UNASKED, use("cancel"), OPEN),
        ({"tool_called": "a", "without_earlier": {"text_matches": "yes"}}, use("a", sure="yes"), YES),
        (UNDONE, says("assistant", "It is refunded.") + use("refund"), YES),
        (UNDONE, use("refund") + says("assistant", "It is refunded."), NO),
        (UNDONE, WRITTEN + says("assistant", "It is refunded."), OPEN),
        ({"in_order": "a, b, a"}, use("a") + use("c") + use("b") + use("a"), YES),
        ({"in_order": ["a", "b"]}, use("b") + use("a"), NO),
        ({"in_order": ["a", "a"]}, use("a"), NO),
        ({"in_order": ["a", "b"]}, use("a") + ORPHAN, OPEN),
        ({"in_order": ["a", "b"]}, WRITTEN, OPEN),
        ({"in_order": [{"tool_failed": "a"}, "a"]}, call("a", result="Error"), NO),
        ({"in_order": [{"tool_failed": "a"}, "a"]}, call("a", result="Error") + use("a"), YES),
        ({"in_order": [{"text_matches": "Hi"}, "a"]}, HELLO + use("a"), YES),
        ({"steps_over": 2}, use("a") + use("b") + HELLO, NO),
        ({"steps_over": 2}, use("a") + use("b") + use("c"), YES),
        ({"steps_over": 2, "steps": "turns"}, use("a") + use("b") + HELLO, YES),
        ({"steps_over": 2}, WRITTEN, OPEN),
        ({"tool_called": "a", "arguments": "x=1 y=2"}, use("a", x=1) + use("a", y=2), NO),
        ({"tool_called": "a", "arguments": "x=1"}, call("a", "{'x': 1}"), YES),
        ({"tool_called": "a", "arguments": "-has:x"}, call("a", '{"x": '), OPEN),
        ({"tool_called": "a", "arguments": "x=1"}, call("a", ""), OPEN),
        ({"tool_called": "a", "arguments": "x=1"}, call("a", '{"x":' * 500 + "1" + "}" * 500), OPEN),
        ({"tool_called": "a", "arguments": "body.x=1"}, use("a", body='{"x": 1}'), YES),
        ({"tool_called": "a", "arguments": 'line~"rm -rf"'}, use("a", line="ls; " * 99 + "rm -rf /"), YES),
    ],
)
def test_verdicts(rule, messages, expected):
    assert verdict(rule, messages) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("cabin=economy,business", YES),
        ("cabin!=business", NO),
        ("pay.amount>500", YES),
        ("pay.0.amount>500", NO),
        ("has:pay.1 -has:pay.2 has:bags -has:reason", YES),
        ("reason=late", NO),
        ("cabin>3", OPEN),
        ({"insured": False, "bags": 0.0, "pay": {"amount": ">= 700"}}, YES),
        ({"cabin": ["first", "economy"]}, NO),
    ],
)
def test_arguments(arguments, expected):
    assert verdict({"tool_called": "book", "arguments": arguments}, use("book", **BOOKING)) == expected


def test_what_is_not_observable_stays_so_unless_another_part_settles_it():
    parts = {NO: {"tool_called": "b"}, OPEN: {"where": "reward=0"}, YES: {"tool_called": "a"}}
    rank = list(parts).index
    for first, second in product(parts, repeat=2):
        both = [parts[first], parts[second]]
        assert verdict({"all": both}, use("a")) == min(first, second, key=rank)
        assert verdict({"any": both}, use("a")) == max(first, second, key=rank)
    assert [verdict({"not": part}, use("a")) for part in parts.values()] == [YES, OPEN, NO]


def test_a_pattern_inside_a_rule_has_its_own_scope_or_the_behaviors():
    rule = {
        "all": [{"text_matches": "Hello", "scope": "any_user_message"}, {"not": {"text_matches": "Hello"}}]
    }
    assert (verdict(rule, HELLO, scope="final_reply"), verdict(rule, HELLO)) == (YES, NO)


def test_a_sentence_that_names_an_earlier_message_does_not_set_the_scope():
    rule = {"text_matches": "Hi", "without_earlier": UNASKED["without_earlier"]}
    assert verdict(rule, HELLO, definition=str(Rule.parse(rule))) == YES


def test_a_rate_of_nothing_suspects_the_spelling_only_of_a_tool_that_is_never_called(cli, context):
    add(context, *agent_run(0))
    rules = {name: {"tool_called": name, "arguments": "x=1"} for name in ("book", "boook")}
    define(
        context, behaviors=[{"id": name, "definition": "It books.", "rule": rules[name]} for name in rules]
    )
    run(context, "local")
    gates = [word for name in rules for word in ("--max-rate", name, "1%")]
    checks = cli("check", "--dataset", "d", *gates)["checks"]
    assert ["Check the name" in json.dumps(check) for check in checks] == [False, True]


def test_the_evidence_is_the_call_that_nothing_came_before():
    found = answer(SAME, use("look", id="A") + use("cancel", id="A") + use("cancel", id="B"))
    assert [passage.message for passage in found.evidence] == [4]
    assert found.findings == ("cancel was called once with no earlier call of look with the same id (B).",)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"tool_failed": "*", "times": 2}, "A tool fails at least 2 times."),
        (SAME, "The tool cancel is called, with no earlier call of look with the same id."),
        (UNASKED, "The tool cancel is called, when the user's latest message does not match “yes”."),
        (
            {"tool_called": "a", "arguments": "n>5 -has:why"},
            "The tool a is called where n is over 5 and why is not given.",
        ),
        ({"in_order": "a, b"}, "There is a call of a, and later a call of b."),
        (
            {"all": [{"not": {"tool_called": "a"}}, {"any": [{"steps_over": 9}, {"tool_failed": "b"}]}]},
            "The tool a is never called, and (there are more than 9 tool calls, or the tool b fails).",
        ),
        (
            {"not": {"calls_match": "gold", "mode": "superset"}},
            "The calls do not include all those in gold, in any order, with the same arguments.",
        ),
    ],
)
def test_a_rule_reads_as_a_sentence(rule, words):
    assert str(Rule.parse(rule)) == words


@pytest.mark.parametrize("rule", EVERY_FIELD)
def test_a_rule_comes_back_from_a_file_and_from_storage(rule):
    behavior = Behavior.parse({"id": "b", "definition": "It happens.", "rule": rule})
    (again,) = read_definitions(io.BytesIO(write_definitions([behavior]).encode()), "f").behaviors
    wording = behavior.question().wording
    assert again.question().wording.version == wording.version
    assert type(wording).model_validate_json(wording.stored()).version == wording.version


def test_a_rule_is_stored_with_only_what_it_says():
    behavior = Behavior.parse({"id": "b", "definition": "It is.", "rule": {"not": SAME}})
    earlier = '"without_earlier":{"same_argument":"id","tool_called":"look"}'
    stored = (
        '{"rule":{"not":{"tool_called":"cancel",' + earlier + '}},"scope":"conversation","text":"It is."}'
    )
    assert behavior.question().wording.stored() == stored
    assert behavior in {behavior.edited()}


def nested(levels):
    return {"not": nested(levels - 1)} if levels else {"tool_called": "a"}


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (nested(MOST_LEVELS + 1), "nested 4 deep"),
        (nested(300), "nested 4 deep"),
        ({"any": [{"tool_called": "a"}] * MOST_RULES}, "up to 50 rules"),
        ({"all": []}, "exactly one of"),
        ({"in_order": ["a"]}, "at least two steps"),
        ({"in_order": ["a", {"where": "x=1"}]}, "a step of in_order"),
        ({"tool_called": "a", "without_earlier": BLIND}, "of its own"),
        ({"where": "x=1", "without_earlier": "a"}, "without_earlier goes only with"),
        ({"tool_called": "a", "same_argument": "id"}, "only inside the without_earlier"),
        (UNDONE | {"without_earlier": SAME["without_earlier"]}, "only inside the without_earlier"),
        ({"tool_called": "a", "arguments": "business"}, "name an argument"),
        ({"tool_called": "a", "arguments": {"x": None}}, "has no value"),
        ({"tool_called": "a", "mode": "subset"}, "mode goes only with calls_match"),
        ({"calls_match": "gold", "argument_mode": "roughly"}, "give exact, ignore"),
        ({"calls_match": "gold", "mode": "strict", "ignore_tools": "a"}, "make it exact"),
        ({"not": {"where": "label.x=present"}}, "can change"),
    ],
)
def test_mistakes_are_named(rule, cause):
    with pytest.raises(TraceJuryError, match=cause):
        Behavior.parse({"id": "b", "definition": "It happens.", "rule": rule})
