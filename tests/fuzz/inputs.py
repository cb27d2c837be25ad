"""Well-formed inputs to start from, and makers of those that need more than damage."""

from urllib.parse import quote

import orjson

from pinnace.auth.jwt import pack
from tests.fuzz.mutation import NUMBERS, WORDS, damaged_text, mutated, slots

YAML = [
    "a: &x {b: [1, 0x2, !!str 3, !!binary YQ==]}\nc:\n  <<: *x\n  ? d\n  : |\n    e\n",
    "- 0o17\n- 1_000\n- -.inf\n- 1e3\n- 0b1\n- 1:3\n- ~\n- !!float 1\n- !!int '2'\n- 2001-01-01\n",
    "%YAML 1.1\n---\n\"\\u00e9\\x00\": >-\n  a\n\n  b\n1.5: y\ntrue: ''''\n...\n---\nb\n",
]
LABEL_SELECTORS = ["a=1,b!=x", "x.io/c in (a,b),!d", "a notin (),b", "n>1,a<5", "a==b"]
FIELD_SELECTORS = ["metadata.name=a", r"metadata.namespace!=a\,b\=c,metadata.name==\\"]
TIMES = ["2020-02-29T01:02:03Z", "0001-01-01T00:00:00.5+05:30", "9999-12-31T23:59:59.000001-01:00"]
SCHEDULES = ["*/5 0-23/2 1,15 jan-dec MON", "@every 1h30m", "@daily", "TZ=Europe/Oslo ? * * * *"]
FORMATTED = [
    *("https://u:p@[2001:db8::1%25en0]:443/a%20b?c=d#e", "192.0.2.7/24", "::ffff:192.0.2.7/120"),
    *("3 days 1h", "YWJjZA==", "A <a@example.com>", "0-306-40615-2", "4111 1111 1111 1111"),
]
JSON_PATHS = [
    ".a[*].b",
    ".a[?(@.b>=1.5)].c",
    "..a[-1:0:2]",
    r".b\.c.*",
    ".a[0,1]['b']",
    ".a[?(@.c=='x')]",
]
ACCEPTS = [
    "application/json",
    "application/yaml;q=0.9,*/*;q=0.1",
    "application/vnd.kubernetes.protobuf,application/json;pretty=1",
    "application/json;as=Table;g=meta.k8s.io;v=v1",
    "application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1beta1",
    "application/yaml;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
]
_PARAMETERS = {
    "labelSelector": LABEL_SELECTORS,
    "fieldSelector": FIELD_SELECTORS,
    "limit": ["1", "-1"],
    "resourceVersion": ["0", "1"],
    "resourceVersionMatch": ["Exact", "NotOlderThan"],
    "sendInitialEvents": ["true"],
    "includeObject": ["None", "Object"],
    "pretty": ["true"],
    "dryRun": ["All"],
    "fieldManager": ["a"],
    "fieldValidation": ["Strict"],
    "force": ["true"],
    "gracePeriodSeconds": ["5"],
    "propagationPolicy": ["Orphan"],
    "timeout": ["10s"],
    "timeoutSeconds": ["5"],
}


def field_set_keys(random):
    keys = [".", "f:a", 'k:{"name":"app"}', 'k:{"a":1.5,"b":[null]}', 'v:"a/b"', "v:{}", "i:0"]
    return [*keys, damaged_text(random.choice(keys), random)]


def _pointer(value, random):
    steps = [""]
    while type(value) in (dict, list) and value and random.random() < 0.85:
        key = random.choice(list(value) if type(value) is dict else range(len(value)))
        steps.append(str(key).replace("~", "~0").replace("/", "~1"))
        value = value[key]
    return "/".join(steps + random.choice([[], [], [], ["-"], ["-1"], ["new"]])), value


def json_patch(document, random):
    def operation():
        (path, value), (source, other) = _pointer(document, random), _pointer(document, random)
        name = random.choice(["add", "remove", "replace", "move", "copy", "test"])
        value = random.choice([value, value, other, random.choice(WORDS), random.choice(NUMBERS)])
        return {"op": name, "path": path, "from": source, "value": value}

    operations = [operation() for _ in range(random.choice([1, 1, 2, 3]))]
    return mutated(operations, random) if random.random() < 0.3 else operations


def strategic_patch(document, random):
    """The document, with a directive in one of its objects."""
    patch = mutated(document, random)
    holders = [patch, *(h[key] for h, key in slots(patch) if type(h[key]) is dict)]
    holder = random.choice(holders)
    name = random.choice([*holder, "other"])
    directives = {
        "$patch": random.choice(["delete", "replace", "merge"]),
        "$retainKeys": list(holder),
        f"$setElementOrder/{name}": holder.get(name),
        f"$deleteFromPrimitiveList/{name}": holder.get(name),
    }
    holder.update(mutated(dict(random.sample(list(directives.items()), 2)), random))
    return patch


def continue_token(random):
    content = mutated({"v": "meta.k8s.io/v1", "rv": 1, "start": "a/b\0"}, random)
    token = pack(orjson.dumps(content))
    return damaged_text(token, random) if random.random() < 0.3 else token


def target(path, random):
    """A path and query, in the characters that a request line may hold."""
    if random.random() < 0.4:
        path = damaged_text(path, random, ["/", "/status", "/namespaces", "%2F", "%ff", "/../"])
    given = {}
    for name in random.sample(sorted(_PARAMETERS), random.randint(0, 3)):
        value = random.choice(_PARAMETERS[name])
        given[name] = damaged_text(value, random) if random.random() < 0.5 else value
    if random.random() < 0.2:
        given["continue"] = continue_token(random)
    query = "&".join(f"{name}={quote(value, '%;')}" for name, value in given.items())
    return f"/{quote(path.removeprefix('/'), '/%')}?{query}"
