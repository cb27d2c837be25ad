"""How definitions are checked and changed, and what that does to the objects that they serve."""

from tests.cases._machinery import (
    ANY_OBJECT,
    CRDS,
    INTEGER,
    STRING,
    accept_as,
    ageless,
    apply,
    changed,
    conditions,
    crd_path,
    crd_version,
    definition,
    given,
    group,
    install,
    merge,
    names,
    note_causes,
    note_message,
    note_warnings,
    nothing,
    object_of,
    pick,
    query,
    redefine,
    try_definition,
    wait_until_refused,
    widget,
    widgets,
)
from tests.cases._objects import Backend, reviewer

SCALE = {"specReplicasPath": ".spec.a.count", "statusReplicasPath": ".status.count"}


def webhook(client_config, versions=("v1",)):
    hook = {"clientConfig": client_config, "conversionReviewVersions": versions}
    return {"strategy": "Webhook", "webhook": hook}


def case_invalid_parts(api):
    def column(**fields):
        return {
            "additionalPrinterColumns": [{"name": "A", "type": "date", "jsonPath": ".a"} | fields]
        }

    for fields in (
        column(name="", type="", jsonPath=""),
        column(type="text", format="short", jsonPath="a"),
        {"subresources": {"scale": {}}},
        {"subresources": {"scale": dict.fromkeys([*SCALE, "labelSelectorPath"], ".a")}},
        {"deprecationWarning": "x"},
        {"deprecated": True, "deprecationWarning": ""},
        {"deprecated": True, "deprecationWarning": "é\n" + "x" * 256},
        {"selectableFields": [{"jsonPath": path} for path in ("", "spec", ".spec['a']", ".spec")]},
    ):
        note_causes(api, try_definition(api, crd_version(**fields)))
        note_causes(api, try_definition(api, crd_version(), crd_version(name="v2", **fields)))
    odd = {
        "plural": "widgets",
        "kind": "A_",
        "singular": "B",
        "shortNames": ["1"],
        "categories": [""],
    }
    service = {"namespace": "", "name": "", "path": "x", "port": 0}
    for fields in (
        {"names": odd},
        {"names": {"plural": "widgets"}},
        {"scope": ""},
        {"conversion": {}},
        {"conversion": {"strategy": "Webhook"}},
        {"conversion": webhook({"url": "https://a"}) | {"strategy": "None"}},
        {"conversion": webhook({}, ["v2", "v2", "V"])},
        {"conversion": webhook({"url": "http://u@a/?q#f"})},
        {"conversion": webhook({"service": service})},
    ):
        note_causes(api, try_definition(api, **fields))
    try_definition(api, crd_version(name="V1", storage=True), crd_version(name="V1"))
    try_definition(api, versions=[])


def case_changes_to_a_definition(api):
    install(api)
    for spec in (
        {"scope": "Cluster", "names": {"kind": "Gadget"}},
        {"names": {"plural": "gadgets"}, "group": "other.example.com"},
        {"conversion": webhook({"url": "https://127.0.0.1:1", "caBundle": "bm90IFBFTQ=="})},
        {"names": {"shortNames": ["w"], "singular": "thing"}},
    ):
        merge(api, crd_path(api), {"spec": spec}, keep=pick("spec.names", "metadata.generation"))
    api.until(
        "renamed",
        lambda: "thing" in api.get(f"/apis/{group(api)}/v1", record=False).raw.decode(),
    )
    api.get(crd_path(api), keep=pick("status", "metadata.managedFields"))
    api.get(crd_path(api), headers=accept_as("Table"), keep=pick("columnDefinitions"))


def case_conditions(api):
    install(api, names={"plural": "widgets", "kind": "Widget", "shortNames": ["a", "b"]})
    clashing = {"plural": "gadgets", "kind": "Gadget", "shortNames": ["a", "b", "c"]}
    broken = webhook({"url": "https://127.0.0.1:1", "caBundle": "bm90IFBFTQ=="})
    given(api, CRDS, definition(api, names=clashing))
    given(api, CRDS, definition(api, names={"plural": "hooks", "kind": "Hook"}, conversion=broken))
    for plural, reason in (("gadgets", b"NotAccepted"), ("hooks", b"InvalidCABundle")):
        path = crd_path(api, plural)
        api.until("judged", lambda: reason in api.get(path, record=False).raw)  # noqa: B023
        api.get(path, keep=pick("status"))
        api.delete(path, keep=pick("status.conditions"))
        api.until("gone", lambda: api.get(path, record=False).code == 404)  # noqa: B023
    approved = definition(api, group=f"{api.ns}.k8s.io")
    given(api, CRDS, changed(approved, annotations={"api-approved.kubernetes.io": "unapproved"}))
    path = f"{CRDS}/{approved['metadata']['name']}"
    wanted = (b"InitialNamesAccepted", b"UnapprovedAnnotation")
    api.until("judged", lambda: all(word in api.get(path, record=False).raw for word in wanted))
    api.get(path, keep=pick("status"))
    api.delete(path, keep=nothing)
    api.note("first", conditions(api))


def case_stored_objects_follow_a_changed_schema(api):
    path = install(api, crd_version(object_of(old=STRING, kept=STRING)))
    given(api, path, widget(api, "one", {"old": "x", "kept": "y"}))
    schema = object_of(kept=STRING, new=INTEGER | {"default": 4, "maximum": 5})
    redefine(api, crd_version(schema, selectableFields=[{"jsonPath": ".spec.new"}]))
    wait_until_refused(api, {"new": 6})
    keep = pick("spec", "metadata.generation")
    api.get(f"{path}/one", keep=keep)
    api.get(query(path, fieldSelector="spec.new=4"), keep=names)
    merge(api, f"{path}/one", {"metadata": {"labels": {"a": "b"}}}, keep=keep)
    merge(api, f"{path}/one", {"spec": {"new": 5}}, keep=keep)


def case_status_defaults_and_ownership(api):
    status = object_of(phase=STRING, count=INTEGER | {"default": 0}) | {"default": {"phase": "New"}}
    root = object_of(spec=ANY_OBJECT, status=status, extra=STRING)
    path = install(api, crd_version(root=root, subresources={"status": {}}))
    created = api.post(path, widget(api, "one", {"a": 1}, status={"phase": "Done"})).json
    api.put(f"{path}/one", created)
    report = changed(
        widget(api, "one", {"a": 2}, status={"count": 2}, extra="x"), labels={"a": "b"}
    )
    apply(api, path, "reporter", report, "/status")
    merge(api, f"{path}/one/status", {"status": None})
    merge(api, f"{path}/one", {"extra": "y", "status": {"count": 9}})
    note_causes(api, merge(api, f"{path}/one/status", {"status": {"count": "x"}}))


def case_scale_corners(api):
    path = install(
        api, crd_version(subresources={"scale": SCALE | {"labelSelectorPath": ".spec.s"}})
    )
    for spec in ({"a": {"count": "1"}}, {"a": 1}, {"a": {"count": 2**31}}, {"s": 1}):
        note_causes(api, api.post(path, widget(api, "bad", spec)))
    given(api, path, widget(api, "one"))
    scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "one"}}
    note_message(api, api.get(f"{path}/one/scale"))
    note_message(api, merge(api, f"{path}/one/scale", {}))
    api.put(f"{path}/one/scale", scale | {"spec": {"replicas": 2}})
    apply(api, path, "a", widget(api, "one", {"a": {"count": 3}}), force="true")
    note_message(api, apply(api, path, "b", scale | {"spec": {"replicas": 4}}, "/scale"))
    merge(api, f"{path}/one/scale", {"spec": {"replicas": 0}})
    api.get(f"{path}/one")


def case_column_paths(api):
    paths = [
        ".spec.rows[*].n", ".spec.rows[-1].n", ".spec.rows[5].n", ".spec.rows[1:].n", ".spec.rows",
        ".spec.rows[?(@.n>1)].s", ".spec.rows[?(@.s == 'b')].n", ".spec.rows[?(@.t)].n",
        ".spec.rows[?(@.t==true)].s", '.spec.rows[?(@.n=="1")].s', ".spec.rows[1,0].s", "..t",
        r".spec.a\.b", ".spec['rows'][0]", ".spec.one.*", ".spec.nothing", ".spec.ratio", ".",
        ".spec.rows.n", ".spec.ratio[0]", ".spec.large",
    ]  # fmt: skip
    columns = [{"name": f"C{n}", "type": "string", "jsonPath": p} for n, p in enumerate(paths)]
    columns += [
        {"name": kind, "type": kind, "jsonPath": f".spec.{name}", "priority": 2}
        for kind in ("integer", "number", "boolean", "date")
        for name in ("ratio", "one.x", "flag", "a\\.b", "empty")
    ]
    columns += [{"name": "Broken", "type": "string", "jsonPath": ".a["}, columns[0]]
    path = install(api, crd_version(additionalPrinterColumns=columns))
    rows = [{"n": 1, "s": "<a>"}, {"n": 2, "s": "b", "t": True}]
    rest = {"one": {"x": 7}, "nothing": None, "ratio": 2.5, "flag": False, "empty": ""}
    given(api, path, widget(api, "one", {"rows": rows, "a.b": "dotted", "large": 1e21} | rest))
    api.get(path, headers=accept_as("Table"), keep=ageless)


def case_cluster_scope_and_metadata(api):
    root = ANY_OBJECT | object_of(metadata=object_of(name=STRING | {"maxLength": 5}))
    path = install(api, crd_version(root=root), scope="Cluster")
    note_warnings(
        api, api.post(path, changed(widget(api, "one", any=1.0), finalizers=["a", "b.c"]))
    )
    note_causes(api, api.post(path, widget(api, "too-long")))
    api.post(path, changed(widget(api, "two"), labels=[]))
    api.post(path, widget(api, "two") | {"metadata": None})
    api.post(path, {"metadata": {"name": "two"}})
    api.post(path, widget(api, "two", apiVersion="other.example.com/v1"))
    api.get(query(path, fieldSelector="metadata.namespace="))
    api.get(f"{path}/one/status")
    api.get(widgets(api))
    api.get(path, headers=accept_as("PartialObjectMetadataList"))
    api.get(path, headers=accept_as("Table"), keep=ageless)
    api.delete(path)


def case_version_names_and_deprecation(api):
    old = {"deprecated": True}
    install(
        api,
        crd_version(**old),
        crd_version(name="v1-10-0", **old),
        crd_version(name="v1beta2"),
        crd_version(name="v1alpha1", deprecationWarning='Use "v1beta2"', **old),
    )
    for version in ("v1", "v1-10-0", "v1alpha1"):
        note_warnings(api, api.get(widgets(api, version)))


def convert_address(request):
    def converted(obj):
        spec, metadata = obj["spec"], obj["metadata"]
        spec = (
            {"host": spec["address"], "junk": 1} if "address" in spec else {"address": spec["host"]}
        )
        metadata = metadata | {"labels": {"converted": "yes"}, "generation": 99}
        return obj | {
            "apiVersion": request["desiredAPIVersion"],
            "spec": spec,
            "metadata": metadata,
        }

    objects = list(map(converted, request["objects"]))
    return {"result": {"status": "Success"}, "convertedObjects": objects}


def case_fields_selected_through_a_webhook(api):
    def version(name, member, selectable):
        fields = [{"jsonPath": f".spec.{member}"}] * selectable
        return crd_version(object_of(**{member: STRING}), name, selectableFields=fields)

    with Backend(api, reviewer(convert_address)) as backend:
        conversion = webhook(backend.client_config())
        first = version("v1", "address", True)
        path = install(api, first, version("v2", "host", False), conversion=conversion)
        given(api, path, widget(api, "a", {"address": "x"}), widget(api, "b", {"address": "y"}))
        redefine(api, first, version("v2", "host", True))
        selected = query(widgets(api, "v2"), fieldSelector="spec.host=x")
        api.until("indexed", lambda: api.get(selected, record=False).json.get("items"))
        given(api, path, widget(api, "c", {"address": "x"}))
        api.get(selected)
        api.get(query(path, fieldSelector="spec.host=x"))
        since = api.get(f"{selected}&limit=1").json["metadata"]["resourceVersion"]
        for name, address in (("a", "y"), ("b", "z"), ("b", "x")):
            api.patch(f"{path}/{name}", "merge", {"spec": {"address": address}}, record=False)
        api.patch(f"{path}/c", "merge", {"metadata": {"annotations": {"a": "b"}}}, record=False)
        for name in "ab":
            api.delete(f"{path}/{name}", record=False)
        api.watch(f"{selected}&watch=1&resourceVersion={since}", 4)
        api.delete(crd_path(api), keep=nothing)
        api.until("gone", lambda: api.get(crd_path(api), record=False).code == 404, 30)


def case_conversions_that_are_refused(api):
    faults = {
        "kind": {"kind": "Gadget"},
        "version": {"apiVersion": "a/b"},
        "name": {"metadata": {"name": "other"}},
    }
    labels = {"label": {"a b": "c"}, "number": {"a": 1}, "list": []}

    def convert(request):
        answer = convert_address(request)
        objects, fault = answer["convertedObjects"], request["objects"][0]["spec"].get("host")
        objects[0] |= faults.get(fault, {})
        if fault in labels:
            objects[0]["metadata"]["labels"] = labels[fault]
        changes = {"count": {"convertedObjects": []}, "status": {"result": {}}, "uid": {"uid": "x"}}
        return answer | changes.get(fault, {})

    with Backend(api, reviewer(convert)) as backend:
        versions = crd_version(), crd_version(name="v2")
        install(api, *versions, conversion=webhook(backend.client_config()))
        for fault in (*faults, *labels, "count", "status", "uid"):
            body = widget(api, "one", {"host": fault}, apiVersion=f"{group(api)}/v2")
            note_message(api, api.post(widgets(api, "v2"), body))
        api.delete(crd_path(api), keep=nothing)
        api.until("gone", lambda: api.get(crd_path(api), record=False).code == 404, 30)


def case_ownership_across_a_webhook(api):
    def convert(request):
        names = {"address": "host", "host": "address"}
        objects = [
            obj
            | {"apiVersion": request["desiredAPIVersion"]}
            | (
                {"spec": {names.get(k, k): v for k, v in obj["spec"].items()}}
                if obj.get("spec")
                else {}
            )
            for obj in request["objects"]
        ]
        return {"result": {"status": "Success"}, "convertedObjects": objects}

    def apply_in(version, manager, spec, **parameters):
        body = widget(api, "one", spec, apiVersion=f"{group(api)}/{version}")
        note_message(api, apply(api, widgets(api, version), manager, body, **parameters))

    with Backend(api, reviewer(convert)) as backend:
        first = crd_version(object_of(address=STRING, size=INTEGER))
        second = crd_version(object_of(host=STRING, size=INTEGER), "v2")
        install(api, first, second, conversion=webhook(backend.client_config()))
        apply_in("v1", "a", {"address": "x", "size": 1})
        apply_in("v2", "b", {"host": "y"})
        apply_in("v2", "a", {"size": 1})
        apply_in("v1", "a", {"address": "x", "size": 1})
        merge(api, widgets(api, "v2") + "/one", {"spec": {"host": "z"}})
        api.delete(crd_path(api), keep=nothing)
        api.until("gone", lambda: api.get(crd_path(api), record=False).code == 404, 30)


def case_a_terminating_definition_offers_no_writes(api):
    path = install(api, crd_version(subresources={"status": {}}))
    given(api, path, changed(widget(api, "held"), finalizers=["x.io/hold"]))
    api.delete(crd_path(api), keep=nothing)
    listing = f"/apis/{group(api)}/v1"
    api.until("no create", lambda: b'"create"' not in api.get(listing, record=False).raw)
    api.get(listing)
    merge(api, f"{path}/held", {"metadata": {"finalizers": None}}, keep=nothing)


def case_what_is_never_stored_has_no_table(api):
    review = {"spec": {"token": "alice"}}
    api.post("/apis/authentication.k8s.io/v1/tokenreviews", review, headers=accept_as("Table"))
    token = "/api/v1/namespaces/{ns}/serviceaccounts/default/token"
    api.post(token, {"spec": {}}, headers=accept_as("Table"), keep=nothing)
