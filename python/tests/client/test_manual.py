"""Runs the examples of docs/python.md as they stand."""

import asyncio
import re

import pytest

from project import ROOT, lay_out_project

FIRST, ASYNC, POOL = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)


@pytest.fixture
def project(tmp_path, monkeypatch):
    lay_out_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_first_example_is_denied_after_a_change(project, capsys):
    def llm(prompt):
        (project / "docs/refunds.md").write_text("Refunds within 7 days.")
        return prompt

    exec(FIRST, {"llm": llm, "publish": pytest.fail})
    assert capsys.readouterr().out == "False source_changed\n"


def test_the_async_example(project):
    async def stream_llm(prompt):
        for character in prompt.upper():
            yield character

    published = []
    names = {"stream_llm": stream_llm, "publish": published.append}
    exec(ASYNC, names)
    asyncio.run(names["main"]())
    assert published == ["REFUNDS WITHIN 30 DAYS."]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_example_with_a_pool(world):
    names = {"run": world.run, "names": ["x", "y"], "summarise": lambda step: step.read("docs", "a").text}
    exec(POOL, names)
    assert [future.result()["value"] for future in names["futures"]] == ["alpha", "alpha"]
