"""The client for asyncio. Each method drives the flow that its twin in `_blocking.py` drives."""

from collections.abc import AsyncIterable, Awaitable, Callable, Generator, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar, overload

import httpx
from typing_extensions import Self

from . import _edits, _reads
from ._attempts import AttemptCore, CallOptions
from ._effects import Flow, run_async, run_blocking
from ._errors import Denied
from ._gates import Gates
from ._run import ClientCore, RunCore
from ._step import StepCore, StepOptions, start_step
from ._streams import END, StreamCore
from ._transport import Connection
from ._types import (
    Consumer,
    Decision,
    Delivery,
    Filtered,
    Handle,
    Item,
    OnChange,
    Origin,
    Ref,
    Repair,
    Resolved,
    SourceLike,
    StepRecord,
    U,
    Use,
    Uses,
)

T = TypeVar("T")


def connect_async(
    url: str,
    key: str,
    *,
    project: str = "default",
    timeout: float = 4.0,
    retries: int = 2,
    transport: httpx.AsyncBaseTransport | None = None,
) -> "AsyncClient":
    """As `connect`, for asyncio. The functions that it is given may be async or plain."""
    return AsyncClient(ClientCore(Connection(url, key, project, timeout, retries, transport, is_async=True)))


class AsyncClient:
    """Tasks may share it."""

    def __init__(self, core: ClientCore) -> None:
        self._core = core

    async def run(
        self,
        *,
        actor: str,
        id: str | None = None,
        origin: Origin | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> "AsyncRun":
        """Creates the run, or attaches to the one with that id."""
        return AsyncRun(await run_async(self._core.run(actor, id, origin, labels)))

    async def aclose(self) -> None:
        await self._core.connection.pools.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _Gates:
    """The checks before a consumption. Inside a step's body, what passes joins that step's lineage."""

    _gates: Gates

    async def use(
        self, handle: Handle[T], *, consumer: Consumer | None = None, audience: Iterable[str] | None = None
    ) -> T:
        """Passes the gate, and answers with the handle's value."""
        return await run_async(self._gates.use(handle, consumer, audience))

    async def gate(
        self, uses: Uses, *, consumer: Consumer | None = None, audience: Iterable[str] | None = None
    ) -> Decision:
        """Passes the gate, and answers with the decision."""
        return await run_async(self._gates.gate(uses, consumer, audience))

    async def filter(
        self,
        uses: Sequence[U],
        *,
        audience: Iterable[str] | None = None,
        only_enforced: bool = False,
        on_change: OnChange | None = None,
        max_reread_bytes: float | None = None,
    ) -> Filtered[U]:
        """Sorts handles into fresh and dropped ones. An outage raises, and drops nothing."""
        return await run_async(self._gates.filter(uses, audience, only_enforced, on_change, max_reread_bytes))


class AsyncRun(_Gates):
    """One workflow run or conversation, for one actor."""

    def __init__(self, core: RunCore) -> None:
        self._core = core
        self._gates = core.gates
        self.id = core.routes.run
        self.actor = core.actor

    @overload
    async def step(
        self,
        name: str,
        body: Callable[["AsyncStep"], Awaitable[T]],
        *,
        uses: Uses,
        consumer: Consumer | None = None,
        audience: Iterable[str] | None = None,
        on_change: OnChange | None = None,
        implied: Sequence[Use] = (),
        report_not_found: bool | None = None,
    ) -> Handle[T]: ...
    @overload
    async def step(
        self,
        name: str,
        body: Callable[["AsyncStep"], T],
        *,
        uses: Uses,
        consumer: Consumer | None = None,
        audience: Iterable[str] | None = None,
        on_change: OnChange | None = None,
        implied: Sequence[Use] = (),
        report_not_found: bool | None = None,
    ) -> Handle[T]: ...
    async def step(
        self,
        name: str,
        body: Callable[["AsyncStep"], object],
        *,
        uses: Uses,
        consumer: Consumer | None = None,
        audience: Iterable[str] | None = None,
        on_change: OnChange | None = None,
        implied: Sequence[Use] = (),
        report_not_found: bool | None = None,
    ) -> Handle[Any]:
        """Runs `body` only if the gate allows `uses`, and binds what it returns."""
        options = StepOptions(uses, consumer, audience, on_change, implied, report_not_found)
        return await run_async(self._core.step(name, body, options, AsyncStep))

    async def start(
        self,
        name: str,
        *,
        uses: Uses,
        consumer: Consumer | None = None,
        audience: Iterable[str] | None = None,
        on_change: OnChange | None = None,
        implied: Sequence[Use] = (),
        report_not_found: bool | None = None,
    ) -> "AsyncOpenStep":
        """As `step`, for work that is not one function. The caller must `finish` or `fail` it."""
        options = StepOptions(uses, consumer, audience, on_change, implied, report_not_found)
        return AsyncOpenStep(await run_async(start_step(self._core.routes, name, options)))

    async def steps(self) -> list[StepRecord]:
        """Every step of the run, discarded ones too."""
        return await run_async(self._core.routes.steps())

    async def discard(self, step_ids: Iterable[str]) -> list[str]:
        """Answers with the ids of these steps and their descendants."""
        return await run_async(self._core.discard(step_ids))

    async def repair(self, denial: Denied | Decision) -> Repair:
        """Discards what a denial lists in `redo`."""
        return await run_async(self._core.repair(denial))

    async def end(self) -> None:
        await run_async(self._core.routes.end())


class AsyncStep(_Gates):
    """What a step's body works through."""

    def __init__(self, core: StepCore) -> None:
        self._core = core
        self._gates = core.gates
        self.id = core.lineage.step

    async def read(
        self,
        provider: str,
        id: str,
        *,
        range: tuple[int, int] | None = None,
        quote: str | None = None,
        source_hash: str | None = None,
    ) -> Item:
        """Reads as the run's actor, and records it."""
        return (await self.read_all([Ref(provider, id, range, quote, source_hash)]))[0]

    async def read_all(self, sources: Iterable[SourceLike]) -> list[Item]:
        """As `read`, in one request. If one source can't be had, it is denied."""
        return (await run_async(_reads.read(self._core.lineage, sources))).items

    async def read_partial(self, sources: Iterable[SourceLike]) -> Resolved:
        """As `read_all`, with `rejected` in place of a final denial."""
        return await run_async(_reads.read(self._core.lineage, sources, is_partial=True))

    async def search(
        self, provider: str, goal: str, *, limit: int | None = None, audience: Iterable[str] | None = None
    ) -> Resolved:
        """Finds candidates. They join the lineage unless a later call's `included` leaves them out."""
        return await run_async(_reads.search(self._core.lineage, provider, goal, limit, audience))

    async def resolve(self, sources: Iterable[SourceLike], *, audience: Iterable[str] | None = None) -> Resolved:
        """As `search`, for the hits of an index of your own."""
        return await run_async(_reads.resolve(self._core.lineage, sources, audience))

    async def reread(self, *, max_bytes: float | None = None) -> list[Item]:
        """With `on_change="reread"`: reads the sources that have changed, for the prompt."""
        return await run_async(_reads.reread(self._core.lineage, self._core.request, max_bytes))

    @overload
    async def call(
        self,
        send: Callable[[], Awaitable[T]],
        *,
        prompt: object,
        included: Iterable[Item] | None = None,
        offered: Iterable[SourceLike] | None = None,
        model: str | None = None,
        user_input: str | None = None,
    ) -> T: ...
    @overload
    async def call(
        self,
        send: Callable[[], T],
        *,
        prompt: object,
        included: Iterable[Item] | None = None,
        offered: Iterable[SourceLike] | None = None,
        model: str | None = None,
        user_input: str | None = None,
    ) -> T: ...
    async def call(
        self,
        send: Callable[[], object],
        *,
        prompt: object,
        included: Iterable[Item] | None = None,
        offered: Iterable[SourceLike] | None = None,
        model: str | None = None,
        user_input: str | None = None,
    ) -> Any:
        """Passes the gate, records the manifest, runs `send`, and settles the attempt."""
        options = CallOptions(prompt, included, offered, model, user_input)
        return await run_async(self._core.call(send, options))

    def stream(
        self,
        send: Callable[[], AsyncIterable[T] | Awaitable[AsyncIterable[T]] | Iterable[T]],
        *,
        prompt: object,
        included: Iterable[Item] | None = None,
        offered: Iterable[SourceLike] | None = None,
        model: str | None = None,
        user_input: str | None = None,
    ) -> "AsyncStream[T]":
        """As `call`, settled when the stream ends. It passes the gate when it is first awaited, entered or read."""
        return AsyncStream(lambda: self._core.stream(send, CallOptions(prompt, included, offered, model, user_input)))

    async def attempt(
        self,
        *,
        prompt: object,
        included: Iterable[Item] | None = None,
        offered: Iterable[SourceLike] | None = None,
        model: str | None = None,
        user_input: str | None = None,
    ) -> "AsyncAttempt":
        """As `call`, but you send the prompt: in an `async with` block, or before you call `settle`."""
        return AsyncAttempt(
            await run_async(self._core.attempt(CallOptions(prompt, included, offered, model, user_input)))
        )

    async def write(
        self, source: SourceLike, content: _edits.Content, save: Callable[[], object] | None = None
    ) -> None:
        """Announces the step's own edit (`None` deletes), then runs `save`. Without `save`, write afterwards."""
        await run_async(_edits.write(self._core.lineage, source, content, save))

    @overload
    async def mutate(self, sources: Iterable[SourceLike] | str, work: Callable[[], Awaitable[T]]) -> T: ...
    @overload
    async def mutate(self, sources: Iterable[SourceLike] | str, work: Callable[[], T]) -> T: ...
    async def mutate(self, sources: Iterable[SourceLike] | str, work: Callable[[], object]) -> Any:
        """Takes what changes in `sources` while `work` runs as the step's own edit.

        A provider's name means all of that provider in the lineage. Someone else's edit meanwhile can't be told apart.
        """
        return await run_async(_edits.mutate(self._core.lineage, sources, work))

    def cite(self, sources: Iterable[SourceLike]) -> None:
        """Names sources that the output cites, from which the step's drift is computed."""
        run_blocking(self._core.cite(sources))

    @overload
    async def within(self, body: Callable[[], Awaitable[T]]) -> T: ...
    @overload
    async def within(self, body: Callable[[], T]) -> T: ...
    async def within(self, body: Callable[[], object]) -> Any:
        """Runs `body` as a part of this step's body, in any task."""
        return await run_async(self._core.within(body))


class AsyncOpenStep(AsyncStep):
    """A step that its caller ends."""

    async def flush(self) -> None:
        """Records all that the body has been handed so far. Call it before you save state that can outlive a crash."""
        await run_async(self._core.flush())

    async def finish(self, value: T) -> Handle[T]:
        """Binds the output. Raises if the step ends `unbound`."""
        return await run_async(self._core.finish(value))

    async def fail(self) -> None:
        """Closes the step, and its unsettled attempts, as failed. It raises no error of its own."""
        await run_async(self._core.fail())


class AsyncAttempt:
    """One model call. An `async with` block settles it: as failed if the block raises."""

    def __init__(self, core: AttemptCore) -> None:
        self._core = core
        self.id = core.id

    async def evidence(self, source: SourceLike) -> Item:
        """Opens an offered reference, and records it."""
        return await run_async(self._core.evidence(source))

    async def settle(self, delivery: Delivery) -> None:
        """The first call counts."""
        await run_async(self._core.settle(delivery))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        await run_async(self._core.close(has_failed=kind is not None))


class AsyncStream(Generic[T]):
    """The chunks of one model call."""

    def __init__(self, opening: Callable[[], Flow[StreamCore]]) -> None:
        self._opening: Callable[[], Flow[StreamCore]] | None = opening
        self._core: StreamCore | None = None
        self._is_in_loop = False

    async def _opened(self) -> StreamCore:
        opening, self._opening = self._opening, None
        if opening:
            self._core = await run_async(opening())
        if not self._core:
            raise RuntimeError("This stream is closed, has failed to open, or is being opened by another task.")
        return self._core

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    def __aiter__(self) -> Self:
        self._is_in_loop = True
        return self

    async def __anext__(self) -> T:
        core = await self._opened()
        core.is_in_loop = self._is_in_loop
        chunk: T = await run_async(core.next())
        if chunk is END:
            raise StopAsyncIteration
        return chunk

    async def aclose(self) -> None:
        """Leaves the rest unread, and settles the attempt."""
        self._opening = None
        if self._core:
            await run_async(self._core.close())

    async def __aenter__(self) -> Self:
        await self._opened()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
