"""Removes a dataset: first from sight, then its rows, then what is left of them in the file.

A table's rows belong to a dataset through a column's name, so a new table needs no word here.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tracejury.store import notes, picks, search
from tracejury.store.database import Connection
from tracejury.store.traces import indexed

_IN = "IN (SELECT value FROM json_each(?))"
_DELETED_RUNS = "SELECT runs.id FROM runs JOIN datasets d ON d.id = dataset_id WHERE deletion NOT NULL"
# A call outside a run does not say which trace it was about.
_MAY_BE_ABOUT_DELETED = f"(run_id IS NULL OR run_id IN ({_DELETED_RUNS}))"
_BATCH_TRACES, _BATCH_CHARACTERS = 1000, 2_000_000
_MERGE_PAGES = 1000


class Contents(NamedTuple):
    traces: int
    results: int
    labels: int
    notes: int
    audits: int
    unfinished_runs: int
    picks: int


class Unfinished(NamedTuple):
    dataset_id: int
    stage: str
    created_at: str


def contents(db: Connection, dataset_id: int) -> Contents:
    """Labels are those that stand, those beside drafts among them."""
    revisions = "SELECT r.id FROM traces t JOIN revisions r ON r.trace_id = t.id WHERE t.dataset_id = :id"
    row = db.execute(
        f"""SELECT (SELECT count(*) FROM traces WHERE dataset_id = :id),
               (SELECT count(*) FROM results WHERE revision_id IN ({revisions})
                AND +scorer_id NOT IN (SELECT id FROM scorer_versions WHERE is_history) AND +version_id IN (
                    SELECT v.id FROM question_versions v JOIN questions q ON q.id = question_id
                    WHERE is_published)),
               (SELECT count(*) FROM labels JOIN standing_labels USING (item_id, sequence)
                WHERE dataset_id = :id),
               (SELECT count(*) FROM standing_notes WHERE dataset_id = :id),
               (SELECT count(*) FROM audits WHERE dataset_id = :id),
               (SELECT count(*) FROM runs WHERE dataset_id = :id AND state NOT IN ('done', 'cancelled'))""",
        {"id": dataset_id},
    ).fetchone()
    return Contents._make((*row, picks.count(db, dataset_id)))


def begin(db: Connection, dataset_id: int, name: str) -> None:
    """From here on nothing finds the dataset, and its name is free. No name can start with a space."""
    db.execute("UPDATE datasets SET name = ' deleted ' || id, deletion = 'begun' WHERE id = ?", (dataset_id,))
    keep_ids_unused(db)
    db.execute(
        """UPDATE runs SET state = iif(state = 'done', state, 'cancelled'),
               message = 'Its dataset was deleted.', filter = '' WHERE dataset_id = ?""",
        (dataset_id,),
    )
    db.execute("DELETE FROM watches WHERE dataset_id = ?", (dataset_id,))
    db.execute(
        """UPDATE scoring_api SET settings = json_remove(settings, '$.dataset')
           WHERE json_extract(settings, '$.dataset') = ?""",
        (name,),
    )
    for table in _tables_with(db, "dataset"):
        db.execute(f"DELETE FROM {table} WHERE dataset = ?", (name,))
    # An empty response is one that is not to be kept when it comes.
    db.execute(f"UPDATE calls SET response = '' WHERE state = 'sent' AND {_MAY_BE_ABOUT_DELETED}")


def keep_ids_unused(db: Connection) -> None:
    """Caches and open tabs may still hold those of traces that are about to go."""
    db.execute(
        """UPDATE workspace SET last_trace_id = max(last_trace_id, (SELECT coalesce(max(id), 0) FROM traces)),
               last_revision_id = max(last_revision_id, (SELECT coalesce(max(id), 0) FROM revisions))"""
    )


def deleted_ids(db: Connection) -> list[int]:
    return [row[0] for row in db.execute("SELECT id FROM datasets WHERE deletion NOT NULL")]


def unfinished(db: Connection) -> list[Unfinished]:
    sql = "SELECT id, deletion, created_at FROM datasets WHERE deletion != 'done'"
    return [Unfinished(*row) for row in db.execute(sql)]


def set_stage(db: Connection, dataset_id: int, stage: str) -> None:
    db.execute("UPDATE datasets SET deletion = ? WHERE id = ?", (stage, dataset_id))


def remove_traces(db: Connection, dataset_id: int) -> int:
    """Some more of them, each with all that refers to it. Returns how many. Foreign keys must be off."""
    trace_ids = _unindex(db, dataset_id)
    rows = db.execute(f"SELECT id FROM revisions WHERE trace_id {_IN}", (json.dumps(trace_ids),))
    remove(db, dataset_id, trace_ids, [row[0] for row in rows])
    return len(trace_ids)


def remove(db: Connection, dataset_id: int, trace_ids: Sequence[int], revision_ids: Sequence[int]) -> None:
    """Given that they are out of the search index."""
    traces, revisions = json.dumps(trace_ids), json.dumps([*revision_ids])
    owners = {
        "result_id": (f"IN (SELECT id FROM results WHERE revision_id {_IN})", revisions),
        "item_id": (f"IN (SELECT id FROM items WHERE revision_id {_IN})", revisions),
        "revision_id": (_IN, revisions),
        "trace_id": (_IN, traces),
    }
    done = {"revisions", "traces"}  # They go last, because triggers look at them.
    for column, (condition, ids) in owners.items():
        for table in sorted(_tables_with(db, column) - done):
            db.execute(f"DELETE FROM {table} WHERE {column} {condition}", (ids,))
            done.add(table)
    db.execute(f"DELETE FROM revisions WHERE id {_IN}", (revisions,))
    db.execute(f"DELETE FROM traces WHERE id {_IN}", (traces,))
    db.execute("UPDATE datasets SET trace_count = trace_count - ? WHERE id = ?", (len(trace_ids), dataset_id))


def remove_the_rest(db: Connection, dataset_id: int) -> None:
    """Once its traces are gone."""
    for table in _tables_with(db, "audit_id"):
        sql = f"DELETE FROM {table} WHERE audit_id IN (SELECT id FROM audits WHERE dataset_id = ?)"
        db.execute(sql, (dataset_id,))
    # Those that name a revision are empty by now, and looking would read the other datasets' rows.
    for table in _tables_with(db, "dataset_id") - _tables_with(db, "revision_id") - {"runs"}:
        db.execute(f"DELETE FROM {table} WHERE dataset_id = ?", (dataset_id,))


def calls_to_blank(db: Connection) -> list[int]:
    """A service's reply may quote the trace. One that a remaining result points to stays."""
    rows = db.execute(
        f"""SELECT id FROM calls WHERE response != '' AND {_MAY_BE_ABOUT_DELETED}
                AND id NOT IN (SELECT call_id FROM result_details WHERE call_id NOT NULL)"""
    )
    return [row[0] for row in rows]


def blank_calls(db: Connection, call_ids: Sequence[int]) -> None:
    """Their costs stay."""
    ids = (json.dumps(call_ids),)
    db.execute(f"UPDATE calls SET response = '' WHERE id {_IN}", ids)
    db.execute(f"DELETE FROM call_pairs WHERE failure NOT NULL AND call_id {_IN}", ids)


def merge_index(db: Connection, *, is_first: bool) -> bool:
    """The index keeps a deleted trace's words until all of its parts are merged. False once they are."""
    pages, is_merging = -_MERGE_PAGES if is_first else _MERGE_PAGES, False
    for index in (*search.INDEXES, notes.INDEX):
        before = db.total_changes
        db.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', ?)", (pages,))
        is_merging |= db.total_changes - before > 1
    return is_merging


def _unindex(db: Connection, dataset_id: int) -> list[int]:
    """Takes a batch of traces out of the search index, and returns their ids."""
    trace_ids: list[int] = []
    entries, characters = [], 0
    for entry in indexed(db, dataset_id):
        if trace_ids[-1:] != [entry.trace_id]:
            if len(trace_ids) >= _BATCH_TRACES or characters >= _BATCH_CHARACTERS:
                break
            trace_ids.append(entry.trace_id)
        entries.append(entry)
        characters += entry.trace.size
    search.update(db, remove=entries)
    return trace_ids


def _tables_with(db: Connection, column: str) -> set[str]:
    sql = """SELECT m.name FROM sqlite_master m JOIN pragma_table_info(m.name) c
             WHERE m.type = 'table' AND m.rootpage AND c.name = ?"""
    return {row[0] for row in db.execute(sql, (column,))}
