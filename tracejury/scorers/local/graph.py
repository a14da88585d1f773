"""Writes DeBERTa-v3's forward pass as an ONNX graph with 8-bit weights, from a safetensors file.

The graph takes one unpadded sequence, so a pair's logits cannot depend on what is scored beside it.
"""

from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from tracejury.scorers.local.checkpoint import Architecture

Node = str  # The name of an operation's output.
Floats = NDArray[np.float32]

_LAYERS_BACK = 4  # The last layers keep little but the verdict.
_OPSET, _IR_VERSION = 20, 9
_MICROSOFT = "com.microsoft"
_INTEGER_KERNEL = 4  # The accuracy level at which MatMulNBits also rounds its input to 8 bits.
# So many activations share a scale in ONNX Runtime. With 128, a doubtful answer could move by 0.1.
_BLOCK = 64
_INLINE_BYTES = 1024
_ALIGNMENT = 64
_ROWS_AT_ONCE = 32


def build_graph(weights_file: Path, architecture: Architecture, data_file: Path | None = None) -> bytes:
    """Return a model from word embeddings, [length, hidden], to logits, the first token's last state, and
    every token's state a few layers before that. With a `data_file`, it must be saved beside that file.

    The table of word embeddings stays outside the graph, where a runtime would copy it at twice the size.
    """
    with data_file.open("wb") if data_file else nullcontext() as data:
        writer = _Writer(data)
        outputs = _Builder(writer, weights_file, architecture).build()
    words = helper.make_tensor_value_info("words", TensorProto.FLOAT, ["length", architecture.hidden_size])
    results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in outputs]
    graph = helper.make_graph(writer.nodes, "deberta", [words], results, writer.constants)
    opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_MICROSOFT, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())


def _position_rows(architecture: Architecture) -> NDArray[np.int64]:
    """Rows of the position table for the distances limit - 1, limit - 2, ..., -limit."""
    limit, near = architecture.max_position_embeddings, architecture.position_buckets // 2
    distance = np.arange(limit - 1, -limit - 1, -1)
    growth = np.log(np.maximum(np.abs(distance), near) / near) / np.log((limit - 1) / near)
    far = np.sign(distance) * (np.ceil(growth * (near - 1)) + near)
    bucket = np.where(np.abs(distance) <= near, distance, far).astype(np.int64)
    return np.clip(bucket + architecture.position_buckets, 0, 2 * architecture.position_buckets - 1)


def _in_8_bits(weight: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Each row as 128 plus a whole number of its step. A few rows at a time stay in the processor's cache."""
    stored, step = np.empty(weight.shape, np.uint8), np.empty((len(weight), 1), np.float32)
    for start in range(0, len(weight), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        step[rows] = np.maximum(np.abs(weight[rows]).max(axis=1, keepdims=True), 1e-12) / np.float32(127)
        stored[rows] = np.rint(weight[rows] / step[rows]) + 128
    return stored, step


def _ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, dtype=np.int64)


class _Writer:
    """Collects operations. Large arrays go straight to `data`, so that they are never all in memory."""

    def __init__(self, data: BinaryIO | None) -> None:
        self.nodes: list[Any] = []
        self.constants: list[TensorProto] = []
        self._data = data

    def op(self, kind: str, *inputs: Node | NDArray[Any], **attributes: Any) -> Node:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        name = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], name, **attributes))
        return name

    def constant(self, array: NDArray[Any]) -> Node:
        name = f"constant_{len(self.constants)}"
        if self._data is None or array.nbytes <= _INLINE_BYTES:
            self.constants.append(numpy_helper.from_array(array, name))
            return name
        self._data.write(bytes(-self._data.tell() % _ALIGNMENT))
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        place = {"location": Path(self._data.name).name, "offset": self._data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(np.ascontiguousarray(array).data)
        self.constants.append(tensor)
        return name


class _Builder:
    def __init__(self, writer: _Writer, weights_file: Path, architecture: Architecture) -> None:
        self.op = writer.op
        self.weights_file = weights_file
        self.architecture = architecture
        self.heads = architecture.num_attention_heads
        self.head_size = architecture.hidden_size // self.heads
        self.length = self.op("Shape", "words", end=1)
        self.last_index = self.op("Sub", self.length, _ints(1))
        self.by_token = self.op("Concat", _ints(self.heads), self.length, _ints(-1), axis=0)

        # Only the 2 * length distances that can occur are multiplied, not the whole table.
        limit, rows = _ints(architecture.max_position_embeddings), _position_rows(architecture)
        start, stop = self.op("Sub", limit, self.length), self.op("Add", limit, self.length)
        self.key_rows = self.op("Slice", rows, start, stop)
        self.query_rows = self.op("Slice", np.roll(rows[::-1], -1), start, stop)

        table = self.tensor("deberta.encoder.rel_embeddings.weight")
        table = (table - table.mean(1, keepdims=True)) / np.sqrt(
            table.var(1, keepdims=True) + architecture.layer_norm_eps
        )
        gain, shift = self.affine("deberta.encoder.LayerNorm")
        self.positions = table * gain + shift

    def build(self) -> list[Node]:
        state = self.normalise("words", "deberta.embeddings.LayerNorm")
        layers = self.architecture.num_hidden_layers
        for index in range(layers):
            state = self.layer(state, f"deberta.encoder.layer.{index}", last=index == layers - 1)
            if index == max(0, layers - 1 - _LAYERS_BACK):
                earlier = state
        pooled = self.op("Gelu", self.exact_linear(state, "pooler.dense"))
        return [self.exact_linear(pooled, "classifier"), state, earlier]

    def tensor(self, name: str) -> Floats:
        # Opened for each tensor, so that the file's pages do not pile up in resident memory.
        with safe_open(self.weights_file, framework="numpy") as weights:
            return np.asarray(weights.get_tensor(name), dtype=np.float32)

    def affine(self, name: str) -> tuple[Floats, Floats]:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")

    def layer(self, state: Node, name: str, *, last: bool) -> Node:
        attended = self.attention(state, f"{name}.attention.self")
        if last:  # The classifier reads the first token alone.
            attended, state = (self.op("Slice", node, _ints(0), _ints(1)) for node in (attended, state))
        attended = self.linear(attended, *self.affine(f"{name}.attention.output.dense"))
        state = self.normalise(self.op("Add", attended, state), f"{name}.attention.output.LayerNorm")
        widened = self.op("Gelu", self.linear(state, *self.affine(f"{name}.intermediate.dense")))
        narrowed = self.linear(widened, *self.affine(f"{name}.output.dense"))
        return self.normalise(self.op("Add", narrowed, state), f"{name}.output.LayerNorm")

    def attention(self, state: Node, name: str) -> Node:
        scale = np.float32(1 / np.sqrt(3 * self.head_size))
        query_weight, query_bias = (part * scale for part in self.affine(f"{name}.query_proj"))
        key_weight, key_bias = self.affine(f"{name}.key_proj")
        query = self.split_heads(self.linear(state, query_weight, query_bias))
        key = self.split_heads(self.linear(state, key_weight, key_bias))
        value = self.split_heads(self.linear(state, *self.affine(f"{name}.value_proj")))

        to_position = self.by_distance(query, self.positions @ key_weight.T + key_bias, self.key_rows)
        from_position = self.by_distance(key, self.positions @ query_weight.T + query_bias, self.query_rows)
        bias = self.op("Add", to_position, self.transposed(from_position))
        scores = self.op("Add", self.op("MatMul", query, self.transposed(key)), bias)
        mixed = self.op("MatMul", self.op("Softmax", scores, axis=2), value)
        mixed = self.op("Transpose", mixed, perm=[1, 0, 2])
        return self.op("Reshape", mixed, _ints(0, self.architecture.hidden_size))

    def by_distance(self, content: Node, table: Floats, rows: Node) -> Node:
        """Score each token against the position of every other: [heads, length, length].

        Token i needs columns length - 1 - i onwards of its row of distance scores. Reading the
        flattened scores in rows one shorter makes that shift with no gather.
        """
        per_head = table.reshape(-1, self.heads, self.head_size).transpose(1, 0, 2)
        used = self.op("Gather", per_head, rows, axis=1)
        flat = self.op("Reshape", self.op("MatMul", content, self.transposed(used)), _ints(self.heads, -1))
        flat = self.op("Slice", flat, self.last_index, _ints(-1), _ints(1))
        return self.op("Slice", self.op("Reshape", flat, self.by_token), _ints(0), self.length, _ints(2))

    def transposed(self, node: Node) -> Node:
        return self.op("Transpose", node, perm=[0, 2, 1])

    def split_heads(self, node: Node) -> Node:
        split = self.op("Reshape", node, _ints(0, self.heads, self.head_size))
        return self.op("Transpose", split, perm=[1, 0, 2])

    def linear(self, node: Node, weight: Floats, bias: Floats) -> Node:
        """Each row of weights has one step, which is repeated because the operation wants one a block."""
        rows, columns = weight.shape
        stored, step = _in_8_bits(weight)
        stored, steps = stored.reshape(rows, -1, _BLOCK), np.repeat(step, columns // _BLOCK, axis=1)
        shape = {"N": rows, "K": columns, "bits": 8, "block_size": _BLOCK}
        product = self.op(
            "MatMulNBits", node, stored, steps, domain=_MICROSOFT, accuracy_level=_INTEGER_KERNEL, **shape
        )
        return self.op("Add", product, bias)

    def exact_linear(self, node: Node, name: str) -> Node:
        return self.op("Gemm", node, *self.affine(name), transB=1)

    def normalise(self, node: Node, name: str) -> Node:
        return self.op(
            "LayerNormalization", node, *self.affine(name), epsilon=self.architecture.layer_norm_eps
        )
