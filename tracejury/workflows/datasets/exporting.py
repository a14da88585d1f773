"""Gives a dataset's traces, results, labels and notes back as rows."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import filterfalse
from typing import IO, Any, NamedTuple

from tracejury.domain.definitions import ANY_KIND
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.grading import SAFETY_METRICS
from tracejury.domain.hashing import content_hash
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.question_types import ANSWER_COLUMNS
from tracejury.domain.questions import SUBJECT_COLUMNS, QuestionKey, key_in
from tracejury.formats.dialects.openai_chat import write_trace
from tracejury.formats.transcript import write_transcript
from tracejury.formats.values import parse_json
from tracejury.formats.writers import WRITERS
from tracejury.store import labels, listing, results, revisions, traces
from tracejury.store.definitions import Version
from tracejury.store.labels import PlacedLabel
from tracejury.workflows import catalog
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.datasets import browsing
from tracejury.workflows.datasets.browsing import Filter
from tracejury.workflows.exploring import notes
from tracejury.workflows.insights import audit_export, metrics
from tracejury.workflows.review import blindness, settled
from tracejury.workflows.scoring import refreshing

Rows = Iterator[dict[str, Any]]

FORMATS = tuple(WRITERS)

_REVIEW_BATCH = 500

_SUBJECT = ("trace_id", "revision", *SUBJECT_COLUMNS, "version")
_LEARNED = tuple(f"learned_{name}" for name in ("verdict", *ANSWER_COLUMNS))
_RESULT_COLUMNS = (
    *_SUBJECT, "scorer", "model", "origin", "fingerprint", "status", "verdict", *ANSWER_COLUMNS,
    "normalized_score", "band", "passed",
    *SAFETY_METRICS, "call",
    *_LEARNED, "error", "reason", "findings", "evidence", "definition", "time",
)  # fmt: skip
_LABEL_COLUMNS = (
    "id", "time", *_SUBJECT, "reviewer", "label", "note", "kind", "marked_message", "draw", "blind",
    "extra", "undoes", "definition", "scorer", *ANSWER_COLUMNS, "opening", "text", "wording",
    "same_meaning_as",
)  # fmt: skip
_PICK_COLUMNS = (
    "id", "time", "reviewer", "pick", "note", "blind", "dataset", "where", "trace_id", "revision",
    "baseline", "baseline_where", "baseline_trace_id", "baseline_revision", "pair_id", "new_side",
)  # fmt: skip
_REVIEW_COLUMNS = (
    "trace_id", "text", *SUBJECT_COLUMNS, "definition", "scorer", "status", "verdict",
    *ANSWER_COLUMNS, "label", "note", "reviewer", "kind", "model", *_LEARNED, "revision", "version",
    "id", "time", "marked_message", "draw", "blind", "extra", "trace_metadata",
)  # fmt: skip


class Export(NamedTuple):
    columns: Sequence[str]
    rows: Rows


class _Request(NamedTuple):
    """`revisions` are the current ones of the traces in a filtered view, in its order."""

    context: Context
    dataset_id: int
    history: bool
    scorer: str | None
    only: Filter | None
    revisions: list[int] | None
    hidden_items: blindness.HiddenItems

    def visible(self, rows: Rows) -> Rows:
        """Without what is about the items still open to a reviewer."""

        def is_hidden(row: dict[str, Any]) -> bool:
            return self.hidden_items.hides(row["revision_id"], key_in(row))

        return filterfalse(is_hidden, rows) if self.hidden_items else rows

    def narrow(self, rows: Rows) -> Rows:
        if self.only is None or self.revisions is None:
            return rows
        names, only = revisions.trace_ids(self.context.database.connection, self.revisions), self.only
        return (
            row
            for row in rows
            if row["trace_id"] in names and ("messages" in row or only.is_about(key_in(row)))
        )


def narrowed(
    dataset: str,
    scorer: str | None,
    *,
    search: str = "",
    where: str = "",
    behavior: str = "",
    choice: str = "",
    rubric: str = "",
    show: str = "",
) -> Filter | None:
    if not (search or where or behavior or choice or rubric or show):
        return None
    if sum(map(bool, (behavior, choice, rubric))) > 1:
        raise TraceJuryError(f"Narrow by one {ANY_KIND}, not by several.")
    question = QuestionKey.parse(behavior or choice) if behavior or choice else None
    return Filter(dataset, search, question, rubric, show, scorer or DEFAULT_SCORER, where=where)


def table(
    context: Context,
    what: str,
    dataset: str,
    *,
    history: bool = False,
    scorer: str | None = None,
    only: Filter | None = None,
) -> Export:
    """What stands now. `history` adds earlier revisions, stale results, raw responses and undone labels.

    With `only`, the rows are about the traces in that view, and about its question or rubric.
    """
    tables: dict[str, tuple[Sequence[str], Callable[[_Request], Rows]]] = {
        "traces": (("trace_id", "id", "revision", "messages", "metadata"), _traces),
        "results": ((*_RESULT_COLUMNS, *["response"] * history), _results),
        "labels": (_LABEL_COLUMNS, _labels),
        "notes": (
            (*notes.COLUMNS, *(("kind", "note_id") if history else ("edited",))),
            lambda asked: iter(notes.rows(context, dataset, asked.revisions, history=history)),
        ),
        "picks": ((*_PICK_COLUMNS, *(["undoes"] if history else [])), lambda asked: _picks(asked, dataset)),
        "settled": (
            (*_SUBJECT, *settled.columns(context, dataset)) if what == "settled" else (),
            lambda asked: asked.narrow(asked.visible(settled.rows(context, dataset))),
        ),
        "review": (_REVIEW_COLUMNS, _review),
        "audits": (
            (*_SUBJECT, *audit_export.COLUMNS),
            lambda asked: asked.narrow(audit_export.rows(context, dataset)),
        ),
    }
    if what not in tables:
        raise unknown("table", what, tables, "")
    if scorer:
        catalog.scorer(context, scorer)
    if only and only.rubric:
        catalog.load(context).rubric(only.rubric)
    refreshing.finish(context, list(catalog.load(context).by_version))
    chosen = (
        listing.revision_ids(context.database.connection, browsing.selection(context, only)) if only else None
    )
    dataset_id = context.dataset(dataset).id
    if what in ("labels", "settled", "review"):
        blindness.note_exported(context, dataset_id, chosen)
    request = _Request(
        context, dataset_id, history, scorer, only, chosen, blindness.hidden_items(context, dataset_id)
    )
    columns, rows = tables[what]
    return Export(columns, rows(request))


def write(context: Context, export: Export, file: IO[bytes], file_format: str) -> int:
    """Returns the number of rows."""
    if file_format not in WRITERS:
        raise unknown("format", file_format, WRITERS, "")
    with context.database.snapshot():
        return WRITERS[file_format](file, *export)


def _traces(request: _Request) -> Rows:
    db = request.context.database.connection
    if request.revisions is None or request.history:
        yield from request.narrow(
            map(write_trace, traces.load_all(db, request.dataset_id, history=request.history))
        )
    else:
        yield from (write_trace(traces.load(db, revision_id)) for revision_id in request.revisions)


def _picks(request: _Request, dataset: str) -> Rows:
    from tracejury.workflows.pairing import preferring  # NumPy is slow to import.

    return iter(preferring.rows(request.context, dataset, request.revisions, history=request.history))


def _results(request: _Request) -> Rows:
    yield from request.narrow(
        request.visible(_all_results(request.context, request.dataset_id, request.history, request.scorer))
    )


def _all_results(context: Context, dataset_id: int, history: bool, scorer: str | None) -> Rows:
    db = context.database.connection
    scorer_ids = [
        catalog.scorer(context, name).id for name in ([scorer] if scorer else catalog.profiles(context))
    ]
    for row in results.export_rows(db, dataset_id, None if history else scorer_ids):
        if scorer in (None, row["scorer"]):
            if row["findings"]:
                row["findings"] = " ".join(json.loads(row["findings"]))
            if row["evidence"]:
                row["evidence"] = json.loads(row["evidence"])
            if history:
                row["response"] = _as_sent(row["response"])
            yield row

    current = catalog.load(context)
    versions = {
        rubric: content_hash(*(saved.version.hash for saved in current.dimensions(rubric)))
        for rubric in current.rubrics
    }
    for graded in results.export_grades(db, dataset_id, scorer_ids):
        grade = results.grade_of(graded)
        verdict = grade.verdict if grade.status == "ok" else None
        normalized = None if grade.score is None else current.rubric(graded["rubric"]).normalized(grade.score)
        yield (
            dict(graded)
            | vars(grade)
            | dict(grade.metrics)
            | {"verdict": verdict, "version": versions[graded["rubric"]], "normalized_score": normalized}
        )


def _as_sent(response: str) -> Any:
    """A service's reply is kept even when it is not JSON."""
    try:
        return parse_json(response)
    except ValueError:
        return response


def _labels(request: _Request) -> Rows:
    db, describe = request.context.database.connection, _Describer(request)
    text = lru_cache(maxsize=16)(lambda revision_id: write_transcript(traces.load(db, revision_id).messages))
    placed = labels.of_dataset(db, request.dataset_id, history=request.history)
    for row in request.narrow(request.visible(map(describe.label, placed))):
        yield row | {"text": text(row["revision_id"])}


def _review(request: _Request) -> Rows:
    """A row for each label, and for each result that has none. A trace with neither has one row."""
    context, only, describe = request.context, request.only, _Describer(request)
    db, current = context.database.connection, catalog.load(context)
    asked = {key: version for key, version in current.versions.items() if not only or only.is_about(key)}
    wanted = request.revisions
    if wanted is None:
        wanted = listing.revision_ids(db, listing.Selection(request.dataset_id, 0))
    for start in range(0, len(wanted), _REVIEW_BATCH):
        batch = wanted[start : start + _REVIEW_BATCH]
        briefs, by_revision = revisions.briefs(db, batch), defaultdict[int, list[PlacedLabel]](list)
        for placed in labels.of_revisions(db, batch):
            by_revision[placed.revision_id] += [placed] * (
                placed.question in asked
                and not request.hidden_items.hides(placed.revision_id, placed.question)
            )
        for revision_id in batch:
            trace, rows = (
                traces.load(db, revision_id),
                [describe.label(one) for one in by_revision[revision_id]],
            )
            labelled = {one.version_id for one in by_revision[revision_id]}
            for key, version in asked.items():
                answer = (
                    {}
                    if request.hidden_items.hides(revision_id, key)
                    else describe.answer(revision_id, version)
                )
                if version.id not in labelled and (answer or (only and only.question)):
                    rows.append(
                        version.wording.subject(key)
                        | answer
                        | {"version": version.hash, "definition": version.wording.text}
                    )
            about = {
                "trace_id": trace.id,
                "revision": briefs[revision_id].hash,
                "trace_metadata": trace.metadata or None,
            }
            about["text"] = write_transcript(trace.messages)
            yield from (row | about for row in rows or [{}])


class _Describer:
    """Each label comes with the scorer's answer to the same wording, if it gave one."""

    def __init__(self, request: _Request) -> None:
        context, only = request.context, request.only
        self._db = context.database.connection
        dataset = next(one.name for one in context.datasets() if one.id == request.dataset_id)
        usual = only.scorer if only else metrics.usual_scorer(context, dataset)
        self._scorer = catalog.scorer(context, request.scorer or usual)
        self._versions = cache(lambda key: {one.id: one for one in catalog.history(context, key)})

    def label(self, placed: PlacedLabel) -> dict[str, Any]:
        row = placed._asdict() | vars(placed.label) | {"label": placed.label.verdict, "verdict": None}
        versions = self._versions(placed.question)
        version = versions[placed.version_id]
        row |= version.wording.subject(version.key) | {"definition": version.wording.text}
        if not version.is_current:
            same = (
                one.hash
                for one in versions.values()
                if one.is_current and one.meaning_id == version.meaning_id
            )
            row |= {"wording": json.loads(version.wording.stored()), "same_meaning_as": next(same, None)}
        return row | self.answer(placed.revision_id, version)

    def answer(self, revision_id: int, version: Version) -> dict[str, Any]:
        row = results.export_one(self._db, revision_id, version, self._scorer.id)
        return row and row | {"scorer": self._scorer.profile.name}
