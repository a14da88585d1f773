"""A dataset's rates, as plain data. The page that is sent on is made in workflows/reports."""

from collections.abc import Sequence
from typing import Any

from tracejury.domain.definitions import SHAPES
from tracejury.workflows.context import Context
from tracejury.workflows.insights import metrics, rates
from tracejury.workflows.insights.field_metrics import Mean
from tracejury.workflows.insights.rates import Rates
from tracejury.workflows.scoring import refreshing

CAVEAT = "Ranges allow for the luck of the draw. They leave out reviewers' own mistakes."


def all_rates(context: Context, dataset: str, scorer: str | None = None, where: str = "") -> list[Rates]:
    defined = [metric.among(where) for metric in metrics.defined(context, dataset, scorer)]
    with refreshing.snapshot(context, [version for metric in defined for version in metric.version_ids]):
        return [rates.of(context, metric) for metric in defined]


def as_json(
    context: Context, dataset: str, scorer: str | None, found: list[Rates], means: Sequence[Mean] = ()
) -> dict[str, Any]:
    def entry(one: Rates) -> dict[str, Any]:
        versions = {saved.question.key.id: saved.version.hash for saved in one.metric.questions}
        version = {"versions": versions} if one.metric.rubric else {"version": versions[one.metric.ref.id]}
        return one.as_json() | version | {"audit": one.audit_as_json()}

    return {
        "dataset": context.dataset(dataset).name,
        "scorer": scorer or metrics.usual_scorer(context, dataset),
        **{f"{kind}s": [entry(rates) for rates in found if rates.metric.ref.kind == kind] for kind in SHAPES},
        "fields": [mean.as_json() for mean in means],
        "note": CAVEAT,
    }
