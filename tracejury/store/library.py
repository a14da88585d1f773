"""Checks that Python's SQLite can run our SQL. On Linux it is the system's, which may be years old."""

import sqlite3
from contextlib import closing
from functools import cache

from tracejury.domain.errors import StorageError

_OLDEST = (3, 35)  # The first with RETURNING.
_FEATURES = {"FTS5": "CREATE VIRTUAL TABLE words USING fts5(text)", "JSON": "SELECT json('1')"}
_REMEDY = "Install TraceJury with `uv tool install --managed-python`, whose Python brings its own SQLite."


@cache
def check() -> None:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise StorageError(
            f"TraceJury needs SQLite {_OLDEST[0]}.{_OLDEST[1]} or later, and this Python has "
            f"{sqlite3.sqlite_version}. {_REMEDY}"
        )
    with closing(sqlite3.connect(":memory:")) as db:
        for name, statement in _FEATURES.items():
            try:
                db.execute(statement)
            except sqlite3.OperationalError as error:
                raise StorageError(f"This Python's SQLite was built without {name}. {_REMEDY}") from error
