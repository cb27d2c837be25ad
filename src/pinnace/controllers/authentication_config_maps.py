"""The ConfigMaps in kube-system that tell other programs how this server authenticates."""

import ssl
from collections.abc import Sequence

from pinnace.auth.authentication import Authentication
from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.meta import clock
from pinnace.meta.objects import Object, dig
from pinnace.registry.registry import Registry
from pinnace.transport.tls import CaBundle, parse_certificates

_NAMESPACE = "kube-system"
_TRUST = "extension-apiserver-authentication"
_TRACKING = "kube-apiserver-legacy-service-account-token-tracking"
KEYS = frozenset(f"{_NAMESPACE}/{name}" for name in (_TRUST, _TRACKING))


async def publish_trust(registry: Registry, authentication: Authentication) -> None:
    """For extension servers. What is there stays, as other replicas may trust other things."""
    stored = registry.peek("configmaps", _TRUST, _NAMESPACE)
    old, proxy = dig(stored, "data") or {}, authentication.front_proxy
    data = {"client-ca-file": _merged_cas(old.get("client-ca-file"), authentication.client_cas)}
    if proxy_cas := _merged_cas(old.get("requestheader-client-ca-file"), proxy.cas):
        data["requestheader-client-ca-file"] = proxy_cas
        for name, ours in {
            "allowed-names": proxy.allowed_names,
            "extra-headers-prefix": proxy.extra_prefixes,
            "group-headers": proxy.group_headers,
            "uid-headers": proxy.uid_headers,
            "username-headers": proxy.username_headers,
        }.items():
            merged = list(dict.fromkeys([*_listed(old.get(f"requestheader-{name}")), *ours]))
            if merged or name != "uid-headers":
                data[f"requestheader-{name}"] = json.dump(merged).decode()
    await _store(registry, _TRUST, stored, data)


async def start_legacy_token_tracking(registry: Registry) -> None:
    """The controller manager takes a token with no use since this date as one never used."""
    stored = registry.peek("configmaps", _TRACKING, _NAMESPACE)
    try:
        clock.parse_time(dig(stored, "data", "since") or "")
    except ValueError:
        await _store(registry, _TRACKING, stored, {"since": clock.timestamp()[:10]})


async def _store(registry: Registry, name: str, stored: Object | None, data: Object) -> None:
    client = registry.client("v1", "configmaps")
    if stored is None:
        await client.create({"metadata": {"name": name, "namespace": _NAMESPACE}, "data": data})
    elif stored.get("data") != data:
        await client.update(stored | {"data": data})


def _listed(text: str | None) -> list[str]:
    try:
        value = json.parse((text or "[]").encode())
    except DecodeError:
        return []
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _merged_cas(published: str | None, bundles: Sequence[CaBundle]) -> str:
    ours = [der for bundle in bundles for der in parse_certificates(bundle.pem)]
    try:
        theirs = parse_certificates((published or "").encode())
    except ValueError:
        theirs = []
    kept = [der for der in theirs if der in ours or _is_current(der)]
    return "".join(map(ssl.DER_cert_to_PEM_cert, dict.fromkeys([*kept, *ours])))


def _is_current(der: bytes) -> bool:
    from pinnace.transport.certificates import expiry

    try:
        return expiry(ssl.DER_cert_to_PEM_cert(der).encode()).timestamp() > clock.now()
    except ValueError:
        return False
