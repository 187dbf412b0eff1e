"""Records that a node or a tool has done what must not happen twice.

The record is an empty step of its own, since the result may be lost to a denial, a cut or a summary.
"""

from __future__ import annotations

from typing import Literal

from langchain_core.messages import BaseMessage

from .._hash import hash_value
from .._routes import StartRequest, new_id
from .._run import RunCore
from ._engine import StepName
from ._values import digest


def call_key(asking: BaseMessage | None, call_id: str | None) -> str:
    """Some models number their calls anew in each answer."""
    return digest([asking.id if asking else None, call_id])


def effect_name(kind: Literal["node", "tool"], name: str, key: str, root_superstep: str) -> StepName:
    """No node's own name has a colon."""
    return StepName(f"{kind}:{name}", key, root_superstep)


async def record_effect(run: RunCore, name: StepName) -> None:
    """It passes no step's gate, and a cancellation does not stop it."""

    async def record() -> None:
        step = new_id()
        await run.routes.start(StartRequest(step, str(name), [], "tool"))
        await run.routes.finish(step, {"outcome": "succeeded", "outputSha256": hash_value(None)})

    await run.routes.connection.clean_up(record)


async def recorded_effects(run: RunCore) -> list[StepName]:
    parsed = (StepName.parse(step.name) for step in await run.routes.steps())
    return [name for name in parsed if name and name.node.startswith(("node:", "tool:"))]
