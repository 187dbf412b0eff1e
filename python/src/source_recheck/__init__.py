"""The client of source-recheck: before each use of an LLM step's output, its sources are read again."""

from ._async import AsyncClient, AsyncOpenStep, AsyncRun, AsyncStep, connect_async
from ._blocking import Client, OpenStep, Run, Step, connect
from ._change_note import change_note
from ._errors import Denied, NotFound, Refused
from ._local import local, local_async
from ._types import Decision, Handle, Item, Reason, Ref, Source, Use

__all__ = [
    "AsyncClient",
    "AsyncOpenStep",
    "AsyncRun",
    "AsyncStep",
    "Client",
    "Decision",
    "Denied",
    "Handle",
    "Item",
    "NotFound",
    "OpenStep",
    "Reason",
    "Ref",
    "Refused",
    "Run",
    "Source",
    "Step",
    "Use",
    "change_note",
    "connect",
    "connect_async",
    "local",
    "local_async",
]
