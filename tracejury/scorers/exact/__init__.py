"""Answers exact rules. No model is loaded and nothing is sent, whichever scorer is chosen."""

from collections import defaultdict
from itertools import chain

from tracejury.domain.fields import TOOL_FIELDS, TRACE_ID, Value, fields_of, stored_name
from tracejury.domain.filters import HAS, parse
from tracejury.domain.question_types.presence import presence_answer
from tracejury.domain.questions import Wording
from tracejury.domain.results import Result
from tracejury.domain.rules import Rule
from tracejury.domain.searches import first_hit
from tracejury.domain.tool_uses import why_unrecorded
from tracejury.domain.traces import Trace
from tracejury.scorers.exact import counting, expected, order
from tracejury.scorers.exact.reading import Reading, Verdict

MODEL = "exact-rule"

PRESENT = presence_answer(1.0, 0.0, 0.0)
_ANSWERS = {True: PRESENT, False: presence_answer(0.0, 1.0, 0.0), None: presence_answer(0.0, 0.0, 1.0)}
_MOST_JOINED = 30


def answer(wording: Wording, trace: Trace) -> Result:
    assert wording.rule is not None
    reading = Reading(trace, wording)
    if wording.scope != "conversation" and not wording.judged(trace):
        verdict = reading.nothing_in(wording.scope)
    else:
        verdict = _verdict(wording.rule, reading)
    return Result(_ANSWERS[verdict.holds], MODEL, verdict.findings, evidence=verdict.evidence, origin="rule")


def _verdict(rule: Rule, reading: Reading) -> Verdict:
    match rule.kind:
        case "not":
            inner = _verdict(rule.parts[0], reading)
            return inner if inner.holds is None else inner._replace(holds=not inner.holds)
        case "all" | "any":
            return _on_several(rule, reading)
        case "where":
            return _on_filter(rule.where, reading.trace)
        case "text_matches":
            return counting.on_text(rule, reading)
        case "steps_over":
            return counting.on_steps(rule, reading)
        case "in_order":
            return order.on_order(rule, reading)
        case "calls_match":
            return expected.on_expected(rule, reading)
    return counting.on_tools(rule, reading)


def _on_several(rule: Rule, reading: Reading) -> Verdict:
    """Kleene's logic: a part that is not observable leaves the answer open, unless another settles it."""
    verdicts = [_verdict(part, reading) for part in rule.parts]
    settles = bool(rule.any)
    deciding = (
        [verdict for verdict in verdicts if verdict.holds is settles]
        or [verdict for verdict in verdicts if verdict.holds is None]
        or verdicts
    )
    findings = dict.fromkeys(chain.from_iterable(verdict.findings for verdict in deciding))
    evidence = dict.fromkeys(chain.from_iterable(verdict.evidence for verdict in deciding))
    return Verdict(deciding[0].holds, tuple(findings)[:_MOST_JOINED], tuple(evidence)[:_MOST_JOINED])


def _on_filter(where: str, trace: Trace) -> Verdict:
    """A field that the trace lacks is no sign either way, so it leaves the answer open."""
    from tracejury.domain.columns import Column  # NumPy is slow to import.

    query, values, doubts = parse(where), defaultdict[str, list[Value | None]](list), []
    for name, value in fields_of(trace):
        values[name.casefold()].append(value)
    for word in query.words:
        if (first_hit(trace, [word.text]) is None) != word.is_negated:
            return Verdict(False, (f"It does not meet {word}.",))
    for condition in query.conditions:
        name = stored_name(condition.field, values)
        given = [trace.id] if condition.field.casefold() == TRACE_ID else values.get(name, [])
        column = Column.of(name, [(0, value) for value in given if value is not None])
        if name in TOOL_FIELDS and (why := why_unrecorded(trace.messages)):
            doubts.append(why)
        elif not (given or name in TOOL_FIELDS or condition.operator == HAS):
            doubts.append(f"The trace has no field “{condition.field}”.")
        elif column.values and not column.can_compare(condition):
            doubts.append(f"Its “{condition.field}” cannot be compared with {condition.values[0].text}.")
        elif bool(column.meeting(condition).size) == condition.is_negated:
            return Verdict(False, (f"It does not meet {condition}.",))
    return Verdict(None if doubts else True, (doubts[0] if doubts else f"It meets {where}.",))
