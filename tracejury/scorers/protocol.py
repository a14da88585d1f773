"""What every scorer offers, besides the capabilities of its kind.

A scorer touches no storage: it is lent a ledger for its calls.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tracejury.domain.questions import Question
from tracejury.domain.results import Result, ScorerStatus
from tracejury.domain.traces import Trace


@dataclass(frozen=True)
class Request:
    """One trace with all its questions, saved or not."""

    trace: Trace
    questions: tuple[Question, ...]


Finished = dict[int, list[Result]]
"""Some requests' results, a result for each question, by the request's position."""


class Estimate(NamedTuple):
    """`work` is in the scorer's own unit. `cost` is None if the price is unknown.

    `most` is what its dearest call could cost at worst.
    """

    work: float
    calls: int = 0
    cost: float | None = 0
    most: float = 0


class Cost(NamedTuple):
    """Of one call: as expected, and at worst."""

    expected: float
    most: float


class Reply(NamedTuple):
    call_id: int
    status: int
    text: str


class Ledger(Protocol):
    """The record of calls to services. Its methods are called from several threads."""

    def withheld(self, pairs: Collection[str]) -> Mapping[str, str | None]:
        """Those pairs that may have been charged for and got no answer, with the cause if known."""

    def is_in_doubt(self, digest: str) -> bool:
        """Whether an identical request may have been charged, and got no reply."""

    def stored(self, digest: str) -> Reply | None:
        """The reply to an identical request."""

    def open(self, digest: str, pairs: Collection[str], cost: Cost | None) -> int:
        """Record a call as sent, before it is, and return its id.

        Raises ScorerUnavailableError if the call could go over the budget.
        """

    def close(
        self, call_id: int, state: str, *, status: int = 0, text: str = "", cost: float | None = 0
    ) -> None:
        """`state` is answered, declined or in_doubt. A cost of None keeps the estimate."""

    def spoil(self, call_id: int, failures: Mapping[str, str]) -> None:
        """Note that a reply was unusable, and for which pairs, so the user can allow asking again."""

    def knows(self, fact: str) -> bool: ...

    def learn(self, fact: str, *, instead_of: str) -> None: ...


class Scorer(Protocol):
    model: str
    fingerprint: str
    """Changes whenever the same request could get another answer."""
    usual_speed: float
    """`work` a second, for estimates made before this machine has been timed."""
    unit: str
    """What costs are counted in."""

    def cannot_answer(self, question: Question, ledger: Ledger) -> str | None:
        """Why this scorer is no use for a question of a type that it answers, if it is not."""

    def surely_reads(self, trace: Trace, question: Question) -> bool:
        """Quick. False if it might decline the trace unread, as for its language or its length.

        It is the same for all questions of one type that judge the same messages.
        """

    def may_decline_to_clear(self, question: Question) -> bool:
        """Whether it may read a trace, find nothing, and decline it because it cannot check all of it."""

    def caveat(self, ledger: Ledger) -> str | None:
        """What a user should know about its answers before a run."""

    def estimate(self, request: Request) -> Estimate:
        """Quick, and needs no model, key or network."""

    def prepare(self, questions: Sequence[Question] = ()) -> None:
        """Block until ready to score these questions, or any. Raises ScorerUnavailableError."""

    def stream(
        self, requests: Iterable[Request], ledger: Ledger, *, urgent: bool = False
    ) -> Iterator[Finished]:
        """Take requests only as there is room for them, and yield results every second or two.

        Urgent calls overtake the others. Raises ScorerUnavailableError, after yielding what was
        finished, when nothing more can be answered.
        """

    def status(self) -> ScorerStatus: ...

    def close(self) -> None: ...
