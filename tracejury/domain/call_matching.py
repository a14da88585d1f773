"""Pairs the calls that were made with those that were expected.

Calls are known by their positions. `fits` has, for each expected call, the calls made that would do for it,
in their order. A pairing maps expected calls to calls made.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

from tracejury.domain.arguments import shortened, shown, values_at

Fits = Sequence[Sequence[int]]
Pairing = dict[int, int]

_LEFT_OUT = object()


def arguments_match(made: dict[str, Any], expected: dict[str, Any], how: str | tuple[str, ...]) -> bool:
    """`how` is one of the ways of matching arguments, or the paths of those that must be equal."""
    if how == "exact":
        return made == expected
    return not any(_unequal(made, expected, how))


def argument_differences(
    made: dict[str, Any], expected: dict[str, Any], how: str | tuple[str, ...]
) -> list[str]:
    return [text for unequal in _unequal(made, expected, how) for text in _differences(*unequal)]


def most_pairs(fits: Fits) -> Pairing:
    """As many as can be made, in any order."""
    owners: dict[int, int] = {}
    for expected, candidates in enumerate(fits):
        if (free := next((made for made in candidates if made not in owners), None)) is not None:
            owners[free] = expected
    pairing = {expected: made for made, expected in owners.items()}
    if len(pairing) == sum(map(bool, fits)) or len(pairing) == len(set().union(*fits)):
        return pairing
    return _most_pairs_by_search(fits)


def pairs_in_order(fits: Fits, group_sizes: Sequence[int]) -> Pairing | None:
    """All the expected calls in their order, if they were made so. Within a group any order will do."""
    pairing: Pairing = {}
    last = -1
    for size in group_sizes:
        start = len(pairing)
        later = [made[bisect_right(made, last) :] for made in fits[start : start + size]]
        if (found := _earliest_pairs(later)) is None:
            return None
        pairing |= {start + expected: made for expected, made in found.items()}
        last = max(found.values())
    return pairing


def most_pairs_in_order(fits: Fits, group_sizes: Sequence[int]) -> Pairing:
    """A longest common subsequence, by Hunt and Szymanski's method."""
    groups = [group for group, size in enumerate(group_sizes) for _ in range(size)]
    ends: list[int] = []
    chains: list[Any] = [None]
    for expected in sorted(range(len(fits)), key=lambda expected: (groups[expected], fits[expected][:1])):
        for made in reversed(fits[expected]):
            length = bisect_left(ends, made)
            if length == len(ends) or made < ends[length]:
                ends[length : length + 1] = [made]
                chains[length + 1 : length + 2] = [(expected, made, chains[length])]
    pairing, chain = Pairing(), chains[-1]
    while chain:
        expected, made, chain = chain
        pairing[expected] = made
    return pairing


def _earliest_pairs(fits: Fits) -> Pairing | None:
    """The pairing of them all that ends soonest."""
    if len(fits) == 1:
        return {0: fits[0][0]} if fits[0] else None

    def up_to(end: int) -> Pairing:
        return most_pairs([made[: bisect_right(made, end)] for made in fits])

    ends = sorted(set().union(*fits))
    place = bisect_left(ends, len(fits), key=lambda end: len(up_to(end)))
    return up_to(ends[place]) if place < len(ends) else None


def _most_pairs_by_search(fits: Fits) -> Pairing:
    """Taking the first call that fits can use up the only one that a later expected call has."""
    from scipy.sparse import csr_array  # Slow to import, and seldom needed.
    from scipy.sparse.csgraph import maximum_bipartite_matching

    rows = [expected for expected, candidates in enumerate(fits) for _ in candidates]
    columns = [made for candidates in fits for made in candidates]
    graph = csr_array(([True] * len(rows), (rows, columns)), shape=(len(fits), max(columns) + 1))
    partners = maximum_bipartite_matching(graph, perm_type="column").tolist()
    return {expected: made for expected, made in enumerate(partners) if made >= 0}


def _unequal(
    made: dict[str, Any], expected: dict[str, Any], how: str | tuple[str, ...]
) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(how, tuple):
        pairs = ((path, _at(made, path), _at(expected, path)) for path in how)
    else:
        names = {"exact": expected | made, "extra_allowed": expected, "missing_allowed": made}.get(how, {})
        pairs = ((name, made.get(name, _LEFT_OUT), expected.get(name, _LEFT_OUT)) for name in names)
    return (pair for pair in pairs if pair[1] != pair[2])


def _at(arguments: dict[str, Any], path: str) -> Any:
    found = [value for value in values_at(arguments, path) if value is not None]
    return found[0] if len(found) == 1 else found or _LEFT_OUT


def _differences(path: str, made: Any, expected: Any) -> Iterator[str]:
    """Each at the deepest place that has it."""
    if made == expected:
        return
    if isinstance(made, dict) and isinstance(expected, dict):
        for name, *values in _unequal(made, expected, "exact"):
            yield from _differences(f"{path}.{name}", *values)
    elif isinstance(made, list) and isinstance(expected, list):
        if len(made) != len(expected):
            items = "1 item" if len(made) == 1 else f"{len(made):,} items"
            yield f"{shortened(path)} has {items}, not {len(expected):,}"
        else:
            for position, values in enumerate(map(list, zip(made, expected, strict=True))):
                yield from _differences(f"{path}.{position}", *values)
    elif made is _LEFT_OUT:
        yield f"{shortened(path)} is left out, and should be {shown(expected)}"
    elif expected is _LEFT_OUT:
        yield f"{shortened(path)} is {shown(made)}, and should be left out"
    else:
        yield f"{shortened(path)} is {shown(made)}, not {shown(expected)}"
