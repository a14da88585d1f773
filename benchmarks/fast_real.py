"""A fast run of six behaviors on real turns with the real local teacher, against a full run.

A full run would take hours, so its speed and answers are from a random sample and the labelled turns.
Everything is kept in FOLDER, and a second start goes on from there.
"""

import json
import os
import subprocess
import time
from pathlib import Path
from statistics import fmean

import click
import numpy as np
from sklearn.metrics import f1_score

from benchmarks import fast_teacher
from benchmarks.fast_turns import behaviors, turns
from tests.cues import precision_and_recall
from tests.support import TRACEJURY
from tracejury import Workspace


def fill(folder: Path) -> None:
    """The labelled turns go in among the others, without their labels."""
    tasks = behaviors()
    with (folder / "turns.jsonl").open("w", encoding="utf-8") as file:
        for trace in [*turns(), *(trace for task in tasks for trace in task.traces)]:
            messages = [{"role": message.role, "content": message.text} for message in trace.messages]
            print(json.dumps({"id": trace.id, "messages": messages}), file=file)
    with Workspace(folder / "workspace") as workspace:
        workspace.import_traces(folder / "turns.jsonl", dataset="turns")
        fields = [{"id": task.id, "definition": task.definition, "scope": task.scope} for task in tasks]
        workspace.define({"behaviors": fields}, overwrite=True)


def fast_run(folder: Path) -> dict:
    """The command's outcome, with the time that it took from a cold start."""
    if not (kept := folder / "fast.json").exists():
        fill(folder)
        command = [*TRACEJURY, "score", "--dataset", "turns", "--fast", "--json"]
        command += [f"--behavior={task.id}" for task in behaviors()]
        started, cpu, loads = time.monotonic(), fast_teacher.cpu_seconds(), []
        environment = os.environ | {"TRACEJURY_WORKSPACE": str(folder / "workspace")}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            while process.poll() is None:
                loads.append(os.getloadavg()[0])
                time.sleep(1)
            outcome = json.loads(process.stdout.read())
        taken = {"seconds": time.monotonic() - started, "cpu": fast_teacher.cpu_seconds() - cpu}
        kept.write_text(json.dumps(outcome | taken | {"load": fmean(loads)}), encoding="utf-8")
    return json.loads(kept.read_bytes())


def speeds(run: dict, sampled: list[dict]) -> None:
    results = sum(student["traces"] for student in run["students"])
    asked = results - run["by_students"]
    print(f"{results:,} results, {asked:,} of them the teacher's: {results / asked:.1f}x fewer calls")
    for clock in ("seconds", "cpu"):
        full = sum(len(row["verdicts"]) for row in sampled) / sum(row[clock] for row in sampled)
        fast = results / run[clock]
        print(f"By {clock}: {run[clock]:,.0f} s, {fast:.1f} a second against {full:.1f}: {fast / full:.1f}x")
    load = fmean(row["load"] for row in sampled)
    print(f"Mean load: {run['load']:.1f} in the fast run, and {load:.1f} in the sample")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--sample", default=1200, help="How many random turns the teacher answers for comparison.")
def main(folder: Path, sample: int) -> None:
    folder.mkdir(exist_ok=True)
    run = fast_run(folder)
    sampled = fast_teacher.answers(fast_teacher.sample(sample), folder / "sample.jsonl")
    labelled = fast_teacher.answers(fast_teacher.labelled(), folder / "labelled.jsonl")
    full = {row["id"]: row["verdicts"][0] == "present" for row in labelled}
    with Workspace(folder / "workspace") as workspace:
        results = workspace.results("turns").set_index(["behavior", "trace_id"]).verdict == "present"
    speeds(run, sampled)
    shown = {student["question"]: student for student in run["students"]}
    print(f"{'':26} state      asked  cases  precision  recall  F1 fast  F1 full")
    scores = []
    for place, task in enumerate(behaviors()):
        own = results[task.id]
        teacher = np.array([row["verdicts"][place] == "present" for row in sampled])
        said = own[[row["id"] for row in sampled]].to_numpy()
        ids, truth = [trace.id for trace in task.traces], np.array(task.labels) == "present"
        scores.append(
            [f1_score(truth, [given[name] for name in ids], average="macro") for given in (own, full)]
        )
        figures = (teacher.sum(), *precision_and_recall(said, teacher), *scores[-1])
        print(f"{task.id:26} {shown[task.id]['state']:9} {shown[task.id]['asked']:6,}", end="")
        print("{:7} {:10.3f} {:7.3f} {:8.3f} {:8.3f}".format(*figures))
    print("Mean macro-F1: {:.3f} fast, {:.3f} full".format(*np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
