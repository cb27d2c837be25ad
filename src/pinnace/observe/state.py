"""Metrics that are read off the server's state."""

from collections.abc import Callable, Iterator, Mapping

from pinnace.meta.metrics import Labels, counter, gauge
from pinnace.meta.objects import Object, dig, qualified
from pinnace.observe.process import watch_process
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record
from pinnace.storage.selection import EVERYTHING

_STORED = gauge("apiserver_storage_objects", "Objects stored.", "resource")
_BY_RESOURCE = gauge("apiserver_resource_objects", "Objects stored.", "group resource")
_BUILD = gauge("kubernetes_build_info", "The release served.", "major minor git_version")
_HEALTH = gauge("kubernetes_healthcheck", "Whether each health check passes.", "name type")
_UNAVAILABLE = gauge("aggregator_unavailable_apiservice", "1 while an API is down.", "name")
_OUTAGES = counter(
    "aggregator_unavailable_apiservice_total", "Times that an API went down.", "name reason"
)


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
    api_services = registry.store.collection("apiservices.apiregistration.k8s.io")
    api_services.observe(_count_outage)
    _UNAVAILABLE.read = lambda: (
        ((record.name,), int(_outage(record) is not None))
        for record in api_services.select(EVERYTHING).records
    )
    watch_process()


def _count_outage(old: Record | None, new: Record | None) -> None:
    if old and new and (outage := _outage(new)) and not _outage(old):
        _OUTAGES[new.name, outage.get("reason", "")].value += 1


def _outage(api_service: Record) -> Object | None:
    """The condition that says that it is down, if there is one."""
    conditions = dig(api_service.load(), "status", "conditions") or ()
    return next((c for c in conditions if (c["type"], c["status"]) == ("Available", "False")), None)
