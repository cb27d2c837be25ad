"""What side-by-side cases cannot show of webhooks, policies and rules: flags, logs and waiting."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cases._machinery import INTEGER, array_of, crd_version, install, object_of, ruled, widget
from tests.cases._objects import (
    CONFIGMAPS,
    LEASES,
    PODS,
    Backend,
    add,
    allow,
    hook,
    named,
    operations,
    patched,
    pod,
    policy,
    refusing_url,
    reviewer,
    webhooks,
)
from tests.support import cluster
from tests.support.api import Api


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    """A server with credentials for webhooks and an audit log, and the log's path."""
    folder = tmp_path_factory.mktemp("admission")
    users = [{"name": name, "user": {"token": f"for-{name}"}} for name in ("*.example.com", "*")]
    webhook = {"kind": "WebhookAdmissionConfiguration", "kubeConfigFile": str(folder / "users")}
    webhook["apiVersion"] = "apiserver.config.k8s.io/v1"
    files = {
        "users": {"apiVersion": "v1", "kind": "Config", "users": users},
        "admission": {
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "AdmissionConfiguration",
            "plugins": [{"name": "ValidatingAdmissionWebhook", "configuration": webhook}],
        },
        "audit": {
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "rules": [{"level": "Metadata"}],
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    flags = [
        f"--admission-control-config-file={folder}/admission",
        f"--audit-policy-file={folder}/audit",
        f"--audit-log-path={folder}/log",
    ]
    with cluster.start("pinnace", flags) as server:
        yield server, folder / "log"


def test_only_the_configured_plugin_sends_credentials(configured):
    api, sent = Api(configured[0], "credentials"), {}
    for kind in ("validating", "mutating"):
        with (
            Backend(api, reviewer(allow)) as backend,
            webhooks(api, kind, hook("one", clientConfig=backend.client_config())),
        ):
            assert api.post(CONFIGMAPS, named(kind)).code == 201
            sent[kind] = backend.calls[0].headers["Authorization"]
    assert sent == {"validating": "Bearer for-*", "mutating": None}


def test_the_audit_log_has_annotations_but_no_patch(configured):
    server, log = configured
    api = Api(server, "audit")
    answer = patched(add("/data", {"a": "hush"})) | {"auditAnnotations": {"note": "seen"}}
    spec = {
        "validations": [{"expression": "false", "message": "never"}],
        "auditAnnotations": [{"key": "name", "valueExpression": "string(object.metadata.name)"}],
    }
    with (
        webhooks(api, "mutating", hook("fill", lambda _: answer)),
        policy(api, spec, validationActions=["Audit"]),
    ):
        assert api.post(CONFIGMAPS, named("audited")).code == 201
    api.until("it is logged", lambda: "fill.example.com/note" in log.read_text())
    (line,) = (line for line in log.read_text().splitlines() if "fill.example.com/note" in line)
    found = json.loads(line)["annotations"]
    assert found[f"{api.ns}/name"] == "audited"
    assert json.loads(found["mutation.webhook.admission.k8s.io/round_0_index_0"])["mutated"]
    (failure,) = json.loads(found["validation.policy.admission.k8s.io/validation_failure"])
    assert (failure["message"], failure["validationActions"]) == ("never", ["Audit"])
    assert "hush" not in log.read_text()


def test_a_binding_webhook_that_fails_open_is_logged(api):
    target = {"service": {"namespace": api.ns, "name": "gate", "port": 9443, "path": "/inject"}}
    rules = [operations("pods/binding")]
    with refusing_url() as url:
        for name, config in (("absent", target), ("refused", {"url": url})):
            api.post(PODS, pod(name))
            broken = hook(name, clientConfig=config, rules=rules, failurePolicy="Ignore")
            with webhooks(api, "mutating", broken):
                bound = api.post(f"{PODS}/{name}/binding", named(name, target={"name": "node"}))
                assert bound.code == 201
    assert (
        "] Failed calling webhook, failing open absent.example.com: failed calling webhook "
        f'"absent.example.com": failed to call webhook: Post "https://gate.{api.ns}.svc:9443'
        '/inject?timeout=10s": service "gate" not found\n'
    ) in api.server.log()
    address = url.removeprefix("https://").strip("/")
    assert f'?timeout=10s": dial tcp {address}: connect: connection refused' in api.server.log()
    metrics = api.get("/metrics").raw.decode()
    assert 'fail_open_count{name="absent.example.com",type="admit"} 1' in metrics


def test_a_slow_webhook_delays_only_its_own_request(api):
    entered, release = threading.Event(), threading.Event()

    def stall(request):
        if request["name"] == "slow":
            entered.set()
            release.wait(20)
        return allow(request)

    with (
        webhooks(api, "mutating", hook("stall", stall, timeoutSeconds=30)),
        ThreadPoolExecutor() as pool,
    ):
        slow = pool.submit(api.post, CONFIGMAPS, named("slow"))
        assert entered.wait(20)
        assert api.post(CONFIGMAPS, named("quick")).code == 201
        assert not slow.done()
        release.set()
        assert slow.result().code == 201


def reads_served_during(api, write, refusal="running out of cost budget"):
    with ThreadPoolExecutor() as pool:
        costly, reads = pool.submit(write), 0
        while not costly.done():
            reads += api.get(LEASES, record=False).code == 200
        assert refusal in costly.result().json["message"]
    return reads


def test_rules_that_use_up_their_budget_hold_up_nobody(api):
    pairs = ["self.all(a, self.all(b, a + b >= 0))"] * 12
    path = install(api, crd_version(object_of(ns=ruled(array_of(INTEGER, maxItems=370), *pairs))))
    assert reads_served_during(api, lambda: api.post(path, widget(api, "a", {"ns": [1] * 370}))) > 5


def test_a_policy_that_uses_up_its_budget_holds_up_nobody(api):
    pairs = {"expression": "[object.data.l.split('')].all(l, l.all(a, l.all(b, a == 'x')))"}
    body = named("a", data={"l": "x" * 400})
    with policy(api, {"validations": [pairs] * 14}):
        assert reads_served_during(api, lambda: api.post(CONFIGMAPS, body)) > 5
