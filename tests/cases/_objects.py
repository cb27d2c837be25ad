"""Paths, object builders and steps that several areas of cases share."""

import base64
import contextlib
import copy
import json
import socket
import ssl
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CORE = "/api/v1/namespaces/{ns}"
APPS = "/apis/apps/v1/namespaces/{ns}"
BATCH = "/apis/batch/v1/namespaces/{ns}"
NETWORKING = "/apis/networking.k8s.io/v1"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
STORAGE = "/apis/storage.k8s.io/v1"
REGISTRATION = "/apis/admissionregistration.k8s.io/v1"
AUTHENTICATION = "/apis/authentication.k8s.io/v1"
AUTHORIZATION = "/apis/authorization.k8s.io/v1"

ACCOUNTS = f"{CORE}/serviceaccounts"
CLAIMS = f"{CORE}/persistentvolumeclaims"
CONFIGMAPS = f"{CORE}/configmaps"
PODS = f"{CORE}/pods"
SECRETS = f"{CORE}/secrets"
SERVICES = f"{CORE}/services"
DEPLOYMENTS = f"{APPS}/deployments"
INGRESSES = f"{NETWORKING}/namespaces/{{ns}}/ingresses"
ROLES = f"{RBAC}/namespaces/{{ns}}/roles"
ROLE_BINDINGS = f"{RBAC}/namespaces/{{ns}}/rolebindings"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/{ns}/leases"
NAMESPACES = "/api/v1/namespaces"
NODES = "/api/v1/nodes"
VOLUMES = "/api/v1/persistentvolumes"
API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
CSRS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
PRIORITY_CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"

CONTAINER = "spec.containers.0"
DRY_RUN = "?dryRun=All"
IMAGE = "registry.example/web:1.0"
SELECTOR = {"matchLabels": {"app": "web"}}
TIME = "2024-05-06T07:08:09Z"
MICROTIME = "2024-05-06T07:08:09.000001Z"


# Objects


def b64(value):
    return base64.b64encode(value if isinstance(value, bytes) else value.encode()).decode()


def named(name, /, **fields):
    return {"metadata": {"name": name}, **fields}


def edit(original, changes):
    """A copy with each dotted path set to its value. Numbers index lists, and None removes."""
    result = copy.deepcopy(original)
    for path, value in changes.items():
        *parents, last = (int(step) if step.isdigit() else step for step in path.split("."))
        target = result
        for step in parents:
            target = target[step] if isinstance(step, int) else target.setdefault(step, {})
        if value is None:
            target.pop(last, None)
        else:
            target[last] = copy.deepcopy(value)
    return result


def labelled(original, **labels):
    return edit(original, {"metadata.labels": labels})


def container(name="main", **fields):
    return {"name": name, "image": IMAGE, **fields}


def pod(name="web", **spec):
    return named(name, spec={"containers": [container()], **spec})


def sized_pod(name="web", **resources):
    return pod(name, containers=[container(resources=resources)])


def template(**spec):
    return {"metadata": {"labels": {"app": "web"}}, "spec": pod(**spec)["spec"]}


def workload(name="web", **spec):
    return named(name, spec={"selector": SELECTOR, "template": template(), **spec})


def job(name="work", **spec):
    return named(name, spec={"template": template(restartPolicy="Never"), **spec})


def service(name="web", **spec):
    return named(name, spec={"selector": {"app": "web"}, "ports": [{"port": 80}], **spec})


def claim(name="data", size="1Gi", **spec):
    return named(
        name,
        spec={
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": size}},
            **spec,
        },
    )


def volume(name, **spec):
    return named(
        name,
        spec={
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "csi": {"driver": "disk.example.com", "volumeHandle": "one"},
            **spec,
        },
    )


def storage_class(name, **fields):
    return named(name, provisioner="disk.example.com", **fields)


def ingress(name="web", **spec):
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    return named(name, spec={"rules": [{"host": "web.example", "http": {"paths": paths}}], **spec})


def requirement(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


def condition(kind, status="True", reason="Checked"):
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": "as observed",
        "lastTransitionTime": TIME,
    }


def signing_request(name, subject="/CN=carol", signer="example.com/signer", **spec):
    """The key is a fixed Ed25519 one, so that every server is sent the same bytes."""
    with tempfile.NamedTemporaryFile() as key:
        key.write(bytes.fromhex("302e020100300506032b657004220420") + bytes(range(32)))
        key.flush()
        pem = subprocess.check_output(
            ["openssl", "req", "-new", "-subj", subject, "-key", key.name, "-keyform", "DER"]
        )
    return named(
        name, spec={"request": b64(pem), "signerName": signer, "usages": ["client auth"], **spec}
    )


def own_namespace(api):
    return {"matchLabels": {"kubernetes.io/metadata.name": api.ns}}


def operations(resources, verbs="CREATE", group=""):
    """An admission rule; `resources` and `verbs` are space-separated."""
    return {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "resources": resources.split(),
        "operations": verbs.split(),
    }


# Steps


def field(*paths):
    """A `keep` function that records only these dotted paths."""

    def pick(value, path):
        for step in path.split("."):
            if value is not None:
                value = value[int(step)] if step.isdigit() else value.get(step)
        return value

    return lambda body: {path: pick(body, path) for path in paths}


def code_only(_body):
    """A `keep` function for answers whose success is all that matters."""


def _variations(api, variants, under):
    for changes in variants:
        changes = {f"{under}.{path}" if under else path: value for path, value in changes.items()}
        api.note("changing", list(changes))
        yield changes


def try_creates(api, path, base, *variants, under="", **options):
    """Creates each variant of `base` as a dry run."""
    for changes in _variations(api, variants, under):
        api.post(path + DRY_RUN, edit(base, changes), **options)


def try_updates(api, path, *variants, under="", **options):
    """Reads the object, changes it and writes it back, once for each variant."""
    for changes in _variations(api, variants, under):
        current = api.get(path.removesuffix("/finalize"), record=False).json
        api.put(path, edit(current, changes), **options)


def set_status(api, path, status, **options):
    return api.patch(f"{path}/status", "merge", {"status": status}, **options)


def table(api, path):
    """Records the columns and cells of a Table, less the cells that depend on the clock."""

    def keep(body):
        columns = body["columnDefinitions"]
        clocked = {"Age", "Duration", "First Seen", "Last Seen", "Last Schedule"}
        rows = [
            [
                "<age>" if column["name"] in clocked else cell
                for column, cell in zip(columns, row["cells"], strict=False)
            ]
            for row in body["rows"]
        ]
        return {
            "columns": columns,
            "rows": rows,
            "rowConditions": [row.get("conditions") for row in body["rows"]],
        }

    api.get(path, headers={"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}, keep=keep)


def create_and_show(api, path, body):
    """Creates an object, records its Table row, and returns its path."""
    api.post(path, body)
    item = f"{path}/{body['metadata']['name']}"
    table(api, item)
    return item


def note_message(api, answer):
    api.note("message", answer.json.get("message"))


def note_warnings(api, answer):
    api.note("warnings", answer.headers.get_all("Warning", []))


def await_dry_run(api, path, body, holds):
    """Waits until a dry-run create is answered with this code, or as this predicate wants."""

    def settled():
        answer = api.post(path + DRY_RUN, body, record=False)
        return holds(answer) if callable(holds) else answer.code == holds

    api.until("admission has caught up", settled)


@contextlib.contextmanager
def temporary(api, path, body, record=False):
    """Creates an object that must not outlive the block, and yields its path."""
    item = f"{path}/{body['metadata']['name']}"
    try:
        api.note("created", api.post(path, body, record=record).code)
        yield item
    finally:
        api.delete(item, record=False)


# Access control

GROUP_OF = {"alice": "developers", "bob": "testers"}


def rule(verbs, resources, group="", names=""):
    """A policy rule; all but `group` are space-separated."""
    return {
        "verbs": verbs.split(),
        "apiGroups": [group],
        "resources": resources.split(),
        "resourceNames": names.split(),
    }


def binding(name, role, subject, role_kind="Role", subject_kind="User", **subject_fields):
    return named(
        name,
        subjects=[{"kind": subject_kind, "name": subject, **subject_fields}],
        roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": role_kind, "name": role},
    )


def await_access(api, user, wanted, allowed=True, namespace=None):
    """Waits until `user` may, or may not, do the first thing that the rule `wanted` lists."""
    spec = {"user": user, "groups": [GROUP_OF.get(user, "system:nodes")]}
    if "nonResourceURLs" in wanted:
        spec["nonResourceAttributes"] = {
            "verb": wanted["verbs"][0],
            "path": wanted["nonResourceURLs"][0],
        }
    else:
        resource, _, subresource = wanted["resources"][0].partition("/")
        spec["resourceAttributes"] = {
            "namespace": api.ns if namespace is None else namespace,
            "verb": wanted["verbs"][0],
            "group": wanted["apiGroups"][0],
            "resource": resource,
            "subresource": subresource,
            "name": next(iter(wanted["resourceNames"]), ""),
        }

    def settled():
        review = api.post(f"{AUTHORIZATION}/subjectaccessreviews", {"spec": spec}, record=False)
        return review.json["status"]["allowed"] == allowed

    api.until("authorization has caught up", settled)


def grant(api, user, *rules, name="granted"):
    """Gives `user` these rights in the case's namespace."""
    api.post(ROLES, named(name, rules=rules), record=False)
    api.post(ROLE_BINDINGS, binding(name, name, user), record=False)
    await_access(api, user, rules[0])


@contextlib.contextmanager
def cluster_grant(api, user, *rules, suffix=""):
    """Gives `user` these rights everywhere, for the length of the block."""
    name = api.ns + suffix
    try:
        with (
            temporary(api, f"{RBAC}/clusterroles", named(name, rules=rules)),
            temporary(api, f"{RBAC}/clusterrolebindings", binding(name, name, user, "ClusterRole")),
        ):
            await_access(api, user, rules[0], namespace="")
            yield
    finally:
        await_access(api, user, rules[0], allowed=False, namespace="")


# Admission


def set_quota(api, hard, **spec):
    """Creates a quota with the status that its controller would give it, and returns its path.

    A second quota, of no Secrets, is written after it and shows when both are in effect.
    """
    quotas = f"{CORE}/resourcequotas"
    for name, limits, scopes in (("quota", hard, spec), ("marker", {"secrets": "0"}, {})):
        api.post(quotas, named(name, spec={"hard": limits, **scopes}), record=False)
        set_status(
            api,
            f"{quotas}/{name}",
            {"hard": limits, "used": dict.fromkeys(limits, "0")},
            record=False,
        )
    await_dry_run(api, SECRETS, named("marker"), lambda answer: b"exceeded quota" in answer.raw)
    return f"{quotas}/quota"


def set_pod_security(api, **modes):
    labels = {f"pod-security.kubernetes.io/{mode}": level for mode, level in modes.items()}
    api.patch(CORE, "merge", {"metadata": {"labels": labels}}, keep=field("metadata.labels"))


@contextlib.contextmanager
def policy(api, spec, **binding_spec):
    """Binds a policy on the ConfigMaps of the case's namespace."""
    constraints = {
        "resourceRules": [operations("configmaps", "CREATE UPDATE")],
        "namespaceSelector": own_namespace(api),
    }
    bound = {"policyName": api.ns, "validationActions": ["Deny"], **binding_spec}
    with (
        temporary(
            api,
            f"{REGISTRATION}/validatingadmissionpolicies",
            named(api.ns, spec={"matchConstraints": constraints, **spec}),
        ),
        temporary(
            api, f"{REGISTRATION}/validatingadmissionpolicybindings", named(api.ns, spec=bound)
        ),
    ):
        yield


# Servers that the API server calls


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        sent = self.read_body()
        self.body = json.loads(sent) if sent else None
        self.peer = self.connection.getpeercert()
        self.server.calls.append(self)
        code, reply = self.server.respond(self)
        reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_):
        pass


class Backend(ThreadingHTTPServer):
    """An HTTPS server on loopback. `respond(call)` returns a status code and a body.

    Its certificate is for 127.0.0.1, or else for the Service `service_name`.
    """

    def __init__(self, api, respond, address="127.0.0.1", service_name=None):
        if not address.startswith("127."):
            raise ValueError(f"{address} is not a loopback address")
        super().__init__((address, 0), _Handler)
        self.respond = respond
        self.calls = []
        self.port = self.server_address[1]
        folder, stem = api.server.folder, "server"
        self.ca_bundle = b64((folder / "ca.crt").read_bytes())
        if service_name:
            stem = f"{service_name}.{api.ns}.svc"
            subprocess.run(
                [
                    "openssl",
                    "req",
                    "-x509",
                    "-newkey",
                    "ec",
                    "-pkeyopt",
                    "ec_paramgen_curve:P-256",
                    "-nodes",
                    "-subj",
                    "/CN=backend",
                    "-CA",
                    "ca.crt",
                    "-CAkey",
                    "ca.key",
                    "-addext",
                    f"subjectAltName=DNS:{stem}",
                    "-addext",
                    "basicConstraints=CA:FALSE",
                    "-keyout",
                    f"{stem}.key",
                    "-out",
                    f"{stem}.crt",
                ],
                cwd=folder,
                check=True,
                capture_output=True,
            )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / f"{stem}.crt", folder / f"{stem}.key")
        context.load_verify_locations(folder / "front-proxy-ca.crt")
        context.verify_mode = ssl.CERT_OPTIONAL
        self.socket = context.wrap_socket(
            self.socket, server_side=True, do_handshake_on_connect=False
        )

    def server_bind(self):
        """Binds without the reverse name lookup that HTTPServer makes."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def handle_error(self, *_):
        """Callers hang up on purpose in some cases."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def client_config(self, path=""):
        return {"url": f"https://127.0.0.1:{self.port}/{path}", "caBundle": self.ca_bundle}


@contextlib.contextmanager
def refusing_url():
    """The URL of a port that is reserved, but on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{reserved.getsockname()[1]}/"


def allow(_request):
    return {"allowed": True}


def deny(**status):
    return lambda _request: {"allowed": False, "status": status}


def patched(*patch):
    return {"allowed": True, "patchType": "JSONPatch", "patch": b64(json.dumps(patch))}


def add(path, value):
    return {"op": "add", "path": path, "value": value}


def reviewer(decide):
    """Makes `decide(request)` a `respond` function. A tuple that it returns is sent as it is."""

    def respond(call):
        request = call.body["request"]
        verdict = decide(request)
        if isinstance(verdict, tuple):
            return verdict
        return 200, {
            "apiVersion": call.body["apiVersion"],
            "kind": call.body["kind"],
            "response": {"uid": request["uid"], **verdict},
        }

    return respond


def hook(name, decide=allow, **fields):
    """One webhook for `webhooks`. Unless `fields` say otherwise it sees ConfigMaps created."""
    return decide, {
        "name": f"{name}.example.com",
        "rules": [operations("configmaps")],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        **fields,
    }


@contextlib.contextmanager
def webhooks(api, kind, *hooks):
    """Serves and registers "mutating" or "validating" hooks for the case's namespace alone.

    Yields a list that fills with [hook name, AdmissionReview]. One more hook refuses Leases:
    once it does so, the whole configuration is known to be in effect.
    """
    marker = hook(
        "marker",
        deny(code=418),
        rules=[operations("leases", group="*")],
        objectSelector={"matchLabels": {"marker": kind}},
    )
    deciders = {spec["name"]: decide for decide, spec in (*hooks, marker)}
    reviews = []

    def respond(call):
        name = call.path.partition("?")[0].strip("/")
        if name != "marker.example.com":
            reviews.append([name.partition(".")[0], call.body])
        return reviewer(deciders[name])(call)

    with Backend(api, respond) as backend:
        specs = [
            {
                "clientConfig": backend.client_config(spec["name"]),
                **spec,
                "namespaceSelector": own_namespace(api) | spec.get("namespaceSelector", {}),
            }
            for _, spec in (*hooks, marker)
        ]
        probe = labelled(named("marker"), marker=kind)
        try:
            with temporary(
                api, f"{REGISTRATION}/{kind}webhookconfigurations", named(api.ns, webhooks=specs)
            ):
                await_dry_run(api, LEASES, probe, 418)
                yield reviews
        finally:
            await_dry_run(api, LEASES, probe, 201)


@contextlib.contextmanager
def converted_kind(api, client_config):
    """Defines Boxes, stored as v1 and also served as v2, and yields both collections' paths."""
    group = f"{api.ns}.example.com"
    schema = {
        "openAPIV3Schema": {
            "type": "object",
            "properties": {
                "spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
            },
        }
    }
    definition = named(
        f"boxes.{group}",
        spec={
            "group": group,
            "scope": "Namespaced",
            "names": {"plural": "boxes", "kind": "Box"},
            "versions": [
                {"name": name, "served": True, "storage": name == "v1", "schema": schema}
                for name in ("v1", "v2")
            ],
            "conversion": {
                "strategy": "Webhook",
                "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client_config},
            },
        },
    )
    paths = [f"/apis/{group}/{version}/namespaces/{{ns}}/boxes" for version in ("v1", "v2")]
    with temporary(api, CRDS, definition) as item:
        api.until("the kind is served", lambda: api.get(paths[0], record=False).code == 200)
        yield paths
        api.delete(paths[0], record=False)
    api.until("the kind is gone", lambda: api.get(item, record=False).code == 404)


def box(api, version, name, **spec):
    return named(name, apiVersion=f"{api.ns}.example.com/{version}", kind="Box", spec=spec)


def convert_boxes(request):
    """What v1 calls `size`, v2 calls `volume`."""
    version = request["desiredAPIVersion"]
    old, new = ("size", "volume") if version.endswith("v2") else ("volume", "size")
    converted = [
        item
        | {
            "apiVersion": version,
            "spec": {new if k == old else k: v for k, v in item["spec"].items()},
        }
        for item in request["objects"]
    ]
    return {"result": {"status": "Success"}, "convertedObjects": converted}


@contextlib.contextmanager
def api_service(api, reason, port=443, **spec):
    """Registers a group behind the Service "backend", and waits for this Available reason."""
    group = f"{api.ns}.example.com"
    body = named(
        f"v1.{group}",
        spec={
            "group": group,
            "version": "v1",
            "groupPriorityMinimum": 100,
            "versionPriority": 10,
            "service": {"namespace": api.ns, "name": "backend", "port": port},
            **spec,
        },
    )
    try:
        with temporary(api, API_SERVICES, body) as item:

            def settled():
                conditions = api.get(item, record=False).json["status"].get("conditions", [])
                return any(entry["reason"] == reason for entry in conditions)

            api.until(f"the APIService is {reason}", settled)
            api.get(item, keep=field("status.conditions.0.type", "status.conditions.0.status"))
            yield f"/apis/{group}/v1"
    finally:
        api.until(
            "the group is gone", lambda: group.encode() not in api.get("/apis", record=False).raw
        )


@contextlib.contextmanager
def extension_server(api, respond):
    """An aggregated API of `gadgets` on localhost. Yields its path and the calls to gadgets."""
    calls = []

    def route(call):
        if "/gadgets" in call.path:
            calls.append(call)
            return respond(call)
        if call.path.partition("?")[0].endswith(".example.com/v1"):
            return 200, {
                "kind": "APIResourceList",
                "apiVersion": "v1",
                "groupVersion": f"{api.ns}.example.com/v1",
                "resources": [
                    {
                        "name": "gadgets",
                        "singularName": "gadget",
                        "kind": "Gadget",
                        "namespaced": True,
                        "verbs": ["create", "get", "list"],
                    }
                ],
            }
        return 404, {}

    api.post(
        SERVICES,
        named("backend", spec={"type": "ExternalName", "externalName": "localhost"}),
        record=False,
    )
    with (
        Backend(api, route, service_name="backend") as backend,
        api_service(api, "Passed", backend.port, caBundle=backend.ca_bundle) as root,
    ):
        api.until("requests are proxied", lambda: api.get(root, record=False).code == 200)
        yield root, calls


def proxied(call):
    """What a back end learns about a request and its sender."""
    headers = sorted(
        [name.lower(), value]
        for name, value in call.headers.items()
        if name.lower().startswith(("x-remote-", "authorization", "impersonate-"))
    )
    return {
        "method": call.command,
        "path": call.path,
        "body": call.body,
        "headers": headers,
        "client": call.peer and dict(part[0] for part in call.peer["subject"]),
    }
