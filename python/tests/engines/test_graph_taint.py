"""Generates graphs from LangGraph's features, and spoils a source while they wait. See taint.py."""

import operator
from typing import Annotated, TypedDict

import pytest
from engine_kit import Driver, chain, read, thread
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels import Topic
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph, add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES, push_message
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Overwrite, RetryPolicy, Send, interrupt
from taint import PAGES, Leak, Taint, markers, seeds

from source_recheck import Denied
from source_recheck.langgraph import Gate, _channels, _compile, _inner, _node


class State(TypedDict, total=False):
    text: str
    notes: Annotated[list, operator.add]
    joined: Annotated[str, operator.add]
    topic: Annotated[list, Topic(str)]
    messages: Annotated[list, add_messages]


#: The ways to write that are safe beside other nodes.
SHARED = [
    lambda text, _: {"notes": [text]},
    lambda text, _: {"joined": text},
    lambda text, _: {"topic": text},
    lambda text, _: {"messages": [AIMessage(text)]},
    lambda text, _: {"messages": [("user", text)]},
    lambda text, _: Command(update={"notes": [text]}),
    lambda text, _: push_message(HumanMessage(text, id="pushed")) and None,
    lambda text, _: get_store().put(("memories",), text or "empty", {"text": text}),
]
ALONE = [
    *SHARED,
    lambda text, _: {"text": text},
    lambda text, _: {"notes": Overwrite([text])},
    lambda text, state: {"text": state.get("text", text)},
    lambda text, state: {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), text, *state.get("messages", [])[-1:]]},
]
SHAPES = ["node", "parallel", "edge sends", "command sends", "subgraph", "gated subgraph", "handler", "retry", "ask"]


class Program:
    def __init__(self, world, seed):
        self.taint = taint = Taint(world, seed)
        self.random, self.drive = taint.random, Driver(seed % 2)
        self.gate, self.builder, self.last = Gate(world.client, actor="alice"), StateGraph(State), [START]
        for stage in range(self.random.randint(2, 4)):
            self.add(f"stage{stage}", self.random.choice(SHAPES))
        self.then("approve", self.narrowed(lambda state: interrupt("May I?") and None))
        self.then("recall", self.narrowed(lambda _: taint.sink("recall", get_store().search(("memories",)))))
        self.then("publish", lambda state: taint.sink("publish", state))
        self.graph = self.gate.compile(self.builder, InMemorySaver(), store=InMemoryStore())

    def then(self, name, action, **options):
        self.builder.add_node(name, action, **options).add_edge(self.last if len(self.last) > 1 else self.last[0], name)
        self.last = [name]

    def narrowed(self, action):
        keys = list(State.__annotations__)
        return self.gate.node(action, reads=self.random.choice([None, [], self.random.sample(keys, 2)]))

    def model(self, name):
        """Sees its input, may read a page, and repeats every marker."""
        page = self.random.choice([*PAGES, self.taint.page, None])

        def think(state):
            self.taint.sink(name, state)
            return markers([state, page and read(page)])

        return think

    def writer(self, name, ways):
        think, write = self.model(name), self.random.choice(ways)
        return lambda state: write(think(state), state)

    def add(self, name, shape):
        think, work = self.model(name), self.writer(f"{name} worker", SHARED)
        if shape == "node":
            self.then(name, self.narrowed(self.writer(name, ALONE)))
        elif shape == "parallel":
            self.then(name, self.narrowed(lambda _: None))
            self.last = [f"{name}a", f"{name}b"]
            for branch in self.last:
                node = self.narrowed(self.writer(branch, SHARED))
                self.builder.add_node(branch, node, defer=self.random.random() < 0.3).add_edge(name, branch)
        elif shape.endswith("sends"):
            sends = lambda text: [Send(f"{name}w", {"part": part}) for part in (text, "")]  # noqa: E731
            by_edge = shape == "edge sends"
            self.then(
                name,
                self.narrowed(lambda state: {"text": think(state)} if by_edge else Command(goto=sends(think(state)))),
            )
            if by_edge:
                self.builder.add_conditional_edges(name, lambda state: sends(markers(state)))
            self.builder.add_node(f"{name}w", work)
            self.last = [f"{name}w"]
        elif shape.endswith("subgraph"):
            schema = TypedDict("schema", {"text": str, "messages": Annotated[list, add_messages]})  # noqa: UP013
            after = self.model(f"{name} after")
            inner = chain(
                schema,
                first=lambda state: {"text": think(state)},
                wait=lambda _: interrupt("Go on?") and None,
                after=lambda state: {"messages": [AIMessage(after(state))]},
            )
            self.then(name, self.narrowed(self.gate.compile(inner) if shape == "gated subgraph" else inner.compile()))
        elif shape == "handler":

            def fail(state):
                raise ValueError(think(state))

            def handle(state, error: NodeError):
                self.taint.sink(f"{name} handler", [state, error])
                return Command(update={"notes": [str(error.error)]}, goto=f"{name}h")

            self.then(name, self.narrowed(fail), error_handler=handle)
            self.builder.add_node(f"{name}h", self.narrowed(work))
            self.last = [f"{name}h"]
        elif shape == "retry":
            failures = [ConnectionError()]

            def flaky(state):
                text = think(state)
                if failures:
                    state["notes"].append(text)
                    raise failures.pop()

            self.then(name, flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
        else:
            self.then(name, self.narrowed(lambda state: {"notes": [interrupt(think(state))]}))

    def run(self):
        """An approver repeats what they were shown. Each denial is repaired."""
        taint, graph, given = self.taint, self.graph, {}
        config, spoil_at = thread(), self.random.choice([0, 0, 1, 9])
        for turn in range(40):
            try:
                pauses = self.drive(graph.invoke, given, config).get("__interrupt__")
            except Denied as denial:
                assert taint.is_spoilt, "Denied although nothing has changed."
                if taint.fault != "change":
                    break
                given, config = None, self.drive(self.gate.repair, graph, config, denial).config
                continue
            finally:
                taint.assert_clean()
            if not pauses:
                break
            if turn >= spoil_at or pauses[0].value == "May I?":
                taint.spoil()
            given = Command(resume=f"yes {pauses[0].value}")
        else:
            pytest.fail("The repairs do not end.")


@pytest.mark.parametrize("seed", seeds(20))
def test_no_spoilt_text_reaches_a_node(world, seed):
    Program(world, seed).run()


async def no_earlier_tries(self, sight):
    return [], []


#: Each takes one protection away, with a seed that then leaks.
CONTROLS = {
    "reducers": (_compile, "kind_of", lambda channel: _channels.Kind.COLLECTS, 13),
    "earlier tries": (_node._Try, "_earlier", no_earlier_tries, 1),
    "store": (_inner, "GatedStore", lambda store, step: store, 8),
    "sends": (_node, "behind_argument", lambda *_: [], 13),
}


@pytest.mark.parametrize("name", CONTROLS)
def test_a_leak_is_found_when_a_protection_is_off(world, monkeypatch, name):
    *patch, seed = CONTROLS[name]
    monkeypatch.setattr(*patch)
    with pytest.raises(Leak):
        Program(world, seed).run()
