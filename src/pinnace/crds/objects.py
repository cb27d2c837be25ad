"""The objects of one definition, on their way between its versions and the store."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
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


class Stored(Object):
    """An object in the storage version, with the selectable fields of all its versions."""

    fields: dict[str, str]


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
        filled = fill_defaults(self.root(self._version_of(obj)), obj)
        return self._pruned(obj) if filled else obj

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
        stored = self._defaulted((await self.converted([obj], self._definition.storage_version))[0])
        if not self.selectable:
            return stored
        stored = Stored(stored)
        stored.fields = (await self._all_fields([stored]))[0]
        return stored

    async def read(self, records: Sequence[Record], version: str) -> list[Record | None]:
        """Each record in a version, or None where it is already just so."""
        stored = [record.load() for record in records]
        served = await self.converted([self._refreshed(obj) for obj in stored], version)
        made = (Record.of(obj, record.fields) for obj, record in zip(served, records, strict=True))
        return [
            None if new.data == old.data else new for new, old in zip(made, records, strict=True)
        ]

    def _fields(self, obj: Object, version: str) -> dict[str, str]:
        values = {
            field: dig(obj, *path.split(".")) for path, field in self.selectable[version].items()
        }
        return {field: go_value(value) for field, value in values.items() if value is not None}

    def _own_fields(self, obj: Object) -> dict[str, str]:
        """Those that need no webhook."""
        versions = self.selectable.keys()
        known = versions & {self._version_of(obj)} if self._definition.webhook else versions
        return {
            field: text for version in known for field, text in self._fields(obj, version).items()
        }

    async def _all_fields(self, objects: list[Object]) -> list[dict[str, str]]:
        found = [self._own_fields(obj) for obj in objects]
        for version in self.selectable if self._definition.webhook else ():
            # A webhook that is down must not stop writes that need no conversion themselves.
            with suppress(errors.ApiError):
                for fields, obj in zip(found, await self.converted(objects, version), strict=True):
                    fields |= self._fields(obj, version)
        return found

    def fields_of_stored(self, stored: Object) -> dict[str, str]:
        try:
            return self._own_fields(self._refreshed(stored))
        except errors.ApiError:  # its version is gone, and nobody can read it
            return {}

    async def index_converted_fields(self) -> None:
        """Gives the objects already stored those selectable fields that take a webhook."""
        collection = self._definition.registry.store.collection(self._definition.name)
        records = collection.select().records
        converted = await self._all_fields([self._refreshed(record.load()) for record in records])
        known = {record.revision: record.fields for record in collection.select().records}
        known |= {r.revision: fields for r, fields in zip(records, converted, strict=True)}

        def fields_of(stored: Object) -> dict[str, str]:
            found = known.get(int(stored["metadata"]["resourceVersion"]))
            return self.fields_of_stored(stored) if found is None else dict(found)

        collection.set_fields(fields_of)
