"""Which traces an audit draws: strata by score, and how draws are shared among them."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST_STRATA = 5
_TRACES_A_STRATUM = 20
_MANY_TRACES = 20_000  # Beyond this, a coarser grid keeps the clustering quick.
_FIRST_DRAWS = 3
_PRIOR_LABELS = 3


def frozen_strata(scores: Floats, seed: Any) -> list[NDArray[np.int64]]:
    """Positions of the rows of `scores`, grouped into strata, each in a random order.

    A row has one or more probabilities. The rows with a NaN are a stratum of their own.
    """
    is_scored = ~np.isnan(scores).any(axis=1)
    strata = np.full(len(scores), _MOST_STRATA)
    if is_scored.any():
        strata[is_scored] = _clusters(scores[is_scored])
    shuffle = np.random.default_rng(seed).permutation
    return [shuffle(np.flatnonzero(strata == number)) for number in np.unique(strata)]


def _clusters(probabilities: Floats) -> NDArray[np.int64]:
    from sklearn.cluster import KMeans

    # sigmoid(logit / 2), which spreads out the nearly certain, where most traces are.
    root, other_root = np.sqrt(probabilities), np.sqrt(1 - probabilities)
    digits = 3 if len(probabilities) <= _MANY_TRACES else 2
    points, point_of, weights = np.unique(
        (root / (root + other_root)).round(digits), axis=0, return_inverse=True, return_counts=True
    )
    count = min(_MOST_STRATA, len(points), 1 + len(probabilities) // _TRACES_A_STRATUM)
    with warnings.catch_warnings(action="ignore"):  # About threads and core counts.
        found = KMeans(count, n_init=10, random_state=0).fit(points, sample_weight=weights)
    rank = np.argsort(np.argsort(found.cluster_centers_[:, 0]))
    return np.asarray(rank[found.labels_][point_of.ravel()])


def spread(labels: Floats, positives: Floats) -> Floats:
    """A stratum's variance as allocation sees it: a few labels that agree do not make it zero."""
    share = (positives + _PRIOR_LABELS) / (labels + 2 * _PRIOR_LABELS)
    return share * (1 - share)


def next_stratum(sizes: Floats, drawn: Floats, spreads: Floats) -> Any:
    """The stratum where one more draw narrows the interval most. Strata are the last axis."""
    gain = sizes**2 * spreads / np.maximum(drawn * (drawn + 1), 1)
    first = (_FIRST_DRAWS - drawn) * sizes.max() ** 2
    return np.where(drawn < sizes, gain + np.maximum(first, 0), -1).argmax(axis=-1)
