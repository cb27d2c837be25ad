"""The verbs on plain objects, for code inside the server. Only authorization is left out."""

from collections.abc import Callable
from dataclasses import dataclass

from pinnace.meta.objects import Object
from pinnace.registry import deleting, reading, writing
from pinnace.registry.call import Call
from pinnace.registry.changes import Apply, Edit, Replacement
from pinnace.registry.options import ListOptions
from pinnace.registry.resource import Resource
from pinnace.registry.user import APISERVER, User


@dataclass(frozen=True)
class Client:
    """Failures are ApiErrors. No argument is changed."""

    resource: Resource
    user: User = APISERVER
    manager: str = "kube-apiserver"
    dry_run: bool = False

    async def get(self, name: str, namespace: str = "") -> Object:
        return (await reading.get(self._call("get", name, namespace), self.resource)).load()

    async def list(self, namespace: str = "", labels: str = "", fields: str = "") -> list[Object]:
        call = self._call("list", "", namespace)
        call.label_selector, call.field_selector = labels, fields
        page = await reading.list_page(self.resource, ListOptions.of(call, self.resource, {}))
        return [record.load() for record in await self.resource.strategy.present(page.records)]

    async def create(self, obj: Object) -> Object:
        call = self._call("create", "", obj["metadata"].get("namespace", ""))
        created = await writing.create(call, self.resource, lambda form: form.accept(obj))
        return created.load()

    async def update(self, obj: Object, subresource: str = "") -> Object:
        meta = obj["metadata"]
        call = self._call("update", meta["name"], meta.get("namespace", ""), subresource)
        change = Replacement(call, self.resource, lambda form: form.accept(obj))
        return (await writing.update(call, self.resource, change))[0].load()

    async def apply(self, configuration: Object, subresource: str = "") -> Object:
        """Server-side apply, by force."""
        resource, meta = self.resource, configuration["metadata"]
        call = self._call("patch", meta["name"], meta.get("namespace", ""), subresource)
        call.options["force"] = True
        typed = {"apiVersion": resource.api_version, "kind": resource.kind, **configuration}
        return (await writing.update(call, resource, Apply(call, resource, typed)))[0].load()

    async def modify(
        self, name: str, namespace: str, edit: Callable[[Object], object], subresource: str = ""
    ) -> Object:
        """Stores what `edit` makes of a copy of the object, again after each conflict."""
        call = self._call("update", name, namespace, subresource)
        change = Edit(call, self.resource, edit)
        return (await writing.update(call, self.resource, change))[0].load()

    async def overwrite(
        self, name: str, namespace: str, edit: Callable[[Object], object]
    ) -> Object:
        """As `modify`, with no admission, validation or ownership: for a kind's own actions."""
        call = self._call("update", name, namespace)
        return (await writing.overwrite(call, self.resource, edit)).load()

    async def delete(
        self, name: str, namespace: str = "", options: Object | None = None, admit: bool = True
    ) -> bool:
        """`options` are DeleteOptions. Says whether the object is gone rather than going."""
        call = self._call("delete", name, namespace)
        call.options |= options or {}
        return (await deleting.delete(call, self.resource, admit)).gone

    async def delete_all(self, namespace: str = "", options: Object | None = None) -> None:
        call = self._call("deletecollection", "", namespace)
        call.options |= options or {}
        await deleting.delete_collection(
            call, self.resource, ListOptions.of(call, self.resource, {})
        )

    def _call(self, verb: str, name: str, namespace: str, subresource: str = "") -> Call:
        resource = self.resource
        if (resource.group, resource.plural) == ("", "namespaces"):
            namespace = name
        return Call(
            self.user, verb, resource.group, resource.version, resource.plural, namespace, name,
            subresource, manager=self.manager, options={"dryRun": ["All"]} if self.dry_run else {},
        )  # fmt: skip
