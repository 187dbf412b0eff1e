import asyncio
import gc

import anyio
import pytest

from either import Relay
from source_recheck.adapter import asynchronous, blocking
from world import denied

pytestmark = pytest.mark.anyio


@pytest.fixture
async def run(world):
    async with world.connect_async() as client:
        yield await client.run(id=world.run.id, actor="alice")


DOORS = {
    "a task": lambda run, a: asyncio.create_task(run.use(a)),
    "gather": lambda run, a: asyncio.gather(run.use(a)),
    "to_thread": lambda run, a: asyncio.to_thread(blocking(run).use, a),
    "run_in_executor": lambda run, a: asyncio.get_running_loop().run_in_executor(None, blocking(run).use, a),
    "a blocking step": lambda run, a: blocking(run).step("inner", lambda _: 1, uses=[a]),
    "a loop of its own": lambda run, a: asyncio.to_thread(asyncio.run, run.use(a)),
}


@pytest.mark.filterwarnings("ignore:source_recheck")
@pytest.mark.parametrize("door", DOORS)
async def test_lineage_follows(world, run, door):
    a = world.summarise("a")
    handle = await run.step("outer", lambda _: DOORS[door](run, a), uses=[])
    await run.use(handle)
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        await run.use(handle)


async def test_a_blocking_client_serves_async_code(world):
    handle = await asynchronous(world.run).step("s", lambda step: step.read("docs", "a"), uses=[])
    assert world.run.gate([handle]).checked_sources == 1


@pytest.mark.filterwarnings("error::RuntimeWarning")
async def test_no_lineage_is_added_by_a_parallel_step_or_a_use_after_the_body(world, run):
    a, has_used, late = world.summarise("a"), asyncio.Event(), []

    async def tainted(_):
        await run.use(a)
        has_used.set()

    async def apart(_):
        async def use_later():
            await both
            return await run.use(a)

        late.append(asyncio.create_task(use_later()))
        await has_used.wait()

    both = asyncio.gather(run.step("tainted", tainted, uses=[]), run.step("apart", apart, uses=[]))
    handles = await both
    assert await late[0] == "alpha"
    world.shelf.put("a", "changed")
    assert (await run.filter(handles)).fresh == handles[1:]


async def test_parallel_calls_all_settle_when_one_fails_the_body(world, run):
    forever, calls = asyncio.Event(), []

    def body(step):
        calls.extend(asyncio.create_task(step.call(forever.wait, prompt=index)) for index in range(5))
        return step.call(lambda: 1 / 0, prompt="p")

    with pytest.raises(ZeroDivisionError):
        await run.step("s", body, uses=[])
    assert world.statuses() == {"s": "failed"}
    await run.gate("all")
    forever.set()
    await asyncio.gather(*calls, return_exceptions=True)


async def test_a_call_that_is_not_awaited_leaves_the_step_unbound(run):
    forever, calls = asyncio.Event(), []

    async def body(step):
        calls.append(asyncio.create_task(step.call(forever.wait, prompt="p")))
        await asyncio.sleep(0)

    with denied("attempt_unsettled"):
        await run.step("s", body, uses=[])
    calls[0].cancel()
    await asyncio.wait(calls)


async def test_a_branch_that_goes_on_after_its_step_has_failed_has_what_that_read(world, run):
    go_on, branches = asyncio.Event(), []

    async def branch():
        await go_on.wait()
        await run.step("publish", lambda _: pytest.fail("It ran."), uses=[])

    async def body(step):
        await step.read("docs", "a")
        branches.append(asyncio.create_task(branch()))
        raise KeyError

    with pytest.raises(KeyError):
        await run.step("s", body, uses=[])
    world.shelf.put("a", "changed")
    go_on.set()
    with denied("source_changed"):
        await branches[0]


@pytest.mark.parametrize("route", ["steps", "resolve", "attempts", "the model", "settle", "read", "finish"])
async def test_a_cancellation_anywhere_leaves_nothing_open_and_loses_nothing(world, route):
    """The scope cancels again at every await, as under Starlette."""
    seen, is_armed = [], [True]

    async def cancel_at(place):
        if place == route and is_armed:
            is_armed.clear()
            scope.cancel()
            await asyncio.Event().wait()

    async def body(step):
        seen.extend((await step.resolve([("docs", "a")])).items)
        await step.call(lambda: cancel_at("the model"), prompt="p")
        seen.extend((await step.resolve([("docs", "b")])).items)

    relay = Relay(after=lambda request: cancel_at(request.url.path.split("/")[-1]))
    async with world.connect_async(transport=relay) as client:
        run = await client.run(id=world.run.id, actor="alice")
        with anyio.CancelScope() as scope:
            await run.step("s", body, uses=[])
    assert scope.cancelled_caught
    assert world.statuses() == {"s": "succeeded" if route == "finish" else "failed"}
    assert world.run.gate("all").checked_sources == len(seen)


async def test_a_cancelled_mutation_is_still_an_own_edit(world, run):
    async def work():
        world.path.write_text("second")
        task.cancel()
        await asyncio.Event().wait()

    async def body(step):
        await step.read(*world.file)
        await step.mutate("code", work)

    task = asyncio.create_task(run.step("edit", body, uses=[]))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (await run.gate("all")).excused == [(world.file, "own_edit")]


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
async def test_a_task_that_is_destroyed_midway_unwinds_quietly(world, run):
    has_begun = asyncio.Event()

    async def body(_):
        has_begun.set()
        await asyncio.Event().wait()

    task = asyncio.create_task(run.step("s", body, uses=[]))
    await has_begun.wait()
    task.get_coro().close()
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    gc.collect()
    assert await run.step("next", lambda _: 1, uses=[])


async def test_a_stream_can_be_the_source_of_another(run):
    async def body(step):
        chunks = step.stream(lambda: step.stream(lambda: ["one", "two"], prompt="inner"), prompt="outer")
        return [chunk async for chunk in chunks]

    assert await run.use(await run.step("s", body, uses=[])) == ["one", "two"]


async def test_a_forgotten_await_is_named(run):
    pending = run.step("s", lambda _: 1, uses=[])
    with pytest.raises(TypeError, match="forget an await"):
        await run.use(pending)
    pending.close()


async def test_an_attempt_is_settled_by_its_block(world, run):
    async def body(step):
        async with await step.attempt(prompt="p") as attempt:
            return attempt.id

    handle = await run.step("s", body, uses=[])
    assert world.api("GET", f"/attempts/{handle['value']}")["attempt"]["delivery"] == "responded"


def test_one_client_serves_one_loop_after_another(world):
    a, client = world.summarise("a"), world.connect_async(retries=0)
    run = asyncio.run(client.run(actor="alice"))
    assert [asyncio.run(run.use(a)) for _ in range(2)] == ["alpha", "alpha"]
