"""Kinds that have no fixture: the reference's JSON and protobuf for one object must agree here."""

from pathlib import Path

import pytest

from pinnace.codec import envelope, json, protobuf, yaml
from pinnace.codec.canonical import canonical
from pinnace.schema import facts
from tests.support.api import Api

PROTOBUF = {"Accept": "application/vnd.kubernetes.protobuf"}
DEFINITIONS = Path(__file__).parents[1] / "openapi/definitions.yaml"


def assert_twins(text, wrapped):
    api_version, kind, raw = envelope.unwrap(wrapped)
    of, obj = facts.type_of(api_version, kind), json.parse(text)
    assert json.dump(canonical(of, obj)) == json.dump(obj)
    decoded = protobuf.decode(of, raw)
    assert envelope.wrap(api_version, kind, protobuf.encode(of, decoded)) == wrapped
    return decoded, {key: value for key, value in obj.items() if key not in ("kind", "apiVersion")}


@pytest.mark.parametrize(
    "path", ["/apis/apps/v1", "/apis", "/apis/apiregistration.k8s.io/v1/apiservices/v1.apps"]
)
def test_discovery_and_api_services(reference, request, path):
    api = Api(reference, request.node.nodeid)
    decoded, obj = assert_twins(api.get(path).raw, api.get(path, headers=PROTOBUF).raw)
    assert decoded == obj


def test_a_definition(reference, request):
    api, sent = Api(reference, request.node.nodeid), yaml.parse(DEFINITIONS.read_bytes())
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All"
    decoded, obj = assert_twins(
        api.post(path, sent).raw, api.post(path, sent, headers=PROTOBUF).raw
    )
    assert decoded["spec"] == obj["spec"]
