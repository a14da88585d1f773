"""The workspace's format, and the migrations that lead to it."""

import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path

# Append-only: a released file is never edited. Their count is the format.
_MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
FORMAT = len(_MIGRATIONS)


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def is_foreign(db: sqlite3.Connection) -> bool:
    """Another program's database. An empty one is not, nor one whose making was cut short."""
    names = {row[0] for row in db.execute("SELECT tbl_name FROM sqlite_master")}
    return not {"_sqlite_migrations", "revision_bodies"} <= names and bool(names - {"_sqlite_migrations"})


def migrate(db: sqlite3.Connection, before: Callable[[int], None] = lambda old: None) -> None:
    """All steps or none. `before` is given the old format, once nobody else can write."""
    import sqlite_utils  # It imports pandas, which would slow every command.

    def apply(script: Path, database: sqlite_utils.Database) -> None:
        database.executescript(script.read_text(encoding="utf-8"))

    migrations = sqlite_utils.Migrations("tracejury")
    for script in _MIGRATIONS:
        migrations(name=script.stem)(partial(apply, script))  # type: ignore[type-var]
    database = sqlite_utils.Database(db, execute_plugins=False)
    db.execute("BEGIN IMMEDIATE")
    with db:
        if (old := format_of(db)) < FORMAT:
            before(old)
            migrations.apply(database)
            db.execute(f"PRAGMA user_version = {FORMAT}")
