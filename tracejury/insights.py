"""`Workspace.insights`: audits, rates and the scorer's quality, as the commands' --json gives them."""

from collections.abc import Mapping, Sequence
from typing import Any

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.questions import QuestionKey
from tracejury.workflows.context import Context
from tracejury.workflows.insights import differences, gates, measuring, metrics
from tracejury.workflows.reports import pins, summary
from tracejury.workflows.reports.request import Request
from tracejury.workflows.review import auditing, learning


class Insights:
    """A `name` is a definition's id, or "choice=option". A `question` is an id or "rubric/dimension".

    `where` is a filter: the figures are then of only the traces that meet it.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def start_audit(
        self,
        dataset: str,
        name: str,
        *,
        size: int | None = None,
        scorer: str | None = None,
        again: bool = False,
        where: str = "",
    ) -> None:
        metric = metrics.find(self._context, dataset, name, scorer).among(where)
        auditing.start(self._context, metric, size, again=again)

    def report(
        self,
        dataset: str,
        *,
        scorer: str | None = None,
        examples: bool = True,
        where: str = "",
        fields: Sequence[str] | None = None,
        task_field: str | None = None,
        baseline: str = "",
        pair_by: str = "",
        baseline_where: str = "",
        failure: str | None = None,
    ) -> dict[str, Any]:
        """Its findings and figures. `fields` are those to give the means of, and `failure` is a filter for
        the traces that ended badly. By default both are found from the data.
        """
        from tracejury.workflows.reports import composing

        request = Request(
            dataset, scorer, where, examples, fields, task_field, baseline, pair_by, baseline_where, failure
        )
        return composing.as_json(self._context, composing.compose(self._context, request))

    def report_html(self, dataset: str, **options: Any) -> str:
        """It takes the options of `report`. Without `examples`, it has no text from any trace or note."""
        from tracejury.workflows.reports import composing, page

        return page.as_html(self._context, composing.compose(self._context, Request(dataset, **options)))

    def summary(self, dataset: str) -> dict[str, Any]:
        """The summary that opens the report: its `text`, `author`, `time` and `version`."""
        return summary.current(self._context, dataset)._asdict()

    def summary_history(self, dataset: str) -> list[dict[str, Any]]:
        """Every version, the newest first."""
        return [save._asdict() for save in summary.history(self._context, dataset)]

    def set_summary(
        self, dataset: str, text: str, *, replaces: int | None = None, overwrite: bool = False
    ) -> dict[str, Any]:
        """Someone else's is replaced only if `replaces` is its version, or with `overwrite`."""
        return summary.save(self._context, dataset, text, replaces=replaces, overwrite=overwrite)._asdict()

    def pins(self, dataset: str) -> list[dict[str, Any]]:
        """The notes that the report shows as examples, in its order."""
        return pins.rows(self._context, dataset)

    def pin(self, dataset: str, note_id: str) -> None:
        pins.pin(self._context, dataset, note_id)

    def unpin(self, dataset: str, note_id: str) -> None:
        pins.pin(self._context, dataset, note_id, pinned=False)

    def check(
        self,
        dataset: str,
        *,
        baseline: str = "",
        scorer: str | None = None,
        accept_unchecked: bool = False,
        audit_size: int | None = None,
        where: str = "",
        no_rise: Sequence[str] = (),
        no_fall: Sequence[str] = (),
        pair_by: str = "",
        baseline_where: str = "",
        **limits: Mapping[str, float],
    ) -> dict[str, Any]:
        """Limits are named like the command's options: max_rate={"apology": 0.05} or no_fall=["reward"]."""
        wanted = [gates.Gate(kind, *one) for kind, shares in limits.items() for one in shares.items()]
        for kind, names in zip(gates.PAIRED_KINDS, (no_rise, no_fall), strict=True):
            wanted += [gates.Gate(kind, name) for name in ([names] if isinstance(names, str) else names)]
        terms = gates.Terms(baseline, scorer, accept_unchecked, audit_size, where, pair_by, baseline_where)
        return gates.as_json(gates.check(self._context, dataset, wanted, terms))

    def compare(
        self,
        dataset: str,
        name: str = "",
        *,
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
        if bool(name) == bool(field):
            raise TraceJuryError("Give either a definition's name or a numeric field.")
        metric = (
            metrics.find(self._context, dataset, name, scorer)
            if name
            else measuring.field(self._context, dataset, field, scorer, task_field)
        ).among(where)
        found = differences.compare(self._context, metric, baseline=baseline, field=by, period=period)
        paired = differences.paired(self._context, metric, baseline, pair_by)
        return found.as_json() | {"paired": paired and paired.as_one_row()}

    def quality(
        self, dataset: str, question: str, *, scorer: str | None = None, all_labels: bool = False
    ) -> dict[str, Any]:
        from tracejury.workflows.insights import quality, tiers

        key = QuestionKey.parse(question)
        metric = metrics.of_question(self._context, dataset, key, scorer)
        asked = self._context, metric, metric.question(key)
        found = quality.assess(*asked, all_labels=all_labels)
        return found.as_json() | tiers.plain(*asked, all_labels=all_labels)

    def set_learning(self, question: str, *, on: bool) -> None:
        learning.switch(self._context, QuestionKey.parse(question), on=on)
