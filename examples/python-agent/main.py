"""An agent drafts a reply from two documents, waits for approval, and publishes it. See docs/python-engines.md."""

import sys
from pathlib import Path

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from source_recheck import Denied, local
from source_recheck.langchain import Gate, current_step


@tool
def read_doc(id: str) -> str:
    """Reads a document."""
    text = current_step().read("docs", id).text
    sys.stdout.write(f"read {id}\n")
    return text.strip()


@tool
def publish(text: str) -> str:
    """Publishes the reply."""
    Path("published.txt").write_text(text)
    print(f"published: {text}")
    return "Published."


class ScriptedModel(BaseChatModel):
    """Stands in for your model: it reads both documents, and publishes what they say."""

    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        results = [message.text for message in messages if message.type == "tool"]
        if not results:
            calls = [{"name": "read_doc", "args": {"id": id}, "id": id} for id in ("refunds.md", "shipping.md")]
        elif len(results) == 2:
            calls = [{"name": "publish", "args": {"text": " ".join(results)}, "id": "reply"}]
        else:
            calls = []
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if calls else "Done.", tool_calls=calls))])


def main(command: str) -> None:
    with local("source-recheck.yaml") as client, SqliteSaver.from_conn_string("checkpoints.db") as checkpointer:
        gate = Gate(client, actor="alice", effects=["publish"])
        agent = gate.create_agent(
            ScriptedModel(),
            tools=[read_doc, publish],
            middleware=[HumanInTheLoopMiddleware({"publish": True})],
            checkpointer=checkpointer,
        )
        config = {"configurable": {"thread_id": "reply-1"}}
        question = {"messages": ["Tell the customer about refunds and shipping."]}
        approval = Command(resume={"decisions": [{"type": "approve"}]})
        try:
            result = agent.invoke(question if command == "start" else approval, config)
        except Denied as denial:
            for reason in denial.decision.reasons:
                print(f"denied: {reason.code} {reason.source.id if reason.source else ''}")
            result = agent.invoke(None, gate.repair(agent, config, denial).config)
        for pause in result.get("__interrupt__", []):
            print(f"waiting for approval: {pause.value['action_requests'][0]['args']['text']}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["start"], ["approve"]):
        sys.exit("Usage: python main.py start|approve")
    main(sys.argv[1])
