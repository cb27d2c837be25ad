"""v1beta2 and v1beta3, which 1.28 serves: views of the same objects, under v1's rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pinnace.meta.fields import Errors, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import Column
from pinnace.registry.resource import Resource
from pinnace.registry.strategy import Strategy

_SHARES = "nominalConcurrencyShares"


class OlderVersionStrategy(Strategy):
    def __init__(self, resource: Resource) -> None:
        super().__init__(resource)
        self.stored_version = f"{resource.group}/v1"
        self._v1 = self.registry.client(self.stored_version, resource.plural).resource.strategy
        self._shares = "assuredConcurrencyShares" if self.version == "v1beta2" else _SHARES
        self.generation_follows = self._v1.generation_follows
        self.status_keeps = self._v1.status_keeps
        self.columns = [self._column(each) for each in self._v1.columns]

    def to_stored(self, obj: Object) -> Object:
        return self._v1.conform(_renamed(obj, self.stored_version, self._shares, _SHARES))

    def from_stored(self, stored: Object) -> Object:
        return _renamed(stored, self.api_version, _SHARES, self._shares)

    def default(self, obj: Object) -> None:
        stored = self.to_stored(obj)
        if dig(stored, "spec", "limited", _SHARES) == 0:  # before v1, zero meant unset
            del stored["spec"]["limited"][_SHARES]
        self._v1.default(stored)
        obj["spec"] = self.conform(self.from_stored(stored))["spec"]

    def validate(self, obj: Object, old: Object | None) -> Iterator[FieldError]:
        for error in self._v1.validate(self.to_stored(obj), old and self.to_stored(old)):
            path = error.path.replace(f"limited.{_SHARES}", f"limited.{self._shares}")
            yield error._replace(path=path)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return self._v1.validate_status(self.to_stored(obj), self.to_stored(old))

    def _column(self, column: Column) -> Column:
        def cell(obj: Object) -> Any:
            return column.cell(self.to_stored(obj))

        return replace(column, cell=cell)


def _renamed(obj: Object, api_version: str, old_name: str, new_name: str) -> Object:
    converted = obj | {"apiVersion": api_version}
    if limited := dig(obj, "spec", "limited"):
        renamed = {new_name if name == old_name else name: each for name, each in limited.items()}
        converted["spec"] = obj["spec"] | {"limited": renamed}
    return converted
