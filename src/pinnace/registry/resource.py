"""A resource that is served, and the live table of them all."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, cast

from pinnace.meta.objects import join_api_version, qualified

if TYPE_CHECKING:
    from pinnace.registry.parts import Facet, Part
    from pinnace.registry.registry import Registry
    from pinnace.registry.strategy import Strategy
    from pinnace.schema.facts import SubresourceFacts
    from pinnace.storage.collection import Collection
    from pinnace.storage.record import Record


@dataclass(eq=False, repr=False)
class Resource:
    """All that discovery says of it is here, so that its strategy is built only on first use."""

    registry: Registry
    make_strategy: Callable[[Resource], Strategy]
    group: str
    version: str
    plural: str
    singular: str
    kind: str
    list_kind: str
    namespaced: bool
    verbs: Sequence[str]
    short_names: Sequence[str] = ()
    categories: Sequence[str] = ()
    storage_version_hash: str = ""
    subresources: Mapping[str, SubresourceFacts] = field(default_factory=dict)
    custom: bool = (
        False  # it has no protobuf and no strategic merge, and list items keep their kind
    )
    definition: Record | None = None  # a custom resource's, never to be changed
    terminating: bool = False  # its definition is going, so discovery offers no way to write it
    deprecation: str = ""  # a warning on every request
    versions: frozenset[str] | None = None  # every apiVersion of its objects, if there are several

    @cached_property
    def api_version(self) -> str:
        return join_api_version(self.group, self.version)

    @property
    def offered_verbs(self) -> Sequence[str]:
        writes = ("create", "update", "patch") if self.terminating else ()
        return [verb for verb in self.verbs if verb not in writes]

    @cached_property
    def strategy(self) -> Strategy:
        return self.make_strategy(self)

    @cached_property
    def parts(self) -> dict[str, Part]:
        return self.strategy.parts()

    @cached_property
    def whole(self) -> Facet:
        """How the resource itself is written."""
        return cast("Facet", self.parts[""])

    @cached_property
    def collection(self) -> Collection:
        return self.registry.store.collection(self.strategy.stored_as)


class ResourceTable:
    def __init__(self) -> None:
        self._served: dict[tuple[str, str], dict[str, Resource]] = {}
        self.unserved: list[Resource] = []  # turned off for clients; the server still uses them
        self._listeners: list[Callable[[], None]] = []
        self.generation = 0  # rises with each change, for those who build something from the table

    def __iter__(self) -> Iterator[Resource]:
        return (resource for served in self._served.values() for resource in served.values())

    def find(self, group: str, version: str, plural: str) -> Resource | None:
        served = self._served.get((group, version))
        return served.get(plural) if served else None

    def find_any(self, group: str, version: str, plural: str) -> Resource | None:
        """Served or not."""
        name = (group, version, plural)
        unserved = (r for r in self.unserved if (r.group, r.version, r.plural) == name)
        return self.find(*name) or next(unserved, None)

    def find_kind(self, api_version: str, kind: str) -> Resource | None:
        return next((r for r in self if r.kind == kind and r.api_version == api_version), None)

    def group_versions(self) -> list[tuple[str, str]]:
        return list(self._served)

    def within(self, group: str, version: str) -> list[Resource]:
        return list(self._served.get((group, version), {}).values())

    def replace(self, old: Sequence[Resource], new: Sequence[Resource]) -> None:
        for resource in old:
            served = self._served[resource.group, resource.version]
            del served[resource.plural]
            if not served:
                del self._served[resource.group, resource.version]
        for resource in new:
            self._served.setdefault((resource.group, resource.version), {})[resource.plural] = (
                resource
            )
        self.generation += 1
        for listener in self._listeners:
            listener()

    def on_change(self, listener: Callable[[], None]) -> Callable[[], None]:
        """Returns the way to stop."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def stored(self) -> dict[str, Resource]:
        """One served resource for each collection, by the collection's name."""
        found: dict[str, Resource] = {}
        for resource in self:
            if "watch" in resource.verbs and resource.group != "events.k8s.io":  # core's, in fact
                found.setdefault(qualified(resource.plural, resource.group), resource)
        return found
