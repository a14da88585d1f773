"""Runs ONNX graphs on the processor with OpenVINO, with its usage statistics out of reach."""

import io
import os
import queue
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from tracejury.scorers.local.runtime import MAX_STREAMS

# `import openvino` loads a model converter that reports the import to an analytics service.
# A None entry makes that optional import fail, which OpenVINO expects and skips.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402
from openvino.frontend.onnx import ConversionExtension  # noqa: E402

TITLE = "OpenVINO"

_COMPILED = ".blob"
_GROUP = 128  # DeBERTa's activations have outliers: one scale for a whole row ruins its answers.
_WITHOUT_VNNI = ("SSE41", "AVX", "AVX2", "AVX512_CORE")
# Two threads that pass their first arrays to OpenVINO at once can deadlock, with the GIL held.
_CONVERTING = threading.Lock()


class Session:
    def __init__(self, compiled: Any, memory: Any = None) -> None:
        self.streams = int(compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS"))
        self._compiled = compiled
        self._memory = memory  # The compiled model reads its weights there, and does not keep it alive.
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        try:
            request = self._idle.get_nowait()
        except queue.Empty:  # OpenVINO then serves the callers in order, so none is starved.
            request = self._compiled.create_infer_request()
        try:
            with _CONVERTING:
                request.start_async(dict(inputs))
            request.wait()
            with _CONVERTING:
                return [tensor.data.copy() for tensor in request.output_tensors]
        finally:
            self._idle.put(request)


def load(graph: Path | bytes) -> Session:
    return Session(_compile(graph))


def keep(graph: Path) -> None:
    sources = list(graph.parent.iterdir())
    with graph.with_suffix(_COMPILED).open("wb") as file:
        stream = _Through(file)
        try:
            _compile(graph).export_model(stream)
        finally:
            if stream.error:
                raise stream.error
    for source in sources:
        with suppress(PermissionError):  # Windows keeps a file that is still mapped.
            source.unlink()


def load_kept(graph: Path) -> Session:
    core = ov.Core()
    memory = np.memmap(graph.with_suffix(_COMPILED), np.uint8, mode="c")
    tensor = ov.Tensor(memory, shared_memory=True)
    return Session(core.import_model(tensor, "CPU", _settings(core)), (memory, tensor))


def identity() -> list[str]:
    """A compiled graph suits only the release and the instructions that it was compiled for."""
    core = ov.Core()
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    instructions = np.show_config(mode="dicts")["SIMD Extensions"]
    own_source = Path(__file__).read_text(encoding="utf-8")
    return [
        ov.get_version(),
        str([processor, instructions, _instruction_limit(), _settings(core)]),
        own_source,
    ]


def _instruction_limit() -> str:
    return os.environ.get("ONEDNN_MAX_CPU_ISA", os.environ.get("DNNL_MAX_CPU_ISA", "")).upper()


def _compile(graph: Path | bytes) -> Any:
    core = ov.Core()
    core.add_extension(ConversionExtension("MatMulNBits", "com.microsoft", _by_rows))
    return core.compile_model(core.read_model(graph), "CPU", _settings(core))


def _settings(core: Any) -> dict[str, Any]:
    return {
        # Left alone, OpenVINO picks 16-bit floats on some processors, and scores would differ.
        "INFERENCE_PRECISION_HINT": "f32",
        # OpenVINO asks the processor itself for VNNI, and fails if oneDNN has been told not to use it.
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0 if _instruction_limit() in _WITHOUT_VNNI else _GROUP,
        "NUM_STREAMS": min(MAX_STREAMS, core.get_property("CPU", "RANGE_FOR_STREAMS")[1]),
        "ENABLE_CPU_PINNING": False,
    }


def _by_rows(node: Any) -> Any:
    """Our graph's blocks share their row's step, and OpenVINO is a tenth quicker for knowing that.

    Convert, subtract, multiply is the pattern that it runs as an integer kernel.
    """
    blocks, steps = (node.get_input(index).get_node().get_data() for index in (1, 2))
    stored = ops.convert(ops.constant(blocks.reshape(len(blocks), -1)), np.float32)
    zero = ops.convert(ops.constant(np.full((len(blocks), 1), 128, np.uint8)), np.float32)
    restored = (stored - zero) * ops.constant(steps[:, :1].copy())
    return ops.matmul(node.get_input(0), restored, False, True).outputs()


class _Through(io.BytesIO):
    """OpenVINO exports only to a BytesIO. This one passes it all on to a file, to spare 400 MB of memory."""

    def __init__(self, file: BinaryIO) -> None:
        self.error: OSError | None = None  # Kept, because C++ streams swallow exceptions.
        self._file = file

    def write(self, data: Any) -> int:
        try:
            self._file.write(data)
        except OSError as error:
            self.error = error
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError as error:  # Seeking writes what is buffered.
            self.error = error
            return 0

    def tell(self) -> int:
        return self._file.tell()
