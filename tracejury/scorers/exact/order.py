"""Rules on what comes before what: `in_order` and `without_earlier`."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from tracejury.domain.arguments import plain_values, shortened
from tracejury.domain.fields import folded
from tracejury.domain.results import Evidence
from tracejury.domain.rule_words import step_in_words
from tracejury.domain.rules import ANY_TOOL, Rule
from tracejury.domain.scopes import Scope
from tracejury.scorers.exact.reading import Call, Place, Reading, Verdict

_WIDER: dict[Scope | None, Scope] = {
    "last_user_message": "any_user_message",
    "final_reply": "any_assistant_message",
}
_MOST_COMBINATIONS = 10_000
_START: Place = (-1, 0)

Values = tuple[str, ...]


class Occurrence(NamedTuple):
    """One with a `doubt` may or may not be the step."""

    place: Place
    evidence: Evidence
    doubt: str = ""
    call: Call | None = None


def on_order(rule: Rule, reading: Reading) -> Verdict:
    """The earliest occurrence of each step leaves the most room for the next."""
    steps = [(step, list(_occurrences(step, reading, step.scope))) for step in rule.in_order]
    found: list[Occurrence] = []
    for _, occurrences in steps:
        after = found[-1].place if found else _START
        sure = (occurrence for occurrence in occurrences if not occurrence.doubt)
        if not (first := next((occurrence for occurrence in sure if occurrence.place > after), None)):
            break
        found.append(first)
    else:
        places = ", then ".join(f"#{occurrence.place[0] + 1}" for occurrence in found)
        evidence = tuple(occurrence.evidence for occurrence in found)
        return Verdict(True, (f"The steps come in that order: {places}.",), evidence)

    after, doubts = _START, []
    for step, occurrences in steps:
        if why := _why_unseen(step, reading):
            doubts.append(why)
        elif first := next((occurrence for occurrence in occurrences if occurrence.place > after), None):
            after = first.place
            doubts.append(first.doubt)
        else:
            since = "" if after == _START else f" after #{after[0] + 1}"
            return Verdict(False, (f"There is no {step_in_words(step)}{since}.",))
    return Verdict(None, (next(filter(None, doubts)),))


class Earlier:
    """Says whether a step has happened before a place. Each answer takes one look-up."""

    def __init__(self, step: Rule, reading: Reading) -> None:
        self._step, self._unseen = step, _why_unseen(step, reading)
        pairs = [name.partition("=") for name in step.same_argument]
        self._later_names = [later.strip() for later, _, _ in pairs]
        earlier_names = [earlier.strip() or later.strip() for later, _, earlier in pairs]
        scope = _WIDER.get(step.scope, step.scope)
        self._turns = reading.judged(scope) if scope and scope != step.scope else None
        occurrences = sorted(_occurrences(step, reading, scope), key=lambda occurrence: occurrence.place)
        self._matched = {occurrence.place[0] for occurrence in occurrences}
        self._start = occurrences[0].place if occurrences else None
        # By the values of the arguments that must be the same. None stands for values that are not known.
        self._sure: dict[Values | None, Occurrence] = {}
        self._possible: dict[Values | None, Occurrence] = {}
        for occurrence in occurrences:
            call = occurrence.call
            if (combinations := _values(call, earlier_names)) is None:
                self._possible.setdefault(None, occurrence._replace(doubt=_why_no_values(call)))
            for values in combinations or ():
                (self._possible if occurrence.doubt else self._sure).setdefault(values, occurrence)

    def is_lacking(self, place: Place, call: Call | None = None) -> tuple[bool | None, str]:
        """If that is open, also why."""
        if self._unseen and (self._start is None or self._start >= place):
            return None, self._unseen
        if self._turns is not None:
            count = bisect_left(self._turns, place, key=lambda index: (index, -1))
            return not (count and self._turns[count - 1] in self._matched), ""
        if self._start is None or self._start >= place:
            return True, ""
        combinations = _values(call, self._later_names)
        if not combinations:
            names = " or ".join(self._later_names)
            return None, _why_no_values(
                call
            ) if combinations is None else f"A call has no {names} to compare."
        doubt = ""
        for values in combinations:
            if values in self._sure and self._sure[values].place < place:
                continue
            possible = filter(None, map(self._possible.get, (values, None)))
            if not (doubts := [occurrence.doubt for occurrence in possible if occurrence.place < place]):
                return True, ""
            doubt = doubts[0]
        return (None, doubt) if doubt else (False, "")

    def compared(self, calls: list[Call]) -> str:
        """The values that earlier calls had to share."""
        pairs = product(calls, self._later_names)
        values = (str(value) for call, name in pairs for value in plain_values(call.arguments, name))
        return shortened(", ".join(dict.fromkeys(values)))


def _occurrences(step: Rule, reading: Reading, scope: Scope | None) -> Iterator[Occurrence]:
    if step.text_matches:
        scope = scope or "conversation"
        for index in reading.judged(scope):
            if match := next(reading.matches(step, scope, index), None):
                yield Occurrence(*match)
        return
    found = []
    for call in reading.calls_of(step.tools):
        holds, doubt = reading.meets(step, call)
        if holds is False:
            continue
        if not call.use.name and step.tools != (ANY_TOOL,):
            doubt = call.gap
        # A failure happens when its result comes.
        result = call.use.result if step.tool_failed else None
        place = call.place if result is None else (result, call.place[1])
        found.append(Occurrence(place, reading.evidence(step, call), doubt, call))
    yield from sorted(found, key=lambda occurrence: occurrence.place)


def _why_unseen(step: Rule, reading: Reading) -> str | None:
    """Why the step could have happened anywhere without showing."""
    if not step.text_matches:
        return reading.blindness
    scope = step.scope or "conversation"
    return None if reading.judged(scope) else reading.nothing_in(scope).findings[0]


def _values(call: Call | None, names: list[str]) -> list[Values] | None:
    """Each item of a list counts on its own. None if they cannot be read."""
    if not names:
        return [()]
    if call is None or call.arguments is None:
        return None
    each = [list(map(folded, plain_values(call.arguments, name))) for name in names]
    return list(product(*each)) if prod(map(len, each)) <= _MOST_COMBINATIONS else None


def _why_no_values(call: Call | None) -> str:
    return (call and call.gap) or "A call has too many values to compare."
