"""Checks a trace's calls against the expected ones in a field, and says how they differ."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from tracejury.domain import call_matching
from tracejury.domain.arguments import shortened, shown
from tracejury.domain.call_matching import Fits, Pairing
from tracejury.domain.expected_calls import ExpectedCall, Turn, expected_turns
from tracejury.domain.results import Evidence
from tracejury.domain.rules import ANY_TOOL, Rule
from tracejury.scorers.exact.reading import Call, Reading, Verdict, name_matcher

MOST_CALLS = 1000
_ORDERED = ("exact", "strict", "in_order")
_ALLOW_EXTRA = ("in_order", "superset")
_MOST_LINES, _MOST_ARGUMENTS, _MOST_TRIED, _CALL_CHARACTERS = 12, 3, 20, 160


class Difference(NamedTuple):
    kind: str
    text: str
    message: int | None = None


def on_expected(rule: Rule, reading: Reading) -> Verdict:
    field = rule.calls_match
    try:
        turns = expected_turns(reading.trace.metadata, field)
    except ValueError as error:
        return Verdict(None, (f"Its “{field}” cannot be read as calls: {error}.",))
    if turns is None:
        return Verdict(None, (f"The trace has no field “{field}”.",))
    if rule.mode == "strict" and not all(turn.role for turn in turns):
        return Verdict(None, (f"Its “{field}” has calls, but no messages to compare. Use the mode exact.",))
    if reading.blindness and not reading.uses:
        return Verdict(None, (reading.blindness,))
    calls = reading.calls_of()
    made = [call for call in calls if call.use.name and _counts(rule, call.use.name)]
    groups = [[call for call in turn.calls if _counts(rule, call.name)] for turn in turns]
    if max(len(made), sum(map(len, groups))) > MOST_CALLS:
        return Verdict(None, (f"Up to {MOST_CALLS:,} calls can be compared, and there are more.",))

    comparison = _Comparison(rule, made, [group for group in groups if group])
    holds = comparison.passes(comparison.sure)
    nameless = next((call for call in calls if not call.use.name), None)
    if nameless and not (holds and rule.mode in _ALLOW_EXTRA):
        return Verdict(None, (nameless.gap,), (Evidence(nameless.place[0]),))
    if not holds and comparison.unread and comparison.passes(comparison.possible):
        return Verdict(None, (comparison.unread.gap,), (Evidence(comparison.unread.place[0]),))
    differences = [] if holds else comparison.differences()
    if rule.mode == "strict" and (parting := _parting(turns, reading)):
        differences.append(parting)
    counts = f"{len(made):,} made, {len(comparison.expected):,} expected"
    if not differences:
        return Verdict(True, (f"The calls match {field}: {counts}.",))
    listed = differences[:_MOST_LINES]
    lines = [f"The calls do not match {field}: {counts}.", *(f"{kind}: {text}" for kind, text, _ in listed)]
    if len(differences) > len(listed):
        lines.append(f"And {len(differences) - len(listed):,} more.")
    messages = dict.fromkeys(message for _, _, message in listed if message is not None)
    return Verdict(False, tuple(lines), tuple(map(Evidence, messages)))


class _Comparison:
    """`possible` also has the calls whose arguments cannot be read, of which `unread` is one."""

    def __init__(self, rule: Rule, made: list[Call], groups: list[list[ExpectedCall]]) -> None:
        self.rule, self.made = rule, made
        self.expected, self.sizes = [call for group in groups for call in group], list(map(len, groups))
        self.by_name: dict[str, list[int]] = {}
        for position, call in enumerate(made):
            self.by_name.setdefault(call.use.name.casefold(), []).append(position)
        self.sure: list[list[int]] = []
        self.possible: list[list[int]] = []
        self.unread: Call | None = None
        for expected in self.expected:
            fitting = dict(self._fitting(expected))
            self.sure.append([position for position, is_sure in fitting.items() if is_sure])
            self.possible.append(list(fitting))

    def passes(self, fits: Fits) -> bool:
        mode = self.rule.mode
        if mode == "subset":
            return len(call_matching.most_pairs(fits)) == len(self.made)
        if mode not in _ALLOW_EXTRA and len(self.made) != len(self.expected):
            return False
        if mode in _ORDERED:
            return call_matching.pairs_in_order(fits, self.sizes) is not None
        return len(call_matching.most_pairs(fits)) == len(self.expected)

    def differences(self) -> list[Difference]:
        """Only those that the mode does not allow. Each call is in one at most."""
        if self.rule.mode in _ORDERED:
            pairing = call_matching.most_pairs_in_order(self.possible, self.sizes)
        else:
            pairing = call_matching.most_pairs(self.possible)
        moved = call_matching.most_pairs(self._left_over(pairing))
        pairing |= moved
        found = list(self._wrong_arguments(pairing))
        if self.rule.mode != "subset":
            missing = (call for position, call in enumerate(self.expected) if position not in pairing)
            found += [Difference("Missing", _written(*call)) for call in missing]
        for expected, made in moved.items():
            call = self.made[made]
            text = f"{_placed(call)} was expected as call {expected + 1} of {len(self.expected):,}"
            found.append(Difference("Out of order", text, call.place[0]))
        if self.rule.mode not in _ALLOW_EXTRA:
            for made in sorted(set(range(len(self.made))) - set(pairing.values())):
                call = self.made[made]
                text = f"{_written(call.use.name, call.arguments)} at #{call.place[0] + 1}"
                found.append(Difference("Extra", text, call.place[0]))
        return found

    def _fitting(self, expected: ExpectedCall) -> Iterator[tuple[int, bool]]:
        """Each call made that may do for it, with whether that is sure."""
        how = self._how(expected.name)
        for position in self.by_name.get(expected.name.casefold(), ()):
            call = self.made[position]
            if expected.arguments is None or how == "ignore":
                yield position, True
            elif call.arguments is not None:
                if call_matching.arguments_match(call.arguments, expected.arguments, how):
                    yield position, True
            elif call.use.arguments == "" and not expected.arguments:
                yield position, True
            else:
                self.unread = call
                yield position, False

    def _how(self, tool: str) -> str | tuple[str, ...]:
        """A tool's own name goes before one with a star, and a longer one with a star before a shorter."""
        names = [name for name in self.rule.argument_modes if name_matcher((name,))(tool)]
        if not names:
            return self.rule.argument_mode
        return self.rule.argument_modes[max(names, key=lambda name: (ANY_TOOL not in name, len(name)))]

    def _left_over(self, pairing: Pairing) -> Fits:
        taken = set(pairing.values())
        return [
            [] if expected in pairing else [made for made in candidates if made not in taken]
            for expected, candidates in enumerate(self.possible)
        ]

    def _wrong_arguments(self, pairing: Pairing) -> Iterator[Difference]:
        """Adds to the pairing the calls of one tool that are left on both sides, the most alike first."""
        taken, tried = set(pairing.values()), []
        for position, expected in enumerate(self.expected):
            if position in pairing:
                continue
            free = [made for made in self.by_name.get(expected.name.casefold(), ()) if made not in taken]
            start = max(0, min(position, len(free)) - _MOST_TRIED)
            for made in free[start : start + 2 * _MOST_TRIED]:
                wrong = call_matching.argument_differences(
                    self.made[made].arguments or {}, expected.arguments or {}, self._how(expected.name)
                )
                tried.append((len(wrong), position, made, wrong))
        for count, position, made, wrong in sorted(tried):
            if position not in pairing and made not in taken:
                pairing[position] = made
                taken.add(made)
                text = f"in {_placed(self.made[made])}, {'; '.join(wrong[:_MOST_ARGUMENTS])}"
                if count > _MOST_ARGUMENTS:
                    text += f"; and {count - _MOST_ARGUMENTS:,} more"
                yield Difference("Wrong arguments", text, self.made[made].place[0])


def _counts(rule: Rule, tool: str) -> bool:
    if rule.ignore_tools and name_matcher(rule.ignore_tools)(tool):
        return False
    return not rule.only_tools or name_matcher(rule.only_tools)(tool)


def _parting(turns: list[Turn], reading: Reading) -> Difference | None:
    """The first message whose speaker or number of calls is not as expected."""
    made = [(message.role, len(message.tool_calls)) for message in reading.messages]
    expected = [(turn.role, len(turn.calls)) for turn in turns]
    for index, (own, other) in enumerate(zip_longest(made, expected)):
        if own != other:
            text = f"at #{index + 1} there is {_turn(own)}, where {_turn(other)} was expected"
            return Difference("Other messages", text, index if own else None)
    return None


def _turn(turn: tuple[str, int] | None) -> str:
    if turn is None:
        return "the end"
    role, calls = turn
    making = {0: "", 1: " with 1 call"}.get(calls, f" with {calls:,} calls")
    return f"a message of the {shortened(role)}'s{making}"


def _placed(call: Call) -> str:
    return f"{shortened(call.use.name)} at #{call.place[0] + 1}"


def _written(name: str, arguments: dict[str, Any] | None) -> str:
    if arguments is None:
        return shortened(name)
    listed = ", ".join(f"{key}={shown(value)}" for key, value in arguments.items())
    return f"{shortened(name)}({shortened(listed, _CALL_CHARACTERS)})"
