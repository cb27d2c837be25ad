"""The types that the checker gives to expressions."""

from __future__ import annotations

from collections.abc import Callable, Mapping

# Finds a field by the name that an expression uses: its key in the data, and its type.
FieldLookup = Callable[[str], "tuple[str, Type] | None"]


class Type:
    """Two types without parameters are the same only if they are one object."""

    __slots__ = ("field", "is_open", "name", "params", "weight")

    def __init__(self, name: str, *params: Type, field: FieldLookup | None = None) -> None:
        self.name = name
        self.params = params
        self.field = field
        self.is_open: bool = any(param.is_open for param in params)  # holds a type variable
        self.weight: int = 1 + sum(param.weight for param in params)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.params))})" if self.params else self.name

    def same_as(self, other: Type) -> bool:
        return self is other or (
            bool(self.params)
            and self.name == other.name
            and all(map(Type.same_as, self.params, other.params))
        )


class Variable(Type):
    """Stands for a type that is yet to be inferred."""

    __slots__ = ()

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.is_open = True


def list_of(item: Type) -> Type:
    return Type("list", item)


def map_of(key: Type, value: Type) -> Type:
    return Type("map", key, value)


def optional_of(value: Type) -> Type:
    return Type("optional_type", value)


def type_of_type(inner: Type) -> Type:
    return Type("type", inner)


def struct(name: str, fields: Mapping[str, Type]) -> Type:
    """An object with declared fields. Its values are dicts."""
    return Type(name, field=lambda key: (key, fields[key]) if key in fields else None)


BOOL = Type("bool")
INT = Type("int")
UINT = Type("uint")
DOUBLE = Type("double")
STRING = Type("string")
BYTES = Type("bytes")
NULL = Type("null")
DURATION = Type("duration")
TIMESTAMP = Type("timestamp")
DYN = Type("dyn")
ERROR = Type("!error!")  # of an expression already reported, so that it is reported once

URL = struct("kubernetes.URL", {})
QUANTITY = struct("kubernetes.Quantity", {})
SEMVER = struct("kubernetes.Semver", {})
FORMAT = struct("kubernetes.NamedFormat", {})
IP = Type("net.IP")
CIDR = Type("net.CIDR")

ORDERED = (INT, UINT, DOUBLE, BOOL, DURATION, TIMESTAMP, STRING, BYTES)

# For the signatures of generic functions.
A = Variable("A")
B = Variable("B")

_RUNTIME_NAMES = {
    NULL: "null_type",
    DURATION: "google.protobuf.Duration",
    TIMESTAMP: "google.protobuf.Timestamp",
}


def runtime_name(static: Type) -> str:
    """What `type()` calls the values of a type."""
    return _RUNTIME_NAMES.get(static, static.name)
