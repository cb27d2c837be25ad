"""The valid objects whose requests are damaged: the seeds of every kind, and a custom resource."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from pinnace.meta.objects import Object
from tests.cases import _machinery as m
from tools.variants.seed import all_seeds

# Once stored, one of these would have the server dial a damaged address, or refuse later writes.
_DRY_RUNS_ONLY = ("WebhookConfiguration", "APIService", "PolicyBinding")


class Subject(NamedTuple):
    collection: str
    body: Object
    parts: Sequence[str] = ()  # subresources
    needs: Sequence[tuple[str, Object]] = ()  # what to create first, and where
    weight: int = 1
    custom: bool = False

    @property
    def may_be_stored(self):
        return not self.body["kind"].endswith(_DRY_RUNS_ONLY)


def _namespace(name):
    accounts = f"{m.NAMESPACES}/{name}/serviceaccounts"
    return [
        (m.NAMESPACES, {"metadata": {"name": name}}),
        (accounts, {"metadata": {"name": "default"}}),
    ]


def _of_seed(seed, namespace):
    def placed(each):
        body = orjson.dumps(each.object).replace(b"{ns}", namespace.encode())
        return each.collection.replace("{ns}", namespace), orjson.loads(body)

    served = seed.resource.subresources if seed.resource else ()
    parts = [f"/{name}" for name in ("status", "scale", *seed.facets) if name in served]
    return Subject(*placed(seed), parts, [*_namespace(namespace), *map(placed, seed.needs)])


def _definition(group):
    port = m.object_of(name=m.SHORT_STRING, port=m.INT_OR_STRING | {"default": 80})
    spec = m.object_of(
        replicas=m.INTEGER | {"minimum": 0, "default": 1},
        ratio=m.NUMBER | {"multipleOf": 0.5, "nullable": True},
        since=m.STRING | {"format": "date-time"},
        tier=m.STRING | {"enum": ["a", "other"], "pattern": "^[a-z]+$"},
        ports=m.ruled(m.keyed_list_of(port, "name", maxItems=40), "self.all(p, p.name != '*')"),
        tags=m.set_of(m.SHORT_STRING, maxItems=40),
        limits=m.map_of(m.INT_OR_STRING),
        template=m.ANY_OBJECT | {"x-kubernetes-embedded-resource": True},
    )
    rules = "!has(self.since) || self.since.getFullYear() > 0", "self.replicas >= oldSelf.replicas"
    paths = {"date": ".spec.since", "integer": ".spec.ratio", "string": ".spec.ports[?(@.port>1)]"}
    version = m.crd_version(
        m.ruled(spec, *rules),
        subresources={
            "status": {},
            "scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.n"},
        },
        additionalPrinterColumns=[{"name": k, "type": k, "jsonPath": v} for k, v in paths.items()],
        selectableFields=[{"jsonPath": ".spec.tier"}],
    )
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [version, m.crd_version(name="v2")],
        },
    }


def _widget(group):
    spec = {
        "ratio": 1.5,
        "since": "2023-02-03T04:05:06Z",
        "tier": "a",
        "ports": [{"name": "a", "port": 81}, {"name": "b"}],
        "tags": ["a", "b"],
        "limits": {"cpu": "1"},
        "template": m.config_map("inner", {"a": "b"}, labels={"a": "b"}),
    }
    body = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}}
    body |= {"spec": spec, "status": {"n": 1}}
    needs = [(m.CRDS, _definition(group))]
    return Subject(f"/apis/{group}/v1/widgets", body, ["/status", "/scale"], needs, 15, True)


def subjects():
    """The definition is damaged last, with its objects already stored."""
    return [
        *(_of_seed(seed, f"fuzz-{number}") for number, seed in enumerate(all_seeds())),
        _widget("fuzz.example"),
        Subject(m.CRDS, _definition("fuzz.example"), ["/status"], weight=10),
    ]
