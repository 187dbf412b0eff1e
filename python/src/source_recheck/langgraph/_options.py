"""The options of a gate and of a node."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig

from .._hash import hash_value
from .._run import ClientCore, RunCore
from .._types import Consumer
from ._flows import Plain

T = TypeVar("T")

#: Actors, or a function that names them.
Audience = Iterable[str] | Callable[[T], Iterable[str]]


def names(given: Iterable[str], option: str) -> tuple[str, ...]:
    listed = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
    if listed is None or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"`{option}` must be a list of strings.")
    return listed


def fixed(audience: Audience[T]) -> Audience[T]:
    """An iterator could be read only once."""
    return audience if callable(audience) else names(audience, "audience")


async def members(audience: Audience[T], argument: Callable[[], T]) -> tuple[str, ...]:
    found: tuple[str, ...] = await Plain(
        lambda: names(audience(argument()) if callable(audience) else audience, "audience")
    )
    return found


def thread_of(config: RunnableConfig) -> str | None:
    thread = config.get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


@dataclass(frozen=True)
class GateOptions:
    client: ClientCore
    actor: str | Callable[[RunnableConfig], str]
    inputs: frozenset[str]
    audience: Audience[RunnableConfig]
    tool_audience: Audience[ToolCall]
    effects: frozenset[str]
    report_not_found: bool

    async def run(self, config: RunnableConfig, without_thread: str | None = None) -> RunCore:
        thread, actor = thread_of(config), self.actor
        if thread is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}", thread):
            thread = hash_value(thread)
        name = actor if isinstance(actor, str) else await Plain(lambda: actor(config))
        return await self.client.run(name, thread or without_thread, None, None)


@dataclass(frozen=True)
class NodeOptions:
    reads: frozenset[str] | None = None
    consumer: Consumer | None = None
    audience: Audience[object] = ()
    effect: bool = False
    rereads: bool = False
    max_reread_bytes: float | None = None
    #: It does not reread, but gets only the messages that are not outdated, since the model beside it does.
    skips_outdated: bool = False
    #: The keys that it does not get while they are stale.
    optional: frozenset[str] = frozenset()
