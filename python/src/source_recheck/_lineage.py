"""Sees to it that all that an open step's body has been handed is in the step's stored lineage."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ._claims import Claim, Claims, unfinished_claim
from ._effects import Flow
from ._errors import Refused
from ._failures import Failure
from ._rereadable import filter_unchanged
from ._routes import MAX_LIST_ENTRIES, Audience, FilterResult, Routes, audience_of, new_id
from ._sightings import Sightings, receipt_of
from ._types import Consumer, Decision, Item, Ref, Resolved, Source

T = TypeVar("T")


def _closure(first: Iterable["Lineage"], after: Callable[["Lineage"], Iterable["Lineage"]]) -> list["Lineage"]:
    """`first`, and all that `after` leads to from there."""
    found = list(dict.fromkeys(first))
    known = set(found)
    for lineage in found:
        for other in after(lineage):
            if other not in known:
                known.add(other)
                found.append(other)
    return found


def _unfinished_in(bodies: Sequence["Lineage"]) -> list["Lineage"]:
    """The unfinished steps in these bodies, and in theirs."""
    return [other for other in _closure(bodies, lambda lineage: lineage.unfinished) if other not in bodies]


def bound_by(audience: Iterable[str] | None, *steps: "Lineage | None") -> Audience:
    """The members that a caller named, with those of the steps that it acts in."""
    return audience_of(audience, *[step.audience for step in steps if step])


class Lineage:
    def __init__(self, routes: Routes, outer: Sequence["Lineage"], audience: Audience, reports_not_found: bool) -> None:
        self.routes = routes
        self.step = new_id()
        #: The steps in whose bodies this one was started.
        self.outer = outer
        self.audience = audience
        self.reports_not_found = reports_not_found
        self.is_open = True
        self.has_failed = False
        #: A rereading step that started on a change. The gateway adds nothing to its lineage until it has caught up.
        self.is_outdated = False
        self.sightings = Sightings()
        #: Steps that can hand the body text without a handle: by an error, a stream or a variable.
        self.unfinished: dict[Lineage, None] = {}
        self._uses_all = False
        self._has_edited = False
        self._claims: dict[Claim, None] = {}
        #: What an outdated step has recalled, and the store has yet to be told of.
        self._recalled: dict[Claim, None] = {}

    def family(self) -> list["Lineage"]:
        """This step and the open ones around it."""
        return _closure([self], lambda lineage: [outer for outer in lineage.outer if outer.is_open])

    async def while_open(self, work: Callable[[], Flow[T]]) -> T | None:
        """`None` if this step ends first. Its output is then made, so nothing that passes later can reach it."""
        try:
            return await work() if self.is_open else None
        except Refused as error:
            if not self.is_open and error.code == "step_closed":
                return None
            raise

    async def as_own(self, claims: Claims, of: Routes) -> Claims:
        """`"all"` means one run's steps. For a step of another run they must be listed."""
        if claims != "all" or self.routes.run == of.run:
            return claims
        running = {lineage.step for lineage in self.family()}
        steps = await of.steps()
        return [unfinished_claim(step.id) for step in steps if step.status != "discarded" and step.id not in running]

    def note_claims(self, claims: Claims) -> None:
        if claims == "all":
            self._uses_all = True
        else:
            self._claims.update(dict.fromkeys(claims))

    def note_unfinished(self, other: "Lineage") -> None:
        """The body has started `other`, or is about to be handed text by it."""
        if other not in self.family():
            self.unfinished[other] = None

    def note_discarded(self, steps: Iterable[str]) -> None:
        """To discard a step is to say that nothing of it is kept."""
        ids = set(steps)
        for member in self.family():
            member.unfinished = {other: None for other in member.unfinished if other.step not in ids}

    def note_edit(self, source: Source, is_deleted: bool) -> None:
        self._has_edited = True
        for member in self.family():
            member.sightings.note_edit(source, is_deleted)

    async def note_resolved(self, resolved: Resolved) -> None:
        receipts = [receipt_of(item) for item in resolved.items]
        # A failing step can name only one list of candidates, so those that don't fit are recorded at once.
        room = max(0, MAX_LIST_ENTRIES - len(self.sightings.candidates))
        await self.record(self.sightings.unrecorded(receipts)[room:])
        self.sightings.note_resolved(receipts, resolved.references)

    async def gate(self, claims: Claims, consumer: Consumer | None, audience: Audience = ()) -> Decision:
        if self.is_outdated and self.is_open and consumer == "recall" and claims != "all":
            decision = await self.routes.gate(claims, None, consumer, bound_by(audience, self))
            self._note_recalled(claims)
            return decision
        await self._add_new_uses(await self._claims_on_unfinished([self]))
        return await self._add_uses(claims, consumer, audience)

    async def filter(self, claims: Sequence[Claim], audience: Audience) -> dict[Claim, FilterResult]:
        if self.is_outdated and self.is_open:
            results = await filter_unchanged(self.routes, claims, bound_by(audience, self))
            self._note_recalled([claim for claim in claims if results[claim].is_fresh])
            return results
        await self._add_new_uses(await self._claims_on_unfinished([self]))
        results = await self.routes.filter(claims, audience, self.step)
        self.note_claims([claim for claim in claims if results[claim].is_fresh])
        return results

    async def gate_recalled(self) -> None:
        """An attempt's own gate does not cover what was recalled and is not yet stored."""
        if self._recalled:
            await self.routes.gate(list(self._recalled), None, "recall", self.audience)

    async def add_recalled(self) -> None:
        if claims := list(self._recalled):
            await self._add_uses(claims, "recall")
        for claim in claims:
            self._recalled.pop(claim, None)

    async def take_output(self, inner: "Lineage", output_sha256: str) -> None:
        """An inner step has succeeded, and the body gets its output without asking a gate."""
        await self._add_uses([Claim(inner.step, output_sha256)])
        # The steps that it left open may yet be handed candidates, which only the client knows of.
        for other in _unfinished_in([inner]):
            if other.is_open:
                self.note_unfinished(other)
        self.unfinished.pop(inner, None)

    async def record(self, refs: Iterable[Ref | Item]) -> None:
        """Records the very versions that the body has seen, or is denied."""
        unrecorded = self.sightings.unrecorded(refs)
        await self.routes.read(self.step, unrecorded)
        self.sightings.note_recorded(unrecorded)

    async def record_candidates(self) -> None:
        await self.record(self.sightings.candidates)

    async def claims_in_sight(self) -> tuple[bool, list[Claim]]:
        """What the body can see of other steps: the unfinished ones, and all that the bodies around it hold.

        That is copied, since a use of an outer step would also bring what it reads after this one has ended.
        The first value says whether it sees all of its run.
        """
        around = self._around()
        # Taken first: a step that succeeds meanwhile moves from the unfinished ones to its outer step's claims.
        claims = await self._claims_on_unfinished([self, *around])
        sees_all = False
        for outer in around:
            everything = await self.as_own("all", outer.routes) if outer._uses_all else []
            sees_all = sees_all or everything == "all"
            claims += [*outer._claims, *([] if everything == "all" else everything)]
        # An outer step's edits count only for a gate that covers it.
        editors = [unfinished_claim(outer.step) for outer in around if claims and outer._has_edited]
        return sees_all, editors + claims

    async def add_what_is_in_sight(self) -> None:
        """Adds those claims, and the sources that the bodies around it were handed."""
        sees_all, claims = await self.claims_in_sight()
        if sees_all and not self._uses_all:
            await self._add_uses("all")
        await self._add_new_uses(claims)
        around = [outer.sightings for outer in self._around()]
        await self.record([ref for sightings in around for ref in (*sightings.recorded, *sightings.candidates)])

    async def fail(self, settle_attempts: Callable[[], Flow[None]]) -> None:
        """Closes the step as failed. A gate on "all" covers it still, since a conversation may hold what it saw."""
        others = _unfinished_in([self])
        seen = [item for each in (self, *others) if each.is_open for item in each.sightings.candidates]
        seen_steps = [other.step for other in others if unfinished_claim(other.step) not in self._claims]
        seen_steps += [claim.step for claim in self._recalled]
        self.is_open = False
        self.has_failed = True
        await self.routes.failures.report(Failure(self.step, seen, seen_steps, settle_attempts))

    def _note_recalled(self, claims: Sequence[Claim]) -> None:
        self._recalled.update((claim, None) for claim in claims if claim not in self._claims)
        self.note_claims(claims)

    def _around(self) -> list["Lineage"]:
        return _closure(self.outer, lambda lineage: lineage.outer)

    async def _claims_on_unfinished(self, bodies: Sequence["Lineage"]) -> list[Claim]:
        """Answers once the store has all that those steps were handed."""
        others = _unfinished_in(bodies)
        for other in others:
            await other.while_open(other.add_recalled)
            await other.while_open(other.record_candidates)
            await other.routes.failures.resend()
        return [unfinished_claim(other.step) for other in others]

    async def _add_uses(self, claims: Claims, consumer: Consumer | None = None, audience: Audience = ()) -> Decision:
        decision = await self.routes.gate(claims, self.step, consumer, audience)
        self.note_claims(claims)
        return decision

    async def _add_new_uses(self, claims: Iterable[Claim]) -> None:
        if added := [claim for claim in dict.fromkeys(claims) if claim not in self._claims]:
            await self._add_uses(added)
