"""Decides whether types agree, and infers type variables on the way."""

from pinnace.cel import types
from pinnace.cel.types import DYN, ERROR, NULL, Type, Variable

MAX_WEIGHT = 256  # a few macros can double a type again and again

_NEVER_NULL = (types.BOOL, types.INT, types.UINT, types.DOUBLE, types.STRING, types.BYTES)


class TypeTooLarge(Exception):
    pass


def bounded(type: Type) -> Type:
    if type.weight > MAX_WEIGHT:
        raise TypeTooLarge
    return type


def most_general(one: Type, other: Type) -> Type:
    return one if _covers(one, other) else other


def _covers(one: Type, other: Type) -> bool:
    if one is other or one is DYN or isinstance(one, Variable):
        return True
    if not one.params or one.name != other.name:
        return False
    return one.name == "type" or all(map(_covers, one.params, other.params))


def _is_nullable(type: Type) -> bool:
    return type not in _NEVER_NULL and type.name not in ("list", "map", "type")


def _mentions(type: Type, variable: Type) -> bool:
    return type is variable or any(_mentions(param, variable) for param in type.params)


class Inference:
    def __init__(self) -> None:
        self._bound: dict[Type, Type] = {}
        self._undo: list[tuple[Type, Type | None]] = []
        self._count = 0

    def fresh(self) -> Type:
        self._count += 1
        return Variable(f"_var{self._count - 1}")

    def instantiate(self, type: Type, fresh: dict[Type, Type]) -> Type:
        """Part of a generic signature, with variables of this use's own."""
        if not type.is_open:
            return type
        if type.params:
            return Type(type.name, *[self.instantiate(param, fresh) for param in type.params])
        if type not in fresh:
            fresh[type] = self.fresh()
        return fresh[type]

    def resolve(self, type: Type, unknown: Type | None = None) -> Type:
        """Fills in what is known of the variables, and `unknown`, if given, for the others."""
        if not type.is_open:
            return type
        if type.params:
            return bounded(Type(type.name, *[self.resolve(part, unknown) for part in type.params]))
        return self.resolve(self._bound[type], unknown) if type in self._bound else unknown or type

    def agree(self, *pairs: tuple[Type, Type]) -> bool:
        """Either every pair agrees, or nothing is inferred."""
        self._undo.clear()
        if all(self._unify(one, other) for one, other in pairs):
            return True
        for variable, before in reversed(self._undo):
            if before is None:
                del self._bound[variable]
            else:
                self._bound[variable] = before
        return False

    def _unify(self, one: Type, other: Type) -> bool:
        if one is other:
            return True
        if isinstance(other, Variable):
            return self._bind(other, one)
        if isinstance(one, Variable):
            return self._bind(one, other)
        if one is DYN or other is DYN or one is ERROR or other is ERROR:
            return True
        if one is NULL or other is NULL:
            return _is_nullable(other if one is NULL else one)
        if not one.params or one.name != other.name:
            return False
        return one.name == "type" or all(map(self._unify, one.params, other.params))

    def _bind(self, variable: Type, type: Type) -> bool:
        before = self._bound.get(variable)
        type = self.resolve(type)
        if before is not None:
            if not self._unify(type, self.resolve(before)):
                return False
            type = self.resolve(most_general(type, before))
        if type.is_open and _mentions(type, variable):
            return type is variable or before is not None
        self._undo.append((variable, before))
        self._bound[variable] = type
        return True
