"""The behavior form gives back the rule that it was opened on, but for what was changed in it."""

import pytest
from streamlit.testing.v1 import AppTest

from tests.test_agent_rules import EVERY_FIELD
from tracejury.domain.definitions import Behavior
from tracejury.domain.rules import Rule


def page():
    import streamlit as st

    from components import behavior_form, editing, session

    st.session_state["view"] = session.View("", "")
    st.session_state["read"] = behavior_form.behavior_form(editing.Editor(st.session_state["values"]))


def opened(behavior):
    from components.form_values import FormValues

    form = AppTest.from_function(page, default_timeout=60)
    form.session_state["values"] = FormValues("form", 0, behavior.model_dump())
    return form.run()


def written(form):
    assert not form.exception
    return Behavior.parse(form.session_state["read"]() | {"id": "b"})


def behavior_with(rule, **fields):
    return Behavior.parse({"id": "b", "definition": "It happens.", "rule": rule} | fields)


@pytest.mark.parametrize(
    "behavior",
    [
        *map(behavior_with, EVERY_FIELD),
        behavior_with({"all": [{"text_matches": "a"}, {"tool_called": "b"}]}, scope="final_reply"),
        behavior_with({"in_order": "a, b"}, scope="tool_calls"),
    ],
)
def test_a_rule_from_a_file_keeps_its_version(behavior):
    assert written(opened(behavior)).question().wording.stored() == behavior.question().wording.stored()


def test_a_part_is_removed_and_another_added_without_harm_to_the_rest():
    def choose(label, kind):
        next(box for box in form.selectbox if box.label == label).set_value(kind).run()

    kept = EVERY_FIELD[:4]
    form = opened(behavior_with({"any": [{"where": "x=1"}, *kept]}))
    choose("Rule 1", None)
    choose("Rule 5", "steps_over")
    assert written(form).rule == Rule.parse({"any": [*kept, {"steps_over": 20}]})


def test_a_saved_rule_becomes_the_first_part_of_a_larger_one():
    form = opened(behavior_with(EVERY_FIELD[3]))
    form.selectbox[0].set_value("all").run()
    assert written(form).rule == Rule.parse({"all": [EVERY_FIELD[3]]})
