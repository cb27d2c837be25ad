"""The one OpenAPI v2 document, which is large, and of which a new definition changes little."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial

import orjson

from pinnace.codec import json
from pinnace.endpoints.negotiation import JSON
from pinnace.endpoints.openapi import gnostic
from pinnace.endpoints.openapi.documents import Contents, Sections, v2_document, v2_sections
from pinnace.endpoints.openapi.external import sections_of
from pinnace.meta.objects import Object


class WholeDocument:
    """Keeps its parts encoded: the built-in API, each custom resource and each aggregated API."""

    def __init__(self, version: str) -> None:
        self._version = version
        self._kept: dict[str, dict[Hashable, Sections]] = {}  # by media type

    def encode(self, contents: Contents, media: str) -> bytes:
        known = self._kept.get(media, {})
        parts = self._kept[media] = {
            key: known[key] if key in known else _encoded(make(), media)
            for key, make in _parts(contents)
        }
        merged: Sections = {name: {} for name in gnostic.V2_ENTRIES}
        for part in reversed(parts.values()):  # a name keeps the meaning that it was given first
            for name, entries in part.items():
                merged[name] |= entries
        document = v2_document(merged, self._version)
        return json.dump(document) if media == JSON else gnostic.encode_document(document)


def _parts(contents: Contents) -> Iterator[tuple[Hashable, Callable[[], Sections]]]:
    built_in = tuple(each for each in contents.resources if not each.custom)
    yield built_in, partial(v2_sections, Contents(contents.operations, built_in))
    for resource in contents.resources:
        if resource.custom:
            yield resource, partial(v2_sections, Contents(resources=(resource,)))
    for other in contents.external:
        yield (other.group, other.version, other.openapi_v2), partial(sections_of, other)


def _encoded(sections: Sections, media: str) -> Sections:
    def encode(section: str, value: Object) -> object:
        if media == JSON:
            return orjson.Fragment(json.dump(value))
        return gnostic.encode(gnostic.V2_ENTRIES[section], value)

    return {
        section: {name: encode(section, value) for name, value in entries.items()}
        for section, entries in sections.items()
    }
