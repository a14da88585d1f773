"""Learns from labels how to correct a scorer's probability: by recalibrating it, or with a small head."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

Floats = NDArray[np.float64]
Method = Literal["none", "calibration", "head"]

_FOLDS = 5
_CLIP = 1e-4
# How far, in logits, the priors expect labels to move things. All three are centred on no change.
_SHIFT, _SLOPE, _HEAD = 3.0, 0.3, 3.0
_CLEARLY = 2  # Standard errors.


class Correction(NamedTuple):
    method: Method = "none"
    slope: float = 1.0
    shift: float = 0.0
    head: Sequence[float] = ()
    centre: Sequence[float] = ()
    spread: Sequence[float] = ()

    def apply(self, shares: Floats, features: Floats) -> Floats:
        if self.method == "none":
            return shares
        logits = self.slope * _logit(shares) + self.shift
        if self.head:
            logits += _standardised(features, self.centre, self.spread) @ np.asarray(self.head)
        return np.asarray(expit(logits))


class Examples(NamedTuple):
    """The scorer's `shares` and people's `targets`, both from 0 to 1.

    `worth` is how many yes-or-no labels one target is as good as.
    """

    shares: Floats
    features: Floats
    targets: Floats
    folds: NDArray[np.int64]
    worth: float = 1

    def where(self, chosen: NDArray[np.bool_]) -> "Examples":
        shares, features, targets, folds, worth = self
        return Examples(shares[chosen], features[chosen], targets[chosen], folds[chosen], worth)


def learn(examples: Examples, *, favour_head: bool = False) -> Correction:
    """The method that does best in cross-validation, fitted to all of the examples.

    A favoured head is taken unless it is clearly worse than that.
    """
    if len(examples.targets) < _FOLDS:
        return Correction()
    methods: list[Method] = ["none", "calibration"]
    if examples.features.size and len(examples.targets) >= 2 * _FOLDS:
        methods.append("head")
    losses = {method: _held_out_losses(examples, method) for method in methods}
    best = min(methods, key=lambda method: losses[method].sum())
    if favour_head and "head" in losses:
        excess = losses["head"] - losses[best]
        if excess.mean() <= _CLEARLY * excess.std() / np.sqrt(len(excess)):
            best = "head"
    return _fit(examples, best)


def fold_of(keys: ArrayLike, classes: ArrayLike) -> NDArray[np.int64]:
    """Deals out each class in turn, so that folds are alike. Equal keys share a fold."""
    _, first, key_of = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(np.asarray(classes)[first], kind="stable")
    return np.asarray(np.argsort(order)[key_of] % _FOLDS)


def _logit(shares: Floats) -> Floats:
    return np.asarray(logit(np.clip(shares, _CLIP, 1 - _CLIP)))


def _standardised(features: Floats, centre: ArrayLike, spread: ArrayLike) -> Floats:
    """Cut to length one: labelled traces are often much alike, and a head must not run wild elsewhere."""
    offsets = (features - np.asarray(centre)) / np.asarray(spread)
    return np.asarray(offsets / np.maximum(1, np.linalg.norm(offsets, axis=1, keepdims=True)))


def _losses(logits: Floats, targets: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, logits) - targets * logits)


def _held_out_losses(examples: Examples, method: Method) -> Floats:
    losses = []
    for fold in np.unique(examples.folds):
        held = examples.where(examples.folds == fold)
        correction = _fit(examples.where(examples.folds != fold), method)
        losses.append(_losses(_logit(correction.apply(held.shares, held.features)), held.targets))
    return np.concatenate(losses)


def _fit(examples: Examples, method: Method) -> Correction:
    """Logistic regression on top of the scorer's own logit. Scaling each column sets its prior."""
    if method == "none" or not len(examples.targets):
        return Correction()
    logits = _logit(examples.shares)
    middle = logits.mean()
    columns = [np.full(len(logits), _SHIFT), (logits - middle) * _SLOPE]
    centre, variance = examples.features.mean(axis=0), examples.features.var(axis=0)
    if has_head := method == "head" and variance.any():
        spread = np.sqrt(len(centre) * (variance + variance.mean() / 5))
        columns.append(_standardised(examples.features, centre, spread) * _HEAD)
    design = np.column_stack(columns)

    def objective(weights: Floats) -> tuple[float, Floats]:
        corrected = logits + design @ weights
        gradient = examples.worth * (expit(corrected) - examples.targets) @ design + weights
        return float(
            examples.worth * _losses(corrected, examples.targets).sum() + weights @ weights / 2
        ), gradient

    weights = minimize(objective, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", tol=1e-6).x
    tilt = weights[1] * _SLOPE
    calibration = Correction("calibration", 1 + tilt, weights[0] * _SHIFT - tilt * middle)
    if not has_head:
        return calibration
    head = weights[2:] * _HEAD
    return calibration._replace(
        method="head", head=head.tolist(), centre=centre.tolist(), spread=spread.tolist()
    )
