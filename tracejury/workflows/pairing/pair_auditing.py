"""Audits a change: draws pairs of traces into the queue, and reads the difference off their blind labels."""

import hashlib
import secrets
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from tracejury.domain.audits import MAX_DRAWS, PENDING, UNRESOLVED, USUAL_PAIRS
from tracejury.domain.columns import Ids
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.intervals import Interval
from tracejury.stats import pair_samples
from tracejury.stats.pair_samples import CHANGED, GAINED, UNANSWERED, UNCHANGED, Labelled
from tracejury.store import audits, pair_audits
from tracejury.store.audits import Audit
from tracejury.store.pair_audits import PairAudit
from tracejury.workflows.context import Context
from tracejury.workflows.insights import audit_reading
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import cases, measures
from tracejury.workflows.pairing.cases import Cases, Pairing, Run
from tracejury.workflows.pairing.measures import Measure, Reader
from tracejury.workflows.review import auditing

_STRATUM, _CASE, _BEFORE, _AFTER = range(4)
_Z = NormalDist().inv_cdf(0.975)


class Audited(NamedTuple):
    """What an audit of so many `pairs` has found."""

    pairs: int
    before: float | None
    after: float | None
    difference: Interval

    @property
    def p_value(self) -> float:
        """From the range, as if it were a normal one on the side of zero."""
        estimate, low, high = self.difference
        if not estimate:
            return 1
        reach = estimate - low if estimate > 0 else high - estimate
        return 2 * NormalDist().cdf(-_Z * abs(estimate) / max(reach, 1e-12))


@dataclass(frozen=True)
class Reading:
    """`verdicts` are by revision: one for each question, or PENDING or UNRESOLVED in its place.

    It `is_outdated` once the runs' traces, or their pairing, are not those that it drew from.
    """

    metric: Metric
    audit: PairAudit
    datasets: tuple[str, ...]
    verdicts: dict[int, list[str]]
    is_outdated: bool

    @cached_property
    def pairs(self) -> Ids:
        return _unpacked(self.audit)

    @property
    def name(self) -> str:
        """What the queue knows it by."""
        return auditing.pair_side_name(self.metric.name, self.audit.id)

    @property
    def can_grow(self) -> bool:
        return not self.is_outdated and self.audit.drawn < min(len(self.pairs), MAX_DRAWS // 2)

    def having(self, state: str, size: int | None = None) -> np.ndarray:
        """For each of the first drawn pairs, whether a question about either trace is in this state."""
        drawn = self.pairs[: size or self.audit.drawn, _BEFORE:].tolist()
        return np.array([any(state in self.verdicts[side] for side in pair) for pair in drawn], bool)

    def result(self, measure: Measure, size: int | None = None) -> Audited | None:
        """None until the first `size` pairs, or all that are drawn, have been looked at."""
        if self.is_outdated or (size or 0) > self.audit.drawn or self.having(PENDING, size).any():
            return None
        is_unresolved = self.having(UNRESOLVED, size)
        bottom, top = self.metric.scale if measure.is_score else (0, 1)
        values = np.full((len(is_unresolved), 2), np.nan)
        for place in np.flatnonzero(~is_unresolved).tolist():
            sides = self.pairs[place, _BEFORE:].tolist()
            values[place] = [measure.of_verdicts(self.verdicts[side]) for side in sides]
        before, after = ((values - bottom) / (top - bottom)).T
        found = Labelled(self.pairs[:, _STRATUM], self.pairs[:, _CASE], before, after, is_unresolved)
        levels = [pair_samples.level(found, side) for side in (before, after)]
        before_level, after_level = (
            None if level is None else bottom + (top - bottom) * level for level in levels
        )
        difference = pair_samples.difference(found).on_scale((0, top - bottom))
        if difference.estimate is None:
            return None
        return Audited(int((~is_unresolved).sum()), before_level, after_level, difference)

    def __str__(self) -> str:
        if self.is_outdated:
            return "Its audit drew from other traces than are paired now. Start it again."
        waiting, unresolved = int(self.having(PENDING).sum()), int(self.having(UNRESOLVED).sum())
        drawn = some(self.audit.drawn, "pair")
        if waiting:
            return f"The audit has drawn {drawn}, and {waiting:,} of them wait for a label."
        if unresolved:
            return (
                f"The audit has drawn {drawn}. {unresolved:,} of them lack a blind label, which widens the "
                "range until another reviewer gives one or an admin settles them on the Queue page."
            )
        return f"The audit of {drawn} is complete."

    def as_json(self) -> dict[str, Any]:
        return {
            "audit": self.name,
            "datasets": list(self.datasets),
            "planned": self.audit.planned,
            "drawn": self.audit.drawn,
            "drawn_where_changed": int((self.pairs[: self.audit.drawn, _STRATUM] <= CHANGED).sum()),
            "waiting": int(self.having(PENDING).sum()),
            "unresolved": int(self.having(UNRESOLVED).sum()),
            "outdated": self.is_outdated,
        }


def read(context: Context, found: Cases, metric: Metric) -> Reading | None:
    with context.database.snapshot():
        if not (audit := _find(context, found, metric)):
            return None
        revision_ids = _unpacked(audit)[: audit.drawn, _BEFORE:].ravel().tolist()
        states = audit_reading.states_of(context, metric, revision_ids)
    meanings = [saved.version.meaning_id for saved in metric.questions]
    verdicts = {
        revision_id: [states[meaning][revision_id] for meaning in meanings] for revision_id in revision_ids
    }
    datasets = tuple(dict.fromkeys((found.before.name, found.after.name)))
    return Reading(metric, audit, datasets, verdicts, audit.cases_hash != _hash(found))


def start(
    context: Context,
    pairing: Pairing,
    name: str,
    size: int | None = None,
    *,
    again: bool = False,
    seed: int | None = None,
) -> Reading:
    """An audit that is open stays as it is, unless it is outdated or is to start `again`."""
    context.user.require_admin("start an audit")
    found, metric = _subject(context, pairing, name)
    size = USUAL_PAIRS if size is None else size
    _check_size(size)
    seed = secrets.randbits(62) if seed is None else seed
    pairs = _frozen(found, metric, size, np.random.default_rng(seed))
    with context.database.write() as db:
        earlier = _find(context, found, metric)
        if again or not earlier or earlier.cases_hash != _hash(found):
            if earlier:
                auditing.close_pairs(context, earlier.id)
            datasets = found.after.table.dataset.id, found.before.table.dataset.id
            size, packed = min(size, len(pairs)), pairs.astype("<i8").tobytes()
            audit = pair_audits.add(
                db, *datasets, metric.meaning_ids, found.pairing.link, _hash(found), size, packed
            )
            for dataset_id in set(datasets):
                audits.add(db, dataset_id, metric.meaning_ids, seed, 1, context.user.name, "", audit.id)
            _draw(context, found, metric, audit, size)
    return _require(context, found, metric)


def extend(context: Context, pairing: Pairing, name: str, more: int) -> Reading:
    context.user.require_admin("extend an audit")
    _check_size(more)
    found, metric = _subject(context, pairing, name)
    with context.database.write():
        if (reading := _require(context, found, metric)).is_outdated:
            raise TraceJuryError(f"“{metric.ref.id}”: {reading}")
        size = min(reading.audit.drawn + more, len(reading.pairs), MAX_DRAWS // 2)
        _draw(context, found, metric, reading.audit, size)
    return _require(context, found, metric)


def stop(context: Context, pairing: Pairing, name: str) -> None:
    """Its labels stay."""
    context.user.require_admin("stop an audit")
    found, metric = _subject(context, pairing, name)
    with context.database.write():
        auditing.close_pairs(context, _require(context, found, metric).audit.id)


def _subject(context: Context, pairing: Pairing, name: str) -> tuple[Cases, Metric]:
    found = cases.pair(context, pairing)
    measure = measures.named(context, found.after.table, name, found.pairing.scorer)[0]
    if not (measure.metric and measure.is_judged):
        raise TraceJuryError(f"“{name}” is read off each trace exactly, so its change needs no audit.")
    if measure.metric.among(f"{found.before.where} {found.after.where}").follows_labels:
        raise TraceJuryError(
            "The paired traces would change as the audit is labelled. Leave notes, and this question's own "
            "labels, out of the filters."
        )
    return found, measure.metric


def _find(context: Context, found: Cases, metric: Metric) -> PairAudit | None:
    datasets = found.after.table.dataset.id, found.before.table.dataset.id
    return pair_audits.find(context.database.connection, *datasets, metric.meaning_ids)


def _require(context: Context, found: Cases, metric: Metric) -> Reading:
    if reading := read(context, found, metric):
        return reading
    raise TraceJuryError(f"The change in “{metric.ref.id}” has no audit. Start one first.")


def _check_size(size: int) -> None:
    if not 1 <= size <= MAX_DRAWS // 2:
        raise TraceJuryError(f"An audit draws 1 to {MAX_DRAWS // 2:,} pairs. Choose a number in that range.")


def _unpacked(audit: PairAudit) -> Ids:
    return np.frombuffer(audit.pairs, "<i8").reshape(-1, 4)


def _hash(found: Cases) -> str:
    """Of which traces are paired with which, by whatever key."""
    lowest, digest = np.full(len(found.keys), np.iinfo(np.int64).max), hashlib.sha256()
    np.minimum.at(lowest, found.before.cases, found.before.revision_ids)
    for run in (found.before, found.after):
        places = np.flatnonzero(found.is_paired[run.cases])
        places = places[np.argsort(run.revision_ids[places], kind="stable")]
        digest.update(np.stack([run.revision_ids[places], lowest[run.cases[places]]]).astype("<i8").tobytes())
    return digest.hexdigest()


def _frozen(found: Cases, metric: Metric, size: int, rng: np.random.Generator) -> Ids:
    """Every case gives as many pairs of its trials as the others do, so that each case counts once."""
    each = min(int(counts[found.paired].min()) for counts in found.trials)
    runs = found.before, found.after
    places = [_some_trials(found, run, each, rng) for run in runs]
    before, after = (Reader(run).outcomes(metric)[chosen] for run, chosen in zip(runs, places, strict=True))
    strata = np.select(
        [(before < 0) | (after < 0), before == after, after == metric.outcomes.index(metric.main)],
        [UNANSWERED, UNCHANGED, GAINED],
        CHANGED,
    )
    revision_ids = [run.revision_ids[chosen] for run, chosen in zip(runs, places, strict=True)]
    pairs = np.column_stack([strata, found.before.cases[places[0]], *revision_ids])
    return pairs.take(pair_samples.drawing_order(strata, size, rng), axis=0)


def _some_trials(found: Cases, run: Run, each: int, rng: np.random.Generator) -> Ids:
    """The places of `each` random trials of every paired case, case by case."""
    order = np.lexsort((rng.random(len(run.cases)), run.cases))
    starts = np.searchsorted(run.cases[order], found.paired)
    chosen: Ids = order[(starts[:, None] + np.arange(each)).ravel()]
    return chosen


def _sides(context: Context, found: Cases, audit: PairAudit) -> list[Audit]:
    """Before and after. Where both runs are in one dataset, the two are the same."""
    db = context.database.connection
    return [
        next(
            side
            for side in audits.open_in(db, run.table.dataset.id, of_pairs=True)
            if side.pair_audit == audit.id
        )
        for run in (found.before, found.after)
    ]


def _draw(context: Context, found: Cases, metric: Metric, audit: PairAudit, size: int) -> None:
    """Traces join the queue in a random order, which says nothing of what the scorer saw in them."""
    db, sides = context.database.connection, _sides(context, found, audit)
    drawn = _unpacked(audit)[audit.drawn : size, _BEFORE:].tolist()
    traces = [(side.id, revision_id) for pair in drawn for side, revision_id in zip(sides, pair, strict=True)]
    secrets.SystemRandom().shuffle(traces)
    counts = {side.id: side.drawn for side in sides}
    for side_id, revision_id in traces:
        counts[side_id] += 1
        audits.add_chosen_draw(db, side_id, counts[side_id], revision_id)
        auditing.enqueue(context, revision_id, metric.meaning_ids, counts[side_id], keep_place=True)
    for side_id, count in counts.items():
        audits.resize(db, side_id, count, count)
    pair_audits.set_drawn(db, audit.id, size)
