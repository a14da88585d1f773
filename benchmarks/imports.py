"""Times importing and exporting, beside Label Studio, and measures the memory that a large file takes."""

import json
import secrets
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path
from statistics import median

import click
import pandas as pd

from benchmarks import label_studio, timing
from benchmarks.conversations import conversations
from benchmarks.timing import seconds
from tests.support import fill_queue
from tracejury import Workspace
from tracejury.workflows.opening import open_workspace
from tracejury.workflows.review import labeling
from tracejury.workflows.review.subjects import Subject

CONVERSATIONS, ROUNDS = 10_000, 5


def as_turns(whole: dict) -> Iterator[dict]:
    for turn in range(3):
        messages = whole["messages"][2 * turn : 2 * turn + 2]
        yield {
            "id": f"{whole['id']}-{turn}",
            "session_id": whole["id"],
            "timestamp": 1_790_000_000 + turn,
            "messages": messages,
        }


def as_spans(whole: dict) -> Iterator[dict]:
    """Three model calls, each of which repeats the history."""
    for turn in range(3):
        asked, answered = whole["messages"][: 2 * turn + 1], whole["messages"][2 * turn + 1]
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(asked),
            "gen_ai.output.messages": json.dumps([answered]),
        }
        yield {
            "trace_id": whole["id"],
            "span_id": str(turn),
            "start_time": 1_790_000_000 + turn,
            "attributes": attributes,
        }


SHAPES: dict[str, Callable[[dict], Iterable[dict]]] = {
    "conversations": lambda whole: [whole],
    "turns to join": as_turns,
    "spans": as_spans,
}


def write(
    file: Path, shape: str, *, most_conversations: float = float("inf"), most_bytes: float = float("inf")
) -> Path:
    with file.open("w") as lines:
        size = 0
        for number, whole in zip(count(), cycle(conversations(CONVERSATIONS))):
            if number >= most_conversations or size >= most_bytes:
                break
            size += sum(
                lines.write(json.dumps(one) + "\n") for one in SHAPES[shape](whole | {"id": f"c{number}"})
            )
    return file


def command(workspace: Path, *arguments: object) -> float:
    return seconds(lambda: timing.command(workspace, *arguments))


def beside_label_studio(folder: Path, program: str) -> None:
    """In turns, each into a new dataset or project. Ours is a whole command, with its start-up."""
    file, times = (
        write(folder / "peer.jsonl", "conversations", most_conversations=CONVERSATIONS),
        defaultdict(list),
    )
    command(
        folder / "peer",
        "import",
        write(folder / "one.jsonl", "conversations", most_conversations=1),
        "--dataset",
        "first",
    )
    command(folder / "peer", "export", "traces", "--dataset", "first")
    with label_studio.running(program, folder / "label-studio", secrets.token_hex(16)) as client:
        for attempt in range(ROUNDS):
            theirs = label_studio.time_moving(client, CONVERSATIONS)[1]
            ours = {
                "Import": command(folder / "peer", "import", file, "--dataset", f"d{attempt}"),
                "Export traces": command(folder / "peer", "export", "traces", "--dataset", f"d{attempt}"),
            }
            for name in ours:
                times[name].append((ours[name], theirs[name]))
    for name, pairs in times.items():
        ours, theirs = map(median, zip(*pairs, strict=True))
        print(
            f"{name}: {ours:.2f} s, Label Studio {theirs:.2f} s, {theirs / ours:.1f}x",
            [f"{b / a:.1f}" for a, b in pairs],
        )


def other_shapes(folder: Path) -> None:
    workspace = folder / "shapes"
    open_workspace(workspace).close()
    texts = ([one["content"] for one in whole["messages"]] for whole in conversations(CONVERSATIONS))
    frame = pd.DataFrame(
        [{"id": n, "prompt": " ".join(one[::2]), "reply": " ".join(one[1::2])} for n, one in enumerate(texts)]
    )
    frame.to_csv(folder / "CSV", index=False)
    frame.to_parquet(folder / "Parquet")
    frame.to_excel(folder / "Excel.xlsx", index=False)
    files = [write(folder / shape, shape, most_conversations=CONVERSATIONS) for shape in SHAPES]
    for file in [*files, folder / "CSV", folder / "Parquet", folder / "Excel.xlsx"]:
        print(f"Import {file.stem}: {command(workspace, 'import', file, '--dataset', file.name):.2f} s")
    with Workspace(workspace) as opened:
        print(f"Import a frame: {seconds(lambda: opened.import_traces(frame, dataset='frame')):.2f} s")
    for ending in ("jsonl", "csv", "xlsx"):
        taken = command(
            workspace, "export", "review", "--dataset", "conversations", "--output", folder / f"out.{ending}"
        )
        print(f"Export review as {ending}: {taken:.2f} s")


def large_file(shape: str, size: float) -> None:
    """Someone labels five times a second meanwhile."""
    with tempfile.TemporaryDirectory() as name:
        file, context = (
            write(Path(name) / "large.jsonl", shape, most_bytes=size),
            open_workspace(Path(name) / "large"),
        )
        fill_queue(context, 50)
        began, waits, peak = time.perf_counter(), [], 0
        process = timing.start(context.folder, "import", file, "--dataset", "large")
        while process.poll() is None:
            subject = Subject("d", f"t{len(waits) % 50}", "fix")
            waits.append(seconds(partial(labeling.label, context, subject, "absent", note=str(len(waits)))))
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(
                [peak, *(int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM"))]
            )
            time.sleep(0.2)
        assert process.returncode == 0
        print(
            f"{size / 1e9:g} GB of {shape}: {time.perf_counter() - began:.0f} s, "
            f"{peak * 1024 / 1e6:.0f} MB at most; "
            f"a label takes {1000 * median(waits):.0f} ms, and {1000 * max(waits):.0f} ms at worst"
        )
        context.close()


@click.command(help=__doc__)
@click.option("--label-studio", "peer", help="The label-studio program, in an environment of its own.")
@click.option("--shapes", is_flag=True, help="Time other formats.")
@click.option("--large", "large_shapes", type=click.Choice(list(SHAPES)), multiple=True, help="Needs Linux.")
@click.option("--gigabytes", default=1.0)
def main(peer: str | None, shapes: bool, large_shapes: tuple[str, ...], gigabytes: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if peer:
            beside_label_studio(Path(folder), peer)
        if shapes:
            other_shapes(Path(folder))
    for shape in large_shapes:
        large_file(shape, gigabytes * 1e9)


if __name__ == "__main__":
    main()
