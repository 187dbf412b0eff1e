"""A `ToolNode` whose every call passes the gate, after all that wraps it has had its say."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from copy import copy
from functools import partial
from typing import Literal

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph._internal._config import merge_configs
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode

from .._blocking import Step
from .._effects import run_async, run_blocking
from .._errors import NotFound
from .._step import StepOptions, start_step
from ..adapter import current_step, in_step
from ._denials import denial_in
from ._effect_log import call_key, effect_name, record_effect, recorded_effects
from ._flows import Either
from ._options import Audience, members
from ._rounds import already_ran
from ._running import Running, current_try
from ._state import State

InputType = Literal["list", "dict", "tool_calls"]
Execute = Callable[[], Awaitable[object]]


class _ToolErrors(BaseCallbackHandler):
    """Sees the error of which `handle_tool_errors` makes a message."""

    run_inline = True
    last: BaseException | None = None

    def on_tool_error(self, error: BaseException, **_details: object) -> None:
        self.last = error


class StrayTools(BaseCallbackHandler):
    """Stops a tool that has an audience, but is called in a way that has not passed the gate for it."""

    run_inline = True
    raise_error = True

    def __init__(self, audience: Audience[ToolCall]) -> None:
        self._audience = audience

    def on_tool_start(self, serialized: dict[str, object], input_str: str, **details: object) -> None:
        inputs, id_ = details.get("inputs"), details.get("tool_call_id")
        name, args = str(serialized.get("name")), inputs if isinstance(inputs, dict) else {"input": input_str}
        call = ToolCall(name=name, args=args, id=id_ if isinstance(id_, str) else None, type="tool_call")
        wanted = self._audience(call) if callable(self._audience) else self._audience
        if not set(wanted).issubset(current_step()._core.lineage.audience):
            raise TypeError(
                f'The tool "{name}" has an audience, which the gate can check only in a ToolNode that is itself a '
                "node of a gated graph or agent. Call it there, or give this node that audience."
            )


def last_answer(tools: ToolNode, state: State) -> AIMessage | None:
    messages = state.values.get(tools._messages_key)
    listed = messages if isinstance(messages, list) else []
    return next((each for each in reversed(listed) if isinstance(each, AIMessage)), None)


def _reply(call: ToolCall, text: str, status: Literal["success", "error"]) -> ToolMessage:
    return ToolMessage(text, name=call["name"], tool_call_id=call["id"], status=status)


def _has_failed(result: object) -> bool:
    return isinstance(result, ToolMessage) and result.status == "error"


async def _once(current: Running, call: ToolCall, asking: AIMessage | None, execute: Execute) -> object:
    name = effect_name("tool", call["name"], call_key(asking, call["id"]), current.task.root_superstep)
    # Its result may have been lost to the denial of a call beside it.
    if current.task.may_be_later_try and name in await recorded_effects(current.run):
        return _reply(call, already_ran(call["name"]), "success")
    try:
        result = await execute()
    except asyncio.CancelledError:
        # That ends the wait for a tool, and may not end the tool.
        await record_effect(current.run, name)
        raise
    if not _has_failed(result):
        await record_effect(current.run, name)
    return result


async def _for_audience(current: Running, audience: tuple[str, ...], execute: Execute) -> object:
    """A step inside the node's takes on all its lineage, and its audience binds what the tool reads too."""
    current.tool_audience += audience
    routes, name = current.run.routes, str(current.task.name)
    step = await current.with_siblings(
        lambda siblings: start_step(routes, name, StepOptions(siblings, "tool", audience, None, (), None))
    )
    try:
        with in_step(Step(step)):
            result = await execute()
        # Its output passes the node's gate, which must know of what a call beside it has edited meanwhile.
        await current.with_siblings(lambda siblings: step.gates.gate(siblings, "tool", None))
        await step.finish(None)
        return result
    finally:
        await step.fail()


async def _call(tools: ToolNode, request: ToolCallRequest, input_type: InputType, config: RunnableConfig) -> object:
    current, call, errors = current_try(), request.tool_call, _ToolErrors()
    arguments = (request, input_type, merge_configs(config, {"callbacks": [errors]}))

    async def execute() -> object:
        try:
            result: object = await Either(
                lambda: tools._execute_tool_sync(*arguments), lambda: tools._execute_tool_async(*arguments)
            )
        except NotFound as error:
            return _reply(call, str(error), "error")
        if _has_failed(result) and (denial := denial_in(errors.last)):
            raise denial
        return result

    async def gated() -> object:
        # A wrapper may have waited, or be trying again.
        if tools._wrap_tool_call or tools._awrap_tool_call or call["name"] in current.gate.effects:
            await current.gate_again("tool")
        work: Execute = execute
        if call["name"] in current.gate.effects:
            work = partial(_once, current, call, last_answer(tools, current.state), execute)
        audience = await members(current.gate.tool_audience, lambda: call) if request.tool else ()
        return await (_for_audience(current, audience, work) if audience else work())

    return await current.guarded(("tool", call["id"]), gated)


def gated_tools(tools: ToolNode) -> ToolNode:
    """A copy, since the node itself may be in other graphs."""
    gated = copy(tools)
    vars(gated).update(
        func=gated._func,
        afunc=gated._afunc,
        _execute_tool_sync=lambda *arguments: run_blocking(_call(tools, *arguments)),
        _execute_tool_async=lambda *arguments: run_async(_call(tools, *arguments)),
    )
    return gated
