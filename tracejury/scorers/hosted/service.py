"""What all hosted scorers share: turning requests into calls, and making them side by side."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from tracejury.domain.errors import ScorerUnavailableError, explain
from tracejury.domain.hashing import content_hash
from tracejury.domain.profiles import FINGERPRINTED, ScorerProfile
from tracejury.domain.questions import Question, QuestionKey
from tracejury.domain.results import Failure, Result, ScorerStatus
from tracejury.domain.traces import Trace
from tracejury.scorers.hosted.client import CallGroup, Client, Dialect, Outgoing, StoppedError
from tracejury.scorers.hosted.failures import RESEND, UNANSWERED, encodable
from tracejury.scorers.masking import Masker
from tracejury.scorers.protocol import Cost, Estimate, Finished, Ledger, Request

# Raise this with any change to what is sent, or to how replies are read.
PIPELINE_VERSION = "1"
_YIELD_SECONDS = 0.5
# So many failures in a row mean that something is wrong with the scorer, not with the traces.
_MOST_WASTED = 25
_WASTEFUL = (
    "bad_reply", "server_error", "timeout", "connection_lost", "no_verdict", "truncated", "invalid_request",
)  # fmt: skip
BYTES_A_TOKEN = 4


def unreadable(cause: object) -> Failure:
    cause = explain(cause) if isinstance(cause, ValidationError) else cause
    advice = "Check that the scorer's kind and base_url suit the service."
    return Failure("bad_reply", encodable(f"The reply cannot be read ({str(cause).rstrip('.')}). {advice}"))


def number(value: Any, low: float = 0, high: float = 1) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not low - 1e-6 <= value <= high + 1e-6
    ):
        raise ValueError(f"{str(value)[:40]} is not a number from {low:g} to {high:g}")
    return float(min(high, max(low, value)))


class Service(ABC):
    unit = "USD"

    def __init__(self, profile: ScorerProfile) -> None:
        self.profile, self.model = profile, profile.model_name
        settings = profile.model_dump_json(include=FINGERPRINTED, exclude_defaults=True)
        self.fingerprint = content_hash(
            profile.kind, profile.url, self.model, settings, self.dialect().account, PIPELINE_VERSION
        )
        self.usual_speed = min(float(profile.concurrency), (profile.requests_per_minute or math.inf) / 60)
        self.client = Client(profile, self.dialect())
        self._wasted = 0
        # Urgent requests have threads of their own, so they never queue behind a run's.
        self._pools = {urgent: ThreadPoolExecutor(profile.concurrency) for urgent in (False, True)}

    @abstractmethod
    def dialect(self) -> Dialect: ...

    @abstractmethod
    def costs(self, trace: Trace, questions: Sequence[Question]) -> list[Cost | None]:
        """Of each call that the questions take. None is a price that is not known."""

    @abstractmethod
    def outgoing(self, trace: Trace, questions: Sequence[Question], ledger: Ledger) -> list[Outgoing]:
        """The requests that `ask` would begin with."""

    @abstractmethod
    def ask(self, trace: Trace, questions: Sequence[Question], group: CallGroup) -> dict[QuestionKey, Result]:
        """Raises ScorerUnavailableError if no other trace would fare better."""

    def masker(self, trace: Trace | None = None) -> Masker:
        return Masker(self.profile.masks, trace)

    def cannot_answer(self, question: Question, ledger: Ledger) -> str | None:
        return None

    def surely_reads(self, trace: Trace, question: Question) -> bool:
        return True

    def may_decline_to_clear(self, question: Question) -> bool:
        return False

    def caveat(self, ledger: Ledger) -> str | None:
        return None

    def estimate(self, request: Request) -> Estimate:
        costs = self.costs(request.trace, _askable(request))
        known = [cost for cost in costs if cost is not None]
        total = sum(cost.expected for cost in known) if len(known) == len(costs) else None
        return Estimate(len(costs), len(costs), total, max((cost.most for cost in known), default=0))

    def preview(self, request: Request, ledger: Ledger) -> list[Outgoing]:
        return self.outgoing(request.trace, _askable(request), ledger)

    def pairs(self, trace: Trace, questions: Sequence[Question]) -> list[str]:
        """What the ledger knows them by. It leaves out the trace's metadata, which no service sees."""
        return [
            content_hash(self.fingerprint, trace.messages_json, str(one.key), one.wording.version)
            for one in questions
        ]

    def cut_pair(self, pair: str) -> str:
        """What an answer that was cut off is kept under."""
        return pair

    def withheld(self, request: Request, ledger: Ledger) -> dict[QuestionKey, str]:
        """The questions that are not sent again without leave, each with what became of its call."""
        keys = {
            name: question.key
            for question, pair in zip(
                request.questions, self.pairs(request.trace, request.questions), strict=True
            )
            for name in (pair, self.cut_pair(pair))
        }
        return {keys[pair]: failure or UNANSWERED for pair, failure in ledger.withheld(keys).items()}

    def prepare(self, questions: Sequence[Question] = ()) -> None:
        _ = self.client.key

    def status(self) -> ScorerStatus:
        try:
            self.prepare()
        except ScorerUnavailableError as error:
            return ScorerStatus("no_key", str(error))
        variable = self.profile.key_variable
        return ScorerStatus("ready", f"Its key is read from {variable}." if variable else "It uses no key.")

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def stream(
        self, requests: Iterable[Request], ledger: Ledger, *, urgent: bool = False
    ) -> Iterator[Finished]:
        self.prepare()
        group, upcoming = CallGroup(ledger), enumerate(requests)
        running: dict[Future[list[Result]], int] = {}
        finished: Finished = {}
        fatal: BaseException | None = None
        room, yielded_at = 1, time.monotonic()  # The first goes alone, so a bad key costs one call.
        try:
            while True:
                while len(running) < room and not fatal and (taken := next(upcoming, None)):
                    running[self._pools[urgent].submit(self._answer, taken[1], group)] = taken[0]
                for future in wait(running, _YIELD_SECONDS, FIRST_COMPLETED).done:
                    position = running.pop(future)
                    if (error := future.exception()) is None:
                        finished[position] = future.result()
                        fatal = fatal or self._note_waste(finished[position])
                        if any(
                            one.call_id and not isinstance(one.value, Failure) for one in finished[position]
                        ):
                            # A few wait ready, so that threads are not idle while results are stored.
                            room = self.profile.concurrency * (1 if self.profile.requests_per_minute else 2)
                    elif fatal is None or isinstance(fatal, StoppedError):
                        fatal = error
                        group.stopped.set()
                is_over = not running and (fatal or not taken)
                if finished and (is_over or time.monotonic() - yielded_at > _YIELD_SECONDS):
                    yield finished
                    finished, yielded_at = {}, time.monotonic()
                if is_over:
                    break
        finally:
            group.stopped.set()
        if fatal:
            raise fatal

    def with_failures_noted(
        self, trace: Trace, questions: Sequence[Question], results: Sequence[Result], ledger: Ledger
    ) -> list[Result]:
        """For the results of one reply. What it did not answer is not paid for again without leave."""
        noted, failed, call_id = [], {}, 0
        for pair, result in zip(self.pairs(trace, questions), results, strict=True):
            if isinstance(value := result.value, Failure) and result.call_id:
                message = value.message if self.profile.is_declared_free else f"{value.message} {RESEND}"
                name = self.cut_pair(pair) if value.kind == "truncated" else pair
                failed[name], call_id = message, result.call_id
                result = replace(result, value=Failure(value.kind, message))
            noted.append(result)
        if failed:
            ledger.spoil(call_id, failed)
        return noted

    def _note_waste(self, results: Sequence[Result]) -> ScorerUnavailableError | None:
        failures = [
            one.value for one in results if isinstance(one.value, Failure) and one.value.kind in _WASTEFUL
        ]
        self._wasted = self._wasted + 1 if failures and len(failures) == len(results) else 0
        if self._wasted < _MOST_WASTED:
            return None
        self._wasted = 0
        return ScorerUnavailableError(f"{_MOST_WASTED} traces in a row failed. {failures[0].message}")

    def _answer(self, request: Request, group: CallGroup) -> list[Result]:
        trace, ledger = request.trace, group.ledger
        withheld = self.withheld(request, ledger)
        found: dict[QuestionKey, Result] = {}
        for question in request.questions:
            if not question.wording.judged(trace):
                found[question.key] = question.wording.nothing_to_judge(self.model)
            elif question.key in withheld:
                found[question.key] = Result(Failure("withheld", withheld[question.key]), self.model)
            elif why := self.cannot_answer(question, ledger):
                found[question.key] = Result(Failure("unsupported", why), self.model)
        if rest := [one for one in request.questions if one.key not in found]:
            found |= self.ask(trace, rest, group)
        return [
            replace(found[question.key], origin=self.profile.can.origin) for question in request.questions
        ]


def _askable(request: Request) -> list[Question]:
    return [one for one in request.questions if one.wording.judged(request.trace)]
