"""Reads label rows, as `export labels` writes them or as people type them in a spreadsheet."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import IO, Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.labels import MAX_NOTE_LENGTH, LabelKind
from tracejury.domain.questions import QuestionKey
from tracejury.domain.written import Written
from tracejury.formats.json_records import is_json, read_json
from tracejury.formats.records import Record, Rejection, fold, open_text
from tracejury.formats.tables import is_workbook, read_table


def _read_time(value: Any) -> datetime:
    """A time with no zone is UTC. A date that reads two ways is refused."""
    from dateutil import parser

    text = str(value).strip()
    try:
        if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
            return datetime.fromtimestamp(float(text) / (1 if float(text) < 1e10 else 1000), UTC)
        # Two defaults that differ expose a missing year, month or day.
        readings: set[datetime] = {
            parser.parse(text, default=default, dayfirst=day_first and not text[:4].isdigit(), tzinfos=_zone)
            for day_first, default in [
                (False, datetime(2000, 1, 1, tzinfo=UTC)),
                (True, datetime(2001, 3, 3, tzinfo=UTC)),
            ]
        }
        (moment,) = readings
        return moment.astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"“{text[:40]}” is not one clear date; write it like 2027-01-31 09:30+01:00"
        ) from error


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError("Names of zones are ambiguous")
    return offset or 0


Short = Annotated[str, Field(max_length=200)]


class LabelRow(Written):
    model_config = ConfigDict(extra="ignore")

    id: Short = ""
    time: Annotated[datetime, BeforeValidator(_read_time)] | None = None
    trace_id: Short
    revision: Short = ""
    behavior: Short = ""
    rubric: Short = ""
    dimension: Short = ""
    version: Short = ""
    reviewer: Short = ""
    kind: LabelKind = "label"
    label: Short = ""
    note: Annotated[str, Field(max_length=MAX_NOTE_LENGTH)] = ""
    marked_message: Annotated[int, Field(ge=0, lt=10**9)] | None = None
    draw: Short = "imported"
    blind: bool = False
    extra: bool = False
    undoes: Short = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.behavior) == bool(self.rubric and self.dimension):
            raise ValueError("name either a behavior, or a rubric and a dimension")
        if not (self.undoes if self.kind == "undo" else self.label):
            raise ValueError(f"{'undoes' if self.kind == 'undo' else 'label'} is empty; fill it in")
        return self

    @property
    def question(self) -> QuestionKey:
        return QuestionKey(self.behavior) if self.behavior else QuestionKey(self.dimension, self.rubric)


def read_labels(file: IO[bytes]) -> Iterator[Record | Rejection]:
    """Each record's value is a LabelRow."""
    for entry in _rows(file):
        if isinstance(entry, Rejection):
            yield entry
        elif not isinstance(entry.value, dict):
            yield Rejection(entry.where, "A label is an object with trace_id, behavior and label.")
        else:
            try:
                fields = {fold(name): value for name, value in entry.value.items()}
                yield Record(entry.where, LabelRow.parse(fields))
            except TraceJuryError as error:
                yield Rejection(entry.where, str(error))


def _rows(file: IO[bytes]) -> Iterator[Record | Rejection]:
    def is_header(cells: Sequence[str]) -> bool:
        return {"trace_id", "label"} <= set(map(fold, cells))

    if not is_workbook(file):
        if is_json(file):
            return read_json(file)
        if not open_text(file).read(65536).strip():  # The export of a dataset with no labels.
            return iter(())
    table = read_table(file, is_header)
    if not table.found:
        found = ", ".join(table.columns)[:300]
        raise TraceJuryError(f"A label table needs the columns trace_id, behavior and label. Found: {found}.")
    return table.rows
