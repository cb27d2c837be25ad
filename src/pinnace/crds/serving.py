"""Keeps the table of served resources in step with the stored definitions."""

import asyncio
import math
from collections.abc import Callable

from pinnace.crds.conditions import holds
from pinnace.crds.definition import Definition
from pinnace.meta.objects import Object, qualified
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record

COLLECTION = "customresourcedefinitions.apiextensions.k8s.io"

_SETTLING_SECONDS = 60.0  # the longest that a write begun under the former schema may take


class Definitions:
    """A definition is served in the same step that commits its Established condition."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        built_in = [resource for resource in registry.resources if not resource.custom]
        self._built_in_versions = {resource.api_version for resource in built_in}
        self.built_in_names = {qualified(resource.plural, resource.group) for resource in built_in}
        self.outlines: dict[str, Object] = {}  # every definition, less its schemas
        self.established: dict[str, Definition] = {}
        self.listeners: list[Callable[[str], None]] = []
        registry.store.collection(COLLECTION).observe(self._change)

    def _change(self, old: Record | None, new: Record | None) -> None:
        record = new or old
        assert record is not None
        name = record.name
        before, serving = self.outlines.pop(name, None), self.established.get(name)
        if new is None:
            self._serve(name, None)
        else:
            outline = self.outlines[name] = _outline(new.load())
            if name in self.built_in_names or not _is_servable(outline):
                self._serve(name, None)
            else:
                if not serving or not before or _essence(before) != _essence(outline):
                    serving = Definition(self._registry, new, outline)
                    self._serve(name, serving)
                serving.record = new
                if "deletionTimestamp" in outline["metadata"]:
                    self._mark_terminating(serving)
        for listener in self.listeners:
            listener(name)

    def _serve(self, name: str, definition: Definition | None) -> None:
        former = self.established.pop(name, None)
        if not (former or definition):
            return
        old, new = (
            [r for r in each.served if r.api_version not in self._built_in_versions] if each else []
            for each in (former, definition)
        )
        collection = self._registry.store.collection(name)
        if definition:
            self.established[name] = definition
            if former:
                self._settle(definition)
            if any("selectableFields" in version for version in definition.versions.values()):
                collection.set_fields(definition.objects.fields_of_stored)
        self._registry.resources.replace(old, new)
        if former:
            collection.end_watches()

    def _mark_terminating(self, definition: Definition) -> None:
        for resource in definition.resources.values():
            resource.terminating = True
        self._registry.resources.replace((), ())  # for discovery to hear of it

    def _settle(self, definition: Definition) -> None:
        def settled() -> None:
            definition.in_force_after = self._registry.store.revision

        definition.in_force_after = math.inf
        asyncio.get_running_loop().call_later(_SETTLING_SECONDS, settled)


def _outline(crd: Object) -> Object:
    crd["metadata"].pop("managedFields", None)
    for version in crd["spec"]["versions"]:
        version.pop("schema", None)
    return crd


def _is_servable(outline: Object) -> bool:
    """Anyone who may write the status may have put other names there."""
    accepted = outline["status"]["acceptedNames"]
    named = accepted["kind"] and accepted["plural"] == outline["spec"]["names"]["plural"]
    return bool(named) and holds(outline, "Established")


def _essence(outline: Object) -> tuple[object, ...]:
    metadata = outline["metadata"]
    return metadata["uid"], metadata.get("generation"), outline["status"]["acceptedNames"]
