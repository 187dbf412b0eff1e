"""Cuts from a chat what no longer passes. A round is a message with the results of its tool calls."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from .._run import RunCore
from .._types import StepUse
from ._channels import Kind
from ._effect_log import call_key
from ._engine import StepName
from ._lineage import unique
from ._state import State, as_messages

CHAT = "messages"
NOTE_ID = "source-recheck-effects"


@dataclass(eq=False)
class Round:
    messages: list[BaseMessage]
    steps: list[str]

    def calls(self, *, answered: bool) -> set[str]:
        first = self.messages[0]
        results = {message.tool_call_id for message in self.messages if isinstance(message, ToolMessage)}
        ids = [call["id"] for call in first.tool_calls] if isinstance(first, AIMessage) else []
        return {call_key(first, id_) for id_ in ids if (id_ in results) == answered}


def rounds_of(state: State) -> list[Round]:
    rounds: list[Round] = []
    asked_in: dict[str | None, Round] = {}
    is_chat = state.schema.kinds.get(CHAT) is Kind.MESSAGES
    for message in as_messages(state.values.get(CHAT)) if is_chat else []:
        round_ = asked_in.get(message.tool_call_id) if isinstance(message, ToolMessage) else None
        if round_ is None:
            rounds.append(round_ := Round([], []))
        round_.messages.append(message)
        round_.steps += state.behind_message(CHAT, message)
        if isinstance(message, AIMessage):
            asked_in |= {call["id"]: round_ for call in message.tool_calls}
            asked_in |= {call["id"]: round_ for call in message.invalid_tool_calls}
    return rounds


def uses_of(steps: Iterable[str]) -> list[StepUse]:
    return [{"step_id": step} for step in steps]


@dataclass(frozen=True)
class Judge:
    run: RunCore
    audience: Sequence[str]
    only_enforced: bool = True
    max_reread_bytes: float | None = None

    async def dropped(self, steps: Iterable[str], *, rereads: bool = False) -> set[str]:
        uses = uses_of(unique(steps))
        if not uses:
            return set()
        result = await self.run.gates.filter(
            uses, self.audience, self.only_enforced, "reread" if rereads else None, self.max_reread_bytes
        )
        return {use["step_id"] for use in result.dropped}

    async def stale(self, rounds: Sequence[Round], *, rereads: bool) -> set[Round]:
        stale: set[Round] = set()

        async def cut(judged: Sequence[Round], rereads: bool) -> bool:
            """Answers whether a step that passed went with its round. Others may have passed by that one's edits."""
            dropped = await self.dropped((step for each in judged for step in each.steps), rereads=rereads)
            found = [each for each in judged if dropped.intersection(each.steps)]
            stale.update(found)
            return any(not dropped.issuperset(each.steps) for each in found)

        if rereads:
            # A tool never rereads, so such a call would be denied and never get a result.
            await cut([each for each in rounds if each.calls(answered=False)], False)
        while await cut([each for each in rounds if each not in stale], rereads):
            pass
        return stale


def effects_note(effects: Iterable[StepName], staying: Iterable[Round]) -> HumanMessage | None:
    """Names the tools that ran and whose results are gone. Every model takes a human message at any place."""
    shown = {key for each in staying for key in each.calls(answered=True)}
    tools = [each.node.removeprefix("tool:") for each in effects if each.node[:5] == "tool:" and each.task not in shown]
    return HumanMessage("\n".join(map(already_ran, tools)), id=NOTE_ID) if tools else None


def already_ran(tool: str) -> str:
    return (
        f'[Note from the application] The tool "{tool}" already ran. '
        "Its arguments and result are no longer shown. Do not repeat what it did."
    )
