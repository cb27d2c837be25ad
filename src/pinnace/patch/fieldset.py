"""Sets of field paths, kept in the form that managedFields stores them in (FieldsV1).

    {"f:data": {".": {}, "f:a": {}}, "f:ports": {'k:{"port":80}': {}}, "f:tags": {'v:"x"': {}}}

holds `.data`, `.data.a`, `.ports[port=80]` and `.tags[="x"]`. An empty node is a member, "." makes
a node with children a member too, and None is the empty set. Keys are sorted. Sets are never
changed, so they share nodes, even between objects, and an operation that alters nothing returns
its first argument.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import orjson

from pinnace.meta.text import quote
from pinnace.patch.wording import go_value

FieldSet: TypeAlias = dict[str, "FieldSet"]

LEAF: FieldSet = {}
_SELF: FieldSet = {".": LEAF}
_needs_no_escape = re.compile("[ -!#-%'-;=?-Z^-~]*").fullmatch
_SAFE_IN_HTML = {ord(c): f"\\u{ord(c):04x}" for c in "<>&\u2028\u2029"}


def is_member(node: FieldSet) -> bool:
    return not node or "." in node


def in_order(node: FieldSet) -> FieldSet:
    if len(node) < 2:
        return node
    ordered = {}
    for element in sorted(node):
        ordered[element] = node[element]
    return ordered


def tidied(node: FieldSet) -> FieldSet | None:
    """The set that is left in a node from which elements were taken."""
    if len(node) == 1 and "." in node:
        return {}
    return node or None


def union(left: FieldSet, right: FieldSet) -> FieldSet:
    if not left:
        return {".": {}, **right} if right else left
    result = left
    for element, theirs in (right or _SELF).items():
        ours = left.get(element)
        if ours is not None:
            if not (ours or theirs):
                continue
            theirs = union(ours, theirs)
            if theirs is ours:
                continue
        if result is left:
            result = left.copy()
        result[element] = theirs
    return result if len(result) == len(left) else in_order(result)


def either(left: FieldSet | None, right: FieldSet | None) -> FieldSet | None:
    """The union of two sets that may be empty."""
    if left is None or right is None:
        return right if left is None else left
    return union(left, right)


def subtract(left: FieldSet, right: FieldSet) -> FieldSet | None:
    """Taking a path away leaves the paths below it."""
    if not left:
        return None if is_member(right) else left
    result = left
    for element, theirs in (right or _SELF).items():
        ours = left.get(element)
        if ours is None or (rest := subtract(ours, theirs)) is ours:
            continue
        if result is left:
            result = left.copy()
        if rest is None:
            del result[element]
        else:
            result[element] = rest
    return left if result is left else tidied(result)


def intersect(left: FieldSet, right: FieldSet) -> FieldSet | None:
    if not (left and right):
        return {} if is_member(left) and is_member(right) else None
    result = {}
    for element, theirs in right.items():
        if element in left and (both := intersect(left[element], theirs)) is not None:
            result[element] = both
    return tidied(result)


def single(dotted: str) -> FieldSet:
    """The set of one path of field names, such as `spec.replicas`."""
    node: FieldSet = {}
    for name in reversed(dotted.split(".")):
        node = {f"f:{name}": node}
    return node


def element_json(value: Any) -> str:
    """A key or set member as Go writes it inside a path element."""
    if type(value) is str and _needs_no_escape(value):
        return f'"{value}"'
    if type(value) is int:
        return str(value)
    if type(value) is float and value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    return text.translate(_SAFE_IN_HTML)


def parse(value: Any) -> FieldSet | None:
    """Reads a set as a client may have spelled it. Raises ValueError if it is malformed."""
    node = _parse_node(value)
    node.pop(".", None)
    return node or None


def _parse_node(value: Any) -> FieldSet:
    if value is None:
        return {}
    if type(value) is not dict:
        raise ValueError(f"expected an object, but found {go_value(value)}")
    node: FieldSet = {}
    for key, child in value.items():
        if key == ".":
            node[key] = {}
        elif element := _parse_element(key):
            node[element] = _parse_node(child)
    return tidied(in_order(node)) or {}


def _parse_element(key: str) -> str | None:
    """None for a sort of element that only a later release knows."""
    sort, text = key[:2], key[2:]
    if sort == "f:":
        return key
    if sort[1:] != ":":
        raise ValueError(f"parsing key as path element: missing colon: {key}")
    if sort not in ("k:", "v:", "i:"):
        return None
    value = orjson.loads(text)
    if type(value) is not {"k:": dict, "i:": int}.get(sort, type(value)):
        raise ValueError(f"parsing key as path element: malformed: {key}")
    return sort + element_json(value)


def paths(node: FieldSet, prefix: str = "") -> Iterator[str]:
    """Each member as messages spell it, the shallow ones first."""
    children = [(prefix + spell(e), node[e]) for e in sorted(node, key=_rank) if e != "."]
    yield from (path for path, child in children if is_member(child))
    for path, child in children:
        yield from paths(child, path)


def _rank(element: str) -> tuple[str, list[tuple[str, float, str]]]:
    """Orders list items by the values of their keys, so that port 80 precedes port 443."""
    if not element.startswith("k:"):
        return element, []
    keys = orjson.loads(element[2:]).items()
    return "k:", [(k, v, "") if isinstance(v, int | float) else (k, 0, str(v)) for k, v in keys]


def spell(element: str) -> str:
    """`.name`, `[port=80,protocol="TCP"]`, `[="x"]` or `[3]`."""
    sort, text = element[0], element[2:]
    if sort == "f":
        return f".{text}"
    if sort == "i":
        return f"[{text}]"
    value = orjson.loads(text)
    pairs = value.items() if sort == "k" else [("", value)]
    spelled = (f"{k}={quote(v) if type(v) is str else go_value(v)}" for k, v in pairs)
    return f"[{','.join(spelled)}]"
