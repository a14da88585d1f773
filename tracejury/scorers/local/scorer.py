"""The local scorer: plans a request's checks, has the model run them, and draws the answers."""

import math
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tracejury.domain.hashing import content_hash
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.questions import Question, Wording
from tracejury.domain.results import Evidence, Failure, Result, ScorerStatus, nothing_to_judge
from tracejury.scorers.local.checkpoint import load_tokenizer
from tracejury.scorers.local.judging import Check, conclude, plan
from tracejury.scorers.local.passages import Encode, Passage, Reader
from tracejury.scorers.local.process import ModelProcess, Pass, Tokens
from tracejury.scorers.protocol import Estimate, Finished, Ledger, Request

# Raise this with any change that alters scores, so that old and new results are not mixed.
PIPELINE_VERSION = "1"

_CLS, _SEP = (1,), (2,)
_MAX_TOKENS = 512
_MAX_STATEMENT_TOKENS = 320
_BATCH_WORK, _BATCH_REQUESTS = 3000, 32


def _sequence(premise: Tokens, hypothesis: Tokens) -> Tokens:
    return _CLS + premise + _SEP + hypothesis + _SEP


class _Reading(NamedTuple):
    check: Check
    statement: Tokens
    passages: list[Passage]

    def sequences(self) -> list[Tokens]:
        return [_sequence(passage.tokens, self.statement) for passage in self.passages]


class LocalScorer:
    unit = "USD"
    usual_speed = 900.0

    def __init__(self, profile: ScorerProfile) -> None:
        self.model = f"{profile.model}@{profile.revision}"
        self.fingerprint = content_hash(self.model, "int8", PIPELINE_VERSION)
        self._process = ModelProcess(profile)
        self._lock = threading.Lock()
        self._encode: Encode | None = None

    def cannot_answer(self, question: Question, ledger: Ledger) -> str | None:
        return None

    def caveat(self, ledger: Ledger) -> str | None:
        return None

    def estimate(self, request: Request) -> Estimate:
        """Tokens to read, guessed from characters. Attention makes long sequences dearer."""
        questions = _read(request, lambda text: (0,) * (len(text) // 4 + 1))
        lengths = [
            len(passage.tokens) + len(reading.statement)
            for readings in questions
            if not isinstance(readings, Failure)
            for reading in readings
            for passage in reading.passages
        ]
        return Estimate(1 + sum(length * (1 + length / _MAX_TOKENS) for length in lengths))

    def prepare(self) -> None:
        self._encoder()

    def stream(
        self, requests: Iterable[Request], ledger: Ledger, *, urgent: bool = False
    ) -> Iterator[Finished]:
        batch: dict[int, Request] = {}
        work = 0.0
        for position, request in enumerate(requests):
            batch[position], work = request, work + self.estimate(request).work
            if work >= _BATCH_WORK or len(batch) >= _BATCH_REQUESTS:
                yield dict(zip(batch, self.score(list(batch.values()), urgent=urgent), strict=True))
                batch, work = {}, 0
        if batch:
            yield dict(zip(batch, self.score(list(batch.values()), urgent=urgent), strict=True))

    def score(self, requests: Sequence[Request], *, urgent: bool = False) -> list[list[Result]]:
        encode = self._encoder()
        planned = [_read(request, encode) for request in requests]
        sequences = (
            sequence
            for questions in planned
            for readings in questions
            if not isinstance(readings, Failure)
            for reading in readings
            for sequence in reading.sequences()
        )
        passes = self._process.entail(sequences, urgent=urgent)
        return [
            [
                self._result(one.wording, readings, passes)
                if one.wording.judged(request.trace)
                else nothing_to_judge(one.wording, self.model)
                for one, readings in zip(request.questions, questions, strict=True)
            ]
            for request, questions in zip(requests, planned, strict=True)
        ]

    def entail_texts(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[int, float]]:
        """The bare model on (premise, hypothesis): each pair's token count and its entailment.

        This is what can be compared with another implementation of the same checkpoint.
        """
        encode = self._encoder()
        sequences = [_sequence(encode(premise), encode(hypothesis)) for premise, hypothesis in pairs]
        passes = self._process.entail(sequences, urgent=False)
        return [(len(sequence), passes[sequence].entailment) for sequence in sequences]

    def status(self) -> ScorerStatus:
        return self._process.status

    def close(self) -> None:
        self._process.close()

    def _encoder(self) -> Encode:
        folder = self._process.start()
        with self._lock:
            if self._encode is None:
                compiled = load_tokenizer(folder)
                # A "[SEP]" typed in a trace stays text, and cannot end the passage.
                self._encode = lambda text: tuple(
                    compiled.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
                )
            return self._encode

    def _result(
        self, wording: Wording, readings: list[_Reading] | Failure, passes: Mapping[Tokens, Pass]
    ) -> Result:
        if isinstance(readings, Failure):
            return Result(readings, self.model)
        strongest, response, states = {}, [], []
        evidence: list[Evidence] = []
        for reading in readings:
            read = [passes[sequence] for sequence in reading.sequences()]
            scores = [one.entailment for one in read]
            if not all(map(math.isfinite, scores)):
                message = "The model returned no number. Check that its files are whole, and score again."
                return Result(Failure("bad_output", message), self.model)
            strongest[reading.check] = max(scores, default=0.0)
            if read and reading.check.role not in ("absent", "unsettled"):
                states.append(max(read).state)
            if read and reading.check.role != "unsettled" and max(scores) >= 0.5:
                evidence += map(Evidence, reading.passages[scores.index(max(scores))].messages)
            windows = [
                {"messages": list(passage.messages), "entailment": score}
                for passage, score in zip(reading.passages, scores, strict=True)
            ]
            response.append(
                {"role": reading.check.role, "statement": reading.check.statement, "windows": windows}
            )
        answer, findings = conclude(wording, strongest)
        if (most := max((len(reading.passages) for reading in readings), default=0)) > 1:
            findings += (f"Read in {most} passages; the strongest counts.",)
        return Result(
            answer,
            self.model,
            findings,
            {"checks": response},
            features=_mean_state(states),
            evidence=tuple(evidence),
        )


def _mean_state(states: list[bytes]) -> bytes:
    import numpy as np

    vectors = [np.frombuffer(state, "<f2") for state in states]
    return bytes(np.mean(vectors, axis=0).astype("<f2")) if states else b""


def _read(request: Request, encode: Encode) -> list[list[_Reading] | Failure]:
    """For each question, the passages that each of its checks must be tested on."""
    encode = cache(encode)
    questions: list[list[_Reading] | Failure] = []
    for wording in (question.wording for question in request.questions):
        reader = Reader(request.trace, wording, encode)
        statements = {check: encode(check.statement) for check in plan(request.trace, wording)}
        if any(len(statement) > _MAX_STATEMENT_TOKENS for statement in statements.values()):
            message = (
                f"The wording is over {_MAX_STATEMENT_TOKENS} tokens, too long for the model. Shorten it."
            )
            questions.append(Failure("too_long", message))
            continue
        room = _MAX_TOKENS - len(_sequence((), ()))
        questions.append(
            [
                _Reading(check, statement, reader.passages(check.messages, room - len(statement)))
                for check, statement in statements.items()
            ]
        )
    return questions
