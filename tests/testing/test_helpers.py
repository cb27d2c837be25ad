"""apply, the readers and the waits."""

import asyncio
import json
import threading

import pytest

from pinnace.testing import ApiError, WaitTimeout
from tests.testing.things import (
    CONFIGMAPS,
    WIDGETS,
    Client,
    binding,
    config_map,
    make,
    names,
    widget,
    widgets,
)


def test_apply_takes_dicts_text_files_and_folders(kube, tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "b.json").write_text(json.dumps(config_map("json")))
    (tmp_path / "a.yml").write_bytes(
        b"\xef\xbb\xbf---\r\n\r\napiVersion: v1\r\nkind: ConfigMap\r\n"
        b"metadata:\r\n  name: crlf\r\n---\r\n"
    )
    (tmp_path / "kustomization.yaml").write_text("resources: [a.yml]")
    (tmp_path / "notes.txt").write_text("not a manifest")
    text = """
        apiVersion: v1
        kind: List
        items:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: text}}
    """
    stored = kube.apply([config_map("dict")], text, tmp_path, str(tmp_path / "a.yml"))
    assert names(stored) == ["dict", "text", "crlf", "json", "crlf"]
    assert names(kube.list("cm")) == ["crlf", "dict", "json", "kube-root-ca.crt", "text"]


def test_apply_puts_first_what_the_rest_needs(kube, client):
    pod = make("v1", "Pod", "p", spec={"containers": [{"name": "c", "image": "i"}]})
    kube.apply(widget("w"), pod, widgets(), make("v1", "Namespace", "shop"), namespace="shop")
    assert client("GET", WIDGETS).code == 200
    assert names(kube.list("Widget", namespace=None)) == ["w"]
    assert kube.get("po", "p", namespace="shop")["spec"]["serviceAccountName"] == "default"


def test_apply_changes_what_exists_and_generates_names(kube):
    kube.apply(config_map("a", labels={"x": "y"}))
    kube.apply(kube.get("configmap", "a") | {"data": {"b": "2"}})
    assert [each["data"] for each in kube.list("configmaps", labels="x=y")] == [{"b": "2"}]
    [made] = kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"generateName": "s-"}})
    assert made["metadata"]["name"].startswith("s-")


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ("missing.yaml", FileNotFoundError, "missing.yaml"),
        ("a: [\n", ValueError, "the YAML text: yaml: line"),
        ("- a\n- b\n", ValueError, "no apiVersion and no kind"),
        ({"apiVersion": "v1", "kind": "Pod"}, ValueError, "no metadata.name"),
        (7, TypeError, "cannot apply a int"),
        (widget("w"), ValueError, "no Widget in example.com/v1: apply its definition"),
        (make("v1", "Deployment", "d"), ValueError, "it is in apps/v1"),
        (config_map("a") | {"dta": {}}, ApiError, "dta"),
        (config_map("A"), ApiError, "422 Invalid"),
    ],
)
def test_apply_says_what_is_wrong(kube, source, error, words):
    with pytest.raises(error, match=words):
        kube.apply(source)


def test_apply_says_why_a_definition_is_not_served(kube):
    rival = widgets()
    rival["metadata"]["name"] = "rivals.example.com"
    rival["spec"]["names"] = {"plural": "rivals", "kind": "Widget"}
    with pytest.raises(ValueError, match=r"rivals.example.com cannot be served: .*already in use"):
        kube.apply(widgets(), rival)


def test_reading_what_is_not_there(kube):
    with pytest.raises(ApiError) as refused:
        kube.get("pods", "none")
    assert (refused.value.code, refused.value.reason) == (404, "NotFound")
    with pytest.raises(ValueError, match="did you mean 'deployments'"):
        kube.get("deploymnts", "a")


def test_wait_returns_when_the_condition_holds(kube):
    kube.apply(widgets(), widget("w"))
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    later = threading.Timer(0.05, kube.patch, ("widgets/status", "w", ready))
    later.start()
    assert kube.wait("wd", "w", lambda w: w["status"]["conditions"]) == kube.wait(
        "wd", "w", "Ready"
    )
    later.join()


def test_a_failed_wait_shows_the_object(kube):
    kube.apply(
        config_map("a", {"colour": "red"}), make("v1", "Secret", "s", data={"k": "c2VjcmV0"})
    )
    with pytest.raises(WaitTimeout, match=r"(?s)configmaps default/a .*KeyError.*colour: red"):
        kube.wait("configmaps", "a", lambda obj: obj["data"]["size"], timeout=0.01)
    with pytest.raises(WaitTimeout, match="nodes b does not exist"):
        kube.wait("nodes", "b", timeout=0.01)
    with pytest.raises(WaitTimeout, match=r"(?s)is still there.*k: \(hidden\)"):
        kube.wait_gone("secrets", "s", timeout=0.01)


async def test_async_waits_leave_the_loop_running(kube):
    loop = asyncio.get_running_loop()
    loop.call_later(0.02, kube.apply, config_map("a"))
    assert (await kube.wait_async("configmaps", "a", timeout=60))["data"] == {"a": "1"}
    loop.call_later(0.02, kube.delete, "configmaps", "a")
    await kube.wait_gone_async("configmaps", "a", timeout=60)
    assert "a" not in names(kube.list("configmaps"))


def test_a_kubeconfig_for_anyone(kube):
    alice = Client(kube, kube.kubeconfig_for("alice", ["readers"]))
    assert alice("GET", CONFIGMAPS).code == 403
    kube.apply(binding("view", "readers", "Group"))
    assert alice("GET", CONFIGMAPS).code == 200
    assert alice("POST", CONFIGMAPS, config_map("a")).code == 403


def test_a_kubeconfig_for_a_service_account(kube):
    name = "system:serviceaccount:my-operator-system:my-operator-controller-manager"
    path = kube.kubeconfig_for(name)
    review = Client(kube, path)("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    user = review.json["status"]["userInfo"]
    assert user["username"] == name
    assert "system:serviceaccounts:my-operator-system" in user["groups"]
    assert path.stat().st_mode & 0o077 == 0
