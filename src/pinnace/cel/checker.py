"""Gives each part of an expression its type, and each call its overloads."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pinnace.cel import types
from pinnace.cel.errors import Issue
from pinnace.cel.functions import Overload
from pinnace.cel.inference import Inference, bounded, most_general
from pinnace.cel.tree import Loop, Node, dotted_name
from pinnace.cel.types import BOOL, DYN, ERROR, Type, Variable, list_of, map_of, optional_of
from pinnace.cel.values import TypeValue, Uint

Functions = Mapping[str, Sequence[Overload]]

_LITERALS: dict[type, Type] = {
    bool: BOOL,
    int: types.INT,
    Uint: types.UINT,
    float: types.DOUBLE,
    str: types.STRING,
    bytes: types.BYTES,
    type(None): types.NULL,
}
_TYPE_NAMES = {
    types.runtime_name(named): types.type_of_type(named)
    for named in (
        *types.ORDERED,
        *(types.NULL, types.IP, types.CIDR, TypeValue.TYPE),
        *(list_of(DYN), map_of(DYN, DYN), optional_of(DYN)),
    )
}
_PLAIN = frozenset({*types.ORDERED, DYN})


class Checker:
    """Checks one expression. What is wrong with it gathers in `issues`."""

    # Calls on plain types always resolve alike, and they are most calls.
    _resolved: dict[tuple[Any, ...], tuple[Type, list[Overload]]] = {}

    def __init__(self, variables: Mapping[str, Type], functions: Functions) -> None:
        self.issues: list[Issue] = []
        self.used: set[str] = set()
        self._variables = variables
        self._functions = functions
        self._locals: dict[str, tuple[str, Type]] = {}
        self._loops = 0
        self._inference = Inference()
        self._open: list[Node] = []

    def check(self, tree: Node) -> Node:
        checked = self._check(tree)
        for node in self._open:
            node.type = self._inference.resolve(node.type, DYN)
        return checked

    def _check(self, node: Node) -> Node:
        checked = _RULES[node.kind](self, node)
        if checked.type.params or checked.type.is_open:
            checked.type = bounded(self._inference.resolve(checked.type))
            if checked.type.is_open:
                self._open.append(checked)
        return checked

    def _report(self, node: Node, message: str) -> Node:
        self.issues.append((node.offset, message))
        return Node("literal", None, (), node.offset, ERROR)

    def _undeclared(self, node: Node) -> Node:
        return self._report(node, f"undeclared reference to '{node.value}' (in container '')")

    def _no_overload(self, node: Node, name: str, given: Sequence[Type], on_target: bool) -> Node:
        shown = [repr(self._inference.resolve(type, DYN)) for type in given]
        target = f"{shown.pop(0)}." if on_target else ""
        signature = f"{target}({', '.join(shown)})"
        return self._report(
            node, f"found no matching overload for '{name}' applied to '{signature}'"
        )

    def _require(self, node: Node, wanted: Type) -> None:
        if node.type is not wanted and not self._inference.agree((node.type, wanted)):
            self._report(node, f"expected type '{wanted}' but found '{node.type}'")

    def _literal(self, node: Node) -> Node:
        return Node("literal", node.value, (), node.offset, _LITERALS[type(node.value)])

    def _global(self, name: str, offset: int) -> Node | None:
        if name in self._variables:
            self.used.add(name)
            return Node("ident", name, (), offset, self._variables[name])
        if name in _TYPE_NAMES:
            return Node("literal", TypeValue(name), (), offset, _TYPE_NAMES[name])
        return None

    def _ident(self, node: Node) -> Node:
        if node.value in self._locals:
            key, type = self._locals[node.value]
            return Node("ident", key, (), node.offset, type)
        return self._global(node.value, node.offset) or self._undeclared(node)

    def _select(self, node: Node) -> Node:
        name = dotted_name(node) if node.height < 4 else None
        if name and (declared := self._global(name, node.offset)):
            return declared
        operand = self._check(node.args[0])
        through_optional = operand.type.name == "optional_type"
        owner = operand.type.params[0] if through_optional else operand.type
        key, type = node.value, DYN
        if owner.field:
            if field := owner.field(key):
                key, type = field
            else:
                type = self._report(node, f"undefined field '{key}'").type
        elif owner.name == "map":
            type = owner.params[1]
        elif isinstance(owner, Variable):
            self._inference.agree((DYN, owner))
        elif owner is not DYN and owner is not ERROR:
            self._report(node, f"type '{owner}' does not support field selection")
        if node.kind == "has":
            type = BOOL
        elif through_optional or node.kind == "try":
            type = optional_of(type)
        return Node(node.kind, key, (operand,), node.offset, type)

    def _logic(self, node: Node) -> Node:
        terms = list(map(self._check, node.args))
        for term in terms:
            self._require(term, BOOL)
        return Node("logic", node.value, terms, node.offset, BOOL)

    def _call(self, node: Node) -> Node:
        name, args, on_target = node.value, node.args, node.kind == "method"
        if on_target and args[0].kind == "ident" and f"{args[0].value}.{name}" in self._functions:
            name, args, on_target = f"{args[0].value}.{name}", args[1:], False
        args = list(map(self._check, args))
        if name not in self._functions:
            return self._undeclared(node)
        given = [arg.type for arg in args]
        key = (id(self._functions), name, on_target, *given)
        if not (found := self._resolved.get(key)):
            found = self._resolve(self._functions[name], given, on_target)
            if found[1] and _PLAIN.issuperset(given) and not found[0].is_open:
                self._resolved[key] = found
        if not found[1]:
            return self._no_overload(node, name, given, on_target)
        return Node("call", name, args, node.offset, *found)

    def _resolve(
        self, overloads: Sequence[Overload], given: list[Type], on_target: bool
    ) -> tuple[Type, list[Overload]]:
        inference = self._inference
        result, matches = ERROR, list[Overload]()
        for overload in overloads:
            if overload.is_method != on_target or len(overload.params) != len(given):
                continue
            fresh: dict[Type, Type] = {}
            params = [inference.instantiate(param, fresh) for param in overload.params]
            if inference.agree(*zip(given, params, strict=True)):
                returned = inference.resolve(inference.instantiate(overload.result, fresh))
                result = returned if not matches or returned.same_as(result) else DYN
                matches.append(overload)
        return result, matches

    def _join(self, nodes: Sequence[Node]) -> Type:
        joined = nodes[0].type if nodes else self._inference.fresh()
        for node in nodes[1:]:
            agreed = self._inference.agree((joined, node.type))
            joined = most_general(joined, node.type) if agreed else DYN
        return joined

    def _list(self, node: Node) -> Node:
        items = list(map(self._check, node.args))
        return Node("list", None, items, node.offset, list_of(self._join(items)))

    def _map(self, node: Node) -> Node:
        parts = list(map(self._check, node.args))
        type = map_of(self._join(parts[::2]), self._join(parts[1::2]))
        return Node("map", None, parts, node.offset, type)

    def _maybe(self, node: Node) -> Node:
        entry = self._check(node.args[0])
        if entry.type.name != "optional_type":
            self._require(entry, optional_of(entry.type))
        type = entry.type.params[0] if entry.type.name == "optional_type" else entry.type
        return Node("maybe", None, (entry,), node.offset, type)

    def _loop(self, node: Node) -> Node:
        macro, names = node.value
        source = self._check(node.args[0])
        declared = self._loop_variables(node, source)
        outer = self._locals
        self._loops += 1
        keys = tuple(f"@{self._loops}.{position}" for position in range(len(names)))
        self._locals = outer | dict(zip(names, zip(keys, declared, strict=True), strict=True))
        parts = list(map(self._check, node.args[1:]))
        self._locals = outer
        self._loops -= 1
        if macro == "filter":
            parts.append(Node("ident", keys[0], (), node.offset, declared[0]))
            self._open.append(parts[1])
            macro = "map"
        type = self._loop_result(node, macro, source, declared[0], parts)
        return Node("loop", Loop(macro, keys), (source, *parts), node.offset, type)

    def _loop_variables(self, node: Node, source: Node) -> Sequence[Type]:
        macro, names = node.value
        type = source.type
        if macro == "bind":
            return [type]
        if macro in ("optMap", "optFlatMap"):
            inner = self._inference.fresh()
            if not self._inference.agree((type, optional_of(inner))):
                self._no_overload(node, "hasValue", [type], on_target=True)
            return [self._inference.resolve(inner)]
        if type.name == "list":
            return [types.INT, type.params[0]][-len(names) :]
        if type.name == "map":
            return type.params[: len(names)]
        if type is DYN or type is ERROR or isinstance(type, Variable):
            self._inference.agree((DYN, type))
            return [DYN] * len(names)
        problem = "cannot be range of a comprehension (must be list, map, or dynamic)"
        return [self._report(source, f"expression of type '{type}' {problem}").type] * len(names)

    def _loop_result(
        self, node: Node, macro: str, source: Node, first: Type, parts: list[Node]
    ) -> Type:
        body = parts[-1].type
        if macro in ("all", "exists"):
            self._require(parts[0], BOOL)
            return BOOL
        chosen = types.INT if macro == "existsOne" else list_of(body)
        if (macro == "existsOne" or len(parts) == 2) and not self._inference.agree(
            (parts[0].type, BOOL)
        ):
            self._no_overload(node, "_?_:_", [parts[0].type, chosen, chosen], on_target=False)
        if macro == "optFlatMap":
            self._require(parts[0], optional_of(self._inference.fresh()))
        elif macro == "transformMapEntry":
            entries = map_of(self._inference.fresh(), self._inference.fresh())
            self._require(parts[-1], entries)
            return entries
        elif macro == "sortBy" and body not in _PLAIN:
            self._no_overload(node, "@sortByAssociatedKeys", [source.type, chosen], on_target=True)
        return {
            "existsOne": BOOL,
            "map": chosen,
            "transformMap": map_of(first, body),
            "optMap": optional_of(body),
            "sortBy": source.type,
        }.get(macro, body)


_RULES: dict[str, Callable[[Checker, Node], Node]] = {
    "literal": Checker._literal,
    "ident": Checker._ident,
    "select": Checker._select,
    "try": Checker._select,
    "has": Checker._select,
    "call": Checker._call,
    "method": Checker._call,
    "logic": Checker._logic,
    "list": Checker._list,
    "map": Checker._map,
    "maybe": Checker._maybe,
    "message": Checker._undeclared,
    "loop": Checker._loop,
}
