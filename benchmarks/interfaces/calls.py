"""One job from start to end through commands, HTTP and Python, each in a workspace of its own."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx

from benchmarks.conversations import WORDS
from benchmarks.interfaces.inputs import BEHAVIORS, DEFINITIONS, LATER, Inputs, labels_for, write_lines
from benchmarks.timing import command, seconds, typical
from tests.support import Server, wait_for
from tracejury import Workspace
from tracejury.api.dispatch import MAX_FILE_BYTES

Timings = Iterator[tuple[str, float]]
FIRST, AUDITED = BEHAVIORS[0], 100


def again(action: Callable[[], object]) -> float:
    """For what changes nothing, and is quick."""
    return typical(lambda _: action(), 3)


def fill(inputs: Inputs) -> Timings:
    """By commands. The pages are then timed on this workspace."""
    run = partial(command, inputs / "workspace", dataset="d")
    command(inputs / "workspace", "list")
    yield "Import", seconds(lambda: run("import", inputs / "traces.jsonl"))
    yield "Define", seconds(lambda: command(inputs / "workspace", "define", inputs / "definitions.json"))
    yield (
        "Import results",
        seconds(lambda: run("import-results", inputs / "results.jsonl", "--scorer", "local")),
    )
    yield "Start an audit", seconds(lambda: run("audit", "start", "--behavior", FIRST))
    claims = run("queue", "claim", "--behavior", FIRST, "--kind", "audit", "--count", AUDITED, "--json")
    labels = write_lines(inputs / "labels.jsonl", labels_for(json.loads(claims)))
    yield "Import labels, and learn", seconds(lambda: run("import-labels", labels))
    for what in ("traces", "results"):
        yield f"Export {what}", seconds(partial(run, "export", what, "--output", inputs / "out.jsonl"))
    (inputs / "out.jsonl").unlink()


def by_commands(inputs: Inputs) -> Timings:
    run = partial(command, inputs / "workspace", dataset="d")
    yield "Search", again(lambda: run("search", "ref500x"))
    yield "Search, common word", again(lambda: run("search", WORDS[0]))
    yield "Claim ten items", again(lambda: run("queue", "claim", "--count", 10, "--reviewer", "other"))
    yield (
        "Label",
        typical(lambda n: run("queue", "label", "absent", "--behavior", "b1", "--trace", f"c{n}"), 3),
    )
    yield "Count the queue", again(lambda: run("queue", "status"))
    yield "Report", again(lambda: run("report"))
    yield "Report as HTML", seconds(lambda: run("report", "--html", inputs / "report.html"))
    yield "Check", again(lambda: run("check", "--max-rate", FIRST, "90%"))
    yield "Compare slices", seconds(lambda: run("compare", "--behavior", FIRST, "--by", "model"))
    yield "Scorer's quality", seconds(lambda: run("quality", "--behavior", FIRST))
    yield "Export labels", again(lambda: run("export", "labels"))
    command(inputs / "workspace", "define", inputs / "later.json")
    yield "Score an exact rule", seconds(lambda: run("score", "--behavior", "rule"))
    yield "Score ten traces", seconds(lambda: run("score", "--behavior", "worded", "--sample", 10))
    whole = partial(command, inputs / "workspace")
    yield "Back up", seconds(lambda: whole("backup", inputs / "backup"))
    yield "Restore", seconds(lambda: whole("restore", inputs / "backup", "--yes"))
    yield "Delete the dataset", seconds(lambda: whole("delete-dataset", "d", "--yes"))


def by_python(inputs: Inputs) -> Timings:
    with Workspace(inputs / "python") as ours:
        insights, results = ours.insights, inputs / "results.jsonl"
        yield "Import", seconds(lambda: ours.import_traces(inputs / "traces.jsonl", dataset="d"))
        yield "Define", seconds(lambda: ours.define(DEFINITIONS))
        yield "Import results", seconds(lambda: ours.import_results(results, dataset="d", scorer="local"))
        yield "Start an audit", seconds(lambda: insights.start_audit("d", FIRST))
        claims = ours.claim("d", FIRST, count=AUDITED, kind="audit")
        labels = write_lines(inputs / "labels.jsonl", labels_for(claims))
        yield "Import labels, and learn", seconds(lambda: ours.import_labels(labels, dataset="d"))
        yield "Export traces", seconds(lambda: ours.traces("d"))
        yield "Export results", seconds(lambda: ours.results("d"))
        yield "Search", again(lambda: ours.search("d", "ref500x"))
        yield "Search, common word", again(lambda: ours.search("d", WORDS[0]))
        yield "Claim ten items", again(lambda: ours.claim("d", count=10))
        yield "Label", typical(lambda n: ours.label("d", f"c{n}", "b1", "absent"))
        yield "Report", again(lambda: insights.report("d"))
        yield "Report as HTML", seconds(lambda: insights.report_html("d"))
        yield "Check", again(lambda: insights.check("d", max_rate={FIRST: 0.9}))
        yield "Compare slices", seconds(lambda: insights.compare("d", FIRST, by="model"))
        yield "Scorer's quality", seconds(lambda: insights.quality("d", FIRST))
        yield "Export labels", again(lambda: ours.labels("d"))
        ours.define(LATER)
        yield "Score an exact rule", seconds(lambda: ours.score("d", behaviors=["rule"]))
        yield "Score ten traces", seconds(lambda: ours.score("d", behaviors=["worded"], sample=10))
        yield "Back up", seconds(lambda: ours.backup(inputs / "backup", overwrite=True))
        yield "Restore", seconds(lambda: ours.restore(inputs / "backup"))
        yield "Delete the dataset", seconds(lambda: ours.delete_dataset("d", confirm=True))


def by_http(inputs: Inputs) -> Timings:
    with (
        Server(inputs / "http") as server,
        httpx.Client(base_url=f"{server.url}/api/v1", timeout=None) as client,
    ):

        def get(path: str, **parameters: object) -> httpx.Response:
            return client.get(path, params={"dataset": "d", **parameters}).raise_for_status()

        def post(path: str, **fields: object) -> httpx.Response:
            return client.post(path, json={"dataset": "d", **fields}).raise_for_status()

        def send(path: str, file: Path, **parameters: object) -> None:
            with file.open("rb") as lines:
                while part := b"".join(lines.readlines(MAX_FILE_BYTES // 2)):
                    client.post(path, params={"dataset": "d", **parameters}, content=part).raise_for_status()

        def score(behavior: str, sample: int | None = None) -> None:
            run = post("/runs", behaviors=[behavior], sample=sample).json()
            wait_for(lambda: get(f"/runs/{run['id']}").json()["state"] == "done", 3600)

        get("/me")
        yield "Import", seconds(lambda: send("/traces", inputs / "traces.jsonl"))
        yield "Define", seconds(lambda: client.post("/definitions", json=DEFINITIONS).raise_for_status())
        yield "Import results", seconds(lambda: send("/results", inputs / "results.jsonl", scorer="local"))
        yield "Start an audit", seconds(lambda: post("/audits", name=FIRST))
        claims = post("/queue/claims", question=FIRST, count=AUDITED, kind="audit").json()
        labels = write_lines(inputs / "labels.jsonl", labels_for(claims))
        yield "Import labels, and learn", seconds(lambda: send("/labels/import", labels))
        yield "Export traces", seconds(lambda: get("/export/traces"))
        yield "Export results", seconds(lambda: get("/results"))
        yield "Search", typical(lambda n: get("/traces", search=f"ref{500 + n}x"))
        yield "Search, common word", again(lambda: get("/traces", search=WORDS[0]))
        yield "Claim ten items", again(lambda: post("/queue/claims", count=10))
        yield "Label", typical(lambda n: post("/labels", trace_id=f"c{n}", question="b1", label="absent"))
        yield "Count the queue", again(lambda: get("/queue"))
        yield "Report", again(lambda: get("/report"))
        yield "Report as HTML", seconds(lambda: get("/report.html"))
        yield "Check", again(lambda: post("/check", max_rate={FIRST: 0.9}))
        yield "Compare slices", seconds(lambda: get("/comparison", name=FIRST, by="model"))
        yield "Scorer's quality", seconds(lambda: get("/quality", question=FIRST))
        yield "Export labels", again(lambda: get("/labels"))
        client.post("/definitions", json=LATER).raise_for_status()
        yield "Score an exact rule", seconds(lambda: score("rule"))
        yield "Score ten traces", seconds(lambda: score("worded", 10))
        yield "Back up", seconds(lambda: post("/backups"))
        (backup,) = get("/backups").json()
        yield "Restore", seconds(lambda: post(f"/backups/{Path(backup['path']).name}/restore"))
        yield (
            "Delete the dataset",
            seconds(lambda: client.delete("/datasets?dataset=d&confirm=d").raise_for_status()),
        )
