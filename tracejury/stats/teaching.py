"""The plan of a fast run for one question: whom the teacher is asked about, round by round.

The student learns from a random sample, and then from the traces that it is least sure of. Then its
verdicts are fixed, and checked on random draws. Later students only advise where to look for its errors.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, replace

import numpy as np

from tracejury.domain.promises import Guess, Promise, Shown, State
from tracejury.domain.questions import Wording
from tracejury.domain.results import Answer, Failure
from tracejury.stats import students
from tracejury.stats.betting import Bet
from tracejury.stats.checking import Check, Column, Draws
from tracejury.stats.features import Features
from tracejury.stats.lessons import FIRST_SAMPLE as FIRST_SAMPLE
from tracejury.stats.lessons import Lessons
from tracejury.stats.students import Student
from tracejury.stats.targets import DECLINED, FAILED, UNASKED, code_of, flags

_LEAST_ROUND, _GROWTH = 50, 0.2
_LEAST_LEARNING = 200
_LEARNING_SHARE = 1.0  # Learning goes on until it has cost this much of what its errors add to the check.
_PATIENCE, _MOST_PATIENCE = 0.4, 4000  # How much of the limit is spent before a promise is given up.
_SURVEY = 300
_DOUBT_POWER = 1.5
_SAVED = (
    "_seed", "_most_calls", "_state", "_rounds", "_asked", "_calls_left", "_teacher_only", "_teacher",
    "_said", "_exposure", "_round", "_round_hazards", "_stakes",
)  # fmt: skip


class Plan:
    """Traces are named by their positions in `features`, whose first FIRST_SAMPLE should be a random sample.

    The teacher takes all of `teacher_only`. `known` has answers that it gave before the run, which must not
    have been drawn with the same `seed`.
    """

    def __init__(
        self,
        wording: Wording,
        features: Features,
        *,
        promise: Promise = Promise(),  # noqa: B008  It is frozen.
        seed: int = 0,
        teacher_only: Iterable[int] = (),
        known: Mapping[int, Answer | Failure] | None = None,
        most_calls: int | None = None,
    ) -> None:
        count = len(features)
        self._wording, self._features, self._promise, self._seed = wording, features, promise, seed
        self._most_calls = max(1000, count // 4) if most_calls is None else most_calls
        self._state: State = "learning"
        self._rounds = self._asked = 0
        self._calls_left = float(count)
        self._teacher_only = features.is_empty.copy()
        self._teacher_only[list(teacher_only)] = True
        self._find_copies()
        self._teacher = np.full(count, UNASKED, np.int16)
        self._said = np.zeros(count, np.int16)
        self._exposure = np.zeros(count)
        """The sum of each trace's hazards so far."""
        self._round, self._round_hazards, self._stakes = np.zeros(0, int), np.zeros(0), np.zeros(0)
        self._lessons = Lessons.none(wording)
        self._student: Student | None = None
        self._check: Check | None = None
        usable = {at: value for at, value in (known or {}).items() if code_of(wording, value) != FAILED}
        self._learn({int(self._first[at]): value for at, value in usable.items()})

    def wanted(self) -> list[int]:
        """What is open of this round, or else the next round. Nothing, once the plan is done."""
        while not len(waiting := self._round[self._teacher[self._round] == UNASKED]):
            if self._state in ("kept", "not_shown"):
                break
            self._next_round()
        return list(waiting.tolist())

    def record(self, values: Mapping[int, Answer | Failure]) -> None:
        """What was not asked for is ignored: it could give away which traces the check will draw."""
        waiting = set(self._round[self._teacher[self._round] == UNASKED].tolist())
        fresh = {position: value for position, value in values.items() if position in waiting}
        self._asked += len(fresh)
        self._learn(fresh)

    def allow(self, most_calls: int) -> None:
        """Go on with a promise that was not shown, up to that many calls in all."""
        self._most_calls = most_calls
        if self._state == "not_shown":
            self._state = "checking" if self._check else "learning"

    @property
    def student(self) -> Student | None:
        return self._student and replace(self._student, may_clear=self._may_clear)

    @property
    def shown(self) -> Shown:
        waiting = int((self._teacher[self._round] == UNASKED).sum())
        left = 0 if self._state == "kept" else waiting + math.ceil(self._calls_left)
        shown = Shown(
            self._state, self._promise, len(self._teacher), self._asked, left, may_clear=self._may_clear
        )
        if self._state in ("kept", "not_shown"):
            unanswered = (self._teacher == UNASKED) & ~self._is_the_students()
            shown = replace(shown, unanswered=int(unanswered.sum()))
        # The limits say nothing of a student that may not give most of its answers.
        if self._check and (self._may_clear or self._state == "kept"):
            bounds, agreement = self._check.bounds(self._column)
            return replace(
                shown, bounds=bounds, agreement=agreement, unchecked=self._check.unchecked(self._column)
            )
        return shown

    def answers(self) -> Iterator[tuple[int, Guess]]:
        """The student's, once the plan is done. Copies of an answered trace get the same answer."""
        if self._student is None:
            return
        is_wanted = self._is_the_students()
        for span, rows in self._features.chunks():
            if len(inside := np.flatnonzero(is_wanted[span])):
                firsts = self._first[span][inside]
                is_known = self._teacher[firsts] >= 0
                verdicts = np.where(is_known, self._teacher[firsts], self._said[firsts])
                guesses = self._student.guesses(rows.take(inside), verdicts, is_known)
                yield from zip((inside + span.start).tolist(), guesses, strict=True)

    def dump(self) -> bytes:
        check = self._check and [self._check.promised, [astuple(bet) for bet in self._check.bets]]
        parts = {
            "about": json.dumps([astuple(self._promise), check]),
            "student": np.frombuffer(self._student.dump() if self._student else b"", np.uint8),
        }
        return students.packed({name: getattr(self, name) for name in _SAVED} | vars(self._lessons) | parts)

    @classmethod
    def load(cls, blob: bytes, wording: Wording, features: Features) -> "Plan":
        """The features must be of the same traces, in the same order."""
        saved = students.unpacked(blob)
        if len(saved["_teacher"]) != len(features):
            raise ValueError("The plan was made for other traces.")
        promise, check = json.loads(saved["about"])
        plan = cls(
            wording, features, promise=Promise(*promise), teacher_only=np.flatnonzero(saved["_teacher_only"])
        )
        for name in _SAVED:
            setattr(plan, name, saved[name])
        plan._lessons = Lessons(**{name: saved[name] for name in vars(plan._lessons)})
        if len(saved["student"]):
            plan._student = Student.load(saved["student"].tobytes(), wording)
        if check:
            plan._check = Check(wording, plan._promise, check[0])
            plan._check.bets = [Bet(*bet) for bet in check[1]]
        return plan

    @property
    def _column(self) -> Column:
        return Column(self._teacher, self._said, self._copies)

    @property
    def _spent(self) -> int:
        """Calls that count towards the limit."""
        return max(0, self._asked - int(self._teacher_only.sum()))

    @property
    def _room(self) -> int:
        return self._most_calls - self._spent

    @property
    def _is_out_of_reach(self) -> bool:
        """Early estimates are too high, since the student has yet to improve."""
        if self._calls_left <= self._room:
            return False
        if self._room < _LEAST_ROUND or not self._may_clear:
            return True
        is_settled = self._check or self._spent >= min(_PATIENCE * self._most_calls, _MOST_PATIENCE)
        return bool(is_settled) and self._calls_left > 1.5 * self._room

    @property
    def _may_clear(self) -> bool:
        """A student cannot be sure which traces a teacher declines, if it is not known beforehand."""
        return not ((self._teacher == DECLINED) & ~self._teacher_only).any()

    def _is_the_students(self) -> np.ndarray:
        source = self._teacher[self._first]
        is_allowed = flags(self._wording)[self._said[self._first]] | self._may_clear
        is_guessed = (source == UNASKED) & is_allowed & ~self._teacher_only
        return np.asarray(
            (self._teacher == UNASKED) & ((source >= 0) | is_guessed) & (self._student is not None)
        )

    def _find_copies(self) -> None:
        self._first = np.arange(len(self._features))
        shared = np.flatnonzero(~self._teacher_only)
        _, firsts, groups = np.unique(self._features.digests[shared], return_index=True, return_inverse=True)
        self._first[shared] = shared[firsts][groups]
        self._copies = np.bincount(self._first, minlength=len(self._first))

    def _learn(self, values: Mapping[int, Answer | Failure]) -> None:
        answers = {}
        for position, value in values.items():
            self._teacher[position] = code = code_of(self._wording, value)
            if isinstance(value, Answer) and code >= 0 and not self._teacher_only[position]:
                answers[position] = value
        self._lessons.add(self._wording, answers)

    def _next_round(self) -> None:
        if self._check and len(self._stakes):
            self._check.settle(self._column, self._stakes, self._round, self._round_hazards)
        self._round, self._stakes = np.zeros(0, int), np.zeros(0)
        self._rounds += 1
        is_open = self._column.open
        if self._rounds == 1:
            is_first = np.arange(len(is_open)) < FIRST_SAMPLE
            self._round = np.flatnonzero(is_open & (is_first | self._teacher_only))
        elif not len(self._lessons.positions):
            self._go_on_without_student(np.flatnonzero(is_open))
        elif self._check and self._may_clear and not self._check.unmet(self._column).any():
            self._state = "kept"
        else:
            student = self._lessons.student(self._wording, self._features, self._teacher)
            self._go_on_with(student)
            if len(self._round):
                self._lessons.foresee(self._round, student.logits(self._features.take(self._round)))
        self._calls_left = max(0, min(self._calls_left, int(is_open.sum())) - len(self._round))

    def _go_on_without_student(self, unasked: np.ndarray) -> None:
        self._calls_left = len(unasked)
        if not len(unasked):
            self._state = "kept" if (self._teacher >= 0).any() else "not_shown"
        elif len(unasked) <= self._room:
            self._round = unasked[:FIRST_SAMPLE]
        else:
            self._state = "not_shown"

    def _go_on_with(self, student: Student) -> None:
        chances = np.empty((len(self._teacher), len(self._wording.outcomes)), np.float16)
        for span, rows in self._features.chunks():
            chances[span] = found = student.chances(student.logits(rows))
            if not self._check:
                self._student, self._said[span] = student, student.verdicts(found)
        column = self._column
        check = self._check or Check.begin(self._wording, self._promise, column, chances)
        draws = check.design(column, chances)
        if not self._may_clear:
            draws.hazards[~flags(self._wording)[self._said]] = np.inf
        self._calls_left = draws.calls(column)
        certain = np.flatnonzero(column.open & np.isinf(draws.hazards))
        size = min(self._room, max(_LEAST_ROUND, round(_GROWTH * self._spent)))
        # Traces that the check would ask about anyway may as well be learned from.
        is_learning = not self._check and (
            len(certain) >= size
            or self._spent < _LEAST_LEARNING
            or self._spent < _LEARNING_SHARE * (self._calls_left - check.least_calls(column, chances))
        )
        if not self._calls_left:
            self._check, self._state = check, "kept"
        elif self._is_out_of_reach:
            self._give_up(check)
        elif is_learning:
            self._round = self._least_sure(chances, np.flatnonzero(column.open), size)
        elif len(certain) >= size:
            hazards = np.zeros(len(chances))
            hazards[self._least_sure(chances, certain, size)] = np.inf
            self._draw(check, Draws(np.zeros_like(draws.stakes), hazards))
        else:
            part = min(1, min(self._room, max(_LEAST_ROUND, self._calls_left / 3)) / self._calls_left)
            self._draw(check, Draws(part * draws.stakes, part * draws.hazards))

    def _give_up(self, check: Check) -> None:
        """After one round of draws, so that there is something to show."""
        if self._room > 0 and self._may_clear and not any(bet.staked for bet in check.bets):
            self._draw(check, check.survey(self._column, min(self._room, _SURVEY)))
        else:
            self._check, self._state = check, "not_shown"

    def _least_sure(self, chances: np.ndarray, among: np.ndarray, size: int) -> np.ndarray:
        """Drawn by doubt, and not taken from the top, where many traces say nearly the same."""
        doubts = np.maximum(1 - chances[among, self._said[among]].astype(float), 1e-6)
        noise = np.random.default_rng([self._seed, self._rounds]).gumbel(size=len(among))
        keys = _DOUBT_POWER * np.log(doubts) + np.log(self._copies[among]) + noise
        return np.sort(among[np.argsort(-keys)[:size]])

    def _draw(self, check: Check, draws: Draws) -> None:
        """A trace is drawn when its hazards add up to its own exponential threshold.

        That has no memory, so each round is a fresh draw. Questions with one seed draw much the same traces.
        """
        self._check, self._state = check, "checking"
        thresholds = np.random.default_rng([self._seed, 0]).exponential(size=len(self._teacher))
        is_open = self._column.open
        self._exposure[is_open] += draws.hazards[is_open] * self._copies[is_open]
        self._round = np.flatnonzero(is_open & (self._exposure > thresholds))
        self._round_hazards, self._stakes = draws.hazards[self._round], draws.stakes
