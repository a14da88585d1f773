"""Reads label rows, as `export labels` writes them or as people type them in a spreadsheet."""

from collections.abc import Iterator
from datetime import datetime
from typing import IO, Annotated, Any, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from tracejury.domain.labels import MAX_NOTE_LENGTH, LabelKind
from tracejury.formats.dates import read_time
from tracejury.formats.question_rows import QuestionRow, Short, read_rows
from tracejury.formats.records import Record, Rejection


class LabelRow(QuestionRow):
    id: Short = ""
    time: Annotated[datetime, BeforeValidator(lambda value: read_time(value))] | None = None
    reviewer: Short = ""
    kind: LabelKind = "label"
    label: Short = ""
    note: Annotated[str, Field(max_length=MAX_NOTE_LENGTH)] = ""
    marked_message: Annotated[int, Field(ge=0, lt=10**9)] | None = None
    draw: Short = ""
    blind: bool | None = None
    extra: bool = False
    undoes: Short = ""
    # A scorer's answer in the row, which whoever filled in the label could see.
    shown: Annotated[Any, Field(validation_alias=AliasChoices("p_present", "score", "verdict"))] = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.undoes if self.kind == "undo" else self.label):
            raise ValueError(f"{'undoes' if self.kind == 'undo' else 'label'} is empty; fill it in")
        return self


def read_labels(file: IO[bytes]) -> Iterator[Record | Rejection]:
    """Each record's value is a LabelRow."""
    return read_rows(file, LabelRow, "label", ("label",))
