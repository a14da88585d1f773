"""Routes that read the cases behind a comparison. Their replies are what the commands' --json prints."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field
from starlette.responses import Response

from tracejury.api.common import ByReviewer, Caller, Shape
from tracejury.api.comparing import Runs
from tracejury.api.downloads import TABLE, TableOptions, table_response
from tracejury.comparing import Comparing

router = APIRouter(prefix="/api/v1", tags=["changes"])


class PairRequest(ByReviewer):
    baseline: str
    pair_by: str = ""
    where: str = ""
    baseline_where: str = ""
    scorer: str | None = None


class NewPick(Shape):
    """With an `id` of your own, sending it again stores nothing more, even once it has been undone."""

    pair: str
    choice: Literal["a", "b", "tie", "cannot_tell"]
    note: str = ""
    reviewer: Annotated[str | None, Field(description="Counts only where there is no login.")] = None
    id: Annotated[str, Field(max_length=200)] = ""


@router.get("/side-by-side")
def side_by_side(
    context: Caller,
    runs: Runs,
    case: str = "",
    name: str = "",
    trace_id: str = "",
    baseline_trace_id: str = "",
) -> dict[str, Any]:
    """Two runs of a case, aligned, and where they part. A `name` alone opens that row's worst case."""
    return Comparing(context).side_by_side(
        case=case, name=name, trace_id=trace_id, baseline_trace_id=baseline_trace_id, **runs
    )


@router.get("/regressions")
def regressions(
    context: Caller, runs: Runs, name: str, moved: str = "", hints: bool = False
) -> dict[str, Any]:
    """What sets apart the new runs of the cases that got worse on a row."""
    return Comparing(context).regressions(name=name, moved=moved, hints=hints, **runs)


@router.post("/picks/next")
def next_pair(context: Caller, asked: PairRequest) -> dict[str, Any]:
    """Two runs of a random case, blind. It is the same pair until it has a pick."""
    return Comparing(context.as_claimed(asked.reviewer)).next_pair(**asked.model_dump(exclude={"reviewer"}))


@router.post("/picks", status_code=201)
def pick(context: Caller, new: NewPick) -> dict[str, str]:
    """Say which run of a pair is better."""
    from tracejury.workflows.pairing import preferring

    picker = context.as_claimed(new.reviewer)
    return {"id": preferring.pick(picker, new.pair, new.choice, note=new.note, event_id=new.id)}


@router.get("/picks", responses=TABLE, response_class=Response)
def export_picks(context: Caller, options: TableOptions) -> Response:
    return table_response(context, "picks", **options)


@router.delete("/picks/{pick_id}", status_code=204)
def undo_pick(context: Caller, pick_id: str, reviewer: str | None = None) -> None:
    """It stays in the history, and its pair is offered again."""
    Comparing(context.as_claimed(reviewer)).undo_pick(pick_id)


@router.get("/win-rate")
def win_rate(context: Caller, runs: Runs) -> dict[str, Any]:
    """How often blind picks go to the dataset's run, with a range."""
    return Comparing(context).win_rate(**runs)
