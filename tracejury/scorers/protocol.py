"""What every scorer offers. A scorer touches no storage."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tracejury.domain.questions import Wording
from tracejury.domain.results import Result, ScorerStatus
from tracejury.domain.traces import Trace


@dataclass(frozen=True)
class Request:
    """One trace with all its questions, saved or not."""

    trace: Trace
    questions: tuple[Wording, ...]


class Scorer(Protocol):
    model: str
    fingerprint: str
    """Changes whenever the same request could get another answer."""
    batch_work: float
    """How much `work` to send at once, so that results arrive every second or two."""
    usual_speed: float
    """`work` a second, for estimates made before this machine has been timed."""

    def work(self, request: Request) -> float:
        """The size of a request in the scorer's own unit. Quick, and needs no model."""

    def prepare(self) -> None:
        """Block until ready to score. Raises ScorerUnavailableError."""

    def score(self, requests: Sequence[Request], *, urgent: bool = False) -> list[list[Result]]:
        """A result for each question of each request. Urgent calls overtake the others.

        Raises ScorerUnavailableError when no question can be answered.
        """

    def status(self) -> ScorerStatus: ...

    def close(self) -> None: ...
