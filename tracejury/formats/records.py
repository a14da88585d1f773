"""What every reader yields: records that say where they came from, and rejections that say why."""

import io
import json
import re
from typing import IO, Any, NamedTuple

MAX_RECORD_CHARACTERS = 32_000_000
MAX_DOCUMENT_BYTES = 500_000_000

NOT_UTF8 = "The text is not UTF-8. Save the file as UTF-8 (in Excel, “CSV UTF-8”) and try again."
TOO_LARGE = f"The record is over {MAX_RECORD_CHARACTERS:,} characters. Split it or remove attachments."

_BAD_BYTE = re.compile("[\udc80-\udcff]")


class Record(NamedTuple):
    where: str
    value: Any


class Rejection(NamedTuple):
    where: str
    reason: str


class BadRecordError(ValueError):
    """One record is unusable; the rest of its file can still be read."""


def open_text(file: IO[bytes]) -> io.TextIOWrapper:
    """Bad bytes are kept as surrogates, so that they spoil only the record that holds them."""
    file.seek(0)
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return _BorrowedText(file, encoding, "surrogateescape", newline="")


class _BorrowedText(io.TextIOWrapper):
    def close(self) -> None:
        """The file belongs to the caller."""


def has_bad_bytes(text: str) -> bool:
    return not text.isascii() and _BAD_BYTE.search(text) is not None


def fold(name: str) -> str:
    """The form in which field and column names are compared: "AI Response" is ai_response."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def size_of(file: IO[bytes]) -> int:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size
