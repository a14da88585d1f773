"""Which of a dataset's fields have a mean, and which of those are worth showing unasked."""

from typing import NamedTuple

from tracejury.domain.fields import DERIVED, OWN_PREFIX, name_words, stored_name, typed_name
from tracejury.store import fields
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import outcomes
from tracejury.workflows.exploring.cases import ID_WORDS, TRIAL_WORDS
from tracejury.workflows.exploring.fields import FieldSummary
from tracejury.workflows.exploring.filtering import Table

_MOST_OWN, _MOST_MEASURED = 5, 30
_USUAL_DERIVED = ("messages", "tokens", "duration", "errors")
# Numbers that name a thing or set it up, and measure nothing.
_NO_MEASURES = ID_WORDS | TRIAL_WORDS | {
    "build", "case", "code", "month", "no", "number", "phone", "pid", "port", "postcode", "question",
    "revision", "row", "run", "status", "task", "temperature", "version", "year", "zip",
}  # fmt: skip


class NumericFields(NamedTuple):
    """As a filter names them, the likeliest first. Of `offered`, the files' own `measured` something."""

    offered: list[str]
    measured: list[str]
    derived: list[str]

    @property
    def own(self) -> list[str]:
        return self.measured[:_MOST_OWN]

    @property
    def usual(self) -> list[str]:
        return self.own + self.derived


def find(context: Context, dataset: str) -> NumericFields:
    """From the index's samples, so that no field is read whole."""
    table = Table(context, dataset)
    traces = next((summary.entries for summary in table.index.summaries if summary.name == "messages"), 0)
    found = sorted(
        (summary for summary in table.index.summaries if summary.is_numeric or summary.is_truth),
        key=lambda summary: (not outcomes.is_named_as_outcome(summary.name), summary.name.count(".")),
    )
    own = [summary.name for summary in found if _is_measurement(summary, traces)][:_MOST_MEASURED]
    varying = {summary.name for summary in found if summary.distinct > 1}
    derived = [name for name in _USUAL_DERIVED if name in varying]
    numeric = [summary.name for summary in found]

    def typed(name: str) -> str:
        return OWN_PREFIX + name if "." in name and table.asked(name) else typed_name(name)

    offered = dict.fromkeys([*own, *(name for name in DERIVED if name in numeric), *numeric])
    return NumericFields(list(map(typed, offered)), list(map(typed, own)), derived)


def is_in(context: Context, dataset: str, field: str) -> bool:
    """By its name alone, so that it is quick for many datasets."""
    known = {
        name.casefold() for name in fields.names(context.database.connection, context.dataset(dataset).id)
    }
    return stored_name(field, known) in known


def _is_measurement(summary: FieldSummary, traces: int) -> bool:
    if summary.is_derived or summary.is_list:
        return False
    if summary.is_numeric and not _NO_MEASURES.isdisjoint(name_words(summary.name)[-1:]):
        return False
    is_common = 2 * summary.entries >= traces
    return outcomes.is_named_as_outcome(summary.name) or (is_common and summary.distinct > 1)
