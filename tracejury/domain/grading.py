"""Turns a trace's dimension answers into a rubric's score, band and pass or fail."""

from collections.abc import Mapping
from dataclasses import dataclass

from tracejury.domain.definitions import Rubric
from tracejury.domain.results import Answer, Failure, Rating


@dataclass(frozen=True)
class Grade:
    score: float | None
    band: str | None
    passed: bool | None

    @property
    def verdict(self) -> str:
        return {True: "passed", False: "not_passed", None: "undecided"}[self.passed]


def grade(rubric: Rubric, answers: Mapping[str, Answer | Failure]) -> Grade:
    """Grade from answers by dimension id.

    Dimensions that do not apply are left out. One of low confidence could be anywhere on the
    scale, so the trace passes or fails only if it would wherever that is. The same goes for one that
    is unscored or failed, except that the trace then has no score and cannot pass.
    """
    low, high = rubric.scale
    weight = scored = worst = best = 0.0
    complete, may_miss_threshold, missed_threshold = True, False, False
    for dimension in rubric.dimensions:
        answer = answers.get(dimension.id)
        floor, ceiling = float(low), float(high)
        if not isinstance(answer, Rating):
            complete = False
        elif answer.score is None:
            continue
        else:
            scored += dimension.weight * answer.score
            if not answer.is_unsure(dimension.queue.confidence):
                floor = ceiling = answer.score
        weight += dimension.weight
        worst += dimension.weight * floor
        best += dimension.weight * ceiling
        if dimension.threshold is not None:
            may_miss_threshold |= floor < dimension.threshold
            missed_threshold |= ceiling < dimension.threshold
    if not weight:
        return Grade(None, None, None)

    # Rounding keeps float error from tipping a mean that sits exactly on a limit.
    score, worst, best = (round(total / weight, 9) for total in (scored, worst, best))
    passed = None
    if missed_threshold or best < rubric.pass_mark:
        passed = False
    elif complete and not may_miss_threshold and worst >= rubric.pass_mark:
        passed = True
    if not complete:
        return Grade(None, None, passed)
    band = max((band for band in rubric.bands if band.min <= score), key=lambda b: b.min, default=None)
    return Grade(score, band.name if band else None, passed)
