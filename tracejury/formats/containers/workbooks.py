"""Reads Excel sheets as rows of text."""

from datetime import date
from typing import IO, Any

from tracejury.domain.errors import TraceJuryError
from tracejury.formats.containers.archives import Archive
from tracejury.formats.limits import MAX_DOCUMENT_BYTES
from tracejury.formats.records import Record, Rejection, Rows
from tracejury.formats.values import whole_characters


def read_sheets(file: IO[bytes]) -> dict[str, Rows]:
    """Rows by the sheet's title. Each record's value is a list of cells."""
    import openpyxl

    if Archive(file).unpacked_bytes > MAX_DOCUMENT_BYTES:
        raise TraceJuryError(f"It unpacks to over {MAX_DOCUMENT_BYTES // 10**6} MB. Save it as CSV.")
    try:
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise TraceJuryError(
            "This zip file is not an Excel workbook. Unpack it, or save it again."
        ) from error
    return {sheet.title: _rows(sheet) for sheet in sheets}


def _rows(sheet: Any) -> Rows:
    from openpyxl.utils.escape import unescape

    def as_text(value: Any) -> str:
        if isinstance(value, date):
            return value.isoformat()
        return "" if value is None else whole_characters(unescape(str(value)))

    sheet.reset_dimensions()  # Some programs write a wrong size, which would hide rows.
    try:
        for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
            yield Record(f"row {number}", [as_text(value) for value in values])
    except Exception:
        yield Rejection(f"sheet {sheet.title}", "The rest of the sheet is damaged. Save the file again.")
