"""Runs what docs/python-engines.md shows."""

import os
import re
import shlex
import subprocess
import sys

from engine_kit import Model, State, calling, chain, thread
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from source_recheck import Denied
from source_recheck.langgraph import with_changes
from world import COMMAND, ROOT, denied

BLOCKS = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs/python-engines.md").read_text(), re.S | re.M)


def block(words):
    (found,) = [each for each in BLOCKS if words in each]
    return found


def test_the_example_waits_is_denied_repairs_and_publishes(tmp_path):
    for name, command in {"source-recheck": COMMAND, "python": [sys.executable]}.items():
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (tmp_path / name).chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)}
    script = block("python-agent")
    done = subprocess.run(["sh", "-ec", script], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    printed = done.stdout.splitlines()
    # The first two reads run side by side.
    assert [*sorted(printed[:2]), *printed[2:]] == re.findall(r"^# (.*)", script, re.M)
    (published,) = tmp_path.glob("*/published.txt")
    assert published.read_text() == "Refunds take 7 days. Shipping is free."


def test_the_graph_is_repaired_and_can_reread(world):
    sent, config = [], thread()
    names = {"client": world.client, "checkpointer": InMemorySaver(), "config": config, "llm": str, "send": sent.append}
    names |= {each.__name__: each for each in (State, StateGraph, Command, interrupt, Denied, with_changes)}
    names["START"] = START
    world.shelf.put("refunds.md", "30 days")
    exec(block("add_sequence"), names)
    names["graph"].invoke({"question": "When?"}, config)
    world.shelf.put("refunds.md", "7 days")
    exec(block("gate.repair"), names)
    names["graph"].invoke(Command(resume="yes"), config)
    assert (names["repair"].redo, sent) == (["write", "approve"], ["When?\n7 days"])

    names |= {"builder": chain(), "model": Model(script=lambda _: "An answer.")}
    exec(block("with_changes"), names)
    chat = names["gate"].compile(names["builder"].add_edge(START, "answer"), names["checkpointer"])
    world.shelf.put("refunds.md", "3 days")
    chat.invoke({"messages": ["And now?"]}, config)
    assert "\n3 days\n" in names["model"].prompts[0]


def test_the_agent_goes_on_after_a_cut(world):
    def script(messages):
        return calling(("read_doc", {"id": "a"})) if messages[-1].type == "human" else messages[-1].text

    model, config = Model(script=script), thread(user="alice")
    names = {"client": world.client, "checkpointer": InMemorySaver(), "config": config, "question": "Well?"}
    names |= {"tool": tool, "model": model, "send_reply": tool("send_reply", description="Sends.")(lambda: None)}
    exec(block("gate.create_agent"), names)
    exec(block("stale_messages"), names)
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        names["agent"].invoke({"messages": ["Well?"]}, config)
    exec(block("stale_messages"), names)
    assert "changed" in model.prompts[-1]
    assert "alpha" not in model.prompts[-1]
