"""mypy checks this file: a caller's types must come through both clients."""

from collections.abc import AsyncIterator

from typing_extensions import assert_type

from source_recheck import AsyncRun, AsyncStep, Handle, Run, Step


def blocking(run: Run) -> None:
    def body(step: Step) -> str:
        return step.call(lambda: "answer", prompt="p")

    handle = assert_type(run.step("s", body, uses=[]), Handle[str])
    assert_type(run.use(handle), str)
    assert_type(run.filter([handle]).fresh, list[Handle[str]])


async def asynchronous(run: AsyncRun) -> None:
    async def model() -> int:
        return 1

    async def chunks() -> AsyncIterator[str]:
        yield "chunk"

    async def body(step: AsyncStep) -> int:
        assert_type([chunk async for chunk in step.stream(chunks, prompt="p")], list[str])
        assert_type(await step.call(lambda: "plain", prompt="p"), str)
        return await step.call(model, prompt="p")

    handle = assert_type(await run.step("s", body, uses="all"), Handle[int])
    assert_type(await run.use(handle), int)
    await run.gate([handle, {"step_id": "s", "unfinished": True}])
