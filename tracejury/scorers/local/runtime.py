"""Imports OpenVINO with its usage statistics out of reach, and compiles models with it."""

import sys
from typing import Any

# `import openvino` loads a model converter that reports the import to an analytics service.
# A None entry makes that optional import fail, which OpenVINO expects and skips.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["compile_model", "devices", "ops", "ov"]

_MAX_STREAMS = 2  # They share the cores, but each needs some 300 MB of working memory.


def devices() -> list[str]:
    return list(ov.Core().available_devices)


def compile_model(model: Any, device: str = "CPU") -> Any:
    """`model` is a graph, or the path of one."""
    core = ov.Core()
    settings = {
        # Left alone, OpenVINO picks 16-bit floats on some processors, and scores would differ.
        "INFERENCE_PRECISION_HINT": "f32",
        # DeBERTa's activations have outliers: one scale for a whole row ruins its answers.
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
        "NUM_STREAMS": min(_MAX_STREAMS, core.get_property(device, "RANGE_FOR_STREAMS")[1]),
    }
    if device == "CPU":
        settings["ENABLE_CPU_PINNING"] = False
    return core.compile_model(model, device, settings)
