"""Fits a student to a teacher's answers, and finds out how sure it may be."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from tracejury.domain.questions import Wording
from tracejury.stats.features import COLUMNS, Rows
from tracejury.stats.students import UNSEEN, Student, link, narrowed, places_of, pooled

_PENALTY = 0.04
_CONTEXT_WEIGHT = 0.6
_MOST_WEIGHTS = 400_000
_ITERATIONS = 60
_FOLDS = 5
_SHIFT_SPREAD = 3.0


def held_out_logits(wording: Wording, rows: Rows, lessons: np.ndarray) -> np.ndarray:
    """Each trace's, from a student that did not learn from it."""
    folds = np.arange(len(lessons)) % _FOLDS
    logits = np.zeros(lessons.shape, np.float32)
    for fold in range(_FOLDS if len(lessons) >= _FOLDS else 0):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        logits[held] = fit(wording, rows.take(kept), lessons[kept]).logits(rows.take(held))
    return logits


def fit(wording: Wording, rows: Rows, lessons: np.ndarray) -> Student:
    """`lessons` has the teacher's probabilities for each trace."""
    shares = lessons.mean(axis=0)
    seen = np.flatnonzero(lessons.sum(axis=0) > 0)
    wanted = lessons[:, seen]
    counts = np.bincount(np.concatenate([rows.passages.indices, rows.context.indices]), minlength=COLUMNS)
    used = np.flatnonzero(counts)
    columns = np.sort(used[np.argsort(-counts[used], kind="stable")[: _MOST_WEIGHTS // len(seen)]])
    places, lengths = places_of(columns), rows.lengths
    passages, context = narrowed(rows.passages, places), narrowed(rows.context, places)
    # The last row is for unknown words, which weigh nothing. So it is free to hold the bias meanwhile.
    scale = np.ones((len(columns) + 1, 1), np.float32)
    scale[context.indices], scale[-1] = _CONTEXT_WEIGHT, 0

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        table = point.reshape(-1, len(seen)).astype(np.float32)
        weights = table * scale
        highest, attention = pooled(passages @ weights, rows)
        logs = special.log_softmax(highest + context @ weights + table[-1], axis=1)
        errors = np.exp(logs) - wanted
        slope = passages.T @ (attention * np.repeat(errors, lengths, axis=0)) + context.T @ errors
        slope = slope * scale + _PENALTY * table
        slope[-1] += errors.sum(axis=0)
        return _PENALTY / 2 * (point**2).sum() - (wanted * logs).sum(dtype=float), slope.ravel().astype(float)

    options = {"maxiter": _ITERATIONS, "maxcor": 5, "ftol": 1e-4}
    best = optimize.minimize(
        loss, np.zeros(len(scale) * len(seen)), jac=True, method="L-BFGS-B", options=options
    )
    table = best.x.reshape(-1, len(seen))
    weights = np.zeros((len(scale), len(shares)), np.float32)
    bias = np.full(len(shares), UNSEEN, np.float32)
    weights[:, seen], bias[seen] = table * scale, table[-1]
    return Student(wording, columns, weights, bias, shares, np.eye(len(shares)), np.ones(len(shares)))


def calibrated(student: Student, logits: np.ndarray, verdicts: np.ndarray) -> Student:
    """Finds how sharp its logits should be, a shift for each outcome, and the teacher's noise."""
    is_given = np.eye(len(student.shares))[verdicts]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        sharpness, noise, shifts = np.exp(point[0]), special.expit(point[1]), point[2:]
        shifted = sharpness * logits + shifts
        chances, steepness = link(shifted)
        by_words, by_noise = (1 - noise) * (chances * is_given).sum(axis=1), noise * student.shares[verdicts]
        explained = by_words / (by_words + by_noise)
        errors = explained[:, None] * (chances - is_given) * steepness
        errors[np.arange(len(errors)), shifted.argmax(axis=1)] -= errors.sum(axis=1)
        # The priors keep a small sample from ruling out all surprises.
        priors = (
            point[0] ** 2 / 2
            + (shifts**2).sum() / (2 * _SHIFT_SPREAD**2)
            - np.log(noise) / 2
            - 20 * np.log1p(-noise)
        )
        slopes = [
            point[0] + sharpness * (errors * logits).sum(),
            (noise - 1 + explained).sum() - (1 - noise) / 2 + 20 * noise,
            *(errors.sum(axis=0) + shifts / _SHIFT_SPREAD**2),
        ]
        return priors - np.log(by_words + by_noise).sum(), np.array(slopes)

    start = np.array([0, -4, *np.zeros(len(student.shares))])
    limits = [(-3, 3), (-10, 3), *[(None, None)] * len(student.shares)]
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=limits).x
    return replace(
        student, sharpness=float(np.exp(best[0])), noise=float(special.expit(best[1])), shifts=best[2:]
    )
