"""What Go writes for a value that was never set."""

from typing import Any

from pinnace.schema.model import Member, Shape, Type

_ZEROS = {
    Shape.STRING: "",
    Shape.INT32: 0,
    Shape.INT64: 0,
    Shape.NUMBER: 0,
    Shape.BOOLEAN: False,
    Shape.QUANTITY: "0",
    Shape.INT_OR_STRING: 0,
}


def zero_value(of: Type) -> Any:
    """A fresh one. A custom resource is no Go struct, so its zero is empty."""
    if of.shape is not Shape.STRUCT:
        return _ZEROS.get(of.shape)
    members = of.members.values() if of.name else ()
    return {member.name: unset(member) for member in members if always_written(member)}


def unset(member: Member) -> Any:
    return None if member.pointer else zero_value(member.type)


def always_written(member: Member) -> bool:
    """`omitempty` does nothing for a struct, and every named type is one in Go."""
    if member.omit_zero:
        return False
    return not member.omit_empty or (bool(member.type.name) and not member.pointer)
