"""LangGraph's other ways for text to travel, and its other ways to run a node."""

import asyncio
import json
from contextlib import suppress
from typing import Annotated, Literal

import pytest
from engine_kit import YES, Model, State, approve, calling, chain, compiled, read, texts, thread
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.errors import NodeError
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import CachePolicy, Command, RetryPolicy, interrupt

from source_recheck import Denied
from source_recheck.langgraph import Gate, current_async_step, current_step, with_changes
from world import denied

AT_ONCE = RetryPolicy(initial_interval=0, jitter=False, retry_on=Exception)


@pytest.fixture
def gate(world):
    return Gate(world.client, actor=lambda config: config["configurable"].get("user", "alice"), inputs=["question"])


def write(_):
    return {"draft": read("a")}


@pytest.mark.parametrize("kind", ["plain", "gated", "called", "marked", "entrypoint"])
@pytest.mark.parametrize("stop", ["pause", "error"])
def test_a_try_takes_on_what_an_inner_graph_saved(world, gate, drive, kind, stop):
    sent, failures = [], []

    def wait(_):
        if stop == "pause":
            interrupt("May I?")
        elif failures:
            raise failures.pop()

    inner = chain(write=write, wait=wait, send=lambda state: sent.append(state["draft"]))

    @task
    def reading():
        return read("a")

    @entrypoint()
    def flow(_):
        text = reading().result()
        wait(None)
        sent.append(text)
        return {}

    plain = inner.compile()
    nodes = {
        "plain": plain,
        "gated": gate.compile(inner),
        "called": lambda state: plain.invoke(state),
        "marked": gate.node(plain, effect=True),
        "entrypoint": lambda state: flow.invoke(state),
    }
    graph, same, other = compiled(gate, start=lambda _: {"other": 1}, inner=nodes[kind]), thread(), thread()
    for config in same, other:
        if stop == "pause":
            drive(graph.invoke, {}, config)
        else:
            failures.append(OSError())
            with pytest.raises(OSError):
                drive(graph.invoke, {}, config)
    resume = YES if stop == "pause" else None
    drive(graph.invoke, resume, same)
    world.shelf.put("a", "changed")
    with denied("source_changed") as caught:
        drive(graph.invoke, resume, other)
    assert sent == ["alpha"]
    world.client.run(actor="alice", id=other["configurable"]["thread_id"]).repair(caught.value)
    with denied("output_discarded") as caught:
        drive(graph.invoke, resume, other)
    drive(graph.invoke, None, drive(gate.repair, graph, other, caught.value).config)
    if stop == "pause":
        drive(graph.invoke, YES, other)
    assert sent == ["alpha", "changed"]


def test_a_retry_takes_on_what_an_inner_graph_saved(world, gate, drive):
    def fail(_):
        world.shelf.forbid("a")
        raise OSError

    inner = chain(write=write, fail=fail).compile()
    with denied("source_forbidden"):
        drive(compiled(gate, inner=(inner, {"retry_policy": AT_ONCE})).invoke, {}, thread())


def test_candidates_are_recorded_before_an_inner_graph_saves_them(world, gate):
    def find(_):
        return {"draft": current_step().resolve([("docs", "a")]).items[0].text}

    def look(_):
        return {"other": len(world.api("GET", "/impact?provider=docs&id=a")["steps"])}

    inner = chain(find=find, look=look).compile()
    assert compiled(gate, inner=inner).invoke({}, thread(), durability="sync")["other"] == 1


@pytest.mark.parametrize("gates_inner", [True, False])
def test_a_command_to_the_parent_graph_is_a_write_of_its_node(world, gate, drive, gates_inner):
    inner = chain(jump=lambda _: Command(graph=Command.PARENT, update={"draft": read("a")}, goto="approve"))
    builder = chain(inner=gate.compile(inner) if gates_inner else inner.compile()).add_node(approve)
    graph, config = gate.compile(builder, InMemorySaver()), thread()
    assert drive(graph.invoke, {}, config)["draft"] == "alpha"
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        drive(graph.invoke, YES, config)


def test_subgraphs_can_be_looked_into_and_drawn(gate):
    def route(_) -> Command[Literal["inner"]]:
        return Command(goto="inner")

    inner = chain(write=write, approve=approve).compile()

    def build(node):
        builder = StateGraph(State).add_node(node(route)).add_node("inner", node(lambda state: inner.invoke(state)))
        return builder.add_edge(START, "route").add_conditional_edges(
            "inner", lambda _: "__end__", ["route", "__end__"]
        )

    graph, config = gate.compile(build(gate.node), InMemorySaver()), thread()
    graph.invoke({}, config)
    assert graph.get_state(config, subgraphs=True).tasks[0].state.values["draft"] == "alpha"
    assert graph.get_graph(xray=True).edges == build(lambda action: action).compile().get_graph(xray=True).edges


def test_streams_are_as_without_the_gate(gate, drive):
    model = Model(script=lambda _: AIMessage("hello", id="answer"))

    def answer(state):
        get_stream_writer()("progress")
        return {"messages": [model.invoke("hi")], "draft": "text"}

    def chunks(graph):
        modes = ["updates", "values", "custom", "messages"]
        found = drive.stream(graph, {"question": "?"}, stream_mode=modes)
        return [(mode, chunk[0] if mode == "messages" else chunk) for mode, chunk in found]

    builder = chain(answer=answer, rest=RunnableLambda(lambda _: None))
    assert chunks(gate.compile(builder)) == chunks(builder.compile())


def test_an_async_node_goes_on_after_it_was_cancelled_in_a_model_call(world):
    tries, is_waiting = [], asyncio.Event()

    async def slow(_):
        step = current_async_step()
        text = (await step.read("docs", "a")).text
        tries.append(text)

        async def send():
            if len(tries) == 1:
                is_waiting.set()
                await asyncio.Event().wait()
            return text

        return {"draft": await step.call(send, prompt=text)}

    async def main():
        async with world.connect_async() as client:
            gate, config = Gate(client, actor="alice"), thread()
            graph = compiled(gate, slow=(gate.node(slow), {"timeout": 600}), approve=approve)
            first = asyncio.ensure_future(graph.ainvoke({}, config))
            await is_waiting.wait()
            first.cancel()
            await asyncio.wait([first])
            assert (await graph.ainvoke(None, config))["draft"] == "alpha"
            world.shelf.put("a", "changed")
            with denied("source_changed"):
                await graph.ainvoke(YES, config)

    asyncio.run(main())
    assert tries == ["alpha", "alpha"]


def test_a_retry_policy_retries_an_outage_and_no_final_denial(world, drive):
    gate, tries = Gate(world.connect(retries=0), actor="alice"), []

    def flaky(_):
        tries.append(1)
        world.shelf.is_down = len(tries) == 1
        return write(_)

    graph = compiled(gate, flaky=(flaky, {"retry_policy": RetryPolicy(initial_interval=0, jitter=False)}))
    assert drive(graph.invoke, {}, thread())["draft"] == "alpha"
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        drive(graph.invoke, {}, thread())
    assert len(tries) == 3


@pytest.mark.parametrize("by_default", [True, False])
@pytest.mark.parametrize("fault", ["change", "outage"])
def test_an_error_handler_never_runs_for_a_denial(world, drive, by_default, fault):
    gate, ran = Gate(world.connect(retries=0), actor="alice"), []
    handler = {"error_handler": lambda state: ran.append("handler")}
    builder = chain(write=write, send=(lambda _: ran.append("send"), {} if by_default else handler))
    builder.add_node("beside", gate.node(lambda _: None, reads=[])).add_edge("write", "beside")
    if by_default:
        builder.set_node_defaults(**handler)
    graph, config = gate.compile(builder, InMemorySaver(), interrupt_after=["write"]), thread()
    drive(graph.invoke, {}, config)
    world.shelf.put("a", "changed")
    world.shelf.is_down = fault == "outage"
    with pytest.raises(Denied):
        drive(graph.invoke, None, config)
    world.shelf.put("a", "alpha")
    world.shelf.is_down = False
    drive(graph.invoke, None, config)
    assert ran == ["send"]


def test_an_error_handler_depends_on_what_the_failed_node_read(world, gate, drive):
    def fail(_):
        raise ValueError(current_step().resolve([("docs", "a")]).items[0].text)

    def handle(_, error: NodeError):
        return Command(update={"draft": str(error.error)}, goto="approve")

    builder = chain(fail=(fail, {"error_handler": handle})).add_node(approve)
    graph, config = gate.compile(builder, InMemorySaver()), thread()
    assert drive(graph.invoke, {}, config)["draft"] == "alpha"
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        drive(graph.invoke, YES, config)


def test_an_error_of_an_inner_step_that_a_node_returns_has_its_lineage(world, gate):
    def fail(step):
        raise ValueError(step.read("docs", "a").text)

    def catch(_):
        try:
            world.run.step("inner", fail, uses=[])
        except ValueError as error:
            return {"draft": str(error)}

    graph, config = compiled(gate, catch=catch, approve=approve), thread()
    graph.invoke({}, config)
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        graph.invoke(YES, config)


def test_caches_are_refused(gate, drive):
    cached = chain(write=(write, {"cache_policy": CachePolicy()}))
    with pytest.raises(TypeError, match='"write" has a cache_policy'):
        gate.compile(cached)
    with pytest.raises(TypeError, match='"write" has a cache_policy'):
        gate.compile(chain(write=write).set_node_defaults(cache_policy=CachePolicy()))
    with pytest.raises(TypeError, match="inside a gated node has a cache_policy"):
        drive(compiled(gate, inner=cached.compile(cache=InMemoryCache())).invoke, {}, thread())


def test_what_cannot_be_gated_is_refused_by_name(gate, drive):
    lasting = [chain(write=write).compile(checkpointer=True)]
    with pytest.raises(TypeError, match="checkpointer=True"):
        compiled(gate, inner=lasting[0])
    with pytest.raises(TypeError, match="checkpointer=True"):
        drive(compiled(gate, hidden=lambda state: lasting[0].invoke(state)).invoke, {}, thread())
    with pytest.raises(TypeError, match="@task can't be called"):
        drive(compiled(gate, node=lambda _: task(write)(None)).invoke, {}, thread())
    with pytest.raises(TypeError, match="state without keys"):
        compiled(gate, Annotated[list, add_messages], write=write)
    with pytest.raises(RuntimeError, match=r"gate\.compile"):
        drive(chain(write=gate.node(write)).compile().invoke, {})
    for action in ToolNode([]), chain(write=write).compile():
        with pytest.raises(TypeError, match="can't reread"):
            compiled(gate, node=gate.node(action, on_change="reread"))


def test_wrong_options_are_named(world, gate):
    wrong = {
        "client": lambda: Gate("url", actor="alice"),
        "actor": lambda: Gate(world.client, actor=None),
        "inputs": lambda: Gate(world.client, actor="alice", inputs="question"),
        "audience": lambda: gate.node(write, audience="bob"),
        "on_change": lambda: gate.node(write, on_change="reread", effect=True),
        "drafts": lambda: compiled(gate, write=gate.node(write, reads=["drafts"])),
        "already": lambda: gate.node(gate.node(write)),
        "checkpointer": lambda: gate.check(gate.compile(chain(write=write)), thread()),
        "gate.compile": lambda: gate.check(chain(write=write).compile(InMemorySaver()), thread()),
    }
    for word, call in wrong.items():
        with pytest.raises(TypeError, match=word):
            call()


@pytest.mark.parametrize("handles", [True, "Try again.", (Exception,), lambda error: "Try again."])
def test_a_tool_node_makes_no_message_of_a_denial(world, gate, drive, handles):
    @tool
    def look(id: str):
        """Reads a page."""
        return read(id) if id else 1 / 0

    def graph(id):
        ask = lambda _: {"messages": [calling(("look", {"id": id}))]}  # noqa: E731
        return compiled(gate, ask=ask, tools=ToolNode([look], handle_tool_errors=handles))

    assert drive(graph("").invoke, {}, thread())["messages"][-1].status == "error"
    with denied("source_missing"):
        drive(graph("nothing").invoke, {}, thread())


def test_an_effect_beside_a_denied_call_does_not_happen_twice(world, drive):
    paid = []

    @tool
    def pay():
        """Pays."""
        paid.append(1)

    @tool
    def look():
        """Reads a page."""
        return read("a")

    gate, config = Gate(world.client, actor="alice", effects=["pay"]), thread()
    graph = compiled(
        gate, ask=lambda _: {"messages": [calling(("pay", {}), ("look", {}))]}, tools=ToolNode([pay, look])
    )
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        graph.invoke({}, {**config, "max_concurrency": 1})
    world.shelf.put("a", "alpha")
    *_, first, second = texts(drive(graph.invoke, None, config)["messages"])
    assert ("already ran" in first, second, paid) == (True, "alpha", [1])


def test_a_node_has_an_audience(world, gate, drive):
    world.shelf.put("a", "alpha", only=["alice", "bob"])
    sent = []
    send = gate.node(lambda state: sent.append(state["question"]), audience=lambda state: [state["question"]])
    graph, config = compiled(gate, write=write, send=send), thread()
    drive(graph.invoke, {"question": "bob"}, config)
    with denied("source_forbidden") as caught:
        drive(graph.invoke, {"question": "carol"}, thread())
    assert (sent, caught.value.decision.reasons[0].actor) == (["bob"], "carol")
    with denied("source_forbidden"):
        drive(gate.check, graph, config, audience=["carol"])
    with denied("source_forbidden"):
        drive(compiled(Gate(world.client, actor="alice", audience=["carol"]), write=write).invoke, {}, thread())


@pytest.mark.parametrize("holder", ["interrupt", "error", "inner graph"])
def test_a_check_covers_what_a_task_shows_beside_the_state(world, gate, drive, holder):
    def fail(_):
        raise ValueError(read("a"))

    nodes = {
        "interrupt": lambda _: interrupt(read("a")),
        "error": fail,
        "inner graph": chain(write=write, wait=lambda _: None).compile(interrupt_before=["wait"]),
    }
    world.shelf.put("a", "alpha", only=["alice", "bob"])
    graph, config = compiled(gate, ask=nodes[holder]), thread()
    with suppress(ValueError):
        drive(graph.invoke, {}, config)
    assert "alpha" in str(graph.get_state(config, subgraphs=True).tasks)
    drive(gate.check, graph, config, audience=["bob"])
    drive(gate.check, graph, config, ["draft"], audience=["carol"])
    with denied("source_forbidden"):
        drive(gate.check, graph, config, audience=["carol"])


def rereading_chat(gate, prompts, **nodes):
    def answer(state):
        first = [] if len(state["messages"]) > 1 else [read("a")]
        prompt = [*first, *texts(with_changes(state["messages"]))]
        current_step().call(lambda: prompts.append(prompt), prompt=prompt)
        return {
            "messages": [AIMessage(" ".join(first) or "again")],
            "other": len(prompts),
            "draft": state.get("draft") or first,
        }

    return compiled(gate, answer=gate.node(answer, on_change="reread"), **nodes)


def test_a_rereading_node_keeps_its_history(world, gate, drive):
    prompts, config = [], thread()
    graph = rereading_chat(gate, prompts, send=gate.node(lambda _: None, reads=["other"]))
    drive(graph.invoke, {"messages": ["one"]}, config)
    world.shelf.put("a", "changed")
    assert drive(gate.stale_messages, graph, config) == []
    result = drive(graph.invoke, {"messages": ["two"]}, config)
    assert texts(result["messages"]) == ["one", "alpha", "two", "again"]
    assert [line for line in prompts[-1] if "\nchanged\n" in line] == [prompts[-1][-2]]
    # Neither the old messages nor a text that it only handed back are excused.
    for key in "messages", "draft":
        with denied("source_changed"):
            gate.check(graph, config, [key])
    with denied("source_changed"):
        gate.check(graph, config, ["other"], audience=["bob"])


def test_a_rereading_node_does_not_excuse_an_old_message_by_editing_it(world, gate):
    def answer(state):
        if not state["messages"]:
            return {"messages": [AIMessage(read("a"))]}
        current_step().call(lambda: None, prompt=texts(with_changes(state["messages"])))
        return {"messages": [state["messages"][0].model_copy(update={"name": "edited"})]}

    graph, config = compiled(gate, answer=gate.node(answer, on_change="reread")), thread()
    graph.invoke({}, config)
    world.shelf.put("a", "changed")
    assert texts(graph.invoke({}, config)["messages"]) == ["alpha"]
    with denied("source_changed"):
        gate.check(graph, config)


def test_the_lineage_in_a_checkpoint_holds_no_text(gate):
    saver, config = InMemorySaver(), thread()
    gate.compile(chain(write=lambda _: {"draft": read("a"), "messages": [read("b")]}), saver).invoke({}, config)
    lineage = json.dumps(saver.get_tuple(config).checkpoint["channel_values"]["__source_recheck__"])
    assert "draft" in lineage
    assert "alpha" not in lineage
    assert "beta" not in lineage


def test_in_observe_mode_a_chat_goes_on(world, gate):
    world.set_mode("observe")
    graph, config = compiled(gate, answer=lambda _: {"messages": [AIMessage(read("a"))]}), thread()
    graph.invoke({"messages": ["one"], "draft": "unknown"}, config)
    world.shelf.put("a", "changed")
    assert gate.stale_messages(graph, config) == []
    assert len(gate.stale_messages(graph, config, only_enforced=False)) == 1
    assert texts(graph.invoke({"messages": ["two"]}, config)["messages"]) == ["one", "alpha", "two", "changed"]


@pytest.mark.parametrize("way", ["fallbacks", "function"])
def test_a_tool_with_an_audience_is_refused_outside_a_tool_node(world, drive, way):
    sent = []

    @tool
    def send(to: str):
        """Sends."""
        sent.append(to)

    gate = Gate(world.client, actor="alice", tool_audience=lambda call: [call["args"]["to"]])
    ways = {"fallbacks": ToolNode([send]).with_fallbacks([]), "function": lambda _: send.invoke({"to": "bob"})}

    def run(node):
        drive(
            compiled(gate, ask=lambda _: {"messages": [calling(("send", {"to": "bob"}))]}, send=node).invoke,
            {},
            thread(),
        )

    with pytest.raises(TypeError, match='"send" has an audience'):
        run(ways[way])
    assert sent == []
    run(gate.node(ways[way], audience=["bob"]))
    run(ToolNode([send]))
    assert sent == ["bob", "bob"]


@pytest.mark.filterwarnings("ignore:.*(beta|experimental|deprecated)")
@pytest.mark.parametrize("version", ["v2", "v3"])
def test_a_stream_of_events_ends_in_the_denial(world, gate, version):
    async def events(graph):
        stream = graph.astream_events({}, thread(), version=version)
        return [event async for event in (await stream if version == "v3" else stream)]

    builder = chain(write=write).add_node("beside", lambda _: None).add_edge(START, "beside")
    graph = gate.compile(builder, InMemorySaver())
    assert "alpha" in str(asyncio.run(events(graph)))
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        asyncio.run(events(graph))
