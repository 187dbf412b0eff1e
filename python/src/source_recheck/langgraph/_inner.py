"""The config of a node's own code, in which each of LangGraph's other ways to state is gated or refused."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import wraps
from typing import NoReturn, ParamSpec, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph._internal import _constants as keys
from langgraph._internal._config import patch_configurable
from langgraph.cache.base import BaseCache, FullKey, Namespace
from langgraph.checkpoint.base import BaseCheckpointSaver

from .._effects import Flow, run_async, run_blocking
from .._step import StepCore
from ._engine import Task
from ._store import GatedStore
from ._writes import Write

P = ParamSpec("P")
T = TypeVar("T")

CACHE_WAY_OUT = (
    "A hit would pass no gate. Leave it out; to reuse an answer, keep its handle from run.step and pass it to run.use."
)
PERSISTENT_SUBGRAPH = (
    "A subgraph with checkpointer=True keeps state from one call of its node to the next, which can't be traced. "
    "Compile it without a checkpointer, and keep what must last in the outer graph's state."
)


def _refuse_cache() -> NoReturn:
    raise TypeError(f"A graph inside a gated node has a cache_policy. {CACHE_WAY_OUT}")


def _refuse_task(*_args: object, **_options: object) -> NoReturn:
    raise TypeError(
        "A @task can't be called straight from a gated node, since it would run beside the gate. "
        "Call its function directly, make it a node, or call it from an @entrypoint inside the node."
    )


class _RefusingCache(BaseCache[object]):
    """A graph asks it only for a node or a task that has a policy."""

    def get(self, keys: Sequence[FullKey]) -> NoReturn:
        _refuse_cache()

    async def aget(self, keys: Sequence[FullKey]) -> NoReturn:
        _refuse_cache()

    def set(self, pairs: Mapping[FullKey, tuple[object, int | None]]) -> NoReturn:
        _refuse_cache()

    async def aset(self, pairs: Mapping[FullKey, tuple[object, int | None]]) -> NoReturn:
        _refuse_cache()

    def clear(self, namespaces: Sequence[Namespace] | None = None) -> NoReturn:
        _refuse_cache()

    async def aclear(self, namespaces: Sequence[Namespace] | None = None) -> NoReturn:
        _refuse_cache()


def _gated_saver(saver: BaseCheckpointSaver[str], task: Task, step: StepCore) -> BaseCheckpointSaver[str]:
    """What an inner graph saves can outlive a crash, and a later try takes on the lineage of this one."""

    async def record_what_was_seen() -> None:
        await step.lineage.add_recalled()
        await step.lineage.record_candidates()

    def loading(method: Callable[P, T]) -> Callable[P, T]:
        def load(*args: P.args, **options: P.kwargs) -> T:
            config = args[0] if args else options.get("config")
            where = config.get(keys.CONF, {}) if isinstance(config, dict) else {}
            if task.id not in where.get(keys.CONFIG_KEY_CHECKPOINT_NS, ""):
                raise TypeError(PERSISTENT_SUBGRAPH)
            return method(*args, **options)

        return load

    def saving(method: Callable[P, T]) -> Callable[P, T]:
        def save(*args: P.args, **options: P.kwargs) -> T:
            run_blocking(step.lineage.while_open(record_what_was_seen))
            return method(*args, **options)

        return wraps(method)(save)

    def saving_async(method: Callable[P, Flow[T]]) -> Callable[P, Flow[T]]:
        async def save(*args: P.args, **options: P.kwargs) -> T:
            await run_async(step.lineage.while_open(record_what_was_seen))
            return await method(*args, **options)

        return wraps(method)(save)

    # A copy has the saver's type and shares its storage. LangGraph copies savers too.
    gated = copy(saver)
    vars(gated).update(
        {name: loading(getattr(saver, name)) for name in ("get_tuple", "aget_tuple", "list", "alist")},
        put=saving(saver.put),
        put_writes=saving(saver.put_writes),
        aput=saving_async(saver.aput),
        aput_writes=saving_async(saver.aput_writes),
        with_allowlist=lambda allowed: _gated_saver(saver.with_allowlist(allowed), task, step),
    )
    return gated


def inner_config(task: Task, step: StepCore, pushed: list[Write], more: Mapping[str, object]) -> RunnableConfig:
    """`pushed` gets what `push_message` and its like write."""
    conf = task.config["configurable"]

    def push(writes: Sequence[Write]) -> None:
        pushed.extend(write for write in writes if write[0] != keys.RESUME)
        task.write([write for write in writes if write[0] == keys.RESUME])

    gated = {keys.CONFIG_KEY_SEND: push, keys.CONFIG_KEY_CALL: _refuse_task, keys.CONFIG_KEY_CACHE: _RefusingCache()}
    runtime, saver = conf[keys.CONFIG_KEY_RUNTIME], conf.get(keys.CONFIG_KEY_CHECKPOINTER)
    if runtime.store is not None:
        gated[keys.CONFIG_KEY_RUNTIME] = runtime.override(store=GatedStore(runtime.store, step))
    if isinstance(saver, BaseCheckpointSaver):
        gated[keys.CONFIG_KEY_CHECKPOINTER] = _gated_saver(saver, task, step)
    return patch_configurable(task.config, {**gated, **more})
