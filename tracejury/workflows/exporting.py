"""Gives a dataset's traces, results and labels back as rows."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import IO, Any, NamedTuple

from tracejury.domain.grading import SAFETY_METRICS
from tracejury.domain.hashing import content_hash
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import QuestionKey
from tracejury.formats.json_records import parse_json
from tracejury.formats.traces import write_trace
from tracejury.formats.writers import WRITERS
from tracejury.store import labels, results, traces
from tracejury.workflows import catalog
from tracejury.workflows.context import Context, unknown

Rows = Iterator[dict[str, Any]]

FORMATS = tuple(WRITERS)

_SUBJECT = ("trace_id", "revision", "behavior", "rubric", "dimension", "version")
_ANSWER = ("p_present", "p_absent", "p_not_observable", "score", "confidence")
_RESULT_COLUMNS = (
    *_SUBJECT, "scorer", "model", "fingerprint", "status", "verdict", *_ANSWER, "band", "passed",
    *SAFETY_METRICS, "call",
    *results.LEARNED_COLUMNS, "error", "findings", "evidence", "definition", "time",
)  # fmt: skip
_LABEL_COLUMNS = (
    "id", "time", *_SUBJECT, "reviewer", "label", "note", "kind", "marked_message", "draw", "blind",
    "extra", "undoes", "definition", "scorer", *_ANSWER, "opening",
)  # fmt: skip


class Export(NamedTuple):
    columns: Sequence[str]
    rows: Rows


def table(
    context: Context, what: str, dataset: str, *, history: bool = False, scorer: str | None = None
) -> Export:
    """What stands now. `history` adds earlier revisions, stale results, raw responses and undone labels."""
    tables: dict[str, tuple[Sequence[str], Callable[[Context, int, bool, str | None], Rows]]] = {
        "traces": (("trace_id", "id", "revision", "messages", "metadata"), _traces),
        "results": ((*_RESULT_COLUMNS, *["response"] * history), _results),
        "labels": (_LABEL_COLUMNS, _labels),
    }
    if what not in tables:
        raise unknown("table", what, tables, "")
    if scorer:
        catalog.scorer(context, scorer)
    columns, rows = tables[what]
    return Export(columns, rows(context, context.dataset(dataset).id, history, scorer))


def write(context: Context, export: Export, file: IO[bytes], file_format: str) -> int:
    """Returns the number of rows."""
    if file_format not in WRITERS:
        raise unknown("format", file_format, WRITERS, "")
    with context.database.snapshot():
        return WRITERS[file_format](file, *export)


def _traces(context: Context, dataset_id: int, history: bool, scorer: str | None) -> Rows:
    yield from map(write_trace, traces.load_all(context.database.connection, dataset_id, history=history))


def _results(context: Context, dataset_id: int, history: bool, scorer: str | None) -> Rows:
    db = context.database.connection
    scorer_ids = [
        catalog.scorer(context, name).id for name in ([scorer] if scorer else catalog.profiles(context))
    ]
    for row in results.export_rows(db, dataset_id, None if history else scorer_ids):
        if scorer in (None, row["scorer"]):
            fields = dict(row) | QuestionKey(row["name"], row["rubric"]).columns()
            fields["findings"] = " ".join(json.loads(row["findings"])) if row["findings"] != "[]" else None
            fields["evidence"] = json.loads(row["evidence"]) if row["evidence"] != "[]" else None
            yield fields | {"response": _as_sent(row["response"]) if history else None}

    current = catalog.load(context)
    versions = {
        rubric: content_hash(*(saved.version.hash for saved in current.dimensions(rubric)))
        for rubric in current.rubrics
    }
    for row in results.export_grades(db, dataset_id, scorer_ids):
        grade = results.grade_of(row)
        yield (
            dict(row)
            | vars(grade)
            | dict(grade.metrics)
            | {"status": "ok", "verdict": grade.verdict, "version": versions[row["rubric"]]}
        )


def _as_sent(response: str) -> Any:
    """A service's reply is kept even when it is not JSON."""
    try:
        return parse_json(response)
    except ValueError:
        return response


def _labels(context: Context, dataset_id: int, history: bool, scorer: str | None) -> Rows:
    """Each label comes with the scorer's answer to the same wording, if it gave one."""
    db, named = context.database.connection, catalog.scorer(context, scorer or DEFAULT_SCORER)

    @cache
    def definitions(key: QuestionKey) -> dict[int, str]:
        return {version.id: version.wording.text for version in catalog.history(context, key)}

    for placed in labels.of_dataset(db, dataset_id, history=history):
        row = placed._asdict() | vars(placed.label) | placed.question.columns()
        row |= {"label": placed.label.verdict, "definition": definitions(placed.question)[placed.version_id]}
        if answer := results.answer_row(db, results.Pair(placed.revision_id, placed.version_id), named.id):
            row |= {column: answer[column] for column in _ANSWER} | {"scorer": named.profile.name}
        yield row
