"""CustomResourceDefinitions and the resources they define."""

from tests.cases._machinery import (
    ANY_OBJECT,
    BOOLEAN,
    CRDS,
    INT_OR_STRING,
    INTEGER,
    NUMBER,
    STRING,
    accept_as,
    ageless,
    apply,
    array_of,
    changed,
    conditions,
    crd_path,
    crd_version,
    definition,
    given,
    group,
    install,
    keyed_list_of,
    map_of,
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
    set_of,
    try_changes,
    try_definition,
    try_schemas,
    try_specs,
    unmanaged,
    wait_until_discovered,
    wait_until_refused,
    wait_until_served,
    widget,
    widgets,
)


def case_definition_is_defaulted_and_established(api):
    api.post(CRDS, definition(api))
    api.until("established", lambda: conditions(api).get("Established") == "True")
    api.get(crd_path(api), keep=pick("spec", "status", "metadata.generation"))
    wait_until_served(api, widgets(api))
    api.get(widgets(api))


def case_invalid_definitions(api):
    try_definition(api)
    api.post(CRDS, changed(definition(api), name=f"gadgets.{group(api)}"))
    try_definition(api, group="nodots")
    try_definition(api, scope="Global")
    try_definition(api, names={"plural": "widgets", "kind": "Widget", "listKind": "Widget"})
    try_definition(api, crd_version(), crd_version(name="v2", storage=True))
    try_definition(api, {"name": "v1", "served": True, "storage": True})
    try_definition(api, preserveUnknownFields=True)


def case_schemas_must_be_structural(api):
    try_schemas(
        api,
        object_of(a={}),
        {"type": "array"},
        {"type": "text"},
        object_of(a=STRING) | {"additionalProperties": STRING},
        object_of(a=STRING) | {"anyOf": [{"properties": {"a": STRING}}]},
        object_of(a=STRING) | {"anyOf": [{"required": ["a"]}]},
        array_of(STRING, uniqueItems=True),
        STRING | {"pattern": "("},
        INTEGER | {"default": "one"},
        {"$ref": "#/definitions/a"},
    )


def case_conflicting_names_are_not_accepted(api):
    install(api)
    given(
        api,
        CRDS,
        definition(
            api,
            names={
                "plural": "gadgets",
                "kind": "Widget",
                "singular": "gadget",
                "listKind": "GadgetList",
            },
        ),
    )
    api.until("refused", lambda: conditions(api, "gadgets").get("NamesAccepted") == "False")
    api.get(crd_path(api, "gadgets"), keep=pick("status"))
    api.get(f"/apis/{group(api)}/v1/gadgets")
    api.delete(crd_path(api), keep=nothing)
    api.until("accepted", lambda: conditions(api, "gadgets").get("Established") == "True")


def case_protected_groups_need_an_approval(api):
    crd = definition(api, group=f"{api.ns}.k8s.io")
    api.post(query(CRDS, dryRun="All"), crd)
    for value in ("yes", "unapproved, an experiment", "https://example.com/pull/1"):
        api.post(
            query(CRDS, dryRun="All"),
            keep=pick("metadata.annotations"),
            body=changed(crd, annotations={"api-approved.kubernetes.io": value}),
        )


def case_custom_resource_lifecycle(api):
    path = install(api)
    created = api.post(path, widget(api, "one", {"size": 1})).json
    api.put(f"{path}/one", widget(api, "one", {"size": 2}))
    api.put(f"{path}/one", created | {"spec": {"size": 2}})
    api.patch(f"{path}/one", "strategic", {"spec": {"size": 3}})
    api.post(path, widget(api, "two", kind="Gadget"))
    api.get(path)
    api.delete(f"{path}/one")
    note_message(api, api.get(f"{path}/one"))


def case_value_validation(api):
    install(
        api,
        crd_version(
            object_of(
                size=INTEGER | {"minimum": 1, "maximum": 9},
                mode=STRING | {"enum": ["on", "off"]},
                name=STRING | {"pattern": "^[a-z]+$", "maxLength": 4},
                ratio=NUMBER,
                flag=BOOLEAN,
                tags=array_of(STRING, maxItems=2),
            )
            | {"required": ["size"]}
        ),
    )
    try_specs(
        api,
        {"size": 9, "mode": "on", "name": "abcd", "ratio": 1, "tags": ["a"]},
        {},
        {"size": 0, "name": "AB"},
        {"size": 1, "mode": "auto", "name": "abcde"},
        {"size": "1", "flag": "true"},
        {"size": 1, "tags": ["a", "b", 3]},
    )
    note_causes(api, try_specs(api, {"size": 10}))


def case_unknown_fields_are_pruned(api):
    path = install(
        api,
        crd_version(
            object_of(
                known=STRING,
                open=ANY_OBJECT | {"properties": {"closed": object_of(a=STRING)}},
                items=array_of(object_of(a=STRING)),
            )
        ),
    )
    note_warnings(
        api,
        try_specs(
            api,
            {
                "known": "x",
                "unknown": 1,
                "items": [{"a": "x", "b": "y"}],
                "open": {"any": {"thing": [1]}, "closed": {"a": "x", "b": "y"}},
            },
        ),
    )
    body = changed(widget(api, "top", {}, extra=1), colour="red")
    api.post(query(path, fieldValidation="Strict"), body)
    note_warnings(api, api.post(path, body, keep=unmanaged))


def case_defaults_and_nulls(api):
    install(
        api,
        crd_version(
            object_of(
                size=INTEGER | {"default": 3},
                plain=STRING,
                maybe=STRING | {"nullable": True, "default": "x"},
                inner=object_of(deep=BOOLEAN | {"default": True}) | {"default": {}},
                rows=array_of(object_of(weight=INTEGER | {"default": 1})),
            )
        ),
    )
    try_specs(
        api,
        None,
        {},
        {"size": 0, "inner": {"deep": False}, "rows": [{}, {"weight": 5}]},
        {"size": None, "plain": None, "maybe": None},
        {"rows": [None]},
    )


def case_string_formats(api):
    samples = {
        "date-time": "2024-02-29T10:00:00+01:00",
        "date": "2024-02-29",
        "byte": "aGk=",
        "ipv4": "192.0.2.1",
        "cidr": "192.0.2.0/24",
        "email": "a@example.com",
        "duration": "1h30m",
        "made-up": "anything",
    }
    install(api, crd_version(object_of(**{name: STRING | {"format": name} for name in samples})))
    try_specs(api, samples, dict.fromkeys(samples, "? ?"), {"date": "2023-02-29"})


def case_int_or_string_and_embedded_resources(api):
    install(
        api,
        crd_version(
            object_of(
                port=INT_OR_STRING, template=ANY_OBJECT | {"x-kubernetes-embedded-resource": True}
            )
        ),
    )
    inner = {"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a", "junk": 1}, "x": 1}
    try_specs(
        api,
        {"port": 80},
        {"port": "http"},
        {"port": True},
        {"template": inner},
        {"template": {"x": 1}},
        {"template": changed(inner, labels={"bad key": "v"})},
    )


def case_list_types_forbid_duplicates(api):
    port = object_of(port=INTEGER, protocol=STRING | {"default": "TCP"})
    install(
        api,
        crd_version(
            object_of(
                plain=array_of(STRING),
                tags=set_of(STRING),
                ports=keyed_list_of(port, "port", "protocol"),
            )
        ),
    )
    try_specs(
        api,
        {"plain": ["a", "a"], "tags": ["a", "b"]},
        {"tags": ["a", "b", "a"]},
        {"ports": [{"port": 53}, {"port": 53, "protocol": "UDP"}]},
        {"ports": [{"port": 53}, {"port": 53, "protocol": "TCP"}]},
    )


def case_status_subresource(api):
    path = install(api, crd_version(subresources={"status": {}}))
    keep = pick("spec", "status", "metadata.generation", "metadata.labels")
    api.post(path, widget(api, "one", {"n": 1}, status={"phase": "New"}), keep=keep)
    for target, n in [("one/status", 2), ("one", 3)]:
        merge(
            api,
            f"{path}/{target}",
            keep=keep,
            body={"metadata": {"labels": {"n": str(n)}}, "spec": {"n": n}, "status": {"n": n}},
        )
    api.get(f"{path}/one/status")
    api.get(f"{path}/one/scale")


def case_scale_subresource(api):
    path = install(
        api,
        crd_version(
            subresources={
                "scale": {
                    "specReplicasPath": ".spec.count",
                    "statusReplicasPath": ".status.count",
                    "labelSelectorPath": ".status.selector",
                }
            }
        ),
    )
    given(api, path, widget(api, "one", {"count": 2}, status={"count": 1, "selector": "a=b"}))
    scale = api.get(f"{path}/one/scale").json
    api.put(f"{path}/one/scale", scale | {"spec": {"replicas": 5}})
    api.put(f"{path}/one/scale", scale | {"spec": {"replicas": 6}})
    merge(api, f"{path}/one/scale", {"spec": {"replicas": -1}})
    api.get(f"{path}/one")


def case_printer_columns(api):
    path = install(
        api,
        crd_version(
            additionalPrinterColumns=[
                {"name": "Size", "type": "integer", "jsonPath": ".spec.size"},
                {"name": "Note", "type": "string", "jsonPath": ".spec.note", "priority": 1},
                {
                    "name": "Ready",
                    "type": "string",
                    "jsonPath": '.status.conditions[?(@.type=="Ready")].status',
                },
            ]
        ),
    )
    status = {
        "conditions": [{"type": "Old", "status": "False"}, {"type": "Ready", "status": "True"}]
    }
    given(
        api,
        path,
        widget(api, "full", {"size": 3, "note": "hi"}, status=status),
        widget(api, "mistyped", {"size": "big", "note": 7}),
        widget(api, "empty"),
    )
    api.get(path, headers=accept_as("Table"), keep=ageless)


def case_selectable_fields(api):
    schema = object_of(colour=STRING, size=INTEGER, note=STRING, tags=array_of(STRING))
    for path in (".spec.tags", ".spec.absent", ".metadata.name"):
        try_definition(api, crd_version(schema, selectableFields=[{"jsonPath": path}]))
    path = install(
        api,
        crd_version(
            schema, selectableFields=[{"jsonPath": ".spec.colour"}, {"jsonPath": ".spec.size"}]
        ),
    )
    given(api, path, widget(api, "a", {"colour": "red", "size": 1}), widget(api, "b", {"size": 2}))
    for selector in ("spec.colour=red", "spec.colour=", "spec.size!=1", "spec.note=x"):
        api.get(query(path, fieldSelector=selector), keep=names)


def case_versions_share_their_objects(api):
    path = install(
        api,
        crd_version(),
        crd_version(name="v2"),
        crd_version(name="v1alpha1", served=False),
        crd_version(name="v1beta1", deprecated=True),
    )
    api.post(widgets(api, "v2"), widget(api, "one", {"a": 1}, apiVersion=f"{group(api)}/v2"))
    merge(api, f"{path}/one", {"spec": {"b": 2}})
    api.post(widgets(api, "v2"), widget(api, "two"))
    api.get(f"{widgets(api, 'v1alpha1')}/one")
    note_warnings(api, api.get(f"{widgets(api, 'v1beta1')}/one", keep=unmanaged))


def case_stored_versions(api):
    install(api)
    new = crd_version(name="v2", storage=True)
    redefine(api, crd_version(storage=False), new)
    redefine(api, new)
    for stored in (["v1"], ["v2"]):
        merge(
            api,
            f"{crd_path(api)}/status",
            {"status": {"storedVersions": stored}},
            keep=pick("status.storedVersions"),
        )
    redefine(api, new)


def case_unchanged_invalid_values_are_ratcheted(api):
    path = install(api, crd_version(object_of(name=STRING, size=INTEGER)))
    given(api, path, widget(api, "old", {"name": "too long", "size": 1}))
    redefine(api, crd_version(object_of(name=STRING | {"maxLength": 3}, size=INTEGER)))
    wait_until_refused(api, {"name": "too long"})
    try_changes(
        api, "old", {"size": 2}, {"name": "still long"}, {"name": "ok"}, {"name": "too long"}
    )


def case_deleting_the_definition_removes_its_objects(api):
    path = install(api)
    given(api, path, widget(api, "free"), changed(widget(api, "held"), finalizers=["x.io/hold"]))
    api.delete(crd_path(api), keep=pick("metadata.finalizers", "metadata.deletionTimestamp"))
    api.until("free is gone", lambda: api.get(f"{path}/free", record=False).code == 404)
    api.post(path, widget(api, "late"))
    merge(api, f"{path}/held", {"metadata": {"finalizers": None}}, keep=nothing)
    api.until("definition is gone", lambda: api.get(crd_path(api), record=False).code == 404, 30)
    api.until("path is gone", lambda: api.get(path, record=False).code == 404)


def case_discovery(api):
    install(
        api,
        crd_version(subresources={"status": {}}),
        crd_version(name="v2beta1"),
        names={"plural": "widgets", "kind": "Widget", "shortNames": ["wg"], "categories": ["toys"]},
    )
    api.note("group", wait_until_discovered(api, 2))
    for path in (f"/apis/{group(api)}/v1", f"/apis/{group(api)}/v2beta1", f"/apis/{group(api)}"):
        wait_until_served(api, path)
        api.get(path)


def case_apply_follows_the_schema(api):
    path = install(
        api,
        crd_version(
            object_of(
                plain=array_of(STRING),
                tags=set_of(STRING),
                labels=map_of(STRING),
                rows=keyed_list_of(object_of(name=STRING, size=INTEGER), "name"),
            )
        ),
    )
    for manager in "ab":
        apply(
            api,
            path,
            manager,
            widget(
                api,
                "one",
                {
                    "plain": ["same"],
                    "tags": [manager],
                    "labels": {manager: "x"},
                    "rows": [{"name": manager, "size": 1}],
                },
            ),
        )
    apply(api, path, "c", widget(api, "one", {"plain": ["c"], "rows": [{"name": "a", "size": 2}]}))
    apply(api, path, "a", widget(api, "one", {}))
