"""Routes for backups and for deleting a dataset. All are for admins."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import FileResponse, Response

from tracejury.api.common import Caller
from tracejury.domain.errors import TraceJuryError
from tracejury.workflows import backups
from tracejury.workflows.datasets import deleting

router = APIRouter(prefix="/api/v1", tags=["workspace"])

_SQLITE = "application/vnd.sqlite3"


@router.get("/datasets/contents")
def dataset_contents(context: Caller, dataset: str) -> dict[str, Any]:
    """What deleting it would remove, and the backups that hold it."""
    return deleting.preview(context, dataset).as_json()


@router.delete("/datasets")
def delete_dataset(context: Caller, dataset: str, confirm: str = "") -> dict[str, Any]:
    """Erase it, with its results and labels. `confirm` repeats its name."""
    if confirm != dataset:
        raise TraceJuryError(
            f"{deleting.preview(context, dataset).warning} To go on, repeat its name as confirm."
        )
    return deleting.delete(context, dataset).as_json()


@router.get("/backups")
def list_backups(context: Caller) -> list[dict[str, Any]]:
    return [one.as_json() for one in backups.listed(context.folder, context.user)]


@router.post("/backups", status_code=201)
def back_up(context: Caller) -> dict[str, Any]:
    """Into the workspace's own folder `backups`."""
    return backups.back_up(context).as_json()


@router.get("/backups/{name:path}", responses={200: {"content": {_SQLITE: {}}}}, response_class=Response)
def download_backup(context: Caller, name: str) -> Response:
    path = backups.named(context, name).path
    return FileResponse(path, headers={"Cache-Control": "no-store"}, media_type=_SQLITE, filename=path.name)


@router.delete("/backups/{name}", status_code=204)
def remove_backup(context: Caller, name: str) -> None:
    backups.remove(context, name)


@router.post("/backups/{name}/restore")
def restore_backup(context: Caller, name: str) -> dict[str, Any]:
    """Put it in the workspace's place. What it replaces is kept as `safety_copy`."""
    return backups.restore(context.folder, context.user, backups.named(context, name).path).as_json()
