"""Creates and edits behaviors, rubrics and scorers."""

from functools import cache
from typing import IO, NamedTuple

from tracejury.assets import DATA_FOLDER
from tracejury.domain.definitions import Behavior, Definitions, Rubric
from tracejury.domain.questions import Question
from tracejury.scorers import pin
from tracejury.store import definitions
from tracejury.store.database import Connection
from tracejury.workflows import catalog, recording
from tracejury.workflows.context import Context


class Change(NamedTuple):
    """`change` is created, updated or unchanged. `reworded` questions have a new current version."""

    kind: str
    id: str
    change: str
    reworded: list[str]

    def __str__(self) -> str:
        rescore = f" New wording, to be scored again: {', '.join(self.reworded)}." if self.reworded else ""
        return f"{self.kind.capitalize()} {self.id}: {self.change}.{rescore}"


def read_definitions(file: IO[bytes]) -> Definitions:
    from tracejury.formats.definitions import read_definitions  # YAML is slow to import.

    return read_definitions(file)


@cache
def starter_behaviors() -> tuple[Behavior, ...]:
    with (DATA_FOLDER / "starter_behaviors.yaml").open("rb") as file:
        return read_definitions(file).behaviors


def install_built_ins(context: Context) -> None:
    if not definitions.load(context.database.connection, Rubric):
        with (DATA_FOLDER / "rubrics.yaml").open("rb") as file:
            _save(context, read_definitions(file), built_in=True)


def define(context: Context, written: Definitions) -> list[Change]:
    """Save all of the definitions or none. Each replaces the one with its id; old versions stay."""
    context.user.require_admin("change definitions")
    return _save(context, written, built_in=False)


def _save(context: Context, written: Definitions, *, built_in: bool) -> list[Change]:
    profiles = [pin(profile) for profile in written.scorers]
    changes = []
    with context.database.write() as db:
        before = catalog.load(context)
        for behavior in written.behaviors:
            change = definitions.save(db, behavior.id, behavior, built_in=built_in)
            reworded = _version(context, db, before, [(behavior.question(), behavior.meaning_changed)])
            changes.append(Change("behavior", behavior.id, change, reworded))
        for rubric in written.rubrics:
            change = definitions.save(db, rubric.id, rubric, built_in=built_in)
            edits = [(one.question(rubric), one.meaning_changed) for one in rubric.dimensions]
            changes.append(Change("rubric", rubric.id, change, _version(context, db, before, edits)))
            definitions.retire_removed_dimensions(db, rubric)
        for profile in profiles:
            change = definitions.save(db, profile.name, profile, built_in=built_in)
            changes.append(Change("scorer", profile.name, change, []))
        recording.follow_edits(context, before, catalog.load(context))
    return changes


def _version(
    context: Context, db: Connection, before: catalog.Catalog, edits: list[tuple[Question, bool]]
) -> list[str]:
    for question, meaning_changed in edits:
        definitions.make_current(db, question, context.user.name, meaning_changed=meaning_changed)
    return [
        str(question.key)
        for question, _ in edits
        if question.key in before.versions and before.versions[question.key].hash != question.wording.version
    ]
