"""A small embedding model: texts in, unit vectors out. It runs in the caller's process."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tracejury.scorers.local.checkpoint import TOKENIZER, Source, download, load_tokenizer
from tracejury.scorers.local.runtime import compile_model, ov

_GRAPH = "onnx/model.onnx"
SOURCE = Source("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", (TOKENIZER, _GRAPH))
DIMENSIONS = 384
MAX_TOKENS = 256

_LOADING = threading.Lock()


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """One row of length 1 for each text, from its first MAX_TOKENS tokens. English only.

    Downloads the model when first needed, and raises ScorerUnavailableError if it cannot.
    Texts are run one by one, so a vector never depends on the others.
    """
    with _LOADING:
        compiled, tokenizer = _load()
    vectors = np.zeros((len(texts), DIMENSIONS), np.float32)

    def pool(request: Any, row: int) -> None:
        vectors[row] = request.get_output_tensor(0).data[0].mean(axis=0)

    requests = ov.AsyncInferQueue(compiled)
    requests.set_callback(pool)
    for row, text in enumerate(texts):
        # No token is longer than this, and cutting first keeps a huge text from being tokenised whole.
        ids = tokenizer.encode(text[: MAX_TOKENS * 16]).ids
        ids = np.array([ids[:-1][: MAX_TOKENS - 1] + ids[-1:]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        requests.start_async(inputs, row)
    requests.wait_all()
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


@cache
def _load() -> tuple[Any, Any]:
    folder = download(SOURCE)
    return compile_model(str(folder / _GRAPH)), load_tokenizer(folder)
