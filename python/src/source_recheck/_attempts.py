"""One model call of a step: its manifest, its evidence, and how it ended."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, get_args

from . import _wire as wire
from ._ambient import share_with_enclosing
from ._effects import Call, Effect, Latch, Released
from ._hash import hash_value
from ._lineage import Lineage
from ._reads import hand_out, reading
from ._routes import MAX_LIST_ENTRIES, new_id
from ._sightings import receipt_of
from ._types import Delivery, Item, SourceLike


@dataclass(frozen=True)
class CallOptions:
    prompt: object
    included: Iterable[Item] | None
    offered: Iterable[SourceLike] | None
    model: str | None
    user_input: str | None


class AttemptCore:
    def __init__(self, lineage: Lineage) -> None:
        self.id = new_id()
        self._lineage = lineage
        self._send = lineage.routes.send
        self._path = f"/attempts/{self.id}"
        self._gate_ended = Latch()
        self._is_stored = False
        self._is_settled = False
        self._delivery: Delivery | None = None

    async def open(self, options: CallOptions) -> None:
        try:
            await self._store(options)
        finally:
            self._gate_ended.release()

    async def _store(self, options: CallOptions) -> None:
        def parse(reply: wire.Json) -> None:
            wire.passing(reply)
            wire.expect(reply["attempt"]["id"] == self.id)

        lineage, sightings = self._lineage, self._lineage.sightings
        prompt_sha256 = hash_value(options.prompt)
        user_input_sha256 = None if options.user_input is None else hash_value(options.user_input)
        share_with_enclosing(lineage)
        await lineage.add_what_is_in_sight()
        await lineage.gate_recalled()
        candidates = sightings.candidates
        chosen = sightings.items if options.included is None else wire.listed(options.included, "included")
        offered = sightings.references if options.offered is None else wire.listed(options.offered, "offered")
        receipts = [receipt_of(item) for item in chosen]
        included = receipts[-MAX_LIST_ENTRIES:]
        await lineage.record(receipts[:-MAX_LIST_ENTRIES])
        body = wire.fields(
            id=self.id,
            promptSha256=prompt_sha256,
            included=[wire.receipt_body(item) for item in included],
            offered=[wire.source_of(source)._asdict() for source in offered],
            model=options.model,
            userInputSha256=user_input_sha256,
        )
        # The model was never called, so an attempt whose reply was lost must not leave the step unbound.
        undo = (f"{self._path}/settle", {"delivery": "failed"})
        await self._send(f"/steps/{lineage.step}/attempts", body, parse, undo)
        self._is_stored = True
        sightings.note_read(included)
        sightings.drop_candidates(candidates)

    async def evidence(self, given: SourceLike) -> Item:
        def parse(reply: wire.Json) -> Item:
            wire.expect(reply["item"]["id"] == source.id)
            return wire.item(reply["item"])

        source = wire.source_of(given)
        item = await reading(self._lineage, lambda: self._send(f"{self._path}/evidence", source._asdict(), parse))
        await reading(self._lineage, lambda: hand_out(self._lineage, [item]))
        return item

    async def settle(self, delivery: Delivery) -> None:
        """The first call counts. A later one sends the same again, if that has not arrived."""
        if delivery not in get_args(Delivery):
            raise ValueError('`delivery` must be "responded", "failed" or "unknown".')
        first = self._delivery = self._delivery or delivery
        if self._is_stored and not self._is_settled:
            path, body = f"{self._path}/settle", {"delivery": first}
            await self._send(path, body, lambda reply: wire.expect(reply["attempt"]["delivery"] == first))
            self._is_settled = True

    async def settle_quietly(self, delivery: Delivery) -> None:
        self._delivery = self._delivery or delivery
        await self._lineage.routes.connection.clean_up(lambda: self.settle(delivery))

    async def close(self, has_failed: bool) -> None:
        await (self.settle_quietly("failed") if has_failed else self.settle("responded"))

    async def conclude(self, otherwise: Delivery | None) -> None:
        """Before its step closes: waits for its gate, and sees that the gateway knows how it ended, if it has."""
        if not self._gate_ended.is_released:
            await Released(self._gate_ended, self._lineage.routes.connection.longest_exchange)
        if delivery := self._delivery or otherwise:
            await self.settle(delivery)

    async def perform(self, effect: Effect[Any]) -> Any:
        """If the caller's code raises, the attempt has failed."""
        try:
            return await effect
        except BaseException:
            await self.settle_quietly("failed")
            raise

    async def call(self, send: Callable[[], object]) -> Any:
        answer = await self.perform(Call(send))
        await self.settle("responded")
        return answer
