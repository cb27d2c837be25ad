"""Serves /openapi/v2 and /openapi/v3. A document is built on first use, off the loop."""

import asyncio
import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import parse_qs

import orjson
from isal import igzip

from pinnace.codec import json
from pinnace.endpoints.discovery import Discovery, GroupVersion
from pinnace.endpoints.negotiation import JSON, negotiate
from pinnace.endpoints.openapi import gnostic, operations
from pinnace.endpoints.openapi.documents import Contents, v3_document
from pinnace.endpoints.openapi.whole import WholeDocument
from pinnace.meta import clock
from pinnace.registry.resource import ResourceTable
from pinnace.schema import facts
from pinnace.storage.record import Record
from pinnace.transport import compress
from pinnace.transport.http import Headers, Request, Response, header_tokens

_V2, _V3 = "/openapi/v2", "/openapi/v3"
_YEAR = 365 * 86400
# One thread, so that however many documents are asked for, the loop has one rival for the GIL.
_BUILDER = ThreadPoolExecutor(1, "openapi")


@cache
def _program_digest() -> bytes:
    """Clients keep a document for as long as its hash holds, so a new release must change it."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources + orjson.dumps(facts.shared_table("types"))).digest()


def _digest(definition: Record) -> bytes:
    return hashlib.sha256(definition.data).digest()


class _Document:
    def __init__(
        self, contents: Contents, encode: Callable[[Contents, str], bytes], version: str
    ) -> None:
        self.contents = contents
        self.modified = formatdate(clock.now(), usegmt=True)
        self._encode, self._version = encode, version
        self._bodies: dict[tuple[str, bool], asyncio.Future[bytes]] = {}

    @cached_property
    def hash(self) -> str:
        """Of all that it is built from, so that the index needs no document built."""
        digest = hashlib.sha512(_program_digest() + self._version.encode())
        digest.update(" ".join(each.path for each in self.contents.operations).encode())
        for each in self.contents.resources:
            names = (each.api_version, each.plural, each.kind, each.list_kind, [*each.subresources])
            digest.update(orjson.dumps(names))
            if each.definition:
                digest.update(each.definition.derived(_digest, _digest))
        for other in self.contents.external:
            digest.update(other.openapi_v2)
        return digest.hexdigest().upper()

    async def body(self, media: str, gzipped: bool) -> bytes:
        form = media, gzipped
        if form not in self._bodies:
            loop = asyncio.get_running_loop()
            self._bodies[form] = loop.run_in_executor(_BUILDER, self._build, *form)
        built = self._bodies[form]
        # Shielded, as others may be waiting for it when this client goes away.
        return built.result() if built.done() else await asyncio.shield(built)

    def _build(self, media: str, gzipped: bool) -> bytes:
        body = self._encode(self.contents, media)
        return igzip.compress(body, compresslevel=1, mtime=0) if gzipped else body


class OpenApi:
    def __init__(self, resources: ResourceTable, discovery: Discovery, version: str) -> None:
        self._resources = resources
        self._discovery = discovery
        self._external: list[GroupVersion] = []
        self._version = version
        self._generation = -1
        self._documents: dict[str, _Document] = {}  # by path
        self._whole = WholeDocument(version)

    async def serve(self, request: Request) -> Response:
        changed = self._generation != self._resources.generation
        if changed or self._external is not self._discovery.external:
            self._refresh()
        if request.path == _V3:
            return Response(200, [("Content-Type", "text/plain; charset=utf-8")], self._index())
        document = self._documents.get(request.path)
        if document is None:
            return Response(404, [])
        headers = [("Vary", "Accept")]
        media = _negotiate(request)
        if media is None:
            return Response(406, headers)
        etag = f'"{document.hash}"'
        headers += [("Content-Type", media), ("Etag", etag)]
        asked = parse_qs(request.query).get("hash") if request.path != _V2 else None
        if asked and asked[0] != document.hash:
            return Response(301, [*headers, ("Location", f"{request.path}?hash={document.hash}")])
        if asked:
            headers += _kept_for_ever()
        known = header_tokens(request.headers.get("if-none-match", ""))
        if {etag, f"W/{etag}", "*"}.intersection(known):
            return Response(304, [each for each in headers if each[0] != "Content-Type"])
        headers.append(("Last-Modified", document.modified))
        gzipped = request.path == _V2 and compress.accepts_gzip(request)
        if gzipped:
            headers += [("Content-Encoding", "gzip"), ("Vary", "Accept-Encoding")]
        return Response(200, headers, await document.body(media, gzipped))

    def _encode_v3(self, contents: Contents, media: str) -> bytes:
        document = v3_document(contents, self._version)
        return json.dump(document) if media == JSON else gnostic.encode_document(document)

    def _index(self) -> bytes:
        paths = {
            path.removeprefix(f"{_V3}/"): {"serverRelativeURL": f"{path}?hash={document.hash}"}
            for path, document in self._documents.items()
            if path != _V2
        }
        for other in self._external:
            if other.openapi_v3:
                name = operations.version_path(other.group, other.version)
                paths[name] = {"serverRelativeURL": other.openapi_v3}
        return json.dump({"paths": paths})

    def _refresh(self) -> None:
        """Keeps each document whose resources are the same as they were."""
        self._generation = self._resources.generation
        self._external = self._discovery.external
        parts = _contents(self._resources)
        whole = Contents(
            tuple(each for part in parts.values() for each in part.operations),
            tuple(self._resources),
            tuple(other for other in self._external if other.openapi_v2),
        )
        old = self._documents
        self._documents = {_V2: _Document(whole, self._whole.encode, self._version)}
        for name, contents in sorted(parts.items()):
            path = f"{_V3}/{name}"
            if path in old and old[path].contents == contents:
                self._documents[path] = old[path]
            else:
                self._documents[path] = _Document(contents, self._encode_v3, self._version)


def _contents(table: ResourceTable) -> dict[str, Contents]:
    """Of each v3 document, by its name in the index."""
    alone = list(operations.SERVER_OPERATIONS)
    parts = {}
    for group, version in table.group_versions():
        resources = tuple(sorted(table.within(group, version), key=lambda each: each.plural))
        built_in = not all(each.custom for each in resources)
        own = (operations.version_operation(group, version),) if built_in else ()
        parts[operations.version_path(group, version)] = Contents(own, resources)
        if built_in and group:
            alone.append(operations.group_operation(group))
    return parts | {each.path.strip("/"): Contents((each,)) for each in alone}


def _negotiate(request: Request) -> str | None:
    version = "v2" if request.path == _V2 else "v3"
    protobuf = f"application/com.github.proto-openapi.spec.{version}.v1.0+protobuf"
    older_name = protobuf.replace(".v1.0", "@v1.0")
    chosen = negotiate(request.headers.get("accept", ""), (JSON, protobuf, older_name))
    return chosen and chosen.media.replace("@", ".")


def _kept_for_ever() -> Headers:
    expires = formatdate(clock.now() + _YEAR, usegmt=True)
    return [("Cache-Control", "public, immutable"), ("Expires", expires)]
