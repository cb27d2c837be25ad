"""Estimates the most that an expression can cost, before it is ever run.

Definitions are accepted or refused by these figures, so they are Kubernetes' own to the unit.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pinnace.cel import types
from pinnace.cel.functions import UNBOUNDED, Operand
from pinnace.cel.tree import Node
from pinnace.cel.types import Type

LIST_COST, MAP_COST = 10, 30

# A variable's name, then fields, "@items", "@keys" and "@values".
Path = tuple[str, ...]
Sizes = Callable[[Path], int | None]

_SCALARS = frozenset(types.ORDERED) - {types.STRING, types.BYTES}

# What a macro costs apart from its range, filter and body: once, and for each item.
LOOP_COSTS = {
    "all": (1, 3),
    "exists": (1, 4),
    "existsOne": (2, 2),
    "map": (LIST_COST + 1, LIST_COST + 2),
    "transformMap": (MAP_COST + 1, 3),
    "transformMapEntry": (MAP_COST + 1, 2),
    "sortBy": (3 * LIST_COST + 4, LIST_COST + 2),
}


class _Slice(NamedTuple):
    """A path held as Kubernetes holds it: in a Go slice, whose spare room its siblings share.

    So in `a.b.all(x, x.c.all(y, x.d))`, the range x.c has become x.d by the time that it is sized.
    That can lower an estimate, and definitions that real clusters accept must be accepted here.
    """

    cells: list[str]
    length: int

    def plus(self, step: str) -> "_Slice":
        cells = self.cells
        if self.length == len(cells):
            cells = cells + [""] * (len(cells) or 1)
        cells[self.length] = step
        return _Slice(cells, self.length + 1)

    def steps(self) -> Path:
        return tuple(self.cells[: self.length])


_NOWHERE = _Slice([], 0)


class _Bound(NamedTuple):
    cost: int
    size: int | None = None
    path: _Slice = _NOWHERE
    entries: tuple[int, int] | None = None  # the sizes of a built container's keys and values

    @property
    def most(self) -> int:
        return UNBOUNDED if self.size is None else self.size


def estimate_cost(tree: Node, sizes: Sizes) -> int:
    return min(_Estimator(sizes).bound(tree).cost, UNBOUNDED)


def _is_scalar(type: Type) -> bool:
    return type in _SCALARS or (type.name == "optional_type" and _is_scalar(type.params[0]))


def _widest(bounds: Sequence[_Bound]) -> int:
    return max((bound.most for bound in bounds), default=0)


def _merged_entries(one: _Bound, other: _Bound) -> tuple[int, int] | None:
    if not one.entries or not other.entries:
        return None
    return max(one.entries[0], other.entries[0]), max(one.entries[1], other.entries[1])


class _Estimator:
    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self.locals: dict[str, _Bound] = {}

    def size_at(self, path: _Slice, type: Type) -> int | None:
        size = self.sizes(path.steps()) if path.length else None
        return 1 if size is None and _is_scalar(type) else size

    def bound(self, node: Node) -> _Bound:
        kind = node.kind
        if kind == "literal":
            if node.type.name == "type":  # written as a name, and priced as one
                return _Bound(1, self.sizes((node.value.name,)))
            return _Bound(0, len(node.value) if isinstance(node.value, str | bytes) else 1)
        if kind == "ident":
            local = self.locals.get(node.value) or _Bound(0, None, _NOWHERE.plus(node.value))
            size = self.size_at(local.path, node.type)
            return _Bound(1, local.size if size is None else size, local.path, local.entries)
        if kind == "loop":
            return self.loop(node)
        if kind == "call" and node.overloads[0].is_method:
            args = list(map(self.bound, node.args[1:]))
            args.insert(0, self.bound(node.args[0]))
        else:
            args = list(map(self.bound, node.args))
        cost = sum([arg.cost for arg in args])
        if kind == "select":
            owner, path = node.args[0].type, args[0].path.plus(node.value)
            declared = owner.field is not None or owner.name == "map"
            return _Bound(cost + declared, self.size_at(path, node.type), path)
        if kind == "call":
            return self.call(node, args, cost)
        if kind == "list":
            return _Bound(cost + LIST_COST, len(args), _NOWHERE, (1, _widest(args)))
        if kind == "map":
            entries = _widest(args[::2]), _widest(args[1::2])
            return _Bound(cost + MAP_COST, len(args) // 2, _NOWHERE, entries)
        return _Bound(cost + (kind == "try"), self.size_at(_NOWHERE, node.type))

    def call(self, node: Node, args: list[_Bound], cost: int) -> _Bound:
        name = node.value
        if name == "dyn":
            return _Bound(cost + 1, args[0].size, _NOWHERE, args[0].entries)
        if name == "_?_:_":
            cost = args[0].cost + max(args[1].cost, args[2].cost)
            return _Bound(cost, _widest(args[1:]), _NOWHERE, _merged_entries(args[1], args[2]))
        if name == "_[_]" and node.args[0].type.name != "optional_type":
            path = args[0].path.plus("@items" if node.args[0].type.name == "list" else "@values")
            size = args[0].entries[1] if args[0].entries else self.size_at(path, node.type)
            return _Bound(cost + 1, size, path)
        own, size = 0, None
        for overload in node.overloads:
            if overload.estimate is None:
                own = max(own, 1)
                continue
            price, result = overload.estimate(*map(self.operand, node.args, args))
            own = max(own, price)
            if result is not None:
                size = min(max(size or 0, result), UNBOUNDED)
        entries = _merged_entries(*args) if name == "_+_" else None
        return _Bound(
            cost + own,
            self.size_at(_NOWHERE, node.type) if size is None else size,
            _NOWHERE,
            entries,
        )

    def operand(self, node: Node, bound: _Bound) -> Operand:
        items = None
        if bound.path.length and node.type.name == "list":
            items = self.sizes((*bound.path.steps(), "@items"))
        literal = node.value if node.kind == "literal" else None
        return Operand(node.type, bound.most, UNBOUNDED if items is None else items, literal)

    def loop(self, node: Node) -> _Bound:
        macro, names = node.value
        source = self.bound(node.args[0])
        if macro == "bind":
            self.locals[names[0]] = source
            body = self.bound(node.args[1])
            return _Bound(LIST_COST + source.cost + body.cost, body.size, _NOWHERE, body.entries)
        if macro not in LOOP_COSTS:
            self.locals[names[0]] = _Bound(0)
            own = LIST_COST + 2 + (macro == "optMap")
            return _Bound(own + 2 * source.cost + self.bound(node.args[1]).cost, UNBOUNDED)
        is_list = node.args[0].type.name == "list"
        key_size, value_size = source.entries or (None, None)
        key = key_size, "@indices" if is_list else "@keys"
        value = value_size, "@items" if is_list else "@values"
        declared = (key, value) if len(names) == 2 else (value if is_list else key,)
        for name, (size, step) in zip(names, declared, strict=True):
            self.locals[name] = _Bound(0, size, source.path.plus(step))
        parts = list(map(self.bound, node.args[1:]))
        if node.args[0].kind == "select":
            source = source._replace(size=self.size_at(source.path, node.args[0].type))
        once, each = LOOP_COSTS[macro]
        cost = source.cost + once + source.most * (each + sum(part.cost for part in parts))
        if macro == "sortBy":
            cost += 2 * source.most**2
        entries = (1, parts[-1].most) if macro == "map" else None
        return _Bound(cost, 1 if node.type is types.BOOL else source.most, _NOWHERE, entries)
