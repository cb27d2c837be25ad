"""Puts the built-in resources in a registry's table."""

from pinnace.kinds.catalog import strategy_for
from pinnace.meta import log
from pinnace.meta.objects import join_api_version
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource, ResourceTable
from pinnace.server.options.flag import Pairs
from pinnace.server.releases import Release, path_of
from pinnace.server.runtime_config import turned_on


def install_built_in(registry: Registry, release: Release, runtime_config: Pairs) -> None:
    rows = {path_of(row): row for row in release.resources()}
    served = turned_on(runtime_config, [path for path, row in rows.items() if release.has(row)])
    versions: dict[tuple[str, str], frozenset[str]] = {}
    for row in rows.values():
        known = versions.get((row.group, row.plural), frozenset())
        versions[row.group, row.plural] = known | {join_api_version(row.group, row.version)}
    several = {name: each for name, each in versions.items() if len(each) > 1}
    resources = {
        path: Resource(
            registry,
            strategy_for,
            **vars(row),
            list_kind=f"{row.kind}List",
            deprecation=release.deprecations.get(path, ""),
            versions=several.get((row.group, row.plural)),
        )
        for path, row in rows.items()
    }
    registry.resources.unserved += [each for path, each in resources.items() if path not in served]
    registry.resources.replace([], [each for path, each in resources.items() if path in served])


def log_group_versions(table: ResourceTable) -> None:
    """Those that are served now, and each that a definition adds later."""
    known: set[tuple[str, str]] = set()

    def log_new() -> None:
        nonlocal known
        served = table.group_versions()
        for group, version in served:
            if (group, version) not in known:
                log.info(f"Adding GroupVersion {group} {version} to ResourceManager")
        known = set(served)

    log_new()
    table.on_change(log_new)
