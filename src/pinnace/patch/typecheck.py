"""Checks that an applied configuration fits its type well enough to be merged."""

from typing import Any

from pinnace.meta.text import quote
from pinnace.patch.fieldset import spell
from pinnace.patch.layout import Items, Unkeyed, layout_of
from pinnace.patch.wording import go_type, go_value
from pinnace.schema.model import Shape, Type

_STRING = Shape.STRING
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

Problems = list[tuple[str, str]]  # where, and what


def type_error(type_: Type, value: Any) -> str | None:
    problems = [f"{path}: {text}" if path else text for path, text in _check(type_, value)]
    if len(problems) > 1:
        return "\n  ".join(["errors:", *problems])
    return problems[0] if problems else None


def _check(type_: Type, value: Any) -> Problems:
    accepted = _ACCEPTED.get(type_.shape)
    if value is None or accepted is None:
        return []
    if type(value) not in accepted:
        return [("", _mismatch(accepted, value))]
    if type(value) is dict:
        return _check_members(type_, value)
    return _check_items(type_, value) if type(value) is list else []


def _check_members(type_: Type, value: dict[str, Any]) -> Problems:
    problems: Problems = []
    for name, child in value.items():
        member = type_.members.get(name)
        child_type = member.type if member else type_.items
        if child_type is None:
            return [*problems, (f".{name}", "field not declared in schema")]
        if type(child) is str and child_type.shape is _STRING:
            continue
        for path, text in _check(child_type, child):
            problems.append((f".{name}{path}", text))
    return problems


def _check_items(type_: Type, items: list[Any]) -> Problems:
    layout = layout_of(type_)
    problems: Problems = []
    seen = set()
    for number, item in enumerate(items):
        try:
            element = layout.element(item) if isinstance(layout, Items) else f"i:{number}"
        except Unkeyed as error:
            return [*problems, ("", f"element {number}: {error}")]
        if element in seen:
            problems.append(("", f"duplicate entries for key {spell(element)}"))
        seen.add(element)
        for path, text in _check(type_.items, item) if type_.items else ():
            problems.append((spell(element) + path, text))
    return problems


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
