"""Sends one seed's variants to one server, as dry runs."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import RemoteDisconnected
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson

from pinnace.meta.objects import Object, dig
from tests.support.cluster import Cluster
from tools.variants.answers import lines_of, relative
from tools.variants.edits import UNCHANGED, Edit, Mix
from tools.variants.plan import BEFORE_IT_EXISTS, Variant
from tools.variants.seed import Seed

NO_ANSWER = ["no answer"]  # the reference hangs up when it panics, as it does on a few
_JSON = {
    "Authorization": "Bearer admin",
    "Content-Type": "application/json",
    "User-Agent": "variants",
}
_APPLY = _JSON | {"Content-Type": "application/apply-patch+yaml"}
_TABLE = _JSON | {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"}
_DRY_RUN = "?dryRun=All&includeObject=Object"  # so one answer has both the object and its row
_UNTABULATED_STATUS = ("APIService", "CustomResourceDefinition", "ResourceClaim")
_PLAIN = r"(?!null$)[-\w./:]*"


class Reply(NamedTuple):
    code: int
    warnings: list[str]
    body: bytes


def _less_generated_name(reply: Reply, sent: Object) -> Reply:
    prefix = dig(sent, "metadata", "generateName")
    if not prefix or dig(sent, "metadata", "name"):
        return reply
    generated = re.compile(f"(?<={re.escape(prefix[:58])})[b-z2-9]{{5}}(?![b-z])")
    warnings = [generated.sub("#####", warning) for warning in reply.warnings]
    return Reply(reply.code, warnings, generated.sub("#####", reply.body.decode()).encode())


class SeedRefused(Exception):
    pass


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
        try:
            return relative(lines_of(*self._try(*variant)), baseline)
        except RemoteDisconnected:
            self._connection.close()
            return NO_ANSWER

    def _try(self, verb: str, edit: Edit | Mix) -> Reply:
        seed = self._seed
        if verb in BEFORE_IT_EXISTS:
            method, path = ("POST", seed.collection) if verb == "create" else ("PUT", seed.item)
            listed = seed.resource and "list" in seed.resource.verbs
            body = edit.apply(seed.object)
            reply = self._send(method, path + _DRY_RUN, body, _TABLE if listed else _JSON)
            return _less_generated_name(reply, body)
        self._live = self._live or self._create(seed)
        if verb == "apply":
            path = f"{seed.item}?dryRun=All&fieldManager=applier&force=true"
            return self._send("PATCH", path, seed.object, _APPLY)
        if verb == "delete":
            return self._send("DELETE", f"{seed.item}?dryRun=All")
        if verb == "table":
            return self._send("GET", f"{seed.item}?includeObject=None", headers=_TABLE)
        if verb == "select":
            return self._select(self._live, [str(step) for step in edit.path])
        path = seed.item + ("" if verb == "update" else f"/{verb}") + _DRY_RUN
        # The reference has no Table for other subresources, where pinnace does.
        tabular = verb == "update" or (verb == "status" and seed.kind not in _UNTABULATED_STATUS)
        headers = _TABLE if tabular else _JSON
        reply = self._send("PUT", path, edit.apply(self._live | seed.pending), headers)
        if reply.code == 409:  # one of the server's own controllers has written to it
            self._live = self._expect("GET", seed.item)
            reply = self._send("PUT", path, edit.apply(self._live | seed.pending), headers)
        return reply

    def _select(self, live: Object, path: list[str]) -> Reply:
        """Whether the object is found by the value that it has at this path."""
        value = dig(live, *path)
        text = value if isinstance(value, str) else orjson.dumps(value).decode()
        terms = [f"metadata.name={live['metadata']['name']}"]
        if path:
            terms.append(f"{'.'.join(path)}={text if re.fullmatch(_PLAIN, text) else ''}")
        query = urlencode({"fieldSelector": ",".join(terms)})
        reply = self._send("GET", f"{self._seed.collection}?{query}")
        if reply.code != 200:
            return reply
        return reply._replace(body=orjson.dumps({"found": len(orjson.loads(reply.body)["items"])}))

    @contextmanager
    def _surroundings(self) -> Iterator[None]:
        meta = {"name": "{ns}", "labels": dict(self._seed.namespace_labels)}
        self._send("POST", "/api/v1/namespaces", {"metadata": meta})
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

    def _send(
        self, method: str, path: str, body: Object | None = None, headers: Object = _JSON
    ) -> Reply:
        sent = body and orjson.dumps(body).replace(b"{ns}", self._namespace.encode())
        self._connection.request(method, path.replace("{ns}", self._namespace), sent, headers)
        response = self._connection.getresponse()
        return Reply(response.status, response.headers.get_all("Warning", []), response.read())
