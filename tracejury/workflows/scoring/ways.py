"""The three ways to score a large dataset, and which of them to suggest."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

from tracejury.domain.promises import Promise
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import fast_planning
from tracejury.workflows.scoring.planning import SAMPLE_SECONDS, Plan

Name = Literal["sample", "fast", "full"]

_MOST_SAMPLED = 1000  # It gives a rate to about three points.
_LONGEST_FAST_SECONDS = 2 * 3600
_SMALL_COST = 1.0


class Ways(NamedTuple):
    """The sample's plan only has its size, time and cost. Its traces are drawn when it starts."""

    plans: dict[Name, Plan]
    suggested: Name


def offered(context: Context, full: Plan, promise: Promise) -> Ways | None:
    """None where a student would save nothing. The fast way may be to finish an earlier run's check."""
    if full.escalation or full.traces < fast_planning.WORTH_IT_FROM:
        return None
    fast = fast_planning.plan(context, full, promise)
    if not _has_students(fast):
        fast = fast_planning.plan(context, full, promise, finish=True)
    if not _has_students(fast):
        return None
    plans: dict[Name, Plan] = {"sample": _sample(full), "fast": fast, "full": full}
    is_cheap = not full.is_paid or (full.cost is not None and full.cost <= _SMALL_COST)
    if is_cheap and full.seconds <= SAMPLE_SECONDS:
        return Ways(plans, "full")
    return Ways(plans, "fast" if fast.seconds <= _LONGEST_FAST_SECONDS else "sample")


def _has_students(planned: Plan) -> bool:
    return bool(planned.fast and planned.fast.taught)


def _sample(full: Plan) -> Plan:
    size = min(_MOST_SAMPLED, full.traces_in(SAMPLE_SECONDS))
    share = size / full.traces
    return replace(
        full,
        traces=size,
        pairs=math.ceil(share * full.pairs),
        seconds=share * full.seconds,
        calls=math.ceil(share * full.calls),
        cost=full.cost and share * full.cost,
    )
