"""Validation rules in a definition: where they may stand, their budgets, and ratcheting."""

from tests.cases._machinery import (
    ANY_OBJECT,
    INTEGER,
    SHORT_STRING,
    STRING,
    array_of,
    crd_version,
    given,
    install,
    keyed_list_of,
    map_of,
    note_causes,
    note_warnings,
    object_of,
    redefine,
    ruled,
    set_of,
    try_changes,
    try_definition,
    try_specs,
    wait_until_refused,
    widget,
)

POSITIVE = ruled(INTEGER, "self > 0")
ROW = object_of(name=SHORT_STRING, size=INTEGER)
UNTYPED = {"x-kubernetes-preserve-unknown-fields": True}


def explain(api, *schemas):
    for schema in schemas:
        answer = try_definition(api, crd_version(schema))
        if "selfType" not in answer.raw.decode():  # a name with a random number in it
            note_causes(api, answer)


def case_members_of_a_rule(api):
    holder = object_of(a=object_of(**{"b.c": INTEGER}), m=map_of(INTEGER), l=array_of(INTEGER))
    paths = (" ", ".a\n", "a", ".a.", ".l[0]", ".a['b.c']", ".m.any", ".m['a\\'b']", ".a['x']", "[")
    explain(
        api,
        ruled(holder, *({"rule": "true", "fieldPath": path} for path in paths)),
        ruled(holder, " ", "true\n&& true", {"rule": "true", "message": " "}),
        ruled(holder, {"rule": "true", "messageExpression": " ", "reason": ""}),
        ruled(holder, {"rule": "true", "messageExpression": "1 +"}),
        ruled(holder, {"rule": "true", "messageExpression": "'a' + string(self.l[0])"}),
        ruled(holder, {"rule": "true", "optionalOldSelf": False}),
    )


def case_places_that_rules_cannot_see(api):
    stays = "self == oldSelf"
    explain(
        api,
        ruled(UNTYPED, "true"),
        ruled(object_of(any=UNTYPED), "has(self.any)"),
        ruled(ANY_OBJECT, "has(self.anything)"),
        ruled(object_of(a__b=INTEGER), "self.a__b == 1"),
        set_of(ruled(SHORT_STRING, stays), maxItems=2),
        array_of(keyed_list_of(ruled(ROW, stays), "name", maxItems=2), maxItems=2),
        map_of(ruled(SHORT_STRING, stays), maxProperties=2),
        ROW | {"anyOf": [ruled({}, "true")]},
        ROW | {"allOf": [ruled({}, "true")]},
        object_of(n=POSITIVE | {"default": 0}),
        object_of(n=ruled(INTEGER, "self >") | {"default": 0}),
    )


def case_total_estimate(api):
    rules = [f"self.all(s, s.matches('{'a' * 4 * n}'))" for n in range(1, 16)]
    explain(api, ruled(array_of(SHORT_STRING, maxItems=40_000), *rules))


def case_paths_of_failures(api):
    embedded = ANY_OBJECT | {"x-kubernetes-embedded-resource": True}
    spec = object_of(
        sizes=ruled(map_of(POSITIVE, maxProperties=4), {"rule": "false", "fieldPath": "['a.b']"}),
        inner=ruled(embedded, "self.kind == 'Pod' && self.metadata.name == 'a'"),
        odd=object_of(**{"1 a": POSITIVE}),
        maybe=POSITIVE | {"nullable": True},
    )
    install(api, crd_version(root=ruled(object_of(spec=spec), "self.kind != 'Widget'")))
    inner = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}
    sent = {"sizes": {"x": 0}, "inner": inner, "odd": {"1 a": 0}, "maybe": None}
    note_causes(api, try_specs(api, sent))


def case_ratcheting(api):
    def schema(size):
        row = object_of(name=SHORT_STRING, size=size)
        keyed, plain = keyed_list_of(row, "name", maxItems=4), array_of(row, maxItems=4)
        return object_of(n=size, keyed=keyed, plain=plain, note=STRING)

    path = install(api, crd_version(schema(INTEGER)))
    bad, good = {"name": "a", "size": 0}, {"name": "b", "size": 1}
    given(api, path, widget(api, "one", {"n": 0, "keyed": [bad], "plain": [bad]}))
    redefine(api, crd_version(schema(POSITIVE)))
    wait_until_refused(api, {"n": 0})
    for change in ({"note": "a"}, {"keyed": [good, bad]}, {"plain": [bad, good]}, {"n": -1}):
        answer = try_changes(api, "one", change)
        note_causes(api, answer)
        note_warnings(api, answer)


def case_limit_of_one_evaluation(api):
    pairs = "self.all(a, self.all(b, a + b >= 0))"
    install(api, crd_version(object_of(ns=ruled(array_of(INTEGER, maxItems=900), pairs, "false"))))
    for count in (100, 900):
        note_causes(api, try_specs(api, {"ns": [1] * count}))
