"""Audit events, beside the reference's."""

import gzip
import http.server
import json
import threading

import pytest

from tests.cases._machinery import CONFIGMAPS, SECRETS, config_map, secret
from tests.support import cluster
from tests.support.api import Api, normalise
from tests.support.places import needs_reference

POLICY = """\
\ufeffapiVersion: audit.k8s.io/v1\r
kind: Policy\r
rules:\r
- {level: None, users: ["system:apiserver"]}
- {level: None, nonResourceURLs: ["/readyz*"]}
- {level: None, resources: [{group: "", resources: [namespaces, serviceaccounts]}]}
- {level: Metadata, resources: [{group: "", resources: [secrets]}], omitStages: [RequestReceived]}
- {level: Request, verbs: [update], omitManagedFields: true}
- {level: RequestResponse, resources: [{group: "", resources: [configmaps]}]}
- {level: Metadata}
"""


def work(api):
    one = f"{CONFIGMAPS}/one"
    created = api.post(CONFIGMAPS, config_map("one", {"a": "1"})).json
    api.put(one, created | {"data": {"a": "2"}})
    api.patch(one, "merge", {"data": {"b": "1"}})
    api.get(CONFIGMAPS)
    api.get(f"{CONFIGMAPS}/absent")
    api.get(f"{CONFIGMAPS}?watch=1&timeoutSeconds=1&labelSelector=a", record=False)
    api.get(one, user="alice")
    api.get(one, user="unknown")
    api.get(one, headers={"Impersonate-User": "carol", "X-Forwarded-For": "127.0.0.9"})
    api.post(SECRETS, secret("one", stringData={"key": "hidden"}))
    api.delete(one, {"propagationPolicy": "Background"})
    return api.get("/version", headers={"Audit-Id": "last"}).headers["Audit-Id"]


def events_of(kind, folder):
    log = folder / f"{kind}.log"
    flags = [f"--audit-policy-file={folder}/policy.yaml", f"--audit-log-path={log}"]
    with cluster.start(kind, flags) as server:
        api = Api(server, "audit")
        assert work(api) == "last"
        api.until("the last event", lambda: log.read_text().count('"auditID":"last"') == 2)
    events = [json.loads(line) for line in log.read_text().splitlines()]
    for event in events:
        # These depend on timing, or on the real server's internals.
        annotations = event.pop("annotations", {}).items()
        event["decision"] = {k: v for k, v in annotations if k.startswith("authorization.")}
    return [normalise(event) for event in events if event.get("userAgent") == "compare"]


@needs_reference
def test_events_match_the_reference(tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    expected, actual = (events_of(kind, tmp_path) for kind in ("reference", "pinnace"))
    assert len(expected) > 20
    assert [event for event in actual if event not in expected] == [
        event for event in expected if event not in actual
    ]
    assert len(actual) == len(expected)
    assert "hidden" not in (tmp_path / "pinnace.log").read_text()


def test_the_log_rotates_and_old_ones_are_compressed_and_dropped(tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    flags = [
        f"--audit-policy-file={tmp_path}/policy.yaml", f"--audit-log-path={tmp_path}/audit.log",
        "--audit-log-maxsize=1", "--audit-log-maxbackup=2", "--audit-log-compress",
    ]  # fmt: skip
    with cluster.start("pinnace", flags) as server:
        api = Api(server, "rotation")

        def rotated_enough():
            api.post(f"{CONFIGMAPS}?dryRun=All", config_map("big", {"a": "x" * 200_000}))
            return len(api.transcript) > 12 and len(list(tmp_path.glob("audit-*.gz"))) == 2

        api.until("rotation", rotated_enough)
        server.processes["server"].terminate()
        server.processes["server"].wait()
    old = sorted(tmp_path.glob("audit-*"))
    assert len(old) <= 3
    assert json.loads(gzip.decompress(old[0].read_bytes()).splitlines()[0])["kind"] == "Event"
    assert (tmp_path / "audit.log").stat().st_size <= 2**20


@pytest.fixture
def webhook(tmp_path):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            receiver.events += body["items"]
            self.send_response(receiver.code)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as receiver:
        receiver.events, receiver.code = [], 200
        url = f"http://127.0.0.1:{receiver.server_port}/"
        (tmp_path / "policy.yaml").write_text(POLICY)
        (tmp_path / "hook.json").write_text(json.dumps({
            "current-context": "a", "clusters": [{"name": "a", "cluster": {"server": url}}],
            "contexts": [{"name": "a", "context": {"cluster": "a"}}],
        }))  # fmt: skip
        receiver.flags = [
            f"--audit-policy-file={tmp_path}/policy.yaml",
            f"--audit-webhook-config-file={tmp_path}/hook.json",
        ]
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        yield receiver
        receiver.shutdown()


def test_waiting_events_reach_the_webhook_at_a_stop(webhook):
    with cluster.start("pinnace", webhook.flags) as server:
        Api(server, "webhook").get("/version")
        server.processes["server"].terminate()
        server.processes["server"].wait()
    assert [event["stage"] for event in webhook.events] == ["RequestReceived", "ResponseComplete"]


def test_a_strict_webhook_that_fails_stops_the_request(webhook):
    with cluster.start(
        "pinnace", [*webhook.flags, "--audit-webhook-mode=blocking-strict"]
    ) as server:
        api = Api(server, "strict")
        webhook.code = 403
        assert api.post(CONFIGMAPS, config_map("one")).code == 500
        webhook.code = 200
        assert api.get(f"{CONFIGMAPS}/one").code == 404
