"""Aligning two runs: how often turns find their partners, how long it takes, and the win rate's range."""

import tempfile
import time
from contextlib import closing
from difflib import SequenceMatcher
from itertools import product
from random import Random

import numpy as np
from scipy.stats import multinomial

from tests.support import SHARED
from tracejury.domain import marking
from tracejury.domain.alignment import Alignment, Run
from tracejury.domain.traces import Message, Trace
from tracejury.store import traces
from tracejury.templating import render
from tracejury.workflows.imports import importing
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.pairing.win_rates import win_interval

Turn = list[Message]
DROPPED = ADDED = 0.15
REWORDED = 0.4
CHANCES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)


def airline_runs() -> list[Trace]:
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        importing.import_traces(context, "d", [importing.as_source(SHARED / "data" / "airline_runs.json")])
        return list(traces.load_all(context.database.connection, context.dataset("d").id, history=False))


def turns_of(trace: Trace) -> list[Turn]:
    return [[trace.messages[index] for index in (turn.message, *turn.results)] for turn in Run(trace).turns]


def edited(turns: list[Turn], others: list[Turn], chance: Random) -> list[tuple[int | None, Turn]]:
    """Turns dropped, others added from other runs, and words replaced. Each comes with its former place."""
    words = [word for turn in others[:200] for word in turn[0].text.split()]
    found: list[tuple[int | None, Turn]] = []
    for place, (said, *results) in enumerate(turns):
        if chance.random() < ADDED:
            found.append((None, chance.choice(others)))
        if chance.random() >= DROPPED:
            text = " ".join(
                chance.choice(words) if chance.random() < REWORDED else word for word in said.text.split()
            )
            found.append((place, [said._replace(text=text), *results]))
    return found


def partners(runs: list[Trace]) -> None:
    chance, right, total = Random(0), dict.fromkeys(("aligned", "by position", "by difflib"), 0), 0
    for run in runs:
        others = [turn for other in runs if other is not run for turn in turns_of(other)[1:]]
        turns = turns_of(run)
        changed = edited(turns, others, chance)
        true = {(place, at) for at, (place, _) in enumerate(changed) if place is not None}
        alignment = Alignment(run, Trace("", tuple(message for _, turn in changed for message in turn)))
        places = [
            {turn.message: at for at, turn in enumerate(side.turns)}
            for side in (alignment.first, alignment.second)
        ]
        found = {(places[0].get(row.first), places[1].get(row.second)) for row in alignment.rows}
        matcher = SequenceMatcher(
            None, [turn[0] for turn in turns], [turn[0] for _, turn in changed], autojunk=False
        )
        diffed = {
            pair
            for _, *ends in matcher.get_opcodes()
            for pair in zip(range(*ends[:2]), range(*ends[2:]), strict=False)
        }
        right["aligned"] += len(true & found)
        right["by position"] += sum(place == at for place, at in true)
        right["by difflib"] += len(true & diffed)
        total += len(true)
    print(
        f"Of {total:,} turns, beside their partner:",
        {way: f"{count / total:.3f}" for way, count in right.items()},
    )


def speed(runs: list[Trace]) -> None:
    sides = [[message for run in runs[start::2] for message in run.messages[1:]] * 10 for start in (0, 1)]
    render("transcript", runs[0])
    for size in (30, 500, 5000):
        first, second = (Trace("", tuple(messages[:size])) for messages in sides)
        started = time.process_time()
        alignment = Alignment(first, second)
        page = alignment.page(alignment.shared)
        marks = marking.marks(alignment, page)
        aligned = time.process_time()
        for trace, part, side in zip((first, second), alignment.messages_in(page), marks, strict=True):
            render("transcript", trace, part=part, **side._asdict())
        drawn = time.process_time()
        print(
            f"{size:,} messages a side: {aligned - started:.3f} s to align, {drawn - aligned:.3f} s to draw"
        )


def coverage() -> None:
    """Exactly, over every count of wins, ties and losses."""
    for cases in (10, 20, 50):
        counts = np.array(
            [
                (lost, tied, cases - lost - tied)
                for lost in range(cases + 1)
                for tied in range(cases + 1 - lost)
            ]
        )
        ranges = np.array([win_interval(np.repeat([0, 0.5, 1], each))[1:] for each in counts])
        held = {}
        for ties, wins in product((0, 0.2, 0.5, 0.8), CHANCES):
            chances = multinomial.pmf(counts, cases, [(1 - ties) * (1 - wins), ties, (1 - ties) * wins])
            truth = ties / 2 + (1 - ties) * wins
            held[ties, wins] = chances @ ((ranges[:, 0] <= truth) & (truth <= ranges[:, 1]))
        false = max(1 - share for (_, wins), share in held.items() if wins == 0.5)
        shares = list(held.values())
        print(f"{cases} cases: coverage at least {min(shares):.3f}, and {np.mean(shares):.3f} on average")
        print(f"  With no true preference, one is found at most {false:.3f} of the time")


def main() -> None:
    runs = airline_runs()
    partners(runs)
    speed(runs)
    coverage()


if __name__ == "__main__":
    main()
