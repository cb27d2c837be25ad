"""The Pod Security Standards: what a pod does that a level forbids, as of a version."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from pinnace.kinds.core.pods.annotations import APP_ARMOR, CONTAINER_SECCOMP, POD_SECCOMP
from pinnace.kinds.core.pods.probes import HOOKS, PROBES
from pinnace.kinds.core.pods.rules import all_containers
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote

_CONFINED = ("RuntimeDefault", "Localhost")
_CAPABILITIES = frozenset((
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE",
    "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
))  # fmt: skip
_VOLUMES = frozenset((
    "name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image",
    "persistentVolumeClaim", "projected", "secret",
))  # fmt: skip
# These two give the minor version from which each is allowed.
_SELINUX_TYPES = {
    "": 0, "container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31,
}  # fmt: skip
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
}


class Violation(NamedTuple):
    reason: str
    detail: str


Settings = dict[str | None, Any]  # by container; None is the pod itself


class _Subject:
    def __init__(self, pod: Object, minor: int) -> None:
        self.spec: Object = pod["spec"]
        self.annotations: dict[str, str] = pod["metadata"].get("annotations", {})
        self.containers = all_containers(self.spec)
        self.minor = minor
        self._contexts = {None: self.spec["securityContext"]} | {
            c["name"]: c["securityContext"] for c in self.containers if "securityContext" in c
        }

    def settings(self, member: str, *inner: str) -> Settings:
        """What is set at this path of each security context that has it."""
        found = (
            (owner, dig(context[member], *inner))
            for owner, context in self._contexts.items()
            if member in context
        )
        return {owner: value for owner, value in found if value is not None}

    def lacking(self, settings: Collection[str | None]) -> list[str]:
        return [c["name"] for c in self.containers if c["name"] not in settings]


def violations(pod: Object, level: str, minor: int) -> list[Violation]:
    """`pod` may be a template."""
    subject, strict = _Subject(pod, minor), level == "restricted"
    # Windows has no capabilities, seccomp or privilege escalation to restrict.
    linux = minor < 25 or dig(subject.spec, "os", "name") != "windows"
    checks: tuple[tuple[Callable[[_Subject], Iterable[Violation]], bool], ...] = (
        (_app_armor, True),
        (_default_capabilities, not (strict and minor >= 22)),
        (_host_namespaces, True),
        (_host_paths, not strict),
        (_host_ports, True),
        (_probe_hosts, minor >= 34),
        (_privileged, True),
        (_proc_mount, True),
        (_selinux, True),
        (_seccomp_annotations, minor < 19),
        (_seccomp_not_off, minor >= 19 and not strict),
        (_sysctls, True),
        (_host_process, True),
        (_escalation, strict and minor >= 8 and linux),
        (_no_capabilities, strict and minor >= 22 and linux),
        (_volume_types, strict),
        (_non_root, strict),
        (_not_user_zero, strict and minor >= 23),
        (_seccomp_on, strict and minor >= 19 and linux),
    )
    return [violation for check, applies in checks if applies for violation in check(subject)]


def _quoted(texts: Iterable[str]) -> str:
    return ", ".join(f'"{text}"' for text in texts)


def _plural(noun: str, things: Collection[Any]) -> str:
    return noun if len(things) == 1 else f"{noun}s"


def _listed(noun: str, texts: Collection[str]) -> str:
    return f"{_plural(noun, texts)} {_quoted(texts)}"


def _who(owners: Collection[str | None], *others: str) -> str:
    containers = [owner for owner in owners if owner is not None]
    pod = ["pod"] if None in owners else []
    return " and ".join(
        [*pod, *([_listed("container", containers)] if containers else []), *others]
    )


def _use(users: Collection[Any]) -> str:
    return "uses" if len(users) == 1 else "use"


def _other_than(settings: Settings, *allowed: Any) -> Settings:
    return {owner: value for owner, value in settings.items() if value not in allowed}


def _app_armor(pod: _Subject) -> Iterator[Violation]:
    fields = _other_than(pod.settings("appArmorProfile", "type"), *_CONFINED)
    notes = sorted(
        f"{key}={quote(text)}"
        for key, text in pod.annotations.items()
        if key.startswith(APP_ARMOR)
        and text not in ("", "runtime/default")
        and not text.startswith("localhost/")
    )
    if values := [*sorted(set(fields.values())), *notes]:
        who = _who(fields, _plural("annotation", notes)) if notes else _who(fields)
        yield Violation(
            _plural("forbidden AppArmor profile", values),
            f"{who} must not set AppArmor profile type to {_quoted(values)}",
        )


def _added_beyond(pod: _Subject, allowed: Collection[str]) -> Iterator[str]:
    added = pod.settings("capabilities", "add")
    extra = {owner: beyond for owner in added if (beyond := set(added[owner]).difference(allowed))}
    if extra:
        names = _quoted(sorted(set().union(*extra.values())))
        yield f"{_who(extra)} must not include {names} in securityContext.capabilities.add"


def _default_capabilities(pod: _Subject) -> Iterator[Violation]:
    for detail in _added_beyond(pod, _CAPABILITIES):
        yield Violation("non-default capabilities", detail)


def _no_capabilities(pod: _Subject) -> Iterator[Violation]:
    dropped = pod.settings("capabilities", "drop")
    details = list(_added_beyond(pod, ["NET_BIND_SERVICE"]))
    if keeping := pod.lacking({owner for owner in dropped if "ALL" in dropped[owner]}):
        details.insert(0, f'{_who(keeping)} must set securityContext.capabilities.drop=["ALL"]')
    if details:
        yield Violation("unrestricted capabilities", "; ".join(details))


def _host_namespaces(pod: _Subject) -> Iterator[Violation]:
    if shared := [
        f"{name}=true" for name in ("hostNetwork", "hostPID", "hostIPC") if name in pod.spec
    ]:
        yield Violation("host namespaces", ", ".join(shared))


def _host_paths(pod: _Subject) -> Iterator[Violation]:
    if names := [volume["name"] for volume in pod.spec.get("volumes", ()) if "hostPath" in volume]:
        yield Violation("hostPath volumes", _listed("volume", names))


def _volume_types(pod: _Subject) -> Iterator[Violation]:
    volumes = [volume for volume in pod.spec.get("volumes", ()) if not _VOLUMES.issuperset(volume)]
    if volumes:
        types = sorted({kind for volume in volumes for kind in volume} - _VOLUMES)
        yield Violation(
            "restricted volume types",
            f"{_listed('volume', [volume['name'] for volume in volumes])} {_use(volumes)} "
            f"{_listed('restricted volume type', types)}",
        )


def _host_ports(pod: _Subject) -> Iterator[Violation]:
    found = [
        (container["name"], str(port["hostPort"]))
        for container in pod.containers
        for port in container.get("ports", ())
        if "hostPort" in port
    ]
    if found:
        users, ports = dict(found), sorted({port for _, port in found})
        detail = f"{_who(users)} {_use(users)} {_plural('hostPort', ports)} {', '.join(ports)}"
        yield Violation("hostPort", detail)


def _probe_hosts(pod: _Subject) -> Iterator[Violation]:
    found = [
        (container["name"], holder[name][action]["host"])
        for container in pod.containers
        for holder, names in ((container, PROBES), (container.get("lifecycle", {}), HOOKS))
        for name in names
        if name in holder
        for action in ("httpGet", "tcpSocket")
        if "host" in holder[name].get(action, ())
    ]
    if found:
        users, hosts = (sorted(set(each)) for each in zip(*found, strict=True))
        what = "probe or lifecycle host"
        yield Violation(what, f"{_who(users)} {_use(users)} {_listed(what, hosts)}")


def _privileged(pod: _Subject) -> Iterator[Violation]:
    if owners := _other_than(pod.settings("privileged"), False):
        yield Violation(
            "privileged", f"{_who(owners)} must not set securityContext.privileged=true"
        )


def _set_otherwise(pod: _Subject, path: str, *allowed: str) -> Iterator[Violation]:
    if wrong := _other_than(pod.settings(*path.split(".")), *allowed):
        values = _quoted(sorted(set(wrong.values())))
        detail = f"{_who(wrong)} must not set securityContext.{path} to {values}"
        yield Violation(path.partition(".")[0], detail)


def _proc_mount(pod: _Subject) -> Iterator[Violation]:
    return _set_otherwise(pod, "procMount", "Default")


def _seccomp_not_off(pod: _Subject) -> Iterator[Violation]:
    return _set_otherwise(pod, "seccompProfile.type", *_CONFINED)


def _seccomp_on(pod: _Subject) -> Iterator[Violation]:
    profiles = pod.settings("seccompProfile")
    if off := list(_seccomp_not_off(pod)):
        yield from off
    elif None not in profiles and (unset := pod.lacking(profiles)):
        yield Violation(
            "seccompProfile",
            f'pod or {_who(unset)} must set securityContext.seccompProfile.type to "RuntimeDefault"'
            ' or "Localhost"',
        )


def _seccomp_annotations(pod: _Subject) -> Iterator[Violation]:
    keys = {POD_SECCOMP, *(CONTAINER_SECCOMP + container["name"] for container in pod.containers)}
    wrong = sorted(
        f"{key}={quote(text)}"
        for key, text in pod.annotations.items()
        if key in keys
        and text not in ("runtime/default", "docker/default")
        and not text.startswith("localhost/")
    )
    if wrong:
        detail = f"forbidden {_plural('annotation', wrong)} {', '.join(wrong)}"
        yield Violation("seccompProfile", detail)


def _allowed(since: dict[str, int], name: str, pod: _Subject) -> bool:
    return name in since and since[name] <= pod.minor


def _selinux(pod: _Subject) -> Iterator[Violation]:
    owners, types, members = [], set(), set()
    for owner, options in pod.settings("seLinuxOptions").items():
        kind, named = options.get("type", ""), options.keys() & {"user", "role"}
        if not _allowed(_SELINUX_TYPES, kind, pod):
            types.add(kind)
        elif not named:
            continue
        owners.append(owner)
        members |= named
    if owners:
        parts = [_listed("type", sorted(types))] if types else []
        parts += [f"{name} may not be set" for name in ("user", "role") if name in members]
        detail = f"{_who(owners)} set forbidden securityContext.seLinuxOptions: {'; '.join(parts)}"
        yield Violation("seLinuxOptions", detail)


def _sysctls(pod: _Subject) -> Iterator[Violation]:
    names = (sysctl["name"] for sysctl in pod.spec["securityContext"].get("sysctls", ()))
    if unsafe := [name for name in names if not _allowed(_SYSCTLS, name, pod)]:
        yield Violation("forbidden sysctls", ", ".join(unsafe))


def _host_process(pod: _Subject) -> Iterator[Violation]:
    if owners := _other_than(pod.settings("windowsOptions", "hostProcess"), False):
        detail = f"{_who(owners)} must not set securityContext.windowsOptions.hostProcess=true"
        yield Violation("hostProcess", detail)


def _escalation(pod: _Subject) -> Iterator[Violation]:
    if able := pod.lacking(_other_than(pod.settings("allowPrivilegeEscalation"), True)):
        yield Violation(
            "allowPrivilegeEscalation != false",
            f"{_who(able)} must set securityContext.allowPrivilegeEscalation=false",
        )


def _non_root(pod: _Subject) -> Iterator[Violation]:
    settings, reason = pod.settings("runAsNonRoot"), "runAsNonRoot != true"
    if roots := _other_than(settings, True):
        yield Violation(reason, f"{_who(roots)} must not set securityContext.runAsNonRoot=false")
    elif None not in settings and (unset := pod.lacking(settings)):
        yield Violation(reason, f"pod or {_who(unset)} must set securityContext.runAsNonRoot=true")


def _not_user_zero(pod: _Subject) -> Iterator[Violation]:
    if roots := [owner for owner, user in pod.settings("runAsUser").items() if user == 0]:
        yield Violation("runAsUser=0", f"{_who(roots)} must not set runAsUser=0")
