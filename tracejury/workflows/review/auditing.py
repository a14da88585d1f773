"""Opens a random audit of a definition, and draws its traces into the queue."""

import math
import secrets
from collections import Counter
from collections.abc import Sequence

from tracejury.domain.audits import MAX_DRAWS, UNRESOLVED
from tracejury.domain.definitions import refs_named
from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.domain.labels import standing
from tracejury.domain.question_types.scale import rating
from tracejury.domain.queueing import AUDIT, drawn
from tracejury.domain.results import Answer, Failure
from tracejury.store import audits, items, labels, pair_audits, results, revisions, uses
from tracejury.store.audits import Audit, Frozen
from tracejury.store.summaries import INSIDE, Partition
from tracejury.workflows import catalog
from tracejury.workflows.catalog import Catalog
from tracejury.workflows.context import Context
from tracejury.workflows.definitions import belonging
from tracejury.workflows.exploring import parts
from tracejury.workflows.insights import audit_reading, metrics
from tracejury.workflows.insights.audit_reading import AuditSample
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.review.labeling import settle
from tracejury.workflows.review.subjects import Case, Subject
from tracejury.workflows.scoring import recording

_FEWEST_FOR_NEW_TRACES = 15


def start(
    context: Context, metric: Metric, size: int | None = None, *, again: bool = False, seed: int | None = None
) -> Audit:
    """Freeze the strata and their order. With `again`, an audit that is open is closed first.

    It is of the traces that meet the metric's filter. A question has one audit at a time in a dataset,
    because an item can wait in only one order of draws.
    """
    if not again and (earlier := audit_reading.find(context, metric)):
        if earlier.filter != metric.where:
            what = parts.quoted(earlier.filter) if earlier.filter else "the whole dataset"
            covers = " Its ranges cover these traces too." * parts.lies_within(metric.where, earlier.filter)
            cause = f"“{metric.ref.id}” has an audit of {what} here, and can have one at a time.{covers}"
            raise TraceJuryError(
                f"{cause} To replace it, start again, with --again.", on_page=f"{cause} Stop it first."
            )
        raise TraceJuryError(f"“{metric.ref.id}” has an audit here already. Extend it, or start again.")
    return _start(context, metric, size, again=again, seed=seed)


def any_open(context: Context, dataset: str) -> bool:
    return bool(open_audits(context, dataset))


def open_audits(
    context: Context, dataset: str, current: Catalog | None = None, *, of_pairs: bool = False
) -> dict[str, Audit]:
    """By their metrics' names. One whose questions are since reworded, archived or narrowed is left out."""
    if not (
        opened := audits.open_in(context.database.connection, context.dataset(dataset).id, of_pairs=of_pairs)
    ):
        return {}
    meanings: dict[str, list[int]] = {}
    for saved in (current or belonging.open_to(context, dataset)).questions.values():
        meanings.setdefault(saved.question.ref.name, []).append(saved.version.meaning_id)
    names = {tuple(sorted(meaning_ids)): name for name, meaning_ids in meanings.items()}
    return {
        pair_side_name(name, audit.pair_audit) if of_pairs else name: audit
        for audit in opened
        if (name := names.get(tuple(audit.meaning_ids)))
    }


def all_open(context: Context, dataset: str, current: Catalog | None = None) -> dict[str, Audit]:
    """With this dataset's side of each audit of pairs."""
    return open_audits(context, dataset, current) | open_audits(context, dataset, current, of_pairs=True)


def pair_side_name(name: str, pair_audit: int) -> str:
    """A question can have an audit of pairs for each other dataset, so the name has a number."""
    return f"{pair_audit}@{name}"


def metric_name(audit_name: str) -> str:
    return audit_name.rpartition("@")[2]


def named(context: Context, dataset: str, name: str) -> tuple[str, Audit]:
    """An open audit, by its definition's id, and its metric's name."""
    opened = all_open(context, dataset, catalog.load(context))
    if found := next((ref.name for ref in refs_named(name) if ref.name in opened), None):
        return found, opened[found]
    cause = (
        f"“{name[:200]}” has no open audit in “{dataset}”. An audit ends when it is stopped, or when its "
        "question is reworded or archived. Its labels stay."
    )
    raise UnknownError(
        f"{cause} Start one with `tracejury audit start`.",
        on_page=f"{cause} An admin can start one on Insights.",
    )


def ensure(context: Context, metric: Metric) -> Audit:
    """An open audit that covers every trace, or every one that meets its filter."""
    if audit_reading.find(context, metric):
        return extend(context, metric)
    return _start(context, metric, None, again=False, seed=None)


def extend(context: Context, metric: Metric, more: int = 0) -> Audit:
    """Ask for more draws, and give traces that have come since strata and draws of their own."""
    context.user.require_admin("extend an audit")
    audit = audit_reading.require(context, metric)
    if more:
        _check_size(more)
    frozen = _freeze(context, metric, _newcomers(context, metric, audit), [audit.seed, audit.last_trace_id])
    with context.database.write() as db:
        now, added = audit_reading.require(context, metric), frozen.size
        if (now.id, now.size) != (audit.id, audit.size):  # Someone else has just done so.
            added = 0
        before = now.size
        if added:
            audits.add_strata(
                db, now.id, frozen._replace(last_trace_id=max(frozen.last_trace_id, now.last_trace_id))
            )
            share = min(now.planned, math.ceil(now.planned * added / before), metric.usual_audit_size)
            more = max(more, share, _FEWEST_FOR_NEW_TRACES)
        wanted = min(now.wanted + more, before + added, MAX_DRAWS)
        # The dataset is another one now, so the size at which gates read it is fixed anew.
        audits.resize(db, now.id, wanted if added else now.planned, wanted)
        draw(context, metric, int(wanted > now.wanted))
        return audit_reading.require(context, metric)


def stop(context: Context, metric: Metric) -> None:
    """Close the audit. Its labels stay, and its rate is no longer given."""
    context.user.require_admin("stop an audit")
    with context.database.write():
        _close(context, audit_reading.require(context, metric))


def draw(context: Context, metric: Metric, count: int, *, past_size: bool = False) -> None:
    """Draw until `count` more traces need a label from this user, or the audit has its size."""
    import numpy as np

    from tracejury.stats.strata import next_stratum, spread

    with context.database.write() as db:
        reading = audit_reading.read(context, metric, audit_reading.require(context, metric))
        audit, sizes = reading.audit, np.array(audits.sizes(db, reading.audit.id), dtype=float)
        taken = Counter(one.stratum for one in reading.draws)
        so_far = np.array([taken[stratum] for stratum in range(len(sizes))], dtype=float)
        totals = reading.share_of(metric.main).totals(None)
        spreads = spread(totals.labels, totals.sums)[: len(sizes)]
        sequence, last = audit.drawn, min(sizes.sum(), MAX_DRAWS) if past_size else audit.wanted
        while count > 0 and sequence < last:
            stratum, sequence = int(next_stratum(sizes, so_far, spreads)), sequence + 1
            revision_id = audits.add_draw(db, audit.id, sequence, stratum, int(so_far[stratum]))
            so_far[stratum] += 1
            count -= enqueue(context, revision_id, metric.meaning_ids, sequence)
        audits.resize(db, audit.id, audit.planned, max(audit.wanted, sequence))


def unresolved(context: Context, reading: AuditSample) -> list[Case]:
    """The draws that have been looked at and have no verdict. An excluded one must be put back first."""
    context.user.require_admin("settle an audit's draws")
    db, metric, cases = context.database.connection, reading.metric, []
    for question, version in metric.questions:
        left = [one for one, state in reading.states[version.meaning_id].items() if state == UNRESOLVED]
        events = labels.events_by_revision(db, version.meaning_id, left)
        for revision_id, trace_id, revision, _ in revisions.briefs(db, left).values():
            given = standing(events.get(revision_id, ()))
            if all(one.kind != "exclusion" for one in given):
                subject = Subject(metric.dataset.name, trace_id, str(question.key), revision, version.hash)
                cases.append(Case(subject, revision_id, question, given))
    return cases


def all_unresolved(context: Context, dataset: str) -> list[Case]:
    found: dict[Subject, Case] = {}
    for name, audit in all_open(context, dataset).items():
        reading = audit_reading.read(context, metrics.find(context, dataset, metric_name(name)), audit)
        found |= {case.subject: case for case in unresolved(context, reading)}
    return list(found.values())


def close_pairs(context: Context, pair_audit: int) -> None:
    """An audit of pairs, on both of its sides."""
    db = context.database.connection
    for dataset_id in pair_audits.datasets(db, pair_audit):
        for side in audits.open_in(db, dataset_id, of_pairs=True):
            if side.pair_audit == pair_audit:
                _close(context, side)
    pair_audits.remove(db, pair_audit)


def _start(context: Context, metric: Metric, size: int | None, *, again: bool, seed: int | None) -> Audit:
    context.user.require_admin("start an audit")
    size = metric.usual_audit_size if size is None else size
    _check_size(size)
    seed = secrets.randbits(62) if seed is None else seed
    if metric.follows_labels:
        raise TraceJuryError(
            f"The traces that meet {parts.quoted(metric.where)} would change as the audit is labelled. "
            "Leave notes, and this question's own labels, out of the filter."
        )
    scorer = metric.scorer.profile.name
    members = (
        parts.require(context, metric.dataset.name, metric.where, scorer).members if metric.where else None
    )
    found = audits.later_traces(context.database.connection, metric.dataset.id, 0, members)
    frozen = _freeze(context, metric, found, [seed, 0])
    with context.database.write() as db:
        if earlier := audit_reading.find(context, metric):
            if not again:  # Someone else has just started it.
                return earlier
            _close(context, earlier)
        size = min(size, frozen.size)
        uses.note(db, metric.dataset.id, [metric.ref])
        audit_id = audits.add(
            db, metric.dataset.id, metric.meaning_ids, seed, size, context.user.name, metric.where
        )
        audits.add_strata(db, audit_id, frozen)
        draw(context, metric, 1)  # Traces that have a blind label already count at once.
        return audit_reading.require(context, metric)


def _check_size(size: int) -> None:
    if not 1 <= size <= MAX_DRAWS:
        raise TraceJuryError(f"An audit draws 1 to {MAX_DRAWS:,} traces. Choose a number in that range.")


def enqueue(
    context: Context, revision_id: int, meaning_ids: Sequence[int], sequence: int, *, keep_place: bool = False
) -> bool:
    """Whether the trace has a question left that the user can answer blind.

    With `keep_place`, an item that another audit has drawn stays where it is in that audit's order.
    """
    db, is_work = context.database.connection, False
    for meaning_id in meaning_ids:
        item = items.ensure(db, revision_id, meaning_id)
        if not (keep_place and item.reason == AUDIT):
            items.put_in_audit(db, item.id, drawn(sequence))
        settle(db, item.id)
        events = labels.events(db, item.id)
        is_work |= (
            items.get(db, item.id).state == "open"
            and not labels.was_revealed(db, revision_id, meaning_id, context.user.name)
            and all(one.reviewer != context.user.name for one in events)
        )
    return is_work


def _close(context: Context, audit: Audit) -> None:
    db = context.database.connection
    audits.close(db, audit.id)
    still_drawn = audits.drawn_revisions(db, audit.meaning_ids[0])
    revision_ids = [
        draw.revision_id for draw in audits.draws(db, audit.id) if draw.revision_id not in still_drawn
    ]
    freed = items.take_out_of_audit(db, revision_ids, audit.meaning_ids)
    for item_id in freed:
        settle(db, item_id)
    recording.requeue(context, freed)


def _newcomers(context: Context, metric: Metric, audit: Audit) -> list[tuple[int, int]]:
    """(trace, its current revision) for those that it should cover and does not."""
    db = context.database.connection
    if not (part := parts.find(context, metric.dataset.name, audit.filter, metric.scorer.profile.name)):
        return audits.later_traces(db, audit.dataset_id, audit.last_trace_id)
    # An old trace may have come to meet the filter, by a revision or a result.
    others = audit_reading.outsiders(context, metric, audit)
    members = Partition.of({INSIDE: others[part.members.slices_of(others) == INSIDE]})
    return audits.later_traces(db, audit.dataset_id, 0, members)


def _freeze(context: Context, metric: Metric, found: Sequence[tuple[int, int]], seed: list[int]) -> Frozen:
    """The strata of these traces, each with its revision."""
    import numpy as np

    if not found:
        return Frozen()
    with context.database.snapshot() as db:
        revision_ids = [revision_id for _, revision_id in found]
        wording = metric.questions[0].question.wording
        shown: dict[int, Answer | Failure]
        if metric.rubric:
            grades = results.grades(db, metric.rubric.id, metric.scorer.id, revision_ids)
            shown = {revision_id: rating(grade.score) for revision_id, grade in grades.items()}
        else:
            answers = results.of_revisions(db, revision_ids, metric.version_ids[0], metric.scorer.id)
            shown = {revision_id: answer for revision_id, (_, answer) in answers.items()}
    from tracejury.stats.strata import frozen_strata

    places = {key: wording.position(answer) for key, answer in shown.items() if isinstance(answer, Answer)}
    nowhere = (np.nan,) * len(next(filter(None, places.values()), [0]))
    points = np.array([places.get(revision_id) or nowhere for revision_id in revision_ids])
    members = np.array(revision_ids, dtype="<i8")
    strata = [members[one].tobytes() for one in frozen_strata(points, seed)]
    return Frozen(strata, found[-1][0], max(revision_ids))
