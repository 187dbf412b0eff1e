"""The sources that one step's body has been handed, and which of them the store has. It sends nothing."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from ._types import Item, Ref, Source

R = TypeVar("R", bound=Ref | Item)
_Key = tuple[Source, str | None, tuple[int, ...]]


def _key(ref: Ref | Item) -> _Key:
    return Source(ref.provider, ref.id), ref.source_hash, tuple(ref.range or ())


def receipt_of(item: Item) -> Item:
    """A copy without the content, which need not be kept or travel back."""
    if not isinstance(item, Item):
        raise TypeError("Expected an Item, as a read gives it.")
    return replace(item, text=None, base64=None, media_type=None)


class Sightings:
    def __init__(self) -> None:
        self._recorded: dict[_Key, Ref | Item] = {}
        self._items: dict[_Key, Item] = {}
        self._candidates: dict[_Key, Item] = {}
        self._references: dict[Source, None] = {}

    @property
    def recorded(self) -> list[Ref | Item]:
        return list(self._recorded.values())

    @property
    def items(self) -> list[Item]:
        """All that the step itself has read or resolved."""
        return list(self._items.values())

    @property
    def candidates(self) -> list[Item]:
        """Resolved, and so far neither recorded nor left out on purpose."""
        return list(self._candidates.values())

    @property
    def references(self) -> list[Source]:
        return list(self._references)

    def unrecorded(self, refs: Iterable[R]) -> list[R]:
        return [ref for ref in refs if _key(ref) not in self._recorded]

    def note_recorded(self, refs: Iterable[Ref | Item]) -> None:
        for ref in refs:
            self._recorded[_key(ref)] = ref
            self._candidates.pop(_key(ref), None)

    def note_read(self, items: Iterable[Item]) -> None:
        receipts = [receipt_of(item) for item in items]
        self._items.update((_key(item), item) for item in receipts)
        self.note_recorded(receipts)

    def note_resolved(self, receipts: list[Item], references: Iterable[Source]) -> None:
        self._items.update((_key(item), item) for item in receipts)
        self._candidates.update((_key(item), item) for item in self.unrecorded(receipts))
        self._references.update(dict.fromkeys(references))

    def drop_candidates(self, items: Iterable[Item]) -> None:
        for item in items:
            self._candidates.pop(_key(item), None)

    def note_edit(self, source: Source, is_deleted: bool) -> None:
        """The versions from before an own edit can't be read again, so a nested step inherits the edited source."""
        versions = [key for key in self._recorded if key[0] == source]
        for key in versions:
            del self._recorded[key]
        if versions and not is_deleted:
            self.note_recorded([Ref(*source)])
