"""Turns handles into what the gateway checks."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Generic, Literal, NamedTuple

from ._errors import own_denial
from ._hash import hash_value
from ._types import Reason, U, Use, Uses
from ._wire import fields


class Claim(NamedTuple):
    """A use as the gateway takes it."""

    step: str
    output_sha256: str | None = None
    is_unfinished: bool = False

    def body(self) -> dict[str, object]:
        return fields(step=self.step, outputSha256=self.output_sha256, unfinished=self.is_unfinished or None)


Claims = Sequence[Claim] | Literal["all"]


def unfinished_claim(step: str) -> Claim:
    return Claim(step, is_unfinished=True)


def claim_of(use: object) -> Claim:
    if isinstance(use, Mapping):
        # JSON leaves out a value that is `undefined` in JavaScript.
        if isinstance(step := use.get("step"), str):
            return Claim(step, hash_value(use.get("value")))
        if isinstance(step := use.get("step_id"), str):
            return Claim(step, is_unfinished=use.get("unfinished") is True)
    hint = " Did you forget an await?" if inspect.isawaitable(use) else ""
    raise TypeError(f'Expected a handle, {{"value": …, "step": …}}, as run.step returns it.{hint}')


def _text_of(use: Mapping[str, object]) -> str | None:
    value = use.get("value")
    return value if isinstance(value, str) else None


class Claimed(Generic[U]):
    def __init__(self, use: U) -> None:
        self.use = use
        self.claim = claim_of(use)
        self._text = _text_of(use)

    def is_intact(self) -> bool:
        """Other code runs while the gate does, and may have changed the value since it was hashed."""
        return claim_of(self.use) == self.claim if self._text is None else _text_of(self.use) == self._text


def claim_each(uses: Iterable[U]) -> list[Claimed[U]]:
    # An iterator is refused: once it is used up, as on a retry, it would stand for no uses at all.
    if not isinstance(uses, Sequence) or isinstance(uses, str | bytes):
        raise TypeError('`uses` is required: a list of handles ([] for none), or "all".')
    return [Claimed(use) for use in uses]


def changed_meanwhile(steps: list[str]) -> Reason:
    return Reason("output_mismatch", "The value was changed while its gate ran.", steps=steps)


class ClaimedUses:
    def __init__(self, uses: Uses) -> None:
        self._claimed: list[Claimed[Use]] = [] if uses == "all" else claim_each(uses)
        self.claims: Claims = "all" if uses == "all" else [each.claim for each in self._claimed]

    def assert_intact(self) -> None:
        if steps := [each.claim.step for each in self._claimed if not each.is_intact()]:
            raise own_denial(changed_meanwhile(steps))
