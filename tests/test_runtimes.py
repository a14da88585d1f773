"""The graph, its cache and the choice of device, on a tiny DeBERTa with random weights."""

import errno
import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save_file

from tracejury.domain.errors import ScorerUnavailableError
from tracejury.scorers.local import devices, disk_cache, graph, runtime
from tracejury.scorers.local.checkpoint import CONFIG, WEIGHTS
from tracejury.scorers.local.model import Reading, on_processor

SEQUENCES = [[1, 2, 2], [1, *range(10, 70), 2, 7, 8, 2], [1, *range(3, 510), 2, 5, 6, 2]]
SIZE = 128
INSTALLED = [name for name in (runtime.OPENVINO, runtime.ONNX_RUNTIME) if runtime.is_installed(name)]


def write_checkpoint(folder, seed):
    random = np.random.default_rng(seed)
    dense = {"pooler.dense": SIZE, "classifier": 2}
    norms = ["deberta.embeddings.LayerNorm", "deberta.encoder.LayerNorm"]
    for layer in ("deberta.encoder.layer.0", "deberta.encoder.layer.1"):
        parts = [f"attention.self.{role}_proj" for role in ("query", "key", "value")]
        parts += ["attention.output.dense", "intermediate.dense", "output.dense"]
        dense |= {f"{layer}.{part}": SIZE for part in parts}
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    tensors = {
        f"deberta.{name}.weight": random.normal(size=(512, SIZE))
        for name in ("embeddings.word_embeddings", "encoder.rel_embeddings")
    }
    tensors |= {f"{name}.weight": random.normal(0, 0.1, (rows, SIZE)) for name, rows in dense.items()}
    tensors |= {f"{name}.weight": np.ones(SIZE) for name in norms}
    tensors |= {f"{name}.bias": random.normal(0, 0.1, dense.get(name, SIZE)) for name in [*dense, *norms]}
    folder.mkdir(exist_ok=True)
    save_file({name: tensor.astype(np.float16) for name, tensor in tensors.items()}, folder / WEIGHTS)
    config = {
        "model_type": "deberta-v2", "hidden_act": "gelu", "pooler_hidden_act": "gelu",
        "norm_rel_ebd": "layer_norm", "share_att_key": True, "position_biased_input": False,
        "type_vocab_size": 0, "max_position_embeddings": 512, "pos_att_type": ["p2c", "c2p"],
        "hidden_size": SIZE, "num_attention_heads": 2, "num_hidden_layers": 2, "position_buckets": 256,
        "layer_norm_eps": 1e-7, "label2id": {"entailment": 0, "not_entailment": 1},
    }  # fmt: skip
    (folder / CONFIG).write_text(json.dumps(config))
    return folder


@pytest.fixture(autouse=True)
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv(disk_cache.CACHE_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache" / "graphs"


@pytest.fixture
def checkpoint(tmp_path):
    return write_checkpoint(tmp_path / "model", 0)


@pytest.fixture
def builds(monkeypatch):
    made, build = [], graph.build_graph
    monkeypatch.setattr(graph, "build_graph", lambda *given: made.append(given) or build(*given))
    return made


def answers(checkpoint, name):
    readings = on_processor(checkpoint, runtime.named(name)).read(SEQUENCES)
    return np.array([[reading.entailment, *reading.states.ravel()] for reading in readings])


def test_the_runtimes_agree_from_the_shortest_sequence_to_the_longest(checkpoint):
    if len(INSTALLED) < 2:
        pytest.skip("This platform has one runtime")
    first, second = (answers(checkpoint, name) for name in INSTALLED)
    assert first == pytest.approx(second, abs=0.1)
    assert np.abs(first[1] - first[2]).max() > 1


@pytest.mark.parametrize("name", INSTALLED)
def test_a_graph_is_built_again_only_if_it_is_damaged_or_out_of_date(
    name, checkpoint, graphs, builds, monkeypatch
):
    first = answers(checkpoint, name)
    assert (answers(checkpoint, name) == first).all()
    assert len(builds) == 1

    largest = max(graphs.glob("*/*"), key=lambda path: path.stat().st_size)
    content = bytearray(largest.read_bytes())
    content[len(content) // 2] ^= 0x40
    largest.unlink()  # The first model may still have it mapped.
    largest.write_bytes(content)
    assert (answers(checkpoint, name) == first).all()
    assert len(builds) == 2

    monkeypatch.setattr(runtime.named(name), "identity", lambda: ["another release or processor"])
    assert (answers(write_checkpoint(checkpoint, 0), name) == first).all()
    assert len(builds) == 3
    assert answers(write_checkpoint(checkpoint, 1), name) != pytest.approx(first, abs=0.1)


@pytest.mark.parametrize("name", INSTALLED)
def test_with_no_room_on_the_disk_it_runs_from_memory(name, checkpoint, graphs, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
        in_memory = answers(checkpoint, name)
    assert list(graphs.glob("*/")) == []
    assert disk_cache.CACHE_VARIABLE in caplog.text
    assert (answers(checkpoint, name) == in_memory).all()


@pytest.mark.skipif(
    runtime.OPENVINO not in INSTALLED or not Path("/dev/full").exists(), reason="Linux on x86-64"
)
def test_a_compiled_graph_that_the_disk_cuts_short_is_not_kept(checkpoint, graphs, monkeypatch):
    opening = Path.open

    def on_a_full_disk(path, *given, **options):
        return opening(Path("/dev/full") if path.suffix == ".blob" else path, *given, **options)

    monkeypatch.setattr(Path, "open", on_a_full_disk)
    assert np.isfinite(answers(checkpoint, runtime.OPENVINO)).all()
    assert list(graphs.glob("*/")) == []


def write_word(folder):
    (folder / "word").write_text("whole")


def test_a_second_starter_waits_for_the_first_and_builds_nothing():
    began, may_end = threading.Event(), threading.Event()

    def slowly(folder):
        (folder / "word").write_text("wh")
        began.set()
        may_end.wait()
        write_word(folder)

    with ThreadPoolExecutor() as threads:
        threads.submit(disk_cache.entry, "key", slowly)
        began.wait()
        second = threads.submit(disk_cache.entry, "key", lambda folder: pytest.fail("Built twice"))
        disk_cache.entry("other", write_word)  # Its tidying must leave the unfinished one alone.
        may_end.set()
        assert (second.result() / "word").read_text() == "whole"


def test_what_a_kill_or_a_failure_leaves_is_never_used(graphs):
    for key in ("key", "abandoned"):
        (graphs / key).mkdir(parents=True)
        (graphs / key / "word").write_text("wh")

    def failing(folder):
        write_word(folder)
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        disk_cache.entry("key", failing)
    assert list(graphs.glob("*/")) == []
    assert (disk_cache.entry("key", write_word) / "word").read_text() == "whole"


def test_only_the_graphs_used_most_lately_are_kept(graphs):
    for age, key in enumerate("abcd", 1):
        folder = disk_cache.entry(key, write_word)
        os.utime(folder, (0, folder.stat().st_mtime - 60 * age))
    disk_cache.entry("d", write_word)
    disk_cache.entry("e", write_word)
    assert sorted(folder.name for folder in graphs.glob("*/")) == list("abde")


def test_a_large_file_is_hashed_again_only_after_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "_QUICK_TO_HASH", 0)
    reads, read = [], disk_cache._sha256
    monkeypatch.setattr(disk_cache, "_sha256", lambda path: reads.append(path) or read(path))
    (file := tmp_path / "weights").write_text("one")
    monkeypatch.setattr(disk_cache, "_SETTLED_SECONDS", 3600)
    first = disk_cache.digest(file)
    monkeypatch.setattr(disk_cache, "_SETTLED_SECONDS", -1)
    assert disk_cache.digest(file) == disk_cache.digest(file) == first
    assert len(reads) == 2
    file.write_text("two")
    os.utime(file, (1, 1))
    assert disk_cache.digest(file) != first


@pytest.mark.parametrize(
    ("entailment", "state", "seconds", "chosen", "if_insisted"),
    [
        (0.01, 1, 1, "GPU", "GPU"),
        (0.01, 1, 9, "CPU", "GPU"),
        (0.2, 1, 1, "CPU", "answers differ"),
        (0.01, -1, 1, "CPU", "answers differ"),
        (0.01, np.nan, 1, "CPU", "answers differ"),
        (None, 1, 1, "CPU", "Out of memory"),
    ],
)
def test_a_gpu_is_used_only_if_it_agrees(entailment, state, seconds, chosen, if_insisted, monkeypatch):
    clock = [0]
    monkeypatch.setattr(devices, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    def model(entailment, state, seconds):
        def read(sequences):
            if entailment is None:
                raise RuntimeError("Out of memory")
            clock[0] += seconds
            return [Reading(entailment, np.array([[1, 1], [1, state]]))] * len(sequences)

        return SimpleNamespace(read=read)

    processor, gpu = model(0, 1, 5), model(entailment, state, seconds)
    assert devices.choose(processor, lambda: gpu, insist=False) == (
        gpu if chosen == "GPU" else processor,
        chosen,
    )
    if if_insisted == "GPU":
        assert devices.choose(processor, lambda: gpu, insist=True) == (gpu, "GPU")
    else:
        with pytest.raises(ScorerUnavailableError, match=if_insisted):
            devices.choose(processor, lambda: gpu, insist=True)
