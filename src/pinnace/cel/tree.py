"""The tree of an expression.

    kind       value                  args
    literal    the value
    ident      the name
    select     the field              the operand         a.b
    try        the field              the operand         a.?b
    has        the field              the operand         has(a.b)
    call       the function           the arguments       f(a), a + b, a[b]
    method     the function           target, arguments   a.f(b)
    logic      "_&&_" or "_||_"       two or more terms
    list                              the items
    map                               key, value, key, ...
    maybe                             an optional entry   [?a], {?k: a}
    message    the type's name
    loop       a Loop                 range, [filter], [body]

The parser's trees are shared, so the checker builds its own, with types and overloads. In those a
field is its key in the data, and the name of a local variable is its key in the frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pinnace.cel.types import DYN, Type

if TYPE_CHECKING:
    from pinnace.cel.functions import Overload


class Loop(NamedTuple):
    macro: str
    names: tuple[str, ...]


class Node:
    __slots__ = ("args", "height", "kind", "offset", "overloads", "type", "value")

    def __init__(
        self,
        kind: str,
        value: Any,
        args: Sequence[Node],
        offset: int,
        type: Type = DYN,
        overloads: Sequence[Overload] = (),
    ) -> None:
        self.kind = kind
        self.value = value
        self.args = args
        self.offset = offset
        self.type = type
        self.overloads = overloads
        self.height = 0  # kept by the parser only


def dotted_name(node: Node) -> str | None:
    """The text of a chain such as a.b.c."""
    fields = []
    while node.kind == "select":
        fields.append(node.value)
        node = node.args[0]
    return ".".join([node.value, *reversed(fields)]) if node.kind == "ident" else None
