"""The settings of the scoring APIs, and what calls to them have used up."""

from tracejury.domain.api_settings import ApiSettings
from tracejury.store.database import Connection, scalar


def settings(db: Connection) -> ApiSettings:
    return ApiSettings.model_validate_json(scalar(db, "SELECT settings FROM scoring_api"))


def save(db: Connection, chosen: ApiSettings) -> None:
    db.execute("UPDATE scoring_api SET settings = ?", (chosen.model_dump_json(exclude_defaults=True),))


def spent(db: Connection, scorer: str) -> float:
    """Outside runs, since the budget was last renewed."""
    sql = """SELECT total(cost) FROM calls
             WHERE scorer = ? AND run_id IS NULL AND id > (SELECT budget_after FROM scoring_api)"""
    return float(scalar(db, sql, (scorer,)))


def renew_budget(db: Connection) -> None:
    db.execute("UPDATE scoring_api SET budget_after = (SELECT coalesce(max(id), 0) FROM calls)")


def definitions_by(db: Connection, author: str) -> int:
    sql = "SELECT count(DISTINCT definition_id) FROM definition_saves WHERE author = ?"
    return int(scalar(db, sql, (author,)))


def former_ids(db: Connection) -> set[str]:
    """Of renamed behaviors. Files may still use them, so a call must not take one."""
    return {name for (name,) in db.execute("SELECT name FROM former_ids WHERE rubric = ''")}


def first_save(db: Connection) -> str:
    """When the built-in rubric was installed."""
    return str(scalar(db, "SELECT created_at FROM definition_saves ORDER BY id LIMIT 1"))
