"""Chooses between the processor and an NVIDIA GPU, by trying both."""

import logging
import os
import time
from collections.abc import Callable
from importlib.metadata import distributions
from pathlib import Path

import numpy as np

from tracejury.domain.errors import ScorerUnavailableError
from tracejury.scorers.local import runtime
from tracejury.scorers.local.model import Model, Reading, graph_for, on_processor

DEVICE_VARIABLE = "TRACEJURY_DEVICE"
CPU, GPU = "CPU", "GPU"

_PROBES = [[1, *range(1000, 1000 + length), 2, *range(1000, 1008), 2] for length in (10, 60, 240, 490)]
_TOLERANCE = 0.05
_LEAST_COSINE = 0.98

logger = logging.getLogger(__name__)


def _wanted_device() -> str:
    """CPU, GPU, or "" for whichever is quicker."""
    wanted = os.environ.get(DEVICE_VARIABLE, "").strip().upper()
    if wanted not in ("", CPU, GPU):
        raise ScorerUnavailableError(f"{DEVICE_VARIABLE} is “{wanted}”. Set it to CPU or GPU, or unset it.")
    return wanted


def load(folder: Path) -> tuple[Model, str]:
    """The model, and the device that it is on."""
    wanted = _wanted_device()
    processor = on_processor(folder, runtime.chosen())
    if wanted == GPU or (not wanted and _has_gpu_build()):
        return choose(processor, lambda: _on_gpu(folder), insist=wanted == GPU)
    return processor, CPU


def choose(processor: Model, load_gpu: Callable[[], Model], *, insist: bool) -> tuple[Model, str]:
    """A GPU is used only if it gives the processor's answers, because both store under one fingerprint."""
    try:
        gpu = load_gpu()
        list(gpu.read(_PROBES))  # The first run of each length chooses its kernels.
        answers, gpu_seconds = _probe(gpu)
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        fault = f"it did not run ({str(error).strip()[:200]})"
    else:
        expected, seconds = _probe(processor)
        if all(map(_agree, answers, expected)):
            return (gpu, GPU) if insist or gpu_seconds < seconds else (processor, CPU)
        fault = "its answers differ from the processor's"
    if insist:
        raise ScorerUnavailableError(
            f"The GPU cannot be used: {fault}. It needs an NVIDIA driver and TraceJury's `nvidia` extra. "
            f"Unset {DEVICE_VARIABLE} to use the processor."
        )
    logger.warning("The model runs on the processor, and not the GPU: %s.", fault)
    return processor, CPU


def _has_gpu_build() -> bool:
    return any(distributions(name="onnxruntime-gpu"))


def _on_gpu(folder: Path) -> Model:
    from tracejury.scorers.local.with_onnxruntime import load_on_gpu

    return Model(folder, load_on_gpu(lambda: graph_for(folder, runtime.named(runtime.ONNX_RUNTIME))))


def _probe(model: Model) -> tuple[list[Reading], float]:
    started = time.perf_counter()
    return list(model.read(_PROBES)), time.perf_counter() - started


def _agree(reading: Reading, expected: Reading) -> bool:
    """Probabilities near 0 or 1 would agree by luck, so the states are compared too."""
    sizes = np.linalg.norm(reading.states, axis=1) * np.linalg.norm(expected.states, axis=1)
    is_aligned = (reading.states * expected.states).sum(axis=1) > _LEAST_COSINE * sizes
    return abs(reading.entailment - expected.entailment) <= _TOLERANCE and bool(is_aligned.all())
