"""What depends on a pod's operating system, and on sharing users or processes with the host."""

import re
from collections.abc import Iterator

from pinnace.kinds.core.pods.rules import all_containers, container_fields
from pinnace.meta import names
from pinnace.meta.checks import named
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import byte_length

_NOT_ON_WINDOWS = "cannot be set for a windows pod"
_LINUX_POD = (
    "securityContext.appArmorProfile", "securityContext.seLinuxOptions", "hostUsers", "hostPID",
    "hostIPC", "securityContext.seccompProfile", "securityContext.fsGroup",
    "securityContext.fsGroupChangePolicy", "securityContext.sysctls", "shareProcessNamespace",
    "securityContext.runAsUser", "securityContext.runAsGroup", "securityContext.supplementalGroups",
    "securityContext.supplementalGroupsPolicy", "securityContext.seLinuxChangePolicy",
)  # fmt: skip
_LINUX_CONTAINER = (
    "appArmorProfile", "seLinuxOptions", "seccompProfile", "capabilities", "readOnlyRootFilesystem",
    "privileged", "allowPrivilegeEscalation", "procMount", "runAsUser", "runAsGroup",
)  # fmt: skip
_NET_BIOS = r'[^\\/:*?"<>|.][^\\/:*?"<>|]{0,14}'
_DNS_LABEL = "[a-zA-Z0-9](?:[a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?"


def validate_os(spec: Field) -> Iterator[FieldError]:
    system = spec["os"]["name"]
    if not system:
        yield system.required()
    elif system.value == "linux":
        for holder in (spec, *container_fields(spec)):
            if (options := holder["securityContext"]["windowsOptions"]).present:
                yield options.forbidden("windows options cannot be set for a linux pod")
    elif system.value == "windows":
        for path in _LINUX_POD:
            if dig(spec.value, *path.split(".")) is not None:
                yield spec[path].forbidden(_NOT_ON_WINDOWS)
        for container in container_fields(spec):
            context = container["securityContext"]
            yield from (
                context[n].forbidden(_NOT_ON_WINDOWS) for n in _LINUX_CONTAINER if n in context
            )
    else:
        yield spec["os"].unsupported(("linux", "windows"), system.value)


def validate_windows_options(options: Field) -> Iterator[FieldError]:
    if "gmsaCredentialSpecName" in options:
        yield from named(options["gmsaCredentialSpecName"], names.dns_subdomain)
    if (credentials := options["gmsaCredentialSpec"]).present:
        if not credentials:
            yield credentials.invalid("gmsaCredentialSpec cannot be an empty string")
        elif byte_length(credentials.text) > 64 * 1024:
            yield credentials.invalid("gmsaCredentialSpec size must be under 64 KiB")
    if (user := options["runAsUserName"]).present:
        yield from (user.invalid(f"runAsUserName{p}") for p in _user_name_problems(user.text))


def _user_name_problems(name: str) -> Iterator[str]:
    domain, backslash, user = name.rpartition("\\")
    if not name:
        yield " cannot be an empty string"
    elif re.search(r"[\x00-\x1f\x7f]", name):
        yield " cannot contain control characters"
    elif "\\" in domain:
        yield " cannot contain more than one backslash"
    else:
        if byte_length(domain) >= 256:
            yield "'s Domain length must be under 256 characters"
        if backslash and not re.fullmatch(rf"{_NET_BIOS}|{_DNS_LABEL}(?:\.{_DNS_LABEL})*", domain):
            yield "'s Domain doesn't match the NetBios nor the DNS format"
        if not user:
            yield "'s User cannot be empty"
        elif byte_length(user) > 104:
            yield "'s User length must not be longer than 104 characters"
        if user and not user.strip(". "):
            yield "'s User cannot contain only periods or spaces"
        if re.search(r'["/\\:;|=,+*?<>@\[\]]', user):
            yield "'s User cannot contain the following characters: \"/\\:;|=,+*?<>@[]"


def _host_process(holder: Object) -> bool | None:
    context = holder.get("securityContext")
    if not context or "windowsOptions" not in context:
        return None
    chosen: bool | None = context["windowsOptions"].get("hostProcess")
    return chosen


def validate_host_process(spec: Field, allow_privileged: bool) -> Iterator[FieldError]:
    of_pod = _host_process(spec.value)
    own = [*map(_host_process, all_containers(spec.value))]
    if of_pod is not None:
        for container, chosen in zip(container_fields(spec), own, strict=True):
            if chosen not in (None, of_pod):
                yield container["securityContext"]["windowsOptions"]["hostProcess"].invalid(
                    "pod hostProcess value must be identical if both are specified, was "
                    + str(of_pod).lower()
                )
    if not of_pod and True not in own:
        return
    effective = {bool(of_pod if chosen is None else chosen) for chosen in own}
    if True not in effective:
        return
    if False in effective:
        yield spec.invalid(
            "If pod contains any hostProcess containers then all containers must be HostProcess "
            "containers",
            "",
        )
    if not spec["hostNetwork"]:
        yield spec["hostNetwork"].invalid(
            "hostNetwork must be true if pod contains any hostProcess containers", False
        )
    if not allow_privileged:
        yield spec.forbidden("hostProcess containers are disallowed by cluster policy")


def validate_own_users(spec: Field) -> Iterator[FieldError]:
    """For a pod in a user namespace of its own."""
    for name, shown in (("hostNetwork",) * 2, ("hostPID", "HostPID"), ("hostIPC", "HostIPC")):
        if spec[name]:
            yield spec[shown].forbidden("when `hostUsers` is false")
    for container in container_fields(spec):
        if container["volumeDevices"]:
            yield container["volumeDevices"].forbidden("when `hostUsers` is false")
