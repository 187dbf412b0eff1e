"""One try of a gated node: the gate, the node's own code, and the record of what it wrote."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import cast

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph._internal import _constants as keys
from langgraph._internal._config import merge_configs
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.graph.state import _control_branch
from langgraph.prebuilt.tool_node import ToolNode
from langgraph.types import Send

from .._blocking import Step
from .._errors import Denied
from .._hash import hash_value
from .._run import RunCore
from .._step import StepCore, StepOptions, start_step
from .._types import StepRecord, StepUse, Use
from ..adapter import context_is_inherited, in_step
from ._denials import bubbling, denial_in
from ._effect_log import effect_name, record_effect
from ._engine import Task
from ._flows import Either, Plain, beside
from ._inner import inner_config
from ._lineage import LINEAGE, SENDS, SendOrigin, unique, unknown, without_ancestors
from ._options import GateOptions, NodeOptions, members
from ._repair import take_kept
from ._rounds import Judge, uses_of
from ._running import TRY, Running, caller_of, running, state_of
from ._sight import Sight, behind_argument
from ._state import Schema, State, Values
from ._tools import StrayTools, last_answer
from ._tries import steps_named, unfinished_uses
from ._values import copy_of, digest
from ._views import view_of
from ._writes import Write, Writer, node_record, refuse_lost_changes, shared_keys, with_message_ids

Mapper = Callable[[Values], object]


@dataclass(frozen=True)
class Node:
    name: str
    action: Runnable[object, object]
    gate: GateOptions
    options: NodeOptions
    schema: Schema
    #: By node: makes its input of the state's values, as a Pydantic schema does.
    mappers: Mapping[str, Mapper | None]
    #: LangGraph's own way from a result to the writes that it means.
    updates: Callable[[object], Sequence[Write] | None]
    has_error_handler: bool


async def run_node(node: Node, given: object, config: RunnableConfig) -> object:
    try:
        with context_is_inherited():
            return await _Try(node, Task(node.name, config)).run(given)
    except Exception as error:
        denial = denial_in(error)
        if denial is None:
            raise
    # A retry policy may try again after an outage. An error handler must never run for a denial.
    raise denial if denial.retryable and not node.has_error_handler else bubbling(denial)


class _Try:
    _run: RunCore

    def __init__(self, node: Node, task: Task) -> None:
        self._node = node
        self._task = task
        self._name = task.name
        self._caller = caller_of(task)
        self._tools = node.action if isinstance(node.action, ToolNode) else None
        # An answer counts only while the sources of what was shown stand.
        self._options = replace(node.options, rereads=node.options.rereads and not task.is_answered)
        self._is_first = True
        self._has_stray_answer = False

    async def run(self, given: object) -> object:
        # A thread of the caller's own pool has its config, but not its context.
        outer = self._caller if self._caller is not running.get() else None
        with in_step(Step(outer.step)) if outer else nullcontext():
            return await self._run_for(given, tuple(outer.tool_audience) if outer else ())

    async def _run_for(self, given: object, audience: tuple[str, ...]) -> object:
        node, task = self._node, self._task
        state = state_of(task, node.schema)
        self._run = await node.gate.run(task.config, state.lineage["run"])
        audience += await members(node.gate.audience, lambda: task.config)
        audience += await members(self._options.audience, lambda: given if task.is_sent else self._mapped(given))
        sight = await self._look(given, state, Judge(self._run, audience, True, self._options.max_reread_bytes))
        if not state.is_nested and await self._replay(sight, audience):
            return None
        listed = without_ancestors(sight.steps, state.lineage, rereads=self._options.rereads)
        step = await self._start(sight, listed, audience)
        try:
            return await self._perform(step, sight, listed)
        except GraphInterrupt:
            if self._has_stray_answer:
                await step.gates.gate(uses_of([unknown("answer")]), "resume", None)
            await step.finish(sight.shown(node.name))
            raise
        finally:
            # Does nothing to a step that has finished.
            await step.fail()

    def _mapped(self, values: object) -> object:
        """An error handler gets the input of the node that failed."""
        handled = self._task.handled
        mapper = self._node.mappers[handled.node if handled else self._node.name]
        return mapper(cast(Values, values)) if mapper else values

    async def _look(self, given: object, state: State, judge: Judge) -> Sight:
        task, tools = self._task, self._tools
        argument, steps = (given, behind_argument(task, given, state)) if task.is_sent else (None, [])
        values = {} if task.is_sent else cast(Values, given)
        # A tool node that is sent calls reads the state for itself.
        if tools and task.is_sent and isinstance(given, list):
            values, answer = task.own_input(), last_answer(tools, state)
            if answer and all(call in answer.tool_calls for call in given):
                steps = state.behind_part(tools._messages_key, answer)
        view = await view_of(values, state, self._options, judge, is_tools=tools is not None)
        return Sight(state, view, argument, unique([*state.behind(view), *steps]))

    async def _replay(self, sight: Sight, audience: Sequence[str]) -> bool:
        """After a repair, a node that it did not affect hands back its earlier writes."""
        kept = take_kept(self._task.config, lambda: sight.made_from(self._node.name))
        if kept is None:
            return False
        try:
            await self._run.gates.gate(uses_of([kept.step]), "resume", audience)
        except Denied as denial:
            if denial.retryable:
                raise
            return False
        self._task.write(kept.writes)
        return True

    async def _siblings(self) -> Sequence[Use]:
        """The steps beside a tool, whose own edits must not stop it. Those of its own earlier try must."""
        if not self._tools or not self._is_first:
            return []
        steps = await steps_named(self._run, lambda name: name.superstep == self._name.superstep)
        # A gate is repeated while this list grows, and each denied one may leave a failed step.
        return unfinished_uses([step for step in steps if step.status != "failed"])

    async def _earlier(self, sight: Sight) -> tuple[list[StepRecord], list[StepRecord]]:
        """The pauses that this try answers, and the other tries of which something may live on.

        That is an inner graph's checkpoint or a shared object, or for an error handler the error.
        Discarded ones count too, since discarding takes none of that away.
        """
        task, own, handled = self._task, self._name, self._task.handled
        if not (task.may_be_later_try or task.is_answered or handled):
            return [], []
        paused = hash_value(sight.shown(own.node))
        steps = await steps_named(self._run, lambda name: name.node in (own.node, handled.node if handled else None))
        failed = [step for step in steps if handled and step.name.endswith(f"@{own.superstep}")]
        tries = [step for step in steps if step.name == str(own)]
        pauses = [step for step in tries if step.output_sha256 == paused]
        if task.is_answered and not pauses:
            # `update_state` gives a waiting task a new id.
            pauses = [step for step in steps if step.output_sha256 == paused][-1:]
            self._has_stray_answer = not pauses
        others = [step for step in [*tries, *failed] if step not in pauses]
        self._is_first = all(step.status == "succeeded" for step in others)
        return pauses, others

    def _ended_caller(self) -> list[StepUse]:
        """A graph may go on in the background. A closed step hands nothing on by itself, yet is behind its input."""
        lineage = self._caller and self._caller.step.lineage
        return [{"step_id": lineage.step, "unfinished": True}] if lineage and not lineage.is_open else []

    async def _start(self, sight: Sight, listed: Sequence[str], audience: Sequence[str]) -> StepCore:
        options = self._options
        pauses, others = await self._earlier(sight)
        # The edits of a failed try must not excuse the state, or its effect could happen twice. So it is added later,
        # but for a step that rereads, which takes nothing on after its start, and a handler, which repeats nothing.
        at_once = options.rereads or self._task.handled is not None
        uses = [*uses_of(listed), *unfinished_uses(pauses), *unfinished_uses(others if at_once else [])]
        implied = without_ancestors(sight.steps, sight.state.lineage, rereads=False) if options.rereads else []
        consumer = options.consumer or ("resume" if pauses else "tool" if self._tools or options.effect else None)

        async def start(siblings: Sequence[Use]) -> StepCore:
            step_options = StepOptions(
                [*uses, *siblings, *self._ended_caller()],
                "prompt" if options.rereads else consumer,
                audience,
                "reread" if options.rereads else None,
                uses_of(implied),
                self._node.gate.report_not_found if self._tools else None,
            )
            return await start_step(self._run.routes, str(self._name), step_options)

        step = await beside(self._siblings, start)
        try:
            if others and not at_once:
                await step.gates.gate(unfinished_uses(others), "resume", None)
        except BaseException:
            await step.fail()
            raise
        return step

    async def _call_action(self, current: Running, copies: Values, argument: object, pushed: list[Write]) -> object:
        task, action = self._task, self._node.action
        more: Values = {TRY: current, keys.CONFIG_KEY_READ_STATE: lambda: self._mapped(dict(copies))}
        if self._has_stray_answer:
            more[keys.CONFIG_KEY_SCRATCHPAD] = task.without_answers()
        config = inner_config(task, current.step, pushed, more)
        if current.gate.tool_audience:
            config = merge_configs(config, {"callbacks": [StrayTools(current.gate.tool_audience)]})
        given = copy_of(argument) if task.is_sent else await Plain(lambda: self._mapped(dict(copies)))
        try_token, config_token = running.set(current), var_child_runnable_config.set(config)
        try:
            with in_step(Step(current.step)):
                result = await Either(lambda: action.invoke(given, config), lambda: action.ainvoke(given, config))
        except ParentCommand as passed:
            if not task.is_target_of(passed.args[0]):
                raise
            result = passed.args[0]
        except Exception:
            if not current.denials:
                raise
        finally:
            var_child_runnable_config.reset(config_token)
            running.reset(try_token)
        for denial in current.denials.values():
            raise denial
        return result

    async def _note_effect(self) -> None:
        if self._options.effect:
            name = effect_name("node", self._node.name, self._task.id, self._task.root_superstep)
            await record_effect(self._run, name)

    async def _perform(self, step: StepCore, sight: Sight, listed: list[str]) -> object:
        node, copies = self._node, sight.copies()
        pushed: list[Write] = []
        current = Running(node.gate, self._options, self._task, sight.state, self._run, step, self._siblings)
        try:
            result = await self._call_action(current, copies, sight.argument, pushed)
        except (asyncio.CancelledError, ParentCommand):
            await self._note_effect()
            raise
        await self._note_effect()
        writes = with_message_ids([*pushed, *(node.updates(result) or ())], node.schema)
        refuse_lost_changes(sight.view, copies, writes, node.schema)
        await step.finish(None)
        self._task.write(self._traced(writes, result, step.lineage.step, sight, listed))
        return result

    def _traced(self, writes: list[Write], result: object, step: str, sight: Sight, listed: list[str]) -> list[Write]:
        schema, rereads = self._node.schema, self._options.rereads
        routes: Sequence[Write] = ()
        # A command for the parent graph: the next writer raises it again.
        with suppress(ParentCommand):
            routes = _control_branch(result)
        # What a rereading node passes on may be old text, for which its step can't answer.
        behind = [step, *(sight.steps if rereads else [])]
        sent = [route.arg for _, route in routes if isinstance(route, Send)]
        sends: list[Write] = [(SENDS, SendOrigin(digest=digest(argument), steps=behind)) for argument in sent]
        record = node_record(sight.state, writes, Writer(step, sight.view, rereads, self._task.answers))
        record["info"] = {"parents": listed, "rereads": rereads}
        # Edges also see the keys of a result that are not the state's.
        is_all_saved = not isinstance(result, dict) or result.keys() <= {key for key, _ in writes}
        if is_all_saved and not schema.unsaved & {key for key, _ in writes} and not shared_keys(sight.view, schema):
            count = len(writes) + len(sends) + 1 + len(routes)
            record["replay"] = {"made_from": sight.made_from(self._node.name), "writes": count}
        return [*writes, *sends, (LINEAGE, record)]
