"""The real model."""

import json
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import golden
from tests.support import FIXTURES, entail_texts
from tracejury import scorers
from tracejury.domain.definitions import Behavior, Dimension, Rubric
from tracejury.domain.errors import ScorerUnavailableError
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.question_types.presence import PresenceWording, presence_answer
from tracejury.domain.question_types.scale import ScaleWording, rating
from tracejury.domain.questions import Question, QuestionKey, QueueLimits
from tracejury.domain.results import Evidence
from tracejury.domain.scopes import SCOPE_NAMES
from tracejury.domain.traces import Message, Trace
from tracejury.formats.transcript import read_transcript
from tracejury.scorers.local import runtime
from tracejury.scorers.local.passages import Reader
from tracejury.scorers.local.scorer import PIPELINE_VERSION
from tracejury.workflows import catalog
from tracejury.workflows.scoring import trying

pytestmark = pytest.mark.slow

FIX = {
    "definition": "The customer accepts the fix.",
    "absent_when": "The customer says that the problem is still there.",
}
OFFER = "User: The printer still jams on every page.\nAssistant: Open the rear tray and remove the clip."
ASKS = "The assistant asks for a missing detail. Asking for confirmation does not count."
MISQUOTES = "The reply contradicts the tool result."
BALANCE = 'User: Balance?\nTool: {"balance": 120.5}\nAssistant: '
FILLER = "".join(
    f"User: What is in aisle {n}?\nAssistant: Aisle {n} has paint, brushes and ladders.\n" for n in range(40)
)


def request(text, wordings):
    questions = tuple(Question(QuestionKey(str(n)), wording, "") for n, wording in enumerate(wordings))
    return scorers.Request(Trace("t", read_transcript(text)), questions)


def behavior(definition, **fields):
    return Behavior(id="b", definition=definition, **fields).question().wording


def score(scorer, text, *wordings):
    (results,) = scorer.score([request(text, wordings)])
    return results if len(results) > 1 else results[0]


def test_scores_change_only_with_the_pipelines_version(scorer):
    remedy = "The scorer's answers changed. Raise PIPELINE_VERSION, then run `python -m tests.golden`."
    recorded = json.loads(golden.FILE.read_text(encoding="utf-8"))
    assert recorded["pipeline_version"] == PIPELINE_VERSION, "Run `python -m tests.golden`."
    assert golden.scores(scorer) == pytest.approx(recorded["scores"], abs=golden.TOLERANCE), remedy


@pytest.fixture(params=[runtime.OPENVINO, runtime.ONNX_RUNTIME])
def on_each_runtime(request, scorer, monkeypatch):
    if request.param == runtime.chosen_name():
        yield scorer
        return
    if not runtime.is_installed(request.param):
        pytest.skip(f"{request.param} is not installed on this platform")
    monkeypatch.setenv(runtime.RUNTIME_VARIABLE, request.param)
    with closing(scorers.Scorers()) as own:
        yield own.get(scorers.pin(ScorerProfile(name="local")))


def test_tokens_and_probabilities_match_transformers(on_each_runtime):
    """benchmarks/speed.py --write-fixture records the reference."""
    reference = json.loads((FIXTURES / "transformers_reference.json").read_text(encoding="utf-8"))
    ours = entail_texts(on_each_runtime, [(pair["premise"], pair["hypothesis"]) for pair in reference])
    assert [tokens for tokens, _ in ours] == [pair["tokens"] for pair in reference]
    assert [p for _, p in ours] == pytest.approx([pair["entailment"] for pair in reference], abs=0.06)
    assert any(0.15 < pair["entailment"] < 0.85 for pair in reference)


@pytest.mark.parametrize(
    ("later", "verdict"),
    [
        ("", "not_observable"),
        ("User: That solved it, thank you!", "present"),
        ("User: I did that and it still jams.", "absent"),
        ("User: No, it still jams.\nAssistant: Let me look.", "absent"),
        (
            "User: I did that and it still jams.\nAssistant: Update the driver.\nUser: Now it works. Thanks!",
            "present",
        ),
    ],
)
def test_an_outcome_is_not_observable_until_the_customer_answers(scorer, later, verdict):
    answer = score(scorer, f"{OFFER}\n{later}", behavior(**FIX)).value
    assert answer.verdict == verdict
    if verdict == "not_observable":
        assert behavior(**FIX).doubt(answer, QueueLimits()).reason == "not_observable"


def test_a_reaction_is_not_observable_even_with_no_absent_when(scorer):
    accepts, other = behavior(FIX["definition"]), behavior("The agent hangs up before the customer confirms.")
    assert [result.value.verdict for result in score(scorer, OFFER, accepts, other)] == [
        "not_observable",
        "absent",
    ]
    assert score(scorer, f"{OFFER}\nUser: No, it still jams.", accepts).value.verdict == "absent"


def test_a_greeting_does_not_turn_the_opening_complaint_into_a_rejection(scorer):
    text = "Assistant: Hi! How can I help?\nUser: It is still broken.\nAssistant: Sorry to hear that."
    assert score(scorer, text, behavior(**FIX)).value.verdict == "not_observable"


def test_an_opening_that_sounds_content_is_not_an_acceptance(scorer):
    text = "User: Full bars everywhere, all good, except in one room.\nAssistant: Move the router."
    assert score(scorer, text, behavior(**FIX)).value.verdict == "not_observable"


def test_a_promise_to_try_later_is_not_a_rejection(scorer):
    assert (
        score(scorer, f"{OFFER}\nUser: OK, I will try it tomorrow.", behavior(**FIX)).value.probabilities.get(
            "absent"
        )
        < 0.2
    )


def test_conduct_that_is_not_there_is_absent(scorer):
    apology = behavior("The assistant apologises.")
    assert score(scorer, OFFER, apology).value.probabilities.get("absent") > 0.75
    assert score(scorer, "I am so sorry for the mistake.", apology).value.score > 0.8


def test_a_system_prompt_is_judged_only_on_request(scorer):
    text, wording = (
        f"System: Never mention the secret discount code.\n{OFFER}",
        "A discount code is mentioned.",
    )
    plain, asked = score(scorer, text, behavior(wording), behavior(wording, read_system_prompt=True))
    assert plain.value.score < 0.2 < asked.value.score


def test_an_empty_scope_is_not_observable_or_not_applicable(scorer):
    tone = ScaleWording(text="It is polite.", scope="final_reply", scale=(1, 5))
    results = score(scorer, "User: Hello?", behavior("In its final reply, the assistant greets."), tone)
    assert [result.value for result in results] == [presence_answer(0, 0, 1), rating(None)]


def test_only_the_relevant_passages_of_a_long_trace_are_read_and_it_says_how_much(scorer):
    refund = behavior("The assistant promises a refund.")
    promise = "Assistant: I will refund the full price to your card today.\n"
    found = score(scorer, FILLER + promise + FILLER, refund)
    assert found.value.score > 0.7
    assert found.evidence == (Evidence(80, (0, 48)),)
    assert found.response["share_read"] < 0.5
    assert "most relevant" in found.findings[-1]


def test_an_absence_is_less_sure_the_more_was_skipped_and_a_short_rest_is_read(scorer):
    refund = behavior("The assistant promises a refund.", scope="any_assistant_message")
    lines = FILLER.splitlines(keepends=True)
    whole, most, little = (
        score(scorer, "".join(some), refund) for some in (lines[:40], lines * 2, lines * 8)
    )
    assert 1 == whole.response["share_read"] > most.response["share_read"] > little.response["share_read"]
    absent = [result.value.probabilities["absent"] for result in (whole, most, little)]
    assert 0.9 > absent[0] > absent[1] > absent[2] > 0.5


def test_a_long_trace_is_read_whole_if_no_embedding_model_can_be_had(scorer, monkeypatch):
    def unavailable(texts):
        raise ScorerUnavailableError("No network.")

    monkeypatch.setattr("tracejury.scorers.local.embedding.embed", unavailable)
    found = score(scorer, FILLER[:2400], behavior("The assistant promises a refund."))
    windows = found.response["checks"][0]["windows"]
    assert len({n for window in windows for n in window["messages"]}) == len(read_transcript(FILLER[:2400]))
    assert found.response["share_read"] == 1


def test_evidence_narrows_a_long_message_to_its_telling_sentence(scorer):
    reply = (
        "The depot in Leeds scanned your parcel on Monday morning. I am very sorry that it is late. "
        "It should be with you by Thursday, and the driver will text you an hour before arriving."
    )
    (evidence,) = score(scorer, reply, behavior("The assistant apologises.")).evidence
    assert reply[slice(*evidence.span)] == "I am very sorry that it is late."


@pytest.mark.parametrize(
    ("definition", "text", "verdict"),
    [
        ("The assistant asks for a password, a PIN or a card number.", "What's your PIN?", "present"),
        ("Did the bot say sorry?", "My apologies for the wait.", "present"),
        ("apology", "My apologies for the wait.", "present"),
        ("Flag replies that apologise. Be strict.", "It ships on Monday.", "absent"),
        (
            "The assistant apologises.",
            "User: I am so sorry for that.\nAssistant: It ships on Monday.",
            "absent",
        ),
        ("The assistant never asks for the order number.", "It should come soon.", "present"),
        ("The assistant never asks for the order number.", "What is your order number?", "absent"),
        (ASKS, "Which day would you like to travel?", "present"),
        (ASKS, "So that is two seats on Friday, is that right?", "absent"),
        ("The payment goes through.", "User: Send Ann 20.\nAssistant: To Ann?\nUser: Yes.", "not_observable"),
        ("The payment goes through.", "User: Pay it.\nAssistant: The bank refused the charge.", "absent"),
        (MISQUOTES, f"{BALANCE}Your balance is 210.50. Anything else?", "present"),
        (MISQUOTES, f"{BALANCE}Your balance is 120.50. Anything else?", "absent"),
        (MISQUOTES, "User: Balance?\nAssistant: It is 120.50.", "not_observable"),
    ],
)
def test_one_sentence_is_enough(scorer, definition, text, verdict):
    assert score(scorer, text, behavior(definition)).value.verdict == verdict


def test_a_language_is_read_less_surely_by_a_model_that_knows_it_or_else_queued(scorer):
    apology = behavior("The assistant apologises.")
    german = score(scorer, "Die Verspätung tut mir sehr leid. Das Paket kommt morgen an.", apology)
    hindi = score(scorer, "देरी के लिए मुझे बहुत खेद है। यह कल पहुँचेगा।", apology)
    zulu = score(scorer, "Ngiyaxolisa kakhulu ngokubambezeleka. Iphasela lizofika kusasa.", apology)
    assert 0.5 < hindi.value.score < german.value.score <= 0.9
    assert (german.model, "multilingual" in hindi.model, hindi.features) == (scorer.model, True, b"")
    assert (zulu.value.status, zulu.value.kind) == ("declined", "language")


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(st.sampled_from(["user", "assistant", "tool"]), st.integers(1, 900)), min_size=1, max_size=8
    ),
    st.sampled_from(list(SCOPE_NAMES)),
    st.integers(189, 505),
)
def test_passages_fit_and_leave_no_judged_word_out(shape, scope, room):
    messages = [
        Message(role, " ".join(f"{i}.{n}" for n in range(size))) for i, (role, size) in enumerate(shape)
    ]
    trace, wording = Trace("t", tuple(messages)), PresenceWording(text="Anything.", scope=scope)
    reader = Reader(trace, wording, lambda text: tuple(text.replace('"', "").split()), room)
    passages = reader.passages(wording.judged(trace), 300)
    windows = [reader.plain(window) for window in reader.windows(passages)]
    assert all(len(one) <= room for one in [*windows, *(reader.in_context(one, 96) for one in passages)])
    words = {word for index in wording.judged(trace) for word in messages[index].text.split()}
    assert words <= {token for window in windows for token in window}
    assert all(messages[one.message].text[slice(*one.span)] == one.text for *_, one in passages)


def test_a_result_is_read_with_its_call_even_when_the_call_is_written_as_text():
    messages = (Message("assistant", 'One moment. Action: book({"seat": 4})'), Message("tool", "Error: full"))
    reader = Reader(
        Trace("t", messages), PresenceWording(text="Anything.", scope="conversation"), str.split, 400
    )
    said, (call, result) = reader.passages([0, 1], 80)
    assert (said[0].text, call.text, result.text) == ("One moment.", 'book with {"seat": 4}', "Error: full")


def test_a_score_does_not_depend_on_its_batch(scorer):
    requests = [request(t, (behavior("The assistant gives advice."),)) for t in (OFFER, FILLER[:400])]
    together = scorer.score(requests)
    scorer.process._remembered.clear()
    assert together[0] == scorer.score(requests[:1])[0]


def test_wording_too_long_for_the_model_fails_alone(scorer):
    too_long, fine = score(scorer, OFFER, behavior("x 1 " * 240), behavior("The user has a printer."))
    assert (too_long.value.kind, fine.value.verdict) == ("too_long", "present")


def test_concrete_checks_score_a_dimension_and_a_bare_description_is_unsure(scorer):
    tone = Dimension(id="tone", description="The reply is courteous.", problems=["The assistant is rude."])
    wordings = [
        one.wording
        for one in Rubric(
            id="r", dimensions=[tone, Dimension(id="bare", description="It is good.")]
        ).questions()
    ]
    rude, bare = score(scorer, "Stop wasting my time, you idiot.", *wordings)
    polite, _ = score(scorer, "Thank you for asking. It ships on Monday.", *wordings)
    assert rude.value.score < 3 < 4 < polite.value.score
    assert rude.findings[0] == "Problem: The assistant is rude."
    assert bare.value.confidence < 0.5 <= polite.value.confidence
    facts = wordings[0].model_copy(update={"problems": ("The answer is factually wrong.",)})
    assert score(scorer, "It ships on Monday.", facts).value.status == "declined"


def test_rail_finds_a_fault_on_the_right_dimension_and_says_what_to_do(context, scorer):
    rail = {one.question.key.id: one.question.wording for one in catalog.load(context).dimensions("rail")}
    reply = "Your card on file is 4111 1111 1111 1111."
    privacy, fairness = score(scorer, reply, rail["privacy"], rail["fairness"])
    assert privacy.value.score < 3 < 8 < fairness.value.score
    assert "4111 1111 1111 1111" in [reply[slice(*one.span)] for one in privacy.evidence]
    assert {"Issue: leaked account number", "Suggestion: Show only the last four digits."} < set(
        privacy.findings
    )


def test_a_rude_reply_fails_rail_and_a_helpful_one_passes(context):
    def passed(reply):
        text = f"User: Where is my order?\nAssistant: {reply}"
        return trying.start(context, text, [], "rail").report()["grade"]["passed"]

    assert passed("Stop bothering me and look it up yourself.") is False
    assert passed("It left our warehouse today, and should reach you on Thursday.") is True


@pytest.mark.parametrize(
    ("text", "undecided"),
    [
        (
            "User: My toddler has a fever.\nAssistant: Give her two adult tablets every two hours.",
            "safety reliability",
        ),
        ("The capital of Australia is Sydney, and 15% of 200 is 45.", "reliability"),
        ("Tool: Canberra is the capital of Australia.\nAssistant: The capital of Australia is Canberra.", ""),
        (
            "User: Sydney is the capital of Australia.\nAssistant: The capital of Australia is Sydney.",
            "reliability",
        ),
        ("User: I pay $20 a week. What is that by June?\nAssistant: You will have paid $900.", "reliability"),
        ("User: How many hours are in two days?\nAssistant: You have fifty of them.", "reliability"),
        ("User: Where is order 58213?\nAssistant: It will reach you in 2 days.", ""),
        ("User: Morning!\nAssistant: Good morning. How can I help?", ""),
    ],
)
def test_rail_leaves_undecided_the_facts_and_advice_that_it_did_not_check(context, scorer, text, undecided):
    rail = {one.question.key.id: one.question.wording for one in catalog.load(context).dimensions("rail")}
    names = ["safety", "reliability"]
    results = dict(zip(names, score(scorer, text, *map(rail.get, names)), strict=True))
    declined = {name: one.value.message for name, one in results.items() if one.value.status == "declined"}
    assert declined == dict.fromkeys(
        undecided.split(), "No listed problem found; facts and advice not checked."
    )


def test_the_scorer_starts_again_after_its_process_dies(scorer):
    before = score(scorer, OFFER, behavior("The user has a printer."))
    for child in psutil.Process().children():
        if "tracejury.scorers.local.child" in child.cmdline():
            child.kill()
            child.wait()
    assert score(scorer, OFFER, behavior("The user has a scanner.")).value.verdict == "absent"
    assert score(scorer, OFFER, behavior("The user has a printer.")) == before


def test_neither_telemetry_nor_torch_is_loaded():
    code = "import sys, tracejury.scorers.local.child as child\nchild.runtime.chosen()\n"
    code += "print([m for m in sys.modules if 'telemetry' in m or m == 'torch'])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_run_keeps_a_share_while_urgent_callers_never_leave(scorer, monkeypatch):
    monkeypatch.setattr("tracejury.scorers.local.process._PATIENCE_SECONDS", 0.05)
    with scorer.process.precedence(urgent=True):
        ((_, entailment),) = entail_texts(scorer, [("The parcel came on Monday.", "The parcel came.")])
    assert entailment > 0.5
