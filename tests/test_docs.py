"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support import ROOT, source
from tracejury.workflows.definitions import defining
from tracejury.workflows.imports import importing
from tracejury.workflows.imports.label_import import import_labels


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readme_commands(cli, clone):
    for line in blocks("README.md", "sh")[1].splitlines():
        cli(*shlex.split(line.removeprefix("uv run tracejury")))
    assert (clone / "results.csv").read_text(encoding="utf-8").count("fix_accepted") == 10


def test_the_python_example(clone):
    (code,) = blocks("docs/commands.md", "python")
    assert "p_present" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_the_file_examples(context):
    assert importing.import_traces(context, "d", [source(blocks("docs/traces.md", "json")[0])]).changes == {
        "added": 2
    }
    defining.define(context, defining.read_definitions(source(blocks("docs/definitions.md", "yaml")[0])[1]))
    assert import_labels(context, "d", source(blocks("docs/exports.md", "csv")[0])).changes == {"added": 1}


def test_the_scorer_examples(context):
    changes = defining.define(
        context, defining.read_definitions(source(blocks("docs/services.md", "yaml")[0])[1])
    )
    assert [change.change for change in changes] == ["created"] * 4


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).is_file(), f"{page.name}: {target}"
