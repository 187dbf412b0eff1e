"""How the values of a graph's state are traced."""

import dataclasses
import datetime
import decimal
import enum
import json
import operator
import threading
import uuid
from typing import Annotated, TypedDict

import httpx
import pydantic
import pytest
from engine_kit import YES, State, approve, chain, compiled, read, texts, thread
from langchain_core.documents import Document
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, RemoveMessage
from langgraph.channels import AnyValue, EphemeralValue, LastValue, Topic, UntrackedValue
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES, push_message
from langgraph.managed import RemainingSteps
from langgraph.types import Command, Overwrite, Send, interrupt

from source_recheck.langgraph import Gate
from world import denied


@pytest.fixture
def gate(world):
    return Gate(world.client, actor="alice", inputs=["question"])


def denied_only_after(world, drive, graph, page, given=None):
    """The graph pauses once. It goes on if nothing has changed, and not if `page` has."""
    same, other = thread(), thread()
    for config in (same, other):
        assert "__interrupt__" in drive(graph.invoke, given or {"question": "?"}, config)
    result = drive(graph.invoke, YES, same)
    world.shelf.put(page, "changed")
    with denied("source_changed"):
        drive(graph.invoke, YES, other)
    return result


def test_a_result_is_as_without_the_gate(world, gate, drive):
    graph = compiled(gate, write=lambda _: {"draft": read("a")}, approve=approve)
    result = denied_only_after(world, drive, graph, "a")
    assert result == {"question": "?", "draft": "alpha", "approved": True, "notes": [], "messages": []}


class Longest(LastValue):
    def update(self, values):
        self.value = max([*values, *([self.value] if self.is_available() else [])], key=len, default=self.value)
        return bool(values)


@pytest.mark.parametrize(
    ("channel", "write"),
    [
        (Annotated[list, operator.add], lambda text: [text]),
        (Annotated[str, operator.add], str),
        (Annotated[int, operator.add], len),
        (Annotated[bool, operator.or_], lambda _: False),
        (Annotated[list, operator.add], lambda _: []),
        (Annotated[dict, operator.or_], lambda text: {text: 1}),
        (Annotated[list, Topic(str, accumulate=True)], str),
        (Annotated[list, DeltaChannel(lambda old, new: [*old, *new])], str),
        (Annotated[list, TranscriptChannel], lambda text: [AIMessage(text)]),
        (Annotated[str, Longest], str),
    ],
)
def test_every_writer_of_a_reducer_counts(world, gate, drive, channel, write):
    schema = TypedDict("schema", {"question": str, "approved": bool, "sum": channel})  # noqa: UP013
    graph = compiled(
        gate,
        schema,
        first=lambda _: {"sum": write(read("a"))},
        second=gate.node(lambda _: {"sum": write(read("b"))}, reads=[]),
        approve=approve,
    )
    denied_only_after(world, drive, graph, "a")


@pytest.mark.parametrize("channel", [AnyValue, EphemeralValue(str, guard=False), Topic(str)])
def test_writers_side_by_side_all_count(world, gate, drive, channel):
    builder = StateGraph(TypedDict("schema", {"question": str, "approved": bool, "key": Annotated[str, channel]}))
    for page in "ab":
        builder.add_node(page, lambda _, page=page: {"key": read(page)}).add_edge(START, page)
    builder.add_node(approve).add_edge(["a", "b"], "approve")
    denied_only_after(world, drive, gate.compile(builder, InMemorySaver()), "a")


@pytest.mark.parametrize(("key", "value"), [("draft", "new"), ("notes", Overwrite([])), ("messages", Overwrite([]))])
def test_a_writer_that_was_replaced_counts_no_more(world, gate, drive, key, value):
    second = gate.node(lambda _: {key: value}, reads=[])
    graph, config = compiled(gate, first=lambda _: {key: [read("a")]}, second=second, approve=approve), thread()
    drive(graph.invoke, {}, config)
    world.shelf.forbid("a")
    assert drive(graph.invoke, YES, config)["approved"]


class Narrow(TypedDict):
    other: str


@pytest.mark.parametrize("how", ["reads", "input_schema", "annotation"])
def test_a_node_depends_only_on_the_keys_that_it_gets(world, gate, how):
    def look(state):
        world.shelf.forbid("a")
        interrupt(sorted(state))

    def annotated(state: Narrow):
        look(state)

    nodes = {
        "reads": gate.node(look, reads=["other"]),
        "input_schema": (look, {"input_schema": Narrow}),
        "annotation": gate.node(annotated),
    }
    graph = compiled(
        gate, a=lambda _: {"draft": read("a")}, b=gate.node(lambda _: {"other": 1}, reads=[]), c=nodes[how]
    )
    config = thread()
    assert graph.invoke({}, config)["__interrupt__"][0].value == ["other"]
    graph.invoke(YES, config)


def test_a_verdict_that_is_written_again_counts_for_its_last_judge(world, gate, drive):
    graph = compiled(gate, a=lambda _: {"other": bool(read("a"))}, b=lambda _: {"other": bool(read("b"))}, ask=approve)
    denied_only_after(world, drive, graph, "b")


@pytest.mark.parametrize("given", [{"draft": "text"}, {"notes": ["text"]}, {"messages": [AIMessage("text")]}])
def test_what_no_node_wrote_is_denied_unless_it_is_an_input(world, gate, drive, given):
    graph = compiled(gate, first=lambda _: {"other": 1})
    with denied("provenance_unknown") as caught:
        drive(graph.invoke, given, thread())
    assert caught.value.decision.reasons[0].steps == [f"no-step:{next(iter(given))}"]
    trusting = compiled(Gate(world.client, actor="alice", inputs=list(given)), first=lambda _: {"other": 1})
    assert drive(trusting.invoke, given, thread())["other"] == 1


@pytest.mark.parametrize("key", ["draft", "notes"])
def test_update_state_is_denied_and_an_edit_of_an_input_keeps_its_lineage(world, drive, key):
    for inputs, code in ([], "provenance_unknown"), ([key], "source_changed"):
        builder = chain(write=lambda _: {key: [read("a")]}, send=lambda _: None)
        graph = Gate(world.client, actor="alice", inputs=inputs).compile(
            builder, InMemorySaver(), interrupt_before=["send"]
        )
        config = thread()
        drive(graph.invoke, {}, config)
        drive(graph.update_state, config, {key: ["edited"]})
        if inputs:
            world.shelf.put("a", "changed")
        with denied(code):
            drive(graph.invoke, None, config)
        drive(graph.update_state, config, {key: Overwrite([]) if key == "notes" else None}, "write")
        drive(graph.invoke, None, config)


def test_a_command_as_input_can_bring_no_value_or_send(world, gate):
    graph = compiled(gate, write=lambda _: {"draft": read("a")}, approve=approve)
    for command in Command(update={"draft": "other"}, resume="yes"), Command(goto=Send("write", "text")):
        config = thread()
        graph.invoke({}, config)
        with denied("provenance_unknown"):
            graph.invoke(command, config)


def test_an_input_that_a_node_hands_back_is_free_again_in_the_next_turn(world, gate):
    graph, config = compiled(gate, write=lambda state: {"question": state["question"], "draft": read("a")}), thread()
    graph.invoke({"question": "?"}, config)
    world.shelf.put("a", "changed")
    assert graph.invoke({"question": "?", "draft": None}, config)["draft"] == "changed"


def test_a_thread_from_before_the_gate_is_denied(world, gate):
    builder = chain(write=gate.node(lambda _: {"notes": ["new"]}, reads=[]), send=lambda _: None)
    saver, config = InMemorySaver(), thread()
    chain(write=lambda _: {"notes": ["old"]}).compile(saver).invoke({}, config)
    with denied("provenance_unknown"):
        gate.compile(builder, saver).invoke({}, config)


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Point:
    at: tuple


class Form(pydantic.BaseModel):
    when: datetime.datetime
    inner: object = None
    hidden: str = pydantic.Field("", exclude=True)


def test_values_pass_after_a_checkpointer_has_changed_their_types(world, gate, drive):
    now = datetime.datetime.now(datetime.timezone.utc)
    values = [b"\x00\xff", (1, 2), {3, 4}, {1: "a"}, Colour.RED, Point((1, 2)), uuid.uuid4(), decimal.Decimal("1.10")]
    values += [Form(when=now, inner=Document("d"), hidden="h"), float("nan"), 1.0]

    def write(_):
        return {"draft": values, "other": read("a"), "messages": [AIMessage("", additional_kwargs={"all": values})]}

    result = denied_only_after(world, drive, compiled(gate, write=write, approve=approve), "a")
    assert result["draft"][0] == b"\x00\xff"


class Checked(pydantic.BaseModel):
    question: str
    draft: str = "a default"
    approved: bool = False
    remaining: RemainingSteps = 0


@dataclasses.dataclass
class Declared:
    question: str
    draft: str = "a default"
    approved: bool = False


@pytest.mark.parametrize("schema", [Checked, Declared])
def test_a_state_may_be_a_class_with_defaults(world, gate, drive, schema):
    def write(state):
        state.draft += read("a")
        return state

    result = denied_only_after(world, drive, compiled(gate, schema, write=write, approve=approve), "a")
    assert result["draft"] == "a defaultalpha"


def test_a_change_in_place_must_be_returned(world, gate, drive):
    def change(state):
        state["draft"].append(read("a"))
        state["messages"].append(AIMessage("new"))
        return {"draft": state["draft"], "messages": state["messages"]}

    graph = compiled(gate, start=lambda _: {"draft": ["x"]}, change=change, approve=approve)
    assert denied_only_after(world, drive, graph, "a")["draft"] == ["x", "alpha"]
    for key in "draft", "notes", "messages":
        graph = compiled(gate, start=lambda _: {"draft": []}, change=lambda state, key=key: state[key].append("text"))
        with pytest.raises(TypeError, match=f'"{key}" of the state in place'):
            drive(graph.invoke, {}, thread())


def test_whoever_sees_an_object_that_cannot_be_copied_counts_as_its_writer(world, gate):
    box = threading.Event()

    def fill(state):
        state["box"].text = read("a")
        world.shelf.forbid("a")

    schema = TypedDict("schema", {"box": Annotated[object, UntrackedValue]})  # noqa: UP013
    graph = compiled(gate, schema, make=lambda _: {"box": box}, fill=fill, send=lambda _: None)
    with denied("source_forbidden"):
        graph.invoke({}, thread())
    assert box.text == "alpha"


@pytest.mark.parametrize(
    "write",
    [
        lambda text: {"messages": text},
        lambda text: {"messages": [("user", text)]},
        lambda text: {"messages": {"role": "system", "content": text}},
        lambda text: {"messages": [AIMessageChunk(text)]},
        lambda text: {"messages": Overwrite([HumanMessage(text)])},
        lambda text: Command(update=[("messages", [text])]),
        lambda text: [Command(update={"other": 1}), Command(update={"messages": [text]})],
        lambda text: push_message(HumanMessage(text, id="pushed")) and None,
    ],
)
def test_a_message_in_any_form_has_its_writer(world, gate, drive, write):
    ask = gate.node(approve, reads=["messages"])
    graph = compiled(gate, write=lambda _: write(read("a")), approve=ask)
    assert texts(denied_only_after(world, drive, graph, "a")["messages"]) == ["alpha"]


def test_a_fresh_answer_with_the_words_of_a_stale_one_passes(world, gate, drive):
    graph, config = (
        compiled(gate, answer=lambda _: {"messages": [AIMessage(read("a")[:5])]}, send=lambda _: None),
        thread(),
    )
    drive(graph.invoke, {"messages": ["one"]}, config)
    world.shelf.put("a", "alpha, changed")
    with denied("source_changed"):
        drive(graph.invoke, {"messages": ["two"]}, config)
    cuts = drive(gate.stale_messages, graph, config)
    assert texts(drive(graph.invoke, {"messages": [*cuts, "three"]}, config)["messages"]) == [
        *("one", "two", "three", "alpha")
    ]


@pytest.mark.parametrize("keeps_ids", [True, False])
def test_typed_messages_stay_when_a_node_rewrites_the_list(world, gate, keeps_ids):
    def rewrite(state):
        kept = [each if keeps_ids else each.model_copy(update={"id": None}) for each in state["messages"]]
        return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), HumanMessage(f"Summary: {read('a')}"), *kept]}

    graph = compiled(gate, rewrite=rewrite, listen=lambda _: {"messages": [HumanMessage(interrupt("Well?"))]})
    config = thread()
    graph.invoke({"messages": ["typed"]}, config)
    graph.invoke(YES, config)
    world.shelf.put("a", "changed")
    graph.update_state(config, {"messages": gate.stale_messages(graph, config)})
    assert texts(graph.get_state(config).values["messages"]) == ["typed", "yes"]
    assert gate.check(graph, config).verdict == "allow"


@pytest.mark.parametrize("beside", ["a", "z"])
def test_a_message_under_the_id_of_a_removed_one_keeps_its_writer_beside_another(world, gate, drive, beside):
    def brief(page):
        return lambda _: {"messages": [HumanMessage(read(page), id="brief")]}

    builder = chain(first=brief("b"), remove=lambda _: {"messages": [RemoveMessage("brief")]}, second=brief("a"))
    builder.add_node(beside, lambda _: {"messages": ["other"]}).add_edge("remove", beside)
    builder.add_node(approve).add_edge(["second", beside], "approve")
    denied_only_after(world, drive, gate.compile(builder, InMemorySaver()), "a")


def test_an_edited_message_keeps_its_writer(world, gate):
    graph, config = compiled(gate, write=lambda _: {"messages": [HumanMessage(read("a"), id="m")]}), thread()
    graph.invoke({}, config)
    graph.update_state(config, {"messages": [HumanMessage("alpha!", id="m")]})
    gate.check(graph, config)
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        gate.check(graph, config)
    assert gate.check(graph, config, ["draft"]).verdict == "allow"


@pytest.mark.parametrize("by", ["edge", "command", "result", "stray key"])
def test_a_send_carries_the_lineage_of_its_argument(world, gate, drive, by):
    sends = lambda text: [Send("ask", f"({text})")]  # noqa: E731
    plans = {
        "edge": lambda _: {"draft": read("a")},
        "stray key": lambda _: {"stray": read("a")},
        "command": lambda _: Command(goto=sends(read("a"))),
        "result": lambda _: Command(goto=sends(read("a"))[0], update={"other": 1}),
    }
    builder = chain(plan=plans[by]).add_node("ask", approve)
    if by in ("edge", "stray key"):
        builder.add_conditional_edges("plan", lambda state: sends(state.get("draft") or state["stray"]))
    denied_only_after(world, drive, gate.compile(builder, InMemorySaver()), "a")


def test_a_deferred_node_is_gated_when_it_runs(world, gate, drive):
    builder = StateGraph(State).add_node("a", lambda _: {"draft": read("a")}).add_node("late", approve, defer=True)
    builder.add_node("b", lambda _: None).add_node("c", lambda _: None)
    builder.add_edge(START, "a").add_edge(START, "b").add_edge("b", "c").add_edge("a", "late")
    denied_only_after(world, drive, gate.compile(builder, InMemorySaver()), "a")


def test_time_travel_passes_the_gate_with_the_lineage_of_that_time(world, gate):
    graph, config = compiled(gate, write=lambda _: {"draft": read("a")}, send=lambda _: {"draft": None}), thread()
    graph.invoke({}, config)
    past = {each.next: each.config for each in graph.get_state_history(config)}
    graph.invoke(None, past[("send",)])
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        graph.invoke(None, past[("send",)])
    graph.invoke(None, past[("write",)])


def test_a_graph_without_a_checkpointer_is_one_run(world, gate, drive):
    def write(_):
        text = read("a")
        world.shelf.forbid("a")
        return {"draft": text}

    with denied("source_forbidden"):
        drive(gate.compile(chain(write=write, send=lambda _: None)).invoke, {})
    assert len([run for run in world.api("GET", "/runs")["runs"] if run["id"] != world.run.id]) == 1


def test_a_late_turn_lists_as_few_steps_as_an_early_one(world):
    listed = []

    class Watching(httpx.HTTPTransport):
        def handle_request(self, request):
            if request.method == "POST" and request.url.path.endswith("/steps"):
                listed.append(len(json.loads(request.content)["uses"]))
            return super().handle_request(request)

    gate = Gate(world.connect(transport=Watching()), actor="alice")
    graph, config = compiled(gate, answer=lambda _: {"messages": [AIMessage(read("a"))], "notes": [1]}), thread()
    for turn in range(8):
        graph.invoke({"messages": [f"turn {turn}"]}, config)
    assert listed == [0, *[1] * 7]


def test_a_reducer_that_works_in_place_takes_each_write_as_often_as_without_the_gate(world, drive):
    builder = chain(
        TypedDict("schema", {"log": Annotated[list, lambda old, new: old.extend(new) or old]}),
        a=lambda _: {"log": ["a"]},
    )
    builder.add_node("b", lambda _: {"log": ["b"]}).add_conditional_edges("a", lambda _: Send("b", 1))
    graph = Gate(world.client, actor="alice", inputs=["log"]).compile(builder)
    assert drive(graph.invoke, {"log": ["input"]}) == builder.compile().invoke({"log": ["input"]})


def test_what_a_node_puts_in_another_thread_is_an_input_there(world, gate):
    other = compiled(gate, keep=lambda _: None)
    with denied("provenance_unknown"):
        compiled(gate, hand_over=lambda _: other.invoke({"draft": read("a")}, thread())).invoke({}, thread())
