"""Records that belong to no tool: a conversation, an exchange or a message, with metadata beside it.

This reads request and response bodies of the model APIs too.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from tracejury.domain.traces import Message, Role
from tracejury.formats.dates import cell_time
from tracejury.formats.dialects import is_message, read_messages
from tracejury.formats.dialects.parts import role_of
from tracejury.formats.dialects.payloads import (
    find_messages,
    find_text,
    read_side,
    request_system,
    with_system,
)
from tracejury.formats.dialects.sharegpt import SPEAKER_FIELDS, TEXT_FIELDS, as_turn
from tracejury.formats.layouts import NONE, Layout, resolve
from tracejury.formats.paths import lifted
from tracejury.formats.pieces import Conversation, Line, Piece, new_trace, read_order, read_thread, thread_in
from tracejury.formats.records import BadRecordError, Note, field_key, fold
from tracejury.formats.transcript import has_speakers, read_transcript
from tracejury.formats.values import Fields, as_dict, as_list, as_text, decoded, dig, parse_json

TITLE = "Conversations"

NO_CONVERSATION = (
    "No conversation was found in the record. Give it `messages`, or `input` and `output`, or choose its "
    "fields (on the command line, with --messages-column, or --prompt-column and --reply-column)."
)
_SHORT_ROW = "The row is missing cells. Check its separators and quotes."
_MESSAGE_FIELDS = frozenset({"name", "tool_calls", "tool_call_id", "function_call", "reasoning", "parts"})
_REPLY_HOLDERS = ("choices", "candidates", "output")


def read(fields: Fields, chosen: Layout) -> Iterator[Piece]:
    """For a table, `chosen` is the layout of its header, which a row may fall short of."""
    layout = chosen if fields.from_table else resolve(chosen, tuple(fields.raw), False)
    if layout.shape == "message":
        yield from _line(fields, layout)
    elif not layout.shape and is_message(fields.raw):
        thread, order = read_thread(fields.raw.get(layout.conversation)), fields.raw.get(layout.order)
        yield Line(
            thread,
            [fields.raw],
            thread and fields.raw.get(layout.time),
            read_order(order) if thread else None,
        )
    else:
        yield _conversation(fields, layout, finds_thread=chosen.conversation != NONE)


def holds_conversation(value: Any, chosen: Layout) -> bool:
    """A whole one or an exchange, and not just one message."""
    if not isinstance(value, dict):
        return isinstance(value, list) and any(map(is_message, value[:2]))
    return resolve(chosen, tuple(lifted(value, chosen)), False).shape in ("conversation", "exchange")


def _conversation(fields: Fields, layout: Layout, *, finds_thread: bool) -> Conversation:
    rest, names = dict(fields.raw), fields.names
    if layout.messages:
        messages = _whole(rest, layout, fields.from_table)
    elif layout.shape:
        messages = _exchange(rest, layout, names.get("instruction", ""))
    else:
        messages = _one_body(rest, fields)
    for name in filter(None, (names.get("system"), names.get("system_prompt"))):
        if isinstance(rest.get(name), str):
            messages = _side(rest.pop(name), "system") + messages
        elif dig(rest.get(name), 0, "text"):
            messages = with_system(rest.pop(name), messages)
    if layout.messages == "contents":  # Gemini's request, perhaps with its reply.
        rest.pop(names.get("system_instruction", ""), None)
        messages = with_system(request_system(fields), messages)
        messages += find_messages(rest.pop("candidates", None), "assistant")

    is_export = fields.has("revision", "trace_id")
    trace_id = rest.pop(layout.id, None) if layout.id else None
    if is_export:
        rest.pop(names["revision"], None)
        rest.pop(names["trace_id"], None)
    metadata = _metadata(rest, names.get("metadata", ""), fields.from_table)
    trace = new_trace(trace_id, messages, metadata)
    is_local = fields.from_table or trace.id.isdigit()
    if is_export or not (metadata and finds_thread):
        return Conversation(trace, has_local_id=is_local and not is_export, is_export=is_export)
    thread = read_thread(fields.raw.get(layout.conversation)) or thread_in(metadata)
    around = resolve(Layout(messages=NONE), tuple(metadata), False)
    time = fields.raw.get(layout.time) or metadata.get(around.time) or messages[-1].time
    order = read_order(fields.raw.get(layout.order, metadata.get(around.order)))
    return Conversation(
        trace, thread, cell_time(time) if isinstance(time, str | int | float) else "", order, is_local
    )


def _whole(rest: dict[str, Any], layout: Layout, from_table: bool) -> tuple[Message, ...]:
    if layout.messages not in rest:
        raise BadRecordError(_SHORT_ROW)
    value = rest.pop(layout.messages)
    value = _cell(value) if from_table else decoded(value)
    if isinstance(value, str) and has_speakers(value):
        messages = read_transcript(value)
    elif isinstance(value, list):
        is_usual = not (layout.role or layout.text or layout.roles) and dig(value, 0, "role")
        messages = read_messages(
            value if is_usual else [one for item in value for one in _items(item, layout)]
        )
    elif not (messages := find_messages(value, "user")):
        raise BadRecordError(
            f"`{layout.messages}` is not a list of messages, or lines that start User: and Assistant:."
        )
    # Beside a conversation that has its reply, such a field is a reference answer.
    is_due = not messages or messages[-1].role != "assistant"
    if layout.reply in rest and (
        is_due or (dig(rest[layout.reply], "role") and is_message(rest[layout.reply]))
    ):
        messages += _side(rest.pop(layout.reply), "assistant")
    return messages


def _exchange(rest: dict[str, Any], layout: Layout, instruction: str) -> tuple[Message, ...]:
    if any(name and name not in rest for name in (layout.prompt, layout.reply)):
        raise BadRecordError(_SHORT_ROW)
    asked = _take_side(rest, layout.prompt, "user")
    if isinstance(rest.get(instruction), str):  # Its `input` is what it works on.
        asked = _side(rest.pop(instruction), "user") + asked
    answered = _take_side(rest, layout.reply, "assistant")
    # A graph's final state starts with its input.
    repeats = len(answered) > len(asked) and [one.text for one in answered[: len(asked)]] == [
        one.text for one in asked
    ]
    return answered if repeats else asked + answered


def _take_side(rest: dict[str, Any], name: str, role: Role) -> tuple[Message, ...]:
    """An object that holds more than the text, such as its context, stays in the metadata too."""
    value = rest.get(name)
    if not (isinstance(value, dict) and len(value) > 1 and find_text(value, role)) or find_messages(
        value, role
    ):
        rest.pop(name, None)
    return _side(value, role)


def _items(item: Any, layout: Layout) -> Sequence[Any]:
    """An item of a conversation is a message, perhaps with field names of its own, or else an exchange."""
    if layout.role or layout.text:
        return [_item(Fields(as_dict(item)), layout)]
    if role := _chosen_role(speaker_of(item), layout):
        return [item | {"role": role}]
    if isinstance(item, dict) and "role" not in item and not is_message(item):
        pair = resolve(Layout(), tuple(item), False)
        if pair.shape == "exchange":
            return _exchange(dict(item), pair, "")
    return [item]


def _one_body(rest: dict[str, Any], fields: Fields) -> tuple[Message, ...]:
    """A request with no reply, or a reply with no request."""
    if asked := find_messages(fields.raw, "user"):
        used: tuple[str, ...] = ("input", "prompt", "body", "request", "instructions", "system")
        answered = find_messages(fields.pick(*_REPLY_HOLDERS), "assistant")
    elif answered := find_messages(fields.raw, "assistant") or _side(
        dig(fields.get("choices"), 0, "text"), "assistant"
    ):
        used, asked = (
            ("response", "output_text", "instructions", "message"),
            with_system(request_system(fields), ()),
        )
    elif has_speakers(text := fields.text("chosen", "text")):
        used, asked = ("chosen" if fields.has("chosen") else "text",), read_transcript(text)
    else:
        raise BadRecordError(NO_CONVERSATION)
    if others := as_list(fields.get("choices", "candidates"))[1:]:
        rest["other_choices"] = others
    for name in (*used, *_REPLY_HOLDERS):
        rest.pop(fields.names.get(name, ""), None)
    return asked + answered


def _side(value: Any, role: Role) -> tuple[Message, ...]:
    """Text stays text, even if it is JSON, unless that JSON is messages."""
    if isinstance(value, dict | list):
        return read_side(value, role)
    text = "" if value is None else str(value).replace("\r\n", "\n")
    if role != "system" and text.startswith(("[", "{")) and (found := find_messages(text, role)):
        return found
    return (Message(role, text),) if text.strip() else ()


def _cell(value: Any) -> Any:
    """A cell that starts as JSON and is not is broken, and the user should hear where."""
    found = decoded(value)
    is_broken = isinstance(found, str) and found.lstrip().startswith(("[", "{")) and not has_speakers(found)
    return parse_json(found) if is_broken else found


def _metadata(rest: dict[str, Any], own_name: str, from_table: bool) -> dict[str, Any]:
    own = rest.pop(own_name, None)
    if from_table and isinstance(own, str) and own.lstrip().startswith(("[", "{")):
        own = _cell(own)
    metadata = dict(own) if isinstance(own, dict) else {} if own in (None, "") else {"metadata": own}
    for name, extra in rest.items():
        if not (from_table and extra == ""):
            key = field_key(name) if from_table else name
            metadata[key if metadata.get(key, extra) == extra else f"record.{key}"] = extra
    return metadata


def _line(fields: Fields, layout: Layout) -> Iterator[Piece]:
    raw = fields.raw
    thread = read_thread(raw.get(layout.conversation))
    if not fields.from_table and not (layout.conversation or layout.roles) and is_message(raw):
        yield Line("", [raw])
        return
    if layout.conversation and not thread:
        raise BadRecordError(f"Its “{layout.conversation}” is empty. Give every row its conversation's id.")
    if not layout.role:
        yield Note("Rows read as the user's, for want of a role column")
    used = (layout.text, layout.role, layout.time, layout.order, layout.id)
    rest = {
        name: value for name, value in raw.items() if name not in used and fold(name) not in _MESSAGE_FIELDS
    }
    metadata = _metadata(rest, fields.names.get("metadata", ""), fields.from_table)
    line = Line(thread, (), raw.get(layout.time), read_order(raw.get(layout.order)), metadata)
    try:
        if layout.text not in raw and fields.from_table:
            raise BadRecordError(_SHORT_ROW)
        yield line._replace(items=read_messages([_item(fields, layout)]))
    except BadRecordError as error:
        yield line._replace(problem=str(error))


def speaker_of(item: Any, field: str = "") -> str:
    names = [field_key(field)] if field else SPEAKER_FIELDS
    speaker = Fields(item).get(*names) if isinstance(item, dict) else None
    return as_text(dig(speaker, "role") or speaker).strip()


def _chosen_role(speaker: str, layout: Layout) -> str:
    return next((role for name, role in layout.roles if name.casefold() == speaker.casefold()), "")


def _item(fields: Fields, layout: Layout) -> dict[str, Any]:
    """A row, or an item with field names of its own, as a chat message."""
    speaker = speaker_of(fields.raw, layout.role) or ("" if layout.role else "user")
    role = _chosen_role(speaker, layout) or speaker
    text = fields.get(field_key(layout.text)) if layout.text else fields.get(*TEXT_FIELDS)
    item = {
        name: decoded(fields.get(name)) if "call" in name else fields.get(name) for name in _MESSAGE_FIELDS
    }
    item |= as_turn(role, text.replace("\r\n", "\n") if isinstance(text, str) else text)
    if not role_of(item["role"]):
        raise BadRecordError(
            f"It is not known who “{speaker[:40]}” is. Choose its role in the preview, or with "
            f'--role "{speaker[:40]}=user".'
            if speaker
            else "A message has no role. Fill it in."
        )
    return item
