"""The flags by which kubelets are reached, and what flows from one, with the small server as it."""

import contextlib

import pytest

from pinnace.endpoints.proxy.targets import check_address
from pinnace.meta.errors import ApiError
from pinnace.transport.certificates import make_ca, make_client
from tests.cases._objects import NODES, PODS, named, pod
from tests.support import cluster
from tests.support.api import Api
from tests.transport.peers import Server, save, until

ADMIN = {"Authorization": "Bearer admin"}


@pytest.fixture(scope="module")
def kubelet(tmp_path_factory):
    kubelet = Server(tmp_path_factory.mktemp("kubelet"))
    save(kubelet.folder, "client", make_client(kubelet.other_ca, "apiserver", []))
    (kubelet.folder / "trusted.crt").write_bytes(kubelet.ca.certificate)
    yield kubelet
    kubelet.stop()


@pytest.fixture(scope="module")
def api(kubelet):
    flags = [
        f"--kubelet-certificate-authority={kubelet.folder}/trusted.crt",
        f"--kubelet-client-certificate={kubelet.folder}/client.crt",
        f"--kubelet-client-key={kubelet.folder}/client.key",
        "--kubelet-preferred-address-types=ExternalIP,Hostname",
        f"--kubelet-port={kubelet.port}",
    ]
    # Both lead to it, but its certificate names only the second.
    addresses = [
        {"type": "Hostname", "address": "localhost"},
        {"type": "ExternalIP", "address": "127.0.0.1"},
    ]
    with cluster.start("pinnace", flags) as server:
        api = Api(server, __name__)
        for name, listed in (("both", addresses), ("misnamed", addresses[:1])):
            api.post(NODES, named(name, status={"addresses": listed}))
            api.post(PODS, pod(name, nodeName=name))
        yield api
        assert "Traceback" not in server.log()


def test_the_preferred_address_is_shown_our_certificate_and_no_token(api):
    seen = api.get(f"{PODS}/both/log", record=False).json
    assert seen["path"] == f"/containerLogs/{api.ns}/both/main"
    assert (seen["vouched"], list(seen["headers"])) == (["other-ca"], ["host"])


def test_a_kubelet_must_have_a_certificate_for_its_address(api):
    refused = api.get(f"{PODS}/misnamed/log")
    assert (refused.code, "x509" in refused.json["message"]) == (500, True)
    assert api.get(f"{PODS}/misnamed/log?insecureSkipTLSVerifyBackend=1", record=False).code == 200


def test_a_changed_authority_is_followed(api, kubelet):
    trusted = kubelet.folder / "trusted.crt"
    trusted.write_bytes(make_ca("another").certificate)
    refused = api.get(f"{PODS}/both/log")
    trusted.write_bytes(kubelet.ca.certificate)
    assert "certificate signed by unknown authority" in refused.json["message"]
    assert api.get(f"{PODS}/both/log", record=False).code == 200


def test_a_followed_log_flows_as_it_comes_and_ends_with_its_client(api, kubelet):
    with contextlib.closing(api.server.connect()) as connection:
        connection.request("GET", f"{PODS.format(ns=api.ns)}/both/log?follow=1", headers=ADMIN)
        with connection.getresponse() as response:
            assert response.read(2) == b"\0\1"
    until(lambda: kubelet.count("streams") == 0)


def test_a_kubelets_redirect_is_neither_followed_nor_passed_on(api):
    answer = api.get(f"{PODS}/both/log?previous=1")
    assert (answer.code, answer.json["message"]) == (500, 'Get "/elsewhere": redirects forbidden')


@pytest.mark.parametrize(
    "address",
    ["", "127.8.8.8", "::1", "0.0.0.0", "::", "169.254.7.7", "::ffff:169.254.7.7", "fe80::7",
     "224.0.0.7", "ff02::7", "255.255.255.255", "localhost", "0177.0.0.1x"],
)  # fmt: skip
def test_addresses_that_no_proxy_may_dial(address):
    """The check alone, so that nothing is dialled even if it is broken."""
    with pytest.raises(ApiError, match="address not allowed"):
        check_address(address)
