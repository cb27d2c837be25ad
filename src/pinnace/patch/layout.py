"""How a type divides into fields that can be owned, worked out once per type."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from pinnace.meta.notes import Notes
from pinnace.patch.fieldset import LEAF, FieldSet, element_json
from pinnace.schema.model import Member, Shape, Type


class Unkeyed(Exception):
    """A list item that has no identity, so that nobody can own it."""


class Children(dict[str, tuple[str, "Layout | None"]]):
    """The path element and layout of each member of a struct or map, by name."""

    __slots__ = ("declared", "others")

    def __init__(self, declared: dict[str, Member], others: Layout | None) -> None:
        self.declared = declared
        self.others = others

    def __missing__(self, name: str) -> tuple[str, Layout | None]:
        member = self.declared.get(name)
        if member is None:
            return "f:" + name, self.others
        child = self[name] = "f:" + name, layout_of(member.type)
        return child


class Outline:
    """All that the names of its members say about the field set of a struct or map."""

    __slots__ = ("branches", "members", "with_self")

    def __init__(self, children: Children, names: tuple[str, ...]) -> None:
        self.members: FieldSet = {}  # each as a leaf
        # The members that may be more than leaves: name, path element and layout.
        self.branches: list[tuple[str, str, Layout]] = []
        for name in sorted(names):
            element, child = children[name]
            self.members[element] = LEAF
            if child is not None:
                self.branches.append((name, element, child))
        self.with_self: FieldSet = {".": LEAF, **self.members}


class Outlines(Notes[tuple[str, ...], Outline]):
    """By the names of the members, since the same few combinations keep coming."""

    __slots__ = ("_children",)

    def __init__(self, children: Children) -> None:
        self._children = children

    def __missing__(self, names: tuple[str, ...]) -> Outline:
        size = len("".join(names)) + 16 * len(names)  # a member takes room, however short its name
        return self.keep(names, Outline(self._children, names), size)


class Fields:
    """A struct or a map, whose members are owned one by one."""

    __slots__ = ("children", "outlines")

    def __init__(self, declared: dict[str, Member], others: Layout | None) -> None:
        self.children = Children(declared, others)
        self.outlines = Outlines(self.children)


class Items:
    """A keyed list or a set, whose items are owned one by one."""

    __slots__ = ("_elements", "_keys", "_sole_key", "item", "wholes")

    def __init__(self, keys: tuple[str, ...], item: Type | None) -> None:
        members = item.members if item else {}
        self._keys = [
            (key, element_json(key) + ":", members[key].default if key in members else None)
            for key in sorted(keys)
        ]
        self._sole_key = keys[0] if len(keys) == 1 else None
        self._elements: Notes[str, str] = Notes()  # by the text of the sole key
        # Every field of a list, by its JSON. A custom one may nest too deep to write at each level.
        self.wholes: Notes[bytes, FieldSet] | None = Notes() if item and item.name else None
        self.item = layout_of(item) if item else None

    def element(self, item: Any) -> str:
        """The path element that identifies an item."""
        name = item.get(self._sole_key) if type(item) is dict else None
        if type(name) is not str:
            return self._spelled(item)
        known = self._elements
        return known.get(name) or known.keep(name, self._spelled(item), len(name))

    def _spelled(self, item: Any) -> str:
        if not self._keys:
            return _set_element(item)
        if type(item) is not dict:
            what = "a null element" if item is None else "non-map elements"
            raise Unkeyed(f"associative list with keys may not have {what}")
        parts = ""
        for key, label, default in self._keys:
            if (value := item.get(key, default)) is not None or key in item:
                parts = f"{parts},{label}{element_json(value)}"
        if not parts:
            keys = " ".join(label[:-1] for _, label, _ in self._keys)
            raise Unkeyed(
                f"associative list with keys has an element that omits all key fields [{keys}]"
                " (and doesn't have default values for any key fields)"
            )
        return f"k:{{{parts[1:]}}}"

    def index(self, items: list[Any]) -> dict[str, Any]:
        """The item under each path element, or a list of them where an update made duplicates.

        No item is itself a list, so duplicates fit no item's layout and are owned as one value.
        """
        found: dict[str, Any] = {}
        for item in items:
            element = self.element(item)
            if element not in found:
                found[element] = item
            elif type(found[element]) is list:
                found[element].append(item)
            else:
                found[element] = [found[element], item]
        return found


def _set_element(item: Any) -> str:
    if item is None:
        raise Unkeyed("associative list without keys has an element that's an explicit null")
    if type(item) is dict:
        raise Unkeyed("associative list without keys has an element that's a map type")
    if type(item) is list:
        raise Unkeyed("not supported: associative list with lists as elements")
    return "v:" + element_json(item)


Layout = Fields | Items

# With no declared type, objects are owned member by member and everything else as a whole.
DEDUCED = Fields({}, None)
DEDUCED.children.others = DEDUCED

_layouts: WeakKeyDictionary[Type, Layout] = WeakKeyDictionary()


def layout_of(type_: Type) -> Layout | None:
    """None for a value that is owned as a whole."""
    layout = _layouts.get(type_)
    if layout is not None or type_.atomic:
        return layout
    if type_.shape is Shape.ANY:
        return DEDUCED
    if type_.shape is Shape.LIST:
        layout = _layouts[type_] = Items(type_.keys, type_.items)
    elif type_.shape in (Shape.STRUCT, Shape.MAP):
        others = layout_of(type_.items) if type_.items else None
        layout = _layouts[type_] = Fields(type_.members, others)
    return layout
