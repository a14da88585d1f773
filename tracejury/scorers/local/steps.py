"""Work that needs the model is written as a generator, so that many questions can share its batches.

It yields the sequences that it needs next, is sent their passes, and returns its result.
"""

from collections.abc import Generator, Iterable
from typing import TypeVar

from tracejury.scorers.local.process import Pass, Tokens

Found = TypeVar("Found")
Steps = Generator[list[Tokens], list[Pass], Found]


def together(works: Iterable[Steps[Found]]) -> Steps[list[Found]]:
    """Advance several in step, and return their results in order."""
    running = dict(enumerate(works))
    replies: dict[int, list[Pass] | None] = dict.fromkeys(running)
    results: dict[int, Found] = {}
    while True:
        wanted = {}
        for position, reply in replies.items():
            try:
                wanted[position] = running[position].send(reply)  # type: ignore[arg-type]
            except StopIteration as stop:
                results[position] = stop.value
        if not wanted:
            return [results[position] for position in running]
        passes = iter((yield [sequence for sequences in wanted.values() for sequence in sequences]))
        replies = {position: [next(passes) for _ in sequences] for position, sequences in wanted.items()}
