"""The chat judge: one call for a trace, with all its questions, or one for each part of a long trace."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.hashing import content_hash
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.questions import Question, QuestionKey
from tracejury.domain.results import Declined, Evidence, Failure, Result
from tracejury.domain.traces import Trace
from tracejury.scorers.hosted import phrasing
from tracejury.scorers.hosted.client import CallFailedError, CallGroup, Dialect, Outgoing
from tracejury.scorers.hosted.failures import encodable
from tracejury.scorers.hosted.service import Service, unreadable
from tracejury.scorers.judge import parts, prompts, replies
from tracejury.scorers.judge.api import Prompt
from tracejury.scorers.judge.calling import Caller
from tracejury.scorers.judge.replies import Judgment
from tracejury.scorers.judge.servers import Ollama
from tracejury.scorers.masking import NOTE, Masker
from tracejury.scorers.protocol import Cost, Ledger

Parsed = TypeVar("Parsed")

_MOST_QUESTIONS, _MOST_PARTS = 24, 20
_THINKING_TOKENS, _SPARE_TOKENS, _WRITING_TOKENS, _NOTE_TOKENS = 4000, 300, 1500, 130
_UNKNOWN, _SMALLEST_CONTEXT, _SMALLEST_ROOM = sys.maxsize, 1024, 150
_NO_ROOM = Failure(
    "no_room",
    "The question does not fit the model's context with any of the trace. Give the model a larger context, "
    "or shorten the question's guidance and examples.",
)
_TOO_LONG = Declined(
    "too_long", f"The judge would have to read the trace in over {_MOST_PARTS} parts, so it was not sent."
)


class _Reading(NamedTuple):
    """Questions that are asked together, by their ids in the reply, and the trace in parts that fit."""

    questions: Mapping[str, Question]
    instructions: str
    parts: Sequence[Sequence[prompts.Shown]]
    limit: int
    failure: Failure | None

    @property
    def reply_tokens(self) -> int:
        return sum(60 + 6 * _options(question) for question in self.questions.values())

    def prompt(self, place: int, notes: Mapping[str, object] = {}) -> Prompt:
        data = prompts.conversation(self.parts[place - 1], place, len(self.parts), notes)
        data += f"\n\n{prompts.reminder(self.questions)}"
        needed = parts.most_tokens(self.instructions + data) + self.limit
        return Prompt(self.instructions, data, prompts.schema(self.questions), self.limit, needed)


class _DidNotFitError(Exception):
    """`context` is one to try next. Unless `is_certain`, the prompt only may have been cut."""

    def __init__(self, context: int, *, is_certain: bool = True) -> None:
        self.context, self.is_certain = context, is_certain


class ChatJudge(Service):
    def __init__(self, profile: ScorerProfile) -> None:
        self._caller = Caller(profile)
        super().__init__(profile)
        self.usual_speed = min(
            self.usual_speed, profile.concurrency / (30 if profile.is_on_this_machine else 5)
        )
        self._found_context = _UNKNOWN

    def dialect(self) -> Dialect:
        return self._caller.dialect

    def cut_pair(self, pair: str) -> str:
        """A reply that was cut off is asked for again once there is more room for it."""
        return content_hash(pair, str(self.profile.max_tokens), str(self.profile.context_tokens))

    def surely_reads(self, trace: Trace, question: Question) -> bool:
        """What is within two contexts takes far fewer than the most parts."""
        context = self._context
        return context == _UNKNOWN or parts.most_tokens(trace.messages_json) <= 2 * context

    def costs(self, trace: Trace, questions: Sequence[Question]) -> list[Cost | None]:
        return [
            self._caller.cost(reading.prompt(place), reading.reply_tokens)
            for reading in self._readings(trace, questions, self._context, ())
            for place in range(1, len(reading.parts) + 1)
        ]

    def outgoing(self, trace: Trace, questions: Sequence[Question], ledger: Ledger) -> list[Outgoing]:
        return [
            self._caller.outgoing(reading.prompt(1), self._caller.refused(ledger))
            for reading in self._readings(trace, questions, self._context, self.profile.masks)
            if reading.parts
        ]

    def ask(self, trace: Trace, questions: Sequence[Question], group: CallGroup) -> dict[QuestionKey, Result]:
        self._ask_for_context()
        return self._ask_within(self._context, trace, questions, group)

    def write(self, task: str, data: object, ledger: Ledger, read: Callable[[str], Parsed]) -> Parsed:
        """Have the model write something, such as a rewrite or a draft rubric."""
        self._ask_for_context()
        mask, limit = self.masker(), self._limit(_WRITING_TOKENS, self._context)
        asked = f"{prompts.as_data(mask.within(data))}\n\n{mask(task)}"
        told = f"{prompts.DATA_ONLY} {NOTE}" if mask.note else prompts.DATA_ONLY
        prompt = Prompt(told, asked, None, limit, parts.most_tokens(told + asked) + limit)
        try:
            reply = self._caller.send(self.client, CallGroup(ledger), prompt, [], _WRITING_TOKENS // 3)
        except CallFailedError as error:
            raise TraceJuryError(error.failure.message) from error
        try:
            completion = self._caller.decode(reply.text)
            if not (text := replies.without_thinking(completion.text)) or completion.ending != "whole":
                raise ValueError("it refused or was cut short")
            if _is_cut(prompt, completion.usage.input):
                raise ValueError("the server cut what it was sent")
            return read(mask.restored(encodable(text)))
        except (ValueError, LookupError, TypeError, AttributeError, TraceJuryError) as error:
            ledger.spoil(reply.call_id, {})
            raise TraceJuryError(
                f"“{self.profile.name}” wrote nothing usable ({error}). Raise its max_tokens, use a stronger "
                "model, or allow resending in Settings to ask again."
            ) from error

    @property
    def _stated_context(self) -> int | None:
        return self.profile.context_tokens or self._caller.prices.context

    @property
    def _context(self) -> int:
        return min(self._stated_context or _UNKNOWN, self._found_context)

    def _ask_for_context(self) -> None:
        if self._found_context == _UNKNOWN and isinstance(self._caller.api, Ollama):
            self._found_context = self._caller.api.ask_for_context(self.client)

    def _limit(self, answers: int, context: int) -> int:
        """Thinking counts against it, and a model that is not listed may think."""
        is_plain = self._caller.prices.is_listed and not self._caller.api.thinks
        usual = min(answers + (_SPARE_TOKENS if is_plain else _THINKING_TOKENS), context // 3)
        return max(answers, self.profile.max_tokens or usual)

    def _readings(
        self, trace: Trace, questions: Sequence[Question], context: int, masks: Sequence[str]
    ) -> Iterator[_Reading]:
        """One, unless the questions are too many, or leave the trace under a third of the context."""
        if not questions:
            return
        # A trace is never shown its own label.
        asked = {
            name: replace(
                question, labelled=tuple(one for one in question.labelled if one.trace.id != trace.id)
            )
            for name, question in zip(phrasing.wire_ids(questions), questions, strict=True)
        }
        mask = Masker(masks, trace)
        instructions = prompts.instructions(asked, mask, masks=bool(self.profile.masks))
        limit = self._limit(sum(150 + 10 * _options(question) for question in questions), context)
        room = context - limit - parts.most_tokens(instructions) - 150
        shown = prompts.messages(trace, [question.wording for question in questions], mask)
        fits = parts.most_tokens(prompts.as_data(shown)) <= room
        room -= _NOTE_TOKENS * len(questions)
        if len(questions) > _MOST_QUESTIONS or (questions[1:] and not fits and room < context / 3):
            middle = len(questions) // 2
            for half in (questions[:middle], questions[middle:]):
                yield from self._readings(trace, half, context, masks)
        elif fits:
            yield _Reading(asked, instructions, [shown], limit, None)
        elif room < _SMALLEST_ROOM:
            yield _Reading(asked, instructions, [], limit, _NO_ROOM)
        elif len(in_parts := parts.split(shown, room)) > _MOST_PARTS:
            yield _Reading(asked, instructions, [], limit, _TOO_LONG)
        else:
            yield _Reading(asked, instructions, in_parts, limit, None)

    def _ask_within(
        self, context: int, trace: Trace, questions: Sequence[Question], group: CallGroup
    ) -> dict[QuestionKey, Result]:
        found: dict[QuestionKey, Result] = {}
        for reading in self._readings(trace, questions, context, self.profile.masks):
            together, failure = list(reading.questions.values()), reading.failure
            try:
                found |= {} if failure else self._read(trace, reading, group)
            except CallFailedError as error:
                failure = error.failure
            except _DidNotFitError as error:
                if (smaller := min(error.context, int(context * 0.7))) < _SMALLEST_CONTEXT:
                    failure = Failure("no_room", f"The server cut or refused the prompt. {_NO_ROOM.message}")
                else:
                    # Where the context is known, it was this trace that had more tokens than it seemed.
                    if error.is_certain and not self._stated_context and self.profile.provider_id != "ollama":
                        self._found_context = min(self._found_context, smaller)
                    found |= self._ask_within(smaller, trace, together, group)
            if failure:
                found |= {question.key: Result(failure, self.model) for question in together}
        return found

    def _read(self, trace: Trace, reading: _Reading, group: CallGroup) -> dict[QuestionKey, Result]:
        """Each part is judged with the answers so far, so the last answer is about the whole."""
        questions = list(reading.questions.values())
        wordings = {name: question.wording for name, question in reading.questions.items()}
        said: dict[str, list[Judgment]] = {name: [] for name in wordings}
        failed: dict[str, Failure] = {}
        seen: set[int] = set()
        model, call_id = self.model, 0
        for place, part in enumerate(reading.parts, 1):
            seen.update(message["number"] for message in part)
            notes = {name: _as_note(judgments[-1]) for name, judgments in said.items() if judgments}
            prompt = reading.prompt(place, notes)
            call_id, text = self._send(trace, reading, prompt, group)
            try:
                completion = self._caller.decode(text)
            except ValueError as error:
                failed = dict.fromkeys(wordings, unreadable(error))
                break
            self._check_whole(prompt, completion.usage.input)
            model = encodable(completion.model[:200]) or model
            for name, answer in replies.read(completion, wordings, seen).items():
                if isinstance(answer, Failure):
                    failed.setdefault(name, answer)
                else:
                    said[name].append(answer)
            if len(failed) == len(wordings):
                break
        results = [
            replace(
                Result(failed[name], model) if name in failed else _result(one, said[name], model),
                call_id=call_id,
            )
            for name, one in reading.questions.items()
        ]
        noted = self.with_failures_noted(trace, questions, results, group.ledger)
        return {question.key: result for question, result in zip(questions, noted, strict=True)}

    def _send(self, trace: Trace, reading: _Reading, prompt: Prompt, group: CallGroup) -> tuple[int, str]:
        pairs = self.pairs(trace, list(reading.questions.values()))
        try:
            reply = self._caller.send(self.client, group, prompt, pairs, reading.reply_tokens)
        except CallFailedError as error:
            if error.failure.kind == "too_large":
                raise _DidNotFitError(int(prompt.context * 0.7)) from error
            raise
        return reply.call_id, reply.text

    def _check_whole(self, prompt: Prompt, counted: int) -> None:
        """A server that cuts a prompt counts only what it kept, which is its context: a power of two."""
        if _is_cut(prompt, counted):
            raise _DidNotFitError(counted)
        is_round = counted >= 2047 and any(size.bit_count() == 1 for size in (counted, counted + 1))
        if is_round and not self.profile.service.price_list and counted < prompt.context - prompt.limit:
            raise _DidNotFitError(counted, is_certain=False)


def _is_cut(prompt: Prompt, counted: int) -> bool:
    """A word takes a token at least. Some servers do not count the instructions once they are cached."""
    fewest = min(len(re.findall(r"\w+", prompt.data)), len(prompt.data) // 6)
    return 256 <= counted < fewest


def _options(question: Question) -> int:
    return min(prompts.MOST_LISTED_OUTCOMES, len(question.wording.meanings()))


def _as_note(judgment: Judgment) -> dict[str, object]:
    return {"reason": judgment.reason[:300], "messages": judgment.messages, "verdict": judgment.answer}


def _result(question: Question, judgments: Sequence[Judgment], model: str) -> Result:
    """A judge may forget what it found in an earlier part, so a case that it then drops is left in doubt."""
    wording, (*earlier, last) = question.wording, judgments
    shares, notes, cited = last.shares, list(last.notes), last.messages
    if earlier:
        notes.append(f"The trace was too long to read at once, and was read in {len(judgments)} parts.")
    dropped = next((one for one in earlier if wording.is_positive(one.answer)), None)
    if dropped and not wording.is_positive(last.answer):
        shares = replies.blended(shares or {last.answer: 1}, dropped.shares or {dropped.answer: 1})
        notes.append(f"After an earlier part it said {dropped.answer.replace('_', ' ')}: {dropped.reason}")
        cited += dropped.messages
    return Result(
        wording.weighed(shares) if shares else wording.stated(last.answer),
        model,
        tuple(filter(None, [last.reason, *notes])),
        evidence=tuple(Evidence(number - 1) for number in dict.fromkeys(cited)),
        reason=last.reason,
        briefing=question.briefing,
    )
