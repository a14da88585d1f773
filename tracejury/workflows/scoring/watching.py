"""Lets a dataset score a share of its new traces by itself, while the dashboard is up."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from tracejury.domain import filters
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import Ref
from tracejury.domain.users import clean_name
from tracejury.store import live, traces
from tracejury.store.live import Watch
from tracejury.store.runs import take_over
from tracejury.workflows import catalog, conflicts
from tracejury.workflows.context import Context, Dataset, StorageError
from tracejury.workflows.exploring import parts
from tracejury.workflows.scoring import planning, runs


class Setting(NamedTuple):
    """With no `definitions`, it scores what `score` does with no names. `message` says why it has stopped."""

    dataset: str
    share: float
    definitions: list[str]
    scorer: str
    budget: float | None
    spent: float
    message: str
    where: str = ""

    @property
    def settings(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("share", "definitions", "scorer", "budget", "where")}

    def __str__(self) -> str:
        what = ", ".join(self.definitions) or "all that is defined"
        which = f" that meet {parts.quoted(self.where)}" * bool(self.where)
        words = f"{self.share * 100:g}% of new traces{which} are scored by {self.scorer}, for {what}."
        return f"{words} {self.message}".strip()


def get(context: Context, dataset: str) -> Setting | None:
    db, found = context.database.connection, context.dataset(dataset)
    watch = next((one for one in live.watches(db) if one.dataset_id == found.id), None)
    if watch is None:
        return None
    singles, rubrics = _chosen(context, watch)
    run = runs.get(context, watch.run_id) if watch.run_id else None
    names, message = (
        [*singles, *(Ref("rubric", rubric).name for rubric in rubrics)],
        watch.message or (run.message if run else ""),
    )
    return Setting(
        found.name,
        watch.share,
        names,
        watch.scorer,
        watch.budget,
        _spent(context, watch),
        message,
        watch.filter,
    )


def set_watch(
    context: Context,
    dataset: str,
    share: float = 1,
    definitions: Sequence[str] = (),
    scorer: str = DEFAULT_SCORER,
    budget: float | None = None,
    *,
    where: str = "",
    seen: conflicts.Fields | None = None,
) -> Setting | None:
    """It covers traces that come from now on, so the dataset need not exist yet. A share of 0 ends it."""
    context.user.require_admin("have new traces scored")
    if not (0 <= share <= 1 and 0 <= (budget or 0) < math.inf):
        raise TraceJuryError("The share is from 0 to 1, such as 0.1 or 10%, and a budget is 0 or more.")
    profile, current = catalog.scorer(context, scorer).profile, catalog.load(context)
    if share and profile.may_charge and budget is None:
        raise TraceJuryError(f"“{scorer}” may charge, and nobody is asked before each run. Give a budget.")
    where = str(filters.parse(where))
    with context.database.write() as db:
        if seen is not None:
            stored = get(context, dataset)
            wanted = {
                "share": share,
                "definitions": [*definitions],
                "scorer": scorer,
                "budget": budget,
                "where": where,
            }
            conflicts.check_settings(
                "how new traces are scored", seen, stored.settings if stored else {}, wanted if share else {}
            )
        if not share:
            live.remove_watch(db, context.dataset(dataset).id)
            return None
        dataset_id, ids = traces.ensure_dataset(db, clean_name(dataset, "dataset")), live.definition_ids(db)
        chosen = json.dumps([ids[current.definition(name).ref] for name in definitions])
        watch = Watch(dataset_id, scorer, share, chosen, budget, 0, *live.newest(db, dataset_id), None, "")
        # Refuses now what could never be scored. With no traces yet, no field of the filter is known.
        _plan(context, context.dataset(dataset), watch._replace(filter=where * bool(watch.after_trace_id)))
        live.save_watch(db, watch._replace(filter=where))
        return get(context, dataset)


def score_new(context: Context) -> None:
    """One run a dataset at a time. What arrives during it waits for the next, as does a paused run."""
    db = context.database.connection
    for watch in live.watches(db):
        _, revision_id = live.newest(db, watch.dataset_id, watch.seen_revision_id)
        if not revision_id or (
            watch.run_id and runs.get(context, watch.run_id).state in ("active", "paused")
        ):
            continue
        dataset = next(one for one in context.datasets() if one.id == watch.dataset_id)
        after = watch._replace(seen_revision_id=revision_id, message="")
        try:
            planned = _plan(context, dataset, watch)
            with context.database.write():
                if watch in live.watches(
                    db
                ):  # Otherwise it has just been changed, or served by another process.
                    live.save_watch(db, _with_run(context, after, planned) if planned.pairs else after)
        except StorageError:
            raise
        except TraceJuryError as error:
            with context.database.write():
                if watch in live.watches(db):
                    live.save_watch(db, after._replace(message=str(error)))


def _with_run(context: Context, watch: Watch, planned: planning.Plan) -> Watch:
    spent = _spent(context, watch)
    left = None if watch.budget is None or not planned.is_paid else watch.budget - spent
    if left is not None and left <= 0:
        raise TraceJuryError("Its budget is spent. Save it with a new one to go on.")
    if watch.run_id:
        runs.cancel(context, watch.run_id)  # If it had stopped, the new one takes up what it left.
    run = runs.start(context, planned, accept_cost=True, budget=left)
    if watch.run_id and watch.filter:
        take_over(context.database.connection, watch.run_id, run.id)
    return watch._replace(spent=spent, run_id=run.id)


def _plan(context: Context, dataset: Dataset, watch: Watch) -> planning.Plan:
    """A trace's place in the dataset's lasting random order says whether it is in the sample."""
    singles, rubrics = _chosen(context, watch)
    if json.loads(watch.definition_ids) and not (singles or rubrics):
        raise TraceJuryError("All that it scored is archived. Choose something else.")
    return planning.plan(
        context,
        dataset.name,
        singles,
        rubrics,
        scorer=watch.scorer,
        share=watch.share,
        after_trace_id=watch.after_trace_id,
        where=watch.filter,
        keeps_students=True,
    )


def _chosen(context: Context, watch: Watch) -> tuple[list[str], list[str]]:
    ids, wanted, current = (
        live.definition_ids(context.database.connection),
        json.loads(watch.definition_ids),
        catalog.load(context),
    )
    return (
        [single.id for single in current.singles.values() if ids[single.ref] in wanted],
        [one for one in current.rubrics if ids["rubric", one] in wanted],
    )


def _spent(context: Context, watch: Watch) -> float:
    return watch.spent + (runs.get(context, watch.run_id).spent if watch.run_id else 0)
