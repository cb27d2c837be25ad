"""A valid object, and what it takes to try its variants."""

import hashlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module

import orjson

from pinnace.meta.objects import Object, split_api_version
from pinnace.schema import facts
from tools.variants import seeds


@dataclass(frozen=True)
class Seed:
    """In any text, `{ns}` stands for a namespace of the seed's own, with a default account."""

    api_version: str
    kind: str
    body: Object  # named "seed" unless it has a name
    label: str = ""  # tells the seeds of one kind apart
    status: Object | None = None  # written before updates are tried
    pending: Object = field(default_factory=dict)  # top-level members that every update also sets
    only: Sequence[str] = ()  # dotted paths to vary, where another seed covers the rest
    skip: Sequence[str] = ()  # dotted paths not to vary; `*` is any one step
    unlike: Sequence[str] = ()  # variants left out, as the servers are known to differ on them
    needs: Sequence["Seed"] = ()  # created first, each with its status
    namespace_labels: Mapping[str, str] = field(default_factory=dict)
    facets: Mapping[str, str] = field(default_factory=dict)  # subresource: the path varied there
    post_to: str = ""  # for a kind that is only sent to a subresource: "pods/seed/eviction"
    settled: Callable[[Object], object] = bool  # whether the server has finished with the object

    @property
    def title(self) -> str:
        return f"{self.kind} {self.api_version} {self.label}".strip()

    @property
    def object(self) -> Object:
        meta = {"name": "seed", **self.body.get("metadata", {})}
        return {"apiVersion": self.api_version, "kind": self.kind, **self.body, "metadata": meta}

    @property
    def resource(self) -> facts.ResourceFacts | None:
        wanted = (*split_api_version(self.api_version), self.kind)
        served = (r for r in facts.resources() if (r.group, r.version, r.kind) == wanted)
        return None if self.post_to else next(served)

    @property
    def collection(self) -> str:
        if not (resource := self.resource):
            return f"/api/v1/namespaces/{{ns}}/{self.post_to}"
        root = f"/apis/{self.api_version}" if resource.group else "/api/v1"
        return f"{root}{'/namespaces/{ns}' if resource.namespaced else ''}/{resource.plural}"

    @property
    def item(self) -> str:
        return f"{self.collection}/{self.object['metadata']['name']}"

    @property
    def fingerprint(self) -> str:
        """Changes with anything that could change an answer."""
        parts = [self.title, self.body, self.status, [need.fingerprint for need in self.needs]]
        return hashlib.sha256(
            orjson.dumps([*parts, *self.pending.items(), *self.namespace_labels.items()])
        ).hexdigest()[:12]


def all_seeds() -> list[Seed]:
    modules = (module.name for module in pkgutil.iter_modules(seeds.__path__))
    return [seed for name in modules for seed in import_module(f"{seeds.__name__}.{name}").SEEDS]
