"""Searches, filters and pages a dataset's traces without loading their bodies."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from tracejury.store.database import Connection, scalar
from tracejury.store.search import match_query

_PASSED = {"passed": "= 1", "not_passed": "= 0", "undecided": "IS NULL"}
# Answered by this scorer, but only in another wording or with another model.
_STALE = """SELECT revision_id FROM results WHERE dataset_id = :dataset_id AND is_current = 1
        AND status = 'ok' AND scorer_id IN (SELECT id FROM scorer_versions WHERE name = :scorer)
        AND version_id IN (SELECT id FROM question_versions
            WHERE question_id = (SELECT question_id FROM question_versions WHERE id = :version_id))
        AND (scorer_id, version_id) != (:scorer_id, :version_id)
        AND NOT EXISTS (SELECT 1 FROM results x WHERE x.revision_id = results.revision_id
            AND x.version_id = :version_id AND x.scorer_id = :scorer_id)"""


@dataclass(frozen=True)
class Selection:
    """`show` is a verdict of the question or rubric, a band, or failed, unscored, stale or labelled.

    With `ranked`, only those revisions are listed, in that order. Those `without` never are.
    """

    dataset_id: int
    scorer_id: int
    search: str = ""
    version_id: int = 0
    meaning_id: int = 0
    rubric: str = ""
    show: str = ""
    scorer: str = ""
    ranked: tuple[int, ...] | None = None
    without: tuple[int, ...] = ()


class TraceRow(NamedTuple):
    id: str
    revision_id: int
    opening: str
    message_count: int


def count(db: Connection, selection: Selection) -> int:
    return int(scalar(db, f"SELECT count(*) FROM traces t WHERE {_where(selection)}", _parameters(selection)))


def page(db: Connection, selection: Selection, *, offset: int, limit: int) -> list[TraceRow]:
    order, source = "t.id", "traces t"
    if selection.ranked is not None:
        order, source = "j.key", "json_each(:ranked) j CROSS JOIN traces t ON t.revision_id = j.value"
    rows = db.execute(
        f"""SELECT t.name, r.id, r.opening, r.message_count
            FROM (SELECT t.id, {order} AS place FROM {source} WHERE {_where(selection)}
                  ORDER BY place LIMIT :limit OFFSET :offset) listed
            JOIN traces t USING (id) JOIN revisions r ON r.id = t.revision_id ORDER BY place""",
        _parameters(selection) | {"limit": limit, "offset": offset},
    )
    return [TraceRow(*row) for row in rows]


def revision_ids(db: Connection, selection: Selection) -> list[int]:
    sql = f"SELECT revision_id FROM traces t WHERE {_where(selection)} ORDER BY id"
    return [row[0] for row in db.execute(sql, _parameters(selection))]


def last_shuffle(db: Connection, selection: Selection) -> int | None:
    """How far into the dataset's random order the selection reaches."""
    sql = f"SELECT max(shuffle) FROM traces t WHERE {_where(selection)}"
    place: int | None = scalar(db, sql, _parameters(selection))
    return place


def _parameters(selection: Selection) -> dict[str, Any]:
    return vars(selection) | {
        "match": match_query(selection.search),
        "ranked": json.dumps(selection.ranked),
        "without": json.dumps(selection.without),
    }


def _where(selection: Selection) -> str:
    conditions = ["t.dataset_id = :dataset_id"]
    if selection.search.strip():
        conditions.append("t.revision_id IN (SELECT rowid FROM revision_search(:match))")
    if selection.ranked is not None:
        conditions.append("t.revision_id IN (SELECT value FROM json_each(:ranked))")
    if selection.without:
        conditions.append("t.revision_id NOT IN (SELECT value FROM json_each(:without))")
    if selection.show and (selection.rubric or selection.version_id):
        negation = "NOT" if selection.show == "unscored" else ""
        conditions.append(f"t.revision_id {negation} IN ({_shown_revisions(selection)})")
    return " AND ".join(conditions)


def _shown_revisions(selection: Selection) -> str:
    show = selection.show
    if selection.rubric:
        graded = "SELECT revision_id FROM grades WHERE rubric = :rubric AND scorer_id = :scorer_id"
        if show == "unscored":
            return graded
        return f"{graded} AND passed {_PASSED[show]}" if show in _PASSED else f"{graded} AND band = :show"
    if show == "stale":
        return _STALE
    if show == "labelled":
        return """SELECT revision_id FROM items WHERE dataset_id = :dataset_id AND meaning_id = :meaning_id
                  AND id IN (SELECT item_id FROM standing_labels)"""
    scored = """SELECT revision_id FROM results WHERE dataset_id = :dataset_id AND scorer_id = :scorer_id
                AND version_id = :version_id AND is_current = 1"""
    if show == "unscored":
        return scored
    return (
        f"{scored} AND status = 'failed'"
        if show == "failed"
        else f"{scored} AND status = 'ok' AND coalesce(learned_verdict, verdict, 'unknown') = :show"
    )
