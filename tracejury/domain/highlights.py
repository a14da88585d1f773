"""Works out what to highlight in a transcript, from results' evidence."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from tracejury.domain.results import Evidence

Span = tuple[int, int]


@dataclass
class Highlight:
    """`names` are the questions that a message is evidence for. `spans` are in its text."""

    names: list[str] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)


def highlights(evidence: Mapping[str, Iterable[Evidence]]) -> dict[int, Highlight]:
    """By message. Passages that only came nearest are left out: most results have one."""
    found: dict[int, Highlight] = {}
    for name, passages in evidence.items():
        for passage in (one for one in passages if one.found):
            highlight = found.setdefault(passage.message, Highlight())
            if name not in highlight.names:
                highlight.names.append(name)
            if passage.span:
                highlight.spans.append(passage.span)
    return found


def stretches(text: str, spans: Iterable[Span]) -> Iterator[tuple[str, bool]]:
    """The whole text in order, each stretch with whether any span covers it."""
    done = 0
    for start, end in sorted(spans):
        if (start := max(start, done)) < end:
            yield text[done:start], False
            yield text[start:end], True
            done = end
    yield text[done:], False
