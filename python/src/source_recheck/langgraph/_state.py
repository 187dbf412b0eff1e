"""Traces the values of a state to the steps that wrote them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.channels import BaseChannel

from ._channels import Kind
from ._lineage import Lineage, Origin, unique, unknown
from ._values import digest, is_empty, message_digest

Values = dict[str, object]


@dataclass(frozen=True)
class Schema:
    #: The keys that are traced.
    kinds: Mapping[str, Kind]
    channels: Mapping[str, BaseChannel[object, object, object]]
    #: The keys that may hold what no step wrote.
    inputs: frozenset[str]
    #: The keys whose writes no checkpointer saves.
    unsaved: frozenset[str]
    #: A node of the graph rereads, and this is the lowest limit among those.
    rereads: bool
    max_reread_bytes: float | None


def as_messages(value: object) -> list[BaseMessage]:
    """As `add_messages` reads a write."""
    listed = [] if value is None else value if isinstance(value, list) else [value]
    return convert_to_messages(cast("list[BaseMessage]", listed))


def is_typed(message: BaseMessage) -> bool:
    """Whether a message that no step wrote can be a person's own words. LangChain marks a summary with `lc_source`."""
    return message.type in ("human", "system") and "lc_source" not in message.additional_kwargs


def is_blank(value: object) -> bool:
    """Such a value holds no text, so it needs no step. A reducer starts from one."""
    return is_empty(value) or (isinstance(value, (int, float)) and not value)


@dataclass(frozen=True)
class State:
    schema: Schema
    values: Values
    lineage: Lineage
    #: The graph runs inside a gated node, whose step answers for the input.
    is_nested: bool = False

    def unless_input(self, key: str) -> list[str]:
        return [] if self.is_nested or key in self.schema.inputs else [unknown(key)]

    def origin_of(self, key: str, message: BaseMessage) -> Origin | None:
        return self.lineage["messages"].get(key, {}).get(message.id or "")

    def behind_message(self, key: str, message: BaseMessage) -> list[str]:
        origin = self.origin_of(key, message)
        if origin and origin["digest"] == message_digest(message):
            return origin["steps"]
        # An edit from outside may have kept some of the words.
        return [*(origin["steps"] if origin else []), *([] if is_typed(message) else self.unless_input(key))]

    def behind_value(self, key: str, value: object) -> list[str]:
        kind = self.schema.kinds.get(key)
        if kind is None:
            return []
        if kind is Kind.MESSAGES:
            return [step for message in as_messages(value) for step in self.behind_message(key, message)]
        origin = self.lineage["values"].get(key)
        if origin and origin["digest"] in (None, digest(value)):
            return origin["steps"]
        if is_blank(value):
            return []
        return [*(origin["steps"] if origin and not origin["handed_back"] else []), *self.unless_input(key)]

    def behind_part(self, key: str, message: BaseMessage) -> list[str]:
        """For a message in a list that may have no lineage of its parts."""
        is_chat = self.schema.kinds.get(key) is Kind.MESSAGES
        return self.behind_message(key, message) if is_chat else self.behind_value(key, self.values[key])

    def behind(self, values: Mapping[str, object]) -> list[str]:
        return unique(step for key, value in values.items() for step in self.behind_value(key, value))
