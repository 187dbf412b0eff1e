"""An attempt whose answer comes in chunks."""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ._attempts import AttemptCore
from ._effects import Call, Effect
from ._errors import Refused

END: Any = object()


@dataclass
class _Next(Effect[Any]):
    chunks: Any

    def block(self) -> object:
        if not isinstance(self.chunks, Iterator):
            raise TypeError("The blocking client was given an async stream. Use connect_async.")
        return next(self.chunks, END)

    async def wait(self) -> object:
        return await anext(self.chunks, END) if isinstance(self.chunks, AsyncIterator) else self.block()


@dataclass
class _Open(Effect[Any]):
    """Answers with what `send` returned, and with an iterator over that."""

    send: Callable[[], object]

    def block(self) -> object:
        return self._iterated(Call(self.send, may_yield=True).block())

    async def wait(self) -> object:
        source = await Call(self.send, may_yield=True).wait()
        return (source, aiter(source)) if isinstance(source, AsyncIterable) else self._iterated(source)

    @staticmethod
    def _iterated(source: object) -> object:
        if not isinstance(source, Iterable):
            raise TypeError(f"`send` must return the chunks of the answer, not a {type(source).__name__}.")
        return source, iter(source)


def _close(chunks: object) -> object:
    close = getattr(chunks, "aclose" if isinstance(chunks, AsyncIterable) else "close", None)
    close = close or getattr(chunks, "close", None)
    return close and close()


class StreamCore:
    """Settles when the stream ends, fails or is left. One that is just dropped leaves its step `unbound`."""

    def __init__(self, attempt: AttemptCore) -> None:
        self.is_in_loop = False
        self._attempt = attempt
        self._source: object = None
        self._chunks: object = None
        self._has_answered = False
        self._has_ended = False
        self._is_cut_off = False
        self._readers = 0

    async def open(self, send: Callable[[], object]) -> None:
        self._source, self._chunks = await self._attempt.perform(_Open(send))

    async def next(self) -> Any:
        """Answers with `END` after the last chunk."""
        if self._is_cut_off:
            raise Refused("step_closed", 409, "The step ended before this stream was read to its end.")
        if self._has_ended:
            return END
        self._readers += 1
        try:
            chunk = await self._attempt.perform(_Next(self._chunks))
        finally:
            self._readers -= 1
        self._has_answered = True
        if chunk is END:
            self._has_ended = True
            await self._attempt.settle("responded")
        return chunk

    async def close(self) -> None:
        if self._has_ended:
            return
        self._has_ended = True
        await self._attempt.perform(Call(partial(_close, self._chunks)))
        # An SDK's stream holds the connection, and its iterator does not close that.
        if self._source is not self._chunks:
            await self._attempt.perform(Call(partial(_close, self._source)))
        await self._attempt.settle("responded" if self._has_answered else "failed")

    async def close_if_left(self) -> None:
        """Python does not tell an iterator of a `break`. So a loop that is not reading when its step ends has left."""
        if self.is_in_loop and self._has_answered and not self._has_ended and not self._readers:
            self._is_cut_off = True
            await self.close()
