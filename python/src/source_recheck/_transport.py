"""Sends a request, tries it again where that is safe, and takes nothing but the gateway's own answer for one."""

import json
import random
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import httpx

from . import _wire as wire
from ._effects import CleanUp, Flow, Sleep
from ._errors import Denied, Refused, own_denial
from ._http import Pools, Request, Response, Transport
from ._types import Reason

T = TypeVar("T")

_MAX_PAUSE = 5.0
_UNDO_TIMEOUT = 1.0
# Its own generator, so that a retry does not disturb a program that seeds `random`.
_jitter = random.SystemRandom().random


@dataclass
class _Failure:
    error: Denied | Refused
    retry_after: float = 0
    has_timed_out: bool = False
    is_too_soon: bool = False


def _unavailable(detail: str, cause: Exception | None = None) -> Denied:
    denial = own_denial(Reason("gateway_unavailable", detail))
    denial.__cause__ = cause
    return denial


def _interpret(response: Response, parse: Callable[[wire.Json], T]) -> T | _Failure:
    status = response.status
    retry_after = float(response.retry_after) if re.fullmatch("[0-9]{1,9}", response.retry_after) else 0
    # What is not the gateway's JSON is reported without the body, which could hold anything.
    with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
        body = json.loads(response.content)
        if 200 <= status < 300:
            return parse(body)
        if body["code"] == "denied" and status in (409, 503):
            denied = Denied(wire.decision(body["decision"]), status == 503)
            # An origin that throttles is left alone for that long, so an earlier try would only be denied again.
            return _Failure(denied, retry_after, is_too_soon=retry_after > _MAX_PAUSE)
        if body["code"] != "denied" and 400 <= status < 500:
            return _Failure(Refused(wire.text(body["code"]), status, wire.text(body["detail"])))
    return _Failure(_unavailable(f"The reply (HTTP {status}) is not a gateway's answer."), retry_after)


def _address(url: object) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(str(url))
        is_http = address.scheme in ("http", "https") and address.host and 0 <= (address.port or 0) < 2**16
        if is_http and not address.userinfo:
            return address.copy_with(query=None, fragment=None)
    raise ValueError("`url` must be the gateway's address, such as http://127.0.0.1:8787, with no password in it.")


class Connection:
    def __init__(
        self,
        url: str,
        key: str,
        project: str,
        timeout: float,
        retries: int,
        transport: Transport | None,
        is_async: bool,
    ) -> None:
        address = _address(url)
        # Checked here because the error that a bad header raises would quote the key.
        if not isinstance(key, str) or not re.fullmatch("[ -~]+", key.strip()):
            raise ValueError("`key` must be an API key: one line of ASCII text.")
        if not isinstance(project, str) or not re.match("[A-Za-z0-9]", project):
            raise ValueError("`project` must be an id.")
        if not isinstance(timeout, int | float) or not 0 < timeout < 2**21:
            raise ValueError("`timeout` must be a positive number of seconds.")
        if not isinstance(retries, int) or retries < 0:
            raise ValueError("`retries` must be a whole number, 0 or more.")
        kind = httpx.AsyncBaseTransport if is_async else httpx.BaseTransport
        if transport is not None and not isinstance(transport, kind):
            raise TypeError(f"`transport` must be an httpx.{kind.__name__}.")
        self.root = f"{str(address).rstrip('/')}/v1/projects/{quote(project, safe='')}"
        self.pools = Pools(address, key.strip(), transport, is_async)
        self.timeout = timeout
        self.retries = retries

    @property
    def longest_exchange(self) -> float:
        return (self.retries + 1) * (self.timeout + _MAX_PAUSE)

    def clean_up(self, work: Callable[[], Flow[object]]) -> CleanUp:
        return CleanUp(work, self.pools.clean_ups)

    async def send(
        self, path: str, body: object, parse: Callable[[wire.Json], T], undo: tuple[str, object] | None = None
    ) -> T:
        """Without a `body` it is a GET. `parse` raises unless a 2xx reply is the success that was asked for.

        `undo` is a path and a body, sent once if the exchange fails after a try that the gateway may have carried out.
        """
        is_in_doubt, spent = False, 0
        try:
            while True:
                outcome = await self._try_once(path, body, parse, self.timeout)
                if not isinstance(outcome, _Failure):
                    return outcome
                is_retryable = isinstance(outcome.error, Denied) and outcome.error.retryable
                is_in_doubt = is_in_doubt or is_retryable
                if not is_retryable or spent >= self.retries or outcome.is_too_soon:
                    raise outcome.error
                backoff = 0.1 * 2 ** min(spent, 10) * (1 + _jitter())
                # Silence is slow, so it counts twice.
                spent += 2 if outcome.has_timed_out else 1
                await Sleep(min(max(backoff, outcome.retry_after), _MAX_PAUSE))
        except BaseException as error:
            was_interrupted = not isinstance(error, Exception)
            if undo and (is_in_doubt or was_interrupted):
                await self.clean_up(lambda: self._try_once(*undo, bool, min(self.timeout, _UNDO_TIMEOUT)))
            raise

    async def _try_once(self, path: str, body: object, parse: Callable[[wire.Json], T], timeout: float) -> T | _Failure:
        content = None if body is None else json.dumps(body, separators=(",", ":"), allow_nan=False).encode()
        try:
            response = await Request(self.pools, self.root + path, content, timeout)
        except (TimeoutError, httpx.TimeoutException):
            return _Failure(_unavailable(f"No reply within {timeout:g} s."), has_timed_out=True)
        except (httpx.RequestError, OSError) as cause:
            return _Failure(_unavailable("The gateway could not be reached.", cause))
        return _interpret(response, parse)
