"""What is worked out from each object of a collection, kept as current as the store."""

from collections.abc import Callable, Iterator, Mapping
from typing import Generic, TypeVar

from pinnace.meta.objects import Object
from pinnace.storage.collection import Collection
from pinnace.storage.record import Record

T = TypeVar("T")


class Mirror(Generic[T]):
    """Every object is parsed as it changes, so this is for the small collections."""

    def __init__(self, collection: Collection, digest: Callable[[Object], T]) -> None:
        self._digest = digest
        self._namespaces: dict[str, dict[str, T]] = {}
        self.generation = 0  # rises with each change
        collection.observe(self._change)

    def __iter__(self) -> Iterator[T]:
        return (item for named in self._namespaces.values() for item in named.values())

    def __bool__(self) -> bool:
        return bool(self._namespaces)

    def get(self, name: str, namespace: str = "") -> T | None:
        named = self._namespaces.get(namespace)
        return named.get(name) if named else None

    def within(self, namespace: str) -> Mapping[str, T]:
        return self._namespaces.get(namespace) or {}

    def _change(self, old: Record | None, new: Record | None) -> None:
        self.generation += 1
        if new:
            self._namespaces.setdefault(new.namespace, {})[new.name] = self._digest(new.load())
        elif old:
            named = self._namespaces[old.namespace]
            del named[old.name]
            if not named:
                del self._namespaces[old.namespace]
