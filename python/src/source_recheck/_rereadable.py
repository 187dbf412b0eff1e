"""Sorts out what a rereading step could start on, and whose changed sources fit its prompt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ._claims import Claim
from ._routes import Audience, FilterResult, Routes
from ._types import Item, OnChange, Reason, Source, Verdict
from ._wire import source_of

#: About 25,000 tokens.
DEFAULT_MAX_REREAD_BYTES = 100_000


@dataclass(frozen=True)
class FilterOptions:
    audience: Audience
    only_enforced: bool
    on_change: OnChange | None
    max_reread_bytes: float | None


def assert_byte_limit(limit: object, name: str) -> None:
    if limit is not None and not (isinstance(limit, int | float) and limit >= 0):
        raise ValueError(f"`{name}` must be a number, from 0.")


def assert_reread_options(on_change: object, max_reread_bytes: object = None) -> None:
    """Raises a `ValueError` for a wrong one."""
    if on_change not in (None, "deny", "reread"):
        raise ValueError('`on_change` must be "deny" or "reread".')
    assert_byte_limit(max_reread_bytes, "max_reread_bytes")


def sources_in(notices: Iterable[Reason]) -> list[Source]:
    return list(dict.fromkeys(notice.source for notice in notices if notice.source))


def changed_behind(results: Iterable[FilterResult]) -> list[Source]:
    return sources_in(notice for result in results for notice in result.notices)


def fitting(items: Sequence[Item], max_bytes: float) -> list[Item]:
    """The smallest texts that fit together, in the order given."""
    kept, total = [], 0
    for size, index in sorted((len(item.text.encode()), at) for at, item in enumerate(items) if item.text is not None):
        total += size
        if total <= max_bytes:
            kept.append(index)
    return [items[index] for index in sorted(kept)]


async def filter_rereadable(
    routes: Routes, claims: Sequence[Claim], options: FilterOptions
) -> dict[Claim, FilterResult]:
    results = await routes.filter(claims, options.audience, on_change="reread")
    fresh = [claim for claim in claims if results[claim].is_fresh]
    sources = changed_behind(results[claim] for claim in fresh)
    if not sources:
        return results
    current = await routes.resolve(sources, ())
    limit = DEFAULT_MAX_REREAD_BYTES if options.max_reread_bytes is None else options.max_reread_bytes
    fits = {source_of(item) for item in fitting(current.items, limit)}
    too_large = {
        claim: [notice for notice in results[claim].notices if notice.source and notice.source not in fits]
        for claim in fresh
    }
    over = [claim for claim in fresh if too_large[claim]]
    if not over:
        return results

    # Only the gateway knows whether the project's mode lets a change through.
    strictly = await routes.filter(over, options.audience) if options.only_enforced else {}
    verdict: Verdict = "would_deny" if any(each.verdict == "would_deny" for each in strictly.values()) else "deny"
    results.update((claim, FilterResult(False, verdict, too_large[claim])) for claim in over)
    # The own edits of what was dropped no longer count for the rest.
    rest = [claim for claim in fresh if results[claim].is_fresh]
    if verdict == "would_deny" or not rest:
        return results
    return results | await filter_rereadable(routes, rest, options)


async def filter_unchanged(routes: Routes, claims: Sequence[Claim], audience: Audience) -> dict[Claim, FilterResult]:
    """What a rereading step can add to its lineage later: for it, the catching up of other steps does not count."""
    results = await routes.filter(claims, audience, on_change="reread")
    return {
        claim: FilterResult(False, "deny", result.notices) if result.is_fresh and result.notices else result
        for claim, result in results.items()
    }
