"""The type of a value: all that codecs and patches need to know of a built-in or custom kind."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any


class Shape(Enum):
    STRING = "string"
    INT32 = "int32"
    INT64 = "int64"
    NUMBER = "number"
    BOOLEAN = "boolean"
    BYTES = "bytes"  # base64 text
    TIME = "time"
    MICRO_TIME = "micro-time"
    QUANTITY = "quantity"
    INT_OR_STRING = "int-or-string"
    ANY = "any"  # JSON with no declared type
    STRUCT = "struct"
    MAP = "map"
    LIST = "list"


@dataclass(eq=False, repr=False)
class Type:
    """Compared and hashed by identity, so that what is compiled from it can be cached by it."""

    shape: Shape
    name: str = ""  # of a built-in struct, as OpenAPI spells it: io.k8s.api.core.v1.Pod
    members: dict[str, Member] = field(default_factory=dict)  # of a struct, in the order written
    # Of a list's items or a map's values. On a struct: of the members that it does not declare.
    items: Type | None = None
    atomic: bool = False  # one manager owns the whole of it
    keys: tuple[str, ...] = ()  # of a list that is not atomic; with none, it is a set

    # The rest is known of built-in types only.
    # As Go declares them: an embedded struct is one field with no name, where `members` has what
    # it holds. On an ANY, the forms that it may take.
    fields: tuple[Member, ...] = ()
    boxed: bool = False  # a list that protobuf wraps in a message of its own


@dataclass(eq=False, repr=False)
class Member:
    name: str
    type: Type
    default: Any = None  # what a list key that was left out stands for
    merge_key: str = ""  # in a strategic merge patch
    patch_strategies: tuple[str, ...] = ()  # "merge", "retainKeys", "replace"

    # The rest is known of built-in types only.
    number: int = 0  # in protobuf, which leaves the member out if it has none
    pointer: bool = False  # so that absent and zero differ
    omit_empty: bool = False
    omit_zero: bool = False
    go_type: str = ""  # where the shape does not give it away
