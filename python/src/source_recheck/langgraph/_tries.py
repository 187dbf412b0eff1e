"""Finds the steps of earlier and parallel tries by their names."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._run import RunCore
from .._types import StepRecord, StepUse
from ._engine import StepName


async def steps_named(run: RunCore, matches: Callable[[StepName], bool]) -> list[StepRecord]:
    return [step for step in await run.routes.steps() if (name := StepName.parse(step.name)) and matches(name)]


def unfinished_uses(steps: Sequence[StepRecord]) -> list[StepUse]:
    return [{"step_id": step.id, "unfinished": True} for step in steps]
