"""The volumes that are made of files: secret, configMap, downwardAPI and projected."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.downward import IN_FILES, validate_field_ref, validate_resource_ref
from pinnace.kinds.core.pods.rules import descending_path
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.notes import noted

_OF_FILES = ("secret", "configMap", "downwardAPI")
_PROJECTIONS = (*_OF_FILES, "serviceAccountToken", "clusterTrustBundle", "podCertificate")


def _mode(holder: Field, name: str) -> Errors:
    if 0 <= holder.value.get(name, 0) <= 0o777:
        return ()
    return (holder[name].invalid("must be a number between 0 and 0777 (octal), both inclusive"),)


def _file_path(file: Field) -> Errors:
    text = file.value["path"]
    if text and text[0] != "/" and ".." not in text:
        return ()
    path = file["path"]
    if not text:
        return (path.required(),)
    errors = list(descending_path(path))
    # The kubelet keeps its own files under such names.
    if text.startswith("..") and not text.startswith("../"):
        errors.append(path.invalid("must not start with '..'"))
    return errors


def _keyed_file(item: Field) -> Errors:
    missing = () if item.value["key"] else (item["key"].required(),)
    return (*missing, *_file_path(item), *_mode(item, "mode"))


def _downward_file(item: Field) -> Iterator[FieldError]:
    yield from _file_path(item)
    if "fieldRef" in item.value:
        yield from validate_field_ref(item["fieldRef"], IN_FILES)
        if "resourceFieldRef" in item.value:
            yield item.invalid(
                "fieldRef and resourceFieldRef can not be specified simultaneously", "resource"
            )
    elif "resourceFieldRef" in item.value:
        yield from validate_resource_ref(item["resourceFieldRef"], in_file=True)
    else:
        yield item.required("one of fieldRef and resourceFieldRef is required")
    yield from _mode(item, "mode")


def validate_keyed_volume(source: Field, name: str) -> Iterator[FieldError]:
    """Files from a Secret or ConfigMap, which the member `name` names."""
    if name not in source.value:
        yield source[name].required()
    yield from _mode(source, "defaultMode")
    if "items" in source.value:
        for item in source["items"]:
            yield from _keyed_file(item)


def validate_downward_volume(source: Field) -> Iterator[FieldError]:
    yield from _mode(source, "defaultMode")
    for item in source.value.get("items", ()):
        yield from _downward_file(source.holding(item))


@noted
def validate_projected_volume(volume: Field) -> Iterator[FieldError]:
    yield from _mode(volume, "defaultMode")
    paths: set[str] = set()
    for source in volume["sources"]:
        kinds = source.value
        for kind in _PROJECTIONS if len(kinds) > 1 else kinds:
            if kind == "serviceAccountToken" and kind in kinds:
                yield from _token(source[kind], volume)
            elif kind in _OF_FILES and kind in kinds:
                yield from _projected_files(source[kind], kind, volume, paths)
        if len(kinds) > 1:
            yield source.forbidden("may not specify more than 1 volume type per source")


def _projected_files(
    source: Field, kind: str, volume: Field, paths: set[str]
) -> Iterator[FieldError]:
    downward = kind == "downwardAPI"
    if not downward and "name" not in source.value:
        yield source["name"].required()
    for index, item in enumerate(source.value.get("items", ())):
        if downward:
            yield from _downward_file(source.holding(item))
        else:
            yield from _keyed_file(source["items"].child(index, item))
        path = item["path"]
        if path in paths:
            shown = path if downward else source["name"].text
            yield volume.invalid("conflicting duplicate paths", shown)
        elif path:
            paths.add(path)


def _token(token: Field, volume: Field) -> Iterator[FieldError]:
    seconds = token.value["expirationSeconds"]
    if seconds < 600:
        yield token["expirationSeconds"].invalid("may not specify a duration less than 10 minutes")
    if seconds > 2**32:
        yield token["expirationSeconds"].invalid(
            "may not specify a duration larger than 2^32 seconds"
        )
    yield from _file_path(volume.holding(token.value))
