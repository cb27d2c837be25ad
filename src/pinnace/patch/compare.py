"""The fields that a value holds, and those in which two values differ."""

from typing import Any

from orjson import dumps

from pinnace.patch.fieldset import LEAF, FieldSet, in_order, union
from pinnace.patch.layout import Fields, Items, Layout

# What was added or modified, and what was removed.
Difference = tuple[FieldSet | None, FieldSet | None]

_ABSENT: Any = object()


def every_field(layout: Layout | None, value: Any) -> FieldSet:
    """A value and everything in it: what an update that adds it comes to own."""
    if type(value) is dict and type(layout) is Fields and value:
        outline = layout.outlines[tuple(value)]
        node = outline.with_self
        if outline.branches:
            node = node.copy()
            for name, element, child in outline.branches:
                node[element] = every_field(child, value[name])
        return node
    if type(value) is list and type(layout) is Items and value:
        if (notes := layout.wholes) is None:
            return _every_item(layout, value)
        return notes.get(text := dumps(value)) or notes.offer(text, _every_item(layout, value))
    return LEAF


def _every_item(layout: Items, value: list[Any]) -> FieldSet:
    node, items = {".": LEAF}, layout.index(value)
    for element in sorted(items):
        node[element] = every_field(layout.item, items[element])
    return node


def stated_fields(layout: Layout | None, value: Any, itself: bool = False) -> FieldSet | None:
    """What an applier of this value comes to own: unlike an updater, no struct that it fills.

    It does own a list's item or a map's value `itself`.
    """
    if type(value) is dict and type(layout) is Fields:
        outline = layout.outlines[tuple(value)]
        node = outline.with_self if itself else outline.members
        if outline.branches:
            node, declared = node.copy(), layout.children.declared
            for name, element, child in outline.branches:
                if (member := value[name]) == {}:
                    continue
                if (fields := stated_fields(child, member, name not in declared)) is None:
                    del node[element]
                else:
                    node[element] = fields
    elif type(value) is list and type(layout) is Items:
        node, items = {".": LEAF} if itself else {}, layout.index(value)
        for element in sorted(items):
            node[element] = stated_fields(layout.item, items[element], True) or LEAF
    else:
        return LEAF
    return LEAF if itself and len(node) == 1 else node or None


def compare(layout: Layout | None, old: Any, new: Any) -> Difference:
    """How two values differ, given that they do."""
    if type(layout) is Fields:
        if type(old) is dict and type(new) is dict:
            return _compare_members(layout, old, new)
    elif type(layout) is Items:
        if type(old) is list and type(new) is list:
            return _compare_items(layout, old, new)
    else:
        return LEAF, None
    # One side is null or of another type, so it has nothing inside.
    whole = every_field(layout, new)
    added, removed = _inside(whole), _inside(every_field(layout, old))
    if (old is None and added) or (new is None and removed):
        return added, removed
    return whole, removed


def _inside(node: FieldSet) -> FieldSet | None:
    if not node:
        return None
    inside = node.copy()
    del inside["."]
    return inside


def _compare_members(layout: Fields, old: dict[str, Any], new: dict[str, Any]) -> Difference:
    changed: FieldSet = {}
    removed: FieldSet = {}
    children = layout.children
    kept = len(new)
    for name, after in new.items():
        before = old.get(name, _ABSENT)
        if before is after or before == after:
            continue
        element, child = children[name]
        if before is _ABSENT:
            kept -= 1
            changed[element] = LEAF if child is None else every_field(child, after)
        elif child is None:
            changed[element] = LEAF
        else:
            gained, lost = compare(child, before, after)
            if gained is not None:
                changed[element] = gained
            if lost is not None:
                removed[element] = lost
    if kept < len(old):
        for name in old.keys() - new.keys():
            element, child = children[name]
            removed[element] = every_field(child, old[name])
    return in_order(changed) if changed else None, in_order(removed) if removed else None


def _compare_items(layout: Items, old: list[Any], new: list[Any]) -> Difference:
    changed: FieldSet = {}
    removed: FieldSet = {}
    olds, item = layout.index(old), layout.item
    for element, after in layout.index(new).items():
        before = olds.pop(element, None)
        if before == after:
            continue
        gained: FieldSet | None
        if before is None or (type(before) is list and type(after) is list):
            gained, lost = every_field(item, after), None
        elif type(before) is list or type(after) is list:  # duplicates came or went
            gained, lost = every_field(item, after), every_field(item, before)
        else:
            gained, lost = compare(item, before, after)
        if gained is not None:
            changed[element] = gained
        if lost is not None:
            removed[element] = lost
    for element, before in olds.items():
        removed[element] = every_field(item, before)
    return in_order(changed) or None, in_order(removed) or None


def with_structs(layout: Layout | None, fields: FieldSet) -> FieldSet:
    """Adds each declared member that has something of the set inside it."""
    if layout is None:
        return fields
    node: FieldSet = {}
    for element, inner in fields.items():
        if inner and type(layout) is Fields and element[0] == "f":
            inner = with_structs(layout.children[element[2:]][1], inner)
            if element[2:] in layout.children.declared:
                inner = union(inner, {})
        elif inner and type(layout) is Items:
            inner = with_structs(layout.item, inner)
        node[element] = inner
    return node


def reconciled(layout: Layout | None, fields: FieldSet) -> FieldSet:
    """Whoever owned part of what a schema has since made atomic now owns the whole of it."""
    if layout is None:
        return {}
    result = fields
    for element, inner in fields.items():
        if not inner:
            continue
        if isinstance(layout, Items):
            child = layout.item
        elif (child := layout.children[element[2:]][1]) is None and not _is_whole(layout, element):
            continue
        if (fitted := reconciled(child, inner)) is not inner:
            result = result | {element: fitted}
    return result


def _is_whole(layout: Fields, element: str) -> bool:
    member = layout.children.declared.get(element[2:])
    return member is not None and member.type.atomic
