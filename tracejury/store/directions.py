"""Which way is good for a numeric field, where someone has said. It holds in every dataset."""

from tracejury.store.database import Connection


def of_fields(db: Connection) -> dict[str, str]:
    """By the field's name, case-folded."""
    return dict(db.execute("SELECT name, good FROM field_directions").fetchall())


def put(db: Connection, field: str, good: str) -> None:
    db.execute("INSERT OR REPLACE INTO field_directions VALUES (?, ?)", (field.casefold(), good))
