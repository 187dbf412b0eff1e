"""How each key of a state takes a write."""

from __future__ import annotations

from enum import Enum, auto

from langgraph.channels import AnyValue, BinaryOperatorAggregate, EphemeralValue, LastValue, Topic, UntrackedValue
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.last_value import LastValueAfterFinish
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph.message import add_messages


class Kind(Enum):
    #: The value is the last one written.
    REPLACES = auto()
    #: The value is made of the writes of the last superstep.
    COLLECTS = auto()
    #: The value is made of all writes since the last `Overwrite`.
    REDUCES = auto()
    #: A list of messages, each of which is replaced or removed by its id.
    MESSAGES = auto()
    #: A channel of the user's own, which may keep anything that it was ever given.
    UNKNOWN = auto()


_REPLACING = (LastValue, LastValueAfterFinish, EphemeralValue, AnyValue, UntrackedValue)


def kind_of(channel: object) -> Kind:
    """By the exact type, since a subclass may do anything."""
    if type(channel) in _REPLACING:
        return Kind.REPLACES
    if type(channel) is TranscriptChannel:
        return Kind.MESSAGES
    if type(channel) is BinaryOperatorAggregate:
        return Kind.MESSAGES if channel.operator is add_messages else Kind.REDUCES
    if type(channel) is DeltaChannel:
        return Kind.REDUCES
    if type(channel) is Topic and not channel.accumulate:
        return Kind.COLLECTS
    return Kind.UNKNOWN
