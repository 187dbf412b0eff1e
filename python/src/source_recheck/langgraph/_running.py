"""The try of a node in whose code the caller runs: what a model call or a tool call in it needs."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar, cast

from .._effects import Flow
from .._errors import Denied
from .._run import RunCore
from .._step import StepCore
from .._types import Consumer, Use
from ._denials import bubbling, denial_in
from ._engine import Task
from ._flows import beside
from ._lineage import LINEAGE, Lineage
from ._options import GateOptions, NodeOptions
from ._state import Schema, State

T = TypeVar("T")

#: The key in a node's config that holds its try. LangGraph keeps keys with this prefix out of its debug stream.
TRY = "__pregel_source_recheck_try"


# No `repr`, since configs get logged.
@dataclass(repr=False, eq=False)
class Running:
    gate: GateOptions
    options: NodeOptions
    task: Task
    state: State
    run: RunCore
    step: StepCore
    siblings: Callable[[], Flow[Sequence[Use]]]
    #: How often each call has been tried.
    tries: dict[object, int] = field(default_factory=dict)
    #: The calls whose last try was denied. The node is denied too, whatever a middleware makes of the error.
    denials: dict[object, Denied] = field(default_factory=dict)
    #: The audiences of the tools that it has called.
    tool_audience: list[str] = field(default_factory=list)

    def is_repeated(self, call: object) -> bool:
        self.tries[call] = self.tries.get(call, 0) + 1
        return self.tries[call] > 1

    def with_siblings(self, gate: Callable[[Sequence[Use]], Flow[T]]) -> Awaitable[T]:
        # This step is among them, so that the gate waits for the edits of its other calls.
        own = self.step.lineage.step
        return beside(self.siblings, lambda siblings: gate([use for use in siblings if use.get("step_id") != own]))

    async def gate_again(self, consumer: Consumer) -> None:
        await self.with_siblings(lambda siblings: self.step.gates.gate(siblings, consumer, None))

    async def guarded(self, call: object, work: Callable[[], Awaitable[T]]) -> T:
        earlier = self.denials.get(call)
        if earlier and not earlier.retryable:
            raise earlier
        self.denials.pop(call, None)
        try:
            return await work()
        except Exception as error:
            denial = denial_in(error)
            if denial is None:
                raise
        self.denials[call] = denial if denial.retryable else bubbling(denial)
        raise self.denials[call]


running: ContextVar[Running | None] = ContextVar("source_recheck.langgraph.running", default=None)


def caller_of(task: Task) -> Running | None:
    """The try of the node that runs this task's graph. The config tells, since a thread may lack the context.

    A graph with a `thread_id` of its own has none: its input outlives that node's step.
    """
    caller = task.config["configurable"].get(TRY)
    return caller if isinstance(caller, Running) and task.is_in_subgraph else None


def state_of(task: Task, schema: Schema) -> State:
    values = task.read([*schema.kinds, LINEAGE])
    lineage = cast(Lineage, values.pop(LINEAGE))
    return State(schema, values, lineage, is_nested=caller_of(task) is not None)


def current_try() -> Running:
    if current := running.get():
        return current
    raise RuntimeError(
        "This is outside a gated node. Build the graph with gate.compile, or the agent with gate.create_agent."
    )
