"""Advice on a question's wording. `benchmarks/advice.py` shows what each fault of wording costs."""

import re
from typing import NamedTuple

from tracejury.domain.claims import Claim, parse_claim
from tracejury.domain.question_types.presence import PresenceWording
from tracejury.domain.questions import Wording
from tracejury.domain.scopes import SCOPE_NAMES, Scope, stated_scope, suggested_scope
from tracejury.domain.speakers import ASSISTANT_WORDS, USER_WORDS

NEEDS_REASONING = "needs_reasoning"

_ANYONE = rf"(?:{USER_WORDS}|{ASSISTANT_WORDS})"
_NAMES_SOMEONE = re.compile(rf"\b(?:{_ANYONE}|repl(?:y|ie)|response|answer|tool|function)s?\b", re.I)
# "And" before a new subject, or before a verb: a word in -s that is followed by what follows a verb.
_SECOND_CLAIM = re.compile(
    rf"\b(?:and|but) (?:(?:then|also|later) |the {_ANYONE} |(?:is|does|has) |(?:\w+ly )?\w+[^su\W]s "
    r"(?:an?|the|to|for|that|it|them|their|its|about|if|whether|another|some)\b"
    r"|(?:apologi[sz]es|refuses|leaves|swears|escalates)\b)",
    re.I,
)
_VAGUE = re.compile(
    r"\b(?:good|bad(?:ly)?|poor(?:ly)?|nice|great|well|quality|(?:un)?helpful|(?:in)?appropriate(?:ly)?"
    r"|(?:un)?professional(?:ly)?|(?:im)?proper(?:ly)?|(?:un)?acceptable|(?:un)?satisfactory|(?:in)?adequate(?:ly)?"
    r"|(?:in)?effective(?:ly)?|(?:un)?reasonable|useful|problematic)\b",
    re.I,
)
# "The user says that it is good" is about what is said, which can be read.
_REPORTED = re.compile(
    r"\b(?:say|said|tell|told|claim|call|describe|ask|complain)\w* .*|as well\b|[\"“].*[\"”]", re.I
)
_OWN_SCOPES: dict[str, tuple[Scope, ...]] = {
    "user": ("any_user_message", "last_user_message"),
    "assistant": ("any_assistant_message", "final_reply", "tool_calls"),
}


class Advice(NamedTuple):
    """`scope` is the one to change to, if that is the remedy."""

    kind: str
    title: str
    remedy: str
    scope: Scope | None = None


def advise(wording: Wording) -> list[Advice]:
    """For a question worded in English. Most is for behaviors that a model judges."""
    if misread := wrong_speaker(wording):
        return [misread]
    if wording.rule or not isinstance(wording, PresenceWording):
        return []
    claim = parse_claim(wording.text, wording.interpretation)
    checks = (_needs_reasoning, _two_claims, _vague_word, _no_speaker, _no_opposite, _unfit_scope)
    return [advice for check in checks if (advice := check(wording, claim))]


def wrong_speaker(wording: Wording) -> Advice | None:
    """The wording is about one speaker's last message, and the scope is, or may be, another's."""
    stated, judged = stated_scope(wording.text), SCOPE_NAMES[wording.scope]
    if wording.rule and not wording.rule.is_lone_pattern:
        return None
    if stated is None and wording.scope in ("conversation", "final_reply"):
        return Advice(
            "unknown_speaker",
            f"It is not clear whose last message is meant, and it judges {judged}.",
            "If it is the user's, change the scope. Otherwise call that speaker “the assistant”.",
            "last_user_message",
        )
    if stated and {stated, wording.scope} == {"final_reply", "last_user_message"}:
        title = f"It is about {SCOPE_NAMES[stated]}, but it judges {judged}."
        return Advice("unfit_scope", title, f"Judge {SCOPE_NAMES[stated]} instead.", stated)
    return None


def _needs_reasoning(wording: PresenceWording, claim: Claim) -> Advice | None:
    if not wording.needs_reasoning:
        return None
    return Advice(
        NEEDS_REASONING,
        "This needs a policy, outside facts or reasoning. The local scorer can flag, but never clear.",
        "Use an exact rule if tool calls or a pattern show it. Or narrow it to something that is said, as in "
        "“The agent asks the customer to confirm”. Or score it with a judge.",
    )


def _two_claims(wording: PresenceWording, claim: Claim) -> Advice | None:
    past_the_subject = claim.statement.split(maxsplit=3)[-1]  # Which may be "The buyer and the seller".
    if claim.is_sequence or not _SECOND_CLAIM.search(past_the_subject):
        return None
    return Advice(
        "two_claims",
        "This seems to make two claims.",
        "The local scorer is less accurate on two at once. Make a behavior of each.",
    )


def _vague_word(wording: PresenceWording, claim: Claim) -> Advice | None:
    if not (word := _VAGUE.search(_REPORTED.sub("", claim.statement))):
        return None
    return Advice(
        "vague_word",
        f"“{word[0].capitalize()}” is a judgement, which the local scorer reads badly.",
        "Say what someone does or says that shows it, as in “The assistant refuses the request”.",
    )


def _no_speaker(wording: PresenceWording, claim: Claim) -> Advice | None:
    if wording.scope != "conversation":  # The scope says who, and then it made no difference.
        return None
    if claim.is_outcome or not wording.text.isascii() or _NAMES_SOMEONE.search(wording.text):
        return None
    return Advice("no_speaker", "It does not say who does this.", "Start with “The user” or “The assistant”.")


def _no_opposite(wording: PresenceWording, claim: Claim) -> Advice | None:
    if not claim.is_outcome or wording.absent_when:
        return None
    return Advice(
        "no_opposite",
        "This is an outcome, which a trace can end before.",
        "Give its opposite as “Absent when”, so that “no” can be told from “cannot tell”.",
    )


def _unfit_scope(wording: PresenceWording, claim: Claim) -> Advice | None:
    """A scope that is merely too wide made no measurable difference."""
    if not claim.speaker or wording.scope in ("conversation", *_OWN_SCOPES[claim.speaker]):
        return None
    if (better := suggested_scope(wording.text)) == wording.scope:
        return None
    return Advice(
        "unfit_scope",
        f"It is about the {claim.speaker}, but it judges {SCOPE_NAMES[wording.scope]}.",
        f"Judge {SCOPE_NAMES[better]} instead.",
        better,
    )
