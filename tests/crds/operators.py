"""Tries an operator's definitions on pinnace and on the reference, and lists where they disagree.

    python -m tests.crds.operators FOLDER ... [--variants N] [--seed N] [-k REGEX]

Every definition in the folders' YAML files is installed. The examples found there, and objects
made up from each schema, are then created, changed one field at a time, applied and shown as
Tables, and each small definition is changed likewise. A line that starts with - is the
reference's alone, and one with + is pinnace's.
"""

import argparse
import contextlib
import re
import sys
from collections import Counter
from pathlib import Path
from random import Random

import orjson

from pinnace.codec import json, yaml
from pinnace.codec.errors import DecodeError
from pinnace.crds.places import EMBEDDED, INT_OR_STRING
from tests.cases._machinery import CRDS, accept_as, content_type, pick
from tests.fuzz.mutation import copied, mutated, slots
from tests.support import cluster
from tests.support.api import PATCH_TYPES, Api
from tools.variants.answers import lines_of

_EXAMPLES_OF_A_KIND = 6
_SMALL_BYTES = 30_000
_KEYWORDS = ["other", "default", "type", "format", "pattern", "items", "not", "enum", "required"]
_TEXTS = ["a", "web", "example.com", "10s", "1", "/path", "https://example.com/a"]
_FORMATTED = {"date-time": "2023-02-03T04:05:06Z", "byte": "YQ==", "duration": "10s"}


def documents_in(folders):
    for path in sorted(path for folder in folders for path in Path(folder).rglob("*.y*ml")):
        with contextlib.suppress(DecodeError):  # a template, say
            yield from (each for each in yaml.parse_all(path.read_bytes()) if type(each) is dict)


def made_up(schema, random, depth=0):
    """A value of the schema's shape, which may well break its patterns and rules."""
    kind = random.choice(["string", "integer"]) if INT_OR_STRING in schema else schema.get("type")
    if "enum" in schema:
        return random.choice(schema["enum"])
    if kind == "array":
        count = max(schema.get("minItems", 0), random.choice([1, 1, 2]))
        return [made_up(schema["items"], random, depth + 1) for _ in range(count)]
    if kind == "string":
        return _FORMATTED.get(schema.get("format")) or random.choice(_TEXTS)
    if kind in ("integer", "number"):
        return int(schema.get("minimum", 0)) + random.randint(0, 2)
    if kind == "boolean":
        return random.random() < 0.5
    members = schema.get("properties", {})
    if type(others := schema.get("additionalProperties")) is dict:
        members = {"key": others}
    some = random.sample(sorted(members), min(len(members), max(0, 4 - depth // 2)))
    chosen = [name for name in (*schema.get("required", ()), *some) if name in members]
    value = {name: made_up(members[name], random, depth + 1) for name in chosen}
    return value | ({"apiVersion": "v1", "kind": "Pod"} if EMBEDDED in schema else {})


def _lines(answer, keep):
    """Less where Go loses its place in a schema, and what it adds about one already refused."""
    content = json.untyped(orjson.loads(answer.raw))  # one spelling for each large number
    body = orjson.dumps(keep(content) if keep and answer.code < 300 else content)
    return {
        re.sub(r"JSONSchemaProps\.\S+", "JSONSchemaProps", line)
        for line in lines_of(answer.code, answer.headers.get_all("Warning", []), body)
        if "failed to construct type information" not in line
    }


class Pair:
    """Sends each request to both servers."""

    def __init__(self, reference, pinnace, name="operators"):
        self.apis = Api(reference, name), Api(pinnace, name)
        self.codes = Counter()
        self.disagreements = []

    def send(self, method, path, body=None, headers=None, keep=None):
        """Whether both accepted it."""
        data = body and orjson.dumps(body)
        answers = [a.request(method, path, data, headers=headers, record=False) for a in self.apis]
        expected, actual = (_lines(answer, keep) for answer in answers)
        self.codes[answers[0].code] += 1
        if expected != actual:
            lines = [f"- {x}" for x in expected - actual] + [f"+ {x}" for x in actual - expected]
            self.disagreements.append((f"{method} {path}", body, sorted(lines)))
        return all(each.code < 300 for each in answers)

    def install(self, crd):
        crd["spec"].pop("conversion", None)  # its webhook is not running
        return self.send("POST", f"{CRDS}?fieldValidation=Strict", crd, keep=lambda _: {})

    def wait_until_served(self, path):
        for api in self.apis:
            api.until(path, lambda api=api: api.get(path, record=False).code == 200, 120)


def try_kind(pair, crd, examples, random, variants):
    spec = crd["spec"]
    scope = "/namespaces/{ns}" * (spec["scope"] == "Namespaced")
    for version in (each for each in spec["versions"] if each["served"]):
        typed = {"apiVersion": f"{spec['group']}/{version['name']}", "kind": spec["names"]["kind"]}
        path = f"/apis/{typed['apiVersion']}{scope}/{spec['names']['plural']}"
        pair.wait_until_served(path)
        own = [each for each in examples if typed.items() <= each.items()]
        own = random.sample(own, min(len(own), _EXAMPLES_OF_A_KIND))
        own += (made_up(version["schema"]["openAPIV3Schema"], random) for _ in range(variants))
        has_status = "status" in (version.get("subresources") or {})
        for number, body in enumerate(own):
            head = typed | {"metadata": {"name": f"{version['name']}-{number}"}}
            content = {key: value for key, value in body.items() if key not in head}
            status = {"status": content.pop("status")} if has_status and "status" in content else {}
            if not pair.send("POST", path, head | content):
                continue
            item = f"{path}/{head['metadata']['name']}"
            for _ in range(variants if number < _EXAMPLES_OF_A_KIND else 1):
                _try_variant(pair, item, head, _variant(content, random), random)
            if status:
                _try_change(pair, f"{item}/status?", head | status, random)
                _try_change(pair, f"{item}/status?", head | _variant(status, random), random)
        pair.send("GET", path, headers=accept_as("Table"), keep=_cells)


def _variant(content, random, keys=("other", "a.b", "Bad_Name!", "")):
    """Numbers are written as a Go client would write them: 2, never 2.0."""
    return json.untyped(mutated(content, random, keys))


def _try_variant(pair, item, head, content, random):
    if random.random() < 0.4:
        new = head | content | {"metadata": {"name": "new"}}
        pair.send("POST", f"{item.rpartition('/')[0]}?dryRun=All", new)
    else:
        _try_change(pair, f"{item}?dryRun=All&", head | content, random)


def _try_change(pair, target, body, random):
    how = random.choice(["merge", "apply"])
    target += "fieldManager=other" + "&force=true" * (how == "apply")
    pair.send("PATCH", target, body, content_type(PATCH_TYPES[how]))


def _cells(table):
    """Less dates, which are shown as ages."""
    columns = table["columnDefinitions"]
    rows = [
        [cell for cell, of in zip(row["cells"], columns, strict=False) if of["type"] != "date"]
        for row in table["rows"]
    ]
    return {"columns": columns, "rows": rows}


def try_definition(pair, crd, random, variants):
    """Changes one keyword of a small definition at a time. Descriptions would take most turns."""
    versions = copied(crd["spec"]["versions"][:1])
    for holder, key in slots(versions):
        if key == "description" and type(holder[key]) is str:
            del holder[key]
    versions[0]["storage"] = True
    group = f"variant-{crd['spec']['group']}"
    metadata = crd["metadata"] | {"name": f"{crd['spec']['names']['plural']}.{group}"}
    for _ in range(variants * (len(orjson.dumps(versions)) < _SMALL_BYTES)):
        spec = crd["spec"] | {
            "group": group,
            "versions": [_variant(versions[0], random, _KEYWORDS)],
        }
        body = crd | {"metadata": metadata, "spec": spec}
        pair.send("POST", f"{CRDS}?dryRun=All", body, keep=pick("spec"))


def try_operators(pair, documents, random, variants, pattern=""):
    """Returns how many definitions were installed."""
    found = {
        each["metadata"]["name"]: each
        for each in documents
        if each.get("kind") == "CustomResourceDefinition" and "versions" in each.get("spec", ())
    }
    installed = [c for name, c in found.items() if re.search(pattern, name) and pair.install(c)]
    for crd in installed:
        try_kind(pair, crd, documents, random, variants)
        try_definition(pair, crd, random, variants * 4)
    return len(installed)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.crds.operators", usage=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--variants", type=int, default=8, help="of each object")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-k", default="", help="definitions, by name")
    given = parser.parse_args()
    documents = list(documents_in(given.folders))
    with cluster.start("reference") as reference, cluster.start("pinnace") as pinnace:
        pair = Pair(reference, pinnace)
        count = try_operators(pair, documents, Random(given.seed), given.variants, given.k)
    for request, body, lines in pair.disagreements:
        print(request, orjson.dumps(body).decode(), *lines, "", sep="\n")
    print(f"{count} definitions, {pair.codes.total()} requests, by code {dict(pair.codes)}")
    print(f"{len(pair.disagreements)} disagreements")
    return bool(pair.disagreements)


if __name__ == "__main__":
    sys.exit(main())
