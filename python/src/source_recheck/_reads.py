"""How a step is handed sources."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from ._ambient import enclosing, share_with_enclosing
from ._effects import Flow
from ._errors import Denied, NotFound, own_denial
from ._lineage import Lineage, bound_by
from ._rereadable import assert_byte_limit, fitting, sources_in
from ._routes import StartRequest
from ._types import Item, Reason, Resolved, SourceLike
from ._wire import listed

T = TypeVar("T")

# Under `report_not_found` these get one answer, so that hidden looks the same as missing.
_NOT_FOUND = "Not found."
_NOT_FOUND_CODES = {
    "source_missing",
    "source_forbidden",
    "source_revoked",
    "source_unreadable",
    "excerpt_not_found",
    "reference_not_offered",
}


def _masked(resolved: Resolved) -> Resolved:
    rejected = [
        Reason("source_missing", _NOT_FOUND, reason.source) if reason.code in _NOT_FOUND_CODES else reason
        for reason in resolved.rejected
    ]
    return replace(resolved, rejected=rejected)


async def reading(lineage: Lineage, request: Callable[[], Flow[T]]) -> T:
    share_with_enclosing(lineage)
    try:
        return await request()
    except Denied as denial:
        # Any other denial, such as a halted run or an outage, stays a denial.
        if not lineage.reports_not_found or any(each.code not in _NOT_FOUND_CODES for each in denial.decision.reasons):
            raise
    # Outside the handler, so that it has no context: an engine may show all of an error to the model.
    raise NotFound(_NOT_FOUND)


async def hand_out(lineage: Lineage, items: list[Item]) -> None:
    """Notes what was read. A step may read for the body of another, whose audience the gateway did not ask about."""
    lineage.sightings.note_read(items)
    audience = tuple(member for member in bound_by((), *enclosing()) if member not in lineage.audience)
    if audience and items and (rejected := (await lineage.routes.resolve(items, audience)).rejected):
        raise own_denial(rejected[0])


async def read(lineage: Lineage, sources: Iterable[SourceLike], is_partial: bool = False) -> Resolved:
    refs = listed(sources, "sources")
    result = await reading(lineage, lambda: lineage.routes.read(lineage.step, refs, is_partial))
    await reading(lineage, lambda: hand_out(lineage, result.items))
    return _masked(result) if lineage.reports_not_found else result


async def resolve(lineage: Lineage, sources: Iterable[SourceLike], audience: Iterable[str] | None) -> Resolved:
    refs, members = listed(sources, "sources"), bound_by(audience, lineage, *enclosing())
    result = await reading(lineage, lambda: lineage.routes.resolve(refs, members))
    await lineage.note_resolved(result)
    return _masked(result) if lineage.reports_not_found else result


async def search(
    lineage: Lineage, provider: str, goal: str, limit: int | None, audience: Iterable[str] | None
) -> Resolved:
    members = bound_by(audience, lineage, *enclosing())
    result = await reading(lineage, lambda: lineage.routes.search(provider, goal, limit, members))
    await lineage.note_resolved(result)
    if not lineage.reports_not_found:
        return result
    # That a search had a hit which was then refused would tell that the source exists.
    return replace(result, rejected=[reason for reason in result.rejected if reason.code not in _NOT_FOUND_CODES])


async def reread(lineage: Lineage, start: StartRequest, max_bytes: float | None) -> list[Item]:
    if start.on_change != "reread":
        raise TypeError('reread() is for a step that was started with on_change="reread".')
    assert_byte_limit(max_bytes, "max_bytes")
    share_with_enclosing(lineage)
    # The gate is asked again, since more may have changed while the body ran.
    decision = await lineage.routes.start(start, is_repeat=True)
    items = (await lineage.routes.read(lineage.step, sources_in(decision.notices))).items
    shown = items if max_bytes is None else fitting(items, max_bytes)
    await hand_out(lineage, shown)
    return shown
