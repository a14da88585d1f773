"""The local scorer: keeps the model busy with the passes that its requests need."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from tracejury.domain.claims import parse_claim
from tracejury.domain.errors import ScorerUnavailableError
from tracejury.domain.hashing import content_hash
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.questions import Question
from tracejury.domain.results import Failure, Result, ScorerStatus, nothing_to_judge
from tracejury.domain.traces import Trace
from tracejury.scorers.local import languages
from tracejury.scorers.local.behaviors import judge_behavior
from tracejury.scorers.local.dimensions import judge_dimension, problems_of
from tracejury.scorers.local.grounding import STATEMENT_TOKENS
from tracejury.scorers.local.passages import Encode, Reader
from tracejury.scorers.local.process import ModelProcess, Pass, Tokens
from tracejury.scorers.local.relevance import Relevance
from tracejury.scorers.local.search import MAX_TOKENS, PICKED, WHOLE_MESSAGE, Search
from tracejury.scorers.local.steps import Steps, together
from tracejury.scorers.protocol import Estimate, Finished, Ledger, Request

# Raise this with any change that alters scores, so that old and new results are not mixed.
PIPELINE_VERSION = "2"

_MAX_STATEMENT_TOKENS = 320
_SPARE_TOKENS = 24  # For the marks around a pair, and the words added to a clause to make a statement.
# By whether the caller is waiting, how many tokens of work are started at once.
_ROUND_TOKENS = {False: 2400, True: 400}
_ROUND_REQUESTS = 32
# For estimates.
_CHARACTERS_A_TOKEN, _MESSAGE_TOKENS = 4, 10
_LOOKS, _OUTCOME_LOOKS = 1.7, 3.0
_EMBEDDING_COST = 0.08


class _Job(NamedTuple):
    steps: Steps[list[Result]]
    wanted: list[Tokens]


class LocalScorer:
    unit = "USD"
    usual_speed = 900.0

    def __init__(self, profile: ScorerProfile) -> None:
        self.model = f"{profile.model}@{profile.revision}"
        self.fingerprint = content_hash(
            self.model, "int8", PIPELINE_VERSION, profile.domain, str(profile.read_all)
        )
        self.process = ModelProcess(profile)
        self._profile = profile
        self._multilingual: LocalScorer | None = None
        if (other := languages.MULTILINGUAL).model != profile.model:
            fields = {"model": other.model, "revision": other.revision, "folder": ""}
            self._multilingual = LocalScorer(profile.model_copy(update=fields))

    def cannot_answer(self, question: Question, ledger: Ledger) -> str | None:
        return None

    def caveat(self, ledger: Ledger) -> str | None:
        return None

    def estimate(self, request: Request) -> Estimate:
        """Tokens to read, guessed from characters alone: how many looks a check takes is not known ahead."""
        work = 1.0
        for question in request.questions:
            wording = question.wording
            judged = [request.trace.messages[index] for index in wording.judged(request.trace)]
            sizes = [len(one.text) + sum(len(call.arguments) for call in one.tool_calls) for one in judged]
            tokens = sum(sizes) / _CHARACTERS_A_TOKEN + _MESSAGE_TOKENS * len(sizes)
            if not self._profile.read_all:
                work += tokens * _EMBEDDING_COST / len(request.questions)
                tokens = min(tokens, PICKED if len(judged) > 1 else WHOLE_MESSAGE)
            for statement in self._statements(question) if judged else ():
                looks = _OUTCOME_LOOKS if parse_claim(statement).is_outcome else _LOOKS
                work += looks * (tokens + len(statement) / _CHARACTERS_A_TOKEN)
        return Estimate(work)

    def prepare(self) -> None:
        if self.process.status.state != "ready":
            threading.Thread(target=languages.identifier, daemon=True).start()  # Loads while the model does.
        self.process.encoder()

    def stream(
        self, requests: Iterable[Request], ledger: Ledger | None = None, *, urgent: bool = False
    ) -> Iterator[Finished]:
        """Each round takes every started request one step on, and starts more as there is room."""
        upcoming = enumerate(requests)
        jobs: dict[int, _Job] = {}
        finished: Finished = {}

        def advance(position: int, steps: Steps[list[Result]], passes: list[Pass] | None) -> None:
            try:
                jobs[position] = _Job(steps, steps.send(passes))  # type: ignore[arg-type]
            except StopIteration as stop:
                jobs.pop(position, None)
                finished[position] = stop.value

        def start_more() -> None:
            while len(jobs) + len(finished) < _ROUND_REQUESTS and _tokens(jobs) < _ROUND_TOKENS[urgent]:
                if (taken := next(upcoming, None)) is None:
                    break
                advance(taken[0], self._answer(taken[1]), None)

        # Held across yields too, or a run would get a whole batch after each of a draft's answers.
        with self.process.precedence(urgent):
            while True:
                while not finished:
                    start_more()
                    if not jobs and not finished:
                        return
                    wanted = (one for job in jobs.values() for one in job.wanted)
                    made = self.process.entail(wanted, urgent=urgent)
                    for position, job in list(jobs.items()):
                        advance(position, job.steps, [made[one] for one in job.wanted])
                yield dict(finished)
                finished.clear()

    def score(self, requests: Sequence[Request], *, urgent: bool = False) -> list[list[Result]]:
        found = {at: results for some in self.stream(requests, urgent=urgent) for at, results in some.items()}
        return [found[position] for position in range(len(requests))]

    def status(self) -> ScorerStatus:
        second = self._multilingual.status() if self._multilingual else None
        return second if second and second.state in ("downloading", "loading") else self.process.status

    def close(self) -> None:
        self.process.close()
        if self._multilingual:
            self._multilingual.close()

    def _answer(self, request: Request) -> Steps[list[Result]]:
        self.prepare()
        encode = cache(self.process.encoder())
        relevance = None if self._profile.read_all else Relevance()
        return together(self._route(request.trace, one, encode, relevance) for one in request.questions)

    def _route(
        self, trace: Trace, question: Question, encode: Encode, relevance: Relevance | None
    ) -> Steps[Result]:
        """Have the question judged by a model that reads the language, if there is one."""
        wording = question.wording
        if not (judged := wording.judged(trace)):
            return nothing_to_judge(wording, self.model)
        said = (trace.messages[index].text for index in judged if trace.messages[index].role != "tool")
        language = languages.hardest(languages.language_of(said), languages.language_of([wording.text]))
        if language == languages.ENGLISH:
            return (yield from self._judge(trace, question, encode, relevance))
        if language in languages.READ_BY_MULTILINGUAL and self._multilingual:
            try:
                ((result,),) = self._multilingual.score([Request(trace, (question,))])
            except ScorerUnavailableError as error:
                name = languages.READ_BY_MULTILINGUAL[language]
                return Result(
                    Failure("no_model", f"{name} needs the multilingual model. {error}"), self.model
                )
            return replace(result, features=b"")  # Another model's states cannot be learned from with these.
        if language in languages.ALSO_READ or language in languages.READ_BY_MULTILINGUAL:
            # The embedding model knows only English, so nothing is left unread on its word.
            return languages.less_sure((yield from self._judge(trace, question, encode, None)), language)
        return languages.unsupported(wording, language, self.model)

    def _judge(
        self, trace: Trace, question: Question, encode: Encode, relevance: Relevance | None
    ) -> Steps[Result]:
        wording, domain = question.wording, self._profile.domain
        statements = self._statements(question)
        if (longest := max(len(encode(one)) for one in statements)) > _MAX_STATEMENT_TOKENS:
            message = (
                f"The wording is over {_MAX_STATEMENT_TOKENS} tokens, too long for the model. Shorten it."
            )
            return Result(Failure("too_long", message), self.model)
        if any(parse_claim(one).compares for one in statements):
            longest = max(longest, STATEMENT_TOKENS)
        reader = Reader(trace, wording, encode, MAX_TOKENS - _SPARE_TOKENS - longest)
        search = Search(reader, relevance, 0.0 if self._multilingual else languages.MULTILINGUAL_LEAN)
        if wording.scale:
            result = yield from judge_dimension(search, question, wording.judged(trace), domain)
        else:
            result = yield from judge_behavior(search, wording, wording.judged(trace))
        return _with_record(result, search, self.model)

    def _statements(self, question: Question) -> list[str]:
        wording = question.wording
        checks = [*problems_of(question, self._profile.domain), *wording.strengths]
        return checks or [one for one in (wording.text, wording.absent_when) if one]


def _tokens(jobs: dict[int, _Job]) -> int:
    return sum(len(one) for job in jobs.values() for one in job.wanted)


def _with_record(result: Result, search: Search, model: str) -> Result:
    checks = [
        {"role": role, "statement": statement, "windows": windows}
        for (role, statement), windows in search.checks.items()
    ]
    findings, share = result.findings, search.share_read
    if share < 1:
        findings += (
            f"A long trace: only the most relevant {max(0.01, min(share, 0.99)):.0%} of it was read.",
        )
    response = {**result.response, "share_read": round(share, 4), "checks": checks}
    return replace(result, model=model, findings=findings, response=response)
