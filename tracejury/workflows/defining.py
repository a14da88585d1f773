"""Creates and edits behaviors, rubrics and scorers."""

from functools import cache
from typing import IO, Any, NamedTuple

from tracejury.assets import DATA_FOLDER
from tracejury.domain.definitions import Behavior, Definitions, Rubric
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import Question
from tracejury.formats.azure_rubrics import write_azure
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


def read_definitions(file: IO[bytes], name: str = "rubric") -> Definitions:
    """`name` is for an Azure rubric that has none of its own."""
    from tracejury.formats.definitions import read_definitions  # YAML is slow to import.

    return read_definitions(file, name)


def parse_definitions(fields: Any) -> Definitions:
    from tracejury.formats.definitions import parse_definitions

    return parse_definitions(fields, "rubric")


def as_azure(rubric: Rubric) -> dict[str, Any]:
    return write_azure(rubric)


@cache
def built_ins() -> Definitions:
    with (DATA_FOLDER / "rubrics.yaml").open("rb") as file:
        return read_definitions(file)


@cache
def starter_behaviors() -> tuple[Behavior, ...]:
    with (DATA_FOLDER / "starter_behaviors.yaml").open("rb") as file:
        return read_definitions(file).behaviors


def install_built_ins(context: Context) -> None:
    if not definitions.load(context.database.connection, Rubric):
        _save(context, built_ins(), built_in=True)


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
            _check_catch_all(before.rubrics.get(rubric.id), rubric)
            change = definitions.save(db, rubric.id, rubric, built_in=built_in)
            edits = [(one.question(rubric), one.meaning_changed) for one in rubric.dimensions]
            changes.append(Change("rubric", rubric.id, change, _version(context, db, before, edits)))
            definitions.retire_removed_dimensions(db, rubric)
        for profile in profiles:
            change = definitions.save(db, profile.name, profile, built_in=built_in)
            changes.append(Change("scorer", profile.name, change, []))
        recording.follow_edits(context, before, catalog.load(context))
    return changes


def _check_catch_all(before: Rubric | None, after: Rubric) -> None:
    """It is locked against edits. Importing another Azure document is not an edit."""
    if (
        before
        and (locked := before.catch_all)
        and after.style == "azure"
        and after.azure in ({}, before.azure)
    ):
        kept = after.catch_all
        if not kept or (kept.id, kept.description, kept.weight) != (
            locked.id,
            locked.description,
            locked.weight,
        ):
            raise TraceJuryError(
                f"“{locked.id}” is locked in an Azure rubric. Keep its description and weight."
            )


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
