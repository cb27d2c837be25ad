"""Converts an object between its versions, whose managers name its fields differently."""

from collections.abc import Awaitable, Callable

from pinnace.codec import json
from pinnace.meta.errors import ApiError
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


class Unconverted(Exception):
    """Ownership is worked out with no waiting: once `fetch` is done, work it out again."""

    def __init__(self, fetch: Callable[[], Awaitable[None]]) -> None:
        self.fetch = fetch


class RemoteConversions:
    """What a webhook has converted for one write.

    While it fails, versions are taken to name their fields alike: a finalizer must be removable
    after the operator, and its webhook, have gone.
    """

    def __init__(
        self, own: Type, remote: Callable[[Object, str], Awaitable[tuple[Type, Object]]]
    ) -> None:
        self._own = own
        self._remote = remote
        self._known: dict[tuple[str, bytes], tuple[Type, Object]] = {}
        self._failing = False

    def __call__(self, obj: Object, api_version: str) -> tuple[Type, Object]:
        if self._failing:
            return self._own, obj
        key = api_version, json.dump(obj)

        async def fetch() -> None:
            try:
                self._known[key] = await self._remote(obj, api_version)
            except ApiError:
                self._failing = True

        if key not in self._known:
            raise Unconverted(fetch)
        return self._known[key]
