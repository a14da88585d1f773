"""A dataset's rates, as plain data or as one page that can be sent on."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from tracejury.assets import COMPONENTS_FOLDER
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.traces import Message
from tracejury.store import results, summaries, traces
from tracejury.store.database import timestamp
from tracejury.workflows.context import Context
from tracejury.workflows.insights import differences, rates, slicing, topics
from tracejury.workflows.insights.differences import Week
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.review import blindness

if TYPE_CHECKING:
    from tracejury.workflows.insights.quality import Quality

CAVEAT = "Ranges allow for the luck of the draw. They leave out reviewers' own mistakes."
_EXAMPLES = {"present": 3, "not_observable": 1, "not_passed": 3}


class Example(NamedTuple):
    """The message that matters most, after the one that it answers."""

    trace_id: str
    outcome: str
    is_labelled: bool
    messages: tuple[Message, ...]


class Section(NamedTuple):
    rates: Rates
    quality: Quality | None
    weeks: list[Week]
    examples: list[Example]


def all_rates(context: Context, dataset: str, scorer: str | None = None) -> list[Rates]:
    with context.database.snapshot():
        return [rates.of(context, topic) for topic in topics.defined(context, dataset, scorer)]


def as_json(context: Context, dataset: str, scorer: str | None, found: list[Rates]) -> dict[str, Any]:
    def entry(one: Rates) -> dict[str, Any]:
        versions = {saved.question.key.id: saved.version.hash for saved in one.topic.questions}
        version = {"versions": versions} if one.topic.rubric else {"version": versions[one.topic.ref.id]}
        return one.as_json() | version | {"audit": one.audit_as_json()}

    return {
        "dataset": context.dataset(dataset).name,
        "scorer": scorer or topics.usual_scorer(context, dataset),
        "behaviors": [entry(one) for one in found if not one.topic.rubric],
        "rubrics": [entry(one) for one in found if one.topic.rubric],
        "note": CAVEAT,
    }


def as_html(context: Context, found: list[Rates], *, examples: bool = True) -> str:
    """It loads nothing and runs nothing. Without `examples`, it holds no text of any trace."""
    from tracejury.templating import render
    from tracejury.workflows.insights import quality

    if not (found := [one for one in found if one.answered or one.labels]):
        raise TraceJuryError("There is nothing to report yet. Score the dataset, or import its results.")
    dataset, weeks, sections = found[0].topic.dataset, None, []
    with context.database.snapshot():
        with suppress(TraceJuryError):  # Dates that cannot be read cost only the weekly chart.
            weeks = slicing.by_date(context, dataset, slicing.date_field(context, dataset), "week")
        for one in found:
            topic = one.topic
            sections.append(
                Section(
                    replace(one, tools=()),  # Their names are text of the traces.
                    quality.assess(context, topic, topic.questions[0]) if not topic.rubric else None,
                    differences.weekly(context, topic, weeks) if weeks and len(weeks.named) > 1 else [],
                    _examples(context, one) if examples else [],
                )
            )
    sheets = ("style.css", "insights.css", "report.css")
    style = "\n".join((COMPONENTS_FOLDER / name).read_text(encoding="utf-8") for name in sheets)
    return render("report", dataset.name, sections, timestamp(), CAVEAT, style)


def _examples(context: Context, found: Rates) -> list[Example]:
    """From the audit's labels, or else the scorer's clearest cases."""
    db, topic, examples = context.database.connection, found.topic, []
    saved = topic.questions[0]
    for outcome in filter(_EXAMPLES.__contains__, topic.outcomes):
        if found.reading and found.labels:
            chosen = [draw.revision_id for draw, one in found.reading.outcomes if one == outcome]
        elif topic.rubric:
            chosen = summaries.lowest_grades(
                db, topic.dataset.id, topic.scorer.id, topic.ref.id, _EXAMPLES[outcome]
            )
        else:
            chosen = summaries.surest(db, topic.target(saved), outcome, _EXAMPLES[outcome])
        veil = blindness.veil(context, topic.dataset.id, chosen)
        for revision_id in [one for one in chosen if one not in veil][: _EXAMPLES[outcome]]:
            trace, result = (
                traces.load(db, revision_id),
                results.detailed(db, revision_id, topic.scorer.id).get(saved.version.id),
            )
            pointed = [one.message for one in result.evidence if one.found] if result else []
            last = next(iter(pointed or saved.question.wording.judged(trace)[-1:]), len(trace.messages) - 1)
            shown = tuple(one for one in trace.messages[max(0, last - 1) : last + 1] if one.role != "system")
            examples.append(Example(trace.id, outcome, bool(found.labels), shown))
    return examples
