"""The first-run sample: model-written traces and starter behaviors, scored like any others."""

from tracejury.assets import DATA_FOLDER
from tracejury.domain.definitions import BUILT_IN_RUBRIC
from tracejury.workflows import catalog
from tracejury.workflows.context import Context
from tracejury.workflows.definitions import library
from tracejury.workflows.imports import importing
from tracejury.workflows.scoring import planning, runs

SAMPLE_DATASET = "Sample"
# Few, so that a newcomer's first page fills soon. The other starters are in the library.
SAMPLE_BEHAVIORS = ("fix_accepted", "frustrated", "apology", "refund_promised")
_RUBRIC_TRACES = 4  # Enough for a radar. For each trace, the rubric takes longer than all the behaviors.


def load_sample(context: Context) -> None:
    """Import the sample and start scoring it. What the user has edited or archived is left alone."""
    library.add(context, SAMPLE_BEHAVIORS)
    with (DATA_FOLDER / "sample_traces.jsonl").open("rb") as file:
        importing.import_traces(context, SAMPLE_DATASET, [("the sample", file)])
    current = catalog.load(context)
    behaviors = [behavior for behavior in SAMPLE_BEHAVIORS if behavior in current.behaviors]
    if behaviors:
        runs.start(context, planning.plan(context, SAMPLE_DATASET, behaviors))
    if BUILT_IN_RUBRIC in current.rubrics:
        runs.start(
            context, planning.plan(context, SAMPLE_DATASET, (), [BUILT_IN_RUBRIC], sample=_RUBRIC_TRACES)
        )
