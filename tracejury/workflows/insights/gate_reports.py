"""A check's results as CI systems read them: JUnit XML, and Markdown for a pull request."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from tracejury.terminal import harmless
from tracejury.workflows.insights import gates
from tracejury.workflows.insights.gates import Outcome

if TYPE_CHECKING:
    from tracejury.workflows.pairing.chance_gates import ChanceResult

_MOST_CASES, _LONGEST_KEY = 20, 80
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def as_junit(dataset: str, outcomes: Sequence[Outcome], refusal: str = "") -> bytes:
    """One test case for each gate. A check that was refused is one case with an error."""
    failures = sum(not outcome.passed for outcome in outcomes)
    counts = {"tests": len(outcomes) or 1, "failures": failures, "errors": int(bool(refusal))}
    totals = {name: str(count) for name, count in counts.items()}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=_for_xml(f"TraceJury: {dataset}"))

    def add_case(name: str, tag: str, message: str, text: str) -> None:
        names = {"classname": _for_xml(f"tracejury.{dataset}"), "name": _for_xml(name)}
        said = {} if tag == "system-out" else {"message": _for_xml(message)}
        ElementTree.SubElement(ElementTree.SubElement(suite, "testcase", names), tag, said).text = _for_xml(
            text
        )

    if refusal:
        add_case("check", "error", refusal, refusal)
    for outcome in outcomes:
        lines = [f"{words}: {', '.join(keys)}" for words, keys in _moved_cases(outcome)]
        text = "\n".join([str(outcome), *lines])
        add_case(_title(outcome), "system-out" if outcome.passed else "failure", str(outcome), text)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def as_markdown(dataset: str, baseline: str, outcomes: Sequence[Outcome], refusal: str = "") -> str:
    failed = sum(not outcome.passed for outcome in outcomes)
    verdict = f"❌ {failed} of {len(outcomes)} checks failed" if failed else "✅ Every check passed"
    runs = f"{_code(dataset)} against {_code(baseline)}" if baseline else _code(dataset)
    if refusal:
        return f"### ⚠️ The check was refused\n\n{runs}: {_text(refusal)}\n"
    lines = [f"### {verdict}", "", f"{runs}.", ""]
    if paired := [outcome for outcome in outcomes if gates.is_paired(outcome)]:
        lines += [*_table(paired), ""]
    for outcome in sorted(outcomes, key=lambda outcome: outcome.passed):
        said = str(outcome).removeprefix(
            f"{'PASS' if outcome.passed else 'FAIL'} {outcome.as_json()['id']}: "
        )
        lines.append(f"- {_mark(outcome)} {_code(_title(outcome))}: {_text(said)}")
        lines += [f"  - {words}: {', '.join(map(_code, keys))}" for words, keys in _moved_cases(outcome)]
    return "\n".join(lines) + "\n"


def _table(outcomes: Sequence["ChanceResult"]) -> list[str]:
    lines = ["| | Measure | Before | After | Change (95% range) | Cases |", "|---|---|--:|--:|---|--:|"]
    for outcome in outcomes:
        change = outcome.change
        cells = [
            _text(change.title),
            change.before,
            change.after,
            change.difference.text,
            f"{change.paired:,}",
        ]
        lines.append(f"| {_mark(outcome)} | {' | '.join(cells)} |")
    return lines


def _moved_cases(outcome: Outcome) -> list[tuple[str, list[str]]]:
    """Those that went the way that a failed paired gate watches, with a heading."""
    if (
        outcome.passed
        or not gates.is_paired(outcome)
        or not (numbers := outcome.change.listed(outcome.direction)).size
    ):
        return []
    keys = [str(key)[:_LONGEST_KEY] for key in outcome.change.cases.keys_of(numbers[:_MOST_CASES])]
    which = "Cases" if len(keys) == len(numbers) else f"The first {len(keys)} of {len(numbers):,} cases"
    return [(f"{which} that {outcome.direction}", keys)]


def _title(outcome: Outcome) -> str:
    found = outcome.as_json()
    limit = f" {found['limit']:g}" if "limit" in found else ""
    return f"{found['gate'].replace('_', '-')} {found['id']}{limit}"


def _mark(outcome: Outcome) -> str:
    return "✅" if outcome.passed else "❌"


def _for_xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", harmless(text))


def _code(text: str) -> str:
    """In a code span, nothing is a link, a mention or a tag."""
    text = " ".join(harmless(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _text(text: str) -> str:
    """Escaping does not stop GitHub's mentions and links, which it finds afterwards. A word joiner does."""
    text = re.sub(r"[@#]|:(?=\S)|(?<=www)\.", "\\g<0>\u2060", " ".join(harmless(text).split()), flags=re.I)
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)
