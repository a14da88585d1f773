"""Chooses what runs an ONNX graph: OpenVINO on x86-64, where it is quicker, and ONNX Runtime elsewhere."""

import os
import platform
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, cast

from numpy.typing import NDArray

from tracejury.domain.errors import ScorerUnavailableError

RUNTIME_VARIABLE = "TRACEJURY_RUNTIME"
OPENVINO, ONNX_RUNTIME = "openvino", "onnxruntime"

MAX_STREAMS = 2  # They share the cores, but each needs some 300 MB of working memory.

_WITHOUT = (
    "Importing, browsing, labeling, exact rules, hosted scorers and exporting work without it. "
    "See “Platforms” in the manual."
)


class Session(Protocol):
    """A loaded graph. `streams` threads calling `run` at once keep every core busy."""

    streams: int

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]: ...


class Runtime(Protocol):
    """What the modules `with_openvino` and `with_onnxruntime` both offer."""

    TITLE: str

    def load(self, graph: Path | bytes) -> Session: ...

    def keep(self, graph: Path) -> None:
        """Leave in the graph's folder what `load_kept` needs, and nothing else."""

    def load_kept(self, graph: Path) -> Session: ...

    def identity(self) -> list[str]:
        """All that what it keeps depends on, apart from the graph."""


def is_installed(name: str) -> bool:
    return find_spec(name) is not None


def chosen_name() -> str:
    """Imports nothing, so it is quick. Raises ScorerUnavailableError if there is no runtime to use."""
    if name := os.environ.get(RUNTIME_VARIABLE, "").strip().lower():
        if name not in (OPENVINO, ONNX_RUNTIME):
            raise ScorerUnavailableError(
                f"{RUNTIME_VARIABLE} is “{name}”. Set it to {OPENVINO} or {ONNX_RUNTIME}, or unset it."
            )
        if not is_installed(name):
            raise ScorerUnavailableError(
                f"{RUNTIME_VARIABLE} asks for {name}, which is not installed. Install it, or unset that."
            )
        return name
    # On Arm, OpenVINO has no integer kernel for these weights.
    if platform.machine().lower() in ("x86_64", "amd64") and is_installed(OPENVINO):
        return OPENVINO
    if is_installed(ONNX_RUNTIME):
        return ONNX_RUNTIME
    raise ScorerUnavailableError(
        f"The local model needs ONNX Runtime or OpenVINO, and neither is installed for Python "
        f"{platform.python_version()} on {platform.system()} {platform.machine()}. "
        f"Run `pip install onnxruntime`; if that finds nothing, install TraceJury with Python 3.13. "
        + _WITHOUT
    )


def named(name: str) -> Runtime:
    try:
        return cast(Runtime, import_module(f"tracejury.scorers.local.with_{name}"))
    except (ImportError, OSError) as error:
        raise ScorerUnavailableError(
            f"The local model needs {name}, which cannot be loaded ({error}). Install it again. {_WITHOUT}"
        ) from error


def chosen() -> Runtime:
    return named(chosen_name())
