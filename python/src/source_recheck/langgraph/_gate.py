"""The gate of a graph, as its user sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypedDict, TypeVar, cast

from langchain_core.messages import BaseMessage, RemoveMessage, ToolCall
from langchain_core.runnables import RunnableConfig

from .._async import AsyncClient
from .._blocking import Client
from .._effects import run_async, run_blocking
from .._types import Consumer, Decision, OnChange
from ..adapter import assert_reread_options
from ._compile import gate_graph
from ._denials import denial_in
from ._effect_log import recorded_effects
from ._engine import Compiled
from ._lineage import without_ancestors
from ._marks import marked
from ._options import Audience, GateOptions, NodeOptions, fixed, members, names
from ._repair import Rewind, rewind
from ._rounds import Judge, effects_note, rounds_of, uses_of
from ._thread import Thread
from ._tries import steps_named, unfinished_uses

if TYPE_CHECKING:
    from langgraph.graph.state import CompiledStateGraph, StateGraph
    from langgraph.store.base import BaseStore
    from langgraph.types import All, Checkpointer
    from langgraph.typing import ContextT, InputT, OutputT, StateT
    from typing_extensions import Unpack

Action = TypeVar("Action")
Input = TypeVar("Input")


class CompileOptions(TypedDict, total=False):
    store: BaseStore | None
    interrupt_before: All | list[str] | None
    interrupt_after: All | list[str] | None
    debug: bool
    name: str | None


class BaseGate:
    """What the gates of a graph and of an agent share."""

    def __init__(
        self,
        client: Client | AsyncClient,
        *,
        actor: str | Callable[[RunnableConfig], str],
        inputs: Iterable[str] = (),
        audience: Audience[RunnableConfig] = (),
        tool_audience: Audience[ToolCall] = (),
        effects: Iterable[str] = (),
        report_not_found: bool = False,
    ) -> None:
        if not isinstance(client, (Client, AsyncClient)):
            raise TypeError("`client` must come from connect, connect_async or local.")
        if not isinstance(actor, str) and not callable(actor):
            raise TypeError("`actor` must be a string, or a function of the config.")
        self._options = GateOptions(
            client._core,
            actor,
            frozenset(names(inputs, "inputs")),
            fixed(audience),
            fixed(tool_audience),
            frozenset(names(effects, "effects")),
            report_not_found,
        )

    def repair(self, graph: object, config: RunnableConfig, error: BaseException) -> Rewind:
        """Discards the stale steps, and takes the thread back to before them. Raises `error` if that can't help."""
        return run_blocking(self._repair(graph, config, error))

    async def arepair(self, graph: object, config: RunnableConfig, error: BaseException) -> Rewind:
        return await run_async(self._repair(graph, config, error))

    def stale_messages(self, graph: object, config: RunnableConfig, *, only_enforced: bool = True) -> list[BaseMessage]:
        """What takes the messages that no longer pass out of a thread. Send it ahead of the next input."""
        return run_blocking(self._stale_messages(graph, config, only_enforced))

    async def astale_messages(
        self, graph: object, config: RunnableConfig, *, only_enforced: bool = True
    ) -> list[BaseMessage]:
        return await run_async(self._stale_messages(graph, config, only_enforced))

    def check(
        self, graph: object, config: RunnableConfig, keys: Iterable[str] | None = None, *, audience: Iterable[str] = ()
    ) -> Decision:
        """Passes the gate for the thread's state and its interrupts, or for these keys, before you show it."""
        return run_blocking(self._check(graph, config, keys, audience))

    async def acheck(
        self, graph: object, config: RunnableConfig, keys: Iterable[str] | None = None, *, audience: Iterable[str] = ()
    ) -> Decision:
        return await run_async(self._check(graph, config, keys, audience))

    async def _repair(self, graph: object, config: RunnableConfig, error: BaseException) -> Rewind:
        denial = denial_in(error)
        if denial is None:
            raise error
        return await rewind(Thread(graph, config), await self._options.run(config), denial)

    async def _stale_messages(self, graph: object, config: RunnableConfig, only_enforced: bool) -> list[BaseMessage]:
        state = await Thread(graph, config).state()
        rounds = rounds_of(state)
        if not rounds:
            return []
        run, schema = await self._options.run(config), state.schema
        judge = Judge(
            run, await members(self._options.audience, lambda: config), only_enforced, schema.max_reread_bytes
        )
        # New input ends a round that still waits, and models refuse a tool call that has no result.
        waiting = {each for each in rounds if each.calls(answered=False)}
        stale = waiting | await judge.stale([each for each in rounds if each not in waiting], rereads=schema.rereads)
        if not stale:
            return []
        note = effects_note(await recorded_effects(run), (each for each in rounds if each not in stale))
        cut = [message.id for each in rounds if each in stale for message in each.messages]
        return [*(RemoveMessage(id_) for id_ in cut if id_), *([note] if note else [])]

    async def _check(
        self, graph: object, config: RunnableConfig, keys: Iterable[str] | None, audience: Iterable[str]
    ) -> Decision:
        state, tasks = await Thread(graph, config).shown()
        wanted = state.schema.kinds.keys() if keys is None else set(names(keys, "keys"))
        if unknown := wanted - state.schema.kinds.keys():
            raise TypeError(f"The state has no keys {sorted(unknown)}.")
        steps = state.behind({key: value for key, value in state.values.items() if key in wanted})
        everyone = [*await members(self._options.audience, lambda: config), *names(audience, "audience")]
        run = await self._options.run(config)
        uses = uses_of(without_ancestors(steps, state.lineage, rereads=False))
        if keys is None and tasks:
            # A task's question, error or inner graph may hold what it has read, and is under no key.
            uses += unfinished_uses(await steps_named(run, lambda name: name.task in tasks))
        return await run.gates.gate(uses, "recall", everyone)


class Gate(BaseGate):
    """Compiles graphs whose nodes run only if all that they see of the state passes the gate."""

    def node(
        self,
        action: Action,
        *,
        reads: Iterable[str] | None = None,
        consumer: Consumer | None = None,
        audience: Audience[Input] = (),
        effect: bool = False,
        on_change: OnChange = "deny",
        max_reread_bytes: float | None = None,
    ) -> Action:
        """Gives a node options. `compile` gates the other nodes too."""
        assert_reread_options(on_change, max_reread_bytes)
        if on_change == "reread" and (effect or consumer not in (None, "prompt")):
            raise TypeError('on_change="reread" is for a node that only calls a model: it takes no effect or consumer.')
        options = NodeOptions(
            reads=None if reads is None else frozenset(names(reads, "reads")),
            consumer=consumer,
            audience=cast("Audience[object]", fixed(audience)),
            effect=effect,
            rereads=on_change == "reread",
            max_reread_bytes=max_reread_bytes,
        )
        return cast(Action, marked(action, options))

    def compile(
        self,
        builder: StateGraph[StateT, ContextT, InputT, OutputT],
        checkpointer: Checkpointer = None,
        **options: Unpack[CompileOptions],
    ) -> CompiledStateGraph[StateT, ContextT, InputT, OutputT]:
        """As `builder.compile`, with every node gated."""
        graph = builder.compile(checkpointer, **options)
        gate_graph(cast(Compiled, graph), self._options)
        return graph
