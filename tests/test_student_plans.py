"""A student's plan: what it asks the teacher, what it claims, and what it leaves alone."""

import json
import random

import numpy as np
import pytest

from tests.cues import carry_out, chatter, features_of, precision_and_recall, replies
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.promises import Promise, Shown
from tracejury.domain.question_types.choice import ChoiceWording
from tracejury.domain.question_types.presence import PresenceWording, presence_answer
from tracejury.domain.question_types.scale import ScaleWording, rating
from tracejury.domain.results import Answer, Declined, Failure
from tracejury.domain.traces import Message, ToolCall, Trace
from tracejury.stats.betting import Bet, loss
from tracejury.stats.drift import has_drifted
from tracejury.stats.students import Student
from tracejury.stats.teaching import Plan

BEHAVIOR = PresenceWording(text="The assistant apologises.", scope="conversation")
OUTCOMES = {"sorry": "present", "": "absent", "perhaps": "not_observable"}


def cues_of(shares, count=3000):
    return random.Random(1).choices(list(shares), list(shares.values()), k=count)


def plan_for(cues, wording=BEHAVIOR, **settings):
    return Plan(wording, features_of(wording, replies(cues)), **settings)


def by_cue(cues):
    return lambda position: Answer(OUTCOMES[cues[position]])


def test_all_three_outcomes_are_promised_and_kept_with_few_calls():
    cues = cues_of({"sorry": 0.2, "": 0.6, "perhaps": 0.2})
    plan = plan_for(cues)
    given = carry_out(plan, by_cue(cues))

    assert plan.shown.is_kept and plan.shown.asked < 600 and len(given) == len(cues)
    assert [bound.name for bound in plan.shown.bounds] == ["present", "absent", "not observable"]
    said = np.array([given[position].verdict for position in range(len(cues))])
    for cue, outcome in OUTCOMES.items():
        assert min(precision_and_recall(said == outcome, np.array(cues) == cue)) >= 0.9
    assert Shown.from_plain(json.loads(json.dumps(plan.shown.plain()))) == plan.shown


def test_a_choice_promises_its_common_options_and_names_the_rare_ones():
    wording = ChoiceWording(text="What for?", scope="conversation", options=("bill", "login", "fraud"))
    cues = cues_of({"bill": 0.5, "login": 0.48, "fraud": 0.02})
    plan = plan_for(cues, wording)
    given = carry_out(plan, lambda position: Answer(cues[position]))

    assert plan.shown.is_kept and plan.shown.unchecked == ("fraud",) and "fraud" in plan.shown.sentence
    assert np.mean([answer.verdict == cues[position] for position, answer in given.items()]) >= 0.9


def test_a_dimension_promises_its_low_scores_and_is_no_surer_than_its_teacher():
    wording = ScaleWording(text="Polite", scope="conversation", scale=(0, 10))
    scores = {"idiot": 1.2, "": 7.4, "please": 9.6, "beep": None}
    cues = cues_of({"idiot": 0.2, "": 0.4, "please": 0.3, "beep": 0.1})
    plan = plan_for(cues, wording)
    carry_out(plan, lambda position: rating(scores[cues[position]], 0.4))

    assert plan.shown.is_kept
    assert [bound.name for bound in plan.shown.bounds] == ["low scores", "high scores", "not applicable"]
    guesses = dict(plan.answers())
    assert max(guess.answer.confidence for guess in guesses.values()) <= 0.4
    assert (
        np.mean([guess.answer.verdict == rating(scores[cues[at]]).verdict for at, guess in guesses.items()])
        > 0.9
    )


def test_a_student_is_no_surer_of_a_behavior_than_its_teacher():
    cues = cues_of({"sorry": 0.3, "": 0.7})
    plan = plan_for(cues)
    carry_out(plan, lambda at: presence_answer(0.85, 0.15, 0) if cues[at] else presence_answer(0.2, 0.8, 0))

    surest = max(max(guess.answer.probabilities.values()) for _, guess in plan.answers())
    assert 0.8 < surest <= 0.851


def test_one_message_of_a_long_trace_is_found_and_pointed_to():
    generator = random.Random(2)
    traces, places = [], [generator.choice([None, None, generator.randrange(20)]) for _ in range(1200)]
    for place in places:
        messages = [Message("assistant", chatter(generator)) for _ in range(20)]
        if place is not None:
            messages[place] = messages[place]._replace(tool_calls=(ToolCall("hand_over", "{}"),))
        traces.append(Trace("t", tuple(messages)))
    plan = Plan(BEHAVIOR, features_of(BEHAVIOR, traces))
    carry_out(plan, lambda at: Answer("absent" if places[at] is None else "present"))

    found = [guess.message == places[at] for at, guess in plan.answers() if places[at] is not None]
    assert plan.shown.is_kept and len(found) > 150 and np.mean(found) > 0.95


@pytest.mark.parametrize("rate", [0, 0.003, 0.3])
def test_what_cannot_be_learned_is_not_claimed_until_the_teacher_finishes(rate):
    truth = np.random.default_rng(3).random(1500) < rate
    plan = plan_for([""] * len(truth), most_calls=300)

    def teacher(position):
        return Answer("present" if truth[position] else "absent")

    given = carry_out(plan, teacher)
    assert plan.shown.state == "not_shown" and plan.shown.asked < 360
    assert plan.shown.calls_to_finish > 600 and "was not shown" in plan.shown.sentence

    plan.allow(len(truth))
    given |= carry_out(plan, teacher)
    said = np.array([given[position].verdict == "present" for position in range(len(truth))])
    assert plan.shown.is_kept and min(precision_and_recall(said, truth)) >= 0.9


def test_a_saved_plan_goes_on_exactly_as_it_would_have():
    cues = cues_of({"sorry": 0.2, "": 0.8}, 1500)
    features, teacher = features_of(BEHAVIOR, replies(cues)), by_cue(cues)
    straight, resumed = Plan(BEHAVIOR, features, seed=2**62), Plan(BEHAVIOR, features, seed=2**62)
    carry_out(straight, teacher)
    while positions := resumed.wanted():
        unasked = {position: Answer("present") for position in range(1400, 1500) if position not in positions}
        resumed.record({position: teacher(position) for position in positions[:70]} | unasked)
        resumed = Plan.load(resumed.dump(), BEHAVIOR, features)

    assert resumed.shown == straight.shown and list(resumed.answers()) == list(straight.answers())
    live = [*replies(["sorry", ""], seed=9), Trace("empty", (Message("system", "Be kind."),))]
    flagged, cleared, empty = Student.load(resumed.student.dump(), BEHAVIOR).guess(live)
    assert (flagged.answer.verdict, cleared.answer.verdict, empty) == ("present", "absent", None)


def test_identical_traces_are_asked_about_once():
    cues = cues_of({"sorry": 0.3, "": 0.7}, 60)
    plan = Plan(BEHAVIOR, features_of(BEHAVIOR, replies(cues) * 20))
    given = carry_out(plan, by_cue(cues * 20))

    assert plan.shown.is_kept and plan.shown.asked == 60
    assert [given[position].verdict for position in range(1200)] == [OUTCOMES[cue] for cue in cues * 20]


def test_declines_that_are_known_beforehand_go_to_the_teacher():
    cues = cues_of({"sorry": 0.3, "": 0.68, "bonjour": 0.02})
    foreign = [position for position, cue in enumerate(cues) if cue == "bonjour"]
    plan = plan_for(cues, teacher_only=foreign)
    given = carry_out(plan, lambda at: Declined("language", "") if at in foreign else by_cue(cues)(at))

    assert plan.shown.is_kept and plan.shown.may_clear
    assert all(isinstance(given[position], Declined) for position in foreign)


def test_after_any_other_decline_the_student_clears_nothing():
    cues = cues_of({"sorry": 0.3, "": 0.65, "dose": 0.05})
    plan = plan_for(cues)
    given = carry_out(
        plan, lambda at: Declined("not_checked", "") if cues[at] == "dose" else by_cue(cues)(at)
    )

    assert plan.shown.state == "not_shown" and plan.shown.unanswered == len(cues) - len(given) > 1000
    assert {guess.answer.verdict for _, guess in plan.answers()} == {"present"}
    assert plan.student.guess(replies([""], seed=9)) == [None]


def test_failures_are_no_verdict_and_cannot_prove_a_promise():
    cues = cues_of({"sorry": 0.2, "": 0.8})
    plan = plan_for(cues, most_calls=500)
    given = carry_out(plan, lambda at: by_cue(cues)(at) if at < 100 else Failure("timeout", ""))

    assert plan.shown.state == "not_shown"
    assert sum(isinstance(value, Failure) for value in given.values()) == plan.shown.asked - 100

    broken = plan_for(cues[:300])
    carry_out(broken, lambda at: Failure("timeout", ""))
    assert (broken.shown.state, broken.student, list(broken.answers())) == ("not_shown", None, [])


def test_a_bet_is_fair():
    stake, hazards = 0.2, np.array([0.23, 1, 30, np.inf])
    drawn = -np.expm1(-hazards)
    assert drawn * np.exp(stake - loss(stake, hazards)) + (1 - drawn) * np.exp(stake) == pytest.approx(1)


def test_a_limit_that_is_watched_every_round_is_rarely_passed():
    """Most of the errors hide where draws are rarest, and some have copies."""
    generator = np.random.default_rng(4)
    hazards, copies = np.repeat([0.007, 0.03], [36, 4]), np.tile([1, 1, 1, 3], 10)
    passed = 0
    for _ in range(400):
        bet, is_left = Bet(0.2), np.ones(40, bool)
        for _ in range(15):
            drawn = is_left & (generator.exponential(size=40) < hazards * copies)
            bet.settle(0.006, hazards[drawn], copies[drawn], np.ones(drawn.sum(), bool))
            is_left &= ~drawn
            if copies[is_left].sum() > bet.limit:
                passed += 1
                break
    assert 0.03 < passed / 400 <= 0.2


def test_spot_checks_notice_drift_and_not_the_errors_that_were_allowed():
    steady = ([("present", Answer("present"))] * 19 + [("absent", Answer("present"))]) * 10
    calm = [("absent", Answer("absent"))] * 30
    missing = [*calm, ("absent", Answer("present")), ("absent", Failure("timeout", ""))] * 8

    assert not has_drifted(BEHAVIOR, Promise(), []) and not has_drifted(BEHAVIOR, Promise(), steady)
    assert has_drifted(BEHAVIOR, Promise(), steady + missing)
    assert has_drifted(BEHAVIOR, Promise(), [("absent", Declined("not_checked", ""))])


@pytest.mark.parametrize("target", [1, 0.2, float("nan")])
def test_a_promise_that_makes_no_sense_is_refused(target):
    with pytest.raises(TraceJuryError, match="under 1"):
        Promise(target)
