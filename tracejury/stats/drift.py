"""Tells from spot checks whether a student still keeps its promise on live traces."""

from collections.abc import Sequence

import numpy as np

from tracejury.domain.promises import Promise
from tracejury.domain.questions import Wording
from tracejury.domain.results import Answer, Failure
from tracejury.stats.targets import DECLINED, agreements, code_of, flags, targets_of

_ALARM = 1000  # While a measure holds, it gives a false alarm at most once in this many checks, on average.


def has_drifted(wording: Wording, promise: Promise, checks: Sequence[tuple[str, Answer | Failure]]) -> bool:
    """From the student's verdict and the teacher's answer for random traces, oldest first.

    It watches agreement, and the precision and recall of what the question seeks.
    """
    coded = [(wording.outcomes.index(verdict), code_of(wording, value)) for verdict, value in checks]
    is_flag = flags(wording)
    if any(truth == DECLINED and not is_flag[said] for said, truth in coded):
        return True
    said, truth = np.array([pair for pair in coded if pair[1] >= 0], int).reshape(-1, 2).T
    series = [agreements(wording)[said, truth]]
    for target in targets_of(wording):
        if target.is_sought:
            series += [target.has[truth[target.has[said]]], target.has[said[target.has[truth]]]]
    return any(_has_fallen(rights, promise.target) for rights in series)


def _has_fallen(rights: np.ndarray, target: float) -> bool:
    """Page's CUSUM test, against three times the errors that the target allows."""
    allowed = 1 - target
    feared = min(3 * allowed, (1 + allowed) / 2)
    steps = np.where(rights, np.log((1 - feared) / target), np.log(feared / allowed))
    sums = np.cumsum(np.append(0, steps))
    return bool((sums - np.minimum.accumulate(sums)).max() >= np.log(_ALARM))
