"""Behaviors, rubrics and scorer profiles, and the versions that results and labels point to."""

import json
from typing import NamedTuple, TypeVar

from tracejury.domain.definitions import Behavior, Rubric
from tracejury.domain.profiles import ScorerProfile
from tracejury.domain.questions import Question, QuestionKey, Wording
from tracejury.store.database import Connection, Row, scalar, timestamp

Definition = TypeVar("Definition", Behavior, Rubric, ScorerProfile)
_KINDS = {Behavior: "behavior", Rubric: "rubric", ScorerProfile: "scorer"}


class Version(NamedTuple):
    id: int
    meaning_id: int
    key: QuestionKey
    hash: str
    wording: Wording
    author: str
    created_at: str
    is_current: bool


def load(db: Connection, kind: type[Definition]) -> dict[str, Definition]:
    rows = db.execute("SELECT name, body FROM definitions WHERE kind = ? ORDER BY id", (_KINDS[kind],))
    return {name: kind.model_validate_json(body) for name, body in rows}


def built_in_names(db: Connection) -> set[str]:
    """The rubrics that ship with the product and that nobody has edited."""
    return {name for (name,) in db.execute("SELECT name FROM definitions WHERE built_in")}


def save(db: Connection, name: str, definition: Behavior | Rubric | ScorerProfile, *, built_in: bool) -> str:
    """Return "created", "updated" or "unchanged"."""
    kind, body = _KINDS[type(definition)], definition.model_dump_json(exclude_defaults=True)
    before = scalar(db, "SELECT body FROM definitions WHERE kind = ? AND name = ?", (kind, name))
    db.execute(
        """INSERT INTO definitions (kind, name, body, built_in) VALUES (?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET body = excluded.body, built_in = excluded.built_in""",
        (kind, name, body, built_in),
    )
    if before is None:
        return "created"
    return "unchanged" if json.loads(before) == json.loads(body) else "updated"


def make_current(db: Connection, question: Question, author: str, *, meaning_changed: bool) -> None:
    """Add the wording as a version, or go back to the version that already has it."""
    key, wording = question.key, question.wording
    db.execute("INSERT OR IGNORE INTO questions (name, rubric) VALUES (?, ?)", key)
    question_id = scalar(db, "SELECT id FROM questions WHERE name = ? AND rubric = ?", key)
    history = versions(db, key)
    version_id = next((version.id for version in history if version.hash == wording.version), None)
    if version_id is None:
        version_id = meaning_id = scalar(db, "SELECT coalesce(max(id), 0) + 1 FROM question_versions")
        current = next((version for version in history if version.is_current), None)
        # Labels cannot carry over to another scale, whatever the author says.
        if current and not meaning_changed and current.wording.scale == wording.scale:
            meaning_id = current.meaning_id
        db.execute(
            "INSERT INTO question_versions VALUES (?, ?, ?, ?, ?, ?, ?)",
            (version_id, question_id, meaning_id, wording.version, wording.stored(), author, timestamp()),
        )
    db.execute("UPDATE questions SET version_id = ? WHERE id = ?", (version_id, question_id))


def retire_removed_dimensions(db: Connection, rubric: Rubric) -> None:
    db.execute(
        """UPDATE questions SET version_id = NULL
           WHERE rubric = ? AND name NOT IN (SELECT value FROM json_each(?))""",
        (rubric.id, json.dumps([dimension.id for dimension in rubric.dimensions])),
    )


_VERSIONS = """SELECT v.*, q.name, q.rubric, v.id IS q.version_id AS is_current
               FROM question_versions v JOIN questions q ON q.id = v.question_id"""


def _version(row: Row) -> Version:
    return Version(
        row["id"],
        row["meaning_id"],
        QuestionKey(row["name"], row["rubric"]),
        row["hash"],
        Wording.model_validate_json(row["wording"]),
        row["author"],
        row["created_at"],
        bool(row["is_current"]),
    )


def versions(db: Connection, key: QuestionKey) -> list[Version]:
    """Oldest first."""
    return list(
        map(_version, db.execute(f"{_VERSIONS} WHERE q.name = ? AND q.rubric = ? ORDER BY v.id", key))
    )


def current_versions(db: Connection) -> dict[QuestionKey, Version]:
    found = map(_version, db.execute(f"{_VERSIONS} WHERE v.id = q.version_id"))
    return {version.key: version for version in found}


def find_scorer(db: Connection, name: str, fingerprint: str) -> int:
    """The scorer version's id, or 0, which matches no result, if it has never been run."""
    sql = "SELECT id FROM scorer_versions WHERE name = ? AND fingerprint = ?"
    return int(scalar(db, sql, (name, fingerprint)) or 0)


def ensure_scorer(db: Connection, profile: ScorerProfile, fingerprint: str) -> int:
    db.execute(
        "INSERT OR IGNORE INTO scorer_versions (name, fingerprint, profile) VALUES (?, ?, ?)",
        (profile.name, fingerprint, profile.model_dump_json()),
    )
    return find_scorer(db, profile.name, fingerprint)
