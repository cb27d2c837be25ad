"""ResourceQuota: what a write adds is charged to the quotas of its namespace, or it is refused."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pinnace.admission.plugin import Plugin
from pinnace.admission.quota.ledger import Ledger, overspending
from pinnace.admission.quota.pending import PendingCharges
from pinnace.admission.quota.scopes import scopes_of
from pinnace.kinds.core.resources import Amounts
from pinnace.meta import errors, log
from pinnace.meta.objects import Object, qualified
from pinnace.meta.quantity import Quantity
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource

if TYPE_CHECKING:
    from pinnace.admission.quota.usage import Meter

UNCOUNTED = (
    "bindings", "events", "events.events.k8s.io", "localsubjectaccessreviews.authorization.k8s.io",
)  # fmt: skip
_CHARGED_UPDATES = (
    ("pods", ""),
    ("pods", "resize"),
    ("services", ""),
    ("persistentvolumeclaims", ""),
    ("persistentvolumeclaims", "status"),
    ("resourceclaims.resource.k8s.io", ""),
)
_CONFIGURATIONS = (
    ("apiserver.config.k8s.io/v1", "ResourceQuotaConfiguration"),
    ("resourcequota.admission.k8s.io/v1beta1", "Configuration"),
    ("resourcequota.admission.k8s.io/v1alpha1", "Configuration"),
)
_NOTHING = Quantity()


@lru_cache(maxsize=1024)
def _meter(resource: str) -> Meter:
    from pinnace.admission.quota.usage import meter_for  # it brings in much of the Pod kind

    return meter_for(resource)


class _Limited(NamedTuple):
    """What may be used only where a quota provides for it."""

    resource: str
    name_parts: list[str]
    scopes: list[Object]


class ResourceQuota(Plugin):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self.rules = self._quotas = registry.mirror("resourcequotas", lambda quota: quota)
        self._ledger = Ledger(registry)
        self._limited: list[_Limited] = []
        self.pending = PendingCharges()

    def configure(self, configuration: Object) -> None:
        if (configuration.get("apiVersion"), configuration.get("kind")) not in _CONFIGURATIONS:
            raise ValueError("expected a {1} of {0}".format(*_CONFIGURATIONS[0]))
        try:
            self._limited = [
                _Limited(
                    qualified(entry["resource"], entry.get("apiGroup", "")),
                    [str(part) for part in entry.get("matchContains") or ()],
                    [
                        {"scopeName": scope["scopeName"], "operator": "Exists", **scope}
                        for scope in entry.get("matchScopes") or ()
                    ],
                )
                for entry in configuration.get("limitedResources") or ()
            ]
        except (KeyError, TypeError):
            raise ValueError(
                "each of limitedResources needs a resource, and each of its matchScopes a scopeName"
            ) from None
        if self._limited:
            self.rules = None  # the want of a quota is then a reason to refuse

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        name = qualified(resource.plural, resource.group)
        if operation == "UPDATE":
            return (name, subresource) in _CHARGED_UPDATES
        if not resource.namespaced or name in UNCOUNTED or operation != "CREATE" or subresource:
            return False
        log.info(f"quota admission added evaluator for: {name}")
        return True

    async def validate(self, attempt: Attempt) -> None:
        call, obj, old = attempt.call, attempt.obj, attempt.old
        quotas = self._quotas.within(call.namespace)
        if not quotas and not self._limited:
            return
        resource = qualified(attempt.resource.plural, attempt.resource.group)
        if resource == "pods" and old and not call.subresource and not _gains_deadline(obj, old):
            return
        meter = _meter(resource)
        bounding = {n: quotas[n] for n in sorted(quotas) if _bounds(quotas[n], meter, obj)}
        for name, quota in bounding.items():
            _check_measurable(attempt, name, quota, meter)
        if not bounding and not self._limited:
            return
        usage = meter.usage(obj)
        growth = _less(usage, meter.usage(old) if old else {})
        if growth:
            self._check_provided_for(attempt, resource, usage, bounding, quotas.values())
        charges = {}
        for name, quota in bounding.items():
            # An object that comes into a quota's scope brings all of its usage with it.
            added = growth if old is None or _bounds(quota, meter, old) else _less(usage, {})
            if charge := {n: each for n, each in added.items() if n in quota["status"]["hard"]}:
                charges[name] = charge
        await self._charge(attempt, bounding, charges)

    async def _charge(
        self, attempt: Attempt, quotas: dict[str, Object], charges: dict[str, Amounts]
    ) -> None:
        namespace = attempt.call.namespace
        binding = attempt.call.subresource != "status"  # a status reports what is already so
        for name, charge in charges.items() if binding else ():
            if refusal := overspending(quotas[name], charge):
                raise attempt.forbidden(refusal)
        if attempt.call.dry_run or not charges:
            return
        self.pending.add(attempt, charges)
        paid: list[str] = []
        for name, charge in charges.items():
            if refusal := await self._ledger.charge(namespace, name, charge, binding):
                for earlier in paid:
                    refund = {n: _NOTHING - each for n, each in charges[earlier].items()}
                    await self._ledger.charge(namespace, earlier, refund, binding=False)
                raise attempt.forbidden(refusal)
            paid.append(name)

    def _check_provided_for(
        self,
        attempt: Attempt,
        resource: str,
        usage: Amounts,
        bounding: dict[str, Object],
        quotas: Iterable[Object],
    ) -> None:
        meter, obj = _meter(resource), attempt.obj
        parts = [p for each in self._limited if each.resource == resource for p in each.name_parts]
        needed = {name for name in usage if usage[name] and any(part in name for part in parts)}
        if lacking := needed.difference(*(quota["status"]["hard"] for quota in bounding.values())):
            raise attempt.forbidden(f"insufficient quota to consume: {','.join(sorted(lacking))}")
        scopes = [s for each in self._limited for s in each.scopes if meter.in_scope(obj, s)]
        if not scopes:
            return
        covered = {s["scopeName"] for q in quotas for s in scopes_of(q) if meter.in_scope(obj, s)}
        if uncovered := [scope for scope in scopes if scope["scopeName"] not in covered]:
            shown = " ".join(
                f"{{{s['scopeName']} {s['operator']} [{' '.join(s.get('values', ()))}]}}"
                for s in uncovered
            )
            raise errors.unexplained(f"insufficient quota to match these scopes: [{shown}]")


def _gains_deadline(pod: Object, old: Object) -> bool:
    """The one plain update that moves a pod between scopes."""
    return "activeDeadlineSeconds" in pod["spec"] and "activeDeadlineSeconds" not in old["spec"]


def _bounds(quota: Object, meter: Meter, obj: Object) -> bool:
    return any(map(meter.measures, quota["status"].get("hard", ()))) and all(
        meter.in_scope(obj, scope) for scope in scopes_of(quota)
    )


def _check_measurable(attempt: Attempt, name: str, quota: Object, meter: Meter) -> None:
    bounded = [each for each in quota["status"]["hard"] if meter.measures(each)]
    if problem := meter.unstated(attempt.obj, bounded):
        raise attempt.forbidden(f"failed quota: {name}: {problem}")
    if any(each not in quota["status"].get("used", ()) for each in bounded):
        raise attempt.forbidden(f"status unknown for quota: {name}, resources: {','.join(bounded)}")


def _less(usage: Amounts, before: Amounts) -> Amounts:
    """What has grown. What has shrunk is for the quota's controller to give back."""
    changes = {name: amount - before.get(name, _NOTHING) for name, amount in usage.items()}
    return {name: change for name, change in changes.items() if change > _NOTHING}
