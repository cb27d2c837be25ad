"""Chooses how to answer, by the Accept header."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pinnace.meta.errors import ApiError

JSON = "application/json"
YAML = "application/yaml"
PROTOBUF = "application/vnd.kubernetes.protobuf"
ALL_MEDIA = (JSON, YAML, PROTOBUF)
TEXT_MEDIA = (JSON, YAML)

TABLE = "Table"
METADATA = "PartialObjectMetadata"
METADATA_LIST = "PartialObjectMetadataList"
OBJECT_VIEWS = tuple(
    f"meta.k8s.io/{version} {kind}"
    for version in ("v1", "v1beta1")
    for kind in (TABLE, METADATA, METADATA_LIST)
)
METADATA_VIEWS = tuple(view for view in OBJECT_VIEWS if not view.endswith(TABLE))


class Representation(NamedTuple):
    media: str
    kind: str = ""  # what the object is to be shown as, if not as itself
    api_version: str = ""  # of that kind
    pretty: bool = False


class _Range(NamedTuple):
    media: str
    parameters: dict[str, str]
    quality: float


@lru_cache(maxsize=256)
def negotiate(
    accept: str, offered: tuple[str, ...], views: tuple[str, ...] = (), custom: bool = False
) -> Representation | None:
    """`views` are the other kinds on offer. A custom object has protobuf for its metadata only."""
    for asked, parameters, _ in _ranges(accept or "*/*"):
        kind = parameters.get("as", "")
        api_version = f"{parameters.get('g', '')}/{parameters.get('v', '')}"
        if api_version == "/" and not kind:
            api_version = ""
        elif f"{api_version} {kind}" not in views:
            continue
        for media in offered:
            fits = asked in (media, "*/*", "application/*")
            lacks = media == PROTOBUF and (kind == TABLE or (custom and not kind))
            if fits and not lacks and parameters.get("stream", "watch") == "watch":
                return Representation(media, kind, api_version, parameters.get("pretty") == "1")
    return None


def _ranges(accept: str) -> list[_Range]:
    found = []
    for clause in accept.split(","):
        media, *rest = (part.strip() for part in clause.split(";"))
        parameters = {
            key.strip(): text.strip() for key, _, text in (p.partition("=") for p in rest)
        }
        try:
            quality = float(parameters.get("q", 1))
        except ValueError:
            quality = 0
        found.append(_Range("*/*" if media == "*" else media, parameters, quality))
    return sorted(found, key=lambda each: (-each.quality, each.media.count("*")))


def not_acceptable(accept: str, offered: Sequence[str], suffix: str = "") -> ApiError:
    if all(each.media not in (*ALL_MEDIA, "*/*") for each in _ranges(accept)):
        message = f"406: Not Acceptable\n\nAvailable representations: {', '.join(offered)}"
        return ApiError(406, "NotAcceptable", message, {})
    listed = ", ".join(media + suffix for media in offered)
    return ApiError(406, "NotAcceptable", f"only the following media types are accepted: {listed}")


def unsupported_media(accepted: Sequence[str]) -> ApiError:
    return ApiError(
        415,
        "UnsupportedMediaType",
        "the body of the request was in an unknown format - accepted media types include: "
        + ", ".join(accepted),
    )
