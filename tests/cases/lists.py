"""Listing: selectors, order, pages and resource versions."""

from tests.cases._machinery import (
    CONFIGMAPS,
    NAMESPACES,
    PODS,
    SECRETS,
    config_map,
    current_version,
    given,
    merge,
    names,
    note_message,
    page,
    pod,
    query,
    secret,
    version,
)


def given_labelled(api):
    given(
        api,
        CONFIGMAPS,
        config_map("api", labels={"tier": "back", "env": "prod", "rank": "3"}),
        config_map("bare"),
        config_map("blank", labels={"tier": ""}),
        config_map("db", labels={"tier": "back", "env": "test", "rank": "12"}),
        config_map("web", labels={"tier": "front", "env": "prod", "example.com/team": "a"}),
    )


def select(api, path, parameter, *selectors):
    for selector in selectors:
        api.note("selector", selector)
        answer = api.get(query(path, **{parameter: selector}), keep=names)
    return answer


def contents(listing):
    return [[item["metadata"]["name"], item.get("data")] for item in listing["items"]]


def case_list_shape_and_order(api):
    api.get(CONFIGMAPS)
    given(api, CONFIGMAPS, config_map("b", {"k": "v"}))
    api.get(CONFIGMAPS)
    given(api, CONFIGMAPS, *map(config_map, ["a10", "a2", "a.b", "a-b", "9", "a"]))
    api.get(CONFIGMAPS, keep=names)
    api.get("/api/v1/namespaces/absent/configmaps")


def case_equality_label_selectors(api):
    given_labelled(api)
    select(
        api,
        CONFIGMAPS,
        "labelSelector",
        "tier=back",
        "tier==front",
        "tier!=back",
        "tier=",
        "tier=back,env=prod",
        "example.com/team=a",
        " env = test ",
        "tier=back,tier=front",
        "",
    )


def case_set_and_number_label_selectors(api):
    given_labelled(api)
    select(
        api,
        CONFIGMAPS,
        "labelSelector",
        "tier in (back,front)",
        "env notin (prod)",
        "tier",
        "!tier",
        "tier,!env",
        "rank>3",
        "rank<12",
        "env in (prod),tier notin (front)",
    )


def case_malformed_label_selectors(api):
    given_labelled(api)
    select(
        api,
        CONFIGMAPS,
        "labelSelector",
        "tier in back",
        "tier in (back",
        "=back",
        "rank>x",
        "tier=back,",
        "a/b/c=d",
        "tier=two words",
        "!tier=back",
        "tier in ()",
    )


def case_metadata_field_selectors(api):
    given_labelled(api)
    select(
        api,
        CONFIGMAPS,
        "fieldSelector",
        "metadata.name=db",
        "metadata.name==web",
        "metadata.name!=db,metadata.name!=api",
        f"metadata.namespace={api.ns}",
        "metadata.namespace=default",
        "metadata.name",
        "metadata.name in (db)",
    )
    note_message(api, select(api, CONFIGMAPS, "fieldSelector", "data.a=b"))
    api.get(
        query(CONFIGMAPS, fieldSelector="metadata.name!=db", labelSelector="tier=back"), keep=names
    )


def case_field_selectors_of_particular_kinds(api):
    given(api, PODS, pod("placed", nodeName="node-1"), pod("once", restartPolicy="Never"))
    select(
        api,
        PODS,
        "fieldSelector",
        "spec.nodeName=node-1",
        "spec.nodeName=",
        "status.phase=Pending",
        "spec.restartPolicy!=Always",
        "spec.priority=0",
    )
    given(api, SECRETS, secret("plain"), secret("typed", type="example.com/custom"))
    select(api, SECRETS, "fieldSelector", "type=Opaque", "type!=Opaque")


def case_list_across_namespaces(api):
    other, labels = f"{api.ns}-other", {"case": api.ns}
    given(api, NAMESPACES, {"metadata": {"name": other}})
    given(api, f"{NAMESPACES}/{other}/configmaps", config_map("z", labels=labels))
    given(api, CONFIGMAPS, config_map("b", labels=labels), config_map("a", labels=labels))
    select(api, "/api/v1/configmaps", "labelSelector", f"case={api.ns}")
    select(api, "/api/v1/configmaps", "fieldSelector", f"metadata.namespace={other}")
    api.get(CONFIGMAPS, keep=names)


def case_pages_and_remaining_count(api):
    given(api, CONFIGMAPS, *map(config_map, "abcde"))
    token, versions = "", set()
    for _ in range(3):
        listing = api.get(query(CONFIGMAPS, limit=2, **{"continue": token}), keep=page).json
        token = listing["metadata"].get("continue")
        versions.add(version(listing))
    api.note("versions seen", len(versions))
    for limit in (5, 6, 0, "many"):
        api.get(query(CONFIGMAPS, limit=limit), keep=page)


def case_pages_come_from_one_snapshot(api):
    given(api, CONFIGMAPS, *(config_map(name, {"v": "old"}) for name in "abcd"))
    token = api.get(query(CONFIGMAPS, limit=2), keep=contents).json["metadata"]["continue"]
    merge(api, f"{CONFIGMAPS}/c", {"data": {"v": "new"}}, record=False)
    api.delete(f"{CONFIGMAPS}/d", record=False)
    given(api, CONFIGMAPS, config_map("e"))
    api.get(query(CONFIGMAPS, **{"continue": token}), keep=contents)
    api.get(CONFIGMAPS, keep=contents)


def case_pages_with_a_selector_have_no_remaining_count(api):
    given_labelled(api)
    first = api.get(query(CONFIGMAPS, limit=1, labelSelector="env=prod"), keep=page).json
    token = {"continue": first["metadata"]["continue"]}
    api.get(query(CONFIGMAPS, limit=1, labelSelector="env=prod", **token), keep=page)
    api.get(query(CONFIGMAPS, resourceVersion=version(first), **token))
    api.get(query(CONFIGMAPS, **{"continue": "garbage"}))


def case_exact_and_not_older_than(api):
    given(api, CONFIGMAPS, config_map("a", {"v": "old"}), config_map("b"))
    then = current_version(api, CONFIGMAPS)
    api.delete(f"{CONFIGMAPS}/b", record=False)
    now = version(merge(api, f"{CONFIGMAPS}/a", {"data": {"v": "new"}}, record=False).json)
    exact = api.get(
        query(CONFIGMAPS, resourceVersion=then, resourceVersionMatch="Exact"), keep=contents
    ).json
    api.note("answered at the version asked for", version(exact) == then)
    api.get(
        query(CONFIGMAPS, resourceVersion=now, resourceVersionMatch="NotOlderThan"), keep=contents
    )
    api.get(query(CONFIGMAPS, resourceVersion=now), keep=contents)


def case_invalid_resource_version_options(api):
    now = version(given(api, CONFIGMAPS, config_map("a")))
    for options in (
        {"resourceVersionMatch": "Exact"},
        {"resourceVersionMatch": "Exact", "resourceVersion": "0"},
        {"resourceVersionMatch": "Newest", "resourceVersion": now},
        {"resourceVersion": "abc"},
        {"resourceVersion": now},
        {"resourceVersion": int(now) + 10**9},
    ):
        api.get(query(CONFIGMAPS, **options), keep=names)
