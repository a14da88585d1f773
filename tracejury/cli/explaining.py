"""The commands that say what a dataset holds, and what sets some of its traces apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from tracejury.cli.common import answer, dataset_option, in_workspace, task_field_option, usual_scorer_option

if TYPE_CHECKING:
    from tracejury.domain.explanations import Explanation, Finding
    from tracejury.workflows.context import Context
    from tracejury.workflows.exploring.first_look import FirstLook

hints_option = click.option(
    "--hints", is_flag=True, help="Also list weaker links, which could well be chance."
)


@click.command()
@dataset_option
@click.option(
    "--topics", "find_topics", is_flag=True, help="Find its topics first, with a small local model."
)
@in_workspace
def look(context: Context, dataset: str, find_topics: bool) -> None:
    """Take a first look at a dataset: its size, outcomes, tools, loops, topics and a few traces to read."""
    from tracejury.workflows.exploring import first_look

    report = first_look.report(context, dataset, find_topics=find_topics)
    answer(report, "\n".join(_look_in_words(first_look.take(context, dataset), report["topics"])))


@click.command()
@dataset_option
@click.option("--where", default="", metavar="FILTER", help="The traces to explain, such as reward=0.")
@click.option("--within", default="", metavar="FILTER", help="Compare only the traces that meet this filter.")
@task_field_option
@hints_option
@click.option("--save", type=click.IntRange(1), metavar="N", help="Save finding N as a rule, and score it.")
@usual_scorer_option
@in_workspace
def explain(
    context: Context, dataset: str, where: str, hints: bool, save: int | None, **options: Any
) -> None:
    """Find what sets the traces that meet a filter apart from the others."""
    from tracejury.workflows.exploring import explaining, finding_rules
    from tracejury.workflows.scoring import executor

    found = explaining.explain(context, dataset, where, **options)
    overall, reply = found.overall, found.as_json(hints=hints)
    lines = [f"{overall.met:,} of {overall.traces:,} traces meet {found.where}. {found.verdict}"]
    lines += found_in_words(found, hints=hints)
    if save:
        behavior, run = finding_rules.save(context, dataset, found.numbered(save, hints=hints))
        if run:
            executor.finish(context, run)
        reply["saved"] = behavior.id
        lines.append(f"Saved as the behavior {behavior.id}, and scored.")
    answer(reply, "\n".join(lines).strip())


def found_in_words(found: Explanation, *, hints: bool) -> list[str]:
    from tracejury.domain.explanations import CAVEAT

    lines = list(_findings_in_words(found.findings, found, 1))
    if hints and found.hints:
        lines += ["", "Weaker links, which could well be chance:"]
        lines += _findings_in_words(found.hints, found, len(found.findings) + 1)
    lines += ["", *[CAVEAT] * bool(found.findings), *found.remarks]
    if found.hints and not (hints or found.findings):
        lines.append("--hints lists the links that came closest.")
    return lines


def _findings_in_words(findings: Sequence[Finding], found: Explanation, first: int) -> Iterator[str]:
    for number, finding in enumerate(findings, first):
        yield f"\n{number}. {finding.in_words(found.where, found.outcome)}"
        counts = (f"{side.met:,} of {side.traces:,}" for side in (finding.inside, finding.outside))
        yield f"   {finding.where}: {', against '.join(counts)}"
        if finding.similar:
            yield f"   Goes with: {', '.join(other.where for other in finding.similar)}"


def _look_in_words(found: FirstLook, topics: list[dict[str, Any]] | None) -> Iterator[str]:
    yield found.size_in_words
    for outcome in found.outcomes:
        yield f"\n{outcome.field}" + ("" if outcome.mean is None else f", mean {outcome.mean_in_words}")
        yield from (f"  {count.traces:>9,}  {count.term}" for count in outcome.values)
    if found.tools:
        yield (
            f"\nTraces that call a tool: {found.with_tools.traces:,}. "
            f"With a failed call: {found.errors.traces:,}. With a repeated call: {found.loops.traces:,}."
        )
        yield f"  {'Calls':>9}  {'Failed':>6}  {'Repeated':>8}  Tool"
        for tool in found.tools:
            yield f"  {tool.calls:>9,}  {tool.error_percent:>6}  {tool.repeated_calls:>8,}  {tool.name}"
        if found.rarer_tools:
            yield f"  And {found.rarer_tools:,} rarer tools."
    yield "\nLargest topics:" if topics else "\nAdd --topics to see what the requests are about."
    yield from (f"  {topic['traces']:>9,}  {topic['name']}" for topic in topics or ())
    if found.to_read:
        yield "\nTo read:"
        yield from (f"  {pick.trace_id}  ({pick.why})  {pick.opening[:70]}" for pick in found.to_read)


COMMANDS = (look, explain)
