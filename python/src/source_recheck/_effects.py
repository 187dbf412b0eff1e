"""One implementation for blocking and for async code.

The client's logic is written as *flows*: coroutines that await only other flows and effects. They know no event loop.
`run_blocking` and `run_async` each drive a flow, and carry out its effects in their own way.
"""

import asyncio
import concurrent.futures
import inspect
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Flow = Coroutine[Any, Any, T]

# Held while a flow runs from one effect to the next, so that threads interleave only where tasks would.
state_lock = threading.RLock()

if hasattr(os, "register_at_fork"):
    # A child must not inherit the lock as held by a thread that it lacks.
    os.register_at_fork(
        before=state_lock.acquire,
        after_in_parent=state_lock.release,
        after_in_child=state_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


class Effect(ABC, Generic[T]):
    @abstractmethod
    def block(self) -> T: ...

    @abstractmethod
    async def wait(self) -> T: ...

    def __await__(self) -> Generator["Effect[T]", T, T]:
        return (yield self)


class _Stopped(Exception):
    """Carries the StopIteration of a caller's function through a flow, which would make a RuntimeError of it."""

    def __init__(self, original: StopIteration) -> None:
        self.original = original


def _advance(flow: Flow[Any], result: object, error: BaseException | None) -> Effect[Any]:
    with state_lock:
        effect: Effect[Any] = flow.send(result) if error is None else flow.throw(error)
    return effect


def run_blocking(flow: Flow[T]) -> T:
    result: object = None
    error: BaseException | None = None
    while True:
        try:
            effect = _advance(flow, result, error)
        except StopIteration as end:
            value: T = end.value
            return value
        except _Stopped as stopped:
            error = stopped.original
            break
        try:
            result, error = effect.block(), None
        except BaseException as caught:
            error = _Stopped(caught) if isinstance(caught, StopIteration) else caught
    raise error


async def run_async(flow: Flow[T]) -> T:
    result: object = None
    error: BaseException | None = None
    while True:
        try:
            effect = _advance(flow, result, error)
        except StopIteration as end:
            value: T = end.value
            return value
        try:
            result, error = await effect.wait(), None
        except GeneratorExit:
            _abandon(flow)
            raise
        except BaseException as caught:
            error = caught


def _abandon(flow: Flow[Any]) -> None:
    """Unwinds the flow of a task that is destroyed unfinished, and so can await nothing more."""
    with suppress(Exception, asyncio.CancelledError):
        while True:
            _advance(flow, None, asyncio.CancelledError())


@dataclass
class Sleep(Effect[None]):
    seconds: float

    def block(self) -> None:
        time.sleep(self.seconds)

    async def wait(self) -> None:
        await asyncio.sleep(self.seconds)


class Latch:
    """Marks the end of some work, for threads and for tasks of any loop."""

    def __init__(self) -> None:
        self.future: concurrent.futures.Future[None] = concurrent.futures.Future()
        # A running future can't be cancelled by one who waits for it.
        self.future.set_running_or_notify_cancel()

    def release(self) -> None:
        self.future.set_result(None)

    @property
    def is_released(self) -> bool:
        return self.future.done()


@dataclass
class Released(Effect[None]):
    latch: Latch
    timeout: float | None = None

    def block(self) -> None:
        concurrent.futures.wait([self.latch.future], self.timeout)

    async def wait(self) -> None:
        if not self.latch.is_released:
            await asyncio.wait([asyncio.wrap_future(self.latch.future)], timeout=self.timeout)


@dataclass
class CleanUp(Effect[None]):
    """Work that a cancellation must not stop, and whose error must not hide an earlier one."""

    work: Callable[[], Flow[object]]
    #: Holds the task until it ends.
    tasks: set["asyncio.Task[None]"]

    async def _quietly(self) -> None:
        with suppress(Exception):
            await self.work()

    def block(self) -> None:
        run_blocking(self._quietly())

    async def wait(self) -> None:
        task = asyncio.ensure_future(run_async(self._quietly()))
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        await asyncio.shield(task)


@dataclass
class Call(Effect[Any]):
    """Runs a function of the caller's. Async code may give a plain function too."""

    function: Callable[[], object]
    may_yield: bool = False

    def block(self) -> object:
        result = self.function()
        if inspect.isawaitable(result) or inspect.isasyncgen(result):
            if inspect.iscoroutine(result):
                result.close()
            raise TypeError("The blocking client was given an async function. Use connect_async.")
        return self._checked(result)

    async def wait(self) -> object:
        result = self.function()
        while inspect.isawaitable(result):
            result, awaited = await result, result
            # A stream that is awaited answers with itself.
            if result is awaited:
                break
        return self._checked(result)

    def _checked(self, result: object) -> object:
        if not self.may_yield and (inspect.isgenerator(result) or inspect.isasyncgen(result)):
            raise TypeError("A generator would do its work later, past the gate. Use step.stream, or return a list.")
        return result


def require_callable(function: object, usage: str) -> None:
    if not callable(function):
        if inspect.iscoroutine(function):
            function.close()
        raise TypeError(f"Expected a function. Call it as {usage}.")
