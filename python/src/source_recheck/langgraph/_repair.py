"""Takes a thread back to the checkpoint before its stale steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from langchain_core.runnables import RunnableConfig
from langgraph._internal._constants import NULL_TASK_ID, RESUME
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.pregel._task_status import read_task_statuses

from .._errors import Denied
from .._run import RunCore
from ._effect_log import recorded_effects
from ._engine import StepName
from ._lineage import LINEAGE, Lineage, Record, empty_lineage, steps_in, unique
from ._thread import Thread
from ._writes import Write

_KEPT = "__source_recheck_kept"
_WAY_OUT = "Use stale_messages and clear the stale keys with the next input, or start a new thread."


@dataclass(frozen=True)
class Rewind:
    #: The nodes whose work was discarded, parents first.
    redo: list[str]
    #: For `graph.invoke(None, config)`. With it, the nodes that were not affected do not run again.
    config: RunnableConfig


@dataclass(frozen=True)
class Kept:
    made_from: str
    step: str
    writes: Sequence[Write]


class _KeptWrites:
    """Has no `repr` of its content, since configs get logged."""

    def __init__(self, kept: list[Kept]) -> None:
        self.kept = kept


def take_kept(config: RunnableConfig, made_from: Callable[[], str]) -> Kept | None:
    """Each stands in once: a loop may come back to a node with the same state."""
    holder = config["configurable"].get(_KEPT)
    if not isinstance(holder, _KeptWrites) or not holder.kept:
        return None
    wanted = made_from()
    index = next((index for index, each in enumerate(holder.kept) if each.made_from == wanted), None)
    return None if index is None else holder.kept.pop(index)


def _kept_in(saved: CheckpointTuple) -> list[Kept]:
    kept = []
    for status in read_task_statuses(saved.pending_writes or []).values():
        record = next((cast(Record, value) for key, value in status.output if key == LINEAGE), Record())
        if replay := record.get("replay"):
            kept.append(Kept(replay["made_from"], record["step"], status.output[: replay["writes"]]))
    return kept


def _lineage_of(saved: CheckpointTuple) -> Lineage:
    return cast(Lineage, saved.checkpoint["channel_values"].get(LINEAGE) or empty_lineage())


async def _walk_back(thread: Thread, stale: set[str]) -> list[CheckpointTuple] | None:
    """The checkpoints from the newest back to the first that holds nothing stale. None if an input is in the way."""
    saved = await thread.checkpoint(thread.config)
    passed = []
    while saved:
        passed.append(saved)
        lineage = _lineage_of(saved)
        if stale.isdisjoint(steps_in(lineage)):
            return passed
        is_from_outside = not lineage["last"] or saved.metadata.get("source") not in ("loop", "fork")
        saved = None if is_from_outside or not saved.parent_config else await thread.checkpoint(saved.parent_config)
    return None


def _was_updated(saved: CheckpointTuple) -> bool:
    """By a `Command` that was given as input, with more than an answer."""
    return any(task == NULL_TASK_ID and key != RESUME for task, key, _ in saved.pending_writes or [])


async def rewind(thread: Thread, run: RunCore, denial: Denied) -> Rewind:
    decision = denial.decision
    discarded = [step for reason in decision.reasons if reason.code == "output_discarded" for step in reason.steps]
    stale = {*(each.step for each in decision.redo), *decision.drop, *discarded}
    if denial.retryable or not stale:
        raise denial
    passed = await _walk_back(thread, stale)
    if not passed or any(_was_updated(saved) for saved in passed):
        raise RuntimeError(f"The repair would undo later input or an update. {_WAY_OUT}") from denial
    target = passed[-1].config
    ids = {saved.checkpoint["id"] for saved in passed}
    if effects := [each.node.replace(":", ' "', 1) for each in await recorded_effects(run) if each.superstep in ids]:
        listed = ", ".join(f'the {effect}"' for effect in unique(effects))
        raise RuntimeError(f"The repair would repeat {listed}. {_WAY_OUT}") from denial
    dropped = set((await run.repair(denial)).drop)
    kept = [each for saved in reversed(passed) for each in _kept_in(saved) if each.step not in dropped]
    # The copy is the thread's newest checkpoint. It holds no answers, and its tasks have new ids.
    await thread.copy(target)
    nodes = [name.node for each in decision.redo if (name := StepName.parse(each.name))]
    return Rewind(unique(nodes), thread.with_configurable({_KEPT: _KeptWrites(kept)}))
