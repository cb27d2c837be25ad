"""VolumeAttachment."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.sources import validate_csi_driver_name
from pinnace.kinds.core.volume_spec import default_volume_spec, validate_inline_volume_spec
from pinnace.kinds.rules import ALL_BUT_STATUS, cell
from pinnace.meta import names
from pinnace.meta.checks import at_most_bytes, immutable, named, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import byte_length
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_METADATA_BYTES = 256 * 1024
_ERRORS = ("attachError", "detachError")
_SOURCES = "exactly one of inlineVolumeSpec and persistentVolumeName"


class VolumeAttachmentStrategy(Strategy):
    unconditional_update = False
    returns_deleted = True
    status_keeps = ALL_BUT_STATUS
    columns = (
        NAME,
        Column("Attacher", cell("spec.attacher"), format="name"),
        Column("PV", cell("spec.source.persistentVolumeName")),
        Column("Node", cell("spec.nodeName")),
        Column("Attached", cell("status.attached"), "boolean"),
        AGE,
    )

    def default(self, attachment: Object) -> None:
        if inline := attachment["spec"]["source"].get("inlineVolumeSpec"):
            default_volume_spec(inline)

    def prepare_status(self, attachment: Object, old: Object) -> None:
        super().prepare_status(attachment, old)
        for name in _ERRORS:
            attachment["status"].get(name, {}).pop("errorCode", None)  # its feature is off

    def validate(self, attachment: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(attachment)["spec"]
        yield from required(spec["attacher"])
        yield from _validate_source(spec["source"])
        yield from named(spec["nodeName"], names.dns_subdomain)
        if old:
            yield from immutable(spec, old["spec"])
            return
        yield from validate_csi_driver_name(spec["attacher"])
        if (volume := spec["source"]["persistentVolumeName"]).present:
            yield from named(volume, names.dns_subdomain)

    def validate_status(self, attachment: Object, old: Object) -> Iterator[FieldError]:
        status = Field(attachment)["status"]
        metadata = status["attachmentMetadata"]
        size = sum(byte_length(key + value.text) for key, value in metadata.entries())
        if size > _METADATA_BYTES:
            yield metadata.too_long(_METADATA_BYTES)
        for name in _ERRORS:
            if at_most_bytes(status[name]["message"], 1024):
                yield status[name]["message"].too_long(_METADATA_BYTES)


def _validate_source(source: Field) -> Iterator[FieldError]:
    if not source:
        yield source.required(f"must specify {_SOURCES}")
    elif len(source) > 1:
        yield source.forbidden(f"must specify {_SOURCES}")
    elif "inlineVolumeSpec" in source:
        yield from validate_inline_volume_spec(source["inlineVolumeSpec"])
    else:
        yield from required(
            source["persistentVolumeName"], "must specify non empty persistentVolumeName"
        )
