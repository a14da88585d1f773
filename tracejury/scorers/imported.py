"""Stands for a tool whose scores come in from a file. It answers nothing itself."""

from collections.abc import Iterable, Iterator, Sequence

from tracejury.domain.errors import ScorerUnavailableError
from tracejury.domain.hashing import content_hash
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.questions import Question
from tracejury.domain.results import ScorerStatus
from tracejury.domain.traces import Trace
from tracejury.scorers.protocol import Estimate, Finished, Ledger, Request


class ImportedScorer:
    unit = "USD"
    usual_speed = 1.0

    def __init__(self, profile: ScorerProfile) -> None:
        self.model = profile.name
        self.fingerprint = profile.revision or content_hash(profile.kind)
        self._why = f"“{profile.name}” only holds imported results. Import more, or choose another scorer."

    def cannot_answer(self, question: Question, ledger: Ledger) -> str | None:
        return self._why

    def surely_reads(self, trace: Trace, question: Question) -> bool:
        return False

    def may_decline_to_clear(self, question: Question) -> bool:
        return False

    def caveat(self, ledger: Ledger) -> str | None:
        return None

    def estimate(self, request: Request) -> Estimate:
        return Estimate(0)

    def prepare(self, questions: Sequence[Question] = ()) -> None:
        raise ScorerUnavailableError(self._why)

    def stream(
        self, requests: Iterable[Request], ledger: Ledger, *, urgent: bool = False
    ) -> Iterator[Finished]:
        raise ScorerUnavailableError(self._why)

    def status(self) -> ScorerStatus:
        return ScorerStatus("unavailable", self._why)

    def close(self) -> None:
        """It holds nothing open."""
