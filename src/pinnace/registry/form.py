"""A kind of object that a request or an answer may hold."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from pinnace.codec import protobuf
from pinnace.codec.canonical import canonical, settled
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import Object, split_api_version
from pinnace.registry.columns import CREATED_AT, NAME, Column
from pinnace.schema import facts
from pinnace.schema.model import Type
from pinnace.storage.record import Record


class Form:
    columns: Sequence[Column] = (NAME, CREATED_AT)
    row_order: Callable[[Object], Any] | None = None  # a Table's sort key, if not the object's key

    def __init__(self, api_version: str, kind: str) -> None:
        self.api_version = api_version
        self.kind = kind
        self.group, self.version = split_api_version(api_version)

    @cached_property
    def type(self) -> Type:
        return facts.type_of(self.api_version, self.kind)

    def check_kind(self, api_version: str, kind: str) -> None:
        """Of a request's body, which may leave either out. Raises DecodeError or ApiError."""
        if (api_version or self.api_version, kind or self.kind) != (self.api_version, self.kind):
            raise DecodeError(
                f'no kind "{kind or self.kind}" is registered for version '
                f'"{api_version or self.api_version}" at this path'
            )

    def conform(self, value: Any, unknown: list[str] | None = None) -> Object:
        """A canonical copy, less unknown fields, whose paths are noted. Raises DecodeError."""
        return canonical(self.type, value, unknown)

    def settle(self, obj: Object) -> Object:
        """As `conform`, of an object about to be stored: only its metadata may change after."""
        return settled(self.type, obj)

    def default(self, obj: Object) -> None:
        """Fills in what a canonical object leaves out."""

    def message(self, record: Record, obj: Object | None = None) -> bytes:
        """A record of this kind as protobuf. `obj` is the record's, if it is at hand."""
        if obj:
            return record.derived(self.kind, lambda _: protobuf.encode(self.type, obj))
        return record.derived(self.kind, lambda _: protobuf.transcode(self.type, record.data))

    def has_message(self, record: Record) -> bool:
        return record.memo is not None and self.kind in record.memo

    def row_conditions(self, obj: Object) -> list[Object]:
        """The conditions of the object's row in a Table."""
        return []

    def accept(self, value: Object, unknown: list[str] | None = None) -> Object:
        """Any value as the verbs need it: typed, conformed and defaulted."""
        obj = self.conform(value | {"kind": self.kind, "apiVersion": self.api_version}, unknown)
        self.default(obj)
        return obj
