"""Faults, and the record of requests."""

import contextlib
import time
from http.client import IncompleteRead

import pytest

from tests.testing.things import (
    CONFIGMAPS,
    WIDGETS,
    Client,
    binding,
    config_map,
    until,
    widget,
    widgets,
)

A = f"{CONFIGMAPS}/a"


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (401, "Unauthorized"), (403, "Forbidden"), (404, "NotFound"), (409, "Conflict"),
        (410, "Expired"), (429, "TooManyRequests"), (500, "InternalError"),
        (503, "ServiceUnavailable"), (504, "Timeout"),
    ],
)  # fmt: skip
def test_a_fault_strikes_so_many_times(kube, client, status, reason):
    kube.apply(config_map("a"))
    fault = kube.faults.add(verb="update", resource="configmaps", status=status, times=2)
    for _ in range(2):
        answer = client("PUT", A, config_map("a", {"a": "2"}))
        assert (answer.code, answer.json["reason"]) == (status, reason)
        assert answer.headers["Retry-After"] == ("1" if status == 429 else None)
        assert client("GET", A).json["data"] == {"a": "1"}
    assert client("PUT", A, config_map("a", {"a": "2"})).code == 200
    assert fault.hits == 2


def test_a_fault_without_times_lasts_until_it_is_removed(kube, client):
    with kube.faults.add(status=503) as fault:
        assert [client("GET", CONFIGMAPS).code for _ in range(3)] == [503] * 3
        assert client("GET", "/readyz").code == 200
        kube.apply(config_map("a"))
    assert (client("GET", A).code, fault.hits) == (200, 3)
    kube.faults.add(status=503)
    kube.faults.clear()
    assert client("GET", A).code == 200


def test_matching_by_name_namespace_and_user(kube, client):
    kube.apply(binding("edit", "alice"))
    alice, bob = (Client(kube, kube.kubeconfig_for(name)) for name in ("alice", "bob"))
    with kube.faults.add(verb="create", name="a", status=409):
        assert client("POST", CONFIGMAPS, config_map("a")).json["reason"] == "AlreadyExists"
        assert client("POST", CONFIGMAPS, config_map("b")).code == 201
        assert client("POST", CONFIGMAPS, []).code == 400
    with kube.faults.add(namespace="kube-system", status=500):
        assert client("GET", "/api/v1/namespaces/kube-system/pods").code == 500
        assert client("GET", CONFIGMAPS).code == 200
    for name in ("alice", "bob"):
        kube.faults.add(user=name, status=500)
    assert [each("GET", CONFIGMAPS).code for each in (client, alice, bob)] == [200, 500, 403]


def test_matching_custom_resources_and_subresources(kube, client):
    kube.apply(widgets(), widget("w"))
    paths = (f"{WIDGETS}/w", f"{WIDGETS}/w/status")
    with kube.faults.add(verb=["update", "patch"], resource="Widget/status", status=409):
        assert [client("PATCH", path, {}).code for path in paths] == [200, 409]
    with kube.faults.add(resource="widgets.example.com", status=409):
        assert [client("PATCH", path, {}).code for path in paths] == [409, 409]


def test_a_delay_holds_up_only_its_own_request(kube, client):
    kube.faults.add(verb="list", delay=0.2, times=1)
    began = time.monotonic()
    assert client("GET", CONFIGMAPS).code == 200
    assert time.monotonic() - began >= 0.19
    fault = kube.faults.add(verb="create", delay=3600)
    with contextlib.closing(client.send("POST", CONFIGMAPS, config_map("a"))):
        until(lambda: fault.hits)
        assert client("GET", A).code == 404


def test_a_write_lands_while_its_answer_is_lost(kube, client):
    kube.faults.add(resource="configmaps", status=504, after_commit=True, times=1)
    assert client("POST", CONFIGMAPS, config_map("Invalid")).code == 422
    assert client("POST", CONFIGMAPS, config_map("a")).code == 504
    assert client("GET", A).code == 200
    kube.faults.add(verb="delete", after_commit=True)
    with pytest.raises(ConnectionError):
        client("DELETE", A)
    assert client("GET", A).code == 404
    assert [each.status for each in kube.requests() if each.faulted] == [504, None]


def test_watches_are_dropped_or_expired(kube, client):
    revision = client.revision()
    other, watch = client.watch("/api/v1/secrets"), client.watch(CONFIGMAPS)
    kube.faults.drop_watches("configmaps")
    assert list(watch) == []
    watch = client.watch(CONFIGMAPS)
    kube.faults.drop_watches("configmaps", abruptly=True)
    with pytest.raises((IncompleteRead, OSError)):
        list(watch)
    kube.apply(config_map("a"))
    watch = client.watch(CONFIGMAPS, revision)
    assert next(watch)["type"] == "ADDED"
    kube.faults.expire_watches("configmaps")
    assert next(watch)["object"]["code"] == 410
    assert next(client.watch(CONFIGMAPS, revision))["object"]["code"] == 410
    kube.faults.expire_watches()
    assert [event["object"]["code"] for event in other] == [410]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"verb": "put", "status": 500}, "no verb 'put': use get, list"),
        ({"resource": "confgmaps", "status": 500}, "did you mean 'configmaps'"),
        ({"resource": "pods/sttus", "status": 500}, "no subresource"),
        ({"verb": "get"}, "needs a status"),
        ({"status": 200}, "from 400 to 599"),
        ({"status": 500, "times": 0}, "times must be"),
        ({"delay": -1}, "delay must be"),
        ({"verb": "get", "after_commit": True}, "is for writes"),
    ],
)
def test_a_fault_that_makes_no_sense_is_refused(kube, arguments, words):
    with pytest.raises(ValueError, match=words):
        kube.faults.add(**arguments)


def test_the_record(kube, client):
    kube.apply(config_map("unrecorded"))
    client("POST", CONFIGMAPS, config_map("a"))
    Client(kube, kube.kubeconfig_for("alice"))("DELETE", A)
    client("GET", "/version")
    watch = client.watch(CONFIGMAPS, 10**9)
    made, refused, version, watching = kube.requests()
    assert repr(made) == "201 create configmaps default/a by admin"
    assert (refused.status, refused.user, refused.verb) == (403, "alice", "delete")
    assert "cannot delete" in refused.message
    assert (version.path, version.resource) == ("/version", "")
    assert (watching.verb, watching.status) == ("watch", 200)
    assert kube.requests(resource="cm", name="a") == [made, refused]
    assert kube.requests(verb="create", namespace="default", user="admin") == [made]
    watch.close()
