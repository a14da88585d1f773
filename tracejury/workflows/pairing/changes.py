"""What changed between two runs: a row for each measure, and what they come to."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tracejury.domain.columns import among
from tracejury.domain.directions import HIGHER, LOWER
from tracejury.stats.paired import ALPHA, holm
from tracejury.workflows.context import Context
from tracejury.workflows.insights import accounting, narrowing, student_shares
from tracejury.workflows.insights.accounting import LABELS
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import cases, measures, pair_auditing
from tracejury.workflows.pairing.cases import Cases, Pairing, Run
from tracejury.workflows.pairing.measures import Measure, Reader, Values
from tracejury.workflows.pairing.rows import BETTER, UNCLEAR, WORSE, Change
from tracejury.workflows.pairing.trials import TrialLine

_LABELLED_SHARE = 0.9  # As for a rate: labels on fewer traces are no sample.
_MOST_NAMED = 3


@dataclass(frozen=True)
class Changes:
    cases: Cases
    rows: Sequence[Change]

    @property
    def pairing(self) -> Pairing:
        return self.cases.pairing

    @cached_property
    def compared(self) -> list[Change]:
        """The rows that have a difference, the clear ones first and the worse first among those."""
        order = {WORSE: 0, BETTER: 1, HIGHER: 2, LOWER: 2}
        return sorted(
            (row for row in self.rows if row.is_measured), key=lambda row: order.get(row.verdict, 3)
        )

    @property
    def waiting(self) -> list[Change]:
        """The rows that no case has on both sides yet."""
        return [row for row in self.rows if not row.is_measured]

    @property
    def has_worse(self) -> bool:
        return any(row.verdict == WORSE for row in self.rows)

    def split(self, most_options: int) -> tuple[list[Change], list[Change]]:
        """The rows to show, and the options of long choices that moved least and can be folded away."""
        seen, folded = Counter[str](), set()
        options = [row for row in self.compared if row.measure.option and not row.is_clear]
        for row in sorted(options, key=lambda row: row.p_value):
            seen[choice := row.name.partition("=")[0]] += 1
            if seen[choice] > most_options:
                folded.add(row)
        return [row for row in self.compared if row not in folded], [row for row in options if row in folded]

    @property
    def trial_lines(self) -> list[TrialLine]:
        return [line for row in self.compared for line in row.trial_lines]

    def row(self, name: str) -> Change | None:
        return next((row for row in self.rows if row.name == name), None)

    @property
    def conclusion(self) -> str:
        before, after = self.cases.names
        if not self.compared:
            return f"Nothing is measured in both {before} and {after} yet. Score a question in both."
        if len(self.compared) == 1:
            return self.compared[0].sentence
        found = [
            f"is {verdict} on {_listed(rows)}."
            for verdict in (WORSE, BETTER, HIGHER, LOWER)
            if (rows := [row for row in self.compared if row.verdict == verdict])
        ]
        unclear = sum(row.verdict == UNCLEAR for row in self.compared)
        if found:
            rest = f" On {some(unclear, 'other measure')}, any change may be chance." if unclear else ""
            return f"Against {before}, {after} {' It '.join(found)}{rest}"
        if unclear:
            return (
                f"No change from {before} to {after} is beyond chance. That does not show that they are the "
                f"same: on {some(len(self.cases.paired), 'case')}, {unclear:,} of {len(self.compared):,} "
                f"measures {'is' if unclear == 1 else 'are'} unclear."
            )
        return f"On every measure, {after} is about the same as {before}."

    @property
    def method(self) -> str:
        sentences = ["Each case counts once. A range holds the true change 95 times in 100."]
        if (tested := self.rows[0].tested if self.rows else 0) > 1:
            sentences.append(f"The verdicts allow for looking at {tested:,} measures at once.")
        if any(row.is_unchecked for row in self.compared):
            sentences.append("An unchecked row allows for chance, but not for the scorer's mistakes.")
        if copied := [row.title for row in self.compared if row.is_unchecked and row.students]:
            sentences.append(f"Nor for those of a student, which gave answers for {', '.join(copied)}.")
        return " ".join(sentences)

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": self.cases.after.name,
            "baseline": self.cases.before.name,
            **self.cases.as_json(),
            "conclusion": self.conclusion,
            "note": f"{self.cases.summary} {self.method}",
            "changes": [row.as_json() for row in self.rows],
        }

    def as_one_row(self) -> dict[str, Any]:
        """Of a single definition or field. A choice has its first option here, and each under "options"."""
        found = self.cases.as_json() | self.rows[0].as_json()
        if self.rows[1:]:
            found["options"] = {row.measure.option: row.as_json() for row in self.rows}
        return found


def compare(context: Context, pairing: Pairing, names: Sequence[str] = ()) -> Changes:
    """Of the rows with these names, or else of every question and measured field."""
    found = cases.pair(context, pairing)
    rows = measure(context, found, measures.chosen(context, found, names))
    if not names:
        rows = [row for row in rows if not row.is_unused_option]
    return Changes(found, _judged(rows))


def row_of(context: Context, pairing: Pairing, name: str) -> Change:
    """One row, judged by itself."""
    found = cases.pair(context, pairing)
    chosen = measures.single(context, found.after.table, name, found.pairing.scorer)
    return _judged(measure(context, found, [chosen]))[0]


def measure(context: Context, found: Cases, chosen: Sequence[Measure]) -> list[Change]:
    readers = Reader(found.before), Reader(found.after)
    return [_row(context, found, readers, each) for each in {each.name: each for each in chosen}.values()]


def _row(context: Context, found: Cases, readers: tuple[Reader, Reader], chosen: Measure) -> Change:
    runs = found.before, found.after
    is_hidden = np.zeros(len(found.keys), bool)
    for run, reader in zip(runs, readers, strict=True):
        is_hidden[run.cases[among(run.revision_ids, reader.hidden(chosen))]] = True
    row = Change(found, chosen, (readers[0].values(chosen), readers[1].values(chosen)), is_hidden)
    if is_hidden[found.paired].any() and any(run.where for run in runs):
        # A filter can single out one case, and its figure would be that case's answer.
        return row.withheld("It is hidden until you have labelled the items that are open to you.")
    if not chosen.metric:
        return row
    if bias := _bias(context, row, readers):
        row = row.withheld(bias)
    if not chosen.is_judged:
        return row
    sides = {run.name: replace(chosen.metric, dataset=run.table.dataset) for run in runs}.values()
    row.students = tuple(
        share for side in sides for share in student_shares.of(context.database.connection, side)
    )
    labelled = [_by_labels(found, run, reader, chosen) for run, reader in zip(runs, readers, strict=True)]
    if labelled[0] and labelled[1]:
        return replace(row, values=(labelled[0], labelled[1]), basis=LABELS, why_withheld="")
    if reading := pair_auditing.read(context, found, chosen.metric):
        return replace(row, reading=reading, audited=reading.result(chosen))
    return row


def _bias(context: Context, row: Change, readers: tuple[Reader, Reader]) -> str:
    """Why the answered traces of a run do not stand for its others, if they do not."""
    assert row.measure.metric
    for run, reader, values in zip((row.cases.before, row.cases.after), readers, row.values, strict=True):
        is_unanswered = values.is_unanswered[row.cases.is_paired[run.cases]]
        if is_unanswered.all() or not is_unanswered.any():
            continue
        metric = reader.metric(row.measure.metric)
        if accounting.of(context, metric).scorer.only_flags:
            return f"The scorer flags traces in “{run.name}”, but cannot clear them. Use a judge or an audit."
        if narrowing.is_selective(context, metric, run.revision_ids):
            return (
                f"A filter or an unfinished fast run chose what was scored in “{run.name}”. Score the rest."
            )
    return ""


def _by_labels(found: Cases, run: Run, reader: Reader, chosen: Measure) -> Values | None:
    is_paired = found.is_paired[run.cases]
    fewest = math.ceil(_LABELLED_SHARE * is_paired.sum())
    values = reader.labelled(chosen, fewest)
    return values if values and (is_paired & ~values.is_unanswered).sum() >= fewest else None


def _judged(rows: Sequence[Change]) -> list[Change]:
    """A row where no case moved could not have raised a false alarm, so it is not counted as a test."""
    tested = [row for row in rows if row.can_be_tested]
    stands = dict(zip(tested, holm([row.p_value for row in tested], ALPHA), strict=True))
    for row in rows:
        row.judge(stands.get(row, False), len(tested))
    return list(rows)


def _listed(rows: Sequence[Change]) -> str:
    names = [
        f"{row.title} ({row.before} to {row.after}{', unchecked' if row.is_unchecked else ''})"
        for row in rows[:_MOST_NAMED]
    ]
    if rows[_MOST_NAMED:]:
        names.append(f"{len(rows) - _MOST_NAMED:,} more")
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
