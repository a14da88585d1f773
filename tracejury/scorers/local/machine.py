"""Times this machine on the model's kind of work, for an estimate before the model has run or been fetched."""

import time
from functools import cache

_TOKENS, _WIDTH, _INNER = 192, 768, 1536
_TRIES = 10
_USUAL_SECONDS = 0.002  # On the machine that the scorer's usual speed is from.
_SLOWEST, _FASTEST = 0.1, 8.0


@cache
def relative_speed() -> float:
    """From a product of matrices on every core. The best try counts, as others may have been interrupted."""
    import numpy as np

    states, weights = np.ones((_TOKENS, _WIDTH), np.float32), np.ones((_WIDTH, _INNER), np.float32)
    times = []
    for _ in range(_TRIES):
        started = time.perf_counter()
        np.matmul(states, weights)
        times.append(time.perf_counter() - started)
    return min(_FASTEST, max(_SLOWEST, _USUAL_SECONDS / min(times)))
