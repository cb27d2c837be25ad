"""Stored JSON, parsed no deeper than its reader needs. Passing over text is five times as quick."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypedDict

import msgspec

from pinnace.codec.generate import recurs
from pinnace.meta.objects import Object
from pinnace.schema.model import Shape, Type


class _Head(msgspec.Struct):
    metadata: msgspec.Raw


_read_head = msgspec.json.Decoder(_Head).decode
_outlines: dict[Type, Any] = {}


def metadata(data: bytes) -> memoryview:
    """That part of an object's own bytes, which costs no memory to keep."""
    return memoryview(_read_head(data).metadata)


def for_protobuf(of: Type, data: bytes) -> Object:
    """A canonical object, with what the protobuf writer takes as text left so, in buffers."""
    return _reader(of)(data)


@cache
def _reader(of: Type) -> Callable[[bytes], Object]:
    return msgspec.json.Decoder(_outline(of)).decode


def _outline(of: Type) -> Any:
    if of.shape is Shape.LIST and of.items and (item := _outline(of.items)) is not Any:
        return list[item] | None  # type: ignore[valid-type]
    if of.shape is not Shape.STRUCT:
        return Any
    if of not in _outlines:
        _outlines[of] = Any  # meanwhile, for a type that holds itself
        members = {
            name: msgspec.Raw if name == "fieldsV1" or recurs(of, member) else _outline(member.type)
            for name, member in of.members.items()
        }
        if any(each is not Any for each in members.values()):
            outline = TypedDict("Outline", members, total=False)  # type: ignore[misc]
            _outlines[of] = outline | None
    return _outlines[of]
