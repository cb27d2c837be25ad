"""Compiles a checked tree to closures.

Most of an evaluation's cost is known here: one for a variable, a field or a plain call. It is
summed for each stretch that always runs whole, and charged once where that stretch is entered.
"""

from collections.abc import Callable, Sequence
from typing import Any

from pinnace.cel import access, calls, loops
from pinnace.cel.errors import CostExceeded, EvalError, no_overload
from pinnace.cel.estimate import LIST_COST, LOOP_COSTS, MAP_COST
from pinnace.cel.library.regex import constant_matcher
from pinnace.cel.tree import Node
from pinnace.cel.values import FUEL, NONE, Frame, Optional, Step, equal, scan_cost, type_name

_FOLDING_FUEL = 100  # a call on constants that costs less is made once, here

Branch = tuple[Step, int]  # and the cost of entering it


def compile_tree(tree: Node) -> Branch:
    return _Compiler().branch(tree)


class _Compiler:
    def __init__(self) -> None:
        self.cost = 0
        self.constants: dict[Step, Any] = {}

    def step(self, node: Node) -> Step:
        return _BUILDERS[node.kind](self, node)

    def branch(self, node: Node) -> Branch:
        outer, self.cost = self.cost, 0
        step = _BUILDERS[node.kind](self, node)
        inner, self.cost = self.cost, outer
        return step, inner or 1  # nothing is free, or a loop could repeat it without end

    def constant(self, value: Any) -> Step:
        def run(_: Frame) -> Any:
            return value

        self.constants[run] = value
        return run

    def folded(self, step: Step, args: Sequence[Step], cost: int, folded_cost: int) -> Step:
        if all(arg in self.constants for arg in args):
            try:
                value = step({FUEL: _FOLDING_FUEL})
            except (EvalError, CostExceeded):
                pass  # for each evaluation that gets here to meet
            else:
                self.cost += folded_cost
                return self.constant(value)
        self.cost += cost
        return step

    def literal(self, node: Node) -> Step:
        return self.constant(node.value)

    def ident(self, node: Node) -> Step:
        name = node.value
        self.cost += 1
        return lambda frame: frame[name]

    def select(self, node: Node) -> Step:
        key, source = node.value, node.args[0]
        operand, name = self.step(source), source.value
        self.cost += 1

        def of_variable(frame: Frame) -> Any:
            try:
                return frame[name][key]
            except (KeyError, TypeError):
                return access.get(frame[name], key)

        def of_value(frame: Frame) -> Any:
            value = operand(frame)
            try:
                return value[key]
            except (KeyError, TypeError):
                return access.get(value, key)

        return of_variable if source.kind == "ident" else of_value

    def try_select(self, node: Node) -> Step:
        key, operand = node.value, self.step(node.args[0])
        self.cost += 1
        return lambda frame: access.try_get(operand(frame), key)

    def has(self, node: Node) -> Step:
        key, source = node.value, node.args[0]
        operand, name = self.step(source), source.kind == "ident" and source.value

        def run(frame: Frame) -> bool:
            value = frame[name] if name else operand(frame)
            return key in value if type(value) is dict else access.try_get(value, key) is not NONE

        return run

    def logic(self, node: Node) -> Step:
        terms = list(map(self.branch, node.args))
        decisive = node.value == "_||_"
        neutral = not decisive

        def run(frame: Frame) -> Any:
            failure = None
            for term, cost in terms:
                frame[FUEL] -= cost
                try:
                    result = term(frame)
                except EvalError as error:
                    failure = failure or error
                    continue
                if result is decisive:
                    return decisive
                if result is not neutral:
                    failure = failure or no_overload()
            if failure:
                raise failure
            return neutral

        return run

    def call(self, node: Node) -> Step:
        name = node.value
        if name == "_?_:_":
            return _conditional(self.step(node.args[0]), *map(self.branch, node.args[1:]))
        if name == "or" or name == "orValue":
            return _fallback(self.step(node.args[0]), self.branch(node.args[1]), name == "orValue")
        args = list(map(self.step, node.args))
        if name == "_==_" or name == "_!=_":
            return self.equality(args[0], args[1], name == "_==_")
        if name == "!_":
            return self.folded(_negation(args[0]), args, 1, 1)
        if name == "_[_]" or name == "_[?_]":
            read, (container, key) = access.get if name == "_[_]" else access.try_get, args
            return self.folded(lambda frame: read(container(frame), key(frame)), args, 1, 1)
        known = self.constants.get(args[1]) if len(args) == 2 else None
        if name == "@in" and type(known) is list and all(type(item) is str for item in known):
            item, members = args[0], frozenset(known)
            self.cost += 1
            return lambda frame: type(value := item(frame)) is str and value in members
        if name == "matches" and type(known) is str:
            return constant_matcher(args[0], known)
        own = any(overload.cost is None for overload in node.overloads)
        return self.folded(calls.call(node.overloads, args, known), args, own, 1)

    def equality(self, left: Step, right: Step, wanted: bool) -> Step:
        text = self.constants.get(right)
        if type(text) is not str:
            self.cost += 1
            return lambda frame: equal(frame, left(frame), right(frame)) is wanted
        self.cost += scan_cost(len(text)) or 1
        return (lambda frame: left(frame) == text) if wanted else lambda frame: left(frame) != text

    def maybe(self, node: Node) -> Step:
        entry = self.step(node.args[0])

        def run(frame: Frame) -> Any:
            value = entry(frame)
            if type(value) is not Optional:
                raise EvalError(f"cannot initialize optional entry from {type_name(value)}")
            return _OMITTED if value is NONE else value.value

        return run

    def new_list(self, node: Node) -> Step:
        items = list(map(self.step, node.args))

        def run(frame: Frame) -> list[Any]:
            return [value for item in items if (value := item(frame)) is not _OMITTED]

        return self.folded(run, items, LIST_COST + len(items) // 2, 0)

    def new_map(self, node: Node) -> Step:
        parts = list(map(self.step, node.args))
        entries = list(zip(parts[::2], parts[1::2], strict=True))

        def run(frame: Frame) -> dict[Any, Any]:
            result = {}
            booleans: dict[Any, bool] = {}  # to a dict, true is 1 and false is 0
            for key_step, value_step in entries:
                key, value = key_step(frame), value_step(frame)
                if isinstance(key, list | dict):
                    raise EvalError(f"unsupported key type: {type_name(key)}")
                if booleans.setdefault(key, type(key) is bool) != (type(key) is bool):
                    raise EvalError("a map cannot have both true and 1, or false and 0, as keys")
                if value is not _OMITTED:
                    result[key] = value
            return result

        return self.folded(run, parts, MAP_COST + len(entries), 0)

    def loop(self, node: Node) -> Step:
        macro, names = node.value
        source, name = self.step(node.args[0]), names[-1]
        if macro not in LOOP_COSTS:
            self.cost += 1
            body = self.step(node.args[1])
            if macro == "bind":
                return loops.bind(source, name, body)
            return loops.map_optional(source, name, body, wrap=macro == "optMap")
        once, each = LOOP_COSTS[macro]
        self.cost += 1 if macro == "map" else once
        items = loops.items_of(source, names)
        *filters, (body, cost) = map(self.branch, node.args[1:])
        if macro == "all" or macro == "exists":
            return loops.quantifier(items, name, body, each + cost, decisive=macro == "exists")
        if macro == "sortBy":
            return loops.sorted_by(items, name, body, each + cost)
        if macro == "existsOne":
            found = loops.collect(items, name, body, cost, self.constant(None), each)
            return lambda frame: len(found(frame)) == 1
        keep, entry_cost = filters[0] if filters else (None, 0)
        make = body if macro != "transformMap" else lambda frame: {frame[names[0]]: body(frame)}
        results = loops.collect(items, name, keep, entry_cost, make, each + cost)
        return results if macro == "map" else lambda frame: loops.build_map(frame, results(frame))


_OMITTED = object()  # an optional entry with no value


def _negation(operand: Step) -> Step:
    def run(frame: Frame) -> bool:
        value = operand(frame)
        if value is True:
            return False
        if value is False:
            return True
        raise no_overload()

    return run


def _conditional(condition: Step, *branches: Branch) -> Step:
    (chosen, chosen_cost), (other, other_cost) = branches

    def run(frame: Frame) -> Any:
        value = condition(frame)
        if value is True:
            frame[FUEL] -= chosen_cost
            return chosen(frame)
        if value is False:
            frame[FUEL] -= other_cost
            return other(frame)
        raise no_overload()

    return run


def _fallback(first: Step, second: Branch, unwrap: bool) -> Step:
    alternative, cost = second

    def run(frame: Frame) -> Any:
        optional = first(frame)
        if type(optional) is not Optional:
            return optional  # a dyn value that was there all along
        if optional is not NONE:
            return optional.value if unwrap else optional
        frame[FUEL] -= cost
        return alternative(frame)

    return run


_BUILDERS: dict[str, Callable[[_Compiler, Node], Step]] = {
    "literal": _Compiler.literal,
    "ident": _Compiler.ident,
    "select": _Compiler.select,
    "try": _Compiler.try_select,
    "has": _Compiler.has,
    "call": _Compiler.call,
    "logic": _Compiler.logic,
    "list": _Compiler.new_list,
    "map": _Compiler.new_map,
    "maybe": _Compiler.maybe,
    "loop": _Compiler.loop,
}
