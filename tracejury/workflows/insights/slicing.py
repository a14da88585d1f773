"""Cuts a dataset into slices, by a metadata field or by date."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

from pydantic_core import from_json

from tracejury.domain import memos
from tracejury.domain.errors import TraceJuryError
from tracejury.formats.dates import is_day_first, read_time
from tracejury.store import revisions
from tracejury.store.summaries import Partition
from tracejury.workflows.context import Context, Dataset, unknown

PERIODS = ("day", "week", "month")
IMPORT_DATE = "(import date)"
NO_VALUE, OTHERS = "(none)", "(all others)"
_MOST_VALUES, _MOST_PERIODS = 12, 60
_SAMPLED_TRACES, _KEPT = 500, 16


class Slice(NamedTuple):
    number: int
    traces: int


class Slices(NamedTuple):
    """Earlier revisions are in the partition too, because an audit may describe them."""

    named: dict[str, Slice]
    partition: Partition

    def only(self, names: Container[str]) -> "Slices":
        return self._replace(named={name: one for name, one in self.named.items() if name in names})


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
    return _kept(context, dataset, field, "")


def by_date(context: Context, dataset: Dataset, field: str, period: str) -> Slices:
    """The latest periods, oldest first, each named by its first day in UTC. Weeks start on Monday."""
    if period not in PERIODS:
        raise unknown("period", period, PERIODS, "")
    return _kept(context, dataset, field, period)


def start_of(day: date, period: str) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[period])


@memos.forgettable
@lru_cache(_KEPT)
def _shelf(*_: object) -> list[Slices]:
    return []


def _kept(context: Context, dataset: Dataset, field: str, period: str) -> Slices:
    """Cutting reads every trace's metadata, so it is done again only when there is a new revision."""
    with context.database.snapshot() as db:
        shelf = _shelf(context.database, dataset.id, revisions.newest(db), field, period)
        if not shelf:
            ids, are_current, values = _values(context, dataset, field)
            names, order = _periods(values, field, period) if period else _spellings(values)
            shelf.append(_slices(ids, are_current, names, order))
    return shelf[0]


def _spellings(values: Sequence[Any]) -> tuple[list[str], list[str]]:
    """Each value's slice, and the slices in their order."""
    spellings: dict[str, str] = {}
    texts = (NO_VALUE if one is None else one if isinstance(one, str) else json.dumps(one) for one in values)
    names = [spellings.setdefault(text.casefold(), text) for text in texts]
    sizes = Counter(names)
    largest = [name for name, _ in sizes.most_common(_MOST_VALUES)]
    if len(sizes) == len(largest):
        return names, largest
    return [name if name in largest else OTHERS for name in names], [*largest, OTHERS]


def _periods(values: Sequence[Any], field: str, period: str) -> tuple[list[str], list[str]]:
    distinct = set(values) - {None}
    day_first = is_day_first(distinct)
    try:
        days = {one: read_time(one, day_first).date() for one in distinct}
    except ValueError as error:
        raise TraceJuryError(f"“{field}” cannot be read as dates: {error}.") from error
    starts = {day: start_of(day, period).isoformat() for day in set(days.values())}
    names = [NO_VALUE if one is None else starts[days[one]] for one in values]
    return names, sorted(set(starts.values()))[-_MOST_PERIODS:] + [NO_VALUE] * (None in values)


def _slices(
    ids: Sequence[int], are_current: Sequence[bool], names: Sequence[str], order: Sequence[str]
) -> Slices:
    numbers = {name: number for number, name in enumerate(order, start=1)}
    first = min(ids, default=0)
    codes = bytearray(max(ids, default=0) - first + 1)
    for revision_id, name in zip(ids, names, strict=True):
        codes[revision_id - first] = numbers.get(name, 0)
    sizes = Counter(compress(names, are_current))
    named = {name: Slice(number, sizes[name]) for name, number in numbers.items()}
    return Slices(named, Partition(first, bytes(codes)))


def _values(context: Context, dataset: Dataset, field: str) -> tuple[list[int], list[bool], list[Any]]:
    """For every revision: its id, whether it is current, and its value."""
    db, wanted = context.database.connection, field.casefold()

    def find(text: str) -> Any:
        metadata = from_json(text)
        if isinstance(plain := metadata.get(field), str):  # The usual case, which needs no flattening.
            return plain.strip() or None
        near = {name: one for name, one in metadata.items() if wanted.startswith(name.casefold())}
        return {name.casefold(): one for name, one in _flat(near)}.get(wanted)

    ids, are_current, values = [], [], []
    rows = (revisions.import_days if field == IMPORT_DATE else revisions.metadata)(db, dataset.id)
    for revision_id, is_current, text in rows:
        ids.append(revision_id)
        are_current.append(is_current)
        values.append(text if field == IMPORT_DATE else find(text))
    if values.count(None) == len(values):
        raise unknown("metadata field", field, fields(context, dataset), "These traces have no metadata.")
    return ids, are_current, values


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
