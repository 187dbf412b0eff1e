"""The store, through which text passes from one thread to another."""

import json

import pytest
from engine_kit import chain, read, thread
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.types import Send

from source_recheck.langgraph import Gate
from world import denied

MEMORIES = ("memories",)


@pytest.fixture
def gate(world):
    return Gate(world.client, actor=lambda config: config["configurable"].get("user", "alice"))


def test_the_store_checks_an_item_with_the_rights_of_its_reader(world, gate, drive):
    def remember(_):
        get_store().put(("memories",), "a", {"text": read("a"), "score": 1.0})

    def search(_):
        return {
            "draft": sorted(item.value["text"] for item in get_store().search(())),
            "other": get_store().list_namespaces(),
        }

    store = InMemoryStore()
    store.put(("memories",), "typed", {"text": "typed"})
    world.shelf.put("a", "alpha", only=["alice"])
    nodes = {
        "remember": remember,
        "search": search,
        "get": lambda _, store: {"draft": store.get(("memories",), "a").key},
    }
    graphs = {name: gate.compile(chain(node=node), InMemorySaver(), store=store) for name, node in nodes.items()}
    drive(graphs["remember"].invoke, {}, thread())
    config = thread()
    found = drive(graphs["search"].invoke, {}, config)
    assert (found["draft"], found["other"]) == (["alpha", "typed"], [("memories",)])
    assert drive(graphs["search"].invoke, {}, thread(user="bob"))["draft"] == ["typed"]
    with denied("source_forbidden"):
        drive(graphs["get"].invoke, {}, thread(user="bob"))
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        gate.check(graphs["search"], config)


def assert_recalled_until_forbidden(world, gate, store, remember, recall):
    gate.compile(chain(remember=remember), store=store).invoke({})
    graph = gate.compile(chain(recall=recall), store=store)
    graph.invoke({})
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        graph.invoke({})


@pytest.mark.parametrize("who", ["writer", "get", "search"])
def test_an_item_keeps_its_mark_when_its_value_is_changed_in_place(world, gate, who):
    def remember(_):
        texts = [read("a")]
        get_store().put(MEMORIES, "a", {"texts": texts})
        if who == "writer":
            texts.append("more")

    def recall(_):
        item = get_store().get(MEMORIES, "a")
        if who != "writer":
            (item if who == "get" else get_store().search(MEMORIES)[0]).value["texts"].append("more")

    assert_recalled_until_forbidden(world, gate, InMemoryStore(), remember, recall)


class JsonStore(InMemoryStore):
    """As LangGraph's stores on a database, which keep JSON."""

    def batch(self, ops):
        def as_saved(value):
            return json.loads(json.dumps(value), parse_constant=lambda _: None)

        return super().batch([op._replace(value=as_saved(op.value)) if isinstance(op, PutOp) else op for op in ops])


@pytest.mark.parametrize("odd", [float("nan"), 1.0, {1: (2,)}])
def test_an_item_keeps_its_mark_when_a_database_rewrites_it(world, gate, odd):
    def remember(_):
        get_store().put(MEMORIES, "a", {"text": read("a"), "odd": odd})

    assert_recalled_until_forbidden(
        world, gate, JsonStore(), remember, lambda _: get_store().get(MEMORIES, "a") and None
    )


@pytest.mark.parametrize("how", ["argument", "get_store"])
def test_an_edge_is_refused_the_store(gate, drive, how):
    def route(_, store):
        return Send("send", (store if how == "argument" else get_store()).search(MEMORIES))

    builder = chain(plan=lambda _: None).add_node("send", lambda _: None).add_conditional_edges("plan", route)
    with pytest.raises(TypeError, match="edge passes no gate"):
        drive(gate.compile(builder, store=InMemoryStore()).invoke, {})
