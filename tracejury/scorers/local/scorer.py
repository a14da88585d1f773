"""The local scorer: keeps the model busy with the passes that its requests need."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple, cast

from tracejury.domain.checks import Check
from tracejury.domain.claims import Claim, parse_claim
from tracejury.domain.errors import ScorerUnavailableError
from tracejury.domain.hashing import content_hash
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.question_types.choice import ChoiceWording
from tracejury.domain.question_types.presence import PresenceWording
from tracejury.domain.question_types.scale import ScaleWording
from tracejury.domain.questions import Question, QuestionKey
from tracejury.domain.results import Failure, Result, ScorerStatus
from tracejury.domain.traces import Trace
from tracejury.scorers.local import heads, languages
from tracejury.scorers.local.behaviors import judge_behavior, judge_claim
from tracejury.scorers.local.checkpoint import DEFAULT_MODEL
from tracejury.scorers.local.dimensions import has_blind_spots, judge_dimension, problems_of
from tracejury.scorers.local.grounding import STATEMENT_TOKENS
from tracejury.scorers.local.passages import Encode, Reader
from tracejury.scorers.local.process import ModelProcess, Pass, Tokens
from tracejury.scorers.local.relevance import Relevance
from tracejury.scorers.local.search import (
    BEHAVIORS,
    CHECKS,
    MAX_TOKENS,
    PICKED,
    WHOLE_MESSAGE,
    Search,
    chance,
)
from tracejury.scorers.local.steps import Steps, together
from tracejury.scorers.protocol import Estimate, Finished, Ledger, Request

# Raise this with any change that alters scores, so that old and new results are not mixed.
# The test of golden scores (tests/golden.py) fails until it is raised.
PIPELINE_VERSION = "3"

_MAX_STATEMENT_TOKENS = 320
_SPARE_TOKENS = 24  # For the marks around a pair, and the words added to a clause to make a statement.
# By whether the caller is waiting, how many tokens of work are started at once.
_ROUND_TOKENS = {False: 2400, True: 400}
_ROUND_REQUESTS = 32
# For estimates.
_CHARACTERS_A_TOKEN, _MESSAGE_TOKENS = 4, 10
_LOOKS = 1.5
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

    def surely_reads(self, trace: Trace, question: Question) -> bool:
        judged = (trace.messages[index] for index in question.wording.judged(trace))
        is_choice = isinstance(question.wording, ChoiceWording)
        said = [message.text for message in judged if is_choice or message.role != "tool"]
        if languages.is_plainly_english(said):
            return True
        language = languages.language_of(said)
        return language == languages.ENGLISH or (language in languages.READABLE and not is_choice)

    def may_decline_to_clear(self, question: Question) -> bool:
        wording = question.wording
        return isinstance(wording, ScaleWording) and has_blind_spots(
            problems_of(question.key, wording, self._profile.domain)
        )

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
            if _is_matched(question):
                work += min(tokens, WHOLE_MESSAGE / 2) * _EMBEDDING_COST
                continue
            if not self._profile.read_all:
                work += tokens * _EMBEDDING_COST / len(request.questions)
                tokens = min(tokens, PICKED if len(judged) > 1 else WHOLE_MESSAGE)
            for claim in self._claims(question) if judged else ():
                work += _LOOKS * (tokens + len(claim.statement) / _CHARACTERS_A_TOKEN)
        return Estimate(work)

    def prepare(self, questions: Sequence[Question] = ()) -> None:
        """The entailment model is large, and is left alone if no question needs it."""
        if questions and all(map(_is_matched, questions)):
            return
        if self.process.status.state != "ready":
            threading.Thread(target=languages.identifier, daemon=True).start()  # Loads while the model does.
        self.process.encoder()

    def stream(
        self, requests: Iterable[Request], ledger: Ledger | None = None, *, urgent: bool = False
    ) -> Iterator[Finished]:
        """Each round takes every started request one step on, and starts more as there is room."""
        upcoming = enumerate(_with_matches(requests))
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
                advance(taken[0], self._answer(*taken[1]), None)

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

    def _answer(self, request: Request, found: dict[QuestionKey, Result]) -> Steps[list[Result]]:
        """`found` has the results that need no passes."""
        if rest := [question for question in request.questions if question.key not in found]:
            self.prepare()
            encode = cache(self.process.encoder())
            relevance = None if self._profile.read_all else Relevance()
            results = yield from together(self._route(request.trace, one, encode, relevance) for one in rest)
            found = found | {question.key: result for question, result in zip(rest, results, strict=True)}
        return [found[question.key] for question in request.questions]

    def _by_statements(
        self,
        trace: Trace,
        question: Question,
        wording: ChoiceWording,
        encode: Encode,
        relevance: Relevance | None,
    ) -> Steps[Result]:
        asked = wording.statements()
        if not asked[0].judged(trace):  # A lone text.
            asked = wording.model_copy(update={"scope": "conversation"}).statements()
        results = yield from together(
            self._route(trace, replace(question, wording=statement), encode, relevance, is_option=True)
            for statement in asked
        )
        chances = []
        for result in results:
            if isinstance(result.value, Failure):
                return result
            chances.append(result.value.score or 0)
        likeliest = results[chances.index(max(chances))]
        return Result(wording.from_statements(chances), likeliest.model, evidence=likeliest.evidence)

    def _route(
        self,
        trace: Trace,
        question: Question,
        encode: Encode,
        relevance: Relevance | None,
        *,
        is_option: bool = False,
    ) -> Steps[Result]:
        """Have the question judged by a model that reads the language, if there is one."""
        wording = question.wording
        if not (judged := wording.judged(trace)):
            return wording.nothing_to_judge(self.model)
        if isinstance(wording, ChoiceWording):
            return (yield from self._by_statements(trace, question, wording, encode, relevance))
        said = (trace.messages[index].text for index in judged if trace.messages[index].role != "tool")
        language = languages.hardest(languages.language_of(said), languages.language_of([wording.text]))
        if language == languages.ENGLISH:
            return (yield from self._judge(trace, question, encode, relevance, language, is_option))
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
            return languages.less_sure(
                (yield from self._judge(trace, question, encode, None, language, is_option)), language
            )
        return languages.unsupported(language, self.model)

    def _judge(
        self,
        trace: Trace,
        question: Question,
        encode: Encode,
        relevance: Relevance | None,
        language: str,
        is_option: bool,
    ) -> Steps[Result]:
        wording, claims = question.wording, self._claims(question)
        statements = [one for claim in claims for one in (*claim.statements, *claim.exclusions)]
        if (longest := max(len(encode(one)) for one in statements)) > _MAX_STATEMENT_TOKENS:
            message = (
                f"The wording is over {_MAX_STATEMENT_TOKENS} tokens, too long for the model. Shorten it."
            )
            return Result(Failure("too_long", message), self.model)
        is_dimension, judged = isinstance(wording, ScaleWording), wording.judged(trace)
        if is_dimension or any(claim.compares for claim in claims):
            longest = max(longest, STATEMENT_TOKENS)
        naming = "" if is_dimension else " ".join(statements)
        reader = Reader(trace, wording, encode, MAX_TOKENS - _SPARE_TOKENS - longest, naming)
        lean = 0.0 if self._multilingual else languages.MULTILINGUAL_LEAN
        search = Search(
            reader,
            relevance,
            CHECKS if is_dimension or is_option else BEHAVIORS,
            lean,
            language == languages.ENGLISH,
        )
        if isinstance(wording, ScaleWording):
            problems = problems_of(question.key, wording, self._profile.domain)
            result = yield from judge_dimension(search, wording, problems, judged)
        elif is_option:
            result = yield from judge_claim(search, "present", claims[0], judged, chance)
        else:
            assert isinstance(wording, PresenceWording)
            head = heads.shipped()
            # Another checkpoint's states mean other things.
            head = head if self._profile.model == DEFAULT_MODEL else head.without_states()
            result = yield from judge_behavior(search, head, wording, judged)
        return _with_record(result, search, self.model)

    def _claims(self, question: Question) -> list[Claim]:
        wording = question.wording
        if isinstance(wording, PresenceWording):
            return [wording.claim, *map(parse_claim, filter(None, [wording.opposite]))]
        if isinstance(wording, ChoiceWording):
            return [statement.claim for statement in wording.statements()]
        assert isinstance(wording, ScaleWording)
        checks = [*problems_of(question.key, wording, self._profile.domain), *wording.strengths]
        return [parse_claim(Check.parse(text).statement) for text in checks or [wording.text]]


def _is_matched(question: Question) -> bool:
    """Whether the embedding model answers it."""
    return isinstance(question.wording, ChoiceWording) and not question.wording.as_statements


def _with_matches(requests: Iterable[Request]) -> Iterator[tuple[Request, dict[QuestionKey, Result]]]:
    """Each with the embedding model's results. Those with no other question are taken a round at a time."""
    upcoming = iter(requests)
    for first in upcoming:
        is_quick = all(map(_is_matched, first.questions))
        batch = [first, *islice(upcoming, (_ROUND_REQUESTS - 1) * is_quick)]
        matched = [list(filter(_is_matched, request.questions)) for request in batch]
        results: Iterator[Result] = iter(())
        if any(matched):
            from tracejury.scorers.local import choices  # NumPy is slow to import.

            asked = zip(batch, matched, strict=True)
            results = iter(
                choices.answer(
                    [
                        (request.trace, cast(ChoiceWording, one.wording))
                        for request, own in asked
                        for one in own
                    ]
                )
            )
        for request, own in zip(batch, matched, strict=True):
            yield request, {question.key: next(results) for question in own}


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
