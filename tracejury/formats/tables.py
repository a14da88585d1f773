"""Reads CSV, TSV and Excel sheets as rows of text, under whichever row is the header."""

import csv
import re
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import chain, islice, repeat
from typing import IO, Any, NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.formats.records import (
    MAX_DOCUMENT_BYTES,
    MAX_RECORD_CHARACTERS,
    NOT_UTF8,
    Record,
    Rejection,
    fold,
    has_bad_bytes,
    open_text,
)

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 30
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")

csv.field_size_limit(MAX_RECORD_CHARACTERS)


class _Row(NamedTuple):
    where: str
    cells: list[str]


_Rows = Iterator[_Row | Rejection]


@dataclass
class Table:
    """`found` is false when no row passed as the header; `columns` is then the likeliest one."""

    columns: list[str]
    rows: Iterator[Record | Rejection]
    found: bool = True


def is_workbook(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(4) == b"PK\x03\x04"


def read_table(file: IO[bytes], is_header: Callable[[Sequence[str]], bool]) -> Table:
    """Titles above the header and empty rows are passed over. Each record maps column to text."""
    if is_workbook(file):
        return _read_workbook(file, is_header)
    widest = Table([], iter(()), found=False)
    for separator in _SEPARATORS:
        table = _under_header(_csv_rows(file, separator), is_header, from_csv=True)
        if table.found:
            return table
        widest = max(widest, table, key=lambda candidate: len(candidate.columns))
    if has_bad_bytes(open_text(file).read(4096)):
        raise TraceJuryError(f"This is not a JSON, CSV or Excel file that can be read. {NOT_UTF8}")
    return widest


def _under_header(rows: _Rows, is_header: Callable[[Sequence[str]], bool], *, from_csv: bool) -> Table:
    widest: list[str] = []
    for row in islice(rows, _HEADER_WITHIN_ROWS):
        if isinstance(row, _Row):
            columns = [cell.strip() for cell in row.cells]
            if is_header(columns):
                [(name, count)] = Counter(fold(name) or name for name in columns if name).most_common(1)
                if count > 1:
                    raise TraceJuryError(f"{count} columns are called “{name}”. Rename or remove the others.")
                return Table(columns, _records(columns, rows, from_csv))
            widest = max(widest, [column for column in columns if column], key=len)
    return Table(widest, iter(()), found=False)


def _records(columns: list[str], rows: _Rows, from_csv: bool) -> Iterator[Record | Rejection]:
    names = [name or f"column {number}" for number, name in enumerate(columns, start=1)]
    is_our_export = from_csv and "revision" in columns
    for row in rows:
        if isinstance(row, Rejection):
            yield row
        elif from_csv and any(cell.strip() for cell in row.cells[len(names) :]):
            reason = f"The row has {len(row.cells)} cells under {len(names)} columns. Put quotes around text"
            yield Rejection(row.where, f"{reason} that holds the separator.")
        elif [cell.strip() for cell in row.cells] != columns:  # Joined files repeat their header.
            cells: Iterable[str] = map(_unguarded, row.cells) if is_our_export else row.cells
            cells = cells if from_csv else chain(cells, repeat(""))  # A sheet omits empty last cells.
            yield Record(row.where, dict(zip(names, cells, strict=False)))


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA_START.match(cell) else cell


def _csv_rows(file: IO[bytes], separator: str) -> _Rows:
    text = open_text(file)
    read_again: deque[str] = deque()
    taken: list[str] = []

    def next_line() -> str:
        taken.append(read_again.popleft() if read_again else text.readline(MAX_RECORD_CHARACTERS + 1))
        return taken[-1]

    def new_reader() -> Iterator[list[str]]:
        return csv.reader(
            iter(next_line, ""), delimiter=separator, skipinitialspace=separator != "\t", strict=True
        )

    reader, line = new_reader(), 1
    while True:
        taken.clear()
        where = f"line {line}"
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # A stray quote swallows the lines after it, so they get a second reading.
            read_again.extendleft(reversed([later for later in taken[1:] if later]))
            reader, line = new_reader(), line + 1
            if separator == "\t" and not has_bad_bytes(taken[0]):  # Many programs quote nothing in TSV.
                yield _Row(where, taken[0].rstrip("\r\n").split("\t"))
                continue
            yield Rejection(
                where, f"Not valid CSV ({error}). Close the quoted cell, and double quotes in it."
            )
            continue
        line += len(taken)
        if any(map(has_bad_bytes, taken)):
            yield Rejection(where, NOT_UTF8)
        elif any(cell.strip() for cell in cells):
            yield _Row(where, cells)


def _read_workbook(file: IO[bytes], is_header: Callable[[Sequence[str]], bool]) -> Table:
    import openpyxl

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_DOCUMENT_BYTES:
            raise TraceJuryError(f"It unpacks to over {MAX_DOCUMENT_BYTES // 10**6} MB. Save it as CSV.")
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise TraceJuryError(
            "This zip file is not an Excel workbook. Unpack it, or save it again."
        ) from error
    tables = {sheet.title: _under_header(_sheet_rows(sheet), is_header, from_csv=False) for sheet in sheets}
    if len(found := [title for title, table in tables.items() if table.found]) > 1:
        raise TraceJuryError(
            f"Several sheets could be meant ({', '.join(found)}). Save each as its own file."
        )
    return max(tables.values(), key=lambda table: (table.found, len(table.columns)))


def _sheet_rows(sheet: Any) -> _Rows:
    from openpyxl.utils.escape import unescape

    def as_text(value: Any) -> str:
        if isinstance(value, date):
            return value.isoformat()
        return "" if value is None else unescape(str(value))

    sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    try:
        for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            cells = [as_text(value) for value in values]
            if any(cell.strip() for cell in cells):
                yield _Row(f"row {number}", cells)
    except (zipfile.BadZipFile, SyntaxError, ValueError):
        yield Rejection(f"sheet {sheet.title}", "The rest of the sheet is damaged. Save the file again.")
