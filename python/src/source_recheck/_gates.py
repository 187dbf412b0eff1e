"""The gates of a run, or of one of its steps."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ._ambient import enclosing
from ._claims import Claim, ClaimedUses, Claims, changed_meanwhile, claim_each
from ._effects import Flow
from ._errors import Denied, Refused
from ._lineage import Lineage, bound_by
from ._rereadable import FilterOptions, assert_reread_options, changed_behind, filter_rereadable
from ._routes import Audience, FilterResult, Routes, audience_of
from ._types import Consumer, Decision, Filtered, Handle, OnChange, U, Uses

T = TypeVar("T")


class Gates:
    """What passes also joins the lineage of the step in whose body the caller runs, even a step of another run."""

    def __init__(self, routes: Routes, own: Lineage | None = None) -> None:
        self._routes = routes
        self._own = own

    async def gate(self, uses: Uses, consumer: Consumer | None, audience: Iterable[str] | None) -> Decision:
        claimed = ClaimedUses(uses)
        decision = await self._pass(claimed.claims, consumer, audience_of(audience))
        claimed.assert_intact()
        return decision

    async def use(self, handle: Handle[T], consumer: Consumer | None, audience: Iterable[str] | None) -> T:
        await self.gate([handle], consumer, audience)
        return handle.get("value")  # type: ignore[return-value, unused-ignore]

    async def filter(
        self,
        uses: Sequence[U],
        audience: Iterable[str] | None,
        only_enforced: bool,
        on_change: OnChange | None,
        max_reread_bytes: float | None,
    ) -> Filtered[U]:
        claimed = claim_each(uses)
        assert_reread_options(on_change, max_reread_bytes)
        first, others = self._consumers()
        options = FilterOptions(bound_by(audience, first, *others), only_enforced, on_change, max_reread_bytes)
        claims = [each.claim for each in claimed]
        results = await (self._filter_enforced if only_enforced else self._filter)(claims, options)
        fresh, dropped, reasons, kept = [], [], [], []
        for each in claimed:
            result = results[each.claim]
            passes = result.is_fresh or (only_enforced and result.verdict == "would_deny")
            if passes and each.is_intact():
                fresh.append(each.use)
                kept.append(result)
            else:
                dropped.append(each.use)
                reasons.append([changed_meanwhile([each.claim.step])] if passes else result.reasons)
        return Filtered(fresh, dropped, reasons, changed_behind(kept) if on_change == "reread" else [])

    def _consumers(self) -> tuple[Lineage | None, list[Lineage]]:
        """The step that the gate acts for, if this run has one here, and the other steps that must know."""
        around = enclosing() if self._own else enclosing(self._routes)
        first = self._own or next((each for each in around if each.routes.is_same_run(self._routes)), None)
        return first, [lineage for lineage in around if lineage is not first]

    async def _act_for(self, lineage: Lineage | None, work: Callable[[Lineage], Flow[T]]) -> T | None:
        """A closed step's own gates fail. A run's go on without the step."""
        if self._own:
            return await work(self._own)
        return await lineage.while_open(partial(work, lineage)) if lineage else None

    async def _pass(self, claims: Claims, consumer: Consumer | None, audience: Audience) -> Decision:
        async def join(lineage: Lineage) -> None:
            await lineage.gate(await lineage.as_own(claims, self._routes), consumer)

        first, others = self._consumers()
        audience = bound_by(audience, *others)
        decision = await self._act_for(first, lambda lineage: lineage.gate(claims, consumer, audience))
        decision = decision or await self._routes.gate(claims, None, consumer, bound_by(audience, first))
        for lineage in others:
            await lineage.while_open(partial(join, lineage))
        return decision

    async def _filter(self, claims: list[Claim], options: FilterOptions) -> dict[Claim, FilterResult]:
        first, others = self._consumers()
        if options.on_change == "reread":
            return await filter_rereadable(self._routes, claims, options)
        results = await self._act_for(first, lambda lineage: lineage.filter(claims, options.audience))
        if results is None:
            results = await self._routes.filter(claims, options.audience)
        for lineage in others:
            rest = [claim for claim in claims if results[claim].is_fresh]
            results.update(await lineage.while_open(partial(lineage.filter, rest, ())) or {})
        return results

    async def _filter_enforced(self, claims: list[Claim], options: FilterOptions) -> dict[Claim, FilterResult]:
        try:
            results = await self._filter(claims, options)
        except Denied:
            # Observe mode softens no filter, but it does let a gate through an outage.
            if not await self._is_softened(claims, options.audience):
                raise
            results = {claim: FilterResult(False, "would_deny", []) for claim in claims}
        # A filter adds only the fresh ones to a step's lineage.
        softened = [claim for claim in claims if results[claim].verdict == "would_deny"]
        if softened and options.on_change != "reread" and (self._own or enclosing(self._routes)):
            await self._pass(softened, "recall", options.audience)
        return results

    async def _is_softened(self, claims: list[Claim], audience: Audience) -> bool:
        with suppress(Denied, Refused):
            return (await self._routes.gate(claims, None, "recall", audience)).verdict == "would_deny"
        return False
