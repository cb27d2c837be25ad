"""Admission webhooks: subresources, other versions, reinvocation, and every kind of bad answer."""

import threading

from tests.cases._objects import (
    ACCOUNTS,
    CONFIGMAPS,
    CORE,
    DEPLOYMENTS,
    DRY_RUN,
    PODS,
    Backend,
    add,
    allow,
    await_dry_run,
    b64,
    box,
    code_only,
    container,
    convert_boxes,
    converted_kind,
    deny,
    field,
    hook,
    labelled,
    named,
    note_message,
    operations,
    patched,
    pod,
    policy,
    refusing_url,
    reviewer,
    webhooks,
    workload,
)
from tests.cases._policies import send

OUTLINE = field(
    *(f"request.{name}" for name in ("kind", "resource", "requestKind", "requestResource", "name")),
    *(f"request.{name}" for name in ("subResource", "operation", "options", "namespace")),
    *("request.object.kind", "request.object.apiVersion", "request.oldObject.apiVersion"),
)


def outlines(api, reviews):
    api.note("reviews", [[name, OUTLINE(review)] for name, review in reviews])


def case_subresources(api):
    api.post(PODS, pod(), record=False)
    api.post(DEPLOYMENTS, workload(), record=False)
    rules = [
        operations("pods/* serviceaccounts/token", "CREATE UPDATE"),
        operations("*/scale", "UPDATE", "apps"),
    ]
    with (
        webhooks(api, "mutating", hook("first", rules=rules)) as first,
        webhooks(api, "validating", hook("last", rules=rules)) as last,
    ):
        api.patch(f"{PODS}/web/status", "merge", {"status": {"reason": "Set"}}, keep=code_only)
        api.patch(f"{DEPLOYMENTS}/web/scale", "merge", {"spec": {"replicas": 2}}, keep=code_only)
        api.post(f"{ACCOUNTS}/default/token", {"spec": {}}, keep=code_only)
        api.post(f"{PODS}/web/binding", named("web", target={"name": "node"}))
        api.post(f"{PODS}/web/eviction{DRY_RUN}", named("web"))
        outlines(api, first + last)


def case_names_and_options(api):
    rules = [operations("configmaps", "*")]
    with (
        webhooks(api, "mutating", hook("first", rules=rules)) as first,
        webhooks(api, "validating", hook("last", rules=rules)) as last,
    ):
        generated = {"metadata": {"generateName": "generated-"}}
        api.post(f"{CONFIGMAPS}?fieldValidation=Strict", generated, keep=code_only)
        applied = named("one", apiVersion="v1", kind="ConfigMap")
        for body in (applied, applied | {"data": {"a": "1"}}):
            api.patch(f"{CONFIGMAPS}/one?fieldManager=me&force=true", "apply", body, keep=code_only)
        api.delete(f"{CONFIGMAPS}?fieldSelector=metadata.name=one", keep=code_only)
        outlines(api, first + last)


def case_match_policy_across_built_in_versions(api):
    old = [operations("horizontalpodautoscalers", group="autoscaling") | {"apiVersions": ["v1"]}]
    raise_it = patched(add("/spec/targetCPUUtilizationPercentage", 55))
    hooks = (
        hook("same", lambda _: raise_it, rules=old),
        hook("exact", rules=old, matchPolicy="Exact"),
    )
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    with webhooks(api, "mutating", *hooks) as reviews:
        api.post(
            "/apis/autoscaling/v2/namespaces/{ns}/horizontalpodautoscalers",
            named("web", spec={"scaleTargetRef": target, "maxReplicas": 2}),
            keep=field("spec"),
        )
        outlines(api, reviews)


def case_match_policy_across_groups(api):
    rules = [operations("events", group="events.k8s.io")]
    with webhooks(api, "validating", hook("events", rules=rules)) as reviews:
        about = {"kind": "Pod", "name": "web", "namespace": api.ns}
        api.post(f"{CORE}/events", named("one", involvedObject=about, message="hi"), keep=code_only)
        outlines(api, reviews)
        api.note("notes", [review["request"]["object"]["note"] for _, review in reviews])


def case_match_policy_converts_custom_resources(api):
    rules = [operations("boxes", group=f"{api.ns}.example.com") | {"apiVersions": ["v2"]}]
    grow = hook("grow", lambda _: patched(add("/spec/volume", 9)), rules=rules)
    with (
        Backend(api, reviewer(convert_boxes)) as backend,
        converted_kind(api, backend.client_config()) as (v1, _),
        webhooks(api, "mutating", grow) as reviews,
    ):
        api.post(v1, box(api, "v1", "one", size=1), keep=field("apiVersion", "spec"))
        outlines(api, reviews)


def case_built_in_plugins_see_what_a_webhook_adds(api):
    inject = hook(
        "inject",
        lambda _: patched(add("/spec/containers/-", container("side"))),
        rules=[operations("pods")],
    )
    watch = hook("watch", rules=[operations("pods")], reinvocationPolicy="IfNeeded")
    with webhooks(api, "mutating", inject, watch) as reviews:
        api.post(PODS, pod(), keep=field("spec.containers"))
        api.note("calls", [name for name, _ in reviews])


def case_a_later_webhook_sees_earlier_labels(api):
    label = hook("label", lambda _: patched(add("/metadata/labels", {"seen": "yes"})))
    gate = hook("gate", deny(message="labelled"), objectSelector={"matchLabels": {"seen": "yes"}})
    with webhooks(api, "mutating", label, gate):
        send(api, "one")


def review(**response):
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}


ANSWERS = {
    "no-response": lambda _: (
        200,
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"},
    ),
    "other-uid": lambda _: (200, review(uid="other", allowed=True)),
    "no-kind": lambda r: (200, {"response": {"uid": r["uid"], "allowed": True}}),
    "not-found": lambda _: (404, b"gone"),
    "teapot": lambda _: (418, b"tea"),
    "crashed": lambda _: (500, b"boom"),
    "status": lambda _: (
        403,
        {"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": "not you"},
    ),
    "patch-only": lambda _: {"allowed": True, "patch": b64("[]")},
    "type-only": lambda _: {"allowed": True, "patchType": "JSONPatch"},
    "other-type": lambda _: patched(add("/data", {})) | {"patchType": "Merge"},
    "empty-patch": lambda _: patched(),
    "low-code": deny(code=200, reason="Odd"),
    "details": deny(code=422, details={"name": "x", "causes": [{"field": "a", "reason": "B"}]}),
    "warns-and-denies": lambda _: {"allowed": False, "warnings": ["why", "why", "a\nb"]},
    "nulls": lambda _: {"allowed": True, "status": None, "patch": None, "warnings": None},
}
MALFORMED = {
    "allowed-text": lambda _: {"allowed": "true"},
    "warning-number": lambda _: {"allowed": True, "warnings": [1]},
    "annotation-number": lambda _: {"allowed": True, "auditAnnotations": {"a": 1}},
    "status-text": lambda _: {"allowed": False, "status": {"code": "x"}},
    "not-base64": lambda _: {"allowed": True, "patchType": "JSONPatch", "patch": "!"},
    "not-a-patch": lambda _: {"allowed": True, "patchType": "JSONPatch", "patch": b64("{}")},
    "missing-path": lambda _: patched({"op": "remove", "path": "/absent"}),
    "wrong-type": lambda _: patched(add("/data", 1)),
    "unknown-field": lambda _: patched(add("/unknown", 1)),
    "no-metadata": lambda _: patched({"op": "remove", "path": "/metadata"}),
    "other-namespace": lambda _: patched(add("/metadata/namespace", "default")),
    "list": lambda _: (200, []),
    "empty": lambda _: (200, b""),
}


def answer_by_name(request):
    return (ANSWERS | MALFORMED)[request["name"]](request)


def case_bad_answers(api):
    for kind in ("mutating", "validating"):
        with webhooks(api, kind, hook("odd", answer_by_name)):
            for name in ANSWERS:
                send(api, name)
            for name in MALFORMED:
                api.note(name, api.post(CONFIGMAPS + DRY_RUN, named(name), record=False).code)


def case_bad_answers_that_are_ignored(api):
    with webhooks(api, "mutating", hook("odd", answer_by_name, failurePolicy="Ignore")):
        for name in ANSWERS | MALFORMED:
            api.note(name, api.post(CONFIGMAPS + DRY_RUN, named(name), record=False).code)


def case_old_review_version(api):
    def lax(_request):
        return 200, {
            "response": {"allowed": True, "patch": patched(add("/data", {"a": "1"}))["patch"]}
        }

    old = hook("old", lax, admissionReviewVersions=["v2", "v1beta1", "v1"])
    with webhooks(api, "mutating", old) as reviews:
        api.post(CONFIGMAPS, named("one"), keep=field("data"))
        api.note("version", reviews[0][1]["apiVersion"])


def case_a_delete_cannot_be_patched(api):
    api.post(CONFIGMAPS, named("one"), record=False)
    rules = [operations("configmaps", "DELETE")]
    with webhooks(api, "mutating", hook("edit", lambda _: patched(add("/data", {})), rules=rules)):
        note_message(api, api.delete(f"{CONFIGMAPS}/one"))


def case_conditions_that_fail(api):
    conditions = [
        {"name": "errs", "expression": "object.data.absent == 'x'"},
        {"name": "skips", "expression": "request.name != 'skipped'"},
    ]
    hooks = [
        hook(
            mode.lower(),
            failurePolicy=mode,
            matchConditions=conditions,
            objectSelector={"matchLabels": {"policy": mode}},
        )
        for mode in ("Fail", "Ignore")
    ]
    with webhooks(api, "validating", *hooks) as reviews:
        for name, mode in (("one", "Fail"), ("skipped", "Fail"), ("two", "Ignore")):
            note_message(api, api.post(CONFIGMAPS, labelled(named(name), policy=mode)))
        api.note("calls", len(reviews))


def case_validating_webhooks_run_together(api):
    meeting = threading.Barrier(3, timeout=5)

    def wait_for_the_others(request):
        meeting.wait()
        return allow(request)

    with webhooks(api, "validating", *(hook(name, wait_for_the_others) for name in "abc")):
        send(api, "one")


def case_a_webhook_may_call_back(api):
    def write_something_else(request):
        api.post(f"{CORE}/secrets", named("made"), record=False)
        return allow(request)

    with webhooks(api, "mutating", hook("writer", write_something_else)):
        api.post(CONFIGMAPS, named("one"), keep=code_only)
        api.get(f"{CORE}/secrets/made", keep=code_only)


def case_untrusted_certificate(api):
    with Backend(api, reviewer(allow)) as stranger:
        other = b64((api.server.folder / "front-proxy-ca.crt").read_bytes())
        config = stranger.client_config() | {"caBundle": other}
        with webhooks(api, "validating", hook("stranger", clientConfig=config)):
            answer = api.post(CONFIGMAPS, named("one"), record=False)
            api.note("refused", [answer.code, "unknown authority" in answer.json["message"]])
        api.note("calls", len(stranger.calls))


def case_what_is_sent(api):
    with Backend(api, reviewer(allow)) as backend:
        config = backend.client_config("a%20b/c/")
        with webhooks(api, "validating", hook("plain", clientConfig=config, timeoutSeconds=7)):
            api.post(CONFIGMAPS, named("one"), keep=code_only)
        (call,) = backend.calls
        names = ("Accept", "Content-Type", "User-Agent", "Authorization")
        api.note("call", [call.path, *(call.headers[name] for name in names)])


def series(api, prefix, about=""):
    """Records which counters and histograms have a value, with their labels."""
    lines = api.get("/metrics", record=False).raw.decode().splitlines()
    found = (line.rpartition(" ")[0] for line in lines if line.startswith(prefix) and about in line)
    split = (text.removesuffix("}").split("{") for text in found if "le=" not in text)
    api.note("series", sorted([name, sorted(labels.split(","))] for name, labels in split))


def case_metrics(api):
    def when(expression):
        return [{"name": "when", "expression": expression}]

    def hooks(url):
        ignored = {"failurePolicy": "Ignore"}
        return [
            hook(f"{api.ns}-passes", matchConditions=when("true")),
            hook(f"{api.ns}-skipped", matchConditions=when("false")),
            hook(f"{api.ns}-errs", matchConditions=when("object.absent == 1"), **ignored),
            hook(f"{api.ns}-down", clientConfig={"url": url}, **ignored),
            hook(f"{api.ns}-denies", deny(code=409)),
        ]

    with refusing_url() as url:
        for kind in ("mutating", "validating"):
            with webhooks(api, kind, *hooks(url)):
                api.post(CONFIGMAPS, named(kind), keep=code_only)
    spec = {
        "matchConditions": when("object.metadata.name != 'skipped'"),
        "validations": [{"expression": "false"}, {"expression": "object.absent == 1"}],
    }
    with policy(api, spec, validationActions=["Warn", "Audit"]):
        await_dry_run(api, CONFIGMAPS, named("checked"), lambda answer: answer.headers["Warning"])
        api.post(CONFIGMAPS, named("skipped"), keep=code_only)
    for prefix in ("admission_webhook", "admission_match_condition", "validating_admission_policy"):
        series(api, f"apiserver_{prefix}", f'="{api.ns}"' if "policy" in prefix else api.ns)


def case_conversion_metrics(api):
    with (
        Backend(api, reviewer(convert_boxes)) as backend,
        converted_kind(api, backend.client_config()) as (_, v2),
    ):
        api.post(v2, box(api, "v2", "new", volume=2), keep=code_only)
    series(api, "apiserver_conversion_webhook", '"success"')
