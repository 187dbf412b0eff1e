"""What one try of a node is given, and the steps behind that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ._channels import Kind
from ._engine import Task
from ._lineage import SendOrigin, unique, unknown
from ._state import State, Values
from ._values import copy_of, digest, opaque_parts


@dataclass(frozen=True)
class Sight:
    state: State
    #: The part of the state that the node gets.
    view: Values
    #: The argument of the `Send` that started it.
    argument: object
    steps: list[str]

    def copies(self) -> Values:
        """A change in place would reach other nodes, and later tries, past the gate."""
        kinds = self.state.schema.kinds
        return {
            key: copy_of(value) if key in kinds and (kinds[key] is Kind.MESSAGES or not opaque_parts(value)) else value
            for key, value in self.view.items()
        }

    def made_from(self, node: str) -> str:
        """Equal for two tries of which one can stand in for the other."""
        traced = {key: value for key, value in self.view.items() if key in self.state.schema.kinds}
        return digest([node, traced, self.argument, sorted(self.steps)])

    def shown(self, node: str) -> dict[str, str]:
        """What an answer to `interrupt` counts for. An input that no step wrote may change meanwhile."""
        schema = self.state.schema

        def counts(key: str, value: object) -> bool:
            if key not in schema.kinds or key in schema.unsaved:
                return False
            return key not in schema.inputs or bool(self.state.behind_value(key, value))

        view = {key: value for key, value in self.view.items() if counts(key, value)}
        return {"paused": digest([node, view, self.argument])}


def behind_argument(task: Task, argument: object, state: State) -> list[str]:
    sends, wanted = task.sends(), digest(argument)
    if not sends:
        return [] if state.is_nested else [unknown("Send")]
    # A checkpointer may have changed the argument, and then any of them can be its `Send`.
    found: Sequence[SendOrigin] = [send for send in sends if send["digest"] == wanted] or sends
    return unique(step for send in found for step in send["steps"])
