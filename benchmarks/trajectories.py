"""Whether `calls_match` agrees with agentevals on the airline runs, and how quick rules for agents are."""

import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from itertools import product
from pathlib import Path

import click

from benchmarks.rules import define_rules
from tests.support import SHARED, add, rows, run
from tracejury.domain.definitions import Behavior
from tracejury.scorers import exact
from tracejury.store import traces
from tracejury.workflows.context import Context
from tracejury.workflows.opening import open_workspace

MODES = ("strict", "unordered", "subset", "superset")
OVERRIDES = {
    "book_reservation": ["user_id", "origin", "destination"],
    "update_reservation_flights": ["reservation_id"],
    "transfer_to_human_agents": "ignore",
    "get_reservation_details": "subset",
    "search_direct_flight": "superset",
}
ARGUMENTS = [{"argument_mode": how} for how in ("exact", "ignore", "subset", "superset")]
ARGUMENTS.append({"argument_mode": "exact", "argument_modes": OVERRIDES})
SETTINGS = [{"mode": mode} | arguments for mode, arguments in product(MODES, ARGUMENTS)]
EDITS = ("none", "fewer arguments", "more arguments", "other value", "swap", "drop call", "add call")

LOOK_UP = {"tool_called": "get_reservation_details", "same_argument": "reservation_id"}
CONFIRMS = {"text_matches": r"\byes\b", "ignore_case": True, "scope": "last_user_message"}
TIMED = {
    "tool_called": {"tool_called": "cancel_reservation"},
    "arguments": {"tool_called": "book_reservation", "arguments": "payment_methods.amount>200"},
    "without_earlier, same argument": {"tool_called": "cancel_*, update_*", "without_earlier": LOOK_UP},
    "without_earlier, message": {"tool_called": "cancel_*, update_*", "without_earlier": CONFIRMS},
    "in_order": {"in_order": ["get_user_details", "search_*", "book_reservation"]},
    "steps_over": {"steps_over": 10},
    "calls_match, superset": {"calls_match": "expected_actions", "mode": "superset"},
    "calls_match, exact": {"calls_match": "expected_actions"},
}


def as_messages(actions: list[dict]) -> list[dict]:
    calls = ({"name": action["name"], "arguments": json.dumps(action["kwargs"])} for action in actions)
    return [{"role": "assistant", "content": "", "tool_calls": [{"function": call}]} for call in calls]


def edited(messages: list[dict], edit: str, chance: random.Random) -> list[dict]:
    """Real pairs of runs seldom match in the stricter modes, so near misses are made too."""
    messages = deepcopy(messages)
    calling = [message for message in messages if message.get("tool_calls")]
    if edit == "none" or not calling:
        return messages
    message, other = chance.choice(calling), chance.choice(calling)
    function = message["tool_calls"][0]["function"]
    arguments = json.loads(function["arguments"])
    name = chance.choice([*arguments] or ["none"])
    match edit:
        case "fewer arguments":
            arguments.pop(name, None)
        case "more arguments":
            arguments["added"] = 1
        case "other value":
            arguments[name] = "changed"
        case "swap":
            message["tool_calls"], other["tool_calls"] = other["tool_calls"], message["tool_calls"]
        case "drop call":
            messages.remove(message)
        case "add call":
            messages.append(deepcopy(message))
    function["arguments"] = json.dumps(arguments)
    return messages


def cases_of(runs: list[dict]) -> list[dict]:
    chance, cases = random.Random(0), []
    for record in runs:
        messages, name = record["traj"], f"{record['task_id']}-{record['trial']}"
        other = next(other for other in runs if other["task_id"] == record["task_id"] and other is not record)
        references = {"actions": as_messages(record["info"]["task"]["actions"]), "other trial": other["traj"]}
        references |= {edit: edited(messages, edit, chance) for edit in EDITS}
        cases += [
            {"id": f"{name} {kind}", "messages": messages, "reference": reference}
            for kind, reference in references.items()
        ]
    return cases


def their_scores(python: str, cases: list[dict], folder: Path) -> dict:
    file = folder / "cases.json"
    file.write_text(json.dumps({"settings": SETTINGS, "cases": cases}), encoding="utf-8")
    command = [python, "-I", str(Path(__file__).with_name("agentevals_peer.py")), str(file)]
    quiet = os.environ | {"LANGSMITH_TRACING": "false"}
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=quiet).stdout)


@contextmanager
def workspace_of(records: list[dict]) -> Iterator[Context]:
    with tempfile.TemporaryDirectory() as folder, closing(open_workspace(folder)) as context:
        add(context, *records)
        yield context


def our_scores(records: list[dict], field: str, each: list[dict]) -> list[dict[str, bool | None]]:
    """Through a whole run, with agentevals' own words as the settings."""
    rules = {f"rule{n}": {"calls_match": field} | settings for n, settings in enumerate(each)}
    scores: dict[str, dict] = {name: {} for name in rules}
    with workspace_of(records) as context:
        define_rules(context, rules)
        run(context, "local")
        for row in rows(context, "results"):
            scores[row["behavior"]][row["trace_id"]] = {"present": True, "absent": False}.get(row["verdict"])
    return list(scores.values())


def calls_alone(record: dict) -> dict:
    """tau-bench expects calls and no messages, so agentevals gets a message for each call on both sides."""
    calls = [call for message in record["traj"] for call in message.get("tool_calls") or ()]
    return {
        "id": f"{record['task_id']}-{record['trial']}",
        "messages": [{"role": "assistant", "content": "", "tool_calls": [call]} for call in calls],
        "reference": as_messages(record["info"]["task"]["actions"]),
    }


def agreement(runs: list[dict], python: str) -> None:
    cases = cases_of(runs)
    with tempfile.TemporaryDirectory() as folder:
        theirs = their_scores(python, [*cases, *map(calls_alone, runs)], Path(folder))
    # With no messages expected, our name for their strict is exact.
    of_calls = [settings | {"mode": settings["mode"].replace("strict", "exact")} for settings in SETTINGS]
    for title, ours in {
        f"{len(runs)} runs as tau-bench wrote them": our_scores(runs, "expected_actions", of_calls),
        f"{len(cases)} cases with messages as the reference": our_scores(cases, "reference", SETTINGS),
    }.items():
        print(f"agentevals {theirs['version']}, {title}")
        for settings, peer, own in zip(SETTINGS, theirs["scores"], ours, strict=True):
            differing = [name for name in own if peer[name] != own[name]]
            arguments = "by tool" if "argument_modes" in settings else settings["argument_mode"]
            counts = f"{len(own) - len(differing)} agree, {sum(peer[name] for name in own)} match"
            print(f"  {settings['mode']}, {arguments}: {counts}", *differing[:5])
    print(f"agentevals: {1e6 * theirs['seconds'] / (len(cases) + len(runs)) / len(SETTINGS):,.0f} µs a case")


def speed(context: Context) -> None:
    loaded = list(traces.sample(context.database.connection, context.dataset("d").id, 1000))
    print("µs of CPU a trace, and traces in which it is present")
    for title, rule in (TIMED | {"any of all those": {"any": list(TIMED.values())}}).items():
        wording = Behavior.parse({"id": "b", "definition": title, "rule": rule}).question().wording
        present = sum(exact.answer(wording, trace).value == exact.PRESENT for trace in loaded)
        started = time.process_time()
        for trace in loaded * 20:
            exact.answer(wording, trace)
        print(f"  {title}: {1e6 * (time.process_time() - started) / len(loaded) / 20:,.0f} ({present})")


@click.command()
@click.option("--agentevals", "python", help="The Python of an environment that has agentevals.")
@click.option(
    "--runs", "file", type=click.Path(path_type=Path), default=SHARED / "data" / "airline_runs.json"
)
def main(python: str | None, file: Path) -> None:
    runs = json.loads(file.read_text(encoding="utf-8"))
    if python:
        agreement(runs, python)
    with workspace_of(runs) as context:
        speed(context)


if __name__ == "__main__":
    main()
