"""Unpacks gzip, Zstandard and zip files, within limits that a small file cannot talk its way past."""

import gzip
import lzma
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from tracejury.domain.errors import TraceJuryError
from tracejury.formats.limits import (
    MAX_ARCHIVE_ENTRIES,
    MAX_PACKING_RATIO,
    MAX_UNPACKED_BYTES,
    RATIO_COUNTS_FROM_BYTES,
)
from tracejury.formats.records import size_of, starts_with

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_DATA_ENDINGS = frozenset(
    {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".log", ".xlsx", ".xlsm", ".parquet"}
    | {".gz", ".zst", ".zip", ".eval", ".traj"}
)
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, zstd.ZstdError, lzma.LZMAError, EOFError, OSError),
    *(RuntimeError, ValueError, OverflowError),
)
_IN_MEMORY_BYTES, _CHUNK_BYTES = 16 * 2**20, 2**20


def is_compressed(file: IO[bytes]) -> bool:
    return starts_with(file, _GZIP) or starts_with(file, _ZSTANDARD)


def is_zip(file: IO[bytes]) -> bool:
    return starts_with(file, b"PK\x03\x04") or starts_with(file, b"PK\x05\x06")


def is_hidden(path: str) -> bool:
    """What an operating system or a spreadsheet program leaves in a folder."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(path).parts)


def is_data_file(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _DATA_ENDINGS


def decompress(file: IO[bytes]) -> IO[bytes]:
    """Readers look at a file more than once, which a stream does not allow, so this makes a copy."""
    copy = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
    with _damage_refused(), gzip.open(file) if starts_with(file, _GZIP) else zstd.open(file) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            copy.write(chunk)
            _check_size(copy.tell(), file.tell())
    return copy


class Archive:
    """A zip file. Nothing in it is ever written under its own name."""

    def __init__(self, file: IO[bytes]) -> None:
        with _damage_refused():
            self._zip = zipfile.ZipFile(file)
        entries = self._zip.infolist()
        if len(entries) > MAX_ARCHIVE_ENTRIES:
            raise TraceJuryError(f"It holds over {MAX_ARCHIVE_ENTRIES:,} files. Split it.")
        self.unpacked_bytes = sum(entry.file_size for entry in entries)
        _check_size(self.unpacked_bytes, size_of(file))
        self.names = sorted({entry.filename for entry in entries if not entry.filename.endswith("/")})

    @property
    def is_workbook(self) -> bool:
        return "[Content_Types].xml" in self.names

    def open(self, name: str) -> IO[bytes]:
        """zipfile gives no more than the size that was declared, and so checked."""
        copy = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        with _damage_refused(), self._zip.open(name) as stream:
            shutil.copyfileobj(stream, copy, _CHUNK_BYTES)
        return copy


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise TraceJuryError(
            f"It cannot be unpacked ({str(error)[:200]}). Download it again, or unpack it yourself."
        ) from error


def _check_size(unpacked: int, packed: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise TraceJuryError(f"It unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB. Split it.")
    if unpacked > max(RATIO_COUNTS_FROM_BYTES, MAX_PACKING_RATIO * packed):
        raise TraceJuryError(
            f"It unpacks to over {MAX_PACKING_RATIO} times its size. If that is right, unpack it yourself."
        )
