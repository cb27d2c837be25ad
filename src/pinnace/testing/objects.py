"""The helpers that write objects, read them, and wait for them."""

import builtins
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from urllib.parse import urlencode

from pinnace.codec import yaml
from pinnace.meta import objects
from pinnace.meta.objects import Object
from pinnace.testing.connection import Connection
from pinnace.testing.errors import ApiError, WaitTimeout
from pinnace.testing.host import OWN_AGENT
from pinnace.testing.manifests import Source, objects_in

Condition = Callable[[Object], object] | str | None

_APPLY = "application/apply-patch+yaml"
_DEFINITION = "CustomResourceDefinition"
# What others need comes first, and what could refuse the others before it is ready comes last.
_ORDER = {
    "Namespace": -2, _DEFINITION: -2, "ServiceAccount": -1, "PriorityClass": -1,
    "RuntimeClass": -1, "MutatingWebhookConfiguration": 1, "ValidatingWebhookConfiguration": 1,
}  # fmt: skip
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_WAIT_SECONDS = 10.0
_FIRST_PAUSE, _LAST_PAUSE = 0.002, 0.05


class Objects(ABC):
    """A `resource` is named as for kubectl: "pods", "Pod", "po", "widgets.example.com"."""

    @property
    @abstractmethod
    def _connection(self) -> Connection: ...

    def apply(self, *sources: Source, namespace: str = "default") -> builtins.list[Object]:
        """Applies dicts, YAML text, files and folders, and returns the objects as stored.

        It is a forced server-side apply that refuses unknown fields. It returns once the
        definitions among them are served. `namespace` is for objects that name none.
        """
        __tracebackhide__ = True
        wanted = list(objects_in(sources))
        stored: dict[int, Object] = {}
        for index in sorted(range(len(wanted)), key=lambda i: _ORDER.get(wanted[i][0]["kind"], 0)):
            obj, origin = wanted[index]
            try:
                stored[index] = self._apply(obj, namespace)
            except (ApiError, ValueError) as error:
                error.add_note(f"while applying a {obj['kind']} from {origin}")
                raise
        self._connection.control("settle")
        return [stored[index] for index in sorted(stored)]

    def get(self, resource: str, name: str, *, namespace: str = "default") -> Object:
        """The object. Raises ApiError, with the code 404 if there is none."""
        __tracebackhide__ = True
        obj: Object = self._connection.request(
            "GET", self._connection.find(name=resource).path(namespace, name)
        )
        return obj

    def list(
        self, resource: str, *, namespace: str | None = "default", labels: str = ""
    ) -> builtins.list[Object]:
        """The objects that a label selector picks. `namespace=None` is all namespaces."""
        __tracebackhide__ = True
        path = self._connection.find(name=resource).path(namespace)
        found = self._connection.request("GET", f"{path}?{urlencode({'labelSelector': labels})}")
        typed = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
        return [typed | item for item in found["items"]]

    def patch(
        self, resource: str, name: str, patch: Object, *, namespace: str = "default"
    ) -> Object:
        """A merge patch. With "pods/status" and the like, it plays a kubelet or a controller."""
        __tracebackhide__ = True
        resource, _, subresource = resource.partition("/")
        path = self._connection.find(name=resource).path(namespace, name, subresource)
        obj: Object = self._connection.request("PATCH", path, patch, "application/merge-patch+json")
        return obj

    def delete(self, resource: str, name: str, *, namespace: str = "default") -> None:
        """Asks for its deletion. Finalizers may keep it a while: see `wait_gone`."""
        __tracebackhide__ = True
        path = self._connection.find(name=resource).path(namespace, name)
        self._connection.request("DELETE", path, {"propagationPolicy": "Background"})

    def wait(
        self,
        resource: str,
        name: str,
        until: Condition = None,
        *,
        namespace: str = "default",
        timeout: float = _WAIT_SECONDS,
    ) -> Object:
        """Returns the object once it exists and `until` holds. Raises WaitTimeout.

        `until` is the type of a status condition that must be True, or a function of the object.
        A function that trips on a missing field, or on an assert, means "not yet".
        """
        __tracebackhide__ = True
        obj = self._poll(resource, name, namespace, timeout, lambda obj: _unmet(until, obj))
        assert obj is not None
        return obj

    def wait_gone(
        self,
        resource: str,
        name: str,
        *,
        namespace: str = "default",
        timeout: float = _WAIT_SECONDS,
    ) -> None:
        """Returns once there is no such object. Raises WaitTimeout."""
        __tracebackhide__ = True
        self._poll(resource, name, namespace, timeout, lambda obj: "is still there" * bool(obj))

    async def wait_async(
        self,
        resource: str,
        name: str,
        until: Condition = None,
        *,
        namespace: str = "default",
        timeout: float = _WAIT_SECONDS,
    ) -> Object:
        """As `wait`, while the event loop goes on running the code under test."""
        __tracebackhide__ = True
        from asyncio import to_thread

        return await to_thread(
            self.wait, resource, name, until, namespace=namespace, timeout=timeout
        )

    async def wait_gone_async(
        self,
        resource: str,
        name: str,
        *,
        namespace: str = "default",
        timeout: float = _WAIT_SECONDS,
    ) -> None:
        """As `wait_gone`, while the event loop goes on running the code under test."""
        __tracebackhide__ = True
        from asyncio import to_thread

        await to_thread(self.wait_gone, resource, name, namespace=namespace, timeout=timeout)

    def _apply(self, obj: Object, namespace: str) -> Object:
        __tracebackhide__ = True
        connection = self._connection
        found = connection.find(apiVersion=obj["apiVersion"], kind=obj["kind"])
        meta = {key: value for key, value in obj["metadata"].items() if key != "managedFields"}
        name, obj = meta.get("name", ""), obj | {"metadata": meta}
        path = found.path(meta.get("namespace") or namespace, name) + "?fieldValidation=Strict"
        stored: Object = (
            connection.request("PATCH", f"{path}&force=true&fieldManager={OWN_AGENT}", obj, _APPLY)
            if name
            else connection.request("POST", path, obj)
        )
        if obj["kind"] != _DEFINITION:
            return stored
        stored = self.wait(_DEFINITION, name, lambda crd: objects.condition(crd, "Established"))
        for kind in ("NamesAccepted", "Established"):
            if (verdict := objects.condition(stored, kind)) and verdict["status"] != "True":
                raise ValueError(f"{name} cannot be served: {verdict['message']}")
        return stored

    def _poll(
        self,
        resource: str,
        name: str,
        namespace: str,
        timeout: float,
        complaint_about: Callable[[Object | None], str],
    ) -> Object | None:
        __tracebackhide__ = True
        found = self._connection.find(name=resource)
        deadline, pause = time.monotonic() + timeout, _FIRST_PAUSE
        while complaint := complaint_about(obj := self._peek(found.path(namespace, name))):
            if time.monotonic() > deadline:
                what = f"{found.plural} {objects.key_of(namespace * found.namespaced, name)}"
                raise WaitTimeout(f"after {timeout:g} s, {what} {complaint}{_shown(obj)}")
            time.sleep(pause)
            pause = min(2 * pause, _LAST_PAUSE)
        return obj

    def _peek(self, path: str) -> Object | None:
        __tracebackhide__ = True
        try:
            obj: Object = self._connection.request("GET", path)
        except ApiError as error:
            if error.code != 404:
                raise
            return None
        return obj


def _unmet(until: Condition, obj: Object | None) -> str:
    """What is not yet as it should be, if anything."""
    if obj is None:
        return "does not exist"
    if isinstance(until, str):
        holds = objects.dig(objects.condition(obj, until), "status") == "True"
        return "" if holds else f"is not {until}"
    try:
        return "" if until is None or until(obj) else "does not meet the condition"
    except (LookupError, TypeError, AssertionError) as error:
        return f"does not meet the condition, which raised {error!r}"


def _shown(obj: Object | None) -> str:
    if obj is None:
        return ""
    obj["metadata"].pop("managedFields", None)
    if obj["kind"] == "Secret":  # this text ends up in CI logs
        obj["data"] = dict.fromkeys(obj.get("data", ()), "(hidden)")
        obj["metadata"].get("annotations", {}).pop(_LAST_APPLIED, None)
    return f". It was last:\n\n{yaml.dump(obj).decode()}"
