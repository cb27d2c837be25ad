"""What side-by-side cases cannot show of webhooks, policies and rules: flags, logs and waiting."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from tests.cases._machinery import INTEGER, array_of, crd_version, install, object_of, ruled, widget
from tests.cases._objects import (
    CONFIGMAPS,
    LEASES,
    PODS,
    SERVICES,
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
    service,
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
    """First for want of its Service, and then because nothing listens there."""

    def bind(name):
        api.post(PODS, pod(name))
        assert api.post(f"{PODS}/{name}/binding", named(name, target={"name": "n"})).code == 201

    with refusing_url() as url:
        port = urlsplit(url).port
        target = {"service": {"namespace": api.ns, "name": "gate", "port": port, "path": "/inject"}}
        rules = [operations("pods/binding")]
        broken = hook("absent", clientConfig=target, rules=rules, failurePolicy="Ignore")
        with webhooks(api, "mutating", broken):
            bind("first")
            gate = api.post(SERVICES, service("gate", ports=[{"port": port}]), record=False).json
            bind("second")
    for why in (
        'service "gate" not found',
        f"dial tcp {gate['spec']['clusterIP']}:{port}: connect: connection refused",
    ):
        problem = re.escape(
            'failed calling webhook "absent.example.com": failed to call webhook: Post '
            f'"https://gate.{api.ns}.svc:{port}/inject?timeout=10s": {why}'
        )
        head = r"\d{4} [\d:.]{15} +\d+ \S+:\d+\]"
        warning = f"W{head} Failed calling webhook, failing open absent.example.com: {problem}"
        assert re.search(f"^{warning}\nE{head} {problem}$", api.server.log(), re.MULTILINE)
    metrics = api.get("/metrics").raw.decode()
    assert 'fail_open_count{name="absent.example.com",type="admit"} 2' in metrics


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
