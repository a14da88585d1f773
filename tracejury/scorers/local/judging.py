"""Turns a question into statements for the model to check, and their entailments into an answer."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from tracejury.domain.questions import Wording
from tracejury.domain.results import Answer, Probabilities, Rating
from tracejury.domain.scopes import judged_indexes
from tracejury.domain.traces import Trace

# A definition about how the user takes something, which only a later message of theirs can show.
_REACTION = re.compile(
    r"(?:[^,]{1,40}, )?(?:the )?(?:user|customer|client|caller) (?:\w+ly |then |is |was |has |seems )?"
    r"(?:accept|agree|approv|confirm|declin|reject|satisfied|happy with|thank"
    r"|(?:says|said|reports|reported)\b.{0,60}\b(?:works|worked|fixed|solved|resolved|helped)\b)",
    re.I,
)
_NEW_ATTEMPT = (
    "The assistant tells the user what to do or try.",
    "The assistant has changed or fixed something.",
)
_NOT_TRIED_YET = "The user says that they will try it later."

# The share of the scale earned by showing no listed problem, when strengths are listed too.
_UNREMARKABLE = 0.7
# The model ranks concrete statements well and abstract quality hardly at all, however sharp its
# probabilities are. So confidence comes from the kind of wording, and doubt can only lower it.
_CONFIDENCE_WITH_CHECKS, _CONFIDENCE_WITHOUT = 0.7, 0.2


@dataclass(frozen=True)
class Check:
    """A statement to test against some messages. It holds if any passage of them entails it."""

    role: str
    statement: str
    messages: tuple[int, ...]


def plan(trace: Trace, wording: Wording) -> list[Check]:
    """The checks that answer a question. There are none if the trace ends too soon for any."""
    judged = tuple(wording.judged(trace))
    if not judged:
        return []
    if wording.scale:
        checks = [Check("problem", statement, judged) for statement in wording.problems]
        checks += [Check("strength", statement, judged) for statement in wording.strengths]
        return checks or [Check("description", wording.text, judged)]
    if _REACTION.match(wording.text):
        return _plan_reaction(trace, wording, judged)
    checks = [Check("present", wording.text, judged)]
    return [*checks, Check("absent", wording.absent_when, judged)] if wording.absent_when else checks


def _plan_reaction(trace: Trace, wording: Wording, judged: tuple[int, ...]) -> list[Check]:
    """The opening complaint is not a reaction, and "still broken" does not answer a later fix."""
    replies = judged_indexes(trace.messages, "any_assistant_message")
    said = judged_indexes(trace.messages, "any_user_message") or [-1]
    last_said = said[-1]
    # A greeting is not a reply. With no assistant turn at all, the user may be answering one left out.
    first_reply = next((index for index in replies if index > said[0]), 0)
    heard = tuple(index for index in judged if index <= last_said)
    if last_said < first_reply or not heard:
        return []
    checks = [Check("present", wording.text, heard)]
    if wording.absent_when:
        checks.append(Check("absent", wording.absent_when, tuple(i for i in heard if i >= first_reply)))
    if unanswered := tuple(index for index in replies if index > last_said):
        return checks + [Check("unsettled", statement, unanswered) for statement in _NEW_ATTEMPT]
    return [*checks, Check("unsettled", _NOT_TRIED_YET, (last_said,))]


def conclude(wording: Wording, entailments: Mapping[Check, float]) -> tuple[Answer, tuple[str, ...]]:
    """The answer, and findings that explain it."""
    if not entailments:
        return Probabilities(0.0, 0.0, 1.0), ("The trace ends before the user answers.",)
    by_role: dict[str, list[float]] = {}
    for check, entailment in entailments.items():
        by_role.setdefault(check.role, []).append(entailment)
    if not wording.scale:
        return _probabilities(by_role), ()
    findings = tuple(
        f"{check.role.capitalize()}: {check.statement}"
        for check, entailment in entailments.items()
        if entailment >= 0.5 and check.role != "description"
    )
    if "description" in by_role:
        findings = ("Scored from the description alone, which is unreliable. List problems or strengths.",)
    return _rating(wording.scale, by_role), findings


def _probabilities(by_role: Mapping[str, list[float]]) -> Probabilities:
    (shown,) = by_role["present"]
    unsettled = max(by_role.get("unsettled", [0.0]))
    if "absent" not in by_role:
        return Probabilities(shown, (1 - shown) * (1 - unsettled), (1 - shown) * unsettled)
    opposite = by_role["absent"][0] * (1 - unsettled)
    weights = (shown * (1 - opposite / 2), opposite * (1 - shown / 2), (1 - shown) * (1 - opposite))
    present, absent, not_observable = (weight / sum(weights) for weight in weights)
    return Probabilities(present, absent, not_observable)


def _rating(scale: tuple[int, int], by_role: Mapping[str, list[float]]) -> Rating:
    if "description" in by_role:
        share, confidence = by_role["description"][0], _CONFIDENCE_WITHOUT
    else:
        problems, strengths = by_role.get("problem", []), by_role.get("strength", [])
        clean = math.prod(1 - problem for problem in problems)
        floor = _UNREMARKABLE if problems else 0.0
        merit = floor + (1 - floor) * fmean(strengths) if strengths else 1.0
        share = clean * merit
        decisive = clean if problems else merit
        confidence = _CONFIDENCE_WITH_CHECKS * (1 - min(decisive, 1 - decisive))
    return Rating(scale[0] + share * (scale[1] - scale[0]), confidence)
