"""Applies a filter to a dataset. Fields, results, labels and choices are all columns, found by name."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic_core import from_json

from tracejury.domain import filters
from tracejury.domain.columns import Column, Ids, among, as_ids
from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.domain.fields import DERIVED, IMPORTED, NOTE, OWN_PREFIX, TRACE_ID, folded
from tracejury.domain.filters import HAS, ORDERINGS, Condition
from tracejury.domain.labels import EXCLUDED
from tracejury.domain.questions import QuestionKey, Ref
from tracejury.domain.results import UNKNOWN
from tracejury.domain.verdicts import DISPUTED, settled
from tracejury.store import labels, revisions, search, summaries
from tracejury.store.summaries import UNANSWERED
from tracejury.workflows import catalog
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.definitions import belonging
from tracejury.workflows.exploring import fields, notes, topic_columns
from tracejury.workflows.insights import metrics
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.review import blindness
from tracejury.workflows.scoring import refreshing

if TYPE_CHECKING:
    from tracejury.workflows.pairing.change_columns import ChangeColumn

LABEL, SCORE, CHANGE = "label", "score", "change."
UNSCORED, UNLABELLED = "unscored", "unlabelled"


class Matches(NamedTuple):
    """Current revisions, oldest first. `hidden` are those that a reviewer may not be told about yet."""

    revision_ids: Ids
    hidden: Ids


class Asked(NamedTuple):
    """A column about a question: `kind` is its definition's, LABEL or SCORE."""

    kind: str
    metric: Metric

    @property
    def keys(self) -> list[QuestionKey]:
        return [saved.question.key for saved in self.metric.questions]

    @property
    def outcomes(self) -> tuple[str, ...]:
        """None are listed for a number."""
        others = {LABEL: (EXCLUDED, DISPUTED, UNLABELLED)}.get(self.kind, (UNKNOWN, *UNANSWERED))
        return () if self.kind == SCORE else (*self.metric.outcomes, *others)


class Table:
    """A dataset's columns, as this user may see them. Make one for each piece of work."""

    def __init__(
        self, context: Context, dataset: str, scorer: str | None = None, *, is_blind: bool = True
    ) -> None:
        self._context, self._scorer, self._is_blind = context, scorer, is_blind
        self.dataset = context.dataset(dataset)
        self.index = fields.index(context, self.dataset)
        self._columns: dict[str, Column] = {}
        self._changes: dict[str, ChangeColumn] = {}

    @property
    def context(self) -> Context:
        return self._context

    @cached_property
    def question_names(self) -> dict[str, tuple[str, str]]:
        """The columns about questions, each with its kind and the name of its question or rubric."""
        return self._names_in(self._catalog)

    @cached_property
    def own_question_names(self) -> list[str]:
        """Those worth offering in this dataset."""
        return list(self._names_in(belonging.own(self._context, self.dataset.name)))

    @staticmethod
    def _names_in(current: catalog.Catalog) -> dict[str, tuple[str, str]]:
        names = {}
        for definition in current.active:
            ref = definition.ref
            names[f"{ref.kind}.{ref.id}"] = ref.kind, ref.name
            if ref.kind != "choice":
                names[f"{SCORE}.{ref.id}"] = SCORE, ref.name
        for key in current.questions:
            names[f"{LABEL}.{key}"] = LABEL, str(key)
            if key.rubric:
                names |= {f"rubric.{key}": ("rubric", str(key)), f"{SCORE}.{key}": (SCORE, str(key))}
        return names

    @cached_property
    def topic_names(self) -> list[str]:
        """The columns of the topics that have been found in the whole dataset."""
        sets = topic_columns.visible(self._context, self.dataset).values()
        return [stored.body.column for stored in sets if not stored.body.where]

    def asked(self, name: str) -> Asked | None:
        if not (found := self._by_folded_name.get(name.casefold())):
            return None
        kind, key = found[0], QuestionKey.parse(found[1])
        if not key.id:
            return Asked(
                kind,
                metrics.find(self._context, self.dataset.name, Ref("rubric", key.rubric).name, self._scorer),
            )
        return Asked(kind, metrics.of_question(self._context, self.dataset.name, key, self._scorer).only(key))

    def change(self, name: str) -> "ChangeColumn | None":
        """How each trace's case has moved since a baseline, if the name is one like change.reward@old."""
        if not (name.casefold().startswith(CHANGE) and "@" in name) or self.index.find(name):
            return None
        from tracejury.workflows.pairing import change_columns  # It is built on this module.

        if name not in self._changes:
            self._changes[name] = change_columns.named(self, name, self._scorer)
        return self._changes[name]

    def measured_by(self, condition: Condition) -> list[Condition]:
        """For a term about a change, a term about what has changed."""
        change = self.change(condition.field)
        return [change.measured] if change else []

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._find(name)
        return self._columns[name]

    def field(self, name: str) -> Column:
        """One of the index's names, as a column whose own name reaches it in a filter. It is not kept."""
        found = None if name.casefold() == TRACE_ID else self._find(name)
        own = self.index.find(name)
        assert own
        return own if own is found else replace(own, name=OWN_PREFIX + name)

    def matching(self, where: str) -> Matches:
        query, found, hidden = filters.parse(where), self.index.revision_ids, [as_ids(())]
        for condition in query.conditions:
            met, unknowable = self._meeting(condition)
            found = found[(among(found, met) != condition.is_negated) | among(found, unknowable)]
            hidden.append(unknowable)
        if query.search:
            found = found[among(found, self.having(query.search))]
        for word in (word for word in query.words if word.is_negated):
            found = found[~among(found, self.having(word.text))]
        is_hidden = among(found, np.concatenate(hidden))
        return Matches(found[~is_hidden], found[is_hidden])

    def in_order(self, revision_ids: Ids, sort: str) -> Ids:
        """`sort` is a column's name, with a minus before it for the largest first."""
        return self.column(sort.removeprefix("-")).in_order(revision_ids, descending=sort.startswith("-"))

    def questions_in(self, names: Iterable[str]) -> list[QuestionKey]:
        """Those whose answers or labels these columns give away."""
        terms = [Condition(name, HAS) for name in names]
        terms += [measured for term in terms for measured in self.measured_by(term)]
        return [key for term in terms if (asked := self.asked(term.field)) for key in asked.keys]

    @cached_property
    def _catalog(self) -> catalog.Catalog:
        return catalog.load(self._context)

    @cached_property
    def _by_folded_name(self) -> dict[str, tuple[str, str]]:
        return {name.casefold(): found for name, found in self.question_names.items()}

    def _find(self, name: str) -> Column:
        if name.casefold() == TRACE_ID:
            return Column.of(TRACE_ID, revisions.named(self._context.database.connection, self.dataset.id))
        if name.casefold() == NOTE:
            written = notes.listed(self._context, self.dataset.name)
            return Column.of(NOTE, ((note.current_revision_id, note.text) for note in written))
        if "." in name and (asked := self.asked(name)):
            return self._of_question(name, asked)
        if change := self.change(name):
            return change.column
        if topics := topic_columns.named(self._context, self.dataset, name):
            return topic_columns.column(self._context, self.dataset, topics, self.index.revision_ids)
        if column := self.index.find(name):
            return column
        topic_columns.refuse_unfound(name)
        known = dict.fromkeys([*self.index.names, *DERIVED, IMPORTED, TRACE_ID, NOTE, *self.question_names])
        raise UnknownError(
            f"{unknown('field', name, known, '')} To search for the text itself, put it in quotes."
        )

    def _meeting(self, condition: Condition) -> tuple[Ids, Ids]:
        """Negation aside. The second are hidden."""
        name, db = condition.field.casefold(), self._context.database.connection
        if name == TRACE_ID and condition.operator == "=":
            named = revisions.named(db, self.dataset.id, [value.text for value in condition.values])
            return as_ids(revision_id for revision_id, _ in named), as_ids(())
        if name == LABEL and condition.operator == HAS and not self.index.find(LABEL):
            parts = [
                self._meeting(condition._replace(field=f"{LABEL}.{key}")) for key in self._catalog.questions
            ]
            return np.concatenate([as_ids(()), *(met for met, _ in parts)]), np.concatenate(
                [as_ids(()), *(hidden for _, hidden in parts)]
            )
        column, asked = self.column(condition.field), self.asked(name) if "." in name else None
        if condition.operator == "=" and (topics := topic_columns.named(self._context, self.dataset, name)):
            condition = topic_columns.with_present_names(topics, condition)
        if condition.operator == "=" and (change := self.change(condition.field)):
            change.check(condition)
        if asked and condition.operator == HAS:
            missing = filters.equals(name, UNLABELLED, *UNANSWERED)
            return column.revision_ids[~among(column.revision_ids, column.meeting(missing))], column.hidden
        if asked and asked.outcomes and condition.operator == "=":
            known = {folded(outcome) for outcome in asked.outcomes}
            for value in condition.values:
                if folded(value.text) not in known:
                    raise unknown(f"answer of {condition.field} called", value.text, asked.outcomes, "")
        if condition.operator in ORDERINGS and column.values and not column.can_compare(condition):
            raise TraceJuryError(
                f"“{condition}” compares numbers, or dates written like 2027-01-31, and “{column.name}” has "
                f"values such as “{str(column.values[0])[:40]}”. Use = for a value, or ~ for a part of one."
            )
        return column.meeting(condition), column.hidden

    def having(self, words: str) -> Ids:
        """Each of them stands in the trace, or in a note on it."""
        if not (noted := notes.finding(self._context, self.dataset.id, words)):
            return self._saying(words)
        found = self.index.revision_ids
        for word, revision_ids in noted.items():
            found = found[among(found, self._saying(word)) | among(found, revision_ids)]
        return found

    def _saying(self, words: str) -> Ids:
        return np.array(from_json(search.revision_ids(self._context.database.connection, words)), np.int64)

    def _of_question(self, name: str, asked: Asked) -> Column:
        """A choice goes by a trace's settled label, or else by the scorer's answer."""
        kind, metric = asked
        with refreshing.snapshot(self._context, metric.version_ids) as db:
            if kind == SCORE:
                revision_ids, scores = summaries.scores(db, metric.scope)
                column = Column(name, np.array(revision_ids, np.int64), np.arange(len(scores)), scores)
            else:
                groups = (
                    {}
                    if kind == LABEL
                    else {
                        shown: np.array(ids, np.int64)
                        for shown, ids in summaries.by_shown(db, metric.scope).items()
                    }
                )
                if kind in (LABEL, "choice"):
                    groups = _overruled(
                        groups, self._labelled(metric, (EXCLUDED, DISPUTED) * (kind == LABEL))
                    )
                rest, everything = UNLABELLED if kind == LABEL else UNSCORED, self.index.revision_ids
                placed = np.concatenate(
                    [as_ids(()), *(ids for value, ids in groups.items() if value != rest)]
                )
                column = Column.of_groups(name, groups | {rest: everything[~among(everything, placed)]})
            hidden = blindness.hidden_items(self._context, self.dataset.id, None if self._is_blind else [])
        column = column.only(among(column.revision_ids, self.index.revision_ids))
        return column.hiding(
            as_ids(revision for revision, keys in hidden.items() if not keys.isdisjoint(asked.keys))
        )

    def _labelled(self, metric: Metric, others: tuple[str, ...]) -> dict[str, list[int]]:
        """A label for an option that has since been removed counts as none."""
        found = defaultdict[str, list[int]](list)
        votes = labels.votes(self._context.database.connection, self.dataset.id, metric.meaning_ids[0])
        for revision_id, stands in votes.items():
            if (verdict := settled(stands)) in (*metric.outcomes, *others):
                found[verdict].append(revision_id)
        return found


def matching(context: Context, dataset: str, where: str, scorer: str | None = None) -> Ids:
    """The current revisions that meet a filter, oldest first. An empty one takes all."""
    return Table(context, dataset, scorer).matching(where).revision_ids


def _overruled(groups: dict[str, Ids], labelled: dict[str, list[int]]) -> dict[str, Ids]:
    moved = [revision_id for revision_ids in labelled.values() for revision_id in revision_ids]
    left = {value: revision_ids[~among(revision_ids, moved)] for value, revision_ids in groups.items()}
    return left | {value: np.append(left.get(value, as_ids(())), given) for value, given in labelled.items()}
