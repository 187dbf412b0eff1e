"""Lets the adapter be written once, as flows of the client, for blocking and for async graphs."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .._effects import Effect, Flow, run_async, run_blocking
from .._types import Use
from ..adapter import with_siblings, with_siblings_async

T = TypeVar("T")


@dataclass
class Either(Effect[T]):
    """Calls one of two twins."""

    blocking: Callable[[], T]
    asynchronous: Callable[[], Awaitable[T]]

    def block(self) -> T:
        return self.blocking()

    async def wait(self) -> T:
        return await self.asynchronous()


@dataclass
class Plain(Effect[T]):
    """Calls a function of the user's, which must not run under the client's lock."""

    function: Callable[[], T]

    def block(self) -> T:
        return self.function()

    async def wait(self) -> T:
        return self.function()


def beside(siblings: Callable[[], Flow[Sequence[Use]]], gate: Callable[[Sequence[Use]], Flow[T]]) -> Effect[T]:
    """`with_siblings`, for flows."""
    return Either(
        lambda: with_siblings(lambda: run_blocking(siblings()), lambda more: run_blocking(gate(more))),
        lambda: with_siblings_async(lambda: run_async(siblings()), lambda more: run_async(gate(more))),
    )
