"""Machines unlike this one: no runtime, an old SQLite, another encoding."""

import os
import sqlite3
import subprocess
import sys

import pytest

from tests.support import TRACEJURY, add, chat, define
from tracejury.domain.errors import ScorerUnavailableError
from tracejury.scorers.local import runtime
from tracejury.store import library


@pytest.mark.parametrize(
    ("machine", "installed", "asked", "expected"),
    [
        ("x86_64", "openvino onnxruntime", "", "openvino"),
        ("AMD64", "openvino", "", "openvino"),
        ("x86_64", "onnxruntime", "", "onnxruntime"),
        ("arm64", "openvino onnxruntime", "", "onnxruntime"),
        ("x86_64", "openvino onnxruntime", "ONNXRuntime", "onnxruntime"),
        ("aarch64", "openvino", "", "pip install onnxruntime"),
        ("x86_64", "openvino", "onnxruntime", "which is not installed"),
        ("x86_64", "openvino", "torch", "Set it to openvino or onnxruntime"),
    ],
)
def test_the_runtime_follows_the_processor(machine, installed, asked, expected, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr(runtime, "is_installed", installed.split().__contains__)
    monkeypatch.setenv(runtime.RUNTIME_VARIABLE, asked)
    if " " in expected:
        with pytest.raises(ScorerUnavailableError, match=expected):
            runtime.chosen_name()
    else:
        assert runtime.chosen_name() == expected


def test_with_no_runtime_rules_work_and_the_model_says_why_not(
    context, cli, tmp_path, no_network, monkeypatch
):
    # A None entry is how Python marks a module as missing. The model's process reads this file.
    hiding = "import sys\nsys.modules.update(openvino=None, onnxruntime=None)"
    (tmp_path / "sitecustomize.py").write_text(hiding)
    for name in (runtime.OPENVINO, runtime.ONNX_RUNTIME):
        monkeypatch.setitem(sys.modules, name, None)
    add(context, chat("t", "Late again.", "Sorry."))
    rule = {"id": "rule", "definition": "Says sorry.", "rule": {"text_matches": "Sorry"}}
    define(context, behaviors=[rule, {"id": "apology", "definition": "The assistant apologises."}])
    env = no_network | {"PYTHONPATH": str(tmp_path), runtime.RUNTIME_VARIABLE: ""}
    assert cli("score", "--dataset", "d", "--behavior", "rule", env=env)["scored"] == 1
    error = cli("score", "--dataset", "d", status=2, env=env)["error"]
    assert "neither is installed" in error
    assert "exact rules" in error


def test_onnx_runtime_starts_with_its_telemetry_off(tmp_path):
    """Left on, it writes a device id and a queue of reports in the home folder, and then sends them."""
    code = """
import os, sys
sys.addaudithook(lambda event, given: event == "import" and given[0] == "onnxruntime"
                 and (os.environ["ORT_DISABLE_TELEMETRY"] == "1" or os._exit(9)))
import tracejury.scorers.local.with_onnxruntime
"""
    env = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0", "CI": ""}
    subprocess.run([sys.executable, "-c", code], env=os.environ | env, check=True)
    assert list(tmp_path.iterdir()) == []


def test_an_old_sqlite_is_refused_before_a_workspace_is_made(cli, folder, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.26.0")
    library.check.cache_clear()
    assert "needs SQLite 3.35 or later, and this Python has 3.26.0" in cli("list", status=2)["error"]
    assert not folder.exists()


def test_japanese_reaches_a_pipe_whose_encoding_lacks_it(context):
    add(context, chat("t", "refund 返金してください", "はい"))
    command = [*TRACEJURY, "search", "refund", "--dataset", "d"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "返金してください" in printed.decode()
