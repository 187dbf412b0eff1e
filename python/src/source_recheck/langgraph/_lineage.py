"""Says which steps are behind each value of the state. It holds ids and hashes, and no text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TypedDict

LINEAGE = "__source_recheck__"
#: Has the lifetime of LangGraph's own list of `Send`s: one superstep.
SENDS = "__source_recheck_sends__"


class Origin(TypedDict):
    #: Of the value as it was written. None where that says nothing of what stands now, as under a reducer.
    digest: str | None
    steps: list[str]


class ValueOrigin(Origin):
    #: The steps only handed back an input, so the next input owes them nothing.
    handed_back: bool


class ValueWrite(ValueOrigin):
    #: The key's earlier writers still count.
    adds: bool


class StepInfo(TypedDict):
    parents: list[str]
    rereads: bool


class Replay(TypedDict):
    #: The node, and all that it saw.
    made_from: str
    #: How many of the task's writes are the node's own. Those of its edges follow.
    writes: int


class Record(TypedDict, total=False):
    """What one task, or one input, adds to the channel."""

    run: str
    step: str
    info: StepInfo
    replay: Replay
    values: dict[str, ValueWrite]
    #: By key and id. None for a message that no step wrote.
    messages: dict[str, dict[str, Origin | None]]


class Lineage(TypedDict):
    #: The run of a graph that has no thread.
    run: str | None
    values: dict[str, ValueOrigin]
    messages: dict[str, dict[str, Origin]]
    steps: dict[str, StepInfo]
    #: The steps of the last superstep. Empty after an input or `update_state`.
    last: list[str]


class SendOrigin(TypedDict):
    digest: str
    steps: list[str]


def empty_lineage() -> Lineage:
    return {"run": None, "values": {}, "messages": {}, "steps": {}, "last": []}


def unique(steps: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(steps))


def unknown(what: str) -> str:
    """The id of no step. The gateway denies it as `provenance_unknown`, so the decision names `what`."""
    return "no-step:" + re.sub(r"[^\w.:@-]", "_", what, flags=re.ASCII)[:100]


def steps_in(lineage: Lineage) -> set[str]:
    origins: list[Origin] = [*lineage["values"].values()]
    origins += (origin for by_id in lineage["messages"].values() for origin in by_id.values())
    return {*lineage["last"], *(step for origin in origins for step in origin["steps"])}


def without_ancestors(steps: Sequence[str], lineage: Lineage, *, rereads: bool) -> list[str]:
    """Leaves out the steps that another in the list descends from, so that a late turn lists no more than an early one.

    A step that reread hides the changes behind it. So it stands for its ancestors only if the consumer rereads too.
    """
    ancestors: set[str] = set()
    waiting = list(steps)
    while waiting:
        info = lineage["steps"].get(waiting.pop())
        if info and (rereads or not info["rereads"]):
            waiting += (parent for parent in info["parents"] if parent not in ancestors)
            ancestors.update(info["parents"])
    return [step for step in steps if step not in ancestors]


def _merge_values(old: ValueOrigin | None, writes: Sequence[ValueWrite]) -> ValueOrigin:
    """The writes of one superstep all count: which of them wins is the channel's secret."""
    replacing = [write for write in writes if not write["adds"]]
    origins: list[ValueOrigin] = [*writes] if replacing or old is None else [old, *writes]
    return {
        "digest": (replacing or origins)[-1]["digest"],
        "steps": unique(step for origin in origins for step in origin["steps"]),
        "handed_back": all(origin["handed_back"] for origin in origins),
    }


def merge(old: Lineage, records: Sequence[Record]) -> Lineage:
    """Changes nothing in place, since checkpoints are saved in the background."""
    writes: dict[str, list[ValueWrite]] = {}
    origins: dict[str, dict[str, Origin | None]] = {}
    steps = dict(old["steps"])
    for record in records:
        for key, write in record.get("values", {}).items():
            writes.setdefault(key, []).append(write)
        for key, by_id in record.get("messages", {}).items():
            written = origins.setdefault(key, {})
            # A node that clears an id's origin does not know that one beside it has written under that id.
            written |= {id_: origin or written.get(id_) for id_, origin in by_id.items()}
        if "step" in record:
            steps[record["step"]] = record["info"]
    messages = dict(old["messages"])
    for key, by_id in origins.items():
        messages[key] = {id_: origin for id_, origin in {**messages.get(key, {}), **by_id}.items() if origin}
    new: Lineage = {
        "run": next((record["run"] for record in records if "run" in record), old["run"]),
        "values": old["values"] | {key: _merge_values(old["values"].get(key), each) for key, each in writes.items()},
        "messages": messages,
        "steps": steps,
        "last": [record["step"] for record in records if "step" in record],
    }
    used = steps_in(new)
    new["steps"] = {step: info for step, info in steps.items() if step in used}
    return new
