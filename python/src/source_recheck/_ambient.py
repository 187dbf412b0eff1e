"""Finds the step in whose body the caller runs.

A context variable tells. But a new thread, or an executor's, starts with an empty context, and may still work for a
body. So each context has a mark, which its copies share. A caller without the mark of a running body of its run can't
be told to be outside that body, and is taken to be inside: too much lineage is safe, too little is not.
"""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ._effects import state_lock
from ._lineage import Lineage
from ._routes import Routes

# Where a thread inherits its starter's context, a pool's thread keeps that of its first task, which says nothing.
_THREADS_INHERIT = bool(getattr(sys.flags, "thread_inherit_context", False))


@dataclass(eq=False)
class _Mark:
    thread: int = field(default_factory=threading.get_ident)


@dataclass(eq=False)
class _Body:
    lineage: Lineage
    mark: _Mark


_open_bodies: ContextVar[tuple[Lineage, ...]] = ContextVar("source_recheck.bodies", default=())
_mark: ContextVar[_Mark | None] = ContextVar("source_recheck.mark", default=None)
_is_vouched_for: ContextVar[bool] = ContextVar("source_recheck.vouched", default=False)
_running: dict[str, list[_Body]] = {}


def _own_mark() -> _Mark | None:
    mark = _mark.get()
    return None if mark and _THREADS_INHERIT and mark.thread != threading.get_ident() else mark


def mark_context() -> _Mark:
    mark = _own_mark() or _Mark()
    _mark.set(mark)
    return mark


@contextmanager
def context_is_inherited() -> Iterator[None]:
    """Says that the engine has copied its caller's context to this thread, so that tasks side by side stay apart."""
    token = _is_vouched_for.set(True)
    try:
        yield
    finally:
        _is_vouched_for.reset(token)


def enclosing(run: Routes | None = None) -> list[Lineage]:
    """The open step in whose body the caller runs. With `run`, also those of its steps in whose bodies it may run."""
    known = [lineage for lineage in _open_bodies.get() if lineage.is_open][-1:]
    mark = _own_mark()
    if run is None or (known and mark) or _is_vouched_for.get():
        return known
    bodies = [body.lineage for body in _running.get(run.run, []) if body.mark is not mark and body.lineage.is_open]
    possible = [lineage for lineage in bodies if lineage.routes.connection.root == run.connection.root]
    if set(possible) - set(known):
        warnings.warn(
            "source_recheck: this thread has not inherited a context, so its call counts as made by every running step "
            "of the run. Start its work with contextvars.copy_context().run to keep steps apart.",
            RuntimeWarning,
            stacklevel=1,
        )
    return list(dict.fromkeys(known + possible))


def abandoned() -> list[Lineage]:
    """The failed step in whose body the caller still runs, as the other branches of an `asyncio.gather` do."""
    return [lineage for lineage in _open_bodies.get()[-1:] if lineage.has_failed]


def share_with_enclosing(lineage: Lineage) -> None:
    """A step may be used from the body of another. That body sees what it is handed, and can hand it what it holds."""
    for around in enclosing():
        around.note_unfinished(lineage)
        lineage.note_unfinished(around)


@contextmanager
def within(lineage: Lineage) -> Iterator[None]:
    body, run = _Body(lineage, mark_context()), lineage.routes.run
    with state_lock:
        if lineage.is_open:
            share_with_enclosing(lineage)
        _running.setdefault(run, []).append(body)
    token = _open_bodies.set((*[outer for outer in _open_bodies.get() if outer.is_open], lineage))
    try:
        yield
    finally:
        with state_lock:
            _running[run].remove(body)
            if not _running[run]:
                del _running[run]
        _open_bodies.reset(token)
