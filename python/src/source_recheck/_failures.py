"""Tells the gateway that a step has failed."""

from collections.abc import Callable
from dataclasses import dataclass

from ._effects import Flow
from ._errors import Denied, Refused
from ._routes import MAX_LIST_ENTRIES
from ._transport import Connection
from ._types import Item
from ._wire import expect, fields, receipt_body


@dataclass(eq=False)
class Failure:
    """What a failed step had been handed that the store does not know of."""

    step: str
    seen: list[Item]
    seen_steps: list[str]
    #: This must reach the gateway first, or the step would end `unbound`.
    settle_attempts: Callable[[], Flow[None]]

    def body(self) -> dict[str, object]:
        # Lineage is never cut short. If it does not fit, a step that nobody knows makes every gate on this one deny.
        if max(len(self.seen), len(self.seen_steps)) > MAX_LIST_ENTRIES:
            return {"outcome": "failed", "seenSteps": ["no-step:too-much-to-report"]}
        seen = [receipt_body(item) for item in self.seen]
        return fields(outcome="failed", seen=seen or None, seenSteps=self.seen_steps or None)


class FailureReports:
    """An outage is a common cause of a failure.

    So a report that adds lineage and does not arrive is kept, and sent again before this client's next gate on an
    unfinished step.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._unsent: dict[Failure, None] = {}

    async def report(self, failure: Failure) -> None:
        """Raises no error of its own."""
        if failure.seen or failure.seen_steps:
            self._unsent[failure] = None
        await self._connection.clean_up(lambda: self._deliver(failure))

    async def resend(self) -> None:
        """Raises a retryable denial while the gateway can't be told."""
        while self._unsent:
            await self._deliver(next(iter(self._unsent)))

    async def _deliver(self, failure: Failure) -> None:
        await failure.settle_attempts()
        path = f"/steps/{failure.step}/finish"
        try:
            await self._connection.send(path, failure.body(), lambda reply: expect(reply["step"]["id"] == failure.step))
        except (Denied, Refused) as error:
            if isinstance(error, Denied) and error.retryable:
                raise
        self._unsent.pop(failure, None)
