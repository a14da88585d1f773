"""Reads behaviors, rubrics and scorers from JSON or YAML."""

import json
from collections.abc import Mapping
from typing import IO, Any

import yaml

from tracejury.domain.definitions import Definitions
from tracejury.domain.errors import TraceJuryError
from tracejury.formats.azure_rubrics import is_azure, read_azure
from tracejury.formats.json_records import TOO_DEEP, parse_json
from tracejury.formats.records import NOT_UTF8, has_bad_bytes, open_text, size_of

MAX_BYTES = 1_000_000


class _TextLoader(yaml.SafeLoader):
    """Leaves plain values as text for the schema to convert, so that `id: 007` and `no` survive."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        _unique([(str(key.value), None) for key, _ in node.value])
        return super().construct_mapping(node, deep)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"“{key}” is given twice in one place. Keep one, or join the two.")
        fields[key] = value
    return fields


def read_definitions(file: IO[bytes], name: str) -> Definitions:
    if size_of(file) > MAX_BYTES:
        raise TraceJuryError(f"A definitions file can be up to {MAX_BYTES // 10**6} MB. Split it.")
    text = open_text(file).read()
    if has_bad_bytes(text):
        raise TraceJuryError(NOT_UTF8)
    try:
        fields = _parse(text)
    except (yaml.YAMLError, KeyError, AttributeError) as error:  # A wrong !!tag raises the last two.
        raise TraceJuryError(f"Not valid JSON or YAML: {' '.join(str(error).split())}") from error
    except (ValueError, RecursionError) as error:
        raise TraceJuryError(TOO_DEEP if isinstance(error, RecursionError) else str(error)) from error
    return parse_definitions(fields, name)


def parse_definitions(fields: Any, name: str) -> Definitions:
    """An Azure rubric may stand alone, or in the list of rubrics."""
    if is_azure(fields):
        fields = {"rubrics": [read_azure(fields, name)]}
    elif isinstance(fields, Mapping) and isinstance(listed := fields.get("rubrics"), list):
        fields = {**fields, "rubrics": [read_azure(one, name) if is_azure(one) else one for one in listed]}
    if not isinstance(fields, Mapping):
        raise TraceJuryError("The file should hold lists called behaviors, rubrics or scorers.")
    return Definitions.parse(fields)


def _parse(text: str) -> Any:
    try:
        json.loads(text, object_pairs_hook=_unique)
    except json.JSONDecodeError:
        return yaml.load(text, _TextLoader)
    return parse_json(text)
