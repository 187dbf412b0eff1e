"""How a step tells the gateway of its own edits."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ._claims import claim_each
from ._effects import Call, Latch, Released, require_callable
from ._errors import Denied
from ._hash import hash_content
from ._lineage import Lineage
from ._routes import parts
from ._types import SourceLike, Use
from ._wire import listed, source_of

Content = str | bytes | bytearray | memoryview | None

_MAX_REPEATS = 1

#: The mutations under way in this process, each with its step. Their links come only when they end.
_open_mutations: dict[Latch, Lineage] = {}


async def _record_what_was_seen(lineage: Lineage) -> None:
    """After the edit, the versions that were seen could no longer be recorded."""
    for member in lineage.family():
        await member.record_candidates()


def _hash_of(content: Content) -> str | None:
    if content is None:
        return None
    if not isinstance(content, str | bytes | bytearray | memoryview):
        raise TypeError("`content` must be the text or bytes that will be written, or None for a deletion.")
    try:
        return hash_content(content.encode() if isinstance(content, str) else bytes(content))
    except UnicodeEncodeError:
        pass
    # Outside the handler, whose error holds the text.
    raise ValueError("`content` holds a lone surrogate, which has no UTF-8 form. Give the bytes that will be written.")


async def write(lineage: Lineage, given: SourceLike, content: Content, save: Callable[[], object] | None) -> None:
    source, source_hash = source_of(given), _hash_of(content)
    if save is not None:
        require_callable(save, "step.write(source, content, save)")
    await _record_what_was_seen(lineage)
    await lineage.routes.announce(lineage.step, source, source_hash)
    lineage.note_edit(source, content is None)
    if save is not None:
        await Call(save)


def _mutation_bodies(sources: Iterable[SourceLike] | str) -> list[object]:
    if isinstance(sources, str):
        return [{"provider": sources}]
    return [{"sources": part} for part in parts([source_of(each)._asdict() for each in listed(sources, "sources")])]


async def _end(lineage: Lineage, mutations: list[str]) -> None:
    for mutation in mutations:
        changed, deleted = await lineage.routes.end_mutation(mutation)
        for source in changed:
            lineage.note_edit(source, source in deleted)


async def mutate(lineage: Lineage, sources: Iterable[SourceLike] | str, work: Callable[[], object]) -> Any:
    require_callable(work, "step.mutate(sources, work)")
    bodies = _mutation_bodies(sources)
    await _record_what_was_seen(lineage)
    await lineage.add_what_is_in_sight()
    mutations = [await lineage.routes.start_mutation(lineage.step, body) for body in bodies]
    ended = Latch()
    _open_mutations[ended] = lineage
    try:
        return await Call(work)
    finally:
        try:
            # The work has had its effect, so an error here would make an engine repeat it. The next gate denies.
            await lineage.routes.connection.clean_up(partial(_end, lineage, mutations))
        finally:
            del _open_mutations[ended]
            ended.release()


async def _mutations_ended(uses: Sequence[Use]) -> None:
    ids = {each.claim.step for each in claim_each(uses)}
    for ended, lineage in list(_open_mutations.items()):
        if any(member.step in ids for member in lineage.family()):
            await Released(ended)


async def with_siblings(siblings: Callable[[], object], gate: Callable[[Sequence[Use]], object]) -> Any:
    known: Sequence[Use] = []
    repeats = 0
    while True:
        try:
            return await Call(partial(gate, known))
        except Denied as denial:
            if any(reason.code not in ("source_changed", "source_missing") for reason in denial.decision.reasons):
                raise
            more = list(await Call(siblings))
            # A sibling that was listed may have been in a mutation meanwhile.
            repeats += len(more) <= len(known)
            if not more or repeats > _MAX_REPEATS:
                raise
        await _mutations_ended(more)
        known = more
