"""Decides which requests a webhook, a policy or a binding applies to."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.meta.selectors import LabelSelector
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.mirror import Mirror
from pinnace.registry.resource import Resource
from pinnace.storage.record import Record

T = TypeVar("T")

GROUP = "admissionregistration.k8s.io"

# The version in which a rule asks to see the resource, and the names that it is limited to.
Route = tuple[Resource, Sequence[str]]


def is_namespace(resource: Resource) -> bool:
    return resource.plural == "namespaces" and not resource.group


def namespace_of(attempt: Attempt) -> Record:
    call = attempt.call
    record = attempt.resource.registry.store.collection("namespaces").get(call.namespace)
    if record is None:
        raise errors.not_found(Call(call.user, "get", plural="namespaces"), call.namespace)
    return record


def _allows(listed: Sequence[str], value: str) -> bool:
    return value in listed or "*" in listed


def _covers(rule: Object, resource: Resource, attempt: Attempt) -> bool:
    subresource = attempt.call.subresource
    return (
        rule.get("scope", "*") in ("*", "Namespaced" if resource.namespaced else "Cluster")
        and _allows(rule["operations"], attempt.operation)
        and _allows(rule["apiGroups"], resource.group)
        and _allows(rule["apiVersions"], resource.version)
        and any(
            plural in ("*", resource.plural) and part in ("*", subresource)
            for plural, _, part in (entry.partition("/") for entry in rule["resources"])
        )
    )


def _other_versions(attempt: Attempt) -> list[Resource]:
    resource, subresource = attempt.resource, attempt.call.subresource
    return [
        other
        for other in resource.registry.resources
        if other.plural == resource.plural
        and other is not resource
        and other.strategy.stored_as == resource.strategy.stored_as  # Events have two groups
        and (not subresource or subresource in other.subresources)
    ]


class Criteria:
    """The rules and selectors of a webhook, a policy or a binding."""

    def __init__(self, spec: Object) -> None:
        self._spec = spec

    def routes(self, member: str, attempt: Attempt) -> list[Route]:
        """What one list of rules says of any request like this one, the exact version first."""
        equivalent = self._spec.get("matchPolicy") == "Equivalent"
        rules = self._spec.get(member, ())
        return [
            (resource, rule.get("resourceNames", ()))
            for versions in ([attempt.resource], _other_versions(attempt) if equivalent else [])
            for rule in rules
            for resource in versions
            if _covers(rule, resource, attempt)
        ]

    @cached_property
    def _selectors(self) -> list[LabelSelector]:
        try:
            return [
                LabelSelector.of(self._spec.get(name, {}))
                for name in ("objectSelector", "namespaceSelector")
            ]
        except ValueError as error:
            raise errors.internal(str(error)) from None

    def selects(self, attempt: Attempt) -> bool:
        """Raises ApiError where the namespace cannot be found."""
        objects, namespaces = self._selectors
        if objects.requirements and not any(
            objects.matches(obj["metadata"].get("labels") or {})
            for obj in (attempt.obj, attempt.old)
            if obj and "metadata" in obj
        ):
            return False
        if not namespaces.requirements:
            return True
        labels = _namespace_labels(attempt)
        return labels is None or namespaces.matches(labels)


def _namespace_labels(attempt: Attempt) -> Mapping[str, str] | None:
    if not is_namespace(attempt.resource):
        return namespace_of(attempt).labels if attempt.resource.namespaced else None
    if attempt.obj and not attempt.call.subresource:
        return attempt.obj["metadata"].get("labels") or {}
    return namespace_of(attempt).labels


class Shortlists(Generic[T]):
    """Remembers, for each resource and operation, what could apply, until anything changes."""

    def __init__(self, find: Callable[[Attempt], list[T]], *sources: Mirror[Any]) -> None:
        self._find = find
        self._sources = sources
        self._generation = -1
        self._known: dict[tuple[Resource, str, str], list[T]] = {}

    def __getitem__(self, attempt: Attempt) -> list[T]:
        generation = attempt.resource.registry.resources.generation
        for source in self._sources:
            generation += source.generation
        if generation != self._generation:
            self._generation, self._known = generation, {}
        key = attempt.resource, attempt.call.subresource, attempt.operation
        if key not in self._known:
            self._known[key] = self._find(attempt)
        return self._known[key]
