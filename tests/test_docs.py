"""Each page of the manual is followed from top to bottom, in a folder and a workspace of its own.

| Block | What is done with it |
|---|---|
| sh | Each line is run, and must succeed. Of NOT_RUN, all but installs have their options checked. |
| text | It must be what the command before it printed. |
| python | It is run. |
| yaml, json, csv | If the paragraph before it names a file, it is saved as that. Otherwise it is loaded. |

The usual address is replaced by that of a server which the test starts. Blocks of nginx and
mermaid are passed over.
"""

import importlib.util
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import click
import pytest
import yaml
from click.testing import CliRunner
from openpyxl import Workbook

from scripts import write_reference
from tests.filling import table_sizes
from tests.support import FIXTURES, ROOT, TRACEJURY, Server, agent_run, chat, jsonl
from tracejury.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
START_EMPTY = {"README.md", "automation.md", "comparing.md"}
USUAL_ADDRESS = "http://127.0.0.1:8501"
NOT_RUN = re.compile(
    r"""^(uv\ venv|pip\ install|micromamba|\./scripts/test)  # Installs
        | benchmarks[./]\w+                                  # Benchmarks, which take minutes
        | ^dask\ |\ --cluster\                               # Other machines
    """,
    re.X,
)
BLOCK = re.compile(r"((?:^.+\n)*)\n```(\w*)\n((?s:.*?))^```\n", re.M)
FLAG = r"--[\w-]+"
FENCE = re.compile(r"^```.*?^```", re.M | re.S)


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def check_options(line):
    words = shlex.split(line, comments=True)
    if words[0] == "tracejury":
        main.commands[words[1]].make_context(words[1], words[2:])
    elif words[0] == "dask":
        importlib.import_module(f"distributed.cli.dask_{words[1]}").main.make_context(words[1], words[2:])
    elif benchmark := re.search(r"benchmarks[./](\w+)(.*)", line):
        module = f"benchmarks.{benchmark[1]}"
        assert importlib.util.find_spec(module), line
        if flags := set(re.findall(FLAG, benchmark[2])):
            part = re.findall(r"^ ([a-z]+) ", benchmark[2])  # It may have options of its own.
            usage = subprocess.check_output(
                [sys.executable, "-m", module, *part, "--help"], cwd=ROOT, text=True, timeout=120
            )
            assert flags <= set(re.findall(FLAG, usage)), line


class Reader:
    """Someone who does as a page says."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.printed = folder, stack, ""

    @cached_property
    def address(self):
        return self.stack.enter_context(Server(self.folder)).url

    def follow(self, before, language, body):
        if USUAL_ADDRESS in body:
            body = body.replace(USUAL_ADDRESS, self.address)
        if language == "sh":
            for line in body.splitlines():
                (check_options if NOT_RUN.search(line) else self.run)(line.removeprefix("uv run "))
        elif language == "text":
            assert body == self.printed
        elif language == "python":
            exec(body, {})
        elif names := re.findall(rf"`([\w-]+\.{language}l?)`", before):
            Path(names[-1]).write_text(body, encoding="utf-8")
        elif language not in ("nginx", "mermaid"):
            self.load(language, body)

    def load(self, language, body):
        if body.startswith("policy:"):  # One field of a rubric.
            rubric = {"id": "r", "dimensions": [{"id": "tone", "description": "It is polite."}]}
            body = yaml.safe_dump({"rubrics": [rubric | yaml.safe_load(body)]})
        Path("block").write_text(body.replace("THE_40_DIGIT_COMMIT", "a" * 40), encoding="utf-8")
        self.run(
            {"yaml": "tracejury define block", "json": "tracejury import block --dataset block"}[language]
        )

    def run(self, line):
        words = shlex.split(line, comments=True)
        if words[0] == "curl":
            if not shutil.which("curl"):
                pytest.skip("curl is absent")
            assert self.address in line
            subprocess.run([*words, "--fail", "--silent", "--noproxy", "*"], check=True)
        elif words[0] == "export":
            subprocess.run(["sh", "-c", line], check=True)
        elif words[0] != "tracejury" or not {*words} & (main.commands.keys() - {"serve"}):
            serving = line.partition("#")[0].replace("tracejury", shlex.join(TRACEJURY), 1)
            with Server(self.folder, ["sh", "-c", f"exec env {serving} --no-browser --port $0"]):
                pass
        else:
            result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            self.printed = result.stdout


@pytest.fixture
def reader(tmp_path, folder, share_model, monkeypatch):
    """With the files that pages take to be the reader's own. Commands share one model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "*")
    share_model(monkeypatch)
    Path("data").symlink_to(ROOT / "data")
    Path("proxy-secret").write_text("a-secret-for-this-test")
    Path("traces.jsonl").write_text(
        read(FIXTURES / "support.jsonl") + jsonl(chat("t1", "It failed.", "Try now."))
    )
    for name, handoffs in (("old", 20), ("new", 7)):
        Path(f"{name}.jsonl").write_text(jsonl(*agent_run(handoffs)))
    book = Workbook()
    for row in (["Question", "Answer", "Resolved?"], ["It failed again.", "Restart it.", "Partly"]):
        book.active.append(row)
    book.save("week1.xlsx")
    with ExitStack() as stack:
        yield Reader(folder, stack)


@pytest.mark.slow
@pytest.mark.parametrize("page", [one for one in PAGES if "```" in read(one)], ids=name_of)
def test_a_page_can_be_followed(page, reader):
    blocks = BLOCK.findall(read(page))
    assert len(blocks) == read(page).count("```") / 2
    if page.name not in START_EMPTY:
        reader.run("tracejury import traces.jsonl --dataset support")
        reader.run("tracejury define data/starter_behaviors.yaml")
    for block in blocks:
        reader.follow(*block)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_named_in_the_text_exist_with_their_options(page):
    for mention in re.findall(r"`tracejury ([^`]+)`", FENCE.sub("", read(page))):
        command, words = main, mention.split()
        while isinstance(command, click.Group) and words and words[0][0] != "-":
            command = command.commands[words.pop(0)]
        known = {flag for option in command.params for flag in option.opts}
        assert set(re.findall(FLAG, mention)) <= known, mention


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / name if name else page
        assert target.is_file(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", read(target), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}, name


def test_the_readme_lists_every_page():
    assert all(f"({name_of(page)})" in read(PAGES[0]) for page in PAGES[1:])


def test_the_generated_pages_are_up_to_date():
    for page, text in write_reference.pages().items():
        assert read(page) == text, "Run `python -m scripts.write_reference`."


def test_the_architecture_names_every_table(context):
    tables = {name for name in table_sizes(context.database.path) if "sqlite" not in name}
    assert tables - set(re.findall(r"`(\w+)`", read(ROOT / "docs" / "architecture.md"))) == set()
