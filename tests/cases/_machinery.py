"""Paths, object builders and recorders shared by the API machinery cases."""

import contextlib
import json
import threading
from urllib.parse import urlencode

NAMESPACES = "/api/v1/namespaces"
CONFIGMAPS = "/api/v1/namespaces/{ns}/configmaps"
SECRETS = "/api/v1/namespaces/{ns}/secrets"
SERVICES = "/api/v1/namespaces/{ns}/services"
PODS = "/api/v1/namespaces/{ns}/pods"
DEPLOYMENTS = "/apis/apps/v1/namespaces/{ns}/deployments"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/{ns}/leases"
CLUSTER_ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


# Requests


def query(path, **parameters):
    return f"{path}?{urlencode(parameters)}"


def accept(media):
    return {"Accept": media}


def accept_as(kind):
    return accept(f"application/json;as={kind};g=meta.k8s.io;v=v1")


def content_type(media):
    return {"Content-Type": media}


def given(api, path, *bodies):
    """Creates the objects a case starts from, unrecorded, and returns the last one."""
    for body in bodies:
        answer = api.post(path, body, record=False)
        if answer.code != 201:
            raise RuntimeError(f"could not create in {path}: {answer.code} {answer.raw[:900]!r}")
    return answer.json


@contextlib.contextmanager
def creating_soon(api, path, *bodies):
    """Creates the objects from another thread, once a watch opened in the block is under way."""
    writer = threading.Timer(0.3, given, [api, path, *bodies])
    writer.start()
    try:
        yield
    finally:
        writer.join()


def merge(api, path, body, **options):
    return api.patch(path, "merge", body, **options)


def apply(api, collection, manager, body, subresource="", keep=None, **parameters):
    path = f"{collection}/{body['metadata']['name']}{subresource}"
    return api.patch(query(path, fieldManager=manager, **parameters), "apply", body, keep=keep)


def current_version(api, collection):
    return version(api.get(collection, record=False).json)


def watch_to_end(api, path, headers=None, **parameters):
    """Returns, unrecorded, every event of a watch that the server closes after a second."""
    path = query(path, watch="true", timeoutSeconds=1, **parameters)
    answer = api.get(path, headers=headers, record=False)
    api.note("watch opened", [answer.code, answer.headers.get_content_type()])
    return [json.loads(line) for line in answer.raw.splitlines()]


# Built-in objects


def config_map(name, data=None, **metadata):
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}}
    return body if data is None else body | {"data": data}


def secret(name, **fields):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, **fields}


def container(name, **fields):
    return {"name": name, "image": f"{name}:1", **fields}


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def pod(name, **fields):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [container("app")], "automountServiceAccountToken": False, **fields},
    }


def service(name, *ports, **fields):
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"ports": list(ports), **fields},
    }


def deployment(name, *containers, volumes=None, **fields):
    pod_spec = {"containers": list(containers) or [container("app")]}
    if volumes:
        pod_spec["volumes"] = volumes
    return partial_deployment(
        name,
        spec={
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": pod_spec},
            **fields,
        },
    )


def partial_deployment(name, **fields):
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, **fields}


def in_template(**pod_spec):
    return {"spec": {"template": {"spec": pod_spec}}}


def owner(name, number, **fields):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "name": name,
        "uid": f"owner-{number}",
        **fields,
    }


def changed(body, **metadata):
    return body | {"metadata": body["metadata"] | metadata}


# Parts of an answer, for keep=


def nothing(_):
    return None


def version(body):
    return body["metadata"]["resourceVersion"]


def names(listing):
    return [item["metadata"]["name"] for item in listing["items"]]


def page(listing):
    return {"names": names(listing), "metadata": listing["metadata"]}


def pick(*paths):
    """Keeps the values at dotted paths; a missing one is recorded as "<absent>"."""

    def at(value, path):
        for key in path.split("."):
            if not isinstance(value, dict) or key not in value:
                return "<absent>"
            value = value[key]
        return value

    return lambda body: {path: at(body, path) for path in paths}


def unmanaged(body):
    metadata = {k: v for k, v in body.get("metadata", {}).items() if k != "managedFields"}
    return body | {"metadata": metadata}


def in_containers(*keys):
    """Keeps the name and the given keys of each container in a pod template."""
    return lambda body: [
        {key: c[key] for key in ("name", *keys) if key in c}
        for c in body["spec"]["template"]["spec"]["containers"]
    ]


def ageless(table):
    """A Table less its Age cells and its rows' managed fields."""
    columns = table.get("columnDefinitions") or []
    ages = {i for i, column in enumerate(columns) if column["name"] == "Age"}
    rows = [
        row
        | {
            "cells": [cell for i, cell in enumerate(row["cells"]) if i not in ages],
            "object": row.get("object") and unmanaged(row["object"]),
        }
        for row in table["rows"]
    ]
    return table | {"rows": rows}


# Recorders


def note_message(api, answer):
    api.note("message", answer.json.get("message"))


def note_causes(api, answer):
    """Records the wording of each cause of a failure."""
    causes = answer.json.get("details", {}).get("causes", [])
    api.note("causes", sorted([c.get("field", ""), c.get("message", "")] for c in causes))


def note_warnings(api, answer):
    api.note("warnings", sorted(answer.headers.get_all("Warning", [])))


def note_events(api, events):
    api.note("events", [[e["type"], e["object"]["metadata"].get("name")] for e in events])


# Custom resources: each case defines the kind Widget in an API group of its own.

STRING = {"type": "string"}
INTEGER = {"type": "integer"}
NUMBER = {"type": "number"}
BOOLEAN = {"type": "boolean"}
INT_OR_STRING = {"x-kubernetes-int-or-string": True}
ANY_OBJECT = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
SHORT_STRING = {"type": "string", "maxLength": 64}


def object_of(**properties):
    return {"type": "object", "properties": properties}


def array_of(items, **keywords):
    return {"type": "array", "items": items, **keywords}


def map_of(values, **keywords):
    return {"type": "object", "additionalProperties": values, **keywords}


def set_of(items, **keywords):
    return array_of(items, **keywords) | {"x-kubernetes-list-type": "set"}


def keyed_list_of(items, *keys, **keywords):
    required = [key for key in keys if "default" not in items["properties"][key]]
    return array_of(items | {"required": required}, **keywords) | {
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": list(keys),
    }


def ruled(schema, *rules):
    rules = [{"rule": rule} if isinstance(rule, str) else rule for rule in rules]
    return schema | {"x-kubernetes-validations": rules}


def group(api):
    return f"{api.ns}.example.com"


def crd_path(api, plural="widgets"):
    return f"{CRDS}/{plural}.{group(api)}"


def widgets(api, name="v1"):
    return f"/apis/{group(api)}/{name}/namespaces/{api.ns}/widgets"


def widget(api, name, spec=None, **fields):
    body = {"apiVersion": f"{group(api)}/v1", "kind": "Widget", "metadata": {"name": name}}
    return body | ({} if spec is None else {"spec": spec}) | fields


def crd_version(spec=ANY_OBJECT, name="v1", root=None, **fields):
    schema = root or object_of(spec=spec, status=ANY_OBJECT)
    return {
        "name": name,
        "served": True,
        "storage": name == "v1",
        "schema": {"openAPIV3Schema": schema},
        **fields,
    }


def definition(api, *versions, **fields):
    spec = {
        "group": group(api),
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": list(versions) or [crd_version()],
        **fields,
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{spec['names']['plural']}.{spec['group']}"},
        "spec": spec,
    }


def conditions(api, plural="widgets"):
    status = api.get(crd_path(api, plural), record=False).json.get("status", {})
    return {c["type"]: c["status"] for c in status.get("conditions") or []}


def wait_until_served(api, path):
    api.until("served", lambda: api.get(path, record=False).code == 200)


def wait_until_discovered(api, count):
    """Waits until /apis lists this many versions of the case's group, and returns its entry."""

    def entries():
        return [g for g in api.get("/apis", record=False).json["groups"] if g["name"] == group(api)]

    api.until("discovered", lambda: any(len(g["versions"]) == count for g in entries()))
    return entries()


def install(api, *versions, **fields):
    """Creates a definition, waits until it is served, and returns the path of its v1 objects."""
    crd = definition(api, *versions, **fields)
    plural = crd["spec"]["names"]["plural"]
    given(api, CRDS, crd)
    api.until("established", lambda: conditions(api, plural).get("Established") == "True")
    # The reference delays each create by two seconds while Established is under five seconds old.
    status = api.get(crd_path(api, plural), record=False).json["status"]
    aged = [c | {"lastTransitionTime": "2020-01-01T00:00:00Z"} for c in status["conditions"]]
    merge(api, f"{crd_path(api, plural)}/status", {"status": {"conditions": aged}}, record=False)
    scope = f"/namespaces/{api.ns}" if crd["spec"]["scope"] == "Namespaced" else ""
    path = f"/apis/{group(api)}/v1{scope}/{plural}"
    wait_until_served(api, path)
    return path


def redefine(api, *versions):
    return merge(
        api,
        crd_path(api),
        {"spec": {"versions": list(versions)}},
        keep=pick("metadata.generation", "status.storedVersions"),
    )


def wait_until_refused(api, spec):
    """Waits for a changed schema to take effect, by the first spec that it refuses."""
    path, body = query(widgets(api), dryRun="All"), widget(api, "probe", spec)
    api.until("new schema in force", lambda: api.post(path, body, record=False).code == 422)


def try_definition(api, *versions, **fields):
    """Records whether a definition would be accepted, without creating it."""
    return api.post(query(CRDS, dryRun="All"), definition(api, *versions, **fields), keep=nothing)


def try_schemas(api, *schemas):
    for schema in schemas:
        try_definition(api, crd_version(schema))


def try_specs(api, *specs):
    """Records what becomes of a new Widget with each spec, and returns the last answer."""
    for spec in specs:
        api.note("spec sent", spec)
        name = f"widget-{len(api.transcript)}"
        answer = api.post(widgets(api), widget(api, name, spec), keep=pick("spec"))
    return answer


def try_changes(api, name, *patches):
    """Merges each patch into a Widget's spec in turn, and returns the last answer."""
    for patch in patches:
        api.note("spec patch", patch)
        answer = merge(api, f"{widgets(api)}/{name}", {"spec": patch}, keep=pick("spec"))
    return answer


def evaluate(api, schema, specs, expressions):
    """Installs the expressions as rules, and records which are true, false or fail to evaluate."""
    rules = [{"rule": text, "message": f"[rule {i}]"} for i, text in enumerate(expressions)]
    path = install(api, crd_version(ruled(schema, *rules)))
    for number, spec in enumerate(specs):
        answer = api.post(path, widget(api, f"widget-{number}", spec), keep=nothing)
        wording = "\n".join(c["message"] for c in answer.json.get("details", {}).get("causes", []))
        api.note(
            "verdicts",
            {
                rule["rule"]: "error"
                if f"rule: {rule['message']}" in wording
                else rule["message"] not in wording
                for rule in rules
            },
        )
