"""Starts a gateway for a block of code."""

import asyncio
import json
import logging
import os
import secrets
import shutil
import subprocess
import threading
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from ._async import AsyncClient, connect_async
from ._blocking import Client, connect

StrPath = str | os.PathLike[str]

_START_SECONDS = 60
_STOP_SECONDS = 10
_NOT_INSTALLED = (
    "The command source-recheck is not installed. It needs Node.js 20.19 or later: in a clone of its repository, run "
    "`npm ci && npm install --global .`. Or name it with `command=[…]`, or reach a running gateway with connect()."
)

_log = logging.getLogger("source_recheck.gateway")


def _find_command(command: Sequence[StrPath] | None) -> list[str]:
    if isinstance(command, str | os.PathLike):
        command = [command]
    program, *arguments = [os.fspath(part) for part in command or ["source-recheck"]]
    # An npm project's own install comes first. Those of the folders above may be anybody's.
    found = shutil.which(program, path=Path("node_modules", ".bin").absolute()) or shutil.which(program)
    if not found:
        raise FileNotFoundError(f"`command` names {program}, which is not installed." if command else _NOT_INSTALLED)
    return [found, *arguments]


class LocalGateway:
    """`source-recheck serve` on a free port of loopback, with an admin key that only this object knows."""

    def __init__(self, config: StrPath | None, command: Sequence[StrPath] | None) -> None:
        self.key = secrets.token_hex(32)
        self._url: str | None = None
        self._last_lines: deque[str] = deque(maxlen=20)
        self._has_answered = threading.Event()
        options = ["--listen", "127.0.0.1:0", "--stop-with-stdin", *(["--config", os.fspath(config)] if config else [])]
        self._process = subprocess.Popen(
            [*_find_command(command), "serve", *options],
            env={**os.environ, "SOURCE_RECHECK_ADMIN_KEY": self.key},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            # Ctrl-C must not reach it, or the step that it interrupts could not be closed.
            start_new_session=True,
        )
        threading.Thread(target=self._read_log, name="source-recheck-log", daemon=True).start()

    def url(self) -> str:
        """Waits until it listens."""
        has_ended = self._has_answered.wait(_START_SECONDS)
        if self._url:
            return self._url
        what = "could not start" if has_ended else f"did not listen within {_START_SECONDS} s"
        raise RuntimeError("\n".join([f"The gateway {what}.", *self._last_lines]))

    def stop(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
        # A forked child may hold that pipe too.
        if os.name == "posix":
            self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _read_log(self) -> None:
        with self._process.stderr or open(os.devnull) as lines:
            for line in lines:
                _log.debug("%s", line.rstrip())
                if not self._url:
                    self._note(line.rstrip())
        self._has_answered.set()

    def _note(self, line: str) -> None:
        self._last_lines.append(line)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            entry = json.loads(line)
            if entry["msg"].startswith("listening on "):
                self._url = entry["url"]
                self._has_answered.set()


@contextmanager
def local(
    config: StrPath | None = None, *, project: str = "default", command: Sequence[StrPath] | None = None
) -> Iterator[Client]:
    """Starts a gateway with this configuration file, gives a client of it, and ends both with the block."""
    gateway = LocalGateway(config, command)
    try:
        with connect(gateway.url(), gateway.key, project=project) as client:
            yield client
    finally:
        gateway.stop()


@asynccontextmanager
async def local_async(
    config: StrPath | None = None, *, project: str = "default", command: Sequence[StrPath] | None = None
) -> AsyncIterator[AsyncClient]:
    """As `local`, for asyncio."""
    gateway = LocalGateway(config, command)
    try:
        async with connect_async(await asyncio.to_thread(gateway.url), gateway.key, project=project) as client:
            yield client
    finally:
        await asyncio.shield(asyncio.to_thread(gateway.stop))
