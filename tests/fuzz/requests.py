"""Sends damaged requests to a server, and then checks that all that it kept can be read."""

import contextlib
import re
from random import Random
from urllib.parse import unquote

import orjson

from pinnace.codec import envelope, protobuf, yaml
from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.endpoints.negotiation import JSON, PROTOBUF, YAML
from pinnace.schema import facts
from tests.cases._machinery import CRDS
from tests.codec.fixtures import damaged
from tests.fuzz import inputs
from tests.fuzz.mutation import damaged_text, mutated
from tests.fuzz.subjects import subjects
from tests.fuzz.trials import Tally, logged_faults
from tests.support.api import PATCH_TYPES

_TABLE = f"{JSON};as=Table;g=meta.k8s.io;v=v1"
# These would have the server dial whatever address the damage had left in an object.
_DIALLING = re.compile("proxy|exec|attach|portforward|/log|componentstatuses")
# The real server answers these with a 5xx too, as it does a malformed strategic merge patch.
_PLANNED = re.compile(
    "failed to create (typed|manager)|failed to convert new object|does not hold DeleteOptions"
    "|resourceVersion should not be set|strconv.Parse|Too large resource version"
    "|target.(name|kind): |duplicate nodePort"
)
# The server's own loops write these, between one read and the next.
_SELF_CHANGING = (
    "/leases", "/events", "/endpoints", "/endpointslices", "/ipaddresses", "/flowschemas",
    "/apiservices", CRDS,
)  # fmt: skip


class Client:
    """One connection, kept open."""

    def __init__(self, server):
        self.server = server
        self._connection = server.connect(timeout=60)

    def send(self, method, target, body=None, media=JSON, accept=JSON):
        headers = {
            "Authorization": "Bearer admin",
            "Accept": accept.encode(),
            "Content-Type": media,
        }
        self._connection.request(method, target, body, headers)
        response = self._connection.getresponse()
        return response.status, response.read()

    def close(self):
        self._connection.close()


def _encoded(subject, obj, random):
    media = random.choice([JSON, JSON, YAML, PROTOBUF])
    data = yaml.dump(obj) if media == YAML else orjson.dumps(obj)
    if media == PROTOBUF and not subject.custom:
        name = subject.body["apiVersion"], subject.body["kind"]
        with contextlib.suppress(DecodeError):
            of = facts.type_of(*name)
            data = envelope.wrap(*name, protobuf.encode(of, canonical(of, obj)))
    return damaged(data, random) if random.random() < 0.15 else data, media


def _request(subject, live, number, random):
    """The method, target, body and its media type."""
    item = f"{subject.collection}/{subject.body['metadata']['name']}"
    query = "?fieldManager=fuzz" + "&dryRun=All" * (not subject.may_be_stored)
    part = random.choice(["", "", "", *subject.parts])
    if part == "/scale":
        live = {"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {"replicas": 1}} | {
            "metadata": {"name": live["metadata"]["name"]}
        }
    match random.choice(["create", "create", "update", "update", "read", "delete", *PATCH_TYPES]):
        case "create":
            metadata = subject.body["metadata"] | {"name": f"made-{number}"}
            obj = mutated(subject.body | {"metadata": metadata}, random)
            return "POST", subject.collection + query, *_encoded(subject, obj, random)
        case "update":
            return "PUT", item + part + query, *_encoded(subject, mutated(live, random), random)
        case "read":
            return (
                "GET",
                inputs.target(random.choice([item, subject.collection]), random),
                None,
                JSON,
            )
        case "delete":
            options = {"gracePeriodSeconds": 1, "preconditions": {}, "propagationPolicy": "Orphan"}
            return (
                "DELETE",
                item,
                orjson.dumps(mutated(options, random) | {"dryRun": ["All"]}),
                JSON,
            )
        case "json":
            kind, patch = "json", inputs.json_patch(live, random)
        case "strategic":
            kind, patch = "strategic", inputs.strategic_patch(live, random)
        case "merge":
            kind, patch = "merge", mutated(live, random)
        case _:
            kind, patch = "apply", mutated(subject.body, random)
            query += "&force=true" * random.randint(0, 1)
    return "PATCH", item + part + query, orjson.dumps(patch), PATCH_TYPES[kind]


def _accept(random):
    accept = random.choice(inputs.ACCEPTS)
    return re.sub("[\0\r\n]", "", damaged_text(accept, random)) if random.random() < 0.1 else accept


def _set_up(client, subject):
    for path, body in subject.needs:
        client.send("POST", path, orjson.dumps(body))
    if subject.may_be_stored:
        client.send("POST", subject.collection, orjson.dumps(subject.body))


def _try_subject(client, subject, random, count, tally):
    _set_up(client, subject)
    item = f"{subject.collection}/{subject.body['metadata']['name']}"
    for _ in range(count):
        code, stored = client.send("GET", item)
        live = orjson.loads(stored) if code == 200 else subject.body
        request = _request(subject, live, tally.tried, random)
        if _DIALLING.search(unquote(request[1])):
            continue
        code, answer = client.send(*request, _accept(random))
        tally.tried += 1
        tally.accepted += code < 300
        # Folded in YAML, a message has line breaks.
        text = " ".join(answer.decode(errors="replace").split())
        malformed = request[3] == PATCH_TYPES["strategic"] and "InternalError" not in text
        if code >= 500 and not malformed and not _PLANNED.search(text):
            tally.faults.setdefault(f"{code} {text[:300]}", repr(request))


def _lists(client):
    """The path of every list."""
    aggregated = f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
    for root in ("/api", "/apis"):
        for group in orjson.loads(client.send("GET", root, accept=aggregated)[1])["items"]:
            for version in group["versions"]:
                prefix = f"{root}/{group['metadata'].get('name', '')}/{version['version']}"
                for resource in version["resources"]:
                    if "watch" in resource["verbs"]:
                        yield f"{prefix}/{resource['resource']}".replace("//", "/")


def _read_everything(client, tally):
    """Every object in JSON, by its list and uid. The other forms must have them all too."""
    found = {}
    for path in list(_lists(client)):
        answers = {
            media: client.send("GET", path, accept=f"{media},{JSON}")
            for media in (JSON, YAML, PROTOBUF, _TABLE)
        }
        if failed := [media for media, (code, _) in answers.items() if code != 200]:
            tally.faults[f"{path} cannot be listed as {failed}"] = repr(answers[failed[0]])
            continue
        listed = orjson.loads(answers[JSON][1])
        items = found[path] = {item["metadata"]["uid"]: item for item in listed["items"]}
        if path.endswith(_SELF_CHANGING):
            del found[path]
        elif yaml.parse(answers[YAML][1])["items"] != listed["items"]:
            tally.faults[f"{path} is not the same in YAML"] = repr(answers[YAML][1])
        elif len(orjson.loads(answers[_TABLE][1])["rows"]) != len(items):
            tally.faults[f"{path} is not the same as a Table"] = repr(answers[_TABLE][1])
        if (data := answers[PROTOBUF][1]).startswith(envelope.MAGIC):
            api_version, kind, raw = envelope.unwrap(data)
            protobuf.decode(facts.type_of(api_version, kind), raw)
    return found


def try_server(server, seed, count):
    """`count` requests, spread over every kind. The server is restarted once."""
    random, tally, chosen = Random(seed), Tally(), subjects()
    weights = sum(subject.weight for subject in chosen)
    with contextlib.closing(Client(server)) as client:
        for subject in chosen:
            _try_subject(client, subject, random, subject.weight * count // weights, tally)
        before = _read_everything(client, tally)
    server.restart()
    with contextlib.closing(Client(server)) as client:
        after = _read_everything(client, tally)
    for path, items in before.items():
        for uid, item in items.items():
            if (now := after.get(path, {}).get(uid)) != item:
                tally.faults[f"{path} is not the same after a restart"] = f"{item}\n{now}"
    tally.faults |= logged_faults(server)
    return tally
