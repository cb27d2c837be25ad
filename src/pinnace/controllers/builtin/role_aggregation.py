"""Fills each ClusterRole that has an aggregation rule with the rules of those that it selects."""

from pinnace.controllers.builtin.controller import Controller
from pinnace.meta.objects import Object
from pinnace.meta.selectors import LabelSelector
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record
from pinnace.storage.selection import Selection

_ROLES = "clusterroles.rbac.authorization.k8s.io"


class RoleAggregator(Controller[str]):
    account = manager = "clusterrole-aggregation-controller"

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._aggregated: set[str] = set()

    def start(self) -> None:
        self.observe(_ROLES, self._changed)

    def _changed(self, record: Record, gone: bool) -> None:
        self._aggregated.discard(record.name)
        if not gone and b'"aggregationRule":' in record.data:
            self._aggregated.add(record.name)
        for name in self._aggregated:
            self.add(name)

    async def sync(self, name: str) -> None:
        role = self.registry.peek(_ROLES, name)
        if not role or "aggregationRule" not in role:
            return
        rules: list[Object] = []
        for selector in role["aggregationRule"].get("clusterRoleSelectors", ()):
            try:
                selection = Selection("", LabelSelector.of(selector))
            except ValueError:  # a value that validation once let pass
                return
            for record in self.registry.store.collection(_ROLES).select(selection).records:
                for rule in record.load()["rules"] or () if record.name != name else ():
                    if rule not in rules:
                        rules.append(rule)
        if rules != (role["rules"] or []):
            # The uid keeps this from bringing back a role that has just been deleted.
            named = {"name": name, "uid": role["metadata"]["uid"]}
            client = self.client(("rbac.authorization.k8s.io/v1", "clusterroles"))
            await client.apply({"metadata": named, "rules": rules})
