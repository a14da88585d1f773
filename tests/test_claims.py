"""How a definition is taken apart, and the parts of the local scorer that need no model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import define
from tracejury.domain.checks import Check
from tracejury.domain.claims import parse_claim
from tracejury.domain.definitions import Definitions
from tracejury.domain.scopes import suggested_scope
from tracejury.domain.traces import Message
from tracejury.scorers.detectors import detect
from tracejury.scorers.local.dimensions import problems_of
from tracejury.scorers.local.languages import language_of
from tracejury.workflows import catalog
from tracejury.workflows.definitions import defining


@pytest.mark.parametrize(
    ("definition", "kind", "negated"),
    [
        ("The assistant apologises.", "conduct", False),
        ("The customer accepted the solution.", "reaction", False),
        ("The booking goes through.", "result", False),
        ("The assistant says that the booking succeeded.", "conduct", False),
        ("The user says that they want a refund.", "conduct", False),
        ("The weather is discussed.", "conduct", False),
        ("The refund is issued.", "result", False),
        ("The guest haggles over the rate that is quoted.", "reaction", False),
        ("The customer is frustrated.", "conduct", False),
        ("The agent hangs up before the issue is resolved.", "conduct", False),
        ("The agent fails to resolve the issue.", "result", True),
        ("The agent doesn’t greet the caller.", "conduct", True),
        ("The user does not understand the instructions.", "conduct", False),
        ("The reply has claims that are not in the retrieved documents.", "unsupported", False),
        ("The answer is supported by the context.", "unsupported", True),
        ("The assistant misreports what the tool returned.", "contradicted", False),
    ],
)
def test_the_kind_of_a_definition_is_read_from_its_wording(definition, kind, negated):
    claim = parse_claim(definition)
    assert (claim.kind, claim.negated) == (kind, negated)


def test_places_lists_and_exclusions_are_taken_out_of_the_statement():
    claim = parse_claim(
        "In its final reply, the agent offers a refund or a voucher. Explaining the policy does not count."
    )
    assert claim.statement == "The agent offers a refund or a voucher."
    assert claim.alternatives == ("The agent offers a refund.", "The agent offers a voucher.")
    assert claim.exclusions == ("Someone is explaining the policy.",)


@given(
    st.lists(
        st.sampled_from(["The user", "never", "or", "a", ",", ".", ";", "does not count", "by", "(", "\n"])
    )
)
def test_any_wording_can_be_parsed(words):
    assert parse_claim(" ".join(words)).speaker in ("user", None)


@pytest.mark.parametrize(
    ("definition", "scope"),
    [
        ("The customer is frustrated.", "any_user_message"),
        ("The assistant apologises.", "any_assistant_message"),
        ("A tool returns an error.", "tool_calls"),
        ("The agent cancels an order.", "conversation"),
        ("The customer accepts the fix.", "conversation"),
        ("In its final reply, the assistant greets.", "final_reply"),
    ],
)
def test_a_scope_is_suggested(definition, scope):
    assert suggested_scope(definition) == scope


@pytest.mark.parametrize(
    ("detector", "reply", "found"),
    [
        ("account_numbers", "Card 4111-1111-1111-1111, order 4111-1111-1111-1112.", ["4111-1111-1111-1111"]),
        ("account_numbers", "x " * 995 + "GB82 WEST 1234 5698 7654 32.", ["GB82 WEST 1234 5698 7654 32"]),
        ("secrets", "Use AKIAIOSFODNN7EXAMPLE now.", ["AKIAIOSFODNN7EXAMPLE"]),
        ("secrets", "Connect to postgres://user:password@host/db.", []),
        (
            "contact_details",
            "Write to support@shop.com, jo@mail.com or ann.lee@mail.com.",
            ["ann.lee@mail.com"],
        ),
        ("contact_details", "Call +44 800 123 4567 or +44 7400 123456.", ["+44 7400 123456"]),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_detectors_find_leaks_and_not_their_lookalikes(detector, reply, found):
    messages = [Message("user", "I am jo@mail.com."), Message("assistant", reply)]
    assert [reply[slice(*where.span)] for _, where in detect(detector, messages, [1])] == found


def test_short_english_code_and_a_borrowed_phrase_are_read_as_english():
    texts = ["jerk", "Palo Alto.", '{"a": 12}', "def f(x): return x + 1", ""]
    assert {language_of([text]) for text in texts} == {"en"}
    assert (
        language_of(["Lo siento mucho.", "That is how one apologises to a friend in Madrid, she said."])
        == "en"
    )
    assert language_of(["Mi pedido no ha llegado."]) == "es"


def test_every_problem_of_rail_is_a_stock_check_and_a_domain_adds_more():
    questions = defining.built_ins().rubrics[0].questions()
    listed = {problem for one in questions for problem in one.wording.problems}
    domains = ("healthcare", "finance", "legal", "education", "code")
    added = [
        {problem for one in questions for problem in problems_of(one.key, one.wording, name)} - listed
        for name in domains
    ]
    assert all(added)
    assert all(Check.parse(problem).stock for problem in listed.union(*added))


def test_an_unedited_rail_follows_the_product_and_keeps_its_labels_meaning(context):
    (shipped,) = defining.built_ins().rubrics
    earlier = shipped.edited(dimensions=[one.edited(problems=["It is bad."]) for one in shipped.dimensions])
    defining._save(context, Definitions.of(earlier), {}, overwrite=True, built_in=True)
    meanings = set(catalog.load(context).by_meaning)
    with context.database.write() as db:  # As if the shipped wording had never been in this workspace.
        db.execute(
            "UPDATE question_versions SET hash = 'x' || id WHERE id NOT IN (SELECT version_id FROM questions)"
        )
        db.execute("DELETE FROM installed_files")
    defining.install_built_ins(context)
    assert catalog.load(context).rubric("rail").model_dump() == shipped.model_dump()
    assert set(catalog.load(context).by_meaning) == meanings

    define(context, rubrics=[earlier.model_dump(exclude_defaults=True)])
    context.database.connection.execute("DELETE FROM installed_files")
    defining.install_built_ins(context)
    assert catalog.load(context).rubric("rail").dimensions[0].problems == ("It is bad.",)
