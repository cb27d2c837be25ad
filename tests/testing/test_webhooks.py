"""The test's own functions as webhooks."""

import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pinnace.testing import ApiError, Denied
from tests.testing.things import CONFIGMAPS, config_map, make, widget, widgets


def test_validating(kube):
    async def check(request):
        if kube.get("namespaces", request["namespace"]) and "team" not in request["object"]["data"]:
            raise Denied("name a team")

    hook = kube.webhooks.validating("configmaps", check, operations=["CREATE"])
    with pytest.raises(ApiError, match="denied the request: name a team"):
        kube.apply(config_map("a"))
    kube.apply(config_map("a", {"team": "x"}), config_map("a"))
    assert [review["request"]["name"] for review in hook.reviews] == ["a", "a"]


def test_mutating_in_the_order_given(kube):
    def label(request):
        request["object"]["metadata"]["labels"] = {"by": request["userInfo"]["username"]}
        del request["object"]["data"]

    kube.webhooks.mutating("cm", label)
    kube.webhooks.mutating("cm", lambda request: request["object"].update(data={"b": "2"}))
    [stored] = kube.apply(config_map("a"))
    assert (stored["metadata"]["labels"], stored["data"]) == ({"by": "admin"}, {"b": "2"})


def test_a_function_that_fails_shows_its_traceback(kube, client, capsys):
    kube.webhooks.validating("secrets", lambda request: 1 / 0, failurePolicy="Ignore")
    kube.apply(make("v1", "Secret", "s"))
    kube.webhooks.validating("configmaps", lambda request: request["absent"])
    assert client("POST", CONFIGMAPS, config_map("a")).code == 500
    assert "KeyError: 'absent'" in capsys.readouterr().err


def test_conversion(kube):
    def convert(obj, api_version):
        size = obj["spec"]["size"]
        obj["spec"]["size"] = size * 10 if api_version == "example.com/v2" else size // 10

    kube.apply(widgets("v1", "v2"))
    kube.webhooks.conversion("widgets", convert)
    kube.apply(widget("w", "v2", size=30))
    assert kube.get("widgets.v1.example.com", "w")["spec"] == {"size": 3}
    assert kube.get("widgets.v2.example.com", "w")["spec"] == {"size": 30}


def test_a_whole_review_under_a_configuration_of_the_tests_own(kube, client):
    def answer(review):
        response = {"uid": review["request"]["uid"], "allowed": True, "warnings": ["careful"]}
        return review | {"response": response}

    hook = kube.webhooks.serve(answer)
    kube.webhooks.validating("configmaps", print, clientConfig=hook.client_config)
    assert "careful" in client("POST", CONFIGMAPS, config_map("a")).headers["Warning"]


def test_a_certificate_for_a_server_of_the_tests_own(kube, client):
    class Teapot(BaseHTTPRequestHandler):
        def do_POST(self):
            reached.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_error(418)

    reached, certificate = [], kube.webhooks.certificate
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.cert_file, certificate.key_file)
    with HTTPServer(("127.0.0.1", 0), Teapot) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        config = {
            "url": f"https://localhost:{server.server_port}",
            "caBundle": certificate.ca_bundle,
        }
        kube.webhooks.validating("configmaps", print, clientConfig=config)
        assert client("POST", CONFIGMAPS, config_map("a")).code == 500
    assert b"AdmissionReview" in reached[0]
