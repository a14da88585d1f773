"""Commands that read the cases behind a comparison: side by side, by Explain, and by blind picks."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator
from functools import wraps
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from tracejury.cli.common import (
    answer,
    baseline_where_option,
    dataset_option,
    in_workspace,
    pair_by_option,
    usual_scorer_option,
    where_option,
)
from tracejury.cli.explaining import found_in_words, hints_option
from tracejury.workflows.pairing.request import Pairing

if TYPE_CHECKING:
    from tracejury.domain.alignment import Run, Turn
    from tracejury.workflows.context import Context
    from tracejury.workflows.pairing.reading import OpenCase

_SIGNS = {"same": "=", "words": "~", "result": "~", "action": "!"}
_NARROWEST = 30

_ROW_HELP = "A row of the comparison: a question's id, choice=option, score.RUBRIC or a field."
reviewer_option = click.option("--reviewer", metavar="NAME", help="Whose pick it is. Default: yours.")


def with_pairing(command: Callable[..., None]) -> Callable[..., None]:
    """Pass the open workspace and the two runs as the first arguments."""

    @dataset_option
    @click.option("--baseline", required=True, metavar="NAME", help="The dataset of the run before.")
    @pair_by_option
    @where_option
    @baseline_where_option
    @usual_scorer_option
    @in_workspace
    @wraps(command)
    def run(context: Context, **options: Any) -> None:
        names = ("dataset", "baseline", "pair_by", "where", "baseline_where")
        dataset, baseline, by, where, baseline_where = (options.pop(name) or "" for name in names)
        command(
            context, Pairing(dataset, baseline, by, where, baseline_where, options.pop("scorer")), **options
        )

    return run


@click.command("side-by-side")
@click.argument("case", default="")
@click.option("--row", default="", metavar="NAME", help=f"{_ROW_HELP} With no CASE, its worst one is opened.")
@click.option("--trace", "trace_id", default="", metavar="ID", help="The new run's trial to show.")
@click.option("--baseline-trace", "baseline_trace_id", default="", metavar="ID", help="The baseline's.")
@with_pairing
def side_by_side(context: Context, pairing: Pairing, case: str, **chosen: str) -> None:
    """Align two runs of one case, and say where they part. CASE is a value of what they are paired by."""
    from tracejury.workflows.pairing import reading

    opened = reading.side_by_side(context, pairing, case, **chosen)
    answer(opened.as_json(), "\n".join(_case_in_words(opened)))


@click.command()
@click.option("--row", required=True, metavar="NAME", help=_ROW_HELP)
@click.option("--moved", type=click.Choice(["rose", "fell"]), help="Default: the way that is worse.")
@hints_option
@with_pairing
def regressions(context: Context, pairing: Pairing, row: str, moved: str | None, hints: bool) -> None:
    """Find what sets the new runs of the cases that got worse apart from those of the other cases."""
    from tracejury.workflows.pairing import regressions

    found = regressions.explain(context, pairing, row, moved or "")
    lines = [found.conclusion, *found_in_words(found.explanation, hints=hints)]
    lines += ["", f"The filter for their new runs is {found.explanation.where}"]
    answer(found.as_json(hints=hints), "\n".join(lines))


@click.group()
def pick() -> None:
    """Pick the better of two runs, blind. `win-rate` sums the picks up, and `export picks` lists them."""


@pick.command("next")
@reviewer_option
@with_pairing
def next_pair(context: Context, pairing: Pairing, reviewer: str | None) -> None:
    """Show two runs of a random case, as A and B. It is the same pair until it has a pick."""
    from tracejury.workflows.pairing import preferring

    offer = preferring.next_pair(context.as_claimed(reviewer), pairing)
    answer(offer.as_json(), offer.in_words)


@pick.command("give")
@click.argument("pair")
@click.argument("choice", type=click.Choice(["a", "b", "tie", "cannot_tell"], case_sensitive=False))
@click.option("--note", default="", metavar="TEXT", help="Why.")
@reviewer_option
@in_workspace
def give(context: Context, pair: str, choice: str, note: str, reviewer: str | None) -> None:
    """Say which run is better. PAIR is the id that `pick next` printed."""
    from tracejury.workflows.pairing import preferring

    pick_id = preferring.pick(context.as_claimed(reviewer), pair, choice, note=note)
    answer({"id": pick_id}, f"Picked, with the id {pick_id}.")


@pick.command()
@click.argument("pick_id", metavar="PICK")
@reviewer_option
@in_workspace
def undo(context: Context, pick_id: str, reviewer: str | None) -> None:
    """Take back the pick with this id. Its pair is offered again."""
    from tracejury.workflows.pairing import preferring

    preferring.undo(context.as_claimed(reviewer), pick_id)
    answer({"id": pick_id}, "Undone. `export picks --history` still has it.")


@click.command("win-rate")
@with_pairing
def win_rate(context: Context, pairing: Pairing) -> None:
    """Say how often blind picks go to the new run, with a range. Each case counts once."""
    from tracejury.workflows.pairing import win_rates

    found = win_rates.win_rate(context, pairing)
    remarks = found.remarks or ["Pick on the Compare page, or with `tracejury pick next`."]
    answer(found.as_json(), "\n".join([found.conclusion, *remarks]))


def _case_in_words(opened: OpenCase) -> Iterator[str]:
    alignment, width = opened.alignment, max(_NARROWEST, (shutil.get_terminal_size().columns - 3) // 2)

    def line(left: str, sign: str, right: str) -> str:
        left, right = (text if len(text) <= width else f"{text[: width - 1]}…" for text in (left, right))
        return f"{left:<{width}} {sign} {right}".rstrip()

    yield ". ".join(filter(None, (opened.title, opened.move_in_words)))
    yield f"{opened.conclusion}\n"
    before, after = (f"{side.dataset}: {side.shown.brief.trace_id}" for side in (opened.before, opened.after))
    yield line(before, " ", after)
    if alignment.shared:
        yield f"(The same start: {alignment.shared:,} turn{'' if alignment.shared == 1 else 's'})"
    for row, (turn, other) in list(zip(alignment.rows, alignment.turns, strict=True))[alignment.shared :]:
        sign = _SIGNS.get(row.kind, "<" if turn else ">")
        lines = _turn_in_words(alignment.first, turn), _turn_in_words(alignment.second, other)
        yield from (line(left, sign, right) for left, right in zip_longest(*lines, fillvalue=""))
    yield "\n= the same   ~ other words or results   ! other calls   < > on one side only"


def _turn_in_words(run: Run, turn: Turn | None) -> list[str]:
    if not turn:
        return []
    said = run.said(turn)
    lines = [f"{said.role}: {said.text}"] if said.text or not turn.calls else []
    lines += [f"calls {call.name} {call.arguments}" for call in turn.calls]
    return [f"#{turn.message + 1} {' '.join(text[:1000].split())}" for text in lines]


COMMANDS = (side_by_side, regressions, pick, win_rate)
