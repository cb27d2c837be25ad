"""Every keyword, format and extension of a custom resource's schema, with the wording of each."""

from tests.cases._machinery import (
    ANY_OBJECT,
    BOOLEAN,
    INT_OR_STRING,
    INTEGER,
    NUMBER,
    STRING,
    array_of,
    crd_version,
    given,
    install,
    keyed_list_of,
    map_of,
    merge,
    note_causes,
    note_warnings,
    object_of,
    pick,
    query,
    redefine,
    ruled,
    set_of,
    try_definition,
    wait_until_refused,
    widget,
    widgets,
)

EMBEDDED = {"x-kubernetes-embedded-resource": True}
LIST_TYPE = "x-kubernetes-list-type"
LIST_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"
EITHER = [{"type": "integer"}, {"type": "string"}]

FORMATS = {
    "bsonobjectid": ["507f1f77bcf86cd799439011", "507f", "g" * 24],
    "uri": [
        "https://a.example/x?y#z", "/path", "path", "a:b", "http://a b/", "http://a/ b", "*",
        "http://a:x/", "http://[::1]:80/", "http://a/%zz", "//a", "http://u:p@a", "http://",
    ],
    "email": ["a@b", "A B <a@b.c>", "a", "a@", "a b@c", '"a b"@c', "a..b@c", "é@é.fr", "<a@b>"],
    "hostname": ["a", "a.bc", "a.b", "a-b", "ab-c", "-a.bc", "a_b.cd", "1.2.3.4", "é.fr", "a.bc."],
    "ipv4": ["1.2.3.4", "01.02.03.04", "1.2.3", "256.0.0.1", "::ffff:1.2.3.4", "::1"],
    "ipv6": ["::1", "1.2.3.4", "::ffff:1.2.3.4", "fe80::1%eth0", "1::2::3", "00001::"],
    "cidr": ["1.2.3.4/8", "::/129", "::/0", "1.2.3.4", "1.2.3.4/08", "01.2.3.4/33"],
    "mac": ["00:1b:44:11:3a:b7", "00-1B-44-11-3A-B7", "001b.4411.3ab7", "00:1b:44", "001b44113ab7"],
    "uuid": ["A" * 32, "a" * 31, "g" * 32],
    "uuid3": ["a" * 12 + "3" + "a" * 19, "a" * 32],
    "uuid4": ["a" * 12 + "4" + "a" * 19, "a" * 12 + "4" + "c" * 19],
    "uuid5": ["a" * 12 + "5" + "a" * 19, "a" * 32],
    "isbn": ["0321751043", "978-0321751041", "0321751044"],
    "isbn10": ["3-401-01319-X", "978-0321751041"],
    "isbn13": ["978 0321751041", "9780321751042"],
    "creditcard": ["4111 1111 1111 1111", "4111111111111112", "378282246310005", "1234"],
    "ssn": ["123-45-6789", "123456789", "123 45 6789", "12-345-6789"],
    "hexcolor": ["#fff", "A0B1C2", "#ffff"],
    "rgbcolor": ["rgb(0, 25,255)", "rgb(256,0,0)", "rgb(01,0,0)"],
    "byte": ["aGk=", "aGk", "aG-=", "aGk=\n"],
    "password": ["anything"],
    "date": ["2024-02-29", "2023-02-29", "2024-2-9", "0000-01-01", "20240229"],
    "date-time": [
        "2024-02-29t10:00:00z", "2024-02-29T24:00:00Z", "2024-02-29T10:00:00", "2024-02-29",
        "2024-02-29T10:00:00,5+99:99", "2024-02-29T10:00:60Z",
    ],
    "duration": ["1h30m", "0", "3 days", "2w", "1.5s", "5", "1 year", "-1ms", "P1D", "4 secs"],
    "k8s-short-name": ["a", "A_"],
    "k8s-long-name": ["a.b", "A_"],
    "int32": ["x"],
}  # fmt: skip


def judge_specs(api, *specs):
    for spec in specs:
        api.note("spec", spec)
        body = widget(api, "one", spec)
        note_causes(api, api.post(query(widgets(api), dryRun="All"), body, keep=pick("spec")))


def judge_values(api, **cases):
    """Each member has a schema, followed by the values to try against it."""
    install(api, crd_version(object_of(**{name: case[0] for name, case in cases.items()})))
    judge_specs(api, *({name: value} for name, case in cases.items() for value in case[1:]))


def judge_schemas(api, *schemas, **fields):
    for schema in schemas:
        api.note("schema", schema)
        answer = try_definition(api, crd_version(schema, **fields))
        note_causes(api, answer)
        note_warnings(api, answer)


def case_formats(api):
    formats = {name: array_of(STRING | {"format": name}) for name in FORMATS}
    install(api, crd_version(object_of(**formats)))
    judge_specs(api, *({name: ["", *texts]} for name, texts in FORMATS.items()))


def case_numbers(api):
    judge_values(
        api,
        whole=(INTEGER, 1.0, 1.5, True, 1e20, 2**63, -(2**63)),
        narrow=(INTEGER | {"format": "int32"}, 2**31, "1"),
        real=(NUMBER | {"minimum": 0.5, "maximum": 1e6}, 0.25, 0, 1, 1e6 + 0.5, 2_000_000),
        open=(
            NUMBER
            | {"minimum": 1, "maximum": 3, "exclusiveMinimum": True, "exclusiveMaximum": True},
            *(1, 2, 3, 0.5, 3.5),
        ),
        even=(INTEGER | {"multipleOf": 2}, 4, 5, -3),
        tenths=(NUMBER | {"multipleOf": 0.1}, 0.3, 0.35, 2),
        chosen=(NUMBER | {"enum": [1, 2.5]}, 1, 2.5, 3, True),
        either=(INT_OR_STRING | {"anyOf": EITHER, "pattern": "^[0-9]+%$"}, 1, "1%", "x", 1.5, []),
    )


def case_strings_lists_and_maps(api):
    judge_values(
        api,
        text=(
            STRING | {"minLength": 2, "maxLength": 3, "pattern": "b$"},
            "é",
            "ééb",
            "abcd",
            "ab\n",
        ),
        when=(STRING | {"format": "date"}, 1, 1.5, True, {}, []),
        maybe=(STRING | {"nullable": True, "enum": ["a", None]}, None, "a", "b"),
        flag=(BOOLEAN | {"enum": [True]}, True, False, 1),
        few=(array_of(INTEGER, minItems=1, maxItems=2), [], [1, 2, 3], [None], {}),
        sized=(
            map_of(STRING, minProperties=1, maxProperties=1),
            {},
            {"a": "", "b.c": 1},
            {"a": None},
        ),
        closed=(map_of(False), {}, {"a": 1}),
        loose=(map_of(True), {"a": 1, "b": {"c": 1}, "d": None, "e": [{"f": 1}]}),
        shaped=(ANY_OBJECT | {"enum": [{"a": [1]}]}, {"a": [1]}, {"a": [2]}),
        anything=({"x-kubernetes-preserve-unknown-fields": True}, 1, [{"a": None}], None),
        filled=(map_of(INTEGER | {"default": 7}), {"a": None, "b": 1}),
        padded=(array_of(object_of(a=INTEGER | {"default": 1}) | {"default": {}}), [None, {}]),
    )


def case_junctors(api):
    pair = object_of(a=STRING, b=INTEGER)
    address = {"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]}
    branches = [
        {"properties": {"b": {"enum": [1]}, "a": address}},
        {"properties": {"b": {"not": {"enum": [1]}}}},
    ]
    judge_values(
        api,
        one=(pair | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, {}, {"a": "", "b": 1}),
        any=(STRING | {"anyOf": [{"maxLength": 1}, {"format": "date"}]}, "a", "ab"),
        all=(INTEGER | {"allOf": [{"minimum": 5}, {"multipleOf": 2}]}, 6, 4, 3),
        none=(STRING | {"not": {"pattern": "x"}}, "a", "x"),
        nearest=(pair | {"oneOf": branches}, {"a": "x", "b": 1}, {"a": "x", "b": 2}, {"a": "::1"}),
        reversed=(pair | {"oneOf": branches[::-1]}, {"a": "x", "b": 1}),
    )


def case_list_types_and_embedded_resources(api):
    pod = {"apiVersion": "v1", "kind": "Pod"}
    owner = {"apiVersion": "v1", "kind": "", "name": "a", "uid": "u"}
    judge_values(
        api,
        sets=(map_of(set_of(NUMBER)), {"a.b": [1, 2, 1, 1, 2]}),
        wholes=(set_of(ANY_OBJECT | {MAP_TYPE: "atomic"}), [{"a": 1, "b": 2}, {"b": 2, "a": 1}]),
        keyed=(keyed_list_of(object_of(k=STRING), "k"), [{}, {}], [1], [{"k": "a"}, {"k": "a"}]),
        inner=(
            object_of(spec=ANY_OBJECT) | EMBEDDED,
            pod | {"spec": {"a": 1}, "status": 1, "metadata": {"creationTimestamp": None}},
            {"apiVersion": "a/b/c", "kind": "not a kind"},
            {"apiVersion": "", "kind": ""},
            {"apiVersion": 1, "kind": "Pod"},
            pod | {"metadata": {"name": "a/b", "namespace": "A", "ownerReferences": [owner]}},
            pod | {"metadata": {"labels": 1}},
        ),
    )


def case_ratcheting(api):
    def schema(text):
        row = object_of(k=STRING, v=text)
        return object_of(
            rows=keyed_list_of(row, "k"),
            plain=array_of(text),
            texts=map_of(text),
            inner=object_of(a=STRING, b=STRING)
            | {"required": ["a"] if "maxLength" in text else []},
            tags=(set_of if "maxLength" in text else array_of)(STRING),
        )

    def version(text):
        root = object_of(spec=schema(text), status=schema(text))
        return crd_version(root=root, subresources={"status": {}})

    path, long = install(api, version(STRING)), "long"
    rows = [{"k": "a", "v": long}, {"k": "b", "v": long}]
    start = {"rows": rows, "plain": [long], "texts": {"a": long}, "inner": {}, "tags": ["a", "a"]}
    given(api, path, widget(api, "one", start))
    merge(api, f"{path}/one/status", {"status": start}, keep=pick("status"))
    redefine(api, version(STRING | {"maxLength": 2}))
    wait_until_refused(api, {"plain": [long]})
    for part, suffix in (("spec", ""), ("status", "/status")):
        for patch in (
            {"rows": [*rows[::-1], {"k": "c"}]},
            {"rows": [{"k": "c", "v": long}]},
            {"plain": [long, "ok"]},
            {"texts": {"b": "ok"}},
            {"texts": {"c": long}},
            {"inner": {"b": "x"}},
            {"tags": ["b", "b"]},
            {"texts": {"d": 1}},
        ):
            target = query(f"{path}/one{suffix}", dryRun="All")
            note_causes(api, merge(api, target, {part: patch}, keep=pick(part)))


def case_structural_rules(api):
    judge_schemas(
        api,
        array_of({}),
        map_of({}),
        INT_OR_STRING | ANY_OBJECT,
        INT_OR_STRING | {"allOf": [{"anyOf": EITHER}, {"minimum": 1}]},
        INT_OR_STRING | {"oneOf": EITHER},
        STRING | {"not": {"description": "x", "title": "x", "default": "x", "nullable": True}},
        object_of(a=STRING) | {"allOf": [{"properties": {"metadata": {}, "b": ANY_OBJECT}}]},
        object_of(a=STRING) | {"anyOf": [{"additionalProperties": True}, {"pattern": "[a"}]},
        EMBEDDED,
        EMBEDDED | {"type": "string"},
        EMBEDDED | map_of(STRING),
        EMBEDDED | object_of(kind=INTEGER, apiVersion={}, metadata=STRING),
        *(STRING | {"pattern": text} for text in ("(?=a)", "a**", r"\1", "(a", "a)", "a{2,1}")),
        STRING | {"format": "made-up"},
        {"type": "null"},
        STRING | {"id": "a", "definitions": {"a": STRING}, "patternProperties": {"a": STRING}},
        STRING | {"$schema": "a"},
        STRING | {"dependencies": {"a": ["b"]}, "additionalItems": False},
        STRING | {"x-kubernetes-preserve-unknown-fields": False},
    )


def case_root_rules(api):
    named = object_of(name=STRING | {"maxLength": 5})
    for root in (
        {},
        STRING,
        map_of(STRING),
        ANY_OBJECT | {"nullable": True},
        object_of(metadata=named, kind=STRING, apiVersion=STRING),
        object_of(metadata=object_of(labels=map_of(STRING))),
        object_of(metadata={"type": "object", "description": "x"}),
        object_of(
            metadata=object_of(name=STRING | {"default": "a"}), kind=STRING | {"default": "A"}
        ),
        object_of(a=STRING) | {"oneOf": [{"properties": {"b": {}, "a": {"items": {}}}}]},
    ):
        version = crd_version() | {"schema": {"openAPIV3Schema": root}}
        note_causes(api, try_definition(api, version))
        try_definition(api, version | {"subresources": {"status": {}}})


def case_topology_rules(api):
    row = object_of(k=STRING, n=STRING | {"nullable": True}, o=ANY_OBJECT)
    judge_schemas(
        api,
        STRING | {MAP_TYPE: "whole", LIST_TYPE: "bag"},
        INT_OR_STRING | {MAP_TYPE: "atomic", LIST_TYPE: "set"},
        set_of(row),
        set_of(set_of(STRING)),
        set_of(STRING | {"nullable": True}),
        array_of(row) | {LIST_KEYS: ["k"]},
        array_of(row) | {LIST_KEYS: ["k"], LIST_TYPE: "atomic"},
        array_of(STRING) | {LIST_TYPE: "map"},
        {"type": "array", LIST_TYPE: "map", LIST_KEYS: ["k"]},
        array_of(row) | {LIST_TYPE: "map", LIST_KEYS: ["k", "k", "n", "o", "absent"]},
    )
    try_definition(api, crd_version(array_of([STRING]) | {LIST_TYPE: "map", LIST_KEYS: ["k"]}))


def case_default_rules(api):
    labelled = object_of(labels=map_of(STRING) | {"default": {"bad key": "v"}})
    judge_schemas(
        api,
        object_of(a=STRING) | {"default": {"b": 1}},
        object_of(a=STRING | {"maxLength": 1}, b=STRING)
        | {"default": {"a": "xx"}, "required": ["b"]},
        array_of(INTEGER | {"minimum": 1}) | {"default": [0]},
        map_of(INTEGER | {"default": "unchecked"}),
        STRING | {"default": "x", "not": {"enum": ["x"]}},
        ANY_OBJECT | EMBEDDED | {"default": {"kind": "Pod"}},
        EMBEDDED | object_of(metadata=labelled),
        EMBEDDED | object_of(metadata=object_of(labels=map_of(STRING | {"default": "x"}))),
        EMBEDDED | object_of(kind=STRING | {"default": "Pod"}),
    )
    rule = {"x-kubernetes-validations": [{"rule": "self > 1"}]}
    for default in (1, 2):
        try_definition(api, crd_version(INTEGER | rule | {"default": default}))


def case_ratcheted_rules_become_warnings(api):
    def version(*rules):
        part = object_of(size=ruled(INTEGER, *rules), other=INTEGER)
        return crd_version(root=object_of(spec=part, status=part), subresources={"status": {}})

    path = install(api, version())
    given(api, path, widget(api, "one", {"size": 9}))
    merge(api, f"{path}/one/status", {"status": {"size": 9}}, keep=pick("status"))
    redefine(api, version("self < 5"))
    wait_until_refused(api, {"size": 9})
    for part, suffix in (("spec", ""), ("status", "/status")):
        for patch in ({"other": 1}, {"size": 8}, {"size": 1}):
            answer = merge(api, f"{path}/one{suffix}", {part: patch}, keep=pick(part))
            if answer.code == 200:
                note_warnings(api, answer)
            else:
                api.note("refused", answer.json["message"])
