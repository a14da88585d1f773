"""The local model's start, its passes on each runtime, and the time to score the sample.

Each is given in seconds of processor time too, which other work on the machine disturbs less.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import fmean, median

import click
import psutil

from benchmarks.speed import counted_passes
from tests.support import FIXTURES, TRACEJURY, entail_texts, wait_for
from tracejury.domain.profiles import ScorerProfile
from tracejury.scorers import Scorers, pin
from tracejury.scorers.local import runtime
from tracejury.scorers.local.disk_cache import CACHE_VARIABLE
from tracejury.workflows.imports import sample
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.scoring import executor, runs

PARTS = ("start", "passes", "sample")
TRY = ["try", "Sorry, it is late.", "--behavior", "The assistant apologises."]
STARTS = 3


def processor_seconds() -> float:
    """Of this process and its living children."""
    parent = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (parent, *parent.children()))


def timed_try(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds on the clock and on the processor. Python's bytecode is cached, as after a first start."""
    env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    env |= {CACHE_VARIABLE: str(folder / "cache"), "TRACEJURY_WORKSPACE": str(folder / "workspace")}
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([*command, *TRY], env=os.environ | env, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2])


def start(earlier: str | None) -> None:
    commands = {"now": TRACEJURY} | ({"earlier": [earlier]} if earlier else {})
    with tempfile.TemporaryDirectory() as folder:
        times = {name: [] for name in commands}
        for _ in range(1 + STARTS):  # In turns, so that both meet the same load.
            for name, command in commands.items():
                times[name].append(timed_try(command, Path(folder, name)))
    for name, (first, *later) in times.items():
        clock, processor = map(median, zip(*later, strict=True))
        print(f"A first result, {name}: {clock:.1f} s ({processor:.1f} s of processor time)")
        print(f"  the very first, with nothing cached: {first[0]:.1f} s ({first[1]:.1f} s)")


def passes(name: str) -> None:
    reference = json.loads((FIXTURES / "transformers_reference.json").read_text(encoding="utf-8"))
    os.environ[runtime.RUNTIME_VARIABLE] = name
    with closing(Scorers()) as scorers:
        scorer = scorers.get(pin(ScorerProfile(name="local")))
        entail_texts(scorer, [("The first pass lays out the weights.", "It is slow.")])
        started, used = time.perf_counter(), processor_seconds()
        ours = entail_texts(scorer, [(pair["premise"], pair["hypothesis"]) for pair in reference])
        seconds, used = time.perf_counter() - started, processor_seconds() - used
    del os.environ[runtime.RUNTIME_VARIABLE]
    tokens = sum(length for length, _ in ours)
    gaps = [abs(found - pair["entailment"]) for (_, found), pair in zip(ours, reference, strict=True)]
    print(
        f"{name}: {tokens / seconds:.0f} tokens a second, {tokens / used:.0f} a second of processor time; "
        f"differs from transformers by {fmean(gaps):.3f} on average and {max(gaps):.3f} at most"
    )


def score_sample() -> None:
    """From the button to each run's end, with the model downloaded but its graph not yet built."""
    with tempfile.TemporaryDirectory() as folder, counted_passes() as lengths:
        os.environ[CACHE_VARIABLE] = str(Path(folder, "cache"))
        with closing(open_workspace(Path(folder, "workspace"))) as context:
            started, used = time.perf_counter(), processor_seconds()
            sample.load_sample(context)
            with executor.Executor(context):
                for run in runs.active(context):
                    wait_for(lambda run=run: run.id not in {left.id for left in runs.active(context)}, 3600)
                    print(
                        f"The sample, {run.pairs} results: done after {time.perf_counter() - started:.0f} s "
                        f"({processor_seconds() - used:.0f} s of processor time), "
                        f"{len(lengths)} passes and {sum(lengths):,} tokens so far"
                    )
        del os.environ[CACHE_VARIABLE]


def run_with_avx2_alone() -> None:
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder, "avx2_only.so"), Path(__file__).with_name("avx2_only.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source], check=True)
        arguments = [given for given in sys.argv[1:] if given != "--avx2"]
        command = [sys.executable, "-m", "benchmarks.runtimes", *arguments]
        subprocess.run(command, env=os.environ | {"LD_PRELOAD": str(library)}, check=True)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--earlier", metavar="COMMAND", help="The `tracejury` of another release, to time its start too."
)
@click.option("--avx2", is_flag=True, help="Hide AVX-512 and VNNI from both runtimes.")
def main(parts: tuple[str, ...], earlier: str | None, avx2: bool) -> None:
    if avx2:
        run_with_avx2_alone()
        return
    parts = parts or PARTS
    if "start" in parts:
        start(earlier)
    if "passes" in parts:
        for name in filter(runtime.is_installed, (runtime.OPENVINO, runtime.ONNX_RUNTIME)):
            passes(name)
    if "sample" in parts:
        score_sample()


if __name__ == "__main__":
    main()
