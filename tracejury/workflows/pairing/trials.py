"""How steadily a run passes a case that it tries several times."""

from typing import Any, NamedTuple

import numpy as np

from tracejury.domain.columns import Ids, Numbers
from tracejury.domain.directions import LOWER
from tracejury.domain.rounding import in_percent
from tracejury.stats.paired import pass_all
from tracejury.workflows.pairing.cases import Cases, Run
from tracejury.workflows.pairing.measures import Measure

_MOST_K = 8


class Reliability(NamedTuple):
    """`pass_k` starts at k = 1. The `flaky` cases pass in some trials only. `listed` are those that
    this user may be told of.
    ."""

    pass_k: list[float]
    cases: int
    flaky: int
    listed: Ids


class TrialLine(NamedTuple):
    """One measure in one run."""

    cases: Cases
    run: Run
    run_name: str
    measure: Measure
    found: Reliability

    def __str__(self) -> str:
        chances = (f"pass^{k} {in_percent(chance)}" for k, chance in enumerate(self.found.pass_k, start=1))
        return f"{', '.join(chances)}; {self.found.flaky:,} of {self.found.cases:,} cases are flaky."

    def as_json(self) -> dict[str, Any]:
        return {
            "cases": self.found.cases,
            "pass^k": {str(k): chance for k, chance in enumerate(self.found.pass_k, start=1)},
            "flaky": self.cases.keys_of(self.found.listed),
        }


def reliability(
    sums: Numbers, counts: Numbers, counted: Ids, good: str, is_hidden: np.ndarray
) -> Reliability:
    """A trial passes with a 1, or where lower is good, with a 0. k goes up to the median number of trials."""
    tried = counts[counted]
    passes = tried - sums[counted] if good == LOWER else sums[counted]
    most = min(_MOST_K, int(np.median(tried)))
    flaky = counted[(passes > 0) & (passes < tried)]
    chances = [pass_all(passes, tried, k) for k in range(1, most + 1)]
    return Reliability(chances, len(counted), len(flaky), flaky[~is_hidden[flaky]])
