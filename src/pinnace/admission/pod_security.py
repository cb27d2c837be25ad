"""PodSecurity: a namespace's labels say which standard its pods are held to, and how firmly."""

import asyncio
import re
from collections.abc import Mapping
from typing import NamedTuple

from pinnace.admission.plugin import Plugin
from pinnace.meta import errors
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import join_messages, quote
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.storage.selection import Selection

_PREFIX = "pod-security.kubernetes.io/"
_LEVELS = ("privileged", "baseline", "restricted")
_MODES = ("enforce", "audit", "warn")
_EXEMPTIONS = ("namespaces", "usernames", "runtimeClasses")
_CONFIGURATIONS = [
    f"pod-security.admission.config.k8s.io/{version}" for version in ("v1", "v1beta1", "v1alpha1")
]
_TEMPLATES = {
    ("", "podtemplates"): ("template",),
    ("", "replicationcontrollers"): ("spec", "template"),
    ("apps", "daemonsets"): ("spec", "template"),
    ("apps", "deployments"): ("spec", "template"),
    ("apps", "replicasets"): ("spec", "template"),
    ("apps", "statefulsets"): ("spec", "template"),
    ("batch", "jobs"): ("spec", "template"),
    ("batch", "cronjobs"): ("spec", "jobTemplate", "spec", "template"),
}
_MOST_CHECKED = 3000  # of the pods already in a namespace whose level is raised


class _Standard(NamedTuple):
    level: str = "privileged"
    version: str = "latest"

    def __str__(self) -> str:
        return f"{self.level}:{self.version}"

    def violations(self, pod: Object) -> list[tuple[str, str]]:
        if self.level == "privileged":
            return []
        from pinnace.admission.pod_standards import violations

        minor = 10**18 if self.version == "latest" else int(self.version.removeprefix("v1."))
        return list(violations(pod, self.level, minor))

    def verdict(self, pod: Object) -> str:
        """Empty for a pod that meets it."""
        details = ", ".join(f"{reason} ({detail})" for reason, detail in self.violations(pod))
        return details and f'PodSecurity "{self}": {details}'


class _Policy(NamedTuple):
    standards: Mapping[str, _Standard]  # by mode
    errors: list[FieldError]
    demands: Mapping[str, _Standard]  # the standards that forbid something
    enforced: str  # as the audit log has it


def _read(
    settings: Field, prefix: str, defaults: Mapping[str, _Standard]
) -> tuple[dict[str, _Standard], list[FieldError]]:
    """A level that cannot be read is enforced at its strictest, and otherwise ignored."""
    standards, problems = {}, []
    for mode in _MODES:
        level, version = settings.key(prefix + mode), settings.key(f"{prefix}{mode}-version")
        standard = defaults[mode]
        if level.value in _LEVELS:
            standard = standard._replace(level=level.value)
        elif level.present:
            problems.append(level.invalid(f"must be one of {', '.join(_LEVELS)}"))
            standard = standard._replace(level="restricted" if mode == "enforce" else "privileged")
        if version.present:
            known = re.fullmatch(r"latest|v1\.(0|[1-9][0-9]{0,17})", str(version.value))
            standard = standard._replace(version=version.value if known else "latest")
            if not known:
                problems.append(version.invalid('must be "latest" or "v1.x"'))
        standards[mode] = standard
    return standards, problems


def _is_stricter(one: _Standard, other: _Standard) -> bool:
    return _LEVELS.index(one.level) > _LEVELS.index(other.level)


class PodSecurity(Plugin):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._defaults: Mapping[str, _Standard] = dict.fromkeys(_MODES, _Standard())
        self._exempt: dict[str, frozenset[str]] = dict.fromkeys(_EXEMPTIONS, frozenset())
        self._labels = registry.mirror("namespaces", _own_labels)
        self._policies: dict[tuple[tuple[str, str], ...], _Policy] = {}

    def configure(self, configuration: Object) -> None:
        kind = configuration.get("apiVersion"), configuration.get("kind")
        if kind[0] not in _CONFIGURATIONS or kind[1] != "PodSecurityConfiguration":
            raise ValueError(f"expected a PodSecurityConfiguration of {_CONFIGURATIONS[0]}")
        _only(configuration, "", ["apiVersion", "kind", "defaults", "exemptions"])
        settings = [*_MODES, *(f"{mode}-version" for mode in _MODES)]
        defaults = _only(configuration.get("defaults") or {}, "defaults.", settings)
        given = Field({name: value for name, value in defaults.items() if value}, "defaults")
        self._defaults, problems = _read(given, "", self._defaults)
        if problems:
            raise ValueError(join_messages(map(str, problems)))
        exemptions = _only(configuration.get("exemptions") or {}, "exemptions.", list(_EXEMPTIONS))
        for name, listed in exemptions.items():
            if not isinstance(listed or [], list) or not all(
                each and isinstance(each, str) for each in listed or ()
            ):
                raise ValueError(f"exemptions.{name} must be a list of names")
            self._exempt[name] = frozenset(listed or ())

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        named = resource.group, resource.plural
        if operation not in ("CREATE", "UPDATE"):
            return False
        if named == ("", "pods"):
            return subresource in ("", "ephemeralcontainers", "resize")
        return not subresource and (named == ("", "namespaces") or named in _TEMPLATES)

    def _policy(self, labels: tuple[tuple[str, str], ...]) -> _Policy:
        if policy := self._policies.get(labels):
            return policy
        given = dict(labels)
        standards, problems = _read(Field(given, "metadata.labels"), _PREFIX, self._defaults)
        enforce, warn = standards["enforce"], standards["warn"]
        # What is enforced on pods is, unless the labels say otherwise, warned of on workloads.
        chosen = given.get(f"{_PREFIX}enforce") in _LEVELS and f"{_PREFIX}warn" not in given
        if chosen and _is_stricter(enforce, warn):
            version = warn.version if f"{_PREFIX}warn-version" in given else enforce.version
            standards["warn"] = _Standard(enforce.level, version)
        if len(self._policies) > 1000:
            self._policies.clear()
        demands = {mode: each for mode, each in standards.items() if each.level != "privileged"}
        policy = self._policies[labels] = _Policy(standards, problems, demands, str(enforce))
        return policy

    async def validate(self, attempt: Attempt) -> None:
        call, resource = attempt.call, attempt.resource
        if resource.kind == "Namespace":
            await self._validate_namespace(attempt)
            return
        if call.namespace in self._exempt["namespaces"]:
            call.annotations[f"{_PREFIX}exempt"] = "namespace"
            return
        if call.user.name in self._exempt["usernames"]:
            call.annotations[f"{_PREFIX}exempt"] = "user"
            return
        is_pod = resource.kind == "Pod"
        if (labels := self._labels.get(call.namespace)) is None:
            await self.registry.store.catch_up()
            labels = self._labels.get(call.namespace)
        if labels is None and is_pod:
            raise errors.internal(f"failed to lookup namespace {quote(call.namespace)}")
        policy = self._policy(labels or ())
        if not is_pod:
            template = dig(attempt.obj, *_TEMPLATES[resource.group, resource.plural])
            self._judge(attempt, template, policy, enforce=False)
        elif attempt.old is None or _images(attempt.obj) != _images(attempt.old):
            self._judge(attempt, attempt.obj, policy, enforce=True)

    def _judge(self, attempt: Attempt, pod: Object, policy: _Policy, enforce: bool) -> None:
        notes, demands = attempt.call.annotations, policy.demands
        if demands and pod["spec"].get("runtimeClassName") in self._exempt["runtimeClasses"]:
            notes[f"{_PREFIX}exempt"] = "runtimeClass"
            return
        if policy.errors:
            problems = join_messages(map(str, policy.errors))
            notes[f"{_PREFIX}error"] = f"Failed to parse policy: {problems}"
        if enforce:
            notes[f"{_PREFIX}enforce-policy"] = policy.enforced
        else:
            demands = {mode: each for mode, each in demands.items() if mode != "enforce"}
        if not demands:
            return
        by_standard = {standard: standard.verdict(pod) for standard in set(demands.values())}
        verdicts = {mode: by_standard[standard] for mode, standard in demands.items()}
        if verdict := verdicts.get("audit"):
            notes[f"{_PREFIX}audit-violations"] = f"would violate {verdict}"
        if verdict := verdicts.get("enforce"):
            raise attempt.forbidden(f"violates {verdict}")
        if verdict := verdicts.get("warn"):
            attempt.call.warnings.append(f"would violate {verdict}")

    async def _validate_namespace(self, attempt: Attempt) -> None:
        labels = _own_labels(attempt.obj)
        policy, name = self._policy(labels), attempt.name
        before = attempt.old and self._policy(_own_labels(attempt.old))
        if policy.errors and (not before or before.errors != policy.errors):
            raise errors.invalid("", "Namespace", name, policy.errors)
        enforce = policy.standards["enforce"]
        if before:
            was = before.standards["enforce"]
            raised = _is_stricter(enforce, was) or enforce.version != was.version
            if enforce.level == "privileged" or not raised:
                return
        if name not in self._exempt["namespaces"]:
            if before:
                attempt.call.warnings += await self._existing_violations(name, enforce)
        elif policy.demands and policy.demands != self._policy(()).demands:
            labelled = {key.removeprefix(_PREFIX).removesuffix("-version") for key, _ in labels}
            ignored = (
                f"{mode}={each}" for mode, each in policy.demands.items() if mode in labelled
            )
            attempt.call.warnings.append(
                f"namespace {quote(name)} is exempt from Pod Security, and the policy "
                f"({', '.join(ignored)}) will be ignored"
            )

    async def _existing_violations(self, namespace: str, standard: _Standard) -> list[str]:
        records = self.registry.store.collection("pods").select(Selection(namespace)).records
        offenders: dict[str, list[str]] = {}
        for index, record in enumerate(records[:_MOST_CHECKED], 1):
            pod = record.load()
            exempt = pod["spec"].get("runtimeClassName") in self._exempt["runtimeClasses"]
            if not exempt and (found := standard.violations(pod)):
                reasons = ", ".join(reason for reason, _ in found)
                offenders.setdefault(reasons, []).append(record.name)
            if not index % 50:
                await asyncio.sleep(0)
        warnings = []
        if len(records) > _MOST_CHECKED:
            warnings.append(
                f"new PodSecurity enforce level only checked against the first {_MOST_CHECKED} of "
                f"{len(records)} existing pods"
            )
        if offenders:
            warnings.append(
                f"existing pods in namespace {quote(namespace)} violate the new PodSecurity "
                f'enforce level "{standard}"'
            )
        return warnings + sorted(f"{_first_of(pods)}: {why}" for why, pods in offenders.items())


def _first_of(pods: list[str]) -> str:
    others = len(pods) - 1
    return pods[0] + (f" (and {others} other pod{'s' * (others > 1)})" if others else "")


def _own_labels(namespace: Object) -> tuple[tuple[str, str], ...]:
    labels = namespace["metadata"].get("labels", {})
    return tuple(item for item in labels.items() if item[0].startswith(_PREFIX))


def _images(pod: Object) -> dict[str, str | None]:
    """A change to anything else cannot make a pod less safe."""
    lists = (
        pod["spec"].get(k, ()) for k in ("initContainers", "containers", "ephemeralContainers")
    )
    return {container["name"]: container.get("image") for each in lists for container in each}


def _only(section: object, prefix: str, known: list[str]) -> Object:
    if not isinstance(section, dict):
        raise ValueError(f"{prefix.rstrip('.')} must be a mapping")
    if unknown := sorted(section.keys() - known):
        raise ValueError(f"unknown field {quote(prefix + unknown[0])}")
    return section
