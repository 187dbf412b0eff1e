"""A client and its runs."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from ._ambient import enclosing, mark_context
from ._effects import require_callable
from ._errors import Denied, Refused
from ._failures import FailureReports
from ._gates import Gates
from ._routes import Routes, new_id
from ._step import StepCore, StepOptions, start_step
from ._transport import Connection
from ._types import Decision, Handle, Origin, Repair, StepRecord
from ._wire import Json, expect, fields, listed


class ClientCore:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._failures = FailureReports(connection)
        mark_context()

    async def run(
        self, actor: str, id: str | None, origin: Origin | None, labels: Mapping[str, str] | None
    ) -> "RunCore":
        def parse(reply: Json) -> tuple[object, object, object]:
            run = reply["run"]
            expect(run["id"] == run_id)
            return run["actor"], run["origin"], run["labels"]

        mark_context()
        run_id, send = new_id() if id is None else id, self.connection.send
        labels = None if labels is None else dict(labels)
        try:
            body = fields(id=run_id, actor=actor, origin=origin, labels=labels)
            await send("/runs", body, lambda reply: expect(parse(reply)[0] == actor))
        except Refused as error:
            if error.code != "id_conflict":
                raise
            # Who attaches need not repeat the origin and labels. The actor must be the same.
            its_actor, its_origin, its_labels = await send(f"/runs/{run_id}", None, parse)
            if its_actor != actor or origin not in (None, its_origin) or labels not in (None, its_labels):
                raise
        return RunCore(Routes(self.connection, self._failures, run_id), actor)


class RunCore:
    def __init__(self, routes: Routes, actor: str) -> None:
        self.routes = routes
        self.actor = actor
        self.gates = Gates(routes)

    async def step(
        self, name: str, body: Callable[[Any], object], options: StepOptions, face: Callable[[StepCore], object]
    ) -> Handle[Any]:
        """`face` makes the object that the body gets."""
        require_callable(body, "run.step(name, body, uses=[…])")
        step = await start_step(self.routes, name, options)
        return await step.complete(partial(body, face(step)))

    async def discard(self, step_ids: Iterable[str]) -> list[str]:
        around = enclosing()
        discarded = await self.routes.discard(listed(step_ids, "step_ids"))
        for lineage in around:
            lineage.note_discarded(discarded)
        return discarded

    async def discard_crashed(self, steps: Iterable[StepRecord], name: str) -> None:
        if not enclosing(self.routes):
            kept = ("succeeded", "discarded")
            await self.discard([step.id for step in steps if step.name == name and step.status not in kept])

    async def repair(self, denial: Denied | Decision) -> Repair:
        decision = denial if isinstance(denial, Decision) else denial.decision
        discarded = await self.discard([entry.step for entry in decision.redo])
        # A step that the gateway does not know, or has discarded before, may be in neither of its lists.
        lost = [each for each in decision.reasons if each.code in ("provenance_unknown", "output_discarded")]
        gone = [step for reason in lost for step in reason.steps]
        return Repair(decision.redo, list(dict.fromkeys([*discarded, *decision.drop, *gone])))
