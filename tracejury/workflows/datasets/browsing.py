"""Reads for the list of traces and for one trace's page."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.grading import Grade
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Answer, Failure, Result
from tracejury.domain.traces import Trace
from tracejury.store import labels, listing, results, traces
from tracejury.store.labels import PlacedLabel
from tracejury.store.listing import Selection, TraceRow
from tracejury.store.traces import Revision
from tracejury.workflows import catalog
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.datasets import similar
from tracejury.workflows.review import blindness
from tracejury.workflows.review.subjects import find_revision, revisions_of

PAGE_SIZE, CLOSEST = 25, 50


@dataclass(frozen=True)
class Filter:
    """`show` narrows the list by what the scorer said of `question` or of a whole `rubric`.

    With `meaning`, or `like` (a trace's id), the list is the traces closest to that, the closest first.
    """

    dataset: str
    search: str = ""
    question: QuestionKey | None = None
    rubric: str = ""
    show: str = ""
    scorer: str = DEFAULT_SCORER
    meaning: str = ""
    like: str = ""

    @classmethod
    def from_address(cls, dataset: str, scorer: str, asked: Mapping[str, str]) -> Self:
        """From the Traces page's parameters. A rubric as a whole is the `question` "rubric/"."""
        search, question, show, like = (
            asked.get(name, "") for name in ("search", "question", "show", "like")
        )
        words, meaning = ("", search.strip()) if asked.get("by") == "meaning" and not like else (search, "")
        key = QuestionKey.parse(question)
        return cls(
            dataset, words, key if key.id else None, "" if key.id else key.rubric, show, scorer, meaning, like
        )


@dataclass(frozen=True)
class ListedTrace:
    row: TraceRow
    values: dict[QuestionKey, Answer | Failure]
    grades: dict[str, Grade]
    labels: int
    stale: set[QuestionKey]
    hidden: set[QuestionKey]


@dataclass(frozen=True)
class TraceView:
    """`stale` questions have a result only for an earlier wording or model.

    `hidden` ones are open to this reviewer, so their results and labels are left out.
    """

    load: Callable[[], Trace]
    revision: Revision
    revisions: list[Revision]
    results: dict[QuestionKey, Result]
    stale: set[QuestionKey]
    grades: dict[str, Grade]
    labels: list[PlacedLabel]
    labels_by_revision: Counter[int]
    hidden: set[QuestionKey]

    @cached_property
    def trace(self) -> Trace:
        """Read only when asked for, because it can be megabytes and results are refreshed without it."""
        return self.load()


def show_options(current: catalog.Catalog, chosen: Filter) -> list[str]:
    if chosen.rubric:
        bands = [band.name for band in current.rubric(chosen.rubric).bands]
        return list(dict.fromkeys(["passed", "not_passed", "undecided", *bands, "unscored"]))
    if chosen.question:
        return [
            *current.question(chosen.question).question.wording.outcomes,
            "blocked" if chosen.question.rubric else "unknown",
            "failed",
            "unscored",
            "stale",
            "labelled",
        ]
    return []


def selection(context: Context, chosen: Filter, closest: int = CLOSEST) -> Selection:
    current = catalog.load(context)
    if chosen.show and chosen.show not in (known := show_options(current, chosen)):
        raise unknown("verdict", chosen.show, known, "Choose a behavior or a rubric first.")
    version = current.question(chosen.question).version if chosen.question else None
    ids = (version.id, version.meaning_id) if version else (0, 0)
    scorer_id = catalog.scorer(context, chosen.scorer).id
    dataset_id = context.dataset(chosen.dataset).id
    selected = Selection(
        dataset_id, scorer_id, chosen.search, *ids, chosen.rubric, chosen.show, chosen.scorer
    )
    # Being listed under a verdict would give it away.
    if chosen.show not in ("", "unscored") and not context.user.is_admin:
        asked = [current.question(chosen.question)] if chosen.question else current.dimensions(chosen.rubric)
        meanings = tuple(saved.version.meaning_id for saved in asked)
        selected = replace(selected, reviewer=context.user.name, veiled=meanings)
    if not (chosen.meaning.strip() or chosen.like):
        return selected
    ranked = similar.closest_first(context, chosen.dataset, meaning=chosen.meaning, like=chosen.like)
    if chosen.search.strip() or chosen.show:
        allowed = set(listing.revision_ids(context.database.connection, selected))
        ranked = [one for one in ranked if one in allowed]
    return replace(selected, ranked=tuple(ranked[:closest]))


def count(context: Context, chosen: Filter) -> int:
    return listing.count(context.database.connection, selection(context, chosen))


def page(context: Context, chosen: Filter, number: int) -> list[ListedTrace]:
    """The page with this number, from 1, in the order of import or of closeness."""
    selected = selection(context, chosen)
    with context.database.snapshot() as db:
        current = catalog.load(context)
        rows = listing.page(db, selected, offset=(number - 1) * PAGE_SIZE, limit=PAGE_SIZE)
        ids = [row.revision_id for row in rows]
        values = results.values(db, ids, selected.scorer_id)
        grades = {rubric: results.grades(db, rubric, selected.scorer_id, ids) for rubric in current.rubrics}
        labelled = [placed.revision_id for placed in labels.of_revisions(db, ids)]
        ever = {one: results.ever_scored(db, one, chosen.scorer) & current.versions.keys() for one in ids}
        veil = blindness.veil(context, selected.dataset_id, ids)
    keys = {version.id: key for key, version in current.versions.items()}
    answers: dict[int, dict[QuestionKey, Answer | Failure]] = {one: {} for one in ids}
    for (revision, version), value in values.items():
        if version in keys and not veil.hides(revision, keys[version]):
            answers[revision][keys[version]] = value
    return [
        ListedTrace(
            row,
            answers[row.revision_id],
            {
                rubric: found[row.revision_id]
                for rubric, found in grades.items()
                if row.revision_id in found and not veil.hides(row.revision_id, QuestionKey("", rubric))
            },
            labelled.count(row.revision_id),
            ever[row.revision_id] - answers[row.revision_id].keys() - veil[row.revision_id],
            veil[row.revision_id],
        )
        for row in rows
    ]


def search(
    context: Context,
    dataset: str,
    text: str = "",
    *,
    by_meaning: bool = False,
    like: str = "",
    limit: int = CLOSEST,
    on_progress: Callable[[similar.Coverage], None] = lambda coverage: None,
) -> list[dict[str, Any]]:
    """With `like`, `text` is words that the traces must also have. Unread traces are read first."""
    if not (text.strip() or like) or (by_meaning and like and text) or limit < 1:
        raise TraceJuryError(
            "Give either a text to search for or a trace to be like, and a limit of 1 or more."
        )
    words, meaning = ("", text) if by_meaning else (text, "")
    if meaning or like:
        similar.read_more(context, dataset, on_progress=on_progress)
    selected = selection(context, Filter(dataset, words, meaning=meaning, like=like), closest=limit)
    rows = listing.page(context.database.connection, selected, offset=0, limit=limit)
    return [{"trace_id": row.id, "opening": row.opening, "messages": row.message_count} for row in rows]


def open_trace(
    context: Context, dataset: str, trace_id: str, *, revision: str = "", scorer: str = DEFAULT_SCORER
) -> TraceView:
    """All about one trace. Notes that the user has now seen its answers, so is no longer blind to them."""
    with context.database.snapshot() as db:
        revisions = revisions_of(context, dataset, trace_id)
        shown = find_revision(context, dataset, trace_id, revision or revisions[-1].hash)
        current, scorer_id = catalog.load(context), catalog.scorer(context, scorer).id
        by_version = results.detailed(db, shown.id, scorer_id, learned=True)
        veil = blindness.veil(context, context.dataset(dataset).id, [shown.id])
        hidden = veil[shown.id]
        found = {
            key: by_version[v.id]
            for key, v in current.versions.items()
            if v.id in by_version and key not in hidden
        }
        grades = {rubric: results.grades(db, rubric, scorer_id, [shown.id]) for rubric in current.rubrics}
        view = TraceView(
            lambda: traces.load(context.database.connection, shown.id),
            shown,
            revisions,
            found,
            results.ever_scored(db, shown.id, scorer) - found.keys() - hidden,
            {
                rubric: one[shown.id]
                for rubric, one in grades.items()
                if one and not veil.hides(shown.id, QuestionKey("", rubric))
            },
            [one for one in labels.of_revisions(db, [shown.id]) if one.question not in hidden],
            Counter(one.revision_id for one in labels.of_revisions(db, [one.id for one in revisions])),
            hidden,
        )
        seen = {current.versions[key].meaning_id for key in found}
        seen |= {placed.meaning_id for placed in view.labels if placed.label.reviewer != context.user.name}
        unnoted = [one for one in seen if not labels.was_revealed(db, shown.id, one, context.user.name)]
    if unnoted:
        with context.database.write() as db:
            labels.note_reveals(db, shown.id, unnoted, context.user.name)
    return view
