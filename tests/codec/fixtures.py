"""Upstream's fully filled-in objects, and random ones made from the facts table."""

import base64

from pinnace.codec import json
from pinnace.schema import facts
from pinnace.schema.model import Shape
from tests.support.places import SHARED_DATA

WIRE = sorted(
    path for path in (SHARED_DATA / "wire").rglob("*.json") if "WatchEvent" not in path.name
)
SERVED = sorted({(f"{r.group}/{r.version}".lstrip("/"), r.kind) for r in facts.resources()})
NOT_IN_PROTOBUF = facts.type_of("v1", "TypeMeta").fields
TEXTS = ["", "a", "é€😀", "y", "0o17", "1e3", " x ", "a\nb\n", 'q"\\', "x" * 200, "<<", "\0\x85"]
SCALARS = {
    Shape.STRING: TEXTS,
    Shape.INT32: [0, 1, -1, 127, 128, 2**31 - 1, -(2**31)],
    Shape.INT64: [0, 300, -1, 2**63 - 1, -(2**63)],
    Shape.NUMBER: [0, 1.5, -3, 2.0, 1e300],
    Shape.BOOLEAN: [False, True],
    Shape.BYTES: [base64.b64encode(bytes(range(n))).decode() for n in (1, 2, 3, 200)],
    Shape.TIME: ["2020-02-29T01:02:03Z", "1969-01-01T00:00:00.5+05:30", "0001-01-01T00:00:00Z"],
    Shape.MICRO_TIME: ["2020-02-29T01:02:03.000004Z", "1960-01-01T00:00:00.999999-01:00"],
    Shape.QUANTITY: ["0", "0.5", "1024Mi", 3, 1.5, "12e6"],
    Shape.INT_OR_STRING: [0, -5, "", "50%", "é"],
    Shape.ANY: [{}, {"b": [1, None], "a": "é"}],
}


def read(path):
    obj = json.parse(path.read_bytes())
    return facts.type_of(obj["apiVersion"], obj["kind"]), obj


def random_value(of, random, depth=0):
    if random.random() < 0.03 and depth:
        return None
    if of.shape is Shape.ANY and of.fields:
        return random_value(random.choice(of.fields).type, random, depth)
    if of.shape is Shape.STRUCT:
        members = [m for m in of.members.values() if m not in NOT_IN_PROTOBUF]
        chosen = random.sample(members, min(len(members), max(1, 5 - depth // 2)))
        return {m.name: random_value(m.type, random, depth + 1) for m in chosen if depth < 9}
    if of.items:
        items = [random_value(of.items, random, depth + 1) for _ in range(random.randrange(3))]
        return items if of.shape is Shape.LIST else {random.choice(TEXTS): x for x in items}
    return random.choice(SCALARS[of.shape])


def damaged(data, random, alphabet=bytes(range(256))):
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(data) + 1)
        data[at : at + random.choice((0, 1, 1, 5, 10**6))] = random.choices(
            alphabet, k=random.randrange(3)
        )
    return bytes(data)
