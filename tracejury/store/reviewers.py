"""The people who have held or labelled an item."""

from tracejury.store.database import Connection, scalar


def known_spelling(db: Connection, name: str) -> str:
    return str(scalar(db, "SELECT name FROM reviewers WHERE folded = ?", (name.casefold(),)) or name)


def remember(db: Connection, name: str) -> None:
    db.execute("INSERT OR IGNORE INTO reviewers VALUES (?, ?)", (name.casefold(), name))
