"""Fetches OpenAPI documents, and compares them less their prose."""

import json
from contextlib import closing

from google.protobuf.json_format import MessageToDict

from pinnace.codec import yaml
from pinnace.codec.messages import message_classes


def fetch(server, path, **headers):
    with closing(server.connect()) as connection:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET", path, headers={"Authorization": "Bearer admin"} | headers)
        response = connection.getresponse()
        response.body = response.read()
        return response


def as_json(server, path):
    return comparable(json.loads(fetch(server, path).body))


def as_protobuf(server, path):
    version = path.split("/")[2]
    media = f"application/com.github.proto-openapi.spec.{version}@v1.0+protobuf"
    document = message_classes("gnostic", f"openapi.{version}").Document
    parsed = document.FromString(fetch(server, path, Accept=media).body)
    return comparable(_by_name(MessageToDict(parsed)))


def _by_name(value):
    """Lists of pairs become maps, and YAML the value that it spells."""
    if isinstance(value, list):
        if all(isinstance(each, dict) and each.keys() == {"name", "value"} for each in value):
            return {each["name"]: _by_name(each["value"]) for each in value}
        return [_by_name(each) for each in value]
    if isinstance(value, dict):
        if isinstance(value.get("yaml"), str):
            return {"yaml": yaml.parse(value["yaml"].encode())}
        return {key: _by_name(each) for key, each in value.items()}
    return value


def comparable(document):
    """Shared parameters are written out, as their names end in a hash of their descriptions."""
    shared = document.pop("parameters", {})
    shared = shared.get("additionalProperties", shared)

    def bare(value):
        if isinstance(value, list):
            return [bare(each) for each in value]
        if isinstance(value, dict):
            return {
                key: bare(each)
                for key, each in value.items()
                if not (key == "description" and isinstance(each, str))
            }
        if isinstance(value, str) and value.startswith("#/parameters/"):
            return bare(shared[value.removeprefix("#/parameters/")])
        return value

    return bare(document)


def differences(ours, theirs, path=""):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()):
            yield from differences(ours.get(key), theirs.get(key), f"{path} {key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{path} {index}")
    elif ours != theirs:
        yield f"{path}: {str(ours)[:300]} != {str(theirs)[:300]}"
