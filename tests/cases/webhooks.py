"""Calls that the server makes: admission webhooks, conversion webhooks and aggregated APIs."""

import time

from tests.cases._objects import (
    CONFIGMAPS,
    DRY_RUN,
    PODS,
    SECRETS,
    SERVICES,
    Backend,
    add,
    allow,
    api_service,
    await_dry_run,
    box,
    code_only,
    container,
    convert_boxes,
    converted_kind,
    deny,
    extension_server,
    field,
    grant,
    hook,
    labelled,
    named,
    note_message,
    note_warnings,
    operations,
    patched,
    pod,
    proxied,
    refusing_url,
    requirement,
    reviewer,
    rule,
    service,
    try_updates,
    webhooks,
)


def try_failure_policies(api, decide=allow, **fields):
    """Registers the same broken webhook under each policy, and sends each one an object."""
    policies = ("Ignore", "Fail")
    hooks = [
        hook(
            policy.lower(),
            decide,
            failurePolicy=policy,
            objectSelector={"matchLabels": {"policy": policy}},
            **fields,
        )
        for policy in policies
    ]
    with webhooks(api, "validating", *hooks):
        for policy in policies:
            answer = api.post(
                CONFIGMAPS + DRY_RUN, labelled(named("settings"), policy=policy), keep=code_only
            )
        api.note(
            "names the webhook",
            'failed calling webhook "fail.example.com"' in answer.json["message"],
        )


def case_review_of_create_update_and_delete(api):
    rules = [operations("configmaps", "CREATE UPDATE DELETE")]
    with webhooks(api, "validating", hook("watcher", rules=rules)) as reviews:
        api.post(CONFIGMAPS, named("settings", data={"a": "1"}), keep=code_only)
        try_updates(api, f"{CONFIGMAPS}/settings", {"data.a": "2"}, keep=code_only)
        api.delete(f"{CONFIGMAPS}/settings")
        api.post(SECRETS, named("unwatched"), keep=code_only)
        api.note("reviews", reviews)


def case_patch_is_applied_and_defaulted(api):
    sidecar = patched(add("/spec/containers/-", container("sidecar")))
    with webhooks(api, "mutating", hook("inject", lambda _: sidecar, rules=[operations("pods")])):
        api.post(PODS, pod())


def case_validating_hook_sees_the_mutation(api):
    with (
        webhooks(api, "mutating", hook("fill", lambda _: patched(add("/data", {"a": "1"})))),
        webhooks(api, "validating", hook("watcher")) as reviews,
    ):
        api.post(CONFIGMAPS, named("settings"))
        api.note("seen", [review["request"]["object"]["data"] for _, review in reviews])


def case_denial(api):
    verdicts = {
        "plain": {"message": "not today"},
        "silent": {},
        "coded": {"code": 403, "reason": "Forbidden", "message": "not you"},
    }
    with webhooks(api, "validating", hook("gate", lambda r: deny(**verdicts[r["name"]])(r))):
        for name in verdicts:
            note_message(api, api.post(CONFIGMAPS, named(name)))
        api.get(CONFIGMAPS)


def case_warnings(api):
    verdict = {"allowed": True, "warnings": ["first", 'with "quotes"']}
    with webhooks(api, "validating", hook("advisor", lambda _: verdict)):
        note_warnings(api, api.post(CONFIGMAPS, named("settings"), keep=code_only))


def case_failure_policy_when_unreachable(api):
    try_failure_policies(api, clientConfig={"service": {"namespace": api.ns, "name": "absent"}})
    with refusing_url() as url:
        try_failure_policies(api, clientConfig={"url": url})


def case_failure_policy_on_timeout(api):
    try_failure_policies(api, lambda request: time.sleep(2) or allow(request), timeoutSeconds=1)


def case_failure_policy_on_garbage(api):
    try_failure_policies(api, lambda _: (200, b"<html>"))
    try_failure_policies(api, lambda _: (500, {}))


def case_selectors_and_match_conditions(api):
    hooks = [
        hook("object", objectSelector={"matchLabels": {"check": "yes"}}),
        hook("namespace", namespaceSelector={"matchExpressions": [requirement("tier", "Exists")]}),
        hook(
            "condition",
            matchConditions=[
                {"name": "prefixed", "expression": "object.metadata.name.startsWith('cel-')"}
            ],
        ),
    ]
    with webhooks(api, "validating", *hooks) as reviews:
        for body in (named("plain"), labelled(named("marked"), check="yes"), named("cel-one")):
            api.post(CONFIGMAPS, body, keep=code_only)
        api.note("calls", [[name, review["request"]["name"]] for name, review in reviews])


def case_reinvocation(api):
    def append(letter):
        return lambda r: patched(add("/data/trail", r["object"]["data"]["trail"] + letter))

    with webhooks(
        api,
        "mutating",
        hook("first", append("a"), reinvocationPolicy="IfNeeded"),
        hook("second", append("b")),
    ):
        api.post(CONFIGMAPS, named("settings", data={"trail": ""}), keep=field("data"))


def case_dry_run(api):
    fill = hook("fill", lambda _: patched(add("/data", {"a": "1"})), sideEffects="NoneOnDryRun")
    with webhooks(api, "mutating", fill) as reviews:
        api.post(CONFIGMAPS + DRY_RUN, named("settings"), keep=field("data"))
        api.get(f"{CONFIGMAPS}/settings")
        api.note("told", [field("request.dryRun", "request.options")(r) for _, r in reviews])


def case_called_through_a_service(api):
    address = api.post(SERVICES, service("gate"), record=False).json["spec"]["clusterIP"]
    with Backend(api, reviewer(deny(message="reached")), address, "gate") as backend:
        api.patch(
            f"{SERVICES}/gate", "merge", {"spec": {"ports": [{"port": backend.port}]}}, record=False
        )
        target = {"namespace": api.ns, "name": "gate", "port": backend.port, "path": "/check"}
        config = {"service": target, "caBundle": backend.ca_bundle}
        with webhooks(api, "validating", hook("gate", clientConfig=config)):
            await_dry_run(api, CONFIGMAPS, named("settings"), 400)
            note_message(api, api.post(CONFIGMAPS, named("settings")))
            api.note("path", backend.calls[-1].path)


def case_conversion(api):
    with (
        Backend(api, reviewer(convert_boxes)) as backend,
        converted_kind(api, backend.client_config()) as (v1, v2),
    ):
        api.post(v1, box(api, "v1", "old", size=1))
        api.get(f"{v2}/old")
        api.note(
            "review",
            field("apiVersion", "kind", "request.desiredAPIVersion", "request.objects.0.spec")(
                backend.calls[-1].body
            ),
        )
        api.post(v2, box(api, "v2", "new", volume=2), keep=field("apiVersion", "spec"))
        api.get(f"{v1}/new", keep=field("apiVersion", "spec"))


def case_conversion_failure(api):
    def fail(_request):
        return {"result": {"status": "Failure", "message": "cannot convert"}}

    with (
        Backend(api, reviewer(fail)) as backend,
        converted_kind(api, backend.client_config()) as (v1, v2),
    ):
        api.post(v1, box(api, "v1", "old", size=1), keep=code_only)
        api.note("says why", "cannot convert" in api.get(f"{v2}/old").json["message"])
        api.get(f"{v1}/old", keep=field("spec"))


def case_api_service_is_proxied(api):
    with extension_server(api, lambda _: (200, {"kind": "GadgetList"})) as (root, calls):
        gadgets = f"{root}/namespaces/{{ns}}/gadgets"
        api.get(root)
        api.get(gadgets, user="alice")
        grant(api, "alice", rule("list", "gadgets", f"{api.ns}.example.com"))
        api.get(f"{gadgets}?limit=5", user="alice")
        api.note("calls", [proxied(call) for call in calls])


def case_api_service_without_its_service(api):
    with api_service(api, "ServiceNotFound", insecureSkipTLSVerify=True) as root:
        api.until("it is unavailable", lambda: api.get(root, record=False).code == 503)
        api.get(f"{root}/gadgets")
