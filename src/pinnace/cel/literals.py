"""Finds the faults in an expression's literals, which the types alone do not show."""

from collections.abc import Iterator, Sequence

from pinnace.cel.errors import ConstantError, EvalError, Issue
from pinnace.cel.library.formatting import check_format
from pinnace.cel.library.regex import compile_pattern
from pinnace.cel.tree import Node

_CONVERSIONS = frozenset({"bool", "bytes", "double", "duration", "int", "timestamp", "uint"})
_SEARCHES = frozenset({"matches", "find", "findAll"})


def literal_issues(tree: Node) -> Iterator[Issue]:
    pending = [(tree, False)]
    while pending:
        node, in_format = pending.pop()
        if node.kind == "call":
            in_format = in_format or node.value == "format"
            yield from _call_issues(node)
        elif node.kind == "list" and not in_format:
            yield from list(_mixed(node.args))[:1]
        elif node.kind == "map" and not in_format:
            yield from _mixed(node.args[::2])
            yield from _mixed(node.args[1::2])
        pending += [(arg, in_format) for arg in node.args if arg.args]


def _mixed(nodes: Sequence[Node]) -> Iterator[Issue]:
    for node in nodes[1:]:
        if not node.type.same_as(nodes[0].type):
            yield node.offset, f"expected type '{nodes[0].type}' but found '{node.type}'"


def _call_issues(call: Node) -> Iterator[Issue]:
    name, args = call.value, call.args
    if name == "format" and args[0].kind == "literal" and args[1].kind == "list":
        yield from check_format(call)
    converts = name in _CONVERSIONS and args[0].kind == "literal"
    if not converts and not (name in _SEARCHES and args[1].kind == "literal"):
        return
    constant = args[0] if converts else args[1]
    try:
        (call.overloads[0].run if converts else compile_pattern)(constant.value)
    except EvalError as error:
        if name not in ("duration", "timestamp", "matches"):
            raise ConstantError(str(error)) from None
        yield constant.offset, f"invalid {name} argument"
