"""ConfigMap, and the rules for keyed data that Secret shares."""

from collections.abc import Iterator

from pinnace.meta import names
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import byte_length
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

DATA_BYTES = 1024 * 1024


def _count_keys(config_map: Object) -> int:
    return len(config_map.get("data", ())) + len(config_map.get("binaryData", ()))


class ConfigMapStrategy(Strategy):
    columns = (NAME, Column("Data", _count_keys), AGE)

    def validate(self, config_map: Object, old: Object | None) -> Iterator[FieldError]:
        if old and old.get("immutable"):
            yield from validate_frozen(config_map, old, "data", "binaryData")
        text, binary = config_map.get("data", {}), config_map.get("binaryData", {})
        yield from validate_keys(text, "data")
        size = sum(map(byte_length, text.values()))
        if binary:
            for key in sorted(text.keys() & binary.keys()):
                yield Field(key, f"data[{key}]").invalid("duplicate of key present in binaryData")
            yield from validate_keys(binary, "binaryData")
            size += decoded_size(binary)
        if size > DATA_BYTES:
            yield Field(None, "[]").too_long(DATA_BYTES)


def validate_keys(data: Object, member: str) -> Iterator[FieldError]:
    for key in data:
        for problem in names.config_key(key):
            yield Field(key, f"{member}[{key}]").invalid(problem)


def decoded_size(data: Object) -> int:
    """Of values in canonical base64."""
    return sum(len(value) // 4 * 3 - value[-2:].count("=") for value in data.values() if value)


def validate_frozen(obj: Object, old: Object, *members: str) -> Iterator[FieldError]:
    for name in ("immutable", *members):
        if obj.get(name) != old.get(name):
            yield Field(None, name).forbidden("field is immutable when `immutable` is set")
