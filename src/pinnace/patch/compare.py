"""The fields that a value holds, and those in which two values differ."""

from typing import Any

from pinnace.patch.fieldset import FieldSet, in_order, union
from pinnace.patch.layout import Fields, Items, Layout

# What was added or modified, and what was removed.
Difference = tuple[FieldSet | None, FieldSet | None]

_ABSENT: Any = object()


def every_field(layout: Layout | None, value: Any) -> FieldSet:
    """A value and everything in it: what an update that adds it comes to own."""
    if not value:
        return {}
    node: FieldSet = {".": {}}
    if type(layout) is Fields and type(value) is dict:
        children = layout.children
        for name in sorted(value):
            element, child = children[name]
            node[element] = {} if child is None else every_field(child, value[name])
    elif type(layout) is Items and type(value) is list:
        for item in value:
            element = layout.element(item)
            node[element] = {} if element in node else every_field(layout.item, item)
        return node if len(value) == 1 else in_order(node)
    else:
        return {}
    return node


def stated_fields(layout: Layout | None, value: Any) -> FieldSet | None:
    """What an applier of this value comes to own: unlike an updater, no struct that it fills."""
    node: FieldSet = {}
    if type(layout) is Fields and type(value) is dict:
        children = layout.children
        for name in sorted(value):
            element, child = children[name]
            member = value[name]
            if child is None or member is None or member == {}:
                node[element] = {}
            elif name not in children.declared:
                node[element] = _with_self(stated_fields(child, member))
            elif (fields := stated_fields(child, member)) is not None:
                node[element] = fields
    elif type(layout) is Items and type(value) is list:
        for element, same in sorted(layout.index(value).items()):
            node[element] = {} if same[1:] else _with_self(stated_fields(layout.item, same[0]))
    else:
        return {}
    return node or None


def _with_self(fields: FieldSet | None) -> FieldSet:
    return {".": {}, **fields} if fields else {}


def compare(layout: Layout | None, old: Any, new: Any) -> Difference:
    """How two values differ, given that they do."""
    if type(layout) is Fields:
        if type(old) is dict and type(new) is dict:
            return _compare_members(layout, old, new)
    elif type(layout) is Items:
        if type(old) is list and type(new) is list:
            return _compare_items(layout, old, new)
    else:
        return {}, None
    # One side is null or of another type, so it has nothing inside.
    added, removed = (_inside(every_field(layout, side)) for side in (new, old))
    if (old is None and added) or (new is None and removed):
        return added, removed
    return _with_self(added), removed


def _inside(node: FieldSet) -> FieldSet | None:
    return {element: child for element, child in node.items() if element != "."} or None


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
            changed[element] = {} if child is None else every_field(child, after)
        elif child is None:
            changed[element] = {}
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
        before = olds.pop(element, [])
        if before == after:
            continue
        if len(before) == len(after) == 1:
            gained, lost = compare(item, before[0], after[0])
        else:
            # Duplicates are owned together, as one value.
            gained = _group(item, after)
            lost = _group(item, before) if before and 1 in (len(before), len(after)) else None
        if gained is not None:
            changed[element] = gained
        if lost is not None:
            removed[element] = lost
    for element, before in olds.items():
        removed[element] = _group(item, before)
    return in_order(changed) or None, in_order(removed) or None


def _group(layout: Layout | None, items: list[Any]) -> FieldSet:
    return every_field(layout, items[0]) if len(items) == 1 else {}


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
