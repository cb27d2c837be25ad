"""Secret."""

from base64 import b64decode, b64encode
from collections.abc import Iterator

from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.kinds.core.config_map import DATA_BYTES, decoded_size, validate_frozen, validate_keys
from pinnace.kinds.rules import cell
from pinnace.meta.checks import immutable, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_TLS = "kubernetes.io/tls"
_DOCKER_KEYS = {
    "kubernetes.io/dockercfg": ".dockercfg",
    "kubernetes.io/dockerconfigjson": ".dockerconfigjson",
}
_JSON_NOUNS = {list: "array", str: "string", bool: "bool", int: "number", float: "number"}


class SecretStrategy(Strategy):
    selectable = {"type": ""}
    columns = (
        NAME,
        Column("Type", cell("type")),
        Column("Data", lambda secret: len(secret.get("data", ()))),
        AGE,
    )

    def default(self, secret: Object) -> None:
        secret.setdefault("type", "Opaque")
        for key, text in secret.pop("stringData", {}).items():
            secret.setdefault("data", {})[key] = b64encode(text.encode()).decode()

    def validate(self, secret: Object, old: Object | None) -> Iterator[FieldError]:
        root = Field(secret)
        if old:
            yield from immutable(root["type"], old["type"])
            if old.get("immutable"):
                yield from validate_frozen(secret, old, "data")
        data = secret.get("data", {})
        yield from validate_keys(data, "data")
        if decoded_size(data) > DATA_BYTES:
            yield root["data"].too_long(DATA_BYTES)
        if secret["type"] != "Opaque":
            yield from _validate_for_type(root)

    def warnings(self, secret: Object, old: Object | None) -> Iterator[str]:
        if secret["type"] == _TLS:
            from pinnace.kinds.core.key_pairs import key_pair_problem

            chain, key = (b64decode(secret["data"][name] or "") for name in ("tls.crt", "tls.key"))
            if problem := key_pair_problem(chain, key):
                yield problem


def _validate_for_type(secret: Field) -> Iterator[FieldError]:
    kind, data = secret["type"].text, secret["data"]
    if kind == "kubernetes.io/service-account-token":
        yield from required(
            secret["metadata"]["annotations"].key("kubernetes.io/service-account.name")
        )
    elif key := _DOCKER_KEYS.get(kind):
        if key not in data:
            yield data.key(key).required()
        elif problem := _json_object_problem(b64decode(data.key(key).text)):
            yield data.key(key).invalid(problem, "<secret contents redacted>")
    elif kind == "kubernetes.io/basic-auth":
        if "username" not in data and "password" not in data:
            yield from (data.key(key).required() for key in ("username", "password"))
    elif kind == "kubernetes.io/ssh-auth":
        yield from required(data.key("ssh-privatekey"))
    elif kind == _TLS:
        yield from (data.key(key).required() for key in ("tls.crt", "tls.key") if key not in data)


def _json_object_problem(content: bytes) -> str:
    try:
        value = json.parse(content)
    except DecodeError as error:
        return str(error)
    noun = _JSON_NOUNS.get(type(value), "")
    return noun and f"json: cannot unmarshal {noun} into Go value of type map[string]interface {{}}"
