"""Fills every table of a workspace, without the model, and says what a workspace holds."""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

from tests.support import (
    BORDERLINE,
    CLEAR,
    FIXTURES,
    UNOBSERVED,
    add,
    chat,
    define,
    plant,
    plant_topics,
    rows,
    source,
)
from tests.teaching import plant_student
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.question_types.scale import rating
from tracejury.domain.questions import QuestionKey
from tracejury.domain.results import Evidence, Failure, Result
from tracejury.store import runs as stored_runs
from tracejury.store import students, traces, vectors
from tracejury.store.results import Pair
from tracejury.workbench import Workbench
from tracejury.workflows import catalog
from tracejury.workflows.datasets import browsing
from tracejury.workflows.definitions import defining
from tracejury.workflows.exploring import notes, topic_editing, views
from tracejury.workflows.imports import importing, receiving
from tracejury.workflows.insights import metrics, reporting
from tracejury.workflows.pairing import measures, pair_auditing, preferring, reading
from tracejury.workflows.pairing.cases import Pairing
from tracejury.workflows.reports import pins, summary
from tracejury.workflows.review import auditing, evidence, labeling, learning, queue
from tracejury.workflows.review.subjects import Subject
from tracejury.workflows.scoring import escalating, executor, planning, runs, watching

FIX = {"id": "fix", "definition": "The customer accepts the fix."}
SUPPORT = {"id": "support", "scale": [1, 5], "dimensions": [{"id": "tone", "description": "It is polite."}]}
TRACES = 24


def fill(context, services, dataset, word):
    """`word` is in every kind of text that a dataset has, down to the replies of the loopback `services`."""
    judge = {"name": "s", "kind": "span01", "model": "span-01-pro", "base_url": services.url}
    define(context, behaviors=[FIX], rubrics=[SUPPORT], scorers=[judge | {"api_key_env": "TEST_KEY"}])
    _import(context, dataset, word)
    _score(context, services, dataset, word)
    _teach(context, dataset, word)
    _label(context, dataset, word)
    _pick(context, dataset, word)
    _compare(context, dataset, word)
    notes.edit(context, dataset, pins.write(context, dataset, f"{word}-1", word, message=1), f"Curt, {word}")
    summary.save(context, dataset, f"The {word} till fails.")
    bench = Workbench(context)
    draft = {"behaviors": [FIX | {"definition": "The customer is content with the fix."}]}
    (tried,) = bench.try_draft(draft, dataset=dataset, sample=2, scorer="s", accept_cost=True)
    bench.label("fix", tried["results"][0]["trace_id"], "absent", dataset=dataset)
    add(context, chat(f"{word}-1", f"Still broken, {word}.", "Sorry."), dataset=dataset)
    watching.set_watch(context, dataset, 0.5, ["fix"], where=f"shop={word}")
    defining.export(context, ["fix"])
    plant_topics(context, dataset, of="notes")
    found = plant_topics(context, dataset)
    topic_editing.rename(found, found.topics[0], f"Till {word}")
    views.save(context, dataset, f"About {word}", {"where": f"{word} messages>1"})


def holdings(context):
    """What users can get out of a workspace, as plain data."""

    def of(dataset):
        tables = {
            f"{what}, {when}": rows(context, what, dataset, history=when == "history")
            for what in ("traces", "results", "labels", "notes")
            for when in ("now", "history")
        }
        rates = reporting.as_json(context, dataset, None, reporting.all_rates(context, dataset, None))
        return tables | {
            "found": [browsing.count(context, browsing.Filter(dataset, text)) for text in ("cafe", "日本")],
            "queue": [vars(queue.counts(context, dataset))],
            "rates": rates["behaviors"],
        }

    return json.loads(json.dumps({one.name: of(one.name) for one in context.datasets()}))


def unpack(number, folder):
    """Make a workspace of the fixture of that format, and return its file."""
    folder.mkdir(exist_ok=True)
    path = folder / "tracejury.sqlite3"
    path.write_bytes(gzip.decompress((FIXTURES / f"format_{number}.sqlite3.gz").read_bytes()))
    return path


def table_sizes(path):
    """Without the search indexes' own tables."""
    with closing(sqlite3.connect(path)) as db:
        sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '*_search*'"
        return {name: db.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for (name,) in db.execute(sql)}


def files_with(word, folder):
    """Read by another process, because closing a file would drop this one's SQLite locks on it."""
    found = subprocess.run(["grep", "-rlai", word, str(folder)], capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    return sorted(found.stdout.splitlines())


def assert_sound(context):
    """Nothing is half-written: the file is whole, and what is derived agrees with what it comes from."""
    db = context.database.connection
    assert db.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
    assert db.execute("PRAGMA foreign_key_check").fetchall() == []
    for name, index in (("words", "revision_search"), ("parts", "revision_search_parts")):
        db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{name} USING fts5vocab(main, {index}, instance)")
    indexed = "FROM revision_bodies JOIN revisions ON id = revision_id WHERE base_id IS NULL"
    same = {
        "SELECT id FROM revisions": "SELECT revision_id FROM revision_bodies",
        f"SELECT revision_id {indexed} AND NOT in_parts": "SELECT DISTINCT doc FROM words",
        f"SELECT trace_id {indexed} AND in_parts": "SELECT DISTINCT doc >> 16 FROM parts",
        "SELECT count(*) FROM traces": "SELECT total(trace_count) FROM datasets",
        "SELECT count(*) FROM results WHERE is_current": "SELECT total(size) FROM result_counts",
        "SELECT count(*) FROM items WHERE reason NOT NULL": "SELECT total(size) FROM item_counts",
        "SELECT total(reviews) FROM items WHERE reason IS NOT 'audit'": """SELECT count(*)
            FROM standing_labels s JOIN labels USING (sequence) JOIN items i ON i.id = s.item_id
            WHERE kind = 'label' AND reason IS NOT 'audit'""",
    }
    with context.database.snapshot():
        for pair in same.items():
            one, other = ({row[0] for row in db.execute(sql)} for sql in pair)
            assert one == other, pair


def _import(context, dataset, word):
    texts = (f"The café's till {word} fails.", f"日本語の返事 {word}")
    add(
        context,
        *(
            chat(f"{word}-{n}", f"Case {n}. {texts[0]}", texts[1], metadata={"shop": word})
            for n in range(TRACES)
        ),
        *(chat(f"{word}-turn{n}", f"Turn {n} {word}", "Go on.", conversation_id=word) for n in range(2)),
        dataset=dataset,
    )
    options = importing.Options(importing.layout({"prompt_column": "Asked", "reply_column": "Said"}, None))
    importing.import_traces(
        context, dataset, [source(f"Asked,Said\nWhy {word}?,So.\n", f"{word}.csv")], options
    )
    for row in (f"1,user,Where is the {word}?", "2,agent,On its way."):
        sheet = source(f"ticket_id,turn,role,text\n{word}-ticket,{row}\n", f"{word}.csv")
        importing.import_traces(context, dataset, [sheet], importing.Options(can_undo=True))
    said = json.dumps([{"role": "user", "parts": [{"type": "text", "content": f"Live {word}"}]}])
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": said}
    for number, known in enumerate([attributes, {}], start=1):
        span = {"traceId": f"{number:032x}", "spanId": f"{number:016x}", "name": word}
        span["attributes"] = [{"key": key, "value": {"stringValue": text}} for key, text in known.items()]
        request = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
        receiving.receive(context, receiving.Body(request.encode(), "traces", False), dataset)
        receiving.join_due(replace(context, clock=lambda: context.clock() + 60))


def _score(context, services, dataset, word):
    def result(value):
        return Result(value, "planted", (word,), {"raw": word}, None, bytes(16), (Evidence(0, (0, 4)),))

    values = [UNOBSERVED, BORDERLINE, CLEAR, presence_answer(0.1, 0.9, 0)]
    answers = {f"{word}-{n}": result(values[n % 4]) for n in range(TRACES - 1)}
    plant(context, "fix", answers | {f"{word}-{TRACES - 1}": Failure("timeout", word)}, dataset)
    plant(context, "support/tone", {f"{word}-{n}": rating(1 + n, 0.8) for n in range(4)}, dataset)

    def reply(seen):
        shares = {"p_present": 0.8, "p_absent": 0.1, "p_not_observable": 0.1}
        results = [{"id": one["id"], **shares} for one in seen.body["behaviors"]]
        return 200, {"model": "span-01-pro", "results": results, "usage": {"input_tokens": 9}, "about": word}

    services.intercept = reply
    planned = planning.plan(context, dataset, ["fix"], scorer="s", sample=3, where=f"shop={word}")
    assert executor.finish(context, runs.start(context, planned, accept_cost=True)).answered == 3
    with context.database.write() as db:
        revision = traces.revisions(db, context.dataset(dataset).id, f"{word}-0")[0]
        vectors.save(db, "planted", {revision.id: word.encode()})
        pair = Pair(revision.id, catalog.load(context).question(QuestionKey("fix")).version.id)
        judged = Result(UNOBSERVED, "planted", (word,), origin="judge", reason=word)
        escalating.record(
            context, catalog.scorer(context).id, catalog.scorer(context, "s"), {pair: (judged, "doubted")}
        )
    services.intercept = lambda seen: (402, {})
    planned = planning.plan(context, dataset, ["fix"], scorer="s", sample=1)
    stopped = executor.finish(context, runs.start(context, planned, accept_cost=True))
    with context.database.write() as db:
        stored_runs.add_progress(
            db, stopped.id, answered=[], failed=[Pair(revision.id, *stopped.workload.version_ids)]
        )
    services.intercept = reply


def _teach(context, dataset, word):
    """The traces are too few for a real student."""
    stored = plant_student(context, "support/tone", {f"{word}-{n}": rating(4, 0.9) for n in (8, 9)}, dataset)
    with context.database.write() as db:
        students.save_part(db, stored, "traces", word.encode())
        revision = traces.revisions(db, stored.dataset_id, f"{word}-0")[0]
        students.add_checks(db, stored.id, [(revision.id, "1")])


def _pick(context, dataset, word):
    pairing = Pairing(dataset, dataset, "shop", f"id={word}-3", f"id={word}-4")
    pair = preferring.next_pair(context, pairing)
    preferring.undo(context, preferring.pick(context, pair.id, "a", note=f"Kinder, {word}"))
    reading.side_by_side(context, pairing, word)
    preferring.pick(context, pair.id, "tie", note=f"Alike, {word}")


def _compare(context, dataset, word):
    pair_auditing.start(
        context, Pairing(dataset, dataset, "shop", f"id={word}-5", f"id={word}-6"), "fix", seed=1
    )
    measures.set_direction(context, dataset, "messages", "lower")


def _label(context, dataset, word):
    auditing.start(context, metrics.find(context, dataset, "fix", "local"), 20, seed=1)
    ana, ben = context.acting_as("ana"), context.acting_as("ben")
    *claims, skipped, _held = queue.claim(ana, dataset, QuestionKey("fix"), count=16, kind="audit")
    for claim in claims:
        label_id = labeling.label(ana, claim.subject, "absent", note=f"Seen {word}", marked_message=0)
    labeling.undo(ana, dataset, label_id)
    queue.skip(ana, skipped.subject)
    evidence.reveal(ben, claims[0].subject)
    labeling.label(ben, claims[0].subject, "present")
    labeling.label(context, claims[0].subject, "present", kind="adjudication")
    labeling.label(ben, Subject(dataset, f"{word}-2", "support/tone"), "4")
    labeling.label(ben, Subject(dataset, f"{word}-3", "support/tone"), "", kind="exclusion")
    learning.catch_up(context)
