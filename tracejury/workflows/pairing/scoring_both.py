"""Starts the runs that would fill a comparison's gaps, on both sides and by the same scorer."""

from tracejury.domain.errors import TraceJuryError
from tracejury.workflows.context import Context
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.pairing.changes import Changes
from tracejury.workflows.scoring import planning, runs


def titles(found: Changes) -> list[str]:
    return [metric.definition.title for metric in unscored(found)]


def start(context: Context, found: Changes) -> str:
    """Says what was started. Nothing is paid for from here."""
    plans = []
    for scorer in dict.fromkeys(metric.scorer.profile.name for metric in unscored(found)):
        own = [metric for metric in unscored(found) if metric.scorer.profile.name == scorer]
        singles = [metric.ref.id for metric in own if not metric.rubric]
        rubrics = [metric.ref.id for metric in own if metric.rubric]
        for run in (found.cases.before, found.cases.after):
            planned = planning.plan(context, run.name, singles, rubrics, scorer=scorer, where=run.where)
            if planned.is_paid:
                raise TraceJuryError(
                    f"Scoring “{run.name}” is paid. {planned.price_in_words} Start it on its Overview page."
                )
            if planned.pairs:
                plans.append(planned)
    for planned in plans:
        runs.start(context, planned)
    if not plans:
        return "Nothing is left for this scorer to answer."
    return f"Scoring both runs takes {planning.in_words(sum(planned.seconds for planned in plans))}."


def unscored(found: Changes) -> list[Metric]:
    metrics = (row.measure.metric for row in found.rows if row.is_unscored)
    return list({metric.name: metric for metric in metrics if metric}.values())
