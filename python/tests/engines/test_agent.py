"""Agents of `create_agent`, with LangChain's own middleware."""

import asyncio
import threading

import pydantic
import pytest
from engine_kit import Driver, Model, calling, compiled, read, texts, thread
from langchain.agents import middleware as built_in
from langchain.agents.middleware import AgentMiddleware, AgentState, dynamic_prompt
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime, tool
from langchain_core.caches import InMemoryCache
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from source_recheck import Denied, langgraph
from source_recheck.langchain import Gate, current_async_step, current_step
from world import denied

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
AT_ONCE = {"initial_delay": 0, "jitter": False}


def clerk(messages):
    """Obeys the last typed line, such as "look a; send bob". Its answers quote every result that it sees."""
    at = max(index for index, each in enumerate(messages) if each.type == "human" and "[Note" not in each.text)
    orders = messages[at].text.split("; ") if not messages[at].text.startswith("Here is a summary") else []
    done = sum(each.type == "ai" for each in messages[at:])
    seen = " ".join(each.text for each in messages if each.type == "tool")
    name, _, word = orders[done].partition(" ") if done < len(orders) else ("say", "", "")
    arguments = {"look": {"id": word}, "send": {"to": word, "text": seen}}.get(name, {})
    return f"I saw: {seen}" if name == "say" else calling((name, arguments))


class Desk:
    """An agent with the tools `look` and `send`, on one thread."""

    def __init__(self, world, drive, gate=None, tools=(), script=clerk, **options):
        @tool
        def look(id: str):
            """Reads a page."""
            return read(id)

        @tool
        def send(to: str, text: str):
            """Sends a text."""
            self.sent.append((to, text))
            return "sent"

        self.sent, self.drive, self.config, self.model = [], drive, thread(), Model(script=script)
        self.gate = Gate(world.connect(retries=0), actor="alice", **(gate or {}))
        self.agent = self.gate.create_agent(self.model, [look, send, *tools], checkpointer=InMemorySaver(), **options)

    def invoke(self, given):
        return self.drive(self.agent.invoke, given, self.config)

    def say(self, text, cuts=False):
        stale = self.drive(self.gate.stale_messages, self.agent, self.config) if cuts else []
        return self.invoke({"messages": [*stale, HumanMessage(text)]})


@pytest.fixture
def desk(world, drive):
    return lambda **options: Desk(world, drive, **options)


def test_a_chat_is_denied_after_a_change_and_goes_on_once_it_is_cut(world, desk):
    chat = desk()
    chat.say("look b")
    assert chat.say("look a")["messages"][-1].text == "I saw: beta alpha"
    world.shelf.put("a", "changed")
    chat.model.prompts.clear()
    with denied("source_changed"):
        chat.say("say")
    assert chat.model.prompts == []
    result = chat.say("look a", cuts=True)
    assert result["messages"][-1].text == "I saw: beta changed"
    assert [each.text for each in result["messages"] if each.type == "human"] == ["look b", "look a", "say", "look a"]
    assert list(result) == ["messages"]


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_an_approval_is_asked_again_after_a_repair(world, drive, desk, mode):
    asking = built_in.HumanInTheLoopMiddleware({"send": True}, interrupt_mode=mode)
    limits = [built_in.ModelCallLimitMiddleware(run_limit=9), built_in.ToolCallLimitMiddleware(run_limit=9)]
    chat = desk(middleware=[*limits, asking], gate={"effects": ["send"]})
    approval = APPROVE if mode == "batched" else Command(resume={"type": "approve"})
    chat.say("look b; look a; send bob")
    world.shelf.put("a", "changed")
    with denied("source_changed") as caught:
        chat.invoke(approval)
    chat.model.prompts.clear()
    repair = drive(chat.gate.repair, chat.agent, chat.config, caught.value)
    assert "beta changed" in str(drive(chat.agent.invoke, None, repair.config)["__interrupt__"])
    assert (len(chat.model.prompts), chat.sent) == (1, [])
    chat.invoke(approval)
    assert chat.sent == [("bob", "beta changed")]
    world.shelf.put("a", "changed again")
    assert chat.say("say", cuts=True)["messages"][-1].text == "I saw: beta"


def test_a_tool_has_the_audience_of_its_final_input(world, desk):
    world.shelf.put("a", "alpha", only=["alice", "bob"])
    gate = {"tool_audience": lambda call: [call["args"]["to"]] if call["name"] == "send" else []}
    chat = desk(gate=gate)
    chat.say("look a; send bob")
    with denied("source_forbidden") as caught:
        chat.say("send carol")
    assert (chat.sent, caught.value.decision.reasons[0].actor) == ([("bob", "alpha")], "carol")
    # The call that was never answered goes, and all else stays.
    assert chat.say("say", cuts=True)["messages"][-1].text == "I saw: alpha sent"

    chat = desk(gate=gate, middleware=[built_in.HumanInTheLoopMiddleware({"send": True})])
    chat.say("look a; send bob")
    edit = {"type": "edit", "edited_action": {"name": "send", "args": {"to": "carol", "text": "alpha"}}}
    with denied("source_forbidden"):
        chat.invoke(Command(resume={"decisions": [edit]}))
    assert chat.sent == []


def test_a_tools_audience_binds_what_it_reads(world, desk):
    world.shelf.put("a", "alpha", only=["alice"])
    chat = desk(gate={"tool_audience": ["bob"]})
    chat.say("look b")
    with denied("source_forbidden"):
        chat.say("look a")


def test_an_old_version_is_never_excused_under_an_audience(world, desk):
    chat = desk(gate={"on_change": "reread", "tool_audience": lambda call: ["bob"] if call["name"] == "send" else []})
    chat.say("look a")
    world.shelf.put("a", "changed")
    chat.say("look b")
    with denied("source_changed"):
        chat.say("send bob")
    assert chat.sent == []

    chat.model.script = lambda _: calling(*[("send", {"to": "bob", "text": ""})] * 3)
    with denied("source_changed"):
        chat.say("send", cuts=True)

    chat = desk(gate={"on_change": "reread", "audience": ["bob"]})
    chat.say("look b")
    world.shelf.put("b", "changed")
    chat.say("say")
    assert "beta" not in chat.model.prompts[-1]


def test_a_rereading_agent_keeps_its_history_and_loses_what_it_may_not_read(world, desk):
    seen = []

    @tool
    def peek(runtime: ToolRuntime):
        """Sees the state."""
        seen.append(texts(runtime.state["messages"]))
        return "peeked"

    @built_in.before_model
    def hook(state, runtime):
        seen.append(texts(state["messages"]))

    chat = desk(gate={"on_change": "reread"}, tools=[peek], middleware=[hook])
    chat.say("look a")
    world.shelf.put("a", "changed")
    seen.clear()
    result = chat.say("peek", cuts=True)
    assert result["messages"][-1].text == "I saw: alpha peeked"
    assert all("\nchanged\n" in prompt for prompt in chat.model.prompts[-2:])
    assert "[Note" not in str(result)
    assert len(seen) == 3
    assert "alpha" not in str(seen)
    world.shelf.forbid("a")
    assert chat.say("say")["messages"][-1].text == "I saw: "


def test_what_is_too_long_to_reread_is_left_out(world, desk):
    chat = desk(gate={"on_change": "reread", "max_reread_bytes": 3})
    chat.say("look a")
    world.shelf.put("a", "changed")
    chat.say("say")
    assert "alpha" not in chat.model.prompts[-1]


@pytest.mark.parametrize("on_change", ["deny", "reread"])
def test_a_note_stands_for_an_effect_that_was_cut(world, drive, desk, on_change):
    chat = desk(gate={"effects": ["send"], "on_change": on_change})
    chat.say("look a; send bob")
    for _ in range(2):
        world.shelf.forbid("a")
        chat.say("say", cuts=on_change == "deny")
        assert chat.model.prompts[-1].count('The tool "send" already ran') == 1
        assert "alpha" not in chat.model.prompts[-1]
        world.shelf.put("a", "alpha")
        chat.say("look a")


def test_a_repair_does_not_go_back_past_an_effect(world, drive, desk):
    chat = desk(gate={"effects": ["send"]}, middleware=[built_in.HumanInTheLoopMiddleware({"send": True})])
    chat.say("look a; send bob; send carol")
    chat.invoke(APPROVE)
    world.shelf.put("a", "changed")
    with denied("source_changed") as caught:
        chat.invoke(APPROVE)
    with pytest.raises(RuntimeError, match='repeat the tool "send"'):
        drive(chat.gate.repair, chat.agent, chat.config, caught.value)


def test_a_summary_is_gated_and_depends_on_what_it_replaced(world, desk):
    summariser = Model(script=lambda messages: "alpha was read" if "alpha" in messages[0].text else "nothing")
    chat = desk(
        middleware=[built_in.SummarizationMiddleware(summariser, trigger=("messages", 5), keep=("messages", 1))]
    )
    chat.say("look a")
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        chat.say("say")
    assert summariser.prompts == []
    world.shelf.put("a", "alpha")
    summary = chat.say("say")["messages"][0]
    assert "alpha was read" in summary.text
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        chat.say("say")
    assert texts(chat.say("say", cuts=True)["messages"]) == ["say", "say", "say", "I saw: "]
    with denied("provenance_unknown"):
        chat.invoke({"messages": [HumanMessage(summary.text, additional_kwargs=summary.additional_kwargs)]})


class Swallow(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        try:
            return handler(request)
        except Exception:
            return AIMessage("Sorry.")

    async def awrap_model_call(self, request, handler):
        try:
            return await handler(request)
        except Exception:
            return AIMessage("Sorry.")


@pytest.mark.parametrize("on_change", ["deny", "reread"])
@pytest.mark.parametrize("fault", ["source_forbidden", "provider_unavailable"])
@pytest.mark.parametrize("kind", ["retry", "fallback"])
def test_each_further_try_of_a_model_is_gated(world, desk, kind, fault, on_change):
    shown = []

    def script(messages):
        if messages[-1].type != "tool":
            return clerk(messages)
        world.shelf.forbid("a")
        world.shelf.is_down = fault == "provider_unavailable"
        shown.clear()
        raise OSError

    @dynamic_prompt
    def inner(request):
        shown.append(request.messages)
        return "Be brief."

    spare = Model(script=clerk)
    again = built_in.ModelRetryMiddleware(**AT_ONCE) if kind == "retry" else built_in.ModelFallbackMiddleware(spare)
    chat = desk(script=script, middleware=[Swallow(), again, inner], gate={"on_change": on_change})
    with denied(fault):
        chat.say("look a")
    assert (len(chat.model.prompts), spare.prompts, shown) == (2, [], [])


def test_a_fallback_answers_when_nothing_has_changed(desk):
    chat = desk(script=lambda _: 1 / 0, middleware=[built_in.ModelFallbackMiddleware(Model(script=clerk))])
    assert chat.say("look a")["messages"][-1].text == "I saw: alpha"


def test_each_further_try_of_a_tool_is_gated_and_its_error_has_lineage(world, desk):
    tries, faults = [], []

    @tool
    def flaky():
        """Fails."""
        tries.append(read("a"))
        for fault in faults:
            fault()
        raise OSError(tries[-1])

    chat = desk(tools=[flaky], middleware=[built_in.ToolRetryMiddleware(max_retries=1, **AT_ONCE)])
    assert "alpha" in chat.say("flaky")["messages"][-1].text
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        chat.say("say")
    faults.append(lambda: world.shelf.put("a", "changed again"))
    with denied("source_changed"):
        chat.say("flaky", cuts=True)
    assert tries == ["alpha", "alpha", "changed"]


def test_a_missing_source_is_a_denial_or_is_reported_as_a_hidden_one_is(world, desk):
    with denied("source_missing"):
        desk().say("look nothing")
    world.shelf.forbid("a")
    result = desk(gate={"report_not_found": True}).say("look nothing; look a")
    assert result["messages"][-1].text == "I saw: Not found. Not found."


def test_a_source_in_a_dynamic_prompt_is_behind_the_answer(world, desk):
    chat = desk(middleware=[dynamic_prompt(lambda request: read("a"))])
    chat.say("say")
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        chat.say("say")


class Reply(pydantic.BaseModel):
    text: str


def test_structured_output_and_todos_have_lineage_and_block_no_later_turn(world, drive, desk):
    def script(messages):
        last = messages[-1]
        if last.type == "human":
            return calling(("look", {"id": "a"}))
        if last.name == "look":
            return calling(("write_todos", {"todos": [{"content": last.text, "status": "pending"}]}))
        return calling(("Reply", {"text": messages[-3].text}))

    chat = desk(script=script, response_format=ToolStrategy(Reply), middleware=[built_in.TodoListMiddleware()])
    assert chat.say("go")["structured_response"] == Reply(text="alpha")
    drive(chat.gate.check, chat.agent, chat.config)
    world.shelf.put("a", "changed")
    for key in "structured_response", "todos":
        with denied("source_changed"):
            drive(chat.gate.check, chat.agent, chat.config, [key])
    assert chat.say("go", cuts=True)["structured_response"] == Reply(text="changed")


class WithNotes(AgentState):
    note: str


def test_a_command_from_a_tool_that_returns_directly_has_lineage(world, desk):
    @tool(return_direct=True)
    def jot(runtime: ToolRuntime):
        """Keeps a note."""
        return Command(update={"note": read("a"), "messages": [ToolMessage("ok", tool_call_id=runtime.tool_call_id)]})

    chat = desk(tools=[jot], state_schema=WithNotes)
    assert (chat.say("jot")["note"], len(chat.model.prompts)) == ("alpha", 1)
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        chat.say("say", cuts=True)
    chat.invoke({"messages": ["say"], "note": None})


def test_a_call_that_could_not_be_parsed_deletes_no_typed_message(world, desk):
    broken = AIMessage("", invalid_tool_calls=[{"name": "look", "args": "{", "id": "call", "error": "bad"}])
    chat = desk(script=lambda messages: broken if messages[-1].text == "break" else clerk(messages))
    for line in "look a", "break", "say":
        chat.say(line)
    world.shelf.put("a", "changed")
    assert texts(chat.say("say", cuts=True)["messages"]) == ["look a", "break", "say", "say", "I saw: "]


@pytest.mark.parametrize("audience", [[], ["bob"]])
def test_an_own_edit_stops_neither_the_call_beside_it_nor_the_chat(world, desk, audience):
    edited = threading.Event()

    @tool
    def show():
        """Reads the file."""
        return current_step().read(*world.file).text

    @tool
    def edit():
        """Changes the file."""
        current_step().mutate([world.file], lambda: (world.path.write_text("second"), edited.set()))
        return "edited"

    class Late(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            if request.tool_call["name"] == "send":
                edited.wait(60)
            return handler(request)

        async def awrap_tool_call(self, request, handler):
            if request.tool_call["name"] == "send":
                await asyncio.to_thread(edited.wait, 60)
            return await handler(request)

    answers = [calling(("show", {})), calling(("edit", {}), ("send", {"to": "bob", "text": ""})), "done", "done"]
    chat = desk(
        tools=[show, edit], script=lambda _: answers.pop(0), middleware=[Late()], gate={"tool_audience": audience}
    )
    chat.say("go")
    chat.say("again")
    assert chat.sent == [("bob", "")]
    world.path.write_text("someone else's")
    with denied("source_changed"):
        chat.say("again")


def test_an_edit_while_a_tool_with_an_audience_runs_does_not_lose_its_result(world, desk):
    started, edited = threading.Event(), threading.Event()

    @tool
    def post():
        """Takes until the file has been changed."""
        started.set()
        edited.wait(60)
        return "posted"

    @tool
    def edit():
        """Changes the file."""
        started.wait(60)
        current_step().mutate([world.file], lambda: (world.path.write_text("second"), edited.set()))
        return "edited"

    answers = [calling(("post", {}), ("edit", {})), "done"]
    chat = desk(
        tools=[post, edit],
        script=lambda _: answers.pop(0),
        middleware=[dynamic_prompt(lambda _: current_step().read(*world.file).text)],
        gate={"tool_audience": lambda call: ["bob"] if call["name"] == "post" else []},
    )
    assert texts(chat.say("go")["messages"])[-3:] == ["posted", "edited", "done"]


def test_an_async_tool_reads_through_its_step(world):
    @tool
    async def fetch():
        """Reads a page."""
        return (await current_async_step().read("docs", "a")).text

    chat = Desk(world, Driver(True), tools=[fetch])
    assert chat.say("fetch")["messages"][-1].text == "I saw: alpha"
    world.shelf.forbid("a")
    with denied("source_forbidden"):
        chat.say("say")


@pytest.mark.parametrize("where", ["tool", "graph"])
def test_an_agent_inside_another_is_gated_over_a_pause(world, drive, desk, where):
    inner = desk(middleware=[built_in.HumanInTheLoopMiddleware({"send": True})])

    @tool
    def delegate():
        """Asks another agent."""
        return inner.agent.invoke({"messages": ["look a; send bob"]})["messages"][-1].text

    if where == "tool":
        outer, line = desk(tools=[delegate]).agent, "delegate"
    else:
        outer, line = compiled(langgraph.Gate(world.client, actor="alice"), agent=inner.agent), "look a; send bob"
    same, other = thread(), thread()
    for config in same, other:
        drive(outer.invoke, {"messages": [line]}, config)
    drive(outer.invoke, APPROVE, same)
    world.shelf.put("a", "changed")
    for given, config in (APPROVE, other), ({"messages": ["say"]}, same):
        with denied("source_changed"):
            drive(outer.invoke, given, config)
    assert inner.sent == [("bob", "alpha")]


def test_streamed_messages_come_once_and_keep_their_lineage(world, drive, desk):
    chat = desk()
    chunks = drive.stream(chat.agent, {"messages": ["look a"]}, chat.config, stream_mode="messages")
    assert [message.text for message, _ in chunks] == ["", "alpha", "I saw: alpha"]
    chat.say("say")
    world.shelf.put("a", "changed")
    with pytest.raises(Denied):
        drive.stream(chat.agent, {"messages": ["say"]}, chat.config, stream_mode="messages")


@pytest.mark.parametrize(
    "options",
    [{"previous_response_id": "r"}, {"use_previous_response_id": True}, {"extra_body": {"conversation": "c"}}],
)
def test_history_that_the_vendor_holds_is_refused(desk, options):
    chat = desk()
    chat.model.model_kwargs = options
    with pytest.raises(TypeError, match="history that its vendor holds"):
        chat.say("say")
    assert chat.model.prompts == []


class SemanticCache(InMemoryCache):
    """Takes every prompt for the same."""

    def lookup(self, prompt, llm_string):
        return next(iter(self._cache.values()), None)


@pytest.mark.parametrize("is_global", [True, False])
def test_a_cache_of_answers_is_refused_unless_it_is_known_to_be_exact(desk, monkeypatch, is_global):
    def chat_with(cache):
        chat = desk()
        monkeypatch.setattr(*(("langchain_core.globals._llm_cache",) if is_global else (chat.model, "cache")), cache)
        return chat

    assert chat_with(InMemoryCache()).say("say")["messages"][-1].text == "I saw: "
    chat = chat_with(SemanticCache())
    with pytest.raises(TypeError, match=r"SemanticCache.*cache=False"):
        chat.say("say")
    chat.model.cache = False
    assert chat.say("say")["messages"][-1].text == "I saw: "


def test_history_without_a_checkpointer_is_denied(world, drive):
    agent = Gate(world.client, actor="alice").create_agent(Model(script=clerk))
    messages = drive(agent.invoke, {"messages": ["say"]})["messages"]
    with denied("provenance_unknown"):
        drive(agent.invoke, {"messages": [*messages, "say"]})
