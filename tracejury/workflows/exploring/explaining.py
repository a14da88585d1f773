"""Explain: what sets the traces that meet a filter apart from the others."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tracejury.domain import filters
from tracejury.domain.columns import Column, among
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.explanations import Explanation, Finding, Share
from tracejury.domain.fields import as_number, folded
from tracejury.domain.filters import HAS, Condition, equals
from tracejury.domain.topic_texts import REQUESTS
from tracejury.domain.topics import PREFIX, column_name
from tracejury.stats.associations import Flags
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import cases, features, outcomes, ranking
from tracejury.workflows.exploring.features import FEWEST_TRACES, Feature, Sample
from tracejury.workflows.exploring.filtering import Table
from tracejury.workflows.exploring.ranking import Link, Source
from tracejury.workflows.exploring.restating import Restating
from tracejury.workflows.insights import metrics

MOST_TRACES, MOST_FIELDS = 100_000, 200
_MOST_SIMILAR = 5


def explain(
    context: Context,
    dataset: str,
    where: str,
    *,
    within: str = "",
    task_field: str | None = None,
    scorer: str | None = None,
) -> Explanation:
    """Among the traces that meet `within`. Those with the same `task_field` are trials of one task."""
    table = Table(context, dataset, scorer)
    if not filters.parse(where).terms:
        offered = [count.term for outcome in outcomes.find(table) for count in outcome.values[:1]]
        example = (offered or ["messages>10"])[0]
        raise TraceJuryError(f"Give a filter for the traces to explain, such as {example}.")
    where, (met, hidden) = filters.joined(where), table.matching(where)
    scope, known = table.matching(within), filters.joined(within, *_known_terms(table, where))
    compared = table.matching(known).revision_ids
    compared = compared[~among(compared, hidden)]
    whole, tasks = Sample(compared, among(compared, met)), cases.find(context, table, task_field)
    unknown = len(scope.revision_ids) + len(scope.hidden) - len(compared)
    # Terms that leave out nothing would only clutter the links.
    known = known if unknown else filters.joined(within)
    overall = Share(int(whole.met.sum()), len(compared), filters.joined(known, where), known)
    explanation = Explanation(
        where, filters.joined(within), overall, unknown, tasks.field, tasks.tasks_in(compared)
    )
    if min(overall.met, overall.traces - overall.met) < FEWEST_TRACES:
        return explanation

    sample = _sampled(whole)
    restating, restated = Restating(table, where, sample, tasks.field), list[str]()
    sources = _sources(table, sample, restating, restated, scorer)
    links = list(ranking.tested(sample.met, tasks.numbers_of(sample.revision_ids), sources))
    found, hinted = ranking.chosen(links, sample.met)
    return explanation._replace(
        findings=[_finding(table, whole, explanation, link) for link in found],
        hints=[_finding(table, whole, explanation, link) for link in hinted],
        tested=len(links),
        restated=restated,
        searched=len(sample.met),
        has_topics=column_name(REQUESTS, "") in table.topic_names,
        untested_fields=max(0, len(table.index.summaries) - MOST_FIELDS),
    )


def _known_terms(table: Table, where: str) -> Iterator[Condition]:
    """For the traces of which it is known whether they meet the filter."""
    for condition in filters.parse(where).conditions:
        if condition.operator == HAS:
            continue
        asked, column = table.asked(condition.field), table.column(condition.field)
        if asked and asked.outcomes:
            named, metric = {folded(value.text) for value in condition.values}, asked.metric
            if named <= set(map(folded, metric.outcomes)):  # Or else it asks about the unknown ones.
                told = [answer for answer in metric.outcomes if answer != metric.unclear or answer in named]
                yield equals(condition.field, *told)
        elif condition.field.casefold().startswith(PREFIX) or table.change(condition.field):
            yield Condition(condition.field, HAS)
        elif asked or (column.name in table.index.names and column.name not in features.TOOL_LISTS):
            is_number = all(not np.isnan(as_number(value.text)) for value in condition.values)
            numbers = column.numbers[column.codes] if is_number and column.is_numeric else np.zeros(0)
            if column.is_list:  # A trace with no tags lacks each tag.
                continue
            if np.isnan(numbers).any():  # Such as "n/a".
                yield Condition(condition.field, ">=", (outcomes.written(np.nanmin(numbers)),))
            else:
                yield Condition(condition.field, HAS)


def _sampled(whole: Sample) -> Sample:
    """The rarer side holds most of the evidence, so it is kept whole if it can be."""
    if len(whole.met) <= MOST_TRACES:
        return whole
    rarer, commoner = sorted((np.flatnonzero(whole.met), np.flatnonzero(~whole.met)), key=len)
    chance, count = np.random.default_rng(0), min(len(rarer), MOST_TRACES // 2)
    drawn = (
        chance.choice(rarer, count, replace=False),
        chance.choice(commoner, MOST_TRACES - count, replace=False),
    )
    kept = np.sort(np.concatenate(drawn))
    return Sample(whole.revision_ids[kept], whole.met[kept])


def _sources(
    table: Table,
    sample: Sample,
    restating: Restating,
    restated: list[str],
    scorer: str | None,
) -> Iterator[Source]:
    """Adds the names of copies to `restated`."""
    context = table.context
    summaries = sorted(table.index.summaries, key=lambda summary: not summary.is_derived)
    for summary in summaries[:MOST_FIELDS]:
        if restating.is_own(summary.name) or not features.is_worth_reading(summary):
            continue
        if restating.is_copy(column := table.field(summary.name)):
            restated.append(column.name)
        else:
            found = features.of_field(sample, column, summary)
            yield Source(summary.name, [feature for feature in found if not restating.follows(feature.term)])
    for metric in metrics.defined(context, table.dataset.name, scorer):
        if restating.is_own_question(metric) or not metrics.scorers_with_answers(context, metric):
            continue
        dimensions = [metric.only(saved.question.key) for saved in metric.questions if metric.rubric]
        for part in (metric, *dimensions):
            name = (
                f"{part.ref.kind}.{part.questions[0].question.key if part.is_one_dimension else part.ref.id}"
            )
            known = equals(name, *part.outcomes)
            yield from _among(table, sample, known, partial(features.of_question, metric=part))
    for of in features.TOPIC_PHRASES:
        if (name := column_name(of, "")) in table.topic_names and not restating.is_own(name):
            yield from _among(table, sample, Condition(name, HAS), partial(features.of_topics, of=of))


def _among(
    table: Table, sample: Sample, known: Condition, read: Callable[[Sample, Column], list[Feature]]
) -> Iterator[Source]:
    """A column that says nothing of the other traces."""
    column = table.column(known.field)
    if (flags := among(sample.revision_ids, column.meeting(known))).any():
        found = read(Sample(sample.revision_ids[flags], sample.met[flags]), column)
        yield Source(known.field, found, str(known), flags)


def _finding(
    table: Table, whole: Sample, explanation: Explanation, link: Link, *, is_leading: bool = True
) -> Finding:
    """It is counted again by its filter, in all traces, so that each figure opens just what it counts."""
    term, overall = link.feature.term, explanation.overall
    known = among(whole.revision_ids, table.matching(link.known).revision_ids)
    having = among(whole.revision_ids, table.matching(str(term)).revision_ids)

    def share(flags: Flags, *terms: str | Condition) -> Share:
        listed = filters.joined(overall.where, *terms)
        return Share(
            int((flags & whole.met).sum()),
            int(flags.sum()),
            filters.joined(listed, explanation.where),
            listed,
        )

    similar = [other for other in link.similar if other.source != link.source or other.rises == link.rises]
    return Finding(
        link.feature.kind,
        str(term),
        link.feature.phrase,
        share(having, term),
        share(known & ~having, "" if known.all() else link.known, term._replace(is_negated=True)),
        link.p_value,
        link.q_value,
        [
            _finding(table, whole, explanation, other, is_leading=False)
            for other in similar[: _MOST_SIMILAR * is_leading]
        ],
    )
