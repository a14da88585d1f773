"""A student: a linear model of words that copies a scorer's answers to one question."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, special

from tracejury.domain.promises import Guess
from tracejury.domain.questions import Wording
from tracejury.domain.results import Answer
from tracejury.domain.traces import Trace
from tracejury.stats.features import COLUMNS, Rows, chunks_of
from tracejury.stats.targets import agreements, flags, targets_of

_BEND = 0.04
UNSEEN = -1000.0
"""The logit of an outcome that the teacher has never given."""
_DIGITS = 3


@dataclass(frozen=True, eq=False)
class Student:
    """An outcome's logit is a soft maximum over a trace's passages, so that one is enough to show it.

    With the chance `noise`, the teacher is taken to answer regardless of the words, by the outcomes'
    `shares`. By verdict, `usual` has the teacher's own probabilities and `confidences` its confidence.
    """

    wording: Wording
    columns: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    shares: np.ndarray
    usual: np.ndarray
    confidences: np.ndarray
    sharpness: float = 1.0
    shifts: np.ndarray | float = 0.0
    noise: float = 0.02
    may_clear: bool = True

    def logits(self, rows: Rows) -> np.ndarray:
        return self._read(rows)[0]

    def chances(self, logits: np.ndarray) -> np.ndarray:
        """How likely the teacher is to give each verdict."""
        by_words = link(self.sharpness * logits + self.shifts)[0]
        return np.asarray((1 - self.noise) * by_words + self.noise * self.shares)

    def verdicts(self, chances: np.ndarray) -> np.ndarray:
        """The likeliest outcome. On a scale, the level at the likelier end that agrees with most."""
        if not self.wording.is_ordered:
            return np.asarray(chances.argmax(axis=1))
        ends = np.array([target.has for target in targets_of(self.wording)])
        at_likeliest_end = ends[(chances @ ends.T).argmax(axis=1)]
        return np.asarray(
            np.where(at_likeliest_end, chances @ self._agreements.T + chances, -1).argmax(axis=1)
        )

    def guess(self, traces: Iterable[Trace]) -> list[Guess | None]:
        """None is for the teacher to answer."""
        is_cleared = {
            outcome: not flag
            for outcome, flag in zip(self.wording.outcomes, flags(self.wording), strict=True)
        }
        guesses = [guess for rows in chunks_of(self.wording, traces) for guess in self.guesses(rows)]
        return [
            None
            if guess.message < 0 or (not self.may_clear and is_cleared[str(guess.answer.verdict)])
            else guess
            for guess in guesses
        ]

    def guesses(
        self, rows: Rows, verdicts: np.ndarray | None = None, is_known: np.ndarray | None = None
    ) -> Iterator[Guess]:
        """With its own verdicts, or else those given. Those that are known are the teacher's."""
        logits, by_passage = self._read(rows)
        chances = self.chances(logits)
        if verdicts is None:
            verdicts = self.verdicts(chances)
        if is_known is not None:
            chances[is_known] = np.eye(len(self.shares))[verdicts[is_known]]
        messages = self._pointed(rows, by_passage, chances, verdicts)
        answers: dict[tuple[float, ...], Answer] = {}
        figures = self._figures(chances, verdicts).round(_DIGITS)
        for verdict, own, message in zip(verdicts.tolist(), figures.tolist(), messages.tolist(), strict=True):
            if (key := (verdict, *own)) not in answers:
                answers[key] = self._answer(self.wording.outcomes[verdict], own)
            yield Guess(answers[key], message)

    def dump(self) -> bytes:
        return packed({field.name: getattr(self, field.name) for field in fields(self)[1:]})

    @classmethod
    def load(cls, blob: bytes, wording: Wording) -> "Student":
        return cls(wording, **unpacked(blob))

    @cached_property
    def _agreements(self) -> np.ndarray:
        return agreements(self.wording)

    @cached_property
    def _places(self) -> np.ndarray:
        return places_of(self.columns)

    def _figures(self, chances: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
        """Probabilities, or on a scale a confidence. A student is no surer than its teacher."""
        if self.wording.is_ordered:
            agreeing = (chances * self._agreements[verdicts]).sum(axis=1)
            return np.asarray(agreeing * self.confidences[verdicts])[:, None]
        tempered = chances @ self.usual
        # Near even odds, the teacher's habits must not overturn the verdict.
        return np.where((tempered.argmax(axis=1) == verdicts)[:, None], tempered, chances)

    def _answer(self, verdict: str, figures: list[float]) -> Answer:
        if self.wording.is_ordered:
            return replace(self.wording.stated(verdict), confidence=figures[0])
        shares = dict(zip(self.wording.outcomes, figures, strict=True))
        return replace(self.wording.weighed(shares), verdict=verdict)

    def _pointed(
        self, rows: Rows, by_passage: np.ndarray, chances: np.ndarray, verdicts: np.ndarray
    ) -> np.ndarray:
        """The message that most shows each verdict. In a trace that is cleared, the nearest to a flag."""
        is_flag = flags(self.wording)
        shown = np.where(is_flag[verdicts] | ~is_flag.any(), verdicts, (chances * is_flag).argmax(axis=1))
        owners = np.repeat(np.arange(len(verdicts)), rows.lengths)
        leads = by_passage[np.arange(len(owners)), shown[owners]]
        return np.asarray(rows.messages[np.lexsort((-leads, owners))[rows.starts]])

    def _read(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The logits of the traces, and of their passages."""
        by_passage = narrowed(rows.passages, self._places) @ self.weights
        context = narrowed(rows.context, self._places) @ self.weights
        return pooled(by_passage, rows)[0] + context + self.bias, by_passage


def link(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities, and how steeply each one's log follows its logit.

    Far from the boundary, a student's errors thin out like a normal tail, which is faster than a softmax.
    """
    gaps = logits.max(axis=1, keepdims=True) - logits
    bend = _BEND * gaps * gaps
    return special.softmax(-gaps * (1 + bend), axis=1), 1 + 3 * bend


def packed(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpacked(blob: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(blob)) as arrays:
        return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def places_of(columns: np.ndarray) -> np.ndarray:
    """Each column's row of weights. Unknown words share a last row, of zeros."""
    places = np.full(COLUMNS, len(columns), np.int32)
    places[columns] = np.arange(len(columns))
    return places


def narrowed(matrix: sparse.csr_array, places: np.ndarray) -> sparse.csr_array:
    shape = matrix.shape[0], places.max() + 1
    return sparse.csr_array((matrix.data, places[matrix.indices], matrix.indptr), shape=shape)


def pooled(by_passage: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The soft maximum for each trace, and each passage's part in it."""
    if len(by_passage) == len(rows.starts):
        return by_passage, np.ones_like(by_passage)
    lengths = rows.lengths
    highest = np.maximum.reduceat(by_passage, rows.starts)
    parts = np.exp(by_passage - np.repeat(highest, lengths, axis=0))
    totals = np.add.reduceat(parts, rows.starts)
    return highest + np.log(totals), parts / np.repeat(totals, lengths, axis=0)
