"""/api and /apis: which groups, versions and resources are served."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from pinnace.crds.definition import version_order
from pinnace.endpoints.answers import choose, encode, page_not_found
from pinnace.endpoints.exchange import Exchange
from pinnace.endpoints.negotiation import Representation
from pinnace.meta import errors
from pinnace.meta.objects import Object, join_api_version
from pinnace.registry.resource import Resource, ResourceTable
from pinnace.schema import facts
from pinnace.transport.http import Response

_AGGREGATED = "APIGroupDiscoveryList"
_VIEWS = (f"apidiscovery.k8s.io/v2 {_AGGREGATED}",)
_CUSTOM_PRIORITY = (1000, 100)


class GroupVersion(NamedTuple):
    group: str
    version: str
    group_priority: int
    version_priority: int
    listing: Object  # its entry in aggregated discovery
    openapi_v2: bytes = b""  # the document of the other server that serves it
    openapi_v3: str = ""  # where that server has its own


def local_priorities(group: str, version: str) -> tuple[int, int]:
    """Of the group and of the version, for one that is built in or has definitions."""
    for each in facts.groups():
        if each.name == group and version in each.versions:
            return each.priority, each.versions[version]
    return _CUSTOM_PRIORITY


class Discovery:
    def __init__(self, table: ResourceTable) -> None:
        self._table = table
        self.address = ""  # the server's host and port, once it listens
        self.external: list[GroupVersion] = []
        self._groups: dict[str, list[GroupVersion]] | None = None
        self._aggregated: dict[tuple[bool, Representation], tuple[str, bytes]] = {}
        self._legacy: dict[tuple[tuple[str, ...], Representation], bytes] = {}
        table.on_change(self._forget)

    def set_external(self, versions: list[GroupVersion]) -> None:
        """Those that other servers serve. Each hides a local one of the same name."""
        if versions != self.external:
            self.external = versions
            self._forget()

    def paths(self) -> Iterator[str]:
        yield from ("/api", "/api/v1", "/apis", "/apis/")
        for group, versions in self.groups().items():
            if group:
                yield f"/apis/{group}"
                yield from (f"/apis/{group}/{each.version}" for each in versions)

    def groups(self) -> dict[str, list[GroupVersion]]:
        """In order of preference, as are the versions of each."""
        if self._groups is None:
            known = {(each.group, each.version): each for each in (*self._local(), *self.external)}
            self._groups = {}
            for each in sorted(known.values(), key=lambda each: (-each.group_priority, each.group)):
                self._groups.setdefault(each.group, []).append(each)
            for versions in self._groups.values():
                versions.sort(
                    key=lambda each: (-each.version_priority, version_order(each.version))
                )
        return self._groups

    async def serve(self, exchange: Exchange) -> Response:
        root, *steps = exchange.call.path.removeprefix("/").rstrip("/").split("/")
        unknown = root == "apis" and steps and (not steps[0] or steps[0] not in self.groups())
        if unknown or not root:
            return page_not_found()
        if exchange.request.method not in ("GET", "HEAD"):
            raise errors.method_not_allowed()
        how = choose(exchange, () if steps else _VIEWS)
        if how.kind:
            return self._aggregated_answer(exchange, root == "api", how)
        key = (root, *steps), how
        if key not in self._legacy:
            self._legacy[key] = encode(self._document(root, steps), how)
        return Response(200, [("Content-Type", how.media)], self._legacy[key])

    def _document(self, root: str, steps: list[str]) -> Object:
        match root, *steps:
            case ("api",):
                anywhere = {"clientCIDR": "0.0.0.0/0", "serverAddress": self.address}
                return {
                    "kind": "APIVersions",
                    "versions": [each.version for each in self.groups().get("", ())],
                    "serverAddressByClientCIDRs": [anywhere],
                }
            case ("apis",):
                groups = [self._group(name) for name in self.groups() if name]
                return {"kind": "APIGroupList", "apiVersion": "v1", "groups": groups}
            case "apis", group:
                return {"kind": "APIGroup", "apiVersion": "v1", **self._group(group)}
        group, version = ("", *steps) if root == "api" else steps
        if not (resources := self._resources(group, version)):
            raise errors.no_such_path()
        return {
            "kind": "APIResourceList",
            **({"apiVersion": "v1"} if group else {}),
            "groupVersion": join_api_version(group, version),
            "resources": [row for resource in resources for row in _legacy_rows(resource)],
        }

    def _group(self, name: str) -> Object:
        versions = [
            {"groupVersion": f"{name}/{each.version}", "version": each.version}
            for each in self.groups()[name]
        ]
        return {"name": name, "versions": versions, "preferredVersion": versions[0]}

    def _aggregated_answer(self, exchange: Exchange, core: bool, how: Representation) -> Response:
        if (core, how) not in self._aggregated:
            items = [
                {
                    "metadata": {"name": name} if name else {},
                    "versions": [v.listing for v in versions],
                }
                for name, versions in self.groups().items()
                if core != bool(name)
            ]
            head = {"kind": _AGGREGATED, "apiVersion": how.api_version, "metadata": {}}
            body = encode(head | {"items": items}, how)
            self._aggregated[core, how] = f'"{hashlib.sha512(body).hexdigest().upper()}"', body
        tag, body = self._aggregated[core, how]
        media = f"{how.media};g=apidiscovery.k8s.io;v=v2;as={_AGGREGATED}"
        headers = [("Cache-Control", "public"), ("Etag", tag), ("Vary", "Accept")]
        if exchange.request.headers.get("if-none-match") == tag:
            return Response(304, headers)
        return Response(200, [("Content-Type", media), *headers], body)

    def _local(self) -> Iterator[GroupVersion]:
        for group, version in self._table.group_versions():
            resources = [_aggregated_row(resource) for resource in self._resources(group, version)]
            listing = {"version": version, "resources": resources, "freshness": "Current"}
            yield GroupVersion(group, version, *local_priorities(group, version), listing)

    def _resources(self, group: str, version: str) -> list[Resource]:
        return sorted(self._table.within(group, version), key=lambda resource: resource.plural)

    def _forget(self) -> None:
        self._groups = None
        self._aggregated.clear()
        self._legacy.clear()


def _filled(**members: object) -> Object:
    return {name: value for name, value in members.items() if value}


def _legacy_rows(resource: Resource) -> Iterator[Object]:
    yield {
        "name": resource.plural,
        "singularName": resource.singular,
        "namespaced": resource.namespaced,
        "kind": resource.kind,
        "verbs": resource.offered_verbs,
    } | _filled(
        shortNames=resource.short_names,
        categories=resource.categories,
        storageVersionHash=resource.storage_version_hash,
    )
    for name, part in resource.subresources.items():
        foreign = (part.group, part.version) != (resource.group, resource.version)
        yield {
            "name": f"{resource.plural}/{name}",
            "singularName": "",
            "namespaced": resource.namespaced,
            **(_filled(group=part.group, version=part.version) if foreign else {}),
            "kind": part.kind,
            "verbs": part.verbs,
        }


def _aggregated_row(resource: Resource) -> Object:
    def response_kind(of: Resource | facts.SubresourceFacts) -> Object:
        spelt = resource.custom or (of.group, of.version) != (resource.group, resource.version)
        group, version = (of.group, of.version) if spelt else ("", "")
        return {"group": group, "version": version, "kind": of.kind}

    subresources = [
        {"subresource": name, "responseKind": response_kind(part), "verbs": part.verbs}
        for name, part in resource.subresources.items()
    ]
    return {
        "resource": resource.plural,
        "responseKind": response_kind(resource),
        "scope": "Namespaced" if resource.namespaced else "Cluster",
        "singularResource": resource.singular,
        "verbs": resource.offered_verbs,
    } | _filled(
        shortNames=resource.short_names, categories=resource.categories, subresources=subresources
    )
