"""Turns a file into traces, whichever of the known containers and record shapes it has."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import IO, Any, NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.traces import Message, Role, Trace
from tracejury.formats.json_records import TOO_DEEP, is_json, parse_json, read_json
from tracejury.formats.openai_chat import read_messages, write_message
from tracejury.formats.records import (
    MAX_RECORD_CHARACTERS,
    NOT_UTF8,
    TOO_LARGE,
    BadRecordError,
    Record,
    Rejection,
    fold,
    has_bad_bytes,
    open_text,
)
from tracejury.formats.tables import is_workbook, read_table
from tracejury.formats.transcript import has_speakers, read_transcript

MAX_ID_LENGTH = 200
MAX_NESTING = 64

# In order of preference. Reference answers, such as `expected_output`, are metadata.
_PROMPT_FIELDS = (
    "prompt", "input", "question", "query", "user_message", "user_input", "user_prompt", "user_query",
    "customer_message", "instruction", "request", "message",
)  # fmt: skip
_REPLY_FIELDS = (
    "reply", "response", "output", "ai_response", "assistant_reply", "assistant_response",
    "assistant_message", "agent_reply", "agent_response", "bot_reply", "bot_response", "model_response",
    "model_output", "generated_text", "completion", "answer",
)  # fmt: skip
_CONVERSATION_FIELDS = ("messages", "conversation", "transcript")
# Beside a whole conversation, columns called these hold people's names.
_USER_FIELDS, _ASSISTANT_FIELDS = ("user", "customer", "human"), ("assistant", "agent", "bot", "ai")
_LIST_FIELDS = ("traces", "conversations", "data", "records", "items", "results", "rows")
_SPAN_TREE_FIELDS = frozenset({"observations", "spans", "run_type", "child_runs"})
_SHAPES = "Give it `messages`, or `input` and `output`, in OpenAI chat form."

_fold = lru_cache(maxsize=1024)(fold)


class Columns(NamedTuple):
    """Which columns or fields hold the two sides of an exchange. Empty means guess."""

    prompt: str = ""
    reply: str = ""

    def among(self, names: Iterable[str]) -> "Columns":
        by_folded = {_fold(name) or name: name for name in names}

        def find(chosen: str, usual: Sequence[str]) -> str:
            candidates = [_fold(chosen) or chosen] if chosen else usual
            return next((by_folded[key] for key in candidates if key in by_folded), "")

        by_role = by_folded.keys().isdisjoint(_CONVERSATION_FIELDS)
        return Columns(
            find(self.prompt, _PROMPT_FIELDS + _USER_FIELDS * by_role),
            find(self.reply, _REPLY_FIELDS + _ASSISTANT_FIELDS * by_role),
        )


class UnknownColumnsError(TraceJuryError):
    def __init__(self, columns: list[str]) -> None:
        self.columns = columns
        super().__init__(
            f"No prompt and reply columns were found among: {', '.join(columns)[:300]}. Call them prompt "
            "and reply, or choose them (on the command line, with --prompt-column and --reply-column)."
        )


@dataclass
class TraceFile:
    """`header` and `columns` are set for tables: every column, and the two that are read."""

    entries: Iterator[Trace | Rejection]
    header: Sequence[str] = ()
    columns: Columns | None = None


def read_traces(name: str, file: IO[bytes], columns: Columns) -> TraceFile:
    """Raises TraceJuryError if the file as a whole cannot be read."""
    if not is_workbook(file):
        head = open_text(file).read(65536)
        if not head.strip():
            raise TraceJuryError("The file is empty. Choose another.")
        if is_json(file):
            return TraceFile(_traces(_unwrapped(read_json(file)), columns))

    # A table whose cells hold transcripts must not be read as one long conversation.
    is_table = is_workbook(file) or any(columns) or name.lower().endswith((".csv", ".tsv"))

    def is_header(cells: Sequence[str]) -> bool:
        is_whole = not any(columns) and not set(map(_fold, cells)).isdisjoint(_CONVERSATION_FIELDS)
        return all(columns.among(cells)) or (is_whole and (is_table or len(cells) > 1))

    table = read_table(file, is_header)
    if table.found:
        used = columns.among(table.columns)
        entries = _traces(table.rows, used, from_table=True)
        return TraceFile(entries, table.columns, used if all(used) else None)
    if not is_table and (has_speakers(head) or len(table.columns) < 2):
        return TraceFile(_traces(_transcript(file), columns))
    raise UnknownColumnsError(table.columns)


def write_trace(trace: Trace) -> dict[str, Any]:
    return {
        "trace_id": trace.id,
        "id": trace.id,
        "revision": trace.revision,
        "messages": [write_message(message) for message in trace.messages],
        "metadata": trace.metadata,
    }


def _transcript(file: IO[bytes]) -> Iterator[Record | Rejection]:
    text = open_text(file).read(MAX_RECORD_CHARACTERS + 1)
    if len(text) > MAX_RECORD_CHARACTERS:
        yield Rejection("line 1", TOO_LARGE)
    elif has_bad_bytes(text):
        yield Rejection("line 1", NOT_UTF8)
    elif not has_speakers(text):
        reason = "Use JSON, a table with prompt and reply columns, or lines that start User: and Assistant:."
        yield Rejection("line 1", f"No traces were found. {reason}")
    else:
        yield Record("line 1", [write_message(message) for message in read_transcript(text)])


def _is_message(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and "role" in value
        and "messages" not in value
        and ("content" in value or "tool_calls" in value)
    )


def _unwrapped(entries: Iterator[Record | Rejection]) -> Iterator[Record | Rejection]:
    """Look inside {"data": [...]}, and read a top-level list of messages as one conversation."""
    first = next(entries, None)
    if isinstance(first, Record) and _is_message(first.value) and "item" in first.where:
        rest = list(entries)
        broken: list[Record | Rejection] = [entry for entry in rest if isinstance(entry, Rejection)]
        yield from broken or [Record("line 1", [first.value, *(entry[1] for entry in rest)])]
        return
    for entry in chain(filter(None, [first]), entries):
        items = None
        if isinstance(entry, Record) and isinstance(entry.value, dict) and "messages" not in entry.value:
            items = next((value for key, value in entry.value.items() if _fold(key) in _LIST_FIELDS), None)
        if items and isinstance(items, list) and _is_conversation(items[0]):
            yield from (Record(f"{entry.where}, item {n}", item) for n, item in enumerate(items, start=1))
        else:
            yield entry


def _is_conversation(value: Any) -> bool:
    return isinstance(value, dict) and ("messages" in map(_fold, value) or all(Columns().among(value)))


def _traces(
    entries: Iterable[Record | Rejection], columns: Columns, *, from_table: bool = False
) -> Iterator[Trace | Rejection]:
    occurrences: Counter[str] = Counter()
    seen: dict[str, tuple[str, int, int]] = {}
    for entry in entries:
        if isinstance(entry, Rejection):
            yield entry
            continue
        try:
            trace, is_export = _read_record(entry.value, columns, from_table)
        except (ValueError, RecursionError) as error:
            yield Rejection(entry.where, TOO_DEEP if isinstance(error, RecursionError) else str(error))
            continue
        if not trace.id:
            # Counting occurrences keeps true duplicates, and still makes a second import a no-op.
            occurrences[trace.revision] += 1
            yield trace.with_id(f"{trace.revision}-{occurrences[trace.revision]}")
            continue
        # A log may repeat a conversation as it grows. Any other reuse of an id would hide a trace.
        where, length, digest = seen.get(trace.id, ("", 0, hash(())))
        if hash(trace.messages[:length]) != digest and not is_export:
            reason = f"The id “{trace.id}” belongs to another conversation, at {where}. Give each its own."
            yield Rejection(entry.where, reason)
            continue
        seen[trace.id] = entry.where, len(trace.messages), hash(trace.messages)
        yield trace


def _read_record(value: Any, columns: Columns, from_table: bool) -> tuple[Trace, bool]:
    """The trace, with an empty id if it has none, and whether the record is one of our exports."""
    if isinstance(value, list):
        value = {"messages": value}
    if not isinstance(value, dict) or _is_message(value):
        raise BadRecordError(f"The record is not a conversation. {_SHAPES}")
    rest = dict(value)
    names = {_fold(name): name for name in value}
    if not _SPAN_TREE_FIELDS.isdisjoint(names) and not from_table:
        raise BadRecordError(f"The record is a tracing tool's tree of spans, which cannot be read. {_SHAPES}")

    def take(field: str) -> Any:
        found = rest.pop(names.get(field, ""), None) if field in names else None
        is_encoded = from_table and isinstance(found, str) and found.lstrip().startswith(("[", "{"))
        return (
            parse_json(str(found))
            if is_encoded and field in ("messages", "conversation", "metadata")
            else found
        )

    prompt, reply = columns if from_table else columns.among(value)
    whole = next((field for field in _CONVERSATION_FIELDS if field in names), None)
    if whole and (not (prompt and reply) or (whole == "messages" and not from_table)):
        messages = _conversation(whole, take(whole))
        # Beside a conversation that has its reply, such a field is a reference answer.
        if reply in rest and (_is_message(rest[reply]) or not messages or messages[-1].role != "assistant"):
            messages += _side(rest.pop(reply), "assistant")
    else:
        if prompt not in rest or reply not in rest:
            short = "The row is missing cells. Check its separators and quotes."
            raise BadRecordError(short if from_table else f"No conversation is in the record. {_SHAPES}")
        asked = _side(rest.pop(prompt), "user")
        if isinstance(rest.get(names.get("instruction", "")), str):  # Its `input` is what it works on.
            asked = _side(take("instruction"), "user") + asked
        messages = asked + _side(rest.pop(reply, None), "assistant")
    if not any(message.text.strip() or message.tool_calls for message in messages):
        raise BadRecordError("The conversation is empty. Add a message or remove the record.")
    for field in ("system", "system_prompt"):
        if isinstance(rest.get(names.get(field, "")), str):
            messages = _side(take(field), "system") + messages

    is_export = {"revision", "trace_id"} <= names.keys()
    trace_id = _read_id(take("id" if "id" in names else "trace_id"))
    if is_export:
        take("revision")
        take("trace_id")
    metadata = take("metadata")
    if not isinstance(metadata, dict):
        metadata = {} if metadata in (None, "") else {"metadata": metadata}
    for name, extra in rest.items():
        if not (from_table and extra == ""):
            key = (_fold(name) or name) if from_table else name
            metadata[key if metadata.get(key, extra) == extra else f"record.{key}"] = extra
    _check_nesting(metadata)
    trace = Trace(trace_id, messages, metadata)
    if len(trace.messages_json) + len(trace.metadata_json) > MAX_RECORD_CHARACTERS:
        raise BadRecordError(TOO_LARGE)
    return trace, is_export


def _conversation(field: str, value: Any) -> tuple[Message, ...]:
    if isinstance(value, str) and has_speakers(value):
        return read_transcript(value)
    if not isinstance(value, list):
        raise BadRecordError(
            f"`{field}` is not a list of messages, or lines that start User: and Assistant:."
        )
    return read_messages(value)


def _side(value: Any, role: Role) -> tuple[Message, ...]:
    """One side of an exchange: text, a message, or a list of messages."""
    if value is None or isinstance(value, str | int | float):
        text = "" if value is None else str(value).replace("\r\n", "\n")
        return (Message(role, text),) if text.strip() else ()
    if isinstance(value, dict):
        value = value["messages"] if isinstance(value.get("messages"), list) else [value]
    return read_messages(value)


def _read_id(value: Any) -> str:
    trace_id = "" if value is None else str(value).strip()
    if isinstance(value, dict | list) or len(trace_id) > MAX_ID_LENGTH or not trace_id.isprintable():
        raise BadRecordError(f"The id must be a number or up to {MAX_ID_LENGTH} printable characters.")
    return trace_id


def _check_nesting(metadata: dict[str, Any]) -> None:
    level: list[Any] = [metadata]
    for _ in range(MAX_NESTING):
        children = chain.from_iterable(node.values() if isinstance(node, dict) else node for node in level)
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return
    raise BadRecordError(f"The metadata is nested more than {MAX_NESTING} levels deep. Flatten it.")
