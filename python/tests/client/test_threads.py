import contextvars
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from either import Relay
from source_recheck import _ambient
from source_recheck.adapter import context_is_inherited
from world import denied


def on_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


DOORS = {
    "use": lambda world, a: world.run.use(a),
    "filter": lambda world, a: world.run.filter([a]).fresh,
    "step": lambda world, a: world.summarise("a"),
    "a client of its own": lambda world, a: world.connect().run(id=world.run.id, actor="alice").use(a),
}


def assert_has_a(world, handle):
    world.run.use(handle)
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        world.run.use(handle)


@pytest.mark.parametrize("door", DOORS)
def test_a_thread_without_the_context_still_adds_to_the_running_step(world, door):
    a = world.summarise("a")
    with pytest.warns(RuntimeWarning, match="copy_context"):
        handle = world.run.step("outer", lambda _: on_thread(lambda: DOORS[door](world, a)), uses=[])
    assert_has_a(world, handle)


@pytest.mark.filterwarnings("ignore:source_recheck")
def test_an_effect_on_such_a_thread_is_stopped_by_what_the_body_has_read(world):
    def body(step):
        step.read("docs", "a")
        world.shelf.put("a", "changed")
        on_thread(lambda: world.run.step("publish", lambda _: pytest.fail("It ran."), uses=[]))

    with denied("source_changed"):
        world.run.step("outer", body, uses=[])


@pytest.mark.filterwarnings("ignore:source_recheck")
def test_so_does_a_pools_thread_that_has_run_a_step_before(world):
    with ThreadPoolExecutor(1) as pool:
        a = pool.submit(world.summarise, "a").result()
        assert_has_a(world, world.run.step("outer", lambda _: pool.submit(world.run.use, a).result(), uses=[]))


@pytest.mark.filterwarnings("ignore:source_recheck")
def test_so_does_one_that_keeps_the_context_of_its_first_task(world, monkeypatch):
    monkeypatch.setattr(_ambient, "_THREADS_INHERIT", True)
    a, first = world.summarise("a"), contextvars.copy_context()
    assert_has_a(world, world.run.step("outer", lambda _: on_thread(lambda: first.run(world.run.use, a)), uses=[]))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("carry", [lambda _: contextvars.copy_context().run, lambda step: step.within])
def test_a_thread_that_is_given_the_context_is_followed_into_other_runs_too(world, carry):
    a, other = world.summarise("a"), world.client.run(actor="alice")

    def body(step):
        run_in_context = carry(step)
        return on_thread(lambda: run_in_context(lambda: other.use(a)))

    assert_has_a(world, world.run.step("outer", body, uses=[]))


def vouched(work, *arguments):
    with context_is_inherited():
        return work(*arguments)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("how", ["copied", "vouched for", "in other runs"])
def test_steps_side_by_side_stay_apart(world, how):
    first_is_running, both = threading.Event(), threading.Barrier(2, timeout=60)

    def read(id):
        def body(step):
            first_is_running.set()
            both.wait()
            return step.read("docs", id).text

        return (world.client.run(actor="alice") if how == "in other runs" else world.run).step(id, body, uses=[])

    with ThreadPoolExecutor(2) as pool:

        def submit(id):
            around = {"copied": [contextvars.copy_context().run], "vouched for": [vouched]}.get(how, [])
            return pool.submit(*around, read, id)

        a = submit("a")
        assert first_is_running.wait(60)
        b = submit("b")
    world.shelf.put("a", "changed")
    assert world.run.filter([a.result(), b.result()]).fresh == [b.result()]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_many_threads_read_and_call_through_one_step(world):
    ids = [f"page-{index}" for index in range(24)]
    for id in ids:
        world.shelf.put(id, id)

    def body(step):
        def ask(id):
            item = step.resolve([("docs", id)]).items[0]
            return step.call(lambda: item.text, prompt=item.text)

        with ThreadPoolExecutor(6) as pool:
            return list(pool.map(ask, ids))

    handle = world.run.step("many", body, uses=[])
    assert (handle["value"], world.run.gate([handle]).checked_sources) == (ids, len(ids))


@pytest.mark.parametrize("route", ["steps", "attempts"])
def test_ctrl_c_during_a_request_leaves_nothing_open(world, route):
    def interrupt(request):
        if request.url.path.endswith(route):
            raise KeyboardInterrupt

    run = world.connect(transport=Relay(after=interrupt)).run(id=world.run.id, actor="alice")
    with pytest.raises(KeyboardInterrupt):
        run.step("s", lambda step: step.call(pytest.fail, prompt="p"), uses=[])
    assert world.statuses() == {"s": "failed"}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_share_its_parents_connections(world):
    a, pools = world.summarise("a"), world.client._core.connection.pools
    parents = pools.blocking()
    if not (child := os.fork()):
        try:
            os._exit(world.run.use(a) != "alpha" or pools.blocking() is parents)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert world.run.use(a) == "alpha"
