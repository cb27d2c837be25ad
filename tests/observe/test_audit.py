"""Audit events, beside the reference's, and the back ends that take them."""

import gzip
import json
import os
import re
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from pinnace.endpoints.auditing import audit
from pinnace.endpoints.front import Front
from pinnace.observe.audit import Auditor, Backend
from pinnace.observe.audit_formats import as_json
from pinnace.observe.audit_log import AuditLog, Rotation
from pinnace.observe.audit_policy import Policy
from tests.auth.wired import bearing
from tests.cases._machinery import CONFIGMAPS, SECRETS, config_map, secret
from tests.support import cluster
from tests.support.api import Api, normalise
from tests.support.places import needs_reference

POLICY = """\
\ufeffapiVersion: audit.k8s.io/v1\r
kind: Policy\r
rules:\r
- {level: None, users: ["system:apiserver"]}
- {level: None, users: ["system:anonymous"], nonResourceURLs: ["/api"]}
- {level: None, nonResourceURLs: ["/readyz*"]}
- {level: None, resources: [{group: "", resources: [namespaces, serviceaccounts]}]}
- {level: None, resources: [{group: "", resources: [configmaps], resourceNames: [quiet]}]}
- {level: Metadata, resources: [{group: "", resources: [secrets]}], omitStages: [RequestReceived]}
- {level: Request, verbs: [update], omitManagedFields: true}
- {level: RequestResponse, verbs: [patch, deletecollection], omitManagedFields: true}
- {level: Request, userGroups: [testers], resources: [{group: apps, resources: ["*/scale"]}]}
- {level: RequestResponse, resources: [{group: "", resources: [configmaps]}]}
- {level: Metadata}
"""
EVERYTHING = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    return f"--audit-policy-file={tmp_path}/policy.yaml"


def work(api):
    one, scale = f"{CONFIGMAPS}/one", "/apis/apps/v1/namespaces/{ns}/deployments/a/scale"
    created = api.post(CONFIGMAPS, config_map("one", {"a": "1"})).json
    api.put(one, created | {"data": {"a": "2"}})
    api.patch(one, "merge", {"data": {"b": "1"}})
    api.patch(one, "json", [{"op": "remove", "path": "/data/b"}])
    api.patch(f"{CONFIGMAPS}/two?fieldManager=a", "apply", config_map("two"))
    api.post(CONFIGMAPS, config_map("one"))
    for path in (CONFIGMAPS, f"{CONFIGMAPS}/absent", f"{CONFIGMAPS}/quiet", "/api"):
        api.get(path)
    api.get(f"{CONFIGMAPS}?watch=1&timeoutSeconds=1&labelSelector=a", record=False)
    api.get(f"{CONFIGMAPS}?watch=1", user="alice")
    for user in ("alice", "bob", "unknown", None):
        api.get(scale, user=user)
        api.get("/api", user=user)  # a failed login is not the anonymous user's
    api.get(one, headers={"Impersonate-User": "carol", "X-Forwarded-For": "127.0.0.9"})
    api.post(SECRETS, secret("one", stringData={"key": "hidden"}))
    api.delete(one, {"propagationPolicy": "Background"})
    api.delete(CONFIGMAPS)
    assert api.get("/version", headers={"Audit-Id": "last"}).headers["Audit-Id"] == "last"


def trail_of(kind, flags, log, receiver):
    """What the webhook is sent, and the lines of the log."""
    receiver.events.clear()
    with cluster.start(kind, [*flags, f"--audit-log-path={log}"]) as server:
        api = Api(server, "audit")
        work(api)
        api.until("the last event", lambda: len(receiver.stages("last")) == 2)
    events = [event for event in receiver.events if event.get("userAgent") == "compare"]
    for event in events:
        event |= {"kind": "Event", "apiVersion": "audit.k8s.io/v1"}  # the reference's list says so
        # The others depend on timing, or on the real server's internals.
        annotations = event.pop("annotations", {}).items()
        event["decision"] = {k: v for k, v in annotations if k.startswith("authorization.")}
    lines = re.findall(r'^\d{4}-\S+Z (AUDIT: .*user-agent="compare".*)', log.read_text(), re.M)
    return [
        sorted(json.dumps(normalise(e), sort_keys=True) for e in each) for each in (events, lines)
    ]


@needs_reference
def test_events_match_the_reference(tmp_path, policy, receiver):
    flags = [policy, receiver.flag, "--audit-webhook-mode=blocking", "--audit-log-format=legacy"]
    both = (trail_of(kind, flags, tmp_path / kind, receiver) for kind in ("reference", "pinnace"))
    for expected, actual in zip(*both, strict=True):
        assert len(expected) > 35
        assert actual == expected
    assert "hidden" not in json.dumps(receiver.events)


def test_the_log_rotates_and_old_ones_are_compressed_and_dropped(tmp_path, policy):
    flags = [
        policy, f"--audit-log-path={tmp_path}/audit.log", "--audit-log-maxsize=1",
        "--audit-log-maxbackup=2", "--audit-log-compress",
    ]  # fmt: skip
    with cluster.start("pinnace", flags) as server:
        api = Api(server, "rotation")
        for _ in range(12):
            api.post(f"{CONFIGMAPS}?dryRun=All", config_map("big", {"a": "x" * 200_000}))
        server.processes["server"].terminate()
        server.processes["server"].wait()
    old = sorted(tmp_path.glob("audit-*"))
    assert [path.suffix for path in old] == [".gz", ".gz"]
    assert json.loads(gzip.decompress(old[0].read_bytes()).splitlines()[0])["kind"] == "Event"
    assert (tmp_path / "audit.log").stat().st_size <= 2**20
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("audit*")} == {0o600}


async def test_a_log_that_was_removed_comes_back_and_a_link_stays(tmp_path):
    (tmp_path / "link").symlink_to("target")
    for name in ("log", "link"):
        log = AuditLog(tmp_path / name, Rotation(5, 0, 0, False))
        assert log.send(b"first")
        if name == "log":
            (tmp_path / name).unlink()
        assert log.send(b"second")
        await log.close()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "log": "second\n", "link": "first\nsecond\n", "target": "first\nsecond\n",
    }  # fmt: skip


def test_a_long_event_loses_its_objects():
    event = {"verb": "create", "requestObject": {"a": "x" * 100}}
    assert json.loads(as_json(200, event)) == event
    assert json.loads(as_json(100, event)) == {
        "verb": "create",
        "annotations": {"audit.k8s.io/truncated": "true"},
    }


async def test_a_handler_that_breaks_ends_with_the_panic_stage(tmp_path):
    async def broken(exchange):
        raise RuntimeError

    log = AuditLog(tmp_path / "log", Rotation(2**20, 0, 0, False))
    auditor = Auditor(Policy(EVERYTHING), [Backend(log, partial(as_json, 0), strict=False)])
    await Front([partial(audit, auditor)], broken, []).handle(bearing(""))
    *_, last = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert (last["stage"], last["responseStatus"]["code"]) == ("Panic", 500)


def test_a_misspelt_condition_is_logged(caplog):
    Policy(EVERYTHING | {"rules": [{"level": "None", "user": ["a"]}]})
    assert caplog.records[0].values == {"field": "rules[0].user"}


def test_batches_outlast_failures_and_a_stop(policy, receiver):
    flags = [policy, receiver.flag, "--audit-webhook-initial-backoff=1ms"]
    with cluster.start("pinnace", flags) as server:
        Api(server, "webhook").get("/version", headers={"Audit-Id": "a"})
        receiver.codes += [None, 503, 403]
        server.processes["server"].terminate()
        server.processes["server"].wait()
    assert receiver.stages("a") == ["RequestReceived", "ResponseComplete"]


@pytest.mark.parametrize(("mode", "outcome"), [("blocking", 201), ("blocking-strict", 500)])
def test_a_blocking_webhook_holds_the_request(policy, receiver, mode, outcome):
    flags = [f"--audit-webhook-mode={mode}", "--audit-webhook-initial-backoff=1ms"]
    with cluster.start("pinnace", [policy, receiver.flag, *flags]) as server:
        api = Api(server, mode)
        # The policy leaves out the arrival of the second.
        for path, stage in ((CONFIGMAPS, "RequestReceived"), (SECRETS, "ResponseComplete")):
            receiver.answering.clear()
            with ThreadPoolExecutor() as pool:
                answer = pool.submit(api.get, path, headers={"Audit-Id": stage})
                api.until("it is sent", partial(receiver.stages, stage))
                assert api.get("/readyz").code == 200  # which is not audited
                assert (receiver.stages(stage), answer.done()) == ([stage], False)
                receiver.answering.set()
            assert answer.result().code == 200

        receiver.codes += [500] * 5
        assert api.post(CONFIGMAPS, config_map("one")).code == outcome
        assert (api.get(f"{CONFIGMAPS}/one").code == 200) == (outcome == 201)
        assert b'apiserver_audit_error_total{plugin="webhook"} 1\n' in api.get("/metrics").raw


def test_a_stalled_log_in_batch_mode_holds_nobody_up(tmp_path, policy):
    os.mkfifo(pipe := tmp_path / "pipe")
    flags = [policy, f"--audit-log-path={pipe}", "--audit-log-mode=batch"]
    with (
        open(pipe, "r+b", buffering=0) as disk,
        cluster.start("pinnace", [*flags, "--audit-log-batch-buffer-size=10"]) as server,
    ):
        api = Api(server, "stalled")
        big = config_map("big", {"a": "x" * 200_000})  # far more than a pipe holds
        for n in range(8):
            assert api.post(f"{CONFIGMAPS}?dryRun=All", big, headers={"Audit-Id": n}).code == 201
        assert b'apiserver_audit_error_total{plugin="log"}' in api.get("/metrics").raw
        server.processes["server"].terminate()
        with pipe.open("rb") as reader:
            disk.close()
            events = [json.loads(line) for line in reader]
    ours = [event["auditID"] for event in events if len(event["auditID"]) == 1]
    assert ours[:4] == ["0", "0", "1", "1"]
    assert ours == sorted(ours)


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
def test_a_full_disk_spoils_only_the_events_that_it_refused(tmp_path, policy):
    log = tmp_path / "audit.log"
    flags = [policy, f"--audit-log-path={log}", "--audit-log-mode=blocking-strict"]
    with cluster.start("pinnace", flags) as server:
        api = Api(server, "full")
        limit = partial(resource.prlimit, server.processes["server"].pid, resource.RLIMIT_FSIZE)
        before = limit()
        limit((log.stat().st_size + 100, before[1]))
        assert api.get("/version", headers={"Audit-Id": "x" * 20_000}).code == 500
        limit(before)
        assert api.get("/version", headers={"Audit-Id": "after"}).code == 200
    last = map(json.loads, log.read_text().splitlines()[-2:])
    assert [event["auditID"] for event in last] == ["after", "after"]
