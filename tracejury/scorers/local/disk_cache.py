"""Keeps what is slow to work out between starts: built graphs, and the hashes of large files.

Anything here may be missing, cut short or damaged, and is then made again. No trace's text is kept here.
"""

import hashlib
import json
import os
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

CACHE_VARIABLE = "TRACEJURY_CACHE_DIR"

_MANIFEST = "manifest.json"
_MOST_ENTRIES = 4
_UNUSED_SECONDS = 30 * 24 * 3600
_CHUNK_BYTES = 2**20
_QUICK_TO_HASH = 2**24
# Some file systems' clocks tick this slowly, so a newer file could change again and keep its times.
_SETTLED_SECONDS = 2


def root() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE)
    return Path(chosen).expanduser() if chosen else user_cache_path("tracejury", appauthor=False)


def entry(key: str, write: Callable[[Path], None], needed_bytes: int = 0) -> Path:
    """The folder for `key`, which `write` fills if it is not whole. Raises OSError if it cannot be kept.

    A second process waits for the first one's work. The manifest is written last, so a kill leaves none.
    """
    folder = root() / "graphs" / key
    if _is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        if _is_whole(folder):
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        _remove_unused(folder.parent)
        # The workspace is often on the same disk, and must not find it full.
        if shutil.disk_usage(folder.parent).free < needed_bytes:
            raise OSError(f"{folder.parent} has under {needed_bytes / 1e9:.1f} GB free")
        folder.mkdir()
        try:
            write(folder)
            (folder / _MANIFEST).write_text(json.dumps(_checksums(folder)), encoding="utf-8")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return folder


def digest(path: Path) -> str:
    """A file's SHA-256. As in git, a large file is read again only when its size or times have changed."""
    status = path.stat()
    if status.st_size < _QUICK_TO_HASH:
        return _sha256(path)
    note = root() / "digests" / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    stamp = [status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns]
    with suppress(OSError, ValueError, TypeError):
        noted_stamp, noted = json.loads(note.read_bytes())
        if noted_stamp == stamp:
            return str(noted)
    is_settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLED_SECONDS
    found = _sha256(path)
    if is_settled:
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(json.dumps([stamp, found]), encoding="utf-8")
    return found


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def _lock(folder: Path, timeout: float = -1) -> FileLock:
    return FileLock(folder.with_name(f"{folder.name}.lock"), timeout=timeout)


def _is_whole(folder: Path) -> bool:
    """Every byte is checked, because damaged weights would still give answers."""
    with suppress(OSError):  # The cache may be read-only.
        os.utime(folder)  # Marks it as in use.
    try:
        return bool(json.loads((folder / _MANIFEST).read_bytes()) == _checksums(folder))
    except (OSError, ValueError):
        return False


def _checksums(folder: Path) -> dict[str, int]:
    checksums = {}
    for path in folder.iterdir():
        # A file browser may have left hidden files.
        if path.name != _MANIFEST and not path.name.startswith("."):
            checksums[path.name] = 0
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    checksums[path.name] = zlib.crc32(chunk, checksums[path.name])
    return checksums


def _remove_unused(graphs: Path) -> None:
    """Make room for one more. Each upgrade and each checkpoint would otherwise leave a graph for good."""
    last_used = {}
    for folder in graphs.glob("*/"):
        with suppress(OSError):
            last_used[folder] = folder.stat().st_mtime if (folder / _MANIFEST).exists() else 0
    for rank, folder in enumerate(sorted(last_used, key=last_used.__getitem__, reverse=True)):
        if rank >= _MOST_ENTRIES - 1 or time.time() - last_used[folder] > _UNUSED_SECONDS:
            with suppress(OSError), _lock(folder, timeout=0):  # One that is being written is left.
                shutil.rmtree(folder)
