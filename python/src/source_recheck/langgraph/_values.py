"""Hashes and copies the values of a graph's state."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import TypeVar
from uuid import UUID

from langchain_core.messages import BaseMessage
from pydantic import BaseModel

T = TypeVar("T")

_SCALARS = (type(None), bool, int, float, str)
_PRINTABLE = (bytes, Decimal, UUID, PurePath, timedelta)
_LISTS = (list, tuple, deque)
_SETS = (set, frozenset)


def _fields(value: object) -> Mapping[str, object] | None:
    if isinstance(value, BaseModel):
        return None if value.__pydantic_private__ else dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None


def _parts(value: object) -> Iterable[object] | None:
    """None for an object that is not plain data."""
    if isinstance(value, (*_SCALARS, *_PRINTABLE, date, time, Enum)):
        return ()
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, (*_LISTS, *_SETS)):
        return value
    fields = _fields(value)
    return None if fields is None else fields.values()


def opaque_parts(value: object) -> list[object]:
    """The objects in `value` that can't be hashed or copied, such as a connection."""
    found: list[object] = []
    visited: set[int] = set()
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, _SCALARS) or id(part) in visited:
            continue
        visited.add(id(part))
        parts = _parts(part)
        if parts is None:
            found.append(part)
        else:
            waiting.extend(parts)
    return found


def copy_of(value: T) -> T:
    """A deep copy that shares only the opaque parts."""
    return deepcopy(value, {id(part): part for part in opaque_parts(value)})


def _plain(value: object, around: tuple[int, ...] = ()) -> object:
    """What is left of a value after a checkpointer has saved and loaded it, which may change its type."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, _PRINTABLE):
        return str(value)
    if isinstance(value, (date, time)):
        return value.isoformat()
    if id(value) in around:
        return "(cycle)"
    around = (*around, id(value))
    if isinstance(value, _LISTS):
        return [_plain(part, around) for part in value]
    if isinstance(value, _SETS):
        return sorted(_text(_plain(part, around)) for part in value)
    if isinstance(value, BaseModel) and not isinstance(value, BaseMessage):
        # A checkpointer saves the dump, which may leave fields out or rewrite them. One with a cycle has none.
        with suppress(ValueError):
            return _plain(value.model_dump(warnings=False), around)
    members = value if isinstance(value, dict) else _fields(value)
    if members is None:
        return "(object)"
    return {_text(_plain(key, around)): _plain(part, around) for key, part in members.items()}


def _text(plain: object) -> str:
    return json.dumps(plain, sort_keys=True)


def digest(value: object) -> str:
    return hashlib.sha256(_text(_plain(value)).encode()).hexdigest()[:32]


def message_digest(message: BaseMessage) -> str:
    """Leaves the id out, so that a copy under a new id can be recognised."""
    return digest({**dict(message), "id": None})


def is_empty(value: object) -> bool:
    return value is None or (isinstance(value, (str, dict, *_LISTS, *_SETS)) and len(value) == 0)
