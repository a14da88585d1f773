"""Which of an audit's draws count, and with what verdict."""

from collections.abc import Container, Sequence

from tracejury.domain import verdicts
from tracejury.domain.labels import Label, standing

USUAL_SIZE, USUAL_RUBRIC_SIZE = 100, 50
USUAL_PAIRS = 50
MAX_DRAWS = 10_000
# In place of a verdict: the draw is yet to be looked at, or was and has no blind verdict.
PENDING, UNRESOLVED = "pending", "unresolved"


def draw_state(events: Sequence[Label], outcomes: Container[str], *, is_passed_on: bool) -> str:
    """A verdict, PENDING or UNRESOLVED. `is_passed_on`: someone skipped it, or saw the scorer's answer."""
    if (verdict := verdicts.audited(events)) and verdict in outcomes:
        return verdict
    return UNRESOLVED if is_passed_on or standing(events) else PENDING


def counted_draws(strata: Sequence[int], is_pending: Sequence[bool]) -> list[int]:
    """The positions of each stratum's unbroken run of finished draws.

    The draw that breaks a run is among them if a later one is finished: it may have been passed over
    for being hard, so it counts as unresolved.
    """
    last_finished = max((position for position, pending in enumerate(is_pending) if not pending), default=-1)
    counted, broken = [], set()
    for position, stratum in enumerate(strata[: last_finished + 1]):
        if stratum not in broken:
            counted.append(position)
        if is_pending[position]:
            broken.add(stratum)
    return counted
