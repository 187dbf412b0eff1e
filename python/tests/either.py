"""Lets one piece of test code, written as a coroutine, drive the blocking client or the async one."""

import asyncio
import inspect

import httpx

KINDS = ["blocking", "async"]


async def done(result):
    return await result if inspect.isawaitable(result) else result


def without_loop(coroutine):
    """With the blocking client, nothing suspends."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("The coroutine was suspended.")


class Relay(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Calls `before(request)` and `after(request)` around each request. They may raise, or be async for async code."""

    def __init__(self, before=None, after=None):
        self.before, self.after = before or (lambda _: None), after or (lambda _: None)
        self.blocking, self.asynchronous = httpx.HTTPTransport(verify=False), httpx.AsyncHTTPTransport(verify=False)

    def handle_request(self, request):
        self.before(request)
        response = self.blocking.handle_request(request)
        response.read()
        self.after(request)
        return response

    async def handle_async_request(self, request):
        await done(self.before(request))
        response = await self.asynchronous.handle_async_request(request)
        await response.aread()
        await done(self.after(request))
        return response

    def close(self):
        self.blocking.close()

    async def aclose(self):
        await self.asynchronous.aclose()


class Either:
    def __init__(self, kind, world):
        self.is_async, self.world, self.clients = kind == "async", world, []

    def connect(self, **options):
        self.clients.append((self.world.connect_async if self.is_async else self.world.connect)(**options))
        return self.clients[-1]

    def function(self, asynchronous):
        """An async function, as this kind of client takes it."""
        return asynchronous if self.is_async else lambda *arguments: without_loop(asynchronous(*arguments))

    def play(self, coroutine):
        async def then_close():
            try:
                return await coroutine
            finally:
                while self.clients:
                    await self.clients.pop().aclose()

        return asyncio.run(then_close()) if self.is_async else without_loop(coroutine)
