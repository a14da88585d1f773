"""Routes for audits, rates and gates. Their replies are what the commands' --json prints."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from pydantic import Field
from starlette.responses import HTMLResponse

from tracejury.api.common import Caller, Shape
from tracejury.insights import Insights
from tracejury.workflows.reports.request import Request

router = APIRouter(prefix="/api/v1", tags=["reports"])


class NewAudit(Shape):
    """`name` is the id of a behavior, a choice or a rubric."""

    dataset: str
    name: str
    size: int | None = None
    scorer: str | None = None
    again: bool = False
    where: str = ""


class Limits(Shape):
    """Each limit is a share from 0 to 1, by the id of a behavior or a rubric, or by "choice=option".

    A limit on a mean is by a field's name, and in its unit. `no_rise` and `no_fall` list such names.
    """

    dataset: str
    max_rate: dict[str, float] = {}
    min_rate: dict[str, float] = {}
    min_pass_rate: dict[str, float] = {}
    max_rise: dict[str, float] = {}
    max_fall: dict[str, float] = {}
    max_mean: dict[str, float] = {}
    min_mean: dict[str, float] = {}
    max_mean_rise: dict[str, float] = {}
    max_mean_fall: dict[str, float] = {}
    no_rise: list[str] = []
    no_fall: list[str] = []
    baseline: str = ""
    pair_by: str = ""
    baseline_where: str = ""
    scorer: str | None = None
    accept_unchecked: bool = False
    audit_size: Annotated[int, Field(ge=1)] | None = None
    where: str = ""


@router.post("/audits", status_code=204)
def start_audit(context: Caller, new: NewAudit) -> None:
    Insights(context).start_audit(**new.model_dump())


def _report_options(
    dataset: str,
    scorer: str | None = None,
    where: str = "",
    field: Annotated[list[str] | None, Query(max_length=50)] = None,
    task_field: str | None = None,
    examples: bool = True,
    baseline: str = "",
    pair_by: str = "",
    baseline_where: str = "",
    failure: str | None = None,
) -> dict[str, Any]:
    return vars(
        Request(
            dataset, scorer, where, examples, field, task_field, baseline, pair_by, baseline_where, failure
        )
    )


ReportOptions = Annotated[dict[str, Any], Depends(_report_options)]


@router.get("/report")
def report(context: Caller, options: ReportOptions) -> dict[str, Any]:
    """`field`, which may be repeated, names a numeric field to give the mean of."""
    return Insights(context).report(**options)


@router.get("/report.html", response_class=HTMLResponse)
def report_page(context: Caller, options: ReportOptions) -> str:
    """With `examples=false`, it has no text from any trace or note."""
    return Insights(context).report_html(**options)


class NewSummary(Shape):
    """Someone else's is replaced only if `replaces` is its version, or with `overwrite`."""

    dataset: str
    text: str
    replaces: int | None = None
    overwrite: bool = False


@router.get("/report/summary")
def summary(context: Caller, dataset: str) -> dict[str, Any]:
    return Insights(context).summary(dataset)


@router.get("/report/summary/history")
def summary_history(context: Caller, dataset: str) -> list[dict[str, Any]]:
    """Every version, the newest first."""
    return Insights(context).summary_history(dataset)


@router.put("/report/summary")
def set_summary(context: Caller, new: NewSummary) -> dict[str, Any]:
    """An empty text clears it."""
    return Insights(context).set_summary(**new.model_dump())


@router.get("/report/pins")
def pins(context: Caller, dataset: str) -> list[dict[str, Any]]:
    """The notes that the report shows as examples."""
    return Insights(context).pins(dataset)


@router.put("/report/pins/{note_id}", status_code=204)
def pin(context: Caller, note_id: str, dataset: str) -> None:
    Insights(context).pin(dataset, note_id)


@router.delete("/report/pins/{note_id}", status_code=204)
def unpin(context: Caller, note_id: str, dataset: str) -> None:
    Insights(context).unpin(dataset, note_id)


@router.get("/quality")
def quality(
    context: Caller, dataset: str, question: str, scorer: str | None = None, all_labels: bool = False
) -> dict[str, Any]:
    return Insights(context).quality(dataset, question, scorer=scorer, all_labels=all_labels)


@router.get("/comparison")
def compare(
    context: Caller,
    dataset: str,
    name: str = "",
    field: str = "",
    task_field: str | None = None,
    baseline: str = "",
    by: str = "",
    period: str = "",
    scorer: str | None = None,
    where: str = "",
    pair_by: str = "",
) -> dict[str, Any]:
    """A definition's rate, or a `field`'s mean. `where` alone sets its traces against the rest."""
    return Insights(context).compare(
        dataset,
        name,
        field=field,
        task_field=task_field,
        baseline=baseline,
        by=by,
        period=period,
        scorer=scorer,
        where=where,
        pair_by=pair_by,
    )


@router.post("/check")
def check(context: Caller, limits: Limits) -> dict[str, Any]:
    """A failed check is still a 200: read `passed`."""
    return Insights(context).check(**limits.model_dump())
