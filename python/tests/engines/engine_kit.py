"""What the tests of both engines share."""

import asyncio
import operator
import uuid
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Command, interrupt

from source_recheck.langgraph import current_step

YES = Command(resume="yes")


class State(TypedDict, total=False):
    question: str
    draft: Any
    other: Any
    approved: bool
    notes: Annotated[list, operator.add]
    messages: Annotated[list, add_messages]


class Driver:
    """Calls a method, or its async twin."""

    def __init__(self, is_async):
        self.is_async = is_async

    def __call__(self, method, *args, **options):
        if not self.is_async:
            return method(*args, **options)
        return asyncio.run(getattr(method.__self__, f"a{method.__name__}")(*args, **options))

    def stream(self, graph, *args, **options):
        async def collect():
            return [chunk async for chunk in graph.astream(*args, **options)]

        return asyncio.run(collect()) if self.is_async else list(graph.stream(*args, **options))


def thread(**more):
    return {"configurable": {"thread_id": uuid.uuid4().hex, **more}}


def read(id):
    return current_step().read("docs", id).text


def approve(state):
    return {"approved": interrupt("May I?") == "yes"}


def chain(schema=State, **nodes):
    """A node is an action, or a pair of that and the options of `add_node`."""
    builder, last = StateGraph(schema), START
    for name, node in nodes.items():
        action, options = node if isinstance(node, tuple) else (node, {})
        builder.add_node(name, action, **options).add_edge(last, name)
        last = name
    return builder


def compiled(gate, schema=State, /, **nodes):
    return gate.compile(chain(schema, **nodes), InMemorySaver())


def texts(messages):
    return [message.text for message in messages]


def calling(*calls):
    """An answer that calls tools, each given as a name and its arguments."""
    return AIMessage("", tool_calls=[{"name": name, "args": args, "id": uuid.uuid4().hex} for name, args in calls])


class Model(BaseChatModel):
    """Answers with `script(messages)`, and keeps its prompts."""

    script: Any
    prompts: list = []  # noqa: RUF012
    model_kwargs: dict = {}  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.prompts.append("\n".join(f"{each.text}{getattr(each, 'tool_calls', '') or ''}" for each in messages))
        answer = self.script(messages)
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage(answer) if isinstance(answer, str) else answer)]
        )
