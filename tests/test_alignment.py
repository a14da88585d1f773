"""Two traces side by side: which turns share a row, where they part, and what is marked."""

import json
import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracejury.domain import marking, matching_up
from tracejury.domain.alignment import Alignment
from tracejury.domain.matching_up import Item, match_up
from tracejury.domain.text_differences import differences
from tracejury.domain.traces import Message, ToolCall, Trace
from tracejury.templating import render

NAMES = ("the baseline", "the new run")
PROMPT, ASKED = Message("system", "You run a bakery's orders."), Message("user", "Two rye loaves for Friday.")


def says(text):
    return Message("assistant", text)


def calls(name, result="ok", call_id="c", **arguments):
    call = ToolCall(name, json.dumps(arguments), call_id)
    return Message("assistant", tool_calls=(call,)), Message("tool", result, tool_call_id=call_id)


def align(first, second):
    return Alignment(Trace("old", tuple(first)), Trace("new", tuple(second)))


def marked(first, second):
    found = differences(first, second)
    return [
        [text[start:end] for start, end in spans] for text, spans in zip((first, second), found, strict=False)
    ]


def test_ids_times_spacing_and_the_order_of_keys_make_no_difference():
    found = align(
        [ASKED._replace(time="2027-01-01"), *calls("order", loaf="rye", count=2)],
        [ASKED, *calls("order", call_id="other", count=2, loaf="rye")],
    )
    assert (found.shared, found.parting, found.action_parting) == (2, None, None)
    assert marking.in_words(found, NAMES) == ("They say and do the same from start to end.", "", "")


def test_wording_parts_before_the_actions_and_an_extra_exchange_shifts_nothing():
    found = align(
        [
            PROMPT,
            ASKED,
            says("Let me look at the stock."),
            *calls("stock", loaf="rye"),
            *calls("order", day="Fri"),
        ],
        [
            PROMPT,
            ASKED,
            says("What is your name?"),
            Message("user", "Noor."),
            says("Let me look at our stock."),
            *calls("stock", loaf="rye"),
            *calls("order", day="Sat"),
        ],
    )
    assert found.rows[2:] == [
        (None, 2, "alone"),
        (None, 3, "alone"),
        (2, 4, "words"),
        (3, 5, "same"),
        (5, 7, "action"),
    ]
    assert found.action_row == 6
    assert marking.in_words(found, NAMES)[:2] == (
        "They part at #3, a turn that only the new run has.",
        "Their actions part after 1 call in common: both call order, but differ in day.",
    )


@pytest.mark.parametrize(
    ("first", "second", "sentence"),
    [
        ([PROMPT, ASKED], [PROMPT._replace(text="Be brief."), ASKED], "at #1, in the system prompt"),
        ([ASKED], [PROMPT, ASKED], "a system prompt that only the new run has"),
        ([ASKED, says("Done.")], [ASKED], "until the new run ends, and the baseline goes on at #2"),
        (calls("stock", "4 left"), calls("stock", "none left"), "in a tool's result"),
        (calls("stock"), calls("order"), "the baseline calls stock, and the new run calls order"),
        ([*calls("stock"), *calls("order")], calls("stock"), "the new run makes no more calls"),
        ([says("Hello."), *calls("stock")], [says("Hi."), *calls("stock")], "Their actions are the same"),
        ([], [ASKED], "until the baseline ends"),
    ],
)
def test_where_they_part_is_said_in_words(first, second, sentence):
    assert sentence in " ".join(marking.in_words(align(first, second), NAMES))


def test_each_call_says_how_it_differs():
    found = align(
        [*calls("who"), *calls("stock", "4"), *calls("price"), *calls("order", count=2), *calls("thank")],
        [*calls("stock", "0"), *calls("price"), *calls("order", count=3), *calls("who")],
    )
    assert [pair.kind for pair in found.calls] == ["moved", "result", "same", "arguments", "alone"]
    before, after = marking.marks(found, found.page(0))
    assert list(before.flags.values()) == ["In another order", "Other result", "Other arguments", "Only here"]
    html = render("transcript", found.second.trace, **after._asdict())
    assert re.findall('<mark class="hit">(.*?)</mark>', html) == ["3"]
    assert html.count("tj-flag differs") == 3


def test_calls_made_at_once_are_the_same_actions_as_calls_made_in_turn():
    both = Message("assistant", tool_calls=(ToolCall("stock", "{}", "1"), ToolCall("price", "", "2")))
    answers = [Message("tool", "ok", tool_call_id=number) for number in "12"]
    found = align([both, *answers], [*calls("stock"), *calls("price")])
    assert (found.action_parting, [pair.kind for pair in found.calls]) == (None, ["same", "same"])


def test_values_and_words_that_differ_are_marked():
    first = '{"to": [{"day": "Fri", "n": 1}], "gift": true, "tags": []}'
    second = '{"tags":[],"gift":1,"to":[{"n":1,"day":"Sat"},{"n":2}]}'
    assert differences(first, second).paths == ["to[0].day", "gift", "to[1].n"]
    assert marked(first, second) == [['"Fri"', "true"], ['"Sat"', "1", "2"]]
    assert marked("It is $40 in all.", "It is $45 in all.") == [["40"], ["45"]]
    assert marked("金曜日に届きます。", "土曜日に届きます。") == [["金"], ["土"]]
    script = "print the total of every order that came in this week, and then {} it to the baker"
    assert marked(*(json.dumps({"do": script.format(verb)}) for verb in ("mail", "fax"))) == [
        ["mail"],
        ["fax"],
    ]
    assert marked("Yes, we have rye.", "Sorry! Try again tomorrow") == [[], []]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.text('a"\\{,]é', max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text('ab"}', max_size=2), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(JSON, JSON)
def test_json_has_a_difference_exactly_when_its_values_do(first, second):
    texts = json.dumps([first], indent=1), json.dumps([second], sort_keys=True)
    is_same = json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)
    assert bool(differences(*texts).paths) != is_same


ITEMS = st.lists(st.tuples(st.sampled_from("uv"), st.sampled_from("abc")), max_size=5)


@given(ITEMS, ITEMS)
def test_no_other_matching_is_better(first, second):
    def worth(pairs):
        if any(first[here][0] != second[there][0] for here, there in pairs):
            return -1
        return sum(1 + 20 * (first[here] == second[there]) for here, there in pairs)

    found = match_up(*([Item(kind, {word: 1}) for kind, word in items] for items in (first, second)))
    for side, items in enumerate((first, second)):
        assert [match[side] for match in found if match[side] is not None] == list(range(len(items)))
    assert worth([match for match in found if None not in match]) == max(
        worth(list(zip(heres, theres, strict=True)))
        for size in range(min(len(first), len(second)) + 1)
        for heres in combinations(range(len(first)), size)
        for theres in combinations(range(len(second)), size)
    )


def test_a_trace_longer_than_a_window_stays_aligned(monkeypatch):
    monkeypatch.setattr(matching_up, "WINDOW", 40)
    steps = [calls("read", page=page) for page in range(300)]
    detours = [calls("wait", turn=turn) for turn in range(8)]
    changed = [*detours[:1], *steps[:100], *detours, *steps[100:200], *steps[208:]]
    found = align(*([message for step in run for message in step] for run in (steps, changed)))
    assert sum(row.kind == "same" for row in found.rows) == 292


def test_a_long_pair_comes_in_pages_and_one_begins_where_they_part():
    start = [message for page in range(450) for message in calls("read", page=page)]
    found = align([*start, says("x" * 2_000_000), says("Done.")], [*start, *calls("write")])
    pages = list(dict.fromkeys(found.page(row) for row in (0, 299, 300, 449, 450, 451, 9999)))
    assert pages == [range(300), range(300, 450), range(450, 451), range(451, 452)]
    assert [found.messages_in(page)[1] for page in pages[1:]] == [range(600, 900), range(900, 902), range(0)]
    assert found.rows_with_other_calls == [450]
