"""Checks the kind and metadata of a resource that is embedded in a custom object."""

from collections.abc import Iterator

from pinnace.crds.problems import Problem, Sort
from pinnace.meta import names
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_identity, validate_metadata
from pinnace.meta.objects import Object


def check_embedded(obj: Object) -> list[Problem] | None:
    if not any(_errors(Field(obj))):
        return None
    return [Problem(lambda field, _: _errors(field.holding(obj)), Sort.RESOURCE)]


def _errors(obj: Field) -> Iterator[FieldError]:
    api_version, kind, metadata = obj["apiVersion"], obj["kind"], obj["metadata"]
    for member in (api_version, kind):
        if not member:
            yield member.invalid("must not be empty") if member.present else member.required()
    if api_version.text.count("/") > 1:
        yield api_version.invalid(f"unexpected GroupVersion string: {api_version.text}")
    yield from check_kind(kind)
    if metadata:
        named = metadata.holding({"name": "unnamed"} | metadata.value)
        yield from validate_identity(named, "namespace" in named, names.path_segment)
        yield from validate_metadata(named)


def check_kind(kind: Field) -> Iterator[FieldError]:
    if kind and (problems := names.dns_1035_label(kind.text.lower())):
        yield kind.invalid(f"may have mixed case, but should otherwise match: {','.join(problems)}")
