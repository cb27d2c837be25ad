"""Finds the handler for a request that has passed the filters."""

from pinnace.endpoints.answers import json_answer, page_not_found
from pinnace.endpoints.discovery import Discovery
from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.endpoints.resources import Resources
from pinnace.meta import errors
from pinnace.registry.resource import ResourceTable


class Router:
    def __init__(self, table: ResourceTable, resources: Resources, discovery: Discovery) -> None:
        self._table = table
        self.resources = resources
        self.discovery = discovery
        self.paths: dict[str, Handler] = {}  # one that ends in a slash serves all below it too
        self.delegates: dict[tuple[str, str], Handler] = {}  # group versions served elsewhere

    async def route(self, exchange: Exchange) -> Answer:
        call = exchange.call
        if not call.plural:
            return await self._handler_for(call.path)(exchange)
        if self.delegates and (delegate := self.delegates.get((call.group, call.version))):
            return await delegate(exchange)
        resource = self._table.find(call.group, call.version, call.plural)
        if resource and resource.custom and call.namespace and not resource.namespaced:
            return page_not_found()
        if resource and (call.group or call.path.startswith("/api/")):
            return await self.resources.serve(exchange, resource)
        if call.group and not any(not r.custom for r in self._table if r.group == call.group):
            return page_not_found()
        raise errors.no_such_path()

    def _handler_for(self, path: str) -> Handler:
        if path in self.paths:
            return self.paths[path]
        match path.strip("/").split("/"):
            case [""]:
                return self._index
            case ["apis", group, version] if (group, version) in self.delegates:
                return self.delegates[group, version]
            case ["api" | "apis", *_]:
                return self.discovery.serve
        below = (served for served in self.paths if served.endswith("/"))
        return next((self.paths[p] for p in below if f"{path}/".startswith(p)), _not_found)

    async def _index(self, exchange: Exchange) -> Answer:
        paths = {*self.discovery.paths(), *(path.rstrip("/") for path in self.paths)}
        return json_answer({"paths": sorted(paths)})


async def _not_found(exchange: Exchange) -> Answer:
    return page_not_found()
