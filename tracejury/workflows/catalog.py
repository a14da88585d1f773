"""The behaviors, rubrics and scorers of a workspace as they stand."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from tracejury.domain.definitions import Behavior, Definition, Ref, Rubric, ref_of
from tracejury.domain.errors import ScorerUnavailableError, TraceJuryError
from tracejury.domain.profiles import DEFAULT_SCORER, ScorerProfile
from tracejury.domain.questions import Question, QuestionKey
from tracejury.scorers import Scorer, pin
from tracejury.store import definitions
from tracejury.store.definitions import Version
from tracejury.workflows.context import Context, unknown


class SavedQuestion(NamedTuple):
    question: Question
    version: Version


class NamedScorer(NamedTuple):
    """`id` is that of its current version, or 0 if that has never been run."""

    profile: ScorerProfile
    scorer: Scorer
    id: int


@dataclass(frozen=True)
class Catalog:
    """Only `definitions` has what is archived."""

    behaviors: dict[str, Behavior]
    rubrics: dict[str, Rubric]
    built_in: set[str]
    versions: dict[QuestionKey, Version]
    definitions: dict[Ref, Definition]

    def is_built_in(self, ref: Ref) -> bool:
        return ref.kind == "rubric" and ref.id in self.built_in

    def ids(self, kind: str) -> set[str]:
        """Those that are taken."""
        return {ref.id for ref in self.definitions if ref.kind == kind}

    def definition(self, name: str) -> Definition:
        """By its id. "ID/" is a rubric even if a behavior has that id too."""
        refs = [Ref("behavior", name), Ref("rubric", name.removesuffix("/"))]
        if found := next(filter(None, map(self.definitions.get, refs)), None):
            return found
        raise unknown("behavior or rubric", name, (ref.id for ref in self.definitions), "Define it first.")

    @cached_property
    def questions(self) -> dict[QuestionKey, SavedQuestion]:
        """Behaviors, then dimensions. The stored wording is the truth: it is what results answer."""
        written = [behavior.question() for behavior in self.behaviors.values()]
        written += [question for rubric in self.rubrics.values() for question in rubric.questions()]
        return {
            one.key: SavedQuestion(
                replace(one, wording=self.versions[one.key].wording), self.versions[one.key]
            )
            for one in written
        }

    @cached_property
    def by_meaning(self) -> dict[int, SavedQuestion]:
        return {saved.version.meaning_id: saved for saved in self.questions.values()}

    @cached_property
    def by_version(self) -> dict[int, SavedQuestion]:
        return {saved.version.id: saved for saved in self.questions.values()}

    def question(self, key: QuestionKey) -> SavedQuestion:
        if key not in self.questions:
            self._refuse_archived(ref_of(key))
            kind = "dimension" if key.rubric else "behavior"
            alike = (str(other) for other in self.questions if bool(other.rubric) == bool(key.rubric))
            raise unknown(kind, str(key), alike, "Define it first.")
        return self.questions[key]

    def rubric(self, rubric_id: str) -> Rubric:
        if rubric_id not in self.rubrics:
            self._refuse_archived(Ref("rubric", rubric_id))
            raise unknown("rubric", rubric_id, self.rubrics, "Define it first.")
        return self.rubrics[rubric_id]

    def dimensions(self, rubric_id: str) -> list[SavedQuestion]:
        return [self.questions[QuestionKey(one.id, rubric_id)] for one in self.rubric(rubric_id).dimensions]

    def select(self, behaviors: Iterable[str], rubrics: Iterable[str]) -> list[SavedQuestion]:
        chosen = [self.question(QuestionKey(behavior)) for behavior in dict.fromkeys(behaviors)]
        return chosen + [saved for rubric in dict.fromkeys(rubrics) for saved in self.dimensions(rubric)]

    def titles(self) -> dict[str, str]:
        """What to call each question in a list of all of them, by its key as text."""
        return {
            str(key): f"{self.rubrics[key.rubric].title}: {saved.question.name}"
            if key.rubric
            else saved.question.name
            for key, saved in self.questions.items()
        }

    def usual_choice(self) -> tuple[Sequence[str], Sequence[str]]:
        """The behaviors and rubrics to score when none is named: all that users have defined."""
        return list(self.behaviors), [rubric for rubric in self.rubrics if rubric not in self.built_in]

    def _refuse_archived(self, ref: Ref) -> None:
        if ref in self.definitions and self.definitions[ref].archived:
            raise TraceJuryError(
                f"The {ref.kind} “{ref.id}” is archived. Bring it back on its page, or with "
                "`tracejury definitions unarchive`."
            )


def load(context: Context) -> Catalog:
    with context.database.snapshot() as db:
        behaviors, rubrics = definitions.load(db, Behavior), definitions.load(db, Rubric)
        everything: list[Definition] = [*behaviors.values(), *rubrics.values()]
        return Catalog(
            {name: one for name, one in behaviors.items() if not one.archived},
            {name: one for name, one in rubrics.items() if not one.archived},
            definitions.built_in_names(db),
            definitions.current_versions(db),
            {one.ref: one for one in everything},
        )


def history(context: Context, key: QuestionKey) -> list[Version]:
    """A question's versions, oldest first."""
    return definitions.versions(context.database.connection, key)


def as_worded(context: Context, key: QuestionKey, version_id: int) -> Question:
    """A question in the wording of one version, even if it has since been edited or removed."""
    wording = next(version.wording for version in history(context, key) if version.id == version_id)
    saved = load(context).questions.get(key)
    return replace(saved.question, wording=wording) if saved else Question(key, wording, str(key))


def warm_up(live: Scorer) -> None:
    """Download and load a model in the background. Its status tells how that went."""

    def prepare() -> None:
        with suppress(ScorerUnavailableError):
            live.prepare()

    threading.Thread(target=prepare, daemon=True).start()


def profiles(context: Context) -> dict[str, ScorerProfile]:
    default = {DEFAULT_SCORER: pin(ScorerProfile(name=DEFAULT_SCORER))}
    return default | definitions.load(context.database.connection, ScorerProfile)


def scorer(context: Context, name: str = DEFAULT_SCORER) -> NamedScorer:
    known = profiles(context)
    if name not in known:
        raise unknown("scorer", name, known, "Define it first.")
    live = context.scorers.get(known[name])
    scorer_id = definitions.find_scorer(context.database.connection, name, live.fingerprint)
    return NamedScorer(known[name], live, scorer_id)
