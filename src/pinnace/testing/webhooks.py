"""`kube.webhooks`: the test's own functions as admission and conversion webhooks."""

import base64
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import orjson

from pinnace.codec import json
from pinnace.meta.objects import Object
from pinnace.testing.connection import Connection
from pinnace.testing.errors import Denied
from pinnace.testing.objects import Objects
from pinnace.testing.webhook_server import Certificate, WebhookServer, called

_WRITES = ("CREATE", "UPDATE")


class Webhook(NamedTuple):
    url: str
    ca_bundle: str  # in base64, as a configuration holds it
    reviews: list[Object]  # all that it has been sent

    @property
    def client_config(self) -> Object:
        return {"url": self.url, "caBundle": self.ca_bundle}


class Webhooks:
    """The functions may be async. They run in threads of the test's process."""

    def __init__(self, kube: Objects, connection: Connection, server: WebhookServer) -> None:
        self._kube = kube
        self._connection = connection
        self._server = server
        self._numbers = count(1)

    @property
    def certificate(self) -> Certificate:
        """For a webhook server of the test's own, on 127.0.0.1 or localhost."""
        return self._server.certificate

    def serve(self, answer: Callable[[Object], Any]) -> Webhook:
        """Serves a function from a whole review to a whole review, and registers nothing."""
        reviews: list[Object] = []

        def receive(body: bytes) -> bytes:
            reviews.append(orjson.loads(body))
            return orjson.dumps(called(answer, orjson.loads(body)))

        return Webhook(self._server.add(receive), self.certificate.ca_bundle, reviews)

    def validating(
        self,
        resource: str,
        check: Callable[[Object], object],
        *,
        operations: Sequence[str] = _WRITES,
        **settings: object,
    ) -> Webhook:
        """`check` gets the AdmissionRequest, and refuses it by raising Denied.

        `settings` go into the webhook's configuration, such as `failurePolicy="Ignore"`.
        """
        __tracebackhide__ = True
        return self._register(
            "Validating", resource, partial(_validate, check), operations, settings
        )

    def mutating(
        self,
        resource: str,
        change: Callable[[Object], object],
        *,
        operations: Sequence[str] = _WRITES,
        **settings: object,
    ) -> Webhook:
        """`change` gets the AdmissionRequest, and edits its "object" in place or raises Denied."""
        __tracebackhide__ = True
        return self._register("Mutating", resource, partial(_mutate, change), operations, settings)

    def conversion(self, resource: str, convert: Callable[[Object, str], object]) -> Webhook:
        """`convert` gets an object and the apiVersion wanted, and edits it or returns another."""
        __tracebackhide__ = True
        found = self._connection.find(name=resource)
        hook = self.serve(partial(_answer, partial(_convert, convert)))
        config = hook.client_config | {"service": None}
        webhook = {"clientConfig": config, "conversionReviewVersions": ["v1"]}
        patch = {"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}}
        self._kube.patch("crds", f"{found.plural}.{found.group}", patch)
        return hook

    def _register(
        self,
        phase: str,
        resource: str,
        respond: Callable[[Object], Object],
        operations: Sequence[str],
        settings: Object,
    ) -> Webhook:
        __tracebackhide__ = True
        name, slash, subresource = resource.partition("/")
        found = self._connection.find(name=name)
        rule = {
            "apiGroups": [found.group],
            "apiVersions": [found.version],
            "resources": [found.plural + slash + subresource],
            "operations": [operations] if isinstance(operations, str) else list(operations),
        }
        hook = self.serve(partial(_answer, partial(_admit, respond)))
        # Webhooks are called in the order of their names.
        name = f"webhook-{next(self._numbers):06}.pinnace.test"
        fixed = {"name": name, "sideEffects": "None", "admissionReviewVersions": ["v1"]}
        self._kube.apply({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": f"{phase}WebhookConfiguration",
            "metadata": {"name": name},
            "webhooks": [fixed | {"clientConfig": hook.client_config, "rules": [rule]} | settings],
        })  # fmt: skip
        return hook


def _answer(respond: Callable[[Object], Object], review: Object) -> Object:
    request = review.pop("request")
    return review | {"response": {"uid": request["uid"], **respond(request)}}


def _admit(respond: Callable[[Object], Object], request: Object) -> Object:
    try:
        return {"allowed": True, **respond(request)}
    except Denied as refusal:
        return {"allowed": False, "status": {"message": str(refusal)}}


def _validate(check: Callable[[Object], object], request: Object) -> Object:
    if called(check, request) is False:
        raise Denied("its function returned False")
    return {}


def _mutate(change: Callable[[Object], object], request: Object) -> Object:
    before = json.copy(request.get("object") or {})
    called(change, request)
    after = request.get("object") or {}
    patch = [{"op": "remove", "path": _pointer(key)} for key in before if key not in after]
    for key, value in after.items():
        if key not in before or value != before[key]:
            patch.append({"op": "add", "path": _pointer(key), "value": value})
    encoded = base64.b64encode(orjson.dumps(patch)).decode()
    return {"patchType": "JSONPatch", "patch": encoded} if patch else {}


def _pointer(key: str) -> str:
    return "/" + key.replace("~", "~0").replace("/", "~1")


def _convert(convert: Callable[[Object, str], object], request: Object) -> Object:
    wanted, converted = request["desiredAPIVersion"], []
    try:
        for obj in request["objects"]:
            result = called(convert, obj, wanted)
            converted.append((result if isinstance(result, dict) else obj) | {"apiVersion": wanted})
    except Denied as refusal:
        return {"result": {"status": "Failure", "message": str(refusal)}}
    return {"result": {"status": "Success"}, "convertedObjects": converted}
