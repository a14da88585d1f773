"""Cuts a dataset into slices, by a metadata field or by date."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Any

from tracejury.domain.errors import TraceJuryError
from tracejury.formats.dates import is_day_first, read_time
from tracejury.store import revisions
from tracejury.workflows.context import Context, Dataset, unknown

PERIODS = ("day", "week", "month")
IMPORT_DATE = "(import date)"
NO_VALUE, OTHERS = "(none)", "(all others)"
_MOST_VALUES, _MOST_PERIODS = 12, 60
_SAMPLED_TRACES = 500

Slices = dict[str, list[int]]
"""Revisions by the slice's name. Earlier revisions are there too, because an audit may describe them."""


def fields(context: Context, dataset: Dataset) -> dict[str, bool]:
    """The fields of a sample of traces, the commonest first, each with whether it holds dates."""
    values = defaultdict(list)
    for metadata in revisions.some_metadata(context.database.connection, dataset.id, _SAMPLED_TRACES):
        for name, value in _flat(json.loads(metadata)):
            values[name].append(value)
    return {name: _are_dates(values[name]) for name in sorted(values, key=lambda one: -len(values[one]))}


def date_field(context: Context, dataset: Dataset) -> str:
    return next((name for name, are_dates in fields(context, dataset).items() if are_dates), IMPORT_DATE)


def by_value(context: Context, dataset: Dataset, field: str) -> Slices:
    """The largest first. Values that differ only in letter case are one slice."""
    slices: Slices = defaultdict(list)
    spellings: dict[str, str] = {}
    for revision_id, value in _values(context, dataset, field).items():
        text = NO_VALUE if value is None else value if isinstance(value, str) else json.dumps(value)
        slices[spellings.setdefault(text.casefold(), text)].append(revision_id)
    names = sorted(slices, key=lambda name: -len(slices[name]))
    rest = [one for name in names[_MOST_VALUES:] for one in slices[name]]
    return {name: slices[name] for name in names[:_MOST_VALUES]} | ({OTHERS: rest} if rest else {})


def by_date(context: Context, dataset: Dataset, field: str, period: str) -> Slices:
    """The latest periods, oldest first, each named by its first day in UTC. Weeks start on Monday."""
    if period not in PERIODS:
        raise unknown("period", period, PERIODS, "")
    values = _values(context, dataset, field)
    distinct = set(values.values()) - {None}
    day_first = is_day_first(distinct)
    try:
        starts = {one: start_of(read_time(one, day_first).date(), period).isoformat() for one in distinct}
    except ValueError as error:
        raise TraceJuryError(f"“{field}” cannot be read as dates: {error}.") from error
    slices: Slices = defaultdict(list)
    for revision_id, value in values.items():
        slices[starts.get(value, NO_VALUE)].append(revision_id)
    names = [*sorted(set(starts.values()))[-_MOST_PERIODS:], NO_VALUE]
    return {name: slices[name] for name in names if name in slices}


def start_of(day: date, period: str) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[period])


def _values(context: Context, dataset: Dataset, field: str) -> dict[int, Any]:
    db = context.database.connection
    if field == IMPORT_DATE:
        return dict(revisions.import_days(db, dataset.id))
    wanted, values = field.casefold(), {}
    for revision_id, metadata in revisions.metadata(db, dataset.id):
        own = {name.casefold(): value for name, value in _flat(json.loads(metadata))}
        values[revision_id] = own.get(wanted)
    if all(value is None for value in values.values()):
        raise unknown("metadata field", field, fields(context, dataset), "These traces have no metadata.")
    return values


def _flat(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested fields by their dotted paths. A list is one value, and an empty value is none."""
    for name, value in metadata.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, ", ".join(map(str, value)) or None
        elif (value := value.strip() if isinstance(value, str) else value) not in (None, ""):
            yield prefix + name, value


def _are_dates(values: list[Any]) -> bool:
    """Ten-digit numbers may be seconds or phone numbers, so only this century's count."""
    try:
        return all(2000 <= read_time(one, day_first=False).year < 2100 for one in values[:20])
    except ValueError:
        return False
