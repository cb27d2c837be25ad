"""Lays an applied configuration over an object, and takes sets of fields out of one."""

from collections import deque
from typing import Any

from pinnace.patch.fieldset import FieldSet, is_member
from pinnace.patch.layout import Fields, Items, Layout


def overlay(layout: Layout | None, live: Any, applied: Any) -> Any:
    """A null leaves a value's members or items as they are: only pruning removes them."""
    if type(layout) is Fields and type(live) is dict and live:
        if type(applied) is not dict:
            return live if applied is None else applied
        merged = live | applied
        for name, _, child in layout.outlines[tuple(applied)].branches:
            if (current := live.get(name)) != (value := applied[name]):
                merged[name] = overlay(child, current, value)
        return merged
    if type(layout) is Items and type(live) is list and live:
        return _overlay_items(layout, live, applied) if applied else live
    return applied


def _overlay_items(layout: Items, live: list[Any], applied: list[Any]) -> list[Any]:
    """Applied items take the applied order; each other item stays ahead of its live successor."""
    existing, wanted = layout.index(live), layout.index(applied)
    for element, item in wanted.items():
        if (current := existing.get(element)) != item:
            wanted[element] = overlay(layout.item, current, item)
    if existing.keys() <= wanted.keys():
        return list(wanted.values())
    waiting = deque(wanted)
    shared = deque(element for element in wanted if element in existing)
    merged = []
    for item in live:
        element = layout.element(item)
        if element not in wanted:
            merged.append(item)
        elif shared and element == shared[0]:
            while (placed := waiting.popleft()) != element:
                merged.append(wanted[placed])
            merged.append(wanted[shared.popleft()])
        elif not shared and waiting:
            merged.append(wanted[waiting.popleft()])
    return merged + [wanted[element] for element in waiting]


def remove(layout: Layout | None, value: Any, fields: FieldSet) -> Any:
    """The value less the members of a set. A map or list that is left empty becomes null."""
    if type(value) is dict and type(layout) is Fields:
        members = {}
        for name, member in value.items():
            element, child = layout.children[name]
            inner = fields.get(element)
            if inner is None:
                members[name] = member
            elif not is_member(inner):
                members[name] = remove(child, member, inner)
        return members or None
    if type(value) is list and type(layout) is Items:
        items = []
        for item in value:
            inner = fields.get(layout.element(item))
            if inner is None:
                items.append(item)
            elif not is_member(inner):
                items.append(remove(layout.item, item, inner))
        return items or None
    return None if type(value) in (dict, list) else value
