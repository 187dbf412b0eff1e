"""Any retriever's documents, through the gate."""

import pytest
from engine_kit import YES, approve, compiled, thread
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from source_recheck.langchain import GatedRetriever
from source_recheck.langgraph import Gate
from world import denied


def index(*hits):
    return RunnableLambda(
        lambda _: [Document(text, metadata={"source": id, "title": "old", "page": 1}) for id, text in hits]
    )


def graph_of(world, retriever):
    return compiled(
        Gate(world.client, actor="alice"),
        ask=lambda _: None,
        find=RunnableLambda(lambda _: "query") | retriever | (lambda found: {"draft": found}),
        approve=approve,
    )


def test_only_what_still_stands_and_may_be_read_is_handed_out(world, drive):
    world.shelf.put("a", "One two.\nThree  four.")
    world.shelf.put("hidden", "secret", only=["bob"])
    hits = [("a", "Three four."), ("a", "Five."), ("hidden", "secret"), ("gone", "text"), ("b", " "), ("a", "One")]
    graph, config = (
        graph_of(world, GatedRetriever(retriever=index(*hits), provider="docs", keep_metadata=["page"])),
        thread(),
    )
    found = drive(graph.invoke, {}, config)["draft"]
    assert found == [Document(text, metadata={"source": "a", "page": 1}) for text in ("Three  four.", "One")]
    world.shelf.put("a", "One two.")
    with denied("source_changed"):
        drive(graph.invoke, YES, config)


def test_a_document_must_name_its_source(world, drive):
    named = GatedRetriever(
        retriever=index(("docs/a", "alpha")), provider="docs", source_id=lambda each: each.metadata["source"][5:]
    )
    assert drive(graph_of(world, named).invoke, {}, thread())["draft"][0].metadata == {"source": "a"}
    unnamed = GatedRetriever(retriever=index(("a", "alpha")), provider="docs", source_id="path")
    with pytest.raises(ValueError, match=r'metadata\["path"\]'):
        drive(graph_of(world, unnamed).invoke, {}, thread())


def test_outside_a_step_nothing_is_handed_out(drive):
    with pytest.raises(RuntimeError, match="no current step"):
        drive(GatedRetriever(retriever=index(("a", "alpha")), provider="docs").invoke, "query")


def test_an_outage_is_no_empty_result(world, drive):
    world.shelf.is_down = True
    gate = Gate(world.connect(retries=0), actor="alice")
    retriever = GatedRetriever(retriever=index(("a", "alpha")), provider="docs")
    with denied("provider_unavailable"):
        drive(compiled(gate, find=lambda _: {"draft": retriever.invoke("query")}).invoke, {}, thread())


def test_a_step_that_fails_after_retrieving_keeps_what_it_saw(world):
    def fail(_):
        raise ValueError(GatedRetriever(retriever=index(("a", "alpha")), provider="docs").invoke("query"))

    config = thread()
    with pytest.raises(ValueError, match="alpha"):
        compiled(Gate(world.client, actor="alice"), fail=fail).invoke({}, config)
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        world.client.run(actor="alice", id=config["configurable"]["thread_id"]).gate("all")
