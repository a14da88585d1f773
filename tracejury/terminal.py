"""Keeps users' text from acting on a terminal: in messages, in data that is printed, and in logs."""

import codecs
import io
import logging
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

# Control characters but for tabs and line ends, changes of direction, and halves of surrogate pairs.
_ACTIVE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")


def harmless(text: str) -> str:
    """Those characters are spelt out as JSON does it, so JSON keeps its meaning."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


@contextmanager
def standard_output() -> Iterator[IO[bytes]]:
    """For UTF-8 data. A file or a pipe gets it exactly."""
    if not sys.stdout.isatty():
        yield sys.stdout.buffer
        return
    yield (data := io.BytesIO())
    sys.stdout.write(harmless(data.getvalue().decode("utf-8-sig")))


def speak_unicode() -> None:
    """Pipes and files carry UTF-8, also on Windows. A terminal spells out what its own encoding lacks."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper) or codecs.lookup(stream.encoding).name == "utf-8":
            continue
        encoding = stream.encoding if stream.isatty() else "utf-8"
        errors = "surrogateescape" if stream is sys.stdin else "backslashreplace"
        stream.reconfigure(encoding=encoding, errors=errors)


def make_logs_harmless() -> None:
    """Those of every library in this process, since any error may quote what it failed on."""
    logging.setLogRecordFactory(_Record)


class _Record(logging.LogRecord):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.exc_info:
            self.exc_text = harmless("".join(traceback.format_exception(*self.exc_info)).rstrip())

    def getMessage(self) -> str:  # noqa: N802
        return harmless(super().getMessage())
