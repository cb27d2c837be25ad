"""A client for tests, which keeps a transcript of its answers less what differs between servers."""

import contextlib
import hashlib
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from typing import Any

from tests.support.cluster import Cluster

PATCH_TYPES = {
    "json": "application/json-patch+json",
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "apply": "application/apply-patch+yaml",
}
VOLATILE_KEYS = {"resourceVersion", "continue", "token", "nodePort", "healthCheckNodePort"}
VOLATILE_TEXT = [
    (re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"), "<uid>"),
    (re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"), "<time>"),
    (re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z"), "<microtime>"),
    (re.compile(r"127\.96\.\d+\.\d+"), "<cluster-ip>"),
    (re.compile(r"(127\.0\.0|192\.0\.2)\.1:\d+"), "<local-port>"),
    (re.compile(r"(kube-api-access|generated)-[a-z0-9]{5}"), r"\1-<random>"),
]


def normalise(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        if value.get("kind") == "Status" and value.get("status") == "Failure":
            details = dict(value.get("details") or {})
            causes = {(c.get("field", ""), c.get("reason", "")) for c in details.pop("causes", [])}
            value = {
                "code": value.get("code"),
                "reason": value.get("reason"),
                "details": details,
                "causes": [list(cause) for cause in sorted(causes)],
            }
        return {normalise(k): normalise(v, k) for k, v in value.items() if k != "description"}
    if isinstance(value, (list, tuple)):
        items = [normalise(item) for item in value]
        # Entries are ordered by time, so their order depends on when a second ticks over.
        unordered = key.endswith(
            ("managedFields", "conditions", "resourceRules", "nonResourceRules")
        )
        return sorted(items, key=lambda i: json.dumps(i, sort_keys=True)) if unordered else items
    if key in VOLATILE_KEYS and value:
        return f"<{key}>"
    if isinstance(value, str):
        for pattern, mask in VOLATILE_TEXT:
            value = pattern.sub(mask, value)
    return value


@dataclass
class Answer:
    code: int
    headers: Message
    raw: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.raw)


class Api:
    """One case's client. `{ns}` in a path is the case's own namespace, which already exists."""

    def __init__(self, server: Cluster, name: str) -> None:
        self.server = server
        self.ns = "case-" + hashlib.sha256(name.encode()).hexdigest()[:10]
        self.transcript: list[Any] = []
        for path, name in [("", self.ns), ("/{ns}/serviceaccounts", "default")]:
            made = self.post(
                f"/api/v1/namespaces{path}", {"metadata": {"name": name}}, record=False
            )
            # A controller may have made the account first.
            if made.code != 201 and (name, made.code) != ("default", 409):
                raise RuntimeError(f"could not create {name}: {made.code} {made.raw[:200]!r}")

    def _send(
        self,
        method: str,
        path: str,
        body: Any,
        user: str | None,
        headers: dict[str, str] | None,
    ) -> Any:
        sent = {"Accept": "application/json", "User-Agent": "compare"}
        if user:
            sent["Authorization"] = f"Bearer {user}"
        if body is not None:
            sent["Content-Type"] = "application/json"
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        connection = self.server.connect()
        connection.request(method, path.replace("{ns}", self.ns), body, sent | (headers or {}))
        return connection

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        user: str | None = "admin",
        headers: dict[str, str] | None = None,
        record: bool = True,
        keep: Callable[[Any], Any] | None = None,
    ) -> Answer:
        """`user` is a bearer token; `keep` picks the part of a successful body to record."""
        with contextlib.closing(self._send(method, path, body, user, headers)) as connection:
            response = connection.getresponse()
            answer = Answer(response.status, response.headers, response.read())
        if record:
            media = answer.headers.get_content_type()
            content = answer.json if media == "application/json" and answer.raw else None
            if keep and answer.code < 300:
                content = keep(answer.raw if content is None else content)
            self.note(
                f"{method} {path.partition('?')[0]}",
                {
                    "code": answer.code,
                    "type": media,
                    "body": content,
                    "warnings": len(answer.headers.get_all("Warning", [])),
                },
            )
        return answer

    def get(self, path: str, **options: Any) -> Answer:
        return self.request("GET", path, **options)

    def post(self, path: str, body: Any, **options: Any) -> Answer:
        return self.request("POST", path, body, **options)

    def put(self, path: str, body: Any, **options: Any) -> Answer:
        return self.request("PUT", path, body, **options)

    def delete(self, path: str, body: Any = None, **options: Any) -> Answer:
        return self.request("DELETE", path, body, **options)

    def patch(self, path: str, kind: str, body: Any, **options: Any) -> Answer:
        headers = {"Content-Type": PATCH_TYPES[kind]} | options.pop("headers", {})
        return self.request("PATCH", path, body, headers=headers, **options)

    def watch(
        self,
        path: str,
        count: int,
        *,
        user: str = "admin",
        linger: float = 0,
        headers: dict[str, str] | None = None,
    ) -> list[Any]:
        """Records the first `count` events of a watch, and any more that come within `linger`."""
        events: list[Any] = []
        with contextlib.closing(self._send("GET", path, None, user, headers)) as connection:
            sock, response = connection.sock, connection.getresponse()
            with contextlib.suppress(TimeoutError):
                if response.status != 200:
                    events.append(json.loads(response.read()))
                while len(events) < count and (line := response.readline()):
                    events.append(json.loads(line))
                while linger and not response.isclosed():
                    sock.settimeout(linger)
                    events += map(json.loads, response.readline().splitlines())
        self.note(f"WATCH {path.partition('?')[0]}", {"code": response.status, "events": events})
        return events

    def until(self, label: str, holds: Callable[[], Any], seconds: float = 60) -> None:
        """Waits for something eventual (pass record=False inside), or stops the case."""
        deadline = time.monotonic() + seconds
        while not (held := holds()) and time.monotonic() < deadline:
            time.sleep(0.05)
        if not held:
            raise TimeoutError(label)
        self.note(label, True)

    def note(self, label: str, value: Any) -> None:
        self.transcript.append(normalise({label: value}))
