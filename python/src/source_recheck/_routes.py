"""The routes of one run, for lists of any length. Each says what a success must look like."""

import re
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from . import _wire as wire
from ._claims import Claim, Claims
from ._transport import Connection
from ._types import Consumer, Decision, OnChange, Reason, Resolved, Source, SourceLike, StepRecord, Verdict
from ._wire import Json, each, expect, fields

if TYPE_CHECKING:
    from ._failures import FailureReports

T = TypeVar("T")
Audience = tuple[str, ...]

MAX_LIST_ENTRIES = 1000


def parts(entries: Sequence[T]) -> list[Sequence[T]]:
    """A list in parts that one request can take."""
    return [entries[at : at + MAX_LIST_ENTRIES] for at in range(0, len(entries), MAX_LIST_ENTRIES)]


def new_id() -> str:
    return secrets.token_hex(16)


def audience_of(*lists: Iterable[str] | None) -> Audience:
    """The members of all these lists."""
    given = [wire.listed(actors, "audience") for actors in lists if actors is not None]
    members = [actor for actors in given for actor in actors]
    if not all(isinstance(actor, str) and actor for actor in members):
        raise TypeError('`audience` must be a list of actors, such as ["bob"].')
    return tuple(dict.fromkeys(members))


def _uses(claims: Claims) -> object:
    return claims if claims == "all" else [claim.body() for claim in claims]


@dataclass(frozen=True)
class StartRequest:
    id: str
    name: str
    uses: Claims
    consumer: Consumer | None = None
    on_change: OnChange | None = None
    audience: Audience = ()


@dataclass(frozen=True)
class FilterResult:
    is_fresh: bool
    verdict: Verdict
    reasons: list[Reason]
    notices: list[Reason] = field(default_factory=list)


def _filter_results(count: int, reply: Json) -> list[FilterResult]:
    def parse(body: Json) -> FilterResult:
        reasons, notices = each(wire.reason, body["reasons"]), each(wire.reason, body.get("notices", []))
        return FilterResult(body["fresh"] is True, body["verdict"], reasons, notices)

    wire.passing(reply)
    expect(len(reply["results"]) == count)
    return each(parse, reply["results"])


def _resolved(reply: Json) -> Resolved:
    references = each(wire.source, reply.get("references", []))
    return Resolved(each(wire.item, reply["items"]), references, each(wire.reason, reply["rejected"]))


def _joined(replies: Sequence[Resolved]) -> Resolved:
    return Resolved(
        [item for reply in replies for item in reply.items],
        [reference for reply in replies for reference in reply.references],
        [reason for reply in replies for reason in reply.rejected],
    )


class Routes:
    def __init__(self, connection: Connection, failures: "FailureReports", run: str) -> None:
        self.connection = connection
        self.failures = failures
        self.run = run
        self.send = connection.send
        self._path = f"/runs/{run}"

    def is_same_run(self, other: "Routes") -> bool:
        """Two clients may reach one gateway. Taking them for two costs a further gate, and loses nothing."""
        return self.connection is other.connection and self.run == other.run

    async def start(self, request: StartRequest, is_repeat: bool = False) -> Decision:
        """Sent again for a step that is open, it passes the gate again."""

        def parse(reply: Json) -> Decision:
            expect(reply["step"]["id"] == request.id)
            return wire.passing(reply)

        await self._report_failures_in(request.uses)
        body = fields(
            id=request.id,
            name=request.name,
            consumer=request.consumer,
            uses=_uses(request.uses),
            onChange=request.on_change,
            audience=request.audience or None,
        )
        undo = None if is_repeat else (f"/steps/{request.id}/finish", {"outcome": "failed"})
        return await self.send(f"{self._path}/steps", body, parse, undo)

    async def gate(self, claims: Claims, step: str | None, consumer: Consumer | None, audience: Audience) -> Decision:
        await self._report_failures_in(claims)
        lists: Sequence[Claims] = [claims] if claims == "all" or not claims else parts(claims)
        decisions = []
        for part in lists:
            body = fields(consumer=consumer, uses=_uses(part), step=step, audience=audience or None)
            decisions.append(await self.send(f"{self._path}/gate", body, wire.passing))
        return next((decision for decision in decisions if decision.verdict != "allow"), decisions[-1])

    async def filter(
        self, claims: Sequence[Claim], audience: Audience, step: str | None = None, on_change: OnChange | None = None
    ) -> dict[Claim, FilterResult]:
        await self._report_failures_in(claims)
        results: dict[Claim, FilterResult] = {}
        for part in parts(claims) or [[]]:
            body = fields(uses=_uses(part), step=step, onChange=on_change, audience=audience or None)
            answers = await self.send(f"{self._path}/filter", body, partial(_filter_results, len(part)))
            results.update(zip(part, answers, strict=True))
        return results

    async def resolve(self, sources: Sequence[SourceLike], audience: Audience) -> Resolved:
        refs = [wire.ref_body(source) for source in sources]
        bodies = [fields(sources=part, audience=audience or None) for part in parts(refs) or [[]]]
        return _joined([await self.send(f"{self._path}/resolve", body, _resolved) for body in bodies])

    async def search(self, provider: str, goal: str, limit: int | None, audience: Audience) -> Resolved:
        body = fields(provider=provider, goal=goal, limit=limit, audience=audience or None)
        return await self.send(f"{self._path}/resolve", body, _resolved)

    async def read(self, step: str, sources: Sequence[SourceLike], is_partial: bool = False) -> Resolved:
        def parse(reply: Json) -> Resolved:
            read = _resolved(reply)
            expect(is_partial or (read.items and not read.rejected))
            return read

        bodies = [{"sources": part, "partial": is_partial} for part in parts([wire.ref_body(s) for s in sources])]
        return _joined([await self.send(f"/steps/{step}/read", body, parse) for body in bodies])

    async def announce(self, step: str, source: Source, source_hash: str | None) -> None:
        body = {"source": source._asdict(), "sourceHash": source_hash}
        await self.send(f"/steps/{step}/writes", body, lambda reply: expect(reply["write"]))

    async def start_mutation(self, step: str, body: object) -> str:
        def parse(reply: Json) -> str:
            expect(re.fullmatch(r"\w+", reply["mutation"]["id"]))
            return wire.text(reply["mutation"]["id"])

        return await self.send(f"/steps/{step}/mutations", body, parse)

    async def end_mutation(self, mutation: str) -> tuple[list[Source], list[Source]]:
        """Answers with the sources that have changed, and those of them that were deleted."""
        return await self.send(
            f"/mutations/{mutation}/end",
            {},
            lambda reply: (each(wire.source, reply["changed"]), each(wire.source, reply["deleted"])),
        )

    async def finish(self, step: str, body: object) -> StepRecord:
        def parse(reply: Json) -> StepRecord:
            record = wire.step_record(reply["step"])
            expect(record.id == step and record.status != "open")
            return record

        return await self.send(f"/steps/{step}/finish", body, parse)

    async def steps(self) -> list[StepRecord]:
        cursor: str | None = None

        def parse(reply: Json) -> tuple[list[StepRecord], str | None]:
            expect(reply["next"] is None or wire.text(reply["next"]) != cursor)
            return each(wire.step_record, reply["steps"]), reply["next"]

        steps: list[StepRecord] = []
        while True:
            query = f"limit={MAX_LIST_ENTRIES}" + (f"&cursor={quote(cursor, safe='')}" if cursor else "")
            page, cursor = await self.send(f"{self._path}/steps?{query}", None, parse)
            steps += page
            if not cursor:
                return steps

    async def discard(self, ids: Sequence[str]) -> list[str]:
        discarded: list[str] = []
        for part in parts(ids):
            path = f"{self._path}/discard"
            discarded += await self.send(path, {"steps": part}, lambda reply: each(wire.text, reply["discarded"]))
        return list(dict.fromkeys(discarded))

    async def end(self) -> None:
        def parse(reply: Json) -> None:
            expect(reply["run"]["id"] == self.run and reply["run"]["status"] != "running")

        await self.send(f"{self._path}/end", {}, parse)

    async def _report_failures_in(self, claims: Claims) -> None:
        """Before a gate: the gateway must know what the failed steps that it covers had seen."""
        if claims == "all" or any(claim.is_unfinished for claim in claims):
            await self.failures.resend()
