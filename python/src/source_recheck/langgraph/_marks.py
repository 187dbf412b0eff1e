"""`gate.node` only marks an action with its options. `gate.compile` does the gating, since only it sees the graph."""

from __future__ import annotations

from collections.abc import Callable
from functools import update_wrapper
from typing import NoReturn, cast

from langchain_core.runnables import Runnable
from langgraph._internal._runnable import RunnableCallable, coerce_to_runnable, is_async_callable

from ._options import NodeOptions

_MARK = "__source_recheck_node__"


def _refuse() -> NoReturn:
    raise RuntimeError(
        "A node from gate.node runs only in a gated graph. Use gate.compile(builder), not builder.compile()."
    )


def marked(action: object, options: NodeOptions) -> object:
    """Has the action's name and annotations, from which LangGraph infers the node's name, input and destinations."""

    def blocking(*_args: object, **_options: object) -> NoReturn:
        _refuse()

    async def asynchronous(*_args: object, **_options: object) -> NoReturn:
        _refuse()

    if hasattr(action, _MARK):
        raise TypeError("This node has been through gate.node already. Give all its options at once.")
    if isinstance(action, Runnable):
        mark: object = RunnableCallable(blocking, asynchronous, name=action.get_name(), trace=False)
    elif callable(action):
        function: Callable[[], object] = asynchronous if is_async_callable(action) else blocking
        function.__name__ = type(action).__name__
        mark = update_wrapper(function, action, updated=())
    else:
        raise TypeError("gate.node takes a function or a Runnable.")
    setattr(mark, _MARK, (action, options))
    return mark


def unmarked(bound: object, name: str) -> tuple[Runnable[object, object], NodeOptions] | None:
    holders = (bound, bound.func, bound.afunc) if isinstance(bound, RunnableCallable) else ()
    for holder in holders:
        if mark := getattr(holder, _MARK, None):
            action, options = mark
            return coerce_to_runnable(action, name=name, trace=False), cast(NodeOptions, options)
    return None
