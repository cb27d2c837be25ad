"""Works out what each ResourceQuota's namespace uses."""

import time
from typing import cast

from pinnace.admission.chain import Chain
from pinnace.admission.quota.scopes import scopes_of
from pinnace.admission.quota.usage import meter_for
from pinnace.admission.resource_quota import UNCOUNTED, ResourceQuota
from pinnace.controllers.builtin.controller import Controller
from pinnace.kinds.core.resources import Amounts, add_to, amounts, spelt
from pinnace.meta.objects import Object
from pinnace.meta.quantity import Quantity
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record
from pinnace.storage.selection import Selection

_SOON_SECONDS = 0.2
# Admission charges a quota before it stores the object, and a recount in between would give that
# charge back. This server's own charges are known. For the sake of another replica's, usage is
# lowered only once the quota has been left alone for longer than etcd gives a write.
_SHARED_QUIET_SECONDS = 10
_RECOUNT_SECONDS = 300  # a Pod past its grace period stops counting with no change to tell of it


class QuotaCounter(Controller[tuple[str, str]]):
    account = "resourcequota-controller"

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._changed_at: dict[str, dict[str, float]] = {}  # of each quota, by namespace and name
        self._quiet = _SHARED_QUIET_SECONDS if registry.store.backend.shared else _SOON_SECONDS
        plugin = cast(Chain, registry.admission).validating.plugins.get("ResourceQuota")
        self._pending = plugin.pending if isinstance(plugin, ResourceQuota) else None

    def start(self) -> None:
        self.observe_all(self._changed)

    def resources_changed(self) -> None:
        for namespace in self._changed_at:
            self._recount_soon(namespace)

    def _changed(self, collection: str, record: Record, gone: bool) -> None:
        if collection == "resourcequotas":
            quotas = self._changed_at.setdefault(record.namespace, {})
            quotas[record.name] = time.monotonic()
            if gone:
                del quotas[record.name]
                if not quotas:
                    del self._changed_at[record.namespace]
            elif (quota := record.load())["spec"].get("hard") != quota["status"].get("hard"):
                self.add((record.namespace, record.name))
        if self._changed_at and collection not in UNCOUNTED:
            self._recount_soon(record.namespace)

    def _recount_soon(self, namespace: str) -> None:
        for name in self._changed_at.get(namespace, ()):
            self.add_after((namespace, name), _SOON_SECONDS)

    async def sync(self, key: tuple[str, str]) -> None:
        await self.registry.store.catch_up()
        namespace, name = key
        quota = self.registry.peek("resourcequotas", name, namespace)
        if quota is None:
            return
        hard, was = quota["spec"].get("hard", {}), amounts(quota["status"].get("used"))
        used = self._usage(quota, hard)
        if (left := self._changed_at[namespace][name] + self._quiet - time.monotonic()) > 0:
            used = {each: max(amount, was.get(each, amount)) for each, amount in used.items()}
            self.add_after(key, left)
        elif self._pending and (pending := self._pending.total(namespace, name)):
            for each in pending.keys() & used.keys() & was.keys():
                # A write that has just landed is in both, so what is pending never raises usage.
                used[each] = max(used[each], min(used[each] + pending[each], was[each]))
            self.add_after(key, _SOON_SECONDS)
        self.add_after(key, _RECOUNT_SECONDS)
        if (hard, used) != (quota["status"].get("hard", {}), was):
            status = {"hard": hard, "used": spelt(used)}
            await self.client(("v1", "resourcequotas")).update(quota | {"status": status}, "status")

    def _usage(self, quota: Object, hard: dict[str, str]) -> Amounts:
        """Of each bounded resource that something served can use."""
        used: Amounts = {}
        scopes, selection = scopes_of(quota), Selection(quota["metadata"]["namespace"])
        for collection, resource in self.stored.items():
            meter = meter_for(collection)
            measured = [name for name in hard if meter.measures(name)]
            if not measured or not resource.namespaced or collection in UNCOUNTED:
                continue
            add_to(used, dict.fromkeys(measured, Quantity()))
            for record in self.registry.store.collection(collection).select(selection).records:
                obj = record.load()
                if all(meter.in_scope(obj, scope) for scope in scopes):
                    add_to(used, {n: each for n, each in meter.usage(obj).items() if n in hard})
        return used
