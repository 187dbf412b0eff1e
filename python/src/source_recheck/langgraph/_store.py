"""The store as a gated node gets it. An item that it puts there is marked with its step, and gated on the way out."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NoReturn, cast

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from .._effects import run_async, run_blocking
from .._step import StepCore
from .._types import StepUse
from ._flows import Either
from ._values import copy_of, digest

#: The marks are items of their own, so that the user's stay as they were put.
MARKS = ("source-recheck",)


def _mark_key(namespace: Sequence[str], key: str, value: Mapping[str, object]) -> str:
    """By the value too, so that a mark can be saved first and never stands for another version of the item."""
    return digest([namespace, key, _as_json(value)])


def _mark_of(item: Item) -> str:
    return _mark_key(item.namespace, item.key, item.value)


def _as_json(value: object) -> object:
    """A database gives back keys as strings, and may give back 1.0 as 1."""
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else json.dumps(key, default=str): _as_json(value[key]) for key in value}
    if isinstance(value, (list, tuple)):
        return [_as_json(part) for part in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _unshared(result: Result) -> Result:
    """A store in memory hands out its own objects, and an item that is changed in place would lose its mark."""
    if isinstance(result, list):
        return cast(Result, [_unshared(each) if isinstance(each, Item) else each for each in result])
    if isinstance(result, Item):
        result = copy(result)
        result.value = copy_of(result.value)
    return result


class EdgeStore(BaseStore):
    """What an edge took from the store could reach a `Send`, and no step would answer for it."""

    def batch(self, ops: Iterable[Op]) -> NoReturn:
        raise TypeError("A conditional edge passes no gate, so it can't use the store. Use the store in a node.")

    async def abatch(self, ops: Iterable[Op]) -> NoReturn:
        self.batch(ops)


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

    async def _batch(self, given: Sequence[Op]) -> list[Result]:
        ops = [op._replace(value=copy_of(op.value)) if isinstance(op, PutOp) else op for op in given]
        puts = [(op.namespace, op.key, op.value) for op in ops if isinstance(op, PutOp) and op.value is not None]
        marks = [_mark_key(*put) for put in puts]
        if marks:
            await self._step.flush()
            await self._mark(marks)
        results = await self._send(ops)
        # A database may give back another value than it was given, such as null for NaN.
        saved = await self._send([GetOp(namespace, key, refresh_ttl=False) for namespace, key, _ in puts])
        items = [item for item in saved if isinstance(item, Item) and _mark_of(item) not in marks]
        found = await self._send([GetOp(MARKS, _mark_of(item)) for item in items])
        await self._mark([_mark_of(item) for item, mark in zip(items, found, strict=True) if mark is None])
        return [await self._passed(op, _unshared(result)) for op, result in zip(ops, results, strict=True)]

    async def _mark(self, keys: Sequence[str]) -> None:
        # A mark never expires: its item would then pass unchecked.
        await self._send([PutOp(MARKS, key, {"step": self._step.lineage.step}, index=False) for key in keys])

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
        marks = await self._send([GetOp(MARKS, _mark_of(item)) for item in items])
        steps = [mark.value["step"] if isinstance(mark, Item) else None for mark in marks]
        own = self._step.lineage.step
        return [None if step in (None, own) else {"step_id": str(step), "unfinished": True} for step in steps]
