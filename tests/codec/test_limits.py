import pytest

from pinnace.codec import json, protobuf, wire, yaml
from pinnace.codec.errors import DecodeError
from pinnace.schema import facts


@pytest.mark.parametrize("parse", [json.parse, yaml.parse])
@pytest.mark.parametrize(("opening", "closing"), [(b"[", b"]"), (b'{"a": ', b"}")])
def test_depth(parse, opening, closing):
    def nested(depth):
        return opening * depth + b"1" + closing * depth

    deepest = parse(nested(json.MAX_DEPTH))
    assert json.dump({"type": "ADDED", "object": {"items": [deepest]}})
    for depth in (json.MAX_DEPTH + 1, 1100, 400_000):
        with pytest.raises(DecodeError, match=r"exceeded max.* depth"):
            parse(nested(depth))


def test_aliases_cannot_add_depth():
    deep = b"[" * 150 + b"%b" + b"]" * 150
    with pytest.raises(DecodeError, match="exceeded max depth"):
        yaml.parse(b"a: &a " + deep % b"1" + b"\nb: " + deep % b"*a")


@pytest.mark.parametrize("depth", [250, 6000])
def test_a_protobuf_schema_cannot_nest_without_end(depth):
    def member(kind, name, content):
        number = facts.type_of("apiextensions.k8s.io/v1", kind).members[name].number
        return wire.tag(number, wire.DELIMITED) + wire.varint(len(content)) + content

    raw = b""
    for _ in range(depth):
        raw = member("JSONSchemaProps", "not", raw)
    raw = member("CustomResourceValidation", "openAPIV3Schema", raw)
    raw = member("CustomResourceDefinitionVersion", "schema", raw)
    raw = member("CustomResourceDefinitionSpec", "versions", raw)
    raw = member("CustomResourceDefinition", "spec", raw)
    with pytest.raises(DecodeError, match="exceeded max depth"):
        protobuf.decode(facts.type_of("apiextensions.k8s.io/v1", "CustomResourceDefinition"), raw)


def test_alias_bombs():
    levels = [b"k%d: &k%d [%b]" % (n + 1, n + 1, b", ".join([b"*k%d" % n] * 9)) for n in range(12)]
    one_long_string = b"a: &a " + b"x" * 2**20 + b"\nb: [" + b"*a, " * 50 + b"]"
    for bomb in (b"\n".join([b"k0: &k0 x", *levels]), one_long_string):
        with pytest.raises(DecodeError, match="excessive aliasing"):
            yaml.parse(bomb)


def test_an_alias_is_a_copy():
    value = yaml.parse(b"a: &x {k: [1]}\nb: *x")
    value["a"]["k"].append(2)
    assert value["b"] == {"k": [1]}


def test_files_as_people_save_them():
    saved = b"\xef\xbb\xbf\r\n---\r\na: |\r\n  x\r\n\r\n---\r\n---\r\nb: 1\r\n"
    assert yaml.parse_all(saved) == [{"a": "x\n"}, {"b": 1}]
    assert yaml.parse("a: é".encode("utf-16")) == {"a": "é"}
    assert yaml.parse(b"# nothing") is None


def test_fields_of_a_newer_release_are_reported():
    lease, unknown = facts.type_of("coordination.k8s.io/v1", "Lease"), []
    raw = wire.delimited(2, wire.tag(99, wire.VARINT) + b"\1" + wire.delimited(1, b"me"))
    assert protobuf.decode(lease, raw, unknown)["spec"] == {"holderIdentity": "me"}
    assert unknown == ["LeaseSpec.99"]
