"""Moves a behavior, a rubric or a dimension to a new id, with its versions, results, labels and drafts."""

from tracejury.domain.definitions import BUILT_IN_RUBRIC, Definition, Ref, Rubric
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import QuestionKey
from tracejury.store import definitions, drafts
from tracejury.workflows import catalog
from tracejury.workflows.context import Context


def follow(context: Context, written: Definition) -> bool:
    """Carry out a definition's `renamed_from` fields. One that names nothing stored has been done already."""
    ref, former = written.ref, Ref(written.ref.kind, written.renamed_from)
    parts = written.dimensions if isinstance(written, Rubric) else ()
    if not any(one.renamed_from for one in (written, *parts)):
        return False
    db, stored = context.database.connection, catalog.load(context).definitions
    old = moved = stored.get(former) or stored.get(ref)
    if moved is None:
        return False
    if moved.id != ref.id:
        if former == Ref("rubric", BUILT_IN_RUBRIC):
            raise TraceJuryError(f"The id “{BUILT_IN_RUBRIC}” is fixed. Change the rubric's name instead.")
        _check_free(ref.id, is_taken=ref in stored)
        definitions.rename(db, ref.kind, former.id, ref.id)
        drafts.rename(db, former, ref.id)
        moved = moved.edited(id=ref.id)
    for dimension in parts:
        old_key, new_key = QuestionKey(dimension.renamed_from, ref.id), QuestionKey(dimension.id, ref.id)
        known = definitions.question_keys(db, ref.id)
        if old_key in known and old_key != new_key:
            _check_free(str(new_key), is_taken=new_key in known)
            definitions.rename_question(db, old_key, new_key)
            drafts.rename_dimension(db, ref.id, old_key.id, new_key.id)
            moved = moved.with_part(old_key.id, id=new_key.id)
    if moved is not old:
        definitions.save(db, ref.id, moved, context.user.name, built_in=False)
    return moved is not old


def _check_free(name: str, *, is_taken: bool) -> None:
    if is_taken:
        raise TraceJuryError(
            f"The id “{name}” is taken, perhaps by something archived or removed. Choose another, or if "
            "the renaming is done already, remove renamed_from."
        )
