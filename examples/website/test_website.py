"""Run with `pytest examples`. It needs kopf and lightkube, and no cluster."""

from pathlib import Path

import kopf
import pytest
from kopf.testing import KopfRunner

from pinnace.testing import ApiError, Denied

HERE = Path(__file__).parent
OPERATOR = "system:serviceaccount:default:website-operator"
BLOG = """
    apiVersion: example.com/v1
    kind: Website
    metadata: {name: blog}
    spec: {page: Hello}
"""
SLOW = 60  # seconds, for a CI machine that is busy with other tests


@pytest.fixture(scope="session")
def kube_setup():
    """What every test starts with. It is applied once."""
    return [HERE / "crds", HERE / "rbac.yaml"]


@pytest.fixture
def operator(kube):
    """The operator, with only the rights that rbac.yaml gives it."""
    command = ["run", "--standalone", "--all-namespaces", str(HERE / "website_operator.py")]
    with kube.as_default(OPERATOR), KopfRunner(command, registry=kopf.OperatorRegistry()) as runner:
        yield
    assert runner.exit_code == 0


def test_a_website_is_published_and_cleared_away(kube, operator):
    kube.apply(BLOG)
    kube.wait("website", "blog", "Published", timeout=SLOW)
    assert kube.get("configmap", "blog")["data"] == {"index.html": "Hello"}
    assert kube.get("deployment", "blog")["spec"]["replicas"] == 1
    assert [each for each in kube.requests(user=OPERATOR) if each.status == 403] == []

    kube.delete("website", "blog")
    kube.wait_gone("deployment", "blog", timeout=SLOW)  # by the garbage collector


def test_it_retries_through_failures(kube, operator):
    kube.faults.add(verb="patch", resource="configmaps", status=500, times=2)
    kube.faults.add(verb="patch", resource="deployments", status=504, after_commit=True, times=1)
    kube.apply(BLOG)
    kube.wait("website", "blog", "Published", timeout=SLOW)
    assert [each.status for each in kube.requests(resource="configmaps")] == [500, 500, 201, 200]
    assert [each.status for each in kube.requests(resource="deployments")] == [504, 200]


def test_it_notices_a_change_after_its_watch_has_expired(kube, operator):
    kube.apply(BLOG)
    kube.wait("website", "blog", "Published", timeout=SLOW)
    kube.faults.expire_watches("websites")
    kube.patch("website", "blog", {"spec": {"replicas": 3}})
    kube.wait("deployment", "blog", lambda found: found["spec"]["replicas"] == 3, timeout=SLOW)


def test_the_schema_refuses_negative_replicas(kube):
    kube.apply(BLOG)
    with pytest.raises(ApiError, match="should be greater than or equal to 0"):
        kube.patch("website", "blog", {"spec": {"replicas": -1}})


def test_a_webhook_refuses_scripts(kube):
    def no_scripts(request):
        if "<script" in request["object"]["spec"]["page"]:
            raise Denied("pages may hold no scripts")

    kube.webhooks.validating("websites", no_scripts)
    with pytest.raises(ApiError, match="pages may hold no scripts"):
        kube.apply(BLOG.replace("Hello", "<script>"))


def test_a_snapshot_undoes_a_deletion(kube):
    kube.apply(BLOG)
    snapshot = kube.snapshot()
    kube.delete("crd", "websites.example.com")
    kube.wait_gone("crd", "websites.example.com", timeout=SLOW)
    kube.restore(snapshot)
    assert kube.get("website", "blog")["spec"]["page"] == "Hello"
