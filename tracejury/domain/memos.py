"""What a process remembers of traces, for speed, and must drop when a dataset is deleted."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

Holder = TypeVar("Holder")

_CLEARERS: WeakKeyDictionary[Any, Callable[[Any], object]] = WeakKeyDictionary()


def register(holder: Holder, clear: Callable[[Holder], object]) -> None:
    _CLEARERS[holder] = clear


def forgettable(cached: Holder) -> Holder:
    """For a function under `lru_cache`."""
    _CLEARERS[cached] = lambda function: function.cache_clear()
    return cached


def forget() -> None:
    for holder, clear in list(_CLEARERS.items()):
        clear(holder)
