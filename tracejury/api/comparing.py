"""Routes that compare two runs case by case. Their replies are what the commands' --json prints."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from tracejury.api.common import Caller, Shape
from tracejury.comparing import Comparing

router = APIRouter(prefix="/api/v1", tags=["reports"])

Names = Annotated[list[str] | None, Query(max_length=200)]


def _runs(
    dataset: str,
    baseline: str,
    pair_by: str = "",
    where: str = "",
    baseline_where: str = "",
    scorer: str | None = None,
) -> dict[str, Any]:
    runs = {"dataset": dataset, "baseline": baseline, "pair_by": pair_by, "scorer": scorer}
    return runs | {"where": where, "baseline_where": baseline_where}


Runs = Annotated[dict[str, Any], Depends(_runs)]


class NewPairAudit(Shape):
    """`name` is the id of a behavior, a choice or a rubric, and `size` a number of pairs."""

    dataset: str
    baseline: str
    name: str
    size: int | None = None
    again: bool = False
    pair_by: str = ""
    where: str = ""
    baseline_where: str = ""
    scorer: str | None = None


class NewDirection(Shape):
    """`good` is higher, lower or neither."""

    dataset: str
    name: str
    good: str


@router.get("/changes")
def changes(context: Caller, runs: Runs, name: Names = None) -> dict[str, Any]:
    """What changed from the baseline, case by case. `name`, which may be repeated, chooses the rows."""
    return Comparing(context).changes(names=name or (), **runs)


@router.get("/trials")
def trials(
    context: Caller,
    dataset: str,
    name: Names = None,
    pair_by: str = "",
    where: str = "",
    scorer: str | None = None,
) -> dict[str, Any]:
    """pass^k and the flaky cases of one run."""
    return Comparing(context).trials(dataset, name or (), pair_by=pair_by, where=where, scorer=scorer)


@router.post("/pair-audits")
def start_pair_audit(context: Caller, new: NewPairAudit) -> dict[str, Any]:
    """Draw pairs of traces for labels that check a change."""
    return Comparing(context).start_audit(**new.model_dump())


@router.put("/direction", status_code=204)
def set_direction(context: Caller, new: NewDirection) -> None:
    """Say which way is good for a behavior, an option or a field."""
    Comparing(context).set_direction(**new.model_dump())
