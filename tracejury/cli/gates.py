"""The command that checks rates, means and changes in CI."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tracejury.cli.common import (
    PARTLY_DONE,
    answer,
    baseline_where_option,
    dataset_option,
    in_workspace,
    output_file,
    pair_by_option,
    share,
    usual_scorer_option,
    where_option,
)
from tracejury.cli.comparing import score_option, score_sides

if TYPE_CHECKING:
    from tracejury.workflows.context import Context
    from tracejury.workflows.insights.gates import Outcome


_LIMITS: dict[str, Any] = {"type": (str, share), "multiple": True}
_AMOUNTS: dict[str, Any] = {"type": (str, float), "multiple": True, "metavar": "FIELD NUMBER"}
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@dataset_option
@usual_scorer_option
@where_option
@click.option(
    "--max-rate",
    metavar="ID SHARE",
    help="Present, or with CHOICE=OPTION that option, in at most this share.",
    **_LIMITS,
)
@click.option(
    "--min-rate",
    metavar="ID SHARE",
    help="Present, or with CHOICE=OPTION that option, in at least this share.",
    **_LIMITS,
)
@click.option("--min-pass-rate", metavar="RUBRIC SHARE", help="At least this share passes.", **_LIMITS)
@click.option("--baseline", default="", metavar="NAME", help="The dataset that changes are measured from.")
@click.option("--max-rise", metavar="ID SHARE", help="A rate rises by at most this much.", **_LIMITS)
@click.option("--max-fall", metavar="ID SHARE", help="A rate falls by at most this much.", **_LIMITS)
@click.option("--max-mean", help="A field's mean is at most this.", **_AMOUNTS)
@click.option("--min-mean", help="A field's mean is at least this.", **_AMOUNTS)
@click.option("--max-mean-rise", help="A mean rises by at most this much, in its own unit.", **_AMOUNTS)
@click.option("--max-mean-fall", help="A mean falls by at most this much, in its own unit.", **_AMOUNTS)
@click.option(
    "--no-rise",
    metavar="ID",
    multiple=True,
    help="Case by case, a rate or a field shows no rise beyond chance.",
)
@click.option("--no-fall", metavar="ID", multiple=True, help="The same for a fall.")
@pair_by_option
@baseline_where_option
@click.option("--junit", type=_FILE, help="Write the results as JUnit XML.")
@click.option("--markdown", type=_FILE, help="Write the results as Markdown, for a pull request.")
@click.option("--accept-unchecked", is_flag=True, help="Go by the scorer where no audit is finished.")
@click.option("--audit-size", type=click.IntRange(1), help="Read audits at this size, not the planned one.")
@score_option
@in_workspace
def check(
    context: Context, dataset: str, score: bool, junit: Path | None, markdown: Path | None, **options: Any
) -> None:
    """Exit with 1 if a rate or a mean may be past a limit. A SHARE is like 0.05 or 5%. Limits may repeat."""
    from tracejury.domain.errors import TraceJuryError
    from tracejury.workflows.insights import gate_reports, gates, metrics

    def write_files(outcomes: list[Outcome], refusal: str = "") -> None:
        if junit:
            with output_file(context, junit) as file:
                file.write(gate_reports.as_junit(dataset, outcomes, refusal))
        if markdown:
            with output_file(context, markdown) as file:
                file.write(gate_reports.as_markdown(dataset, terms.baseline, outcomes, refusal).encode())

    wanted = [gates.Gate(kind, *limit) for kind in gates.KINDS for limit in options.pop(kind)]
    wanted += [gates.Gate(kind, name) for kind in gates.PAIRED_KINDS for name in options.pop(kind)]
    terms = gates.Terms(**options)
    try:
        if score:
            terms = terms._replace(scorer=terms.scorer or metrics.usual_scorer(context, dataset))
            for metric in filter(
                None, [gates.scored_metric(context, dataset, gate, terms.scorer) for gate in wanted]
            ):
                score_sides(context, metric, terms.pairing(dataset))
        outcomes = gates.check(context, dataset, wanted, terms)
    except TraceJuryError as error:
        write_files([], str(error))  # Or CI would read the files that an earlier check left.
        raise
    write_files(outcomes)
    answer(gates.as_json(outcomes), "\n".join(map(str, outcomes)))
    if not all(outcome.passed for outcome in outcomes):
        sys.exit(PARTLY_DONE)
