"""The Python interface: the workflows behind one object, with tables as pandas frames."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tracejury.comparing import Comparing
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.profiles import DEFAULT_SCORER
from tracejury.domain.questions import QuestionKey
from tracejury.domain.users import User
from tracejury.exploring import Exploring
from tracejury.insights import Insights
from tracejury.workbench import Source, Workbench, read
from tracejury.workflows import backups
from tracejury.workflows.context import Context
from tracejury.workflows.datasets import browsing, deleting, exporting
from tracejury.workflows.definitions import defining, scorers
from tracejury.workflows.exploring import parts
from tracejury.workflows.imports import importing, label_import, note_import, result_import, undoing
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import labeling, learning, queue
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import (
    connecting,
    escalating,
    executor,
    fast_planning,
    planning,
    previewing,
    runs,
    trying,
)

if TYPE_CHECKING:
    import pandas as pd


__all__ = ["TraceJuryError", "User", "Workspace"]


class Workspace(Exploring):
    """A folder of datasets, definitions, results and labels. Refusals raise TraceJuryError."""

    def __init__(self, folder: str | Path | None = None, *, user: User | None = None) -> None:
        self._opened = open_workspace(folder, user)

    @property
    def _context(self) -> Context:
        return self._opened.pinned()

    @property
    def workbench(self) -> Workbench:
        return Workbench(self._context)

    @property
    def insights(self) -> Insights:
        return Insights(self._context)

    @property
    def comparing(self) -> Comparing:
        return Comparing(self._context)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the model's process, if one was started."""
        self._opened.close()

    def datasets(self) -> list[str]:
        return [dataset.name for dataset in self._context.datasets()]

    def delete_dataset(self, dataset: str, *, confirm: bool = False) -> dict[str, Any]:
        """Erase it. Returns what went, and the `backups` that still hold it."""
        if not confirm:
            warning = deleting.preview(self._context, dataset).warning
            raise TraceJuryError(f"{warning} To go on, pass confirm=True.")
        return deleting.delete(self._context, dataset).as_json()

    def backup(self, file: str | Path | None = None, *, overwrite: bool = False) -> dict[str, Any]:
        """To a file or into a folder, by default the workspace's own `backups`. Returns its `path`."""
        return backups.back_up(self._context, file, overwrite=overwrite).as_json()

    def backups(self) -> list[dict[str, Any]]:
        return [one.as_json() for one in backups.listed(self._opened.folder, self._opened.user)]

    def restore(self, file: str | Path) -> dict[str, Any]:
        """Put a backup in this workspace's place. What it replaces is kept as `safety_copy`."""
        return backups.restore(self._opened.folder, self._opened.user, file).as_json()

    def import_traces(
        self,
        *sources: "str | Path | pd.DataFrame",
        dataset: str,
        join: bool = True,
        same_id: importing.SameId = "auto",
        encoding: str = "",
        roles: Mapping[str, str] | None = None,
        records: str = "",
        skip: Sequence[str] = (),
        include: Sequence[str] = (),
        as_is: bool = False,
        **columns: str,
    ) -> dict[str, Any]:
        """Files, folders or frames. Returns added, unchanged, revised and rejected, and any `warnings`.

        `columns` are the command's: prompt_column, reply_column, text_column, role_column and so on.
        """
        layout = importing.layout(columns, roles, records=records, skip=skip, include=include)
        options = importing.Options(layout, encoding, join, same_id, as_is=as_is, can_undo=True)
        named = [importing.as_source(source) for source in sources]
        return importing.import_traces(self._context, dataset, named, options).as_json()

    def undo_import(self, dataset: str, import_id: str = "") -> dict[str, Any]:
        """Take back the latest import, or the one that returned this id, unless it has labels or notes."""
        return undoing.undo(self._context, dataset, import_id).as_json()

    def import_labels(
        self,
        file: str | Path,
        *,
        dataset: str,
        columns: Mapping[str, str] | None = None,
        values: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """`columns` maps columns to the questions they hold labels for, and `values` cells to labels."""
        mapping = label_import.LabelColumns(columns or {}, values or {})
        with Path(file).open("rb") as opened:
            return label_import.import_labels(
                self._context, dataset, (Path(file).name, opened), mapping
            ).as_json()

    def import_notes(self, file: str | Path, *, dataset: str) -> dict[str, Any]:
        with Path(file).open("rb") as opened:
            return note_import.import_notes(self._context, dataset, (Path(file).name, opened)).as_json()

    def import_results(self, file: str | Path, *, dataset: str, scorer: str) -> dict[str, Any]:
        with Path(file).open("rb") as opened:
            return result_import.import_results(
                self._context, dataset, scorer, (Path(file).name, opened)
            ).as_json()

    def define(self, definitions: Source, *, overwrite: bool = False) -> list[dict[str, Any]]:
        """Create or update behaviors, choices, rubrics and scorers, from a file or from its content.

        Without `overwrite`, it refuses to undo what others have saved since the user last exported, to
        revive what is archived, and to hide a scorer's paid results.
        """
        changes = defining.load_file(self._context, read(definitions), overwrite=overwrite)
        return [change._asdict() for change in changes]

    def scorers(self) -> list[dict[str, Any]]:
        """Each one's `name` and `kind`, its count of `results`, and whether it is `removed`."""
        return scorers.listed(self._context)

    def find_judges(self) -> list[dict[str, Any]]:
        """The providers whose key is set and the servers on this machine, each with its `models`."""
        return connecting.listed(self._context)

    def connect_judge(self, provider: str, model: str = "", **settings: Any) -> dict[str, Any]:
        """Ask it one built-in question, and add it if it answers. Returns its `name` and that `answer`."""
        return connecting.connect_by_name(self._context, provider, model, **settings).plain()

    def take_back(self, dataset: str, *, scorer: str = DEFAULT_SCORER) -> int:
        """Undo the dataset's escalations, and return how many. The judge's answers are kept as history."""
        return escalating.take_back(self._context, dataset, scorer)

    def remove_scorer(self, name: str) -> dict[str, Any]:
        """Take it out of every list, and cancel its runs. Its results are kept."""
        return scorers.set_removed(self._context, name, is_removed=True)._asdict()

    def restore_scorer(self, name: str) -> dict[str, Any]:
        return scorers.set_removed(self._context, name, is_removed=False)._asdict()

    def score(
        self,
        dataset: str,
        *,
        behaviors: Sequence[str] = (),
        choices: Sequence[str] = (),
        rubrics: Sequence[str] = (),
        scorer: str = DEFAULT_SCORER,
        where: str = "",
        sample: int | None = None,
        fast: bool = False,
        target: float | None = None,
        confidence: float | None = None,
        finish: bool = False,
        escalate: str = "",
        whole: bool = False,
        show_request: bool = False,
        accept_cost: bool = False,
        resend: bool = False,
        budget: float | None = None,
        cluster: str = "",
    ) -> dict[str, Any]:
        """Score what has no answer yet, and wait for it. Returns state, scored, failed and remaining.

        `where` is a filter. The judge `escalate` takes what is declined or doubted, or with `whole` all of
        it. With `show_request` nothing is scored, and `requests` has what would be sent for one trace.
        If it is `fast`, a student answers most traces, and `students` says what was shown of its `target`.
        """
        planned = planning.plan(
            self._context,
            dataset,
            [*behaviors, *choices],
            rubrics,
            scorer=scorer,
            sample=sample,
            resend=resend,
            escalate=escalate,
            whole=whole,
            where=where,
        )
        planned = fast_planning.as_asked(
            self._context, planned, fast=fast, target=target, confidence=confidence, finish=finish
        )
        if show_request:
            return {"requests": previewing.first_requests(self._context, planned)}
        run = executor.finish(
            self._context,
            runs.start(self._context, planned, accept_cost=accept_cost, budget=budget, cluster=cluster),
        )
        if run.state == "stopped":
            raise TraceJuryError(f"{run.message} {runs.advice(self._context, run)}".strip())
        return runs.outcome(self._context, run)

    def try_text(
        self,
        text: str,
        *,
        behaviors: Sequence[str] = (),
        choices: Sequence[str] = (),
        rubric: str | None = None,
        scorer: str = DEFAULT_SCORER,
    ) -> dict[str, Any]:
        """Score a reply or a transcript without storing it. Returns results, grade and policy."""
        return trying.start(self._context, text, [*behaviors, *choices], rubric, scorer=scorer).report()

    def send_to_queue(self, dataset: str, question: str, *, where: str = "") -> int:
        """Queue a question, or with "rubric/" all its dimensions, for a filter's traces. Returns how many."""
        return queue.send_named(self._context, browsing.Filter(dataset, where=where), question)

    def claim(
        self,
        dataset: str,
        question: str | None = None,
        *,
        count: int = 1,
        kind: str | None = None,
        audit: str | None = None,
        where: str = "",
    ) -> list[dict[str, str]]:
        """Lease items, or only "uncertain" or "audit" ones. Each is keyword arguments for `label`.

        With `audit`, a definition's id, they are only that open audit's. With `where`, a filter, they are
        only its traces', and none is an audit's.
        """
        key = QuestionKey.parse(question) if question else None
        part = parts.find(self._context, dataset, where)
        return [
            asdict(claim.subject)
            for claim in queue.claim(
                self._context, dataset, key, count=count, kind=kind, audit=audit, part=part
            )
        ]

    def label(
        self,
        dataset: str,
        trace_id: str,
        question: str,
        label: str | int,
        *,
        note: str | None = None,
        revision: str = "",
        version: str = "",
    ) -> str:
        """`question` is a behavior's or a choice's id, or "rubric/dimension". Returns the label's id."""
        subject = Subject(dataset, trace_id, question, revision, version)
        label_id = labeling.label(self._context, subject, str(label), note=note)
        learning.catch_up(self._context, fewest=learning.BATCH_LABELS)
        return label_id

    def undo(self, dataset: str, label_id: str) -> None:
        labeling.take_back(self._context, dataset, label_id, only_standing=False)
        learning.catch_up(self._context)

    def notes(self, dataset: str, *, history: bool = False, where: str = "") -> "pd.DataFrame":
        return self._frame("notes", dataset, history, where=where)

    def traces(self, dataset: str, *, history: bool = False, where: str = "") -> "pd.DataFrame":
        return self._frame("traces", dataset, history, where=where)

    def results(self, dataset: str, *, history: bool = False, where: str = "") -> "pd.DataFrame":
        return self._frame("results", dataset, history, where=where)

    def labels(self, dataset: str, *, history: bool = False, where: str = "") -> "pd.DataFrame":
        return self._frame("labels", dataset, history, where=where)

    def picks(self, dataset: str, *, history: bool = False, where: str = "") -> "pd.DataFrame":
        return self._frame("picks", dataset, history, where=where)

    def settled(self, dataset: str, *, where: str = "") -> "pd.DataFrame":
        return self._frame("settled", dataset, False, where=where)

    def audits(self, dataset: str, *, where: str = "") -> "pd.DataFrame":
        return self._frame("audits", dataset, False, where=where)

    def review(self, dataset: str, *, scorer: str | None = None, **narrowing: str) -> "pd.DataFrame":
        """Text, results and labels, by `where`, `search`, `behavior`, `choice`, `rubric` or `show`."""
        return self._frame("review", dataset, False, scorer, **narrowing)

    def _frame(
        self, what: str, dataset: str, history: bool, scorer: str | None = None, **narrowing: str
    ) -> "pd.DataFrame":
        import pandas as pd

        with self._opened.database.explained():
            only = exporting.narrowed(dataset, scorer, **narrowing)
            columns, rows = exporting.table(
                self._context, what, dataset, history=history, scorer=scorer, only=only
            )
            return pd.DataFrame(list(rows), columns=list(columns))
