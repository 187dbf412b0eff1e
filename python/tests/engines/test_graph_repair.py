"""Approvals, and what a repair runs again."""

import pytest
from engine_kit import YES, State, approve, chain, compiled, read, thread
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from source_recheck import Denied
from source_recheck.langgraph import Gate
from world import denied


@pytest.fixture
def gate(world):
    return Gate(world.client, actor="alice", inputs=["question"])


def write(_):
    return {"draft": read("a")}


def denial_of(drive, graph, given, config):
    with pytest.raises(Denied) as caught:
        drive(graph.invoke, given, config)
    return caught.value


@pytest.mark.parametrize("shape", ["branches", "sends", "commands", "chain"])
def test_a_repair_runs_only_what_it_must(world, gate, drive, shape):
    ran, builder = [], StateGraph(State)

    def summarise(page):
        ran.append(page)
        update = {"notes": [read(page)], "messages": [page]}
        return Command(update=update, goto="approve") if shape == "commands" else update

    builder.add_node("approve", approve, defer=True).add_edge("approve", "publish")
    builder.add_node("publish", gate.node(lambda state: ran.append(state["notes"]), effect=True))
    if shape == "sends":
        builder.add_node("a", summarise).add_edge("a", "approve")
        builder.add_conditional_edges(START, lambda _: [Send("a", page) for page in "ab"])
    else:
        for page in "ab":
            builder.add_node(page, gate.node(lambda _, page=page: summarise(page), reads=[]))
            builder.add_edge("a" if (shape, page) == ("chain", "b") else START, page)
        if shape != "commands":
            builder.add_edge(["a", "b"], "approve")
    graph, config = gate.compile(builder, InMemorySaver()), thread()
    drive(graph.invoke, {"question": "?"}, config)
    for page, notes in ("a", ["new a", "beta"]), ("b", ["new a", "new b"]), ("a", ["newer a", "new b"]):
        ran.clear()
        world.shelf.put(page, notes["ab".index(page)])
        repair = drive(gate.repair, graph, config, denial_of(drive, graph, YES, config))
        assert repair.redo == ["a" if shape == "sends" else page, "approve"]
        result = drive(graph.invoke, None, repair.config)
        assert (ran, result["notes"], "__interrupt__" in result) == ([page], notes, True)
    drive(graph.invoke, YES, config)
    assert ran == ["a", ["newer a", "new b"]]


def test_an_answer_counts_only_while_what_the_node_had_read_stands(world, gate, drive):
    graph, config = compiled(gate, ask=lambda _: {"other": interrupt(read("a"))}), thread()
    drive(graph.invoke, {}, config)
    world.shelf.put("a", "changed")
    drive(gate.repair, graph, config, denial_of(drive, graph, YES, config))
    assert drive(graph.invoke, None, config)["__interrupt__"][0].value == "changed"
    assert drive(graph.invoke, YES, config)["other"] == "yes"


def test_answers_by_id_and_several_in_a_row(world, gate, drive):
    builder = StateGraph(State).add_node("ask", lambda page: {"notes": [interrupt(read(page)) + interrupt("Sure?")]})
    builder.add_conditional_edges(START, lambda _: [Send("ask", page) for page in "ab"])
    graph, config = gate.compile(builder, InMemorySaver()), thread()
    result = drive(graph.invoke, {}, config)
    for _ in range(2):
        result = drive(graph.invoke, Command(resume={each.id: each.value for each in result["__interrupt__"]}), config)
    assert result["notes"] == ["alphaSure?", "betaSure?"]


def test_an_answer_counts_only_for_the_state_that_was_shown(world, gate, drive):
    graph, config = compiled(gate, write=write, approve=approve), thread()
    drive(graph.invoke, {"question": "?"}, config)
    drive(graph.update_state, config, {"question": "An input may change."}, "write")
    assert drive(graph.invoke, YES, config)["approved"]

    config = thread()
    drive(graph.invoke, {}, config)
    drive(graph.update_state, config, {"messages": ["Never shown."]}, "write")
    for given in YES, None:
        denial = denial_of(drive, graph, given, config)
        assert denial.decision.reasons[0].steps == ["no-step:answer"]
    assert "__interrupt__" in drive(graph.invoke, None, drive(gate.repair, graph, config, denial).config)
    assert drive(graph.invoke, YES, config)["approved"]


def test_a_repair_after_a_lost_right_is_denied_at_the_read(world, gate, drive):
    graph, config = compiled(gate, write=write, approve=approve), thread()
    drive(graph.invoke, {}, config)
    world.shelf.forbid("a")
    repair = drive(gate.repair, graph, config, denial_of(drive, graph, YES, config))
    with denied("source_forbidden"):
        drive(graph.invoke, None, repair.config)


@pytest.mark.parametrize("obstacle", ["effect", "input", "update_state", "command"])
def test_a_repair_that_would_repeat_an_effect_or_lose_input_changes_nothing(world, gate, drive, obstacle):
    first = gate.node(lambda state: None if "draft" in state else write(state), effect=obstacle == "effect")
    graph, config = compiled(gate, write=first, approve=approve, again=approve), thread()
    drive(graph.invoke, {}, config)
    if obstacle == "input":
        drive(graph.invoke, {"messages": ["typed"]}, config)
    if obstacle == "update_state":
        drive(graph.update_state, config, {"question": "typed"}, "write")
    if obstacle == "command":
        drive(graph.invoke, Command(resume="yes", update={"question": "typed"}), config)
    world.shelf.put("a", "changed")
    with pytest.raises(RuntimeError, match='repeat the node "write"' if obstacle == "effect" else "undo later input"):
        drive(gate.repair, graph, config, denial_of(drive, graph, YES, config))
    world.shelf.put("a", "alpha")
    assert drive(graph.invoke, YES, config)["approved"]


def test_a_repair_raises_what_it_cannot_help(world, gate):
    graph, config = gate.compile(chain(write=write), InMemorySaver()), thread()
    with pytest.raises(Denied) as caught:
        graph.invoke({"draft": "unknown"}, config)
    for error in caught.value, OSError():
        with pytest.raises(type(error)) as raised:
            gate.repair(graph, config, error)
        assert raised.value is error
