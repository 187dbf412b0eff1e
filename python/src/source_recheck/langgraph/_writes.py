"""Works out what the writes of a node, or of an input, add to the lineage channel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import uuid4

from langchain_core.messages import BaseMessage, HumanMessage, RemoveMessage, message_chunk_to_message
from langgraph._internal._typing import MISSING
from langgraph.channels.binop import _get_overwrite
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite

from ._channels import Kind
from ._lineage import Origin, Record, ValueWrite
from ._state import Schema, State, Values, as_messages, is_blank
from ._values import copy_of, digest, is_empty, message_digest, opaque_parts

Write = tuple[str, object]


@dataclass(frozen=True)
class Writer:
    step: str
    #: The values that its node was given.
    saw: Values
    rereads: bool
    #: What `interrupt` returned to it.
    answers: Sequence[object]


def _content(value: object) -> object:
    is_overwrite, content = _get_overwrite(value)
    return content if is_overwrite else value


def _overwrites(values: Sequence[object]) -> bool:
    return any(_get_overwrite(value)[0] for value in values)


def _by_key(writes: Sequence[Write], schema: Schema) -> dict[str, list[object]]:
    grouped: dict[str, list[object]] = {}
    for key, value in writes:
        if key in schema.kinds:
            grouped.setdefault(key, []).append(value)
    return grouped


def _identified(value: object) -> object:
    messages = [message_chunk_to_message(message) for message in as_messages(_content(value))]
    for message in messages:
        # In place, as `add_messages` does, so that a stream knows the message again.
        message.id = message.id or str(uuid4())
    return Overwrite(messages) if _overwrites([value]) else messages


def with_message_ids(writes: Sequence[Write], schema: Schema) -> list[Write]:
    """Messages are traced by their ids, which the reducer would only give them later."""
    is_chat = {key for key, kind in schema.kinds.items() if kind is Kind.MESSAGES}
    return [(key, _identified(value) if key in is_chat and value is not None else value) for key, value in writes]


def _message_origins(state: State, key: str, values: Sequence[object], writer: Writer) -> dict[str, Origin | None]:
    written = [message for value in values for message in as_messages(_content(value))]
    removed = {message.id for message in written if isinstance(message, RemoveMessage)}
    added = {message.id: message for message in written if not isinstance(message, RemoveMessage)}
    seen = as_messages(writer.saw.get(key))
    held = {message.id: message for message in [*as_messages(state.values.get(key)), *seen]}
    clears = REMOVE_ALL_MESSAGES in removed or _overwrites(values)
    gone = {message_digest(old): old for old in seen if old.id not in added and (clears or old.id in removed)}

    def origin_of(message: BaseMessage) -> Origin | None:
        words = message_digest(message)
        old = held.get(message.id)
        if old and message_digest(old) == words:
            return state.origin_of(key, old)
        if any(words == message_digest(HumanMessage(answer)) for answer in writer.answers if isinstance(answer, str)):
            return None
        if words not in gone:
            # A step that reread hides the changes behind it, so it can't answer for the words that its edit has kept.
            kept = state.behind_message(key, old) if old and writer.rereads else []
            return {"digest": words, "steps": [*kept, writer.step]}
        # The node moved it to a new id. What a person typed stays theirs.
        steps = state.behind_message(key, gone[words])
        return {"digest": words, "steps": [*steps, writer.step]} if steps else None

    stays = {*held, *added}
    dropped = {id_: None for id_ in state.lineage["messages"].get(key, {}) if id_ not in stays}
    return dropped | {str(id_): origin_of(message) for id_, message in added.items()}


def _value_write(state: State, key: str, values: Sequence[object], writer: Writer) -> ValueWrite:
    kind = state.schema.kinds[key]
    old = state.lineage["values"].get(key)
    current = state.values.get(key)
    if kind is not Kind.REPLACES:
        adds = kind is Kind.UNKNOWN or (kind is Kind.REDUCES and not _overwrites(values))
        # Without an entry, the value is from before the gate was added, or a reducer's default.
        steps = state.behind_value(key, current) if adds and old is None else []
        return {"digest": None, "steps": [*steps, writer.step], "handed_back": False, "adds": adds}
    value = values[-1]
    is_same = key in writer.saw and digest(value) == digest(current)
    # A step that reread hides the changes behind it, so it can't answer for a text that it only handed back.
    hides = is_same and writer.rereads and not isinstance(value, (int, float)) and not is_empty(value)
    return {
        "digest": None if opaque_parts(value) else digest(value),
        "steps": [*(state.behind_value(key, current) if hides else []), writer.step],
        "handed_back": is_same and (old is None or old["handed_back"]),
        "adds": False,
    }


def shared_keys(saw: Values, schema: Schema) -> list[str]:
    """The keys that hold objects which can't be copied. Whoever sees one may have changed it."""
    traced = (key for key in saw if schema.kinds.get(key) not in (None, Kind.MESSAGES))
    return [key for key in traced if opaque_parts(saw[key])]


def node_record(state: State, writes: Sequence[Write], writer: Writer) -> Record:
    values: dict[str, ValueWrite] = {
        key: {"digest": None, "steps": [writer.step], "handed_back": True, "adds": True}
        for key in shared_keys(writer.saw, state.schema)
    }
    messages: dict[str, dict[str, Origin | None]] = {}
    for key, written in _by_key(writes, state.schema).items():
        if state.schema.kinds[key] is Kind.MESSAGES:
            messages[key] = _message_origins(state, key, written, writer)
        else:
            values[key] = _value_write(state, key, written, writer)
    return {"step": writer.step, "values": values, "messages": messages}


def _after(state: State, key: str, values: list[object]) -> object:
    """The key's value once it has taken the writes. Where that can't be told, the writes themselves."""
    kind = state.schema.kinds[key]
    if kind is not Kind.REDUCES:
        return values[-1] if kind is Kind.REPLACES else [value for value in values if not is_empty(value)]
    # On copies, since a reducer may work in place.
    channel = state.schema.channels[key].from_checkpoint(copy_of(state.values.get(key, MISSING)))
    channel.update(copy_of(values))
    return channel.get()


def outside_record(state: State, writes: Sequence[Write]) -> Record:
    """For an input or `update_state`."""
    values: dict[str, ValueWrite] = {}
    for key, written in _by_key(writes, state.schema).items():
        kind, old = state.schema.kinds[key], state.lineage["values"].get(key)
        if kind is Kind.MESSAGES:
            continue
        value, current = _after(state, key, written), state.values.get(key)
        if is_empty(value) and kind is not Kind.UNKNOWN:
            steps = []
        elif key in state.schema.inputs or state.is_nested:
            # It may be an edit of what a node wrote.
            steps = old["steps"] if old and not old["handed_back"] else []
        else:
            is_new = not is_blank(value) and (bool(opaque_parts(value)) or digest(value) != digest(current))
            steps = [*state.behind_value(key, current), *(state.unless_input(key) if is_new else [])]
        checked = digest(value) if kind is Kind.REPLACES and not opaque_parts(value) else None
        values[key] = {"digest": checked, "steps": steps, "handed_back": not steps, "adds": False}
    return {"values": values}


def refuse_lost_changes(saw: Values, given: Mapping[str, object], writes: Sequence[Write], schema: Schema) -> None:
    """A node gets copies, so a change in place that it does not also return would be lost."""
    written = _by_key(writes, schema)
    for key in saw.keys() & schema.kinds.keys():
        if digest(given[key]) == digest(saw[key]):
            continue
        values = [_content(value) for value in written.get(key, [])]
        if schema.kinds[key] is Kind.MESSAGES:
            known = {message_digest(message) for value in [saw[key], *values] for message in as_messages(value)}
            is_returned = bool(values) and all(message_digest(each) in known for each in as_messages(given[key]))
        else:
            replaces = schema.kinds[key] is Kind.REPLACES or _overwrites(written.get(key, []))
            is_returned = any(replaces or digest(value) == digest(given[key]) for value in values)
        if not is_returned:
            raise TypeError(
                f'A node changed the key "{key}" of the state in place, which can\'t be traced. '
                "Return the change instead."
            )
