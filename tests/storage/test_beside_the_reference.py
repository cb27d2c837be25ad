"""pinnace and the real server as two replicas on one etcd."""

import json

import pytest

from pinnace.meta.objects import qualified
from pinnace.schema import facts
from pinnace.storage.etcd.keys import Keys, built_in
from tests.storage.etcd_cluster import etcdctl, value_at
from tests.storage.every_kind import ask, create, create_every_kind, eventually, read, status_of
from tests.storage.keyfile import IDENTITY, provider, write_keys
from tests.support import cluster
from tests.support.places import SHARED_DATA, needs_reference, needs_shared_data

pytestmark = needs_reference
CORE = "/api/v1/namespaces/default"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    keys = write_keys(
        tmp_path_factory.mktemp("keys") / "keys.json",
        {
            "secrets": [provider("aescbc", "one", "two")],
            "configmaps,*.batch": [provider("aesgcm", "three"), IDENTITY],
            "widgets.real.example.com,widgets.ours.example.com": [provider("secretbox", "four")],
        },
    )
    with (
        cluster.start("reference", [keys]) as real,
        cluster.start("pinnace-etcd", [keys, "--advertise-address=192.0.2.2"], beside=real) as ours,
    ):
        yield {"real": real, "ours": ours}
        assert "Traceback" not in ours.log(), ours.log()[-5000:]


@pytest.mark.parametrize(("writer", "reader"), [("real", "ours"), ("ours", "real")])
def test_each_reads_every_kind_that_the_other_wrote_and_would_write_the_same_bytes(
    servers, writer, reader
):
    def rewrite_changes_nothing(path):
        obj = read(servers[reader], path)
        code, again = ask(servers[reader], "PUT", path, obj)
        if code == 409 or read(servers[writer], path) != again:
            return False  # a controller has come between
        # The real server stores nothing only if its own bytes would equal what etcd holds.
        assert again == obj, path
        return True

    for path in create_every_kind(servers[writer], writer, 1 + (writer == "ours")):
        eventually(lambda path=path: status_of(servers[reader], path) == 200)
        eventually(lambda path=path: rewrite_changes_nothing(path))


@needs_shared_data
def test_both_read_the_same_from_an_object_with_every_field_set(servers):
    keys, etcd = Keys("/registry"), servers["real"].etcd_url
    for row in facts.resources():
        name = qualified(row.plural, row.group)
        # Nonsense in these would stop requests, and Secrets must be encrypted here.
        if (
            name not in built_in()
            or name == "secrets"
            or row.group.startswith(("admission", "flow"))
        ):
            continue
        fixture = SHARED_DATA / "wire" / f"{row.group or 'core'}.{row.version}.{row.kind}.pb"
        key = keys.path(name, "namespaceValue/" * row.namespaced + "nameValue")
        root = f"/apis/{row.group}/{row.version}" if row.group else "/api/v1"
        path = f"{root}{'/namespaces/namespaceValue' * row.namespaced}/{row.plural}/nameValue"
        etcdctl(etcd, "put", key, stdin=fixture.read_bytes())
        ours, real = (read(servers[each], path) for each in ("ours", "real"))
        etcdctl(etcd, "del", key)
        assert ours == real, path


def test_an_object_from_a_newer_release_is_served_but_not_rewritten(servers):
    ours, key = servers["ours"], "/registry/serviceaccounts/default/newer"
    path = create(ours, f"{CORE}/serviceaccounts", {"metadata": {"name": "newer"}})
    newer = json.dumps(read(ours, path) | {"novelty": 1}).encode()
    etcdctl(ours.etcd_url, "put", key, stdin=newer)
    labelled = read(ours, path)
    labelled["metadata"]["labels"] = {"a": "b"}
    patch = [{"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]
    for request in (("PUT", path, labelled), ("PATCH", path, patch)):
        code, answer = ask(ours, *request)
        assert (code, "fields from a newer release (novelty)" in answer["message"]) == (500, True)
    assert value_at(ours.etcd_url, key) == newer


def test_values_are_encrypted_as_configured(servers):
    for name, server in servers.items():
        body = {"metadata": {"name": f"sealed-{name}"}, "data": {"a": "cGxhaW4h"}}
        for plural, prefix in (("secrets", b"aescbc:v1:one:"), ("configmaps", b"aesgcm:v1:three:")):
            create(server, f"{CORE}/{plural}", body)
            value = value_at(server.etcd_url, f"/registry/{plural}/default/sealed-{name}")
            assert value.startswith(b"k8s:enc:" + prefix)
            assert b"sealed" not in value


def test_events_get_a_lease(servers):
    event = {"metadata": {"name": "leased"}, "involvedObject": {"namespace": "default"}}
    create(servers["ours"], f"{CORE}/events", event)
    fields = etcdctl(servers["ours"].etcd_url, "get", "/registry/events/default/leased", "-wfields")
    lease = int(fields.partition(b'"Lease" : ')[2].split()[0])
    assert b"TTL(3660s)" in etcdctl(servers["ours"].etcd_url, "lease", "timetolive", f"{lease:x}")


def test_both_are_endpoints_of_the_kubernetes_service(servers):
    def addresses():
        subsets = read(servers["real"], f"{CORE}/endpoints/kubernetes").get("subsets", ())
        return [address["ip"] for subset in subsets for address in subset["addresses"]]

    eventually(lambda: addresses() == ["192.0.2.1", "192.0.2.2"])


def test_they_share_node_ports_and_addresses(servers):
    def service(name, **spec):
        return {"metadata": {"name": name}, "spec": {"type": "NodePort", **spec}}

    for number, (first, second) in enumerate([("real", "ours"), ("ours", "real")]):
        ports = [{"port": 80, "nodePort": 30001 + number}]
        path = create(servers[first], f"{CORE}/services", service(f"by-{first}", ports=ports))
        address = read(servers[first], path)["spec"]["clusterIP"]
        for spec in ({"ports": ports}, {"ports": [{"port": 80}], "clusterIP": address}):
            code, answer = ask(servers[second], "POST", f"{CORE}/services", service("no", **spec))
            assert (code, "already allocated" in answer["message"]) == (422, True)


def test_a_paged_list_moves_between_them(servers):
    path = "/api/v1/namespaces/kube-public/serviceaccounts"
    for name in "abcdef":
        create(servers["real"], path, {"metadata": {"name": name}})
    names, token = [], ""
    for turn in ("ours", "real", "ours"):
        page = read(servers[turn], f"{path}?limit=2&continue={token}")
        names += [item["metadata"]["name"] for item in page["items"]]
        token = page["metadata"].get("continue")
        ask(servers[turn], "DELETE", f"{path}/f")
    assert (names, token) == ([*"abcdef"], None)
