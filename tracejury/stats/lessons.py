"""What labels teach about one scorer's answers to one question, and those answers as corrected."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracejury.domain.questions import ABSENT, NOT_APPLICABLE, NOT_OBSERVABLE, PRESENT
from tracejury.domain.results import Answer, Failure, Probabilities, Rating
from tracejury.stats.learning import Correction, Examples, Floats, fold_of, learn

Scale = tuple[int, int] | None
Scored = tuple[Answer | Failure, bytes]
"""A scorer's own answer, and its features."""

_LEVEL_WORTH = 4  # A level on a scale says more than a yes or a no does.
_NEAR = 0.2  # A score within this share of the scale from a label is taken to be right.


class Lesson(NamedTuple):
    """`main` corrects the chance of present, or a score. `rest` splits what is not present.

    `width` is the size of the features that it was learned on, in bytes.
    """

    labels: int
    width: int
    main: Correction
    rest: Correction
    confidence: float | None = None

    @property
    def method(self) -> str:
        methods = self.main.method, self.rest.method
        return next(one for one in ("head", "calibration", "none") if one in methods)

    def stored(self) -> str:
        return json.dumps(self)

    @classmethod
    def from_stored(cls, text: str) -> "Lesson":
        labels, width, main, rest, confidence = json.loads(text)
        return cls(labels, width, Correction(*main), Correction(*rest), confidence)

    def apply(self, scale: Scale, results: Sequence[Scored]) -> list[Answer | None]:
        """None for a result that it leaves as it is."""
        if self.method == "none":
            return [None] * len(results)
        features, (shares, splits) = _features(results, self.width), _shares(scale, results, self.width)
        learned = zip(self.main.apply(shares, features), self.rest.apply(splits, features), strict=True)
        return [
            None if np.isnan(share) else self._answer(scale, one[0], float(share), float(split))
            for one, (share, split) in zip(results, learned, strict=True)
        ]

    def _answer(self, scale: Scale, raw: Answer | Failure, share: float, split: float) -> Answer:
        if isinstance(raw, Rating) and scale:
            return Rating(scale[0] + share * (scale[1] - scale[0]), self.confidence)
        assert isinstance(raw, Probabilities)
        if not np.isnan(split):
            return Probabilities(share, (1 - share) * (1 - split), (1 - share) * split)
        # What the scorer does not give stays unknown, and the rest keeps its part of what is left.
        left = max(1 - (raw.present or 0), 1e-9)
        absent, unseen = (p and min(1, p / left) * (1 - share) for p in (raw.absent, raw.not_observable))
        return Probabilities(share, absent, unseen)


UNTAUGHT = Lesson(0, 0, Correction(), Correction())


def teach(
    scale: Scale, results: Sequence[Scored], verdicts: Sequence[str], keys: Sequence[str]
) -> tuple[Lesson, list[Answer | None]]:
    """The lesson, and each labelled result as corrected by a lesson that never saw its label.

    Results with the same key, such as copies of a trace, are held out together.
    """
    width, folds = max(len(features) for _, features in results), fold_of(keys, verdicts)
    features, (shares, splits) = _features(results, width), _shares(scale, results, width)
    if scale:
        levels = np.array([np.nan if one == NOT_APPLICABLE else float(one) for one in verdicts])
        targets, unseen = (levels - scale[0]) / (scale[1] - scale[0]), np.full(len(levels), np.nan)
    else:
        targets = np.array([one == PRESENT for one in verdicts], dtype=float)
        unseen = np.array([{ABSENT: 0, NOT_OBSERVABLE: 1}.get(one, np.nan) for one in verdicts])
    main = Examples(shares, features, targets, folds, _LEVEL_WORTH if scale else 1)
    rest = Examples(splits, features, unseen, folds)
    usable = ~np.isnan(shares + targets)

    def lesson(seen: np.ndarray) -> Lesson:
        # Only a head can reorder scores, and a few dozen levels are too noisy to show that gain.
        learned = learn(main.where(seen & usable), favour_head=bool(scale))
        return Lesson(int(usable.sum()), width, learned, learn(rest.where(seen & ~np.isnan(splits + unseen))))

    whole = lesson(np.ones(len(results), dtype=bool))
    if whole.method == "none":
        return whole, [None] * len(results)
    without = {fold: lesson(folds != fold) for fold in np.unique(folds)}
    if scale:
        held_out = np.choose(folds, [one.main.apply(shares, features) for one in without.values()])
        confidence = float((np.abs(held_out - targets) <= _NEAR).sum() / (usable.sum() + 2))
        whole = whole._replace(confidence=confidence)
    return whole, [
        without[fold]._replace(confidence=whole.confidence).apply(scale, [one])[0]
        for one, fold in zip(results, folds, strict=True)
    ]


def _features(results: Sequence[Scored], width: int) -> Floats:
    packed = b"".join(features if len(features) == width else bytes(width) for _, features in results)
    return np.frombuffer(packed, "<f2").reshape(len(results), width // 2).astype(np.float64)


def _shares(scale: Scale, results: Sequence[Scored], width: int) -> tuple[Floats, Floats]:
    """The chance of present or the score, and how much of the rest is not observable. NaN where unknown.

    Where the model was not asked, because there was nothing that it could judge, there is nothing to correct.
    """
    rows = []
    for answer, features in results:
        share = split = np.nan
        was_read = len(features) == width or not width
        if was_read and isinstance(answer, Rating) and scale and answer.score is not None:
            share = (answer.score - scale[0]) / (scale[1] - scale[0])
        elif was_read and isinstance(answer, Probabilities) and answer.not_observable != 1:
            share = np.nan if answer.present is None else answer.present
            if answer.absent is not None and answer.not_observable is not None:
                split = answer.not_observable / max(answer.absent + answer.not_observable, 1e-12)
        rows.append((share, split))
    shares, splits = np.array(rows).reshape(-1, 2).T
    return shares, splits
