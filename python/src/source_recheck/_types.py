"""The values that the client takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from typing_extensions import NotRequired, TypedDict

T = TypeVar("T")
U = TypeVar("U", bound="Use")

Consumer = Literal["prompt", "judge", "interpolation", "blackboard", "resume", "recall", "tool"]
OnChange = Literal["deny", "reread"]
Delivery = Literal["responded", "failed", "unknown"]
Origin = Literal["user", "automated"]
Verdict = Literal["allow", "deny", "would_deny"]


class Handle(TypedDict, Generic[T]):
    """A step's output with the id of that step. It is a plain dict."""

    value: T
    step: str


class StepUse(TypedDict):
    """Stands for a handle: the step's lineage is checked, but not your copy of its output.

    With `unfinished` the step may be open or failed: use that for its error, or for state that it saved.
    """

    step_id: str
    unfinished: NotRequired[bool]


Use = Handle[Any] | StepUse
Uses = Sequence[Use] | Literal["all"]


class Source(NamedTuple):
    provider: str
    id: str


@dataclass(frozen=True)
class Ref:
    """A source, or the part of it that a `range` of UTF-8 bytes (end exclusive) or a `quote` names."""

    provider: str
    id: str
    range: tuple[int, int] | None = None
    quote: str | None = field(default=None, repr=False)
    #: From the time of indexing. Another version is `source_changed`.
    source_hash: str | None = None
    passage: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Item:
    """What was read. It has `text`, or `base64` if it is not text."""

    provider: str
    id: str
    revision: str
    source_hash: str
    input_sha256: str
    range: tuple[int, int] | None = None
    passage: str | None = field(default=None, repr=False)
    text: str | None = field(default=None, repr=False)
    base64: str | None = field(default=None, repr=False)
    media_type: str | None = None


#: A pair is `(provider, id)`.
SourceLike = tuple[str, str] | Ref | Item


@dataclass(frozen=True)
class Reason:
    code: str
    detail: str
    source: Source | None = None
    #: The ids of the steps that hold the fault.
    steps: list[str] = field(default_factory=list)
    #: The member of an audience whom it concerns.
    actor: str | None = None


class Redo(NamedTuple):
    step: str
    name: str


class Excuse(NamedTuple):
    """A source that has changed, and why that did not count."""

    source: Source
    by: str


@dataclass(frozen=True)
class Decision:
    #: `None` if no gateway recorded it.
    id: str | None
    verdict: Verdict
    consumer: Consumer = "prompt"
    checked_sources: int = 0
    reasons: list[Reason] = field(default_factory=list)
    redo: list[Redo] = field(default_factory=list)
    drop: list[str] = field(default_factory=list)
    duration_ms: int = 0
    notices: list[Reason] = field(default_factory=list)
    excused: list[Excuse] = field(default_factory=list)


@dataclass(frozen=True)
class StepRecord:
    id: str
    run: str
    name: str
    status: Literal["open", "succeeded", "failed", "unbound", "discarded"]
    created_at: str
    output_sha256: str | None = None
    drift: float | None = None
    on_change: OnChange = "deny"


@dataclass(frozen=True)
class Resolved:
    items: list[Item] = field(default_factory=list)
    references: list[Source] = field(default_factory=list)
    rejected: list[Reason] = field(default_factory=list)


@dataclass(frozen=True)
class Filtered(Generic[U]):
    fresh: list[U]
    dropped: list[U]
    #: For each entry of `dropped`, why it was dropped.
    reasons: list[list[Reason]]
    #: With `on_change="reread"`: the changed sources behind `fresh`.
    changed: list[Source]


class Repair(NamedTuple):
    #: The steps to run again, parents first.
    redo: list[Redo]
    #: The ids of the steps whose handles are of no more use.
    drop: list[str]
