"""Runs ONNX graphs with ONNX Runtime, on the processor or an NVIDIA GPU, with its telemetry off."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tracejury.scorers.local.machine import count_cores
from tracejury.scorers.local.runtime import MAX_STREAMS

# Its official builds report to Microsoft from the moment they start, unless this is set first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # For older releases, which know no such variable.

TITLE = "ONNX Runtime"

_CUDA = "CUDAExecutionProvider"
_ERRORS_ONLY = 3


class Session:
    def __init__(self, graph: Path | bytes, provider: str | tuple[str, dict[str, Any]]) -> None:
        cores = count_cores()
        self.streams = min(MAX_STREAMS, cores)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ERRORS_ONLY
        # Each caller's own thread works too, and they all share the rest.
        options.intra_op_num_threads = cores - self.streams + 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False  # It would plan, and keep, a block of memory for each length.
        self.session = onnxruntime.InferenceSession(
            graph, options, providers=[provider], enable_fallback=False
        )

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        return list(self.session.run(None, dict(inputs)))


def load(graph: Path | bytes) -> Session:
    return Session(graph, "CPUExecutionProvider")


def keep(graph: Path) -> None:
    """It starts quickly from the graph as it is."""


def load_kept(graph: Path) -> Session:
    return load(graph)


def identity() -> list[str]:
    return []


def load_on_gpu(graph: Callable[[], Path | bytes]) -> Session:
    if _CUDA not in onnxruntime.get_available_providers():
        raise RuntimeError("this build of ONNX Runtime has no CUDA")
    onnxruntime.preload_dlls()  # Finds CUDA and cuDNN where pip put them.
    session = Session(graph(), (_CUDA, {"use_tf32": 0}))  # TF32 keeps only ten bits of each number.
    if _CUDA not in session.session.get_providers():
        raise RuntimeError("CUDA did not start")
    return session
