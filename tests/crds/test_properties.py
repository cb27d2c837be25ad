"""No path, schema or object makes the code for custom resources fail unplanned."""

import copy
import random

import pytest

from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.crds.places import EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE
from pinnace.crds.problems import Sort, report, unforgiven
from pinnace.crds.pruning import Node, Pruner, fill_defaults
from pinnace.crds.schema_checks import check_schema
from pinnace.crds.types import type_of_schema
from pinnace.crds.validator import compile_checks, judge
from pinnace.meta.fields import Field
from pinnace.meta.jsonpath import JsonPath, NoMatch
from pinnace.patch.ownership import Manager, Scope, track_update
from pinnace.schema import facts

SCHEMA = facts.type_named(
    "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps"
)
NAMES = ["a", "b", "metadata", "kind"]


def value(rng, depth=0):
    choice = rng.random() + depth / 6
    if choice < 0.5:
        return {name: value(rng, depth + 1) for name in rng.sample(NAMES, rng.randint(0, 2))}
    if choice < 0.75:
        return [value(rng, depth + 1) for _ in range(rng.randint(0, 3))]
    return rng.choice([None, True, 0, 3, 2**63, 0.5, 1e308, "", "a", "2024-01-01"])


def schema(rng, depth=0):
    kind = rng.choice(
        ["object", "object", "array", "string", "integer", "number"][
            2 * (depth > 2) + (depth > 2) :
        ]
    )
    made = {"type": kind}
    if kind == "object":
        made["properties"] = {name: schema(rng, depth + 1) for name in rng.sample(NAMES[:3], 2)}
    elif kind == "array":
        made["items"] = schema(rng, depth + 1)
    extras = {
        "default": value(rng, 2), "enum": [value(rng, 3)], "nullable": True, "format": "date",
        "required": ["a"], "maximum": 1e300, "multipleOf": rng.choice([0, 1e-300, 2]),
        "maxItems": 1, "minProperties": 1, "pattern": "a", "not": {"required": ["b"]},
        "anyOf": [{"properties": {"a": {"enum": [0]}}}, {"items": {"maxLength": 0}}],
        "allOf": [{"minimum": 1}],
        "additionalProperties": rng.choice([True, False, {"type": "string"}]),
        "items": rng.choice([[{}], {}, True]), "type": rng.choice(["", "null"]), PRESERVE: True,
        EMBEDDED: True, INT_OR_STRING: True, MAP_TYPE: "atomic", LIST_KEYS: ["a"],
        LIST_TYPE: rng.choice(["map", "set"]),
    }  # fmt: skip
    return made | {
        name: extras[name] for name in rng.sample(sorted(extras), rng.choice([0, 0, 1, 2]))
    }


def test_any_accepted_schema_can_judge_any_object():
    rng, accepted = random.Random(1), 0
    for _ in range(2500):
        root = canonical(SCHEMA, {"type": "object", "properties": {"a": schema(rng, 1)}})
        if check_schema(Field(root, "root"), None):
            continue
        accepted += 1
        node, checks, old = Node(root, resource=True), compile_checks(root), None
        for _ in range(8):
            try:
                obj = Pruner().prune(node, {"a": value(rng), "metadata": {}})
            except DecodeError:
                continue
            fill_defaults(node, obj)
            assert Pruner().prune(node, obj) == obj
            for sort in Sort:
                report(unforgiven(judge(checks, obj), root, obj, old), sort, Field(obj))
            track_update(
                type_of_schema(root), old, copy.deepcopy(obj), Manager("m", "g/v1"), Scope.ALL
            )
            old = obj
    assert accepted > 500


@pytest.mark.parametrize("step", ["[0,0,0,0]", "..[*]"])
def test_a_path_cannot_multiply_its_results_without_limit(step):
    nested = 1
    for _ in range(60):
        nested = [nested]
    with pytest.raises(NoMatch):
        JsonPath(step * 30).find(nested)
