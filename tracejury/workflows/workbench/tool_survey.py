"""What a rule can be built from: a dataset's tools, their arguments, and its fields of expected calls."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from tracejury.domain.arguments import leaves, read_arguments
from tracejury.domain.expected_calls import expected_turns
from tracejury.domain.traces import Trace
from tracejury.scorers.exact.reading import name_matcher
from tracejury.store import traces
from tracejury.workflows.context import Context
from tracejury.workflows.exploring.filtering import Table

_TRACES, _CALLS_A_TOOL, _FIELD_TRACES, _FIELD_DEPTH = 200, 50, 50, 3
_MOST_OFFERED, _LONGEST_EXAMPLE = 200, 40


class ToolSurvey:
    """Each part is read when it is first asked for. All but the tools come from a sample."""

    def __init__(self, context: Context, dataset: str) -> None:
        self._context, self._dataset = context, dataset

    @cached_property
    def tools(self) -> list[str]:
        """The commonest first."""
        table = Table(self._context, self._dataset, None)
        if table.index.find("tool") is None:
            return []
        # A file may have a field of that name, which then hides the calls.
        if any("tool" in map(str.lower, trace.metadata) for trace in self._sample):
            return list(self._calls)[:_MOST_OFFERED]
        return [str(count.value) for count in table.column("tool").counts(limit=_MOST_OFFERED)]

    def lacks(self, name: str) -> bool:
        """Whether it is sure that no trace calls a tool of this name, which may have stars."""
        return len(self.tools) < _MOST_OFFERED and not any(map(name_matcher((name[:200],)), self.tools))

    def arguments(self, tools: tuple[str, ...]) -> dict[str, str]:
        """The paths of these tools' arguments, each with its commonest value if that is short."""
        is_named, values = name_matcher(tools), dict[str, Counter[str]]()
        for tool in filter(is_named, self._calls):
            for text in self._calls[tool][:_CALLS_A_TOOL]:
                for path, value in leaves(read_arguments(text)):
                    written = str(value).lower() if isinstance(value, bool) else str(value)
                    values.setdefault(path, Counter())[written] += 1
        commonest = {path: values[path].most_common(1)[0][0] for path in sorted(values)[:_MOST_OFFERED]}
        return {path: text if len(text) <= _LONGEST_EXAMPLE else "" for path, text in commonest.items()}

    @cached_property
    def expected_fields(self) -> list[str]:
        """Those that read as calls, and name a tool that the dataset uses."""
        known, found = {tool.casefold() for tool in self.tools}, Counter[str]()
        for trace in self._sample[:_FIELD_TRACES]:
            found.update(_fields_of_calls(trace, trace.metadata, known))
        return [field for field, _ in found.most_common(_MOST_OFFERED)]

    @cached_property
    def _sample(self) -> list[Trace]:
        dataset_id = self._context.dataset(self._dataset).id
        return list(traces.sample(self._context.database.connection, dataset_id, _TRACES))

    @cached_property
    def _calls(self) -> dict[str, list[str]]:
        calls: dict[str, list[str]] = {}
        for trace in self._sample:
            for message in trace.messages:
                for call in message.tool_calls:
                    calls.setdefault(call.name, []).append(call.arguments)
        return calls


def _fields_of_calls(trace: Trace, fields: Any, known: set[str], path: tuple[str, ...] = ()) -> Iterator[str]:
    for name, value in fields.items():
        field, names = ".".join([*path, name]), set()
        with suppress(ValueError):
            turns = expected_turns(trace.metadata, field) or []
            names = {call.name.casefold() for turn in turns for call in turn.calls}
        if names & known:
            yield field
        elif isinstance(value, dict) and len(path) < _FIELD_DEPTH:
            yield from _fields_of_calls(trace, value, known, (*path, name))
