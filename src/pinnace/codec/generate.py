"""Functions written for one built-in type each, and compiled when first called."""

from collections.abc import Callable, Iterable
from typing import Any

from pinnace.codec import wire
from pinnace.meta.notes import Notes
from pinnace.schema.model import Member, Shape, Type

Lines = list[str]

COLLECTIONS = (Shape.LIST, Shape.MAP, Shape.BYTES)
WIRE_TYPES = {
    Shape.BOOLEAN: wire.VARINT,
    Shape.INT32: wire.VARINT,
    Shape.INT64: wire.VARINT,
    Shape.NUMBER: wire.FIXED64,
}
# Of these, an empty list is kept as it is. All others pass through protobuf when they are stored,
# which cannot tell an empty list from none.
_NEVER_PROTOBUF = (
    "io.k8s.apimachinery",
    "io.k8s.apiextensions",
    "io.k8s.api.authentication",
    "io.k8s.api.authorization",
    "io.k8s.api.apidiscovery",
)
_POD_PARTS = tuple(
    f"io.k8s.api.core.v1.{name}" for name in ("PodSpec", "Container", "Volume", "VolumeSource")
)
# Each Pod's token volume has a name of its own, and these hold that name.
_OWN_TO_A_POD = ("containers", "initContainers", "volumes", "volumeMounts")


class Functions(dict[Type, Callable[..., Any]]):
    """`functions[type]` is the function whose source `write(type)` gives.

    The source comes from the facts table alone: a custom resource's type has no name, and is
    refused.
    """

    def __init__(self, arguments: str, write: Callable[[Type], Lines], **helpers: Any) -> None:
        self._arguments = arguments
        self._write = write
        self._globals = helpers

    def __missing__(self, of: Type) -> Callable[..., Any]:
        name = self.name(of)
        source = [f"def {name}({self._arguments}):", *indent(self._write(of))]
        exec(compile("\n".join(source), f"<{of.name}>", "exec"), self._globals)
        function: Callable[..., Any] = self._globals[name]
        self[of] = function
        return function

    def name(self, of: Type) -> str:
        """What generated source calls to reach this type's function."""
        if not of.name:
            raise TypeError("only built-in types have generated codecs")
        name = of.name.replace(".", "_").replace("-", "_")
        return self.constant(name, lambda: lambda *arguments: self[of](*arguments))

    def notes(self, owner: Type, member: Member) -> str:
        """What generated source calls the notes on this member's values."""
        return self.constant(f"{self.name(owner)}_{member.name}_NOTES", Notes)

    def constant(self, name: str, make: Callable[[], Any]) -> str:
        """Gives generated source a value by this name."""
        if name not in self._globals:
            self._globals[name] = make()
        return name


def indent(lines: Iterable[str]) -> Lines:
    return [f" {line}" for line in lines]


def items_of(of: Type) -> Type:
    assert of.items
    return of.items


def keeps_empty_lists(owner: Type) -> bool:
    return owner.name.startswith(_NEVER_PROTOBUF) or owner.name.endswith("List")


def recurs(owner: Type, member: Member) -> bool:
    """Whether its value is likely to come again, and is large enough to keep notes on."""
    is_composite = member.type.shape in (Shape.STRUCT, Shape.LIST, Shape.MAP)
    return is_composite and owner.name in _POD_PARTS and member.name not in ("", *_OWN_TO_A_POD)


def numbered(of: Type) -> list[Member]:
    """The fields that protobuf carries, in the order that Go writes them."""
    return sorted((each for each in of.fields if each.number), key=lambda each: each.number)


def box_of(boxed: Type) -> Type:
    """The message that holds a boxed list of strings."""
    items = Member("items", Type(Shape.LIST, items=boxed.items), number=1)
    return Type(Shape.LIST, "box", fields=(items,))


def entry_of(mapping: Type) -> Type:
    """The message that holds one key of a map and its value."""
    values = items_of(mapping)
    fields = (Member("key", Type(Shape.STRING), number=1), Member("value", values, number=2))
    return Type(Shape.MAP, f"entry.{values.name or values.shape.name}", fields=fields)
