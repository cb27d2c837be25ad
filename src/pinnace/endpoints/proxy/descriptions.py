"""Fetches what an aggregated API says of itself, for discovery and for OpenAPI."""

import contextlib
from typing import Any

from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.endpoints.discovery import GroupVersion
from pinnace.endpoints.negotiation import JSON
from pinnace.endpoints.proxy.aggregated import AggregatedApi
from pinnace.meta.objects import Object, dig
from pinnace.registry.form import Form
from pinnace.registry.services import Unreachable
from pinnace.transport.remote import CallError

_AGGREGATED = f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_DISCOVERY = Form("apidiscovery.k8s.io/v2", "APIGroupDiscoveryList")
_LEGACY = Form("v1", "APIResourceList")
_NO_KIND = {"group": "", "version": "", "kind": ""}


class Description:
    """What a back end sends is made canonical here, so that it cannot spoil others' documents."""

    def __init__(self, api: AggregatedApi) -> None:
        self._api = api
        self._listing: Object = {"version": api.version, "freshness": "Stale"}
        self._v2, self._v3 = b"", ""
        self._v2_tag = ""

    def entry(self) -> GroupVersion:
        api = self._api
        priorities = api.spec["groupPriorityMinimum"], api.spec["versionPriority"]
        return GroupVersion(api.group, api.version, *priorities, self._listing, self._v2, self._v3)

    async def refresh(self) -> bool:
        """Says whether its discovery is current. Its last OpenAPI is kept while it is not."""
        resources = await self._resources() if self._api.available else None
        self._listing = {"version": self._api.version}
        self._listing |= {"resources": resources} if resources else {}
        self._listing["freshness"] = "Stale" if resources is None else "Current"
        return resources is not None

    async def refresh_openapi(self) -> None:
        name = self._api.path.lstrip("/")
        url = dig(await self._document("/openapi/v3", JSON), "paths", name, "serverRelativeURL")
        if isinstance(url, str) and url.partition("?")[0] == f"/openapi/v3/{name}":
            self._v3 = url
        known = [("If-None-Match", self._v2_tag)] if self._v2_tag else []
        with contextlib.suppress(Unreachable, CallError):
            reply = await self._api.get("/openapi/v2", [("Accept", JSON), *known])
            if reply.status == 200:
                self._v2, self._v2_tag = reply.body, reply.header("etag")

    async def _resources(self) -> list[Object] | None:
        api = self._api
        with contextlib.suppress(DecodeError):
            found = await self._document("/apis", _AGGREGATED)
            if dig(found, "kind") == _DISCOVERY.kind:
                return [
                    _with_kinds(resource)
                    for group in _DISCOVERY.conform(found)["items"] or ()
                    if group["metadata"].get("name", "") == api.group
                    for version in group.get("versions", ())
                    if version["version"] == api.version
                    for resource in version.get("resources", ())
                ]
            if found := await self._document(api.path, JSON):
                return _from_legacy(_LEGACY.conform(found)["resources"] or [])
        return None

    async def _document(self, path: str, accept: str) -> Any:
        try:
            reply = await self._api.get(path, [("Accept", accept)])
            return json.parse(reply.body) if reply.status == 200 else None
        except (Unreachable, CallError, DecodeError):
            return None


def _with_kinds(resource: Object) -> Object:
    """Older clients crash on an entry that has none."""
    for each in (resource, *resource.get("subresources", ())):
        each.setdefault("responseKind", _NO_KIND)
    return resource


def _from_legacy(rows: list[Object]) -> list[Object]:
    resources: dict[str, Object] = {}
    for row in sorted(rows, key=lambda row: "/" in row["name"]):
        plural, _, subresource = row["name"].partition("/")
        kind = {name: row.get(name, "") for name in _NO_KIND}
        resource = resources.setdefault(
            plural,
            {
                "resource": plural,
                "responseKind": _NO_KIND if subresource else kind,
                "scope": "Namespaced" if row["namespaced"] else "Cluster",
                "singularResource": "" if subresource else row["singularName"],
                "verbs": None if subresource else row["verbs"],
            },
        )
        if subresource:
            part = {"subresource": subresource, "responseKind": kind, "verbs": row["verbs"]}
            resource.setdefault("subresources", []).append(part)
        else:
            resource |= {name: row[name] for name in ("shortNames", "categories") if name in row}
    return list(resources.values())
