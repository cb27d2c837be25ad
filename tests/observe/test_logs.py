"""The log: its wordings beside real logs, traces of slow requests, and what it must never hold."""

import contextlib
import json
import re
import time

import pytest

from pinnace.observe.trace import SLOW_SECONDS
from tests.cases._identities import TOKEN_REVIEWS
from tests.cases._machinery import crd_version, group, install
from tests.cases._objects import (
    ACCOUNTS,
    CONFIGMAPS,
    SECRETS,
    SERVICES,
    allow,
    b64,
    hook,
    named,
    operations,
    refusing_url,
    service,
    webhooks,
)
from tests.observe.test_audit import EVERYTHING
from tests.support import cluster
from tests.support.api import Api
from tests.support.places import SHARED_DATA, needs_shared_data

pytestmark = pytest.mark.xdist_group("logs")
KLOG = r"[IWE]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \w+\.\w+:\d+\] "
# Each is in a real server's log, and must be in ours.
WORDINGS = [
    r"Loaded 12 mutating admission controller\(s\) successfully in the following order: [\w,]+\.",
    r"Loaded 13 validating admission controller\(s\) successfully in the following order: [\w,]+\.",
    r"Adding GroupVersion apps v1 to ResourceManager",
    r"Adding GroupVersion  v1 to ResourceManager",
    r"Serving securely on \S+:\d+",
    r"created PriorityClass system-node-critical with value 2000001000",
    r"all system priority classes are created successfully or already exist\.",
    r'"allocated clusterIPs" service="[\w-]+/[\w-]+" clusterIPs=\{"IPv4":"[\d.]+"\}',
    r"quota admission added evaluator for: serviceaccounts",
    r'Resetting endpoints for master service "kubernetes" to \[[\d.]+\]',
    r'Failed calling webhook, failing open (\S+): failed calling webhook "\1": failed to call '
    r'webhook: Post "https://\S+": dial tcp \S+: connect: connection refused',
    r'failed calling webhook "\S+": failed to call webhook: Post .*',
]
ON_SECRETS = operations("secrets")
TRACE = (
    KLOG + r'Trace\[(\d+)\]: "Create" accept:.*,audit-id:ID,client:[\d.]+,protocol:HTTP/\d\.\d,'
    r"resource:\w+,scope:resource,url:\S+,user-agent:.*,verb:POST "
    r"\(\d\d-\w\w\w-\d{4} [\d:.]{12}\) \(total time: \d+ms\):\n"
    r'((?:Trace\[\1\]: ---".*" \d+ms \([\d:.]{12}\)\n)*)'
    r"Trace\[\1\]: \[[\d.]+m?s\] \[[\d.]+m?s\] END\n"
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It logs all that it can, and its audit events go to the same place."""
    policy = tmp_path_factory.mktemp("logs") / "policy.json"
    policy.write_text(json.dumps(EVERYTHING))
    flags = ["-v=10", f"--audit-policy-file={policy}", "--audit-log-path=-"]
    with cluster.start("pinnace", flags) as started:
        yield started


def steps_of(server, audit_id):
    """The milliseconds of each step in the trace of a request."""
    steps = re.search(TRACE.replace("ID", audit_id), server.log())[2]
    return {step: int(ms) for step, ms in re.findall(r'"(.*)" (\d+)ms', steps)}


@needs_shared_data
def test_the_patterns_are_those_of_real_logs():
    real = "".join((SHARED_DATA / f"logs/apiserver-{n}.log").read_text() for n in (1, 2, 3))
    assert [w for w in WORDINGS if not re.search(f"^{KLOG}{w}$", real, re.M)] == []
    assert re.search(TRACE.replace("ID", r"[\w-]+"), real)


def test_what_operators_search_for_is_logged(server):
    api = Api(server, "wordings")
    api.post(SERVICES, service())
    with refusing_url() as url:
        down = hook("down", clientConfig={"url": url}, failurePolicy="Ignore")
        with webhooks(api, "mutating", down):
            assert api.post(CONFIGMAPS, named("one")).code == 201
    assert [w for w in WORDINGS if not re.search(f"^{KLOG}{w}$", server.log(), re.M)] == []


def test_a_definition_adds_its_group_version_once(server):
    api = Api(server, "definition")
    install(api, crd_version())
    assert server.log().count(f"Adding GroupVersion {group(api)} v1 to ResourceManager") == 1


def test_a_trace_names_the_slow_webhook(server):
    def slow(request):
        time.sleep(SLOW_SECONDS)
        return allow(request)

    api = Api(server, "webhook")
    with webhooks(api, "validating", hook("slow", slow)):
        api.post(CONFIGMAPS, named("one"), headers={"Audit-Id": "webhook"})
    assert steps_of(server, "webhook")["Called webhook slow.example.com"] >= 500


def test_a_trace_names_the_slow_sender(server):
    api, body = Api(server, "sender"), json.dumps(named("one")).encode()
    headers = {"Authorization": "Bearer admin", "Audit-Id": "sender", "Content-Length": len(body)}
    with contextlib.closing(server.connect()) as connection:
        connection.request("POST", CONFIGMAPS.format(ns=api.ns), None, headers)
        api.until("it has arrived", lambda: '"auditID":"sender"' in server.log())
        time.sleep(SLOW_SECONDS + 0.1)
        connection.send(body)
        assert connection.getresponse().status == 201
    assert steps_of(server, "sender")["Read the request body"] >= 500


def test_no_client_can_start_a_line(server):
    Api(server, "forgery").get("/api/v1/nodes/a%0Aforged", headers={"User-Agent": "a\x85forged"})
    lines = server.log().splitlines()
    assert [line for line in lines if not re.match(rf'{KLOG}|Trace\[|{{"kind":"Event"', line)] == []


def test_no_secret_reaches_the_log_a_metadata_event_or_a_metric(server):
    api, hush = Api(server, "secrets"), "hush-hush-hush"
    data, docker, one = {"key": b64(hush)}, {".dockercfg": b64(hush)}, f"{SECRETS}/one"
    issued = api.post(f"{ACCOUNTS}/default/token", {"spec": {}}).json["status"]["token"]
    with refusing_url() as url:
        down = hook("down", clientConfig={"url": url}, failurePolicy="Ignore", rules=[ON_SECRETS])
        with webhooks(api, "mutating", down):
            assert api.post(SECRETS, named("one", data=data)).code == 201
    refused = [
        api.post(SECRETS, named("two", data={"key": hush})),
        api.post(SECRETS, named("two", data=hush)),
        api.post(SECRETS, f'{{"stringData": {{"key": "{hush}"'.encode()),
        api.post(SECRETS, named("two", type="kubernetes.io/dockercfg", data=docker)),
        api.patch(one, "merge", {"immutable": "never"}),
        api.patch(f"{one}?fieldValidation=Strict", "strategic", {"stringData": {"key": [hush]}}),
        api.patch(one, "json", [{"op": "test", "path": "/data/key", "value": hush}]),
        api.patch(f"{one}?fieldManager=a", "apply", named("one", stringData=[hush])),
        api.get(one, user=hush),
        api.get(one, user=issued),
        api.get(one, user=issued[:-4]),
        api.get(one, user=None, headers={"Authorization": f"Basic {b64(hush)}"}),
    ]  # fmt: skip
    assert all(400 <= answer.code <= 500 for answer in refused)
    for token in (hush, issued):
        assert api.post(TOKEN_REVIEWS, {"spec": {"token": token}}).code == 201
    assert api.get(one).json["data"] == data
    written = server.log() + api.get("/metrics").raw.decode()
    assert '"resource":"secrets"' in written
    assert "authentication.kubernetes.io/issued-credential-id" in written
    assert [s for s in (hush, b64(hush), *issued[:-4].split(".")[1:]) if s in written] == []
