"""What an aggregated API says of itself, for the OpenAPI v2 document."""

from pinnace.codec import json
from pinnace.endpoints.discovery import GroupVersion
from pinnace.endpoints.openapi import gnostic
from pinnace.endpoints.openapi.documents import Sections, v2_document
from pinnace.meta import log


def sections_of(other: GroupVersion) -> Sections:
    """None, if they would spoil the document."""
    try:
        sections = _own_sections(other)
        gnostic.encode_document(v2_document(sections, ""))
    except Exception as error:  # the other server may have sent anything
        log.error("Unusable OpenAPI document", group=other.group, err=error)
        return {}
    return sections


def _own_sections(other: GroupVersion) -> Sections:
    theirs, root = json.parse(other.openapi_v2), f"/apis/{other.group}/{other.version}/"
    paths = {
        path: item
        for path, item in theirs["paths"].items()
        if f"{path}/".startswith(root) or path == f"/apis/{other.group}/"
    }
    shared = {name: dict(theirs.get(name, {})) for name in ("definitions", "parameters")}
    return {"paths": paths, **shared}
