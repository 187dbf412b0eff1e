"""One HTTP request to the gateway, blocking or async."""

import asyncio
import ipaddress
import os
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import anyio
import httpx

from ._effects import Effect, state_lock

Transport = httpx.BaseTransport | httpx.AsyncBaseTransport

# Node closes an idle connection after 5 s. No limit on connections, since a wait for one would use up the timeout.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4)


class Response(NamedTuple):
    status: int
    retry_after: str
    content: bytes


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


class Pools:
    """A client's connections. An engine may run blocking code inside async code, so each client can do both."""

    def __init__(self, url: httpx.URL, key: str, transport: Transport | None, is_async: bool) -> None:
        self.is_async = is_async
        self.clean_ups: set[asyncio.Task[None]] = set()
        self._url = url
        self._key = key
        self._transport = transport
        self._is_closed = False
        self._pid = os.getpid()
        self._blocking: httpx.Client | None = None
        self._by_loop: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}

    def blocking(self) -> httpx.Client:
        with state_lock:
            self._check()
            if not isinstance(self._transport, httpx.BaseTransport | None):
                raise TypeError("Blocking code needs this client, so its `transport` must be a BaseTransport too.")
            self._blocking = self._blocking or httpx.Client(**self._options())
            return self._blocking

    def of_running_loop(self) -> httpx.AsyncClient:
        """A connection belongs to the loop that opened it."""
        loop = asyncio.get_running_loop()
        with state_lock:
            self._check()
            if loop not in self._by_loop:
                self._by_loop = {other: pool for other, pool in self._by_loop.items() if not other.is_closed()}
                self._by_loop[loop] = httpx.AsyncClient(**self._options())
            return self._by_loop[loop]

    def close(self) -> None:
        self._leave_parents_connections()
        self._is_closed = True
        if self._blocking:
            self._blocking.close()

    async def aclose(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            if pending := [task for task in list(self.clean_ups) if task.get_loop() is loop]:
                await asyncio.wait(pending)
        finally:
            self.close()
            if pool := self._by_loop.pop(loop, None):
                await pool.aclose()

    def _check(self) -> None:
        if self._is_closed:
            raise RuntimeError("The client is closed. Use it inside its `with` block.")
        self._leave_parents_connections()

    def _leave_parents_connections(self) -> None:
        """After a fork, two processes on one socket could each read the other's allow."""
        if self._pid != os.getpid():
            self._pid, self._blocking, self._by_loop = os.getpid(), None, {}

    def _options(self) -> dict[str, Any]:
        is_plain, is_local = self._url.scheme == "http", _is_loopback(self._url.host)
        return {
            "headers": {"authorization": f"Bearer {self._key}", "content-type": "application/json"},
            "transport": self._transport,
            "limits": _LIMITS,
            # Loopback is never proxied: the proxy would get the key, and reach its own machine.
            "mounts": {"http://": None, "https://": None, "all://": None} if is_local else None,
            "trust_env": not (is_plain and is_local),
            # Loading certificates takes longer than many gates. A context without any trusts nobody.
            "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain and is_local else True,
        }


@dataclass
class Request(Effect[Response]):
    """Raises `TimeoutError` or an error of httpx. httpx times each read, so the whole reply is timed here."""

    pools: Pools
    url: str
    #: Without one it is a GET.
    content: bytes | None
    timeout: float

    @property
    def method(self) -> str:
        return "GET" if self.content is None else "POST"

    def block(self) -> Response:
        pool, chunks = self.pools.blocking(), []
        deadline = time.monotonic() + self.timeout
        with pool.stream(self.method, self.url, content=self.content, timeout=self.timeout) as reply:
            for chunk in reply.iter_bytes():
                if time.monotonic() > deadline:
                    raise TimeoutError
                chunks.append(chunk)
        return Response(reply.status_code, reply.headers.get("retry-after", ""), b"".join(chunks))

    async def wait(self) -> Response:
        if not self.pools.is_async:
            return await asyncio.to_thread(self.block)
        pool = self.pools.of_running_loop()
        with anyio.fail_after(self.timeout):
            reply = await pool.request(self.method, self.url, content=self.content, timeout=None)
        return Response(reply.status_code, reply.headers.get("retry-after", ""), reply.content)
