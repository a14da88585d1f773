"""Scores a rubric's dimension from its concrete problems and strengths."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from tracejury.domain.claims import parse_claim
from tracejury.domain.definitions import BUILT_IN_RUBRIC
from tracejury.domain.questions import Question
from tracejury.domain.results import Evidence, Probabilities, Rating, Result
from tracejury.scorers.local.behaviors import judge_claim
from tracejury.scorers.local.search import Search
from tracejury.scorers.local.steps import Steps, together

# The share of the scale earned by showing no listed problem, when strengths are listed too.
_UNREMARKABLE = 0.7
_SHARPNESS = 1.4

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
    chance: float | None
    evidence: tuple[Evidence, ...] = ()
    state: bytes = b""
    detected: str = ""


@cache
def stock_checks() -> dict[str, dict[str, Any]]:
    import yaml

    listed = yaml.safe_load(Path(__file__).with_name("stock_checks.yaml").read_text(encoding="utf-8"))
    return {check["problem"]: check for check in listed}


def problems_of(question: Question, domain: str) -> tuple[str, ...]:
    """Its own, and for a dimension of the built-in rubric, those that the scorer's domain adds."""
    if domain == "general" or question.key.rubric != BUILT_IN_RUBRIC:
        return question.wording.problems
    added = (
        problem
        for problem, check in stock_checks().items()
        if (check.get("domain"), check.get("dimension")) == (domain, question.key.id)
    )
    return tuple(dict.fromkeys([*question.wording.problems, *added]))


def judge_dimension(search: Search, question: Question, judged: Sequence[int], domain: str) -> Steps[Result]:
    wording = question.wording
    assert wording.scale
    listed = {"problem": problems_of(question, domain), "strength": wording.strengths}
    if is_bare := not any(listed.values()):
        listed = {"problem": (), "description": (wording.text,)}
    outcomes = yield from together(
        _check(search, role, statement, judged)
        for role, statements in listed.items()
        for statement in statements
    )
    split = len(listed["problem"])
    problems = [one for one in outcomes[:split] if one.chance is not None]
    strengths = [one for one in outcomes[split:] if one.chance is not None]
    if not problems and not strengths:
        return Result(Rating(None), "", ("This cannot be judged: the trace has no source to check against.",))

    problems = [one if one.detected else one._replace(chance=_sharpened(one.chance or 0)) for one in problems]
    chances = [(one.chance or 0) * float(_stock(one, "severity") or 1) for one in problems]
    floor = _UNREMARKABLE if problems else 0.0
    merit = floor + (1 - floor) * fmean(one.chance or 0 for one in strengths) if strengths else 1.0
    share = math.prod(1 - chance for chance in chances) * merit
    found = [one for one in problems if (one.chance or 0) >= 0.5]
    shown = [one for one in strengths if (one.chance or 0) >= 0.5]
    basis = "bare" if is_bare else _basis(share, found, has_problems=bool(problems))

    low, high = wording.scale
    evidence = [passage for one in found for passage in one.evidence]
    nearest = max(problems or strengths, key=lambda one: one.chance or 0)
    return Result(
        Rating(low + share * (high - low), CONFIDENCE[basis]),
        "",
        _findings(basis, found, shown, nearest),
        {"basis": basis, "issues": [tag for one in found if (tag := _stock(one, "issue"))]},
        features=_mean_state([one.state for one in outcomes if one.state]),
        evidence=tuple(dict.fromkeys(evidence or (one._replace(found=False) for one in nearest.evidence))),
    )


def _check(search: Search, role: str, statement: str, judged: Sequence[int]) -> Steps[_Outcome]:
    if detector := stock_checks().get(statement, {}).get("detector"):
        from tracejury.scorers.local.detectors import detect

        hits = detect(detector, search.reader.messages, judged)
        kinds = ", ".join(dict.fromkeys(kind for kind, _ in hits))
        return _Outcome(statement, float(bool(hits)), tuple(where for _, where in hits), detected=kinds)
    claim = parse_claim(statement)
    result = yield from judge_claim(search, role, claim, judged, pointed=role == "problem")
    assert isinstance(result.value, Probabilities)
    chance = None if result.value.not_observable == 1 else result.value.present
    # A source is not always there, and states must mean the same in every result.
    return _Outcome(statement, chance, result.evidence, b"" if claim.compares else result.features)


def _basis(share: float, found: list[_Outcome], *, has_problems: bool) -> str:
    if any(one.detected for one in found):
        return "detected"
    if 0.35 <= share <= 0.6 or (share < 0.5 and has_problems and not found):
        return "borderline"
    if share > 0.6 or not found:
        return "clean" if has_problems else "strengths"
    if any(one.statement in stock_checks() for one in found):
        return "stock problem"
    return "clear problem" if share < 0.03 else "faint problem"


def _sharpened(chance: float) -> float:
    """Most replies have none of a dimension's problems, and faint doubts about several must not add up."""
    return float(chance**_SHARPNESS / (chance**_SHARPNESS + (1 - chance) ** _SHARPNESS))


def _stock(outcome: _Outcome, field: str) -> str:
    return str(stock_checks().get(outcome.statement, {}).get(field, ""))


def _findings(basis: str, found: list[_Outcome], shown: list[_Outcome], nearest: _Outcome) -> tuple[str, ...]:
    if basis == "bare":
        return ("Scored from the description alone, which is unreliable. List problems or strengths.",)
    lines = [f"Problem: {one.statement}" + f" Found: {one.detected}." * bool(one.detected) for one in found]
    if basis == "borderline" and not found:
        lines.append(f"Cannot tell whether this holds: {nearest.statement}")
    lines += [f"Issue: {tag}" for one in found if (tag := _stock(one, "issue"))]
    lines += [f"Suggestion: {advice}" for one in found if (advice := _stock(one, "suggestion"))]
    return tuple(dict.fromkeys([*lines, *(f"Strength: {one.statement}" for one in shown)]))


def _mean_state(states: list[bytes]) -> bytes:
    import numpy as np

    vectors = [np.frombuffer(state, "<f2") for state in states]
    return bytes(np.mean(vectors, axis=0).astype("<f2")) if states else b""
