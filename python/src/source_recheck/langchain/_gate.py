"""The gate of an agent, as its user sees it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Protocol, TypeVar, cast

from langchain.agents import create_agent
from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig

from .._async import AsyncClient
from .._blocking import Client
from .._types import OnChange
from ..adapter import assert_reread_options
from ..langgraph._compile import gate_graph
from ..langgraph._engine import Compiled
from ..langgraph._gate import BaseGate
from ..langgraph._options import Audience, NodeOptions
from ._middleware import Middleware, with_gates

Factory = TypeVar("Factory")

#: What LangChain's own middleware keeps in the state: routes, counts, hashes, and a reviewer's edits of the last calls.
#: It must outlast the messages that are cut, and no input can clear it.
_BOOKKEEPING = frozenset(
    {
        "jump_to",
        "model_route",
        "thread_model_call_count",
        "run_model_call_count",
        "thread_tool_call_count",
        "run_tool_call_count",
        "pii_input_fingerprints",
        "tool_search_loaded",
        "hitl_edited_tool_calls",
    }
)
#: These hold a model's words, and no input can clear them either. LangChain does without them.
_OPTIONAL = frozenset({"structured_response", "todos"})


class Gate(BaseGate):
    """Makes agents whose model calls, tools and hooks run only if all that they see passes the gate."""

    def __init__(
        self,
        client: Client | AsyncClient,
        *,
        actor: str | Callable[[RunnableConfig], str],
        inputs: Iterable[str] = (),
        audience: Audience[RunnableConfig] = (),
        tool_audience: Audience[ToolCall] = (),
        effects: Iterable[str] = (),
        report_not_found: bool = False,
        on_change: OnChange = "deny",
        max_reread_bytes: float | None = None,
    ) -> None:
        super().__init__(
            client,
            actor=actor,
            inputs=inputs,
            audience=audience,
            tool_audience=tool_audience,
            effects=effects,
            report_not_found=report_not_found,
        )
        assert_reread_options(on_change, max_reread_bytes)
        self._model = NodeOptions(rereads=on_change == "reread", max_reread_bytes=max_reread_bytes, optional=_OPTIONAL)
        #: As LangChain's `create_agent`, with its very signature.
        self.create_agent = self._gating(create_agent)

    def _options_of(self, node: str) -> NodeOptions:
        return self._model if node == "model" else NodeOptions(skips_outdated=True, optional=_OPTIONAL)

    def _gating(self, factory: Factory) -> Factory:
        """A middleware alone could not gate the hooks of others, which run in nodes of their own and call models."""
        create = cast("_Create", factory)

        @wraps(create)
        def gated(*args: object, middleware: Sequence[Middleware] = (), **options: object) -> Compiled:
            agent = create(*args, middleware=with_gates(list(middleware)), **options)
            gate_graph(agent, self._options, self._options_of, _BOOKKEEPING)
            return agent

        return cast(Factory, gated)


class _Create(Protocol):
    def __call__(self, *args: object, **options: object) -> Compiled: ...
