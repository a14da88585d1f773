"""Hostile text in commands, exports and HTTP replies. tests/browser/test_every_view.py has the pages."""

import csv
import json
import logging
import os
import re
import shutil
import subprocess
from contextlib import closing, suppress
from types import SimpleNamespace

import openpyxl
import pytest
from click.testing import CliRunner

from tests.hostile import BEHAVIOR, CONTROLS, DIMENSIONS, RUBRIC, SCORER, TRACES, Hostile, fill
from tests.services import ROUTES, Services
from tests.support import TRACEJURY, chat, jsonl
from tracejury.cli import main
from tracejury.domain.users import User
from tracejury.workflows.datasets import exporting
from tracejury.workflows.opening import open_workspace

ACTS_ON_A_TERMINAL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
DIMENSION = f"{RUBRIC}/{DIMENSIONS[0]}"
# In this order, on one workspace. A word in capitals stands for hostile text, or a file that holds it.
COMMANDS = f"""
list
search MARKUP --dataset D
search PROSE --dataset D
fields --dataset D
fields FIELD --dataset D
views list --dataset D
views save NAME --dataset D --where MARKUP
views delete NAME --dataset D
look --dataset D
explain --dataset D --where day>2026-03-12 --hints
explain --dataset D --where PROSE
report --dataset D
check --dataset D --max-rate {BEHAVIOR} 5% --min-pass-rate {RUBRIC} 5% --accept-unchecked
compare --dataset D --behavior {BEHAVIOR} --by FIELD
trend --dataset D --behavior {BEHAVIOR}
compare --dataset D --field NUMBER --by FIELD
check --dataset D --max-mean NUMBER 1
side-by-side --dataset D --baseline OTHER --pair-by FIELD --trace SECOND --row {BEHAVIOR}
side-by-side PROSE --dataset D --baseline OTHER
compare --dataset D --baseline OTHER --pair-by FIELD
compare --dataset D --baseline OTHER --pair-by id --field NUMBER
check --dataset D --baseline OTHER --pair-by FIELD --no-rise tokens --no-fall PROSE
check --dataset D --baseline OTHER --pair-by FIELD --no-rise tokens
trials --dataset D --pair-by FIELD
direction NUMBER lower --dataset D
audit start --dataset D --baseline OTHER --pair-by FIELD --behavior {BEHAVIOR}
regressions --dataset D --baseline OTHER --pair-by id --row tokens --hints
pick next --dataset D --baseline OTHER --pair-by id --reviewer NAME
pick give PROSE a --note PROSE
pick undo PROSE
win-rate --dataset D --baseline OTHER --pair-by FIELD
quality --dataset D --behavior {BEHAVIOR} --cell present present
thresholds --dataset D --behavior {BEHAVIOR}
learning off --behavior {BEHAVIOR}
try PROSE --scorer {SCORER} --behavior {BEHAVIOR} --behavior PROSE --rubric {RUBRIC} --ask ASK
try PROSE --scorer rail --rubric rail
try user7 --scorer {SCORER} --behavior {BEHAVIOR}
test-scorer {SCORER}
scorers list
scorers find
scorers connect PROSE
scorers take-back --dataset D --behavior {BEHAVIOR}
scorers remove PROSE
scorers restore {SCORER}
score --dataset D --scorer {SCORER} --yes
score --dataset D --scorer {SCORER} --yes --fast
rubric export {RUBRIC} --format tracejury
rubric what-if {RUBRIC} --dataset D
rubric draft --description PROSE
rubric from-rail made --scorer rail
definitions try DRAFT --dataset D --scorer {SCORER} --sample 2
definitions label {DIMENSION} TRACE 3 --dataset D
definitions compare --name {DIMENSION} --dataset D --scorer {SCORER}
definitions rewrite {DIMENSION} --dataset D --writer PROSE --scorer {SCORER}
definitions save {RUBRIC} --same-meaning
definitions history {DIMENSION}
definitions diff {DIMENSION} 1 2
definitions held-back {DIMENSION} --dataset D --scorer {SCORER}
definitions rescore {RUBRIC} --dataset D --scorer {SCORER}
definitions requeue {DIMENSION} --dataset D
definitions restore {DIMENSION} 1
definitions discard {RUBRIC}
definitions rename rule PROSE
definitions narrow rule D NAME
definitions archive rule
definitions unarchive rule
definitions starters PROSE
define RECORDS
import RECORDS --dataset D --preview
import RECORDS --dataset D
undo-import PROSE --dataset D
undo-import --dataset D
import RECORDS --dataset D
import-labels RECORDS --dataset D
import-notes RECORDS --dataset D
note PROSE --dataset D --trace TRACE --reviewer NAME
note --dataset D --withdraw PROSE
pin --dataset D
pin PROSE --dataset D
summary PROSE --dataset D
summary --dataset D --history
import-results RECORDS --dataset D --scorer other
queue status --dataset D
queue claim --dataset D --reviewer NAME
queue label present --dataset D --behavior {BEHAVIOR} --trace TRACE --note PROSE --reviewer NAME
queue label PROSE --dataset D --behavior {BEHAVIOR} --trace TRACE
queue undo PROSE --dataset D
queue add-turns PROSE --dataset D --trace PROSE
queue send --dataset D --behavior {BEHAVIOR} --search MARKUP
queue set --dataset D --budget 9
queue keep-unknown --dataset D --behavior {BEHAVIOR} --ending reply
audit start --dataset D --rubric {RUBRIC}
audit extend --dataset D --rubric {RUBRIC}
audit stop --dataset D --rubric {RUBRIC}
topics --dataset D --rate FIELD
topics --dataset D --of notes
topic rename 1 PROSE --dataset D
topic rename 1 MARKUP --dataset D
topic to-behavior 1 --dataset D --of notes
topic split 1 --dataset D
topic to-choice --dataset D --name NAME
topic merge 2 3 --dataset D
topic name-with NAME --dataset D
topic reset --dataset D
watch --dataset D --share 0
scoring-api --dataset D
user add NAME --role admin
user add PROSE
user reset NAME
user list
user revoke NAME
export traces --dataset NAME
backup COPY
backups
delete-dataset D --yes
restore COPY --yes
"""


@pytest.fixture(scope="module")
def shared_model(share_model):
    with pytest.MonkeyPatch.context() as monkeypatch:
        share_model(monkeypatch)
        yield


@pytest.fixture(scope="module")
def filled(tmp_path_factory, shared_model):
    folder = tmp_path_factory.mktemp("hostile")
    with Services() as services, closing(open_workspace(folder, User("lead"))) as context:
        text = Hostile(services.server_port)
        fill(context, services, text)
        yield SimpleNamespace(text=text, folder=folder)
    assert all(seen.path in ROUTES for seen in services.seen), "Something fetched an image"


def run(folder, *arguments):
    """`color` keeps Click from removing escapes, as it does only when there is no terminal."""
    typed = ["--workspace", str(folder), *map(str, arguments)]
    return CliRunner().invoke(main, typed, color=True, catch_exceptions=False)


@pytest.mark.slow
def test_no_command_lets_it_act_on_the_terminal(filled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tracejury.scorers.judge.discovery.usual_ports", dict)
    text, folder = filled.text, shutil.copytree(filled.folder, tmp_path / "copy")
    rejected = {text.title("k"): 1, "id": text.prose("i"), "trace_id": text.prose("i"), "behavior": BEHAVIOR}
    records = tmp_path / text.title("f").replace("/", "")
    records.write_text(
        jsonl(rejected, chat("new", text.prose("u")), {"messages": [{"role": text.title("r")}]})
    )
    rubric = json.loads(run(folder, "rubric", "export", RUBRIC, "--format", "tracejury").stdout)
    rubric["rubrics"][0]["dimensions"][0]["description"] += " Again."
    (tmp_path / "draft.json").write_text(json.dumps(rubric))
    words = {
        "D": text.dataset,
        "NAME": text.name("n"),
        "MARKUP": text.markup,
        "PROSE": text.prose("p"),
        "FIELD": text.title("k"),
        "NUMBER": text.title("m"),
        "TRACE": text.trace_id(0),
        "SECOND": text.trace_id(1),
        "OTHER": text.name("e"),
        "ASK": f"choice: {text.title('q')} | a | {text.title('o')}",
        "RECORDS": records,
        "COPY": f"{records}.sqlite3",
        "DRAFT": tmp_path / "draft.json",
    }
    for name, command in main.commands.items():
        for whole in [f"{name} {part}" for part in getattr(command, "commands", ())] or [name]:
            assert f"\n{whole}" in f"{COMMANDS}serve\ndefinitions export"  # Those two are run elsewhere.
    for line in COMMANDS.strip().splitlines():
        result = run(folder, *(words.get(word, word) for word in line.split()))
        assert not ACTS_ON_A_TERMINAL.search(result.output), line
        assert "Usage:" not in result.output, line
        # Python passes bytes of another encoding as halves of surrogate pairs. They must crash nothing.
        run(folder, *(word if word not in words else "\udcff" for word in line.split()))


@pytest.mark.parametrize("command", ["export review --format csv --dataset D", "definitions export"])
def test_data_printed_to_a_terminal_is_harmless(filled, command):
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    typed = [filled.text.dataset if word == "D" else word for word in command.split()]
    shown = b""
    with subprocess.Popen([*TRACEJURY, *typed, "--workspace", filled.folder], stdout=terminal):
        os.close(terminal)
        with suppress(OSError):  # That is how Linux ends it.
            while more := os.read(screen, 65536):
                shown += more
    os.close(screen)
    assert "\\u202e" in shown.decode().lower()
    assert not ACTS_ON_A_TERMINAL.search(re.sub("\r+\n", "\n", shown.decode()))


def test_logs_spell_it_out(filled, caplog):
    run(filled.folder, "list")
    logging.getLogger("any").error("At %s", CONTROLS, exc_info=ValueError(CONTROLS))
    assert caplog.text.count("\\u001b]0;t") == 2
    assert not ACTS_ON_A_TERMINAL.search(caplog.text)


@pytest.mark.parametrize("file_format", exporting.FORMATS)
def test_exports_hold_no_formula_or_link_and_come_back_exactly(filled, tmp_path, file_format):
    there, dataset = tmp_path / "there", ["--dataset", filled.text.dataset]

    def rows(folder, *arguments):
        return json.loads(run(folder, "export", *arguments, *dataset, "--json").stdout)

    (tmp_path / "d.yaml").write_bytes(run(filled.folder, "definitions", "export").stdout_bytes)
    assert run(there, "define", tmp_path / "d.yaml").exit_code == 0
    assert run(there, "definitions", "export").stdout == run(filled.folder, "definitions", "export").stdout
    for what, loading in (
        ("traces", ["import"]),
        ("results", ["import-results", "--scorer", "local"]),
        ("labels", ["import-labels"]),
        ("review", []),
        ("settled", []),
        ("audits", []),
    ):
        file, scorer = tmp_path / f"{what}.{file_format}", ["--scorer", "local"]
        assert run(filled.folder, "export", what, *dataset, *scorer, "--output", file).exit_code == 0
        if file_format == "csv":
            with file.open(encoding="utf-8-sig", newline="") as lines:
                assert not any(
                    cell.startswith(tuple("=+-@\t\r")) for row in csv.reader(lines) for cell in row
                )
        if file_format == "xlsx":
            cells = [cell for row in openpyxl.load_workbook(file).active.rows for cell in row]
            assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
        if loading:
            assert run(there, *loading, file, *dataset).exit_code == 0
            assert rows(there, what, *scorer) == rows(filled.folder, what, *scorer)
    assert rows(there, "traces")[0]["messages"][0]["content"] == filled.text.prose("user0")


def test_search_operators_are_words(filled):
    def count(search):
        found = run(filled.folder, "search", search, "--dataset", filled.text.dataset, "--json")
        return len(json.loads(found.stdout))

    assert [count(one) for one in (filled.text.markup, "user1", "user1\0")] == [TRACES, 1, 1]
    assert not any(map(count, ["user1 OR user2", "NEAR(user1 reply)", "user1 NOT zebra", "text:user1"]))


def test_half_a_character_in_a_file_is_replaced(filled, tmp_path):
    folder, half = shutil.copytree(filled.folder, tmp_path / "copy"), "Half \ud83d here."
    item = {"trace_id": filled.text.trace_id(6), "behavior": BEHAVIOR}
    dataset, file = ["--dataset", filled.text.dataset], tmp_path / "file.json"
    for command, content in (
        (["import", *dataset], chat("half", half, metadata={half: half})),
        (["import-labels", *dataset], item | {"label": "absent", "note": half}),
        (["import-results", *dataset, "--scorer", "x"], item | {"p_present": 1, "model": half}),
    ):
        file.write_text(json.dumps(content))
        assert run(folder, *command, file).exit_code == 0
        exported = run(folder, "export", command[0].partition("-")[2] or "traces", *dataset).stdout
        assert "Half \ufffd here." in exported
    file.write_text(json.dumps({"behaviors": [{"id": "half", "definition": half}]}))
    assert run(folder, "define", file).exit_code == 0
    assert "Half \ufffd here." in run(folder, "definitions", "export").stdout


def test_rejected_records_hold_no_formula(filled, tmp_path):
    (file := tmp_path / "=1.jsonl").write_text(f"{jsonl(chat('a', 'Hi'))}{filled.text.name('x')}\n")
    run(tmp_path / "new", "import", file, "--dataset", "d", "--rejected", tmp_path / "rejected.csv")
    _, (where, _, record) = csv.reader((tmp_path / "rejected.csv").read_text("utf-8-sig").splitlines())
    assert (where, record) == ("'=1.jsonl, line 2", f"'{filled.text.name('x')}")
