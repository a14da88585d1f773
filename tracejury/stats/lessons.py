"""What a teacher has answered so far, and the student that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tracejury.domain.questions import Wording
from tracejury.domain.results import Answer
from tracejury.stats.features import Features
from tracejury.stats.fitting import calibrated, fit, held_out_logits
from tracejury.stats.students import Student

FIRST_SAMPLE = 100
_MOST_LESSONS = 12_000
_LEAST_FORECASTS, _FORECAST_SHARE = 400, 0.2


@dataclass
class Lessons:
    """The teacher's `chances` and `confidences` for the traces at `positions`.

    `forecasts` are the logits that a student gave the traces at `foreseen`, just before they were asked
    about. Cross-validation cannot serve instead: on traces picked for being hard, it is far too gloomy.
    """

    positions: np.ndarray
    chances: np.ndarray
    confidences: np.ndarray
    foreseen: np.ndarray
    forecasts: np.ndarray

    @classmethod
    def none(cls, wording: Wording) -> "Lessons":
        positions, table = np.zeros(0, int), np.zeros((0, len(wording.outcomes)), np.float32)
        return cls(positions, table, np.zeros(0), positions, table)

    def add(self, wording: Wording, answers: Mapping[int, Answer]) -> None:
        if not answers:
            return
        chances = np.array([_chances(wording, answer) for answer in answers.values()], np.float32)
        confidences = [1 if answer.confidence is None else answer.confidence for answer in answers.values()]
        self.positions = np.append(self.positions, list(answers))
        self.chances = np.vstack([self.chances, chances])
        self.confidences = np.append(self.confidences, confidences)

    def foresee(self, positions: np.ndarray, logits: np.ndarray) -> None:
        """Older forecasts are dropped, since they were a weaker student's."""
        kept = len(positions) + max(_LEAST_FORECASTS, round(_FORECAST_SHARE * len(self.positions)))
        self.foreseen = np.append(self.foreseen, positions)[-kept:]
        self.forecasts = np.vstack([self.forecasts, logits])[-kept:]

    def student(self, wording: Wording, features: Features, teacher: np.ndarray) -> Student:
        """`teacher` has its verdict on every trace, or a negative code."""
        # Of very many lessons, the earliest are kept too, since the latest are all hard cases.
        places = np.arange(len(self.positions))
        places = places[(places < _MOST_LESSONS / 2) | (places >= len(places) - _MOST_LESSONS / 2)]
        places = places[np.argsort(self.positions[places])]
        rows, chances = features.take(self.positions[places]), self.chances[places]
        if not len(self.foreseen):
            self.foresee(self.positions[places], held_out_logits(wording, rows, chances))

        usual, confidences = self._habits(teacher[self.positions])
        student = replace(
            fit(wording, rows, chances), shares=self._shares(teacher), usual=usual, confidences=confidences
        )
        verdicts = teacher[self.foreseen]
        return calibrated(student, self.forecasts[verdicts >= 0], verdicts[verdicts >= 0])

    def _shares(self, teacher: np.ndarray) -> np.ndarray:
        """Each outcome's rough share of all traces. Only the first sample was not picked."""
        outcomes, sample = self.chances.shape[1], teacher[:FIRST_SAMPLE]
        was_given = np.isin(np.arange(outcomes), teacher[self.positions])
        counts = np.bincount(sample[sample >= 0], minlength=outcomes) + np.where(was_given, 0.5, 0.01)
        return np.asarray(counts / counts.sum())

    def _habits(self, verdicts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each verdict, the teacher's probabilities in its plainer cases, and its usual confidence."""
        usual, confidences = np.eye(self.chances.shape[1]), np.ones(self.chances.shape[1])
        for verdict in np.unique(verdicts):
            own = self.chances[verdicts == verdict]
            usual[verdict] = own[own[:, verdict] >= np.median(own[:, verdict])].mean(axis=0)
            confidences[verdict] = np.median(self.confidences[verdicts == verdict])
        return usual, confidences


def _chances(wording: Wording, answer: Answer) -> list[float]:
    """They say more than a verdict does. Whatever they leave open goes to the verdict."""
    given = {} if wording.is_ordered else answer.probabilities
    shares = [given.get(outcome, 0.0) for outcome in wording.outcomes]
    shares[wording.outcomes.index(str(answer.verdict))] += max(0, 1 - sum(shares))
    total = sum(shares)
    return [share / total for share in shares]
