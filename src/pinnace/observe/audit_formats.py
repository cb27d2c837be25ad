"""An audit event as one line."""

from collections.abc import Iterable

import orjson

from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote


def as_json(most_bytes: int, event: Object) -> bytes:
    """A longer event goes without its objects. A limit of 0 is none."""
    whole = orjson.dumps(event)
    if not 0 < most_bytes < len(whole):
        return whole
    rest = {name: value for name, value in event.items() if not name.endswith("Object")}
    annotations = event.get("annotations", {}) | {"audit.k8s.io/truncated": "true"}
    return orjson.dumps(rest | {"annotations": annotations})


def as_legacy(event: Object) -> bytes:
    user, acted = event["user"], event.get("impersonatedUser", {})
    fields = {
        "id": event["auditID"],
        "stage": event["stage"],
        "ip": event["sourceIPs"][0],
        "method": event["verb"],
        "user": user.get("username", "<none>"),
        "groups": _listed(user.get("groups", ())) or "<none>",
        "as": acted.get("username", "<self>"),
        "asgroups": _listed(acted.get("groups", ())) or "<lookup>",
        "user-agent": event.get("userAgent", ""),
        "namespace": dig(event, "objectRef", "namespace") or "<none>",
        "uri": event["requestURI"],
        "response": str(dig(event, "responseStatus", "code") or "<deferred>"),
    }
    listed = " ".join(f"{name}={quote(value)}" for name, value in fields.items())
    return f"{event['requestReceivedTimestamp']} AUDIT: {listed}".encode()


def _listed(groups: Iterable[str]) -> str:
    return ",".join(map(quote, groups))
