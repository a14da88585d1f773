"""Deleting a dataset leaves nothing of it, and takes nothing else."""

import sqlite3
import threading
from contextlib import closing

import pytest

from tests.filling import FIX, assert_sound, files_with, fill, holdings, table_sizes, unpack
from tests.support import add, chat, define, fill_queue, jsonl, plant, rows, run, source, wait_for
from tracejury import Workspace
from tracejury.domain.errors import OvertakenError, StorageError, TraceJuryError
from tracejury.domain.question_types.presence import presence_answer
from tracejury.store import traces
from tracejury.vendor_apis import settings
from tracejury.workflows import backups
from tracejury.workflows.datasets import browsing, deleting
from tracejury.workflows.imports import importing
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import labeling, learning, queue
from tracejury.workflows.scoring import services as spending

# Every other table must be empty once the last dataset is gone. A new one belongs here only if it holds
# nothing of any trace. Otherwise give it a column that store/deleting.py knows.
NOT_OF_A_DATASET = {
    *(
        "_sqlite_migrations",
        "sqlite_sequence",
        "workspace",
        "installed_files",
        "scoring_api",
        "field_directions",
        "accounts",
        "reviewers",
        "layouts",
        "briefings",
        "example_results",
        "refreshes",
        "sessions",
    ),
    *("definitions", "definition_saves", "exported_saves", "former_ids", "questions", "question_versions"),
    *("drafts", "scorer_versions", "service_facts", "lessons"),
    *("datasets", "runs", "calls", "call_pairs"),  # What was spent, with no name or text.
}


def test_its_text_leaves_every_file_and_the_rest_stays(context, services, cli, tmp_path):
    context.database.connection.execute("PRAGMA secure_delete = OFF")  # As most builds of SQLite have it.
    fill(context, services, "kept", "quince")
    earlier = backups.back_up(context).path
    fill(context, services, "zyzzyva talks", "zyzzyva")
    shared = chat("both", "Said in both: marzipan.")
    for dataset in ("kept", "zyzzyva talks"):
        add(context, shared, *(chat(f"n{n}", f"{dataset} " * 300) for n in range(40)), dataset=dataset)
    settings.change(context, dataset="zyzzyva talks")
    holding = sorted(str(backups.back_up(context, place).path) for place in (None, tmp_path / "elsewhere"))
    (context.folder / "backups" / ".killed.sqlite3.partial").write_text("zyzzyva")
    kept, spent = holdings(context)["kept"], spending.spending(context, "s")

    refusal = cli("delete-dataset", "zyzzyva talks", status=2)["error"]
    assert "69 traces, 33 results, 18 labels, 1 note, 2 audits, 1 unfinished run and 1 pick" in refusal
    assert "--yes" in refusal
    assert sorted(cli("delete-dataset", "zyzzyva talks", "--yes")["backups"]) == holding
    assert files_with("zyzzyva", tmp_path) == holding
    assert earlier.exists()

    assert_sound(context)
    (now,) = holdings(context).values()
    for table in kept.keys() - {"rates", "queue"}:  # Those follow from what is learned, which has changed.
        unlearned = [[_unlearned(row) for row in held[table]] for held in (now, kept)]
        assert unlearned[0] == unlearned[1], table
    assert browsing.count(context, browsing.Filter("kept", "marzipan")) == 1
    assert (spending.spending(context, "s"), settings.load(context).dataset) == (spent, "")
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        context.database.connection.execute("DELETE FROM labels")


def _unlearned(row):
    is_row = isinstance(row, dict)
    return {name: value for name, value in row.items() if not name.startswith("learned")} if is_row else row


def test_no_table_keeps_rows(context, services):
    fill(context, services, "d", "walnut")
    sizes = table_sizes(context.database.path)
    assert {name for name, size in sizes.items() if not size} <= NOT_OF_A_DATASET, "Fill it in filling.py"
    deleting.delete(context, "d")
    assert {name for name, size in table_sizes(context.database.path).items() if size} <= NOT_OF_A_DATASET
    assert_sound(context)


@pytest.mark.parametrize(("number", "word"), [(1, "cafe"), (8, "walnut")])
def test_text_that_an_older_version_indexed_goes_too(folder, number, word):
    unpack(number, folder)
    with Workspace() as workspace:
        with pytest.raises(TraceJuryError, match="confirm=True"):
            workspace.delete_dataset("d")
        named = workspace.delete_dataset("d", confirm=True)["backups"]
        assert files_with(word, folder) == named != []
    with closing(open_workspace(folder)) as context:
        assert_sound(context)


def test_what_was_learned_from_its_labels_goes(context):
    fill_queue(context, 30, value=presence_answer(0.6, 0.4, 0))
    for claim in queue.claim(context, "d", count=30):
        labeling.label(context, claim.subject, "absent")
    learning.catch_up(context)
    add(context, chat("t", "Hello."), dataset="unlabelled")
    plant(context, "fix", {"t": presence_answer(0.6, 0.4, 0)}, "unlabelled")
    assert rows(context, "results", "unlabelled")[0]["learned_p_present"] < 0.5
    deleting.delete(context, "d")
    assert rows(context, "results", "unlabelled")[0]["learned_p_present"] is None


def test_a_late_answer_is_dropped_and_no_id_is_used_again(context, services, hosted, caplog):
    hosted("span01", concurrency=1)
    define(context, behaviors=[FIX])
    add(context, *(chat(f"t{n}", f"About zyzzyva {n}.") for n in range(6)))
    old_id = context.dataset("d").id

    def replace_the_dataset(seen):
        deleting.delete(context, "d")
        add(context, *(chat(f"t{n}", f"Something else {n}.") for n in range(6)))
        shares = {"p_present": 1, "p_absent": 0, "p_not_observable": 0}
        return 200, {"model": "zyzzyva", "results": [{"id": seen.body["behaviors"][0]["id"], **shares}]}

    services.intercept = replace_the_dataset
    with pytest.raises(OvertakenError, match="deleted"):
        run(context)
    wait_for(lambda: "tracejury-executor" not in {thread.name for thread in threading.enumerate()})
    assert (rows(context, "results"), len(services.seen)) == ([], 1)
    assert files_with("zyzzyva", context.folder) == []
    assert context.dataset("d").id > old_id
    assert traces.revisions(context.database.connection, context.dataset("d").id, "t0")[0].id == 7
    assert "failed" not in caplog.text
    services.intercept = lambda seen: None
    assert run(context).answered == 6


def test_an_import_into_it_stops_and_one_into_another_goes_on(context):
    file = jsonl(*(chat(f"t{n}", "Hi") for n in range(4500)))

    def delete(_share, _summary):
        if "d" in [one.name for one in context.datasets()]:
            deleting.delete(context, "d")

    with pytest.raises(OvertakenError, match="deleted during the import"):
        importing.import_traces(context.pinned(), "d", [source(file)], None, delete)
    assert context.datasets() == []
    add(context, chat("t", "Hi"))
    assert importing.import_traces(context.pinned(), "other", [source(file)], None, delete).accepted == 4500
    assert [one.name for one in context.datasets()] == ["other"]
    assert_sound(context)


def test_a_reader_that_holds_the_old_text_is_reported_and_waited_for(context, monkeypatch, caplog):
    monkeypatch.setattr(deleting, "_READER_SECONDS", 0)
    add(context, chat("t", "About zyzzyva."))
    with closing(sqlite3.connect(context.database.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM traces").fetchall()
        with pytest.raises(StorageError, match=r"not yet erased.*still reading"):
            deleting.delete(context, "d")
    assert context.datasets() == []
    open_workspace(context.folder).close()
    assert "has been erased" in caplog.text
    assert files_with("zyzzyva", context.folder) == []
