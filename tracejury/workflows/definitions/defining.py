"""Saves behaviors, rubrics and scorers, and reads and writes files of them."""

from collections.abc import Sequence
from functools import cache
from typing import IO, Any, NamedTuple

from tracejury.assets import DATA_FOLDER
from tracejury.domain.definitions import Behavior, Definition, Definitions, Ref, Rubric
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.hashing import content_hash
from tracejury.formats.azure_rubrics import write_azure
from tracejury.scorers import pin
from tracejury.store import definitions, drafts, results, saves
from tracejury.workflows import catalog
from tracejury.workflows.context import Context
from tracejury.workflows.definitions import renaming
from tracejury.workflows.scoring import recording
from tracejury.workflows.workbench import draft_labels

_BUILT_INS = "rubrics.yaml"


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


def as_yaml(chosen: Sequence[Definition]) -> str:
    from tracejury.formats.definitions import write_definitions

    return write_definitions(chosen)


@cache
def built_ins() -> Definitions:
    with (DATA_FOLDER / _BUILT_INS).open("rb") as file:
        return read_definitions(file)


@cache
def starter_behaviors() -> tuple[Behavior, ...]:
    with (DATA_FOLDER / "starter_behaviors.yaml").open("rb") as file:
        return read_definitions(file).behaviors


def install_built_ins(context: Context) -> None:
    """Those that nobody has edited follow the product. They mean the same, so labels carry over."""
    digest = content_hash((DATA_FOLDER / _BUILT_INS).read_text(encoding="utf-8"))
    if definitions.installed_hash(context.database.connection, _BUILT_INS) == digest:
        return
    with context.database.write() as db:
        if not (saved := definitions.load(db, Rubric)):
            _save(context, built_ins(), built_in=True)
        for rubric in built_ins().rubrics:
            if (old := saved.get(rubric.id)) and rubric.id in definitions.built_in_names(db):
                parts = [one.edited(meaning_changed=False) for one in rubric.dimensions]
                new = rubric.edited(dimensions=parts, archived=old.archived)
                if new.model_dump() != old.model_dump():
                    _save(context, Definitions.of(new), built_in=True)
        definitions.note_installed(db, _BUILT_INS, digest)


def define(context: Context, written: Definitions) -> list[Change]:
    """Save all of the definitions or none. Each replaces the one with its id; old versions stay."""
    context.user.require_admin("change definitions")
    return _save(context, written, built_in=False)


def export(context: Context, ids: Sequence[str] = ()) -> list[Definition]:
    """Those named, or all that users have defined. Notes what the user's file will hold."""
    with context.database.write() as db:
        current = catalog.load(context)
        chosen = [current.definition(one) for one in dict.fromkeys(ids)] or [
            one for ref, one in current.definitions.items() if not current.is_built_in(ref)
        ]
        if not chosen:
            raise TraceJuryError("There is nothing to export. Define a behavior or a rubric first.")
        for definition in chosen:
            saves.note_export(db, definition.ref, context.user.name)
    return chosen


def load_file(context: Context, written: Definitions, *, overwrite: bool = False) -> list[Change]:
    """Define, unless that would undo what someone else has saved since the user last exported."""
    author = context.user.name
    with context.database.write() as db:
        exported = []
        for definition in written.asked:
            former = Ref(definition.ref.kind, definition.renamed_from)
            for ref in (definition.ref, former):
                if since := saves.exported_id(db, ref, author):
                    exported.append(definition.ref)
                    if not overwrite:
                        _refuse_undoing(definition, saves.of(db, ref, since=since + 1), author)
        changes = define(context, written)
        for ref in exported:
            saves.note_export(db, ref, author)
        for ref in (one.ref for one in written.asked):
            # A draft that came from a file was an earlier state of this one.
            if (draft := drafts.by_author(db, ref).get(author)) and not draft.from_form:
                drafts.put(db, ref, author, None, 0, [])
    return changes


def _refuse_undoing(definition: Definition, later: list[saves.Save], author: str) -> None:
    others = sorted({save.author for save in later} - {author})
    if others and later[-1].definition.model_dump() != definition.model_dump():
        raise TraceJuryError(
            f"{' and '.join(others)} changed “{definition.id}” after you exported it, and this file would "
            "undo that. Nothing was saved. Export again and join the two, or overwrite it with --overwrite."
        )


def _save(context: Context, written: Definitions, *, built_in: bool) -> list[Change]:
    profiles = [pin(profile) for profile in written.scorers]
    author = context.user.name
    with context.database.write() as db:
        renamed = {one.ref for one in written.asked if renaming.follow(context, one)}
        before = catalog.load(context)
        changes = [_save_one(context, before, one, built_in=built_in) for one in written.asked]
        changes = [one._replace(change="updated") if one[:2] in renamed else one for one in changes]
        for profile in profiles:
            change = definitions.save(db, profile.name, profile, author, built_in=built_in)
            changes.append(Change("scorer", profile.name, change, []))
        for definition in written.asked:
            draft_labels.follow_save(context, definition)
        recording.follow_edits(context, before, catalog.load(context))
    return changes


def _save_one(context: Context, before: catalog.Catalog, definition: Definition, *, built_in: bool) -> Change:
    db, author, old = context.database.connection, context.user.name, before.definitions.get(definition.ref)
    if isinstance(definition, Rubric):
        _check_catch_all(old if isinstance(old, Rubric) else None, definition)
        if definition.archived:
            results.clear_grades(db, definition.id)
    if old and old.archived:  # It comes back first, so that its labels can carry over to a new wording.
        for question in old.questions():
            definitions.make_current(db, question, author, meaning_changed=True)
    if old and old.archived != definition.archived and before.is_built_in(old.ref):
        built_in = old.edited(archived=definition.archived).model_dump() == definition.model_dump()
    change = definitions.save(db, definition.id, definition, author, built_in=built_in)
    for part, question in zip(definition.parts, definition.questions(), strict=True):
        definitions.make_current(db, question, author, meaning_changed=part.meaning_changed)
    definitions.retire_unasked(db, definition)
    reworded = [
        str(question.key)
        for question in definition.questions()
        if question.key in before.versions and before.versions[question.key].hash != question.wording.version
    ]
    return Change(*definition.ref, change, reworded)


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
