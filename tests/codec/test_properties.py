"""Seeded random and damaged input. PINNACE_FUZZ=100 tries a hundred times as much."""

import json as standard_json
import os
from contextlib import suppress
from random import Random

import pytest

from pinnace.codec import envelope, json, protobuf, skim, yaml
from pinnace.codec.canonical import canonical, settled
from pinnace.codec.errors import DecodeError
from pinnace.schema import facts
from tests.codec.fixtures import SERVED, TEXTS, damaged, random_value

SCALE = int(os.environ.get("PINNACE_FUZZ", "1"))
ANYTHING = [None, True, 1, 2**40, 1.5, "x", [], [1], [[]], {}, {"a": {}}, {"a": 1}]


def objects(count, seed):
    random = Random(seed)
    for _ in range(count * SCALE):
        of = facts.type_of(*random.choice(SERVED))
        yield random, of, random_value(of, random)


def test_canonical_form_is_fixed_and_leaves_its_input_alone():
    for _, of, value in objects(1500, 1):
        before = json.dump(value)
        once = canonical(of, value)
        assert json.dump(value) == before
        assert json.dump(canonical(of, once)) == json.dump(once)


def test_what_is_stored_as_protobuf_comes_back_the_same():
    for _, of, value in objects(1500, 2):
        if any(group in of.name for group in ("authentication", "authorization", "apiextensions")):
            # These keep an empty list, which protobuf cannot tell from none.
            value = protobuf.decode(of, protobuf.encode(of, canonical(of, value)))
        obj = canonical(of, value)
        text = json.dump(obj)
        if b'"managedFields":[]' not in text:
            assert json.dump(protobuf.decode(of, protobuf.encode(of, obj))) == text


def test_stored_json_is_skimmed_to_the_same_protobuf_and_metadata():
    for _, of, value in objects(1500, 8):
        obj = canonical(of, value)
        text = json.dump(obj)
        assert protobuf.transcode(of, text) == protobuf.encode(of, obj)
        assert skim.metadata(text) == json.dump(obj["metadata"])


def test_a_part_that_comes_again_gives_what_it_gave_at_first():
    random, of = Random(7), facts.type_of("v1", "PodSpec")
    for _ in range(300 * SCALE):
        value = random_value(of, random)
        value["containers"] = [random_value(of.members["containers"].type.items, random)]
        spec = canonical(of, value)
        raw, text = protobuf.encode(of, spec), json.dump(spec)
        for _ in range(3):  # met, kept and then found
            assert json.dump(settled(of, value)) == text
            assert protobuf.transcode(of, text) == protobuf.encode(of, spec) == raw
            for fresh in (protobuf.decode(of, raw), canonical(of, value)):
                assert json.dump(fresh) == text
                spoil(fresh)


def spoil(value):
    if type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            spoil(item)
        value.clear()


def test_an_unknown_field_in_a_container_is_reported_each_time():
    of, raw = facts.type_of("v1", "PodSpec"), b"\x12\x06\x0a\x01a\xf8\x07\x01"
    for _ in range(3):
        protobuf.decode(of, raw)
        protobuf.decode(of, raw, unknown := [])
        assert unknown == ["Container.127"]


def test_a_wrong_value_anywhere_is_named():
    refused = 0
    for random, of, value in objects(1500, 3):
        place = value
        while place:
            key = random.choice(list(place) if type(place) is dict else range(len(place)))
            if type(place[key]) not in (dict, list) or random.random() < 0.2:
                place[key] = random.choice(ANYTHING)
                break
            place[key] = json.untyped(place[key])
            place = place[key]
        try:
            protobuf.encode(of, canonical(of, value, []))
        except DecodeError as error:
            refused += 1
            assert str(error).startswith(("json: ", "parsing", "quantities", "illegal", "boolean"))
    assert refused > 500


def test_damaged_protobuf_is_refused_or_usable():
    accepted = 0
    for random, of, value in objects(500, 4):
        wrapped = envelope.wrap("v1", "Kind", raw := protobuf.encode(of, canonical(of, value)))
        for _ in range(10):
            with suppress(DecodeError):
                envelope.unwrap(damaged(wrapped, random))
            try:
                obj = protobuf.decode(of, damaged(raw, random), [])
            except DecodeError:
                continue
            accepted += 1
            assert json.parse(json.dump(obj)) == obj
            protobuf.encode(of, canonical(of, obj))
    assert accepted > 50


def test_damaged_json_is_refused_exactly_when_it_is_not_json():
    for random, _, value in objects(500, 5):
        for _ in range(10):
            data = damaged(json.dump(value), random, b'{}[]",:\\ue-.019tnf \n\xff\xc3d')
            try:
                expected = standard_json.loads(data.decode(errors="replace"))
            except ValueError:
                with pytest.raises(DecodeError, match=r"^(invalid char|unexpected end|json: )"):
                    json.parse(data)
                continue
            try:
                parsed = json.parse(data)
            except DecodeError as error:
                assert "float64" in str(error)
            else:
                json.duplicate_keys(data, parsed)
                assert type(parsed) is type(expected)


def test_yaml_comes_back_the_same():
    for random, of, value in objects(200, 6):
        words = ["".join(random.choices("0123456789+-._:eExobyn~# ", k=3)) for _ in range(10)]
        obj = canonical(of, value) | {"words": words, "keys": dict.fromkeys(TEXTS + words)}
        assert yaml.parse(yaml.dump(obj)) == obj


def test_damaged_yaml_is_refused_or_usable():
    random = Random(7)
    sample = b"a: &x {b: [1, 0x2, !!str 3, !!binary YQ==]}\nc:\n  <<: *x\n  ? d\n  : |\n    e\n"
    accepted = 0
    for _ in range(5000 * SCALE):
        try:
            value = yaml.parse(damaged(sample, random, b"&*!<>|-:?[]{},'\"\\%#\n\t x.01\xff"), [])
        except DecodeError:
            continue
        accepted += 1
        assert json.parse(json.dump(value)) == value
    assert accepted > 500
