"""Matches two runs' traces into cases. The traces of one case in one run are its trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tracejury.domain import filters
from tracejury.domain.columns import Ids, Numbers
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.explanations import OPENING
from tracejury.domain.fields import LONGEST_VALUE, TRACE_ID, Value
from tracejury.store import revisions
from tracejury.workflows.context import Context
from tracejury.workflows.exploring.filtering import Table
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights import metrics
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import keys
from tracejury.workflows.pairing.request import Pairing

__all__ = ["Cases", "NoPairsError", "Pairing", "Run", "offered", "pair"]

_MOST_TRIALS, _MOST_UNNAMED_TRIALS, _TRIED_OPENINGS = 50, 16, 200


class NoPairsError(TraceJuryError):
    """Nothing pairs the two runs."""


class Run(NamedTuple):
    """One side. `revision_ids` are its traces that have a key, and `cases` the number of each one's case."""

    table: Table
    where: str
    revision_ids: Ids
    cases: Ids
    traces: int

    @property
    def name(self) -> str:
        return self.table.dataset.name

    def sums(self, values: Numbers, count: int) -> tuple[Numbers, Numbers]:
        """For each of `count` cases, the sum of its trials' values, and how many have one."""
        is_known = ~np.isnan(values)
        cases = self.cases[is_known]
        sums, counts = np.bincount(cases, values[is_known], count), np.bincount(cases, minlength=count)
        return sums.astype(float), counts.astype(float)


@dataclass(frozen=True, eq=False)
class Cases:
    """Cases are numbered by their place in `keys`. `pairing` says what was used, where it was left open."""

    pairing: Pairing
    keys: Sequence[Value]
    before: Run
    after: Run
    is_suggested: bool = False

    @cached_property
    def trials(self) -> tuple[Ids, Ids]:
        """How many each case has, before and after."""
        count = len(self.keys)
        return np.bincount(self.before.cases, minlength=count), np.bincount(self.after.cases, minlength=count)

    @cached_property
    def is_paired(self) -> np.ndarray:
        return np.asarray((self.trials[0] > 0) & (self.trials[1] > 0))

    @cached_property
    def paired(self) -> Ids:
        """The numbers of the cases that both runs have."""
        return np.flatnonzero(self.is_paired)

    @property
    def only_before(self) -> Ids:
        return np.flatnonzero((self.trials[0] > 0) & ~self.is_paired)

    @property
    def only_after(self) -> Ids:
        return np.flatnonzero((self.trials[1] > 0) & ~self.is_paired)

    @property
    def has_trials(self) -> bool:
        return any(counts[self.paired].max(initial=0) > 1 for counts in self.trials)

    @property
    def names(self) -> tuple[str, str]:
        """What to call the two runs."""
        if self.before.name == self.after.name:
            return self.before.where or "all traces", self.after.where or "all traces"
        return self.before.name, self.after.name

    def keys_of(self, numbers: Ids) -> list[Value]:
        return [self.keys[number] for number in numbers.tolist()]

    def revisions_of(self, run: Run, numbers: Ids) -> Ids:
        """The trials of these cases in one run."""
        return run.revision_ids[np.isin(run.cases, numbers, kind="table")]

    def link_to(self, run: Run, number: int) -> dict[str, str]:
        """The parameters of the list of a case's trials in one run."""
        key = self.keys[number]
        if self.pairing.by == OPENING or len(str(key)) >= LONGEST_VALUE:
            trials = run.revision_ids[run.cases == number][:_MOST_TRIALS].tolist()
            term = filters.equals(
                TRACE_ID, *sorted(revisions.trace_ids(run.table.context.database.connection, trials))
            )
        else:
            term = filters.equals(self.pairing.by, key)
        return {"dataset": run.name, "where": filters.joined(run.where, term)}

    @property
    def summary(self) -> str:
        paired = f"{some(len(self.paired), 'case')} paired by {keys.in_words(self.pairing.by)}"
        if self.has_trials:
            before, after = (_trials_in_words(counts[self.paired]) for counts in self.trials)
            each = f"{after} on each side" if before == after else f"{before} before and {after} after"
            paired += f", with {each}"
        return " ".join([f"{paired}.", *self.left_out])

    @property
    def left_out(self) -> list[str]:
        """In sentences."""
        found = []
        for name, run, alone in zip(
            self.names, (self.before, self.after), (self.only_before, self.only_after), strict=True
        ):
            if alone.size:
                found.append(f"Only in {name}, and so left out: {some(len(alone), 'case')}.")
            if keyless := run.traces - len(run.revision_ids):
                found.append(f"Left out of {name}, with nothing to pair by: {some(keyless, 'trace')}.")
        return found

    def as_json(self) -> dict[str, Any]:
        return {
            "pair_by": self.pairing.by,
            "paired_cases": len(self.paired),
            "only_in_baseline": self.keys_of(self.only_before),
            "only_in_dataset": self.keys_of(self.only_after),
            "traces_without_key": {
                side: run.traces - len(run.revision_ids)
                for side, run in (("baseline", self.before), ("dataset", self.after))
            },
        }


class _Side(NamedTuple):
    table: Table
    where: str
    revision_ids: Ids

    def keys(self, by: str) -> keys.Keys:
        found = keys.read(self.table, by)
        return found.only(self.revision_ids) if self.where else found


def pair(context: Context, pairing: Pairing) -> Cases:
    """Raises NoPairsError if the runs share no case."""
    pairing = _settled(context, pairing)
    before = _side(context, pairing.baseline, pairing.filter_before, pairing.scorer)
    after = _side(context, pairing.dataset, pairing.where, pairing.scorer)
    if before.table.dataset == after.table.dataset and np.isin(before.revision_ids, after.revision_ids).any():
        raise TraceJuryError(
            "Some traces are on both sides. Choose another dataset as the baseline, or give each side a "
            "filter of its own, such as version=2 and version=1."
        )
    if not pairing.by:
        return _suggested(pairing, before, after)
    if not (found := _matched(pairing, before, after)).paired.size:
        raise NoPairsError(
            f"Paired by {keys.in_words(pairing.by)}, {' and '.join(found.names)} share no case. Choose a "
            "field that names the task in both, or leave the choice out to have one suggested."
        )
    return found


def of_one_run(context: Context, pairing: Pairing) -> Cases:
    """The dataset's cases, with the same run on both sides."""
    pairing = _settled(context, pairing)
    side = _side(context, pairing.dataset, pairing.where, pairing.scorer)
    return _matched(pairing, side, side)


def baselines(context: Context, dataset: str) -> list[str]:
    """The other datasets: those from before this one, the latest first, and then the later ones."""
    own = context.dataset(dataset)
    others = sorted(context.datasets(), key=lambda other: (other.id > own.id, abs(other.id - own.id)))
    return [other.name for other in others if other.id != own.id]


def offered(context: Context, pairing: Pairing) -> list[str]:
    """All that a person might pair by, the likeliest first."""
    before, after = (Table(context, name) for name in (pairing.baseline, pairing.dataset))
    shared = {name.casefold() for name in before.index.names}
    single = [
        summary.name
        for summary in after.index.summaries
        if summary.name.casefold() in shared and not (summary.is_list or summary.is_derived)
    ]
    return list(dict.fromkeys([*keys.candidates(before, after), *single]))


def _settled(context: Context, pairing: Pairing) -> Pairing:
    """Both runs are read as one scorer answered them."""
    scorer = pairing.scorer or metrics.usual_scorer(context, pairing.dataset)
    return replace(pairing, by=keys.name(pairing.by), scorer=scorer)


def _side(context: Context, dataset: str, where: str, scorer: str | None) -> _Side:
    table = Table(context, dataset, scorer)
    if not (query := filters.parse(where)).terms:
        return _Side(table, "", table.index.revision_ids)
    found, hidden = table.matching(where)
    if hidden.size:
        raise TraceJuryError(
            f"{quoted(where)} could give away answers on items that are still open to you ({hidden.size:,}). "
            "Label them first, leave the filter out, or ask an admin."
        )
    if not found.size:
        raise TraceJuryError(f"No trace in “{table.dataset.name}” meets {quoted(where)}. Widen the filter.")
    return _Side(table, str(query), found)


def _matched(pairing: Pairing, before: _Side, after: _Side) -> Cases:
    """1, 1.0 and "1" are one key. Letter case counts only where a run has keys that differ by it alone."""
    sides = before.keys(pairing.by), after.keys(pairing.by)
    is_cased = any(_differ_by_case(side) for side in sides)
    numbers: dict[str, int] = {}
    shown: list[Value] = []
    runs = []
    for side, found in zip((before, after), sides, strict=True):
        texts = [str(value).removesuffix(".0") for value in found.values] if is_cased else found.texts
        places = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int64)
        numbered, firsts = np.unique(places, return_index=True)
        shown += [found.values[place] for place in firsts[numbered >= len(shown)].tolist()]
        runs.append(
            Run(side.table, side.where, found.revision_ids, places[found.codes], len(side.revision_ids))
        )
    return Cases(pairing, shown, runs[0], runs[1])


def _differ_by_case(found: keys.Keys) -> bool:
    if len(set(found.texts)) == len(found.texts):
        return False
    spellings = {
        value: text for value, text in zip(found.values, found.texts, strict=True) if isinstance(value, str)
    }
    return len(set(spellings.values())) < len(spellings)


def _suggested(pairing: Pairing, before: _Side, after: _Side) -> Cases:
    """The likeliest that pairs half of the smaller run, or else the one that pairs the most cases."""
    smaller, fair = min(len(before.revision_ids), len(after.revision_ids)), []
    most_trials = _MOST_TRIALS
    for by in keys.candidates(before.table, after.table):
        if by == TRACE_ID:  # From here on, no name says that a field is a task's.
            most_trials = _MOST_UNNAMED_TRIALS
        try:
            found = replace(_matched(replace(pairing, by=by), before, after), is_suggested=True)
        except TraceJuryError:  # A field can be a list beyond the traces that were sampled.
            continue
        traces = min(int(counts[found.paired].sum()) for counts in found.trials)
        if not traces or traces > most_trials * len(found.paired):
            continue
        if 2 * traces >= smaller and not (by == TRACE_ID and _are_strangers(found)):
            return found
        if by in (TRACE_ID, OPENING) or most_trials == _MOST_TRIALS:
            fair.append(found)
    if not fair:
        raise NoPairsError(
            f"Nothing pairs the traces of “{pairing.dataset}” with those of “{pairing.baseline}”: they share "
            "no task field, trace id or opening message. Name the field that says which case a trace is."
        )
    return max(
        fair, key=lambda found: (found.pairing.by != TRACE_ID or not _are_strangers(found), len(found.paired))
    )


def _are_strangers(found: Cases) -> bool:
    """Ids that are only row numbers pair traces that have nothing to do with each other."""
    tried, db = found.paired[:_TRIED_OPENINGS], found.after.table.context.database.connection
    openings = []
    for run in (found.before, found.after):
        is_tried = np.isin(run.cases, tried)
        said = dict(revisions.openings(db, run.revision_ids[is_tried].tolist()))
        pairs = zip(run.cases[is_tried].tolist(), run.revision_ids[is_tried].tolist(), strict=True)
        openings.append({case: said.get(revision_id) for case, revision_id in pairs})
    return 2 * len(openings[0].items() & openings[1].items()) < len(tried)


def _trials_in_words(counts: Ids) -> str:
    fewest, most = int(counts.min()), int(counts.max())
    return some(most, "trial") if fewest == most else f"{fewest:,} to {most:,} trials"
