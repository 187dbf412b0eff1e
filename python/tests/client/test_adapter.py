import asyncio

import pytest

from source_recheck import adapter
from world import denied


def test_the_current_step_has_both_faces_and_one_lineage(world):
    a, step = world.summarise("a"), world.run.start("s", uses=[])
    with adapter.in_step(step):
        world.run.use(a)
        adapter.current_step().resolve([("docs", "b")])
        asyncio.run(adapter.current_async_step().resolve([world.file]))
    assert world.run.gate([step.finish(None)]).checked_sources == 3
    with pytest.raises(RuntimeError, match="no current step"):
        adapter.current_step()


def test_an_unknown_value_is_denied_by_its_name(world):
    with denied("provenance_unknown") as caught:
        world.run.use(adapter.unknown_handle("my argümént"))
    assert world.run.repair(caught.value).drop == ["no-step:my_arg_m_nt"]


def test_crashed_tries_are_discarded_but_not_from_inside_a_body(world):
    run = world.run
    run.start("task", uses=[])
    run.step("task", lambda _: adapter.discard_crashed(run, run.steps(), "task"), uses=[])
    assert sorted(step.status for step in run.steps()) == ["open", "succeeded"]
    asyncio.run(adapter.discard_crashed_async(adapter.asynchronous(run), run.steps(), "task"))
    assert sorted(step.status for step in run.steps()) == ["discarded", "succeeded"]


def test_a_note_holds_what_fits(world):
    a = world.summarise("a")
    world.shelf.put("a", "anew")
    step = world.run.start("reply", uses=[a], on_change="reread")
    assert adapter.reread_note(step, 3) == ""
    assert "\nanew\n" in asyncio.run(adapter.reread_note_async(adapter.asynchronous(step)))


def test_a_siblings_edit_counts_and_someone_elses_does_not(world):
    run = world.run
    reader = run.step("read", lambda step: step.read(*world.file).text, uses=[])
    editor = run.step("edit", lambda step: step.mutate("code", lambda: world.path.write_text("second")), uses=[reader])
    assert adapter.with_siblings(lambda: [editor], lambda more: run.gate([reader, *more])).verdict == "allow"
    world.path.write_text("foreign")
    with denied("source_changed"):
        adapter.with_siblings(lambda: [editor], lambda more: run.gate([reader, *more]))


@pytest.mark.anyio
async def test_a_siblings_mutation_is_waited_for(world):
    run, has_edited, was_denied = adapter.asynchronous(world.run), asyncio.Event(), asyncio.Event()
    reader = world.run.step("read", lambda step: step.read(*world.file).text, uses=[])
    editor = await run.start("edit", uses=[reader])

    async def work():
        world.path.write_text("second")
        has_edited.set()
        await was_denied.wait()

    def siblings():
        was_denied.set()
        return [{"step_id": editor.id, "unfinished": True}]

    async def gate(more):
        await has_edited.wait()
        assert not more or mutation.done()
        return await run.gate([reader, *more])

    mutation = asyncio.create_task(editor.mutate("code", work))
    assert (await adapter.with_siblings_async(siblings, gate)).verdict == "allow"
