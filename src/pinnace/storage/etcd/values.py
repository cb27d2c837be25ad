"""Objects as the bytes that `kube-apiserver` keeps in etcd, and back."""

import orjson

from pinnace.codec import envelope, json, protobuf
from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import Object
from pinnace.schema import facts
from pinnace.storage.encryption import UNSERVED
from pinnace.storage.etcd import definitions
from pinnace.storage.etcd.keys import EXTENSIONS, built_in
from pinnace.storage.etcd.versions import read_as, written_as

_GO_ESCAPES = [(c.encode(), b"\\u%04x" % ord(c)) for c in "<>&\u2028\u2029"]
_RETIRED = ("ObjectMeta.15",)  # clusterName, which releases before 1.25 wrote, always empty


def is_custom(name: str) -> bool:
    return name not in built_in() and name not in EXTENSIONS


def encode(name: str, obj: Object, as_json: bool = False) -> bytes:
    """The value leaves the resourceVersion out: etcd keeps that."""
    obj = obj | {"metadata": obj["metadata"].copy()}
    del obj["metadata"]["resourceVersion"]
    if name in UNSERVED:  # their keys alone name them
        del obj["metadata"]["name"]
    if name in built_in():
        api_version, kind = obj["apiVersion"], obj["kind"]
        obj["apiVersion"] = written_as(api_version, kind)
        if not as_json:
            raw = protobuf.encode(facts.type_of(api_version, kind), obj)
            return envelope.wrap(obj["apiVersion"], kind, raw)
    if name == EXTENSIONS[0]:
        definitions.to_v1beta1(obj := json.copy(obj))
    sort = orjson.OPT_SORT_KEYS if is_custom(name) else 0
    value = orjson.dumps(obj, option=orjson.OPT_APPEND_NEWLINE | sort)
    for character, escape in _GO_ESCAPES:
        value = value.replace(character, escape)
    return value


def decode(name: str, key: str, value: bytes, unknown: list[str]) -> Object:
    """Appends the fields that this release does not know, and has left out."""
    obj = _decode(name, value, unknown)
    if name in UNSERVED:
        obj["metadata"]["name"] = key
    if obj["metadata"]["name"] != key.rpartition("/")[2]:
        raise DecodeError("it names another object")
    return obj


def is_outdated(value: bytes, obj: Object, as_json: bool) -> bool:
    """Whether a built-in object would now be written in another version or encoding."""
    version = written_as(obj["apiVersion"], obj["kind"])
    if value.startswith(envelope.MAGIC):
        return as_json or envelope.unwrap(value)[0] != version
    return not as_json or orjson.loads(value)["apiVersion"] != version


def _decode(name: str, value: bytes, unknown: list[str]) -> Object:
    if value.startswith(envelope.MAGIC):
        api_version, kind, raw = envelope.unwrap(value)
        api_version = read_as(api_version, kind)
        body = protobuf.decode(facts.type_of(api_version, kind), raw, unknown)
        unknown[:] = [field for field in unknown if field not in _RETIRED]
        return {"kind": kind, "apiVersion": api_version, **body}
    obj: Object = json.parse(value)
    if is_custom(name):
        object_meta = facts.type_named(f"{facts.META}.ObjectMeta")
        obj["metadata"] = canonical(object_meta, obj["metadata"], unknown)
        return obj
    if obj["apiVersion"] == "apiextensions.k8s.io/v1beta1":
        definitions.from_v1beta1(obj)
    obj["apiVersion"] = read_as(obj["apiVersion"], obj["kind"])
    return canonical(facts.type_of(obj["apiVersion"], obj["kind"]), obj, unknown)
