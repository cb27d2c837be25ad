"""Checks that an applied configuration fits its type well enough to be merged."""

from __future__ import annotations

from types import NoneType
from typing import Any
from weakref import WeakKeyDictionary

from pinnace.meta.text import quote
from pinnace.patch.fieldset import spell
from pinnace.patch.layout import Items, Unkeyed, layout_of
from pinnace.patch.wording import go_type, go_value
from pinnace.schema.model import Shape, Type

_NUMBERS = (int, float)
_ACCEPTED: dict[Shape, tuple[type, ...]] = {
    **dict.fromkeys((Shape.STRING, Shape.BYTES), (str,)),
    **dict.fromkeys((Shape.INT32, Shape.INT64, Shape.NUMBER), _NUMBERS),
    **dict.fromkeys(
        (Shape.TIME, Shape.MICRO_TIME, Shape.QUANTITY, Shape.INT_OR_STRING), (str, bool, *_NUMBERS)
    ),
    **dict.fromkeys((Shape.STRUCT, Shape.MAP), (dict,)),
    Shape.BOOLEAN: (bool,),
    Shape.LIST: (list,),
}
_JSON = frozenset((NoneType, str, bool, *_NUMBERS, dict, list))

Problems = list[tuple[str, str]]  # where, and what


def type_error(type_: Type, value: Any) -> str | None:
    found = _checker(type_).problems(value)
    problems = [f"{path}: {text}" if path else text for path, text in found]
    if len(problems) > 1:
        return "\n  ".join(["errors:", *problems])
    return problems[0] if problems else None


class _Checker:
    """What one type asks of a value."""

    __slots__ = ("_accepted", "_declared", "_items", "_layout", "_members", "passing")

    def __init__(self, type_: Type) -> None:
        self._accepted = accepted = _ACCEPTED.get(type_.shape, ())
        # The classes whose values need no closer look.
        self.passing = {NoneType, *accepted} - {dict, list} if accepted else _JSON
        self._declared = type_.members
        self._members: dict[str, _Checker] = {}  # made when first met, as types may be recursive
        self._items = _checker(type_.items) if type_.items else None
        self._layout = layout_of(type_)

    def problems(self, value: Any) -> Problems:
        if type(value) not in self._accepted:
            return [] if type(value) in self.passing else [("", _mismatch(self._accepted, value))]
        if type(value) is not dict:
            return self._item_problems(value) if type(value) is list else []
        problems: Problems = []
        for name, member in value.items():
            checker = self._members.get(name) or self._member(name)
            if checker is None:
                return [*problems, (f".{name}", "field not declared in schema")]
            if type(member) not in checker.passing:
                for path, text in checker.problems(member):
                    problems.append((f".{name}{path}", text))
        return problems

    def _member(self, name: str) -> _Checker | None:
        if name not in self._declared:
            return self._items
        checker = self._members[name] = _checker(self._declared[name].type)
        return checker

    def _item_problems(self, items: list[Any]) -> Problems:
        layout, checker = self._layout, self._items
        problems: Problems = []
        seen = set()
        for number, item in enumerate(items):
            try:
                element = layout.element(item) if type(layout) is Items else f"i:{number}"
            except Unkeyed as error:
                return [*problems, ("", f"element {number}: {error}")]
            if element in seen:
                problems.append(("", f"duplicate entries for key {spell(element)}"))
            seen.add(element)
            for path, text in checker.problems(item) if checker else ():
                problems.append((spell(element) + path, text))
        return problems


_checkers: WeakKeyDictionary[Type, _Checker] = WeakKeyDictionary()


def _checker(type_: Type) -> _Checker:
    return _checkers.get(type_) or _checkers.setdefault(type_, _Checker(type_))


def _mismatch(accepted: tuple[type, ...], value: Any) -> str:
    if accepted == _NUMBERS:
        return f"expected numeric (int or float), got {go_type(value)}"
    if accepted == (str,):
        return f"expected string, got &value.valueUnstructured{{Value:{_go_syntax(value)}}}"
    names: dict[tuple[type, ...], str] = {(dict,): "map", (list,): "list", (bool,): "boolean"}
    return f"expected {names.get(accepted, 'any scalar')}, got &{{{go_value(value)}}}"


def _go_syntax(value: Any) -> str:
    if type(value) is dict:
        inner = [f"{quote(key)}:{_go_syntax(value[key])}" for key in sorted(value)]
    elif type(value) is list:
        inner = [_go_syntax(item) for item in value]
    elif value is None:
        return "interface {}(nil)"
    else:
        return quote(value) if type(value) is str else go_value(value)
    return f"{go_type(value)}{{{', '.join(inner)}}}"
