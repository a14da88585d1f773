"""Imports OpenVINO with its usage statistics out of reach."""

import sys

# `import openvino` loads a model converter that reports the import to an analytics service.
# A None entry makes that optional import fail, which OpenVINO expects and skips.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

__all__ = ["ops", "ov"]
