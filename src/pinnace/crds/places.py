"""Every schema inside a definition's schema, and where it stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from pinnace.meta.fields import Field
from pinnace.meta.objects import Object

PRESERVE = "x-kubernetes-preserve-unknown-fields"
EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
LIST_TYPE = "x-kubernetes-list-type"
LIST_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"
RULES = "x-kubernetes-validations"

JUNCTORS = ("allOf", "anyOf", "oneOf")
RESOURCE_MEMBERS = ("apiVersion", "kind", "metadata")

_SINGLE = ("items", "additionalProperties", "not")
_BRANCHING = frozenset({"properties", *_SINGLE, *JUNCTORS})


class Place(NamedTuple):
    schema: Object
    parent: Place | None
    keyword: str  # the parent's keyword that holds it; for the root, its whole path
    name: str | int | None = None  # within that keyword
    nested: bool = False  # under allOf, anyOf, oneOf or not

    @property
    def field(self) -> Field:
        if self.parent is None:
            return Field(self.schema, self.keyword)
        holder = self.parent.field[self.keyword]
        if self.name is None:
            return holder
        return holder.child((self.name,) if isinstance(self.name, str) else self.name, self.schema)

    @property
    def is_resource(self) -> bool:
        return self.parent is None or EMBEDDED in self.schema

    def lineage(self) -> Iterator[Place]:
        """This place and those above it."""
        place: Place | None = self
        while place:
            yield place
            place = place.parent

    def resource_member(self) -> Place | None:
        """The apiVersion, kind or metadata of a resource that this place is, or is inside."""
        for place in self.lineage():
            if place.name in RESOURCE_MEMBERS and place.parent and place.parent.is_resource:
                return place
        return None


def places(schema: Object, path: str = "") -> list[Place]:
    found = [Place(schema, None, path)]
    for place in found:  # grows as it goes
        schema, nested = place.schema, place.nested
        if _BRANCHING.isdisjoint(schema):
            continue
        for name, child in schema.get("properties", {}).items():
            found.append(Place(child, place, "properties", name, nested))
        for keyword in _SINGLE:
            if type(child := schema.get(keyword)) is dict:
                found.append(Place(child, place, keyword, None, nested or keyword == "not"))
        for keyword in JUNCTORS:
            for index, child in enumerate(schema.get(keyword, ())):
                found.append(Place(child, place, keyword, index, True))
    return found
