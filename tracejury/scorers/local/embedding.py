"""A small embedding model: texts in, unit vectors out. It runs in the caller's process."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracejury.scorers.local import runtime
from tracejury.scorers.local.checkpoint import TOKENIZER, Source, download, load_tokenizer

_GRAPH = "onnx/model.onnx"
SOURCE = Source("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", (TOKENIZER, _GRAPH))
DIMENSIONS = 384
MAX_TOKENS = 256
_BATCH_TOKENS = 512

_LOADING = threading.Lock()


def embed(texts: Sequence[str], *, in_batches: bool = False) -> NDArray[np.float32]:
    """One row of length 1 for each text, from its first MAX_TOKENS tokens. English only.

    Downloads the model when first needed, and raises ScorerUnavailableError if it cannot.
    Texts are run one by one, so a vector never depends on the others. `in_batches`, those of one length
    run together, which is quicker for short texts and may change a vector's last digits.
    """
    with _LOADING:
        session, tokenizer = _load()
    token_ids = []
    by_length = defaultdict[int, list[int]](list)
    for row, text in enumerate(texts):
        # No token is longer than this, and cutting first keeps a huge text from being tokenised whole.
        tokens = tokenizer.encode(text[: MAX_TOKENS * 16]).ids
        token_ids.append(tokens[:-1][: MAX_TOKENS - 1] + tokens[-1:])
        by_length[len(token_ids[row])].append(row)
    batches: list[list[int]] = []
    for length, rows in by_length.items():
        size = _BATCH_TOKENS // length if in_batches else 1
        batches += (rows[start : start + size] for start in range(0, len(rows), size))
    vectors = np.zeros((len(texts), DIMENSIONS), np.float32)

    def run(rows: list[int]) -> None:
        ids = np.array([token_ids[row] for row in rows], np.int64)
        masks = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors[rows] = session.run({"input_ids": ids, **masks})[0].mean(axis=1)

    with ThreadPoolExecutor(session.streams) as threads:
        list(threads.map(run, batches))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def is_downloaded() -> bool:
    from huggingface_hub import try_to_load_from_cache

    paths = (try_to_load_from_cache(SOURCE.model, name, revision=SOURCE.revision) for name in SOURCE.files)
    return all(isinstance(path, str) for path in paths)


@cache
def _load() -> tuple[runtime.Session, Any]:
    chosen = runtime.chosen()
    folder = download(SOURCE)
    return chosen.load(folder / _GRAPH), load_tokenizer(folder)
