"""What a webhook or an OpenID provider is told, and what is kept of its answers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.auth.outside import started
from tests.auth.test_configuration_side_by_side import GOOD, authentication
from tests.cases._objects import CONFIGMAPS, named, refusing_url
from tests.support.api import Api

pytestmark = pytest.mark.xdist_group("outside-services")


@pytest.fixture(scope="module")
def server(outside):
    down = Path(outside.kubeconfig("down"))
    flags = [
        f"--authentication-config={outside.write('issuers.json', authentication(outside))}",
        f"--authentication-token-webhook-config-file={down}",
        "--authorization-mode=Webhook",
        f"--authorization-webhook-config-file={outside.kubeconfig('access')}",
        "--authorization-webhook-version=v1",
    ]
    with refusing_url() as url:
        down.write_text(down.read_text().replace(outside.url, url.replace("//", "//a:hunter2@")))
        with started(["pinnace"], flags, without=["--authorization-mode"]) as (one,):
            yield one


def test_a_password_in_a_webhooks_url_is_never_shown(server):
    api = Api(server, "password")
    assert api.get("/api", user="unknown").code == 401
    path = "/apis/authentication.k8s.io/v1/tokenreviews"
    error = api.post(path, {"spec": {"token": "unknown"}}).json["status"]["error"]
    assert "connection refused" in error
    assert "hunter2" not in error + server.log()


def test_a_login_that_outlasts_its_issuer_is_not_remembered(server, outside):
    api, token = Api(server, "outlasting"), outside.id_token(**GOOD)
    outside.answering.clear()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(api.get, "/api", user=token)
        api.until("the provider is asked", outside.holding.is_set)
        outside.write("issuers.json", authentication(outside) | {"jwt": []})
        api.until("the issuer is gone", lambda: "reloaded authentication config" in server.log())
        outside.answering.set()
    assert first.result().code == 403
    assert api.get("/api", user=token).code == 401


def test_a_selector_is_shown_only_where_it_selects(server, outside):
    api, query = Api(server, "selectors"), "?labelSelector=team=a&fieldSelector=type=a"
    api.get(CONFIGMAPS + query, user="alice")
    api.delete(CONFIGMAPS + query, user="alice")
    api.post(CONFIGMAPS + query, named("a"), user="alice")
    specs = [call.body["spec"] for call in outside.backend.calls if call.body]
    asked = [spec["resourceAttributes"] for spec in specs if spec["user"] == "alice"]
    assert {each["verb"]: sum("Selector" in key for key in each) for each in asked} == {
        "list": 2, "deletecollection": 2, "create": 0,
    }  # fmt: skip
