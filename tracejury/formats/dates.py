"""Reads dates and times as people and logs write them. One that reads two ways is refused."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

_TWO_NUMBERS = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-]\d{2}")
_NUMBER = re.compile(r"\d{1,19}(\.\d+)?")
_EPOCH_TIME = re.compile(r"(\d{10})(\.\d+|\d{3}|\d{6}|\d{9})?")
_SERIAL = re.compile(r"[3-6][0-9]{4}([.,][0-9]+)?")
_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Nanoseconds in each unit, and the numbers that are taken to be in it.
_UNITS = ((10**9, 10**11), (10**6, 10**14), (10**3, 10**17), (1, 10**20))
_EARLIEST, _LATEST = 631_152_000 * 10**9, 4_102_444_800 * 10**9  # 1990 and 2100.


def is_day_first(values: Iterable[Any]) -> bool | None:
    """The order of day and month, if the dates of one column give it away and agree."""
    pairs = [
        (int(found[1]), int(found[2])) for one in values if (found := _TWO_NUMBERS.match(str(one).strip()))
    ]
    orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
    return orders.pop() if len(orders) == 1 else None


def read_time(value: Any, day_first: bool | None = None) -> datetime:
    """A time with no zone is UTC. Raises ValueError."""
    text = str(value).strip()
    try:
        if epoch := _EPOCH_TIME.fullmatch(text):
            return datetime.fromtimestamp(float(f"{epoch[1]}.{(epoch[2] or '0').lstrip('.')}"), UTC)
        try:
            moment = datetime.fromisoformat(text)  # Fifty times quicker than the general parser.
        except ValueError:
            return _parse(text, (False, True) if day_first is None else (day_first, day_first))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"“{text[:40]}” is not one clear date; write it like 2027-01-31 09:30+01:00"
        ) from error


def _parse(text: str, orders: tuple[bool, bool]) -> datetime:
    from dateutil import parser

    # Two defaults that differ expose a missing year, month or day.
    defaults = datetime(2000, 1, 1, tzinfo=UTC), datetime(2001, 3, 3, tzinfo=UTC)
    readings: set[datetime] = {
        parser.parse(text, default=default, dayfirst=day_first and not text[:4].isdigit(), tzinfos=_zone)
        for day_first, default in zip(orders, defaults, strict=True)
    }
    (moment,) = readings
    return moment.astimezone(UTC)


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError("Names of zones are ambiguous")
    return offset or 0


def nanoseconds(value: Any) -> int:
    """Since 1970, from text, from a number in any unit, or from [seconds, nanoseconds]. Else zero."""
    with suppress(ValueError, TypeError, OverflowError):
        if isinstance(value, list):
            seconds, rest = value
            return nanoseconds(int(seconds) * 10**9 + int(rest))
        if _NUMBER.fullmatch(text := str(value)):
            number = float(text) if "." in text else int(text)
            return next(int(number * unit) for unit, most in _UNITS if number < most)
        if value:
            return (read_time(value) - _EPOCH) // timedelta(microseconds=1) * 1000
    return 0


def time_text(value: Any) -> str:
    """A log's time in UTC. One that is not clear stays as written; a number that is no date is none."""
    if not value:
        return ""
    is_words = isinstance(value, str) and not _NUMBER.fullmatch(value)
    return moment_text(nanoseconds(value)) or (value.strip()[:40] if is_words else "")


def cell_time(value: Any, day_first: bool | None = None) -> Any:
    """A spreadsheet's time in ISO form, if it is a count of days or the order of day and month is known."""
    text = str(value).strip()
    if _SERIAL.fullmatch(text):
        return (_DAY_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))).isoformat()
    if day_first is not None and _TWO_NUMBERS.match(text):
        with suppress(ValueError):
            return read_time(text, day_first).isoformat()
    return value


def moment_text(moment: int) -> str:
    """From nanoseconds. Nothing for a placeholder, such as 1."""
    if not _EARLIEST <= moment < _LATEST:
        return ""
    text = (_EPOCH + timedelta(microseconds=moment // 1000)).isoformat(timespec="milliseconds")
    return text.removesuffix("+00:00").removesuffix(".000") + "Z"


def time_order(times: Sequence[Any]) -> list[int]:
    """Positions, earliest first; as they stand unless all are times. Raises ValueError if unclear."""
    positions = range(len(times))
    if len(times) < 2 or not all(times):
        return list(positions)
    if all(moments := [nanoseconds(time) for time in times]):
        return sorted(positions, key=moments.__getitem__)
    orders = set()
    for day_first in (False, True) if (known := is_day_first(times)) is None else (known,):
        with suppress(ValueError):
            readings = [read_time(time, day_first) for time in times]
            orders.add(tuple(sorted(positions, key=readings.__getitem__)))
    if len(orders) > 1:
        raise ValueError(
            f"Its order depends on whether “{times[0]}” has the day or the month first. "
            "Write times like 2027-01-31 09:30."
        )
    return list(orders.pop() if orders else positions)
