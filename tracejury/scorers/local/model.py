"""The entailment model, loaded: token ids in, probabilities and states out."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from tracejury.domain.hashing import content_hash
from tracejury.scorers.local import disk_cache
from tracejury.scorers.local.checkpoint import CONFIG, WEIGHTS, Architecture
from tracejury.scorers.local.runtime import Runtime, Session

_GRAPH = "graph.onnx"

logger = logging.getLogger(__name__)


class Reading(NamedTuple):
    entailment: float
    states: NDArray[np.float32]  # The two states of a `Pass`.


class Model:
    def __init__(self, folder: Path, session: Session) -> None:
        self.streams = session.streams
        self._session = session
        self._entailment = Architecture.read(folder).label2id["entailment"]
        with safe_open(folder / WEIGHTS, framework="numpy") as weights:
            self._words = weights.get_tensor("deberta.embeddings.word_embeddings.weight")
        self._threads = ThreadPoolExecutor(self.streams)

    def read(self, sequences: list[list[int]]) -> Iterator[Reading]:
        """They are queued now, behind any given before."""
        return self._threads.map(self._read, sequences)

    def _read(self, token_ids: list[int]) -> Reading:
        logits, last, earlier = self._session.run({"words": self._words[token_ids].astype(np.float32)})
        if not np.isfinite(logits).all():
            raise ValueError("it returned no number")
        odds = np.exp(logits[0].astype(np.float64) - logits.max())
        hypothesis = earlier[token_ids.index(token_ids[-1]) :]
        states = np.array([last[0], hypothesis.mean(axis=0)])
        return Reading(float(odds[self._entailment] / odds.sum()), states)


def on_processor(folder: Path, runtime: Runtime) -> Model:
    graph = graph_for(folder, runtime)
    return Model(folder, runtime.load_kept(graph) if isinstance(graph, Path) else runtime.load(graph))


def graph_for(folder: Path, runtime: Runtime) -> Path | bytes:
    """Where `runtime` has kept a checkpoint's graph, or else, if the disk cannot take it, the graph."""
    architecture = Architecture.read(folder)
    key = content_hash(
        disk_cache.digest(folder / WEIGHTS),
        disk_cache.digest(folder / CONFIG),
        # Any change to how the graph is built makes a new one, with no version to remember to raise.
        disk_cache.digest(Path(__file__).with_name("graph.py")),
        runtime.TITLE,
        *runtime.identity(),
    )

    def build(data_file: Path | None) -> bytes:
        from tracejury.scorers.local.graph import build_graph  # onnx is slow to import.

        return build_graph(folder / WEIGHTS, architecture, data_file)

    def write(target: Path) -> None:
        (target / _GRAPH).write_bytes(build(target / "graph.data"))
        runtime.keep(target / _GRAPH)

    try:
        return disk_cache.entry(key, write, needed_bytes=2 * (folder / WEIGHTS).stat().st_size) / _GRAPH
    except OSError as error:
        logger.warning(
            "The built model cannot be kept (%s), so each start is slower. Make room, or set %s.",
            error,
            disk_cache.CACHE_VARIABLE,
        )
    return build(None)
