"""One state of an established definition, and the resources that it makes."""

from __future__ import annotations

import base64
import hashlib
import re
from functools import cached_property
from typing import TYPE_CHECKING

from pinnace.crds.places import PRESERVE
from pinnace.meta.objects import Object, dig
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.schema.facts import SubresourceFacts
from pinnace.storage.record import Record

if TYPE_CHECKING:
    from pinnace.crds.objects import Objects
    from pinnace.registry.strategy import Strategy

_VERBS = ("delete", "deletecollection", "get", "list", "patch", "create", "update", "watch")
_PART_VERBS = ("get", "patch", "update")
_VERSION = re.compile("v([0-9]{1,18})(?:(alpha|beta)([0-9]{1,18}))?")


def version_order(version: str) -> tuple[int, int, int, str]:
    """Sorts the preferred version first: v2, v1, v2beta1, v1alpha1, then others by name."""
    if parts := _VERSION.fullmatch(version):
        return (None, "beta", "alpha").index(parts[2]), -int(parts[1]), -int(parts[3] or 0), ""
    return 3, 0, 0, version


class Definition:
    """Its schemas, which can be large, stay in the record until an object needs them."""

    def __init__(self, registry: Registry, record: Record, outline: Object) -> None:
        spec = outline["spec"]
        self.registry = registry
        self.record = record
        self.name = record.name
        self.group: str = spec["group"]
        self.names: Object = outline["status"]["acceptedNames"]
        self.versions: dict[str, Object] = {
            version["name"]: version for version in spec["versions"]
        }
        self.storage_version = next(name for name, v in self.versions.items() if v["storage"])
        self.webhook: Object | None = None
        if dig(spec, "conversion", "strategy") == "Webhook":
            self.webhook = spec["conversion"]["webhook"]
        self.preserves_unknown: bool = spec.get("preserveUnknownFields", False)
        # What is stored after this revision needs no pruning or defaults when it is read.
        only_schema = outline["metadata"].get("generation") == 1 and len(self.versions) == 1
        self.in_force_after: float = record.revision if only_schema else registry.store.revision
        self.resources = {name: self._resource(name, spec["scope"]) for name in self.versions}
        self.served = [self.resources[name] for name, v in self.versions.items() if v["served"]]

    @cached_property
    def objects(self) -> Objects:
        from pinnace.crds.objects import Objects

        return Objects(self)

    def schema(self, version: str) -> Object:
        """A fresh copy."""
        found = next(v for v in self.record.load()["spec"]["versions"] if v["name"] == version)
        return dig(found, "schema", "openAPIV3Schema") or {"type": "object", PRESERVE: True}

    def _resource(self, version: str, scope: str) -> Resource:
        names, declared = self.names, self.versions[version].get("subresources", {})
        subresources = {
            "status": SubresourceFacts(self.group, version, names["kind"], _PART_VERBS),
            "scale": SubresourceFacts("autoscaling", "v1", "Scale", _PART_VERBS),
        }
        stored_kind = f"{self.group}/{self.storage_version}/{names['kind']}".encode()
        digest = base64.b64encode(hashlib.sha256(stored_kind).digest()[:8]).decode()
        return Resource(
            self.registry,
            self._strategy,
            self.group,
            version,
            names["plural"],
            names.get("singular", ""),
            names["kind"],
            names.get("listKind", ""),
            namespaced=scope == "Namespaced",
            verbs=_VERBS,
            short_names=names.get("shortNames", ()),
            categories=names.get("categories", ()),
            storage_version_hash=digest if self.versions[self.storage_version]["served"] else "",
            subresources={name: facts for name, facts in subresources.items() if name in declared},
            custom=True,
            definition=self.record,
            deprecation=self._deprecation(version),
            versions=frozenset(f"{self.group}/{name}" for name in self.versions),
        )

    def _strategy(self, resource: Resource) -> Strategy:
        from pinnace.crds.custom import CustomStrategy

        return CustomStrategy(resource, self)

    def _deprecation(self, version: str) -> str:
        if not self.versions[version].get("deprecated"):
            return ""
        current = [n for n, v in self.versions.items() if v["served"] and not v.get("deprecated")]
        best, kind = min([version, *current], key=version_order), self.names["kind"]
        advice = f"; use {self.group}/{best} {kind}" if best != version else ""
        standard = f"{self.group}/{version} {kind} is deprecated{advice}"
        return str(self.versions[version].get("deprecationWarning", standard))
