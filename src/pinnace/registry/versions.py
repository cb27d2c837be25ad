"""Converts a built-in object between its versions, whose managers name its fields differently."""

from pinnace.meta.objects import Object, split_api_version
from pinnace.registry.resource import Resource
from pinnace.schema.model import Type


def convert(resource: Resource, obj: Object, api_version: str) -> tuple[Type, Object]:
    """The object may be partial, and gets no defaults. It stays as it is for a version left off."""
    source, target = (
        resource.registry.resources.find_any(*split_api_version(version), resource.plural)
        or resource
        for version in (obj["apiVersion"], api_version)
    )
    if source is not target:
        stored = source.strategy.to_stored(source.strategy.conform(obj))
        obj = target.strategy.conform(
            target.strategy.from_stored(stored) | {"apiVersion": api_version}
        )
    return target.strategy.type, obj
