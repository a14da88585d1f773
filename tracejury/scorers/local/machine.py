"""Times this machine on the model's kind of work, for an estimate before the model is fetched or has run."""

import os
import time
from functools import cache

import psutil

_TOKENS, _WIDTH = 96, 768
_TRIES = 20
# Of the machine that the scorer's usual speed is from.
_USUAL_SECONDS, _USUAL_CORES = 0.0012, 2
_SCALING = 0.8  # Twice the cores are less than twice as quick.


def count_cores() -> int:
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    return int(min(allowed, psutil.cpu_count(logical=False) or allowed))


@cache
def relative_speed() -> float:
    return float(_USUAL_SECONDS / core_seconds() * (count_cores() / _USUAL_CORES) ** _SCALING)


def core_seconds() -> float:
    """For a product of matrices on one core. The best try counts, as the others may have been interrupted."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    states, weights = np.ones((_TOKENS, _WIDTH), np.float32), np.ones((_WIDTH, _WIDTH), np.float32)
    times = []
    with threadpool_limits(1, "blas"):
        for _ in range(_TRIES):
            started = time.perf_counter()
            np.matmul(states, weights)
            times.append(time.perf_counter() - started)
    return min(times)
