"""The local scorer's accuracy, speed and memory, beside BART and beside transformers' own output."""

import json
import random
import subprocess
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import click
import psutil
from sklearn.metrics import f1_score, roc_auc_score

from tests.support import FIXTURES, ROOT, SHARED, Server, add, define, rows, wait_for
from tracejury.domain.scopes import scope_from_wording
from tracejury.scorers.local.checkpoint import DEFAULT_MODEL, DEFAULT_REVISION
from tracejury.workflows import catalog, executor, planning, runs
from tracejury.workflows.context import Context
from tracejury.workflows.opening import open_workspace

BART = "facebook/bart-large-mnli", "d7645e127eaf1aefc7862fd59a17a5aa8558b8ce"
PARITY_PAIRS = 100


def reference(python: str, model: tuple[str, str], pairs: list[tuple[str, str]]) -> dict:
    job = json.dumps({"model": model[0], "revision": model[1], "pairs": pairs})
    script = Path(__file__).with_name("reference_models.py")
    return json.loads(subprocess.check_output([python, "-P", script], input=job.encode()))


def as_pair(item: dict, *, scoped: bool) -> tuple[str, str]:
    """`scoped` keeps the last two messages when the definition is about the last one, as we do."""
    messages = [*item["input"], item["output"]]
    if scoped and scope_from_wording(item["behavior"]) != "conversation":
        messages = messages[-2:]
    return "\n".join(f"{message['role']}: {message['content']}" for message in messages), item["behavior"]


def quality(tasks: dict[str, list[dict]], present: dict[str, float]) -> dict[str, tuple[float, float]]:
    """AUROC, and macro-F1 at 0.5, of present against the rest."""
    found = {}
    for task, items in tasks.items():
        truth, scores = (
            [item["label"] == "present" for item in items],
            [present[item["id"]] for item in items],
        )
        found[task] = (
            roc_auc_score(truth, scores),
            f1_score(truth, [p >= 0.5 for p in scores], average="macro"),
        )
    return found


def score_tasks(context: Context, tasks: dict[str, list[dict]]) -> tuple[dict[str, float], float]:
    """Through the whole product, from the sentence alone: reading, planning, scoring and storing."""
    present, seconds = {}, 0.0
    catalog.scorer(context).scorer.prepare()
    for task, items in tasks.items():
        add(context, *({key: item[key] for key in ("id", "input", "output")} for item in items), dataset=task)
        define(context, behaviors=[{"id": task, "definition": items[0]["behavior"]}])
        started = time.perf_counter()
        executor.finish(context, runs.start(context, planning.plan(context, task, [task])))
        seconds += time.perf_counter() - started
        present |= {row["trace_id"]: row["p_present"] for row in rows(context, "results", task)}
    return present, seconds


def peak_memory(context: Context, items: list[dict]) -> float:
    """Gigabytes held by the dashboard and its model together, on short and on long traces."""
    add(context, *({key: item[key] for key in ("id", "input", "output")} for item in items), dataset="mixed")
    run = runs.start(context, planning.plan(context, "mixed", list(catalog.load(context).behaviors)[:1]))
    peak, finished = 0, threading.Event()
    with Server(context.folder) as server:
        root = psutil.Process(server.process.pid)

        def watch() -> None:
            nonlocal peak
            while not finished.wait(0.05):
                peak = max(peak, sum(one.memory_info().rss for one in [root, *root.children()]))

        threading.Thread(target=watch).start()
        wait_for(lambda: runs.get(context, run.id).state == "done", 1800)
        finished.set()
    return peak / 1e9


def write_fixture(python: str) -> None:
    lines = (ROOT / "data" / "sample_traces.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [" ".join(m.get("content") or "" for m in json.loads(line)["messages"]) for line in lines]
    claims = ["The customer is annoyed.", "The problem is solved.", "Money is involved."]
    pairs = [
        (text, claims[n % 3])
        for n, text in enumerate([*texts[:14], " ".join(texts[14:18]), "日本語 🎉  naïve\n\tcafé"])
    ]
    found = reference(python, (DEFAULT_MODEL, DEFAULT_REVISION), pairs)
    recorded = [
        {"premise": premise, "hypothesis": hypothesis, "tokens": tokens, "entailment": round(entailment, 4)}
        for (premise, hypothesis), tokens, entailment in zip(
            pairs, found["tokens"], found["entailments"], strict=True
        )
    ]
    (FIXTURES / "transformers_reference.json").write_text(json.dumps(recorded, indent=1) + "\n")


@click.command(help=__doc__)
@click.option("--torch-python", required=True, help="A Python that has torch and transformers.")
@click.option(
    "--data", type=click.File(encoding="utf-8", lazy=True), default=SHARED / "data" / "behaviors.jsonl"
)
@click.option(
    "--write-fixture", "fixture_only", is_flag=True, help="Only record the tests' reference values."
)
def main(torch_python: str, data, fixture_only: bool) -> None:
    if fixture_only:
        return write_fixture(torch_python)
    everything = [json.loads(line) for line in data]
    items = [item for item in everything if item["source"] != "tau_bench"]
    tasks = defaultdict(list)
    for item in items:
        tasks[item["task"]].append(item)
    draw = random.Random(0).sample

    with tempfile.TemporaryDirectory() as folder:
        context = open_workspace(Path(folder, "workspace"))
        present, seconds = score_tasks(context, tasks)
        pairs = [
            pair for item in draw(items, PARITY_PAIRS) if len((pair := as_pair(item, scoped=False))[0]) < 1600
        ]
        ours = catalog.scorer(context).scorer.entail_texts(pairs)
        context.scorers.close()
        memory = peak_memory(
            context, draw(items, 100) + draw([one for one in everything if one not in items], 12)
        )
    theirs = reference(torch_python, (DEFAULT_MODEL, DEFAULT_REVISION), pairs)
    gaps = [abs(p - q) for (_, p), q in zip(ours, theirs["entailments"], strict=True)]
    bart = reference(torch_python, BART, [as_pair(item, scoped=True) for item in items])

    local = quality(tasks, present)
    baseline = quality(tasks, dict(zip((item["id"] for item in items), bart["entailments"], strict=True)))
    for table in (local, baseline):
        table["mean"] = tuple(map(fmean, zip(*table.values(), strict=True)))
    print(f"{'task':36} AUROC    F1   BART AUROC    F1")
    for task in local:
        print("{:36} {:.3f} {:.3f}        {:.3f} {:.3f}".format(task, *local[task], *baseline[task]))
    rate, bart_rate = len(items) / seconds, len(items) / bart["seconds"]
    print(f"Pairs a second: {rate:.1f} against BART's {bart_rate:.1f}, {rate / bart_rate:.1f}x")
    print(f"Against transformers, {len(gaps)} pairs: mean gap {fmean(gaps):.4f}, largest {max(gaps):.4f}")
    print(f"Token counts equal: {[count for count, _ in ours] == theirs['tokens']}")
    print(f"Peak memory, dashboard and model: {memory:.2f} GB")
    return None


if __name__ == "__main__":
    main()
