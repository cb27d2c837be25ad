"""Laws of the patches and of field sets, and that no input makes one fail unplanned."""

import copy
import random

import pytest

from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.meta import clock, notes
from pinnace.meta.errors import ApiError
from pinnace.patch import fieldset
from pinnace.patch.apply import apply
from pinnace.patch.json_patch import json_patch
from pinnace.patch.layout import layout_of
from pinnace.patch.merge import merge_patch
from pinnace.patch.ownership import (
    Manager,
    Scope,
    keep_times_if_unchanged,
    track_update,
    undo_invalid_ownership,
)
from pinnace.patch.strategic import strategic_merge_patch
from pinnace.schema import facts
from tests.cases._machinery import container, deployment, env
from tests.cases.patch_sequences import random_deployment

DEPLOYMENT = facts.type_of("apps/v1", "Deployment")
ELEMENTS = [".", "f:a", "f:b", 'k:{"n":1}', 'v:"x"']
WORDS = [
    "spec", "template", "containers", "env", "name", "metadata", "finalizers", "labels", "app",
    "$patch", "delete", "replace", "$retainKeys", "$setElementOrder/containers", "managedFields",
    "$setElementOrder/finalizers", "$deleteFromPrimitiveList/finalizers", "$setElementOrder",
]  # fmt: skip


def junk(rng, depth=0):
    choice = rng.random() + depth / 8
    if choice < 0.45:
        return {rng.choice(WORDS): junk(rng, depth + 1) for _ in range(rng.randint(0, 3))}
    if choice < 0.7:
        return [junk(rng, depth + 1) for _ in range(rng.randint(0, 3))]
    return rng.choice([None, True, 1, 1.5, *WORDS])


def damaged(rng, value):
    """A copy with junk at one place in it."""
    if not value or type(value) not in (dict, list) or rng.random() < 0.1:
        return junk(rng)
    result = copy.copy(value)
    step = rng.choice(list(value) if type(value) is dict else range(len(value)))
    if type(value) is dict and rng.random() < 0.2:
        result[rng.choice(WORDS)] = junk(rng)
    else:
        result[step] = damaged(rng, value[step])
    return result


def manager(name):
    return Manager(name, "apps/v1")


def created():
    body = deployment("web", container("app", env=env(A="1")))
    body["metadata"] |= {"finalizers": ["x.io/a"], "labels": {"a": "1"}}
    obj = canonical(DEPLOYMENT, body)
    track_update(DEPLOYMENT, None, obj, manager("first"), Scope.ALL)
    return obj


def members(fields):
    return set(fieldset.paths(fields or {}))


def node(rng, elements, depth=0):
    chosen = rng.sample(elements, rng.randint(0, 3 - depth))
    return {element: node(rng, elements, depth + 1) for element in chosen}


def test_field_sets_behave_as_sets_of_paths():
    rng = random.Random(3)
    for _ in range(1500):
        left, right = (fieldset.parse(node(rng, ELEMENTS)) for _ in range(2))
        before = copy.deepcopy((left, right))
        for operation, expected in (
            (fieldset.union, members(left) | members(right)),
            (fieldset.subtract, members(left) - members(right)),
            (fieldset.intersect, members(left) & members(right)),
        ):
            if left and right:
                result = operation(left, right)
                assert members(result) == expected
                assert fieldset.parse(result) == result
        assert (left, right) == before


def test_a_field_set_is_refused_or_can_be_spelt():
    rng, accepted = random.Random(4), 0
    pieces = ["{", "}", "[", '"a"', '"', ":", "1", "1e400", ",", '{"a":[1]}', '{"b":1.0,"a":null}']
    for _ in range(10_000):
        key = rng.choice(["f:", "k:", "v:", "i:", "z:", ""]) + "".join(
            rng.choices(pieces, k=rng.randint(0, 2))
        )
        try:
            fields = fieldset.parse({key: rng.choice([{}, None, 1, {key: {}}]), 'k:{"a":"x"}': {}})
        except ValueError:
            continue
        accepted += 1
        assert fieldset.parse(fields) == fields
        assert '[a="x"]' in members(fields)
    assert accepted > 1000


def apply_forcibly(live, configuration):
    return apply(DEPLOYMENT, live, configuration, manager("kubectl"), Scope.ALL, True)


def strategic(live, patch):
    return strategic_merge_patch(DEPLOYMENT, live, patch)


@pytest.mark.parametrize("patcher", [merge_patch, strategic, apply_forcibly])
def test_a_damaged_patch_is_refused_or_applied_and_changes_no_argument(patcher):
    rng, live, outcomes = random.Random(5), created(), set()
    for _ in range(3000):
        patch = damaged(rng, random_deployment(rng))
        if patcher is apply_forcibly and type(patch) is not dict:
            continue
        before = copy.deepcopy(patch)
        try:
            canonical(DEPLOYMENT, patcher(live, patch))
            outcomes.add("applied")
        except (ApiError, DecodeError):
            outcomes.add("refused")
        assert patch == before
    assert outcomes == {"applied", "refused"}
    assert live == created() | {"metadata": live["metadata"]}


def test_a_damaged_json_patch_is_refused_or_applied_and_changes_no_argument():
    rng, applied = random.Random(6), 0
    document = {"a": [1, {"a": []}], "~/": {"a": None}}
    before = copy.deepcopy(document)

    def operation():
        path, source = (
            "/".join(["", *rng.choices(["a", "~0~1", "1", "-1", "-"], k=rng.randint(0, 2))])
            for _ in range(2)
        )
        name = rng.choice(["add", "remove", "replace", "move", "copy", "test"])
        return {"op": name, "path": path, "from": source, "value": junk(rng)}

    for _ in range(5000):
        operations = [operation() for _ in range(rng.randint(1, 3))]
        operations = damaged(rng, operations) if rng.random() < 0.2 else operations
        sent = copy.deepcopy(operations)
        try:
            json_patch(document, operations)
            applied += 1
        except ApiError as error:
            assert error.code in (400, 422)
        assert (document, operations) == (before, sent)
    assert applied > 500


def test_a_json_patch_cannot_nest_a_document_without_limit():
    bury = [
        {"op": "add", "path": "/b", "value": {}},
        {"op": "move", "from": "/a", "path": "/b/a"},
        {"op": "move", "from": "/b", "path": "/a"},
    ]
    for ending in ([], [{"op": "test", "path": "/a", "value": {"a": {}}}]):
        with pytest.raises(ApiError) as refusal:
            json_patch({"a": {}}, bury * 3000 + ending)
        assert refusal.value.code == 422


def test_applying_twice_is_applying_once_and_every_stated_field_is_owned():
    rng, live = random.Random(7), created()
    for _ in range(300):
        applier, configuration = manager(rng.choice("abc")), random_deployment(rng)
        live = canonical(
            DEPLOYMENT, apply(DEPLOYMENT, live, configuration, applier, Scope.ALL, True)
        )
        again = canonical(
            DEPLOYMENT, apply(DEPLOYMENT, live, configuration, applier, Scope.ALL, False)
        )
        keep_times_if_unchanged(live, again)
        assert again["spec"] == live["spec"]
        owned = set().union(*(
            members(entry["fieldsV1"])
            for entry in live["metadata"]["managedFields"]
            if entry["manager"] == applier.name
        ))  # fmt: skip
        for key in configuration["metadata"].get("labels", ()):
            assert f".metadata.labels.{key}" in owned


def test_a_write_that_changes_nothing_keeps_its_times(monkeypatch):
    live = created()
    new = copy.deepcopy(live)
    new["spec"]["replicas"] = 2
    monkeypatch.setattr(clock, "now", lambda: 4e9)
    track_update(DEPLOYMENT, live, new, manager("first"), Scope.ALL)
    new["metadata"]["managedFields"][0]["fieldsV1"] = live["metadata"]["managedFields"][0][
        "fieldsV1"
    ]
    keep_times_if_unchanged(live, new)
    assert new["metadata"]["managedFields"][0]["time"].startswith("2096")
    del new["spec"]["replicas"]
    keep_times_if_unchanged(live, new)
    assert new == live


def test_entries_that_admission_breaks_are_put_back():
    obj = created()
    before = obj["metadata"]["managedFields"]
    obj["metadata"]["managedFields"] = [before[0] | {"manager": "renamed"}]
    assert undo_invalid_ownership(obj, before) is None
    assert obj["metadata"]["managedFields"][0]["manager"] == "renamed"
    obj["metadata"]["managedFields"] = [before[0] | {"fieldsType": "FieldsV2"}]
    assert 'invalid fieldsType "FieldsV2"' in undo_invalid_ownership(obj, before)
    assert obj["metadata"]["managedFields"] == before


def test_a_patch_to_one_field_set_reaches_no_other():
    obj = created()
    before = copy.deepcopy(obj["metadata"]["managedFields"][0]["fieldsV1"])
    labels = "/metadata/managedFields/0/fieldsV1/f:metadata/f:labels"
    operations = [
        {"op": "add", "path": f"{labels}/f:a/f:x", "value": {}},
        {"op": "remove", "path": f"{labels}/."},
    ]
    patched = json_patch(obj, operations)["metadata"]["managedFields"][0]["fieldsV1"]
    assert patched["f:metadata"]["f:labels"] == {"f:a": {"f:x": {}}}
    assert patched["f:spec"] == before["f:spec"]
    assert created()["metadata"]["managedFields"][0]["fieldsV1"] == before


def test_what_is_remembered_of_names_is_bounded():
    outlines = layout_of(DEPLOYMENT.members["metadata"].type.members["labels"].type).outlines
    long = "x" * (notes.LARGEST + 1)
    for name in [*map(str, range(12_000)), long]:
        obj = {"metadata": {"labels": {name: ""}}}
        track_update(DEPLOYMENT, None, obj, manager("first"), Scope.ALL)
        assert (
            f"f:{name}" in obj["metadata"]["managedFields"][0]["fieldsV1"]["f:metadata"]["f:labels"]
        )
    assert 0 < len(outlines) < 10_000
    assert (long,) not in outlines
