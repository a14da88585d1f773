"""The students of a fast run: the teacher's first sample, its rounds, and then their own answers.

Each round is stored before it is asked, so a run that is killed goes on with the same draws.
"""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice

import numpy as np

from tracejury.domain.promises import usual_calls
from tracejury.domain.results import Answer, Failure
from tracejury.stats.features import Features, view_of
from tracejury.stats.teaching import FIRST_SAMPLE, Plan
from tracejury.store import runs, students, traces, workloads
from tracejury.store.runs import Run
from tracejury.store.students import StoredStudent, StudentAnswer
from tracejury.store.workloads import Pending
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import students as student_rules

Ask = Callable[[Iterable[Pending]], None]
Turn = Callable[[Iterable[int]], Iterator[int]]
"""Passes items on until the run should give way."""

_SHUFFLED = (
    5000  # The traces after these are in the order of storage, which is far quicker to read and write.
)
_PAGE_TRACES, _PAGE_CHARACTERS = 2000, 4_000_000
_PAGE_ANSWERS = 1000  # A label may wait for one page to be written.
_MOST_KNOWN = 12_000
_FAILED = Failure("failed", "The teacher gave no answer.")


class Teaching:
    """Holds the features and plans between a run's turns. All of it can be made again from what is stored."""

    def __init__(
        self, context: Context, run: Run, teacher: NamedScorer, questions: Sequence[SavedQuestion]
    ) -> None:
        self._context, self._run, self._teacher = context, run, teacher
        self._questions = {saved.version.id: saved for saved in questions}
        self._db = context.database.connection
        self._students = {
            student.version_id: student
            for student in students.of_run(self._db, run.id)
            if student.version_id in self._questions
        }
        self._revisions = self._fix_traces()
        self._features: dict[object, Features] = {}
        self._unread: dict[int, list[int]] = {version: [] for version in self._students}
        """By version, the positions that only the teacher may answer."""
        self._read = 0
        self._plans: dict[int, Plan] = {}
        self._rounds: dict[int, set[int]] = {}
        self._unwritten: Iterator[StudentAnswer] | None = None

    def step(self, ask: Ask, turn: Turn) -> None:
        """One turn's work, of whichever stage it is at."""
        if self._unwritten is not None:
            self._write(self._unwritten, turn)
        elif not self._read and (first := self._first_sample()):
            ask(first)
        elif self._read < len(self._revisions):
            self._read_traces(turn)
        elif upcoming := self._next_round():
            ask(upcoming)
        else:
            self._unwritten = heapq.merge(
                *map(self._answers, self._plans), key=lambda given: given.revision_id
            )

    def _fix_traces(self) -> np.ndarray:
        """The revisions that it is of. Those that are imported later are left to another run."""
        packed = next(
            filter(None, (students.part(self._db, s.id, "traces") for s in self._students.values())), None
        )
        if packed is None:
            revisions = np.array(workloads.revisions_in_range(self._db, self._run.workload), "<i8")
            revisions[_SHUFFLED:].sort()
            packed = zlib.compress(np.diff(revisions, prepend=0).tobytes())
        for student in self._students.values():
            briefing = student_rules.briefing_of(self._teacher, self._questions[student.version_id].question)
            with self._context.database.write() as db:
                if student.briefing != briefing:
                    students.update(db, student.id, briefing=briefing)
                    students.save_part(db, student, "plan", None)
                if not students.has_part(db, student.id, "traces"):
                    students.save_part(db, student, "traces", packed)
                    self._take_over(student._replace(briefing=briefing), packed)
        return np.cumsum(np.frombuffer(zlib.decompress(packed), "<i8"))

    def _take_over(self, student: StoredStudent, packed: bytes) -> None:
        """An earlier run's check of the same promise goes on. Starting afresh would be a second try at it."""
        for earlier in students.of_question(self._db, student.target):
            if (
                earlier.shown
                and (earlier.shown.promise, earlier.briefing) == (self._run.promise, student.briefing)
                and students.part(self._db, earlier.id, "traces") == packed
                and (plan := students.part(self._db, earlier.id, "plan"))
            ):
                students.save_part(self._db, student, "plan", plan)
                return

    def _first_sample(self) -> list[Pending]:
        """It is asked before the traces are read, so that results appear at once."""
        first = range(min(FIRST_SAMPLE, len(self._revisions)))
        return self._as_pending(
            {version: set(first) - self._values(version, first).keys() for version in self._students}
        )

    def _read_traces(self, turn: Turn) -> None:
        questions = {version: self._questions[version].question for version in self._students}
        by_view = {view_of(question.wording): question for question in questions.values()}
        for _ in turn(count()):
            if not (upcoming := self._revisions[self._read : self._read + _PAGE_TRACES].tolist()):
                return
            page = traces.load_page(self._db, upcoming, _PAGE_CHARACTERS)
            is_read = {}
            for view, question in by_view.items():
                if view not in self._features:
                    self._features[view] = Features(question.wording)
                self._features[view].add(page)
                is_read[view] = [self._teacher.scorer.surely_reads(trace, question) for trace in page]
            for version, question in questions.items():
                self._unread[version] += (
                    position
                    for position, (trace, reads) in enumerate(
                        zip(page, is_read[view_of(question.wording)], strict=True), self._read
                    )
                    if not reads or student_rules.breaks_schema(trace, question)
                )
            self._read += len(page)
            with self._context.database.write() as db:
                runs.set_stage(db, self._run.id, "reading", self._read / len(self._revisions))

    def _next_round(self) -> list[Pending]:
        """What the teacher has yet to answer of each student's round. Nothing, once all of them are done."""
        if not self._plans:
            # From the random order and the run. One for all, so that their draws overlap and calls are few.
            seed = zlib.crc32(self._revisions[:FIRST_SAMPLE].tobytes(), self._run.id)
            self._plans = {version: self._plan(version, seed) for version in self._students}
        wanted = {version: self._wanted(version) for version in self._plans}
        with self._context.database.write() as db:
            runs.set_stage(db, self._run.id, "teaching", 0)
            runs.expect(
                db, self._run.id, sum(self._calls_left(version, wanted[version]) for version in wanted)
            )
        if self._teacher.profile.can.is_hosted:
            # One call answers them all, and the others may well want the same trace in a later round.
            asked = sorted(set[int]().union(*wanted.values()))
            wanted = {
                version: set(asked) - self._values(version, asked).keys()
                for version in wanted
                if wanted[version]
            }
        return self._as_pending(wanted)

    def _plan(self, version: int, seed: int) -> Plan:
        student, wording = self._students[version], self._questions[version].question.wording
        features = self._features.get(view_of(wording)) or Features(wording)
        if stored := students.part(self._db, student.id, "plan"):
            plan = Plan.load(stored, wording, features)
        else:
            taught = students.taught_revisions(
                self._db, student.target, _MOST_KNOWN, self._run.workload.members
            )
            positions = np.flatnonzero(np.isin(self._revisions, taught))
            assert self._run.promise
            plan = Plan(
                wording,
                features,
                promise=self._run.promise,
                seed=seed,
                teacher_only=self._unread[version],
                known=self._values(version, positions[positions >= FIRST_SAMPLE].tolist()),
            )
        if self._run.finishes:
            plan.allow(len(features))
        return plan

    def _wanted(self, version: int) -> set[int]:
        """What the teacher has answered already costs no call, so a round may be over at once."""
        plan, student = self._plans[version], self._students[version]
        while True:
            wanted = set(plan.wanted())
            if version not in self._rounds or not wanted <= self._rounds[version]:
                self._rounds[version] = wanted
                stored, shown = plan.dump(), plan.shown
                with self._context.database.write() as db:
                    students.save_part(db, student, "plan", stored)
                    students.update(db, student.id, shown=shown, is_selective=True)
            if not (answered := self._values(version, sorted(wanted))):
                return wanted
            plan.record(answered)

    def _calls_left(self, version: int, wanted: set[int]) -> int:
        """For the bar. A student that has learned little takes the check for far longer than it will be."""
        shown = self._plans[version].shown
        if not wanted:
            return 0
        if self._run.finishes and shown.state == "checking":
            return shown.calls_to_finish
        usual = max(usual_calls(shown.traces) - shown.asked, shown.asked // 2)
        return max(len(wanted), min(shown.calls_to_finish, usual))

    def _values(self, version: int, positions: Sequence[int]) -> dict[int, Answer | Failure]:
        """The teacher's, by position. What it failed on in this run, or is gone, has a failure."""
        revision_ids = self._revisions[list(positions)].tolist()
        found = dict.fromkeys(runs.failed_or_gone(self._db, self._run.id, version, revision_ids), _FAILED)
        values = found | students.teachers_values(self._db, self._students[version].target, revision_ids)
        return {
            position: values[revision_id]
            for position, revision_id in zip(positions, revision_ids, strict=True)
            if revision_id in values
        }

    def _as_pending(self, wanted: Mapping[int, Iterable[int]]) -> list[Pending]:
        """Each has the run's cursor for its shuffle, which so stays where it is."""
        by_position = defaultdict[int, list[int]](list)
        for version, positions in wanted.items():
            for position in positions:
                by_position[position].append(version)
        return [
            Pending(self._run.workload.cursor, int(self._revisions[position]), versions)
            for position, versions in sorted(by_position.items())
        ]

    def _answers(self, version: int) -> Iterator[StudentAnswer]:
        saved, student_id = self._questions[version], self._students[version].id
        for position, guess in self._plans[version].answers():
            yield student_rules.as_answer(saved, int(self._revisions[position]), student_id, guess)

    def _write(self, answers: Iterator[StudentAnswer], turn: Turn) -> None:
        for _ in turn(count()):
            if not (page := list(islice(answers, _PAGE_ANSWERS))):
                self._finish()
                return
            with self._context.database.write(gives_way=True) as db:
                runs.add_by_students(
                    db, self._run.id, student_rules.record(self._context, self._teacher.id, page)
                )
                written = runs.get(db, self._run.id).by_students
                runs.set_stage(
                    db, self._run.id, "answering", written / len(self._revisions) / len(self._plans)
                )

    def _finish(self) -> None:
        for version, plan in self._plans.items():
            student, shown = self._students[version], plan.shown
            # Only a student that has kept its promise answers live traces. Any other may yet be finished.
            model = plan.student.dump() if shown.is_kept and plan.student else None
            stored = None if shown.is_kept else plan.dump()
            with self._context.database.write() as db:
                students.update(db, student.id, shown=shown, is_done=True)
                students.save_part(db, student, "model", model)
                students.save_part(db, student, "plan", stored)
                students.drop_earlier_parts(db, student)
                if not shown.unanswered:
                    students.end_selections(db, student.target, student.filter)
        with self._context.database.write() as db:
            runs.set_stage(db, self._run.id, "", 0)
