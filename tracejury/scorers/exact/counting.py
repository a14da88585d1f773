"""Rules that count: calls, failures, repeats, matches of a pattern, and steps."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from tracejury.domain.results import Evidence
from tracejury.domain.rule_words import STEP_UNITS, earlier_in_words, lacking_in_words, step_in_words
from tracejury.domain.rules import ANY_TOOL, Rule
from tracejury.domain.tool_uses import same_form
from tracejury.scorers.exact.order import Earlier
from tracejury.scorers.exact.reading import MOST_EVIDENCE, Call, Reading, Verdict

Counted = dict[tuple[str, str], list[Call]]


def on_text(rule: Rule, reading: Reading) -> Verdict:
    scope = rule.scope or reading.wording.scope
    if not (judged := reading.judged(scope)):
        return reading.nothing_in(scope)
    earlier = Earlier(rule.without_earlier, reading) if rule.without_earlier else None
    # Each search is linear, so stopping after a few keeps their sum linear too.
    enough, doubts = max(rule.needed, MOST_EVIDENCE), []

    def matches() -> Iterator[Evidence]:
        for index in judged:
            for place, evidence in islice(reading.matches(rule, scope, index), enough):
                holds, doubt = earlier.is_lacking(place) if earlier else (True, "")
                if holds:
                    yield evidence
                elif doubt:
                    doubts.append(doubt)

    found = tuple(islice(matches(), enough))
    if len(found) >= rule.needed:
        return Verdict(True, (f"The pattern matches{_conditions(rule)}.",), found[:MOST_EVIDENCE])
    if len(found) + len(doubts) >= rule.needed:
        return Verdict(None, (doubts[0],))
    often = f"only {_times(len(found))}" if found else "nowhere"
    return Verdict(False, (f"The pattern matches {often}{_conditions(rule)}.",))


def on_tools(rule: Rule, reading: Reading) -> Verdict:
    calls = reading.calls_of(rule.tools)
    if rule.tool_failed and any(call.use.result is not None for call in calls):
        # A call that the trace ends on has not failed so far. One that it goes on from has lost its result.
        last = len(reading.messages) - 1
        calls = [call for call in calls if call.use.result is not None or call.use.call != last]
    earlier = Earlier(rule.without_earlier, reading) if rule.without_earlier and calls else None
    counted, doubted = _sorted_out(rule, reading, calls, earlier)

    most = max(counted.values(), key=len, default=[])
    if most:
        verb = "failed" if rule.tool_failed else "was called"
        finding = f"{most[0].use.name or 'A tool'} {verb} {_times(len(most))}"
        if rule.call_repeated:
            finding += " with the same arguments"
        finding += _conditions(rule)
        if earlier and (values := earlier.compared(most)):
            finding += f" ({values})"
    elif rule.without_earlier and any(reading.meets(rule, call)[0] for call in calls):
        finding = f"Each {step_in_words(rule)} comes after {earlier_in_words(rule.without_earlier)}"
    else:
        finding = f"There is no {step_in_words(rule)}"
    if len(most) >= rule.needed:
        shown = (call for alike in counted.values() if len(alike) >= rule.needed for call in alike)
        evidence = tuple(reading.evidence(rule, call) for call in islice(shown, MOST_EVIDENCE))
        return Verdict(True, (f"{finding}.",), evidence)
    if doubted and _could_reach(rule.needed, counted, [call for call, _ in doubted]):
        call, why = doubted[0]
        return Verdict(None, (why,), (Evidence(call.place[0]),))
    if reading.blindness:
        return Verdict(None, (reading.blindness,))
    return Verdict(False, ("No call was repeated often enough." if rule.call_repeated else f"{finding}.",))


def on_steps(rule: Rule, reading: Reading) -> Verdict:
    assert rule.steps_over is not None
    if rule.steps == "calls":
        steps = [call.place[0] for call in reading.calls_of()]
    else:
        steps = [index for index, message in enumerate(reading.messages) if message.role == "assistant"]
    finding = (
        f"{STEP_UNITS[rule.steps].capitalize()}: {len(steps):,}, against a limit of {rule.steps_over:,}."
    )
    if len(steps) > rule.steps_over:
        return Verdict(True, (finding,), (Evidence(steps[rule.steps_over]),))
    if reading.blindness and (rule.steps == "calls" or not steps):
        return Verdict(None, (reading.blindness,))
    return Verdict(False, (finding,))


def _sorted_out(
    rule: Rule, reading: Reading, calls: list[Call], earlier: Earlier | None
) -> tuple[Counted, list[tuple[Call, str]]]:
    """The calls that count, by tool or by identical call, and those that may, each with why that is open."""
    any_will_do = rule.tools == (ANY_TOOL,) and rule.needed == 1
    counted: Counted = {}
    doubted = []
    for call in calls:
        holds, doubt = reading.meets(rule, call)
        if earlier and holds is not False:
            holds, why = earlier.is_lacking(call.place, call)
            doubt = doubt or why
        if holds is False:
            continue
        if doubt or not (call.use.name or any_will_do):
            doubted.append((call, doubt or call.gap))
        else:
            arguments = same_form(call.use.arguments or "") if rule.call_repeated else ""
            counted.setdefault((call.use.name, arguments), []).append(call)
    return counted, doubted


def _could_reach(needed: int, counted: Counted, doubted: list[Call]) -> bool:
    """Whether the count would be met if everything that the trace leaves open went that way."""
    best = Counter[str]()
    for (name, _), calls in counted.items():
        best[name] = max(best[name], len(calls))
    best.update(call.use.name for call in doubted)
    nameless = best.pop("", 0)
    return max(best.values(), default=0) + nameless >= needed


def _conditions(rule: Rule) -> str:
    words = f" with {rule.arguments}" if rule.arguments else ""
    return f"{words} {lacking_in_words(rule.without_earlier)}" if rule.without_earlier else words


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
