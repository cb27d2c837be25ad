import pytest

from pinnace.codec import envelope, json, protobuf, yaml
from pinnace.codec.canonical import canonical
from pinnace.schema import facts
from tests.codec.fixtures import WIRE, read
from tests.support.places import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data
every_fixture = pytest.mark.parametrize("path", WIRE, ids=lambda path: path.stem)


@every_fixture
def test_each_encoding_gives_its_twins(path):
    of, obj = read(path)
    unknown = []
    assert json.dump(canonical(of, obj, unknown)) == json.dump(obj)

    wrapped = path.with_suffix(".pb").read_bytes()
    api_version, kind, raw = envelope.unwrap(wrapped)
    decoded = {"kind": kind, "apiVersion": api_version} | protobuf.decode(of, raw, unknown)
    assert json.dump(decoded) == json.dump(obj)
    assert envelope.wrap(api_version, kind, protobuf.encode(of, obj)) == wrapped
    assert unknown == []

    text = path.with_suffix(".yaml").read_bytes()
    assert yaml.parse(text) == obj
    assert yaml.dump(obj) == text


def test_a_list_in_pieces_is_the_list():
    of, pod = read(SHARED_DATA / "wire/core.v1.Pod.json")
    metadata = {"resourceVersion": "7"}
    whole = protobuf.encode(
        facts.type_of("v1", "PodList"), {"metadata": metadata, "items": [pod] * 2}
    )
    head = protobuf.encode(facts.type_of("v1", "ListMeta"), metadata)
    items = b"".join(envelope.list_items([protobuf.encode(of, pod)] * 2))
    before, after = envelope.list_frame("v1", "PodList", head, len(items))
    assert before + items + after == envelope.wrap("v1", "PodList", whole)


def test_a_watch_event_is_framed_as_go_frames_it():
    _, _, raw = envelope.unwrap((SHARED_DATA / "wire/core.v1.WatchEvent.pb").read_bytes())
    event = json.parse((SHARED_DATA / "wire/core.v1.WatchEvent.json").read_bytes())
    made = envelope.watch_event(event["type"], json.dump(event["object"]))
    assert envelope.frame(made) == len(raw).to_bytes(4, "big") + raw
