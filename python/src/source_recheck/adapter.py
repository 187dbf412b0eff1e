"""What an engine's adapter needs besides the client.

A client, a run and a step each have a blocking and an async face over one state: see `blocking` and `asynchronous`.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast, overload

from . import _edits
from ._ambient import context_is_inherited, within
from ._async import AsyncClient, AsyncOpenStep, AsyncRun, AsyncStep
from ._blocking import Client, OpenStep, Run, Step
from ._change_note import change_note
from ._effects import run_async, run_blocking
from ._hash import hash_value
from ._rereadable import DEFAULT_MAX_REREAD_BYTES, assert_reread_options
from ._routes import audience_of
from ._run import ClientCore, RunCore
from ._step import StepCore
from ._types import Consumer, Handle, OnChange, StepRecord, Use, Uses

__all__ = [
    "Consumer",
    "OnChange",
    "StepRecord",
    "Uses",
    "assert_reread_options",
    "asynchronous",
    "audience_of",
    "blocking",
    "context_is_inherited",
    "current_async_step",
    "current_step",
    "discard_crashed",
    "discard_crashed_async",
    "hash_value",
    "in_step",
    "reread_note",
    "reread_note_async",
    "unknown_handle",
    "with_siblings",
    "with_siblings_async",
]

T = TypeVar("T")

_current: ContextVar[StepCore | None] = ContextVar("source_recheck.current_step", default=None)
_FACES: dict[type, tuple[Any, Any]] = {
    ClientCore: (Client, AsyncClient),
    RunCore: (Run, AsyncRun),
    StepCore: (OpenStep, AsyncOpenStep),
}


def _face(of: object, is_async: bool) -> object:
    core = getattr(of, "_core", None)
    if type(core) not in _FACES:
        raise TypeError("Expected a client, a run or a step of source_recheck.")
    return _FACES[type(core)][is_async](core)


@overload
def blocking(of: Client | AsyncClient) -> Client: ...
@overload
def blocking(of: Run | AsyncRun) -> Run: ...
@overload
def blocking(of: Step | AsyncStep) -> OpenStep: ...
def blocking(of: object) -> object:
    """The same client, run or step, for blocking code."""
    return _face(of, is_async=False)


@overload
def asynchronous(of: Client | AsyncClient) -> AsyncClient: ...
@overload
def asynchronous(of: Run | AsyncRun) -> AsyncRun: ...
@overload
def asynchronous(of: Step | AsyncStep) -> AsyncOpenStep: ...
def asynchronous(of: object) -> object:
    """The same client, run or step, for asyncio. A client from `connect` then sends its requests on a thread."""
    return _face(of, is_async=True)


@contextmanager
def in_step(step: Step | AsyncStep) -> Iterator[None]:
    """Runs the block as a part of the step's body, with it as the current step. The block may await, but not yield."""
    token = _current.set(step._core)
    try:
        with within(step._core.lineage):
            yield
    finally:
        _current.reset(token)


def _current_core() -> StepCore:
    if core := _current.get():
        return core
    raise RuntimeError(
        "There is no current step: this is outside a gated node or tool, or on a thread without its context."
    )


def current_step() -> Step:
    """The step of the node or tool in which the caller runs. Read sources through it."""
    return Step(_current_core())


def current_async_step() -> AsyncStep:
    """As `current_step`, for async code."""
    return AsyncStep(_current_core())


def unknown_handle(what: str) -> Handle[None]:
    """Stands for a value that no step is known to have made.

    The gateway denies it as `provenance_unknown`, so the decision is recorded, names `what`, and follows the mode.
    """
    return {"step": f"no-step:{re.sub('[^A-Za-z0-9_.:@-]', '_', what)[:100]}", "value": None}


def discard_crashed(run: Run, steps: Iterable[StepRecord], name: str) -> None:
    """Discards the earlier tries under `name` that made no output.

    One that succeeded may be in use. Inside another step's body so may any try, and none is discarded.
    """
    run_blocking(run._core.discard_crashed(steps, name))


async def discard_crashed_async(run: AsyncRun, steps: Iterable[StepRecord], name: str) -> None:
    await run_async(run._core.discard_crashed(steps, name))


def _limit(max_reread_bytes: float | None) -> float:
    return DEFAULT_MAX_REREAD_BYTES if max_reread_bytes is None else max_reread_bytes


def reread_note(step: Step, max_reread_bytes: float | None = None) -> str:
    """Rereads what fits a prompt, and answers with the note that the step's attempts must hold. It may be empty."""
    return change_note(step.reread(max_bytes=_limit(max_reread_bytes)))


async def reread_note_async(step: AsyncStep, max_reread_bytes: float | None = None) -> str:
    return change_note(await step.reread(max_bytes=_limit(max_reread_bytes)))


def with_siblings(siblings: Callable[[], Sequence[Use]], gate: Callable[[Sequence[Use]], T]) -> T:
    """Calls `gate([])`. If that is denied for a change, it is asked again with the steps beside it.

    An own edit counts only for a gate that covers its step, such as another tool call of the same answer.
    """
    return cast(T, run_blocking(_edits.with_siblings(siblings, gate)))


async def with_siblings_async(
    siblings: Callable[[], Awaitable[Sequence[Use]] | Sequence[Use]], gate: Callable[[Sequence[Use]], Awaitable[T]]
) -> T:
    return cast(T, await run_async(_edits.with_siblings(siblings, gate)))
