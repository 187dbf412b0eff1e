"""Puts the current text of the changed sources among the messages of a prompt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from langchain_core.messages import BaseMessage, HumanMessage

from ..adapter import current_async_step, current_step, reread_note, reread_note_async
from ._running import current_try

M = TypeVar("M", bound=BaseMessage)


def _with_note(messages: Sequence[M], note: str) -> list[M | HumanMessage]:
    """The person's question stays last, and nothing comes between a tool call and its result."""
    at = len(messages) - 1 if messages and isinstance(messages[-1], HumanMessage) else len(messages)
    return [*messages[:at], *([HumanMessage(note)] if note else []), *messages[at:]]


def with_changes(messages: Sequence[M]) -> list[M | HumanMessage]:
    """In a rereading node: the messages, and one that gives the changed sources. Send the model all of them."""
    options = current_try().options
    return _with_note(messages, reread_note(current_step(), options.max_reread_bytes) if options.rereads else "")


async def with_changes_async(messages: Sequence[M]) -> list[M | HumanMessage]:
    options = current_try().options
    note = await reread_note_async(current_async_step(), options.max_reread_bytes) if options.rereads else ""
    return _with_note(messages, note)
