"""How many of a question's results students gave, and what has been shown of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracejury.domain.intervals import Interval
from tracejury.domain.promises import Shown
from tracejury.store import students
from tracejury.store.database import Connection
from tracejury.store.students import StoredStudent
from tracejury.store.summaries import Partition
from tracejury.workflows.catalog import SavedQuestion
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.scoring.students import holds


class Checked(NamedTuple):
    """One student's answers on the traces that it was checked on, which are those of its `where`."""

    student_id: int
    results: int
    where: str
    shown: Shown


class StudentShare(NamedTuple):
    """Of one question in a whole dataset. `retrainings` were on live traces."""

    question: SavedQuestion
    results: int
    checked: Sequence[Checked]
    retrainings: int

    @property
    def unchecked(self) -> int:
        return self.results - sum(part.results for part in self.checked)

    @property
    def is_kept(self) -> bool:
        """Whether a promise that was shown covers every one of them."""
        return not self.unchecked and all(part.shown.is_kept for part in self.checked)

    @property
    def sentence(self) -> str:
        words = []
        for part in self.checked:
            among = f"Among {quoted(part.where)}: " if part.where else ""
            words.append(among + part.shown.sentence)
        if self.unchecked:
            which = f"{self.unchecked:,} of them" if self.checked else "them"
            words.append(
                f"No promise covers {which}: they are of traces that it was not checked on, or from before "
                "an edit or another run."
            )
        if self.retrainings:
            times = "once" if self.retrainings == 1 else f"{self.retrainings:,} times"
            words.append(f"Live traces have drifted, and it was taught again {times}.")
        return " ".join(words)

    def plain(self) -> dict[str, Any]:
        return {
            "question": str(self.question.question.key),
            "results": self.results,
            "kept": self.is_kept,
            "unchecked": self.unchecked,
            "checks": [{"where": part.where or None} | part.shown.plain() for part in self.checked],
            "sentence": self.sentence,
        }


def of(db: Connection, metric: Metric) -> list[StudentShare]:
    """For each of its questions that has a student's answer."""
    return list(filter(None, (of_question(db, metric, saved) for saved in metric.questions)))


def of_question(db: Connection, metric: Metric, saved: SavedQuestion) -> StudentShare | None:
    if not (counts := students.counts(db, metric.target(saved))):
        return None
    known = students.of_question(db, metric.target(saved))
    checked = [
        Checked(student.id, counts[student.id], student.filter, student.shown)
        for student in known
        if counts[student.id] and student.shown and holds(student, metric.scorer, saved.question)
    ]
    return StudentShare(saved, counts.total(), checked, sum(student.retrainings for student in known))


def in_words(shares: Sequence[StudentShare], *, is_part: bool = False) -> str:
    """For one definition. If the figure beside it `is_part` of the dataset, the promise is not about that."""
    if not shares:
        return ""
    words = [
        f"A student of the scorer gave {sum(share.results for share in shares):,} of the dataset's results."
    ]
    unkept = [share for share in shares if not share.is_kept]
    if not shares[0].question.question.key.rubric:
        words.append(shares[0].sentence)
    elif unkept:
        words += (f"{share.question.question.name}: {share.sentence}" for share in unkept[:2])
        if unkept[2:]:
            words.append(f"Nor does a promise cover {len(unkept) - 2} more of its dimensions.")
    else:
        promise = min(
            (part.shown.promise for share in shares for part in share.checked), key=lambda p: p.target
        )
        words.append(
            f"On each dimension, it met its target of {promise.target * 100:g}% against the teacher, with "
            f"{promise.confidence * 100:g}% confidence."
        )
    if is_part and any(share.checked for share in shares):
        words.append("That was checked on all of its traces together, and may not hold for a part of them.")
    return " ".join(words)


def in_brief(shares: Sequence[StudentShare]) -> str:
    if not shares:
        return ""
    promise = (
        "under a promise that was kept"
        if all(share.is_kept for share in shares)
        else "not all under a promise"
    )
    return f"A student gave {sum(share.results for share in shares):,} of them, {promise}."


def selective(db: Connection, metric: Metric) -> list[StoredStudent]:
    """Those whose teachers have answered picked traces, while others have no result."""
    found = (students.of_question(db, metric.target(saved)) for saved in metric.questions)
    return [student for known in found for student in known if student.is_selective]


def widened(
    db: Connection, metric: Metric, members: Partition | None, limits: Interval, share_of: int
) -> Interval:
    """Limits on what the teacher itself would have counted, of a share among `share_of` traces.

    With precision and recall of at least t, the teacher has between t and 1/t times the cases that are shown.
    A student's answer that no such promise covers could be anything.
    """
    flagged, loose, target = 0, 0, 1.0
    for share in of(db, metric):
        covering = {
            part.student_id: part.shown.promise.target
            for part in share.checked
            if part.shown.is_kept
            and part.where == metric.where
            and not metric.rubric
            and any(bound.name == metric.main for bound in part.shown.bounds)
        }
        counts = students.verdict_counts(db, metric.target(share.question), members)
        for (student_id, verdict), size in counts.items():
            if student_id in covering:
                target = min(target, covering[student_id])
            elif metric.rubric:
                loose, flagged = loose + size, flagged + size
            elif verdict == metric.main:
                flagged += size
            else:
                loose += size
    size = max(1, share_of)
    low, high = (limits.low - flagged / size) * target, limits.high / target + loose / size
    return Interval(limits.estimate, max(0, low), min(1, high))
