"""The first-run sample: model-written traces and starter behaviors, scored like any others."""

from tracejury.assets import DATA_FOLDER
from tracejury.domain.definitions import BUILT_IN_RUBRIC
from tracejury.workflows import catalog
from tracejury.workflows.context import Context
from tracejury.workflows.definitions import defining, library
from tracejury.workflows.imports import importing
from tracejury.workflows.scoring import planning, runs

SAMPLE_DATASET = "Sample"
_RUBRIC_TRACES = 5  # Enough for a radar. The rubric takes three times as long as all the behaviors.


def load_sample(context: Context) -> None:
    """Import the sample and start scoring it. What the user has edited or archived is left alone."""
    starters = [one.id for one in defining.starter_behaviors()]
    library.add(context, starters)
    with (DATA_FOLDER / "sample_traces.jsonl").open("rb") as file:
        importing.import_traces(context, SAMPLE_DATASET, [("the sample", file)])
    current = catalog.load(context)
    behaviors = [one for one in starters if one in current.behaviors]
    if behaviors:
        runs.start(context, planning.plan(context, SAMPLE_DATASET, behaviors))
    if BUILT_IN_RUBRIC in current.rubrics:
        runs.start(
            context, planning.plan(context, SAMPLE_DATASET, (), [BUILT_IN_RUBRIC], sample=_RUBRIC_TRACES)
        )
