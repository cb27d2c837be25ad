"""--runtime-config: which of a release's APIs are turned on."""

from collections.abc import Collection

from pinnace.meta import log
from pinnace.schema import facts
from pinnace.server.options.flag import OptionError, Pairs, parse_bool

_ALL, _GA, _BETA, _ALPHA = _BROAD = ("api/all", "api/ga", "api/beta", "api/alpha")
# The alpha and beta versions that kube-apiserver serves when asked, and that are not here.
_MISSING = {
    "admissionregistration.k8s.io/v1alpha1", "admissionregistration.k8s.io/v1beta1",
    "coordination.k8s.io/v1alpha2", "coordination.k8s.io/v1beta1",
    "internal.apiserver.k8s.io/v1alpha1", "networking.k8s.io/v1beta1", "resource.k8s.io/v1alpha3",
    "resource.k8s.io/v1beta1", "resource.k8s.io/v1beta2", "storage.k8s.io/v1alpha1",
    "storage.k8s.io/v1beta1",
}  # fmt: skip


def turned_on(settings: Pairs, offered: Collection[str]) -> set[str]:
    """Of the offered paths, such as apps/v1/deployments. The narrowest setting decides."""
    wanted = {_normal(key): _value(key, text) for key, text in settings.items()}
    wanted.pop("api/legacy", None)
    if wanted == {_ALL: False}:
        raise OptionError("--runtime-config: api/all=false alone leaves nothing to serve")
    for key, on in wanted.items():
        _check(key, on, offered)

    def is_on(path: str) -> bool:
        group_version = path.rpartition("/")[0]
        stage = _BETA if "beta" in group_version.partition("/")[2] else _GA
        return next((wanted[k] for k in (path, group_version, stage, _ALL) if k in wanted), True)

    return set(filter(is_on, offered))


def is_empty(group_version: str) -> bool:
    """Of a built-in one: whether its resources are all removed, or behind a gate that is off."""
    version = group_version.partition("/")[2]
    return ("alpha" in version or "beta" in version) and group_version not in _MISSING


def _normal(key: str) -> str:
    """The core group may be written as v1, /v1 or api/v1."""
    short = key.removeprefix("api/")
    return f"/{short}" if short.partition("/")[0] == "v1" else key


def _value(key: str, text: str) -> bool:
    try:
        return parse_bool(text or "true")
    except ValueError as error:
        raise OptionError(f"--runtime-config: cannot use {key}={text}: {error}") from None


def _check(key: str, on: bool, offered: Collection[str]) -> None:
    if key in _BROAD:
        if on and key != _GA:
            log.warning(f"--runtime-config: {key} turns on no API that is off by default")
        return
    if any(f"{path}/".startswith(f"{key}/") for path in offered) and "/" in key:
        return
    group, version, *_ = f"{key}/".split("/")
    if {"group": group, "version": version} not in facts.shared_table("routes")["knownVersions"]:
        raise OptionError(f"--runtime-config: {key!r} is not a built-in group and version")
    if on and is_empty(f"{group}/{version}"):
        log.warning(f"--runtime-config: {key} has no effect: that version has no resources")
    elif on:
        raise OptionError(f"--runtime-config: {key} is not supported, so it cannot be turned on")
