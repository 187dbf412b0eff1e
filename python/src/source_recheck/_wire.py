"""Turns the client's values into the API's JSON, and back. A reply of the wrong shape raises."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from ._types import Decision, Excuse, Item, Reason, Redo, Ref, Source, SourceLike, StepRecord

T = TypeVar("T")
Json = Any


def expect(condition: object) -> None:
    if not condition:
        raise ValueError("The reply is not the one that was asked for.")


def each(parse: Callable[[Json], T], entries: Json) -> list[T]:
    expect(isinstance(entries, list))
    return [parse(entry) for entry in entries]


def text(value: Json) -> str:
    expect(isinstance(value, str))
    return str(value)


def source(body: Json) -> Source:
    return Source(text(body["provider"]), text(body["id"]))


def item(body: Json) -> Item:
    span = body.get("range")
    return Item(
        *source(body),
        revision=text(body["revision"]),
        source_hash=text(body["sourceHash"]),
        input_sha256=text(body["inputSha256"]),
        range=span and (span["start"], span["end"]),
        passage=body.get("passage"),
        text=body.get("text"),
        base64=body.get("base64"),
        media_type=body.get("mediaType"),
    )


def reason(body: Json) -> Reason:
    named = source(body["source"]) if "source" in body else None
    return Reason(text(body["code"]), body.get("detail", ""), named, body.get("steps", []), body.get("actor"))


def decision(body: Json) -> Decision:
    return Decision(
        id=body["id"],
        verdict=body["verdict"],
        consumer=body["consumer"],
        checked_sources=body["checkedSources"],
        reasons=each(reason, body["reasons"]),
        redo=each(lambda entry: Redo(entry["step"], entry["name"]), body["redo"]),
        drop=each(text, body["drop"]),
        duration_ms=body["durationMs"],
        notices=each(reason, body.get("notices", [])),
        excused=each(lambda entry: Excuse(source(entry["source"]), entry["by"]), body.get("excused", [])),
    )


def passing(reply: Json) -> Decision:
    expect(reply["decision"]["verdict"] in ("allow", "would_deny"))
    return decision(reply["decision"])


def step_record(body: Json) -> StepRecord:
    return StepRecord(
        id=text(body["id"]),
        run=body["run"],
        name=body["name"],
        status=body["status"],
        created_at=body["createdAt"],
        output_sha256=body.get("outputSha256"),
        drift=body.get("drift"),
        on_change=body.get("onChange", "deny"),
    )


def fields(**given: object) -> dict[str, object]:
    """A body without what was left out: the gateway refuses a null."""
    return {name: value for name, value in given.items() if value is not None}


def listed(entries: Iterable[T], name: str) -> list[T]:
    """A copy of the caller's list. A string or a dict can be iterated too, and is always a mistake here."""
    if isinstance(entries, str | bytes | Mapping) or not isinstance(entries, Iterable):
        raise TypeError(f"`{name}` must be a list, not a {type(entries).__name__}.")
    return list(entries)


def ref_of(given: SourceLike) -> Ref:
    if isinstance(given, Ref):
        return given
    if isinstance(given, Item):
        return Ref(given.provider, given.id, given.range, None, given.source_hash, given.passage)
    if isinstance(given, tuple | list) and len(given) == 2 and all(isinstance(part, str) for part in given):
        return Ref(*given)
    raise TypeError("Expected a source: a pair of strings (provider, id), a Ref or an Item.")


def source_of(given: SourceLike) -> Source:
    ref = ref_of(given)
    return Source(ref.provider, ref.id)


def ref_body(given: SourceLike) -> dict[str, object]:
    ref = ref_of(given)
    if ref.range is not None and not (isinstance(ref.range, tuple | list) and len(ref.range) == 2):
        raise TypeError("`range` must be a pair of UTF-8 byte offsets, (start, end).")
    return fields(
        provider=ref.provider,
        id=ref.id,
        range=ref.range and {"start": ref.range[0], "end": ref.range[1]},
        quote=ref.quote,
        sourceHash=ref.source_hash,
        passage=ref.passage,
    )


def receipt_body(receipt: Item) -> dict[str, object]:
    return {**ref_body(receipt), "revision": receipt.revision, "inputSha256": receipt.input_sha256}
