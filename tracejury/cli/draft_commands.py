"""Commands for the draft loop: try, label, compare, rewrite and save."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

import click

from tracejury.cli.common import (
    PARTLY_DONE,
    answer,
    dataset_option,
    say,
    scorer_option,
)
from tracejury.cli.definitions import (
    answer_changes,
    at_workbench,
    define,
    definitions,
    diff_lines,
    question_of,
    read_file,
    yes_option,
)

if TYPE_CHECKING:
    from tracejury.workbench import Workbench

file_argument = click.argument("file", type=click.File("rb"), required=False)
name_option = click.option(
    "--name", default="", metavar="NAME", help="Only this one. With no FILE, your draft of it."
)


def _said(result: Mapping[str, Any]) -> str:
    if result["status"] != "ok":
        return f"{result['status']}: {result['error']}"
    number = result.get("score", result.get(f"p_{result['verdict']}", result.get("confidence")))
    return " ".join([result["verdict"] or "unknown", *([] if number is None else [f"({number:.2f})"])])


def _answer_comparisons(found: Sequence[Mapping[str, Any]]) -> None:
    from tracejury.domain.draft_checks import Balance

    lines = []
    for one in found:
        lines += [question_of(one), *diff_lines(one["differences"])]
        for kind in ("broken", "fixed", "still_wrong"):
            lines += [
                f"{kind:<12}{case['trace_id']}\tlabel {case['label']}, was {_said(case['before'])}, "
                f"now {_said(case['after'])}"
                for case in one[kind]
            ]
        compared = one["still_right"] + sum(len(one[kind]) for kind in ("broken", "fixed", "still_wrong"))
        notes = {"undecided": "with no verdict", "beyond_limit": "beyond --limit", "held_back": "held back"}
        left_out = ", ".join(f"{one[name]:,} {words}" for name, words in notes.items() if one[name])
        summary = f"{Balance(len(one['fixed']), len(one['broken']))} Right on "
        summary += f"{one['still_right'] + len(one['fixed']):,} of {compared:,}."
        lines.append(
            (summary if compared else "No labelled traces to compare on.")
            + f" Left out: {left_out}." * bool(left_out)
        )
    answer(found, "\n".join(lines))
    if any(one["undecided"] for one in found):
        sys.exit(PARTLY_DONE)


@definitions.command("try")
@file_argument
@dataset_option
@name_option
@click.option("--sample", type=click.IntRange(1, 200), default=20, show_default=True, metavar="N")
@click.option("--like", default="", metavar="TRACE", help="Start the sample from this trace.")
@scorer_option
@yes_option
@at_workbench
def try_draft(workbench: Workbench, file: IO[bytes] | None, **options: Any) -> None:
    """Score a varied sample with what is new or reworded in FILE. It is kept as your draft, not saved."""
    found, lines = workbench.try_draft(read_file(file) if file else None, **options), []
    for one in found:
        lines += [question_of(one), *(f"Tested as: {statement}" for statement in one["statements"])]
        lines += [f"Track record: {record['state']}." for record in [one["track_record"]] if record]
        lines += [f"Advice: {tip['title']} {tip['remedy']}" for tip in one["advice"]]
        for row in sorted(one["results"], key=lambda row: row["group"], reverse=True):
            label = f", labelled {row['label']}" * bool(row["label"])
            lines.append(f"{row['group']:<15}{row['trace_id']}\t{_said(row)}{label}\t{row['quote']}")
            if row["origin"] == "rule":  # Its first finding only says its verdict again.
                lines += [f"{'':<15}{finding}" for finding in row["findings"][1:]]
    answer(found, "\n".join(lines))
    if any(row["status"] == "failed" for one in found for row in one["results"]):
        sys.exit(PARTLY_DONE)


@definitions.command()
@click.argument("name")
@click.argument("trace_id")
@click.argument("verdict")
@dataset_option
@at_workbench
def label(workbench: Workbench, name: str, trace_id: str, verdict: str, dataset: str) -> None:
    """Label a trace beside your draft."""
    workbench.label(name, trace_id, verdict, dataset=dataset)
    answer({"trace_id": trace_id, "label": verdict}, "Labelled.")


@definitions.command()
@file_argument
@dataset_option
@name_option
@click.option("--limit", type=click.IntRange(1), default=200, show_default=True, help="Of labelled traces.")
@scorer_option
@yes_option
@at_workbench
def compare(workbench: Workbench, file: IO[bytes] | None, **options: Any) -> None:
    """List the labelled traces that FILE's wording fixes and breaks. It is kept as your draft, not saved."""
    _answer_comparisons(workbench.compare(read_file(file) if file else None, **options))


@definitions.command()
@click.argument("name")
@dataset_option
@click.option("--writer", required=True, metavar="NAME", help="The chat judge that is sent the mistakes.")
@scorer_option
@yes_option
@at_workbench
def rewrite(workbench: Workbench, name: str, **options: Any) -> None:
    """Have a chat judge reword it from its mistakes, as your draft, and compare that."""
    _answer_comparisons(workbench.rewrite(name, **options))


@definitions.command()
@click.argument("name")
@click.option(
    "--new-meaning/--same-meaning",
    "meaning_changed",
    default=None,
    help="Whether its labels stay or carry over.",
)
@click.option(
    "--labels-apart", is_flag=True, help="Labels given beside earlier tries stay with those wordings."
)
@click.option("--merge", is_flag=True, help="First take in what others have saved. Your fields win.")
@at_workbench
def save(
    workbench: Workbench, name: str, meaning_changed: bool | None, labels_apart: bool, merge: bool
) -> None:
    """Save your draft, with the labels that you gave beside it."""
    if merge and (theirs := workbench.catch_up(name)):
        say("\n".join(["Others had changed:", *diff_lines(theirs)]))
    answer_changes(
        workbench.save(name, meaning_changed=meaning_changed, earlier_labels_hold=not labels_apart)
    )


@definitions.command()
@click.argument("name")
@at_workbench
def discard(workbench: Workbench, name: str) -> None:
    """Drop your draft's wording. Its labels are kept."""
    workbench.discard(name)
    answer({"discarded": name}, "Discarded.")


@definitions.command("held-back")
@click.argument("name")
@dataset_option
@scorer_option
@yes_option
@at_workbench
def held_back(workbench: Workbench, name: str, **options: Any) -> None:
    """Say how many of the labels that no draft has shown the saved wording gets right."""
    from tracejury.workflows.workbench.fixed_broken import HeldBackScore

    found = workbench.held_back(name, **options)
    lines = (
        f"{question_of(one)}: {HeldBackScore(one['right'], one['answered'], one['labels'])}" for one in found
    )
    answer(found, "\n".join(lines))


COMMANDS = (define, definitions)
