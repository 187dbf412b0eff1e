"""Keeps a graph's lineage in its checkpoints. It is in no input, output or stream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from langgraph.channels.base import BaseChannel

from ._lineage import LINEAGE, Lineage, Record, empty_lineage, merge
from ._state import Schema


class LineageChannel(BaseChannel[Lineage, Record, Lineage]):
    """Unlike a reducer, a channel gets the writes of a superstep together."""

    def __init__(self, schema: Schema, value: Lineage | None = None) -> None:
        super().__init__(dict, LINEAGE)
        self.schema = schema
        self.value = value or empty_lineage()

    @property
    def ValueType(self) -> type:
        return dict

    @property
    def UpdateType(self) -> type:
        return dict

    def from_checkpoint(self, checkpoint: object) -> LineageChannel:
        return LineageChannel(self.schema, cast(Lineage, checkpoint) if isinstance(checkpoint, dict) else None)

    def get(self) -> Lineage:
        return self.value

    def update(self, values: Sequence[Record]) -> bool:
        if values:
            self.value = merge(self.value, values)
        return bool(values)
