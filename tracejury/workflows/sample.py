"""The first-run sample: model-written traces and starter behaviors, scored like any others."""

from tracejury.assets import DATA_FOLDER
from tracejury.domain.definitions import Definitions
from tracejury.workflows import catalog, defining, importing, planning, runs
from tracejury.workflows.context import Context

SAMPLE_DATASET = "Sample"


def load_sample(context: Context) -> runs.Run:
    """Import the sample and start scoring it. Behaviors that the user already has are left alone."""
    starters, existing = defining.starter_behaviors(), catalog.load(context).behaviors
    if new := tuple(behavior for behavior in starters if behavior.id not in existing):
        defining.define(context, Definitions(behaviors=new))
    with (DATA_FOLDER / "sample_traces.jsonl").open("rb") as file:
        importing.import_traces(context, SAMPLE_DATASET, [("the sample", file)])
    return runs.start(context, planning.plan(context, SAMPLE_DATASET, [one.id for one in starters], ["rail"]))
