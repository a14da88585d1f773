"""Routes for traces, definitions, runs and results."""

import io
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Path, Query
from pydantic import BaseModel, Field
from starlette.responses import Response

from tracejury.api.common import FILE_BODY, Caller, Imported, Shape, Upload
from tracejury.api.downloads import TABLE, TableOptions, table_response
from tracejury.domain.definitions import SHAPES
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.workbench import Workbench
from tracejury.workflows import catalog
from tracejury.workflows.context import Context
from tracejury.workflows.datasets import browsing
from tracejury.workflows.definitions import defining, scorers
from tracejury.workflows.imports import importing, result_import, undoing
from tracejury.workflows.review import evidence
from tracejury.workflows.scoring import fast_planning, planning, runs, trying, watching

router = APIRouter(prefix="/api/v1")

Number = Annotated[int, Field(ge=1, le=10**9)]


class Listed(BaseModel):
    trace_id: str
    opening: str
    messages: int


class Page(BaseModel):
    total: int
    page: int
    page_size: int
    traces: list[Listed]


class NewImport(BaseModel):
    """The options of `tracejury import`."""

    dataset: str
    join: bool = True
    same_id: importing.SameId = "auto"
    encoding: str = ""
    as_is: bool = False
    prompt_column: str = ""
    reply_column: str = ""
    messages_column: str = ""
    text_column: str = ""
    role_column: str = ""
    conversation_column: str = ""
    id_column: str = ""
    time_column: str = ""
    order_column: str = ""
    parent_column: str = ""
    role: list[str] = []
    records: str = ""
    skip: list[str] = []
    include: list[str] = []


class NewRun(Shape):
    """With no behaviors, choices or rubrics, it scores all that users have defined for the dataset.

    `resend` sends again the calls that failed and may have been charged. The judge `escalate` takes what the
    local model declines or doubts, or with `whole` all of it. `where` is a filter. If it is `fast`, a student
    answers most traces, and is checked for the `target` and the `confidence`, with `finish` at any cost.
    """

    dataset: str
    behaviors: list[str] = []
    choices: list[str] = []
    rubrics: list[str] = []
    scorer: str = DEFAULT_SCORER
    where: str = ""
    sample: Number | None = None
    fast: bool = False
    target: float | None = None
    confidence: float | None = None
    finish: bool = False
    accept_cost: bool = False
    escalate: str = ""
    whole: bool = False
    resend: bool = False
    budget: float | None = None


class Run(BaseModel):
    """Counts are of pairs of trace and question. `advice` names the way on after a stop or failed calls.

    A fast run's `pairs` and `answered` are its teacher's. `students` says what each question's has shown.
    """

    id: int
    dataset: str
    scorer: str
    where: str
    state: Literal["active", "paused", "stopped", "done", "cancelled"]
    message: str
    advice: str
    pairs: int
    answered: int
    failed: int
    escalated: int
    spent: float
    by_students: int
    students: list[dict[str, Any]] = []
    finishing: dict[str, Any] | None = None


class NewWatch(Shape):
    """`share` of the traces that come from now on are scored. 0 switches that off."""

    dataset: str
    share: float = 1
    definitions: list[str] = []
    scorer: str = DEFAULT_SCORER
    budget: float | None = None
    where: str = ""


def _described(context: Context, run: runs.Run) -> Run:
    fields = vars(run) | (fast_planning.outcome(context, run) if run.promise else {})
    return Run(**fields, where=run.workload.filter, advice=runs.advice(context, run))


@router.get("/me", tags=["workspace"])
async def me(context: Caller) -> dict[str, str | bool]:
    """Whom the token belongs to."""
    return vars(context.user)


@router.get("/datasets", tags=["workspace"])
def list_datasets(context: Caller) -> list[dict[str, str | int]]:
    return [{name: value for name, value in vars(one).items() if name != "id"} for one in context.datasets()]


@router.post("/traces", tags=["traces"], openapi_extra=FILE_BODY)
def import_traces(context: Caller, content: Upload, given: Annotated[NewImport, Query()]) -> Imported:
    """The body is a file in any format that `tracejury import` reads."""
    columns = {name: value for name, value in given if name.endswith("_column")}
    roles = dict(importing.pairs(given.role, "SPEAKER=ROLE"))
    layout = importing.layout(columns, roles, records=given.records, skip=given.skip, include=given.include)
    options = importing.Options(
        layout, given.encoding, given.join, given.same_id, as_is=given.as_is, can_undo=True
    )
    sources = [("the request", io.BytesIO(content))]
    return Imported(**importing.import_traces(context, given.dataset, sources, options).as_json())


@router.delete("/imports/{import_id}", tags=["traces"])
def undo_import(context: Caller, import_id: str, dataset: str) -> dict[str, Any]:
    """Take back the import that returned this id, unless its traces have labels."""
    return undoing.undo(context, dataset, import_id).as_json()


@router.get("/traces", tags=["traces"])
def list_traces(
    context: Caller,
    dataset: str,
    search: Annotated[str, Query(max_length=1000)] = "",
    where: str = "",
    sort: str = "",
    question: str = "",
    show: str = "",
    scorer: str = DEFAULT_SCORER,
    page: Annotated[Number, Query()] = 1,
) -> Page:
    """`show` is a verdict of `question`: a behavior's or choice's id, "rubric/dimension" or "rubric/".

    `search` is plain words and `where` a filter. `sort` is a field, with a minus for the largest first.
    """
    asked = {"where": where, "sort": sort, "question": question, "show": show}
    chosen = replace(browsing.Filter.from_address(dataset, scorer, asked), search=search)
    rows = (one.row for one in browsing.page(context, chosen, page))
    listed = [Listed(trace_id=row.id, opening=row.opening, messages=row.message_count) for row in rows]
    return Page(total=browsing.count(context, chosen), page=page, page_size=browsing.PAGE_SIZE, traces=listed)


@router.get("/traces/{trace_id:path}", tags=["traces"])
def get_trace(
    context: Caller,
    trace_id: str,
    dataset: str,
    revision: str = "",
    scorer: str = DEFAULT_SCORER,
    results: bool = False,
) -> dict[str, Any]:
    """With `results`, it also has the scorer's answers, and your later labels on it are not blind."""
    value = evidence.plain_trace(context, dataset, trace_id, revision)
    if results:
        seen = browsing.open_trace(context, dataset, trace_id, revision=value["revision"], scorer=scorer)
        asked = catalog.load(context).questions
        value["results"] = [
            trying.result_row(asked[key].question, result) for key, result in seen.results.items()
        ]
        value["grades"] = {rubric: vars(grade) for rubric, grade in seen.grades.items()}
        value["hidden"] = sorted(map(str, seen.hidden))
    return value


@router.get("/export/traces", tags=["traces"], responses=TABLE, response_class=Response)
def export_traces(context: Caller, options: TableOptions) -> Response:
    return table_response(context, "traces", **options)


@router.get("/definitions", tags=["definitions"])
def get_definitions(context: Caller) -> dict[str, Any]:
    """Behaviors, choices and rubrics in the form that POST takes, and the names of scorers.

    Send `as_of` back with them, and POST refuses to undo what others have saved since.
    """
    with context.database.snapshot():
        current, as_of = catalog.load(context), defining.latest_save(context)
    written = {
        f"{kind}s": [
            one.model_dump(mode="json", exclude_defaults=True) for one in current.active if one.kind == kind
        ]
        for kind in SHAPES
    }
    return written | {"scorer_names": list(catalog.profiles(context)), "as_of": as_of}


@router.post("/definitions", tags=["definitions"])
def define(
    context: Caller,
    written: Annotated[
        dict[str, Any],
        Body(examples=[{"behaviors": [{"id": "apology", "definition": "The assistant apologises."}]}]),
    ],
    overwrite: bool = False,
) -> dict[str, Any]:
    """Create or update behaviors, choices, rubrics and scorers, as `tracejury define` does."""
    context.user.require_admin("change definitions")
    written.pop("scorer_names", None)
    if not isinstance(as_of := written.pop("as_of", 0), int) or not 0 <= as_of < 10**18:
        raise TraceJuryError("as_of is the number that GET gave. Send that, or leave it out.")
    changes = defining.load_file(
        context, defining.parse_definitions(written), overwrite=overwrite, as_of=as_of
    )
    return {"definitions": [change._asdict() for change in changes]}


@router.put("/definitions/{name:path}/datasets", tags=["definitions"])
def narrow(context: Caller, name: str, datasets: Annotated[list[str], Body(embed=True)]) -> dict[str, Any]:
    """Keep a definition to these datasets, or with none open it to all. A star stands for any text."""
    context.user.require_admin("change definitions")
    return Workbench(context).narrow(name, datasets)


@router.get("/scorers", tags=["definitions"])
def list_scorers(context: Caller) -> list[dict[str, Any]]:
    """Each one's `name` and `kind`, its count of `results`, and whether it is `removed`."""
    return scorers.listed(context)


@router.delete("/scorers/{name}", tags=["definitions"])
def remove_scorer(context: Caller, name: str) -> dict[str, Any]:
    """Take it out of every list, and cancel its runs. Its results are kept."""
    return scorers.set_removed(context, name, is_removed=True)._asdict()


@router.post("/scorers/{name}/restore", tags=["definitions"])
def restore_scorer(context: Caller, name: str) -> dict[str, Any]:
    return scorers.set_removed(context, name, is_removed=False)._asdict()


@router.post("/runs", tags=["runs"], status_code=202)
def start_run(context: Caller, new: NewRun) -> Run:
    """Score what has no answer yet, in the background."""
    context.user.require_admin("start a run")
    planned = planning.plan(
        context,
        new.dataset,
        new.behaviors + new.choices,
        new.rubrics,
        scorer=new.scorer,
        sample=new.sample,
        resend=new.resend,
        escalate=new.escalate,
        whole=new.whole,
        where=new.where,
    )
    planned = fast_planning.as_asked(
        context, planned, fast=new.fast, target=new.target, confidence=new.confidence, finish=new.finish
    )
    return _described(context, runs.start(context, planned, accept_cost=new.accept_cost, budget=new.budget))


@router.get("/runs", tags=["runs"])
def list_runs(context: Caller) -> list[Run]:
    """Those that are not finished."""
    return [_described(context, run) for run in runs.unfinished(context)]


@router.get("/runs/{run_id}", tags=["runs"])
def get_run(context: Caller, run_id: Annotated[Number, Path()]) -> Run:
    return _described(context, runs.get(context, run_id))


@router.post("/runs/{run_id}/{action}", tags=["runs"])
def steer_run(
    context: Caller,
    run_id: Annotated[Number, Path()],
    action: Literal["pause", "resume", "cancel"],
    budget: float | None = None,
) -> Run:
    """A run that stopped at its budget is resumed with a larger `budget`."""
    if action == "resume":
        runs.resume(context, run_id, budget)
    else:
        {"pause": runs.pause, "cancel": runs.cancel}[action](context, run_id)
    return get_run(context, run_id)


@router.put("/watch", tags=["runs"])
def set_watch(context: Caller, new: NewWatch) -> dict[str, Any] | None:
    """Have a dataset score its new traces by itself."""
    watch = watching.set_watch(context, **new.model_dump())
    return watch._asdict() if watch else None


@router.get("/results", tags=["results"], responses=TABLE, response_class=Response)
def export_results(context: Caller, options: TableOptions) -> Response:
    return table_response(context, "results", **options)


@router.post("/results", tags=["results"], openapi_extra=FILE_BODY)
def import_results(context: Caller, dataset: str, scorer: str, content: Upload) -> Imported:
    """The body is a file of result rows, as for `tracejury import-results`."""
    source = "the request", io.BytesIO(content)
    return Imported(**result_import.import_results(context, dataset, scorer, source).as_json())
