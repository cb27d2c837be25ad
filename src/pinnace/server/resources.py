"""Puts the built-in resources in a registry's table."""

from pinnace.kinds.catalog import strategy_for
from pinnace.meta.objects import join_api_version
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.server.options.flag import Pairs
from pinnace.server.releases import Release, path_of
from pinnace.server.runtime_config import turned_on


def install_built_in(registry: Registry, release: Release, runtime_config: Pairs) -> None:
    rows = {path_of(row): row for row in release.resources()}
    served = turned_on(runtime_config, [path for path, row in rows.items() if release.has(row)])
    versions: dict[str, set[str]] = {}
    for row in rows.values():
        versions.setdefault(row.plural, set()).add(join_api_version(row.group, row.version))
    resources = {
        path: Resource(
            registry,
            strategy_for,
            **vars(row),
            list_kind=f"{row.kind}List",
            deprecation=release.deprecations.get(path, ""),
            versions=frozenset(versions[row.plural]) if len(versions[row.plural]) > 1 else None,
        )
        for path, row in rows.items()
    }
    registry.resources.unserved += [each for path, each in resources.items() if path not in served]
    registry.resources.replace([], [each for path, each in resources.items() if path in served])
