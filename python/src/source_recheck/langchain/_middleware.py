"""The gates inside an agent's nodes. A middleware may call the model or a tool late, or several times."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import cast

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.caches import InMemoryCache
from langchain_core.globals import get_llm_cache
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from .._attempts import CallOptions
from .._effects import run_async, run_blocking
from ..langgraph._flows import Either
from ..langgraph._rereading import with_changes, with_changes_async
from ..langgraph._running import current_try
from ..langgraph._values import digest
from ._vendor_state import vendor_state_in

Middleware = AgentMiddleware[AgentState[object], None, object]
Request = ModelRequest[None]
Response = ModelResponse[object]
ToolResult = ToolMessage | Command[str]

_MODEL = "model"


def _refuse_vendor_history(request: Request) -> None:
    built_in_tools = [tool for tool in request.tools if isinstance(tool, dict)]
    for name in vendor_state_in([request.model, request.model_settings, built_in_tools]):
        raise TypeError(
            f"`{name}` makes the model read history that its vendor holds, which can't be traced. "
            "Leave it out, and give the agent a checkpointer."
        )


def _refuse_unknown_cache(request: Request) -> None:
    """An answer to the very same prompt is harmless. A semantic cache gives one that was made from other sources."""
    cache = getattr(request.model, "cache", None)
    cache = get_llm_cache() if cache is None or cache is True else cache
    if cache is not None and cache is not False and type(cache) is not InMemoryCache:
        raise TypeError(
            f"The model's cache, a {type(cache).__name__}, may answer with what another prompt produced, which can't "
            "be traced. Give the model cache=False, or an InMemoryCache."
        )


async def _call_model(request: Request, handler: Callable[[Request], object]) -> Response:
    _refuse_vendor_history(request)
    _refuse_unknown_cache(request)
    current = current_try()

    async def attempt() -> Response:
        messages = await Either(lambda: with_changes(request.messages), lambda: with_changes_async(request.messages))
        sent = request.override(messages=messages)
        options = CallOptions(digest([sent.system_message, messages]), None, None, None, None)
        return cast(Response, await current.step.call(lambda: handler(sent), options))

    return await current.guarded(_MODEL, attempt)


class RecheckMiddleware(Middleware):
    """Makes each call of the model an attempt of its node's step. It must be the innermost."""

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        return run_blocking(_call_model(request, handler))

    async def awrap_model_call(self, request: Request, handler: Callable[[Request], Awaitable[Response]]) -> Response:
        return await run_async(_call_model(request, handler))


class _Again(Middleware):
    """Asks the gate before each further try, since the next middleware may show the request to its own model."""

    def __init__(self, place: int) -> None:
        self._place = place

    @property
    def name(self) -> str:
        return f"Recheck{type(self).__name__}{self._place}"


class _ModelAgain(_Again):
    async def _gate(self) -> None:
        current = current_try()
        if not current.is_repeated(self):
            return
        if current.options.rereads:
            # Until the step has caught up, only its start admits a change. Rereading asks that gate again.
            await current.guarded(_MODEL, lambda: Either(lambda: with_changes([]), lambda: with_changes_async([])))
        else:
            await current.guarded(_MODEL, lambda: current.gate_again("prompt"))

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        run_blocking(self._gate())
        return handler(request)

    async def awrap_model_call(self, request: Request, handler: Callable[[Request], Awaitable[Response]]) -> Response:
        await run_async(self._gate())
        return await handler(request)


class _ToolAgain(_Again):
    async def _gate(self, request: ToolCallRequest) -> None:
        current, call = current_try(), request.tool_call["id"]
        if current.is_repeated((self, call)):
            await current.guarded(("tool", call), lambda: current.gate_again("tool"))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolResult]) -> ToolResult:
        run_blocking(self._gate(request))
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        await run_async(self._gate(request))
        return await handler(request)


def _wraps(middleware: Middleware, hook: str) -> bool:
    return any(getattr(type(middleware), name) is not getattr(AgentMiddleware, name) for name in (hook, f"a{hook}"))


def with_gates(given: Sequence[Middleware]) -> list[Middleware]:
    gated: list[Middleware] = []
    for place, middleware in enumerate(given):
        for hook, again in (("wrap_model_call", _ModelAgain), ("wrap_tool_call", _ToolAgain)):
            if _wraps(middleware, hook) and any(_wraps(outer, hook) for outer in given[:place]):
                gated.append(again(place))
        gated.append(middleware)
    return [*gated, RecheckMiddleware()]
