"""Metrics that are read off the server's state."""

from collections.abc import Callable, Iterator, Mapping

from pinnace.meta.metrics import Labels, gauge
from pinnace.meta.objects import qualified
from pinnace.observe.process import watch_process
from pinnace.registry.registry import Registry

_STORED = gauge("apiserver_storage_objects", "Objects stored.", "resource")
_BY_RESOURCE = gauge("apiserver_resource_objects", "Objects stored.", "group resource")
_BUILD = gauge("kubernetes_build_info", "The release served.", "major minor git_version")
_HEALTH = gauge("kubernetes_healthcheck", "Whether each health check passes.", "name type")


def watch_state(
    registry: Registry, git_version: str, checks: Mapping[str, Mapping[str, Callable[[], bool]]]
) -> None:
    """`checks` are by endpoint and name."""

    def counts() -> Iterator[tuple[Labels, float]]:
        for name, resource in registry.resources.stored().items():
            yield (resource.group, resource.plural), len(registry.store.collection(name))

    _BY_RESOURCE.read = counts
    _STORED.read = lambda: (((qualified(plural, group),), n) for (group, plural), n in counts())
    _BUILD[(*git_version.removeprefix("v").split(".")[:2], git_version)].value = 1
    _HEALTH.read = lambda: (
        ((name, endpoint), int(check()))
        for endpoint, named in checks.items()
        for name, check in named.items()
    )
    watch_process()
