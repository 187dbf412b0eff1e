import pytest

from world import denied


class Model:
    """As an SDK's stream: it holds a connection until it is closed."""

    def __init__(self, error=None):
        self.error, self.is_closed = error, False

    def __iter__(self):
        yield "one"
        if self.error:
            raise self.error
        yield "two"

    def close(self):
        self.is_closed = True


class AsyncModel(Model):
    async def __aiter__(self):
        for chunk in self:
            yield chunk

    async def close(self):
        self.is_closed = True


def whole(stream):
    return list(stream)


def left(stream):
    for chunk in stream:
        return [chunk]


def closed(stream):
    with stream:
        return [next(stream)]


def unread(stream):
    stream.close()
    return list(stream)


async def whole_async(stream):
    return [chunk async for chunk in stream]


async def left_async(stream):
    async for chunk in await stream:
        return [chunk]


async def closed_async(stream):
    async with stream:
        return [await anext(stream)]


@pytest.mark.parametrize(
    ("read", "chunks"), [(whole, ["one", "two"]), (left, ["one"]), (closed, ["one"]), (unread, [])]
)
def test_a_stream_settles_when_it_ends_or_is_left(world, read, chunks):
    model = Model()
    handle = world.run.step("s", lambda step: read(step.stream(lambda: model, prompt="p")), uses=[])
    assert world.run.use(handle) == chunks
    assert model.is_closed == (read is not whole)


@pytest.mark.anyio
@pytest.mark.parametrize("kind", [AsyncModel, Model])
@pytest.mark.parametrize(("read", "count"), [(whole_async, 2), (left_async, 1), (closed_async, 1)])
async def test_so_does_an_async_one(world, kind, read, count):
    async def send():
        return model

    model = kind()
    async with world.connect_async() as client:
        run = await client.run(actor="alice")
        handle = await run.step("s", lambda step: read(step.stream(send, prompt="p")), uses=[])
        assert await run.use(handle) == ["one", "two"][:count]
    assert model.is_closed == (read is not whole_async)


def test_one_that_breaks_fails_its_attempt(world):
    with pytest.raises(ConnectionError):
        world.run.step("s", lambda step: list(step.stream(lambda: Model(ConnectionError()), prompt="p")), uses=[])
    assert world.statuses() == {"s": "failed"}
    world.run.gate("all")


@pytest.mark.parametrize("read", [lambda _: None, next, lambda stream: bool(iter(stream))])
def test_one_that_is_dropped_leaves_its_step_unbound(world, read):
    with denied("attempt_unsettled"):
        world.run.step("s", lambda step: read(step.stream(Model, prompt="p")), uses=[])
    assert world.statuses() == {"s": "unbound"}


def test_a_loop_that_outlives_its_step_gets_an_error_and_no_short_answer(world):
    step = world.run.start("s", uses=[])
    loop = (chunk for chunk in step.stream(Model, prompt="p"))
    step.finish(next(loop))
    with pytest.raises(Exception, match="ended before this stream"):
        next(loop)


def test_the_gate_comes_before_the_first_chunk_is_asked_for(world):
    step = world.run.start("s", uses=[])
    step.read("docs", "a")
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        step.stream(pytest.fail, prompt="p")


def test_a_stream_that_an_inner_step_hands_out_carries_its_lineage(world):
    def outer(_):
        inner = world.run.start("inner", uses=[])
        text = inner.read("docs", "a").text
        return "".join(inner.stream(lambda: iter(text), prompt=text))

    handle = world.run.step("outer", outer, uses=[])
    world.shelf.put("a", "changed")
    with denied("source_changed"):
        world.run.use(handle)
