"""A sample of the variants gets the same answers from both servers, and the seeds miss nothing."""

import json

import pytest

from pinnace.schema import facts
from pinnace.schema.model import Shape
from tests.support import cluster
from tests.support.places import SHARED_DATA, needs_shared_data
from tools.variants.comparison import choose, disagreements, reference_answers
from tools.variants.edits import UNCHANGED
from tools.variants.plan import Variant, variants_of
from tools.variants.seed import Seed, all_seeds
from tools.variants.trial import Trial

SEEDS = all_seeds()
CREATABLE = [resource for resource in facts.resources() if "create" in resource.verbs]
# The filled-in objects come from kubernetes/api, which lacks these two groups.
FILLED_IN = [
    resource
    for resource in CREATABLE
    if resource.group not in ("apiextensions.k8s.io", "apiregistration.k8s.io")
]
NOT_VARIED = {
    # Written by the server alone.
    "UserInfo", "NonResourceRule", "ResourceRule", "FlowSchemaCondition", "ManagedFieldsEntry",
    "CustomResourceDefinitionCondition",
    # Inside a definition's schema, for which tests/cases/crd_schemas.py has cases.
    "JSONSchemaProps", "ExternalDocumentation", "ValidationRule",
    # The same in every kind, and the subject of cases of their own.
    "ObjectMeta", "Preconditions",
    # Within a field that is dropped whole, as its feature is off.
    "ContainerExtendedResourceRequest", "ContainerRestartRuleOnExitCodes", "ResourceHealth",
    "CapacityRequestPolicyRange", "Counter",
}  # fmt: skip


def assert_agreement(reference, pinnace, seed, variants):
    expected = reference_answers(lambda: reference, seed, variants, cache=None)
    assert list(disagreements(expected, Trial(pinnace, seed).answers(variants))) == []


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: seed.title)
def test_sample_agrees(reference, pinnace, seed):
    assert_agreement(reference, pinnace, seed, choose(seed, count=10))


def test_a_pod_that_comes_again_gets_the_same_answer():
    """The server keeps notes on a part from its second coming, and uses them from the third."""
    with cluster.start("pinnace") as server:
        for seed in (each for each in SEEDS if each.kind == "Pod" and not each.needs):
            variants = choose(seed, count=12, draw=1)
            first, *later = (Trial(server, seed).answers(variants) for _ in range(3))
            assert later == [first, first], seed.title


def filled_in(resource):
    """The kind with a value in every field, most of them wrong."""
    group = resource.group or "core"
    file = SHARED_DATA / "wire" / f"{group}.{resource.version}.{resource.kind}.json"
    body = json.loads(file.read_text()) | {"metadata": {}}
    return Seed(body["apiVersion"], resource.kind, body, "filled in")


@needs_shared_data
@pytest.mark.parametrize("resource", FILLED_IN, ids=lambda r: f"{r.kind} {r.group}/{r.version}")
def test_an_object_with_every_field_agrees(reference, pinnace, resource):
    assert_agreement(reference, pinnace, filled_in(resource), [Variant("create", UNCHANGED)])


def test_every_kind_has_a_seed():
    seeded = {(seed.api_version.rpartition("/")[0], seed.kind) for seed in SEEDS}
    assert {(resource.group, resource.kind) for resource in CREATABLE} - seeded == set()


def add_fields_within(of, found):
    if of.items:
        add_fields_within(of.items, found)
    for name, member in of.members.items() if of.shape is Shape.STRUCT else ():
        if (of.name, name) not in found:
            found.add((of.name, name))
            add_fields_within(member.type, found)


def fields_along(of, path):
    for step in path:
        if of.shape is not Shape.STRUCT:
            of = of.items
        elif step in of.members:
            yield of.name, step
            of = of.members[step].type


def test_every_field_is_varied():
    existing, varied = set(), set()
    for seed in SEEDS:
        of = facts.type_of(seed.api_version, seed.kind)
        add_fields_within(of, existing)
        for path in {each.edit.path for each in variants_of(seed) if each.verb != "select"}:
            varied.update(fields_along(of, path))
    missed = {
        owner.rpartition(".")[2]
        for owner, name in existing - varied
        if name not in ("kind", "apiVersion")
    }
    assert missed == NOT_VARIED
