"""Hashes values as the TypeScript client does. test/fixtures/clients/hashes.json holds the two together."""

import dataclasses
import hashlib
import json
import math
import re
import sys

import rfc8785

_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_SAFE_INTEGER = 2**53
_quote = json.JSONEncoder(ensure_ascii=False).encode


def hash_content(content: bytes | bytearray | memoryview) -> str:
    return hashlib.sha256(content).hexdigest()


def hash_value(value: object) -> str:
    """A string as UTF-8, anything else as RFC 8785 JSON. A value hashes the same after a round trip through JSON."""
    value = _unwrapped(value)
    if isinstance(value, str):
        return _hash_text(value)
    try:
        return hash_content(_canonical(value).encode())
    except RecursionError:
        raise _not_json("a value that holds itself, or is nested this deep") from None


def _hash_text(text: str) -> str:
    try:
        return hash_content(text.encode())
    except UnicodeEncodeError:
        text = _paired(text)
    # A lone surrogate has no UTF-8 form. No UTF-8 holds 0xFF, so this form collides with no text.
    return hash_content(b"\xff" + json_string(text).encode() if _SURROGATE.search(text) else text.encode())


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")


def _paired(text: str) -> str:
    """Python can hold both halves of a surrogate pair as two characters. JSON makes them one."""
    return _utf16(text).decode("utf-16-be", "surrogatepass")


def json_string(text: str) -> str:
    """As JavaScript writes it. The library `rfc8785` refuses lone surrogates, which a cut-off answer can hold."""
    if text.isascii() or not _SURROGATE.search(text):
        return _quote(text)
    return _SURROGATE.sub(lambda found: f"\\u{ord(found[0]):04x}", _quote(_paired(text)))


def _unwrapped(value: object) -> object:
    """The JSON form of a dataclass or a pydantic model."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    base_model = getattr(sys.modules.get("pydantic.main"), "BaseModel", None)
    if base_model and isinstance(value, base_model) and hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return value


def _canonical(value: object) -> str:
    if isinstance(value, str):
        return json_string(value)
    if value is None or isinstance(value, bool):
        return _quote(value)
    if isinstance(value, int):
        return _integer(int(value))
    if isinstance(value, float):
        if not math.isfinite(value):
            raise _not_json(f"the number {value}")
        return rfc8785.dumps(value).decode()
    if isinstance(value, list | tuple):
        return f"[{','.join([_canonical(entry) for entry in value])}]"
    if isinstance(value, dict):
        return _object(value)
    plain = _unwrapped(value)
    if plain is value:
        raise _not_json(f"a value of type {type(value).__name__}")
    return _canonical(plain)


def _object(value: dict[object, object]) -> str:
    members: dict[bytes, str] = {}
    for key, entry in value.items():
        if not isinstance(key, str):
            raise _not_json(f"a key of type {type(key).__name__}")
        members[_utf16(key)] = f"{json_string(key)}:{_canonical(entry)}"
    if len(members) < len(value):
        raise _not_json("two spellings of one key")
    return f"{{{','.join([members[key] for key in sorted(members)])}}}"


def _integer(value: int) -> str:
    if abs(value) <= _MAX_SAFE_INTEGER:
        return str(value)
    # JavaScript writes a large double below 1e21 as an integer. Any other would share its hash with its neighbours.
    if abs(value) < 10**21 and rfc8785.dumps(float(value)).decode() == str(value):
        return str(value)
    raise _not_json("an integer that a double would round")


def _not_json(what: str) -> TypeError:
    return TypeError(f"JSON can't hold {what}. Use a string or plain JSON data.")
