"""Chooses between the processor and a GPU, by trying both."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, TypeVar

DEVICE_VARIABLE = "TRACEJURY_DEVICE"

_PROBES = [[1, *range(1000, 1000 + length), 2, *range(1000, 1008), 2] for length in (30, 60, 120, 240)]
_TOLERANCE = 0.05


class Runs(Protocol):
    def entail(self, sequences: list[list[int]]) -> list[tuple[float, str]]: ...


Loaded = TypeVar("Loaded", bound=Runs)


def best_model(load: Callable[[str], Loaded], devices: list[str]) -> Loaded:
    """A GPU is used only if it gives the processor's answers, and sooner. Many laptops' do not."""
    if chosen := os.environ.get(DEVICE_VARIABLE):
        return load(chosen.upper())
    best = load("CPU")
    if gpus := [device for device in devices if device.startswith("GPU")]:
        expected, shortest = _probe(best)
        for device in gpus:
            with suppress(RuntimeError, ValueError):  # Its driver may refuse the graph, or lack the memory.
                answers, seconds = _probe(model := load(device))
                gap = max(abs(one - other) for one, other in zip(answers, expected, strict=True))
                if gap <= _TOLERANCE and seconds < shortest:
                    best, shortest = model, seconds
    return best


def _probe(model: Runs) -> tuple[list[float], float]:
    model.entail(_PROBES)  # The first run of each length compiles its kernels.
    started = time.perf_counter()
    return [entailment for entailment, _ in model.entail(_PROBES)], time.perf_counter() - started
