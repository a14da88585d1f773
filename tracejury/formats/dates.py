"""Reads dates and times as people and logs write them. One that reads two ways is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

_TWO_NUMBERS = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-]\d{2}")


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
        if epoch := re.fullmatch(r"(\d{10})(\.\d+|\d{3}|\d{6}|\d{9})?", text):
            return datetime.fromtimestamp(float(f"{epoch[1]}.{(epoch[2] or '0').lstrip('.')}"), UTC)
        with suppress(ValueError):  # Fifty times quicker than the general parser.
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
        return _parse(text, (False, True) if day_first is None else (day_first, day_first))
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
