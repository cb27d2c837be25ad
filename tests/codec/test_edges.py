"""Input that Go itself never writes, on which generated code must not stop early or guess."""

import pytest

from pinnace.codec import json, protobuf
from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.codec.wire import delimited
from pinnace.schema import facts


@pytest.mark.parametrize(
    ("kind", "name", "bits"), [("ContainerPort", "hostPort", 31), ("ObjectMeta", "generation", 63)]
)
def test_the_ends_of_an_integers_range(kind, name, bits):
    of = facts.type_of("v1", kind)
    for number in (-(2**bits), 2**bits - 1):
        assert (
            protobuf.decode(of, protobuf.encode(of, canonical(of, {name: number})))[name] == number
        )
    for number in (-(2**bits) - 1, 2**bits, True):
        with pytest.raises(DecodeError, match="cannot unmarshal"):
            canonical(of, {name: number})


@pytest.mark.parametrize("known", [{}, {"name": None}, {"name": "a"}, {"value": None}])
def test_an_unknown_field_is_noticed_beside_absent_and_null_ones(known):
    unknown = []
    copy = canonical(facts.type_of("v1", "EnvVar"), known | {"extra": 1}, unknown)
    assert (copy, unknown) == ({"name": known.get("name") or ""}, ["extra"])


def test_protobuf_fields_and_keys_in_any_order():
    def label(key, value):
        return delimited(11, delimited(2, value) + delimited(1, key))

    raw = label(b"b", b"old") + delimited(1, "é".encode() + b"\xff") + label(b"a", b"")
    meta = protobuf.decode(facts.type_of("v1", "ObjectMeta"), raw + label(b"b", b"new"))
    assert json.dump(meta).decode() == '{"name":"é\ufffd","labels":{"a":"","b":"new"}}'
