import dataclasses
import datetime
import enum
import hashlib
import json
import math
import random
import struct
import subprocess
from collections import OrderedDict, namedtuple

import pydantic
import pytest

from source_recheck import Item, change_note
from source_recheck.adapter import hash_value
from world import ROOT

VECTORS = json.loads((ROOT / "test/fixtures/clients/hashes.json").read_text("utf-8"))


@pytest.mark.parametrize("vector", VECTORS["values"], ids=lambda vector: vector["json"])
def test_vector(vector):
    hashed = bytes([vector["prefix"]] if "prefix" in vector else []) + vector["hashed"].encode()
    assert hash_value(json.loads(vector["json"])) == hashlib.sha256(hashed).hexdigest()


def test_the_words_of_a_note():
    items = [Item(**item, revision="1", source_hash="", input_sha256="") for item in VECTORS["note"]["items"]]
    assert change_note(items) == "\n".join(VECTORS["note"]["lines"])
    assert change_note([]) == ""
    with pytest.raises(TypeError, match="not text"):
        change_note([dataclasses.replace(items[0], text=None)])


def any_value(rng, depth=0):
    def text():
        return "".join(rng.choices('a1"\\\n\0\x7fé\u2028\ud83d\ude00\udc00\ufb33\U0001f600', k=rng.randrange(4)))

    kind = rng.randrange(7 if depth < 3 else 5)
    if kind == 0:
        number = struct.unpack("d", rng.randbytes(8))[0]
        return number if math.isfinite(number) else None
    if kind == 1:
        return round(rng.uniform(-10, 10), rng.randrange(17)) * 10.0 ** rng.randint(-9, 23)
    if kind == 2:
        return rng.choice([None, True, False, rng.randint(-(2**53), 2**53)])
    if kind < 5:
        return text()
    entries = [any_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return entries if kind == 5 else {f"{text()}{index}": entry for index, entry in enumerate(entries)}


def test_random_values_hash_alike_in_both_clients_and_after_the_way_back():
    rng = random.Random(1)
    values = [any_value(rng) for _ in range(3000)]
    program = f"""
        import {{ json }} from 'node:stream/consumers'
        import {{ hashValue }} from '{(ROOT / "dist/src/client/hash.js").as_uri()}'
        const values = await json(process.stdin)
        console.log(JSON.stringify([values.map(hashValue), values]))"""
    output = subprocess.check_output(["node", "--input-type=module", "-e", program], input=json.dumps(values).encode())
    hashes, returned = json.loads(output)
    assert [hash_value(value) for value in values] == hashes
    assert [hash_value(value) for value in returned] == hashes


class Colour(str, enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    HIGH = 2


@dataclasses.dataclass
class Point:
    x: float
    tags: tuple = ()


class Answer(pydantic.BaseModel):
    on: datetime.date
    point: Point


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        ((1, (2,)), [1, [2]]),
        (namedtuple("Pair", "x y")(1, 2), [1, 2]),
        (OrderedDict(b=1, a=2), {"a": 2, "b": 1}),
        (Colour.RED, "red"),
        ({Colour.RED: [Colour.RED, Level.HIGH]}, {"red": ["red", 2]}),
        ([Point(1.0, ("t",))], [{"x": 1, "tags": ["t"]}]),
        (Answer(on=datetime.date(2020, 1, 2), point=Point(1)), {"on": "2020-01-02", "point": {"x": 1, "tags": []}}),
        (pydantic.RootModel[str]("text"), "text"),
        ("\ud83d\ude00", "\U0001f600"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_hashes_as_its_json_form(value, plain):
    assert hash_value(value) == hash_value(plain)


def circle():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    "value",
    [
        *[math.nan, [math.inf], 2**53 + 1, 2**60, 10**21, 10**5000, {1: "x"}, {None: "x"}, {1}, b"x", object(), Point],
        *[iter([]), len, ValueError("x"), datetime.date(2020, 1, 2), circle(), {"\ud83d\ude00": 1, "\U0001f600": 2}],
        Answer(on=datetime.date(2020, 1, 2), point=Point(math.nan)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_json_would_change_or_cannot_hold_is_refused(value):
    with pytest.raises(TypeError, match="JSON can't hold"):
        hash_value(value)
