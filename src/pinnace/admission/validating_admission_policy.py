"""Holds writes to the stored policies, wherever a binding applies one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pinnace.admission.dynamic.matching import GROUP, Shortlists
from pinnace.admission.plugin import Plugin
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource

if TYPE_CHECKING:
    from pinnace.admission.dynamic.enforcement import Enforcement
    from pinnace.admission.dynamic.policy import Policy

# A policy on these could lock everyone out, and so stop its own removal.
_REVIEW_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")


def _policy(policy: Object) -> Policy:
    from pinnace.admission.dynamic.policy import Policy

    return Policy(policy)


class ValidatingAdmissionPolicy(Plugin):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._policies = registry.mirror(f"validatingadmissionpolicies.{GROUP}", _policy)
        self._bindings = registry.mirror(f"validatingadmissionpolicybindings.{GROUP}", dict)
        self.rules = self._bindings
        self._candidates = Shortlists(self._enforcements, self._policies, self._bindings)

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        is_policy = resource.group == GROUP and "AdmissionPolicy" in resource.kind
        return not is_policy and resource.group not in _REVIEW_GROUPS

    async def validate(self, attempt: Attempt) -> None:
        refusal = None
        for enforcement in self._candidates[attempt]:
            found = await enforcement.refusal(attempt)  # each may have a warning to add
            refusal = refusal or found
        if refusal:
            raise refusal

    def _enforcements(self, attempt: Attempt) -> list[Enforcement]:
        from pinnace.admission.dynamic.enforcement import Enforcement

        bound: dict[str, list[Object]] = {}
        for binding in sorted(self._bindings, key=lambda each: each["metadata"]["name"]):
            bound.setdefault(binding["spec"]["policyName"], []).append(binding)
        found = [
            Enforcement(policy, bindings, attempt)
            for name, bindings in sorted(bound.items())
            if (policy := self._policies.get(name))
        ]
        return [enforcement for enforcement in found if enforcement.reach.included]
