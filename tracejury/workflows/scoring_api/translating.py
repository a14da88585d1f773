"""Puts a free question to a scorer that knows only behaviors, and reads the answer from their results."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tracejury.domain import statements
from tracejury.domain.free_questions import FreeQuestion
from tracejury.domain.questions import ABSENT, BEHAVIOR_OUTCOMES
from tracejury.domain.results import Probabilities, Result
from tracejury.scorers.hosted.phrasing import PLAINLY_ABSENT, from_statement
from tracejury.workflows.scoring_api.calls import ScorerFailedError, UnanswerableError
from tracejury.workflows.scoring_api.spans import all_three

# Odds. Every option gets the first, so that a text which shows none gives an even split.
_BASE_ODDS, _CATCH_ALL_ODDS, _HIGHEST_ODDS = 0.01, 0.2, 1000


class Translation(NamedTuple):
    """`shares` turns the behaviors' results into the options' probabilities, or a noul's one.

    With `is_behavior`, the question is that one behavior, and can be recorded and reviewed as it.
    """

    behaviors: Sequence[Mapping[str, str | None]]
    shares: Callable[[Sequence[Result]], list[float]]
    is_behavior: bool = False


def as_behavior(question: FreeQuestion) -> Translation | None:
    """For a noul, and for a choice that is one in all but name."""
    options = {name.lower(): meaning for name, meaning in question.options.items()}
    names = [name.lower() for name in question.options]
    if question.type == "noul":
        return _yes_or_no(question.text, options.get("true", ""), options.get("false", ""))
    if question.type == "choice" and question.text and sorted(names) == sorted(BEHAVIOR_OUTCOMES):
        fields = from_statement(statements.as_statement(question.text))
        if statements.has_subject(options[ABSENT]) and options[ABSENT] != PLAINLY_ABSENT:
            fields["absent_when"] = options[ABSENT]
        order = [BEHAVIOR_OUTCOMES.index(name) for name in names]
        return Translation([fields], lambda results: [all_three(results[0])[at] for at in order], True)
    if question.type == "choice" and question.text and sorted(names) == ["no", "yes"]:
        noul = _yes_or_no(question.text, options["yes"], options["no"])
        return noul._replace(
            shares=lambda results: [abs((name == "no") - noul.shares(results)[0]) for name in names]
        )
    return None


def by_options(question: FreeQuestion, text: str, scorer_kind: str) -> Translation:
    """One behavior an option, or for levels that say nothing alone, one for the quality that they grade."""
    count, is_score = len(question.options), question.type == "score"
    if count == 1:
        return Translation([], lambda results: [1.0])
    if is_score and (degree := statements.degree_statement(question.text, list(question.options.values()))):
        return Translation([{"definition": degree}], lambda results: _levels(results[0], count))
    options = [("" if is_score else name, meaning) for name, meaning in question.options.items()]
    rest = [at for at, (name, _) in enumerate(options) if statements.is_catch_all(name)][: count - 1]
    asked = [at for at in range(count) if at not in rest]
    if scorer_kind == "local":
        from tracejury.scorers.local.shortlist import shortlist

        asked = [
            asked[at] for at in shortlist(text, [" ".join(options[at]).replace("_", " ") for at in asked])
        ]
    word = _in_full if scorer_kind == "chat" else statements.option_statement

    def shares(results: Sequence[Result]) -> list[float]:
        if any(map(_is_unread, results)):
            return [1 / count] * count
        unasked = count - len(asked) - len(rest)
        odds = dict.fromkeys(range(count), _BASE_ODDS / max(1, unasked))
        odds |= dict.fromkeys(rest, _CATCH_ALL_ODDS)
        for at, chance in zip(asked, map(_shown, results), strict=True):
            odds[at] = _BASE_ODDS + chance / max(1 - chance, 1 / _HIGHEST_ODDS)
        total = sum(odds.values())
        return [one / total for one in odds.values()]

    return Translation([{"definition": word(question.text, *options[at])} for at in asked], shares)


def chance_of_yes(result: Result) -> float:
    """What cannot be told counts for half, because System One's "don't know" is 0.5, and not 0."""
    return min(1.0, _shown(result) + (_probabilities(result).not_observable or 0) / 2)


def _yes_or_no(question: str, if_true: str, if_false: str) -> Translation:
    if question or if_true:
        fields = from_statement(statements.noul_statement(question, if_true, if_false))
        return Translation([fields], lambda results: [chance_of_yes(results[0])], True)
    if not if_false:
        raise UnanswerableError("A noul question needs instructions or criteria.")
    opposite = _yes_or_no("", if_false, "")
    return opposite._replace(shares=lambda results: [1 - chance_of_yes(results[0])], is_behavior=False)


def _levels(result: Result, count: int) -> list[float]:
    """Binomial, so that the expected level is as far up the scale as the quality is likely."""
    if _is_unread(result):
        return [1 / count] * count
    chance, top = chance_of_yes(result), count - 1
    return [math.comb(top, level) * chance**level * (1 - chance) ** (top - level) for level in range(count)]


def _in_full(question: str, name: str, meaning: str) -> str:
    return f"{question} The best answer is: {': '.join(filter(None, [name, meaning]))}".strip()


def _is_unread(result: Result) -> bool:
    return bool(result.response.get("unsupported"))


def _probabilities(result: Result) -> Probabilities:
    assert isinstance(result.value, Probabilities)
    return result.value


def _shown(result: Result) -> float:
    value = _probabilities(result)
    if value.present is not None:
        return value.present
    raise ScorerFailedError(
        f"{result.model} gave no probability, and none is made up. Use a scorer that gives them."
    )
