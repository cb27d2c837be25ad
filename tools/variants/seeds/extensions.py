"""The kinds that add APIs."""

from pinnace.meta.objects import Object, condition
from tools.variants.seed import Seed
from tools.variants.seeds.core import CONDITION

GROUP = "{ns}.example.com"
SCHEMA = "spec.versions.0.schema.openAPIV3Schema"


def is_judged(api_service: Object) -> object:
    return condition(api_service, "Available")


def is_established(definition: Object) -> bool:
    return (condition(definition, "Established") or {}).get("status") == "True"


# fmt: off
SERVED = {"metadata": {"name": f"v1.{GROUP}"}}
PRIORITIES = {"group": GROUP, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 5}

SEEDS = [
    Seed("apiregistration.k8s.io/v1", "APIService", {**SERVED, "spec": PRIORITIES},
         pending={"status": {"conditions": [CONDITION]}},
         settled=is_judged),
    Seed("apiregistration.k8s.io/v1", "APIService", {**SERVED, "spec": {
        **PRIORITIES, "service": {"namespace": "{ns}", "name": "absent"},
        "insecureSkipTLSVerify": True,
    }}, "behind a Service", only=["spec"], settled=is_judged),
    Seed("apiextensions.k8s.io/v1", "CustomResourceDefinition", {
        "metadata": {"name": f"boxes.{GROUP}"},
        "spec": {
            "group": GROUP, "scope": "Namespaced", "names": {"plural": "boxes", "kind": "Box"},
            "versions": [{
                "name": "v1", "served": True, "storage": True,
                "subresources": {"scale": {"specReplicasPath": ".spec.size",
                                           "statusReplicasPath": ".status.size"}},
                "additionalPrinterColumns": [
                    {"name": "Size", "type": "string", "jsonPath": ".size"}],
                "selectableFields": [{"jsonPath": ".size"}],
                "schema": {"openAPIV3Schema": {
                    "type": "object", "properties": {"size": {"type": "string"}}}}}],
            "conversion": {"strategy": "None"}},
    # Schemas have cases of their own. Where `items` is a string, the reference drops it and yet
    # raises the generation.
    }, skip=[f"{SCHEMA}.*.*", f"{SCHEMA}.items"], settled=is_established),
    Seed("apiextensions.k8s.io/v1", "CustomResourceDefinition", {
        "metadata": {"name": f"crates.{GROUP}"},
        "spec": {
            "group": GROUP, "scope": "Cluster", "names": {"plural": "crates", "kind": "Crate"},
            "versions": [{"name": "v1", "served": True, "storage": True,
                          "schema": {"openAPIV3Schema": {"type": "object"}}}],
            "conversion": {"strategy": "Webhook", "webhook": {
                "conversionReviewVersions": ["v1"],
                "clientConfig": {"service": {"namespace": "{ns}", "name": "absent"}}}}},
    }, "converted", only=["spec.conversion"], settled=is_established),
]
