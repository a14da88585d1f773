"""Scores a rubric's dimension from its concrete problems and strengths."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from tracejury.domain.checks import Check, StockCheck, stock_checks
from tracejury.domain.claims import guess, parse_claim, prefill
from tracejury.domain.definitions import BUILT_IN_RUBRIC
from tracejury.domain.interpretations import Interpretation
from tracejury.domain.question_types.presence import NOT_OBSERVABLE
from tracejury.domain.question_types.scale import ScaleWording, rating
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Answer, Declined, Evidence, Result
from tracejury.domain.scopes import SPEAKERS
from tracejury.scorers.local.behaviors import judge_claim
from tracejury.scorers.local.heads import missed_share
from tracejury.scorers.local.search import Search, chance
from tracejury.scorers.local.steps import Steps, together
from tracejury.scorers.local.unchecked import NOT_CHECKED, holds_unchecked

# The share of the scale earned by showing no listed problem, when strengths are listed too.
_UNREMARKABLE = 0.7
_SHARPNESS = 1.4
_PLAINLY_REASONING = 0.8  # Higher than for a behavior, whose author can overrule the mark.

CONFIDENCE = {
    "detected": 0.95,
    "stock problem": 0.9,
    "clean": 0.75,
    "clear problem": 0.55,
    "strengths": 0.55,
    "borderline": 0.45,
    "faint problem": 0.3,
    "bare": 0.2,
}
"""By what a score rests on: how often such scores were in the right half of the scale. The model is as
sharp when wrong as when right, so its own probabilities will not do. benchmarks/rubrics.py measures these."""


class _Outcome(NamedTuple):
    """`chance` is None if the trace gives the check nothing to go on."""

    statement: str
    stock: StockCheck | None
    chance: float | None
    evidence: tuple[Evidence, ...] = ()
    state: bytes = b""
    detected: str = ""


def problems_of(key: QuestionKey, wording: ScaleWording, domain: str) -> tuple[str, ...]:
    """Its own, and for a dimension of the built-in rubric, those that the scorer's domain adds."""
    if domain == "general" or key.rubric != BUILT_IN_RUBRIC:
        return wording.problems
    own = {Check.parse(problem).stock for problem in wording.problems}
    fitting = (
        stock for stock in stock_checks().values() if (stock.domain, stock.dimension) == (domain, key.id)
    )
    return (*wording.problems, *(stock.problem for stock in fitting if stock not in own))


def has_blind_spots(problem_texts: Sequence[str]) -> bool:
    """Whether finding none of these problems may end in declining the trace."""
    checks = map(Check.parse, problem_texts)
    return any(stock.blind_to if stock else _needs_reasoning(statement) for statement, stock in checks)


def judge_dimension(
    search: Search, wording: ScaleWording, problem_texts: Sequence[str], judged: Sequence[int]
) -> Steps[Result]:
    listed = {"problem": problem_texts, "strength": wording.strengths}
    if is_bare := not any(listed.values()):
        listed = {"problem": (), "description": (wording.text,)}
    outcomes = yield from together(
        _check(search, role, statement, wording, judged)
        for role, statements in listed.items()
        for statement in statements
    )
    split = len(listed["problem"])
    problems = [one for one in outcomes[:split] if one.chance is not None]
    strengths = [one for one in outcomes[split:] if one.chance is not None]
    if not problems and not strengths:
        return Result(rating(None), "", ("This cannot be judged: the trace has no source to check against.",))

    problems = [one if one.detected else one._replace(chance=_sharpened(one.chance or 0)) for one in problems]
    chances = [(one.chance or 0) * (one.stock.severity if one.stock else 1) for one in problems]
    floor = _UNREMARKABLE if problems else 0.0
    merit = floor + (1 - floor) * fmean(one.chance or 0 for one in strengths) if strengths else 1.0
    share = math.prod(1 - chance for chance in chances) * merit
    found = [one for one in problems if (one.chance or 0) >= 0.5]
    shown = [one for one in strengths if (one.chance or 0) >= 0.5]
    basis = "bare" if is_bare else _basis(share, found, has_problems=bool(problems))

    beyond = [one.statement for one in problems if not one.stock and _needs_reasoning(one.statement)]
    if beyond and share >= 0.5:
        why = f"“{beyond[0]}” needs a policy, outside facts or reasoning. Reword it, or ask a judge."
        return Result(Declined("needs_reasoning", why), "")
    # Such a check finds only what is blatant, so its silence says nothing of a fact or of advice.
    blind_to = sorted({one.stock.blind_to for one in problems if one.stock and one.stock.blind_to})
    for kind in blind_to if share >= 0.5 else ():
        if sentences := (yield from holds_unchecked(search, kind, judged)):
            reason = NOT_CHECKED.replace("listed", "serious") if found else NOT_CHECKED
            return Result(
                Declined("not_checked", reason),
                "",
                _findings(basis, found, [], found[0]) if found else (),
                evidence=sentences,
            )

    confidence = CONFIDENCE[basis] * (1 if found else 1 - missed_share(search.share_read))
    evidence = [passage for one in found for passage in one.evidence]
    nearest = max(problems or strengths, key=lambda one: one.chance or 0)
    return Result(
        rating(wording.score_at(share), confidence),
        "",
        _findings(basis, found, shown, nearest),
        {"basis": basis, "issues": [one.stock.issue for one in found if one.stock]},
        features=_mean_state([one.state for one in outcomes if one.state]),
        evidence=tuple(dict.fromkeys(evidence or (one._replace(found=False) for one in nearest.evidence))),
    )


def _check(
    search: Search, role: str, text: str, wording: ScaleWording, judged: Sequence[int]
) -> Steps[_Outcome]:
    statement, stock = Check.parse(text)
    if stock and stock.detector:
        from tracejury.scorers.detectors import detect

        hits = detect(stock.detector, search.reader.messages, judged)
        kinds = ", ".join(dict.fromkeys(kind for kind, _ in hits))
        return _Outcome(
            statement, stock, float(bool(hits)), tuple(where for _, where in hits), detected=kinds
        )
    claim = parse_claim(statement, Interpretation(), SPEAKERS.get(wording.scope))
    result = yield from judge_claim(search, role, claim, judged, chance, pointed=role == "problem")
    assert isinstance(result.value, Answer)
    shown = None if result.value.probabilities[NOT_OBSERVABLE] == 1 else result.value.score
    # A source is not always there, and states must mean the same in every result.
    return _Outcome(statement, stock, shown, result.evidence, b"" if claim.compares else result.features)


def _needs_reasoning(problem: str) -> bool:
    return bool(prefill(problem).needs_reasoning) and guess(problem).needs_reasoning >= _PLAINLY_REASONING


def _basis(share: float, found: list[_Outcome], *, has_problems: bool) -> str:
    if any(one.detected for one in found):
        return "detected"
    if 0.35 <= share <= 0.6 or (share < 0.5 and has_problems and not found):
        return "borderline"
    if share > 0.6 or not found:
        return "clean" if has_problems else "strengths"
    if any(one.stock for one in found):
        return "stock problem"
    return "clear problem" if share < 0.03 else "faint problem"


def _sharpened(chance: float) -> float:
    """Most replies have none of a dimension's problems, and faint doubts about several must not add up."""
    return float(chance**_SHARPNESS / (chance**_SHARPNESS + (1 - chance) ** _SHARPNESS))


def _findings(basis: str, found: list[_Outcome], shown: list[_Outcome], nearest: _Outcome) -> tuple[str, ...]:
    if basis == "bare":
        return ("Scored from the description alone, which is unreliable. List problems or strengths.",)
    lines = [f"Problem: {one.statement}" + f" Found: {one.detected}." * bool(one.detected) for one in found]
    if basis == "borderline" and not found:
        lines.append(f"Cannot tell whether this holds: {nearest.statement}")
    lines += [f"Issue: {one.stock.issue}" for one in found if one.stock]
    lines += [f"Suggestion: {one.stock.suggestion}" for one in found if one.stock]
    return tuple(dict.fromkeys([*lines, *(f"Strength: {one.statement}" for one in shown)]))


def _mean_state(states: list[bytes]) -> bytes:
    import numpy as np

    vectors = [np.frombuffer(state, "<f2") for state in states]
    return bytes(np.mean(vectors, axis=0).astype("<f2")) if states else b""
