"""Keeps a trace that was scored outside any dataset, such as pasted text or an API call, with its results."""

from collections.abc import Iterable

from tracejury.domain.questions import Question
from tracejury.domain.results import Result
from tracejury.domain.traces import Trace
from tracejury.store import definitions, traces
from tracejury.store.results import Pair
from tracejury.workflows.catalog import NamedScorer
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import recording


def keep(
    context: Context,
    named: NamedScorer,
    dataset: str,
    trace: Trace,
    source: str,
    answers: Iterable[tuple[Question, Result]],
) -> None:
    """A result is left out unless its question has a saved version with that very wording."""
    with context.database.write() as db:
        dataset_id = traces.ensure_dataset(db, dataset)
        traces.save(db, dataset_id, [trace], source)
        revision = next(
            one for one in traces.revisions(db, dataset_id, trace.id) if one.hash == trace.revision
        )
        found = {
            Pair(revision.id, version.id): result
            for question, result in answers
            for version in definitions.versions(db, question.key)
            if version.hash == question.wording.version
        }
        recording.record(
            context, definitions.ensure_scorer(db, named.profile, named.scorer.fingerprint), found
        )
