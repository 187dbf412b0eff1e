"""A gated graph that a node runs on a thread of its own, or leaves running."""

import contextvars
from concurrent.futures import ThreadPoolExecutor

import pytest
from engine_kit import YES, approve, calling, chain, compiled, read, thread
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ContextThreadPoolExecutor
from langchain_core.tools import tool
from langgraph.config import get_config
from langgraph.prebuilt import ToolNode

from source_recheck.langgraph import Gate
from world import denied


def on_bare_thread(graph, given, config):
    with ThreadPoolExecutor() as pool:
        return pool.submit(contextvars.Context().run, graph.invoke, given, config).result()


def on_thread_with_context(graph, given, _config):
    with ContextThreadPoolExecutor() as pool:
        return pool.submit(graph.invoke, given).result()


@pytest.mark.parametrize("invoke", [on_bare_thread, on_thread_with_context])
def test_what_it_reads_is_behind_the_result_of_its_node(world, drive, invoke):
    gate = Gate(world.client, actor="alice")
    inner = gate.compile(chain(write=lambda state: {"draft": state["other"] + read("a")}))
    graph = compiled(gate, fan=lambda _: invoke(inner, {"other": "Re: "}, get_config()), approve=approve)
    same, other = thread(), thread()
    for config in same, other:
        assert drive(graph.invoke, {}, config)["draft"] == "Re: alpha"
    drive(graph.invoke, YES, same)
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        drive(graph.invoke, YES, other)


def test_it_has_the_audience_of_the_tool_that_runs_it(world):
    gate, sent = Gate(world.client, actor="alice", tool_audience=["bob"]), []
    inner = gate.compile(chain(write=lambda _: {"draft": read("a")}))

    @tool
    def send(config: RunnableConfig):
        """Sends what another graph has written."""
        sent.append(on_bare_thread(inner, {}, config)["draft"])

    graph = compiled(gate, ask=lambda _: {"messages": [calling(("send", {}))]}, tools=ToolNode([send]))
    graph.invoke({}, thread())
    world.shelf.put("a", "secret", only=["alice"])
    with denied("source_forbidden"):
        graph.invoke({}, thread())
    assert sent == ["alpha"]


@pytest.mark.parametrize("keeps", ["config", "context"])
def test_after_its_node_has_ended_it_still_depends_on_what_that_read(world, keeps):
    gate, sent, later = Gate(world.client, actor="alice"), [], []
    inner = gate.compile(chain(send=lambda state: sent.append(state["draft"])))

    def hand_over(_):
        given, config, context = {"draft": read("a")}, get_config(), contextvars.copy_context()
        later.append(lambda: inner.invoke(given, config) if keeps == "config" else context.run(inner.invoke, given))

    gate.compile(chain(hand_over=hand_over)).invoke({})
    later[0]()
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        later[0]()
    assert sent == ["alpha"]
