"""Streams, tunnels and failures through an APIService, with the transport's test server behind."""

import contextlib
import json
import random
import signal

import pytest

from tests.cases._objects import SERVICES, Backend, api_service, named
from tests.support import cluster
from tests.support.api import Api
from tests.transport.peers import Server, read_until, until

ADMIN = {"Authorization": "Bearer admin"}


@contextlib.contextmanager
def aggregated(api, folder):
    """Yields the back end, and the path under which its own are reached."""
    back_end = Server(folder, other_ca=api.server.folder / "front-proxy-ca.crt")
    spec = {"type": "ExternalName", "externalName": "localhost"}
    api.post(SERVICES, named("backend", spec=spec))
    try:
        with api_service(api, "Passed", back_end.port, insecureSkipTLSVerify=True) as root:
            yield back_end, f"{root}/under"
    finally:
        back_end.stop()


@pytest.fixture(scope="module")
def behind(pinnace, tmp_path_factory):
    with aggregated(Api(pinnace, __name__), tmp_path_factory.mktemp("aggregated")) as found:
        yield found


def test_a_watch_flows_as_it_comes_and_ends_with_its_client(pinnace, behind):
    back_end, root = behind
    with contextlib.closing(pinnace.connect()) as connection:
        connection.request("GET", f"{root}/stream?count=2&size=1&then=wait", headers=ADMIN)
        with connection.getresponse() as response:
            assert response.read(2) == b"\0\1"
    until(lambda: back_end.count("streams") == 0)


def test_a_large_body_goes_there_and_back(api, behind):
    body = random.Random(0).randbytes(2_000_000)
    assert api.post(f"{behind[1]}/echo", body, record=False).raw == body


def test_an_upgrade_passes_through_without_the_token_that_it_came_with(api, behind):
    token = "base64url.bearer.authorization.k8s.io.YWRtaW4"
    headers = {"Connection": "Upgrade", "Upgrade": "websocket"}
    headers["Sec-WebSocket-Protocol"] = f"{token}, chat"
    seen = api.get(f"{behind[1]}/who?status=400", user=None, headers=headers).json
    assert seen["headers"]["sec-websocket-protocol"] == "chat"
    assert (seen["headers"]["x-remote-user"], seen["vouched"]) == ("admin", ["other-ca"])

    with contextlib.closing(api.server.connect()) as connection:
        connection.request(
            "GET",
            f"{behind[1]}/tunnel",
            headers=ADMIN | {"Connection": "Upgrade", "Upgrade": "echo"},
        )
        assert read_until(connection.sock, b"\r\n\r\n").startswith(b"HTTP/1.1 101 ")
        connection.sock.sendall(b"there and back")
        assert read_until(connection.sock, b"back") == b"there and back"


def test_a_redirect_is_not_passed_on(api, behind):
    answer = api.get(f"{behind[1]}/log?previous=1")
    assert (answer.code, answer.headers["Location"]) == (502, None)


def test_a_broken_openapi_document_spoils_no_other(api, behind):
    protobuf = {"Accept": "application/com.github.proto-openapi.spec.v2@v1.0+protobuf"}

    def noticed():
        assert api.get("/openapi/v2", headers=protobuf, record=False).code == 200
        return "Unusable OpenAPI document" in api.server.log()

    until(noticed)


def test_a_back_end_that_dies_breaks_nothing_else(api, tmp_path):
    with aggregated(api, tmp_path) as (back_end, root):
        back_end.stop()
        answer = api.get(f"{root}/anything")
        assert (answer.code, answer.raw[:31]) == (503, b"error trying to reach service: ")
        api.patch(f"{SERVICES}/backend", "merge", {"metadata": {"labels": {"look": "again"}}})
        down = f'aggregator_unavailable_apiservice{{name="v1.{api.ns}.example.com"}} 1'
        until(lambda: down.encode() in api.get("/metrics", record=False).raw)
        assert f"{api.ns}.example.com" in json.dumps(api.get("/apis").json)
        assert api.get("/readyz").code == api.get(SERVICES).code == 200


def test_a_stop_ends_its_watches_at_once(tmp_path):
    """A watch that outlasted the grace period would be broken off, and `read` would raise."""
    with (
        cluster.start("pinnace") as server,
        aggregated(Api(server, __name__), tmp_path) as (_, root),
        contextlib.closing(server.connect()) as connection,
    ):
        connection.request("GET", f"{root}?watch=1&follow=1", headers=ADMIN)
        with connection.getresponse() as response:
            assert response.read(2) == b"\0\1"
            server.restart(signal.SIGTERM)
            assert response.read() == b""


def test_a_back_end_is_verified_as_its_service(api):
    """For the CA bundle, and for the name of the Service rather than the one dialled."""
    api.post(SERVICES, named("backend", spec={"type": "ExternalName", "externalName": "localhost"}))
    for service_name, code in (("backend", 200), ("another", 503)):
        with (
            Backend(api, lambda _: (200, {}), service_name=service_name) as back_end,
            api_service(api, "Passed", back_end.port, caBundle=back_end.ca_bundle) as root,
        ):
            until(lambda: api.get(f"{root}/gadgets").raw != b"service unavailable\n")
            answer = api.get(f"{root}/gadgets")
            assert (answer.code, b"x509" in answer.raw) == (code, code == 503)
