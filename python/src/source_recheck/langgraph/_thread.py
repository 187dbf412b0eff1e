"""A thread of a gated graph, seen from outside its nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.pregel import Pregel

from ._engine import Compiled
from ._flows import Either
from ._lineage import LINEAGE, Lineage, empty_lineage
from ._lineage_channel import LineageChannel
from ._options import thread_of
from ._state import State


class Thread:
    def __init__(self, graph: object, config: RunnableConfig) -> None:
        channel = graph.channels.get(LINEAGE) if isinstance(graph, Pregel) else None
        if not isinstance(channel, LineageChannel):
            raise TypeError("Expected a graph from gate.compile, or an agent from gate.create_agent.")
        self._graph = cast(Compiled, graph)
        self._schema = channel.schema
        if not isinstance(self._graph.checkpointer, BaseCheckpointSaver) or thread_of(config) is None:
            raise TypeError("This needs a graph with a checkpointer, and a config with a thread_id.")
        self._saver: BaseCheckpointSaver[str] = self._graph.checkpointer
        self.config: RunnableConfig = {
            **config,
            "configurable": {**config["configurable"], "thread_id": thread_of(config)},
        }

    async def checkpoint(self, config: RunnableConfig) -> CheckpointTuple | None:
        saved: CheckpointTuple | None = await Either(
            lambda: self._saver.get_tuple(config), lambda: self._saver.aget_tuple(config)
        )
        return saved

    async def state(self) -> State:
        """Without the writes of a superstep that has not ended, which new input would drop."""
        saved = await self.checkpoint(self.config)
        state, _ = await self._snapshot(saved.config if saved else self.config)
        return state

    async def shown(self) -> tuple[State, set[str]]:
        """What `get_state` shows: the state with those writes, and the ids of that superstep's tasks."""
        return await self._snapshot(self.config)

    async def _snapshot(self, config: RunnableConfig) -> tuple[State, set[str]]:
        graph = self._graph.copy({"stream_channels": [*self._schema.kinds, LINEAGE]})
        snapshot = await Either(lambda: graph.get_state(config), lambda: graph.aget_state(config))
        values = dict(snapshot.values)
        lineage = cast(Lineage, values.pop(LINEAGE, None) or empty_lineage())
        return State(self._schema, values, lineage), {task.id for task in snapshot.tasks}

    async def copy(self, config: RunnableConfig) -> None:
        graph = self._graph
        await Either(
            lambda: graph.update_state(config, None, "__copy__"), lambda: graph.aupdate_state(config, None, "__copy__")
        )

    def with_configurable(self, more: Mapping[str, object]) -> RunnableConfig:
        """Names no checkpoint, and so the newest."""
        given = {key: value for key, value in self.config["configurable"].items() if not key.startswith("checkpoint_")}
        return {**self.config, "configurable": {**given, **more}}
