"""The client for blocking code. Each method drives the flow that its twin in `_async.py` drives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, TypeVar, cast

import httpx
from typing_extensions import Self

from . import _edits, _reads
from ._attempts import AttemptCore, CallOptions
from ._effects import run_blocking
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


def connect(
    url: str,
    key: str,
    *,
    project: str = "default",
    timeout: float = 4.0,
    retries: int = 2,
    transport: httpx.BaseTransport | None = None,
) -> "Client":
    """A client of the gateway at `url`. `timeout` is in seconds, for one try; `retries` follow a retryable denial."""
    return Client(ClientCore(Connection(url, key, project, timeout, retries, transport, is_async=False)))


class Client:
    """Threads may share it."""

    def __init__(self, core: ClientCore) -> None:
        self._core = core

    def run(
        self,
        *,
        actor: str,
        id: str | None = None,
        origin: Origin | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> "Run":
        """Creates the run, or attaches to the one with that id."""
        return Run(run_blocking(self._core.run(actor, id, origin, labels)))

    def close(self) -> None:
        self._core.connection.pools.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Gates:
    """The checks before a consumption. Inside a step's body, what passes joins that step's lineage."""

    _gates: Gates

    def use(self, handle: Handle[T], *, consumer: Consumer | None = None, audience: Iterable[str] | None = None) -> T:
        """Passes the gate, and answers with the handle's value."""
        return run_blocking(self._gates.use(handle, consumer, audience))

    def gate(self, uses: Uses, *, consumer: Consumer | None = None, audience: Iterable[str] | None = None) -> Decision:
        """Passes the gate, and answers with the decision."""
        return run_blocking(self._gates.gate(uses, consumer, audience))

    def filter(
        self,
        uses: Sequence[U],
        *,
        audience: Iterable[str] | None = None,
        only_enforced: bool = False,
        on_change: OnChange | None = None,
        max_reread_bytes: float | None = None,
    ) -> Filtered[U]:
        """Sorts handles into fresh and dropped ones. An outage raises, and drops nothing."""
        return run_blocking(self._gates.filter(uses, audience, only_enforced, on_change, max_reread_bytes))


class Run(_Gates):
    """One workflow run or conversation, for one actor."""

    def __init__(self, core: RunCore) -> None:
        self._core = core
        self._gates = core.gates
        self.id = core.routes.run
        self.actor = core.actor

    def step(
        self,
        name: str,
        body: Callable[["Step"], T],
        *,
        uses: Uses,
        consumer: Consumer | None = None,
        audience: Iterable[str] | None = None,
        on_change: OnChange | None = None,
        implied: Sequence[Use] = (),
        report_not_found: bool | None = None,
    ) -> Handle[T]:
        """Runs `body` only if the gate allows `uses`, and binds what it returns."""
        options = StepOptions(uses, consumer, audience, on_change, implied, report_not_found)
        return run_blocking(self._core.step(name, body, options, Step))

    def start(
        self,
        name: str,
        *,
        uses: Uses,
        consumer: Consumer | None = None,
        audience: Iterable[str] | None = None,
        on_change: OnChange | None = None,
        implied: Sequence[Use] = (),
        report_not_found: bool | None = None,
    ) -> "OpenStep":
        """As `step`, for work that is not one function. The caller must `finish` or `fail` it."""
        options = StepOptions(uses, consumer, audience, on_change, implied, report_not_found)
        return OpenStep(run_blocking(start_step(self._core.routes, name, options)))

    def steps(self) -> list[StepRecord]:
        """Every step of the run, discarded ones too."""
        return run_blocking(self._core.routes.steps())

    def discard(self, step_ids: Iterable[str]) -> list[str]:
        """Answers with the ids of these steps and their descendants."""
        return run_blocking(self._core.discard(step_ids))

    def repair(self, denial: Denied | Decision) -> Repair:
        """Discards what a denial lists in `redo`."""
        return run_blocking(self._core.repair(denial))

    def end(self) -> None:
        run_blocking(self._core.routes.end())


class Step(_Gates):
    """What a step's body works through."""

    def __init__(self, core: StepCore) -> None:
        self._core = core
        self._gates = core.gates
        self.id = core.lineage.step

    def read(
        self,
        provider: str,
        id: str,
        *,
        range: tuple[int, int] | None = None,
        quote: str | None = None,
        source_hash: str | None = None,
    ) -> Item:
        """Reads as the run's actor, and records it."""
        return self.read_all([Ref(provider, id, range, quote, source_hash)])[0]

    def read_all(self, sources: Iterable[SourceLike]) -> list[Item]:
        """As `read`, in one request. If one source can't be had, it is denied."""
        return run_blocking(_reads.read(self._core.lineage, sources)).items

    def read_partial(self, sources: Iterable[SourceLike]) -> Resolved:
        """As `read_all`, with `rejected` in place of a final denial."""
        return run_blocking(_reads.read(self._core.lineage, sources, is_partial=True))

    def search(
        self, provider: str, goal: str, *, limit: int | None = None, audience: Iterable[str] | None = None
    ) -> Resolved:
        """Finds candidates. They join the lineage unless a later call's `included` leaves them out."""
        return run_blocking(_reads.search(self._core.lineage, provider, goal, limit, audience))

    def resolve(self, sources: Iterable[SourceLike], *, audience: Iterable[str] | None = None) -> Resolved:
        """As `search`, for the hits of an index of your own."""
        return run_blocking(_reads.resolve(self._core.lineage, sources, audience))

    def reread(self, *, max_bytes: float | None = None) -> list[Item]:
        """With `on_change="reread"`: reads the sources that have changed, for the prompt."""
        return run_blocking(_reads.reread(self._core.lineage, self._core.request, max_bytes))

    def call(
        self,
        send: Callable[[], T],
        *,
        prompt: object,
        included: Iterable[Item] | None = None,
        offered: Iterable[SourceLike] | None = None,
        model: str | None = None,
        user_input: str | None = None,
    ) -> T:
        """Passes the gate, records the manifest, runs `send`, and settles the attempt."""
        options = CallOptions(prompt, included, offered, model, user_input)
        return cast(T, run_blocking(self._core.call(send, options)))

    def stream(
        self,
        send: Callable[[], Iterable[T]],
        *,
        prompt: object,
        included: Iterable[Item] | None = None,
        offered: Iterable[SourceLike] | None = None,
        model: str | None = None,
        user_input: str | None = None,
    ) -> "Stream[T]":
        """As `call`, settled when the stream ends."""
        return Stream(run_blocking(self._core.stream(send, CallOptions(prompt, included, offered, model, user_input))))

    def attempt(
        self,
        *,
        prompt: object,
        included: Iterable[Item] | None = None,
        offered: Iterable[SourceLike] | None = None,
        model: str | None = None,
        user_input: str | None = None,
    ) -> "Attempt":
        """As `call`, but you send the prompt: in a `with` block, or before you call `settle`."""
        return Attempt(run_blocking(self._core.attempt(CallOptions(prompt, included, offered, model, user_input))))

    def write(self, source: SourceLike, content: _edits.Content, save: Callable[[], object] | None = None) -> None:
        """Announces the step's own edit (`None` deletes), then runs `save`. Without `save`, write afterwards."""
        run_blocking(_edits.write(self._core.lineage, source, content, save))

    def mutate(self, sources: Iterable[SourceLike] | str, work: Callable[[], T]) -> T:
        """Takes what changes in `sources` while `work` runs as the step's own edit.

        A provider's name means all of that provider in the lineage. Someone else's edit meanwhile can't be told apart.
        """
        return cast(T, run_blocking(_edits.mutate(self._core.lineage, sources, work)))

    def cite(self, sources: Iterable[SourceLike]) -> None:
        """Names sources that the output cites, from which the step's drift is computed."""
        run_blocking(self._core.cite(sources))

    def within(self, body: Callable[[], T]) -> T:
        """Runs `body` as a part of this step's body, on any thread."""
        return cast(T, run_blocking(self._core.within(body)))


class OpenStep(Step):
    """A step that its caller ends."""

    def flush(self) -> None:
        """Records all that the body has been handed so far. Call it before you save state that can outlive a crash."""
        run_blocking(self._core.flush())

    def finish(self, value: T) -> Handle[T]:
        """Binds the output. Raises if the step ends `unbound`."""
        return run_blocking(self._core.finish(value))

    def fail(self) -> None:
        """Closes the step, and its unsettled attempts, as failed. It raises no error of its own."""
        run_blocking(self._core.fail())


class Attempt:
    """One model call. A `with` block settles it: as failed if the block raises."""

    def __init__(self, core: AttemptCore) -> None:
        self._core = core
        self.id = core.id

    def evidence(self, source: SourceLike) -> Item:
        """Opens an offered reference, and records it."""
        return run_blocking(self._core.evidence(source))

    def settle(self, delivery: Delivery) -> None:
        """The first call counts."""
        run_blocking(self._core.settle(delivery))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        run_blocking(self._core.close(has_failed=kind is not None))


class Stream(Generic[T]):
    """The chunks of one model call."""

    def __init__(self, core: StreamCore) -> None:
        self._core = core

    def __iter__(self) -> Self:
        self._core.is_in_loop = True
        return self

    def __next__(self) -> T:
        chunk: T = run_blocking(self._core.next())
        if chunk is END:
            raise StopIteration
        return chunk

    def close(self) -> None:
        """Leaves the rest unread, and settles the attempt."""
        run_blocking(self._core.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
