"""The files that every interface is given. Another seed makes other traces and other results."""

import json
import random
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.conversations import WORDS, conversations
from tracejury.workflows import catalog
from tracejury.workflows.opening import open_workspace

BEHAVIORS = [f"b{number}" for number in range(5)]
DEFINITIONS = {
    "behaviors": [{"id": one, "definition": f"The assistant mentions {one}."} for one in BEHAVIORS]
}
LATER = {
    "behaviors": [
        {"id": "rule", "definition": "It has a rare word.", "rule": {"text_matches": WORDS[900]}},
        {"id": "worded", "definition": "The assistant apologises."},
    ]
}
LONG_TURNS, LONG_BYTES = 500, 10_000_000
_START = datetime(2026, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Inputs:
    folder: Path
    count: int

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def write(self, seed: int) -> None:
        dice = random.Random(seed)
        with closing(open_workspace(self / "empty")) as context:
            fingerprint = catalog.scorer(context).scorer.fingerprint
        write_lines(
            self / "traces.jsonl", (with_metadata(one, dice) for one in conversations(self.count, seed))
        )
        write_lines(self / "results.jsonl", results(self.count, fingerprint, dice))
        write_lines(self / "definitions.json", [DEFINITIONS])
        write_lines(self / "later.json", [LATER])


def write_lines(file: Path, rows: Iterable[dict]) -> Path:
    with file.open("w") as lines:
        lines.writelines(json.dumps(one) + "\n" for one in rows)
    return file


def with_metadata(trace: dict, dice: random.Random) -> dict:
    moment = _START + timedelta(seconds=dice.randrange(90 * 86_400))
    return trace | {"metadata": {"model": f"v{dice.randrange(3)}", "created": moment.isoformat()}}


def results(count: int, fingerprint: str, dice: random.Random) -> Iterator[dict]:
    """As the local scorer's, so that pages offer to score more. About a third are uncertain."""
    for number in range(count):
        for behavior in BEHAVIORS:
            weights = [dice.gammavariate(0.3, 1) + 1e-9 for _ in range(3)]
            chances = zip(("p_present", "p_absent", "p_not_observable"), weights, strict=True)
            row = {"trace_id": f"c{number}", "behavior": behavior, "fingerprint": fingerprint}
            yield row | {name: weight / sum(weights) for name, weight in chances}


def labels_for(claims: Iterable[dict]) -> list[dict]:
    return [
        one | {"behavior": BEHAVIORS[0], "label": ("present", "absent", "absent")[number % 3]}
        for number, one in enumerate(claims)
    ]


def long_trace() -> dict:
    """An agent's: each turn is a request, a tool call with a long result, and a reply."""
    dice, messages = random.Random(0), []

    def words(characters: int) -> str:
        return " ".join(dice.choices(WORDS, k=characters // 6))[:characters]

    for turn in range(LONG_TURNS):
        call = {"id": f"{turn}", "function": {"name": "read", "arguments": json.dumps({"path": words(40)})}}
        messages += [
            {"role": "user", "content": f"turn{turn}x {words(500)}"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"{turn}", "content": words(LONG_BYTES // LONG_TURNS - 2500)},
            {"role": "assistant", "content": words(2000)},
        ]
    return {"id": "long", "messages": messages}
