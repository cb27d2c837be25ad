"""What the tests of the fixture share: a plain HTTPS client, and a few objects."""

import base64
import contextlib
import json
import ssl
import time
from http.client import HTTPSConnection
from typing import Any, NamedTuple

CONFIGMAPS = "/api/v1/namespaces/default/configmaps"
WIDGETS = "/apis/example.com/v1/namespaces/default/widgets"


class Answer(NamedTuple):
    code: int
    json: Any
    headers: Any


class Client:
    """The admin, or whoever the kubeconfig names."""

    def __init__(self, kube, kubeconfig=None):
        self.address, self.tls = kube.url.removeprefix("https://"), kube.ssl_context
        if kubeconfig:
            user = json.loads(kubeconfig.read_text())["users"][0]["user"]
            pem = kubeconfig.with_suffix(".pem")
            pem.write_bytes(b"".join(map(base64.b64decode, user.values())))
            self.tls = ssl.create_default_context(cafile=kube.kubeconfig.with_name("ca.crt"))
            self.tls.load_cert_chain(pem)

    def send(self, method, path, body=None, **headers):
        connection = HTTPSConnection(self.address, context=self.tls, timeout=60)
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        data = None if body is None else json.dumps(body)
        connection.request(method, path, data, {"Content-Type": media} | headers)
        return connection

    def __call__(self, method, path, body=None, **headers):
        with contextlib.closing(self.send(method, path, body, **headers)) as connection:
            answer = connection.getresponse()
            content = answer.read()
        value = json.loads(content) if content.startswith(b"{") else None
        return Answer(answer.status, value, answer.headers)

    def revision(self):
        return int(self("GET", CONFIGMAPS).json["metadata"]["resourceVersion"])

    def watch(self, path, revision=None):
        """Its events, of which the first is read only when asked for."""
        target = f"{path}?watch=1&resourceVersion={revision or self.revision()}"
        connection = self.send("GET", target)
        answer = connection.getresponse()

        def events():
            with contextlib.closing(connection):
                while chunk := answer.read1():
                    yield from map(json.loads, chunk.splitlines())

        return events()


def until(holds, seconds=60):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def make(api_version, kind, name, metadata=(), **rest):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, **dict(metadata)},
        **rest,
    }


def config_map(name, data=None, **metadata):
    return make("v1", "ConfigMap", name, metadata, data=data or {"a": "1"})


def widget(name, version="v1", **spec):
    return make(f"example.com/{version}", "Widget", name, spec=spec)


def widgets(*versions, **fields):
    """A definition. Each field is given as its schema."""
    spec = {"type": "object", "properties": fields or {"size": {"type": "integer"}}}
    status = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": spec, "status": status}}
    served = [
        {"name": name, "served": True, "storage": name == "v1", "subresources": {"status": {}}}
        | {"schema": {"openAPIV3Schema": schema}}
        for name in versions or ["v1"]
    ]
    names = {"plural": "widgets", "kind": "Widget", "shortNames": ["wd"]}
    return make(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "widgets.example.com",
        spec={"group": "example.com", "scope": "Namespaced", "names": names, "versions": served},
    )


def binding(role, subject, kind="User"):
    rbac = "rbac.authorization.k8s.io"
    return make(
        f"{rbac}/v1",
        "ClusterRoleBinding",
        f"test-{role}",
        roleRef={"apiGroup": rbac, "kind": "ClusterRole", "name": role},
        subjects=[{"apiGroup": rbac, "kind": kind, "name": subject}],
    )


def names(objects):
    return [obj["metadata"]["name"] for obj in objects]
