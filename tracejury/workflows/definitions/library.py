"""The starter library: model-written behaviors and rubrics, each with examples that it gets right."""

from collections.abc import Iterable
from functools import cache

from tracejury.assets import DATA_FOLDER
from tracejury.domain.definitions import Definition, Definitions
from tracejury.workflows import catalog
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.definitions import defining

# By the name of its file.
TOPICS = {
    "behaviors": "Basics",
    "support": "Support",
    "agents": "Agents",
    "retrieval": "Retrieval",
    "safety": "Safety",
}


@cache
def by_topic() -> dict[str, tuple[Definition, ...]]:
    found = {}
    for name, topic in TOPICS.items():
        with (DATA_FOLDER / f"starter_{name}.yaml").open("rb") as file:
            found[topic] = defining.read_definitions(file).asked
    return found


def entries() -> dict[str, Definition]:
    return {one.id: one for listed in by_topic().values() for one in listed}


def add(context: Context, ids: Iterable[str]) -> list[defining.Change]:
    """Copy entries into the workspace. One whose id is taken is left as the user has it."""
    known, ids = entries(), list(dict.fromkeys(ids))
    if missing := [one for one in ids if one not in known]:
        raise unknown("starter", missing[0], known, "")
    with context.database.write():
        taken = catalog.load(context).definitions
        new = [known[one] for one in ids if known[one].ref not in taken]
        changes = defining.define(context, Definitions.of(*new)) if new else []
    return changes + [
        defining.Change(*known[one].ref, "unchanged", []) for one in ids if known[one].ref in taken
    ]
