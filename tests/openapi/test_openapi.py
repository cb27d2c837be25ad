"""The OpenAPI documents are the reference's, but for their prose."""

import gzip
import json
import time
from pathlib import Path

import pytest

from pinnace.schema import facts
from tests.openapi.documents import as_json, as_protobuf, differences, fetch
from tests.support import cluster
from tests.support.places import needs_reference

DEFINITIONS = Path(__file__).with_name("definitions.yaml")
CUSTOM = "apis/my-group.example.com/v1"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def index(server):
    paths = json.loads(fetch(server, "/openapi/v3").body)["paths"]
    return {name: entry["serverRelativeURL"] for name, entry in paths.items()}


def wait_for(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture(scope="module")
def servers():
    """Of their own, as other tests' definitions would be in the documents."""
    with cluster.start("pinnace") as ours, cluster.start("reference") as theirs:
        for server in (ours, theirs):
            server.run("kubectl", "create", "-f", DEFINITIONS)
        for server in (ours, theirs):
            for path in ("/openapi/v2", f"/openapi/v3/{CUSTOM}"):
                wait_for(
                    lambda server=server, path=path: all(
                        name in fetch(server, path).body for name in (b"v1.Odd", b"v1.Even")
                    )
                )
        yield ours, theirs
        assert "Traceback" not in ours.log(), ours.log()[-5000:]


@needs_reference
def test_every_document_is_the_references(servers):
    ours, theirs = servers
    assert index(ours).keys() == index(theirs).keys()
    for path in ["/openapi/v2", *(f"/openapi/v3/{name}" for name in index(theirs))]:
        assert list(differences(as_json(ours, path), as_json(theirs, path)))[:5] == [], path


@needs_reference
@pytest.mark.parametrize("path", ["v2", "v3/apis/batch/v1", f"v3/{CUSTOM}"])
def test_so_is_its_protobuf(servers, path):
    documents = [as_protobuf(server, f"/openapi/{path}") for server in servers]
    assert list(differences(*documents))[:5] == []


@needs_reference
@pytest.mark.parametrize("output", ["plaintext", "plaintext-openapiv2"])
@pytest.mark.parametrize("field", ["deployment.spec", "odd.spec"])
def test_kubectl_explains_as_it_does_from_the_reference(servers, field, output):
    ours, theirs = (
        server.run("kubectl", "explain", field, "--recursive", "-o", output).stdout
        for server in servers
    )
    assert ours.split() == theirs.split()


@needs_reference
def test_helm_validates_on_its_own_side(servers, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: a, version: 1.0.0}")
    manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n%s: {a: b}"
    command = ("helm", "template", "--validate", tmp_path)
    (tmp_path / "templates/a.yaml").write_text(manifest % "data")
    servers[0].run(*command)
    (tmp_path / "templates/a.yaml").write_text(manifest % "dada")
    ours, theirs = (server.run(*command, check=False) for server in servers)
    assert (ours.returncode, ours.stderr) == (theirs.returncode, theirs.stderr)


def test_nearly_every_field_is_described(pinnace):
    schemas = json.loads(fetch(pinnace, "/openapi/v2").body)["definitions"]
    built_in = [schema for name, schema in schemas.items() if name in facts.type_rows()]
    fields = [field for schema in built_in for field in schema.get("properties", {}).values()]
    assert sum("description" in field for field in fields) > 0.97 * len(fields) > 2000
    assert "Gi" in schemas["io.k8s.apimachinery.pkg.api.resource.Quantity"]["description"]


def test_a_hashed_address_may_be_kept_for_ever(pinnace):
    address = index(pinnace)["apis/batch/v1"]
    whole = fetch(pinnace, address)
    assert whole.headers.get_all("Cache-Control") == ["public, immutable"]
    path = address.partition("?")[0]
    assert "immutable" not in fetch(pinnace, path).headers["Cache-Control"]
    stale = fetch(pinnace, f"{path}?hash=0")
    assert (stale.status, stale.headers["Location"]) == (301, address)
    unchanged = fetch(pinnace, path, If_None_Match=whole.headers["Etag"])
    assert (unchanged.status, unchanged.body) == (304, b"")


def test_refusals_and_compression(pinnace):
    assert fetch(pinnace, "/openapi/v3/apis/none/v1").status == 404
    assert fetch(pinnace, "/openapi/v2", Accept="text/html").status == 406
    packed = fetch(pinnace, "/openapi/v2", Accept_Encoding="gzip").body
    assert json.loads(gzip.decompress(packed))["swagger"] == "2.0"


def test_documents_follow_a_definition_however_deep(api):
    def definition(schema):
        version = {"name": "v1", "served": True, "storage": True}
        names = {"plural": "deeps", "kind": "Deep"}
        spec = {"group": "openapi.example.com", "scope": "Cluster", "names": names}
        versions = [version | {"schema": {"openAPIV3Schema": schema}}]
        return {"metadata": {"name": name}, "spec": spec | {"versions": versions}}

    name, document = "deeps.openapi.example.com", "apis/openapi.example.com/v1"
    schema = {"type": "object", "title": "the-deepest"}
    assert api.post(CRDS, definition({"type": "object"})).code == 201
    wait_for(lambda: document in index(api.server))
    assert b"v1.Deep" in fetch(api.server, "/openapi/v2").body  # so there is a part to replace
    before = index(api.server)
    for _ in range(95):
        schema = {"type": "object", "properties": {"a": schema}}
    assert api.patch(f"{CRDS}/{name}", "merge", definition(schema)).code == 200
    wait_for(lambda: index(api.server).get(document, before[document]) != before[document])
    assert index(api.server)["api/v1"] == before["api/v1"]
    for path in ("v2", f"v3/{document}"):
        media = f"application/com.github.proto-openapi.spec.{path[:2]}.v1.0+protobuf"
        for accept in ("application/json", media):
            assert b"the-deepest" in fetch(api.server, f"/openapi/{path}", Accept=accept).body
    api.delete(f"{CRDS}/{name}")
    wait_for(lambda: document not in index(api.server))
    assert b"v1.Deep" not in fetch(api.server, "/openapi/v2").body
