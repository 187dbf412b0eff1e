"""What a task's config says about it. LangGraph does not document these keys, hence the check of its version."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict, cast

from langchain_core.runnables import RunnableConfig
from langgraph._internal import _constants as keys
from langgraph._internal._config import recast_checkpoint_ns
from langgraph._internal._scratchpad import PregelScratchpad
from langgraph.errors import NodeError
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from ._lineage import SENDS, SendOrigin
from ._state import Values
from ._writes import Write


class _SomeState(TypedDict):
    pass


Compiled = CompiledStateGraph[_SomeState, None, _SomeState, _SomeState]

_STEP_NAME = re.compile(r"(?P<node>.*)#(?P<task>[\w-]+)@(?P<superstep>[\w-]+)", re.DOTALL)


@dataclass(frozen=True)
class StepName:
    node: str
    task: str
    #: The id of the checkpoint that the task started from.
    superstep: str

    def __str__(self) -> str:
        return f"{self.node}#{self.task}@{self.superstep}"

    @staticmethod
    def parse(name: str) -> StepName | None:
        match = _STEP_NAME.fullmatch(name)
        return StepName(**match.groupdict()) if match else None


class Task:
    def __init__(self, node: str, config: RunnableConfig) -> None:
        self.node = node
        self.config = config
        self._conf = config["configurable"]

    @property
    def id(self) -> str:
        return str(self._conf.get(keys.CONFIG_KEY_TASK_ID))

    @property
    def _namespace(self) -> str:
        return str(self._conf.get(keys.CONFIG_KEY_CHECKPOINT_NS))

    @property
    def is_running(self) -> bool:
        """False where `update_state` only borrows the node's writers."""
        return self._namespace.endswith(f"{self.node}{keys.NS_END}{self.id}")

    @property
    def is_in_subgraph(self) -> bool:
        return keys.NS_SEP in self._namespace

    @property
    def name(self) -> StepName:
        graph = self._namespace.rpartition(keys.NS_SEP)[0]
        return StepName(self.node, self.id, self._conf[keys.CONFIG_KEY_CHECKPOINT_MAP][graph])

    @property
    def root_superstep(self) -> str:
        return str(self._conf[keys.CONFIG_KEY_CHECKPOINT_MAP][""])

    @property
    def is_sent(self) -> bool:
        """Its input is the argument of a `Send`, and not the state."""
        return bool(self.config["metadata"]["langgraph_path"][0] == keys.PUSH)

    @property
    def may_be_later_try(self) -> bool:
        return bool(self._conf.get(keys.CONFIG_KEY_RESUMING))

    @property
    def handled(self) -> NodeError | None:
        """The failure for which an error handler runs."""
        return cast("NodeError | None", self._conf.get(keys.CONFIG_KEY_NODE_ERROR))

    @property
    def _scratchpad(self) -> PregelScratchpad:
        return cast(PregelScratchpad, self._conf[keys.CONFIG_KEY_SCRATCHPAD])

    @property
    def is_answered(self) -> bool:
        return bool(self._scratchpad.resume) or self._scratchpad.get_null_resume(False) is not None

    @property
    def answers(self) -> Sequence[object]:
        return self._scratchpad.resume

    def without_answers(self) -> PregelScratchpad:
        """With this one, `interrupt` pauses rather than returns."""
        return replace(self._scratchpad, resume=[], get_null_resume=lambda _consume: None)

    def is_target_of(self, command: Command[str]) -> bool:
        """Whether LangGraph takes this command from a subgraph as the node's own result."""
        return command.graph in (self._namespace, recast_checkpoint_ns(self._namespace), self.node)

    def read(self, channels: Sequence[str], *, fresh: bool = False) -> Values:
        """With `fresh`, as they will be once they have taken this task's writes."""
        return cast(Values, self._conf[keys.CONFIG_KEY_READ](list(channels), fresh))

    def own_input(self) -> Values:
        """What the node would get if no `Send` had started it. An error handler has none."""
        read = self._conf.get(keys.CONFIG_KEY_READ_STATE)
        return cast(Values, read()) if read else {}

    def sends(self) -> list[SendOrigin]:
        return cast("list[SendOrigin]", self.read([SENDS]).get(SENDS, []))

    @property
    def write(self) -> Callable[[Sequence[Write]], None]:
        return cast("Callable[[Sequence[Write]], None]", self._conf[keys.CONFIG_KEY_SEND])
