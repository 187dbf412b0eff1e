"""The store as a gated node gets it. An item that it puts there is marked with its step, and gated on the way out."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from .._effects import run_async, run_blocking
from .._step import StepCore
from .._types import StepUse
from ._flows import Either
from ._values import digest

#: The marks are items of their own, so that the user's stay as they were put.
MARKS = ("source-recheck",)


def _mark_key(namespace: Sequence[str], key: str, value: Mapping[str, object]) -> str:
    """By the value too, so that a mark can be saved first and never stands for another version of the item."""
    return digest([namespace, key, _as_json(value)])


def _as_json(value: object) -> object:
    """A database gives back keys as strings, and may give back 1.0 as 1."""
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else json.dumps(key, default=str): _as_json(value[key]) for key in value}
    if isinstance(value, (list, tuple)):
        return [_as_json(part) for part in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class GatedStore(BaseStore):
    def __init__(self, store: BaseStore, step: StepCore) -> None:
        self._store: BaseStore = store._store if isinstance(store, GatedStore) else store
        self._step = step
        self.supports_ttl = store.supports_ttl
        self.ttl_config = store.ttl_config

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return run_blocking(self._batch(list(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await run_async(self._batch(list(ops)))

    async def _send(self, ops: Sequence[Op]) -> list[Result]:
        return await Either(lambda: self._store.batch(ops), lambda: self._store.abatch(ops)) if ops else []

    async def _batch(self, ops: Sequence[Op]) -> list[Result]:
        # A mark never expires: its item would then pass unchecked.
        marks = [
            PutOp(MARKS, _mark_key(op.namespace, op.key, op.value), {"step": self._step.lineage.step}, index=False)
            for op in ops
            if isinstance(op, PutOp) and op.value is not None
        ]
        if marks:
            await self._step.flush()
            await self._send(marks)
        return [await self._passed(op, result) for op, result in zip(ops, await self._send(ops), strict=True)]

    async def _passed(self, op: Op, result: Result) -> Result:
        if isinstance(op, ListNamespacesOp):
            return [each for each in cast("list[tuple[str, ...]]", result) if tuple(each[:1]) != MARKS]
        if isinstance(op, SearchOp):
            items = [item for item in cast("list[SearchItem]", result) if tuple(item.namespace) != MARKS]
            uses = await self._uses_of(items)
            marked = [use for use in uses if use]
            dropped = (await self._step.gates.filter(marked, None, True, None, None)).dropped if marked else []
            return [item for item, use in zip(items, uses, strict=True) if use not in dropped]
        # Denied and not hidden: a node that found nothing might save a new item over it.
        if isinstance(result, Item) and (use := (await self._uses_of([result]))[0]):
            await self._step.gates.gate([use], "recall", None)
        return result

    async def _uses_of(self, items: Sequence[Item]) -> list[StepUse | None]:
        marks = await self._send([GetOp(MARKS, _mark_key(item.namespace, item.key, item.value)) for item in items])
        steps = [mark.value["step"] if isinstance(mark, Item) else None for mark in marks]
        own = self._step.lineage.step
        return [None if step in (None, own) else {"step_id": str(step), "unfinished": True} for step in steps]
