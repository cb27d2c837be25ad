"""Sends one seed's variants to one server, as dry runs."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import orjson

from pinnace.meta.objects import Object
from pinnace.schema import facts
from tests.support.cluster import Cluster
from tools.variants.answers import lines_of, relative
from tools.variants.edits import UNCHANGED, Edit, Path, edits_of
from tools.variants.seed import Seed

_HEADERS = {
    "Authorization": "Bearer admin",
    "Content-Type": "application/json",
    "User-Agent": "variants",
}


class Variant(NamedTuple):
    verb: str  # create, update, or a subresource
    edit: Edit

    def __str__(self) -> str:
        return f"{self.verb}: {self.edit}"


class Reply(NamedTuple):
    code: int
    warnings: list[str]
    body: bytes


class SeedRefused(Exception):
    pass


def variants_of(seed: Seed) -> list[Variant]:
    """Creates come first: they are tried before the seed exists."""
    whole = seed.object | ({"status": seed.status} if seed.status else {}) | seed.pending
    edits = [
        edit
        for edit in edits_of(facts.type_of(seed.api_version, seed.kind), whole)
        if (not seed.only or _within(edit.path, seed.only)) and not _within(edit.path, seed.skip)
    ]
    resource = seed.resource
    has_status = resource is not None and "status" in resource.subresources
    rest = [edit for edit in edits if not (has_status and edit.path[0] == "status")]
    by_verb = {"create": rest}
    if resource and "update" in resource.verbs:
        by_verb["update"] = rest
    for name, under in {**({"status": "status"} if has_status else {}), **seed.facets}.items():
        by_verb[name] = [edit for edit in edits if _within(edit.path, [under])]
    found = (Variant(verb, edit) for verb, each in by_verb.items() for edit in (UNCHANGED, *each))
    return list({str(variant): variant for variant in found}.values())


def _within(path: Path, patterns: Sequence[str]) -> bool:
    return any(
        len(steps) <= len(path)
        and all(a in ("*", str(b)) for a, b in zip(steps, path, strict=False))
        for steps in (pattern.split(".") for pattern in patterns)
    )


class Trial:
    def __init__(self, server: Cluster, seed: Seed) -> None:
        self._seed = seed
        self._namespace = f"seed-{seed.fingerprint}"
        self._connection = server.connect(timeout=120)
        self._created: list[Seed] = []
        self._live: Object | None = None
        self._baselines: dict[str, set[str]] = {}

    def answers(self, variants: Sequence[Variant]) -> dict[str, list[str]]:
        with closing(self._connection), self._surroundings():
            return {str(variant): self._answer(variant) for variant in variants}

    def _answer(self, variant: Variant) -> list[str]:
        if variant.verb not in self._baselines:
            self._baselines[variant.verb] = lines_of(*self._try(variant.verb, UNCHANGED))
        baseline = self._baselines[variant.verb]
        if variant.edit is UNCHANGED:
            return sorted(baseline)
        return relative(lines_of(*self._try(*variant)), baseline)

    def _try(self, verb: str, edit: Edit) -> Reply:
        seed = self._seed
        if verb == "create":
            return self._send("POST", f"{seed.collection}?dryRun=All", edit.apply(seed.object))
        self._live = self._live or self._create(seed)
        path = seed.item + ("" if verb == "update" else f"/{verb}") + "?dryRun=All"
        reply = self._send("PUT", path, edit.apply(self._live | seed.pending))
        if reply.code == 409:  # one of the server's own controllers has written to it
            self._live = self._expect("GET", seed.item)
            reply = self._send("PUT", path, edit.apply(self._live | seed.pending))
        return reply

    @contextmanager
    def _surroundings(self) -> Iterator[None]:
        self._send("POST", "/api/v1/namespaces", {"metadata": {"name": "{ns}"}})
        account = Seed("v1", "ServiceAccount", {"metadata": {"name": "default"}})
        self._send("POST", account.collection, account.object)
        try:
            for need in self._seed.needs:
                self._create(need)
            if self._seed.needs:
                time.sleep(0.5)  # the reference's admission plugins read from caches that lag
            yield
        finally:
            for seed in reversed(self._created):
                self._remove(seed)

    def _create(self, seed: Seed) -> Object:
        live = self._expect("POST", seed.collection, seed.object)
        self._created.append(seed)
        deadline = time.monotonic() + 30
        while not seed.settled(live):
            if time.monotonic() > deadline:
                raise SeedRefused(f"{seed.title} never settled")
            time.sleep(0.05)
            live = self._expect("GET", seed.item)
        if seed.status:
            live = self._expect("PUT", f"{seed.item}/status", live | {"status": seed.status})
        return live

    def _remove(self, seed: Seed) -> None:
        self._send("DELETE", f"{seed.item}?gracePeriodSeconds=0&propagationPolicy=Background")
        if (left := self._send("GET", seed.item)).code == 200:
            self._send("PUT", seed.item, Edit(("metadata", "finalizers"), "drop").apply(
                orjson.loads(left.body)
            ))  # fmt: skip

    def _expect(self, method: str, path: str, body: Object | None = None) -> Any:
        reply = self._send(method, path, body)
        if reply.code >= 300:
            raise SeedRefused(f"{method} {path}: {reply.code} {reply.body[:600].decode()}")
        return orjson.loads(reply.body)

    def _send(self, method: str, path: str, body: Object | None = None) -> Reply:
        sent = body and orjson.dumps(body).replace(b"{ns}", self._namespace.encode())
        self._connection.request(method, path.replace("{ns}", self._namespace), sent, _HEADERS)
        response = self._connection.getresponse()
        return Reply(response.status, response.headers.get_all("Warning", []), response.read())
