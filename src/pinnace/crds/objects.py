"""The objects of one definition, on their way between its versions and the store."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from pinnace.crds.definition import Definition
from pinnace.crds.places import PRESERVE
from pinnace.crds.pruning import Node, Pruner, fill_defaults
from pinnace.meta import errors
from pinnace.meta.objects import Object, dig
from pinnace.patch.wording import go_value
from pinnace.storage.record import Record

if TYPE_CHECKING:
    from pinnace.crds.conversion import ConversionWebhook


class Objects:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._roots: dict[str, Node] = {}
        # By version: each path that clients select by, and the stored field that answers for it.
        self.selectable = {
            name: {path: f"{name}/{path}" for path in (f["jsonPath"][1:] for f in fields)}
            for name, version in definition.versions.items()
            if (fields := version.get("selectableFields"))
        }

    @cached_property
    def _webhook(self) -> ConversionWebhook:
        from pinnace.crds.conversion import ConversionWebhook

        return ConversionWebhook(self._definition, self._definition.webhook or {})

    def root(self, version: str) -> Node:
        if version not in self._roots:
            keeps_all = self._definition.preserves_unknown
            schema = {PRESERVE: True} if keeps_all else self._definition.schema(version)
            self._roots[version] = Node(schema, resource=True)
        return self._roots[version]

    def _version_of(self, obj: Object) -> str:
        version: str = obj["apiVersion"].rpartition("/")[2]
        if version not in self._definition.versions:
            detail = f"request to convert CR from an invalid group/version: {obj['apiVersion']}"
            raise errors.unexplained(detail)
        return version

    def _pruned(self, obj: Object) -> Object:
        pruned: Object = Pruner(lenient=True).prune(self.root(self._version_of(obj)), obj)
        return pruned

    def _defaulted(self, obj: Object) -> Object:
        """Of a pruned object, which is changed."""
        added = fill_defaults(self.root(self._version_of(obj)), obj)
        return self._pruned(obj) if added else obj  # which puts the new members in order

    def _refreshed(self, stored: Object) -> Object:
        """As the schema of its own version now has it."""
        stored["metadata"].setdefault("generation", 1)
        return self._defaulted(self._pruned(stored))

    async def converted(self, objects: list[Object], version: str) -> list[Object]:
        wanted = f"{self._definition.group}/{version}"
        others = [obj for obj in objects if obj["apiVersion"] != wanted]
        if not others:
            return objects
        if self._definition.webhook:
            results = iter(await self._webhook.convert(others, wanted))
        else:
            results = (obj | {"apiVersion": wanted} for obj in others)
        return [o if o["apiVersion"] == wanted else self._pruned(next(results)) for o in objects]

    async def store_form(self, obj: Object) -> Object:
        """Defaults that a read would add are stored, so that a read has nothing to do."""
        return self._defaulted((await self.converted([obj], self._definition.storage_version))[0])

    async def read(self, records: Sequence[Record], version: str) -> list[Record | None]:
        """Each record in a version, or None where it is already just so."""
        stored = [record.load() for record in records]
        served = await self.converted([self._refreshed(obj) for obj in stored], version)
        made = (Record.of(obj, record.fields) for obj, record in zip(served, records, strict=True))
        return [
            None if new.data == old.data else new for new, old in zip(made, records, strict=True)
        ]

    def fields(self, obj: Object, versions: Iterable[str]) -> dict[str, str]:
        """What clients of these versions select by, of an object that all of them read alike."""
        values = {
            field: dig(obj, *path.split("."))
            for version in versions
            for path, field in self.selectable.get(version, {}).items()
        }
        return {field: go_value(value) for field, value in values.items() if value is not None}

    def fields_to_store(self, obj: Object) -> dict[str, str]:
        """None where a webhook converts: those are read from the served object when asked for."""
        return {} if self._definition.webhook else self.fields(obj, self.selectable)

    def fields_of_stored(self, stored: Object) -> dict[str, str]:
        try:
            return self.fields_to_store(self._refreshed(stored))
        except errors.ApiError:  # its version is gone, and nobody can read it
            return {}
