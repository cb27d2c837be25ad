"""Which fields a write through a resource or subresource may come to own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, TypeAlias

from pinnace.patch.fieldset import FieldSet, tidied

# Path elements, each with the pattern for what is below it; an empty one stands for all of that.
_Pattern: TypeAlias = dict[str, "_Pattern"]

_IDENTITY = ("name", "namespace", "uid", "selfLink", "clusterName")
_HISTORY = ("creationTimestamp", "generation", "resourceVersion", "managedFields")
_NEVER_OWNED = ("apiVersion", "kind", *(f"metadata.{name}" for name in _IDENTITY + _HISTORY))


class Scope:
    ALL: ClassVar[Scope]

    def __init__(self, excluded: Iterable[str]) -> None:
        self._excluded = _pattern([*_NEVER_OWNED, *excluded])
        if metadata := self._excluded["f:metadata"]:
            metadata["."] = {}

    @classmethod
    def without(cls, *paths: str) -> Scope:
        """Paths are dotted field names."""
        return cls(paths)

    def keep(self, fields: FieldSet | None) -> FieldSet | None:
        return _not_matching(fields, self._excluded) if fields else None


def _pattern(paths: Iterable[str]) -> _Pattern:
    root: _Pattern = {}
    for path in sorted(paths, reverse=True):  # a whole field then overrides its parts
        *parents, last = (f"f:{name}" for name in path.split("."))
        node = root
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = {}
    return root


def _not_matching(fields: FieldSet, pattern: _Pattern) -> FieldSet | None:
    if not fields:
        return None if "." in pattern else fields
    node = {}
    for element, inner in fields.items():
        below = pattern.get(element)
        if below is None:
            node[element] = inner
        elif below and (rest := _not_matching(inner, below)) is not None:
            node[element] = rest
    return tidied(node)


Scope.ALL = Scope(())
