"""Adds what aggregated APIs say of themselves to the OpenAPI v2 document."""

from collections.abc import Iterable

from pinnace.codec import json
from pinnace.endpoints.discovery import GroupVersion
from pinnace.endpoints.openapi.gnostic import Converter
from pinnace.meta import log
from pinnace.meta.objects import Object


def merge_v2(document: Object, others: Iterable[GroupVersion]) -> None:
    """A name that the document has already keeps its meaning."""
    for other in others:
        try:
            parts = _own_parts(other)
            Converter().convert(document | parts)
        except Exception as error:  # whatever is wrong with one must not spoil the rest
            log.error("Unusable OpenAPI document", group=other.group, err=error)
            continue
        for name, entries in parts.items():
            document[name] = dict(sorted((entries | document[name]).items()))


def _own_parts(other: GroupVersion) -> dict[str, Object]:
    theirs, root = json.parse(other.openapi_v2), f"/apis/{other.group}/{other.version}/"
    paths = {
        path: item
        for path, item in theirs["paths"].items()
        if f"{path}/".startswith(root) or path == f"/apis/{other.group}/"
    }
    shared = {name: dict(theirs.get(name, {})) for name in ("definitions", "parameters")}
    return {"paths": paths, **shared}
