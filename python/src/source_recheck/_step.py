"""A step, from its gate to its end."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ._ambient import abandoned, enclosing, within
from ._attempts import AttemptCore, CallOptions
from ._claims import Claim, ClaimedUses, Claims
from ._effects import Call, require_callable
from ._errors import Denied, Refused, own_denial
from ._gates import Gates
from ._hash import hash_value
from ._lineage import Lineage, bound_by
from ._rereadable import assert_reread_options
from ._routes import MAX_LIST_ENTRIES, Routes, StartRequest, new_id, parts
from ._streams import StreamCore
from ._types import Consumer, Handle, OnChange, Reason, Redo, SourceLike, Use, Uses
from ._wire import fields, listed, source_of

T = TypeVar("T")


@dataclass(frozen=True)
class StepOptions:
    uses: Uses
    consumer: Consumer | None
    audience: Iterable[str] | None
    on_change: OnChange | None
    implied: Sequence[Use]
    report_not_found: bool | None


async def _bundled(routes: Routes, claims: list[Claim]) -> list[Claim]:
    """One request takes 1,000 uses. Each part of more becomes a step that makes no attempt, and so hides nothing."""
    while len(claims) > MAX_LIST_ENTRIES:
        bundles = []
        for part in parts(claims):
            bundle = Claim(new_id(), hash_value(None))
            await routes.start(StartRequest(bundle.step, "uses", part, on_change="reread"))
            await routes.finish(bundle.step, {"outcome": "succeeded", "outputSha256": bundle.output_sha256})
            bundles.append(bundle)
        claims = bundles
    return claims


async def _claims_of_rereading(lineage: Lineage, own: Claims) -> Claims:
    """Only its start admits what has changed, so a rereading step lists there all that it will inherit."""
    if own == "all":
        return own
    _, in_sight = await lineage.claims_in_sight()
    lineage.note_claims([*own, *in_sight])
    return await _bundled(lineage.routes, [*own, *in_sight])


def _new_lineage(routes: Routes, options: StepOptions) -> Lineage:
    # Of this run only: a task that was made in a body keeps its context for good.
    outer = enclosing(routes) + [each for each in abandoned() if each.routes.run == routes.run]
    audience = bound_by(options.audience, *outer)
    inherited = any(each.reports_not_found for each in outer)
    return Lineage(routes, outer, audience, inherited if options.report_not_found is None else options.report_not_found)


async def start_step(routes: Routes, name: str, options: StepOptions) -> "StepCore":
    assert_reread_options(options.on_change)
    own, implied = ClaimedUses(options.uses), ClaimedUses(options.implied)
    lineage = _new_lineage(routes, options)
    is_rereading = options.on_change == "reread"
    claims = await _claims_of_rereading(lineage, own.claims) if is_rereading else own.claims
    first: Claims = claims if claims == "all" else claims[:MAX_LIST_ENTRIES]
    request = StartRequest(lineage.step, name, first, options.consumer, options.on_change, lineage.audience)
    lineage.is_outdated = bool((await routes.start(request)).notices)
    step = StepCore(lineage, request)
    try:
        lineage.note_claims(first)
        if is_rereading:
            lineage.note_claims(implied.claims)
        # Each of these gates covers the step's lineage so far, so the last covers the whole list at one moment.
        if claims != "all" and len(claims) > MAX_LIST_ENTRIES:
            await lineage.gate(claims[MAX_LIST_ENTRIES:], options.consumer)
        await lineage.add_what_is_in_sight()
        own.assert_intact()
    except BaseException:
        await step.fail()
        raise
    for outer in lineage.outer:
        outer.note_unfinished(lineage)
    return step


class StepCore:
    def __init__(self, lineage: Lineage, request: StartRequest) -> None:
        self.lineage = lineage
        self.request = request
        self.gates = Gates(lineage.routes, lineage)
        self._attempts: list[AttemptCore] = []
        self._streams: list[StreamCore] = []
        self._cites: list[dict[str, str]] | None = None
        self._has_ended = False

    async def attempt(self, options: CallOptions) -> AttemptCore:
        attempt = AttemptCore(self.lineage)
        self._attempts.append(attempt)
        await attempt.open(options)
        if not self.lineage.is_open:
            raise Refused("step_closed", 409, "The step ended while this call was at the gate.")
        return attempt

    async def call(self, send: Callable[[], object], options: CallOptions) -> Any:
        require_callable(send, "step.call(send, prompt=…)")
        return await (await self.attempt(options)).call(send)

    async def stream(self, send: Callable[[], object], options: CallOptions) -> StreamCore:
        require_callable(send, "step.stream(send, prompt=…)")
        stream = StreamCore(await self.attempt(options))
        await stream.open(send)
        self._streams.append(stream)
        return stream

    async def cite(self, sources: Iterable[SourceLike]) -> None:
        self._cites = [*(self._cites or []), *[source_of(each)._asdict() for each in listed(sources, "sources")]]

    async def within(self, body: Callable[[], object]) -> Any:
        require_callable(body, "step.within(body)")
        with within(self.lineage):
            return await Call(body)

    async def complete(self, body: Callable[[], object]) -> Handle[Any]:
        """Runs the whole body, and binds what it returns."""
        try:
            value = await self.within(body)
        except BaseException:
            await self.fail()
            raise
        return await self.finish(value)

    async def flush(self) -> None:
        await self.lineage.add_what_is_in_sight()
        await self.lineage.add_recalled()
        await self.lineage.record_candidates()

    async def finish(self, value: T) -> Handle[T]:
        for around in enclosing():
            self.lineage.note_unfinished(around)
        try:
            output_sha256 = await self._bind(value)
        except BaseException:
            await self.fail()
            raise
        for outer in self.lineage.outer:
            await outer.while_open(partial(outer.take_output, self.lineage, output_sha256))
        return {"value": value, "step": self.lineage.step}

    async def fail(self) -> None:
        if not self._has_ended:
            self._has_ended = True
            await self.lineage.fail(self._fail_attempts)

    async def _fail_attempts(self) -> None:
        for attempt in list(self._attempts):
            with suppress(Denied, Refused):
                await attempt.conclude("failed")

    async def _bind(self, value: object) -> str:
        step, output_sha256 = self.lineage.step, hash_value(value)
        for stream in list(self._streams):
            await stream.close_if_left()
        for attempt in list(self._attempts):
            await attempt.conclude(None)
        await self.flush()
        self.lineage.is_open = False
        body = fields(outcome="succeeded", outputSha256=output_sha256, cites=self._cites)
        status = (await self.lineage.routes.finish(step, body)).status
        self._has_ended = True
        if status == "succeeded":
            return output_sha256
        hint = " Wait for each call, and read or close each stream, before the body returns."
        code, detail = ("attempt_unsettled", hint) if status == "unbound" else ("output_unbound", "")
        reason = Reason(code, f"The step ended {status}.{detail}", steps=[step])
        raise own_denial(reason, [Redo(step, self.request.name)])
