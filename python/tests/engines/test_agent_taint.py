"""Generates agents from LangChain's features, and spoils a source during their chats. See taint.py."""

import re

import pytest
from engine_kit import Driver, Model, calling, read, thread
from langchain.agents import middleware as built_in
from langchain.agents.middleware import AgentState
from langchain.tools import ToolRuntime, tool
from langchain_core.documents import Document
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from taint import PAGES, Leak, Taint, markers, seeds

from source_recheck import Denied
from source_recheck._effects import Call
from source_recheck.langchain import Gate, GatedRetriever, _middleware
from source_recheck.langgraph import _inner, _state

AT_ONCE = {"initial_delay": 0, "jitter": False}


class State(AgentState):
    note: str


class Chat:
    def __init__(self, world, seed):
        self.taint = taint = Taint(world, seed)
        self.random, self.drive, self.config = taint.random, Driver(seed % 2), thread()
        self.rereads = self.random.random() < 0.5
        self.plan, self.may_fail = [], False
        on_change = "reread" if self.rereads else "deny"
        self.gate = Gate(world.client, actor="alice", on_change=on_change, effects=["send"], report_not_found=True)
        self.model = Model(script=self.answer)
        self.agent = self.gate.create_agent(
            self.model,
            self.tools(),
            middleware=self.middleware(),
            state_schema=State,
            checkpointer=InMemorySaver(),
            store=InMemoryStore(),
        )

    def answer(self, messages):
        prompt = self.model.prompts[-1]
        self.taint.sink("the model", prompt, self.rereads)
        if self.may_fail:
            # The source is spoilt between two tries of one call.
            self.may_fail = False
            self.taint.spoil()
            raise ConnectionError
        # A model that is told of a change uses the new text.
        known = re.sub(r"<old (\w)>", lambda old: "" if f"\n<new {old[1]}>\nEND" in prompt else old[0], markers(prompt))
        calls = self.plan.pop(0) if self.plan else []
        return calling(*[(name, {"page": page, "text": known}) for name, page in calls]) if calls else f"Well: {known}"

    def tools(self):
        taint = self.taint
        index = RunnableLambda(lambda _: [Document(f"<old {page}>", metadata={"source": page}) for page in PAGES])

        def fail(page, runtime):
            raise LookupError(read(page))

        def jot(page, runtime):
            reply = ToolMessage("ok", tool_call_id=runtime.tool_call_id)
            return Command(update={"note": read(page), "messages": [reply]})

        def delegate(page, runtime):
            helper = Model(script=lambda messages: taint.sink("a helper", messages) or markers(messages))
            return self.gate.create_agent(helper).invoke({"messages": [read(page)]})["messages"][-1].text

        works = {
            "look": lambda page, _: read(page),
            "direct": lambda page, _: read(page),
            "fail": fail,
            "jot": jot,
            "delegate": delegate,
            "search": lambda page, _: str(GatedRetriever(retriever=index, provider="docs").invoke(page)),
            "remember": lambda page, runtime: runtime.store.put(("memories",), page, {"text": read(page)}),
            "recall": lambda _, runtime: markers(runtime.store.search(("memories",))),
            "send": lambda *_: "sent",
        }

        def tool_of(name, work):
            def run(page: str, text: str, runtime: ToolRuntime):
                taint.sink(f"the tool {name}", [text, runtime.state])
                return work(page, runtime)

            return tool(name, description=name, return_direct=name == "direct")(run)

        self.names = list(works)
        return [tool_of(name, work) for name, work in works.items()]

    def middleware(self):
        taint, page = self.taint, self.random.choice(PAGES)
        summariser = Model(script=lambda messages: taint.sink("the summariser", messages) or markers(messages) or "-")
        self.retries = self.random.choice(
            [built_in.ModelRetryMiddleware(**AT_ONCE), built_in.ModelFallbackMiddleware(self.model)]
        )
        mode = self.mode = self.random.choice(["batched", "per_call"])
        optional = [
            built_in.SummarizationMiddleware(summariser, trigger=("messages", 6), keep=("messages", 1)),
            built_in.HumanInTheLoopMiddleware({"send": True}, interrupt_mode=mode),
            built_in.after_model(lambda state, _: taint.sink("a hook", state), name="Watch"),
            built_in.dynamic_prompt(lambda _: read(page)),
            built_in.ModelCallLimitMiddleware(thread_limit=99),
        ]
        chosen = [
            self.retries,
            built_in.ToolRetryMiddleware(max_retries=1, **AT_ONCE),
            *self.random.sample(optional, 2),
        ]
        return self.random.sample(chosen, len(chosen))

    def turn(self, spoils):
        choose = self.random.choice
        page = lambda: choose([*PAGES, self.taint.page])  # noqa: E731
        rounds = [self.random.sample(self.names, choose([1, 1, 2])), [choose(["send", "recall"])]]
        self.plan = [[(name, page()) for name in names] for names in rounds]
        moment = choose(["before", "before", "retry", "pause"]) if spoils else None
        self.may_fail = moment == "retry"
        if moment == "before":
            self.taint.spoil()
        cuts = (
            self.drive(self.gate.stale_messages, self.agent, self.config) if self.is_denied or choose([0, 0, 1]) else []
        )
        given = {"messages": [*cuts, "Go on."], **({"note": None} if self.is_denied else {})}
        while pauses := self.drive(self.agent.invoke, given, self.config).get("__interrupt__"):
            if spoils:
                self.taint.spoil()
            approval = {"type": "approve"}
            given = Command(resume=approval if self.mode == "per_call" else {"decisions": [approval]})
            assert len(pauses) == 1

    def run(self):
        self.is_denied = False
        for turn in range(3):
            try:
                self.turn(spoils=turn > 0)
            except Denied as denial:
                assert self.taint.is_spoilt, "Denied although nothing has changed."
                # After a cut, only a read of a source that is gone may be denied.
                assert not self.is_denied or self.taint.fault != "change", denial
                self.is_denied = True
            finally:
                self.taint.assert_clean()


@pytest.mark.parametrize("seed", seeds(10))
def test_no_spoilt_text_reaches_a_model_or_a_tool(world, seed):
    Chat(world, seed).run()


async def ungated_call(request, handler):
    return await Call(lambda: handler(request))


#: Each takes one protection away, with a seed that then leaks.
CONTROLS = {
    "messages": (_state.State, "behind_message", lambda *_: [], 8),
    "store": (_inner, "GatedStore", lambda store, step: store, 14),
    "model calls": (_middleware, "_call_model", ungated_call, 1),
}


@pytest.mark.parametrize("name", CONTROLS)
def test_a_leak_is_found_when_a_protection_is_off(world, monkeypatch, name):
    *patch, seed = CONTROLS[name]
    monkeypatch.setattr(*patch)
    with pytest.raises(Leak):
        Chat(world, seed).run()
