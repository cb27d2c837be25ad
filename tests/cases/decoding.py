"""How bodies are read: the exact words of each refusal and warning, and the values that result."""

import json

from pinnace.codec import envelope, wire

CONFIG_MAPS = "/api/v1/namespaces/{ns}/configmaps?dryRun=All"
TEMPLATES = "/api/v1/namespaces/{ns}/podtemplates?dryRun=All"
SECRETS = "/api/v1/namespaces/{ns}/secrets?dryRun=All"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/{ns}/leases?dryRun=All"
REVISIONS = "/apis/apps/v1/namespaces/{ns}/controllerrevisions?dryRun=All"
YAML = "application/yaml"


def send(api, path, body, media="application/json", shown=lambda obj: obj.get("data")):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    answer = api.post(path, body, headers={"Content-Type": media}, record=False)
    said = answer.json["message"] if answer.code >= 400 else json.dumps(shown(answer.json))
    api.note(repr(body[-90:]), [answer.code, said, answer.headers.get_all("Warning")])


def named(**members):
    return {"metadata": {"name": "a"}, **members}


def case_json_syntax(api):
    values = [
        "", "x", "tru}", "nul", "-}", "1.}", "1e}", "1e+x", "01", "NaN", "-Infinity", "'a'", "é",
        "[1 2]", "[1,]", '{"a" 1}', '{"a":"b",}', '{"a":"b" "c"}', "{a}", '"\\x"', '"\\u12g4"',
        '"a\nb"', '"open', "{}} x", '{"a":"[" ]',
    ]  # fmt: skip
    for value in values:
        send(api, CONFIG_MAPS, b'{"metadata":{"name":"a"},"data":' + value.encode())


def case_text_that_is_not_unicode(api):
    for text in (b"\xff", b"\xe2\x82", b"\\ud800", b"\\ud83d\\ude00\\udc00", b"\\\\ud800\xff"):
        send(api, CONFIG_MAPS, b'{"metadata":{"name":"a"},"data":{"k":"%b"}}' % text)


def case_wrong_types(api):
    containers = [
        {"name": 1}, {"args": "a"}, {"args": [1]}, {"ports": {}}, {"ports": [[]]}, {"tty": "true"},
        {"ports": [{"containerPort": 2**31}]}, {"ports": [{"containerPort": 1.5}]},
        {"ports": [{"containerPort": "1"}]}, {"ports": [{"protocol": 1}]}, {"resources": []},
        {"resources": {"limits": []}}, {"resources": {"limits": {"cpu": "x"}}},
        {"resources": {"limits": {"cpu": True}}}, {"resources": {"limits": {"cpu": "1Ei1"}}},
        {"livenessProbe": {"httpGet": {"port": True}}}, {"livenessProbe": {"exec": 1}},
        {"livenessProbe": {"httpGet": {"port": 1.5}}}, {"securityContext": 1},
        {"securityContext": {"capabilities": {"add": [1]}}},
        {"envFrom": [{"secretRef": {"name": 1}}]},
        {"tty": 1, "name": 1}, {"tty": 1, "resources": {"limits": {"cpu": "x"}}},
    ]  # fmt: skip
    for container in containers:
        send(api, TEMPLATES, named(template={"spec": {"containers": [container]}}))
    for body in ({"metadata": []}, {"metadata": {"labels": {"a": 1}}}, {"data": []}):
        send(api, CONFIG_MAPS, body)


def case_canonical_values(api):
    limits = {"cpu": 0.5, "memory": "1.5Gi", "ephemeral-storage": " 1000 ", "a.b/c": None}
    container = {"name": "a", "image": "a", "args": ["", None], "command": [], "tty": False}
    container |= {"resources": {"limits": limits}, "stdin": None}
    body = named(template={"spec": {"containers": [container]}})
    send(api, TEMPLATES, body, shown=lambda obj: obj["template"]["spec"]["containers"][0]["args"])


def case_base64(api):
    values = ["YQ==", "YR==", "YQ", "Y", "YQ=", "YQ=x", "YQ==YQ==", "YW\nJj", "Y Q==", "=", "é"]
    for value in [*values, "YWJj====", "YWI=x", "", None, 1, [97], {}]:
        send(api, SECRETS, named(data={"k": value}))


def case_times(api):
    times = [
        "2020-01-02T03:04:05.123456Z", "2020-01-02T03:04:05.123456+05:30", "2020-01-02T03:04:05Z",
        "2020-01-02T03:04:05.123Z", "2020-01-02T03:04:05.123456789Z", "2020-01-02", "", "soon", 1,
        "2020-13-02T03:04:05.123456Z", "2020-02-30T03:04:05.123456Z", "2020-01-02T24:04:05.123456Z",
        "2020-01-02T03:04:05.123456Zx", "2020-01-02 03:04:05.123456Z", "2020-01-02T03:04:05.123456",
        "2020-01-02T03:04:60.123456Z",
    ]  # fmt: skip
    for time in times:
        send(api, LEASES, named(spec={"renewTime": time}), shown=lambda obj: len(obj["spec"]))
        send(api, CONFIG_MAPS, {"metadata": {"name": "a", "creationTimestamp": time}})


def case_unknown_and_repeated_fields(api):
    bodies = [
        b'{"metadata":{"name":"a","z":1,"ownerReferences":[]},"b":{"c":1},"Data":{}}',
        b'{"metadata":{"name":"a"},"data":{"k":"1", "k":"2","k":"3"}}',
        b'{"metadata":{"name":"a"},"data":{"k":"\\u0022\\u0022\\u0022\\u0022","j":"1","j":"2"}}',
    ]
    for body in bodies:
        send(api, CONFIG_MAPS, body)
        send(api, CONFIG_MAPS + "&fieldValidation=Strict", body)


def case_yaml_scalars(api):
    scalars = (
        "y No on ~ 0o17 017 089 0x1F 0b11 -0b11 1_000 1e3 1.0 .5 +1 1:30 2020-01-02 1e999 0x . "
        "2020-01-02T03:04:05Z 9223372036854775807 .inf .nan '1' = 1. -.5e-1 0_8"
    )
    tagged = ["!!str 1", "!!int '1'", "!!int a", "!!float 1", "!!binary YQ==", "!x 1", "!!binary a"]
    for scalar in [*scalars.split(), *tagged]:
        send(
            api,
            REVISIONS,
            b"metadata: {name: a}\nrevision: 1\ndata:\n  v: " + scalar.encode(),
            YAML,
        )


def case_yaml_structure(api):
    documents = [
        "{1: a, y: b, 1.5: c}", "{a: &x {k: 1}, b: {<<: *x, j: 2}}", "{a: *x}", "&x {a: *x}",
        "{a: &x {k: 1}, b: &z {k: 2}, c: {<<: [*x, *z]}}", "{a: &x {k: 1}, b: {k: 2, <<: *x}}",
        "{<<: 1}", "{'<<': 1}", "{a: 1}\n---\nb: [", "\n  a: 1\n b: 2", "\n\ta: 1", "a: b: c",
        "{a: [}", "'open", "\n  a: 1\n  a: 2", "{a: \x01}", "{a: 1}\nother: 1", "@",
    ]  # fmt: skip
    for document in documents:
        body = b"metadata: {name: a}\nrevision: 1\ndata: " + document.encode()
        send(api, REVISIONS, body, YAML)
        send(api, REVISIONS + "&fieldValidation=Strict", body, YAML)


def case_protobuf_faults(api):
    metadata = wire.delimited(1, wire.delimited(1, b"a"))
    entry = wire.delimited(2, wire.delimited(2, b"v") + wire.delimited(1, b"k"))
    media = "application/vnd.kubernetes.protobuf"
    for raw in (entry + metadata, metadata + b"\x78\x01", metadata[:-1], b"\x10\x01", b"\x7f"):
        send(api, CONFIG_MAPS, envelope.wrap("v1", "ConfigMap", raw), media)
    for body in (b"{}", b"k8s\0", b"k8s\0\x0a\x05"):
        send(api, CONFIG_MAPS, body, media)
