"""Gates every node of a compiled graph. Neither its builder nor LangGraph itself is changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import cast
from uuid import uuid4

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph._internal import _constants as keys
from langgraph._internal._config import patch_configurable
from langgraph._internal._runnable import RunnableCallable
from langgraph.channels import Topic, UntrackedValue
from langgraph.constants import START
from langgraph.prebuilt.tool_node import ToolNode
from langgraph.pregel import Pregel
from langgraph.pregel._read import PregelNode
from langgraph.pregel._utils import find_subgraph_pregel
from langgraph.pregel._write import ChannelWrite, ChannelWriteTupleEntry
from langgraph.types import Send

from .._effects import run_async, run_blocking
from ._channels import kind_of
from ._engine import Compiled, Task
from ._inner import CACHE_WAY_OUT, PERSISTENT_SUBGRAPH
from ._lineage import LINEAGE, SENDS, Lineage, SendOrigin, unique
from ._lineage_channel import LineageChannel
from ._marks import unmarked
from ._node import Node, run_node
from ._options import GateOptions, NodeOptions, thread_of
from ._running import state_of
from ._state import Schema, Values
from ._store import EdgeStore
from ._tools import gated_tools
from ._values import digest
from ._writes import Write, outside_record


def _gated(node: Node) -> Runnable[object, object]:
    def run(given: object, config: RunnableConfig) -> object:
        return run_blocking(run_node(node, given, config))

    async def run_asynchronously(given: object, config: RunnableConfig) -> object:
        return await run_async(run_node(node, given, config))

    return RunnableCallable(run, run_asynchronously, trace=False, recurse=False)


def _outside_writer(name: str, updates: Callable[[object], Sequence[Write] | None], schema: Schema) -> RunnableCallable:
    """Makes the writes of an input or of `update_state`. A gated node has made its own."""

    def write(value: object, config: RunnableConfig) -> object:
        task = Task(name, config)
        if name != START and task.is_running:
            return value
        writes = updates(value) or ()
        record = outside_record(state_of(task, schema), writes)
        if name == START and thread_of(config) is None:
            record["run"] = str(uuid4())
        task.write([*writes, (LINEAGE, record)])
        return value

    return RunnableCallable(write, trace=False, recurse=False)


def _trace_sends(name: str, edge: RunnableCallable, schema: Schema) -> None:
    """An argument that a conditional edge builds depends on all that it saw: the state, and its node's result."""
    route, reader = copy(edge), edge.kwargs["reader"]

    def recording(config: RunnableConfig) -> tuple[RunnableConfig, Callable[[RunnableConfig], object]]:
        task = Task(name, config)
        seen: Values = {}

        def read(config: RunnableConfig) -> object:
            # Kept, since each such read runs the reducers again, and one may work in place.
            seen.update(reader(config, mapper=None))
            return mapper(dict(seen)) if (mapper := reader.keywords["mapper"]) else dict(seen)

        def write(writes: Sequence[Write]) -> None:
            if sends := [value for _, value in writes if isinstance(value, Send)]:
                lineage = cast(Lineage, task.read([LINEAGE], fresh=True)[LINEAGE])
                state = replace(state_of(task, schema), values=seen, lineage=lineage)
                steps = unique([*state.behind(seen), *lineage["last"]])
                task.write([(SENDS, SendOrigin(digest=digest(send.arg), steps=steps)) for send in sends])
            task.write(writes)

        gated: Values = {keys.CONFIG_KEY_SEND: write}
        runtime = config["configurable"].get(keys.CONFIG_KEY_RUNTIME)
        if runtime is not None and runtime.store is not None:
            gated[keys.CONFIG_KEY_RUNTIME] = runtime.override(store=EdgeStore())
        return patch_configurable(config, gated), read

    def follow(value: object, config: RunnableConfig, **_options: object) -> object:
        config, read = recording(config)
        return route.invoke(value, config, reader=read)

    async def follow_asynchronously(value: object, config: RunnableConfig, **_options: object) -> object:
        config, read = recording(config)
        return await route.ainvoke(value, config, reader=read)

    vars(edge).update(func=follow, afunc=follow_asynchronously)


def _refuse_ungatable(name: str, node: PregelNode, action: Runnable[object, object], options: NodeOptions) -> None:
    if node.cache_policy:
        raise TypeError(f'The node "{name}" has a cache_policy. {CACHE_WAY_OUT}')
    if any(isinstance(graph, Pregel) and graph.checkpointer is True for graph in node.subgraphs):
        raise TypeError(f'The node "{name}" can\'t be gated. {PERSISTENT_SUBGRAPH}')
    if options.rereads and isinstance(action, (ToolNode, Pregel)):
        raise TypeError(f'The node "{name}" can\'t reread: on_change="reread" is for a node that only calls a model.')


def _schema_of(graph: Compiled, gate: GateOptions, untraced: frozenset[str], nodes: Sequence[NodeOptions]) -> Schema:
    channels = {key: channel for key, channel in graph.builder.channels.items() if key not in untraced}
    if keys.ROOT in channels:
        raise TypeError("A state without keys can't be traced. Use a TypedDict, a dataclass or a Pydantic model.")
    return Schema(
        kinds={key: kind_of(channel) for key, channel in channels.items()},
        channels=channels,
        inputs=gate.inputs,
        unsaved=frozenset(key for key, each in graph.builder.channels.items() if isinstance(each, UntrackedValue)),
        rereads=any(node.rereads for node in nodes),
        max_reread_bytes=min(
            (node.max_reread_bytes for node in nodes if node.max_reread_bytes is not None), default=None
        ),
    )


def gate_graph(
    graph: Compiled,
    gate: GateOptions,
    options_of: Callable[[str], NodeOptions] = lambda _name: NodeOptions(),
    untraced: frozenset[str] = frozenset(),
) -> None:
    actions = {name: unmarked(node.bound, name) or (node.bound, options_of(name)) for name, node in graph.nodes.items()}
    schema = _schema_of(graph, gate, untraced, [options for _, options in actions.values()])
    graph.channels.update({LINEAGE: LineageChannel(schema), SENDS: Topic(dict)})
    mappers = {name: node.mapper for name, node in graph.nodes.items()}
    for name, node in list(graph.nodes.items()):
        first, *edges = node.writers
        updates, routes = cast("list[ChannelWriteTupleEntry]", cast(ChannelWrite, first).writes)
        for edge in edges:
            if isinstance(edge, RunnableCallable) and not isinstance(edge, ChannelWrite):
                _trace_sends(name, edge, schema)
        outside = ChannelWrite.register_writer(_outside_writer(name, updates.mapper, schema))
        graph.nodes[name] = node = node.copy({"writers": [outside, ChannelWrite((routes,)), *edges]})
        if name == START:
            continue
        action, options = actions[name]
        if not node.subgraphs and (subgraph := find_subgraph_pregel(action)):
            node.subgraphs = [subgraph]
        _refuse_ungatable(name, node, action, options)
        if unknown := (options.reads or frozenset()) - {*graph.builder.channels, *graph.builder.managed}:
            raise TypeError(f'The node "{name}" reads {sorted(unknown)}, which the state does not have.')
        action = gated_tools(action) if isinstance(action, ToolNode) else action
        has_handler = node.error_handler_node is not None
        # The node maps its own input, once that has passed the gate.
        node.mapper = None
        node.bound = _gated(Node(name, action, gate, options, schema, mappers, updates.mapper, has_handler))
