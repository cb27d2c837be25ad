"""The security contexts of a pod and its containers."""

import re
from collections.abc import Iterator

from pinnace.kinds.core.pods.rules import (
    INT32,
    Rule,
    Surroundings,
    choice,
    descending_path,
    where_set,
)
from pinnace.kinds.core.pods.systems import validate_windows_options
from pinnace.meta.checks import between, one_of
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import byte_length

PROFILE_TYPES = ("Localhost", "RuntimeDefault", "Unconfined")
_SYSCTL = r"([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?"
_IPC_SYSCTLS = (
    "kernel.sem", "kernel.shm", "kernel.shmall", "kernel.shmmax", "kernel.shmmni",
    "kernel.shm_rmid_forced", "kernel.msg", "kernel.msgmax", "kernel.msgmnb", "kernel.msgmni",
)  # fmt: skip


def _identity(number: Field) -> Errors:
    return between(number, 0, INT32)


def _seccomp(profile: Field) -> Iterator[FieldError]:
    kind = profile.value["type"]
    if not kind:
        yield profile["type"].required("type is required when seccompProfile is set")
    elif kind not in PROFILE_TYPES:
        yield profile["type"].unsupported(PROFILE_TYPES)
    if "localhostProfile" not in profile.value:
        if kind == "Localhost":
            yield profile["localhostProfile"].required("must be set when seccomp type is Localhost")
    elif kind == "Localhost":
        yield from descending_path(profile["localhostProfile"])
    else:
        yield profile["localhostProfile"].invalid(
            "can only be set when seccomp type is Localhost",
            {"Type": kind, "LocalhostProfile": profile.value["localhostProfile"]},
        )


def validate_app_armor(profile: Field) -> Iterator[FieldError]:
    kind, name = profile["type"], profile["localhostProfile"]
    if not kind:
        yield kind.required("type is required when appArmorProfile is set")
    elif kind.value not in PROFILE_TYPES:
        yield kind.unsupported(PROFILE_TYPES)
    elif kind.value != "Localhost":
        if name.present:
            yield name.invalid("can only be set when AppArmor type is Localhost")
    elif name.text != name.text.strip():
        yield name.invalid("must not be padded with whitespace")
    elif not name:
        yield name.required("must be set when AppArmor type is Localhost")
    if kind.value == "Localhost" and byte_length(name.text) > 4095:
        yield name.too_long(4095)


def _sysctls(sysctls: Field, spec: Object) -> Iterator[FieldError]:
    seen = set()
    for sysctl in sysctls:
        name = sysctl["name"]
        if not name:
            yield name.required()
        elif len(name) > 253 or not re.fullmatch(_SYSCTL, name.text):
            yield name.invalid(f"must have at most 253 characters and match regex ^{_SYSCTL}$")
        elif name.text in seen:
            yield name.duplicate()
        seen.add(name.text)
        # The first separator says which of the two spellings this is.
        slashed = "/" in name.text.partition(".")[0]
        dotted = name.text.translate(str.maketrans("./", "/.")) if slashed else name.text
        if spec.get("hostNetwork") and dotted.startswith("net."):
            yield name.invalid("may not be specified when 'hostNetwork' is true")
        elif spec.get("hostIPC") and (dotted in _IPC_SYSCTLS or dotted.startswith("fs.mqueue.")):
            yield name.invalid("may not be specified when 'hostIPC' is true")


_POD_IDENTITIES: dict[str, Rule] = {
    "fsGroup": _identity,
    "runAsUser": _identity,
    "runAsGroup": _identity,
    "supplementalGroups": lambda groups: [e for group in groups for e in _identity(group)],
}
_POD_POLICIES: dict[str, Rule] = {
    "fsGroupChangePolicy": choice("Always", "OnRootMismatch"),
    "seccompProfile": _seccomp,
    "windowsOptions": validate_windows_options,
    "appArmorProfile": validate_app_armor,
    "supplementalGroupsPolicy": choice("Merge", "Strict"),
    "seLinuxChangePolicy": choice("Recursive"),  # MountOption's feature is off
}


def validate_pod_security(spec: Field) -> Iterator[FieldError]:
    context = spec["securityContext"]
    if context.value:
        yield from where_set(context, _POD_IDENTITIES)
    if spec.value.get("shareProcessNamespace") and spec.value.get("hostPID"):
        yield context["shareProcessNamespace"].invalid(
            "ShareProcessNamespace and HostPID cannot both be enabled", True
        )
    if context.value:
        if "sysctls" in context.value:
            yield from _sysctls(context["sysctls"], spec.value)
        yield from where_set(context, _POD_POLICIES)


def validate_container_security(context: Field, around: Surroundings) -> Iterator[FieldError]:
    values = context.value
    privileged = values.get("privileged")
    if privileged and not around.allow_privileged:
        yield context["privileged"].forbidden("disallowed by cluster policy")
    for name in ("runAsUser", "runAsGroup"):
        if name in values:
            yield from _identity(context[name])
    if "procMount" in values:
        yield from one_of(context["procMount"], ("Default", "Unmasked"))
        if values["procMount"] == "Unmasked" and around.spec.get("hostUsers", True):
            yield context["procMount"].invalid("`hostUsers` must be false to use `Unmasked`")
    if "seccompProfile" in values:
        yield from _seccomp(context["seccompProfile"])
    if values.get("allowPrivilegeEscalation") is False:
        refusal = "cannot set `allowPrivilegeEscalation` to false and "
        if privileged:
            yield context.invalid(refusal + "`privileged` to true")
        for capability in values.get("capabilities", {}).get("add", ()):
            if capability == "CAP_SYS_ADMIN":
                yield context.invalid(refusal + "`capabilities.Add` CAP_SYS_ADMIN")
    if "windowsOptions" in values:
        yield from validate_windows_options(context["windowsOptions"])
    if "appArmorProfile" in values:
        yield from validate_app_armor(context["appArmorProfile"])
