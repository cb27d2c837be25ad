"""What every active namespace is given: a default ServiceAccount, and the root CA."""

from abc import abstractmethod

from pinnace.controllers.builtin.controller import Controller
from pinnace.meta.objects import Object
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record


class _Furnisher(Controller[str]):
    plural = ""
    name = ""

    def start(self) -> None:
        def own_changed(record: Record, gone: bool) -> None:
            if record.name == self.name:
                self.add(record.namespace)

        self.observe("namespaces", lambda record, gone: self.add(record.name))
        self.observe(self.plural, own_changed)

    async def sync(self, namespace: str) -> None:
        found = self.registry.peek("namespaces", namespace)
        if found and "deletionTimestamp" not in found["metadata"]:
            current = self.registry.peek(self.plural, self.name, namespace)
            wanted = self.wanted(
                current or {"metadata": {"name": self.name, "namespace": namespace}}
            )
            if wanted != current:
                client = self.client(("v1", self.plural))
                await (client.update(wanted) if current else client.create(wanted))

    @abstractmethod
    def wanted(self, current: Object) -> Object: ...


class DefaultAccounts(_Furnisher):
    account = "service-account-controller"
    plural, name = "serviceaccounts", "default"

    def wanted(self, current: Object) -> Object:
        return current


class RootCaPublisher(_Furnisher):
    account = "root-ca-cert-publisher"
    plural, name = "configmaps", "kube-root-ca.crt"

    def __init__(self, registry: Registry, root_ca: str) -> None:
        super().__init__(registry)
        self._root_ca = root_ca

    def wanted(self, current: Object) -> Object:
        described = {"kubernetes.io/description": "The CA by which Pods can verify the API server."}
        annotations = described | current["metadata"].get("annotations", {})
        return current | {
            "metadata": current["metadata"] | {"annotations": annotations},
            "data": {"ca.crt": self._root_ca},
        }
