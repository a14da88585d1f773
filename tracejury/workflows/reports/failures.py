"""The main ways in which a dataset's traces go wrong, from whatever it has.

Those are a field that says how a trace ended, unwanted behaviors, rubrics, and the topics of notes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracejury.domain import filters
from tracejury.domain.directions import LOWER
from tracejury.domain.explanations import Explanation, Finding
from tracejury.domain.fields import folded
from tracejury.domain.intervals import Figure
from tracejury.domain.questions import in_words
from tracejury.domain.topic_texts import NOTES
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import explaining, first_look, notes, topics
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.pairing import measures
from tracejury.workflows.reports import sentences
from tracejury.workflows.reports.request import Request

_MOST_MODES, _EXPLAINED_MODES, _MOST_LINKS, _MOST_THEMES, _TYPICAL_NOTES = 5, 2, 3, 5, 5
_COUNTED_FIELDS = ("errors", "repeats")
_FLAGS = (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"))
_FAILED = frozenset({
    "bad", "crashed", "dislike", "error", "fail", "failed", "failure", "incorrect", "thumbs_down", "timeout",
    "unresolved", "wrong", "👎",
})  # fmt: skip


class Link(NamedTuple):
    """Something that goes with a failure, by Explain."""

    finding: Finding
    sentence: str

    def as_json(self) -> dict[str, Any]:
        shares = {"inside": self.finding.inside.rate, "outside": self.finding.outside.rate}
        return {"sentence": self.sentence, "where": self.finding.where, **shares}


class BadEnding(NamedTuple):
    """The traces that a filter calls failures."""

    explanation: Explanation
    links: list[Link]

    @property
    def sentence(self) -> str:
        return sentences.of_ending(self.explanation)

    def as_json(self) -> dict[str, Any]:
        overall, links = self.explanation.overall, [link.as_json() for link in self.links]
        named = {"kind": "outcome", "name": self.explanation.where, "sentence": self.sentence}
        return named | {"where": overall.met_where, "share": overall.rate, "goes_with": links}


class Unwanted(NamedTuple):
    """A definition's bad `outcome`. `where` lists the traces that the scorer gives it."""

    rates: Rates
    outcome: str
    where: str
    links: list[Link]

    @property
    def name(self) -> str:
        metric = self.rates.metric
        if metric.rubric or not metric.unclear:
            return f"{metric.definition.title}: {in_words(self.outcome).lower()}"
        return metric.definition.title

    @property
    def rule_filter(self) -> str:
        """Empty unless it is a rule that is a filter, and every trace has its answer."""
        rule = self.rates.metric.questions[0].question.wording.rule
        return filters.joined(rule.where) if rule and not self.rates.breakdown.missing else ""

    @property
    def extent(self) -> str:
        return sentences.of_extent(self.rates, self.outcome)

    @property
    def figure(self) -> Figure:
        return self.rates.row(self.outcome)

    @property
    def sentence(self) -> str:
        return sentences.of_rate(self.rates, self.outcome)

    def as_json(self) -> dict[str, Any]:
        metric, links = self.rates.metric, [link.as_json() for link in self.links]
        named = {"kind": metric.ref.kind, "name": self.name, "sentence": self.sentence}
        return named | {"where": self.where, "share": share(self.rates, self.outcome), "goes_with": links}


class Theme(NamedTuple):
    """A topic of notes. People choose which traces to note, so it has a count and no share."""

    name: str
    traces: int
    where: str
    typical: notes.Note | None

    @property
    def sentence(self) -> str:
        return sentences.of_theme(self.name, self.traces)

    def as_json(self) -> dict[str, Any]:
        named = {"kind": "notes", "name": self.name, "sentence": self.sentence}
        return named | {"where": self.where, "share": None, "goes_with": []}


def share(found: Rates, outcome: str) -> float:
    return (found.figures.of(outcome).estimate or 0) if found.has_rate else 0


def failure_filter(context: Context, dataset: str) -> str:
    """From the first field that plainly says which traces failed, or empty. A rating does not say."""
    for outcome in first_look.take(context, dataset).outcomes:
        values = {folded(count.value): count.value for count in outcome.values}
        if failed := [value for word, value in values.items() if word in _FAILED]:
            return str(filters.equals(outcome.field, *failed))
        good = measures.of_field(context, outcome.field).good
        for no, yes in _FLAGS:
            if good and values.keys() == {no, yes}:
                return str(filters.equals(outcome.field, values[yes if good == LOWER else no]))
    return ""


def bad_ending(context: Context, request: Request, modes: Sequence[Unwanted]) -> BadEnding | None:
    """None if one of the `modes` is a rule that says the same, under a better name."""
    failure = failure_filter(context, request.dataset) if request.failure is None else request.failure
    if filters.joined(failure) in ("", *(mode.rule_filter for mode in modes)):
        return None
    explained = _explain(context, request, failure, request.scorer)
    if not explained.overall.traces:
        return None
    return BadEnding(explained, _links(request, explained, "ended badly"))


def bad_outcomes(metric: Metric) -> list[str]:
    """The answers that are known to be failures."""
    if metric.rubric:
        return ["not_passed"]
    unwanted = (measure.metric for measure in measures.of_metric(metric) if measure.good == LOWER)
    return [part.main for part in unwanted if part]


def unwanted(context: Context, request: Request, found: Sequence[Rates]) -> list[Unwanted]:
    """The commonest first, but a checked rate before any that is not."""
    bad = [(rates, outcome) for rates in found for outcome in bad_outcomes(rates.metric)]
    bad = [pair for pair in bad if share(*pair)]
    bad.sort(key=lambda pair: (sentences.doubt(pair[0]), -share(*pair)))
    modes: list[Unwanted] = []
    for rates, outcome in bad[:_MOST_MODES]:
        metric, links = rates.metric, []
        term = str(filters.equals(f"{metric.ref.kind}.{metric.ref.id}", outcome))
        if len(modes) < _EXPLAINED_MODES and rates.answered and not sentences.is_discredited(rates):
            explained = _explain(context, request, term, metric.scorer.profile.name)
            links = _links(request, explained, "show it" if metric.is_exact else "were flagged by the scorer")
        modes.append(Unwanted(rates, outcome, filters.joined(request.where, term), links))
    return modes


def themes(context: Context, request: Request) -> list[Theme]:
    """The largest of the topics that have been found in the notes. It finds none itself."""
    dataset, where = request.dataset, request.where
    if not request.examples or not notes.listed(context, dataset):
        return []
    found = topics.stored(context, dataset, where, NOTES, request.scorer)
    if where and not found:
        found = topics.stored(context, dataset, "", NOTES, request.scorer)
    if not found:
        return []
    listed = []
    for topic in found.topics:
        own = filters.joined(where, topic.term)
        if not topic.is_other and (members := set(found.source.table.matching(own).revision_ids.tolist())):
            typical = (found.source.notes[text.item] for text in found.typical(topic, _TYPICAL_NOTES))
            # A topic may be named by one of its notes, which would then say nothing more.
            others = (note for note in typical if folded(note.text.rstrip(".")) != folded(topic.name))
            note = next((note for note in others if note.current_revision_id in members), None)
            listed.append(Theme(topic.name, len(members), own, note))
    return sorted(listed, key=lambda theme: -theme.traces)[:_MOST_THEMES]


def _explain(context: Context, request: Request, where: str, scorer: str | None) -> Explanation:
    return explaining.explain(
        context, request.dataset, where, within=request.where, task_field=request.task_field, scorer=scorer
    )


def _links(request: Request, explained: Explanation, verb: str) -> list[Link]:
    shown = [finding for finding in explained.findings if request.examples or not _has_text(finding)]
    return [Link(finding, sentences.of_link(finding, verb)) for finding in shown[:_MOST_LINKS]]


def _has_text(finding: Finding) -> bool:
    """Tools' names, fields' values and topics' names all come from the traces."""
    if finding.kind in ("size", "behavior", "choice", "rubric"):
        return False
    (condition,) = filters.parse(finding.where).conditions
    return finding.kind == "field" or condition.field not in _COUNTED_FIELDS
