"""What every reader yields: records that say where they came from, and rejections that say why."""

import codecs
import io
import json
import re
from typing import IO, Any, NamedTuple, cast

MAX_RECORD_CHARACTERS = 32_000_000
MAX_DOCUMENT_BYTES = 500_000_000

NOT_UTF8 = "The text is not UTF-8. Save the file as UTF-8 (in Excel, “CSV UTF-8”) and try again."
TOO_LARGE = f"The record is over {MAX_RECORD_CHARACTERS:,} characters. Split it or remove attachments."

_BAD_BYTE = "\udc80"  # No decoder yields this for valid input.
codecs.register_error("mark_bad_bytes", lambda error: (_BAD_BYTE, cast(UnicodeDecodeError, error).end))


class Record(NamedTuple):
    where: str
    value: Any


class Rejection(NamedTuple):
    where: str
    reason: str


class BadRecordError(ValueError):
    """One record is unusable; the rest of its file can still be read."""


def open_text(file: IO[bytes]) -> io.TextIOWrapper:
    """Bad bytes are marked, so that they spoil only the record that holds them."""
    file.seek(0)
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return _BorrowedText(file, encoding, "mark_bad_bytes", newline="")


class _BorrowedText(io.TextIOWrapper):
    def close(self) -> None:
        """The file belongs to the caller."""


def has_bad_bytes(text: str) -> bool:
    return _BAD_BYTE in text


def fold(name: str) -> str:
    """The form in which field and column names are compared: "AI Response" is ai_response."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def size_of(file: IO[bytes]) -> int:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size
